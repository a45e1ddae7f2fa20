//! How JSON Lines are read and printed.

use serde_json::json;

use crate::rosmon::{Folder, SPEED_LIMIT, read, replay, values_of_x};

fn events(recording: &str, flags: &str) -> String {
    let run = Folder::new("", recording).run(&format!("events --input - {flags}"));
    assert_eq!((run.status, &*run.stderr), (0, ""));
    // The first line also says what was printed.
    let (first, rest) = run
        .stdout
        .split_once(",\"coverage\":[{\"printed\":")
        .unwrap();
    format!("{first}}}\n{}", rest.split_once('\n').unwrap().1)
}

const PRINTED: &str = r#"{"time":1798217326.123456789,"node_event":{"node":"/n","type":"publish","topic":"/t","initial":true}}
{"time":1798217327.0,"node_event":{"node":"/n","type":"send","topic":"/t","superseded":true},"message":{"/t":{"x":"-Infinity","big":18446744073709551615}}}
{"time":1798217327.0,"node_event":{"node":"/\"m\"","type":"receive","topic":"/t"}}
{"time":1798217328.5,"node_event":{"node":"/n","type":"unregister","reason":"crashed"}}
"#;

#[test]
fn printed_events_read_back_exactly() {
    assert_eq!(events(PRINTED, "--topic *"), PRINTED);
}

const OF_THE_GRAPH: &str = r#"{"time":1.0,"node_event":{"node":"/n","type":"connect","topic":"/t","peer":"10.0.0.2","initial":true,"publisher":"/m","transport":"tcpros","subscribed":"unknown","monitor":false}}
{"time":1.0,"node_event":{"node":"/m","type":"send","topic":"/t","bytes":48}}
{"time":1.0,"node_event":{"node":"/n","type":"disconnect","topic":"/t","peer":"unknown","publisher":"/m","transport":"udpros"}}
{"time":2.0,"node_event":{"node":"/m","type":"advertise","service":"/s","peer":"::1","pid":null,"exe":"unknown","user":"unknown"}}
{"time":2.0,"node_event":{"node":"/n","type":"call","service":"/s","peer":"127.0.0.1","pid":7,"exe":"/usr/bin/python3","script":"a \"b\".py","user":"robot","server":"/m","persistent":true},"message":{"/s":{"a":1}}}
{"time":2.5,"node_event":{"node":"/m","type":"reply","service":"/s","client":"/n","success":true,"duration":0.500000001},"message":{"/s":{"sum":2}}}
{"time":2.5,"node_event":{"node":"/m","type":"reply","service":"/s","client":"/n","success":false,"duration":2.0,"error":"unknown"}}
{"time":3.0,"node_event":{"node":"/m","type":"unadvertise","service":"/s"}}
{"time":4.0,"node_event":{"node":"/n","type":"set_param","param":"/p","success":true},"message":{"/p":{"value":[1,{"k":"v"}]}}}
{"time":4.0,"node_event":{"node":"/n","type":"get_param","param":"/p","success":true}}
{"time":4.0,"node_event":{"node":"/n","type":"delete_param","param":"/p","success":"unknown"}}
{"time":5.0,"node_event":{"node":"/n","type":"master_call","method":"registerService","target":"/s","uri":"http://h:1/","success":true,"forged":true,"takes_name":false,"takes_from":"/m"}}
{"time":5.0,"node_event":{"node":"/n","type":"node_call","method":"shutdown","caller":"/rosnode","sender":"local"}}
{"time":6.0,"node_event":{"node":"/master","type":"master_restart"}}
"#;

#[test]
fn so_do_links_services_parameters_and_calls_with_their_actors() {
    let all = events(OF_THE_GRAPH, "--topic * --service * --param *");
    assert_eq!(all, OF_THE_GRAPH);
    let unasked = events(OF_THE_GRAPH, "");
    assert_eq!(unasked.lines().count(), OF_THE_GRAPH.lines().count() - 1);
    assert!(!unasked.contains("message"), "{unasked}");
}

