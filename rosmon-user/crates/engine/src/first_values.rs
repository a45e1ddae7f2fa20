//! Steps that came before the first value of a variable are judged again once it has come.
//!
//! A copy of the instance's monitor takes the same steps, with each first value standing for the
//! time before it. What the value was then is not known, so a step that fails in the copy is no
//! violation: it makes the property `blind`. The copy is dropped when both are in the same state.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use rosmon_event::Time;
use rosmon_spec::{Scalar, Term};
use serde::{Deserialize, Serialize};

use crate::expression::Test;
use crate::index_limits::IndexLimits;
use crate::logic::{Letter, Monitor, Verdict};
use crate::slot::Slot;
use crate::truth::{Cause, Truth};
use crate::variables::Variables;

/// Which of a `Monitor`'s methods was called.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    Step,
    Recall,
    Expire,
    Rewind,
}

#[derive(Clone, Serialize, Deserialize)]
struct HeldStep {
    call: Call,
    time: Time,
    events: Vec<Truth>,
    results: Vec<Truth>,
    /// The other variables of the tests that lack a value, as they were at this step.
    values: Vec<(Slot, Scalar)>,
    /// The results that some of those tests get, whatever the first value is.
    assumed: Vec<(usize, bool)>,
    /// The real monitor's verdict was unknown for lack of this variable.
    lacked: Option<Slot>,
}

/// A step whose real verdict was unknown, and which the copy does not pass either.
#[derive(Clone, Copy)]
pub struct Failure {
    pub time: Time,
    /// The variable that had no value.
    pub slot: Slot,
    /// Otherwise the value has still not come.
    pub is_violation: bool,
}

/// The steps that the copy has yet to take.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Backlog {
    steps: VecDeque<HeldStep>,
    /// The tests that some of them lack a result for.
    awaited: Vec<usize>,
    /// How many steps the copy has taken.
    taken: u64,
}

pub struct Replay {
    pub monitor: Box<dyn Monitor>,
    pub backlog: Backlog,
}

fn lacks_value(result: Truth) -> bool {
    matches!(result.cause(), Some(Cause::NoValueYet(_)))
}

impl Backlog {
    /// For a letter with so many events.
    pub fn is_sound(&self, events: usize, index_limits: IndexLimits) -> bool {
        let is_sound = |step: &HeldStep| {
            let slots = step.values.iter().map(|(slot, _)| *slot);
            (step.events.len(), step.results.len()) == (events, index_limits.tests)
                && (step.events.iter().chain(&step.results)).all(|it| index_limits.has_truth(*it))
                && slots
                    .chain(step.lacked)
                    .all(|it| it.index() < index_limits.slots)
        };
        self.steps.iter().all(is_sound) && self.awaited.iter().all(|it| *it < index_limits.tests)
    }
}

impl Replay {
    /// From the state before the first step that lacks a value.
    pub fn new(monitor: &dyn Monitor) -> Self {
        Self {
            monitor: monitor.duplicate(),
            backlog: Backlog::default(),
        }
    }

    /// Gives the held steps the result of each test whose first value has come. `results` are the present ones.
    pub fn fill(&mut self, tests: &[Test], results: &[Truth], variables: &mut Variables) {
        let Backlog { steps, awaited, .. } = &mut self.backlog;
        awaited.retain(|&index| {
            let test = &tests[index];
            if test.awaited_slot(results[index], variables).is_some() {
                return true;
            }
            let reads_key = test.has_part(&|part| matches!(part, Term::Event(_)));
            for step in steps.iter_mut().filter(|it| lacks_value(it.results[index])) {
                let assumed = step.assumed.iter().find(|(test, _)| *test == index);
                step.results[index] = match assumed {
                    Some(&(_, result)) => result.into(),
                    // The event's keys were not kept, so the step stays unjudged.
                    None if reads_key => Truth::unknown(Cause::BeforeAttach),
                    None => variables.with_values(&step.values, |variables| {
                        test.evaluate(variables, Cause::IllTyped(index as u32))
                    }),
                };
            }
            false
        });
    }

