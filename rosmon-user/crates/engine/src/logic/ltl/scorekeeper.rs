//! How hard a rule has been put to the test: how often its premise held, and by what margin it did.

use std::rc::Rc;

use rosmon_event::Time;

use super::margin::{Letters, Robustness, Score};
use super::program::{Program, Scratch};
use crate::expression::Test;
use crate::logic::{Letter, Stride};
use crate::notice::Margin;
use crate::truth::Truth;

/// The difference of two decimals is not quite a decimal, so it is cut to so many digits.
const DIGITS: usize = 10;

/// One serves all of a rule's monitors. Like the summary's counts, it is in no checkpoint.
pub struct Scorekeeper {
    program: Rc<Program>,
    /// One for each premise.
    triggers: Vec<u64>,
    /// It has no grace period, or a step has come after that.
    pub has_begun: bool,
    robustness: Option<Robustness>,
}

impl Scorekeeper {
    /// `None` if there is nothing to keep.
    pub(super) fn of(program: &Rc<Program>, tests: &[Test]) -> Option<Self> {
        let keeper = Self {
            program: Rc::clone(program),
            triggers: vec![0; program.premises.len()],
            has_begun: program.grace.is_none(),
            robustness: Robustness::of(program, tests),
        };
        (keeper.robustness.is_some() || !keeper.triggers.is_empty() || !keeper.has_begun)
            .then_some(keeper)
    }

    /// Straight after a step of a monitor that gives verdicts.
    #[inline]
    pub fn take_step(&mut self, now: Time, tests: &[Test]) {
        let program = &*self.program;
        let truths = &program.scratch.borrow().truths[..];
        if program.grace.is_none_or(|it| truths[it] == Truth::TRUE) {
            self.has_begun = true;
            for (count, premise) in self.triggers.iter_mut().zip(&program.premises) {
                *count += u64::from(truths[*premise] == Truth::TRUE);
            }
        }
        let letters = Letters { truths, tests };
        if (self.robustness.as_ref()).is_some_and(|it| it.may_change(letters)) {
            self.robustness.take_if(|it| !it.take(letters, now));
        }
    }

    /// Straight after a stride, of a rule with no grace period. `measure` has the tests run as of one of its steps.
    /// `nearer` gives the steps in which one of them is nearer to its limit than a distance.
    pub fn take_stride(
        &mut self,
        stride: Stride<'_>,
        tests: &[Test],
        (measure, nearer): (impl Fn(usize), impl Fn(f64) -> u64),
    ) {
        let program = &*self.program;
        let Scratch {
            truths, foresight, ..
        } = &mut *program.scratch.borrow_mut();
        for (count, premise) in self.triggers.iter_mut().zip(&program.premises) {
            *count += u64::from((foresight.gates[*premise] & stride.all()).count_ones());
        }
        let may_change = |it: &Robustness| it.steps_that_may_change(&foresight.gates, &nearer);
        let mut steps = self.robustness.as_ref().map_or(0, may_change) & stride.all();
        while steps != 0 {
            let step = steps.trailing_zeros() as usize;
            steps &= steps - 1;
            for (truth, word) in truths.iter_mut().zip(&foresight.gates) {
                *truth = Truth::from(word >> step & 1 == 1);
            }
            measure(step);
            (self.robustness).take_if(|it| !it.take(Letters { truths, tests }, stride.times[step]));
        }
    }

    /// Whether its margin can be taken between steps.
    pub fn can_sample(&self) -> bool {
        let program = &self.program;
        self.robustness.is_some()
            && program.is_memoryless()
            && program.repeats
            && !program.has_parameters
    }

    /// The comparisons have just been run, in a moment that is no step.
    pub fn take_sample(&mut self, now: Time, letter: Letter<'_>, tests: &[Test]) {
        let truths = &mut self.program.scratch.borrow_mut().truths[..];
        for (index, gate) in self.program.circuit.gates.iter().enumerate() {
            truths[index] = gate.stateless_truth(letter, truths);
        }
        let letters = Letters { truths, tests };
        self.robustness.take_if(|it| !it.take(letters, now));
    }

    /// Steps may have passed unseen since `last`, or the clock has jumped from there.
    pub fn allow_for_unseen(&mut self, last: Time, now: Time) {
        self.robustness
            .take_if(|it| !it.allow_for_unseen(last, now));
    }

    /// The run goes on from a checkpoint, which has not kept the steps before it.
    pub fn resume(&mut self, has_stepped: bool, now: Time) {
        self.robustness
            .take_if(|_| has_stepped && !self.program.repeats);
        self.allow_for_unseen(now, now);
    }

    /// Of the premise that has held least often.
    pub fn triggers(&self) -> Option<u64> {
        self.triggers.iter().copied().min()
    }

    pub fn margin(&self, now: Time, is_finished: bool, is_violated: bool) -> Option<Margin> {
        let Score { value, time } = self
            .robustness
            .as_ref()?
            .least(now, is_finished && !is_violated);
        // The monitor knows more of what a gap may hide, and of what came before the attach.
        let is_credible = value < f64::INFINITY && (is_violated || value >= 0.0);
        let value: f64 = format!("{value:.0$e}", DIGITS - 1).parse().ok()?;
        is_credible.then_some(Margin {
            // Adding zero drops the sign of -0.
            value: value + 0.0,
            time: Some(time).filter(|it| *it != Time::MIN),
        })
    }
}
