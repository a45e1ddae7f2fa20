//! The states of one rule's monitors in a checkpoint.

use serde::{Deserialize, Serialize};

use super::cfg::SavedStacks;
use super::recent_symbols::RecentSymbols;
use crate::truth::Cause;

#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    pub monitors: Vec<SavedMonitor>,
    /// What a cfg's monitors share.
    pub stacks: SavedStacks,
}

#[derive(Serialize, Deserialize)]
pub struct SavedMonitor {
    /// `None` is a history that has ended.
    pub places: Vec<Option<SavedState>>,
    pub doubt: Option<Cause>,
    pub recent_symbols: RecentSymbols,
}

/// An automaton's state or, for a cfg, a node of the stacks and their floor.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SavedState {
    pub index: usize,
    pub floor: Option<usize>,
}
