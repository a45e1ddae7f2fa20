//! What each kind of expression means, on short recordings.

use serde_json::{Value, json};

use crate::rosmon::{Finished, replay};

/// Each line is a time, a topic and a message.
type Lines<'a> = &'a [(f64, &'a str, Value)];

fn check(variables: &str, property: &str, lines: Lines<'_>) -> Finished {
    let scenario = format!("Source: topic: t, u\nVar: {variables}\nProperty: ltl: {property}");
    let line = |(time, topic, message): &(f64, &str, Value)| {
        format!("{}\n", json!({"time": time, "message": {*topic: message}}))
    };
    replay(&scenario, lines.iter().map(line).collect::<String>())
}

#[track_caller]
fn assert_counts(run: &Finished, status: &str, steps: u64, violations: u64) {
    let counts = ["status", "steps", "violations"].map(|key| run.column(key)[0].clone());
    assert_eq!(
        counts,
        [json!(status), json!(steps), json!(violations)],
        "{run:?}"
    );
}

fn tf(pairs: &[(&str, f64)]) -> Value {
    let transform = |(child, x): &(&str, f64)| json!({"child": child, "shift": {"x": x}});
    json!({"transforms": pairs.iter().map(transform).collect::<Value>()})
}

fn sample() -> Value {
    json!({
        "a": 3, "b": -4.0, "nan": "NaN", "inf": "Infinity", "name": "größe", "mode": 2, "AUTO": 2,
        "big": u64::MAX, "stamp": {"secs": 9, "nsecs": 900_000_000},
        "ranges": [2.5, 0.5, 7.0], "none": [], "holed": [1.0, "NaN"], "names": ["pan", "lift"],
        "ids": [u64::MAX - 1, u64::MAX],
        "status": [
            {"name": "cpu", "values": [{"key": "load", "value": "9"}]},
            {"name": "motor", "values": [{"key": "load", "value": "1"}, {"key": "heat", "value": "hot"}]},
        ],
    })
}

#[test]
fn functions_and_lookups_give_these_values() {
    for (term, expected) in [
        ("abs(t.b)", "4.0"),
        ("abs(t.stamp - now)", "0.1"),
        ("hypot(t.a, t.b)", "5.0"),
        ("hypot(t.inf, t.nan)", "NaN"),
        ("min(t.a, t.b, 0)", "-4.0"),
        ("max(t.a, t.b)", "3"),
        ("max(t.a, t.nan)", "NaN"),
        ("min(t.ranges)", "0.5"),
        ("max(t.ranges)", "7.0"),
        ("min(t.holed)", "NaN"),
        ("min(t.none)", "Infinity"),
        ("len(t.ranges)", "3"),
        ("len(t.name)", "7"),
        ("len(t.status[name == \"motor\"].values)", "2"),
        ("t.ranges[len(t.ranges) - 1]", "7.0"),
        ("t.ranges[(t.a - 1) / 2]", "0.5"),
        ("t.ranges[t.nan]", "NaN"),
        ("t.ranges[index(t.names, \"lift\")]", "0.5"),
        ("index(t.ids, t.big)", "1"),
        (
            "t.status[name == \"motor\"].values[key == \"load\"].value",
            "1",
        ),
        (
            "t.status[values[key == \"heat\"].value == \"hot\"].name",
            "motor",
        ),
    ] {
        let run = check(
            &format!("v: {term}"),
            "[] t.a == 0 @violation: print \"{v}\"",
            &[(10.0, "t", sample())],
        );
        assert_eq!(run.each("message"), json!([expected]), "{term}: {run:?}");
    }
}

#[test]
fn conditions_hold_fail_or_hang_on_a_nan() {
    for (condition, expected) in [
        ("t.mode == t.AUTO", "holds"),
        ("t.mode in [1, t.AUTO]", "holds"),
        ("t.mode in [1, 3]", "fails"),
        ("not (t.nan in [1, 3])", "NaN"),
        ("\"lift\" in t.names", "holds"),
        ("\"tilt\" in t.names", "fails"),
        ("finite(t.a)", "holds"),
        ("finite(t.inf) or finite(t.nan)", "fails"),
        ("now - t.stamp <= 100ms", "holds"),
        ("now - t.stamp < 0.1", "fails"),
        ("all r in t.none: r > 0", "holds"),
        ("any r in t.none: r > 0", "fails"),
        ("all r in t.holed: r > 0", "NaN"),
        ("all r in t.holed: finite(r) => r > 0", "holds"),
        ("any r in t.holed: r > 0", "holds"),
        (
            "any i, r in t.ranges: i > 0 and r == t.ranges[i - 1] - 2",
            "holds",
        ),
        (
            "all s in t.status: any v in s.values: v.key == \"load\"",
            "holds",
        ),
        (
            "all s in t.status: s.values[key == \"heat\"].value == \"hot\"",
            "holds",
        ),
        (
            "all s in t.status: s.values[key == \"heat\"].value != \"hot\"",
            "fails",
        ),
    ] {
        let run = check("None", &format!("[] {condition}"), &[(10.0, "t", sample())]);
        assert_eq!(run.column("steps"), json!([1]), "{condition}: {run:?}");
        let outcome = match run.each("message")[0].as_str() {
            Some(message) if message.ends_with("is NaN)") => "NaN",
            Some(_) => "fails",
            None if run.status == 0 => "holds",
            None => "blind",
        };
        assert_eq!(outcome, expected, "{condition}: {run:?}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_blind_and_says_why() {
    for (condition, reason) in [
        (
            "all s in t.status: s.nam == \"x\"",
            "no field `nam` among {name, values}",
        ),
        (
            "t.status[nam == \"x\"].name == \"x\"",
            "no field `nam` among {name, values}",
        ),
        ("all r in t.rangez: r > 0", "no field `rangez` among"),
        (
            "all r in t.stamp: r > 0",
            "not an array, but has the fields {nsecs, secs}",
        ),
        (
            "all n in t.names: n > 0",
            "do not fit; names[*] is a string",
        ),
        ("abs(t.name) > 0", "do not fit; t.name is a string"),
        ("avg(t.name, 1s) > 0", "strings have no average"),
        ("prev(t.absent) > 0", "no field `absent`"),
        (
            "t.ranges[t.a] > 0",
            "the index 3, past the end of an array of 3 in `ranges[*]`",
        ),
        (
            "t.ranges[t.b] > 0",
            "the index -4, but an index is a whole number from 0",
        ),
        ("all r in t.ranges: r > u.limit", "u.limit has no value yet"),
    ] {
        let run = check("None", &format!("[] {condition}"), &[(10.0, "t", sample())]);
        let is_absent = reason.contains("no field `") || condition.contains("u.limit");
        assert_counts(&run, if is_absent { "unchecked" } else { "blind" }, 1, 0);
        let told = run.each("reason")[0].to_string();
        assert!(
            told.replace("secs, nsecs", "nsecs, secs").contains(reason),
            "{condition}: {told}"
        );
    }
}

#[test]
fn nested_quantifiers_stop_at_the_limit_but_a_constant_inner_one_runs_once() {
    let lines = [(0.0, "t", json!({"a": vec![1; 5000]}))];
    let run = check("None", "[] all x in t.a: all y in t.a: x == y", &lines);
    assert_counts(&run, "blind", 1, 0);
    assert!(
        run.stdout
            .contains("more than the limit of 8388608 elements")
    );
    assert_counts(
        &check("None", "[] all x in t.a: x == max(t.a)", &lines),
        "ok",
        1,
        0,
    );
}

#[test]
fn a_message_with_no_match_is_no_step_and_leaves_the_value() {
    let x = "x: t.transforms[child == \"odom\"].shift.x";
    let lines = [
        (0.0, "t", tf(&[("map", 50.0)])),
        (1.0, "t", tf(&[("map", 50.0), ("odom", 1.0)])),
        (1.5, "t", tf(&[("map", 50.0)])),
        (2.0, "u", json!({"x": 1.0})),
        (3.0, "t", tf(&[("odom", 2.0), ("odom", 50.0)])),
        (4.0, "t", tf(&[])),
        (6.0, "t", tf(&[("map", 50.0)])),
    ];
    assert_counts(&check(x, "[] x < 5", &lines), "ok", 2, 0);
    assert_counts(&check(x, "[] u.send => x == u.x", &lines), "ok", 3, 0);
    assert_counts(
        &check(x, "[] x - prev(x) == 1 and dt(x) == 2s", &lines),
        "ok",
        1,
        0,
    );
    for (limit, time) in [("<= 2s", 5.0), ("< 3s", 6.0)] {
        let run = check(x, &format!("[] age(x) {limit}"), &lines);
        assert_counts(&run, "violated", 3, 1);
        assert_eq!(run.each("time"), json!([time]));
    }
}

#[test]
fn an_index_from_an_earlier_message_never_picks_from_a_later_one() {
    let lines = [
        (
            0.0,
            "t",
            json!({"name": ["pan", "lift"], "position": [9, 1]}),
        ),
        (
            1.0,
            "t",
            json!({"name": ["left", "right"], "position": [9, 9]}),
        ),
        (2.0, "t", json!({"name": ["lift"], "position": [2]})),
    ];
    for variables in [
        "lift: t.position[index(t.name, \"lift\")]",
        "i: index(t.name, \"lift\")  lift: t.position[i]",
    ] {
        assert_counts(&check(variables, "[] lift < 5", &lines), "ok", 2, 0);
    }
}

#[test]
fn a_quantifier_is_judged_again_when_another_topic_changes() {
    let lines = [
        (0.0, "t", json!({"ranges": [3.0, 1.0]})),
        (1.0, "u", json!({"speed": 0.5})),
        (2.0, "u", json!({"speed": 2.0})),
    ];
    let run = check(
        "speed: u.speed default 0",
        "[] all r in t.ranges: r > speed",
        &lines,
    );
    assert_counts(&run, "violated", 3, 1);
    assert_eq!(
        run.each("values"),
        json!([{"speed": 2.0, "ranges[1]": 1.0}])
    );
}

#[test]
fn a_filter_or_a_quantifier_can_seek_the_instances_own_parameter() {
    let status = |id: &str, state: u8| json!({"goals": [{"id": id, "state": state}]});
    let lines = [
        (0.0, "t", json!({"goals": []})),
        (0.0, "u", json!({"id": "a"})),
        (0.1, "u", json!({"id": "b"})),
        (0.2, "t", status("b", 1)),
        (0.3, "t", status("a", 3)),
        (9.0, "t", status("b", 4)),
    ];
    for (property, time) in [
        (
            "[] u.id == $id => <>[0,5s] (any g in t.goals: g.id == $id and g.state == 3)",
            5.1,
        ),
        (
            "[] (*) <*> u.id == $id => t.goals[id == $id].state != 4",
            9.0,
        ),
    ] {
        let run = check("None", property, &lines);
        assert_eq!(run.column("violations"), json!([1]), "{property}: {run:?}");
        let alert = &run.records()[0];
        assert_eq!(
            (&alert["binding"], &alert["time"]),
            (&json!({"id": "b"}), &json!(time)),
            "{property}: {run:?}"
        );
    }
}

#[test]
fn an_expired_value_is_unknown_or_back_at_its_default() {
    let lines = [
        (0.0, "t", json!({"x": 1})),
        (0.1, "u", json!({})),
        (0.2, "u", json!({})),
    ];
    let run = check("x: t.x expires 100ms", "[] u.send => x == 1", &lines);
    assert_eq!(
        run.each("reason")[0],
        "x has expired: its last message on /t is too old"
    );
    assert_eq!(run.each("time"), json!([0.2]));
    let run = check(
        "x: t.x default 0 expires 100ms",
        "[] u.send => x == 1",
        &lines,
    );
    assert_counts(&run, "violated", 4, 1);
}

#[test]
fn a_count_is_judged_before_its_window_is_full_if_that_decides() {
    let lines: Vec<_> = (0..4).map(|n| (f64::from(n), "t", json!({}))).collect();
    let run = check("None", "[] count(t, 1min) <= 3", &lines);
    assert_counts(&run, "violated", 1, 1);
    assert_eq!(run.each("values"), json!([{"count(t, 1min)": 4}]));
    assert_counts(
        &check("None", "[] rate(t, 1min) >= 1", &lines),
        "unchecked",
        0,
        0,
    );
}

#[test]
fn a_window_that_is_filling_hides_no_other_doubt() {
    let lines = [(0.0, "t", json!({"x": 1}))];
    let run = check("None", "[] t.x == 'five' and avg(t.x, 1s) < 5", &lines);
    assert_counts(&run, "blind", 1, 0);
}
