//! What a property's work grows with, and what happens past its budget. Work is counted, never timed.

use fastrand::Rng;
use rosmon_event::Column;

use super::*;

const NESTED: &str = "ltl: [] x > 0 => [][0,10s] (x > 0 => <>[1s,2s] x > 0)";

impl Run {
    fn work(&self) -> u64 {
        self.engine.work_done()
    }

    /// `t` has the goals and `u` the results, and the heartbeat is a call of `a`.
    fn serve_goals(&mut self, goals: i128) {
        for goal in 0..goals {
            self.send("b", "t", goal);
            self.call("a", EventKind::Publish);
            self.call("a", EventKind::Subscribe);
            self.send("b", "u", goal / 2);
            self.wait(1);
        }
    }
}

#[test]
fn the_work_for_goals_beside_a_heartbeat_is_linear() {
    for rule in [
        "ltl: [] y == $id => ((!a.unregister or a.publish) S x == $id)",
        "ltl: [] y == $id and $id >= 0 => ((!a.unregister or a.publish) S[0,1h] x == $id)",
        "ltl: [] x == $id => ((!a.unregister or a.publish or a.subscribe) U[0,1h] y == $id)",
    ] {
        for is_in_gap in [false, true]
            .into_iter()
            .take(2 - usize::from(rule.contains("1h")))
        {
            let [few, many] = [500, 2000].map(|goals| {
                let mut run = Run::new(rule);
                if is_in_gap {
                    run.open_gap(1, Scope::Kind(EventKind::Publish));
                }
                run.serve_goals(goals);
                let summary = run.summary();
                assert_eq!(summary.violations, 0, "{rule}");
                assert!(is_in_gap || summary.blind_spells == 0, "{rule}");
                run.work()
            });
            assert!(
                few > 500 && many < few * 9 / 2,
                "{rule}: {few}, then {many}"
            );
        }
    }
}

#[test]
fn instances_that_are_passed_over_count_what_one_plain_property_for_each_counts() {
    const RULES: [&str; 7] = [
        "[] $n.unregister => (x0 != 1 S $n.register)",
        "[] $n.unregister => (x0 != 1 S[0,3s] $n.register) and !<*> (y0 == 1 and <*> $n.publish)",
        "[] $n.register => (x0 != 1 U[0,5s] $n.unregister)",
        "[] $n.register => <>[1s,3s] (y0 == 1 or $n.unregister)",
        "[] y0 == 1 and <*> $n.register => !(!$n.unregister S $n.publish)",
        "[] $n.publish => (x0 != 1 S $n.register)  @violation: RESET",
        "x0 != 1 W $n.register and (y0 != 1 or <*> $n.publish)",
    ];
    let nodes: Vec<_> = (0..40).map(|number| format!("n{number}")).collect();
    for (seed, rule) in (0..21).zip(RULES.into_iter().cycle()) {
        let plain: String = (nodes.iter())
            .map(|node| format!("\nltl: {}", rule.replace("$n", node)))
            .collect();
        let text = format!(
            "Source: topic: t, u  node: {}  Var: x0: t.x default 0  y0: u.y default 0
             Property: ltl: {rule}{plain}",
            nodes.join(", ")
        );
        let engine = Engine::new(&[rosmon_spec::parse(&text).unwrap()]).unwrap();
        let (mut run, random) = (
            Run {
                engine,
                ..Run::new(NESTED)
            },
            &mut Rng::with_seed(seed),
        );
        for node in &nodes {
            run.call(node, EventKind::Register);
        }
        for _ in 0..1500 {
            let kinds = [
                EventKind::Register,
                EventKind::Unregister,
                EventKind::Publish,
            ];
            match random.usize(..6) {
                kind @ ..3 => run.call(&nodes[random.usize(..nodes.len())], kinds[kind]),
                _ => run.send(
                    "b",
                    ["t", "u"][random.usize(..2)],
                    random.i128(..).rem_euclid(60),
                ),
            }
            run.wait(random.u64(..30));
        }
        let counts: Vec<_> = run.engine.finish().iter().map(|it| it.violations).collect();
        assert_eq!(
            counts[0],
            counts[1..].iter().sum::<u64>(),
            "seed {seed}: {rule}"
        );
        assert!(counts[0] > 0 || !rule.starts_with("[]"), "{rule}");
    }
}

#[test]
fn an_instance_that_is_passed_over_still_counts_the_step() {
    let mut run = Run::new("ltl: [] y == $id => ((!a.unregister or a.publish) S x == $id)");
    for goal in 0..100 {
        run.send("b", "t", goal);
        run.feed("a", EventKind::Publish, "u", Value::Int(0));
    }
    assert_eq!(run.summary().steps, 100 + (1..=100).sum::<u64>());
}

