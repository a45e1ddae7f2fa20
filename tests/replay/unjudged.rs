//! What hung on an unknown, or fell between two looks at the clock, is never a pass.

use serde_json::{Value, json};

use crate::rosmon::{Finished, replay};

const NAMES: &str = "Source: topic: go, mode, done  Var: fresh: mode.auto expires 1s
    Event: a: go.on  b: mode.auto  Property: ";
const ANSWERED: &str = "ltl: [] go.on and mode.auto => <>[0,1s] done.send";

/// All three topics exist. Each message is a time, a topic and its one field's value.
fn play(rule: &str, messages: &[(f64, &str, Value)]) -> Finished {
    let offers = ["go", "mode", "done"].map(
        |topic| json!({"time": 0, "node_event": {"node": "n", "type": "publish", "topic": topic}}),
    );
    let sends = messages.iter().map(|(time, topic, value)| {
        json!({"time": time, "message": {*topic: {"on": value, "auto": value}}})
    });
    let lines = offers.into_iter().chain(sends).map(|it| format!("{it}\n"));
    replay(&format!("{NAMES}{rule}"), lines.collect::<String>())
}

fn status(rule: &str, messages: &[(f64, &str, bool)]) -> Value {
    let messages = messages
        .iter()
        .map(|&(time, topic, on)| (time, topic, on.into()));
    play(rule, &messages.collect::<Vec<_>>()).column("status")[0].clone()
}

#[test]
fn an_obligation_that_may_not_be_owed_is_blind_and_not_pending() {
    let run = play(ANSWERED, &[(0.0, "go", true.into())]);
    assert_eq!((run.column("status"), run.status), (json!(["blind"]), 3));
    assert!(
        run.column("reason").to_string().contains("/mode"),
        "{run:?}"
    );

    for rule in [ANSWERED, "ltl: [] go.on and mode.auto => <> done.send"] {
        let told_too_late = [(0.0, "go", true), (0.1, "go", false), (0.2, "mode", true)];
        assert_eq!(status(rule, &told_too_late), "blind", "{rule}");
        assert_eq!(
            status(
                rule,
                &[(0.0, "go", false), (0.1, "mode", true), (0.2, "go", true)]
            ),
            "pending"
        );
        let met = [&told_too_late[..], &[(0.3, "done", true)]].concat();
        assert_eq!(status(rule, &met), "ok", "{rule}");
    }
}

#[test]
fn a_value_that_never_came_is_no_pass_however_the_run_goes_on() {
    for rule in [ANSWERED, "ltl: [] go.on => mode.auto", "ere: (a | b)*"] {
        for last in [(0.5, "done", true), (5.0, "go", false)] {
            let status = status(rule, &[(0.0, "go", true), (0.1, "go", false), last]);
            assert!(
                status == "blind" || status == "unchecked",
                "{rule}: {status}"
            );
        }
    }
}

#[test]
fn only_at_the_start_may_a_step_go_unjudged() {
    for rule in [
        ANSWERED,
        "ltl: [] go.on => mode.auto",
        "ltl: [] go.on => fresh",
    ] {
        for (time, delay, expected) in
            [(1.0, 0.5, "ok"), (10.0, 5.0, "blind"), (60.0, 5.0, "blind")]
        {
            let messages = [
                (0.0, "go", false),
                (time, "go", true),
                (time + 0.1, "go", false),
                (time + delay, "mode", true),
                (time + delay + 0.1, "done", true),
            ];
            assert_eq!(status(rule, &messages), expected, "{rule}");
        }
    }
    for time in [2.0, 60.0] {
        let stale = [
            (0.0, "go", false),
            (0.0, "mode", true),
            (time, "go", true),
            (time + 0.5, "mode", true),
        ];
        assert_eq!(status("ltl: [] go.on => fresh", &stale), "blind");
    }
}

#[test]
fn a_missed_deadline_at_the_start_passes_only_if_the_first_value_owes_nothing() {
    for (time, auto, status, exit) in [
        (0.2, false, "ok", 0),
        (0.2, true, "blind", 3),
        (2.0, false, "ok", 0),
        (2.0, true, "blind", 3),
        (15.0, false, "blind", 3),
        (15.0, true, "blind", 3),
    ] {
        let messages = [
            (0.0, "go", true),
            (0.1, "go", false),
            (time, "mode", auto),
            (20.0, "done", true),
        ];
        let run = play(
            ANSWERED,
            &messages.map(|(time, topic, on)| (time, topic, on.into())),
        );
        assert_eq!(
            (run.column("status"), run.status),
            (json!([status]), exit),
            "{time}"
        );
        // An `ok` run prints its summary alone.
        assert_eq!(run.records().len() == 1, status == "ok", "{run:?}");
    }
}

#[test]
fn the_summary_says_from_when_a_property_was_judged() {
    let messages = [(0.0, "go", true), (0.1, "go", true), (0.2, "mode", true)];
    let messages = messages.map(|(time, topic, on)| (time, topic, on.into()));
    let run = play("ltl: [] go.on => mode.auto", &messages);
    assert_eq!((run.column("judged_after"), run.status), (json!([0.1]), 0));
}

#[test]
fn an_age_in_a_calculation_is_caught_however_briefly_it_is_too_great() {
    let rule = "ltl: [] age(go) * 2 <= 2s";
    for (time, expected) in [(1.0, "ok"), (1.000_001, "violated")] {
        assert_eq!(
            status(rule, &[(0.0, "go", true), (time, "go", true)]),
            expected
        );
    }
    let rule = "ltl: [] age(go) * 2 <= 2.01s";
    assert_eq!(
        status(rule, &[(0.0, "go", true), (1.006, "go", true)]),
        "violated"
    );
}

#[test]
fn the_clock_fails_an_age_that_is_compared_with_a_parameter() {
    let rule = "ltl: [] <*> mode.auto == $limit => age(go) <= $limit";
    let messages = [
        (0.0, "go", 0),
        (0.0, "mode", 2),
        (0.0, "mode", 9),
        (5.0, "go", 0),
    ];
    let run = play(
        rule,
        &messages.map(|(time, topic, value)| (time, topic, value.into())),
    );
    assert_eq!(run.column("violations"), json!([1]));
    assert_eq!(run.records()[0]["binding"], json!({"limit": 2}));
}
