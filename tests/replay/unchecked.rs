//! `ok` is earned: a rule whose names, fields or filters never came up is `unchecked`.

use serde_json::json;

use crate::rosmon::{Finished, Folder, replay};

const DRIVE: &str = r#"
{"time":0,"node_event":{"node":"/planner","type":"register"}}
{"time":0,"node_event":{"node":"/base","type":"subscribe","topic":"/robot1/estop"}}
{"time":0,"node_event":{"node":"/base","type":"advertise","service":"/reset"}}
{"time":0,"node_event":{"node":"/base","type":"set_param","param":"/max_speed"},"message":{"/max_speed":{"value":2}}}
{"time":1,"node_event":{"node":"/planner","type":"send","topic":"/cmd_vel"},"message":{"/cmd_vel":{"linear":{"x":1}}}}
{"time":2,"message":{"/js":{"name":["pan","lift"],"position":[0.1,0.2]}}}
{"time":3,"message":{"/tf":{"transforms":[{"child_frame_id":"base_link","x":1}]}}}
"#;

fn check(source: &str, rule: &str) -> Finished {
    replay(&format!("Source: {source}\n{rule}"), DRIVE)
}

#[test]
fn whatever_never_appeared_or_matched_is_named_with_the_nearest_real_one() {
    for (source, formula, named, suggested) in [
        (
            "topic: /cmd_vell",
            "cmd_vell.linear.x < 2",
            "topic /cmd_vell",
            "mean /cmd_vel?",
        ),
        (
            "topic: /cmd_vell",
            "!cmd_vell.send",
            "topic /cmd_vell",
            "mean /cmd_vel?",
        ),
        (
            "topic: estop",
            "!estop.send",
            "topic /estop",
            "mean /robot1/estop?",
        ),
        (
            "topic: /cam*/image as i",
            "i.width > 0",
            "topic /cam*/image",
            "appeared",
        ),
        (
            "service: resett",
            "!resett.call",
            "service /resett",
            "mean /reset?",
        ),
        (
            "param: max_sped",
            "max_sped < 3",
            "parameter /max_sped",
            "mean /max_speed?",
        ),
        (
            "node: planer",
            "!planer.unregister",
            "node /planer",
            "mean /planner?",
        ),
        (
            "topic: cmd_vel  node: planer",
            "planer.send(cmd_vel) => cmd_vel.linear.x < 0",
            "node /planer",
            "mean /planner?",
        ),
        ("topic: cmd_vel", "cmd_vel.liner.x < 2", "`liner`", "linear"),
        (
            "topic: cmd_vel",
            "true or cmd_vel.liner.x < 2",
            "`liner`",
            "linear",
        ),
        (
            "param: max_speed  topic: js",
            "js.efort[0] < max_speed",
            "`efort`",
            "position",
        ),
        (
            "topic: js",
            r#"js.position[index(js.name, "lfit")] < 1"#,
            "never matched",
            r#"mean "lift"?"#,
        ),
        (
            "topic: tf, cmd_vel",
            r#"tf.transforms[child_frame_id == "base_lnk"].x < cmd_vel.linear.x"#,
            "never matched",
            r#"mean "base_link"?"#,
        ),
        (
            "topic: tf, cmd_vel",
            "tf.transforms[x > cmd_vel.linear.x].x < 5",
            "never matched",
            "filter",
        ),
        (
            "topic: /robot1/estop",
            "!estop.data",
            "estop.data was never read",
            "no message",
        ),
        (
            "topic: cmd_vel",
            "rate(cmd_vel, 1min) > 5",
            "rate(cmd_vel, 1min)",
            "history",
        ),
        (
            "topic: cmd_vel",
            "prev(cmd_vel.linear.x) < 5",
            "prev(",
            "history",
        ),
    ] {
        let run = check(source, &format!("Property: ltl: [] {formula}"));
        let reason = run.column("reason")[0].to_string().replace("\\\"", "\"");
        assert_eq!(
            (run.status, run.column("status")),
            (3, json!(["unchecked"])),
            "{formula}"
        );
        assert!(
            reason.contains(named) && reason.contains(suggested),
            "{formula}: {reason}"
        );
    }
}

