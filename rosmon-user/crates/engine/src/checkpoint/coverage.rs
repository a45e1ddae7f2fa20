//! A checkpoint's last section: the evidence that `ok` rests on, and how the clock has run.

use rosmon_event::{Name, NameKind};
use rosmon_spec::Need;
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::clock::Pace;
use crate::property::{CoverageState, RunningProperty};
use crate::review::Review;

#[derive(Serialize, Deserialize)]
pub struct SavedCoverage {
    is_live: bool,
    is_attached_late: bool,
    has_input: bool,
    lacks_time: bool,
    blackout: Option<String>,
    review: Review,
    pace: Pace,
    appeared: Vec<Need>,
    /// To suggest.
    names: Vec<(NameKind, Name)>,
    slots: Vec<(bool, bool)>,
    /// In the order of the `Lineup`.
    properties: Vec<CoverageState>,
}

impl Engine {
    fn in_lineup(&self) -> impl Iterator<Item = &RunningProperty> {
        self.identity.order.iter().map(|&it| &self.properties[it])
    }

    pub(super) fn save_coverage(&self) -> SavedCoverage {
        let (shared, names) = (&self.shared, self.in_lineup().flat_map(|it| it.names()));
        SavedCoverage {
            is_live: shared.is_live,
            is_attached_late: shared.is_attached_late,
            has_input: shared.presence.has_input,
            lacks_time: shared.lacks_time,
            blackout: shared.blackout.clone(),
            review: self.review.clone(),
            pace: self.clock.pace.clone(),
            appeared: names
                .filter(|it| shared.presence.has(it))
                .cloned()
                .collect(),
            names: shared.presence.names().to_vec(),
            slots: shared.variables.save_coverage(),
            properties: self.in_lineup().map(|it| it.save_coverage()).collect(),
        }
    }

    pub(super) fn fits_coverage(&self, saved: &SavedCoverage) -> bool {
        let extent = self.shared.variables.extent();
        let mut properties = self.in_lineup().zip(&saved.properties);
        saved.review.is_sound(extent.slots)
            && saved.properties.len() == self.properties.len()
            && properties.all(|(property, saved)| property.fits_coverage(saved, extent))
    }

    /// `slots` is how many of the first the saving engine had in common.
    pub(super) fn resume_coverage(&mut self, mut saved: SavedCoverage, slots: usize) {
        let shared = &mut self.shared;
        saved.slots.truncate(slots);
        shared.variables.resume_coverage(&saved.slots);
        saved
            .appeared
            .iter()
            .for_each(|it| shared.presence.meet(it));
        for (kind, name) in &saved.names {
            shared.presence.note(*kind, name);
        }
        (shared.is_live, self.clock.is_live) = (saved.is_live, saved.is_live);
        (shared.is_attached_late, shared.blackout) = (saved.is_attached_late, saved.blackout);
        (shared.presence.has_input, shared.lacks_time) = (saved.has_input, saved.lacks_time);
        (self.review, self.clock.pace) = (saved.review, saved.pace);
        for (&index, saved) in self.identity.order.iter().zip(saved.properties) {
            self.properties[index].resume_coverage(saved);
        }
    }

    /// For a checkpoint without this section. The graph that its file begins with tells the other names.
    pub(super) fn infer_coverage(&mut self) {
        let shared = &mut self.shared;
        for need in shared.variables.subjects_heard() {
            shared.presence.meet(&need);
        }
        (shared.presence.has_input, shared.lacks_time) = (true, self.clock.is_missing());
        self.review.was_simulated = self.clock.is_simulated();
    }
}
