//! What is wrong with an expression, in words.

use rosmon_event::{PastTheEnd, Value};

use super::evaluate::{Context, Fault, MAX_VISITS};
use crate::slot::Slot;

/// What an evaluation found wrong with `subject`, which reads these slots.
pub fn describe_fault(subject: &str, context: &Context<'_>, read: &[Slot]) -> String {
    let name = |slot: Slot| &context.variables[slot.index()].name;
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
                if context.variables[slot.index()].is_length {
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
