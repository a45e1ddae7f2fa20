//! What a verdict sets off.

use serde_json::{Value, json};

use crate::rosmon::{Folder, replay, values_of_x};

fn on_violation(actions: &str) -> String {
    format!("Source: topic: t  Var: x: t.x  Property: ltl: [] x != \"bad\"\n@violation: {actions}")
}

fn letters(rule: &str, word: &str) -> crate::rosmon::Finished {
    let scenario = format!(
        "Source: topic: t\nEvent: a: t.x == \"a\"  b: t.x == \"b\"  c: t.x == \"c\"\nProperty: {rule}"
    );
    let line = |(time, letter): (usize, char)| {
        json!({"time": 2 * time, "message": {"t": {"x": letter}}}).to_string() + "\n"
    };
    replay(
        &scenario,
        word.chars().enumerate().map(line).collect::<String>(),
    )
}

#[test]
fn each_logic_has_its_handlers_and_the_alert_says_which() {
    for (rule, word, verdicts, messages) in [
        (
            r#"ere: a b @match: print "m"; RESET @fail: print "f""#,
            "abba",
            json!(["match", "fail"]),
            json!(["m", "f"]),
        ),
        (
            r#"ere: a b @violation: print "f""#,
            "ba",
            json!(["fail"]),
            json!(["f"]),
        ),
        (
            r#"cfg: S -> a S b | c  Violation: print "shared""#,
            "acc",
            json!(["fail"]),
            json!(["shared"]),
        ),
        (
            r#"fsm: x [ a -> y ] y [ b -> x ] @y: print "in""#,
            "aa",
            json!(["y", "fail"]),
            json!(["in", "failed: x [ a -> y ] y [ b -> x ]"]),
        ),
        (
            r#"fsm: x [ a -> y ] y [ b -> z ] z [ default x ] alias on = y, z @on: print "on""#,
            "ab",
            json!(["y", "z"]),
            json!(["on", "on"]),
        ),
        (
            r#"ltl: <> b @validation: print "seen""#,
            "aab",
            json!(["validation"]),
            json!(["seen"]),
        ),
    ] {
        let run = letters(rule, word);
        assert_eq!(
            (run.each("verdict"), run.each("message")),
            (verdicts, messages),
            "{rule}: {run:?}"
        );
    }
}