#[test]
fn a_default_stands_in_for_a_message_but_not_for_a_topic_or_a_match() {
    for (source, variable, status) in [
        ("topic: /robot1/estop", "estop.data default false", "ok"),
        ("topic: estop", "estop.data default false", "unchecked"),
        ("topic: estop optional", "estop.data default false", "ok"),
        (
            "topic: js",
            r#"js.position[index(js.name, "lfit")] default 0"#,
            "unchecked",
        ),
    ] {
        let run = check(
            source,
            &format!("Var: v: {variable}  Property: ltl: [] v == 0"),
        );
        assert_eq!(
            run.column("status"),
            json!([status]),
            "{source}: {variable}"
        );
    }
}

#[test]
fn what_is_optional_or_only_forbidden_may_be_absent() {
    for (source, formula) in [
        ("node: thief", "!thief.register"),
        ("node: thief  topic: cmd_vel", "!thief.send(cmd_vel)"),
        (
            "node: planner, teleop  topic: cmd_vel",
            "$n.send(cmd_vel) => $n in [planner, teleop]",
        ),
        ("node: teleop optional", "!teleop.unregister"),
        ("topic: bumper Optional, cmd_vel", "!bumper.data"),
        ("topic: /a/bumper as b optional", "!b.data"),
        ("topic: /a/bumper optional as b", "!b.data"),
        ("service: dock optional", "dock.request.id > 0"),
        ("param: limit optional", "!limit.set_param"),
        ("topic: cmd_vel as optional", "optional.linear.x < 2"),
        ("topic: optional optional", "!optional.send"),
        ("topic: cmd_vel", "count(cmd_vel, 1h) <= 2"),
    ] {
        let run = check(source, &format!("Property: ltl: [] {formula}"));
        assert_eq!(
            (run.status, run.column("status")),
            (0, json!(["ok"])),
            "{source}"
        );
    }
}

#[test]
fn an_optional_topic_that_is_there_is_checked_like_any_other() {
    for (formula, status) in [("linear.x < 0", "violated"), ("liner.x < 2", "unchecked")] {
        let rule = format!("Property: ltl: [] cmd_vel.{formula}");
        let run = check("topic: cmd_vel optional", &rule);
        assert_eq!(run.column("status"), json!([status]));
    }
}

#[test]
fn an_empty_file_checks_nothing_not_even_a_guard() {
    let folder = Folder::new("Source: node: thief  Property: ltl: [] !thief.register", "");
    for arguments in ["s.rosmon", "--guards"] {
        let run = folder.run(&format!("replay r.jsonl --json {arguments}"));
        let statuses = run.column("status");
        assert_eq!(run.status, 3);
        assert!(
            statuses
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it == "unchecked")
        );
    }
}

#[test]
fn a_violation_outranks_it_and_strict_makes_it_one_but_an_info_rule_never_counts() {
    let typo = "Source: topic: cmd_vel, typo  Property: ltl: [] typo.x < 1";
    for (more, flags, exit) in [
        ("", "", 3),
        ("", "--strict", 1),
        ("ltl: [] cmd_vel.linear.x < 0", "", 1),
        ("severity: info", "--strict", 0),
    ] {
        let folder = Folder::new(&format!("{typo}\n{more}"), DRIVE);
        let run = folder.run(&format!("replay r.jsonl s.rosmon {flags}"));
        assert_eq!(run.status, exit, "{more} {flags}");
        assert!(run.stdout.contains("the topic /typo never appeared"));
    }
}

#[test]
fn a_test_trace_may_leave_names_out_or_expect_them_to_be_missed() {
    let scenario = "Source: topic: t, u  Property: ltl: [] t.x < 1 and !u.send
        Test: trace excerpt: at 0 t x = 0  expect: V1 ok, V1 unchecked
              trace whole: at 0 t x = 0  at 1 /n.publish(u)  expect: V1 unchecked";
    let run = Folder::new(scenario, "").run("check s.rosmon");
    assert_eq!(run.status, 1);
    assert_eq!(
        run.stdout.matches("expected unchecked, got ok").count(),
        1,
        "{}",
        run.stdout
    );
    assert!(!run.stdout.contains("expected ok"), "{}", run.stdout);
}
