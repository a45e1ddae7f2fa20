//! What the indices in a checkpoint may point at.

use crate::belief::{Belief, Cause};

#[derive(Clone, Copy)]
pub struct Extent {
    pub slots: usize,
    pub parameters: usize,
    /// Of the property in question.
    pub tests: usize,
}

impl Extent {
    pub fn has(self, cause: impl Into<Option<Cause>>) -> bool {
        match cause.into() {
            Some(
                Cause::WarmingUp(slot)
                | Cause::NoValueYet(slot)
                | Cause::Expired(slot)
                | Cause::Unreadable(slot),
            ) => slot.index() < self.slots,
            Some(Cause::Untold(parameter)) => parameter.index() < self.parameters,
            Some(Cause::IllTyped(test)) => (test as usize) < self.tests,
            Some(
                Cause::NoMatch
                | Cause::BeforeAttach
                | Cause::Gap
                | Cause::TooMuchState
                | Cause::OverBudget,
            )
            | None => true,
        }
    }

    pub fn has_belief(self, belief: Belief) -> bool {
        self.has(belief.cause())
    }
}
