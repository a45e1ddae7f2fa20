//! A sliding span of time, and the memory of `count` and `rate`.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use super::reading::{Doubt, Range, Reading, Sample, Threshold};
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

/// A quarter of an hour at 1 kHz.
pub const MAX_SAMPLES: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Window<T> {
    #[serde(skip)]
    pub length: Duration,
    /// With the time at which each leaves, oldest first.
    pub samples: VecDeque<(Time, T)>,
    /// When a whole length has passed since the start.
    pub full_at: Time,
    /// Its `until` is when it leaves the window.
    doubt: Option<Doubt>,
}

impl<T> Window<T> {
    pub fn new(length: Duration) -> Self {
        Self {
            length,
            samples: VecDeque::new(),
            full_at: Time::MAX,
            doubt: None,
        }
    }

    pub fn start(&mut self, now: Time) {
        self.samples.clear();
        (self.full_at, self.doubt) = (now + self.length, None);
    }

    pub fn fit(&mut self, compiled: &Self, index_limits: IndexLimits) -> bool {
        self.length = compiled.length;
        self.samples.len() < MAX_SAMPLES
            && index_limits.has(self.doubt.and_then(|doubt| doubt.cause))
    }

    pub fn doubt(&mut self, now: Time, cause: Option<Cause>) {
        // Before its first sample, a gap only puts off its start.
        let has_not_begun = self.samples.is_empty() && self.doubt.is_none() && now < self.full_at;
        if cause == Some(Cause::Gap) && has_not_begun {
            return self.start(now);
        }
        Doubt::extend(&mut self.doubt, now + self.length, cause);
    }

    /// Whether the oldest sample must go, since it is too old or the window too full.
    pub fn must_drop_oldest(&mut self, now: Time) -> bool {
        self.doubt.take_if(|doubt| doubt.until <= now);
        match self.samples.front() {
            Some(&(leaves, _)) if leaves <= now => true,
            Some(&(leaves, _)) if self.samples.len() == MAX_SAMPLES => {
                Doubt::extend(&mut self.doubt, leaves, Some(Cause::TooMuchState));
                true
            }
            _ => false,
        }
    }

    /// Why there may be more than it holds. The inner `None` is a NaN.
    pub fn lack(&self, slot: Slot, now: Time, is_in_gap: bool) -> Option<Option<Cause>> {
        let gap = is_in_gap.then_some(Some(Cause::Gap));
        let filling = (now < self.full_at).then_some(Some(Cause::WarmingUp(slot)));
        self.doubt.map(|doubt| doubt.cause).max(gap).max(filling)
    }

    /// `crossing` is the position of the next sample whose leaving matters.
    pub fn next_change(&self, now: Time, crossing: Option<usize>) -> Option<Time> {
        let leaves = crossing.and_then(|position| Some(self.samples.get(position)?.0));
        let changes = [
            leaves,
            Some(self.full_at),
            self.doubt.map(|doubt| doubt.until),
        ];
        changes
            .into_iter()
            .flatten()
            .filter(|&change| change > now)
            .min()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Count {
    window: Window<()>,
    #[serde(skip)]
    is_per_second: bool,
}

impl Count {
    pub fn new(length: Duration, is_per_second: bool) -> Self {
        Self {
            window: Window::new(length),
            is_per_second,
        }
    }

    pub fn fit(&mut self, compiled: &Self, index_limits: IndexLimits) -> bool {
        self.is_per_second = compiled.is_per_second;
        self.window.fit(&compiled.window, index_limits)
    }

    pub fn start(&mut self, now: Time) {
        self.window.start(now);
    }

    pub fn slide(&mut self, now: Time) {
        while self.window.must_drop_oldest(now) {
            self.window.samples.pop_front();
        }
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        match sample {
            Ok(_) => self
                .window
                .samples
                .push_back((now + self.window.length, ())),
            Err(cause) => self.window.doubt(now, cause),
        }
        self.slide(now);
    }

    /// How many the window holds, and the time of the first.
    pub fn held(&self) -> Option<(usize, Time)> {
        let Window {
            samples, length, ..
        } = &self.window;
        Some((samples.len(), samples.front()?.0 - *length))
    }

    fn value_of(&self, count: usize) -> Value<'static> {
        if self.is_per_second {
            // One rounding only, so that 3 in 300 ms is exactly 10.
            Value::Float(count as f64 * 1e9 / self.window.length.as_nanos() as f64)
        } else {
            Value::Int(count as i128)
        }
    }

    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Reading<'static> {
        let least = self.value_of(self.window.samples.len());
        match self.window.lack(slot, now, is_in_gap) {
            Some(cause) => Reading::Within(Range {
                least,
                most: Value::Float(f64::MAX),
                cause,
            }),
            None => Reading::Exact(least),
        }
    }

    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        let held = self.window.samples.len();
        let crossing = threshold.map_or(Some(0), |threshold| {
            let seconds = if self.is_per_second {
                self.window.length.as_secs_f64()
            } else {
                1.0
            };
            let near = (threshold.level * seconds).round() as usize;
            let mut left = (near.saturating_sub(1)..near.saturating_add(1).min(held)).rev();
            let left = left
                .find(|&left| threshold.separates(self.value_of(left), self.value_of(left + 1)))?;
            Some(held - left - 1)
        });
        self.window.next_change(now, crossing)
    }
}
