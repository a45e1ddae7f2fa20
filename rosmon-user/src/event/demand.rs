//! Which topics and fields are wanted. Sources copy and decode nothing else.

use std::fmt;

use super::{Glob, Name};

#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// Topics whose `send` and `receive` events are wanted.
    pub traffic: Vec<TopicSet>,
    /// Topics whose messages are wanted whole, to be printed.
    pub whole: Vec<Glob>,
    /// Indexed by `FieldId`.
    pub fields: Vec<WantedField>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopicSet {
    pub matching: Glob,
    pub except: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedField {
    pub topic: Glob,
    pub path: FieldPath,
    /// A property reads it between this topic's messages too, so a value
    /// latched before the attach matters.
    pub read_between_messages: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(pub Vec<PathStep>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathStep {
    /// A field, or a constant of the type reached so far.
    Field(String),
    Index(u32),
    /// Every element of an array, which makes the field a `Column`.
    Each,
    /// Comes last: the elements in an array, or the bytes in a string.
    Length,
}

/// What is wanted of one topic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TopicDemand {
    pub whole: bool,
    pub fields: Vec<(FieldId, FieldPath)>,
    pub latched_value: bool,
}

impl TopicDemand {
    pub fn needs_definition(&self) -> bool {
        self.whole || !self.fields.is_empty()
    }
}

impl TopicSet {
    pub fn contains(&self, topic: &Name) -> bool {
        self.matching.matches(topic) && !self.except.contains(topic)
    }
}

impl Demand {
    /// `None` for a topic that nobody watches.
    pub fn for_topic(&self, topic: &Name) -> Option<TopicDemand> {
        let mut demand = TopicDemand {
            whole: self.whole.iter().any(|glob| glob.matches(topic)),
            ..TopicDemand::default()
        };
        for (index, field) in self.fields.iter().enumerate() {
            if field.topic.matches(topic) {
                demand.fields.push((FieldId(index), field.path.clone()));
                demand.latched_value |= field.read_between_messages;
            }
        }
        let watched =
            demand.needs_definition() || self.traffic.iter().any(|set| set.contains(topic));
        watched.then_some(demand)
    }

    /// Every pattern that makes a topic watched.
    pub fn globs(&self) -> impl Iterator<Item = &Glob> {
        let traffic = self.traffic.iter().map(|set| &set.matching);
        let fields = self.fields.iter().map(|field| &field.topic);
        traffic.chain(&self.whole).chain(fields)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                PathStep::Field(name) if position == 0 => f.write_str(name)?,
                PathStep::Field(name) => write!(f, ".{name}")?,
                PathStep::Index(index) => write!(f, "[{index}]")?,
                PathStep::Each => f.write_str("[*]")?,
                PathStep::Length => {}
            }
        }
        Ok(())
    }
}
