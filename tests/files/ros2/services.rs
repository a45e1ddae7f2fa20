//! The events of real services and of a real action, as `call` and `reply`.

use std::fs;

use rosmon_bed::{Domain, Host, Process, Ros2};
use serde_json::json;

use super::folder_with;

const SCENARIO: &str = r#"
Source:
    service: both, server, client, bare, absent
Property:
    ltl calls: [] both.call => both.request.string_value == "hello"
    ltl echoes: [] both.reply => both.response.float64_value == both.request.float64_value and event.duration < 60s
    ltl small: [] server.request.float64_values[1] < 2 and server.request.string_values[2] == "bc"
    ltl answered: [] bare.call => <>[0,60s] bare.reply
    ltl without_contents: [] bare.request.float64_value < 9
    ltl other_clients: [] client.call => <>[0,60s] client.reply
    ltl seen_by_a_client: [] client.response.float64_value < 0.5
    ltl callers: [] $n.call(both) => $n == "/planner"
    ltl unrecorded: [] absent.call => <>[0,60s] absent.reply
"#;

#[test]
fn each_call_counts_once_and_what_the_events_lack_is_blind() {
    let (host, folder) = (Host::boot("introspected").unwrap(), folder_with(&[]));
    let mut program = Domain::on(&host, Ros2::Kilted)
        .program("tests/nodes/ros2_introspected.py")
        .unwrap();
    assert!(
        Process::start("node", &mut program)
            .unwrap()
            .await_exit()
            .unwrap()
            .success()
    );
    fs::copy(host.home().join("calls.db3"), folder.path("r.db3")).unwrap();
    let input = format!(
        "r.db3 --msg-path {}",
        Ros2::Kilted.prefix().join("share/test_msgs").display()
    );
    folder.write("s.rosmon", SCENARIO);

    let printed = folder.shell(&format!("rosmon events --service '*' --input {input}"));
    for service in ["/both", "/server", "/client", "/bare"] {
        let records = printed.records().into_iter();
        let own = records.filter(|it| it["node_event"]["service"] == service);
        let kinds: Vec<_> = own.map(|it| it["node_event"]["type"].clone()).collect();
        assert_eq!(
            json!(kinds),
            json!(["call", "reply"].repeat(4)),
            "{service}"
        );
    }

    let run = folder.shell(&format!(
        "rosmon replay {input} s.rosmon --json --evidence kept"
    ));
    run.assert_statuses(&[
        "ok",
        "ok",
        "violated",
        "ok",
        "blind",
        "blind",
        "violated",
        "blind",
        "unchecked",
    ]);
    assert_eq!(run.column("violations"), json!([0, 0, 2, 0, 0, 0, 2, 0, 0]));
    for cause in [
        "left out the contents",
        "no event from the server of /client",
        "which nodes called",
        "/absent is not in",
    ] {
        run.assert_says(cause);
    }
    let evidence = folder.shell("rosmon replay kept/*.mcap s.rosmon --json");
    assert_eq!(evidence.column("violations"), run.column("violations"));

    let goals = folder.shell(&format!(
        "rosmon replay {input} specs/goal_answered_ros2.rosmon --json"
    ));
    assert_eq!(goals.column("violations"), json!([1]), "{goals:?}");
    goals.assert_says(&format!("no result for the goal {}", "03".repeat(16)));
}
