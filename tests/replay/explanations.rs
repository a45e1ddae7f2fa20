//! An alert names the events that caused it.

use rosmon_spec as spec;
use serde_json::{Value, json};

use crate::cookbook::shipped;
use crate::rosmon::{Folder, read, replay};

const HEAD: &str = "Source: topic: t, u  node: n, m
    Var: x: t.x  y: u.y
    Event: a: n.register  b: n.publish(t)  c: n.unregister  other: m.register";

/// The recording of a trace in the notation of `Test:`, where `a`, `b` and `c` stand for those events.
fn recording(trace: &str) -> String {
    let words = trace.split(' ').map(|word| match word {
        "a" => "n.register",
        "b" => "n.publish(t)",
        "c" => "n.unregister",
        _ => word,
    });
    let trace = words.collect::<Vec<_>>().join(" ");
    let text = format!("{HEAD} Property: ltl: [] a  Test: trace it: {trace} expect: V1 ok");
    spec::parse(&text)
        .expect(trace.as_str())
        .examples
        .remove(0)
        .json_lines
}

fn alerts(scenario: &str, recording: &str) -> Vec<Value> {
    let run = replay(scenario, recording);
    assert_eq!(run.stderr, "", "{scenario}");
    let records = run.records().into_iter();
    records.filter(|it| it["type"] == "violation").collect()
}

