//! Seeded random rules and traces, verdict by verdict against the definitions.

use std::collections::HashMap;

use fastrand::Rng;

use super::definitions::Definition;
use super::random::{self, Generator};
use super::*;
use crate::logic::MonitorStatus;

const TRACES: usize = 4;
const STEPS: usize = 12;

/// With the number of symbols; the ere's definition tries every continuation.
const LOGICS: [(Generator, usize); 3] = [(random::fsm, 3), (random::ere, 2), (random::cfg, 3)];

/// Calls `check` with a new monitor and the definition of each random rule.
fn for_each_trace(
    logic: usize,
    rules: u64,
    mut check: impl FnMut(&mut Rng, Run, &mut Definition<'_>, &str),
) {
    let (generate, symbols) = LOGICS[logic];
    for seed in 0..rules {
        let rng = &mut Rng::with_seed(seed);
        let (language, handlers) = (generate(rng, symbols), random::handlers(rng));
        let case = format!("seed {seed}: {language:?}");
        let new = Run::new(&language, symbols, &handlers).expect(&case);
        let mut definition = Definition::new(&language, symbols, &handlers);
        for _ in 0..TRACES {
            definition.restart();
            check(rng, new.duplicate(), &mut definition, &case);
        }
    }
}

fn reached(occasion: Occasion) -> Verdict {
    Verdict::Reached {
        occasion,
        time: Time::default(),
        count: 1,
        by_nan: false,
    }
}

fn agrees_when_all_is_seen(logic: usize, rules: u64) {
    let (mut fails, mut others, mut capped) = (0, 0, 0);
    for_each_trace(logic, rules, |rng, mut run, definition, case| {
        let trace: Vec<_> = (0..STEPS).map(|_| random::step(rng, run.symbols)).collect();
        for (index, step) in trace.iter().enumerate() {
            let occasions: Vec<_> = step.iter().filter_map(|&it| definition.read(it)).collect();
            let expected: Vec<_> = occasions.iter().copied().map(reached).collect();
            let verdicts = run.step(&run.events(step));
            if verdicts.contains(&Verdict::Unknown(Cause::TooMuchState)) {
                capped += 1;
                break;
            }
            assert_eq!(verdicts, expected, "step {index} of {trace:?}, {case}");
            assert_eq!(
                run.monitor.status() == MonitorStatus::Finished,
                definition.has_ended,
                "{case}"
            );
            fails += occasions.iter().filter(|it| **it == Occasion::Fail).count();
            others += occasions.iter().filter(|it| **it != Occasion::Fail).count();
        }
    });
    assert!(
        fails > 1000 && others > 1000,
        "{fails} fails, {others} others"
    );
    // A few wildly ambiguous grammars have too many parses even of a short word.
    assert!(
        capped * 1000 < rules as usize * TRACES,
        "{capped} traces reached a cap"
    );
}

#[test]
fn fsm_agrees_with_its_definition() {
    agrees_when_all_is_seen(0, 1000);
}

#[test]
fn ere_agrees_with_its_definition() {
    agrees_when_all_is_seen(1, 1000);
}

#[test]
fn cfg_agrees_with_its_definition() {
    agrees_when_all_is_seen(2, 2000);
}

/// The definition reads the true word; the monitor misses or doubts parts of it.
#[test]
fn what_is_unseen_never_makes_or_hides_a_verdict() {
    for logic in 0..LOGICS.len() {
        let (mut certain, mut unknown) = (0, 0);
        for_each_trace(logic, 200, |rng, mut run, definition, case| {
            let mut has_doubted = false;
            for _ in 0..STEPS {
                if rng.u8(..8) == 0 {
                    let hidden = random::step(rng, run.symbols);
                    for _ in 0..rng.u8(..4) {
                        rng.choice(&hidden).map(|&symbol| definition.read(symbol));
                    }
                    run.miss(&hidden, Cause::Gap);
                    has_doubted = true;
                }
                let step = random::step(rng, run.symbols);
                let mut events = run.events(&step);
                if rng.u8(..8) == 0 {
                    events[rng.usize(..run.symbols)] = Truth::unknown(Cause::Gap);
                    has_doubted = true;
                }
                let truth: Vec<_> = step
                    .iter()
                    .filter_map(|&it| definition.read(it))
                    .map(reached)
                    .collect();
                let mut verdicts = run.step(&events);
                let is_unknown = verdicts
                    .pop_if(|it| matches!(it, Verdict::Unknown(_)))
                    .is_some();
                assert!(has_doubted || !is_unknown, "{case}");
                if run.monitor.status() == MonitorStatus::Finished {
                    // The one fail may have come earlier, and be certain only now.
                    assert!(definition.has_ended, "{case}");
                    assert_eq!(verdicts.pop(), Some(reached(Occasion::Fail)), "{case}");
                    break;
                }
                let mut true_ones = truth.iter();
                assert!(
                    verdicts.iter().all(|it| true_ones.any(|own| own == it)),
                    "made up, {case}"
                );
                assert!(is_unknown || verdicts == truth, "hidden, {case}");
                certain += if has_doubted { verdicts.len() } else { 0 };
                unknown += usize::from(is_unknown);
            }
        });
        assert!(
            certain > 300 && unknown > 300,
            "{certain} certain, {unknown} unknown"
        );
    }
}

#[test]
fn monitors_that_hash_alike_behave_alike() {
    for logic in 0..LOGICS.len() {
        let mut meetings = 0;
        for_each_trace(logic, 40, |rng, mut run, _, case| {
            let probe: Vec<_> = (0..STEPS)
                .map(|_| run.events(&random::step(rng, run.symbols)))
                .collect();
            let (fresh, mut behaviours) = (run.hash(), HashMap::new());
            for _ in 0..STEPS {
                let mut copy = run.duplicate();
                let behaviour: Vec<_> = probe.iter().map(|events| copy.step(events)).collect();
                if let Some(earlier) = behaviours.insert(run.hash(), behaviour.clone()) {
                    assert_eq!(earlier, behaviour, "{case}");
                    meetings += 1;
                }
                assert_eq!(
                    run.monitor.status() == MonitorStatus::Fresh,
                    run.hash() == fresh,
                    "{case}"
                );
                run.step(&run.events(&random::step(rng, run.symbols)));
            }
        });
        assert!(meetings > 400, "{meetings}");
    }
}
