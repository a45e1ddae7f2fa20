//! What the indices in a checkpoint may point at.

use crate::truth::{Cause, Truth};

#[derive(Clone, Copy)]
pub struct IndexLimits {
    pub slots: usize,
    pub parameters: usize,
    /// Of the property in question.
    pub tests: usize,
}

impl IndexLimits {
    pub fn has(self, cause: impl Into<Option<Cause>>) -> bool {
        match cause.into() {
            Some(
                Cause::WarmingUp(slot)
                | Cause::NoValueYet(slot)
                | Cause::Expired(slot)
                | Cause::Unreadable(slot),
            ) => slot.index() < self.slots,
            Some(Cause::UnknownKey(parameter)) => parameter.index() < self.parameters,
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

    pub fn has_truth(self, truth_value: Truth) -> bool {
        self.has(truth_value.cause())
    }
}
