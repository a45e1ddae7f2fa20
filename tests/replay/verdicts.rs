//! What scenarios say about recordings.

use serde_json::json;

use crate::rosmon::{Finished, SPEED_LIMIT, read, replay, values_of_x};

fn replay_example(name: &str, trace: &str) -> Finished {
    let recording = read(&format!("tests/replay/traces/{name}.{trace}.jsonl"));
    replay(&read(&format!("specs/{name}.rosmon")), recording)
}

#[test]
fn the_papers_scenarios_pass_one_recording_and_fail_another() {
    for name in ["crossroads", "registration"] {
        for (trace, exit_status, status) in [("passing", 0, "ok"), ("failing", 1, "violated")] {
            let run = replay_example(name, trace);
            assert_eq!((run.status, &*run.stderr), (exit_status, ""), "{name}");
            let statuses = run.column("status");
            assert!(
                statuses.as_array().unwrap().iter().all(|it| it == status),
                "{run:?}"
            );
            assert!(
                !run.column("steps").as_array().unwrap().contains(&json!(0)),
                "{run:?}"
            );
        }
    }
}

#[test]
fn a_bad_drive_gives_these_records() {
    let run = replay_example("crossroads", "failing");
    assert_eq!(run.column("violations"), json!([1, 1, 2, 1]));
    assert_eq!(
        run.each("property"),
        json!(["V1", "V3", "V1", "V3", "V4", "V4", "V2"])
    );
    assert_eq!(run.each("time"), json!([0.3, 1.0, 1.3, 3.0, 4.0, 6.0, 8.5]));
    let records = run.records();
    assert_eq!(
        records[1],
        json!({"type": "violation", "property": "V3", "time": 1.0, "severity": "warning",
            "message": "too fast: 17.2", "node": "/car_control", "topic": "/cmd_vel",
            "values": {"speed": 17.2}})
    );
    assert_eq!(
        records[3],
        json!({"type": "recovered", "property": "V3", "time": 3.0, "violations": 2})
    );
    assert_eq!(
        records[7]["properties"][2],
        json!({"name": "V3", "status": "violated", "steps": 6, "violations": 2, "episodes": 1,
            "margin": -2.0, "margin_time": 1.1})
    );
}

#[test]
fn comparisons_hold_for_every_kind_of_value() {
    let message = r#"{"n":7,"f":0.5,"big":18446744073709551615,"on":true,"one":1,"s":"a\u00e9",
        "word":"NaN","far":"Infinity","r":[1,{"k":-2}],"d":{"secs":1,"nsecs":500000000},
        "t0":{"secs":1700000000,"nsecs":1},"t1":{"secs":1700000000,"nsecs":2}}"#;
    for condition in [
        "m.n / 2 == 3.5 and m.n % 4 == 3 and -m.n + 2 * 3 == -1 and m.n - 1 - 1 == 5",
        "m.f < m.n and m.f == .5 and m.f >= 5e-1",
        "m.big > 18446744073709551614",
        "m.on and m.on == true and m.one and m.on == 1 and (m.n > 1) == m.on",
        "m.s == \"aé\" and m.s != 'b' and m.word == \"NaN\"",
        "m.far > 1e300",
        "m.r[0] == 1 and m.r[1].k == -2",
        "m.d == 1.5 and m.d.secs == 1 and m.t1 > m.t0 and m.t1 - m.t0 == 1e-9",
    ] {
        let scenario = format!(
            "Source: topic: /trace as m  Property: ltl: [] {condition}  ltl: [] !({condition})"
        );
        let run = replay(&scenario, message.replace('\n', ""));
        assert_eq!(
            run.column("status"),
            json!(["ok", "violated"]),
            "{condition}"
        );
    }
}

#[test]
fn nan_does_not_slip_under_a_limit() {
    for nan in ["\"NaN\"", "NaN"] {
        let run = replay(SPEED_LIMIT, values_of_x(&["1", nan]));
        assert_eq!(
            run.each("message"),
            json!(["violated: [] x <= 16 (x is NaN)"])
        );
        assert_eq!(run.each("values"), json!([{"x": "NaN"}]));
    }
}

#[test]
fn a_field_that_is_missing_or_of_the_wrong_type_blinds_the_run() {
    for (line, reason) in [
        (
            r#"{"message":{"t":{"X":1,"y":2}}}"#,
            "no field `x` among {X, y}",
        ),
        (
            r#"{"message":{"t":{"x":"17"}}}"#,
            "`x <= 16` do not fit; x is a string",
        ),
        (r#"{"message":{"t":{"x":null}}}"#, "null"),
        (r#"{"message":{"t":{"x":[1]}}}"#, "an array"),
        (
            r#"{"node_event":{"node":"n","type":"send","topic":"t"}}"#,
            "without its message",
        ),
    ] {
        let run = replay(
            SPEED_LIMIT,
            format!("{line}\n{line}\n{}", values_of_x(&["1"])),
        );
        assert_eq!(run.each("type"), json!(["blind", "sighted", "summary"]));
        assert_eq!(run.column("status"), json!(["blind"]));
        assert!(run.column("reason").to_string().contains(reason), "{run:?}");
    }
}

#[test]
fn waiting_for_a_first_value_blinds_only_until_it_comes() {
    let scenario = "Source: topic: t, u  Property: ltl: [] t.x < u.limit";
    let offer = r#"{"node_event":{"node":"n","type":"publish","topic":"u"}}"#;
    let waiting = format!("{offer}\n{}", values_of_x(&["1", "2"]));
    assert_eq!(
        replay(scenario, &waiting).column("status"),
        json!(["blind"])
    );
    let run = replay(scenario, waiting + r#"{"message":{"u":{"limit":3}}}"#);
    assert_eq!(run.each("type"), json!(["summary"]));
    assert_eq!(run.column("status"), json!(["ok"]));
}

#[test]
fn handlers_print_and_reset() {
    let scenario = r#"Source: topic: t  Var: x: t.x
        Property:
            ltl shared: [] [*] x < 5
            ltl own: [] [*] x < 5
            severity: critical
            @violation: System.out.println("{x}"); print "{{{x * 2}}}"; RESET
        Violation: print "x is {x}""#;
    let run = replay(scenario, values_of_x(&["9", "1", "1"]));
    assert_eq!(run.each("message"), json!(["x is 9", "{x}\n{18}"]));
    assert_eq!(run.each("severity"), json!(["warning", "critical"]));
    assert_eq!(run.column("name"), json!(["shared", "own"]));
    assert_eq!(run.column("violations"), json!([3, 1]));
}
