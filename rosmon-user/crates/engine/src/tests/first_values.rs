//! Steps that come before the first value of a variable.

use super::*;

const GUARDED: &str = "ltl: [] x > 0 => y > 0";
const ANSWERED: &str = "ltl: [] x > 0 and y > 0 => <>[0,1s] b.register";

/// Each message comes so many milliseconds after the one before. Then a minute passes.
fn play(rule: &str, messages: &[(u64, &str, i128)]) -> (PropertySummary, Vec<String>) {
    let mut run = Run::new(rule);
    for &(delay, topic, value) in messages {
        run.wait(delay);
        run.send("a", topic, value);
    }
    run.wait(60_000);
    (run.summary(), run.told())
}

#[test]
fn a_start_that_the_first_values_bear_out_is_silent_and_ok() {
    for (rule, first) in [
        (GUARDED, 1),
        (ANSWERED, 0),
        ("ltl: [] x > 0 and y > 0 => <> b.register", 0),
        ("ltl: [] x > 0 and y > 0 => <>[0,100ms] b.register", 0),
        ("ltl: [] t.send => y == 1 or y == 2", 2),
        ("ltl: [] x <= y", 1),
        ("ltl: [] t.send => !<*>[0,10s] y > 0", 0),
        ("ltl: [] t.send => [*] y > 0", 1),
        ("ltl: [] $n.send(t) => y > 0", 1),
    ] {
        let messages = [
            (0, "t", 1),
            (100, "t", 1),
            (400, "u", first),
            (5000, "t", 1),
        ];
        let (summary, told) = play(rule, &messages);
        assert_eq!((summary.status, told), (Status::Ok, vec![]), "{rule}");
    }
}

#[test]
fn a_step_that_its_first_value_would_fail_is_blind_and_no_violation() {
    for (rule, first) in [
        (GUARDED, 0),
        (ANSWERED, 1),
        ("ltl: [] x > 0 and y > 0 => <>[0,100ms] b.register", 1),
        ("ltl: [] x > 0 and y > 0 => <> b.register", 1),
        ("ltl: [] x <= y", 1),
        ("ltl: [] x > 0 => <*> y > 0", 0),
        ("ltl: [] $n.send(t) and x > 0 => y > 0", 0),
    ] {
        let messages = [(0, "t", 9), (100, "t", 0), (400, "u", first), (100, "t", 0)];
        let (summary, told) = play(rule, &messages);
        assert_eq!(summary.status, Status::Blind, "{rule}");
        assert_eq!(told[0], "blind V1", "{rule}");
        assert!(summary.blind_reason.unwrap().contains("/u"), "{rule}");
    }
}

#[test]
fn a_premise_is_false_until_its_first_message() {
    for rule in [
        "ltl: [] y > 0 => <>[0,200ms] x == 0",
        "ltl: [] (y > 0 for 200ms) => x == 0",
        "ltl: [] !(y < 1) => <>[0,200ms] x == 0",
    ] {
        let messages = [
            (0, "t", 1),
            (500, "t", 1),
            (500, "u", 1),
            (50, "t", 1),
            (50, "t", 0),
        ];
        let (summary, told) = play(rule, &messages);
        assert_eq!((summary.status, told), (Status::Ok, vec![]), "{rule}");
        assert!(summary.judged_after.is_some(), "{rule}");
        assert_eq!(
            play(rule, &messages[..4]).0.status,
            Status::Violated,
            "{rule}"
        );
    }
}

#[test]
fn a_first_value_stands_only_for_the_first_three_seconds() {
    for (delay, status) in [(2800, Status::Ok), (3000, Status::Blind)] {
        let (summary, _) = play(GUARDED, &[(0, "t", 1), (100, "t", 0), (delay, "u", 1)]);
        assert_eq!(summary.status, status);
    }
}

#[test]
fn the_summary_says_when_the_last_such_step_came() {
    let (summary, _) = play(GUARDED, &[(0, "t", 1), (100, "t", 1), (400, "u", 1)]);
    assert_eq!(summary.judged_after, Some(Time::from_nanos(100_000_000)));
    let (summary, _) = play(GUARDED, &[(0, "t", 0), (20_000, "u", 1), (100, "t", 1)]);
    assert_eq!((summary.status, summary.judged_after), (Status::Ok, None));
}

#[test]
fn a_conjunct_may_begin_at_any_time_as_it_may_in_a_property_of_its_own() {
    let messages = [(0, "t", 1), (40_000, "t", 1), (100, "u", 1)];
    assert_eq!(
        play("ltl: [] x < 5 and y < 5", &messages).0.status,
        Status::Ok
    );
    assert_eq!(
        play("ltl: [] x < 5 and x <= y", &messages).0.status,
        Status::Blind
    );
}

#[test]
fn a_long_attach_and_a_jump_of_the_clock_use_up_none_of_the_wait() {
    let mut run = Run::new(GUARDED);
    run.engine.observe(Observation::Attaching);
    run.send("a", "t", 1);
    run.wait(4000);
    run.engine.observe(Observation::Ready(run.now));
    run.send("a", "t", 1);
    run.engine.observe(Observation::ClockOffset(1 << 50));
    run.wait(100);
    run.wait(1000);
    run.send("a", "u", 1);
    assert_eq!((run.summary().status, run.told()), (Status::Ok, vec![]));
}

#[test]
fn held_steps_are_part_of_a_checkpoint() {
    for (first, status) in [(1, Status::Ok), (0, Status::Blind)] {
        let mut run = Run::new(GUARDED);
        run.send("a", "t", 1);
        run.send("a", "t", 0);
        let checkpoint = run.engine.checkpoint();
        run.engine = Run::new(GUARDED).engine;
        run.engine.restore(&checkpoint).unwrap();
        run.send("a", "u", first);
        assert_eq!(run.summary().status, status);
    }
}
