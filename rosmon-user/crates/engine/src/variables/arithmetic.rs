//! Operators and functions on values. `None` means that the types do not fit.

use std::cmp::Ordering;

use rosmon_event::{Value, float32};
use rosmon_spec::{Arithmetic, Extreme, Relation};

use crate::truth::Truth;

struct IllTyped;

#[inline]
pub fn holds(relation: Relation, order: Ordering) -> Truth {
    Truth::from(match relation {
        Relation::Equal => order.is_eq(),
        Relation::NotEqual => order.is_ne(),
        Relation::Less => order.is_lt(),
        Relation::LessOrEqual => order.is_le(),
        Relation::Greater => order.is_gt(),
        Relation::GreaterOrEqual => order.is_ge(),
    })
}

#[inline]
pub fn compare(left: Value<'_>, relation: Relation, right: Value<'_>) -> Option<Truth> {
    let order = match (left, right) {
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(&right),
        (Value::Nanos(left), Value::Nanos(right)) => Some(left.cmp(&right)),
        _ => order(left, right).ok()?,
    };
    Some(order.map_or(Truth::NAN, |order| holds(relation, order)))
}

/// `None` where a NaN leaves them unordered.
fn order(left: Value<'_>, right: Value<'_>) -> Result<Option<Ordering>, IllTyped> {
    let order = match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(&right)),
        (Value::Float32(left), Value::Float32(right)) => left.partial_cmp(&right),
        (Value::Float32(left), Value::Float(right)) => order_float32(left, right),
        (Value::Float32(left), Value::Int(right)) => order_float32(left, right as f64),
        (Value::Float(_) | Value::Int(_), Value::Float32(_)) => {
            order(right, left)?.map(Ordering::reverse)
        }
        (Value::Text(_), _) | (_, Value::Text(_)) => {
            let (left, right) = text(left).zip(text(right)).ok_or(IllTyped)?;
            Some(left.cmp(right))
        }
        _ => {
            let flags = matches!(left, Value::Bool(_)) || matches!(right, Value::Bool(_));
            let convert = if flags { flag } else { number };
            let (left, right) = convert(left).zip(convert(right)).ok_or(IllTyped)?;
            left.partial_cmp(&right)
        }
    };
    Ok(order)
}

/// It equals every number that a sender could have set it to.
fn order_float32(field: f32, other: f64) -> Option<Ordering> {
    if other as f32 == field && float32::is_rounded(field) {
        return Some(Ordering::Equal);
    }
    f64::from(field).partial_cmp(&other)
}

/// JSON Lines can't tell the string "NaN" from the float, so beside a string
/// such a float is its spelling.
pub fn text(value: Value<'_>) -> Option<&[u8]> {
    match value {
        Value::Text(text) => Some(text),
        Value::Float(float) => rosmon_event::spell_non_finite(float).map(str::as_bytes),
        Value::Float32(float) => text(Value::Float(float.into())),
        _ => None,
    }
}

/// Flags often travel as the numbers 0 and 1.
fn flag(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Bool(flag) => Some(flag.into()),
        _ => number(value).filter(|&number| number == 0.0 || number == 1.0 || number.is_nan()),
    }
}

/// A time or a duration counts in seconds.
pub fn number(value: Value<'_>) -> Option<f64> {
    match value {
        // Converting a wide integer is slow.
        Value::Int(whole) => {
            Some(i64::try_from(whole).map_or_else(|_| wide(whole), |it| it as f64))
        }
        Value::Float(float) => Some(float),
        Value::Float32(float) => Some(float32::decimal(float)),
        Value::Nanos(nanos) => Some(nanos as f64 / 1e9),
        _ => None,
    }
}

#[cold]
fn wide(whole: i128) -> f64 {
    whole as f64
}

/// How far apart two numbers are. NaN if they are no numbers.
#[inline]
pub fn distance(left: Value<'_>, right: Value<'_>) -> f64 {
    match (left, right) {
        (Value::Nanos(left), Value::Nanos(right)) => left.abs_diff(right) as f64 / 1e9,
        (Value::Float(left), Value::Float(right)) => (left - right).abs(),
        _ => (number(left).zip(number(right))).map_or(f64::NAN, |(a, b)| (a - b).abs()),
    }
}

/// Exact where integers or nanoseconds can hold the result.
pub fn calculate<'a>(operator: Arithmetic, left: Value<'_>, right: Value<'_>) -> Option<Value<'a>> {
    use Arithmetic::{Add, Multiply, Remainder, Subtract};
    let exact = match (left, operator, right) {
        (Value::Int(a), Add, Value::Int(b)) => a.checked_add(b).map(Value::Int),
        (Value::Int(a), Subtract, Value::Int(b)) => a.checked_sub(b).map(Value::Int),
        (Value::Int(a), Multiply, Value::Int(b)) => a.checked_mul(b).map(Value::Int),
        (Value::Int(a), Remainder, Value::Int(b)) => a.checked_rem(b).map(Value::Int),
        (Value::Nanos(a), Add, Value::Nanos(b)) => a.checked_add(b).map(Value::Nanos),
        (Value::Nanos(a), Subtract, Value::Nanos(b)) => a.checked_sub(b).map(Value::Nanos),
        // This is how a minus sign is compiled.
        (Value::Int(0), Subtract, Value::Float32(b)) => Some(Value::Float32(0.0 - b)),
        _ => None,
    };
    exact.or_else(|| {
        let (a, b) = number(left).zip(number(right))?;
        Some(Value::Float(operator.apply(a, b)))
    })
}

pub fn abs<'a>(value: Value<'_>) -> Option<Value<'a>> {
    let exact = match value {
        Value::Int(whole) => whole.checked_abs().map(Value::Int),
        Value::Nanos(nanos) => nanos.checked_abs().map(Value::Nanos),
        Value::Float32(float) => Some(Value::Float32(float.abs())),
        _ => None,
    };
    exact.or_else(|| Some(Value::Float(number(value)?.abs())))
}

/// Unlike `f64::hypot`, it lets no infinity hide a NaN.
pub fn hypot<'a>(left: Value<'_>, right: Value<'_>) -> Option<Value<'a>> {
    let (a, b) = number(left).zip(number(right))?;
    Some(Value::Float(if a.is_nan() || b.is_nan() {
        f64::NAN
    } else {
        a.hypot(b)
    }))
}

/// Unlike `f64::min`, it keeps a NaN.
pub fn extreme<'a>(which: Extreme, left: Value<'a>, right: Value<'a>) -> Option<Value<'a>> {
    let is_number = |it| matches!(it, Value::Float32(_)) || number(it).is_some();
    if !is_number(left) || !is_number(right) {
        return None;
    }
    Some(match (order(left, right).ok()?, which) {
        (None, _) => Value::Float(f64::NAN),
        (Some(Ordering::Less), Extreme::Min) | (Some(Ordering::Greater), Extreme::Max) => left,
        _ => right,
    })
}

/// The extreme of nothing, which any number replaces.
pub fn no_extreme(which: Extreme) -> Value<'static> {
    Value::Float(match which {
        Extreme::Min => f64::INFINITY,
        Extreme::Max => f64::NEG_INFINITY,
    })
}

pub fn length<'a>(value: Value<'_>) -> Option<Value<'a>> {
    Some(Value::Int(text(value)?.len() as i128))
}

pub fn whole(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Int(whole) => Some(whole),
        // Division gives a float, and JSON does not tell 7 from 7.0.
        Value::Float(float) if float.fract() == 0.0 => Some(float as i128),
        Value::Float32(float) => whole(Value::Float(float.into())),
        _ => None,
    }
}
