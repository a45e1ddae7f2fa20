//! An engine restored from a checkpoint, beside one that was never interrupted.

mod bytes;
mod drive;

use std::sync::Arc;

use fastrand::Rng;
use rosmon_spec::{Scalar, Severity, parse};

use self::drive::{Input, RULES, feed, random_ltl, random_scenario, random_trace, scenario};
use super::*;

/// As text, since a NaN does not equal itself.
fn told(engine: &mut Engine, trace: &[(Time, Input)]) -> Vec<String> {
    let mut told = Vec::new();
    for input in trace {
        feed(engine, input);
        told.extend(engine.take_notices().iter().map(|it| format!("{it:?}")));
    }
    told
}

fn restored(scenarios: &[Scenario], checkpoint: &[u8]) -> Engine {
    let mut engine = Engine::new(scenarios).unwrap();
    engine.restore(checkpoint).unwrap();
    engine
}

#[test]
fn after_a_restore_every_notice_is_that_of_the_uninterrupted_run() {
    let (mut notices, mut owed_to_the_checkpoint) = (0, 0);
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let (scenarios, trace) = ([random_scenario(random)], random_trace(random, 60, true));
        let (before, after) = trace.split_at(random.usize(..trace.len()));
        let mut whole = Engine::new(&scenarios).unwrap();
        told(&mut whole, before);
        let (checkpoint, expected) = (whole.checkpoint(), told(&mut whole, after));

        let mut resumed = Engine::new(&scenarios).unwrap();
        assert_eq!(resumed.restore(&checkpoint), Ok(()), "seed {seed}");
        assert_eq!(told(&mut resumed, after), expected, "seed {seed}");
        assert_eq!(resumed.checkpoint(), whole.checkpoint(), "seed {seed}");
        for (part, all) in resumed.finish().iter().zip(whole.finish()) {
            let is_over = all.status == Status::Violated && part.violations == 0;
            assert!(
                part.status == all.status || is_over,
                "seed {seed}: {part:?}"
            );
        }
        assert_eq!(
            format!("{:?}", resumed.take_notices()),
            format!("{:?}", whole.take_notices()),
            "seed {seed}"
        );
        notices += expected.len();
        owed_to_the_checkpoint +=
            u32::from(told(&mut Engine::new(&scenarios).unwrap(), after) != expected);
    }
    assert!(
        notices > 3000 && owed_to_the_checkpoint > 240,
        "{notices} {owed_to_the_checkpoint}"
    );
}

#[test]
fn so_it_is_with_a_restore_after_every_observation() {
    let scenarios = [scenario(&RULES.join("\n"))];
    for seed in 0..6 {
        let trace = random_trace(&mut Rng::with_seed(seed), 80, true);
        let mut whole = Engine::new(&scenarios).unwrap();
        let mut checkpoint = whole.checkpoint();
        for input in trace.chunks(1) {
            let mut resumed = restored(&scenarios, &checkpoint);
            assert_eq!(
                told(&mut resumed, input),
                told(&mut whole, input),
                "seed {seed}"
            );
            checkpoint = resumed.checkpoint();
        }
    }
}

impl Run {
    /// Carries on in a new engine, for these properties.
    fn resume(&mut self, properties: &str) -> Result<(), Unrestorable> {
        let mut engine = Self::new(properties).engine;
        engine.restore(&self.engine.checkpoint())?;
        self.engine = engine;
        Ok(())
    }
}

#[test]
fn counts_start_over_but_a_status_keeps_what_is_still_wrong() {
    let properties = "ltl over: [] !a.register
        ltl ongoing: [] x < 5  severity: warning, critical if x > 8
        ltl final: !a.register
        ltl unseen: [] y < 5
        ltl owed: [] a.register => <> b.register";
    let mut run = Run::new(properties);
    run.call("a", EventKind::Register);
    run.send("a", "t", 9);
    run.open_gap(1, publisher("b", "u"));
    run.wait(5000);
    run.resume(properties).unwrap();

    let summaries = run.engine.finish();
    let statuses: Vec<_> = summaries.iter().map(|it| it.status.as_str()).collect();
    assert_eq!(statuses, ["ok", "violated", "violated", "blind", "pending"]);
    assert_eq!(summaries[1].severity, Severity::Critical);
    assert_eq!(summaries[3].blind_reason.as_deref(), Some("lost"));
    assert!(
        summaries
            .iter()
            .all(|it| (it.steps, it.violations, it.episodes) == (0, 0, 0))
    );
}

#[test]
fn comments_spacing_names_and_what_handlers_say_make_no_other_scenario() {
    let mut run = Run::new(
        "ltl: [] a.register => <*> x > 1 and <*> x>1 and age(t)<1s and age( t ) < 2s @violation: print \"{y}\"",
    );
    run.send("a", "t", 2);
    run.send("a", "u", 7);
    run.resume(
        "# Restyled.
         ltl named: [] a.register=>(<*> x>1) and <*> x>1  # Twice.
             and age(t) < 1s and age(t) < 2s
         @violation: print \"{x0} {age(u)} {x}\"; exec [\"true\"]",
    )
    .unwrap();
    run.call("a", EventKind::Register);
    assert_eq!(run.told(), [""; 0]);

    run.wait(1000);
    run.call("a", EventKind::Register);
    let News::Violation(alert) = run.engine.take_notices().remove(0).news else {
        panic!("no alert")
    };
    // What only the new handler reads was not kept, and neither a default nor a guess stands in.
    assert_eq!(alert.message, "unknown unknown 2");
    assert_eq!(alert.values[0], ("x".to_owned(), Some(Scalar::Int(2))));
}

