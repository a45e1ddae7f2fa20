//! An event that names no instance steps them all, and leaves most just as they are.
//!
//! An instance that one letter leaves so is not looked at for that letter again until it has
//! changed. So a heartbeat costs no more beside a thousand open goals than beside one.

use rosmon_event::{Event, Origin};

use super::{Plan, RunningProperty, Shared};
use crate::belief::Belief;
use crate::instances::{InstanceId, Instances, Revision};
use crate::logic::{ANY_TRUTH, Letter};
use crate::variables::Moment;

/// With fewer instances, each takes the step.
pub const MIN_INSTANCES: usize = 16;
const MAX_LETTERS: usize = 64;

/// For each of the latest letters, when it was last brought to the instances.
#[derive(Default)]
pub struct Letters(Vec<(Vec<Belief>, Revision)>);

impl Letters {
    /// A new letter starts before the first revision.
    pub fn revision_of(&mut self, letter: &[Belief]) -> &mut Revision {
        let known = self.0.iter().position(|(known, _)| known == letter);
        let entry = match known {
            Some(position) => self.0.remove(position),
            None => (letter.to_vec(), Revision::default()),
        };
        self.0.truncate(MAX_LETTERS - 1);
        self.0.insert(0, entry);
        &mut self.0[0].1
    }
}

impl RunningProperty {
    /// Adds to `stepped`, which has those that the event names, the others that it may move.
    /// False, with nothing added, if every instance must take the step.
    pub(super) fn gather_moved(
        &mut self,
        event: &Event<'_>,
        plan: &Plan,
        shared: &mut Shared,
    ) -> bool {
        if self.instances.count() < MIN_INSTANCES
            || event.origin == Origin::Recap
            || self.clockwork.has_own_clocked_tests
        {
            return false;
        }
        self.run_tests(
            Instances::FIRST,
            Moment::Event(event),
            &mut shared.variables,
        );
        let mut truths = plan.events.clone();
        for &index in &plan.binding {
            truths[index] = Belief::FALSE;
        }
        let mut may_be_no_step = !plan.is_named && plan.binding.is_empty();
        for (test, &result) in self.tests.iter().zip(&self.results) {
            may_be_no_step &= test.reads_parameter() || result.is_warming_up();
            truths.push(if test.reads_parameter() {
                ANY_TRUTH
            } else {
                result
            });
        }
        if may_be_no_step {
            return false;
        }
        let now = self.instances.revision();
        let last_seen = std::mem::replace(self.broadcast.revision_of(&truths), now);
        let changed = self.instances.changed_since(last_seen);
        let (events, tests) = truths.split_at(plan.events.len());
        let letter = Letter {
            events,
            tests,
            event: None,
        };
        for &id in &changed {
            if !self.is_unmoved_by(id, letter) {
                self.stepped.push(id);
            }
        }
        self.charge_for_instances(changed.len());
        self.stepped.sort_unstable();
        self.stepped.dedup();
        let unmoved = self
            .instances
            .counting_steps_besides(&self.stepped, &changed);
        self.count_uneventful_steps(unmoved as u64, shared);
        true
    }

    fn is_unmoved_by(&self, id: InstanceId, letter: Letter<'_>) -> bool {
        let instance = &self.instances[id];
        !instance.episodes.is_open()
            && !self.idleness.may_drop(id, &self.instances)
            && instance.monitor.is_unmoved_by(letter)
    }
}