#[test]
fn exec_gets_the_verdict_as_json_and_its_arguments_through_no_shell() {
    let scenario =
        on_violation(r#"print "saw {x}"; exec ["cat"]; exec ["echo", "$HOME; `id` {x}"]"#);

    let folder = Folder::new(&scenario, values_of_x(&["\"bad\"", "\"bad\""]));
    let run = folder.run("replay r.jsonl s.rosmon --json --exec");

    let mut heard: Vec<_> = run.stderr.lines().collect();
    heard.sort_unstable();
    assert_eq!(heard.len(), 2, "once for the episode: {heard:?}");
    assert_eq!(heard[0], "$HOME; `id` {x}");
    assert_eq!(
        serde_json::from_str::<Value>(heard[1]).unwrap(),
        run.records()[0]
    );
    assert_eq!(run.records().len(), 2, "a handler's output is no record");
}

#[test]
fn a_handler_that_hangs_or_fails_is_named_and_changes_no_verdict() {
    let scenario = on_violation(r#"exec ["sleep", "3600"]; exec ["false"]"#);
    let folder = Folder::new(&scenario, values_of_x(&["\"bad\""]));

    let run = folder.run("replay r.jsonl s.rosmon --json --exec --exec-timeout 1.5");

    assert_eq!((run.status, run.column("violations")), (1, json!([1])));
    for complaint in ["killed after 1.5 s", "exit status: 1"] {
        assert!(run.stderr.contains(complaint), "{}", run.stderr);
    }
    assert_eq!(run.each("failed").as_array().unwrap().last().unwrap(), 2);
}

#[test]
fn a_replay_runs_no_handler_unless_it_is_asked_to() {
    let scenario = on_violation(r#"exec ["echo", "e-stop"]"#);
    let folder = Folder::new(&scenario, values_of_x(&["\"bad\""]));

    for (flags, said) in [
        (
            "",
            "rosmon: a replay runs no `exec` handler unless --exec is given\n",
        ),
        ("--no-exec", ""),
        ("--exec", "e-stop\n"),
    ] {
        let run = folder.run(&format!("replay r.jsonl s.rosmon {flags}"));
        assert_eq!((run.status, &*run.stderr), (1, said));
    }
}

#[test]
fn a_program_that_cant_be_run_is_an_error_before_any_alert() {
    for program in ["./absent", "absent", "echo hello", "/etc/passwd", "/usr"] {
        let scenario = on_violation(&format!("exec [{program:?}]"));
        let folder = Folder::new(&scenario, values_of_x(&["\"good\""]));

        let run = folder.run("replay r.jsonl s.rosmon --exec");

        assert_eq!((run.status, &*run.stdout), (2, ""), "{run:?}");
        assert!(run.stderr.contains(&format!("`{program}`")), "{run:?}");
        assert_eq!(folder.run("replay r.jsonl s.rosmon").status, 0);
    }
}

#[test]
fn values_come_as_variables_and_check_warns_of_braces_that_look_like_one() {
    let scenario = r#"Source: topic: t  Var: speed: t.x
        Property: ltl slow: [] t.id == $id => speed < 1
        @violation: exec ["printenv", "ROSMON_PROPERTY", "ROSMON_VALUE_SPEED", "ROSMON_BINDING_ID"]"#;
    let folder = Folder::new(scenario, r#"{"message":{"t":{"x":2.5,"id":"a; `b`"}}}"#);
    let run = folder.run("replay r.jsonl s.rosmon --exec");
    assert_eq!(run.stderr, "slow\n2.5\na; `b`\n");

    for (argument, warns) in [
        ("at {x}", true),
        ("{data: true}", false),
        ("${HOME}", false),
        ("{}", false),
    ] {
        let scenario = on_violation(&format!("exec [\"echo\", {argument:?}]"));
        let said = Folder::new(&scenario, "")
            .run("check s.rosmon --json")
            .stdout;
        assert_eq!(said.contains("braces_in_argument"), warns, "{said}");
    }
}

#[test]
fn handlers_that_back_up_are_dropped_and_counted() {
    let scenario = "Source: node: * as anyone  Property: ltl: [] !$n.register  @violation: exec [\"sleep\", \"3600\"]";
    let line =
        |node| format!("{{\"node_event\":{{\"node\":\"n{node}\",\"type\":\"register\"}}}}\n");
    let folder = Folder::new(scenario, (0..2000).map(line).collect::<String>());

    let run = folder.run("replay r.jsonl s.rosmon --json --exec --exec-timeout 0.5");

    assert_eq!(run.column("episodes"), json!([2000]));
    let records = run.records();
    let lost = records.iter().rfind(|it| it["type"] == "handlers").unwrap();
    let count = |key: &str| lost[key].as_u64().unwrap();
    assert!(count("dropped") > 0, "{lost}");
    assert_eq!(count("dropped") + count("failed"), 2000, "{lost}");
}

#[test]
fn simulated_time_follows_the_clock_topic_and_a_jump_back_forgets_deadlines() {
    let scenario = "Source: topic: ask, answer  Property: ltl: [] ask.send => <>[0,1s] answer.send";
    let clock = |wall: u32, ros: u32| {
        json!({"time": wall, "message": {"clock": {"clock": {"secs": ros, "nsecs": 0}}}})
            .to_string()
            + "\n"
    };
    let on =
        |wall: u32, topic: &str| json!({"time": wall, "message": {topic: {}}}).to_string() + "\n";
    let paused = [clock(0, 50), on(1, "ask"), on(60, "answer")];
    let rewound = [clock(61, 51), on(62, "ask"), clock(63, 10), clock(64, 70)];
    let late = [on(65, "ask"), clock(65, 72)];
    let folder = Folder::new(scenario, [&paused[..], &rewound, &late].concat().concat());

    let by_ros = folder.run("replay r.jsonl s.rosmon --json --clock ros");
    let by_wall = folder.run("replay r.jsonl s.rosmon --json");

    assert_eq!(
        (by_ros.column("violations"), by_ros.each("type")),
        (
            json!([1]),
            json!(["blind", "violation", "sighted", "summary"])
        )
    );
    assert_eq!(by_ros.records()[1]["time"], 71.0);
    assert_eq!(
        (by_wall.column("violations"), &by_wall.records()[0]["time"]),
        (json!([2]), &json!(2.0))
    );
}

#[test]
fn simulated_time_that_is_never_told_is_blind() {
    let scenario = "Source: topic: t  Property: ltl: [] t.send => <>[0,1s] false";
    let run = Folder::new(scenario, values_of_x(&["1"]))
        .run("replay r.jsonl s.rosmon --json --clock ros");
    assert_eq!(run.column("status"), json!(["blind"]));
    assert!(run.stdout.contains("/clock"));
}
