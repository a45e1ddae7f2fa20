//! Why a property is blind, or its verdict depends on a NaN, in words.

use rosmon_event::EventKind;

use crate::expression::Test;
use crate::first_values::Failure;
use crate::slot::Slot;
use crate::truth::Cause;
use crate::variables::{Variables, describe_fault, number};

pub fn explain_nan(read: &[Slot], variables: &Variables) -> String {
    let is_nan = |slot: &&Slot| {
        variables.is_single(**slot)
            && (variables.read(**slot).shown().and_then(number)).is_some_and(f64::is_nan)
    };
    match read.iter().find(is_nan) {
        Some(&slot) => format!(" ({} is NaN)", variables.name(slot)),
        None if !read.iter().all(|&slot| variables.is_single(slot)) => {
            " (an element or a calculation is NaN)".to_owned()
        }
        None => " (a calculation or an earlier value is NaN)".to_owned(),
    }
}

pub fn topics(slot: Slot, variables: &Variables) -> String {
    let sets = variables
        .get(slot)
        .patterns
        .iter()
        .filter(|pattern| pattern.kind != EventKind::DeleteParam)
        .flat_map(|pattern| &pattern.topics);
    sets.map(|set| set.matching.to_string())
        .collect::<Vec<_>>()
        .join(" and ")
}

pub fn explain(cause: Cause, tests: &[Test], variables: &Variables, latest_gap: &str) -> String {
    let about = |slot| (variables.name(slot), topics(slot, variables));
    match cause {
        Cause::NoMatch => "a filter has no match in the latest message".to_owned(),
        Cause::WarmingUp(slot)
            if variables.get(slot).is_of_params() && variables.get(slot).updated == 0 =>
        {
            format!(
                "{} has not been read yet",
                variables.name(slot)
            )
        }
        Cause::WarmingUp(slot) => format!("{} has too little history yet", variables.name(slot)),
        Cause::NoValueYet(slot) => {
            let (name, topic) = about(slot);
            let matching = if variables.get(slot).is_unmatched {
                "matching "
            } else {
                ""
            };
            let message = match variables.get(slot).patterns.first().map(|it| it.kind) {
                Some(EventKind::SetParam) => {
                    return format!("{name} has no value: {topic} is not set");
                }
                Some(EventKind::Call) => "request",
                Some(EventKind::Reply) => "response",
                _ => "message",
            };
            format!("{name} has no value yet: no {matching}{message} has been seen on {topic}")
        }
        Cause::Expired(slot) => {
            let (name, topic) = about(slot);
            format!("{name} has expired: its last message on {topic} is too old")
        }
        Cause::BeforeAttach => "the verdict depends on messages sent before the attach".to_owned(),
        Cause::UnknownKey(key) => format!(
            "{} can't be told for an event",
            variables.parameters.name(key)
        ),
        Cause::TooMuchState => "the property has reached its cap on memory".to_owned(),
        Cause::OverBudget => {
            "the property is past its budget of work, and skips steps so that the others stay on time".to_owned()
        }
        Cause::Gap => format!("the verdict depends on what could not be seen: {latest_gap}"),
        Cause::Unreadable(slot) => {
            let (name, topic) = about(slot);
            format!(
                "{name} can't be read from {topic}: {}",
                variables.get(slot).failure()
            )
        }
        Cause::IllTyped(test) => {
            let test = &tests[test as usize];
            describe_fault(
                &format!("`{}`", test.source.text),
                &test.examine(variables),
test.slots(),
            )
        }
    }
}

pub fn explain_failure(failure: Failure, variables: &Variables) -> String {
    let (name, topic) = (
        variables.name(failure.slot),
        topics(failure.slot, variables),
    );
    match failure.is_violation {
        true => format!(
            "{name} had no value at {}, when its first value on {topic} would have broken the rule",
            failure.time
        ),
        false => explain(Cause::NoValueYet(failure.slot), &[], variables, ""),
    }
}
