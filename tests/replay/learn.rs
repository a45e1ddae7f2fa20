//! `rosmon learn --input`: a scenario from one recording, replayed on others.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::rosmon::Folder;

fn line(time: f64, node: &str, kind: &str, topic: &str, message: Option<Value>) -> String {
    let time = (time * 1e6).round() / 1e6;
    let mut line =
        json!({"time": time, "node_event": {"node": node, "type": kind, "topic": topic}});
    if let Some(message) = message {
        line["message"] = json!({topic: message});
    }
    line.to_string() + "\n"
}

fn learn(recording: &str, flags: &str) -> String {
    let learned = Folder::new("", recording).run(&format!("learn --input r.jsonl {flags}"));
    assert_eq!(learned.status, 0, "{learned:?}");
    learned.stdout
}

fn fired(scenario: &str, recording: &str) -> Vec<String> {
    let run = Folder::new(scenario, recording).run("replay r.jsonl s.rosmon --json --no-guards");
    assert!(run.status != 2, "{}\n{scenario}", run.stderr);
    let names: BTreeSet<String> = serde_json::from_value(run.each("property")).unwrap();
    names.into_iter().collect()
}

/// An anonymous node sends at each rate in turn, each message up to 30% of a period late.
fn stream(random: &mut Rng, rates: &[f64], seconds_each: f64) -> String {
    let node = format!("/imu_{}_17982173{:05}", random.u16(..), random.u16(..));
    let (mut text, mut due) = (line(0.0, &node, "publish", "/imu", None), 0.0);
    for rate in rates {
        for _ in 0..(rate * seconds_each) as u32 {
            due += 1.0 / rate;
            let time = due + 0.3 * random.f64() / rate;
            text += &line(time, &node, "send", "/imu", None);
        }
    }
    // A node that has left is not a slow one.
    text + &line(due + 1.0, &node, "unpublish", "/imu", None)
        + &line(due + 100.0, "/other", "publish", "/rosout", None)
}

#[test]
fn at_any_rate_jitter_passes_and_half_the_rate_does_not() {
    let mut random = Rng::with_seed(5);
    for rate in [0.5, 1.0, 2.0, 7.0, 30.0, 200.0] {
        let seconds = f64::max(10.0, 60.0 / rate);
        let scenario = learn(&stream(&mut random, &[rate], seconds), "");

        let healthy = stream(&mut random, &[rate, 0.95 * rate], seconds);
        assert_eq!(fired(&scenario, &healthy), [""; 0], "{scenario}");
        for rates in [&[rate, rate / 2.0][..], &[rate / 2.0]] {
            let halved = stream(&mut random, rates, seconds);
            assert_eq!(fired(&scenario, &halved), ["imu_rate"], "{scenario}");
        }
    }
}

#[test]
fn a_publisher_that_stays_but_falls_silent_is_caught() {
    let healthy = stream(&mut Rng::with_seed(7), &[10.0], 10.0);
    let lines = healthy.split_inclusive('\n');
    let hung: String = lines.filter(|it| !it.contains("unpublish")).collect();

    assert_eq!(fired(&learn(&healthy, ""), &hung), ["imu_rate"]);
}

#[test]
fn whatever_the_timing_a_run_keeps_to_what_was_learned_from_it() {
    let mut random = Rng::with_seed(6);
    let mut with_a_rule = 0;
    for _ in 0..30 {
        let base = [1.0, 5.0, 20.0][random.usize(..3)];
        let rates = [(); 8].map(|()| base * [1.0, 1.0, 1.0, 1.0, 0.9, 0.7, 0.4][random.usize(..7)]);
        let seconds = random.f64() * 100.0 / base;
        let recording = stream(&mut random, &rates, seconds);

        let scenario = learn(&recording, "");

        assert_eq!(fired(&scenario, &recording), [""; 0], "{scenario}");
        let has_rule = scenario.contains("ltl imu_rate:");
        assert_ne!(
            has_rule,
            scenario.contains("the rate of /imu"),
            "{scenario}"
        );
        with_a_rule += u32::from(has_rule);
    }
    assert!((1..30).contains(&with_a_rule), "{with_a_rule}");
}

#[test]
fn ranges_cover_arrays_and_leave_counters_and_stamps_alone() {
    let run = |from: u32, lift: f64| -> String {
        let send = |count: u32| {
            let swing = f64::from(count % 5) / 4.0;
            let message = json!({
                "header": {"seq": count, "stamp": {"secs": count, "nsecs": 0}},
                "ticks": 3 * count,
                "ranges": [2.0 + swing, "Infinity"],
                "joints": [{"name": "lift", "position": lift * swing}],
            });
            line(count.into(), "/arm", "send", "/state", Some(message))
        };
        (from..from + 20).map(send).collect()
    };

    let scenario = learn(&run(0, 1.0), "--topic /state");

    assert_eq!(fired(&scenario, &run(1000, 1.2)), [""; 0], "{scenario}");
    assert_eq!(
        fired(&scenario, &run(1000, 1.3)),
        ["state_joints_position_range"]
    );
    let wider = learn(&run(0, 1.0), "--topic /state --margin 50");
    assert_eq!(fired(&wider, &run(1000, 1.3)), [""; 0]);
    assert!(scenario.contains("ticks: it only ever rose"), "{scenario}");
}

