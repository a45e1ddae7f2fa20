//! The memory of `held`.

use rosmon_event::Value;
use serde::{Deserialize, Serialize};

use super::latest::Kept;
use super::reading::Sample;
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::{Cause, Truth};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Held {
    kept: Kept,
    /// The trigger's condition was true when it was last seen, or may have been since.
    may_last: bool,
    /// It has been triggered, and waits for its term to have a value.
    pub is_due: bool,
}

impl Held {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        self.kept.is_sound(index_limits)
    }

    /// The trigger's condition has been updated.
    pub fn follow(&mut self, condition: Truth) {
        match condition.cause() {
            Some(Cause::NoMatch | Cause::WarmingUp(_) | Cause::NoValueYet(_)) => {}
            Some(cause) => self.lose(cause),
            None => {
                let holds = condition == Truth::TRUE;
                self.is_due |= !std::mem::replace(&mut self.may_last, holds) && holds;
            }
        }
    }

    pub fn take(&mut self, sample: Sample<'_>) {
        self.kept.take(sample);
        self.is_due = false;
    }

    pub fn read(&self, slot: Slot) -> Result<Value<'_>, Cause> {
        self.kept.get(Cause::WarmingUp(slot))
    }

    /// It may have been triggered unseen. Before its first value, that only puts off its start.
    pub fn lose(&mut self, cause: Cause) {
        if self.kept.is_empty() {
            self.may_last = false;
        } else {
            self.take(Err(Some(cause)));
            self.may_last = true;
        }
    }
}
