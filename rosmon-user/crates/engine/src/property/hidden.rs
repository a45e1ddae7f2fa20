//! The steps that a property may have missed.

use rosmon_event::{GapId, Scope};

use crate::triggers::Triggers;
use crate::truth::Truth;

/// The truth of each named event, for each kind of step.
pub type Steps = Vec<Vec<Truth>>;

pub struct HiddenSteps {
    /// Those that may have come before the attach.
    pub before_attach: Steps,
    /// Every step that an event can cause.
    pub any: Steps,
    /// Those that each open gap may hide.
    by_gap: Vec<(GapId, Steps)>,
    /// The same without repeats.
    in_gaps: Steps,
}

impl HiddenSteps {
    pub fn new(triggers: &Triggers) -> Self {
        Self {
            before_attach: triggers.steps_before_attach(),
            any: triggers.steps_hidden_by(&Scope::Everything),
            by_gap: Vec::new(),
            in_gaps: Vec::new(),
        }
    }

    #[inline]
    pub fn is_in_gap(&self) -> bool {
        !self.in_gaps.is_empty()
    }

    pub fn in_gaps(&self) -> &[Vec<Truth>] {
        &self.in_gaps
    }

    pub fn gaps(&self) -> impl Iterator<Item = GapId> {
        self.by_gap.iter().map(|(id, _)| *id)
    }

    pub fn open(&mut self, id: GapId, steps: Steps) {
        self.by_gap.push((id, steps));
        self.merge();
    }

    /// False if that gap hid no step.
    pub fn close(&mut self, id: GapId) -> bool {
        let Some(position) = self.gaps().position(|open| open == id) else {
            return false;
        };
        self.by_gap.remove(position);
        self.merge();
        true
    }

    pub fn resume(&mut self, by_gap: Vec<(GapId, Steps)>) {
        self.by_gap = by_gap;
        self.merge();
    }

    fn merge(&mut self) {
        self.in_gaps.clear();
        for step in self.by_gap.iter().flat_map(|(_, steps)| steps) {
            if !self.in_gaps.contains(step) {
                self.in_gaps.push(step.clone());
            }
        }
    }
}
