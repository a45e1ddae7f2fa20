//! A bag is never "ok" about what it can't show, and what it lacks raises no alarm.

use serde_json::json;

use crate::rig::{Bag, Folder};

const WATCHDOG: &str = "ltl: [] age(a) <= 300ms";

#[test]
fn what_needs_more_than_messages_is_blind() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/a", 0..1000)
        .with("/a", 9.0, [1000])]);
    let rules = "ltl: [] a.point.x < 5
        ltl: [] robot.send(a) => a.point.x < 10
        ltl: [] robot.send(a) => <*> robot.register
        ltl: [] not robot.unregister
        ltl: [] a.send => <>[0,200ms] robot.receive(a)
        ltl: [] a.send => event.exe == \"/bin/driver\"";

    let run = folder.replay("r.bag", rules);

    run.assert_statuses(&["violated", "ok", "blind", "blind", "blind", "blind"]);
    assert_eq!(run.times_of("violation"), [1000]);
    assert!(
        run.column("reason")[3]
            .as_str()
            .unwrap()
            .contains("no registrations")
    );
}

#[test]
fn the_guards_are_all_blind() {
    let run = Folder::empty().shell("rosmon replay $SAMPLES/none.bag --guards --json");
    run.assert_statuses(&["blind"; 8]);
}

#[test]
fn a_topic_that_was_not_recorded_is_not_silent() {
    let folder = Folder::of([Bag::named("r.bag").steady("/b", 0..9000)]);
    let rules = format!(
        "{WATCHDOG}\nltl: [] a.point.x < 5\nltl: [] b.send => <>[0,1s] a.send\nltl: [] b.point.x < 5"
    );

    let run = folder.replay("r.bag", &rules);

    run.assert_statuses(&["unchecked", "unchecked", "unchecked", "ok"]);
    run.assert_says("/a is not in the recording");
    run.assert_says("the topic /a never appeared; did you mean /b?");
}

#[test]
fn a_recorder_gets_time_to_connect_but_not_for_ever() {
    let folder = Folder::of([
        Bag::named("soon.bag")
            .steady("/b", 0..9000)
            .steady("/a", 1200..9000),
        Bag::named("late.bag")
            .steady("/b", 0..9000)
            .steady("/a", 5000..9000),
    ]);
    let rules = format!("{WATCHDOG}\nltl: [] b.send => <>[0,500ms] a.send");

    folder
        .replay("soon.bag", &rules)
        .assert_statuses(&["ok", "ok"]);

    let late = folder.replay("late.bag", &rules);
    late.assert_statuses(&["violated", "violated"]);
    assert_eq!(late.times_of("violation"), [2300, 2500]);
}

#[test]
fn a_healthy_bag_draws_no_remark_at_all() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/a", 0..9000)
        .steady("/b", 50..8000)]);
    let rules = format!(
        "{WATCHDOG}
        ltl: [] rate(a, 1s) > 5
        ltl: [] dt(a) < 200ms
        ltl: [] b.point.x - prev(b.point.x) == 0
        ltl: [] b.send => <>[0,500ms] a.send"
    );

    let run = folder.replay("r.bag --strict", &rules);

    run.assert_statuses(&["ok"; 5]);
    assert_eq!(
        (run.status, run.records().len(), &*run.stderr),
        (0, 1, ""),
        "{run:?}"
    );
}

#[test]
fn what_came_before_the_bag_is_unknown() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/a", 0..1000)
        .with("/b", 1.0, [5000])]);
    let run = folder.replay("r.bag", "ltl: [] a.send => <*> b.send");
    assert_eq!(run.column("violations"), json!([0]));
    run.assert_says("\"blind\"");
}

#[test]
fn a_silence_lasts_until_the_last_message_of_any_topic() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/a", 0..1001)
        .steady("/c", 0..9000)]);
    assert_eq!(
        folder.replay("r.bag", WATCHDOG).times_of("violation"),
        [1300]
    );
}

#[test]
fn without_a_callerid_only_rules_on_senders_are_blind() {
    let bag = Bag::named("r.bag").header("/a", json!({"callerid": null}));
    let folder = Folder::of([bag.steady("/a", 0..1000).steady("/b", 0..1000)]);
    let rules = "ltl: [] a.point.x < 5
        ltl: [] a.send => robot.send(a)
        ltl: [] not robot.send(a)
        ltl: [] $n.send(a) => $n == \"/robot\"
        ltl: [] a.send => event.node == \"/robot\"
        ltl: [] not a.send
        except: \"/robot\"
        ltl: [] b.send => robot.send(b)";

    let run = folder.replay("r.bag", rules);

    run.assert_statuses(&["ok", "blind", "blind", "blind", "blind", "blind", "ok"]);
    run.assert_says("does not say which node published on /a");
}

#[test]
fn split_bags_are_one_recording_unless_a_part_is_missing() {
    let part = |number: u64| {
        Bag::named(&format!("r_{number}.bag")).steady("/b", number * 3000..number * 3000 + 3000)
    };
    let folder = Folder::of([
        part(0).steady("/a", 0..3000),
        part(1).steady("/a", 3000..6000),
        part(2).steady("/a", 6000..9000),
        part(3),
    ]);

    let whole = folder.replay("r_1.bag r_0.bag r_2.bag", WATCHDOG);
    whole.assert_statuses(&["ok"]);
    assert_eq!(whole.records().len(), 1);

    let holed = folder.replay("r_0.bag r_2.bag", WATCHDOG);
    holed.assert_statuses(&["blind"]);
    assert_eq!(holed.times_of("blind"), [2900]);

    // The recorder still listened to it.
    assert_eq!(
        folder
            .replay("r_2.bag r_3.bag", WATCHDOG)
            .times_of("violation"),
        [9200]
    );
}