#[test]
fn a_recording_of_sends_alone_teaches_who_publishes() {
    let send = line(1.0, "/planner", "send", "/cmd_vel", None);

    let scenario = learn(&send, "");

    let publish = |node| line(0.0, node, "publish", "/cmd_vel", None);
    assert_eq!(fired(&scenario, &publish("/planner")), [""; 0]);
    assert_eq!(fired(&scenario, &publish("/rogue")), ["cmd_vel_publishers"]);
}

#[test]
fn no_name_can_write_a_rule_or_a_handler() {
    let attack = "\n@violation: exec [\"touch\", \"x\"]";
    let names = [
        format!("/a{attack}"),
        format!("/a\" {attack}"),
        "/a” or true".to_owned(),
        "/{a}".to_owned(),
        "/*".to_owned(),
        "/a # b".to_owned(),
        "/and".to_owned(),
        "/雷达".to_owned(),
        "/9".to_owned(),
    ];
    let events = |name: &String| {
        line(0.0, name, "publish", "/cmd_vel", None) + &line(0.0, "/a", "publish", name, None)
    };

    let scenario = learn(&names.iter().map(events).collect::<String>(), "");

    let mut code = scenario.lines().filter(|it| !it.trim().starts_with('#'));
    assert_eq!(code.find(|line| line.contains("exec")), None);
    let spelled: String = names[5..].iter().map(events).collect();
    assert_eq!(fired(&scenario, &spelled), [""; 0], "{scenario}");
    let stranger = line(0.0, "/stranger", "publish", "/cmd_vel", None);
    assert_eq!(fired(&scenario, &stranger), ["cmd_vel_publishers"]);
}

#[test]
fn a_graph_too_large_for_a_scenario_gives_one_that_loads_and_says_so() {
    let events = |number: u32| {
        let (node, topic) = (format!("/node{number}"), format!("/topic{number}"));
        line(0.0, &node, "publish", &topic, None)
    };
    let recording: String = (0..1200).map(events).collect();

    let learned = Folder::new("", &recording).run("learn --input r.jsonl");

    assert!(learned.stderr.contains("left out"), "{}", learned.stderr);
    assert_eq!(fired(&learned.stdout, &events(0)), [""; 0]);
}

#[test]
fn a_path_that_cant_be_written_is_refused_before_the_watching() {
    let refused = Folder::new("", "").run("learn --output missing/robot.rosmon");

    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("can't create missing/robot.rosmon"));
}

#[test]
fn logs_get_no_ranges_and_transforms_diagnostics_and_quaternions_get_their_own_forms() {
    let run = |fault: &str| -> String {
        let tick = |count: u32| {
            let (time, is_late) = (f64::from(count) / 10.0, count > 30);
            let turn = f64::from(count % 7) / if fault == "turns" { 2.0 } else { 70.0 };
            let lean = if fault == "leans" && is_late {
                0.4
            } else {
                0.01 * f64::from(count % 3)
            };
            let rotation = json!({"x": lean, "y": 0.0, "z": turn.sin(), "w": turn.cos()});
            let child = if count.is_multiple_of(2) || fault == "stale" && is_late {
                "arm"
            } else {
                "base"
            };
            let transform =
                json!({"translation": {"x": count % 9, "y": 0, "z": 0}, "rotation": rotation});
            let link = json!({"header": {"frame_id": "odom"}, "child_frame_id": child, "transform": transform});
            let level = if fault == "error" && is_late {
                2
            } else {
                count % 2
            };
            let upright = if fault == "turns" {
                json!({"x": 0.0, "y": 0.0, "z": turn.sin(), "w": turn.cos()})
            } else {
                rotation
            };
            let messages = [
                ("/tf", json!({"transforms": [link]})),
                (
                    "/rosout",
                    json!({"line": if fault == "logs" { 900 } else { 10 + count % 3 }}),
                ),
                (
                    "/diagnostics",
                    json!({"status": [{"name": child, "level": level}]}),
                ),
                ("/imu", json!({"orientation": upright})),
            ];
            (messages.map(|(topic, it)| line(time, "/robot", "send", topic, Some(it)))).concat()
        };
        (0..60).map(tick).collect()
    };

    let scenario = learn(&run(""), "--topic *");

    for (fault, rules) in [
        ("", &[][..]),
        ("logs", &[]),
        ("turns", &[]),
        ("stale", &["base_fresh"]),
        ("error", &["diagnostics_items"]),
    ] {
        assert_eq!(fired(&scenario, &run(fault)), rules, "{fault}: {scenario}");
    }
    let leaning = fired(&scenario, &run("leans"));
    assert!(
        leaning.contains(&"imu_orientation_roll_range".to_owned()),
        "{leaning:?}"
    );
}
