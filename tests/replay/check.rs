//! `rosmon check`: its report, tests, warnings and drawings.

use serde_json::{Value, json};

use crate::rosmon::{Finished, Folder, read, replay};

pub const NAMES: &str = "Source: topic: t, u  node: n
    Event: a: n.publish(t)  b: n.subscribe(t)  c: n.unregister  p: t.x > 5  q: u.on
    Property:\n";

pub fn check(scenario: &str, flags: &str) -> Finished {
    Folder::new(scenario, "").run(&format!("check s.rosmon {flags}"))
}

fn reviewed(property: &str) -> Value {
    let run = check(&format!("{NAMES}{property}"), "--json");
    assert_eq!((run.status, &*run.stderr), (0, ""), "{property}");
    run.records().remove(0)
}

fn warnings(property: &str) -> Vec<String> {
    let record = reviewed(property);
    let warnings = record["warnings"].as_array().unwrap().iter();
    warnings
        .map(|it| it["kind"].as_str().unwrap().to_owned())
        .collect()
}

const TESTED: &str = "Source: topic: t  Property: ltl slow: [] t.x <= 16
    @violation: print \"at {t.x}\"; exec [\"mkdir\", \"ran\"]
    Test: trace fast:  at 1 t x = 17  at 2 t x = 18  expect: slow";

