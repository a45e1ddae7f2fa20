//! All that one monitor holds, and how steps, time and gaps move it.

use std::borrow::Cow;
use std::time::Duration;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::circuit::GateId;
use super::cohorts::{Bench, Cohorts};
use super::marks::Marks;
use super::past::{Moment, Past};
use super::program::Program;
use super::progress::Step;
use super::remainder::{Fate, Finding};
use super::residual::Turn;
use super::tally::Tally;
use super::window::Span;
use crate::belief::{Belief, Cause};
use crate::explanation::Mark;
use crate::extent::Extent;
use crate::logic::{Letter, Ruling};

const LONG_AGO: Time = Time::from_nanos(i64::MIN);

pub type Saved<'a> = Vec<Cow<'a, State>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub past: Past,
    pub marks: Marks,
    pub cohorts: Cohorts,
    /// Whether the next step starts an instance. Under `[]` every step does.
    pub starts: Belief,
    /// Up to this time, an instance that was lost track of may cause a `RESET`.
    pub unsure: Option<(Time, Cause)>,
    /// Of the latest call.
    pub now: Time,
    /// Why steps are told again, when they are.
    latest_gap: Cause,
}

impl State {
    pub fn new(program: &Program) -> Self {
        Self {
            past: Past::new(&program.circuit),
            marks: Marks::new(&program.circuit),
            cohorts: Cohorts::default(),
            starts: Belief::TRUE,
            unsure: None,
            now: LONG_AGO,
            latest_gap: Cause::BeforeAttach,
        }
    }

    /// Whether it is one that the program can be in, as far as indexing and ending go.
    pub fn is_sound(&self, program: &Program, extent: Extent) -> bool {
        self.past.is_sound(&program.circuit, extent)
            && self
                .cohorts
                .is_sound(&program.tree, program.table.is_some(), extent)
            && self.marks.operators.len() == program.circuit.operators().count()
            && extent.has_belief(self.starts)
            && extent.has(self.unsure.map(|(_, cause)| cause))
            && extent.has(self.latest_gap)
    }

    pub fn is_finished(&self) -> bool {
        self.starts == Belief::FALSE && self.cohorts.0.is_empty() && self.unsure.is_none()
    }

    pub fn step(
        &mut self,
        program: &Program,
        time: Time,
        letter: Letter<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        match program.verdict_gate {
            Some(gate) => self.step_past(program, gate, time, letter, rulings),
            None => self.step_instances(program, time, letter, rulings),
        }
    }

    /// Most rules look only back and never `RESET`, so the circuit is all there is to them.
    fn step_past(
        &mut self,
        program: &Program,
        gate: GateId,
        time: Time,
        letter: Letter<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        let truths = &mut program.scratch.borrow_mut().truths[..];
        self.past
            .take(&program.circuit, Moment::At(time), letter, truths);
        self.marks
            .take(&program.circuit, truths, time, letter.event);
        self.now = time;
        if truths[gate] != Belief::TRUE || program.handling.validates {
            let mut tally = Tally::default();
            tally.add(Finding::settled(truths[gate], None), || 1);
            tally.rule(program.handling, time, rulings);
        }
    }

    #[inline(never)]
    fn step_instances(
        &mut self,
        program: &Program,
        time: Time,
        letter: Letter<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        self.advance(program, time, Moment::At(time), letter, rulings);
    }

    /// Under `[]`, an event of unknown age starts no obligation, since that may have been met
    /// before the attach. It is a violation only if the present state is one, or if the event
    /// was one whenever it came. Returns whether it started an instance.
    pub fn step_initial(
        &mut self,
        program: &Program,
        time: Time,
        letter: Letter<'_>,
        tests_then: &[Belief],
        rulings: &mut Vec<Ruling>,
    ) -> bool {
        let moment = match letter.events.contains(&Belief::TRUE) {
            true => Moment::Before(time, Cause::BeforeAttach),
            false => Moment::At(time),
        };
        let fate = |events: &[Belief], tests: &[Belief]| {
            let letter = Letter {
                events,
                tests,
                event: None,
            };
            program.at_bench(|bench, truths| {
                (self.past.clone()).take(&program.circuit, moment, letter, truths);
                bench.rewriter.begin(Step::Seen(truths, time), None).1.fate
            })
        };
        let no_events = vec![Belief::FALSE; letter.events.len()];
        let is_judged = !program.repeats
            || match fate(letter.events, letter.tests) {
                Fate::Holds => true,
                Fate::Open => false,
                Fate::Fails { .. } | Fate::Lost => {
                    !matches!(fate(&no_events, letter.tests), Fate::Holds | Fate::Open)
                        || matches!(fate(letter.events, tests_then), Fate::Fails { .. })
                }
            };
        if !is_judged {
            self.starts = Belief::FALSE;
        }
        self.advance(program, time, moment, letter, rulings);
        is_judged
    }

