//! One running property.
//!
//! Its `Exceptions` pass over some events. Its `Dispatcher` finds the instances that any other
//! event steps, and its `Stepper` steps them. Its `Coverage` says what it still lacks to be `ok`.

mod blindness;
mod comparisons;
mod coverage;
mod dispatch;
mod exceptions;
mod hidden;
mod idleness;
mod lull;
mod overload;
mod reporter;
mod saved;
mod shape;
mod skimming;
mod spells;
mod stepper;
mod summary;
mod timer;
mod warm_up;

use std::hash::{Hash, Hasher};

use rosmon_event::{Calm, Event, EventKind, Gap, GapId, NameMap, NameSet, Scope, Time};
use rosmon_spec::{EventKey, Need, Property};

use self::comparisons::{Comparisons, slots_read_by};
use self::coverage::{Coverage, Shortfall};
use self::dispatch::Dispatcher;
pub use self::dispatch::Plan;
use self::exceptions::Exceptions;
use self::hidden::Steps;
use self::idleness::IdlePolicy;
use self::lull::Lull;
use self::reporter::Reporter;
use self::saved::CheckedProperty;
pub use self::saved::{SavedEvidence, SavedProperty};
pub use self::skimming::Skim;
use self::stepper::Stepper;
use crate::binding::MAX_PARAMETERS;
use crate::handlers::Handlers;
use crate::index_limits::IndexLimits;
use crate::instances::{Instance, InstanceId, Instances};
use crate::logic::{self, Alphabet, Monitor, MonitorStatus};
use crate::notice::{Misfit, PropertySummary};
use crate::shared::{ClockFault, Shared};
use crate::slot::Slot;
use crate::triggers::Triggers;
use crate::truth::{Cause, Truth};
use crate::variables::{Memory, Variables};

pub struct RunningProperty {
    exceptions: Exceptions,
    dispatcher: Dispatcher,
    stepper: Stepper,
    coverage: Coverage,
    lull: Lull,
}

/// Compiling, and what is fixed by that.
impl RunningProperty {
    /// An error says which limit it is past.
    pub fn compile(property: &Property, variables: &mut Variables) -> Result<Self, String> {
        if property.parameters.len() > MAX_PARAMETERS {
            return Err(format!(
                "a property has at most {MAX_PARAMETERS} parameters"
            ));
        }
        let (monitor, alphabet) = logic::compile(property, variables)?;
        Ok(Self::assemble(property, monitor, alphabet, variables))
    }

    /// The parts add their variables in a fixed order, because a checkpoint refers to them by index.
    pub fn assemble(
        property: &Property,
        monitor: Box<dyn Monitor>,
        alphabet: Alphabet,
        variables: &mut Variables,
    ) -> Self {
        let mut values = slots_read_by(&alphabet.tests);
        let dispatcher = Dispatcher::new(property, &alphabet, &values, variables);
        let binds_values = dispatcher.binds_values();
        let watches_state = values.iter().any(|&it| variables.is_state(it)) && !binds_values;
        let reporter = Reporter::new(property, dispatcher.bound_names(), watches_state, variables);
        let comparisons = Comparisons::new(alphabet.tests, property, variables);
        let masks = dispatcher.event_masks.clone();
        let instances = Instances::new(monitor, property.parameters.len(), masks);
        let idle_policy = IdlePolicy::of(property, &instances, binds_values);
        values.extend(dispatcher.bound_slots());
        Self {
            lull: Lull::new(property),
            exceptions: Exceptions::of(property),
            coverage: Coverage::new(property, values, variables),
            stepper: Stepper::new(
                property,
                (comparisons, reporter),
                (instances, idle_policy),
                &dispatcher.triggers,
                variables,
            ),
            dispatcher,
        }
    }

    /// Apart from the rule, so that what is printed has no bearing on which slots the rules get.
    pub fn compile_handlers(&mut self, property: &Property, variables: &mut Variables) {
        self.stepper.reporter.compile_handlers(property, variables);
    }

    pub fn name(&self) -> &str {
        &self.stepper.reporter.name
    }

    pub fn handlers(&self) -> &Handlers {
        &self.stepper.reporter.handlers
    }

    pub fn triggers(&self) -> &Triggers {
        &self.dispatcher.triggers
    }

    /// As they were written.
    pub fn comparisons(&self) -> impl Iterator<Item = &str> {
        let tests = self.stepper.comparisons.tests.iter();
        tests.map(|test| test.source.text.as_str())
    }

    /// The nodes, topics, services and parameters that it uses.
    pub fn names(&self) -> impl Iterator<Item = &Need> {
        self.coverage.names()
    }

    /// The variables that measure the silence of a topic.
    pub fn silences(&self) -> impl Iterator<Item = Slot> {
        self.stepper.comparisons.silences()
    }