/// Each line has a rule, a trace, and the explanation of its last alert or `-`, with ` :: ` between them.
fn assert_explained(table: &str) {
    let mut wrong = Vec::new();
    for line in table.trim().lines() {
        let [rule, trace, expected] = line.trim().split(" :: ").collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let alert = alerts(&format!("{HEAD} Property: {rule}"), &recording(trace)).pop();
        let found = alert
            .as_ref()
            .map_or("no alert", |it| it["explanation"].as_str().unwrap_or("-"));
        if found != expected {
            wrong.push(format!("{rule} :: {trace} :: {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn what_lies_in_one_step_needs_no_explanation() {
    assert_explained(
        "ltl: [] x <= 16 :: at 1 t x = 1 at 2 t x = 17 :: -
        ltl: [] !(a or c) :: at 1 a :: -
        ltl: [] t.send => x < 1 and x > -1 :: at 1 t x = 5 :: -
        ltl: [] x < 1 and (a => <*> b) :: at 1 b at 2 t x = 5 :: -",
    );
}

#[test]
fn a_past_operator_tells_what_last_held_or_what_never_happened() {
    assert_explained(
        "ltl: [] b => <*> a :: at 1 b :: b at 1.0, no a before
        ltl: [] b => !<*> a :: at 1 a at 2 a at 3 b :: a at 2.0, b at 3.0
        ltl: [] b => (not c S a) :: at 1 a at 2 c at 3 c at 4 b :: c at 2.0, b at 4.0, no a between
        ltl: [] b => (not c S a) :: at 2 c at 4 b :: b at 4.0, no a before
        ltl: [] b => !(not c S a) :: at 1 a at 4 b :: a at 1.0, b at 4.0, no c between
        ltl: [] b => [*] !c :: at 1 c at 4 b :: c at 1.0, b at 4.0
        ltl: [] b => (*) (a and !c) :: at 1 a at 2 c at 3 b :: not (a and !c) one step before at 2.0, b at 3.0
        ltl: [] b => !(*) a :: at 2 a at 3 b :: a one step before at 2.0, b at 3.0
        ltl: [] b => (*) a :: at 3 b :: b at 3.0, no a at the step before
        ltl: [] b => (*)[0,1] a :: at 1 a at 3 b :: step at 1.0, b at 3.0, no step in the last 1 s
        ltl: [] b => <*>[0,2] a :: at 1 a at 4 b :: last a at 1.0, b at 4.0, no a in the last 2 s
        ltl: [] b => <*>[2,5] a :: at 3 a at 4 b :: last a at 3.0, b at 4.0, no a 2 s to 5 s before
        ltl: [] b => !<*>[2,5] a :: at 1 a at 3 a at 4 b :: a at 1.0, b at 4.0
        ltl: [] b => !<*>[2,3] a :: at 0 a at 2 a at 4 a at 4.5 b :: b at 4.5, a 2 s to 3 s before
        ltl: [] b => (not c S[2,5] a) :: at 1 a at 2 c at 3 a at 4 b :: last a at 3.0, b at 4.0, no a that counts 2 s to 5 s before
        ltl: [] !(x > 1 for 2s) :: at 1 t x = 2 at 2 t x = 3 at 9 :: (x > 1) since 1.0
        ltl: [] b => (x > 1 for 2s) :: at 1 t x = 2 at 2 b :: (x > 1) only since 1.0, b at 2.0
        ltl: [] b => <*> m.register :: at 1 b :: b at 1.0, no m.register before
        ltl: [] b => !<*> other :: at 1 m.register at 2 b :: other at 1.0 (/m), b at 2.0
        ltl: [] b => <*> a and !<*> c @violation: RESET :: at 1 a at 2 c at 3 b at 9 b :: b at 9.0, no a since the RESET at 3.0
        ltl: [] b => <*> a and !<*> c @violation: RESET :: at 1 a at 2 c at 3 b :: c at 2.0, b at 3.0
        ptltl: b => (not c S a) :: at 1 a at 2 c at 4 b :: c at 2.0, b at 4.0, no a between",
    );
}

#[test]
fn an_obligation_tells_what_opened_it_and_what_came_of_it() {
    assert_explained(
        "ltl: [] a => <>[0,2] b :: at 1 a at 9 :: a at 1.0 (/n), no b by 3.0
        ltl: [] a => <>[0,2] b :: at 1 a at 2 a at 9 :: a at 1.0 (/n), no b by 3.0
        ltl: [] a => <>[0,2] not a :: at 1 a at 9 :: a at 1.0 (/n), still a at 3.0
        ltl: [] a => <>[1,2] b :: at 1 a at 1.5 b at 9 :: a at 1.0 (/n), no b from 2.0 to 3.0
        ltl: [] (a => <>[0,2] b) and (c => <>[0,3] b) :: at 1 c at 9 :: c at 1.0 (/n), no b by 4.0
        ltl: [] a => (not c U b) :: at 1 a at 2 a at 3 c :: a at 1.0, c at 3.0, no b between
        ltl: [] a => (not c W b) :: at 1 a at 3 c :: a at 1.0, c at 3.0
        ltl: [] a => [][0,5] !c :: at 1 a at 3 c :: a at 1.0, c at 3.0
        ltl: [] a => o b :: at 1 a at 3 a :: a at 1.0, not b at 3.0
        ltl: [] a => o[0,1] b :: at 1 a at 3 :: a at 1.0 (/n), no next step by 2.0
        ltl: [] a => [][0,9] (c => <>[0,1] b) :: at 1 a at 3 c at 9 :: a at 1.0 (/n), c at 3.0, no b by 4.0
        ltl: [] a => <>[0,2] x < 1 :: at 0 t x = 5 at 1 a at 9 :: a at 1.0 (/n), no (x < 1) by 3.0
        ltl: not c U (a and o b) :: at 1 b at 2 c :: first step at 1.0, c at 2.0, no (a and o b) between
        ltl: [] a => <> b @validation: print \"met\" :: at 1 a at 3 b :: a at 1.0, b at 3.0
        ltl: [] a => [][0,2] !c @validation: print \"met\" :: at 1 a at 9 :: a at 1.0 (/n), no c by 3.0",
    );
}

#[test]
fn a_value_tells_when_it_came() {
    assert_explained(
        "ltl: [] age(t) <= 300ms :: at 0 t at 0.1 t at 5 :: last t at 0.1, no t since
        ltl: [] age(t) <= 300ms :: at 2 at 5 :: no t since 2.0
        ltl: [] b => age(a) < 1s :: at 1 a at 2 a at 5 b :: last a at 2.0, b at 5.0, no a since
        ltl: [] dt(t) < 1s :: at 1 t at 3 t :: t at 1.0, t at 3.0
        ltl: [] count(a, 1min) < 3 :: at 1 a at 2 a at 3 a :: a 3 times from 1.0 to 3.0
        ltl: [] rate(t, 2s) > 0 :: at 0 t at 1 t at 9 :: last t at 1.0, no t in the window
        ltl: [] x <= y :: at 1 u y = 1 at 3 t x = 2 :: y set at 1.0, x set at 3.0
        ltl: [] b => x > 5 :: at 1 t x = 2 at 3 b :: x set at 1.0, b at 3.0
        ltl: [] x <= prev(x) :: at 1 n.send(t) x = 1 at 3 m.send(t) x = 2 :: prev(x) set at 1.0 (/n), x set at 3.0",
    );
}

#[test]
fn an_automaton_tells_the_last_few_events() {
    assert_explained(
        "ere: (a b* c)* :: at 1 a at 2 b at 3 b at 4 b at 5 a :: a at 1.0, b 3 times from 2.0 to 4.0, a at 5.0, where only b or c may come
        ere: (a c)* :: at 1 a at 2 c at 3 a at 4 c at 5 a at 6 c at 7 c :: a at 3.0, c at 4.0, a at 5.0, c at 6.0, c at 7.0, where only a may come
        ere: (a c)* @fail: RESET :: at 1 c at 5 a at 6 a :: a at 5.0, a at 6.0, where only c may come
        ere: a :: at 1 a at 2 a :: a at 1.0, a at 2.0, where nothing more may come
        ere: ~empty c a @match: RESET :: at 1 a at 2 c at 3 a :: a at 1.0, c at 2.0, a at 3.0
        fsm: off [ a -> on ] on [ c -> off, b -> bad ] bad [ ] @bad: RESET :: at 1 a at 2 b :: a at 1.0, b at 2.0
        cfg: S -> a S c S | epsilon :: at 1 a at 2 c at 3 c :: a at 1.0, c at 2.0, c at 3.0, where only a may come",
    );
}

#[test]
fn each_instance_has_its_own_past_even_once_it_is_idle() {
    assert_explained(
        "ltl: [] $n.publish => (not $n.unregister S $n.register) :: at 1 a at 2 c at 3 m.register at 4 b :: $n.unregister at 2.0, $n.publish at 4.0, no $n.register between
        ltl: [] $n.publish($t) => !<*> $n.unregister :: at 2 c at 3 m.unregister at 4 b :: $n.unregister at 2.0, $n.publish($t) at 4.0
        ltl: [] x == $id => <>[0,2] y == $id :: at 1 t x = 7 at 2 t x = 8 at 2.5 u y = 7 at 9 :: (x == $id) at 2.0, no (y == $id) by 4.0",
    );
}

#[test]
fn what_has_been_forgotten_is_not_said_never_to_have_happened() {
    let others = (0..600).map(|it| format!(" at 3 /n{it}.unregister"));
    let trace = format!("at 1 a at 2 c{} at 4 b", others.collect::<String>());
    assert_explained(&format!(
        "ltl: [] $n.publish => (not $n.unregister S $n.register) :: {trace} :: $n.publish at 4.0, no $n.register that still counts"
    ));
}

#[test]
fn nor_is_what_a_gap_may_have_hidden() {
    let (before, after) = (recording("at 1 a at 2 c"), recording("at 5 c at 6 b"));
    let scenario = format!("{HEAD} Property: ltl: [] b => (not c S a)");
    let run = replay(&scenario, format!("{before}\ngarbled\n{after}"));
    assert_eq!(
        run.each("explanation"),
        json!(["c at 5.0, b at 6.0, no a between"])
    );
}

#[test]
fn the_causes_are_listed_and_the_terminal_writes_their_times_as_the_alerts() {
    let recording = r#"{"time":1700000000,"node_event":{"node":"m\u001b","type":"publish","topic":"t","initial":true}}
        {"time":1700000012.6,"node_event":{"node":"n","type":"register"}}"#;
    let scenario =
        "Source: topic: t  node: n  Event: up: n.register  Property: ltl: [] up => !<*> t.publish";
    assert_eq!(
        replay(scenario, recording).each("causes"),
        json!([[
            {"time": 1700000000.0, "event": "t.publish", "node": "/m\u{1b}"},
            {"time": 1700000012.6, "event": "up", "node": "/n"},
        ]])
    );
    let shown = Folder::new(scenario, recording)
        .run("replay - s.rosmon")
        .stdout;
    assert_eq!(
        shown.lines().nth(1),
        Some(
            r"              because    t.publish before 06:13:20.000 (/m\u{1b}), up at 06:13:32.600"
        )
    );
}

#[test]
fn the_manual_shows_what_each_shipped_rule_says_of_its_own_traces() {
    let (page, mut missing, mut explained) = (read("docs/alerts.md"), Vec::new(), 0);
    for (file, text) in ["specs", "specs/guards"].into_iter().flat_map(shipped) {
        for example in spec::parse(&text).unwrap().examples {
            for alert in alerts(&text, &example.json_lines) {
                let Some(explanation) = alert["explanation"].as_str() else {
                    continue;
                };
                explained += 1;
                if !page.contains(&format!("`{explanation}`")) {
                    missing.push(format!("{file} {}: `{explanation}`", example.name));
                }
            }
        }
    }
    assert!(missing.is_empty(), "\n{}", missing.join("\n"));
    assert!(explained > 12, "{explained}");
}
