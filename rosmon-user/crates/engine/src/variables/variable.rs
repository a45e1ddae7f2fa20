//! One variable: what feeds it, and what it remembers.

use std::sync::Arc;

use rosmon_event::{FieldId, PathStep, Scope, Time, WantedField};
use rosmon_spec::{Channel, EventPattern, Need, Term};

use super::frames::TreeFields;
use super::memory::Memory;
use super::node::Node;
use super::reading::Reading;
use super::transforms::Lookup;
use crate::budget::Budget;
use crate::explanation::Mark;
use crate::slot::Slot;
use crate::triggers::Triggers;

/// Slots with equal keys would be equal, so properties share them.
#[derive(PartialEq)]
pub enum Key {
    Term(Term),
    Column(FieldId),
    /// That such an event has come.
    Events(Arc<EventPattern>),
    Tree,
}

impl Key {
    pub(super) fn reads_now(&self) -> bool {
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
    Held(Box<Latch>),
    /// Of /tf, and of /tf_static.
    Tree(Box<[TreeFields; 2]>),
    Lookup(Lookup),
    /// Nothing feeds it.
    Start,
}

/// What `held` keeps, and when.
pub struct Latch {
    pub value: Node,
    /// `None` if each update of the trigger counts.
    pub condition: Option<Node>,
    /// Those of the trigger, and then those of the value.
    pub inputs: Vec<Slot>,
    pub of_trigger: usize,
}

impl Source {
    fn inputs(&self) -> &[Slot] {
        match self {
            Self::Field(_) | Self::Events(_) | Self::Tree(_) | Self::Start => &[],
            Self::Term { inputs, .. } | Self::Holding { inputs, .. } => inputs,
            Self::Held(latch) => &latch.inputs,
            Self::Lookup(lookup) => &lookup.inputs,
        }
    }

    fn own_fields(&self) -> &[FieldId] {
        match self {
            Self::Field(field) => std::slice::from_ref(field),
            Self::Tree(fields) => fields.as_flattened(),
            _ => &[],
        }
    }
}

pub struct Variable {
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
    pub(super) budget: Budget,
}

fn add_missing<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !all.contains(item) {
            all.push(item.clone());
        }
    }
}

impl Variable {
    pub fn new(
        key: Key,
        name: String,
        source: Source,
        memory: Memory,
        (earlier, wanted): (&[Variable], &[WantedField]),
    ) -> Self {
        let (mut patterns, mut fields) = (Vec::new(), source.own_fields().to_vec());
        for field in &fields {
            let WantedField { kind, topic, .. } = &wanted[field.0];
            let (kind, subject) = (*kind, topic.clone());
            add_missing(
                &mut patterns,
                &Vec::from_iter(Channel { kind, subject }.feeding()),
            );
        }
        if let Source::Events(pattern) = &source {
            patterns.push(Arc::clone(pattern));
        }
        for input in source.inputs() {
            add_missing(&mut patterns, &earlier[input.index()].patterns);
            add_missing(&mut fields, &earlier[input.index()].fields);
        }
        let is_length = matches!(source, Source::Field(FieldId(field)) if wanted[field].path.0.last() == Some(&PathStep::Length));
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
        self.source.inputs()
    }

    /// The topics, services and parameters that feed it.
    pub fn subjects(&self) -> impl Iterator<Item = Need> {
        self.patterns.iter().flat_map(|pattern| pattern.subjects())
    }

    pub fn is_of_params(&self) -> bool {
        let mut kinds = self.patterns.iter().map(|it| it.kind);
        !self.patterns.is_empty()
            && kinds.all(|kind| kind.subject() == Some(rosmon_event::Subject::Param))
    }

    /// Takes over what the same variable of another engine has gathered.
    pub(super) fn inherit(&mut self, other: &Self) {
        (self.memory, self.marks) = (other.memory.clone(), other.marks.clone());
        (self.updated, self.was_read) = (other.updated, other.was_read);
        (self.is_awaited, self.is_unmatched) = (other.is_awaited, other.is_unmatched);
        self.failure.clone_from(&other.failure);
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
}
