//! Values that stand in a wanted order to another.

use std::cmp::Ordering;

use rosmon_spec::Scalar;

use super::random::Random;

/// Whether a value may be below another, equal to it, and above it.
pub type Orders = [bool; 3];

pub fn is_in_order(one: &Scalar, other: &Scalar, orders: Orders) -> bool {
    let as_number = |value: &Scalar| {
        if let Scalar::Bool(flag) = value {
            Some(f64::from(*flag))
        } else {
            value.as_number()
        }
    };
    let order = match (one, other) {
        (Scalar::Text(one), Scalar::Text(other)) => Some(one.cmp(other)),
        (Scalar::Int(one), Scalar::Int(other)) => Some(one.cmp(other)),
        _ => as_number(one)
            .partial_cmp(&as_number(other))
            .filter(|_| as_number(one).and(as_number(other)).is_some()),
    };
    match order {
        Some(Ordering::Less) => orders[0],
        Some(Ordering::Equal) => orders[1],
        Some(Ordering::Greater) => orders[2],
        None => false,
    }
}

/// An integer where it is one, and without the noise of binary fractions.
pub fn tidy(float: f64) -> Scalar {
    let float = format!("{float:.13e}").parse().unwrap_or(float);
    if float.fract() == 0.0 && float.abs() < 1e15 {
        Scalar::Int(float as i128)
    } else {
        Scalar::Float(float)
    }
}

/// The value to give a field that nothing is asked of.
pub fn blank(like: &Scalar) -> Scalar {
    match like {
        Scalar::Bool(_) => Scalar::Bool(false),
        Scalar::Text(_) => Scalar::Text(Vec::new()),
        _ => Scalar::Int(0),
    }
}

/// The property's numbers, and one between each two of them.
pub fn thresholds<'a>(constants: impl Iterator<Item = &'a Scalar>) -> Vec<f64> {
    let mut numbers: Vec<f64> = constants
        .filter_map(Scalar::as_number)
        .chain([0.0])
        .collect();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    let between: Vec<_> = numbers
        .windows(2)
        .map(|pair| pair[0].midpoint(pair[1]))
        .collect();
    numbers.extend(between);
    numbers
}

/// Values in one of the `orders` to `other`, the most natural first unless `random` say otherwise.
pub fn candidates(
    other: &Scalar,
    orders: Orders,
    thresholds: &[f64],
    random: &mut Random,
) -> Vec<Scalar> {
    let mut values = vec![other.clone()];
    match (other, other.as_number()) {
        (Scalar::Text(text), _) => values
            .extend([b"other".to_vec(), [text, &b"~"[..]].concat(), Vec::new()].map(Scalar::Text)),
        (_, Some(float)) => {
            let is_whole = float.fract() == 0.0;
            let step = if is_whole {
                1.0
            } else {
                10_f64.powf(float.abs().log10().floor()).min(0.1)
            };
            if let Scalar::Int(whole) = other {
                values.extend([whole.saturating_add(1), whole.saturating_sub(1)].map(Scalar::Int));
            }
            let steps = [step, step / 2.0, step / 1e3, float.abs() + 10.0];
            values.extend(
                steps
                    .into_iter()
                    .flat_map(|step| [tidy(float + step), tidy(float - step)]),
            );
            values.extend(
                (0..4)
                    .filter_map(|_| random.pick(thresholds))
                    .map(|&landmark| tidy(landmark)),
            );
            values.extend([Scalar::Int(0)]);
        }
        _ => values.extend([true, false].map(Scalar::Bool)),
    }
    values.retain(|value| is_in_order(value, other, orders));
    values.dedup();
    random.rotated(values)
}
