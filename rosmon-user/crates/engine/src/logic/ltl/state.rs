//! All that one monitor holds, and how steps, time and gaps move it.

use std::borrow::Cow;
use std::time::Duration;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::circuit::GateId;
use super::cohorts::{Cohorts, Workspace};
use super::marks::Marks;
use super::past::{Moment, Past};
use super::program::Program;
use super::progress::Step;
use super::remainder::Finding;
use super::residual::Boundary;
use super::tally::Tally;
use super::window::Span;
use crate::explanation::Mark;
use crate::index_limits::IndexLimits;
use crate::logic::{Letter, Verdict};
use crate::truth::{Cause, Truth};

const LONG_AGO: Time = Time::from_nanos(i64::MIN);

pub type Saved<'a> = Vec<Cow<'a, State>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub past: Past,
    pub marks: Marks,
    pub cohorts: Cohorts,
    /// Whether the next step starts an instance. Under `[]` every step does.
    pub starts: Truth,
    /// Up to this time, an instance that was lost track of may cause a `RESET`.
    pub unsure: Option<(Time, Cause)>,
    /// Of the latest call.
    pub now: Time,
    /// Why the time of a recalled step is unknown.
    latest_gap: Cause,
}

impl State {
    pub fn new(program: &Program) -> Self {
        Self {
            past: Past::new(&program.circuit),
            marks: Marks::new(&program.circuit),
            cohorts: Cohorts::default(),
            starts: Truth::TRUE,
            unsure: None,
            now: LONG_AGO,
            latest_gap: Cause::BeforeAttach,
        }
    }

    /// Whether it is one that the program can be in, as far as indexing and ending go.
    pub fn is_sound(&self, program: &Program, index_limits: IndexLimits) -> bool {
        self.past.is_sound(&program.circuit, index_limits)
            && self
                .cohorts
                .is_sound(&program.tree, program.table.is_some(), index_limits)
            && self.marks.operators.len() == program.circuit.operators().count()
            && index_limits.has_truth(self.starts)
            && index_limits.has(self.unsure.map(|(_, cause)| cause))
            && index_limits.has(self.latest_gap)
    }

    pub fn is_finished(&self) -> bool {
        self.starts == Truth::FALSE && self.cohorts.0.is_empty() && self.unsure.is_none()
    }

    pub fn step(
        &mut self,
        program: &Program,
        time: Time,
        letter: Letter<'_>,
        verdicts: &mut Vec<Verdict>,
    ) {
        match program.verdict_gate {
            Some(gate) => self.step_past(program, gate, time, letter, verdicts),
            None => self.step_instances(program, time, letter, verdicts),
        }
    }

    /// Most rules look only back and never `RESET`, so the circuit is all there is to them.
    fn step_past(
        &mut self,
        program: &Program,
        gate: GateId,
        time: Time,
        letter: Letter<'_>,
        verdicts: &mut Vec<Verdict>,
    ) {
        let truths = &mut program.scratch.borrow_mut().truths[..];
        self.past
            .take(&program.circuit, Moment::At(time), letter, truths);
        self.marks
            .take(&program.circuit, truths, time, letter.event);
        self.now = time;
        if truths[gate] != Truth::TRUE || program.handling.validates {
            let mut tally = Tally::default();
            tally.add(Finding::settled(truths[gate], None), || 1);
            tally.rule(program.handling, time, verdicts);
        }
    }

    #[inline(never)]
    fn step_instances(
        &mut self,
        program: &Program,
        time: Time,
        letter: Letter<'_>,
        verdicts: &mut Vec<Verdict>,
    ) {
        self.advance(program, time, || Moment::At(time), letter, None, verdicts);
    }

