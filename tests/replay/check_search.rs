//! What `rosmon check` finds and proves, held against `rosmon replay`.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::check::{NAMES, check};
use crate::rosmon::{Folder, in_repository, replay};

/// The record of each property, once `replay` has confirmed its witness.
fn confirmed(scenario: &str) -> Vec<Value> {
    let run = check(scenario, "--json");
    assert_eq!((run.status, &*run.stderr), (0, ""), "{scenario}");
    let mut records = run.records();
    records.retain(|record| record["type"] == "property");
    for (index, record) in records.iter().enumerate() {
        if let Some(witness) = record["witness"].as_array() {
            let lines: String = witness.iter().map(|line| format!("{line}\n")).collect();
            let folder = Folder::new(scenario, lines);
            let replayed = folder.run("replay r.jsonl s.rosmon --json --no-exec --no-guards");
            assert_eq!(replayed.column("status")[index], "violated", "{record}");
        }
    }
    records
}

#[test]
fn every_shipped_rule_has_a_witness() {
    let (mut paths, mut rules) = (vec![in_repository("specs")], 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.extension().is_some_and(|it| it == "rosmon") {
            for record in confirmed(&fs::read_to_string(&path).unwrap()) {
                assert_eq!(record["needs_nan"], false, "{path:?}: {record}");
                rules += 1;
            }
        }
    }
    assert!(rules >= 5);
}

#[test]
fn witnesses_are_as_short_as_they_can_be() {
    let all_of = |topic: fn(usize) -> String| {
        (0..24)
            .map(|it| format!("{} > {it}", topic(it)))
            .collect::<Vec<_>>()
            .join(" and ")
    };
    let wide = format!("!({})", all_of(|it| format!("t.f{it}")));
    // The lengths are worked out from the language's definitions.
    for (formula, lines) in [
        ("t.x * 2 + 1 != u.y - 7.5", 2),
        ("!(t.x > 5 and t.x < 5.001)", 1),
        ("t.big != 18446744073709551615", 1),
        ("hypot(t.x, t.y) <= 0.3 or max(abs(t.x), 1) % 7 == 3", 1),
        ("t.mode in ['a', 'b'] and 'lift' in t.names", 1),
        ("t.status != t.STATUS_FULL", 1),
        ("finite(t.x)", 1),
        ("age(t) <= 300ms", 2),
        ("(q for 200ms) => t.x == 0", 2),
        ("rate(t, 1s) >= 10", 2),
        ("rate(t, 1s) <= 50", 51),
        ("count(c, 1min) <= 3", 4),
        ("count(p, 1min) <= 20", 21),
        ("avg(t.x, 2s) < 1.5", 2),
        ("now - t.header.stamp <= 100ms", 1),
        ("t.header.seq == prev(t.header.seq) + 1", 2),
        ("abs(t.x - prev(t.x)) <= 0.5 * dt(t.x)", 2),
        (
            "!(any i, r in t.ranges: i > 80 and i < 100 and finite(r) and r < 0.4)",
            1,
        ),
        (
            "!((any r in t.ranges: r > 5) and (any r in t.ranges: r < -1))",
            1,
        ),
        ("len(t.ranges) < 3 or min(t.ranges) > 0.2", 1),
        ("t.position[index(t.name, 'lift')] < 0.8", 1),
        ("t.transforms[child_frame_id == 'odom'].x < 9", 1),
        ("t.id == $id => <>[0,5min] u.id == $id", 2),
        ("$n.publish($t) => <*> $n.register", 1),
        ("!(b and <*>[2,3] (a and <*>[1,1] c))", 3),
        ("t.send => event.bytes <= 1000", 1),
        (
            "!(t.send and event.node == '/teleop' and event.user == 'guest')",
            1,
        ),
        (
            "!(n.reply and event.duration > 2s and not event.success)",
            1,
        ),
        (
            "!($n.node_call and event.sender == 'remote' and event.pid == 7)",
            1,
        ),
        ("$n.call($s) => <>[0,1s] $s.reply", 2),
        (&wide, 1),
    ] {
        let record = confirmed(&format!("{NAMES}ltl: [] {formula}")).remove(0);
        let length = record["witness"].as_array().map(Vec::len);
        assert_eq!(
            (length, &record["needs_nan"]),
            (Some(lines), &json!(false)),
            "{record}"
        );
    }
}

#[test]
fn many_topics_are_brought_to_agree() {
    let topics: Vec<_> = (0..12).map(|it| format!("t{it}")).collect();
    let all_high = topics.join(".x > 1 and ") + ".x > 1";
    let scenario = format!(
        "Source: topic: {} Property: ltl: [] !({all_high})",
        topics.join(", ")
    );
    assert_eq!(
        confirmed(&scenario)[0]["witness"].as_array().unwrap().len(),
        12
    );
}

#[test]
fn a_rule_too_costly_to_search_is_given_up() {
    for formula in [
        "t.r[2000][2000][2000] < 1",
        "len(t.r) < 2000 or (all x in t.r: all y in t.r: all z in t.r: x + y + z == z + y + x)",
        "rate(t, 1s) < 1e30",
    ] {
        let record = confirmed(&format!("{NAMES}ltl: [] {formula}")).remove(0);
        assert_ne!(record["search"], "impossible", "{record}");
    }
}

