//! The memory of `avg`.

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use super::reading::{Sample, Threshold};
use super::sliding::{Digest, Sliding, amount};
use crate::slot::Slot;
use crate::truth::Cause;

/// Of some samples. A NaN among them shows in `sum`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Summary {
    sum: f64,
    least: f64,
    most: f64,
}

impl Digest for Summary {
    const EMPTY: Self = Self {
        sum: 0.0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
    };

    fn with(self, later: Self) -> Self {
        Self {
            sum: self.sum + later.sum,
            least: self.least.min(later.least),
            most: self.most.max(later.most),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Average(pub Sliding<Summary>);

impl Average {
    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        match sample.map(amount) {
            Ok(value) => {
                let (sum, least, most) = (value, value, value);
                self.0.push(Summary { sum, least, most }, now);
            }
            Err(cause) => self.0.window.doubt(now, cause),
        }
    }

    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Result<Value<'static>, Cause> {
        match self.0.window.lack(slot, now, is_in_gap) {
            Some(Some(cause)) => return Err(cause),
            _ if self.0.len() == 0 => return Err(Cause::WarmingUp(slot)),
            _ => {}
        }
        let Summary { sum, least, most } = self.0.digest();
        let mean = sum / self.0.len() as f64;
        // Rounding must not lift a steady 0.1 over a limit of 0.1.
        Ok(Value::Float(if mean.is_nan() {
            mean
        } else {
            mean.max(least).min(most)
        }))
    }

    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        let Summary { sum, least, most } = self.0.digest();
        let is_one_sided = threshold.is_some_and(|it| {
            !sum.is_nan() && (least == most || it.level < least || most < it.level)
        });
        self.0.next_change(now, !is_one_sided)
    }
}
