//! What one monitor remembers of the past, and how a step or a gap changes that.

use rosmon_event::Time;
use rosmon_spec::Bounds;
use serde::{Deserialize, Serialize};

use super::circuit::{Circuit, Gate, Operator, TimedOperator};
use super::window::{Span, Window};
use crate::index_limits::IndexLimits;
use crate::logic::Letter;
use crate::truth::{Cause, Truth};

/// When a step came.
#[derive(Clone, Copy)]
pub enum Moment {
    At(Time),
    /// It is reported at this time, but came at an unknown earlier one.
    Before(Time, Cause),
    /// Any number of such steps may have come in this span.
    Perhaps(Span, Cause),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Past {
    pub registers: Box<[Truth]>,
    pub windows: Box<[Window]>,
    /// When a `for` will have lasted long enough.
    pub alarm: Option<Time>,
    /// An alarm for which a gap has left no cause. It waits for the gap to close, for
    /// its step would only set another of the kind, and so on for as long as the gap lasts.
    pub idle_alarm: Option<Time>,
}

impl Past {
    pub fn new(circuit: &Circuit) -> Self {
        Self {
            registers: vec![Truth::FALSE; circuit.registers.len()].into(),
            windows: vec![Window::default(); circuit.windows.len()].into(),
            alarm: None,
            idle_alarm: None,
        }
    }

    pub fn is_sound(&self, circuit: &Circuit, index_limits: IndexLimits) -> bool {
        self.registers.len() == circuit.registers.len()
            && self.windows.len() == circuit.windows.len()
            && self.registers.iter().all(|it| index_limits.has_truth(*it))
            && self.windows.iter().all(|it| it.is_sound(index_limits))
    }

    /// Takes in a step, and leaves every gate's truth in `truths`. For
    /// `Moment::Perhaps`, says whether the memory widened.
    #[inline(always)]
    pub fn take(
        &mut self,
        circuit: &Circuit,
        moment: Moment,
        letter: Letter<'_>,
        truths: &mut [Truth],
    ) -> bool {
        let mut has_widened = false;
        for (index, gate) in circuit.gates.iter().enumerate() {
            truths[index] = match *gate {
                Gate::Register(register) => {
                    let before = self.registers[register];
                    let (truth, mut after) = match circuit.registers[register] {
                        Operator::Previous(operand) => (before, truths[operand]),
                        Operator::Since { held, start } => {
                            let truth = truths[start].or(truths[held].and(before));
                            (truth, truth)
                        }
                    };
                    if let Moment::Perhaps(_, cause) = moment {
                        after = before.either(after, cause);
                        has_widened |= after != before;
                    }
                    self.registers[register] = after;
                    truth
                }
                Gate::Window(window) => {
                    let (timed, window) = (&circuit.windows[window], &mut self.windows[window]);
                    match moment {
                        Moment::At(time) => match timed.operator {
                            Operator::Since { held, start }
                                if let Some(truth) = window.step_plainly(
                                    time,
                                    &timed.bounds,
                                    truths[held],
                                    truths[start],
                                ) =>
                            {
                                truth.into()
                            }
                            _ => step_window(window, *timed, time, None, truths),
                        },
                        Moment::Before(time, cause) => {
                            step_window(window, *timed, time, Some(cause), truths)
                        }
                        Moment::Perhaps(during, cause) => {
                            widen_window(window, *timed, during, cause, truths, &mut has_widened)
                        }
                    }
                }
                gate => gate.stateless_truth(letter, truths),
            };
        }
        if let Moment::At(time) | Moment::Before(time, _) = moment
            && circuit.wakes
        {
            self.set_alarm(circuit, time);
        }
        has_widened
    }

    /// Whether it is cheap to copy for each stride.
    pub fn is_small(&self) -> bool {
        self.windows.iter().all(Window::is_small)
    }

    /// From one of the same rule, into the room that it has.
    pub fn copy_memory(&mut self, other: &Self) {
        self.registers.copy_from_slice(&other.registers);
        for (own, theirs) in self.windows.iter_mut().zip(&other.windows) {
            own.copy_from(theirs);
        }
    }

