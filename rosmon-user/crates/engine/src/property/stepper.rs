//! Moves a property's instances: by a step, at a deadline, and through a gap.

use rosmon_event::{Event, Origin, Time};
use rosmon_spec::{Property, Rule};

use super::blindness::{Blindness, Unjudged};
use super::comparisons::Comparisons;
use super::hidden::HiddenSteps;
use super::idleness::IdlePolicy;
use super::overload::WorkMeter;
use super::reporter::{Occurrence, Reporter};
use super::timer::{Timer, Timing};
use crate::episode::Outcome;
use crate::first_values::{Call, Replay};
use crate::instances::{InstanceId, Instances, MIN_INSTANCES_TO_SKIP};
use crate::logic::{Backdated, Letter, MonitorStatus, Scorekeeper, Verdict};
use crate::shared::{ClockFault, Shared};
use crate::triggers::{Triggers, is_fleeting};
use crate::truth::{Cause, Truth};
use crate::variables::{Moment, Variables};

pub struct Stepper {
    pub comparisons: Comparisons,
    pub instances: Instances,
    pub timer: Timer,
    pub hidden: HiddenSteps,
    pub meter: WorkMeter,
    pub blindness: Blindness,
    pub reporter: Reporter,
    pub scores: Option<Box<Scorekeeper>>,
    pub traits: Traits,
    /// The truth of each named event in the present step. The caller of `step` sets it.
    pub events: Vec<Truth>,
    /// Buffers, kept so that a step allocates nothing.
    verdicts: Vec<Verdict>,
    due: Vec<InstanceId>,
}

/// What is fixed once the rule is compiled.
#[derive(Clone, Copy)]
pub struct Traits {
    pub timing: Timing,
    pub idle_policy: IdlePolicy,
    /// It is not `[] f`, which is judged for ever.
    can_finish: bool,
    /// Only one class of events steps it.
    has_one_trigger: bool,
}

impl Stepper {
    pub fn new(
        property: &Property,
        (comparisons, reporter): (Comparisons, Reporter),
        (instances, idle_policy): (Instances, IdlePolicy),
        triggers: &Triggers,
        variables: &Variables,
    ) -> Self {
        let monitor = &*instances[InstanceId::FIRST].monitor;
        Self {
            traits: Traits {
                timing: Timing::of(&comparisons, monitor),
                idle_policy,
                can_finish: !matches!(property.rule, Rule::Always(_)),
                has_one_trigger: triggers.is_single(),
            },
            scores: monitor.scorekeeper(&comparisons.tests).map(Box::new),
            timer: Timer::new(comparisons.tests.len()),
            hidden: HiddenSteps::new(triggers),
            meter: WorkMeter::new(&comparisons, monitor, variables),
            blindness: Blindness::new(&property.name),
            events: vec![Truth::FALSE; triggers.named_events()],
            comparisons,
            instances,
            reporter,
            verdicts: Vec::new(),
            due: Vec::new(),
        }
    }

    /// Steps one instance. With no `event`, the clock causes the step. `is_named` is false for an
    /// event that only updates a variable.
    pub fn step(
        &mut self,
        id: InstanceId,
        event: Option<&Event<'_>>,
        is_named: bool,
        shared: &mut Shared,
    ) {
        let (now, timing) = (shared.now, self.traits.timing);
        let instance = &self.instances[id];
        // The status matters only if the rule can finish or an episode can end.
        let was = match self.traits.can_finish || instance.episodes.is_open() {
            true => instance.monitor.status(),
            false => MonitorStatus::Running,
        };
        if was == MonitorStatus::Finished || !self.meter.can_afford_step(now) {
            return;
        }
        self.prepare_results(id, event, is_named, shared);
        let results = &self.comparisons.results;
        if event.is_some() && !is_named && results.iter().all(|it| it.is_warming_up()) {
            return self.schedule(id, now);
        }
        if self.blindness.start.can_hold_step(now) {
            self.start_replay_if_needed(id, &shared.variables);
        }
        let call = self.step_monitor(id, event, shared);
        if let Some(scores) = &mut self.scores
            && call == Call::Step
            && (!self.comparisons.has_parameters() || self.instances.gives_verdicts(id))
        {
            scores.take_step(now, &self.comparisons.tests);
        }
        // A window that is still filling is no reason to call a message's step blind.
        if !is_named {
            (self.verdicts)
                .retain(|it| !matches!(it, Verdict::Unknown(cause) if cause.is_warm_up()));
        }
        let unjudged = event.map_or(Unjudged::ClockStep, Unjudged::Event);
        let is_held = self.instances[id].replay.is_some();
        if is_held {
            self.replay(id, call, unjudged, shared);
        }
        if event.is_none_or(|it| it.origin != Origin::Recap) {
            self.judge_step(id, unjudged, was, is_held, shared);
        }
        self.meter.charge_for_instances(1);
        if timing.needs_waking || self.instances[id].episodes.is_open() {
            self.schedule(id, now);
        }
    }

