//! Numbers, durations, strings and bools.

use std::time::Duration;

use rosmon_event::Time;

use super::{Parsed, Parser};
use crate::lexer::{Kind, Token, join};
use crate::{Scalar, Span, SpecError};

/// In seconds, each is a factor times a power of ten.
const UNITS: [(&str, i64, i32); 8] = [
    ("ns", 1, -9),
    ("us", 1, -6),
    ("µs", 1, -6),
    ("μs", 1, -6),
    ("ms", 1, -3),
    ("s", 1, 0),
    ("min", 60, 0),
    ("h", 3600, 0),
];

const DEGREES: &str = "deg";
/// A larger bound without a unit may well be meant as milliseconds.
const MAX_PLAIN_SECONDS: f64 = 60.0;

/// The large numbers that stand as a time with no unit.
pub fn bare_bounds(tokens: &[Token]) -> impl Iterator<Item = String> {
    let is_temporal = |it: &Token| {
        ["[]", "<>", "(*)", "<*>", "[*]", "o", "S", "U", "W", "R"].contains(&it.text.as_str())
    };
    (0..tokens.len()).filter_map(move |at| {
        let is_time = match &tokens[..at] {
            [.., word] if word.is_any_keyword(&["for", "within", "over", "expires"]) => true,
            [.., operator, opening] if opening.is("[") => is_temporal(operator),
            [earlier @ .., comma] if comma.is(",") => {
                // The lower bound may have a unit that stands apart.
                let mut pairs = earlier.windows(2).rev().take(3);
                pairs.any(|pair| is_temporal(&pair[0]) && pair[1].is("["))
                    && !earlier.last().is_some_and(|it| it.is("]"))
            }
            _ => false,
        };
        let seconds: f64 = tokens[at].text.parse().ok().filter(|_| is_time)?;
        let is_bare = tokens[at].kind == Kind::Number && !tokens.get(at + 1).is_some_and(is_unit);
        (is_bare && seconds > MAX_PLAIN_SECONDS).then(|| tokens[at].text.clone())
    })
}

fn is_unit(word: &Token) -> bool {
    let mut units = UNITS.iter().map(|(unit, ..)| *unit).chain([DEGREES]);
    word.kind == Kind::Word && units.any(|unit| unit == word.text)
}

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Parsed<Option<Scalar>> {
        if let Some((text, span)) = self.numeral() {
            return number(&text, span).map(Some);
        }
        let value = match self.rest.first() {
            Some(token) if token.kind == Kind::Text => Scalar::Text(token.text.clone().into()),
            Some(token) if token.is_keyword("true") => Scalar::Bool(true),
            Some(token) if token.is_keyword("false") => Scalar::Bool(false),
            _ => return Ok(None),
        };
        self.take(1);
        Ok(Some(value))
    }

    /// A bare number is seconds.
    pub(super) fn duration(&mut self) -> Parsed<Duration> {
        const HELP: &str = "write a number from 0 with its unit, as in `200ms`";
        let name = self.rest.first().filter(|it| it.kind == Kind::Word);
        if let Some(duration) = name.and_then(|it| self.names.constant(&it.text)?.as_duration()) {
            self.take(1);
            return Ok(duration);
        }
        let Some((text, span)) = self.numeral() else {
            return Err(self.expected("a duration").help(HELP));
        };
        if text.ends_with(DEGREES) {
            return Err(SpecError::new(span, "expected a duration, found an angle").help(HELP));
        }
        let nanos = match number(&text, span)? {
            Scalar::Nanos(nanos) => nanos,
            _ => nanos(&text, 1, 0).ok_or_else(|| too_long(span))?,
        };
        Ok(Duration::from_nanos(nanos.unsigned_abs()))
    }

    /// A number's text, with its unit even if a blank stands between them.
    fn numeral(&mut self) -> Option<(String, Span)> {
        let length = match self.rest {
            [digits, ..] if digits.kind == Kind::Number => 1,
            [point, digits, ..] if point.is(".") && digits.kind == Kind::Number => 2,
            _ => return None,
        };
        let is_bare = !self.rest[length - 1].text.ends_with(char::is_alphabetic);
        let unit_follows = self.rest.get(length).is_some_and(is_unit);
        Some(join(
            self.take(length + usize::from(is_bare && unit_follows)),
        ))
    }
}

pub fn number(text: &str, span: Span) -> Parsed<Scalar> {
    if let Ok(whole) = text.parse() {
        return Ok(Scalar::Int(whole));
    }
    if let Ok(float) = text.parse() {
        return Ok(Scalar::Float(float));
    }
    let digits = text.trim_end_matches(char::is_alphabetic);
    let error = SpecError::new(span, format!("`{text}` is not a number"));
    let Ok(amount) = digits.parse::<f64>() else {
        return Err(error.help("write it in decimal, as in `16`, `0.5` or `1e-3`"));
    };
    if &text[digits.len()..] == DEGREES {
        return Ok(Scalar::Float(amount.to_radians()));
    }
    match UNITS
        .iter()
        .find(|(unit, ..)| *unit == &text[digits.len()..])
    {
        Some(&(_, factor, power)) => nanos(digits, factor, power)
            .map(Scalar::Nanos)
            .ok_or_else(|| too_long(span)),
        None => Err(error.help(
            "the units are `ns`, `us`, `ms`, `s`, `min`, `h` and `deg`; \
             other numbers are bare, as in `0.5`",
        )),
    }
}

/// Stays in decimal, so that `0.3s` and `300ms` are the same to the nanosecond.
fn nanos(digits: &str, factor: i64, power: i32) -> Option<i64> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_add(power);
    // Reading a time takes a turn for each power of ten.
    let exponent = exponent.filter(|exponent| *exponent < 100)?;
    let seconds: Time = format!("0{whole}.{fraction}0e{exponent}").parse().ok()?;
    seconds.as_nanos().checked_mul(factor)
}

fn too_long(span: Span) -> SpecError {
    SpecError::new(span, "a duration is at most 292 years")
        .help("a bare number is seconds, and `inf` is no upper bound")
}
