//! One property in a checkpoint.

use std::borrow::Cow;

use rosmon_event::GapId;
use serde::{Deserialize, Serialize};

use super::blindness::Start;
use super::coverage::Reported;
use super::hidden::Steps;
use super::reporter::Counts;
use super::spells::BlindSpells;
use super::stepper::Stepper;
use super::timer::Timer;
use crate::index_limits::IndexLimits;
use crate::instances::{Instances, SavedInstances, SavedReplays};
use crate::truth::Cause;

#[derive(Serialize, Deserialize)]
pub struct SavedProperty<'a> {
    instances: SavedInstances<'a>,
    timer: Cow<'a, Timer>,
    /// The open ones that may hide its steps.
    pub gaps: Vec<GapId>,
    spells: BlindSpells,
    counts: Counts,
}

/// What `ok` rests on. A checkpoint of version 3 lacks it.
#[derive(Serialize, Deserialize)]
pub struct SavedEvidence<'a> {
    undecided: Vec<(usize, Option<Cause>)>,
    reported: Reported,
    start: Start,
    replays: SavedReplays<'a>,
}

/// A saved property that fits the running one.
pub struct CheckedProperty {
    instances: Instances,
    timer: Timer,
    gaps: Vec<(GapId, Steps)>,
    spells: BlindSpells,
    counts: Counts,
    undecided: Vec<(usize, Option<Cause>)>,
    reported: Reported,
    start: Start,
}

impl<'a> SavedEvidence<'a> {
    pub fn of(stepper: &'a Stepper, reported: &Reported) -> Self {
        Self {
            undecided: stepper.comparisons.undecided.clone(),
            reported: reported.clone(),
            start: stepper.blindness.start.clone(),
            replays: stepper.instances.save_replays(),
        }
    }
}

impl<'a> SavedProperty<'a> {
    pub fn of(stepper: &'a Stepper) -> Self {
        Self {
            instances: stepper.instances.save(),
            timer: Cow::Borrowed(&stepper.timer),
            gaps: stepper.hidden.gaps().collect(),
            spells: stepper.blindness.spells.carried_over(),
            counts: stepper.reporter.counts.clone(),
        }
    }

    /// `None` if it is not a state that the `stepper` can be in. `gaps` are its own, with their steps.
    pub fn check(
        self,
        evidence: Option<SavedEvidence<'_>>,
        gaps: Vec<(GapId, Steps)>,
        stepper: &Stepper,
        index_limits: IndexLimits,
    ) -> Option<CheckedProperty> {
        let tests = stepper.comparisons.tests.len();
        let index_limits = IndexLimits {
            tests,
            ..index_limits
        };
        let evidence = evidence.unwrap_or_else(|| SavedEvidence {
            undecided: stepper.comparisons.undecided.clone(),
            reported: Reported::default(),
            start: match self.counts.has_stepped {
                true => Start::over(),
                false => Start::default(),
            },
            replays: SavedReplays::default(),
        });
        let is_sound = self.timer.is_sound(tests, stepper.traits.timing)
            && self.spells.is_sound(index_limits)
            && evidence.start.is_sound(index_limits)
            && (evidence.undecided.iter())
                .all(|(test, cause)| *test < tests && index_limits.has(*cause));
        if !is_sound {
            return None;
        }
        let mut instances = stepper.instances.restored(self.instances, index_limits)?;
        instances.restore_replays(evidence.replays, stepper.events.len(), index_limits)?;
        Some(CheckedProperty {
            instances,
            timer: self.timer.into_owned(),
            gaps,
            spells: self.spells,
            counts: self.counts,
            undecided: evidence.undecided,
            reported: evidence.reported,
            start: evidence.start,
        })
    }
}

impl CheckedProperty {
    pub fn resume(self, stepper: &mut Stepper, reported: &mut Reported) {
        let ongoing = (self.instances.ids()).map(|id| self.instances[id].episodes.worst());
        stepper.reporter.counts = Counts {
            worst: ongoing.fold(self.counts.worst_final, Option::max),
            ..self.counts
        };
        (stepper.instances, stepper.timer) = (self.instances, self.timer);
        stepper.hidden.resume(self.gaps);
        (stepper.blindness.spells, stepper.blindness.start) = (self.spells, self.start);
        (stepper.comparisons.undecided, *reported) = (self.undecided, self.reported);
    }
}
