//! A window that knows the sum, in a wide sense, of all that it holds.

use std::time::Duration;

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use super::arithmetic::number;
use super::window::Window;
use crate::index_limits::IndexLimits;

/// What is known of some samples in a row.
pub trait Digest: Copy {
    const EMPTY: Self;

    fn with(self, later: Self) -> Self;
}

/// A queue made of two stacks. Nothing is ever subtracted from a sum, so a
/// sample that has left, be it huge or NaN, leaves no trace.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sliding<D> {
    /// Each of the `older` first sums up itself and the older ones after it; the rest, themselves.
    pub window: Window<D>,
    older: usize,
    newer: D,
}

/// A bool counts as 0 or 1.
pub fn amount(value: Value<'_>) -> f64 {
    match value {
        Value::Bool(flag) => flag.into(),
        _ => number(value).unwrap_or(f64::NAN),
    }
}

impl<D: Digest> Sliding<D> {
    pub fn new(length: Duration) -> Self {
        Self {
            window: Window::new(length),
            older: 0,
            newer: D::EMPTY,
        }
    }

    pub fn fit(&mut self, compiled: &Self, index_limits: IndexLimits) -> bool {
        self.window.fit(&compiled.window, index_limits) && self.older <= self.len()
    }

    pub fn len(&self) -> usize {
        self.window.samples.len()
    }

    pub fn start(&mut self, now: Time) {
        self.window.start(now);
        (self.older, self.newer) = (0, D::EMPTY);
    }

    pub fn slide(&mut self, now: Time) {
        while self.window.must_drop_oldest(now) {
            if self.older == 0 {
                let mut later = D::EMPTY;
                for (_, digest) in self.window.samples.iter_mut().rev() {
                    later = digest.with(later);
                    *digest = later;
                }
                (self.older, self.newer) = (self.len(), D::EMPTY);
            }
            self.window.samples.pop_front();
            self.older -= 1;
        }
    }

    pub fn push(&mut self, digest: D, now: Time) {
        (self.window.samples).push_back((now + self.window.length, digest));
        self.newer = self.newer.with(digest);
        self.slide(now);
    }

    pub fn digest(&self) -> D {
        let older = self.window.samples.front().filter(|_| self.older > 0);
        older.map_or(self.newer, |(_, older)| older.with(self.newer))
    }

    /// When the next sample leaves or, if that can't matter, the last.
    pub fn next_change(&self, now: Time, can_cross: bool) -> Option<Time> {
        let position = if can_cross {
            0
        } else {
            self.len().saturating_sub(1)
        };
        self.window.next_change(now, Some(position))
    }
}
