//! One slot: what feeds it, and how an event becomes its sample.

use std::sync::Arc;

use rosmon_event::{
    self, Event, EventKind, FieldId, Origin, PathStep, Scope, Time, Value, WantedField,
};
use rosmon_spec::{Channel, EventPattern, Need, Term};

use super::memory::{Memory, Reading, Sample};
use super::{Slot, Variables};
use crate::belief::{Belief, Cause};
use crate::budget::Budget;
use crate::explanation::Mark;
use crate::expression::{Context, Node};
use crate::reasons;
use crate::triggers::Triggers;

/// Stands for the slot's own term while that is evaluated.
const OWN_FAULT: Cause = Cause::IllTyped(u32::MAX);

/// Slots with equal keys would be equal, so properties share them.
#[derive(PartialEq)]
pub enum Key {
    Term(Term),
    Column(FieldId),
}

impl Key {
    fn reads_now(&self) -> bool {
        matches!(self, Self::Term(term) if term.has_part(&|part| *part == Term::Now))
    }
}

pub enum Source {
    Field(FieldId),
    Events(Arc<EventPattern>),
    /// Evaluated when one of `inputs` is updated.
    Term {
        node: Node,
        inputs: Vec<Slot>,
    },
    /// Likewise, but a false result is no sample.
    Holding {
        node: Node,
        inputs: Vec<Slot>,
    },
}

pub struct Held {
    pub key: Key,
    pub name: String,
    pub source: Source,
    pub memory: Memory,
    /// The events that feed it, through other slots too.
    pub patterns: Vec<Arc<EventPattern>>,
    pub triggers: Triggers,
    /// The fields that feed it, through other slots too.
    pub fields: Vec<FieldId>,
    /// It holds how long an array or a string is.
    pub is_length: bool,
    /// The serial number of the event that last updated it.
    pub updated: u64,
    /// It has had a value.
    pub was_read: bool,
    /// It measures the silence of a stream that has yet to begin.
    pub(super) is_awaited: bool,
    /// The last event that could have updated it had no match.
    pub is_unmatched: bool,
    /// Why it was last unreadable.
    pub(super) failure: String,
    /// How many open gaps may hide its events.
    pub gaps: usize,
    /// Of the latest sample, and for `prev` and `dt` of the one before.
    pub marks: [Mark; 2],
    /// Its term is worked out once for all properties, so it has a budget of its own.
    budget: Budget,
}

fn no_message(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Call => "a call came without its request",
        EventKind::Reply => "a reply came without its response",
        EventKind::SetParam => "a set_param came without its value",
        _ => "a send came without its message",
    }
}

fn add_missing<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !all.contains(item) {
            all.push(item.clone());
        }
    }
}

impl Held {
    pub fn new(
        key: Key,
        name: String,
        source: Source,
        memory: Memory,
        variables: &Variables,
    ) -> Self {
        let (mut patterns, mut fields) = (Vec::new(), Vec::new());
        match &source {
            Source::Field(field) => {
                let WantedField { kind, topic, .. } = &variables.fields[field.0];
                let (kind, subject) = (*kind, topic.clone());
                patterns.extend(Channel { kind, subject }.feeding());
                fields.push(*field);
            }
            Source::Events(pattern) => patterns.push(Arc::clone(pattern)),
            Source::Term { inputs, .. } | Source::Holding { inputs, .. } => {
                for &input in inputs {
                    add_missing(&mut patterns, &variables.held(input).patterns);
                    add_missing(&mut fields, &variables.held(input).fields);
                }
            }
        }
        let is_length = matches!(source, Source::Field(FieldId(field)) if variables.fields[field].path.0.last() == Some(&PathStep::Length));
        Self {
            is_length,
            key,
            name,
            source,
            memory,
            triggers: Triggers::new(Vec::new(), &patterns),
            patterns,
            fields,
            updated: 0,
            was_read: false,
            is_awaited: false,
            is_unmatched: false,
            failure: String::new(),
            gaps: 0,
            marks: Default::default(),
            budget: Budget::default(),
        }
    }

