//! What a property that reads the time can't judge while the clock is missing, stopped or jumping.

use rosmon_event::{Gap, GapId, Scope, Time};
use rosmon_spec::{Measure, Term};

use super::{RunningProperty, Shared};
use crate::belief::{Belief, Cause};
use crate::clock::Stall;
use crate::expression::Test;
use crate::logic::Standing;
use crate::variables::{Memory, Slot};

/// These hide no event, so only the property's sight knows of them. No source uses these ids.
const STALL: GapId = GapId(u64::MAX - 100);
const JUMPS: GapId = GapId(u64::MAX - 101);

/// Each test whose result depends on the time, with a slot that it reads.
pub fn tests_of_time(tests: &[Test]) -> Vec<(usize, Option<Slot>)> {
    let is_time = |part: &Term| match part {
        Term::History(history) => matches!(history.measure, Measure::Interval(_)),
        _ => *part == Term::Now,
    };
    let timed = tests.iter().enumerate().filter(|(_, test)| {
        let sides = [&test.source.left, &test.source.right];
        test.is_clock_driven() || sides.iter().any(|side| side.has_part(&is_time))
    });
    let with_slot = |(index, test): (usize, &Test)| {
        let mut read = Vec::new();
        test.collect_slots(&mut read);
        (index, read.first().copied())
    };
    timed.map(with_slot).collect()
}

impl RunningProperty {
    /// While time stands still, a rate only grows and a stamp is never old.
    #[inline(never)]
    pub(super) fn withhold_tests_of_time(&mut self) {
        for &(test, slot) in &self.tests_of_time {
            let warming_up = slot.filter(|_| !self.sight.has_gap(STALL));
            self.results[test] = Belief::unknown(warming_up.map_or(Cause::Gap, Cause::WarmingUp));
        }
    }

    fn lose_time(&mut self, id: GapId, reason: &str, shared: &mut Shared) {
        let reads_time = self.is_timed() || !self.tests_of_time.is_empty();
        if !reads_time || self.is_finished() || self.sight.has_gap(id) {
            return;
        }
        let gap = Gap {
            id,
            scope: Scope::Everything,
            reason: reason.to_owned(),
            is_quiet: false,
        };
        if self.sight.open_gap(shared.now, &gap) {
            self.report_blind(shared.now, gap.reason, &mut shared.notices);
        }
    }

    fn regain_time(&mut self, id: GapId, missed: bool, shared: &mut Shared) {
        if self.sight.has_gap(id) {
            self.see_again(id, missed, shared);
        }
    }

    pub fn note_stall(&mut self, stall: Stall, shared: &mut Shared) {
        self.lose_time(STALL, stall.reason(), shared);
    }

    /// `missed` is for a clock that was given up, so that its standstill was no pause.
    pub fn end_stall(&mut self, missed: bool, shared: &mut Shared) {
        self.regain_time(STALL, missed, shared);
    }

    /// Whether a jump would drop a deadline, or cut short a silence that has lasted since the jump before.
    pub fn is_timing(&self, earlier_jump: Option<Time>, shared: &Shared) -> bool {
        let has_deadline = |id| {
            let monitor = &self.instances[id].monitor;
            monitor.next_clock_step().is_some()
                || monitor.standing() == Standing::Pending && monitor.deadline().is_some()
        };
        let is_unjudged = |slot: Slot, since: Time| match &shared.variables.held(slot).memory {
            Memory::Age(age) => age.quiet_since() <= since,
            _ => (shared.variables.read(slot).exact()).is_err_and(Cause::is_warm_up),
        };
        self.is_timed() && self.instances.ids().any(has_deadline)
            || earlier_jump.is_some_and(|since| self.silences().any(|it| is_unjudged(it, since)))
    }

    pub fn note_jump(&mut self, shared: &mut Shared) {
        let reason = "the clock jumped while a deadline or a silence was being timed";
        self.lose_time(JUMPS, reason, shared);
    }

    pub fn end_jumps(&mut self, shared: &mut Shared) {
        self.regain_time(JUMPS, true, shared);
    }
}
