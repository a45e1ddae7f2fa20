//! The built-in guards and their flags, on recordings.

use std::fs;

use serde_json::{Value, json};

use crate::rosmon::{Finished, Folder, SPEED_LIMIT, in_repository};

/// Each guard of ROS 1, in the summary's order, with an event that it alone objects to.
fn abuses() -> [(&'static str, Value); 8] {
    let master_call = |method: &str, key: &str, value: Value| json!({"type": "master_call", "method": method, "target": "/t", "uri": "http://h:1/", key: value});
    let node_call = |method: &str, sender: &str| json!({"type": "node_call", "method": method, "caller": "/tool", "sender": sender});
    [
        (
            "forged_registration",
            master_call("registerPublisher", "forged", json!(true)),
        ),
        (
            "forged_unregistration",
            master_call("unregisterPublisher", "forged", json!(true)),
        ),
        ("forged_master_call", node_call("publisherUpdate", "local")),
        (
            "name_takeover",
            master_call("registerPublisher", "takes_name", json!(true)),
        ),
        (
            "service_takeover",
            master_call("registerService", "takes_from", json!("/first")),
        ),
        (
            "unregistered_link",
            json!({"type": "connect", "topic": "/t", "publisher": "/p", "subscribed": false}),
        ),
        ("remote_shutdown", node_call("shutdown", "remote")),
        (
            "node_crashed",
            json!({"type": "unregister", "reason": "crashed"}),
        ),
    ]
}

fn line(node: &str, mut event: Value) -> String {
    let actor = json!({"node": node, "peer": "127.0.0.1", "pid": 7, "exe": "/usr/bin/python3", "script": "/tmp/x.py", "user": "guest"});
    for (key, value) in actor.as_object().unwrap() {
        event[key] = value.clone();
    }
    format!("{}\n", json!({"node_event": event}))
}

fn every_abuse() -> String {
    abuses().map(|(_, event)| line("/n", event)).concat()
}

fn replay(recording: &str, flags: &str) -> Finished {
    Folder::new(SPEED_LIMIT, recording).run(&format!("replay r.jsonl --json {flags}"))
}

fn all_but(left_out: &[&str]) -> Value {
    let names = abuses().into_iter().map(|(name, _)| name);
    names.filter(|name| !left_out.contains(name)).collect()
}

#[test]
fn each_abuse_fires_its_own_guard_once_and_names_the_process() {
    for (guard, event) in abuses() {
        let run = replay(&line("/n", event), "--guards");
        assert_eq!(run.each("property"), json!([guard]), "{run:?}");
        let alert = &run.records()[0];
        let who = ["node", "peer", "pid", "exe", "script", "user"].map(|key| &alert[key]);
        assert_eq!(
            json!(who),
            json!([
                "/n",
                "127.0.0.1",
                7,
                "/usr/bin/python3",
                "/tmp/x.py",
                "guest"
            ])
        );
        assert_eq!(run.status, i32::from(guard != "node_crashed"));
    }
}

#[test]
fn every_file_of_the_folder_is_built_in() {
    let files = fs::read_dir(in_repository("specs/guards")).unwrap();
    let mut files: Vec<_> = files.map(|it| it.unwrap().file_name()).collect();
    let mut guards = rosmon_spec::GUARDS.map(|(name, _)| format!("{name}.rosmon"));
    files.sort();
    guards.sort();
    assert_eq!(files, guards.each_ref().map(String::as_str));
    assert_eq!(replay("", "--guards").column("name"), all_but(&[]));
}

#[test]
fn flags_choose_the_guards_and_the_last_one_wins() {
    for (flags, expected) in [
        ("", json!([])),
        ("--guards --no-guards --no-guards", json!([])),
        ("--no-guards --guards", all_but(&[])),
        (
            "--guards --no-guard name_takeover --no-guard node_crashed",
            all_but(&["name_takeover", "node_crashed"]),
        ),
    ] {
        let run = replay(&every_abuse(), flags);
        assert_eq!(run.column("name"), expected, "{flags}");
        assert_eq!(run.each("property"), expected, "{flags}");
    }
}

#[test]
fn an_exception_quiets_one_guard_for_what_it_matches() {
    for glob in ["/n", "t", "127.0.0.*", "*/python3", "/tmp/?.py"] {
        let flags = format!("--guards --allow unregistered_link={glob}");
        let fired = replay(&every_abuse(), &flags).each("property");
        assert_eq!(fired, all_but(&["unregistered_link"]), "{glob}");
    }
    let flags = "--guards --allow unregistered_link=/m --allow unregistered_link=guest";
    assert_eq!(replay(&every_abuse(), flags).each("property"), all_but(&[]));
}

#[test]
fn a_scenarios_property_takes_exceptions_too() {
    let fast = |node| {
        format!(
            r#"{{"node_event":{{"node":"{node}","type":"send"}},"message":{{"t":{{"x":17}}}}}}"#
        ) + "\n"
    };
    let run = replay(
        &(fast("/racer") + &fast("/cart")),
        "s.rosmon --allow V1=/racer",
    );
    assert_eq!(run.each("node"), json!(["/cart"]));
    assert_eq!(run.column("violations"), json!([1]));
}

#[test]
fn a_wrong_name_is_refused_but_that_of_a_guard_that_is_off_is_not() {
    for (flags, complaint) in [
        ("--guards --no-guard name_takover", "name_takeover"),
        (
            "--guards --allow name_takover=/n",
            "did you mean `name_takeover`?",
        ),
        (
            "--guards --allow name_takeover",
            "expected a property and a glob",
        ),
        (
            "--guards --allow name_takeover=",
            "expected a property and a glob",
        ),
    ] {
        let run = replay(&every_abuse(), flags);
        assert_eq!((run.status, &*run.stdout), (2, ""), "{flags}");
        assert!(run.stderr.contains(complaint), "{run:?}");
    }
    assert_eq!(replay("", "s.rosmon --allow name_takeover=/n").status, 3);
}

#[test]
fn a_scenario_keeps_a_name_that_a_guard_has_too() {
    let folder = Folder::new("Property: ltl node_crashed: [] !$n.register", every_abuse());
    let run = folder.run("replay r.jsonl s.rosmon --json --guards");
    let names = run.column("name");
    assert_eq!(
        [&names[0], &names[8]],
        ["node_crashed", "guard:node_crashed"]
    );
}

#[test]
fn rosnode_kill_is_only_noted_but_hides_no_shutdown_from_afar() {
    let shutdown = |sender| {
        line(
            "/n",
            json!({"type": "node_call", "method": "shutdown", "sender": sender}),
        )
    };
    let here = replay(&shutdown("local"), "--guards --strict");
    assert_eq!((here.status, here.each("severity")), (0, json!(["info"])));
    let both = replay(
        &["local", "remote", "local", "remote"]
            .map(shutdown)
            .concat(),
        "--guards",
    );
    assert_eq!(
        (both.status, both.each("severity")),
        (1, json!(["info", "warning"]))
    );
}

#[test]
fn a_link_of_unknown_standing_is_blind_and_no_alarm() {
    let link = json!({"type": "connect", "topic": "/t", "subscribed": "unknown"});
    let run = replay(&line("/n", link), "--guards");
    assert_eq!(
        (run.status, run.each("type")),
        (0, json!(["blind", "summary"]))
    );
    assert_eq!(run.column("status")[5], "blind");
}

#[test]
fn more_anonymous_nodes_than_a_property_has_room_for_leave_no_trace() {
    let call = |number| {
        format!(r#"{{"node_event":{{"node":"/tool_{number}","type":"master_call"}}}}"#) + "\n"
    };
    let run = replay(
        &(0..=rosmon_engine::MAX_INSTANCES)
            .map(call)
            .collect::<String>(),
        "--guards",
    );
    assert_eq!(run.each("type"), json!(["summary"]));
    assert_eq!(run.column("steps")[0], rosmon_engine::MAX_INSTANCES + 1);
}
