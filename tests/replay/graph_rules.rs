//! Rules on services, parameters and the keys of events, and whom their alerts name.

use serde_json::{Value, json};

use crate::rosmon::{Finished, Folder, replay};

const SOURCE: &str =
    "Source: topic: t  node: n  service: s  param: p  Var: p1: p default 1  Property:\n";

/// An event of /n, on whichever of /t, /s and /p suits its type.
fn at(time: f64, kind: &str, keys: Value, message: Value) -> String {
    let mut event =
        json!({"node": "/n", "type": kind, "topic": "/t", "service": "/s", "param": "/p"});
    for (key, value) in keys.as_object().into_iter().flatten() {
        event[key] = value.clone();
    }
    let subject = match kind {
        "call" | "reply" => "/s",
        "set_param" => "/p",
        _ => "/t",
    };
    let message = (!message.is_null()).then(|| json!({subject: message}));
    format!(
        "{}\n",
        json!({"time": time, "node_event": event, "message": message})
    )
}

fn bare(time: f64, kind: &str, keys: Value) -> String {
    at(time, kind, keys, Value::Null)
}

fn judge(properties: &str, lines: &[String]) -> Finished {
    let run = replay(&format!("{SOURCE}{properties}"), lines.concat());
    assert_eq!(run.stderr, "", "{properties}");
    run
}

fn by(pid: u32) -> Value {
    json!({"peer": "127.0.0.1", "pid": pid, "exe": "/usr/bin/python3", "script": "x.py", "user": "robot"})
}

#[test]
fn each_type_of_event_steps_only_the_rule_that_names_it() {
    let kinds = rosmon_event::EventKind::ALL.map(|kind| kind.as_str());
    let properties = kinds.map(|kind| format!("ltl: [] !(n.{kind} and event.type == '{kind}')\n"));
    let lines = kinds.map(|kind| bare(0.0, kind, json!({})));
    let run = judge(&properties.concat(), &lines);
    assert_eq!(run.column("steps"), json!(kinds.map(|_| 1)));
    assert_eq!(run.column("violations"), json!(kinds.map(|_| 1)));
}

#[test]
fn a_key_is_read_or_is_blank_or_is_unknown() {
    let unidentified =
        json!({"peer": "127.0.0.1", "pid": null, "exe": "unknown", "user": "unknown"});
    for (condition, keys, status) in [
        ("event.pid == 7 and event.user == 'robot'", by(7), "ok"),
        ("event.script == 'x.py' and event.exe != ''", by(7), "ok"),
        ("event.peer in ['10.0.0.1', '::1']", by(7), "violated"),
        (
            "event.node == n and event.service == s and event.topic == ''",
            json!({}),
            "ok",
        ),
        (
            "event.duration < 1s",
            json!({"duration": 0.999999999}),
            "ok",
        ),
        ("event.duration < 1s", json!({"duration": 1}), "violated"),
        (
            "event.exe == '' and event.pid == 0",
            json!({"peer": "10.0.0.2"}),
            "ok",
        ),
        ("event.exe == '/bin/x'", unidentified.clone(), "blind"),
        ("event.pid != 7", unidentified.clone(), "blind"),
        (
            "event.exe == '/bin/x' or event.peer == '127.0.0.1'",
            unidentified,
            "ok",
        ),
        ("event.success", json!({"success": "unknown"}), "blind"),
        ("event.success", json!({"success": 3}), "blind"),
        (
            "event.error != 'unknown'",
            json!({"error": "unknown"}),
            "violated",
        ),
    ] {
        let run = judge(
            &format!("ltl: [] s.reply => {condition}"),
            &[bare(0.0, "reply", keys)],
        );
        assert_eq!(run.column("status")[0], status, "{condition}");
    }
}

#[test]
fn a_key_does_not_outlast_its_event() {
    let lines = [
        bare(0.0, "master_call", json!({"forged": true})),
        bare(5.0, "master_call", json!({})),
    ];
    let run = judge("ltl: [] n.master_call => !event.forged", &lines);
    assert_eq!(
        run.each("type"),
        json!(["violation", "recovered", "summary"])
    );
    assert_eq!(run.column("violations"), json!([1]));
}

#[test]
fn an_alert_names_the_subject_the_keys_and_the_process() {
    let scenario = format!(
        "{SOURCE}ltl small: [] s.request.a < 5 or event.persistent @violation: print '{{event.user}} asked'"
    );
    let mut keys = by(7);
    keys["persistent"] = false.into();
    keys["script"] = "x\u{1b}[2J.py".into();
    let folder = Folder::new(&scenario, at(1.0, "call", keys, json!({"a": 9})));
    assert_eq!(
        folder.run("replay r.jsonl s.rosmon --json").records()[0],
        json!({"type": "violation", "property": "small", "time": 1.0, "severity": "warning",
            "message": "robot asked", "node": "/n", "service": "/s", "peer": "127.0.0.1", "pid": 7,
            "exe": "/usr/bin/python3", "script": "x\u{1b}[2J.py", "user": "robot",
            "values": {"s.request.a": 9, "event.persistent": false}})
    );
    let text = folder.run("replay r.jsonl s.rosmon").stdout;
    let actor = r"robot asked  [pid 7, /usr/bin/python3 x\u{1b}[2J.py, user robot, from 127.0.0.1]";
    assert!(text.contains(actor), "{text}");
}

