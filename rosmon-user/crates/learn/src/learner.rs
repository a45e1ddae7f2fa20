//! All that a run has shown so far. Unlike a picture of the graph, it keeps what has left.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{
    CLOCK_TOPIC, Demand, EventKind, FieldPath, Glob, Name, NameMap, PathStep, Time, WantedField,
};
use rosmon_topology::SourceState;

use super::fields::Contents;
use super::rate_history::RateHistory;
use super::transforms::Links;

/// Of publishers, of subscribers, and of streams. A scenario has room for far fewer.
pub const MAX_REMEMBERED: usize = 20_000;

pub struct Learner {
    /// The topics whose fields are learned.
    pub(super) ranged: Vec<Glob>,
    /// The first and the latest time of the source.
    pub(super) watched: Option<(Time, Time)>,
    pub(super) clock: Clock,
    /// By generalised name, as are the nodes in them.
    pub(super) topics: BTreeMap<String, Topic>,
    pub(super) members: usize,
    /// By node, then topic.
    pub(super) streams: BTreeMap<Name, NameMap<Name, Stream>>,
    pub(super) stream_count: usize,
    /// By generalised topic.
    pub(super) contents: BTreeMap<String, Contents>,
    pub(super) links: Links,
    pub(super) source: SourceState,
    /// Why more than one topic could not be seen.
    pub(super) general_gaps: BTreeSet<String>,
    pub(super) has_overflowed: bool,
    /// In a recording without registrations, the one node that stands for all.
    pub(super) anyone: Option<Name>,
    /// Counts the times that a stream has started.
    pub(super) starts: u64,
    pub(super) json: Vec<u8>,
}

/// The time by which `rosmon run` will judge rates.
#[derive(Clone, Copy)]
pub enum Clock {
    Wall,
    /// With the latest message on /clock.
    Simulated(Option<Time>),
}

#[derive(Default)]
pub struct Topic {
    pub(super) datatype: Option<String>,
    pub(super) publishers: BTreeSet<String>,
    pub(super) subscribers: BTreeSet<String>,
}

/// One node's messages on one topic.
#[derive(Default)]
pub struct Stream {
    pub(super) rate_history: RateHistory,
    /// Tells its messages from another node's, and from its own before a respawn.
    pub(super) start: u64,
    pub(super) is_ranged: bool,
    /// Why a link of it could not be seen.
    pub(super) unseen: Option<String>,
}

impl Learner {
    pub fn new(ranged: Vec<Glob>) -> Self {
        Self {
            ranged,
            watched: None,
            clock: Clock::Wall,
            topics: BTreeMap::new(),
            members: 0,
            streams: BTreeMap::new(),
            stream_count: 0,
            contents: BTreeMap::new(),
            links: Links::default(),
            source: SourceState::default(),
            general_gaps: BTreeSet::new(),
            has_overflowed: false,
            anyone: None,
            starts: 0,
            json: Vec::new(),
        }
    }

    pub fn demand(&self) -> Demand {
        use EventKind::*;
        let whole = self.ranged.iter().map(|glob| (Send, glob.clone()));
        Demand {
            whole: whole.collect(),
            fields: vec![WantedField {
                kind: Send,
                topic: Glob::new(CLOCK_TOPIC),
                path: FieldPath(vec![PathStep::Field("clock".to_owned())]),
                needs_latched_value: false,
            }],
            ..Demand::of_kinds([
                Unregister, Publish, Unpublish, Subscribe, Send, Connect, Disconnect,
            ])
        }
    }

    pub fn is_empty(&self) -> bool {
        self.topics.is_empty() && self.contents.is_empty()
    }

    pub(super) fn length(&self) -> Duration {
        self.watched
            .map_or(Duration::ZERO, |(first, last)| last.since(first))
    }

    pub(super) fn now(&self) -> Option<Time> {
        match self.clock {
            Clock::Wall => self.watched.map(|(_, latest)| latest),
            Clock::Simulated(latest) => latest,
        }
    }

    pub(super) fn advance(&mut self, time: Time) {
        self.watched.get_or_insert((time, time)).1 = time;
    }

    pub(super) fn all_streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams
            .values_mut()
            .flat_map(|of_node| of_node.values_mut())
    }

    pub(super) fn known_stream(&mut self, node: &Name, topic: &Name) -> Option<&mut Stream> {
        self.streams.get_mut(node)?.get_mut(topic)
    }

    /// Makes it if it is new and there is room.
    pub(super) fn stream(&mut self, node: &Name, topic: &Name) -> Option<&mut Stream> {
        if self.known_stream(node, topic).is_none() {
            if self.stream_count == MAX_REMEMBERED {
                self.has_overflowed = true;
                return None;
            }
            self.stream_count += 1;
            let stream = Stream {
                is_ranged: self.ranged.iter().any(|glob| glob.matches(topic)),
                ..Stream::default()
            };
            let of_node = self.streams.entry(node.clone()).or_default();
            of_node.insert(topic.clone(), stream);
        }
        self.known_stream(node, topic)
    }
}