#[test]
fn bags_side_by_side_cover_their_own_topics_for_their_own_time() {
    let folder = Folder::of([
        Bag::named("long.bag").steady("/b", 0..20_000),
        Bag::named("alike.bag").steady("/a", 900..19_000),
        Bag::named("short.bag").steady("/a", 6000..9000),
    ]);
    let rules = "ltl: [] a.point.x < 5\nltl: [] b.point.x < 5";

    folder
        .replay("long.bag alike.bag", rules)
        .assert_statuses(&["ok", "ok"]);
    folder
        .replay("long.bag short.bag", rules)
        .assert_statuses(&["blind", "ok"]);
    for other in ["alike.bag", "short.bag"] {
        let run = folder.replay(&format!("long.bag {other}"), WATCHDOG);
        assert_eq!(run.column("violations"), json!([0]));
    }
}

#[test]
fn a_latched_value_is_old_at_first_and_a_latched_heartbeat_is_no_copy() {
    let part = |name| Bag::named(name).header("/a", json!({"latching": "1"}));
    let folder = Folder::of([
        part("r_0.bag").steady("/a", 0..1000),
        part("r_1.bag").steady("/a", 1000..2000),
    ]);

    let sends = folder.events("r_0.bag --input r_1.bag").records();

    let initial = sends.iter().map(|it| it["node_event"]["initial"] == true);
    assert_eq!(
        Vec::from_iter(initial),
        Vec::from_iter((0..20).map(|index| index == 0))
    );
}

#[test]
fn a_bag_gives_a_graph_and_a_scenario_that_it_satisfies() {
    let bag = |name, until| {
        let bag = Bag::named(name).header("/b", json!({"callerid": null}));
        bag.steady("/a", 0..60_000).steady("/b", 0..until)
    };
    let folder = Folder::of([bag("healthy.bag", 60_000), bag("stalled.bag", 30_000)]);

    let graph = folder
        .shell("rosmon graph --json --input healthy.bag")
        .records()
        .remove(0);
    for (topic, node) in graph["topics"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["/robot", "/(unnamed)"])
    {
        assert_eq!(topic["type"], "geometry_msgs/PointStamped");
        assert_eq!(topic["rate"].as_f64().unwrap().round(), 10.0);
        assert_eq!(topic["publishers"][0]["node"], node);
        assert_eq!(topic["links"][0]["coverage"], "not recorded");
    }
    assert_eq!(graph["topics"].as_array().unwrap().len(), 2);

    let learned = folder.shell("rosmon learn --input healthy.bag --topic a --output l.rosmon");
    assert_eq!(learned.status, 0, "{learned:?}");
    let healthy = folder.shell("rosmon replay healthy.bag l.rosmon --json --strict");
    assert_eq!(healthy.status, 0, "{healthy:?}");
    let stalled = folder.shell("rosmon replay stalled.bag l.rosmon --json");
    assert_eq!(stalled.times_of("violation").len(), 1);
    stalled.assert_says("/b comes at");
}

#[test]
fn an_exception_for_a_program_or_an_address_raises_no_alarm_on_a_bag() {
    let folder = Folder::of([Bag::named("r.bag").with("/a", 9.0, [0, 100])]);
    folder.shell("rosmon events --topic a --input r.bag > r.jsonl");
    let rules = [
        "/opt/ros/*/joy_node",
        "10.0.0.*",
        "*/teleop.py",
        "/teleop",
        "/robot",
    ]
    .map(|glob| format!("ltl: [] a.point.x < 5\nexcept: \"{glob}\"\n"));

    for input in ["r.bag", "r.jsonl"] {
        let run = folder.replay(input, &rules.concat());

        assert_eq!(run.column("violations"), json!([0, 0, 0, 2, 0]));
        assert_eq!(run.column("status").as_array().unwrap()[..3], ["blind"; 3]);
        run.assert_says("a bag has no programs or addresses");
    }
}

#[test]
fn warming_up_is_silent_but_a_value_that_stays_away_is_told() {
    let bag = |name, b_starts, end| {
        (Bag::named(name).steady("/a", 0..end)).with("/b", 1.0, (b_starts..end).step_by(100))
    };
    let folder = Folder::of([
        bag("healthy.bag", 1450, 9000),
        bag("late.bag", 6000, 9000),
        Bag::named("short.bag")
            .steady("/a", 0..900)
            .with("/b", 1.0, [400]),
    ]);
    let rules = "ltl: [] a.point.x <= b.point.x
        ltl: [] a.send => <*> b.send
        ltl: [] a.send => <*>[0,1s] b.send";

    let healthy = folder.replay("healthy.bag", rules);
    healthy.assert_statuses(&["ok"; 3]);
    assert_eq!(healthy.records().len(), 1, "{healthy:?}");

    let late = folder.replay("late.bag", "ltl: [] a.point.x <= b.point.x");
    assert_eq!(late.times_of("blind"), [3000]);
    assert_eq!(late.times_of("sighted"), [6000]);
    late.assert_says("b.point.x has no value yet");

    // The input ends before the wait does.
    let short = folder.replay("short.bag", "ltl: [] a.send => <*> b.point.x == 7");
    assert_eq!(short.times_of("blind"), [800]);
    short.assert_statuses(&["blind"]);
}