#[test]
fn a_thousand_properties_are_all_searched() {
    let rule = |it| format!("ltl: [] t.x > {it} => <*>[0,{it}ms] a\n");
    let run = check(
        &(NAMES.to_owned() + &(1..=1000).map(rule).collect::<String>()),
        "--json",
    );
    assert_eq!(run.each("search"), json!(vec!["found"; 1000]));
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn formula(rng: &mut Rng, depth: u32, has_future: bool) -> String {
    let bounds = pick(rng, &["", "", "", "[0,1]", "[1,2]", "[1,inf]"]);
    let kind = if depth == 0 {
        0
    } else {
        rng.usize(..if has_future { 10 } else { 7 })
    };
    let mut operand = |has_future| formula(rng, depth.saturating_sub(1), has_future);
    let (left, right) = match kind {
        0 => {
            return pick(
                rng,
                &[
                    "a",
                    "b",
                    "c",
                    "a",
                    "b",
                    "p",
                    "q",
                    "t.x < 3",
                    "t.s == 'on'",
                    "t.s == 'off'",
                ],
            )
            .to_owned();
        }
        4..=6 => (operand(false), operand(false)),
        _ => (operand(has_future), operand(has_future)),
    };
    match kind {
        1 => format!("!({left})"),
        2 | 3 => format!(
            "({left}) {} ({right})",
            pick(rng, &["and", "or", "or", "=>", "=>", "xor"])
        ),
        4 => format!("{}{bounds} ({left})", pick(rng, &["<*>", "[*]"])),
        5 => format!("({left}) S{bounds} ({right})"),
        6 if rng.bool() => format!("(*) ({left})"),
        6 => format!("({left}) for 1s"),
        7 => format!("o ({left})"),
        8 => format!("({}{bounds} ({left}))", pick(rng, &["<>", "<>", "[]"])),
        _ => format!("({left}) {}{bounds} ({right})", pick(rng, &["U", "W", "R"])),
    }
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(rng, &["a", "b", "p"]).to_owned();
    }
    let (left, right) = (expression(rng, depth - 1), expression(rng, depth - 1));
    match pick(rng, &["", "|", "|", "&", "*", "*", "~"]) {
        "*" => format!("({left})*"),
        "~" => format!("~({left})"),
        operator => format!("({left} {operator} {right})"),
    }
}

fn property(rng: &mut Rng) -> String {
    let handler = pick(rng, &["", "", "@match: print 'seen'", "@fail: RESET"]);
    let mut edges = || {
        let edges =
            ["a ->", "b ->", "default"].map(|on| format!("{on} {}", pick(rng, &["s0", "s1"])));
        edges[..rng.usize(1..=3)].join(" ")
    };
    let fsm = format!(
        "fsm: s0 [ a -> s1 {} ] s1 [ {} ]",
        edges()
            .trim_start_matches("a -> s0")
            .trim_start_matches("a -> s1"),
        edges()
    );
    match rng.usize(..9) {
        0 => fsm,
        1 => format!("ere: {} {handler}", expression(rng, 3)),
        2 => {
            let [one, two] =
                [(); 2].map(|()| pick(rng, &["a S", "S b", "a S b", "b S", "S S", "c"]));
            format!("cfg: S -> a | {one} | {two} | epsilon {handler}")
        }
        3 => format!("ltl: ({})", formula(rng, 3, true)),
        4 => format!("ptltl: {}", formula(rng, 3, false)),
        _ => format!("ltl: [] ({})", formula(rng, 3, true)),
    }
}

fn trace(rng: &mut Rng, length: usize) -> String {
    let mut time = 0.0;
    let line = |_| {
        time += [0.0, 0.5, 1.0, 2.5][rng.usize(..4)];
        let event = |kind| format!(r#""node_event":{{"node":"n","type":"{kind}","topic":"t"}}"#);
        let (x, s) = (
            pick(rng, &["0", "4", "9", "0", "4", "9", "NaN"]),
            pick(rng, &["on", "off", ""]),
        );
        let rest = match rng.usize(..6) {
            0 => format!(r#""message":{{"t":{{"x":{x},"s":"{s}"}}}}"#),
            1 => format!(r#""message":{{"u":{{"on":{}}}}}"#, rng.bool()),
            2 => r#""message":{}"#.to_owned(),
            kind => event(["publish", "subscribe", "unregister"][kind - 3]),
        };
        format!("{{\"time\":{time},{rest}}}\n")
    };
    (0..length).map(line).collect()
}

#[test]
fn random_rules_are_judged_as_random_traces_bear_out() {
    let (mut found, mut impossible) = (0, 0);
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let is_accepted = |property: &String| {
            let run = replay(&(NAMES.to_owned() + property), "");
            !run.stderr.contains("never true in one step")
        };
        let drawn = std::iter::repeat_with(|| property(rng));
        let properties: Vec<_> = drawn.filter(is_accepted).take(40).collect();
        let scenario = NAMES.to_owned() + &properties.join("\n");
        let records = confirmed(&scenario);
        for length in (1..=4).chain([8, 40]).cycle().take(48) {
            let trace = trace(rng, length);
            let statuses = replay(&scenario, &trace).column("status");
            for (record, status) in records.iter().zip(statuses.as_array().unwrap()) {
                let shortest = record["witness"]
                    .as_array()
                    .map(Vec::len)
                    .filter(|_| record["shortest"] == true);
                let is_shorter = shortest.is_some_and(|it| length < it) && !trace.contains("NaN");
                let is_refuted =
                    *status == "violated" && (record["search"] != "found" || is_shorter);
                assert!(!is_refuted, "{record}\n{trace}");
            }
        }
        found += records.iter().filter(|it| it["search"] == "found").count();
        impossible += records
            .iter()
            .filter(|it| it["search"] == "impossible")
            .count();
        let few = NAMES.to_owned() + &properties[..20].join("\n");
        assert_eq!(check(&few, "--svg").status, 0, "{few}");
    }
    assert!(found > 80 && impossible > 12, "{found}, {impossible}");
}