    /// A step, with all that it does to the instances. The open ones see `truths_for_open`, if given.
    /// `moment` is a closure so that the usual step gets a copy of this in which it is a constant.
    #[inline(always)]
    pub fn advance(
        &mut self,
        program: &Program,
        time: Time,
        moment: impl FnOnce() -> Moment,
        letter: Letter<'_>,
        truths_for_open: Option<&[Truth]>,
        verdicts: &mut Vec<Verdict>,
    ) {
        program.with_workspace(|workspace, truths| {
            self.pass_time(program, (time, Boundary::Opens), workspace, verdicts);
            self.past.take(&program.circuit, moment(), letter, truths);
            self.marks
                .take(&program.circuit, truths, time, letter.event);
            self.cohorts
                .step(truths_for_open.unwrap_or(truths), time, workspace);
            if self.starts != Truth::FALSE {
                let doubt = self.starts.cause();
                match program.tree.as_gate() {
                    Some(gate) => workspace
                        .tally
                        .add(Finding::settled(truths[gate], doubt), || 1),
                    None => self.cohorts.begin(
                        Step::Seen(truths, time),
                        doubt,
                        || Mark::new(time, letter.event),
                        workspace,
                    ),
                }
            }
            self.starts = program.repeats.into();
            let may_reset = workspace.tally.may_reset(program.handling);
            self.conclude(program, time, workspace, verdicts);
            // An alarm for what is in doubt already would only set another of the kind, for ever.
            let for_ever = self.unsure.filter(|(end, _)| *end == Time::MAX);
            if let Some(cause) = may_reset.or(for_ever.map(|(_, cause)| cause))
                && self.past.alarm.is_some()
            {
                self.past.doubt(time, cause);
                self.past.set_alarm(&program.circuit, time);
            }
        });
    }

    /// The gap in which it came has already left open instances in doubt.
    pub fn recall(&mut self, program: &Program, time: Time, letter: Letter<'_>) {
        let moment = Moment::Before(time, self.latest_gap);
        program.with_workspace(|_, truths| {
            self.past.take(&program.circuit, moment, letter, truths);
            self.marks
                .take(&program.circuit, truths, time, letter.event);
        });
        self.now = time;
    }

    pub fn expire(&mut self, program: &Program, now: Time, verdicts: &mut Vec<Verdict>) {
        program.with_workspace(|workspace, _| {
            self.pass_time(program, (now, Boundary::Closes), workspace, verdicts)
        });
        self.past.forget_before(now + Duration::from_nanos(1));
    }

    /// Crosses every boundary up to and including `until`, one instant at a time.
    fn pass_time(
        &mut self,
        program: &Program,
        until: (Time, Boundary),
        workspace: &mut Workspace<'_>,
        verdicts: &mut Vec<Verdict>,
    ) {
        workspace.buffers.endings.clear();
        self.allow_for_unseen_reset(until, workspace);
        let mut next = self.cohorts.next_boundary(&program.tree);
        while let Some(due) = next.filter(|due| *due <= until) {
            self.cohorts.cross_boundary(due, workspace);
            next = self.cohorts.next_boundary(&program.tree);
            if next != Some(due) {
                self.conclude(program, due.0, workspace, verdicts);
                self.allow_for_unseen_reset(until, workspace);
                next = next.filter(|_| !self.cohorts.0.is_empty());
            }
        }
        self.now = until.0;
    }

    fn allow_for_unseen_reset(&mut self, until: (Time, Boundary), workspace: &mut Workspace<'_>) {
        if let Some((end, cause)) = self.unsure {
            self.doubt(cause, workspace);
            self.unsure.take_if(|_| (end, Boundary::Closes) <= until);
        }
    }

    /// Rules on what this instant has found, and applies any `RESET`.
    fn conclude(
        &mut self,
        program: &Program,
        time: Time,
        workspace: &mut Workspace<'_>,
        verdicts: &mut Vec<Verdict>,
    ) {
        let tally = std::mem::take(&mut workspace.tally);
        tally.rule(program.handling, time, verdicts);
        self.note_lost_track(program, time, workspace);
        if tally.resets(program.handling) {
            self.past.reset();
            self.marks.reset = Some(time);
            self.cohorts.clear(workspace);
            (self.starts, self.unsure) = (Truth::TRUE, None);
        } else if let Some(cause) = tally.may_reset(program.handling) {
            self.doubt(cause, workspace);
        }
    }

    fn note_lost_track(&mut self, program: &Program, time: Time, workspace: &mut Workspace<'_>) {
        if let Some(cause) = workspace
            .rewriter
            .lost_track
            .take()
            .filter(|_| program.handling.resets())
        {
            let end = if program.horizon == Duration::MAX {
                Time::MAX
            } else {
                time + program.horizon
            };
            self.unsure = Some((end, cause));
        }
    }

