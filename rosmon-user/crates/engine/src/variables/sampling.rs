//! How an event becomes a variable's next sample.

use rosmon_event::{Event, EventKind, Origin, Time, Value};

use super::evaluate::Context;
use super::fault::describe_fault;
use super::memory::Memory;
use super::reading::Sample;
use super::variable::{Held, Source};
use crate::belief::{Belief, Cause};
use crate::slot::Slot;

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
    held: &mut Held,
    slot: Slot,
    event: &Event<'_>,
    earlier: &[Held],
    now: Time,
    serial: u64,
) {
    // By far the commonest case: a topic's field, of which the latest value is kept.
    if let (Source::Field(field), Memory::Latest(latest), Some(message)) =
        (&held.source, &mut held.memory, event.message)
        && event.kind == EventKind::Send
        && latest.set(message.field(*field), now)
    {
        held.marks[0].set(now, Some(event));
        (held.updated, held.is_unmatched, held.was_read) = (serial, false, true);
    } else {
        sample(held, slot, event, earlier, now, serial);
    }
}

#[inline(never)]
fn sample(
    held: &mut Held,
    slot: Slot,
    event: &Event<'_>,
    earlier: &[Held],
    now: Time,
    serial: u64,
) {
    held.is_unmatched = true;
    let is_deletion = event.kind == EventKind::DeleteParam;
    let sample = match (&held.source, &mut held.memory) {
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
            held.budget.earn_by_event(elements.sum());
            let sample = match held.source {
                _ if !held.budget.has_room(now) => Err(Some(Cause::OverBudget)),
                // When such an event happened is not known.
                _ if event.origin == Origin::Initial && held.key.reads_now() => {
                    Err(Some(Cause::WarmingUp(slot)))
                }
                Source::Holding { .. } => match context.truth(node) {
                    Belief::FALSE => Err(Some(Cause::NoMatch)),
                    Belief::NAN => Err(None),
                    truth => truth
                        .cause()
                        .map_or(Ok(Value::Bool(true)), |cause| Err(Some(cause))),
                },
                _ => context.value(node).map_err(Some),
            };
            held.budget.spend(context.visits);
            match sample {
                Err(Some(Cause::NoMatch)) => return,
                Err(Some(OWN_FAULT)) => {
                    held.failure = describe_fault("it", &context, inputs);
                    Err(Some(Cause::Unreadable(slot)))
                }
                sample => sample,
            }
        }
    };
    let mut unreadable = |why: &str| {
        why.clone_into(&mut held.failure);
        Err(Some(Cause::Unreadable(slot)))
    };
    let sample: Sample<'_> = match (sample, &held.memory) {
        (Ok(Value::Unknown(why)), _) => unreadable(why),
        (Ok(Value::Text(_)), Memory::Average(_)) => unreadable("strings have no average"),
        _ => sample,
    };
    held.was_read = held.was_read
        || match &held.memory {
            Memory::Column(kept) => {
                kept.column.failure().is_empty() || kept.column.values().next().is_some()
            }
            _ => true,
        } && sample.is_ok();
    if std::mem::take(&mut held.is_awaited) {
        held.memory.start(now);
    }
    match (&held.memory, sample.is_ok()) {
        (Memory::Latest(_), _) | (Memory::Age(_) | Memory::Count(_), true) => {
            held.marks[0].set(now, Some(event))
        }
        (Memory::Previous(_) | Memory::Interval(_), true) => {
            held.marks.swap(0, 1);
            held.marks[0].set(now, Some(event));
        }
        _ => {}
    }
    match sample {
        Err(Some(Cause::NoValueYet(_))) if is_deletion => held.memory.unset(),
        _ => held.memory.take(sample, now, event.origin == Origin::Seen),
    }
    (held.updated, held.is_unmatched) = (serial, false);
}
