//! How a message on /tf or /tf_static reaches the tree, and from there the values of `tf()`.

use std::sync::Arc;

use rosmon_event::{Event, Time, Value};
use rosmon_spec::{Frames, STATIC_TF_TOPIC, TransformPart};

use super::frames::{Chain, TreeFields};
use super::memory::Memory;
use super::variable::{Source, Variable};
use crate::slot::Slot;
use crate::truth::Cause;

/// One number of one transform.
#[derive(Clone)]
pub struct Lookup {
    /// Just the tree.
    pub inputs: [Slot; 1],
    pub frames: Arc<Frames>,
    pub part: TransformPart,
}

impl Lookup {
    fn chain(&self, earlier: &[Variable]) -> Option<Chain> {
        match &earlier[self.inputs[0].index()].memory {
            Memory::Tree(tree) => tree.chain(&self.frames),
            _ => None,
        }
    }

    pub fn describe_break(&self) -> String {
        let Frames { target, source } = &*self.frames;
        format!("no chain of transforms links {source:?} to {target:?}")
    }
}

pub fn update_tree(
    (variable, slot): (&mut Variable, Slot),
    fields: &[TreeFields; 2],
    event: &Event<'_>,
    (now, serial): (Time, u64),
) {
    let Memory::Tree(tree) = &mut variable.memory else {
        return;
    };
    let is_static = event.topic.is_some_and(|it| it.as_str() == STATIC_TF_TOPIC);
    let (fields, time) = (
        &fields[usize::from(is_static)],
        if is_static { Time::MAX } else { now },
    );
    let message = event
        .message
        .ok_or_else(|| "a send came without its message".to_owned());
    match message.and_then(|message| tree.take((message, fields), time, serial)) {
        Ok(()) => (variable.was_read, variable.is_unmatched) = (true, false),
        Err(why) => {
            tree.doubt(Cause::Unreadable(slot));
            (variable.failure, variable.is_unmatched) = (why, true);
        }
    }
    variable.updated = serial;
}

/// As with a filter, a message that has no bearing on the chain is no update.
pub fn update_lookup(
    (variable, slot): (&mut Variable, Slot),
    lookup: &Lookup,
    (event, earlier): (&Event<'_>, &[Variable]),
    (now, serial): (Time, u64),
) {
    let [tree] = lookup.inputs;
    let was_broken = variable.updated == 0 || !variable.failure.is_empty();
    let sample = match lookup.chain(earlier) {
        _ if earlier[tree.index()].is_unmatched => Err(Cause::Unreadable(tree)),
        Some(chain) if chain.updated != serial && !was_broken => return,
        Some(Chain {
            doubt: Some(cause), ..
        }) => Err(cause),
        Some(chain) => Ok(chain),
        None if was_broken => return variable.is_unmatched = true,
        None => {
            variable.failure = lookup.describe_break();
            Err(Cause::Unreadable(slot))
        }
    };
    match (&mut variable.memory, sample) {
        (Memory::Age(age), Ok(chain)) => age.start(chain.time),
        // A chain that is broken grows old, which is what a watchdog is there to tell.
        (Memory::Age(_), Err(Cause::Unreadable(own))) if own == slot => return,
        (memory, Ok(ref chain)) => {
            memory.take(Ok(Value::Float(chain.pose.part(lookup.part))), now, true)
        }
        (memory, Err(cause)) => {
            memory.take(Err(Some(cause)), now, true);
            return variable.updated = serial;
        }
    }
    variable.failure.clear();
    variable.marks[0].set(now, Some(event));
    (variable.was_read, variable.is_awaited) = (true, false);
    (variable.updated, variable.is_unmatched) = (serial, false);
}

/// After a gap. No message may ever come to give a static chain its value back.
pub fn recover(variable: &mut Variable, earlier: &[Variable], now: Time) {
    if let (Source::Lookup(lookup), Memory::Latest(latest)) =
        (&variable.source, &mut variable.memory)
        && let Some(chain) = lookup.chain(earlier).filter(|it| it.doubt.is_none())
    {
        latest.set(Value::Float(chain.pose.part(lookup.part)), now);
    }
}
