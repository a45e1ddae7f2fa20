//! Gaps, late attaches and unreadable fields.

use super::*;

#[test]
fn only_soon_after_the_attach_may_a_step_hang_on_what_came_before() {
    for (milliseconds, status) in [
        (1000, Status::Ok),
        (4000, Status::Blind),
        (60_000, Status::Blind),
    ] {
        let mut run = Run::new("ltl: [] t.send => <*> u.send");
        run.join_late();
        run.wait(milliseconds);
        ["t", "u", "t"]
            .into_iter()
            .for_each(|it| run.send("a", it, 0));
        assert_eq!(run.summary().status, status);
    }
}

#[test]
fn an_automaton_is_blind_while_it_cannot_tell_whether_a_symbol_came() {
    for rule in [
        "fsm: one [ called -> one  high -> two ] two [ default one ]",
        "fsm: one [ default one  called -> one  high -> one ]",
        "ere: (called | high)*",
        "cfg: S -> called S | high S | epsilon",
    ] {
        let text = format!(
            "Source: topic: t, u  node: a  Event: called: a.publish(t)  high: u.y > 0  Property: {rule}"
        );
        let engine = Engine::new(&[rosmon_spec::parse(&text).unwrap()]).unwrap();
        let mut run = Run {
            engine,
            ..Run::new("ltl: [] x > 0")
        };
        run.send("a", "u", 0);
        run.open_gap(1, publisher("a", "u"));
        run.close_gap(1, false);
        run.call("a", EventKind::Publish);
        assert_eq!(run.summary().status, Status::Blind, "{rule}");
        run.send("a", "u", 0);
        assert_eq!(run.summary().status, Status::Ok, "{rule}");
    }
}
use EventKind::{Publish, Register, Send, Unregister};

const NO_ZOMBIE: &str = "ltl: [] a.send => (not a.unregister S a.publish)";

#[test]
fn a_gap_touches_only_the_properties_that_it_can_step() {
    let mut run = Run::new(
        "ltl: [] !a.send  ltl: [] !b.send  ltl: [] x < 5  ltl: [] y < 5
         ltl: [] !b.receive  ltl: [] !a.publish",
    );
    run.open_gap(1, publisher("a", "t"));
    run.close_gap(1, false);
    assert_eq!(run.told(), ["blind V1 V3 V5", "sighted V1 V3 V5"]);
    run.open_gap(2, Scope::Calls);
    run.close_gap(2, true);
    assert_eq!(run.told(), ["blind V6", "sighted V6"]);
    let statuses: Vec<_> = run
        .engine
        .finish()
        .iter()
        .map(|it| it.status.as_str())
        .collect();
    assert_eq!(
        statuses,
        ["ok", "ok", "unchecked", "unchecked", "ok", "blind"]
    );
}

#[test]
fn hidden_sends_do_not_erase_what_calls_established() {
    let mut run = Run::new(NO_ZOMBIE);
    run.join_late();
    run.call("a", Publish);
    run.call("a", Unregister);
    run.open_gap(1, publisher("a", "u"));
    run.send("a", "t", 0);
    assert_eq!(run.told(), ["blind V1", "violation V1"]);
}

#[test]
fn a_hidden_step_that_can_only_confirm_the_memory_leaves_it_known() {
    let mut run = Run::new("ltl: [] a.register => !(*) b.send");
    run.send("b", "t", 0);
    run.open_gap(1, publisher("b", "t"));
    run.call("a", Register);
    assert_eq!(run.summary().violations, 1);
}

#[test]
fn a_recap_restores_memory_without_being_judged() {
    let mut run = Run::new(&format!("{NO_ZOMBIE}  ltl: [] !a.publish"));
    run.open_gap(1, Scope::Calls);
    run.close_gap(1, false);
    run.told();
    run.send("a", "t", 0);
    assert_eq!(run.told(), ["blind V1"]);
    run.origin = Origin::Recap;
    run.call("a", Publish);
    run.origin = Origin::Seen;
    run.send("a", "t", 0);
    assert_eq!(run.told(), ["sighted V1"]);
    let summary = run.summary();
    assert_eq!((summary.status, summary.steps), (Status::Ok, 2));
}

#[test]
fn a_value_seen_during_a_gap_holds_for_its_own_step_only() {
    let mut run = Run::new("ltl: [] x < 5  ltl: [] a.register => x < 5");
    run.open_gap(1, publisher("a", "t"));
    run.send("b", "t", 9);
    run.call("a", Register);
    run.wait(5000);
    assert_eq!(run.told(), ["blind V1 V2", "violation V1"]);
}

#[test]
fn a_late_attach_is_silent_until_a_verdict_hangs_on_earlier_messages() {
    let mut run = Run::new("ltl: [] a.send => <*> b.send  ltl: [] a.send => <*> b.publish");
    run.join_late();
    assert!(run.told().is_empty());
    run.send("a", "t", 0);
    assert_eq!(run.told(), ["violation V2"]);
    assert_eq!(run.summary().status, Status::Blind);
    assert_eq!(run.told(), ["blind V1"]);
    run.send("b", "t", 0);
    assert_eq!(run.summary().status, Status::Ok);
}

#[test]
fn a_late_attach_keeps_defaults_and_gives_a_final_verdict_on_the_first_step_seen() {
    let mut run = Run::new("ltl: [] a.register => x0 > 0  ltl: y < 5");
    run.join_late();
    run.call("a", Register);
    run.send("a", "u", 9);
    run.send("a", "u", 9);
    assert_eq!(run.told(), ["violation V1", "violation V2"]);
    assert_eq!(run.engine.finish()[1].steps, 1);
}

#[test]
fn a_final_verdict_that_a_gap_may_have_hidden_stays_blind() {
    let mut run = Run::new("ltl: x < 5");
    run.open_gap(1, publisher("a", "t"));
    run.send("b", "t", 9);
    run.close_gap(1, false);
    assert_eq!(run.summary().status, Status::Blind);
}

#[test]
fn a_cause_that_comes_and_goes_does_not_flood() {
    let mut run = Run::new("ltl: [] x < 5");
    for _ in 0..100 {
        run.feed("a", Send, "t", Value::Unknown("cut short"));
        run.send("a", "t", 1);
        run.wait(100);
    }
    assert_eq!(run.told(), ["blind V1", "sighted V1", "blind V1"]);
    run.wait(5000);
    assert_eq!(run.told(), ["sighted V1"]);
    let summary = run.summary();
    assert_eq!(summary.status, Status::Blind);
    assert_eq!(
        summary.blind_reason.unwrap(),
        "x can't be read from /t: cut short"
    );
}

#[test]
fn an_unreadable_field_that_no_verdict_needs_spoils_nothing() {
    let mut run = Run::new("ltl: [] y0 > 5 => x < 5");
    run.feed("a", Send, "t", Value::Unknown("cut short"));
    assert!(run.told().is_empty());
    assert_eq!(run.engine.summaries()[0].status, Status::Unchecked);
    run.send("a", "t", 9);
    assert_eq!(run.summary().status, Status::Ok);
}