#[test]
fn the_manual_shows_what_is_printed() {
    let manual = read("docs/writing-rules.md");
    let block = |kind: &str| {
        manual
            .split(kind)
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    let run = Folder::new("", "")
        .with("estop.rosmon", block("```rosmon\n"))
        .run("check estop.rosmon --strict");
    assert_eq!(
        (run.status, run.stdout.trim()),
        (0, block("```text\n").trim())
    );
}

#[test]
fn a_failed_expectation_shows_what_was_got() {
    for expected in ["ok", "violated 1", "pending"] {
        let run = check(&format!("{TESTED} {expected}"), "");
        assert_eq!(run.status, 1);
        let line = format!(
            "slow: expected {expected}, got violated 2 after 2 steps; first at 1.0 s: at 17"
        );
        assert!(run.stdout.contains(&line), "{run:?}");
    }
    let record = check(&format!("{TESTED} ok"), "--json").records().remove(1);
    assert_eq!(record["passed"], false);
    assert_eq!(
        record["failures"],
        json!([{"property": "slow", "expected": {"status": "ok"}, "got": {"status": "violated", "violations": 2}}])
    );
}

#[test]
fn exec_is_never_run() {
    let folder = Folder::new(
        &format!("{TESTED} violated 2"),
        r#"{"message":{"t":{"x":17}}}"#,
    );
    // Root's handlers run as nobody.
    let anyone = std::os::unix::fs::PermissionsExt::from_mode(0o777);
    std::fs::set_permissions(folder.command("").get_current_dir().unwrap(), anyone).unwrap();
    let has_run = || {
        folder
            .command("")
            .get_current_dir()
            .unwrap()
            .join("ran")
            .exists()
    };
    assert_eq!((folder.run("check s.rosmon").status, has_run()), (0, false));
    assert_eq!(
        (
            folder.run("replay r.jsonl s.rosmon --exec").status,
            has_run()
        ),
        (1, true)
    );
}

#[test]
fn mistakes_read_as_they_do_for_replay() {
    let folder = Folder::new(&format!("{NAMES}ltl: [] typo"), "");
    let run = folder.run("check s.rosmon");
    assert_eq!((run.status, &*run.stdout), (2, ""));
    assert_eq!(run.stderr, folder.run("replay r.jsonl s.rosmon").stderr);
    for flags in [
        "--property V2",
        "--json --dot",
        "--dot --svg",
        "--svg=no/such/folder",
    ] {
        assert_eq!(
            check(&format!("{NAMES}ltl: [] p"), flags).status,
            2,
            "{flags}"
        );
    }
}

#[test]
fn a_property_is_explained() {
    let record = reviewed("ltl: [] $n.register and avg(t.x, 2s) > 1 => q or c");
    assert_eq!(
        record["steps"],
        json!([
            "$n.register",
            "/n.unregister",
            "messages on /t",
            "messages on /u",
            "the clock"
        ])
    );
    let memory = record["memory"].to_string();
    assert!(
        memory.contains("values of $n") && memory.contains("the last 2s"),
        "{memory}"
    );
    assert_eq!(
        reviewed("ltl: [] p and q => a")["parenthesised"],
        "[] ((p and q) => a)"
    );
}

#[test]
fn a_monitor_without_memory_is_not_listed_beside_what_the_variables_keep() {
    assert_eq!(reviewed("ltl: [] p")["memory"], json!(["nothing"]));
    assert_eq!(
        reviewed("ltl: [] age(t) < 1s")["memory"],
        json!(["one time for age(t)"])
    );
}

#[test]
fn a_misspelled_name_does_not_hide_a_future_operator_under_a_past_one() {
    let run = check(
        &format!("{NAMES}ltl: <*> (a and <> typo)  ltl: (typo U a) for 1s"),
        "",
    );
    assert_eq!(
        run.stderr.matches("a future operator cannot").count(),
        2,
        "{run:?}"
    );
    assert!(run.stderr.contains("has 4 mistakes"), "{run:?}");
}

#[test]
fn each_fault_gets_its_warning() {
    for (property, expected) in [
        ("ltl: [] a => <> b", &["never_violated"][..]),
        ("ltl: [] p => <> q", &["never_violated"]),
        ("ltl: [] a => <*> a", &["never_violated"]),
        ("ltl: [] a => a or <>[0,1s] b", &["never_violated"]),
        ("ltl: [] false", &["never_violated"]),
        ("ere: (a | b)*", &["never_violated"]),
        (
            "fsm: one [ a -> two default one ] two [ b -> one default two ]",
            &["never_violated"],
        ),
        ("ltl: [] p and !p", &["always_violated", "contradiction"]),
        ("ltl: [] (*) p", &["always_violated"]),
        (
            "ltl: [] t.x > 5 and t.x < 3",
            &["always_violated", "contradiction"],
        ),
        ("ltl: [] !(t.x > 5 and q and 3 > t.x)", &["contradiction"]),
        ("ltl: [] t.x > 3 or t.x < 5", &["contradiction"]),
        (
            "ltl: [] !(t.s == 'on' and t.s == 'off')",
            &["never_violated", "contradiction"],
        ),
        (
            "ltl: [] p => [][0,10s] (q => <>[1s,2s] p)",
            &["growing_cost"],
        ),
        ("ltl: [] (p => [] (q => <>[1s,2s] p))", &["growing_cost"]),
        ("ltl: [] p => <>[0,5s] [][0,1s] q", &["growing_cost"]),
        ("ltl: [] a => b", &["contradiction"]),
        ("ltl: [] a => (*) b", &["previous_step"]),
        ("ltl: [] !(c and event.forged)", &["absent_key"]),
        ("ltl: [] t.connect => <*> a", &["field_for_event"]),
    ] {
        assert_eq!(warnings(property), expected, "{property}");
    }
    let message = reviewed("ltl: [] a => (*) b")["warnings"][0]["message"].to_string();
    assert!(
        message.contains("a second `/n.publish(/t)`") && message.contains("a => (<*> b)"),
        "{message}"
    );
}

#[test]
fn a_sound_rule_gets_none() {
    for property in [
        "ltl: [] !c",
        "ltl: [] a => <*> b",
        "ltl: [] a => <>[0,1s] b",
        "ltl: [] a => (!c U b)",
        "ltl: [] (<*>[0,10s] a) and b => <>[1s,2s] c",
        "ltl: [] (a => [] (b => <>[0,1s] c))",
        "ltl: [] p => (*) q",
        "ltl: [] t.x >= 3 and t.x <= 3",
        "ltl: [] t.x < 3 or t.x > 5",
        "ltl: [] !(t.x > 5 and t.y < 3)",
        "ltl: [] p => (*) (t.x < 3)",
        "ltl: [] t.send => n.send(t)",
        "ltl: [] age(t) <= 1s",
        "ere: a b",
        "ere: a  @match: print 'seen'",
        "cfg: S -> a S b S | epsilon",
    ] {
        assert_eq!(warnings(property), [""; 0], "{property}");
    }
}

#[test]
fn only_strict_fails_on_a_warning() {
    let idle = format!("{NAMES}ltl: [] a => <> b");
    assert_eq!(
        [check(&idle, "").status, check(&idle, "--strict").status],
        [0, 1]
    );
}

#[test]
fn a_search_that_finds_nothing_claims_nothing() {
    // Only time makes this one hold, and time is not searched exhaustively.
    let run = check(&format!("{NAMES}ltl: [] a => <>[0,1s] a"), "--strict");
    assert_eq!(run.status, 0);
    assert!(
        run.stdout.contains("not found within") && !run.stdout.contains("never"),
        "{run:?}"
    );
}

#[test]
fn nan_is_a_last_resort() {
    assert_eq!(reviewed("ltl: [] t.x / t.y < 1e9")["needs_nan"], false);
    let record = reviewed("ltl: [] t.x > 5 or t.x <= 5");
    assert_eq!(record["needs_nan"], true);
    assert_eq!(
        record["witness"],
        json!([{"time": 0.0, "message": {"/t": {"x": "NaN"}}}])
    );
}

/// Each edge as `from -label-> to`.
fn edges(property: &str) -> Vec<String> {
    let dot = check(&format!("{NAMES}{property}"), "--dot").stdout;
    let label = |line: &str| line.split('"').nth(1).unwrap().to_owned();
    let state = |id: &str| {
        label(
            dot.lines()
                .find(|line| line.starts_with(&format!("  {id} [")))
                .unwrap(),
        )
    };
    let edges =
        dot.lines().filter_map(
            |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [from, "->", to, _, ..] => {
                    Some(format!("{} -{}-> {}", state(from), label(line), state(to)))
                }
                _ => None,
            },
        );
    edges.collect()
}

