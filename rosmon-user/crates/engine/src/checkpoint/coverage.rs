//! A checkpoint's last section: the evidence that `ok` rests on, and how the clock has run.

use rosmon_event::{Name, NameKind};
use rosmon_spec::Need;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::clock::ClockProgress;
use crate::properties::Properties;
use crate::shared::Shared;
use crate::timekeeper::{Review, Timekeeper};

#[derive(Serialize, Deserialize)]
pub struct SavedCoverage {
    is_live: bool,
    is_attached_late: bool,
    has_input: bool,
    lacks_time: bool,
    total_gap_reason: Option<String>,
    review: Review,
    progress: ClockProgress,
    appeared: Vec<Need>,
    /// To suggest.
    names: Vec<(NameKind, Name)>,
    slots: Vec<(bool, bool)>,
}

impl SavedCoverage {
    pub fn of(
        identity: &Identity,
        timekeeper: &Timekeeper,
        properties: &Properties,
        shared: &Shared,
    ) -> Self {
        let names = identity.order.iter().flat_map(|&it| properties[it].names());
        Self {
            is_live: shared.is_live,
            is_attached_late: shared.is_attached_late,
            has_input: shared.seen_names.has_input,
            lacks_time: shared.lacks_time,
            total_gap_reason: shared.total_gap_reason.clone(),
            review: timekeeper.review.clone(),
            progress: timekeeper.clock.progress.clone(),
            appeared: names
                .filter(|it| shared.seen_names.has(it))
                .cloned()
                .collect(),
            names: shared.seen_names.names().to_vec(),
            slots: shared.variables.save_coverage(),
        }
    }

    pub fn is_sound(&self, slots: usize) -> bool {
        self.review.is_sound(slots)
    }

    /// `slots` is how many of the first the saving engine had in common.
    pub fn resume(mut self, slots: usize, timekeeper: &mut Timekeeper, shared: &mut Shared) {
        self.slots.truncate(slots);
        shared.variables.resume_coverage(&self.slots);
        self.appeared
            .iter()
            .for_each(|it| shared.seen_names.mark_seen(it));
        for (kind, name) in &self.names {
            shared.seen_names.note(*kind, name);
        }
        (shared.is_live, timekeeper.clock.is_live) = (self.is_live, self.is_live);
        (shared.is_attached_late, shared.total_gap_reason) =
            (self.is_attached_late, self.total_gap_reason);
        (shared.seen_names.has_input, shared.lacks_time) = (self.has_input, self.lacks_time);
        (timekeeper.review, timekeeper.clock.progress) = (self.review, self.progress);
    }
}

/// For a checkpoint without this section. The graph that its file begins with gives the other names.
pub fn infer(timekeeper: &mut Timekeeper, shared: &mut Shared) {
    for need in shared.variables.subjects_heard() {
        shared.seen_names.mark_seen(&need);
    }
    (shared.seen_names.has_input, shared.lacks_time) = (true, timekeeper.clock.is_missing());
    timekeeper.review.was_simulated = timekeeper.clock.is_simulated();
}
