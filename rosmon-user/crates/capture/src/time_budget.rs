//! A limit on the packet thread's time for work that strangers can cause at will.

use std::time::{Duration, Instant};

pub struct TimeBudget {
    /// How much may be spent at once.
    burst: Duration,
    /// Over a run, one part of the time in this many may be spent.
    parts: u32,
    /// When the whole burst is available again.
    refilled_at: Instant,
}

impl TimeBudget {
    pub fn new(burst: Duration, parts: u32) -> Self {
        Self {
            burst,
            parts,
            refilled_at: Instant::now(),
        }
    }

    pub fn available(&self) -> Duration {
        let owed = self.refilled_at.saturating_duration_since(Instant::now());
        self.burst.saturating_sub(owed / self.parts)
    }

    /// Charges for the time that `work` takes.
    pub fn spend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.refilled_at = self.refilled_at.max(started) + started.elapsed() * self.parts;
        result
    }
}
