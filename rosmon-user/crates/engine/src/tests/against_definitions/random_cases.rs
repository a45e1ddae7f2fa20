//! Seeded random rules and traces.

use std::collections::HashMap;

use fastrand::Rng;

use super::driver::{Atoms, Driver, SECOND, truth_values};
use super::formula::{Dialect, Tree};
use super::lassos::agreed_verdict;
use super::naive::{FALSE, Judgement, NAN, Rule, Step, TRUE, Verdicts};
use crate::truth::{Cause, Truth};

const EVERYTHING: Dialect = Dialect {
    has_past: true,
    has_future: true,
    has_bounds: true,
    atoms: 3,
};
/// Past the last step of any trace.
const END: i64 = 45;

fn random_rule(random: &mut Rng, dialect: Dialect) -> Rule {
    let depth = random.u32(1..4);
    Rule {
        tree: Tree::random(random, depth, dialect),
        always: random.u8(..4) > 0,
        violation_resets: random.u8(..4) == 0,
        validation: random.bool().then(|| random.u8(..4) == 0),
    }
}

fn any_rule(random: &mut Rng) -> Rule {
    let dialect = Dialect {
        has_future: random.u8(..4) > 0,
        has_bounds: random.u8(..5) > 0,
        ..EVERYTHING
    };
    random_rule(random, dialect)
}

/// Steps often share a time, and often fall exactly on a bound.
fn random_trace(random: &mut Rng, has_nan: bool) -> Vec<Step> {
    let (mut time, odds) = (0, [(); 3].map(|()| random.u8(1..8)));
    let step = |_| {
        time += random.i64(0..7) / 2;
        let mut atoms = odds.map(|odds| if random.u8(..8) < odds { TRUE } else { FALSE });
        if has_nan && random.u8(..6) == 0 {
            atoms[2] = NAN;
        }
        Step {
            time,
            atoms,
            is_hidden: false,
        }
    };
    (0..12).map(step).collect()
}

/// Its verdict can come before any step has refuted it.
fn looks_at_continuations(rule: &Rule) -> bool {
    !rule.always && rule.tree.has_untimed_future()
}

#[test]
fn every_verdict_has_the_time_and_count_that_the_definitions_give() {
    let (mut verdicts, mut between_steps) = (0, 0);
    for seed in 0..10_000 {
        let random = &mut Rng::with_seed(seed);
        let (rule, trace) = (any_rule(random), random_trace(random, seed % 3 == 0));
        if looks_at_continuations(&rule) {
            continue;
        }
        let mut driver = Driver::new(&rule.text());
        let found = driver.play(&trace, END);
        assert_eq!(
            found,
            rule.verdicts(&trace, END, true),
            "seed {seed}: {}\n{trace:?}",
            rule.text()
        );
        assert_eq!(driver.unknowns(), [], "seed {seed}");
        verdicts += found.len();
        between_steps += found
            .iter()
            .filter(|(time, _)| trace.iter().all(|step| step.time != *time))
            .count();
    }
    assert!(
        verdicts > 50_000 && between_steps > 3000,
        "{verdicts} {between_steps}"
    );
}

#[test]
fn one_untimed_verdict_comes_as_soon_as_every_continuation_agrees() {
    let mut early = 0;
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let dialect = Dialect {
            has_past: false,
            has_bounds: false,
            atoms: 2,
            ..EVERYTHING
        };
        let resets = seed % 8 == 0;
        let tree = Tree::random(random, 3, dialect);
        let rule = Rule {
            tree,
            always: false,
            violation_resets: resets,
            validation: Some(resets),
        };
        let (trace, mut start, mut expected) = (random_trace(random, false), 0, Vec::new());
        for (last, step) in trace.iter().enumerate() {
            if let Some(verdict) = agreed_verdict(&rule.tree, &trace[start..=last]) {
                expected.push((step.time, verdict));
                start = last + 1;
                if !resets {
                    break;
                }
            }
        }
        expected.sort_unstable();
        let found = Driver::new(&rule.text()).play(&trace, END);
        assert_eq!(found, expected, "seed {seed}: {}\n{trace:?}", rule.text());
        early += usize::from(found != rule.verdicts(&trace, END, false));
    }
    assert!(early > 100, "{early}");
}

#[test]
fn with_past_operators_inside_one_verdict_is_never_late_or_contradicted() {
    let mut decided = 0;
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let tree = Tree::random(
            random,
            3,
            Dialect {
                has_bounds: false,
                ..EVERYTHING
            },
        );
        let rule = Rule {
            tree,
            always: false,
            violation_resets: false,
            validation: Some(false),
        };
        let trace = random_trace(random, false);
        let found = Driver::new(&rule.text()).play(&trace, END);
        if let [(latest, expected)] = rule.verdicts(&trace, END, false)[..] {
            let agrees =
                matches!(found[..], [(time, verdict)] if time <= latest && verdict == expected);
            assert!(agrees, "seed {seed}: {} gave {found:?}", rule.text());
            decided += 1;
        }
    }
    assert!(decided > 2000, "{decided}");
}

