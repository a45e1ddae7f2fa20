//! The variables in a checkpoint.

use std::borrow::Cow;

use rosmon_event::{Scope, Time};
use rosmon_spec::Need;
use serde::{Deserialize, Serialize};

use super::{Held, Memory, Variables};
use crate::checkpoint::Extent;
use crate::explanation::Mark;

#[derive(Serialize, Deserialize)]
struct SavedSlot<'a> {
    memory: Cow<'a, Memory>,
    was_ever_updated: bool,
    is_unmatched: bool,
    failure: Cow<'a, str>,
    marks: [Mark; 2],
}

#[derive(Serialize, Deserialize)]
pub struct SavedVariables<'a> {
    now: Time,
    slots: Vec<SavedSlot<'a>>,
}

/// Saved variables that fit the slots.
pub struct Checked<'a>(SavedVariables<'a>);

impl Variables {
    pub fn extent(&self) -> Extent {
        Extent {
            slots: self.held.len(),
            parameters: self.parameters.len(),
            tests: 0,
        }
    }

    pub fn save(&self) -> SavedVariables<'_> {
        let slots = self.held.iter().map(|held| SavedSlot {
            memory: Cow::Borrowed(&held.memory),
            was_ever_updated: held.updated > 0,
            is_unmatched: held.is_unmatched,
            failure: Cow::Borrowed(&held.failure),
            marks: held.marks.clone(),
        });
        SavedVariables {
            now: self.now,
            slots: slots.collect(),
        }
    }

    /// For each slot, whether it was read and whether it is awaited.
    pub fn save_coverage(&self) -> Vec<(bool, bool)> {
        let slots = self.held.iter();
        slots.map(|it| (it.was_read, it.is_awaited)).collect()
    }

    pub fn resume_coverage(&mut self, saved: &[(bool, bool)]) {
        for (held, saved) in self.held.iter_mut().zip(saved) {
            (held.was_read, held.is_awaited) = *saved;
        }
    }

    /// `shared` is how many of the first slots the saving engine had in common.
    pub fn check<'a>(
        &self,
        mut saved: SavedVariables<'a>,
        shared: usize,
        now: Time,
    ) -> Option<Checked<'a>> {
        saved.slots.truncate(shared);
        let fits = |(saved, held): (&mut SavedSlot<'_>, &Held)| {
            saved.memory.to_mut().fit(&held.memory, now, self.extent())
        };
        let all_fit =
            saved.slots.len() == shared && saved.slots.iter_mut().zip(&self.held).all(fits);
        all_fit.then_some(Checked(saved))
    }

    /// What feeds the slots that have been updated.
    pub fn subjects_heard(&self) -> impl Iterator<Item = Need> {
        let heard = self.held.iter().filter(|it| it.updated > 0);
        let direct = heard.filter(|it| it.inputs().is_empty() && it.subjects().count() == 1);
        direct.flat_map(Held::subjects)
    }

    pub fn resume<'a>(
        &mut self,
        Checked(saved): Checked<'_>,
        gaps: impl Iterator<Item = &'a Scope> + Clone,
    ) {
        (self.now, self.serial) = (saved.now, 1);
        let mut slots = saved.slots.into_iter();
        for held in &mut self.held {
            held.gaps = gaps
                .clone()
                .filter(|scope| held.is_hidden_by(scope))
                .count();
            if let Some(saved) = slots.next() {
                (held.memory, held.failure) =
                    (saved.memory.into_owned(), saved.failure.into_owned());
                held.marks = saved.marks;
                (held.updated, held.is_unmatched) =
                    (saved.was_ever_updated.into(), saved.is_unmatched);
                held.was_read = saved.was_ever_updated && held.failure().is_empty();
            } else {
                held.memory.start_unseen(self.now);
            }
        }
    }
}
