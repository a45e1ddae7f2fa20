//! The mistakes that `rosmon check` finds before a run.

use serde_json::json;

use crate::rosmon::{Finished, Folder};

const RECORDING: &str = r#"{"node_event":{"node":"/mux","type":"publish","topic":"/estop"}}
{"message":{"/cmd_vel":{"linear":{"x":9},"mode":"auto"}}}"#;

fn check(topics: &str, rule: &str, flags: &str) -> Finished {
    let scenario = format!("Source: topic: {topics}  Property: {rule}");
    Folder::new(&scenario, RECORDING).run(&format!("check s.rosmon {flags}"))
}

#[test]
fn a_name_field_or_type_that_the_recording_does_not_bear_out_fails() {
    for (topics, formula, status, text) in [
        (
            "cmd_vel",
            "cmd_vel.linear.x < 1",
            0,
            "every name, field and type fits",
        ),
        (
            "cmd_vell",
            "cmd_vell.linear.x < 1",
            1,
            "did you mean /cmd_vel",
        ),
        ("cmd_vel", "cmd_vel.liner.x < 1", 1, "liner"),
        ("cmd_vel", "cmd_vel.mode < 1", 1, "MISMATCH"),
        ("estop", "!estop.data", 0, "not checked"),
    ] {
        let run = check(topics, &format!("ltl: [] {formula}"), "--against r.jsonl");
        let (_, found) = run.stdout.split_once("against r.jsonl\n").unwrap();
        assert!(run.status == status && found.contains(text), "{run:?}");
    }
    assert_eq!(
        check("estop", "ltl: [] !estop.data", "--against r.jsonl --strict").status,
        1
    );
    let run = check(
        "cmd_vell",
        "ltl: [] cmd_vell.send",
        "--against r.jsonl --json",
    );
    assert_eq!(run.each("certain"), json!([true]));
    assert_eq!(
        check("t", "ltl: [] t.x < 1", "--against gone.bag").status,
        2
    );
}

#[test]
fn times_that_were_probably_not_meant_are_pointed_out() {
    for (formula, kind) in [
        ("[] t.a => <>[0,200] t.b", Some("bare_bound")),
        ("[] t.a => <>[0,60] t.b", None),
        ("[] t.a => <>[0,200s] t.b", None),
        ("t.speed <= 1", Some("no_always")),
        ("t.a => <>[0,1s] t.b", Some("no_always")),
        ("<>[0,30s] t.a", None),
        ("[] t.a => [][1s,2s] t.b", Some("empty_window")),
        ("[] t.a => [][0,2s] t.b", None),
        ("[] max(t.speed, 2s) < 3", Some("extreme_of_duration")),
        ("[] max(t.timeout, 2s) < 3", None),
        ("[] t.linear.x <= 5min", Some("no_time")),
        ("[] t.scan_time <= 5min", None),
    ] {
        let run = check("t", &format!("ltl: {formula}"), "--json");
        assert_eq!(run.each("warnings")[0][0]["kind"], json!(kind), "{formula}");
        assert_eq!(
            run.status,
            if kind == Some("no_time") { 2 } else { 0 },
            "{formula}"
        );
    }
}

#[test]
fn a_pattern_is_printed_as_its_formula() {
    let run = check("t", "rule: if t.a then t.b within 200ms", "--json");

    assert_eq!(
        run.each("parenthesised"),
        json!(["[] (t.a => (<>[0,200ms] t.b))"])
    );
}