#[test]
fn a_missed_deadline_names_who_set_it_or_nobody() {
    let pids = |property: &str, lines: &[String]| {
        let alerts = judge(property, lines).records().into_iter();
        let alerts = alerts.filter(|it| it["type"] == "violation");
        alerts.map(|it| it["pid"].clone()).collect::<Value>()
    };
    let end = bare(60.0, "register", by(9));
    let calls = [
        bare(0.0, "call", by(1)),
        bare(0.5, "reply", by(2)),
        bare(5.0, "call", by(3)),
        bare(5.5, "call", by(4)),
        end.clone(),
    ];
    assert_eq!(
        pids("ltl: [] s.call => <>[0,1s] s.reply", &calls),
        json!([3])
    );
    let sends = [
        bare(0.0, "send", by(1)),
        bare(0.5, "send", by(2)),
        bare(0.7, "call", by(3)),
        end,
    ];
    assert_eq!(pids("ltl: [] age(t) <= 1s", &sends), json!([2]));
    assert_eq!(
        pids("ltl: [] age(t) <= 1s or age(s) <= 1s", &sends),
        json!([null])
    );
}

#[test]
fn a_request_is_paired_with_its_response_by_a_parameter() {
    let lines = [
        at(0.0, "call", json!({}), json!({"id": 1})),
        at(0.1, "call", json!({}), json!({"id": 2})),
        at(0.2, "reply", json!({"success": true}), json!({"id": 2})),
        bare(0.3, "reply", json!({"success": false})),
        bare(9.0, "register", json!({})),
    ];
    let run = judge(
        "ltl: [] s.request.id == $id => <>[0,1s] s.response.id == $id",
        &lines,
    );
    assert_eq!(run.records()[0]["binding"], json!({"id": 1}), "{run:?}");
    assert_eq!(run.column("violations"), json!([1]));
}

#[test]
fn a_call_without_its_request_still_counts_but_its_fields_are_blind() {
    let run = judge(
        "ltl: [] !s.call  ltl: [] s.request.a < 5",
        &[bare(0.0, "call", json!({}))],
    );
    assert_eq!(run.column("status"), json!(["violated", "blind"]));
    let reason = run.column("reason")[1].to_string();
    assert!(
        reason.contains("a call came without its request"),
        "{reason}"
    );
}

#[test]
fn a_parameter_is_followed_through_writes_failures_and_deletions() {
    let set = |time, value: i32, success: bool| {
        at(
            time,
            "set_param",
            json!({"success": success}),
            json!({"value": value}),
        )
    };
    let send = |time| at(time, "send", json!({}), json!({"x": 3}));
    let lines = [
        set(0.0, 5, true),
        send(10.0),
        set(20.0, 2, false),
        send(30.0),
        set(40.0, 2, true),
        send(50.0),
        set(60.0, 5, true),
        bare(70.0, "delete_param", json!({"success": true})),
        send(80.0),
    ];
    let run = judge("ltl: [] t.send => t.x <= p1", &lines);
    let alerts = run
        .records()
        .into_iter()
        .filter(|it| it["type"] == "violation");
    let alerts: Value = alerts
        .map(|it| json!([it["time"], it["values"]["p1"]]))
        .collect();
    assert_eq!(alerts, json!([[50.0, 2], [80.0, 1]]));

    let run = judge("ltl: [] t.send => t.x <= p + 9", &lines);
    assert_eq!(
        run.column("reason"),
        json!(["p has no value: /p is not set"])
    );
}

#[test]
fn the_first_true_condition_gives_the_severity_and_only_info_leaves_the_exit_status() {
    let property =
        "ltl: [] t.x < 5  severity: warning, critical if t.x > 100, info if event.user == 'robot'";
    for (x, keys, severity, status) in [
        (9, json!({}), "warning", 1),
        (9, by(7), "info", 0),
        (900, by(7), "critical", 1),
        (9, json!({"user": "unknown"}), "warning", 1),
    ] {
        let run = judge(property, &[at(0.0, "send", keys, json!({"x": x}))]);
        assert_eq!(
            (run.each("severity"), run.status),
            (json!([severity]), status)
        );
    }
}

#[test]
fn an_excepted_message_is_no_step_but_updates_the_variables() {
    let lines = [
        at(0.0, "send", by(7), json!({"x": 9})),
        bare(1.0, "register", json!({})),
    ];
    let run = judge(
        "ltl: [] t.x < 5 or (n.register and false)  except: '/other', '*.py'",
        &lines,
    );
    assert_eq!(run.each("time"), json!([1.0]));
    assert_eq!(run.column("steps"), json!([1]));
}

#[test]
fn mistakes_are_named_with_a_fix() {
    for (property, complaint) in [
        ("ltl: [] n.master_call => event.forget", "`forged`"),
        ("ltl: [] n.node_call => event.sender == 'locl'", "`local`"),
        (
            "ltl: [] n.connect => event.transport in ['tcpros', 'serial']",
            "tcpros, udpros",
        ),
        (
            "ltl: [] s.call => event.server == 'n'",
            "the whole name: \"/n\"",
        ),
        (
            "ltl: [] s.call => event.exe != 'unknown'",
            "makes the property blind",
        ),
        ("ltl: [] s.call => event.pid == 'seven'", "different types"),
        ("ltl: [] s.call => prev(event.pid) == 7", "no history"),
        ("ltl: [] s.amount > 0", "`s.request.FIELD`"),
        ("ltl: [] !n.call(t)", "`t` is not a service"),
        ("ltl: [] !s.call  except: teleop", "a glob in quotes"),
        (
            "ltl: [] !s.call  severity: info if s.reply",
            "cannot hang on a node event",
        ),
        (
            "ltl: [] !s.call  severity: info, warning",
            "this is not a severity",
        ),
        (
            "ltl: [] !s.call  Test: trace a: at 0 n.master_call forged = 1  expect: V1 ok",
            "`true` or `false`",
        ),
    ] {
        let run = replay(&format!("{SOURCE}{property}"), "");
        assert_eq!(run.status, 2, "{property}");
        assert!(run.stderr.contains(complaint), "{property}: {}", run.stderr);
    }
}