    pub fn is_timed(&self) -> bool {
        self.stepper.traits.timing.is_timed
    }

    /// Whether it has a comparison whose next change can't be foreseen, and is checked every so often.
    pub fn is_polled(&self, variables: &Variables) -> bool {
        (self.stepper.comparisons.tests.iter()).any(|it| it.is_polled(variables))
    }

    pub fn reads_actors(&self) -> bool {
        use EventKey::{Exe, Peer, Pid, Script, User};
        let mut keys = self.stepper.comparisons.keys.iter();
        self.exceptions.names_actors
            || keys.any(|(key, _)| matches!(key, Peer | Pid | Exe | Script | User))
    }

    fn asks_who_sends(&self) -> bool {
        self.triggers().names_senders()
            || !self.exceptions.is_empty()
            || (self.stepper.comparisons.keys.iter()).any(|(key, _)| *key == EventKey::Node)
    }
}

/// Events.
impl RunningProperty {
    /// `None` if such an event does not step it. `updated` are the variables that the event feeds.
    pub fn plan(&self, event: &Event<'_>, updated: &[Slot]) -> Option<Plan> {
        let read = self.stepper.comparisons.read.iter().copied();
        (self.dispatcher).plan(event, read.filter(|it| updated.contains(it)).collect())
    }

    #[inline]
    pub fn step(&mut self, event: &Event<'_>, plan: &Plan, shared: &mut Shared) {
        let (is_named, variables) = (plan.is_named(), &shared.variables);
        if !is_named && !plan.slots.iter().any(|&slot| variables.was_updated(slot)) {
            return;
        }
        let has_clocked_tests = self.stepper.traits.timing.has_clocked_tests;
        let is_too_early = !is_named && shared.is_attaching && has_clocked_tests;
        if !is_too_early && !self.exceptions.covers(event) && !self.lacks_sender(event) {
            self.stepper.meter.earn_by_event(&plan.slots, variables);
            (self.dispatcher).dispatch(event, plan, &mut self.stepper, shared);
            self.stepper.drop_state_if_skipped(shared);
        }
        if has_clocked_tests {
            self.stepper.restart_timer(shared);
        }
    }

    /// A message with no sure sender is then one of the steps that a gap hides.
    #[inline]
    fn lacks_sender(&self, event: &Event<'_>) -> bool {
        let lacks_actor = || event.actor.is_some_and(|actor| actor.peer.is_none());
        self.stepper.hidden.is_in_gap()
            && ((!event.has_sure_sender() && self.asks_who_sends())
                || (self.exceptions.names_actors && event.kind == EventKind::Send && lacks_actor()))
    }
}

/// Which messages can wait.
impl RunningProperty {
    /// Says whether that has changed, and when it must be reviewed even if nothing happens.
    pub fn review_lull(&mut self, variables: &Variables) -> (bool, Time) {
        let has_changed = self.triggers().traffic().next().is_some()
            && (self.lull).review(&self.stepper, !self.exceptions.is_empty(), variables);
        // Any other deadline brings no verdict, and can wait for a batch.
        let deadline = if self.is_timed() {
            self.deadline()
        } else {
            Time::MAX
        };
        (has_changed, self.lull.expires.min(deadline))
    }

    pub fn add_lull_to(&self, calm: &mut Calm, first_field: usize, variables: &Variables) {
        (self.lull).add_to(calm, first_field, self.triggers(), variables);
    }
}

/// Time.
impl RunningProperty {
    /// The next time at which `wake` may have something to do.
    pub fn deadline(&self) -> Time {
        self.stepper.deadline()
    }

    /// No event up to and including `shared.now` is still to come.
    pub fn wake(&mut self, shared: &mut Shared) {
        self.stepper.wake(true, shared);
    }

    /// An age is greatest just before the event that ends it, and the next poll may be too late for that.
    pub fn poll_before(&mut self, event: &Event<'_>, instant: Time) {
        if self.triggers().step_for(event).is_some() {
            self.stepper.timer.fire_by(instant);
        }
    }

    pub fn needs_samples(&self, variables: &Variables) -> bool {
        self.stepper.needs_samples(variables)
    }

    pub fn sample_margin(&mut self, shared: &mut Shared) {
        self.stepper.sample_margin(shared);
    }

    pub fn restart_timer(&mut self, shared: &mut Shared) {
        self.stepper.restart_timer(shared);
    }

    /// Judges what has changed with no event, and not by the passing of time.
    pub fn judge_afresh(&mut self, shared: &mut Shared) {
        if self.stepper.restart_timer(shared) {
            self.stepper.step_all_by_clock(shared);
        }
    }

