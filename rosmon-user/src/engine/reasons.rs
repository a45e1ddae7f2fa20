//! Why a property is blind, or its verdict hangs on a NaN, in words.

use super::belief::Cause;
use super::expression::Test;
use super::variables::{Slot, Variables};
use crate::spec::Scalar;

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
        Cause::TooMuchState => "the property has reached its cap on memory".to_owned(),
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
