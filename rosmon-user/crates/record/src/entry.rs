//! An observation that owns its data, so that it can wait and cross threads.

use std::sync::Arc;

use rosmon_event::{
    Actor, Departure, Details, Event, EventKind, Gap, GapId, Graphs, Key, Message, Name, NameKind,
    NameMap, Observation, Origin, Time, Value,
};

/// The tables here only save memory, and are emptied when they grow past these. Anonymous nodes
/// would fill a larger one for hours.
const MAX_ACTORS: usize = 512;
const MAX_SCHEMAS: usize = 8192;

#[derive(Clone)]
pub enum Entry {
    Event(Box<OwnedEvent>),
    GapOpened(Time, Gap),
    Listed(NameKind, Name),
    /// One of the observations that borrow nothing.
    Marker(Marker),
}

#[derive(Clone, Copy)]
pub enum Marker {
    Tick(Time),
    JoinedLate(Time),
    GapClosed { time: Time, id: GapId, missed: bool },
    Attaching,
    SimulatedTime(bool),
    Graphs(Graphs),
    Ready(Time),
    ClockOffset(i64),
}

#[derive(Clone)]
pub struct OwnedEvent {
    pub time: Time,
    pub kind: EventKind,
    pub node: Option<Name>,
    pub topic: Option<Name>,
    pub origin: Origin,
    pub reason: Option<Departure>,
    pub superseded: bool,
    pub content: Option<Content>,
    pub details: Vec<(Key, Detail)>,
    pub actor: Option<Arc<Actor>>,
}

#[derive(Clone)]
pub enum Content {
    /// `known` is the start of a body of `length` bytes, or all of it.
    Encoded {
        schema: Arc<Schema>,
        length: u32,
        known: Vec<u8>,
    },
    Json(String),
    /// And why.
    Unreadable(String),
}

/// Channels that differ in their encoding alone share its texts.
#[derive(Clone)]
pub struct Schema {
    /// Of the messages. It is kept as a name, since a later rosmon may have written it.
    pub encoding: Arc<str>,
    pub name: Arc<str>,
    /// The language of `text`.
    pub format: Arc<str>,
    pub text: Arc<str>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Detail {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Nanos { nanos: i64 },
    Unknown { unknown: String },
}

impl Detail {
    fn of(value: Value<'_>) -> Self {
        match value {
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(whole) => i64::try_from(whole).map_or(Self::Float(whole as f64), Self::Int),
            Value::Float(float) => Self::Float(float),
            Value::Float32(float) => Self::Float(float.into()),
            Value::Nanos(nanos) => Self::Nanos { nanos },
            Value::Text(text) => Self::Text(String::from_utf8_lossy(text).into_owned()),
            Value::Unknown(why) => Self::Unknown {
                unknown: why.to_owned(),
            },
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(whole) => Value::Int((*whole).into()),
            Self::Float(float) => Value::Float(*float),
            Self::Text(text) => Value::Text(text.as_bytes()),
            Self::Nanos { nanos } => Value::Nanos(*nanos),
            Self::Unknown { unknown } => Value::Unknown(unknown),
        }
    }
}

impl OwnedEvent {
    pub fn detail_values(&self) -> Vec<(Key, Value<'_>)> {
        let details = self.details.iter();
        details
            .map(|(key, detail)| (*key, detail.value()))
            .collect()
    }

    /// `details` are its `detail_values`.
    pub fn without_message<'a>(&'a self, details: Details<'a>) -> Event<'a> {
        Event {
            time: self.time,
            kind: self.kind,
            node: self.node.as_ref(),
            topic: self.topic.as_ref(),
            origin: self.origin,
            reason: self.reason,
            superseded: self.superseded,
            message: None,
            details,
            actor: self.actor.as_deref(),
        }
    }
}

impl Marker {
    pub fn observation(self) -> Observation<'static> {
        match self {
            Self::Tick(time) => Observation::Tick(time),
            Self::JoinedLate(time) => Observation::JoinedLate(time),
            Self::GapClosed { time, id, missed } => Observation::GapClosed { time, id, missed },
            Self::Attaching => Observation::Attaching,
            Self::SimulatedTime(is_on) => Observation::SimulatedTime(is_on),
            Self::Graphs(graphs) => Observation::Graphs(graphs),
            Self::Ready(time) => Observation::Ready(time),
            Self::ClockOffset(nanos) => Observation::ClockOffset(nanos),
        }
    }
}

impl Entry {
    pub fn delay_until(&mut self, earliest: Time) {
        let time = match self {
            Self::Event(event) => &mut event.time,
            Self::GapOpened(time, _)
            | Self::Marker(
                Marker::Tick(time)
                | Marker::JoinedLate(time)
                | Marker::Ready(time)
                | Marker::GapClosed { time, .. },
            ) => time,
            Self::Listed(..)
            | Self::Marker(
                Marker::Attaching
                | Marker::SimulatedTime(_)
                | Marker::Graphs(_)
                | Marker::ClockOffset(_),
            ) => {
                return;
            }
        };
        *time = earliest.max(*time);
    }

