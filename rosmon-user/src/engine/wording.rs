//! The words of a property's alerts, and of its reasons for being blind.

use std::sync::Arc;

use super::belief::Cause;
use super::expression::{Expression, Test};
use super::variables::{Slot, Variables};
use crate::spec::{Piece, Property, Scalar};

enum Part {
    Text(Arc<str>),
    Value(Expression),
}

/// A handler's text, with a line for each `print`.
pub struct Template(Vec<Part>);

impl Template {
    /// A property that prints nothing is described by its formula.
    pub fn compile(property: &Property, variables: &mut Variables) -> Self {
        let mut parts = Vec::new();
        for line in &property.handlers[0].lines {
            if !parts.is_empty() {
                parts.push(Part::Text("\n".into()));
            }
            parts.extend(line.iter().map(|piece| match piece {
                Piece::Text(text) => Part::Text(Arc::clone(text)),
                Piece::Value(term) => Part::Value(Expression::compile(term, variables)),
            }));
        }
        if parts.is_empty() {
            parts.push(Part::Text(format!("violated: {}", property.text).into()));
        }
        Self(parts)
    }

    pub fn fill(&self, variables: &Variables) -> String {
        let fill = |part: &Part| match part {
            Part::Text(text) => text.to_string(),
            Part::Value(expression) => match expression.evaluate(variables).map(Scalar::from_value)
            {
                Ok(Ok(value)) => value.to_string(),
                _ => "unknown".to_owned(),
            },
        };
        self.0.iter().map(fill).collect()
    }
}

pub fn blame_nan(read: &[Slot], variables: &Variables) -> String {
    let is_nan = |slot: &&Slot| matches!(variables.get(**slot), Ok(Scalar::Float(x)) if x.is_nan());
    match read.iter().find(is_nan) {
        Some(&slot) => format!(" ({} is NaN)", variables.variable(slot).name),
        None => " (a calculation or an earlier value is NaN)".to_owned(),
    }
}

pub fn explain(cause: Cause, tests: &[Test], variables: &Variables, latest_gap: &str) -> String {
    match cause {
        Cause::NoValueYet(slot) => {
            let variable = variables.variable(slot);
            let (name, topic) = (&variable.name, &variable.topic);
            format!("{name} has no value yet: no message has been seen on {topic}")
        }
        Cause::BeforeAttach => "the verdict depends on messages sent before the attach".to_owned(),
        Cause::Gap => format!("the verdict depends on what could not be seen: {latest_gap}"),
        Cause::Unreadable(slot) => {
            let variable = variables.variable(slot);
            let (name, topic) = (&variable.name, &variable.topic);
            let failure = variables.failure(slot);
            format!("{name} can't be read from {topic}: {failure}")
        }
        Cause::IllTyped(test) => {
            let test = &tests[test as usize];
            let mut read = Vec::new();
            test.collect_slots(&mut read);
            let describe = |slot| {
                let sort = match variables.get(slot).ok()? {
                    Scalar::Bool(_) => "a bool",
                    Scalar::Int(_) | Scalar::Float(_) => "a number",
                    Scalar::Nanos(_) => "a time",
                    Scalar::Text(_) => "a string",
                };
                Some(format!("; {} is {sort}", variables.variable(slot).name))
            };
            let sorts: String = read.into_iter().filter_map(describe).collect();
            format!("the types in `{}` do not fit{sorts}", test.source.text)
        }
    }
}