/// Plays the trace with some truths unknown, and with gaps in which steps may be left out.
fn play_blurred(driver: &mut Driver, trace: &mut [Step], has_gaps: bool, random: &mut Rng) {
    let (unknown, mut hidden) = (Truth::unknown(Cause::Gap), Vec::<Atoms>::new());
    let covers = |kind: &Atoms, atoms: Atoms| {
        kind.iter()
            .zip(atoms)
            .all(|(may, is)| *may == unknown || *may == is)
    };
    for step in trace {
        if has_gaps && random.u8(..if hidden.is_empty() { 8 } else { 2 }) == 0 {
            let kinds = if hidden.is_empty() {
                random.usize(1..3)
            } else {
                0
            };
            let mut event = || [unknown, Truth::FALSE, Truth::TRUE][random.usize(..3)];
            hidden = (0..kinds).map(|_| [event(), event(), unknown]).collect();
            driver.hide(step.time * SECOND, &hidden);
        }
        step.is_hidden =
            hidden.iter().any(|kind| covers(kind, truth_values(step))) && random.u8(..4) > 0;
        if !step.is_hidden {
            let blurred =
                truth_values(step).map(|truth| if random.u8(..20) == 0 { unknown } else { truth });
            driver.step(step.time * SECOND, blurred);
        }
    }
    driver.hide(40 * SECOND, &[]);
    driver.run_to(END * SECOND + 1);
}

/// Whether each verdict given can be paired with a true one that came no later.
fn are_borne_out(given: &Verdicts, truth: &Verdicts) -> bool {
    given.iter().all(|&(time, verdict)| {
        let is_alike =
            |other| (other == Judgement::Validation) == (verdict == Judgement::Validation);
        let by_then = |verdicts: &Verdicts| {
            verdicts
                .iter()
                .filter(|it| it.0 <= time && is_alike(it.1))
                .count()
        };
        by_then(given) <= by_then(truth)
    })
}

#[test]
fn a_verdict_given_despite_unknowns_and_gaps_is_true_and_none_is_lost_in_silence() {
    let (mut after_a_loss, mut unaffected) = (0, 0);
    for seed in 0..5000 {
        let random = &mut Rng::with_seed(seed);
        let (rule, has_gaps) = (any_rule(random), seed % 4 > 0);
        let mut trace = random_trace(random, seed % 3 == 0 && !looks_at_continuations(&rule));
        let mut driver = Driver::new(&rule.text());
        // When a clock step would have come is itself unknown.
        driver.has_clock_steps = false;
        play_blurred(&mut driver, &mut trace, has_gaps, random);
        let truth = if looks_at_continuations(&rule) {
            let mut sighted = Driver::new(&rule.text());
            sighted.has_clock_steps = false;
            sighted.play(&trace, END)
        } else {
            rule.verdicts(&trace, END, false)
        };
        let given = driver.verdicts();
        let context = || {
            format!(
                "seed {seed}: {}\n{trace:?}\n{given:?}\n{truth:?}",
                rule.text()
            )
        };
        assert!(are_borne_out(&given, &truth), "{}", context());
        if !has_gaps && driver.unknowns().is_empty() {
            assert!(are_borne_out(&truth, &given), "{}", context());
            unaffected += given.len();
        }
        if let Some(loss) = trace.iter().find(|step| step.is_hidden) {
            after_a_loss += given.iter().filter(|(time, _)| *time > loss.time).count();
        }
    }
    assert!(
        after_a_loss > 2000 && unaffected > 2000,
        "{after_a_loss} {unaffected}"
    );
}

#[test]
fn states_that_hash_alike_behave_alike_at_any_time() {
    let mut meetings = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let (text, sequel) = (any_rule(random).text(), random_trace(random, false));
        let mut futures = HashMap::new();
        for _ in 0..12 {
            let (mut driver, prelude) = (Driver::new(&text), random_trace(random, false));
            let prelude = &prelude[..random.usize(1..6)];
            let now = prelude[prelude.len() - 1].time + 1;
            driver.play(prelude, now - 1);
            driver.run_to(now * SECOND);
            let hash = driver.hash();
            driver.verdicts.clear();
            // The first step comes at once, so that no clock step reads the prelude's comparison.
            let later = |step: &Step| Step {
                time: step.time - sequel[0].time + now,
                ..*step
            };
            let verdicts = driver.play(&sequel.iter().map(later).collect::<Vec<_>>(), now + END);
            let mut future: Verdicts = verdicts
                .iter()
                .map(|(time, verdict)| (time - now, *verdict))
                .collect();
            future.dedup();
            if let Some(earlier) = futures.insert(hash, future.clone()) {
                assert_eq!(earlier, future, "seed {seed}: {text}");
                meetings += 1;
            }
        }
    }
    assert!(meetings > 2000, "{meetings}");
}
