//! Instants, kept in whole nanoseconds so that they are read and written exactly.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Nanoseconds since the Unix epoch when live, and since any origin in a file.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Time(i64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    #[error("a time is a decimal number of seconds")]
    NotANumber,
    #[error("a time is at most 9223372036 seconds; is this one in milliseconds or nanoseconds?")]
    OutOfRange,
}

impl Time {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);
    /// September 2001. Earlier times count from the start of a simulation, or of a trace.
    pub const EARLIEST_UNIX: Self = Self(1_000_000_000_000_000_000);

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

fn saturating_nanos(span: Duration) -> i64 {
    i64::try_from(span.as_nanos()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(saturating_nanos(span)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(saturating_nanos(span)))
    }
}

/// Seconds as a JSON number, with one to nine decimals.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let nanos = self.0.unsigned_abs();
        let (mut fraction, mut width) = (nanos % NANOS_PER_SECOND, 9);
        while width > 1 && fraction % 10 == 0 {
            fraction /= 10;
            width -= 1;
        }
        write!(f, "{sign}{}.{fraction:0width$}", nanos / NANOS_PER_SECOND)
    }
}

/// Seconds as JSON writes a number, rounded to the nearest nanosecond.
impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        plain_nanos(text.as_bytes())
            .map_or_else(|| Self::from_any_number(text), |nanos| Ok(Self(nanos)))
    }
}

/// The usual spelling: no sign, no exponent, and at most nine decimals.
fn plain_nanos(text: &[u8]) -> Option<i64> {
    const POWERS: [u64; 10] = [
        1,
        10,
        100,
        1_000,
        10_000,
        100_000,
        1_000_000,
        10_000_000,
        100_000_000,
        1_000_000_000,
    ];
    // Twenty digits could wrap, but would have to lack a point.
    if text.len() > 20 || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut point) = (0_u64, None);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b'.' if point.is_none() => point = Some(at + 1),
            _ => return None,
        }
    }
    let decimals = text.len() - point.or((text.len() < 20).then_some(text.len()))?;
    digits
        .checked_mul(POWERS[9_usize.checked_sub(decimals)?])?
        .try_into()
        .ok()
}

impl Time {
    fn from_any_number(text: &str) -> Result<Self, TimeError> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (
                mantissa,
                exponent.parse::<i16>().map_err(|_| TimeError::NotANumber)?,
            ),
            None => (text, 0),
        };
        let unsigned = mantissa.strip_prefix('-').unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut digits = whole.bytes().chain(fraction.bytes());
        if whole.is_empty() || !digits.clone().all(|digit| digit.is_ascii_digit()) {
            return Err(TimeError::NotANumber);
        }
        let places = whole.len() as i64 + i64::from(exponent) + 9;
        let mut nanos = 0_i64;
        for _ in 0..places {
            let digit = i64::from(digits.next().unwrap_or(b'0') - b'0');
            let shifted = nanos
                .checked_mul(10)
                .and_then(|nanos| nanos.checked_add(digit));
            nanos = shifted.ok_or(TimeError::OutOfRange)?;
        }
        if places >= 0 && digits.next().is_some_and(|digit| digit >= b'5') {
            nanos = nanos.saturating_add(1);
        }
        Ok(Self(if mantissa.starts_with('-') {
            -nanos
        } else {
            nanos
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nine_decimals_survive_a_round_trip() {
        for text in ["0.0", "12.5", "1798217326.123456789", "-0.000000001"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn the_usual_spelling_reads_as_any_other_would() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let length = random.usize(..23);
            let text: String = (0..length)
                .map(|_| char::from(random.choice(*b"00123456789.").unwrap()))
                .collect();
            assert_eq!(text.parse(), Time::from_any_number(&text), "{text}");
        }
    }

    #[test]
    fn exponents_and_long_fractions_round_to_a_nanosecond() {
        for (text, nanos) in [
            ("3", 3_000_000_000),
            ("1e-05", 10_000),
            ("1.5E+3", 1_500_000_000_000),
            ("0.30000000000000004", 300_000_000),
            ("0.7999999999999999", 800_000_000),
            ("9e-30", 0),
        ] {
            assert_eq!(text.parse(), Ok(Time::from_nanos(nanos)), "{text}");
        }
        assert_eq!("1798217326123".parse::<Time>(), Err(TimeError::OutOfRange));
        assert_eq!("\"soon\"".parse::<Time>(), Err(TimeError::NotANumber));
    }
}
