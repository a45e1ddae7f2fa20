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
        for (time, expected) in [(10.0, "ok"), (60.0, "blind")] {
            let messages = [
                (0.0, "go", false),
                (time, "go", true),
                (time + 0.1, "go", false),
                (time + 5.0, "mode", true),
            ];
            assert_eq!(status(rule, &messages), expected, "{rule}");
        }
    }
    let stale = [
        (0.0, "go", false),
        (0.0, "mode", true),
        (60.0, "go", true),
        (61.0, "mode", true),
    ];
    assert_eq!(status("ltl: [] go.on => fresh", &stale), "blind");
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