    pub fn time(&self) -> Option<Time> {
        match *self {
            Self::Event(ref event) => Some(event.time),
            Self::GapOpened(time, _)
            | Self::Marker(
                Marker::Tick(time)
                | Marker::JoinedLate(time)
                | Marker::Ready(time)
                | Marker::GapClosed { time, .. },
            ) => Some(time),
            Self::Listed(..)
            | Self::Marker(
                Marker::Attaching
                | Marker::SimulatedTime(_)
                | Marker::Graphs(_)
                | Marker::ClockOffset(_),
            ) => None,
        }
    }

    /// About how much memory it takes.
    pub fn memory_size(&self) -> usize {
        let held = match self {
            Self::Event(event) => {
                let content = match &event.content {
                    Some(Content::Encoded { known, .. }) => known.len(),
                    Some(Content::Json(text) | Content::Unreadable(text)) => text.len(),
                    None => 0,
                };
                let texts = event.details.iter().map(|(_, detail)| match detail {
                    Detail::Text(text) => text.len(),
                    _ => 0,
                });
                size_of::<OwnedEvent>()
                    + size_of_val(&event.details[..])
                    + texts.sum::<usize>()
                    + content
            }
            Self::GapOpened(_, gap) => gap.reason.len(),
            Self::Listed(_, name) => name.as_str().len(),
            Self::Marker(_) => 0,
        };
        size_of::<Self>() + held
    }
}

/// Makes entries, which share their actors and definitions.
#[derive(Default)]
pub struct Copier {
    /// Of a message, if less than all is to be copied.
    most_bytes: Option<usize>,
    /// The last of each node.
    actors: NameMap<Name, Arc<Actor>>,
    /// By name: the last one, with its type hash.
    schemas: NameMap<String, (String, Arc<Schema>)>,
}

impl Copier {
    pub fn of_at_most(bytes: usize) -> Self {
        Self {
            most_bytes: Some(bytes),
            ..Self::default()
        }
    }

    /// `None` for what only repeats earlier entries.
    pub fn copy(&mut self, observation: Observation<'_>) -> Option<Entry> {
        Some(Entry::Marker(match observation {
            Observation::Event(event) => return Some(Entry::Event(Box::new(self.event(&event)))),
            Observation::GapOpened(time, gap) => return Some(Entry::GapOpened(time, gap.clone())),
            Observation::Listed(kind, name) => return Some(Entry::Listed(kind, name.clone())),
            Observation::ForNewcomers(_) | Observation::MasterEnded(_) => return None,
            Observation::Tick(time) => Marker::Tick(time),
            Observation::JoinedLate(time) => Marker::JoinedLate(time),
            Observation::GapClosed { time, id, missed } => Marker::GapClosed { time, id, missed },
            Observation::Attaching => Marker::Attaching,
            Observation::SimulatedTime(is_on) => Marker::SimulatedTime(is_on),
            Observation::Graphs(graphs) => Marker::Graphs(graphs),
            Observation::Ready(time) => Marker::Ready(time),
            Observation::ClockOffset(nanos) => Marker::ClockOffset(nanos),
        }))
    }

    fn event(&mut self, event: &Event<'_>) -> OwnedEvent {
        if self.actors.len() >= MAX_ACTORS {
            self.actors.clear();
        }
        if self.schemas.len() >= MAX_SCHEMAS {
            self.schemas.clear();
        }
        OwnedEvent {
            time: event.time,
            kind: event.kind,
            node: event.node.cloned(),
            topic: event.topic.cloned(),
            origin: event.origin,
            reason: event.reason,
            superseded: event.superseded,
            content: event.message.map(|message| self.content(message)),
            details: event
                .details
                .iter()
                .map(|&(key, value)| (key, Detail::of(value)))
                .collect(),
            actor: event
                .node
                .zip(event.actor)
                .map(|(node, actor)| self.actor(node, actor)),
        }
    }

    fn actor(&mut self, node: &Name, actor: &Actor) -> Arc<Actor> {
        let last = self.actors.entry(node.clone()).or_default();
        if **last != *actor {
            *last = Arc::new(actor.clone());
        }
        last.clone()
    }

    fn content(&mut self, message: &dyn Message) -> Content {
        let Some(encoded) = message.encoded() else {
            let mut json = Vec::new();
            return match message.write_json(&mut json) {
                Ok(()) => Content::Json(String::from_utf8_lossy(&json).into_owned()),
                Err(why) => Content::Unreadable(why),
            };
        };
        let last = self
            .schemas
            .get(encoded.type_name)
            .filter(|(hash, schema)| {
                hash == encoded.type_hash && &*schema.encoding == encoded.encoding
            });
        let schema = last.map(|(_, schema)| schema.clone()).unwrap_or_else(|| {
            let schema = Arc::new(Schema {
                encoding: encoded.encoding.into(),
                name: encoded.type_name.into(),
                format: encoded.definition_format.into(),
                text: encoded.definition.into(),
            });
            self.schemas.insert(
                schema.name.to_string(),
                (encoded.type_hash.to_owned(), schema.clone()),
            );
            schema
        });
        Content::Encoded {
            schema,
            length: encoded.length,
            known: encoded.known[..encoded
                .known
                .len()
                .min(self.most_bytes.unwrap_or(usize::MAX))]
                .to_vec(),
        }
    }
}
