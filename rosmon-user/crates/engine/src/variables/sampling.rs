//! How an event becomes a variable's next sample.

use rosmon_event::{Event, EventKind, Origin, Time, Value};

use super::evaluate::Context;
use super::fault::describe_fault;
use super::held::Held;
use super::memory::Memory;
use super::reading::Sample;
use super::transforms;
use super::variable::{Latch, Source, Variable};
use crate::slot::Slot;
use crate::truth::{Cause, Truth};

/// Stands for the slot's own term while that is evaluated.
const OWN_FAULT: Cause = Cause::IllTyped(u32::MAX);

fn no_message(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Call => "a call came without its request",
        EventKind::Reply => "a reply came without its response",
        EventKind::SetParam => "a set_param came without its value",
        _ => "a send came without its message",
    }
}

/// `earlier` are the variables before it, which the event has updated already.
#[inline]
pub fn update(
    variable: &mut Variable,
    slot: Slot,
    event: &Event<'_>,
    earlier: &[Variable],
    now: Time,
    serial: u64,
) {
    // By far the commonest case: a topic's field, of which the latest value is kept.
    if let (Source::Field(field), Memory::Latest(latest), Some(message)) =
        (&variable.source, &mut variable.memory, event.message)
        && event.kind == EventKind::Send
        && latest.set(message.field(*field), now)
    {
        variable.marks[0].set(now, Some(event));
        (variable.updated, variable.is_unmatched, variable.was_read) = (serial, false, true);
    } else {
        sample(variable, slot, event, earlier, now, serial);
    }
}

