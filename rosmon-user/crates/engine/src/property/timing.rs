//! What a property does as time passes: clock steps, deadlines, and the ends of episodes.

use std::time::Duration;

use rosmon_event::{Event, Time};
use serde::{Deserialize, Serialize};

use super::{RunningProperty, Shared};
use crate::belief::Belief;
use crate::expression::Test;
use crate::instances::{InstanceId, Instances};
use crate::logic::Monitor;
use crate::variables::{Moment, Slot};

const INSTANT: Duration = Duration::from_nanos(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Clockwork {
    /// The mere passing of time can change a verdict.
    #[serde(skip)]
    pub is_timed: bool,
    #[serde(skip)]
    pub has_clocked_tests: bool,
    /// One of those reads a parameter.
    #[serde(skip)]
    pub has_own_clocked_tests: bool,
    /// An instance may have to be woken or dropped, even outside an episode.
    #[serde(skip)]
    pub needs_waking: bool,
    /// The earliest time at which a test's result may differ with no event.
    change: Option<Time>,
    /// When to look at that: first an instant before, for a limit that is reached and then passed.
    look: Time,
    /// Each test's result at the last step, or `None` while it warms up.
    known: Vec<Option<Belief>>,
}

impl Clockwork {
    pub fn new(tests: &[Test], monitor: &dyn Monitor, has_parameters: bool) -> Self {
        let has_clocked_tests = tests.iter().any(Test::is_clock_driven);
        Self {
            is_timed: has_clocked_tests || monitor.is_timed(),
            has_clocked_tests,
            has_own_clocked_tests: tests
                .iter()
                .any(|it| it.is_clock_driven() && it.reads_parameter()),
            needs_waking: has_parameters || monitor.has_deadlines(),
            change: None,
            look: Time::MAX,
            known: vec![None; tests.len()],
        }
    }

    /// Has the tests looked at no later than `time`, if they are being followed.
    pub fn look_by(&mut self, time: Time) {
        if self.change.is_some_and(|change| time < change) {
            (self.change, self.look) = (Some(time), time);
        }
    }

    /// Gives one from a checkpoint the settings of the `compiled` one. False if it can't be its state.
    pub fn fit(&mut self, compiled: &Self) -> bool {
        (self.is_timed, self.has_clocked_tests) = (compiled.is_timed, compiled.has_clocked_tests);
        self.needs_waking = compiled.needs_waking;
        self.has_own_clocked_tests = compiled.has_own_clocked_tests;
        self.known.len() == compiled.known.len()
            && (self.look == Time::MAX || self.change.is_some() && self.has_clocked_tests)
    }
}

impl RunningProperty {
    pub fn is_timed(&self) -> bool {
        self.clockwork.is_timed
    }

    /// The next time at which `wake` may have something to do.
    pub fn deadline(&self) -> Time {
        let sight = self.sight.end().unwrap_or(Time::MAX);
        self.clockwork
            .look
            .min(self.instances.next_due())
            .min(sight)
            .min(self.coverage.state.warm_up.deadline())
    }

    /// Notes how the clock-driven tests stand, and says whether one has changed.
    pub fn note_tests(&mut self, shared: &mut Shared) -> bool {
        if !self.clockwork.has_clocked_tests {
            return false;
        }
        if shared.is_attaching {
            (self.clockwork.change, self.clockwork.look) = (None, Time::MAX);
            return false;
        }
        self.run_tests(Instances::FIRST, Moment::Clock, &mut shared.variables);
        self.excuse_awaited_streams(false, &shared.variables);
        self.note_results(Instances::FIRST);
        let (variables, mut has_changed) = (&shared.variables, false);
        let tests = self
            .tests
            .iter()
            .zip(&self.results)
            .zip(&mut self.clockwork.known);
        for ((_, &result), known) in tests.filter(|((test, _), _)| test.is_clock_driven()) {
            let result = (!result.is_warming_up()).then_some(result);
            has_changed |= std::mem::replace(known, result) != result && result.is_some();
        }
        self.clockwork.change = self
            .tests
            .iter()
            .filter_map(|test| test.next_change(variables))
            .min();
        self.clockwork.look = self
            .clockwork
            .change
            .map_or(Time::MAX, |change| change - INSTANT);
        has_changed
    }

    /// No event up to and including `shared.now` is still to come. At the end of
    /// input, a deadline at that very time has not passed, and `expires` is false.
    pub fn wake(&mut self, expires: bool, shared: &mut Shared) {
        let now = shared.now;
        // Another property may have looked an instant ahead.
        shared.variables.set_time(now);
        self.allow_for_gaps(shared);
        if let Some(change) = self.clockwork.change.filter(|_| self.clockwork.look <= now) {
            // `age(scan) <= 300ms` fails only past 300 ms, but is stamped at that deadline.
            let is_past_limit = expires
                && self
                    .tests
                    .iter()
                    .any(|test| test.is_at_limit(&shared.variables));
            if change <= now || is_past_limit {
                shared.variables.set_time(change.max(now));
                if self.note_tests(shared) {
                    for id in self.instances.ids().collect::<Vec<_>>() {
                        self.step_by_clock(id, shared);
                    }
                }
                self.step_where_own_tests_changed(shared);
            } else {
                self.clockwork.look = change;
            }
        }
        let mut due = std::mem::take(&mut self.stepped);
        due.clear();
        self.instances.take_due(now, &mut due);
        for &id in &due {
            self.wake_instance(id, expires, shared);
        }
        self.stepped = due;
        self.drop_state_if_skipped(shared);
        if self.coverage.state.warm_up.deadline() <= now {
            self.end_warm_up(shared);
        }
        self.report_sight(now, &mut shared.notices);
    }

    /// `event` has just stepped the instance, whose earliest deadline was `before`.
    pub(super) fn note_actor(
        &mut self,
        id: InstanceId,
        now: Time,
        event: &Event<'_>,
        before: Option<Time>,
    ) {
        let instance = &mut self.instances[id];
        if event.actor.is_none() && instance.blame.is_none() {
            return;
        }
        let blame = instance.blame.get_or_insert_default();
        match instance.monitor.deadline() {
            Some(after) if Some(after) != before => blame.deadline_moved(now, event, before, after),
            None if self.triggers.is_single() => blame.heard_from(event),
            _ => {}
        }
    }

    /// What came during the attach could not be judged without the `unset` parameters, and now can.
    pub fn judge_without(&mut self, unset: &[Slot], shared: &mut Shared) {
        let was_fed = |&slot: &Slot| shared.variables.held(slot).updated > 0;
        if self.read.iter().any(|slot| unset.contains(slot)) && self.read.iter().any(was_fed) {
            for id in self.instances.ids().collect::<Vec<_>>() {
                self.step_by_clock(id, shared);
            }
        }
    }

    fn next_clock_step(&self, id: InstanceId) -> Option<Time> {
        let monitor = &self.instances[id].monitor;
        if self.hidden.is_empty() {
            monitor.next_clock_step()
        } else {
            monitor.next_clock_step_in_gap()
        }
    }

    pub(super) fn step_by_clock(&mut self, id: InstanceId, shared: &mut Shared) {
        self.events.fill(Belief::FALSE);
        self.step_instance(id, shared.now, None, false, shared);
    }

    fn wake_instance(&mut self, id: InstanceId, expires: bool, shared: &mut Shared) {
        let now = shared.now;
        if self.next_clock_step(id).is_some_and(|due| due <= now) {
            self.step_by_clock(id, shared);
            if !self.instances.contains(id) {
                return;
            }
        }
        if expires
            && self.instances[id]
                .monitor
                .deadline()
                .is_some_and(|due| due <= now)
        {
            self.run_tests(id, Moment::Clock, &mut shared.variables);
            self.instances[id].monitor.expire(now, &mut self.rulings);
            self.judge_expiry(id, now, shared);
        }
        if let Some(end) = self.episode_end(id).filter(|end| *end <= now) {
            self.close_episode(id, end, &mut shared.notices);
        }
        self.settle(id, shared);
    }

    /// A gap may hide further violations, so no episode ends during one.
    fn episode_end(&self, id: InstanceId) -> Option<Time> {
        self.instances[id]
            .episodes
            .end()
            .filter(|_| !self.sight.is_in_gap())
    }

    /// After any change to an instance: schedules it, or drops it.
    pub(super) fn settle(&mut self, id: InstanceId, shared: &Shared) {
        let mut due = self.episode_end(id).unwrap_or(Time::MAX);
        if self.clockwork.is_timed {
            let monitor = &self.instances[id].monitor;
            let deadline = if self.hidden.is_empty() {
                monitor.deadline()
            } else {
                monitor.deadline_in_gap()
            };
            due = [deadline, self.next_clock_step(id)]
                .into_iter()
                .flatten()
                .fold(due, Time::min);
        }
        self.instances.schedule(id, due);
        self.idleness.apply(id, &mut self.instances, shared.now);
    }

    /// The clock has jumped to `shared.now`.
    pub fn rewind(&mut self, shared: &mut Shared) {
        self.sight.rewind(shared.now);
        self.coverage.state.warm_up.rewind(shared.now);
        self.coverage.state.start_up.rewind(shared.now);
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.instances[id].monitor.rewind();
            self.instances[id].episodes.rewind(shared.now);
            self.settle(id, shared);
        }
        self.note_tests(shared);
    }
}
