//! What goes into a memory, and what can be read from it.

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

use crate::truth::{Cause, Truth};

/// The error is why it is not known. `None` there is a condition that came out as NaN.
pub type Sample<'a> = Result<Value<'a>, Option<Cause>>;

pub enum Reading<'a> {
    Exact(Value<'a>),
    Within(Range),
    Missing(Cause),
}

/// A number that is not known exactly, though it may decide a comparison.
pub struct Range {
    pub least: Value<'static>,
    pub most: Value<'static>,
    /// Why not. `None` where it depends on a NaN.
    pub cause: Option<Cause>,
}

/// Something may have happened unnoticed, up to and including `until`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Doubt {
    pub until: Time,
    /// As in a `Sample`.
    pub cause: Option<Cause>,
}

/// What a measure is compared with.
pub struct Threshold<'a> {
    /// In seconds, if it is a time.
    pub level: f64,
    /// The comparison's result for a value of the measure.
    pub judge: &'a dyn Fn(Value<'_>) -> Option<Truth>,
}

impl Doubt {
    /// Adds to a doubt that still matters, if there is one.
    pub fn extend(doubt: &mut Option<Self>, until: Time, cause: Option<Cause>) {
        let earlier = doubt.unwrap_or(Self { until, cause });
        *doubt = Some(Self {
            until: until.max(earlier.until),
            cause: cause.max(earlier.cause),
        });
    }
}

impl Threshold<'_> {
    pub fn separates(&self, one: Value<'_>, other: Value<'_>) -> bool {
        (self.judge)(one) != (self.judge)(other)
    }
}

impl<'a> Reading<'a> {
    /// The error is why there is none.
    pub fn exact(self) -> Result<Value<'a>, Cause> {
        match self {
            Self::Exact(value) => Ok(value),
            Self::Within(range) => range.cause.map_or(Ok(Value::Float(f64::NAN)), Err),
            Self::Missing(cause) => Err(cause),
        }
    }

    /// A window that is still filling shows what it has so far.
    pub fn shown(self) -> Option<Value<'a>> {
        match self {
            Self::Within(Range {
                least,
                most,
                cause: Some(Cause::WarmingUp(_)),
            }) => Some(if least == Value::Float(f64::NEG_INFINITY) {
                most
            } else {
                least
            }),
            _ => self.exact().ok(),
        }
    }
}
