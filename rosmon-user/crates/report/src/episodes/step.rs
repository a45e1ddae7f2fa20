//! One row of a sequence chart: an event, who it went between, and the values after it.

use std::sync::Arc;

use rosmon_event::{Departure, Event, EventKind, Key, Name, NameMap, Origin, Time, Value};
use rosmon_spec::Scalar;
use rosmon_topology::{Graph, Role};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::keys::{Seconds, Shown};

pub const MAX_TEXT_BYTES: usize = 200;
const MAX_PEERS: usize = 8;
const MAX_TOPICS: usize = 16_384;
const MASTER: &str = "/master";

pub struct Step {
    /// Counts the property's events, so that a hole shows how many were not kept.
    pub number: u64,
    pub time: Time,
    pub kind: StepKind,
    /// One for each gauge, or none where the property goes blind or sees again.
    pub values: Vec<Option<Scalar>>,
}

pub enum StepKind {
    Event(Arc<StepEvent>),
    /// Only time has passed.
    Clock,
    Blind(String),
    Sighted,
}

/// An event, as every property that it steps remembers it.
pub struct StepEvent {
    pub kind: EventKind,
    pub node: Option<Name>,
    pub subject: Option<Name>,
    /// The other ends, where they are known.
    peers: Option<Arc<[Name]>>,
    keys: Vec<(&'static str, Scalar)>,
    actor: Option<String>,
}

/// `None` if it is unknown. A long text is cut.
pub fn keep(value: Value<'_>) -> Option<Scalar> {
    match value {
        Value::Text(text) if text.len() > MAX_TEXT_BYTES => Some(Scalar::Text(
            [&text[..MAX_TEXT_BYTES], "…".as_bytes()].concat(),
        )),
        _ => Scalar::from_value(value).ok(),
    }
}

/// Finds the nodes at the other end of each event.
#[derive(Default)]
pub struct Peers {
    /// It is given only the events about subscribers.
    graph: Graph,
    /// A cache of each topic's first subscribers, so that a message costs one lookup.
    subscribers: NameMap<Name, Arc<[Name]>>,
    last_sender: NameMap<Name, Arc<[Name]>>,
}

impl Peers {
    pub fn follow(&mut self, event: &Event<'_>) {
        use EventKind::{Disconnect, Receive, Send, Subscribe, Unregister, Unsubscribe};
        let Some(node) = event.node else { return };
        if self.subscribers.len().max(self.last_sender.len()) > MAX_TOPICS {
            self.subscribers.clear();
            self.last_sender.clear();
        }
        match (event.kind, event.topic) {
            (Receive, Some(topic)) => {
                let nodes = self.subscribers_of(topic);
                if nodes.len() < MAX_PEERS
                    && !nodes.contains(node)
                    && self.graph.infer(Role::Subscriber, node, topic).is_some()
                {
                    self.subscribers.remove(topic);
                }
            }
            (Subscribe | Unsubscribe | Disconnect, Some(topic)) => {
                self.graph.apply(event);
                self.subscribers.remove(topic);
            }
            (Unregister, _) => {
                self.graph.apply(event);
                self.subscribers.clear();
            }
            (Send, Some(topic)) => {
                let sender = self.last_sender.entry(topic.clone()).or_default();
                if !sender.contains(node) {
                    *sender = [node.clone()].into();
                }
            }
            _ => {}
        }
    }

    fn subscribers_of(&mut self, topic: &Name) -> &Arc<[Name]> {
        self.subscribers.entry(topic.clone()).or_insert_with(|| {
            let nodes = self.graph.registrations(Role::Subscriber).nodes_on(topic);
            nodes.take(MAX_PEERS).cloned().collect()
        })
    }

    fn peers_of(&mut self, event: &Event<'_>) -> Option<Arc<[Name]>> {
        let named_by = |key| match keep(event.detail(key)?)? {
            name @ Scalar::Text(_) => Some([Name::new(&name.to_string())].into()),
            _ => None,
        };
        match event.kind {
            EventKind::Send => Some(self.subscribers_of(event.topic?))
                .filter(|it| !it.is_empty())
                .cloned(),
            EventKind::Receive => self.last_sender.get(event.topic?).cloned(),
            EventKind::Connect | EventKind::Disconnect => named_by(Key::Publisher),
            EventKind::Call => named_by(Key::Server),
            EventKind::Reply => named_by(Key::Client),
            EventKind::NodeCall => named_by(Key::Caller),
            _ if event.reason.is_some_and(|it| it != Departure::Shutdown) => None,
            _ => Some([Name::new(MASTER)].into()),
        }
    }

    pub fn step_event(&mut self, event: &Event<'_>) -> StepEvent {
        let (mut keys, mut actor) = (Vec::new(), None);
        if !event.kind.is_traffic() {
            let details = event.details.iter();
            keys.extend(details.filter_map(|(key, value)| Some((key.as_str(), keep(*value)?))));
            actor = event.actor.map(ToString::to_string);
        }
        let reason = event.reason.map(|it| Scalar::Text(it.as_str().into()));
        keys.extend(reason.map(|reason| ("reason", reason)));
        for (key, is_so) in [
            ("initial", event.origin == Origin::Initial),
            ("superseded", event.superseded),
        ] {
            keys.extend(is_so.then_some((key, Scalar::Bool(true))));
        }
        StepEvent {
            kind: event.kind,
            node: event.node.cloned(),
            subject: event.topic.cloned(),
            peers: self.peers_of(event),
            keys,
            actor,
        }
    }
}

impl Step {
    /// Whether it is of a kind that comes by the thousand.
    pub fn is_routine(&self) -> bool {
        match &self.kind {
            StepKind::Event(step_event) => step_event.kind.is_traffic(),
            StepKind::Clock => true,
            StepKind::Blind(_) | StepKind::Sighted => false,
        }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("number", &self.number)?;
        map.serialize_entry("time", &Seconds(self.time))?;
        let values = self.values.iter();
        let values: Vec<_> = values
            .map(|value| value.as_ref().map(|it| Shown(it.as_value())))
            .collect();
        map.serialize_entry("values", &values)?;
        match &self.kind {
            StepKind::Clock => map.serialize_entry("type", "clock")?,
            StepKind::Sighted => map.serialize_entry("type", "sighted")?,
            StepKind::Blind(reason) => {
                map.serialize_entry("type", "blind")?;
                map.serialize_entry("reason", reason)?;
            }
            StepKind::Event(step_event) => step_event.add_to(&mut map)?,
        }
        map.end()
    }
}

impl StepEvent {
    fn add_to<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("type", self.kind.as_str())?;
        for (key, text) in [
            ("node", self.node.as_ref().map(Name::as_str)),
            ("subject", self.subject.as_ref().map(Name::as_str)),
            ("actor", self.actor.as_deref()),
        ] {
            if let Some(text) = text {
                map.serialize_entry(key, text)?;
            }
        }
        if let Some(peers) = &self.peers {
            let peers: Vec<_> = peers.iter().map(Name::as_str).collect();
            map.serialize_entry("peers", &peers)?;
        }
        if !self.keys.is_empty() {
            let keys = self.keys.iter();
            let keys: Vec<_> = keys.map(|(key, it)| (key, Shown(it.as_value()))).collect();
            map.serialize_entry("keys", &keys)?;
        }
        Ok(())
    }
}
