//! A simulated clock that stalls, jitters or jumps hides no dead lidar, and blames no live one.

use serde_json::{Value, json};

use crate::rosmon::{Finished, Folder};

const RULES: &str = "Source: topic: scan, go optional, done optional
Property:
    ltl alive: [] age(scan) <= 300ms
    ltl often: [] rate(scan, 1s) >= 5
    ltl answered: [] go.send => <>[0,1s] done.send";

/// Ten seconds in ticks of 10 ms. `clocks` gives each tick's publishers with their milliseconds.
fn run(clocks: impl Fn(i64) -> Vec<(&'static str, i64)>, last_scan: i64, go: i64) -> Finished {
    let mut lines = String::new();
    for now in (0..10_000).step_by(10) {
        let mut send = |node: &str, topic: &str, message: Value| {
            let event = json!({"node": node, "type": "send", "topic": topic});
            let line =
                json!({"time": now as f64 / 1e3, "node_event": event, "message": {topic: message}});
            lines += &format!("{line}\n");
        };
        for (node, told) in clocks(now) {
            let clock = json!({"secs": told / 1000, "nsecs": told % 1000 * 1_000_000});
            send(node, "/clock", json!({ "clock": clock }));
        }
        if now % 100 == 0 && now <= last_scan {
            send("/lidar", "/scan", json!({}));
        }
        if now == go {
            send("/planner", "/go", json!({}));
        }
        send("/base", "/odom", json!({}));
    }
    Folder::new(RULES, lines).run("replay r.jsonl s.rosmon --json --clock ros")
}

const NEVER: i64 = i64::MAX;
const START: i64 = 100_000;

#[test]
fn a_second_source_neither_hides_a_dead_lidar_nor_blames_a_live_one() {
    for (other, lag) in [("/b", 1), ("/a", 1), ("/b", 3_600_000), ("/b", -5000)] {
        let clocks = |now| vec![("/a", 4_000_000 + now), (other, 4_000_000 + now - lag)];
        let healthy = run(clocks, NEVER, NEVER);
        assert_eq!(
            (healthy.status, healthy.records().len()),
            (0, 1),
            "{other} {lag}"
        );
        let statuses = run(clocks, 5000, 5000).column("status");
        assert_eq!(
            statuses,
            json!(["violated", "violated", "violated"]),
            "{other} {lag}"
        );
    }
}

#[test]
fn a_clock_that_keeps_jumping_is_one_blind_spell() {
    let run = run(|now| vec![("/a", START + now % 200)], 5000, NEVER);
    assert_eq!(run.column("status"), json!(["blind", "blind", "ok"]));
    let blind = run.records().into_iter().filter(|it| it["type"] == "blind");
    let names: Vec<_> = blind
        .flat_map(|it| it["properties"].as_array().unwrap().clone())
        .collect();
    assert_eq!(names, ["often", "alive"]);
}

#[test]
fn a_clock_that_never_ran_or_stopped_for_good_is_blind_but_a_pause_is_not() {
    for (runs, reason) in [(0, "no message was seen on /clock"), (3000, "has stopped")] {
        let clocks = |now| Vec::from_iter((now < runs).then_some(("/a", START + now)));
        let run = run(clocks, 5000, NEVER);
        assert_eq!(
            (run.status, run.column("status")),
            (3, json!(["blind", "blind", "blind"]))
        );
        assert!(run.column("reason")[0].as_str().unwrap().contains(reason));
    }
    let paused = |now: i64| vec![("/a", START + now.min(3000) + (now - 6000).max(0))];
    assert_eq!(run(paused, NEVER, NEVER).status, 0);
}

#[test]
fn a_jump_back_is_blind_only_for_a_deadline_that_it_drops() {
    let looped = |now| vec![("/a", START + now % 6000)];
    assert_eq!(run(looped, NEVER, NEVER).status, 0);
    let run = run(looped, NEVER, 5500);
    assert_eq!(
        (run.status, run.column("status")),
        (3, json!(["ok", "ok", "blind"]))
    );
}

#[test]
fn a_clock_at_zero_and_then_a_bags_time_trips_nothing() {
    let clocks = |now| {
        vec![(
            "/a",
            if now < 2000 {
                0
            } else {
                1_700_000_000_000 + now
            },
        )]
    };
    let healthy = run(clocks, NEVER, NEVER);
    assert_eq!((healthy.status, healthy.records().len()), (0, 1));
    assert_eq!(run(clocks, 5000, NEVER).column("status")[0], "violated");
}