    /// A `RESET` may have acted. Says whether that gives a later step more to allow for.
    fn doubt(&mut self, cause: Cause, workspace: &mut Workspace<'_>) -> bool {
        self.cohorts.doubt(cause, workspace);
        let starts = self.starts.either(Truth::TRUE, cause);
        let restarts = std::mem::replace(&mut self.starts, starts) != starts;
        self.past.doubt(self.now, cause) || restarts
    }

    /// Widens the state to all that any run of the `hidden` steps leads to.
    /// No deadline before `time` is still to be expired.
    pub fn allow_for(
        &mut self,
        program: &Program,
        time: Time,
        hidden: &[Vec<Truth>],
        tests: &[Truth],
        cause: Cause,
    ) {
        let start = if cause == Cause::BeforeAttach {
            LONG_AGO
        } else {
            self.now.min(time)
        };
        let starts: Vec<_> = self.past.next_starts(&program.circuit, start).collect();
        let moment = Moment::Perhaps(Span { start, end: time }, cause);
        let mut truths = vec![vec![Truth::FALSE; program.circuit.gates.len()]; hidden.len()];
        program.with_workspace(|workspace, _| {
            // Each round widens the state or opens an obligation, so this ends.
            loop {
                let mut has_widened = false;
                for (events, truths) in hidden.iter().zip(&mut truths) {
                    has_widened |= self.widen_past(
                        program,
                        moment,
                        Letter {
                            events,
                            tests,
                            event: None,
                        },
                        truths,
                    );
                }
                self.widen_instances(program, &truths, cause, workspace);
                self.note_lost_track(program, time, workspace);
                let unsure = self.unsure.map(|(_, cause)| cause);
                if let Some(cause) = workspace.tally.may_reset(program.handling).max(unsure) {
                    has_widened |= self.doubt(cause, workspace);
                }
                if has_widened {
                    continue;
                }
                // Hidden steps may have come on either side of a lower bound.
                match self.cohorts.next_boundary(&program.tree) {
                    Some((due, Boundary::Opens)) if due <= time => self
                        .cohorts
                        .cross_boundary((due, Boundary::Opens), workspace),
                    _ => break,
                }
            }
        });
        truths
            .iter()
            .for_each(|it| self.marks.allow_for(&program.circuit, it));
        self.past.review_alarm(&program.circuit, start, &starts);
        (self.now, self.latest_gap) = (time, cause);
    }

    /// A hidden step that is sure to cause a `RESET` leaves nothing in memory.
    fn widen_past(
        &mut self,
        program: &Program,
        moment: Moment,
        letter: Letter<'_>,
        truths: &mut [Truth],
    ) -> bool {
        let may_reset = program.repeats && program.handling.resets();
        let undo = program
            .tree
            .as_gate()
            .filter(|_| may_reset)
            .map(|gate| (gate, self.past.clone()));
        let has_widened = self.past.take(&program.circuit, moment, letter, truths);
        let Some((gate, before)) = undo else {
            return has_widened;
        };
        let mut tally = Tally::default();
        tally.add(Finding::settled(truths[gate], None), || 1);
        if tally.resets(program.handling) {
            self.past = before;
            return false;
        }
        has_widened
    }

    fn widen_instances(
        &mut self,
        program: &Program,
        hidden: &[Vec<Truth>],
        cause: Cause,
        workspace: &mut Workspace<'_>,
    ) {
        // An unseen instance is followed only where its verdict bears on later
        // ones. None starts before the attach.
        let matters = !program.repeats || program.handling.resets();
        if matters && cause != Cause::BeforeAttach && self.starts != Truth::FALSE {
            for truths in hidden {
                self.cohorts.begin(
                    Step::Hidden(truths, cause),
                    Some(cause),
                    || Mark::new(self.now, None),
                    workspace,
                );
                self.starts = self.starts.either(program.repeats.into(), cause);
            }
        }
        self.cohorts.widen(hidden, cause, workspace);
    }

    pub fn rewind(&mut self, program: &Program) {
        self.marks.rewind(&program.circuit);
        self.past.forget_times();
        // A rule with one verdict must not end without it.
        if self.cohorts.forget_times() {
            self.starts = Truth::TRUE;
        }
        self.unsure.take_if(|(end, _)| *end < Time::MAX);
        self.now = LONG_AGO;
    }
}