    pub fn read(&self, slot: Slot, now: Time) -> Reading<'_> {
        self.memory.read(slot, now, self.gaps > 0)
    }

    pub fn inputs(&self) -> &[Slot] {
        match &self.source {
            Source::Field(_) | Source::Events(_) => &[],
            Source::Term { inputs, .. } | Source::Holding { inputs, .. } => inputs,
        }
    }

    /// The topics, services and parameters that feed it.
    pub fn subjects(&self) -> impl Iterator<Item = Need> {
        self.patterns.iter().flat_map(|pattern| pattern.subjects())
    }

    pub fn is_of_params(&self) -> bool {
        let mut kinds = self.patterns.iter().map(|it| it.kind);
        kinds.all(|kind| kind.subject() == Some(rosmon_event::Subject::Param))
    }

    pub fn failure(&self) -> &str {
        match &self.memory {
            Memory::Column(kept) => kept.column.failure(),
            _ => &self.failure,
        }
    }

    pub fn is_hidden_by(&self, scope: &Scope) -> bool {
        if *scope == Scope::Time {
            return self.memory.reads_time();
        }
        if let Scope::Fields(topic) = scope {
            return !self.fields.is_empty() && self.is_hidden_by(&Scope::Topic(topic.clone()));
        }
        (self.memory.is_clock_driven() || !matches!(scope, Scope::Prelude(_)))
            && !self.triggers.steps_hidden_by(scope).is_empty()
    }

    #[inline]
    pub fn update(
        &mut self,
        slot: Slot,
        event: &Event<'_>,
        earlier: &[Held],
        now: Time,
        serial: u64,
    ) {
        // By far the commonest case: a topic's field, of which the latest value is kept.
        if let (Source::Field(field), Memory::Latest(latest), Some(message)) =
            (&self.source, &mut self.memory, event.message)
            && event.kind == EventKind::Send
            && latest.set(message.field(*field), now)
        {
            self.marks[0].set(now, Some(event));
            (self.updated, self.is_unmatched, self.was_read) = (serial, false, true);
        } else {
            self.sample(slot, event, earlier, now, serial);
        }
    }

    #[inline(never)]
    fn sample(&mut self, slot: Slot, event: &Event<'_>, earlier: &[Held], now: Time, serial: u64) {
        self.is_unmatched = true;
        let is_deletion = event.kind == EventKind::DeleteParam;
        let sample = match (&self.source, &mut self.memory) {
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
                self.budget.earn_by_event(elements.sum());
                let sample = match self.source {
                    _ if !self.budget.has_room(now) => Err(Some(Cause::OverBudget)),
                    // When such an event happened is not known.
                    _ if event.origin == Origin::Initial && self.key.reads_now() => {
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
                self.budget.spend(context.visits);
                match sample {
                    Err(Some(Cause::NoMatch)) => return,
                    Err(Some(OWN_FAULT)) => {
                        self.failure = reasons::describe_fault("it", &context, inputs);
                        Err(Some(Cause::Unreadable(slot)))
                    }
                    sample => sample,
                }
            }
        };
        let mut unreadable = |why: &str| {
            why.clone_into(&mut self.failure);
            Err(Some(Cause::Unreadable(slot)))
        };
        let sample: Sample<'_> = match (sample, &self.memory) {
            (Ok(Value::Unknown(why)), _) => unreadable(why),
            (Ok(Value::Text(_)), Memory::Average(_)) => unreadable("strings have no average"),
            _ => sample,
        };
        self.was_read = self.was_read
            || match &self.memory {
                Memory::Column(kept) => {
                    kept.column.failure().is_empty() || kept.column.values().next().is_some()
                }
                _ => true,
            } && sample.is_ok();
        if std::mem::take(&mut self.is_awaited) {
            self.memory.start(now);
        }
        match (&self.memory, sample.is_ok()) {
            (Memory::Latest(_), _) | (Memory::Age(_) | Memory::Count(_), true) => {
                self.marks[0].set(now, Some(event))
            }
            (Memory::Previous(_) | Memory::Interval(_), true) => {
                self.marks.swap(0, 1);
                self.marks[0].set(now, Some(event));
            }
            _ => {}
        }
        match sample {
            Err(Some(Cause::NoValueYet(_))) if is_deletion => self.memory.unset(),
            _ => self.memory.take(sample, now, event.origin == Origin::Seen),
        }
        (self.updated, self.is_unmatched) = (serial, false);
    }
}
