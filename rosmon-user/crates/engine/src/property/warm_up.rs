//! A property's first moments. Topics begin in any order, so it may wait this long for what it reads.

use std::time::Duration;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

/// A recorder may take 2 s to connect, and many topics come once a second.
const LENGTH: Duration = Duration::from_secs(3);

/// It lasts for `LENGTH` from its start or, if that falls in a live attach, from the end of the attach.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum WarmUp {
    #[default]
    NotBegun,
    Attaching,
    Until(Time),
    Over,
}

impl WarmUp {
    pub fn begin(now: Time, is_attaching: bool) -> Self {
        match is_attaching {
            true => Self::Attaching,
            false => Self::Until(now + LENGTH),
        }
    }

    pub fn end_attach(&mut self, now: Time) {
        if let Self::Attaching = self {
            *self = Self::begin(now, false);
        }
    }

    #[inline]
    pub fn end(self) -> Time {
        match self {
            Self::NotBegun | Self::Attaching => Time::MAX,
            Self::Until(end) => end,
            Self::Over => Time::MIN,
        }
    }

    /// The clock has jumped from `before` to `now`.
    pub fn rewind(&mut self, before: Time, now: Time) {
        match *self {
            Self::Until(end) if end > before => *self = Self::Until(now + end.since(before)),
            Self::Until(_) => *self = Self::Over,
            _ => {}
        }
    }
}
