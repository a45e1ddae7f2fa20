//! Which instances have changed since a given moment, so that work need not be done again for the rest.

use std::collections::BTreeMap;

use super::{InstanceId, Instances};
use crate::logic::Standing;

/// Counts changes. The default is before the first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(u64);

#[derive(Default)]
pub struct Changes {
    /// Each instance, by its latest change.
    instances: BTreeMap<Revision, InstanceId>,
    latest: Revision,
    /// The latest that has been handed out. Changes after it need not be told apart.
    known: Revision,
    /// How many instances have `counts_steps`.
    counting: usize,
}

/// One instance's part in `Changes`.
#[derive(Default)]
pub struct Change {
    revision: Revision,
    counts_steps: bool,
}

impl Changes {
    pub fn forget(&mut self, change: &Change) {
        self.instances.remove(&change.revision);
        self.counting -= usize::from(change.counts_steps);
    }
}

impl Instances {
    #[inline]
    pub(super) fn note_change(&mut self, id: InstanceId) {
        let revision = self[id].change.revision;
        if revision <= self.changes.known {
            self.changes.instances.remove(&revision);
            self.changes.latest.0 += 1;
            self.changes.instances.insert(self.changes.latest, id);
            self[id].change.revision = self.changes.latest;
        }
    }

    pub fn revision(&mut self) -> Revision {
        self.changes.known = self.changes.latest;
        self.changes.latest
    }

    /// In the order of their ids.
    pub fn changed_since(&self, revision: Revision) -> Vec<InstanceId> {
        let changed = self.changes.instances.range(Revision(revision.0 + 1)..);
        let mut ids: Vec<_> = changed.map(|(_, id)| *id).collect();
        ids.retain(|&id| self.contains(id));
        ids.sort_unstable();
        ids
    }

    /// How many instances but `these` would count a step. Only those in `changed` are looked at again.
    pub fn counting_steps_besides(
        &mut self,
        these: &[InstanceId],
        changed: &[InstanceId],
    ) -> usize {
        for &id in changed {
            let counts =
                self.gives_verdicts(id) && self[id].monitor.standing() != Standing::Finished;
            let counted = std::mem::replace(&mut self[id].change.counts_steps, counts);
            self.changes.counting =
                self.changes.counting + usize::from(counts) - usize::from(counted);
        }
        let among_these = these.iter().filter(|&&id| self[id].change.counts_steps);
        self.changes.counting - among_these.count()
    }
}
