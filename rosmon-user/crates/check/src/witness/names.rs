//! Names and parameter values for a witness.

use rosmon_engine::Compiled;
use rosmon_event::{Glob, Name};
use rosmon_spec::{Bound, Scalar, Term};

use crate::parts::{self, Terms};

/// Two values of a parameter are enough to tell "the same" from "another".
pub const VARIANTS: usize = 2;

/// A name that the glob matches.
pub fn example(glob: &Glob, variant: usize) -> Name {
    let mut name = String::new();
    for character in glob.to_string().chars() {
        match character {
            // No part of a ROS name starts with a digit.
            '*' | '?' if name.is_empty() || name.ends_with('/') => name += letter(variant),
            '*' | '?' => name += &(variant + 1).to_string(),
            _ => name.push(character),
        }
    }
    Name::new(&name)
}

/// For an event that any node may cause.
pub fn some_node(variant: usize) -> Name {
    Name::new(&format!("node_{}", letter(variant)))
}

fn letter(variant: usize) -> &'static str {
    if variant == 0 { "a" } else { "b" }
}

pub fn parameter_values(compiled: &Compiled<'_>, variant: usize) -> Vec<(String, Scalar)> {
    let text = |text: &str| Scalar::Text(text.into());
    let mut values = Vec::new();
    for event in &compiled.events {
        for binding in &event.bindings {
            let value = match &binding.to {
                Bound::Node => text(
                    event
                        .node
                        .as_ref()
                        .map_or(some_node(variant), |glob| example(glob, variant))
                        .as_str(),
                ),
                Bound::Topic => text(
                    event
                        .topics
                        .first()
                        .map_or(some_node(variant), |set| example(&set.matching, variant))
                        .as_str(),
                ),
                Bound::Value(_) if is_number(compiled, &binding.parameter) => {
                    Scalar::Int(variant as i128 + 1)
                }
                Bound::Value(_) => text(letter(variant)),
            };
            values.push((binding.parameter.clone(), value));
        }
    }
    values
}

/// Ids in ROS are mostly strings, so it is one unless it is used as a number.
fn is_number(compiled: &Compiled<'_>, parameter: &str) -> bool {
    let bound: Vec<_> = parts::bound_terms(compiled)
        .filter(|(name, _)| *name == parameter)
        .map(|(_, term)| term)
        .collect();
    let is_its_value = |term: &Term| {
        matches!(term, Term::Parameter(name) if **name == *parameter) || bound.contains(&term)
    };
    let is_numeric = |term: &Term| match term {
        Term::Constant(value) => value.as_number().is_some(),
        _ => matches!(term, Term::Calculate(..) | Term::Call(..)),
    };
    let is_calculated_with =
        |term: &Term| matches!(term, Term::Calculate(..)) && term.has_part(&is_its_value);
    bound.iter().any(|term| term.as_field().is_none())
        || Terms::of(compiled).0.iter().any(is_calculated_with)
        || compiled.comparisons.iter().any(|it| {
            is_its_value(&it.left) && is_numeric(&it.right)
                || is_its_value(&it.right) && is_numeric(&it.left)
        })
}
