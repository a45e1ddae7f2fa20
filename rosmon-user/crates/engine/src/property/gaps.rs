//! What a property may have missed.

use rosmon_event::{Event, EventKind, Gap, GapId, Scope};
use rosmon_spec::EventKey;

use super::broadcast::MIN_INSTANCES;
use super::{RunningProperty, Shared};
use crate::belief::{Belief, Cause};
use crate::instances::Instances;
use crate::logic::Standing;
use crate::variables::Moment;

impl RunningProperty {
    pub fn join_late(&mut self, shared: &Shared) {
        self.coverage.state.start_up.attached = Some(shared.now);
        self.results.fill(Belief::unknown(Cause::BeforeAttach));
        let earlier = self.triggers.steps_before_attach();
        let monitor = &mut self.instances[Instances::FIRST].monitor;
        monitor.allow_for(shared.now, &earlier, &self.results, Cause::BeforeAttach);
        self.settle(Instances::FIRST, shared);
    }

    /// Forgets what the open gaps' hidden steps could have changed by now.
    #[inline]
    pub fn allow_for_gaps(&mut self, shared: &mut Shared) {
        if !self.hidden.is_empty() {
            self.allow_for_hidden_steps(shared);
        }
    }

    fn allow_for_hidden_steps(&mut self, shared: &mut Shared) {
        // Where time plays no part, the same steps can widen an instance only once it has changed.
        let is_repeatable = self.instances.count() >= MIN_INSTANCES
            && !self.is_timed()
            && (self.tests.iter()).all(|it| !it.reads_parameter() || it.reads_no_variable());
        let letter = is_repeatable.then(|| {
            self.run_tests(Instances::FIRST, Moment::Hidden, &mut shared.variables);
            self.results.clone()
        });
        let ids = match &letter {
            Some(letter) => self
                .instances
                .changed_since(*self.widened.revision_of(letter)),
            None => self.instances.ids().collect(),
        };
        for id in ids {
            if !self.can_afford_step(shared.now) {
                break;
            }
            self.run_tests(id, Moment::Hidden, &mut shared.variables);
            self.instances[id].monitor.allow_for(
                shared.now,
                &self.hidden,
                &self.results,
                Cause::Gap,
            );
            self.settle(id, shared);
            self.charge_for_instances(2);
        }
        if let Some(letter) = letter {
            *self.widened.revision_of(&letter) = self.instances.revision();
        }
        self.drop_state_if_skipped(shared);
    }

    pub(super) fn merge_hidden_steps(&mut self) {
        self.widened = Default::default();
        self.hidden.clear();
        for step in self.gaps.iter().flat_map(|(_, steps)| steps) {
            if !self.hidden.contains(step) {
                self.hidden.push(step.clone());
            }
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.parameters.is_empty()
            && self.instances[Instances::FIRST].monitor.standing() == Standing::Finished
    }

    pub fn reads_actors(&self) -> bool {
        use EventKey::{Exe, Peer, Pid, Script, User};
        self.options.excepts_actors
            || (self.keys.tested.iter())
                .any(|(key, _)| matches!(key, Peer | Pid | Exe | Script | User))
    }

    fn asks_who_sends(&self) -> bool {
        self.triggers.names_senders()
            || self.options.has_exceptions()
            || (self.keys.tested.iter()).any(|(key, _)| *key == EventKey::Node)
    }

    /// A message with no sure sender is then one of the steps that a gap hides.
    pub(super) fn lacks_sender(&self, event: &Event<'_>) -> bool {
        let lacks_actor = || event.actor.is_some_and(|actor| actor.peer.is_none());
        !self.gaps.is_empty()
            && ((!event.has_sure_sender() && self.asks_who_sends())
                || (self.options.excepts_actors && event.kind == EventKind::Send && lacks_actor()))
    }

    pub(super) fn steps_hidden_by(&self, scope: &Scope) -> Vec<Vec<Belief>> {
        match scope {
            // Where time plays no part, this is just more of what came before the attach.
            Scope::Prelude(_) if !self.is_timed() => Vec::new(),
            Scope::Time if self.is_timed() => self.triggers.steps_hidden_by(&Scope::Everything),
            Scope::Actors if self.options.excepts_actors => {
                self.triggers.steps_hidden_by(&Scope::Kind(EventKind::Send))
            }
            Scope::Sender(topic) if self.asks_who_sends() => {
                self.triggers.steps_hidden_by(&Scope::Topic(topic.clone()))
            }
            _ => self.triggers.steps_hidden_by(scope),
        }
    }

    pub fn open_gap(&mut self, gap: &Gap, scope: &Scope, shared: &mut Shared) {
        let steps = self.steps_hidden_by(scope);
        if steps.is_empty() || self.is_finished() {
            return;
        }
        self.gaps.push((gap.id, steps));
        self.merge_hidden_steps();
        self.allow_for_gaps(shared);
        self.note_tests(shared);
        self.coverage.state.warm_up.has_told_gap |= !gap.is_quiet;
        if self.sight.open_gap(shared.now, gap) {
            self.report_blind(shared.now, gap.reason.clone(), &mut shared.notices);
        }
    }

    /// `allow_for_gaps` has been called, while the gap's variables were still hidden.
    pub fn close_gap(&mut self, id: GapId, missed: bool, shared: &mut Shared) {
        let Some(position) = self.gaps.iter().position(|(open, _)| *open == id) else {
            return;
        };
        self.gaps.remove(position);
        self.merge_hidden_steps();
        self.see_again(id, missed, shared);
    }

    pub(super) fn see_again(&mut self, id: GapId, missed: bool, shared: &mut Shared) {
        self.sight
            .close_gap(shared.now, id, missed, !self.is_finished());
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.instances[id].episodes.interrupt(shared.now);
            self.settle(id, shared);
        }
        self.note_tests(shared);
        self.report_sight(shared.now, &mut shared.notices);
    }
}
