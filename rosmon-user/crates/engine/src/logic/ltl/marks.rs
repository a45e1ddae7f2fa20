//! The steps that each past operator may have to name in an explanation.

use rosmon_event::{Event, Time};
use serde::{Deserialize, Serialize};

use super::circuit::{Circuit, Operator};
use crate::explanation::Mark;
use crate::logic::Stride;
use crate::truth::Truth;

/// Of `held S start`. For `(*)`, `last` is the present step and `first` the one before.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OperatorMarks {
    /// The first `start` since which `held` has surely held.
    pub first: Mark,
    /// The last `start` that was seen.
    pub last: Mark,
    /// Where `held` first failed after the last `start` that there may have been.
    pub broke: Mark,
    pub may_have_started: bool,
}

/// Where the marks begin.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Horizon {
    #[default]
    Start,
    Reset(Time),
    /// The clock has jumped, and the windows have been emptied.
    Jump,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Marks {
    /// As `Circuit::operators` gives them.
    pub operators: Box<[OperatorMarks]>,
    pub horizon: Horizon,
    /// A `RESET` clears them only at the next step, so that its own verdict can be explained.
    pub reset: Option<Time>,
}

/// A NaN counts as both true and false, since it violates either way.
fn is(truth_value: Truth, truth: bool) -> bool {
    truth_value == truth.into() || truth_value == Truth::NAN
}

impl OperatorMarks {
    /// Whether a step in which `start` is false leaves them as they are.
    pub fn are_kept_by(&self, held: Truth) -> bool {
        held == Truth::TRUE
            || self.first.get().is_none() && (!self.may_have_started || self.broke.get().is_some())
    }

    fn doubt(&mut self, held: Truth, start: Truth) {
        if held != Truth::TRUE {
            self.first.unset();
        }
        if start != Truth::FALSE {
            self.broke.unset();
            self.may_have_started = true;
        }
    }
}

impl Marks {
    pub fn new(circuit: &Circuit) -> Self {
        let operators = circuit.operators().map(|_| OperatorMarks::default());
        Self {
            operators: operators.collect(),
            horizon: Horizon::Start,
            reset: None,
        }
    }

    #[inline]
    fn apply_reset(&mut self) {
        if let Some(time) = self.reset {
            self.reset = None;
            self.operators.fill(OperatorMarks::default());
            self.horizon = Horizon::Reset(time);
        }
    }

    /// `truths` are the gates' at this step.
    #[inline]
    pub fn take(
        &mut self,
        circuit: &Circuit,
        truths: &[Truth],
        time: Time,
        event: Option<&Event<'_>>,
    ) {
        self.apply_reset();
        for (marks, operator) in self.operators.iter_mut().zip(circuit.operators()) {
            let Operator::Since { held, start } = operator else {
                std::mem::swap(&mut marks.first, &mut marks.last);
                marks.last.set(time, event);
                continue;
            };
            let (held, start) = (truths[held], truths[start]);
            if (held, start) == (Truth::TRUE, Truth::FALSE) {
                continue;
            }
            if is(held, false) && marks.may_have_started && marks.broke.get().is_none() {
                marks.broke.set(time, event);
            }
            marks.doubt(held, start);
            if is(start, true) {
                marks.last.set(time, event);
                if marks.first.get().is_none() {
                    marks.first.set(time, event);
                }
            }
        }
    }

    /// As `take` for each step. `gates` have a bit for each.
    pub fn take_stride(&mut self, circuit: &Circuit, gates: &[u64], stride: Stride<'_>) {
        self.apply_reset();
        let mark =
            |mark: &mut Mark, step: u32| mark.set(stride.times[step as usize], Some(stride.event));
        let mark_first = |own: &mut Mark, steps: u64| {
            if steps != 0 && own.get().is_none() {
                mark(own, steps.trailing_zeros());
            }
        };
        for (marks, operator) in self.operators.iter_mut().zip(circuit.operators()) {
            let Operator::Since { held, start } = operator else {
                let steps = stride.times.len() as u32;
                for step in steps.saturating_sub(2)..steps {
                    std::mem::swap(&mut marks.first, &mut marks.last);
                    mark(&mut marks.last, step);
                }
                continue;
            };
            let [mut breaks, mut starts] = [!gates[held], gates[start]].map(|it| it & stride.all());
            let last_start = starts.checked_ilog2();
            if let Some(last_break) = breaks.checked_ilog2() {
                marks.first.unset();
                starts &= u64::MAX << last_break;
            }
            mark_first(&mut marks.first, starts);
            if let Some(step) = last_start {
                mark(&mut marks.last, step);
                marks.broke.unset();
                marks.may_have_started = true;
                breaks &= u64::MAX << step << 1;
            }
            if marks.may_have_started {
                mark_first(&mut marks.broke, breaks);
            }
        }
    }

    /// Steps with these truths may have passed unseen.
    pub fn allow_for(&mut self, circuit: &Circuit, truths: &[Truth]) {
        self.apply_reset();
        for (marks, operator) in self.operators.iter_mut().zip(circuit.operators()) {
            if let Operator::Since { held, start } = operator {
                marks.doubt(truths[held], truths[start]);
            }
        }
    }

    pub fn rewind(&mut self, circuit: &Circuit) {
        self.apply_reset();
        if !circuit.windows.is_empty() {
            self.operators[circuit.registers.len()..].fill(OperatorMarks::default());
            self.horizon = Horizon::Jump;
        }
    }
}