#[test]
fn neither_does_the_order_of_the_files() {
    let (one, other) = (
        scenario(&RULES[..9].join("\n")),
        scenario(&RULES[9..].join("\n")),
    );
    let (given, swapped) = ([one.clone(), other.clone()], [other, one]);
    let trace = random_trace(&mut Rng::with_seed(1), 120, true);
    let (before, after) = trace.split_at(60);
    let [mut saving, mut whole] = [&given, &swapped].map(|it| Engine::new(it).unwrap());
    told(&mut saving, before);
    told(&mut whole, before);

    let expected = told(&mut whole, after);
    assert_eq!(
        told(&mut restored(&swapped, &saving.checkpoint()), after),
        expected
    );
    assert!(expected.len() > 20);
}

#[test]
fn any_change_of_meaning_or_of_clock_does() {
    let original = "ltl: [] a.send(t) => <>[0,1s] x < 5";
    for changed in [
        "ltl: [] a.send(t) => <>[0,1s] x < 6",
        "ltl: [] a.send(t) => <>[0,2s] x < 5",
        "ltl: [] b.send(t) => <>[0,1s] x < 5",
        "ltl: [] a.send(t) => <>[0,1s] x0 < 5",
        &format!("{original} @violation: RESET"),
        &format!("{original} severity: info"),
        &format!("{original} except: \"/c\""),
        &format!("{original} {original}"),
    ] {
        assert_eq!(
            Run::new(original).resume(changed),
            Err(Unrestorable::OtherScenarios),
            "{changed}"
        );
    }
    let on = |topic| {
        [parse(&format!(
            "Source: topic: {topic} as t  Property: ltl: [] t.send"
        ))
        .unwrap()]
    };
    let checkpoint = Engine::new(&on("*/scan")).unwrap().checkpoint();
    for (topic, clock) in [
        ("/*/scan", ClockChoice::default()),
        ("*/scan", ClockChoice::Ros),
    ] {
        let mut engine = Engine::with_clock(&on(topic), clock).unwrap();
        assert_eq!(
            engine.restore(&checkpoint),
            Err(Unrestorable::OtherScenarios)
        );
    }
}

#[test]
fn an_engine_can_be_built_and_checkpointed_on_another_thread() {
    let scenarios: Arc<[Scenario]> = [scenario(RULES[0])].into();
    let theirs = Arc::clone(&scenarios);
    let checkpoint = std::thread::spawn(move || Engine::new(&theirs).unwrap().checkpoint());
    assert_eq!(
        Engine::new(&scenarios)
            .unwrap()
            .restore(&checkpoint.join().unwrap()),
        Ok(())
    );
}

#[test]
fn a_deep_stack_is_saved_once_for_all_the_instances_that_share_it() {
    let scenarios = [scenario("cfg: S -> p S q | sent")];
    let event = |kind, node| {
        (
            Time::default(),
            Input::Event {
                kind,
                node,
                subject: "t",
                value: Value::Int(0),
                origin: Origin::Seen,
            },
        )
    };
    let mut engine = Engine::new(&scenarios).unwrap();
    told(&mut engine, &vec![event(EventKind::Register, "a"); 5000]);
    let alone = engine.checkpoint().len();
    told(
        &mut engine,
        &["b", "c", "d"].map(|node| event(EventKind::Send, node)),
    );
    assert!(engine.checkpoint().len() < alone + 200);

    let mut resumed = restored(&scenarios, &engine.checkpoint());
    assert_eq!(
        told(&mut resumed, &vec![event(EventKind::Unregister, "a"); 5000]),
        [""; 0]
    );
    assert_eq!(
        told(&mut resumed, &[event(EventKind::Unregister, "a")]).len(),
        3
    );
}

const CENTURIES: u64 = 200 * 365 * 86_400_000;

#[test]
fn centuries_pass_at_once_in_an_open_gap() {
    let mut run = Run::new(
        "ltl: [] $n.send => <*>[0,1s] $n.register  ltl: [] a.send => <>[0,1s] b.send @violation: RESET",
    );
    run.call("a", EventKind::Register);
    run.open_gap(1, Scope::Everything);
    run.wait(CENTURIES);
    assert_eq!(run.told(), ["blind V1 V2"]);
}

#[test]
fn after_any_trace_the_clock_causes_only_a_few_more_steps() {
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let rule = random_ltl(random).replace("(a.unregister)", "((not a.register) for 1s)");
        let mut engine = Engine::new(&[scenario(&rule)]).unwrap();
        told(&mut engine, &random_trace(random, 30, true));
        engine.observe(Observation::Tick(Time::from_nanos(10_000_000_000_000)));
        assert!(engine.finish()[0].steps < 200, "seed {seed}: {rule}");
    }
}

#[test]
fn a_silence_that_lasts_is_timed_from_the_end_of_such_a_gap() {
    let mut run = Run::new("ltl: [] !((not a.send) for 1s) or b.register");
    run.call("b", EventKind::Register);
    run.open_gap(1, publisher("a", "t"));
    run.wait(CENTURIES);
    run.close_gap(1, false);
    run.wait(999);
    assert_eq!(run.summary().violations, 0);
    run.wait(2);
    assert_eq!(run.summary().violations, 1);
}
