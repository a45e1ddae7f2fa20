//! One property in a checkpoint.

use std::borrow::Cow;

use rosmon_event::{GapId, NameMap, NameSet, Scope};
use serde::{Deserialize, Serialize};

use super::RunningProperty;
use super::timing::Clockwork;
use super::verdicts::Tally;
use crate::belief::Belief;
use crate::checkpoint::Extent;
use crate::instances::{Instances, SavedInstances};
use crate::sight::Sight;

#[derive(Serialize, Deserialize)]
pub struct SavedProperty<'a> {
    instances: SavedInstances<'a>,
    clockwork: Cow<'a, Clockwork>,
    /// The open ones that may hide its steps.
    gaps: Vec<GapId>,
    sight: Sight,
    tally: Tally,
}

/// A saved property that fits the running one.
pub struct Checked {
    instances: Instances,
    clockwork: Clockwork,
    gaps: Vec<(GapId, Vec<Vec<Belief>>)>,
    sight: Sight,
    tally: Tally,
}

impl RunningProperty {
    pub fn save(&self) -> SavedProperty<'_> {
        SavedProperty {
            instances: self.instances.save(),
            clockwork: Cow::Borrowed(&self.clockwork),
            gaps: self.gaps.iter().map(|(id, _)| *id).collect(),
            sight: self.sight.carried_over(),
            tally: self.tally.clone(),
        }
    }

    pub fn check(
        &self,
        saved: SavedProperty<'_>,
        open: &NameMap<GapId, Scope>,
        extent: Extent,
    ) -> Option<Checked> {
        let extent = Extent {
            tests: self.tests.len(),
            ..extent
        };
        let (mut clockwork, mut seen) = (saved.clockwork.into_owned(), NameSet::default());
        if !clockwork.fit(&self.clockwork) || !saved.sight.is_sound(extent) {
            return None;
        }
        let gaps = saved.gaps.into_iter().map(|id| {
            let scope = open.get(&id).filter(|_| seen.insert(id))?;
            Some((id, self.steps_hidden_by(scope)))
        });
        Some(Checked {
            gaps: gaps.collect::<Option<_>>()?,
            instances: self.instances.restored(saved.instances, extent)?,
            clockwork,
            sight: saved.sight,
            tally: saved.tally,
        })
    }

    pub fn resume(&mut self, checked: Checked) {
        Checked {
            instances: self.instances,
            clockwork: self.clockwork,
            gaps: self.gaps,
            sight: self.sight,
            tally: self.tally,
        } = checked;
        self.broadcast = Default::default();
        self.merge_hidden_steps();
        let ongoing = self
            .instances
            .ids()
            .map(|id| self.instances[id].episodes.worst());
        self.tally.worst = ongoing.fold(self.tally.worst_final, Option::max);
    }
}
