//! Which instances have changed since a letter was last applied, so that the rest can be skipped.

use std::collections::BTreeMap;

use super::instance::InstanceId;
use crate::truth::Truth;

/// With fewer instances, none is skipped.
pub const MIN_INSTANCES_TO_SKIP: usize = 16;
const MAX_LETTERS: usize = 64;

/// Counts changes. The default is before the first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Revision(u64);

/// For each of the latest letters, when it was last applied.
#[derive(Default)]
struct Letters(Vec<(Vec<Truth>, Revision)>);

#[derive(Clone, Copy, Default)]
struct Entry {
    revision: Revision,
    counts_steps: bool,
}

#[derive(Default)]
pub struct Changes {
    /// By id.
    entries: Vec<Entry>,
    /// Each instance, by its latest change.
    by_revision: BTreeMap<Revision, InstanceId>,
    latest: Revision,
    /// The latest that a letter has been given. Changes after it need not be told apart.
    known: Revision,
    /// How many entries have `counts_steps`.
    counting: usize,
    /// The letters of the events that step every instance.
    steps: Letters,
    /// The results of the comparisons in the steps that gaps hide.
    widenings: Letters,
}

impl Letters {
    /// A new letter starts before the first revision.
    fn revision_of(&mut self, letter: &[Truth]) -> &mut Revision {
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

impl Changes {
    pub(super) fn add(&mut self, id: InstanceId) {
        self.entries
            .resize(self.entries.len().max(id.0 + 1), Entry::default());
        self.note(id);
    }

    pub(super) fn forget(&mut self, id: InstanceId) {
        let entry = std::mem::take(&mut self.entries[id.0]);
        self.by_revision.remove(&entry.revision);
        self.counting -= usize::from(entry.counts_steps);
    }

    #[inline]
    pub(super) fn note(&mut self, id: InstanceId) {
        let revision = &mut self.entries[id.0].revision;
        if *revision <= self.known {
            self.by_revision.remove(revision);
            self.latest.0 += 1;
            self.by_revision.insert(self.latest, id);
            *revision = self.latest;
        }
    }

    /// Those that have changed since the last call with this letter.
    pub(super) fn take_since_step(&mut self, letter: &[Truth]) -> Vec<InstanceId> {
        self.known = self.latest;
        let last = std::mem::replace(self.steps.revision_of(letter), self.latest);
        self.since(last)
    }

    /// Those that have changed since `note_widening` for this letter.
    pub(super) fn since_widening(&mut self, letter: &[Truth]) -> Vec<InstanceId> {
        let last = *self.widenings.revision_of(letter);
        self.since(last)
    }

    /// Every instance has now allowed for the hidden steps with these results.
    pub fn note_widening(&mut self, letter: &[Truth]) {
        self.known = self.latest;
        *self.widenings.revision_of(letter) = self.latest;
    }

    /// Other steps are hidden from now on.
    pub fn forget_widenings(&mut self) {
        self.widenings = Letters::default();
    }

    pub(super) fn set_counts_steps(&mut self, id: InstanceId, counts: bool) {
        let counted = std::mem::replace(&mut self.entries[id.0].counts_steps, counts);
        self.counting = self.counting + usize::from(counts) - usize::from(counted);
    }

    pub(super) fn counting_besides(&self, these: &[InstanceId]) -> usize {
        self.counting - (these.iter().filter(|id| self.entries[id.0].counts_steps)).count()
    }

    /// In the order of their ids.
    fn since(&self, revision: Revision) -> Vec<InstanceId> {
        let changed = self.by_revision.range(Revision(revision.0 + 1)..);
        let mut ids: Vec<_> = changed.map(|(_, id)| *id).collect();
        ids.sort_unstable();
        ids
    }
}
