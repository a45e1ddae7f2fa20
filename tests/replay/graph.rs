//! `rosmon graph --input`.

use layout::gv::DotParser;
use serde_json::{Value, json};

use crate::rosmon::Folder;

fn recording(events: impl IntoIterator<Item = (f64, Value)>) -> Folder {
    let line = |(time, event)| json!({"time": time, "node_event": event}).to_string() + "\n";
    Folder::new("", events.into_iter().map(line).collect::<String>())
}

/// /lidar sends 2,000 bytes to `subscriber` ten times a second.
fn scanning(subscriber: &str) -> Vec<(f64, Value)> {
    let start = [
        json!({"node": "/lidar", "type": "register", "peer": "127.0.0.1", "pid": 41, "exe": "/bin/lidar", "user": "robot"}),
        json!({"node": subscriber, "type": "register", "peer": "10.0.0.2"}),
        json!({"node": "/lidar", "type": "publish", "topic": "/scan", "datatype": "sensor_msgs/LaserScan"}),
        json!({"node": "/lidar", "type": "publish", "topic": "/heat", "datatype": "std_msgs/Float32"}),
        json!({"node": "/lidar", "type": "advertise", "service": "/stop_motor"}),
        json!({"node": subscriber, "type": "subscribe", "topic": "/scan"}),
        json!({"node": subscriber, "type": "connect", "topic": "/scan", "publisher": "/lidar", "transport": "tcpros", "defined": true}),
    ];
    let send = json!({"node": "/lidar", "type": "send", "topic": "/scan", "bytes": 2000});
    let sends = (1..=20).map(|tenth| (f64::from(tenth) / 10.0, send.clone()));
    (start.into_iter().map(|it| (0.0, it)).chain(sends)).collect()
}

#[test]
fn the_table_has_a_row_for_each_node_link_and_service() {
    let shown = recording(scanning("/mapper")).run("graph --input r.jsonl");

    assert_eq!(
        shown.stdout,
        "\
NODE     PID  USER   HOST       EXECUTABLE
/lidar    41  robot  127.0.0.1  /bin/lidar
/mapper    -  -      10.0.0.2   on another host

TOPIC  TYPE                   PUBLISHER     RATE  BANDWIDTH  SUBSCRIBER  COVERAGE
/heat  std_msgs/Float32       /lidar     unknown    unknown  -           no subscriber
/scan  sensor_msgs/LaserScan  /lidar     10.0 Hz  20.0 kB/s  /mapper     seen

SERVICE      SERVER
/stop_motor  /lidar

nodes: 2  topics: 2  services: 1  links seen: 1 of 1  watched: 2.0 s
"
    );
}

#[test]
fn what_has_left_is_not_shown() {
    let mut events = scanning("/mapper");
    events.extend([
        (3.0, json!({"node": "/mapper", "type": "disconnect", "topic": "/scan", "publisher": "/lidar"})),
        (3.0, json!({"node": "/lidar", "type": "unregister", "reason": "crashed"})),
    ]);

    let shown = recording(events).run("graph --json --input -");

    let graph = &shown.records()[0];
    assert_eq!(graph["nodes"].as_array().unwrap().len(), 1);
    assert_eq!(graph["services"], json!([]));
    assert_eq!(
        graph["topics"],
        json!([{
            "name": "/scan", "type": null, "rate": null, "bandwidth": null,
            "publishers": [], "subscribers": ["/mapper"],
            "links": [{"publisher": null, "subscriber": "/mapper", "transport": null, "coverage": "no publisher"}],
        }])
    );
}

#[test]
fn a_recording_of_sends_alone_gives_their_topics_and_rates() {
    let sends = scanning("/mapper").into_iter().filter(|it| it.0 > 0.0);

    let shown = recording(sends).run("graph --json --input -");

    let topic = &shown.records()[0]["topics"][0];
    assert_eq!(topic["publishers"][0]["messages"], 20);
    assert_eq!(topic["rate"].as_f64().unwrap().round(), 10.0);
    assert_eq!(topic["links"][0]["coverage"], "not recorded");
}

#[test]
fn a_name_stays_text_in_a_table_and_in_dot() {
    let folder = recording(scanning("/a\"]; n0 -> n0 [x=\"\\\n\u{1b}[2J"));

    let table = folder.run("graph --input r.jsonl").stdout;
    let dot = folder.run("graph --input r.jsonl --dot").stdout;

    assert!(
        !table.contains('\u{1b}') && table.lines().count() == 12,
        "{table}"
    );
    let parsed = DotParser::new(&dot).process().unwrap();
    let statements = parsed.list.list.iter();
    let arrows = statements.filter(|it| matches!(it, layout::gv::parser::ast::Stmt::Edge(_)));
    assert_eq!(arrows.count(), 2, "{dot}");
}