#[inline(never)]
fn sample(
    variable: &mut Variable,
    slot: Slot,
    event: &Event<'_>,
    earlier: &[Variable],
    now: Time,
    serial: u64,
) {
    match &variable.source {
        Source::Tree(fields) => {
            let fields = **fields;
            return transforms::update_tree((variable, slot), &fields, event, (now, serial));
        }
        Source::Lookup(lookup) => {
            let lookup = lookup.clone();
            return transforms::update_lookup(
                (variable, slot),
                &lookup,
                (event, earlier),
                (now, serial),
            );
        }
        _ => variable.is_unmatched = true,
    }
    let is_deletion = event.kind == EventKind::DeleteParam;
    let sample = match (&variable.source, &mut variable.memory) {
        // What failed brings no message, and changes nothing.
        (Source::Field(_), _)
            if event.detail(rosmon_event::Key::Success) == Some(Value::Bool(false)) =>
        {
            return;
        }
        (Source::Field(_), _) if is_deletion => Err(Some(Cause::NoValueYet(slot))),
        (Source::Field(field), Memory::Column(kept)) => {
            kept.column.clear();
            match event.message {
                Some(message) => message.read_column(*field, &mut kept.column),
                None => kept.column.fail(no_message(event.kind)),
            }
            Ok(Value::Bool(true))
        }
        (Source::Field(field), _) => Ok(event
            .message
            .map_or(Value::Unknown(no_message(event.kind)), |it| {
                it.field(*field)
            })),
        (Source::Events(_), _) => Ok(Value::Bool(true)),
        (Source::Held(latch), Memory::Held(held)) => {
            let mut context = Context::new(earlier, &[], now, OWN_FAULT);
            let Some(sample) = latch_value(latch, held, slot, &mut context, serial) else {
                return;
            };
            if sample == Err(Cause::Unreadable(slot)) {
                variable.failure = describe_fault("it", &context, &latch.inputs);
            }
            sample.map_err(Some)
        }
        (Source::Held(_) | Source::Tree(_) | Source::Lookup(_) | Source::Start, _) => return,
        (Source::Term { node, inputs } | Source::Holding { node, inputs }, _) => {
            if inputs
                .iter()
                .all(|input| earlier[input.index()].updated != serial)
            {
                return;
            }
            let mut context = Context::new(earlier, &[], now, OWN_FAULT);
            let elements = inputs
                .iter()
                .map(|it| earlier[it.index()].memory.elements());
            variable.budget.earn_by_event(elements.sum());
            let sample = match variable.source {
                _ if !variable.budget.has_room(now) => Err(Some(Cause::OverBudget)),
                // When such an event happened is not known.
                _ if event.origin == Origin::Initial && variable.key.reads_now() => {
                    Err(Some(Cause::WarmingUp(slot)))
                }
                Source::Holding { .. } => match context.truth(node) {
                    Truth::FALSE => Err(Some(Cause::NoMatch)),
                    Truth::NAN => Err(None),
                    truth => truth
                        .cause()
                        .map_or(Ok(Value::Bool(true)), |cause| Err(Some(cause))),
                },
                _ => context.value(node).map_err(Some),
            };
            variable.budget.spend(context.visits);
            match sample {
                Err(Some(Cause::NoMatch)) => return,
                Err(Some(OWN_FAULT)) => {
                    variable.failure = describe_fault("it", &context, inputs);
                    Err(Some(Cause::Unreadable(slot)))
                }
                sample => sample,
            }
        }
    };
    let mut unreadable = |why: &str| {
        why.clone_into(&mut variable.failure);
        Err(Some(Cause::Unreadable(slot)))
    };
    let sample: Sample<'_> = match (sample, &variable.memory) {
        (Ok(Value::Unknown(why)), _) => unreadable(why),
        (Ok(Value::Text(_)), Memory::Average(_)) => unreadable("strings have no average"),
        (Ok(Value::Text(_)), Memory::Windowed(_) | Memory::Integral(_)) => {
            unreadable("it needs numbers, not strings")
        }
        _ => sample,
    };
    variable.was_read = variable.was_read
        || match &variable.memory {
            Memory::Column(kept) => {
                kept.column.failure().is_empty() || kept.column.values().next().is_some()
            }
            _ => true,
        } && sample.is_ok();
    if std::mem::take(&mut variable.is_awaited) {
        variable.memory.start(now);
    }
    match (&variable.memory, sample.is_ok()) {
        (Memory::Latest(_), _) | (Memory::Held(_) | Memory::Age(_) | Memory::Count(_), true) => {
            variable.marks[0].set(now, Some(event))
        }
        (Memory::Previous(_) | Memory::Interval(_), true) => {
            variable.marks.swap(0, 1);
            variable.marks[0].set(now, Some(event));
        }
        _ => {}
    }
    match sample {
        Err(Some(Cause::NoValueYet(_))) if is_deletion => variable.memory.unset(),
        _ => variable
            .memory
            .take(sample, now, event.origin == Origin::Seen),
    }
    (variable.updated, variable.is_unmatched) = (serial, false);
}

/// What `held` is to keep from now on, if it has been triggered and its term has begun to have values.
fn latch_value<'a>(
    latch: &'a Latch,
    held: &mut Held,
    slot: Slot,
    context: &mut Context<'a>,
    serial: u64,
) -> Option<Result<Value<'a>, Cause>> {
    let (of_trigger, of_value) = latch.inputs.split_at(latch.of_trigger);
    let variables = context.variables;
    if (of_trigger.iter()).any(|it| variables[it.index()].updated == serial) {
        match latch.condition.as_ref().map(|it| context.truth(it)) {
            Some(truth) if truth.cause() == Some(OWN_FAULT) => {
                return Some(Err(Cause::Unreadable(slot)));
            }
            Some(truth) => held.follow(truth),
            None => held.is_due = true,
        }
    }
    let has_begun = || of_value.iter().all(|it| variables[it.index()].was_read);
    match held.is_due.then(|| context.value(&latch.value))? {
        Err(Cause::NoMatch | Cause::WarmingUp(_) | Cause::NoValueYet(_)) => None,
        Err(Cause::Gap) if !has_begun() => None,
        Err(OWN_FAULT) => Some(Err(Cause::Unreadable(slot))),
        sample => Some(sample),
    }
}
