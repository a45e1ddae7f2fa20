//! How close a run came, and whether a rule was put to the test.

use serde_json::json;

use crate::rosmon::{Folder, SPEED_LIMIT, replay};

/// One a second, from 1 s on.
fn xs(values: &[&str]) -> String {
    let line = |(time, x)| format!("{{\"time\":{time},\"message\":{{\"t\":{{\"x\":{x}}}}}}}\n");
    (1..).zip(values).map(line).collect()
}

fn rule(formula: &str) -> String {
    format!("Source: topic: t  Var: x: t.x  Property: {formula}")
}

#[test]
fn the_margin_is_the_nearest_approach_or_the_worst_excess_with_its_time() {
    for (values, margin, time, remark) in [
        (["3", "15.2", "9"], json!(0.8), 2.0, "margin 0.8 at 2.0 s"),
        (
            ["16.5", "3", "17"],
            json!(-1.0),
            3.0,
            "margin -1.0 at 3.0 s",
        ),
        (["3", "\"NaN\"", "3"], json!("-Infinity"), 2.0, "at 2.0 s"),
    ] {
        let run = replay(SPEED_LIMIT, xs(&values));
        assert_eq!(run.column("margin")[0], margin);
        assert_eq!(run.column("margin_time")[0], time);
        let table = Folder::new(SPEED_LIMIT, xs(&values)).run("replay r.jsonl s.rosmon");
        assert!(table.stdout.trim_end().ends_with(remark), "{table:?}");
    }
}

#[test]
fn each_kind_of_rule_has_the_margin_that_its_meaning_gives() {
    for (formula, margin) in [
        ("ltl: [] x >= 0 and x <= 10", json!(1.0)),
        ("ltl: [] x > 8 => <>[0,2s] x < 5", json!(3.0)),
        (
            "ltl: [] inside(x, 5, [[0,0],[12,0],[12,10],[0,10]])",
            json!(1.0),
        ),
        ("ltl: [] age(t) <= 1.5s", json!(0.5)),
        ("ltl: [] x != 5", json!(null)),
        ("ltl: [] t.send => x == 1 or x > 0", json!(2.0)),
        ("rule: always x < 20  grace: 3.5s", json!(17.0)),
    ] {
        let run = replay(&rule(formula), xs(&["1", "9", "2", "3", "3"]));
        assert_eq!(run.column("margin")[0], margin, "{formula}: {run:?}");
    }
}

#[test]
fn a_rule_whose_premise_never_held_says_so_and_can_be_made_inconclusive() {
    let scenario = rule("ltl: [] x > 5 => <>[0,2s] x < 2  ltl: [] x < 100");
    for (values, triggers, status) in [(["1", "2", "1"], 0, 3), (["6", "7", "1"], 2, 0)] {
        let folder = Folder::new(&scenario, xs(&values));

        let run = folder.run("replay r.jsonl s.rosmon --json");
        assert_eq!(
            (run.status, run.column("triggers")),
            (0, json!([triggers, null]))
        );
        let table = folder.run("replay r.jsonl s.rosmon").stdout;
        assert_eq!(table.contains("never triggered"), triggers == 0, "{table}");
        let required = folder.run("replay r.jsonl s.rosmon --json --require-trigger");
        assert_eq!(required.status, status);
        assert_eq!(required.column("status")[0] == "unchecked", triggers == 0);
    }
}

#[test]
fn a_run_that_ends_within_the_grace_period_is_not_ok() {
    let run = replay(&rule("rule: always x < 5  grace: 1min"), xs(&["9", "9"]));

    assert_eq!(
        (run.status, run.column("status")),
        (3, json!(["unchecked"]))
    );
}