    /// For each `for`, when it next turns true.
    pub fn next_starts(&self, circuit: &Circuit, now: Time) -> impl Iterator<Item = Option<Time>> {
        let windows = self.windows.iter().zip(&circuit.windows);
        windows
            .filter(|(_, timed)| timed.wakes)
            .map(move |(window, _)| window.next_start(now))
    }

    pub fn set_alarm(&mut self, circuit: &Circuit, now: Time) {
        (self.alarm, self.idle_alarm) = (self.next_starts(circuit, now).flatten().min(), None);
    }

    /// Hidden steps have been allowed for since `now`, when `next_starts` gave `earlier`.
    pub fn review_alarm(&mut self, circuit: &Circuit, now: Time, earlier: &[Option<Time>]) {
        if let Some(alarm) = self.alarm.filter(|alarm| *alarm > now) {
            let starts = self.next_starts(circuit, now).zip(earlier);
            let kept = starts.filter_map(|(start, earlier)| {
                start.filter(|it| start == *earlier && *it >= alarm)
            });
            self.alarm = kept.min();
            if self.alarm != Some(alarm) {
                self.idle_alarm.get_or_insert(alarm);
            }
        }
    }

    /// Outside a gap.
    pub fn next_alarm(&self) -> Option<Time> {
        self.idle_alarm.or(self.alarm)
    }

    pub fn reset(&mut self) {
        self.registers.fill(Truth::FALSE);
        self.forget_times();
    }

    /// It may have been reset. Says whether the memory widened.
    pub fn doubt(&mut self, now: Time, cause: Cause) -> bool {
        let mut has_widened = false;
        for register in &mut self.registers {
            let after = register.either(Truth::FALSE, cause);
            has_widened |= std::mem::replace(register, after) != after;
        }
        for window in &mut self.windows {
            has_widened |= window.widen(
                Span::instant(now),
                Bounds::default(),
                Truth::FALSE,
                Truth::FALSE,
                cause,
            );
        }
        has_widened
    }

    pub fn forget_times(&mut self) {
        self.windows.iter_mut().for_each(Window::clear);
        (self.alarm, self.idle_alarm) = (None, None);
    }

    pub fn forget_before(&mut self, time: Time) {
        for window in &mut self.windows {
            window.forget_before(time);
        }
    }

    /// When the last thing in a window leaves it.
    pub fn lapse(&self) -> Option<Time> {
        self.windows.iter().filter_map(Window::end).max()
    }

    /// But for what has left its windows by `now`.
    pub fn is_blank_at(&self, now: Time) -> bool {
        self.registers.iter().all(|it| *it == Truth::FALSE)
            && self
                .windows
                .iter()
                .all(|it| it.end().is_none_or(|end| end < now))
            && self.next_alarm().is_none()
    }
}

/// `lateness` is why the step may be older than `time`.
fn step_window(
    window: &mut Window,
    timed: TimedOperator,
    time: Time,
    lateness: Option<Cause>,
    truths: &[Truth],
) -> Truth {
    // A step of unknown age may have left a window that has an end.
    let aged = |truth: Truth| match lateness {
        Some(cause) if timed.bounds.upper.is_some() => truth.either(Truth::FALSE, cause),
        _ => truth,
    };
    window.forget_before(time);
    match timed.operator {
        Operator::Previous(operand) => {
            let truth = window.at(time);
            window.record(time, timed.bounds, Truth::FALSE, aged(truths[operand]));
            truth
        }
        Operator::Since { held, start } => {
            window.record(time, timed.bounds, truths[held], aged(truths[start]));
            window.at(time)
        }
    }
}

fn widen_window(
    window: &mut Window,
    timed: TimedOperator,
    during: Span,
    cause: Cause,
    truths: &[Truth],
    has_widened: &mut bool,
) -> Truth {
    window.forget_before(during.start);
    match timed.operator {
        Operator::Previous(operand) => {
            *has_widened |=
                window.widen(during, timed.bounds, Truth::FALSE, truths[operand], cause);
            window.within(during, cause)
        }
        Operator::Since { held, start } => {
            *has_widened |= window.widen(during, timed.bounds, truths[held], truths[start], cause);
            let at_once = truths[start].and(timed.bounds.lower.is_zero().into());
            at_once.or(truths[held].and(window.within(during, cause)))
        }
    }
}
