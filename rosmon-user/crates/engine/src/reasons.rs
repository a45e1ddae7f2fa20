//! Why a property is blind, or its verdict hangs on a NaN, in words.

use rosmon_event::{EventKind, PastTheEnd, Value};

use super::belief::Cause;
use super::expression::{Context, Fault, MAX_VISITS, Test, number};
use super::variables::{Slot, Variables};

pub fn blame_nan(read: &[Slot], variables: &Variables) -> String {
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
        .held(slot)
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
            if variables.held(slot).is_of_params() && variables.held(slot).updated == 0 =>
        {
            format!(
                "{} has not been read from the master yet",
                variables.name(slot)
            )
        }
        Cause::WarmingUp(slot) => format!("{} has too little history yet", variables.name(slot)),
        Cause::NoValueYet(slot) => {
            let (name, topic) = about(slot);
            let matching = if variables.held(slot).is_unmatched {
                "matching "
            } else {
                ""
            };
            let message = match variables.held(slot).patterns.first().map(|it| it.kind) {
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
        Cause::Untold(key) => format!(
            "{} can't be told for an event",
            variables.parameter_name(key)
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
                variables.held(slot).failure()
            )
        }
        Cause::IllTyped(test) => {
            let (test, mut read) = (&tests[test as usize], Vec::new());
            test.collect_slots(&mut read);
            describe_fault(
                &format!("`{}`", test.source.text),
                &test.examine(variables),
                &read,
            )
        }
    }
}

/// What an evaluation found wrong with `subject`, which reads these slots.
pub fn describe_fault(subject: &str, context: &Context<'_>, read: &[Slot]) -> String {
    let name = |slot: Slot| &context.held[slot.index()].name;
    match context.fault {
        Some(Fault::NotAnIndex(index)) => {
            format!("{subject} has the index {index}, but an index is a whole number from 0")
        }
        Some(Fault::PastTheEnd(slot, PastTheEnd { index, length })) => {
            format!(
                "{subject} has the index {index}, past the end of an array of {length} in `{}`",
                name(slot)
            )
        }
        Some(Fault::TooMuchWork) => {
            format!("{subject} visits more than the limit of {MAX_VISITS} elements")
        }
        Some(Fault::Refused(why)) => format!("{subject} can't be evaluated: {why}"),
        Some(Fault::Types) | None => {
            let describe = |&slot: &Slot| {
                if context.held[slot.index()].is_length {
                    return None;
                }
                let sort = match context.read(slot).exact().ok()? {
                    Value::Bool(_) => "a bool",
                    Value::Int(_) | Value::Float(_) | Value::Float32(_) => "a number",
                    Value::Nanos(_) => "a time",
                    Value::Text(_) => "a string",
                    Value::Unknown(_) => return None,
                };
                Some(format!("; {} is {sort}", name(slot)))
            };
            let sorts: String = read.iter().filter_map(describe).collect();
            format!("the types in {subject} do not fit{sorts}")
        }
    }
}
