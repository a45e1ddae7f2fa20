//! Exhaustive searches of a monitor's states. They allow more than real events
//! can do, so what holds of all their traces holds of all real ones.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::Hasher;
use std::sync::Arc;

use rosmon_engine::{Compiled, MonitorStatus};
use rosmon_event::Time;
use rosmon_spec::{Formula, Occasion, Property, Rule};

use super::budget::Budget;
use super::letters::{Choices, Letters, stand_in, weigh};
use super::parts;

/// How far to look for a step by which every trace has failed.
const MAX_STEPS_TO_FAILURE: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    NeverViolated { can_be_pending: bool },
    AlwaysViolated { by_step: u64 },
}

pub fn prove(original: &Compiled<'_>, mut budget: Budget) -> Option<Proof> {
    let property = without_time(original.property)?;
    let is_timed = property.rule != original.property.rule;
    let recompiled = is_timed
        .then(|| Compiled::new(&property))
        .transpose()
        .ok()?;
    let compiled = recompiled.as_ref().unwrap_or(original);
    let step_cost = 10 + 2 * parts::subformulas(&property.rule).len();
    let with_idle = is_timed || !compiled.comparisons.is_empty() || !property.parameters.is_empty();
    let letters = Letters::of(
        compiled,
        Choices {
            with_nan: true,
            with_idle,
        },
    )?;
    never_violated(compiled, &letters, step_cost, &mut budget).or_else(|| {
        // `[] !crashed` fails at each of its steps, yet is sound, for there need be none.
        let with_idle =
            !matches!(property.rule, Rule::Words(_)) || !compiled.comparisons.is_empty();
        let letters = Letters::of(
            compiled,
            Choices {
                with_nan: true,
                with_idle,
            },
        )?;
        always_violated(compiled, &letters, step_cost, &mut budget)
    })
}

fn never_violated(
    compiled: &Compiled<'_>,
    letters: &Letters,
    step_cost: usize,
    budget: &mut Budget,
) -> Option<Proof> {
    let time = Time::default();
    let mut seen = HashSet::from([weigh(&*compiled.monitor, time).finish()]);
    let mut waiting = VecDeque::from([compiled.monitor.duplicate()]);
    let mut can_be_pending = false;
    while let Some(monitor) = waiting.pop_front() {
        can_be_pending |= monitor.status() == MonitorStatus::Pending;
        if monitor.status() == MonitorStatus::Finished {
            continue;
        }
        for letter in &letters.all {
            let (next, verdict) = letters.step(&*monitor, time, letter);
            let state = weigh(&*next, time);
            if verdict.is_some() || !budget.spend(step_cost + state.work_per_step()) {
                return None;
            }
            if seen.insert(state.finish()) {
                waiting.push_back(next);
            }
        }
    }
    Some(Proof::NeverViolated { can_be_pending })
}

fn always_violated(
    compiled: &Compiled<'_>,
    letters: &Letters,
    step_cost: usize,
    budget: &mut Budget,
) -> Option<Proof> {
    let time = Time::default();
    // A language of short words is meant to fail on what follows them, and a match is asked for.
    let is_words = matches!(compiled.property.rule, Rule::Words(_));
    let mut survivors = BTreeMap::from([(0, compiled.monitor.duplicate())]);
    for by_step in 1..=if is_words { 1 } else { MAX_STEPS_TO_FAILURE } {
        for monitor in std::mem::take(&mut survivors).into_values() {
            for letter in &letters.all {
                if monitor.status() == MonitorStatus::Finished || !budget.spend(step_cost) {
                    return None;
                }
                let (next, verdict) = letters.step(&*monitor, time, letter);
                if !matches!(verdict, Some(Occasion::Violation | Occasion::Fail)) {
                    let state = weigh(&*next, time);
                    budget.spend(state.work_per_step());
                    survivors.insert(state.finish(), next);
                }
            }
        }
        if survivors.is_empty() {
            return Some(Proof::AlwaysViolated { by_step });
        }
    }
    None
}

/// The property with a free condition in place of each timed subformula, which
/// covers all that time could do. `None` where that might hide a violation.
fn without_time(property: &Property) -> Option<Property> {
    let is_future = |it: &Formula| matches!(it, Formula::Future(..) | Formula::Until(..));
    let mut untimed = property.clone();
    let mut replaced = Vec::new();
    if let Rule::Always(formula) | Rule::Initially(formula) = &mut untimed.rule {
        replace_timed(formula, &mut replaced);
    }
    // A deadline gives its verdict later than a free condition would, and between steps.
    let had_deadline = replaced.into_iter().any(|it| {
        parts::subformulas(&Rule::Always(it))
            .into_iter()
            .any(is_future)
    });
    let is_plain = matches!(untimed.rule, Rule::Always(_))
        && !parts::subformulas(&untimed.rule).into_iter().any(is_future);
    (!had_deadline || is_plain).then_some(untimed)
}

fn replace_timed(formula: &mut Formula, replaced: &mut Vec<Formula>) {
    if !parts::limits(formula).is_empty() {
        let free = Formula::Occurs(Arc::new(stand_in(replaced.len())));
        return replaced.push(std::mem::replace(formula, free));
    }
    match formula {
        Formula::Constant(_) | Formula::Occurs(_) | Formula::Compare(_) => {}
        Formula::Not(only)
        | Formula::Past(_, _, only)
        | Formula::Lasted(_, only)
        | Formula::Future(_, _, only) => replace_timed(only, replaced),
        Formula::Connect(_, left, right)
        | Formula::Since(_, left, right)
        | Formula::Until(_, _, left, right) => {
            replace_timed(left, replaced);
            replace_timed(right, replaced);
        }
    }
}