    /// So many instances are known to take the present step with no verdict and no change.
    pub fn count_uneventful_steps(&mut self, steps: u64, shared: &mut Shared) {
        if steps > 0 {
            self.count_steps(steps, shared);
            self.blindness.note_judged(shared);
        }
    }

    /// Leaves all as the last of the steps that were taken in strides would have.
    pub fn end_strides(&mut self, event: &Event<'_>, shared: &mut Shared) {
        self.comparisons.run(&shared.variables);
        let instance = &mut self.instances[InstanceId::FIRST];
        if self.traits.timing.is_timed {
            instance.note_actor(shared.now, event, None, self.traits.has_one_trigger);
        }
        if instance.episodes.is_open() {
            self.schedule(InstanceId::FIRST, shared.now);
        }
    }

    /// Runs the comparisons for an instance.
    #[inline(always)]
    pub fn run_tests(&mut self, id: InstanceId, moment: Moment<'_>, variables: &mut Variables) {
        if !self.meter.can_afford_step(variables.now()) {
            return self.comparisons.set_unknown(Cause::OverBudget);
        }
        if self.comparisons.needs_binding() {
            (self.comparisons).bind(&self.instances[id].values, moment, variables);
        }
        self.comparisons.run(variables);
        self.meter.charge_for_visits(variables);
    }

    /// Runs the clock-driven tests and sets the timer by them. Returns whether one has changed.
    pub fn restart_timer(&mut self, shared: &mut Shared) -> bool {
        if !self.traits.timing.has_clocked_tests {
            return false;
        }
        if shared.is_attaching {
            self.timer.stop();
            return false;
        }
        self.run_tests(InstanceId::FIRST, Moment::Clock, &mut shared.variables);
        (self.comparisons).excuse_awaited_streams(false, &shared.variables);
        self.note_decided(InstanceId::FIRST);
        self.timer.restart(&self.comparisons, &shared.variables)
    }

    /// Whether a margin shrinks between its steps, as that of an age does.
    pub fn needs_samples(&self, variables: &Variables) -> bool {
        let mut tests = self.comparisons.tests.iter();
        self.scores.as_ref().is_some_and(|it| it.can_sample())
            && tests.any(|it| it.wears_down(variables))
    }

    /// Takes the margin as it is before an event changes it, or at the end.
    pub fn sample_margin(&mut self, shared: &mut Shared) {
        if shared.is_attaching || shared.lacks_time || self.hidden.is_in_gap() {
            return;
        }
        self.run_tests(InstanceId::FIRST, Moment::Clock, &mut shared.variables);
        (self.comparisons).excuse_awaited_streams(false, &shared.variables);
        self.events.fill(Truth::FALSE);
        let letter = Letter {
            events: &self.events,
            tests: &self.comparisons.results,
            event: None,
        };
        if let Some(scores) = &mut self.scores {
            scores.take_sample(shared.now, letter, &self.comparisons.tests);
        }
    }

    fn allow_for_unseen_scores(&mut self, last: Time, now: Time) {
        if let Some(scores) = &mut self.scores {
            scores.allow_for_unseen(last, now);
        }
    }

