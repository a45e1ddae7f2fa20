//! Watched topics: their links, their definitions, and the nodes that have no visible link.

mod copies;
mod coverage;
mod feed;
pub mod feeds;
pub mod handshake;
pub mod link;
mod linking;
mod trimming;
pub mod types;

use std::collections::BTreeSet;
use std::time::Duration;

use rosmon_event::{Demand, EventKind, GapId, Name, NameMap, Origin, Scope, Time};
use rosmon_msg::Decoding;

use self::coverage::Coverage;
use self::feeds::Feeds;
use self::link::Link;
use self::types::Types;
use super::connections::Connections;
use super::connections::entry::{Entry, Purpose};
use super::emitter::Emitter;
use super::link_id::LinkId;
use super::master::Master;
use super::registry::Registry;
use super::requests::{Survey, SurveyedPublication};
use super::surveys::queue::SurveyQueue;

/// By then a publisher has answered a subscriber that only sends a publisher's fields.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Topics {
    pub types: Types,
    pub feeds: Feeds,
    pub coverage: Coverage,
    /// A link has been taken up in mid-stream since the last survey took effect.
    pub has_joined_link: bool,
    /// The name under which rosmon itself asks a publisher for a definition.
    own_name: Name,
    /// The watched topics of a graph that was left. Each is a gap until the new graph has it too,
    /// or its silence would be counted from the old graph's last message.
    left: NameMap<Name, GapId>,
}

impl Topics {
    pub fn new(own_name: Name, emitter: &mut Emitter<'_>) -> Self {
        Self {
            types: Types::new(emitter.demand.clone(), emitter),
            feeds: Feeds::default(),
            coverage: Coverage::default(),
            has_joined_link: false,
            own_name,
            left: NameMap::default(),
        }
    }

    pub fn close(&mut self, link: Link, emitter: &mut Emitter<'_>) {
        self.coverage.reconsider(&link.state.topic);
        let feed = &mut self.feeds[link.feed];
        link.close(feed, emitter);
        emitter.review_soon();
    }

    /// The topic's live publishers or subscribers have changed.
    pub fn note_topic_change(
        &mut self,
        topic: &Name,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        self.coverage.reconsider(topic);
        if !self.left.is_empty()
            && registry.live_publishers(topic).next().is_some()
            && let Some(gap) = self.left.remove(topic)
        {
            emitter.close_gap(gap, false);
        }
    }

    /// rosmon turns to another master.
    pub fn leave_graph(&mut self, reason: &str, registry: &Registry, emitter: &mut Emitter<'_>) {
        for topic in registry.topics() {
            if emitter.watches(topic) {
                let reason = format!("{reason}, where nothing has published {topic} yet");
                let open = || emitter.open_gap(Scope::Topic(topic.clone()), reason);
                self.left.entry(topic.clone()).or_insert_with(open);
            }
        }
    }

    pub fn sweep(
        &mut self,
        connections: &mut Connections,
        registry: &Registry,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) {
        for link in connections.links_mut() {
            if link.report_unplaced(emitter.now, emitter) && link.state.is_unproved {
                surveys.doubt_definition(&link.state.topic);
            }
        }
        self.review_copies(emitter.now, connections, emitter);
        skip_reversed_handshakes(connections, registry, surveys, emitter);
    }

    /// Gives the messages that will have been held too long by `time`.
    pub fn review_copies(
        &mut self,
        time: Time,
        connections: &Connections,
        emitter: &mut Emitter<'_>,
    ) {
        for (_, entry) in connections.iter() {
            if let Some(link) = entry.link() {
                link.review_copies(entry.activity(), time, &mut self.feeds[link.feed], emitter);
            }
        }
    }

    /// Reports why nodes of the surveyed `topics` still have no link.
    pub fn explain_unlinked(
        &mut self,
        topics: &BTreeSet<Name>,
        survey: &Survey,
        connections: &Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        (self.coverage).update(&mut self.feeds, connections, registry, emitter);
        for topic in topics {
            let is_its = |it: &&SurveyedPublication| {
                it.topic == *topic && !(it.is_gone && master.is_remote())
            };
            let found: Vec<_> = survey.publications.iter().filter(is_its).collect();
            self.coverage.explain(topic, &found, registry, emitter);
        }
    }