    /// Whether a jump would drop a deadline, or cut short a silence that has lasted since the jump before.
    pub fn is_timing(&self, earlier_jump: Option<Time>, variables: &Variables) -> bool {
        let instances = &self.stepper.instances;
        let is_unjudged = |slot: Slot, since: Time| match &variables.get(slot).memory {
            Memory::Age(age) => age.quiet_since() <= since,
            _ => (variables.read(slot).exact()).is_err_and(Cause::is_warm_up),
        };
        self.is_timed() && instances.ids().any(|id| instances[id].has_deadline())
            || earlier_jump.is_some_and(|since| self.silences().any(|it| is_unjudged(it, since)))
    }

    /// The clock has jumped from `before` to `shared.now`.
    pub fn rewind(&mut self, before: Time, shared: &mut Shared) {
        self.stepper.rewind(before, shared);
    }

    /// A property that reads the time is blind until `end_clock_fault`. No event is hidden meanwhile.
    pub fn note_clock_fault(&mut self, fault: ClockFault, reason: &str, shared: &mut Shared) {
        let reads_time = self.is_timed() || self.stepper.comparisons.reads_time();
        let id = fault.gap_id();
        if reads_time && !self.is_finished() && !self.stepper.blindness.spells.has_gap(id) {
            let gap = Gap {
                id,
                scope: Scope::Everything,
                reason: reason.to_owned(),
                is_quiet: false,
            };
            self.stepper.blindness.open_gap(&gap, shared);
        }
    }

    pub fn end_clock_fault(&mut self, fault: ClockFault, missed: bool, shared: &mut Shared) {
        if self.stepper.blindness.spells.has_gap(fault.gap_id()) {
            self.see_again(fault.gap_id(), missed, shared);
        }
    }
}

/// The attach, and gaps.
impl RunningProperty {
    pub fn join_late(&mut self, shared: &Shared) {
        self.stepper.join_late(shared);
    }

    /// What came during the attach could not be judged without the `unset` parameters, and now can.
    pub fn end_attach(&mut self, unset: &[Slot], shared: &mut Shared) {
        self.stepper.blindness.start.end_attach(shared.now);
        let read = &self.stepper.comparisons.read;
        let was_fed = |&slot: &Slot| shared.variables.get(slot).updated > 0;
        if read.iter().any(|slot| unset.contains(slot)) && read.iter().any(was_fed) {
            self.stepper.step_all_by_clock(shared);
        }
    }

    /// Forgets what the open gaps' hidden steps could have changed by now.
    #[inline]
    pub fn allow_for_gaps(&mut self, shared: &mut Shared) {
        self.stepper.allow_for_gaps(shared);
    }

    pub fn open_gap(&mut self, gap: &Gap, scope: &Scope, shared: &mut Shared) {
        let steps = self.steps_hidden_by(scope);
        if steps.is_empty() || self.is_finished() {
            return;
        }
        self.stepper.hidden.open(gap.id, steps);
        self.stepper.instances.changes.forget_widenings();
        self.stepper.allow_for_gaps(shared);
        self.stepper.restart_timer(shared);
        self.stepper.blindness.open_gap(gap, shared);
    }

    /// `allow_for_gaps` has been called, while the gap's variables were still hidden.
    pub fn close_gap(&mut self, id: GapId, missed: bool, shared: &mut Shared) {
        if self.stepper.hidden.close(id) {
            self.stepper.instances.changes.forget_widenings();
            self.see_again(id, missed, shared);
        }
    }

    fn see_again(&mut self, id: GapId, missed: bool, shared: &mut Shared) {
        let steps_on = !self.is_finished();
        (self.stepper.blindness).close_gap(id, missed, steps_on, shared.now);
        self.stepper.resume_after_gap(shared);
    }

    fn steps_hidden_by(&self, scope: &Scope) -> Steps {
        let hidden_by = |scope: &Scope| self.triggers().steps_hidden_by(scope);
        match scope {
            // Where time plays no part, this is just more of what came before the attach.
            Scope::Prelude(_) if !self.is_timed() => Vec::new(),
            Scope::Time if self.is_timed() => hidden_by(&Scope::Everything),
            Scope::Actors if self.exceptions.names_actors => {
                hidden_by(&Scope::Kind(EventKind::Send))
            }
            Scope::Sender(name) if self.asks_who_sends() => {
                let scopes = [Scope::Topic(name.clone()), Scope::Service(name.clone())];
                scopes.iter().flat_map(hidden_by).collect()
            }
            _ => hidden_by(scope),
        }
    }
}

/// How it stands.
impl RunningProperty {
    fn is_finished(&self) -> bool {
        !self.stepper.comparisons.has_parameters()
            && self.stepper.instances[InstanceId::FIRST].monitor.status() == MonitorStatus::Finished
    }

