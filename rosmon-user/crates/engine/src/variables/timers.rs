//! Memories of when something last happened: `age` and `dt`.

use std::time::Duration;

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use super::reading::{Doubt, Range, Reading, Sample, Threshold};
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

/// An age inside a calculation is looked at this often...
const POLL_PERIOD: Duration = Duration::from_millis(10);
/// ...or at this fraction of itself, so that a long silence costs few wakes.
const POLL_FRACTION: u32 = 100;

fn nanos_between(earlier: Time, later: Time) -> i64 {
    later.as_nanos().saturating_sub(earlier.as_nanos()).max(0)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Age {
    /// The latest sure occurrence, or the start.
    latest: Time,
    /// Of a later one.
    doubt: Option<Doubt>,
}

impl Age {
    /// One that counted from the future would be polled at the shortest period all the way there.
    pub fn is_sound(&self, now: Time, index_limits: IndexLimits) -> bool {
        self.origins()
            .all(|origin| origin <= now + Duration::from_nanos(1) || self.is_timeless())
            && index_limits.has(self.doubt.and_then(|doubt| doubt.cause))
    }

    /// Of a static transform, which stays at 0.
    pub fn is_timeless(&self) -> bool {
        self.latest == Time::MAX
    }

    pub fn start(&mut self, now: Time) {
        *self = Self {
            latest: now,
            doubt: None,
        };
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        match sample {
            Ok(_) => self.start(now),
            Err(cause) => Doubt::extend(&mut self.doubt, now, cause),
        }
    }

    pub fn read(&self, now: Time, is_in_gap: bool) -> Reading<'static> {
        let mut doubt = self.doubt;
        if is_in_gap {
            Doubt::extend(&mut doubt, now, Some(Cause::Gap));
        }
        let since = |time| Value::Nanos(nanos_between(time, now));
        match doubt.filter(|doubt| doubt.until > self.latest) {
            Some(Doubt { until, cause }) => Reading::Within(Range {
                least: since(until),
                most: since(self.latest),
                cause,
            }),
            None => Reading::Exact(since(self.latest)),
        }
    }

    /// The time after which there has surely been none, outside a gap.
    pub fn quiet_since(&self) -> Time {
        self.origins().fold(self.latest, Time::max)
    }

    /// The times from which the two ends of its range count.
    fn origins(&self) -> impl Iterator<Item = Time> {
        [self.latest]
            .into_iter()
            .chain(self.doubt.map(|doubt| doubt.until))
    }

    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        if self.is_timeless() {
            return None;
        }
        let Some(threshold) = threshold else {
            let youngest = now.since(self.origins().max()?);
            return Some(now + POLL_PERIOD.max(youngest / POLL_FRACTION));
        };
        let limit = limit_of(threshold);
        let ages = [limit, limit.saturating_add(1)]
            .into_iter()
            .filter(|&age| is_crossed_at(age, threshold));
        let times = ages.flat_map(|age| {
            self.origins()
                .map(move |origin| origin + Duration::from_nanos(age.unsigned_abs()))
        });
        times.filter(|&time| time > now).min()
    }

    pub fn is_at_limit(&self, now: Time, threshold: &Threshold<'_>) -> bool {
        let limit = limit_of(threshold);
        self.origins()
            .any(|origin| nanos_between(origin, now) == limit)
            && is_crossed_at(limit.saturating_add(1), threshold)
    }
}

fn limit_of(threshold: &Threshold<'_>) -> i64 {
    (threshold.level * 1e9).round() as i64
}

fn is_crossed_at(age: i64, threshold: &Threshold<'_>) -> bool {
    age > 0 && threshold.separates(Value::Nanos(age - 1), Value::Nanos(age))
}

/// When something happened. The error is as in a `Sample`.
type Moment = Result<Time, Option<Cause>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Interval {
    latest: Option<Moment>,
    before: Option<Moment>,
}

impl Interval {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        [self.latest, self.before]
            .into_iter()
            .all(|it| !matches!(it, Some(Err(cause)) if !index_limits.has(cause)))
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        self.before = self.latest.replace(sample.map(|_| now));
    }

    pub fn read(&self, slot: Slot) -> Result<Value<'static>, Cause> {
        let cause = match (self.before, self.latest) {
            (Some(Ok(before)), Some(Ok(latest))) => {
                return Ok(Value::Nanos(nanos_between(before, latest)));
            }
            (Some(Err(one)), Some(Err(other))) => one.max(other),
            (Some(Err(cause)), _) | (_, Some(Err(cause))) => cause,
            _ => Some(Cause::WarmingUp(slot)),
        };
        cause.map_or(Ok(Value::Float(f64::NAN)), Err)
    }

    pub fn forget(&mut self) {
        self.latest = Some(Err(Some(Cause::Gap)));
        self.before = self.latest;
    }
}