    pub fn step_all_by_clock(&mut self, shared: &mut Shared) {
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.step_by_clock(id, shared);
        }
    }

    /// The next time at which `wake` may have something to do.
    pub fn deadline(&self) -> Time {
        (self.timer.deadline())
            .min(self.instances.next_due())
            .min(self.blindness.deadline())
    }

    /// No event up to and including `shared.now` is still to come. At the end of
    /// input, a deadline at that very time has not passed, and `expires` is false.
    pub fn wake(&mut self, expires: bool, shared: &mut Shared) {
        let now = shared.now;
        // Another property may have looked an instant ahead.
        shared.variables.set_time(now);
        self.allow_for_gaps(shared);
        let mut tests = self.comparisons.tests.iter();
        let is_at_limit = || expires && tests.any(|it| it.is_at_limit(&shared.variables));
        if let Some(time) = self.timer.fire(now, is_at_limit) {
            shared.variables.set_time(time);
            if self.restart_timer(shared) {
                self.step_all_by_clock(shared);
            }
            self.step_where_own_tests_changed(shared);
        }
        let mut due = std::mem::take(&mut self.due);
        self.instances.take_due(now, &mut due);
        for id in due.drain(..) {
            self.wake_instance(id, expires, shared);
        }
        self.due = due;
        self.drop_state_if_skipped(shared);
        if self.blindness.start.deadline() <= now {
            self.end_warm_up(shared);
        }
        self.blindness.report_if_sighted(shared);
    }

    /// Steps are held back no longer.
    pub fn end_warm_up(&mut self, shared: &mut Shared) {
        for id in self.instances.ids().collect::<Vec<_>>() {
            if let Some(failure) = self.instances[id].end_wait_for_values(shared.now) {
                self.blindness.note_failure(failure, shared);
            }
        }
        self.blindness.end_warm_up(shared);
    }

    /// The graph was running before the input began.
    pub fn join_late(&mut self, shared: &Shared) {
        self.blindness.start.join_late(shared);
        self.allow_for_unseen_scores(shared.now, shared.now);
        self.comparisons.set_unknown(Cause::BeforeAttach);
        let (steps, results) = (&self.hidden.before_attach, &self.comparisons.results);
        let monitor = &mut self.instances[InstanceId::FIRST].monitor;
        monitor.allow_for(shared.now, steps, results, Cause::BeforeAttach);
        self.schedule(InstanceId::FIRST, shared.now);
    }

    /// Forgets what the open gaps' hidden steps could have changed by now.
    #[inline]
    pub fn allow_for_gaps(&mut self, shared: &mut Shared) {
        if self.hidden.is_in_gap() {
            self.allow_for_hidden_steps(shared);
        }
    }

    /// A gap has closed, so episodes may end again.
    pub fn resume_after_gap(&mut self, shared: &mut Shared) {
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.instances[id].episodes.interrupt(shared.now);
            self.schedule(id, shared.now);
        }
        self.restart_timer(shared);
        self.blindness.report_if_sighted(shared);
    }

    /// The clock has jumped from `before` to `shared.now`.
    pub fn rewind(&mut self, before: Time, shared: &mut Shared) {
        self.blindness.rewind(before, shared.now);
        self.allow_for_unseen_scores(before, shared.now);
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.instances[id].monitor.rewind();
            self.instances[id].episodes.rewind(shared.now);
            if self.instances[id].replay.is_some() {
                self.replay(id, Call::Rewind, Unjudged::ClockStep, shared);
            }
            self.schedule(id, shared.now);
        }
        self.restart_timer(shared);
    }

    /// The caller holds no instance's id.
    #[inline]
    pub fn drop_state_if_skipped(&mut self, shared: &mut Shared) {
        if self.meter.has_skipped() {
            self.drop_state(shared);
        }
    }

    /// An event could not be given to its instance.
    pub fn note_unjudged(&mut self, cause: Cause, event: &Event<'_>, shared: &mut Shared) {
        let unknown = (cause, Unjudged::Event(event));
        (self.blindness).note_unknown(unknown, false, &self.comparisons, shared);
    }

    /// Runs the comparisons, and withholds the results that can't be trusted in this step.
    #[inline(always)]
    fn prepare_results(
        &mut self,
        id: InstanceId,
        event: Option<&Event<'_>>,
        is_named: bool,
        shared: &mut Shared,
    ) {
        let moment = event.map_or(Moment::Clock, Moment::Event);
        self.run_tests(id, moment, &mut shared.variables);
        let comparisons = &mut self.comparisons;
        if self.traits.timing.has_own_clocked_tests {
            let known = &mut self.instances[id].clocked_results;
            known.clear();
            known.extend(comparisons.own_clocked_results());
        }
        if shared.lacks_time {
            let is_stalled = self.blindness.spells.has_gap(ClockFault::Stall.gap_id());
            comparisons.withhold_tests_of_time(is_stalled);
        }
        if !is_named {
            comparisons.excuse_awaited_streams(event.is_some(), &shared.variables);
        }
        if event.is_some_and(|it| it.origin == Origin::Initial) {
            comparisons.withhold_tests_of_arrival(&shared.variables);
        }
        self.note_decided(id);
    }

    #[inline]
    fn note_decided(&mut self, id: InstanceId) {
        if !self.comparisons.undecided.is_empty() && self.instances.gives_verdicts(id) {
            self.comparisons.note_decided();
        }
    }

    /// Leaves the verdicts in `self.verdicts`. Returns how a replay is to take the step.
    #[inline(always)]
    fn step_monitor(&mut self, id: InstanceId, event: Option<&Event<'_>>, shared: &Shared) -> Call {
        let (now, timing, instance) = (shared.now, self.traits.timing, &mut self.instances[id]);
        let letter = Letter {
            events: &self.events,
            tests: &self.comparisons.results,
            event,
        };
        let timed_event = event.filter(|_| timing.is_timed);
        let deadline =
            (timed_event.filter(|_| timing.needs_waking)).and_then(|_| instance.monitor.deadline());
        let mut call = Call::Step;
        match event {
            Some(event) if event.origin == Origin::Recap => {
                instance.monitor.recall(now, letter);
                return Call::Recall;
            }
            Some(event) if event.origin == Origin::Initial => {
                let backdated = Backdated {
                    tests: &self.comparisons.backdated_results(&shared.variables),
                    later_steps: is_fleeting(event.kind).then_some(&self.hidden.before_attach),
                };
                if !(instance.monitor).step_initial(now, letter, backdated, &mut self.verdicts) {
                    call = Call::Recall;
                    if !shared.is_attaching {
                        self.blindness.start.judged_after = Some(now);
                    }
                }
            }
            _ => instance.monitor.step(now, letter, &mut self.verdicts),
        }
        if let Some(event) = timed_event {
            instance.note_actor(now, event, deadline, self.traits.has_one_trigger);
        }
        call
    }

    #[inline(never)]
    fn start_replay_if_needed(&mut self, id: InstanceId, variables: &Variables) {
        if self.instances[id].replay.is_none()
            && self.comparisons.awaits_first_value(variables)
            && self.instances.gives_verdicts(id)
        {
            let instance = &mut self.instances[id];
            instance.replay = Some(Box::new(Replay::new(&*instance.monitor)));
        }
    }

    /// Passes the call that the monitor has just had to the instance's replay with first values.
    #[cold]
    fn replay(&mut self, id: InstanceId, call: Call, unjudged: Unjudged<'_>, shared: &mut Shared) {
        let (now, instance, comparisons) = (shared.now, &mut self.instances[id], &self.comparisons);
        let Some(replay) = &mut instance.replay else {
            return;
        };
        let (tests, variables) = (&comparisons.tests, &mut shared.variables);
        if matches!(call, Call::Step | Call::Recall) {
            replay.fill(tests, &comparisons.results, variables);
        }
        let is_harmless =
            matches!(unjudged, Unjudged::ClockStep) || comparisons.awaits_only_conjuncts(variables);
        let unknown = self.verdicts.iter().find_map(|verdict| match verdict {
            Verdict::Unknown(cause) if !is_harmless => Some(*cause),
            _ => None,
        });
        let letter = Letter {
            events: &self.events,
            tests: &comparisons.results,
            event: None,
        };
        let assumed = comparisons.untriggered_results(variables);
        replay.hold((call, now), letter, unknown, assumed, tests, variables);
        let may_wait = self.blindness.start.can_hold_step(now);
        // An alert is explained from buffers that the copy's steps would overwrite.
        if (self.verdicts.iter()).any(|it| matches!(it, Verdict::Reached { .. })) {
            match may_wait {
                true => self.blindness.start.count_held_step(),
                false => instance.replay = None,
            }
            return;
        }
        let (failure, has_passed) = replay.catch_up(may_wait);
        if replay.is_waiting() {
            self.blindness.start.count_held_step();
        } else if replay.is_due_for_comparison() && replay.agrees_with(&*instance.monitor, now) {
            instance.replay = None;
        }
        if let Some(failure) = failure {
            self.blindness.note_failure(failure, shared);
        }
        if has_passed {
            (self.verdicts).retain(|it| !matches!(it, Verdict::Unknown(Cause::NoValueYet(_))));
        }
    }

    #[inline]
    fn count_steps(&mut self, steps: u64, shared: &Shared) {
        self.reporter.counts.steps += steps;
        if !std::mem::replace(&mut self.reporter.counts.has_stepped, true) {
            self.blindness.start.note_first_step(shared);
        }
    }

    /// `was` is how the instance stood before the step.
    #[inline(always)]
    fn judge_step(
        &mut self,
        id: InstanceId,
        unjudged: Unjudged<'_>,
        was: MonitorStatus,
        is_held: bool,
        shared: &mut Shared,
    ) {
        if !self.instances.gives_verdicts(id) {
            return self.verdicts.clear();
        }
        self.count_steps(1, shared);
        if !(self.verdicts.iter()).any(|it| matches!(it, Verdict::Unknown(_))) {
            self.blindness.note_judged(shared);
        }
        let (instance, has_verdicts) = (&mut self.instances[id], !self.verdicts.is_empty());
        if has_verdicts {
            self.take_verdicts(id, unjudged, is_held, shared);
        } else if instance.episodes.is_open() {
            let outcome = match (was, instance.monitor.status()) {
                (_, MonitorStatus::Pending) => Outcome::StillOpen,
                (MonitorStatus::Pending, _) => Outcome::Fulfilled,
                _ => Outcome::Held,
            };
            let letter = Letter {
                events: &self.events,
                tests: &self.comparisons.results,
                event: None,
            };
            instance.episodes.passed(shared.now, letter, outcome);
        }
        if self.traits.can_finish {
            (self.reporter).report_if_finished(&self.instances[id], has_verdicts, shared);
        }
    }

    #[inline(never)]
    fn take_verdicts(
        &mut self,
        id: InstanceId,
        source: Unjudged<'_>,
        is_held: bool,
        shared: &mut Shared,
    ) {
        let (event, events) = match source {
            Unjudged::Event(event) => (Some(event), &self.events[..]),
            Unjudged::ClockStep => (None, &self.events[..]),
            Unjudged::Deadline => (None, &[][..]),
        };
        let occurrence = Occurrence {
            event,
            events,
            comparisons: &self.comparisons,
            has_forgotten: self.instances.has_forgotten,
        };
        let instance = &mut self.instances[id];
        for verdict in self.verdicts.drain(..) {
            if let Verdict::Unknown(cause) = verdict {
                instance.episodes.interrupt(shared.now);
                (self.blindness).note_unknown((cause, source), is_held, &self.comparisons, shared);
            } else {
                self.reporter.record(verdict, instance, occurrence, shared);
            }
        }
    }

    fn step_by_clock(&mut self, id: InstanceId, shared: &mut Shared) {
        self.events.fill(Truth::FALSE);
        self.step(id, None, false, shared);
    }

    /// The timer has no values for the parameters, so it sees no change in a test that reads one.
    fn step_where_own_tests_changed(&mut self, shared: &mut Shared) {
        if !self.traits.timing.has_own_clocked_tests {
            return;
        }
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.run_tests(id, Moment::Clock, &mut shared.variables);
            self.meter.charge_for_instances(1);
            let known = self.instances[id].clocked_results.iter().copied();
            if self.instances.gives_verdicts(id)
                && !self.comparisons.own_clocked_results().eq(known)
            {
                self.step_by_clock(id, shared);
            }
        }
    }

    fn wake_instance(&mut self, id: InstanceId, expires: bool, shared: &mut Shared) {
        let now = shared.now;
        if self.next_clock_step(id).is_some_and(|due| due <= now) {
            self.step_by_clock(id, shared);
            if !self.instances.contains(id) {
                return;
            }
        }
        if expires && (self.instances[id].monitor.deadline()).is_some_and(|due| due <= now) {
            self.expire(id, shared);
        }
        if let Some(end) = self.episode_end(id).filter(|end| *end <= now) {
            (self.reporter).close_episode(&mut self.instances[id], end, &mut shared.notices);
        }
        self.schedule(id, now);
    }

    fn expire(&mut self, id: InstanceId, shared: &mut Shared) {
        self.run_tests(id, Moment::Clock, &mut shared.variables);
        (self.instances[id].monitor).expire(shared.now, &mut self.verdicts);
        if !self.instances.gives_verdicts(id) {
            return self.verdicts.clear();
        }
        let is_held = self.instances[id].replay.is_some();
        if is_held {
            self.replay(id, Call::Expire, Unjudged::Deadline, shared);
        }
        let has_verdicts = !self.verdicts.is_empty();
        self.take_verdicts(id, Unjudged::Deadline, is_held, shared);
        (self.reporter).report_if_finished(&self.instances[id], has_verdicts, shared);
    }

    fn next_clock_step(&self, id: InstanceId) -> Option<Time> {
        let monitor = &self.instances[id].monitor;
        match self.hidden.is_in_gap() {
            true => monitor.next_clock_step_in_gap(),
            false => monitor.next_clock_step(),
        }
    }

    /// A gap may hide further violations, so no episode ends during one.
    fn episode_end(&self, id: InstanceId) -> Option<Time> {
        (self.instances[id].episodes.end()).filter(|_| !self.blindness.spells.is_in_gap())
    }

    /// After any change to an instance: sets its next waking, or drops it if it is idle.
    fn schedule(&mut self, id: InstanceId, now: Time) {
        let mut due = self.episode_end(id).unwrap_or(Time::MAX);
        if self.traits.timing.is_timed {
            let monitor = &self.instances[id].monitor;
            let deadline = match self.hidden.is_in_gap() {
                true => monitor.deadline_in_gap(),
                false => monitor.deadline(),
            };
            let clock_step = self.next_clock_step(id);
            due = (due.min(deadline.unwrap_or(Time::MAX))).min(clock_step.unwrap_or(Time::MAX));
        }
        self.instances.schedule(id, due);
        self.traits.idle_policy.apply(id, &mut self.instances, now);
    }

    fn allow_for_hidden_steps(&mut self, shared: &mut Shared) {
        self.allow_for_unseen_scores(shared.now, shared.now);
        // Where time plays no part, the same steps can widen an instance only once it has changed.
        let is_repeatable = self.instances.count() >= MIN_INSTANCES_TO_SKIP
            && !self.traits.timing.is_timed
            && (self.comparisons.tests.iter())
                .all(|it| !it.reads_parameter() || it.reads_no_variable());
        let letter = is_repeatable.then(|| {
            self.run_tests(InstanceId::FIRST, Moment::Hidden, &mut shared.variables);
            self.comparisons.results.clone()
        });
        let ids = match &letter {
            Some(letter) => self.instances.changed_since_widening(letter),
            None => self.instances.ids().collect(),
        };
        for id in ids {
            if !self.meter.can_afford_step(shared.now) {
                break;
            }
            self.run_tests(id, Moment::Hidden, &mut shared.variables);
            let (steps, results) = (self.hidden.in_gaps(), &self.comparisons.results);
            (self.instances[id].monitor).allow_for(shared.now, steps, results, Cause::Gap);
            self.schedule(id, shared.now);
            self.meter.charge_for_instances(2);
        }
        if let Some(letter) = letter {
            self.instances.changes.note_widening(&letter);
        }
        self.drop_state_if_skipped(shared);
    }

    #[cold]
    fn drop_state(&mut self, shared: &mut Shared) {
        let is_timed = self.traits.timing.is_timed;
        self.allow_for_unseen_scores(shared.now, shared.now);
        if let Some(mut monitor) = self.meter.start_over(is_timed) {
            let mut skipped = self.hidden.any.clone();
            if is_timed {
                skipped.push(vec![Truth::FALSE; self.events.len()]);
            }
            self.comparisons.set_unknown(Cause::OverBudget);
            monitor.allow_for(
                shared.now,
                &skipped,
                &self.comparisons.results,
                Cause::OverBudget,
            );
            // This work is not charged, or it alone could keep a property over its budget.
            monitor.take_work();
            self.instances.start_over(monitor);
        }
        (self.instances[InstanceId::FIRST].episodes).interrupt(shared.now);
        self.schedule(InstanceId::FIRST, shared.now);
        let unknown = (Cause::OverBudget, Unjudged::ClockStep);
        (self.blindness).note_unknown(unknown, false, &self.comparisons, shared);
    }
}