    fn shortfall(&self, shared: &Shared) -> Option<Shortfall> {
        let comparisons = &self.stepper.comparisons;
        let has_begun = self.stepper.scores.as_ref().is_none_or(|it| it.has_begun);
        (self
            .coverage
            .shortfall(comparisons, self.is_finished(), shared))
        .or_else(|| {
            self.coverage
                .unfinished_grace(comparisons, shared)
                .filter(|_| !has_begun)
        })
    }

    /// All that does not fit the input so far, and all that the input has not shown to fit.
    pub fn misfits(&self, shared: &Shared) -> impl Iterator<Item = Misfit> {
        let found = self.coverage.misfits(&self.stepper.comparisons, shared);
        found.into_iter().map(|(it, culprit)| Misfit {
            culprit,
            property: self.stepper.reporter.name.clone(),
            reason: it.reason(),
            is_certain: it.is_absence,
        })
    }

    /// Reports a shortfall that has lasted since the last review, or its end.
    pub fn review_coverage(&mut self, shared: &mut Shared) {
        let (shortfall, is_blind) = (self.shortfall(shared), self.stepper.blindness.is_blind());
        let name = &self.stepper.reporter.name;
        if let Some(news) = self.coverage.reported.update(name, shortfall, is_blind) {
            shared.notices.push(shared.now, news);
        }
    }

    pub fn summary(&self, shared: &Shared) -> PropertySummary {
        summary::summarise(
            &self.stepper,
            self.is_finished(),
            self.shortfall(shared),
            shared.now,
        )
    }

    /// The input has ended.
    pub fn finish(&mut self, shared: &mut Shared) -> PropertySummary {
        let stepper = &mut self.stepper;
        stepper.wake(false, shared);
        if stepper.needs_samples(&shared.variables) {
            stepper.sample_margin(shared);
        }
        stepper.end_warm_up(shared);
        let doubts = stepper
            .instances
            .judged()
            .filter_map(Instance::doubt_of_obligation);
        if let Some(cause) = doubts.max() {
            (stepper.blindness).note_doubtful_obligation(cause, &stepper.comparisons, shared);
        }
        stepper.blindness.finish(shared);
        self.summary(shared)
    }

    /// Of its comparisons, when they were last run.
    pub fn results(&self) -> &[Truth] {
        &self.stepper.comparisons.results
    }

    pub fn hash_monitors(&self, now: Time, mut hasher: &mut dyn Hasher) {
        let instances = &self.stepper.instances;
        for instance in instances.ids().map(|id| &instances[id]) {
            format!("{:?}", instance.values).hash(&mut hasher);
            instance.monitor.hash_state(now, hasher);
        }
    }

    #[cfg(test)]
    pub fn work_done(&self) -> u64 {
        self.stepper.meter.work_done()
    }

    pub fn save(&self) -> SavedProperty<'_> {
        SavedProperty::of(&self.stepper)
    }

    pub fn save_evidence(&self) -> SavedEvidence<'_> {
        SavedEvidence::of(&self.stepper, &self.coverage.reported)
    }

    /// `None` if it is not a state that this property can be in, with these gaps `open`.
    pub fn check(
        &self,
        (saved, evidence): (SavedProperty<'_>, Option<SavedEvidence<'_>>),
        open: &NameMap<GapId, Scope>,
        index_limits: IndexLimits,
    ) -> Option<CheckedProperty> {
        let mut seen = NameSet::default();
        let gaps = saved.gaps.iter().map(|&id| {
            let scope = open.get(&id).filter(|_| seen.insert(id))?;
            Some((id, self.steps_hidden_by(scope)))
        });
        let gaps = gaps.collect::<Option<_>>()?;
        saved.check(evidence, gaps, &self.stepper, index_limits)
    }

    pub fn resume(&mut self, checked: CheckedProperty, now: Time) {
        checked.resume(&mut self.stepper, &mut self.coverage.reported);
        if let Some(scores) = &mut self.stepper.scores {
            scores.resume(self.stepper.reporter.counts.has_stepped, now);
        }
    }

    /// For one that starts in mid-run. `other` is the same rule, and has seen all that it shares with this.
    pub fn inherit(&mut self, other: &Self, with_memory: bool, shared: &mut Shared) {
        let Stepper {
            instances,
            comparisons,
            ..
        } = &mut self.stepper;
        let index_limits = IndexLimits {
            tests: comparisons.tests.len(),
            ..shared.variables.index_limits()
        };
        let theirs =
            with_memory.then(|| instances.restored(other.stepper.instances.save(), index_limits));
        if let Some(mut theirs) = theirs.flatten() {
            for id in theirs.ids().collect::<Vec<_>>() {
                theirs[id].episodes.close();
            }
            *instances = theirs;
            self.stepper
                .scores
                .iter_mut()
                .for_each(|it| it.allow_for_unseen(shared.now, shared.now));
        } else if other
            .stepper
            .blindness
            .start
            .is_soon_after_late_join(shared.now)
        {
            self.join_late(shared);
        }
    }
}
