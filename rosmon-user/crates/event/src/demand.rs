//! Which topics and fields are wanted. Sources copy and decode nothing else.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{EventKind, Glob, Housekeeping, Name};

#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// The events that are wanted, by subject where they have one. A source may give more.
    pub events: Vec<(EventKind, Option<TopicSet>)>,
    /// Those whose messages are wanted whole, to be printed.
    pub whole: Vec<(EventKind, Glob)>,
    /// Indexed by `FieldId`.
    pub fields: Vec<WantedField>,
    /// A verdict may hang on the address or the process behind an event.
    pub reads_actors: bool,
}

/// It is serialised only for a checkpoint's fingerprint.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct TopicSet {
    pub matching: Glob,
    #[serde(serialize_with = "fingerprinted")]
    pub except: Vec<Name>,
}

fn fingerprinted<S: Serializer>(topics: &[Name], serializer: S) -> Result<S::Ok, S::Error> {
    let counts = |topic: &&Name| {
        Housekeeping::of(topic.as_str()).is_none_or(Housekeeping::is_in_fingerprints)
    };
    Vec::from_iter(topics.iter().filter(counts)).serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedField {
    /// The events whose message has it.
    pub kind: EventKind,
    pub topic: Glob,
    pub path: FieldPath,
    /// A verdict may hang on it, so a value latched before the attach matters.
    pub needs_latched_value: bool,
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

/// What is wanted of one topic, one side of a service, or one parameter.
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

#[derive(Clone)]
pub struct DemandChange {
    pub demand: Demand,
    /// The part of it that comes from properties that have yet to start, if there are any.
    pub newcomers: Option<Demand>,
}

/// Sends and receives are read from the same bytes.
fn is_same_work(one: EventKind, other: EventKind) -> bool {
    one == other || one.is_traffic() && other.is_traffic()
}

impl Demand {
    /// The other's fields come after its own.
    pub fn append(&mut self, other: &Self) {
        self.events.extend_from_slice(&other.events);
        self.whole.extend_from_slice(&other.whole);
        self.fields.extend_from_slice(&other.fields);
    }

    /// Every event of these kinds, but no message.
    pub fn of_kinds(kinds: impl IntoIterator<Item = EventKind>) -> Self {
        let all = |kind: EventKind| (kind, kind.has_topic().then(|| Glob::new("*").into()));
        Self {
            events: kinds.into_iter().map(all).collect(),
            ..Self::default()
        }
    }

    /// `None` for a topic whose traffic nobody watches.
    pub fn for_topic(&self, topic: &Name) -> Option<TopicDemand> {
        self.of(EventKind::Send, topic)
    }

    /// `None` if no such event on `subject` is wanted.
    pub fn of(&self, kind: EventKind, subject: &Name) -> Option<TopicDemand> {
        let mut demand = TopicDemand {
            whole: self.wants_whole(kind, subject),
            ..TopicDemand::default()
        };
        for (index, field) in self.fields.iter().enumerate() {
            if field.kind == kind && field.topic.matches(subject) {
                demand.fields.push((FieldId(index), field.path.clone()));
                demand.latched_value |= field.needs_latched_value;
            }
        }
        let watched =
            demand.needs_definition() || self.subjects(kind).any(|set| set.contains(subject));
        watched.then_some(demand)
    }

    pub fn wants_whole(&self, kind: EventKind, subject: &Name) -> bool {
        self.whole
            .iter()
            .any(|(own, glob)| *own == kind && glob.matches(subject))
    }

    /// Whether any event of this kind is wanted.
    pub fn wants(&self, kind: EventKind) -> bool {
        self.events.iter().any(|(own, _)| *own == kind) || self.globs(kind).next().is_some()
    }

    /// Every pattern that makes such events on a subject wanted.
    pub fn globs(&self, kind: EventKind) -> impl Iterator<Item = &Glob> {
        let events = self.subjects(kind).map(|set| &set.matching);
        events.chain(self.globs_with_message(kind))
    }

    /// Those of them by which some of the message is wanted.
    pub fn globs_with_message(&self, kind: EventKind) -> impl Iterator<Item = &Glob> {
        let whole = self
            .whole
            .iter()
            .filter(move |(own, _)| *own == kind)
            .map(|(_, glob)| glob);
        let fields = self.fields.iter().filter(move |field| field.kind == kind);
        whole.chain(fields.map(|field| &field.topic))
    }

    fn subjects(&self, kind: EventKind) -> impl Iterator<Item = &TopicSet> {
        let events = self
            .events
            .iter()
            .filter(move |(own, _)| is_same_work(*own, kind));
        events.filter_map(|(_, subjects)| subjects.as_ref())
    }
}

impl From<Glob> for TopicSet {
    fn from(matching: Glob) -> Self {
        Self {
            matching,
            except: Vec::new(),
        }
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

#[test]
fn what_every_node_uses_has_the_fingerprint_of_the_first_release() {
    let set = TopicSet {
        matching: Glob::new("*"),
        except: (Housekeeping::topics(Housekeeping::any_node_uses).map(Name::new)).collect(),
    };
    assert!(!set.contains(&Name::new("/parameter_events")));
    let released = serde_json::json!(["/rosout", "/clock", "/statistics"]);
    assert_eq!(serde_json::to_value(set).unwrap()["except"], released);
}