    /// Adds a call that the real monitor has just had. `unknown` is why its verdict was unknown.
    pub fn hold(
        &mut self,
        (call, time): (Call, Time),
        letter: Letter<'_>,
        unknown: Option<Cause>,
        assumed: &[(usize, bool)],
        tests: &[Test],
        variables: &Variables,
    ) {
        let (mut results, mut values) = (letter.tests.to_vec(), Vec::new());
        let mut first_awaited = None;
        let has_letter = matches!(call, Call::Step | Call::Recall);
        for (index, (test, result)) in tests.iter().zip(&mut results).enumerate() {
            match test.awaited_slot(*result, variables) {
                _ if !has_letter => *result = Truth::FALSE,
                None => {}
                Some(slot) => {
                    *result = Truth::unknown(Cause::NoValueYet(slot));
                    first_awaited.get_or_insert(slot);
                    let known = test.slots().iter();
                    values.extend(known.filter_map(|&it| Some((it, variables.exact_value(it)?))));
                    if !self.backlog.awaited.contains(&index) {
                        self.backlog.awaited.push(index);
                    }
                }
            }
        }
        self.backlog.steps.push_back(HeldStep {
            call,
            time,
            events: letter.events.to_vec(),
            results,
            values,
            assumed: assumed.to_vec(),
            lacked: match unknown {
                Some(Cause::NoValueYet(slot)) => Some(slot),
                Some(Cause::Gap) => first_awaited,
                _ => None,
            },
        });
    }

    pub fn is_waiting(&self) -> bool {
        !self.backlog.steps.is_empty()
    }

    /// Has the copy take the steps that lack nothing, or every step if it `may_wait` no longer.
    /// Returns the first failure, and whether the copy has passed the newest step.
    pub fn catch_up(&mut self, may_wait: bool) -> (Option<Failure>, bool) {
        let (mut failure, mut has_passed, mut verdicts) = (None, false, Vec::new());
        let is_ready =
            |it: &mut HeldStep| !may_wait || !it.results.iter().copied().any(lacks_value);
        while let Some(step) = self.backlog.steps.pop_front_if(is_ready) {
            self.take(&step, &mut verdicts);
            let is_violation = (verdicts.iter()).any(|it| matches!(it, Verdict::Reached { .. }));
            let still_lacked = verdicts.iter().find_map(|verdict| match verdict {
                Verdict::Unknown(Cause::NoValueYet(slot)) => Some(*slot),
                _ => None,
            });
            if let Some(lacked) = step
                .lacked
                .filter(|_| is_violation || still_lacked.is_some())
            {
                failure.get_or_insert(Failure {
                    time: step.time,
                    slot: still_lacked.filter(|_| !is_violation).unwrap_or(lacked),
                    is_violation,
                });
            }
            has_passed = verdicts.is_empty() && !self.is_waiting();
        }
        (failure, has_passed)
    }

    fn take(&mut self, step: &HeldStep, verdicts: &mut Vec<Verdict>) {
        let (monitor, time) = (&mut self.monitor, step.time);
        // The real monitor had no such deadline, so its verdict there was not unknown.
        if step.call != Call::Rewind && monitor.deadline().is_some_and(|due| due < time) {
            monitor.expire(time - Duration::from_nanos(1), verdicts);
        }
        verdicts.clear();
        let letter = Letter {
            events: &step.events,
            tests: &step.results,
            event: None,
        };
        match step.call {
            Call::Step => monitor.step(time, letter, verdicts),
            Call::Recall => monitor.recall(time, letter),
            Call::Expire => monitor.expire(time, verdicts),
            Call::Rewind => monitor.rewind(),
        }
        self.backlog.taken = self.backlog.taken.saturating_add(1);
    }

    /// Whether the states are worth comparing after this step. That is done ever more rarely.
    pub fn is_due_for_comparison(&self) -> bool {
        self.backlog.taken < 64 || self.backlog.taken.is_power_of_two()
    }

    /// Whether the copy has nothing more to tell than the `real` monitor.
    pub fn agrees_with(&self, real: &dyn Monitor, now: Time) -> bool {
        let hash = |monitor: &dyn Monitor| {
            let mut hasher = DefaultHasher::new();
            monitor.hash_state(now, &mut hasher);
            hasher.finish()
        };
        !self.is_waiting() && hash(&*self.monitor) == hash(real)
    }
}