    /// After a change of demand, gives each watched link a reader for the new fields. Returns the
    /// links that are no longer watched.
    pub fn follow_demand(
        &mut self,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) -> Vec<LinkId> {
        self.types.set_demand(emitter.demand.clone(), emitter);
        let mut unwatched = Vec::new();
        for (id, entry) in connections.iter_mut() {
            let Some(link) = entry.link_mut() else {
                continue;
            };
            if !emitter.watches(&link.state.topic) {
                if let Purpose::Link(link) = std::mem::replace(&mut entry.purpose, Purpose::Skipped)
                {
                    self.close(*link, emitter);
                }
                unwatched.push(id);
            } else if let Decoding::Reader(reader) = link.decoding() {
                let definition = Ok(reader.definition().clone());
                let decoding = self.types.decoding(&link.state.topic, definition, emitter);
                link.reread(decoding, &mut self.feeds[link.feed], emitter);
            }
        }
        unwatched
            .iter()
            .for_each(|&id| connections.skip(id, emitter));
        self.coverage.drop_unwatched(emitter);
        // Their publishers may be replaced unnoticed, and a successor's first message is no replay.
        self.feeds.retain_live(|_, topic| emitter.watches(topic));
        unwatched
    }

    /// Properties with this demand are about to start.
    pub fn prepare_for(&mut self, newcomers: Demand, registry: &Registry) {
        for topic in registry
            .topics()
            .filter(|it| newcomers.for_topic(it).is_some())
        {
            self.coverage.reconsider(topic);
        }
        self.feeds.keep_latest(Some(newcomers));
    }

    /// Gives them each feed's latest message. These come in their own order, since a rule may read
    /// one topic at another's message.
    pub fn recap(&mut self, connections: &Connections, emitter: &mut Emitter<'_>) {
        let mut links: Vec<_> = connections.links().collect();
        links.sort_by_key(|link| Some(self.feeds[link.feed].latest.as_ref()?.0));
        for link in links {
            let feed = &mut self.feeds[link.feed];
            if link.decoding().definition().is_some()
                && let Some((_, length, known)) = feed.latest.take()
            {
                feed.recap_registration_doubt(emitter);
                feed.send(length, &known, link.decoding(), Origin::Initial, emitter);
            }
        }
        self.feeds.keep_latest(None);
    }

    pub fn finish(
        &mut self,
        connections: &mut Connections,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        for link in connections.links_mut() {
            link.report_unplaced(Time::MAX, emitter);
        }
        self.coverage.finish(registry, &self.feeds, emitter);
    }
}

/// Where a subscriber's header went by unrecognised, its publisher's was taken for one.
/// The nodes are then asked about that link.
fn skip_reversed_handshakes(
    connections: &mut Connections,
    registry: &Registry,
    surveys: &mut SurveyQueue,
    emitter: &mut Emitter<'_>,
) {
    let overdue = emitter.now - ANSWER_TIMEOUT;
    let reversed = |(id, entry): (LinkId, &Entry)| match &entry.purpose {
        Purpose::Handshake(it) => Some((id, it.reversed(entry.last_active <= overdue)?)),
        _ => None,
    };
    for (id, (node, topic)) in connections.iter().filter_map(reversed).collect::<Vec<_>>() {
        if !registry.is_live_publisher(&node, &topic) {
            continue;
        }
        connections.skip(id, emitter);
        surveys.want(topic.clone());
        if emitter.is_ready {
            let reason = format!("a subscriber's header to {node} on {topic} was not seen");
            let link =
                (emitter.wants_connections(&topic)).then_some(Scope::Kind(EventKind::Connect));
            let messages = emitter
                .watches(&topic)
                .then_some(Scope::Publisher { node, topic });
            for scope in messages.into_iter().chain(link) {
                emitter.report_missed(scope, reason.clone());
            }
        }
    }
}
