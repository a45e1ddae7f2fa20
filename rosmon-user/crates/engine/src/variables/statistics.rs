//! The sum, the extremes and the spread of some numbers, and the memory of those over a window.

use std::time::Duration;

use rosmon_event::{Time, Value};
use rosmon_spec::{Extreme, Statistic};
use serde::{Deserialize, Serialize};

use super::reading::{Range, Reading, Sample, Threshold};
use super::sliding::{Digest, Sliding, amount};
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Moments {
    count: u32,
    has_nan: bool,
    sum: f64,
    mean: f64,
    /// The sum of the squared distances from the mean, which a sum of squares would lose to rounding.
    scatter: f64,
    least: f64,
    most: f64,
}

impl Digest for Moments {
    const EMPTY: Self = Self {
        count: 0,
        has_nan: false,
        sum: 0.0,
        mean: 0.0,
        scatter: 0.0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
    };

    fn with(self, later: Self) -> Self {
        let count = self.count.saturating_add(later.count);
        if self.count == 0 || later.count == 0 {
            return if self.count == 0 { later } else { self };
        }
        let (shift, share) = (
            later.mean - self.mean,
            f64::from(later.count) / f64::from(count),
        );
        Self {
            count,
            has_nan: self.has_nan || later.has_nan,
            sum: self.sum + later.sum,
            mean: self.mean + shift * share,
            scatter: self.scatter + later.scatter + shift * shift * share * f64::from(self.count),
            least: self.least.min(later.least),
            most: self.most.max(later.most),
        }
    }
}

impl Moments {
    pub fn of(value: f64) -> Self {
        Self {
            count: 1,
            has_nan: value.is_nan(),
            sum: value,
            mean: value,
            scatter: if value.is_finite() { 0.0 } else { f64::NAN },
            least: value,
            most: value,
        }
    }

    /// No numbers have no mean and no spread, which gives NaN.
    pub fn value(&self, statistic: Statistic) -> Value<'static> {
        let count = f64::from(self.count);
        Value::Float(match statistic {
            Statistic::Count => return Value::Int(self.count.into()),
            _ if self.has_nan => f64::NAN,
            Statistic::Extreme(Extreme::Min) => self.least,
            Statistic::Extreme(Extreme::Max) => self.most,
            Statistic::Sum => self.sum,
            // Rounding must not lift a steady 0.1 over a limit of 0.1.
            Statistic::Mean if self.least == self.most => self.least,
            Statistic::Mean => self.sum / count,
            Statistic::Deviation => (self.scatter / count).sqrt(),
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Windowed {
    pub samples: Sliding<Moments>,
    #[serde(skip)]
    statistic: Option<Statistic>,
}

impl Windowed {
    pub fn new(statistic: Statistic, length: Duration) -> Self {
        Self {
            samples: Sliding::new(length),
            statistic: Some(statistic),
        }
    }

    pub fn fit(&mut self, compiled: &Self, index_limits: IndexLimits) -> bool {
        self.statistic = compiled.statistic;
        self.samples.fit(&compiled.samples, index_limits)
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        match sample {
            Ok(value) => self.samples.push(Moments::of(amount(value)), now),
            Err(cause) => self.samples.window.doubt(now, cause),
        }
    }

    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Reading<'static> {
        let (statistic, moments) = (
            self.statistic.unwrap_or(Statistic::Sum),
            self.samples.digest(),
        );
        let lack = self.samples.window.lack(slot, now, is_in_gap).flatten();
        let (so_far, is_empty) = (moments.value(statistic), moments.count == 0);
        match (lack, statistic) {
            // What is missing can only make an extreme more so.
            (Some(cause), Statistic::Extreme(which)) if !is_empty && !moments.has_nan => {
                let (least, most) = match which {
                    Extreme::Min => (Value::Float(f64::NEG_INFINITY), so_far),
                    Extreme::Max => (so_far, Value::Float(f64::INFINITY)),
                };
                let cause = Some(cause);
                Reading::Within(Range { least, most, cause })
            }
            (Some(cause), _) => Reading::Missing(cause),
            (None, Statistic::Sum) => Reading::Exact(so_far),
            (None, _) if is_empty => Reading::Missing(Cause::WarmingUp(slot)),
            (None, _) => Reading::Exact(so_far),
        }
    }

    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        let Moments {
            least,
            most,
            has_nan,
            ..
        } = self.samples.digest();
        let is_out_of_reach = |it: &Threshold<'_>| match self.statistic {
            Some(Statistic::Extreme(_)) => least == most || it.level < least || most < it.level,
            Some(Statistic::Deviation) => least == most || (most - least) / 2.0 < it.level,
            _ => false,
        };
        (self.samples).next_change(now, has_nan || !threshold.is_some_and(is_out_of_reach))
    }
}