#[test]
fn a_drawing_shows_the_way_to_each_verdict() {
    assert_eq!(
        edges("fsm: idle [ a -> armed  default idle ]  armed [ b -> idle ]"),
        ["idle -a-> armed", "armed -b-> idle", "armed -a-> @fail"]
    );
    assert!(
        edges("ltl: [] a => <>[0,1s] b")
            .iter()
            .any(|it| it.ends_with("-time passes-> violation"))
    );
    assert!(
        edges("ltl: [] !(p for 1s)")
            .iter()
            .any(|it| it.ends_with("-t.x > 5-> violation"))
    );
    let endless = edges("cfg: S -> a S b S | epsilon");
    assert!(endless.len() < 30 && endless.iter().any(|it| it.ends_with("more states")));
}

#[test]
fn text_from_the_file_stays_text() {
    let scenario =
        format!("{NAMES}ltl: [] t.s != '<script>&\\\"\\\\\u{1b}[2J\u{202e}\u{9b}\u{ffff}'");
    for flags in ["", "--dot", "--svg"] {
        let run = check(&scenario, flags);
        assert_eq!(run.status, 0, "{run:?}");
        assert!(
            !run.stdout.contains(['\u{1b}', '\u{202e}', '\u{9b}']),
            "{flags}"
        );
    }
    let svg = check(&scenario, "--svg").stdout;
    assert!(
        svg.contains("&lt;script&gt;&amp;")
            && !svg.contains("<script")
            && !svg.contains('\u{ffff}')
    );
    let report = check(&scenario, "").stdout;
    let witness = report
        .lines()
        .find(|line| line.starts_with("    {"))
        .unwrap();
    assert_eq!(
        replay(&scenario, witness).column("status"),
        json!(["violated"])
    );
}

#[test]
fn a_drawing_can_go_into_a_file() {
    let folder = Folder::new(&format!("{NAMES}ltl one: [] p  ltl two: [] q"), "");
    let run = folder.run("check s.rosmon --svg=two.svg --property two --json");
    assert_eq!(run.each("name"), json!(["two"]));
    let svg = std::fs::read_to_string(
        folder
            .command("")
            .get_current_dir()
            .unwrap()
            .join("two.svg"),
    )
    .unwrap();
    assert!(svg.contains("two: [] q") && !svg.contains("one:"));
}
