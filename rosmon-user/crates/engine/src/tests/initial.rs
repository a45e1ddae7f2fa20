//! Latched messages and snapshots, which tell of events from before the attach.

use super::*;

impl Run {
    /// Each is a topic and the value that `a` has latched on it.
    fn with_latched(properties: &str, latched: &[(&str, i128)]) -> Self {
        let mut run = Self::new(properties);
        run.join_late();
        run.origin = Origin::Initial;
        for &(topic, value) in latched {
            run.send("a", topic, value);
        }
        run.origin = Origin::Seen;
        run
    }
}

#[test]
fn a_latched_message_starts_no_obligation_but_a_new_one_does() {
    for rule in [
        "ltl: [] t.send => <>[0,1s] u.send",
        "ltl: [] x == 1 => <>[0,1s] u.send",
        "ltl: [] $n.send(t) => <>[0,1s] $n.send(u)",
    ] {
        let mut run = Run::with_latched(rule, &[("t", 1)]);
        run.wait(5000);
        assert_eq!(run.told(), [""; 0], "{rule}");
        assert_eq!(run.engine.summaries()[0].status, Status::Ok, "{rule}");
        run.send("a", "t", 1);
        run.wait(1001);
        assert_eq!(run.told(), ["violation V1"], "{rule}");
    }
}

#[test]
fn neither_does_a_registration_in_a_snapshot() {
    let mut run = Run::new("ltl: [] a.register => <>[0,1s] t.send");
    run.origin = Origin::Initial;
    run.call("a", EventKind::Register);
    run.wait(5000);
    assert_eq!(run.summary().status, Status::Ok);
}

#[test]
fn it_is_a_violation_only_if_it_is_one_whenever_it_was_sent() {
    for (rule, violations) in [
        ("ltl: [] x != 9", 1),
        ("ltl: [] t.send => x != 9", 1),
        ("ltl: [] !a.send(t)", 1),
        ("ltl: [] $n.send(t) => $n == \"/b\"", 1),
        ("ltl: [] x == 9 => y != 9", 1),
        ("ltl: [] not (x == 9 for 1s)", 1),
        ("ltl: [] t.send => y != 9", 0),
        ("ltl: [] t.send => !<*>[0,1s] u.send", 0),
    ] {
        let mut run = Run::with_latched(rule, &[("u", 9), ("t", 9)]);
        run.wait(5000);
        let summary = run.summary();
        assert_eq!(summary.violations, violations, "{rule}");
        assert_ne!(summary.status, Status::Blind, "{rule}");
    }
}

#[test]
fn it_has_been_sent_but_perhaps_not_lately() {
    for (rule, status) in [
        ("ltl: [] u.send => <*> t.send", Status::Ok),
        ("ltl: [] u.send => !<*> t.send", Status::Violated),
        ("ltl: [] u.send => !<*>[0,1min] t.send", Status::Blind),
    ] {
        let mut run = Run::with_latched(rule, &[("t", 1)]);
        run.wait(40_000);
        run.send("a", "u", 0);
        assert_eq!(run.summary().status, status, "{rule}");
    }
}

#[test]
fn it_is_not_taken_to_follow_the_events_that_were_seen_before_it() {
    for (rule, status) in [
        ("ltl: [] t.send => !<*>[0,1s] u.send", Status::Ok),
        ("ltl: [] u.send => [][0,1s] !t.send", Status::Ok),
        ("ltl: [] u.send => <>[0,10s] t.send", Status::Blind),
        ("ltl: [] !<*> t.send", Status::Violated),
    ] {
        let mut run = Run::with_latched(rule, &[]);
        run.send("a", "u", 0);
        run.origin = Origin::Initial;
        run.send("a", "t", 0);
        run.origin = Origin::Seen;
        run.wait(20_000);
        run.send("a", "u", 0);
        assert_eq!(run.summary().status, status, "{rule}");
    }
}

#[test]
fn what_is_unknown_of_the_event_itself_is_no_pass() {
    for (rule, kind) in [
        ("ltl: [] t.send => x != 9", EventKind::Send),
        (
            "ltl: [] $n.connect(t) => event.subscribed",
            EventKind::Connect,
        ),
    ] {
        let mut run = Run::with_latched(rule, &[]);
        let (node, topic) = (Name::new("a"), Name::new("t"));
        let message = Uniform(Value::Unknown("cut short"));
        run.engine.observe(Observation::Event(Event {
            origin: Origin::Initial,
            message: kind.has_message().then_some(&message),
            details: &[(rosmon_event::Key::Subscribed, Value::Unknown(""))],
            ..Event::new(run.now, kind, &node, Some(&topic))
        }));
        run.send("a", "t", 0);
        assert_eq!(run.summary().status, Status::Blind, "{rule}");
    }
}

#[test]
fn its_old_stamp_is_no_delay() {
    let text = "Source: topic: t  Var: delay: now - t.stamp
                Property: ltl: [] delay <= 1s  ltl: [] now - t.stamp <= 1s";
    let mut run = Run {
        engine: Engine::new(&[rosmon_spec::parse(text).unwrap()]).unwrap(),
        ..Run::new("ltl: [] x > 0")
    };
    run.wait(60_000);
    for (origin, told) in [(Origin::Initial, 0), (Origin::Seen, 2)] {
        run.origin = origin;
        run.feed("a", EventKind::Send, "t", Value::Nanos(0));
        assert_eq!(run.told().len(), told);
    }
}

#[test]
fn an_automaton_does_not_rely_on_the_order_of_latched_messages() {
    let text = "Source: topic: t, u  Event: goal: t.send  result: u.send
                Property: ere: (goal result)*";
    let mut run = Run {
        engine: Engine::new(&[rosmon_spec::parse(text).unwrap()]).unwrap(),
        ..Run::new("ltl: [] x > 0")
    };
    run.join_late();
    run.origin = Origin::Initial;
    ["u", "t"].into_iter().for_each(|it| run.send("a", it, 0));
    run.origin = Origin::Seen;
    ["t", "u"].into_iter().for_each(|it| run.send("a", it, 0));
    assert_eq!(run.summary().violations, 0);
}