#[test]
fn a_rule_past_its_budget_is_blind_does_bounded_work_and_sees_again() {
    let mut run = Run::new(&format!("{NESTED}  ltl: [] x < 5"));
    for _ in 0..1000 {
        run.send("a", "t", 1);
        run.wait(1);
    }
    run.send("a", "t", 9);
    assert_eq!(run.told(), ["blind V1", "violation V2"]);
    // The reserve, what a second earns, and the last step.
    assert!(run.work() < 22_000_000, "{}", run.work());

    (0..20).for_each(|_| {
        run.send("a", "t", 0);
        run.wait(1000);
    });
    assert!(run.told().contains(&"sighted V1".to_owned()));
    run.send("a", "t", 1);
    run.wait(3000);
    let summary = run.summary();
    assert!(run.told().contains(&"violation V1".to_owned()));
    assert!(summary.blind_reason.unwrap().contains("budget"));
}

#[test]
fn a_rule_that_has_dropped_its_state_raises_no_false_alarm_and_is_not_ok() {
    let mut run = Run::new("ltl: [] y == $id => <*> x == $id and (*) (a.publish or true)");
    for goal in 0..2500 {
        run.send("b", "t", goal);
        run.call("a", EventKind::Publish);
    }
    run.wait(60_000);
    for goal in 0..2500 {
        run.send("b", "u", goal);
    }
    let summary = run.summary();
    assert_eq!((summary.status, summary.violations), (Status::Blind, 0));
    assert!(summary.blind_reason.unwrap().contains("budget"));
}

/// A message whose every array has so many ones.
struct Ones(usize);

impl Message for Ones {
    fn field(&self, _: FieldId) -> Value<'_> {
        Value::Int(1)
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        // A quantifier asks for its array's length first.
        if field == FieldId(0) {
            return column.push(0, Value::Int(self.0 as i128));
        }
        column.begin_array(0, self.0).unwrap();
        (0..self.0).for_each(|_| column.push(1, Value::Int(1)));
    }

    fn write_json(&self, _: &mut Vec<u8>) -> Result<(), String> {
        Err("the engine prints no message".to_owned())
    }
}

#[test]
fn nested_quantifiers_have_a_budget_too() {
    // The first is worked out as a message arrives, and the second at the property's step.
    for also in ["", "+ y0"] {
        let mut run = Run::new(&format!(
            "ltl: [] all p in t.r: all q in t.r: true or p {also} > q"
        ));
        let (node, topic) = (Name::new("a"), Name::new("t"));
        let send = |run: &mut Run, length| {
            let message = Ones(length);
            run.engine.observe(Observation::Event(Event {
                message: Some(&message),
                ..Event::new(run.now, EventKind::Send, &node, Some(&topic))
            }));
        };
        (0..100).for_each(|_| send(&mut run, 2300));
        assert_eq!(run.told(), ["blind V1"]);
        run.wait(6000);
        send(&mut run, 10);
        run.wait(1);
        assert_eq!(run.told(), ["sighted V1"]);
        assert!(run.summary().blind_reason.unwrap().contains("budget"));
    }
}

#[test]
fn ordinary_rules_use_a_small_part_of_the_budget_at_10_khz() {
    for rule in [
        "ltl: [] x > 0 => <>[0,10s] y0 > 0",
        "ltl: [] x > 0 => (y0 == 0 U[100ms,200ms] x > 0)",
        "ltl: [] $n.send($t) => (!$n.unregister S $n.send)",
        "ltl: [] (<*>[0,10s] x > 0) and x > 0 => <>[100ms,200ms] x > 0",
    ] {
        let mut run = Run::new(rule);
        for _ in 0..5000 {
            run.now = run.now + Duration::from_micros(100);
            run.send("a", "t", 1);
        }
        assert!(run.work() < 5000 * 128, "{rule}: {}", run.work());
    }
}

#[test]
fn a_message_steps_every_instance_that_compares_its_field_with_the_parameter() {
    let rule = "ltl: [] x == $x0 and <*>[0,100ms] a.publish => [][0,2s] x - $x0 < 3";
    for (later, violations) in [(12, 0), (13, 1)] {
        let mut run = Run::new(rule);
        run.call("a", EventKind::Publish);
        run.send("b", "t", 10);
        run.wait(1000);
        run.send("b", "t", later);
        assert_eq!(run.summary().violations, violations);
    }
}
