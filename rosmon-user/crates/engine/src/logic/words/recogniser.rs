//! What the three logics have in common.

use std::hash::Hash;

use rosmon_spec::Occasion;

use super::budget::{Budget, Exhausted};
use super::cfg::SavedStacks;
use super::saved::SavedState;

/// Where a symbol leads.
pub enum Arrival<State> {
    /// No continuation can match.
    Fail,
    /// With the match or the fsm state that this is, whether or not it has a handler.
    At(State, Option<Occasion>),
}

pub trait Recogniser: 'static {
    type State: Clone + Ord + Hash;

    fn start(&self) -> Self::State;

    /// Tells every arrival that is possible: exactly one, if the state is exact.
    fn read(
        &self,
        state: &Self::State,
        symbol: usize,
        budget: &mut Budget,
        arrive: impl FnMut(Arrival<Self::State>),
    ) -> Result<(), Exhausted>;

    /// False if it stands for many states.
    fn is_exact(&self, state: &Self::State) -> bool;

    /// Whether more symbols must come before the word is one of the language.
    fn is_incomplete(&self, state: &Self::State) -> bool;

    /// In order, states that between them stand for all that any word leads to.
    fn anywhere(&self) -> Vec<Self::State>;

    /// How many states are worth following at once; no fewer than `anywhere` gives.
    fn most_states(&self) -> usize;

    fn save(&self, state: &Self::State, stacks: &mut SavedStacks) -> SavedState;

    /// What undoes `save`. Either gives `None` for what is not this recogniser's.
    fn restorer(&self, stacks: SavedStacks) -> Option<impl Fn(SavedState) -> Option<Self::State>>;

    fn describe(&self, state: &Self::State) -> String;

    fn memory_bound(&self) -> String;
}
