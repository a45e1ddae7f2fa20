//! Watches a healthy run, and writes the scenario that it keeps to.
#![forbid(unsafe_code)]

mod bounds;
mod draft;
mod fields;
mod names;
mod pace;
mod ranges;
mod rates;
mod rules;
mod watching;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{
    CLOCK_TOPIC, Demand, EventKind, FieldPath, GapId, Glob, Name, NameMap, PathStep, Scope, Time,
    WantedField,
};

use self::fields::Contents;
use self::pace::Pace;

/// Of publishers, of subscribers, and of streams. A scenario has room for far fewer.
const MAX_REMEMBERED: usize = 20_000;

pub struct Lesson {
    pub scenario: String,
    /// What the user should hear at once. The scenario says it too.
    pub warnings: Vec<String>,
}

pub struct Learner {
    /// The topics whose fields are learned.
    ranged: Vec<Glob>,
    /// The first and the latest time of the source.
    watched: Option<(Time, Time)>,
    clock: Clock,
    /// By generalised name, as are the nodes in them.
    topics: BTreeMap<String, Topic>,
    members: usize,
    /// By node, then topic.
    streams: BTreeMap<Name, NameMap<Name, Stream>>,
    stream_count: usize,
    /// By generalised topic.
    contents: BTreeMap<String, Contents>,
    open_gaps: BTreeMap<GapId, Scope>,
    /// Why more than one topic could not be seen.
    general_gaps: BTreeSet<String>,
    has_overflowed: bool,
    /// In a recording without registrations, the one node that stands for all.
    anyone: Option<Name>,
    /// Counts the times that a stream has started.
    starts: u64,
    json: Vec<u8>,
}

/// The time by which `rosmon run` will judge rates.
#[derive(Clone, Copy)]
enum Clock {
    Wall,
    /// With the latest message on /clock.
    Simulated(Option<Time>),
}

#[derive(Default)]
struct Topic {
    datatype: Option<String>,
    publishers: BTreeSet<String>,
    subscribers: BTreeSet<String>,
}

/// One node's messages on one topic.
#[derive(Default)]
struct Stream {
    pace: Pace,
    /// Tells its messages from another node's, and from its own before a respawn.
    start: u64,
    is_ranged: bool,
    /// Why a link of it could not be seen.
    unseen: Option<String>,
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
            open_gaps: BTreeMap::new(),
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

    /// `margin` is a fraction. An error says why nothing got a rule, a line for each.
    pub fn conclude(mut self, margin: f64) -> Result<Lesson, Vec<String>> {
        let now = self.now();
        self.all_streams().for_each(|stream| stream.pace.stop(now));
        rules::write(&self, margin)
    }

    fn length(&self) -> Duration {
        self.watched
            .map_or(Duration::ZERO, |(first, last)| last.since(first))
    }

    fn now(&self) -> Option<Time> {
        match self.clock {
            Clock::Wall => self.watched.map(|(_, latest)| latest),
            Clock::Simulated(told) => told,
        }
    }

    fn advance(&mut self, time: Time) {
        self.watched.get_or_insert((time, time)).1 = time;
    }

    fn all_streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams
            .values_mut()
            .flat_map(|of_node| of_node.values_mut())
    }

    fn known_stream(&mut self, node: &Name, topic: &Name) -> Option<&mut Stream> {
        self.streams.get_mut(node)?.get_mut(topic)
    }

    /// Makes it if it is new and there is room.
    fn stream(&mut self, node: &Name, topic: &Name) -> Option<&mut Stream> {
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
