//! When a step came, and from whom.

use rosmon_event::{Event, Name, Origin, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    #[default]
    Unset,
    Seen,
    /// It is from a snapshot or a latch, so it came at some earlier time.
    Initial,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub time: Time,
    /// Kept while it is unset, since the next step is likely the same node's.
    pub node: Option<Name>,
    state: State,
}

impl Mark {
    /// No `event` means that the clock causes the step.
    pub fn new(time: Time, event: Option<&Event<'_>>) -> Self {
        let mut mark = Self::default();
        mark.set(time, event);
        mark
    }

    #[inline(always)]
    pub fn set(&mut self, time: Time, event: Option<&Event<'_>>) {
        let node = event.and_then(|it| it.node);
        if self.node.as_ref() != node {
            self.replace_node(node);
        }
        let is_initial = event.is_some_and(|it| it.origin != Origin::Seen);
        (self.time, self.state) = (
            time,
            if is_initial {
                State::Initial
            } else {
                State::Seen
            },
        );
    }

    #[inline(never)]
    fn replace_node(&mut self, node: Option<&Name>) {
        self.node = node.cloned();
    }

    pub fn unset(&mut self) {
        self.state = State::Unset;
    }

    pub fn get(&self) -> Option<&Self> {
        (self.state != State::Unset).then_some(self)
    }

    /// What goes before its time.
    pub fn preposition(&self) -> &'static str {
        if self.state == State::Initial {
            "before"
        } else {
            "at"
        }
    }
}
