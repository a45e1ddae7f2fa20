//! A single value, as a scenario writes it or an alert shows it.

use std::fmt;
use std::time::Duration;

use rosmon_event::{Time, Value};
use serde::{Deserialize, Serialize};

/// A known `Value` that owns its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    Float(f64),
    Nanos(i64),
    Text(#[serde(with = "serde_bytes")] Vec<u8>),
    Float32(f32),
}

impl Scalar {
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Float32(value) => Value::Float32(*value),
            Self::Nanos(value) => Value::Nanos(*value),
            Self::Text(value) => Value::Text(value),
        }
    }

    /// A time or a duration counts in seconds.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Int(whole) => Some(whole as f64),
            Self::Float(float) => Some(float),
            Self::Float32(float) => Some(float.into()),
            Self::Nanos(nanos) => Some(nanos as f64 / 1e9),
            Self::Bool(_) | Self::Text(_) => None,
        }
    }

    /// A bare number is seconds. It is from 0 to 292 years.
    pub fn as_duration(&self) -> Option<Duration> {
        let duration = match *self {
            Self::Nanos(nanos) => Duration::from_nanos(nanos.try_into().ok()?),
            Self::Int(seconds) => Duration::from_secs(seconds.try_into().ok()?),
            _ => Duration::try_from_secs_f64(self.as_number()?).ok()?,
        };
        i64::try_from(duration.as_nanos()).ok().map(|_| duration)
    }

    /// The error is why the value is unknown.
    pub fn from_value(value: Value<'_>) -> Result<Self, &str> {
        Ok(match value {
            Value::Bool(value) => Self::Bool(value),
            Value::Int(value) => Self::Int(value),
            Value::Float(value) => Self::Float(value),
            Value::Float32(value) => Self::Float32(value),
            Value::Nanos(value) => Self::Nanos(value),
            Value::Text(value) => Self::Text(value.to_vec()),
            Value::Unknown(why) => return Err(why),
        })
    }

    /// Like `from_value`, but a string's buffer is reused.
    #[inline]
    pub fn set<'a>(&mut self, value: Value<'a>) -> Result<(), &'a str> {
        match (value, &mut *self) {
            (Value::Bool(new), Self::Bool(old)) => *old = new,
            (Value::Float(new), Self::Float(old)) => *old = new,
            (Value::Float32(new), Self::Float32(old)) => *old = new,
            (Value::Text(text), Self::Text(buffer)) => text.clone_into(buffer),
            _ => *self = Self::from_value(value)?,
        }
        Ok(())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => match rosmon_event::spell_non_finite(*value) {
                Some(spelling) => f.write_str(spelling),
                None => write!(f, "{value:?}"),
            },
            Self::Float32(value) => Self::Float((*value).into()).fmt(f),
            Self::Nanos(value) => Time::from_nanos(*value).fmt(f),
            Self::Text(value) => String::from_utf8_lossy(value).fmt(f),
        }
    }
}
