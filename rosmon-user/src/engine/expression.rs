//! Terms and comparisons, evaluated over the variables.

use std::cmp::Ordering;
use std::sync::Arc;

use super::belief::{Belief, Cause};
use super::variables::{Slot, Variables};
use crate::event::Value;
use crate::spec::{Arithmetic, Comparison, Relation, Scalar, Term};

pub enum Expression {
    Constant(Arc<Scalar>),
    Variable(Slot),
    IllTyped,
    Calculate(Arithmetic, Box<Expression>, Box<Expression>),
}

/// Why an expression has no value.
pub enum Failure {
    Missing(Cause),
    IllTyped,
}

impl Expression {
    pub fn compile(term: &Term, variables: &mut Variables) -> Self {
        match term {
            Term::Constant(value) => Self::Constant(Arc::clone(value)),

            Term::Calculate(operator, left, right) => Self::Calculate(
                *operator,
                Self::compile(left, variables).into(),
                Self::compile(right, variables).into(),
            ),
            _ => super::variables::Variable::of(term)
                .map_or(Self::IllTyped, |it| Self::Variable(variables.slot_for(&it))),
        }
    }

    pub fn collect_slots(&self, slots: &mut Vec<Slot>) {
        match self {
            Self::Variable(slot) if !slots.contains(slot) => slots.push(*slot),
            Self::Variable(_) | Self::Constant(_) | Self::IllTyped => {}
            Self::Calculate(_, left, right) => {
                left.collect_slots(slots);
                right.collect_slots(slots);
            }
        }
    }

    pub fn evaluate<'a>(&'a self, variables: &'a Variables) -> Result<Value<'a>, Failure> {
        match self {
            Self::IllTyped => Err(Failure::IllTyped),
            Self::Constant(value) => Ok(value.as_value()),
            Self::Variable(slot) => Ok(variables.get(*slot).map_err(Failure::Missing)?.as_value()),
            Self::Calculate(operator, left, right) => {
                let (left, right) = evaluate_both(left, right, variables)?;
                calculate(*operator, left, right).ok_or(Failure::IllTyped)
            }
        }
    }
}

/// Where both fail, the graver failure is the one to report.
fn evaluate_both<'a>(
    left: &'a Expression,
    right: &'a Expression,
    variables: &'a Variables,
) -> Result<(Value<'a>, Value<'a>), Failure> {
    match (left.evaluate(variables), right.evaluate(variables)) {
        (Ok(left), Ok(right)) => Ok((left, right)),
        (Err(Failure::Missing(one)), Err(Failure::Missing(other))) => {
            Err(Failure::Missing(one.max(other)))
        }
        (Err(Failure::IllTyped), _) | (_, Err(Failure::IllTyped)) => Err(Failure::IllTyped),
        (Err(failure), _) | (_, Err(failure)) => Err(failure),
    }
}

/// A compiled comparison.
pub struct Test {
    pub source: Arc<Comparison>,
    left: Expression,
    right: Expression,
}

impl Test {
    pub fn compile(source: &Arc<Comparison>, variables: &mut Variables) -> Self {
        Self {
            source: Arc::clone(source),
            left: Expression::compile(&source.left, variables),
            right: Expression::compile(&source.right, variables),
        }
    }

    /// Adds the variables that it reads, and that `slots` lacks.
    pub fn collect_slots(&self, slots: &mut Vec<Slot>) {
        self.left.collect_slots(slots);
        self.right.collect_slots(slots);
    }

    pub fn is_warming_up(&self, _: &Variables) -> bool {
        false
    }
    pub fn is_clock_driven(&self) -> bool {
        false
    }
    pub fn next_change(&self, _: &Variables) -> Option<crate::event::Time> {
        None
    }
    pub fn is_at_limit(&self, _: &Variables) -> bool {
        false
    }

    pub fn evaluate(&self, variables: &Variables, if_ill_typed: Cause) -> Belief {
        let operands = evaluate_both(&self.left, &self.right, variables);
        match operands.and_then(|(left, right)| order(left, right)) {
            Ok(Some(order)) => Belief::from(match self.source.relation {
                Relation::Equal => order.is_eq(),
                Relation::NotEqual => order.is_ne(),
                Relation::Less => order.is_lt(),
                Relation::LessOrEqual => order.is_le(),
                Relation::Greater => order.is_gt(),
                Relation::GreaterOrEqual => order.is_ge(),
            }),
            Ok(None) => Belief::NAN,
            Err(Failure::Missing(cause)) => Belief::unknown(cause),
            Err(Failure::IllTyped) => Belief::unknown(if_ill_typed),
        }
    }
}

/// `None` where a NaN leaves them unordered.
fn order(left: Value<'_>, right: Value<'_>) -> Result<Option<Ordering>, Failure> {
    let order = match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(&right)),
        (Value::Nanos(left), Value::Nanos(right)) => Some(left.cmp(&right)),
        (Value::Text(_), _) | (_, Value::Text(_)) => {
            let (left, right) = text(left).zip(text(right)).ok_or(Failure::IllTyped)?;
            Some(left.cmp(right))
        }
        _ => {
            let flags = matches!(left, Value::Bool(_)) || matches!(right, Value::Bool(_));
            let convert = if flags { flag } else { number };
            let (left, right) = convert(left).zip(convert(right)).ok_or(Failure::IllTyped)?;
            left.partial_cmp(&right)
        }
    };
    Ok(order)
}

/// JSON Lines can't tell the string "NaN" from the float, so beside a string
/// such a float is its spelling.
fn text(value: Value<'_>) -> Option<&[u8]> {
    match value {
        Value::Text(text) => Some(text),
        Value::Float(float) => Scalar::spell_non_finite(float).map(str::as_bytes),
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
fn number(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Int(whole) => Some(whole as f64),
        Value::Float(float) => Some(float),
        Value::Nanos(nanos) => Some(nanos as f64 / 1e9),
        _ => None,
    }
}

/// Exact where integers or nanoseconds can hold the result.
fn calculate<'a>(operator: Arithmetic, left: Value<'_>, right: Value<'_>) -> Option<Value<'a>> {
    use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
    let exact = match (left, operator, right) {
        (Value::Int(a), Add, Value::Int(b)) => a.checked_add(b).map(Value::Int),
        (Value::Int(a), Subtract, Value::Int(b)) => a.checked_sub(b).map(Value::Int),
        (Value::Int(a), Multiply, Value::Int(b)) => a.checked_mul(b).map(Value::Int),
        (Value::Int(a), Remainder, Value::Int(b)) => a.checked_rem(b).map(Value::Int),
        (Value::Nanos(a), Add, Value::Nanos(b)) => a.checked_add(b).map(Value::Nanos),
        (Value::Nanos(a), Subtract, Value::Nanos(b)) => a.checked_sub(b).map(Value::Nanos),
        _ => None,
    };
    exact.or_else(|| {
        let (a, b) = number(left).zip(number(right))?;
        Some(Value::Float(match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Remainder => a % b,
        }))
    })
}
