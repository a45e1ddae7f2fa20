//! Whom to name when time alone brings a violation.

use std::time::Duration;

use rosmon_event::{Actor, Event, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Attribution {
    actor: Option<Actor>,
    /// The deadline that the actor's event set. `None` where the actor answers for any.
    deadline: Option<Time>,
    /// How long after its step a deadline lies.
    span: Option<Duration>,
}

impl Attribution {
    /// For a property that only one class of events steps: whoever was last heard from.
    pub fn heard_from(&mut self, event: &Event<'_>) {
        self.deadline = None;
        if self.actor.as_ref() != event.actor {
            self.actor = event.actor.cloned();
        }
    }

    /// The event's step has moved the earliest deadline from `before` to `after`.
    pub fn deadline_moved(
        &mut self,
        now: Time,
        event: &Event<'_>,
        before: Option<Time>,
        after: Time,
    ) {
        // A step that meets one obligation may uncover another, which is not its own.
        let span = Some(after.since(now));
        if before.is_none_or(|before| after < before) || span == self.span {
            self.heard_from(event);
            (self.deadline, self.span) = (Some(after), span);
        }
    }

    /// For a violation stamped `time`.
    pub fn actor(&self, time: Time) -> Option<&Actor> {
        self.actor
            .as_ref()
            .filter(|_| self.deadline.is_none_or(|own| own == time))
    }
}