    #[inline(always)]
    fn advance(
        &mut self,
        program: &Program,
        time: Time,
        moment: Moment,
        letter: Letter<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        program.at_bench(|bench, truths| {
            self.pass_time(program, (time, Turn::Opens), bench, rulings);
            self.past.take(&program.circuit, moment, letter, truths);
            self.marks
                .take(&program.circuit, truths, time, letter.event);
            self.cohorts.step(truths, time, bench);
            if self.starts != Belief::FALSE {
                let doubt = self.starts.cause();
                match program.tree.as_gate() {
                    Some(gate) => bench.tally.add(Finding::settled(truths[gate], doubt), || 1),
                    None => self.cohorts.begin(
                        Step::Seen(truths, time),
                        doubt,
                        || Mark::new(time, letter.event),
                        bench,
                    ),
                }
            }
            self.starts = program.repeats.into();
            let may_reset = bench.tally.may_reset(program.handling);
            self.conclude(program, time, bench, rulings);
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
        program.at_bench(|_, truths| {
            self.past.take(&program.circuit, moment, letter, truths);
            self.marks
                .take(&program.circuit, truths, time, letter.event);
        });
        self.now = time;
    }

    pub fn expire(&mut self, program: &Program, now: Time, rulings: &mut Vec<Ruling>) {
        program.at_bench(|bench, _| self.pass_time(program, (now, Turn::Closes), bench, rulings));
        self.past.forget_before(now + Duration::from_nanos(1));
    }

    /// Takes every turn up to and including `until`, one instant at a time.
    fn pass_time(
        &mut self,
        program: &Program,
        until: (Time, Turn),
        bench: &mut Bench<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        bench.buffers.endings.clear();
        self.allow_for_unseen_reset(until, bench);
        let mut next = self.cohorts.next_turn(&program.tree);
        while let Some(due) = next.filter(|due| *due <= until) {
            self.cohorts.turn(due, bench);
            next = self.cohorts.next_turn(&program.tree);
            if next != Some(due) {
                self.conclude(program, due.0, bench, rulings);
                self.allow_for_unseen_reset(until, bench);
                next = next.filter(|_| !self.cohorts.0.is_empty());
            }
        }
        self.now = until.0;
    }

    fn allow_for_unseen_reset(&mut self, until: (Time, Turn), bench: &mut Bench<'_>) {
        if let Some((end, cause)) = self.unsure {
            self.doubt(cause, bench);
            self.unsure.take_if(|_| (end, Turn::Closes) <= until);
        }
    }

    /// Rules on what this instant has found, and applies any `RESET`.
    fn conclude(
        &mut self,
        program: &Program,
        time: Time,
        bench: &mut Bench<'_>,
        rulings: &mut Vec<Ruling>,
    ) {
        let tally = std::mem::take(&mut bench.tally);
        tally.rule(program.handling, time, rulings);
        self.note_lost_track(program, time, bench);
        if tally.resets(program.handling) {
            self.past.reset();
            self.marks.reset = Some(time);
            self.cohorts.clear(bench);
            (self.starts, self.unsure) = (Belief::TRUE, None);
        } else if let Some(cause) = tally.may_reset(program.handling) {
            self.doubt(cause, bench);
        }
    }

    fn note_lost_track(&mut self, program: &Program, time: Time, bench: &mut Bench<'_>) {
        if let Some(cause) = bench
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
    fn doubt(&mut self, cause: Cause, bench: &mut Bench<'_>) -> bool {
        self.cohorts.doubt(cause, bench);
        let starts = self.starts.either(Belief::TRUE, cause);
        let restarts = std::mem::replace(&mut self.starts, starts) != starts;
        self.past.doubt(self.now, cause) || restarts
    }

    /// Widens the state to all that any run of the `hidden` steps leads to.
    /// No deadline before `time` is still to be expired.
    pub fn allow_for(
        &mut self,
        program: &Program,
        time: Time,
        hidden: &[Vec<Belief>],
        tests: &[Belief],
        cause: Cause,
    ) {
        let start = if cause == Cause::BeforeAttach {
            LONG_AGO
        } else {
            self.now.min(time)
        };
        let starts: Vec<_> = self.past.next_starts(&program.circuit, start).collect();
        let moment = Moment::Perhaps(Span { start, end: time }, cause);
        let mut truths = vec![vec![Belief::FALSE; program.circuit.gates.len()]; hidden.len()];
        program.at_bench(|bench, _| {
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
                self.widen_instances(program, &truths, cause, bench);
                self.note_lost_track(program, time, bench);
                let unsure = self.unsure.map(|(_, cause)| cause);
                if let Some(cause) = bench.tally.may_reset(program.handling).max(unsure) {
                    has_widened |= self.doubt(cause, bench);
                }
                if has_widened {
                    continue;
                }
                // Hidden steps may have come on either side of a lower bound.
                match self.cohorts.next_turn(&program.tree) {
                    Some((due, Turn::Opens)) if due <= time => {
                        self.cohorts.turn((due, Turn::Opens), bench)
                    }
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
        truths: &mut [Belief],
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
        hidden: &[Vec<Belief>],
        cause: Cause,
        bench: &mut Bench<'_>,
    ) {
        // An unseen instance is followed only where its verdict bears on later
        // ones. None starts before the attach.
        let matters = !program.repeats || program.handling.resets();
        if matters && cause != Cause::BeforeAttach && self.starts != Belief::FALSE {
            for truths in hidden {
                self.cohorts.begin(
                    Step::Hidden(truths, cause),
                    Some(cause),
                    || Mark::new(self.now, None),
                    bench,
                );
                self.starts = self.starts.either(program.repeats.into(), cause);
            }
        }
        self.cohorts.widen(hidden, cause, bench);
    }

    pub fn rewind(&mut self, program: &Program) {
        self.marks.rewind(&program.circuit);
        self.past.forget_times();
        // A rule with one verdict must not end without it.
        if self.cohorts.forget_times() {
            self.starts = Belief::TRUE;
        }
        self.unsure.take_if(|(end, _)| *end < Time::MAX);
        self.now = LONG_AGO;
    }
}
