//! The memory of `integral`. Each sample lasts until the next.

use std::time::Duration;

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use super::reading::{Sample, Threshold};
use super::sliding::{Digest, Sliding, amount};
use crate::slot::Slot;
use crate::truth::Cause;

/// It changes all the time, so near its limit it is looked at this often...
const POLL_PERIOD: Duration = Duration::from_millis(10);
/// ...or so many times in a long window.
const POLLS_IN_A_WINDOW: u32 = 1000;

/// A sample, and when it came.
type Level = (f64, Time);

/// Of samples that have ended. The first may be partly out of the window, so it is kept apart.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Area {
    /// With its end.
    first: Option<(Level, Time)>,
    of_others: f64,
    largest: f64,
}

/// Of the part from `from` on.
fn area(((value, start), end): (Level, Time), from: Time) -> f64 {
    match end.since(start.max(from)) {
        Duration::ZERO if !value.is_nan() => 0.0,
        length => value * length.as_secs_f64(),
    }
}

impl Area {
    fn since(self, from: Time) -> f64 {
        self.first.map_or(0.0, |it| area(it, from)) + self.of_others
    }
}

impl Digest for Area {
    const EMPTY: Self = Self {
        first: None,
        of_others: 0.0,
        largest: 0.0,
    };

    fn with(self, later: Self) -> Self {
        match self.first {
            None => later,
            first => Self {
                first,
                of_others: self.of_others + later.since(Time::MIN),
                largest: self.largest.max(later.largest),
            },
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Integral {
    pub ended: Sliding<Area>,
    latest: Option<Level>,
}

impl Integral {
    pub fn new(length: Duration) -> Self {
        Self {
            ended: Sliding::new(length),
            latest: None,
        }
    }

    pub fn start(&mut self, now: Time) {
        self.ended.start(now);
        self.latest = None;
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        let before = std::mem::replace(&mut self.latest, sample.ok().map(|it| (amount(it), now)));
        let window = &mut self.ended.window;
        match (sample, before) {
            (Err(cause), _) => window.doubt(now, cause),
            (Ok(_), None) => window.full_at = now + window.length,
            (Ok(_), Some(level)) => {
                let ended = Area {
                    first: Some((level, now)),
                    of_others: 0.0,
                    largest: level.0.abs(),
                };
                self.ended.push(ended, now);
            }
        }
    }

    fn value(&self, latest: Level, now: Time) -> f64 {
        let from = now - self.ended.window.length;
        self.ended.digest().since(from) + area((latest, now), from)
    }

    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Result<Value<'static>, Cause> {
        // Rounding must not lift a steady 0.1 for 1 s over a limit of 0.1.
        const RESOLUTION: f64 = 1e9;
        match (self.ended.window.lack(slot, now, is_in_gap), self.latest) {
            (Some(Some(cause)), _) => Err(cause),
            (_, None) => Err(Cause::WarmingUp(slot)),
            (_, Some(latest)) => Ok(Value::Float(
                (self.value(latest, now) * RESOLUTION).round() / RESOLUTION,
            )),
        }
    }

    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        let window = &self.ended.window;
        let latest = self.latest.filter(|_| self.ended.len() > 0);
        let poll = latest.map(|latest| {
            // At most, one end of the window gains the largest value while the other loses it.
            let pace = 2.0 * self.ended.digest().largest.max(latest.0.abs());
            let safe = threshold.map(|it| (it.level - self.value(latest, now)).abs() / pace);
            let safe = safe
                .and_then(|it| Duration::try_from_secs_f64(it).ok())
                .unwrap_or_default();
            now + safe.max(POLL_PERIOD).max(window.length / POLLS_IN_A_WINDOW)
        });
        poll.into_iter().chain(window.next_change(now, None)).min()
    }
}