#[test]
fn traffic_is_printed_for_the_named_topics_only() {
    let lines: Vec<_> = PRINTED.lines().collect();
    assert_eq!(
        events(PRINTED, "--topic u"),
        format!("{}\n{}\n", lines[0], lines[3])
    );
}

#[test]
fn what_a_person_leaves_out_is_filled_in() {
    let written = "\u{feff}{\"node_event\": {\"node\": \"n\", \"type\": \"register\"}}\r\n\r\n\
        {\"time\": 2e0, \"message\": {\"t\": {\"x\":NaN,\"s\":\"\\\"NaN\"}}}\r\n\
        {\"node_event\":{\"node\":\"m\",\"type\":\"receive\"},\"message\":{\"t\":{}}}\n\
        {\"p\":true}";
    let expected = r#"{"time":0.0,"node_event":{"node":"/n","type":"register"}}
{"time":2.0,"message":{"/t":{"x":"NaN","s":"\"NaN"}}}
{"time":2.0,"node_event":{"node":"/m","type":"receive","topic":"/t"}}
{"time":2.0,"message":{"/trace":{"p":true}}}
"#;
    assert_eq!(events(written, "--topic t --topic /tr*"), expected);
}

#[test]
fn a_bad_line_is_named_and_costs_only_itself() {
    let nested = format!("{{\"a\":{}", "[".repeat(100_000));
    for (bad, complaint) in [
        (&br#"{"message":{"t":{"x":"#[..], "column"),
        (b"[1]", "a JSON array"),
        (b"{}\r{}", "lone carriage return"),
        (b"\xff", "UTF-8"),
        (br#"{"time":"soon"}"#, "`time`"),
        (br#"{"time":1798217326123}"#, "milliseconds"),
        (br#"{"node_event":{"node":"n","type":"sent"}}"#, "`sent`"),
        (
            br#"{"node_event":{"node":"n","type":"publish"}}"#,
            "`topic`",
        ),
        (br#"{"node_event":{"type":"register"}}"#, "`node`"),
        (br#"{"message":{"x":17}}"#, "for each topic"),
        (nested.as_bytes(), "JSON object"),
    ] {
        let good = values_of_x(&["1"]);
        let run = replay(
            SPEED_LIMIT,
            [good.as_bytes(), bad, b"\n", good.as_bytes()].concat(),
        );
        assert!(
            run.stderr.starts_with("rosmon: r.jsonl, line 2: "),
            "{run:?}"
        );
        assert!(run.stderr.contains(complaint), "{run:?}");
        assert_eq!(run.each("type"), json!(["blind", "sighted", "summary"]));
        assert_eq!(run.column("status"), json!(["blind"]));
        assert_eq!(run.column("steps"), json!([2]));
    }
}

#[test]
fn a_bad_line_may_have_held_what_a_later_step_needs() {
    let scenario = "Source: topic: t  Property: ltl: [] t.x == 2 => <*> t.x == 1";
    let run = replay(scenario, format!("garbage\n{}", values_of_x(&["2"])));
    assert_eq!(run.column("status"), json!(["blind"]));
}

#[test]
fn an_empty_recording_draws_a_warning() {
    let run = replay(SPEED_LIMIT, "\n");
    assert_eq!(run.stderr, "rosmon: r.jsonl is empty\n");
    assert_eq!(run.column("steps"), json!([0]));
}

#[test]
fn a_line_out_of_order_is_still_checked() {
    let run = replay(
        SPEED_LIMIT,
        "{\"time\":5}\n{\"time\":4,\"message\":{\"t\":{\"x\":17}}}",
    );
    assert_eq!(run.each("time"), json!([5.0]));
    assert!(run.stderr.contains("line 2: time goes backwards"));
}

#[test]
fn a_whole_camera_frame_fits_on_a_line() {
    let pixels = "255,".repeat(3 << 20);
    let frame = format!(r#"{{"message":{{"t":{{"data":[{pixels}0],"x":17}}}}}}"#);
    assert_eq!(replay(SPEED_LIMIT, frame).column("violations"), json!([1]));
}

#[test]
fn an_endless_line_is_skipped() {
    let mut recording = vec![b' '; 129 << 20];
    recording.extend(format!("\n{}", values_of_x(&["17"])).bytes());
    let run = replay(SPEED_LIMIT, recording);
    assert!(
        run.stderr
            .contains("line 1: the line is longer than 128 MiB")
    );
    assert_eq!(run.column("violations"), json!([1]));
}

const WATCHDOG: &str = "Source: topic: t  Property: ltl: [] age(t) <= 1s  ltl: [] t.x < 5";

/// Three messages, with a silence of 4 s before the last.
fn stamped(key: &str, spell: impl Fn(f64) -> String) -> String {
    let line = |time| {
        format!(
            "{{\"{key}\":{},\"message\":{{\"t\":{{\"x\":1}}}}}}\n",
            spell(time)
        )
    };
    [10.0, 10.5, 14.5].map(line).concat()
}

#[test]
fn a_time_under_another_usual_name_is_read() {
    for key in ["timestamp", "Time", "TIME", "t", "stamp", "ts", "TimeStamp"] {
        let run = replay(WATCHDOG, stamped(key, |time| time.to_string()));

        assert_eq!(run.column("status"), json!(["violated", "ok"]), "{run:?}");
        assert_eq!(run.each("time")[0], 11.5);
        assert!(
            run.stderr
                .contains(&format!("its `{key}` was read as the time"))
        );
    }
}

#[test]
fn a_field_of_such_a_name_stays_a_field_beside_the_time() {
    let scenario = "Source: topic: trace  Property: ltl: [] trace.t < 50";
    let run = replay(scenario, "{\"t\":20,\"time\":1}\n{\"t\":70}\n");
    assert_eq!((run.each("time"), &*run.stderr), (json!([1.0]), ""));
}

#[test]
fn without_usable_times_only_the_rules_on_time_are_blind() {
    for (recording, cause) in [
        (
            stamped("time_ms", |time| (time * 1e3).to_string()),
            "if `time_ms` is its time",
        ),
        (
            stamped("timestamp", |time| format!("\"2026-01-01T00:00:{time}Z\"")),
            "its `timestamp` can't be read",
        ),
        (
            stamped("timestamp", |time| (1.7e12 + time * 1e3).to_string()),
            "milliseconds",
        ),
        (stamped("when", |time| time.to_string()), "all are at 0"),
        (
            stamped("time", |time| (-time).to_string()),
            "goes backwards",
        ),
    ] {
        let run = replay(WATCHDOG, recording);

        assert_eq!(run.column("status"), json!(["blind", "ok"]), "{run:?}");
        assert!(
            run.column("reason")[0].as_str().unwrap().contains(cause),
            "{run:?}"
        );
    }
}

#[test]
fn the_scenarios_in_subfolders_are_read() {
    let rule = |name| format!("Source: topic: t  Property: ltl {name}: [] t.x < 5");
    let folder = Folder::new("", values_of_x(&["9"]))
        .with("rules/z.rosmon", rule("top"))
        .with("rules/arm/wrist/a.ROSMON", rule("deep"))
        .with("rules/arm/x.rosmon", rule("inner"))
        .with("rules/.git/old.rosmon", rule("hidden"))
        .with(
            "rules/guards/node_crashed.rosmon",
            read("specs/guards/node_crashed.rosmon"),
        );
    let rules = folder.command("").get_current_dir().unwrap().join("rules");
    std::os::unix::fs::symlink("..", rules.join("arm/up")).unwrap();

    let run = folder.run("replay r.jsonl rules --json");

    assert_eq!(run.column("name"), json!(["top", "inner", "deep"]));
    assert_eq!(run.column("violations"), json!([1, 1, 1]));
}
