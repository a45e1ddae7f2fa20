//! The variables in a checkpoint.

use std::borrow::Cow;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use crate::explanation::Mark;

#[derive(Serialize, Deserialize)]
pub struct SavedSlot<'a> {
    pub(super) memory: Cow<'a, Memory>,
    pub(super) was_ever_updated: bool,
    pub(super) is_unmatched: bool,
    pub(super) failure: Cow<'a, str>,
    pub(super) marks: [Mark; 2],
}

#[derive(Serialize, Deserialize)]
pub struct SavedVariables<'a> {
    pub(super) now: Time,
    pub(super) slots: Vec<SavedSlot<'a>>,
}

/// Saved variables that fit the slots.
pub struct CheckedVariables<'a>(pub(super) SavedVariables<'a>);
