//! What is compared of each message, and where it turns out to belong.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use rosmon_event::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(length: u32, bytes: &[u8]) -> Self {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self(KEYS.hash_one((length, bytes)))
    }
}

/// How a link came to be followed.
#[derive(Clone, Copy)]
pub enum Start {
    /// `is_latching` is `None` where the publisher does not say.
    Handshake {
        is_latching: Option<bool>,
    },
    MidStream,
}

/// A message, as one link shows it.
#[derive(Clone, Copy)]
pub struct SeenMessage {
    pub fingerprint: Fingerprint,
    pub time: Time,
    /// Nothing was queued before it on its link, so it has only just been published.
    pub is_prompt: bool,
    /// What it takes to hold it.
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It has been counted already, or it was published before the links were followed.
    Known,
    /// It is a latched replay, or a new message with the same bytes.
    MaybeKnown,
    Next,
    /// It is new, but may not follow directly on the latest.
    AfterBreak,
    /// It is new, but may be older than the latest.
    OutOfOrder,
}

impl Placement {
    pub fn is_new(self) -> bool {
        !matches!(self, Self::Known | Self::MaybeKnown)
    }
}
