//! What a `float32` stands for, and how JSON tells one from a `float64`.
//!
//! A field that was set to 0.8 holds 0.800000011920929. JSON has no types, so there a number
//! is a `float32` if it is exactly one and has 13 to 17 significant digits, as that one has.
//! Trailing zeros move the few numbers that this would misjudge into or out of that range.

use std::ops::RangeInclusive;

use super::Value;

const FLOAT32_DIGITS: RangeInclusive<usize> = 13..=17;

/// All that a `float64` holds exactly.
const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The decimal of about six digits that rounds to it, if there is one.
#[inline]
fn short_decimal(float: f32) -> Option<f64> {
    let binary_exponent = (float.to_bits() >> 23 & 0xff) as i32 - 127;
    // 1233 / 4096 is log10(2).
    let places = 5 - ((binary_exponent * 1233) >> 12);
    let scale = POWERS_OF_TEN.get(places.unsigned_abs() as usize)?;
    let decimal = if places >= 0 {
        (f64::from(float) * scale).round() / scale
    } else {
        (f64::from(float) / scale).round() * scale
    };
    (decimal as f32 == float).then_some(decimal)
}

/// What it counts as in a calculation: 0.8, for a field that was set to 0.8.
#[inline]
pub fn decimal(float: f32) -> f64 {
    short_decimal(float).unwrap_or(float.into())
}

/// False for a short decimal that it holds exactly, such as 1 or 0.25.
pub fn is_rounded(float: f32) -> bool {
    float.is_finite() && float != 0.0 && short_decimal(float) != Some(float.into())
}

/// With the position at which they end.
fn significant_digits(json: &[u8]) -> (usize, usize) {
    let end = json.iter().position(|it| matches!(it, b'e' | b'E'));
    let end = end.unwrap_or(json.len());
    let digits = json[..end].iter().filter(|it| it.is_ascii_digit());
    (digits.skip_while(|it| **it == b'0').count(), end)
}

/// `float` is what `json` spells.
pub fn from_json(float: f64, json: &str) -> Value<'static> {
    let narrow = float as f32;
    if f64::from(narrow) == float && FLOAT32_DIGITS.contains(&significant_digits(json.as_bytes()).0)
    {
        Value::Float32(narrow)
    } else {
        Value::Float(float)
    }
}

/// `out` ends with `float` as JSON, from `start` on. Pads that, if `from_json` would misjudge it.
pub fn mark_json(float: f64, is_float32: bool, out: &mut Vec<u8>, start: usize) {
    if f64::from(float as f32) != float {
        return;
    }
    let (digits, end) = significant_digits(&out[start..]);
    if FLOAT32_DIGITS.contains(&digits) == is_float32 || !is_rounded(float as f32) {
        return;
    }
    let wanted = match is_float32 {
        true => *FLOAT32_DIGITS.start(),
        false => *FLOAT32_DIGITS.end() + 1,
    };
    let point = (!out[start..].contains(&b'.')).then_some(b'.');
    let zeros = std::iter::repeat_n(b'0', wanted.saturating_sub(digits));
    out.splice(start + end..start + end, point.into_iter().chain(zeros));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_of_six_digits_comes_back_from_a_float32() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text = format!(
                "{}e{}",
                random.i32(-999_999..1_000_000),
                random.i32(-15..15)
            );
            assert_eq!(Ok(decimal(text.parse().unwrap())), text.parse(), "{text}");
        }
    }

    #[test]
    fn json_keeps_the_value_and_tells_the_type_of_every_rounded_float() {
        let random = &mut fastrand::Rng::with_seed(2);
        let floats = std::iter::repeat_with(|| f32::from_bits(random.u32(..))).take(20_000);
        for float in floats.filter(|it| is_rounded(*it)) {
            let wide = f64::from(float);
            for value in [Value::Float32(float), Value::Float(wide)] {
                let mut out = serde_json::to_vec(&wide).unwrap();
                mark_json(wide, matches!(value, Value::Float32(_)), &mut out, 0);
                let json = String::from_utf8(out).unwrap();
                assert_eq!(from_json(json.parse().unwrap(), &json), value, "{json}");
            }
        }
    }
}
