//! A family in a checkpoint.

use rosmon_event::{Gap, GapId, Scope};
use rosmon_spec::Scalar;
use serde::{Deserialize, Serialize};

use super::Family;
use super::reporting::Told;

#[derive(Serialize, Deserialize)]
pub struct SavedFamily {
    /// Each engine is a checkpoint of its own.
    blank: Vec<u8>,
    members: Vec<(Scalar, Vec<u8>)>,
    /// With its reason, and whether it is quiet.
    gaps: Vec<(GapId, Scope, String, bool)>,
    unseen: Option<String>,
    told: Told,
    may_jump: bool,
}

impl Family {
    pub fn save(&self) -> SavedFamily {
        let (members, gaps) = (self.members.iter(), self.gaps.iter().cloned());
        SavedFamily {
            blank: self.blank.checkpoint(),
            members: members
                .map(|it| (it.value.clone(), it.engine.checkpoint()))
                .collect(),
            gaps: gaps
                .map(|it| (it.id, it.scope, it.reason, it.is_quiet))
                .collect(),
            unseen: self.unseen.clone(),
            told: self.told.clone(),
            may_jump: self.may_jump,
        }
    }

    /// `None` if it is not a state that this family can be in.
    pub fn restored(&self, saved: SavedFamily) -> Option<Self> {
        let mut family = Self::of(&self.template, self.position, self.clock)?.ok()?;
        family.blank.restore(&saved.blank).ok()?;
        for (value, state) in saved.members {
            let index = family.add(value.as_value())?;
            let engine = &mut family.members[index].engine;
            engine.restore(&state).ok()?;
            family.due = family.due.or(engine.due());
        }
        let gap = |(id, scope, reason, is_quiet)| Gap {
            id,
            scope,
            reason,
            is_quiet,
        };
        Some(Self {
            first_field: self.first_field,
            gaps: saved.gaps.into_iter().map(gap).collect(),
            unseen: saved.unseen,
            told: saved.told,
            may_jump: saved.may_jump,
            ..family
        })
    }
}
