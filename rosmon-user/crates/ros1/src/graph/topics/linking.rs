//! From a finished handshake, or a survey's finding, to a watched link.

use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::{NAMELESS, Name, Scope};
use rosmon_msg::Definition;
use rosmon_net::Flow;

use super::Topics;
use super::copies::message::Start;
use super::handshake::{Following, Handshake};
use super::link::{self, Link};
use crate::graph::connections::Connections;
use crate::graph::connections::ends::LinkEnds;
use crate::graph::connections::entry::{Entry, Purpose};
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::master::Master;
use crate::graph::registry::Registry;
use crate::graph::requests::{
    Confirmed, DefinitionNeed, Request, SurveyedLink, SurveyedPublication,
};
use crate::tcpros::{Framer, Header, HeaderError};

/// All that is known of a link before its first message.
pub struct NewLink {
    publisher: Name,
    topic: Name,
    subscriber: Name,
    /// On an error, why there is none.
    pub definition: Result<Arc<Definition>, String>,
    start: Start,
    header_error: Option<HeaderError>,
    /// What came with the publisher's header.
    following: Vec<Following>,
}

impl Topics {
    /// Anyone can give rosmon's name, so that counts only where the caller is not known to be another.
    pub fn is_own_probe(&self, entry: &Entry, subscriber: &Name, master: &Master) -> bool {
        let may_be_own = entry.caller.is_rosmon
            || (entry.caller.pid().is_none() && master.is_local(entry.flow.source.ip()));
        *subscriber == self.own_name && may_be_own
    }

    /// For a header that names no publisher: one that this subscriber has yet to reach.
    pub fn likely_publisher(
        &self,
        topic: &Name,
        subscriber: &Name,
        connections: &Connections,
        registry: &Registry,
    ) -> Name {
        let is_linked =
            |node| connections.has_link(self.feeds.links_of(node, Some(topic)), Some(subscriber));
        let unlinked = registry
            .live_publishers(topic)
            .find(|node| !is_linked(node));
        unlinked.cloned().unwrap_or_else(|| Name::new(NAMELESS))
    }

    /// A header whose definition is not whole waits for the .msg files, as rosjava's must. That
    /// sends its own type's text without those of the types in it.
    pub fn request_to_complete(
        &self,
        flow: Flow,
        handshake: &Handshake,
        registry: &Registry,
    ) -> Option<Request> {
        let answer = handshake.answer.as_ref()?.as_ref().ok()?;
        let is_lacking = self.types.demand(&handshake.topic()?)?.needs_definition()
            && !self.types.knows_md5(&answer.get("md5sum")?)
            && answer.definition().is_err();
        Some(Request::Complete {
            flow,
            sketch: is_lacking.then(|| answer.sketch())??,
            publisher: handshake
                .publisher()
                .and_then(|node| registry.pid_if_live(&node)?),
        })
    }

    /// Learns what the publisher's header says of its type and its latching.
    pub fn read_handshake(
        &mut self,
        handshake: Handshake,
        ends: &LinkEnds,
        connections: &mut Connections,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) -> NewLink {
        let (publisher, topic, subscriber) = ends.names();
        let answer = (handshake.answer.unwrap_or(Err(HeaderError::Unseen))).and_then(|answer| {
            answer.validate()?;
            answer.get("md5sum").ok_or(HeaderError::Lacks("md5sum"))?;
            Ok(answer)
        });
        let definition = match (&answer, self.types.need(topic)) {
            (Ok(answer), _) => self.types.learn_from_header(answer),
            (Err(_), DefinitionNeed::Known(known)) => Ok(known),
            (Err(_), _) => Err("its header is malformed".to_owned()),
        };
        if let Ok(definition) = &definition {
            self.share_definition(publisher, topic, definition, connections, emitter);
        }
        let api = registry.api_if_live(publisher);
        // A UDPROS header does not say, but the same publisher's TCPROS header may have.
        let earlier = api.and_then(|api| self.types.confirmed(api, topic));
        let is_latching = (answer.as_ref().ok().and_then(Header::latching))
            .or(earlier.filter(|it| !it.may_latch).map(|_| false));
        if let (Ok(_), Ok(definition), Some(api)) = (&answer, definition.clone(), api) {
            let may_latch = is_latching != Some(false);
            self.types.confirm(
                api,
                topic,
                Confirmed {
                    definition,
                    may_latch,
                },
            );
        }
        NewLink {
            publisher: publisher.clone(),
            topic: topic.clone(),
            subscriber: subscriber.clone(),
            definition,
            start: answer
                .as_ref()
                .map_or(Start::MidStream, |_| Start::Handshake { is_latching }),
            header_error: answer.err(),
            following: handshake.following,
        }
    }

    /// Makes the connection a watched link.
    pub fn start(
        &mut self,
        id: LinkId,
        new: NewLink,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let (entry, topic) = (&mut connections[id], &new.topic);
        let decoding = self.types.decoding(topic, new.definition, emitter);
        let framer = match new.start {
            Start::Handshake { .. } => Framer::at_boundary(),
            Start::MidStream => Framer::in_mid_stream(),
        };
        self.has_joined_link |= framer.is_searching();
        let feed_id = self.feeds.open(&new.publisher, topic);
        let (feed, flow) = (&mut self.feeds[feed_id], entry.flow);
        feed.copies.add_link(id, new.start, emitter.now);
        feed.actor = master.actor_at(&new.publisher, flow.destination.ip(), registry);
        let actor = match entry.caller.actor.peer {
            Some(_) => entry.caller.actor.clone(),
            None => master.actor_at(&new.subscriber, flow.source.ip(), registry),
        };
        let has_left = registry.has_just_unsubscribed(&new.subscriber, topic);
        let receiver = (new.subscriber, actor);
        let mut link = Link::new(
            (id, flow.reversed()),
            (feed_id, feed),
            receiver,
            decoding,
            framer,
            emitter,
        );
        link.state.is_received = !has_left;
        // The subscriber's acknowledgements tell a backlog from an idle link.
        emitter.request(Request::SetMode(flow, Mode::FULL));
        if let Some(error) = new.header_error {
            (link.state).open_gap(&format!("a malformed header: {error}"), emitter);
        }
        for following in &new.following {
            link.push(following.as_chunk(), feed, emitter);
        }
        entry.purpose = Purpose::Link(Box::new(link));
        self.coverage.reconsider(topic);
        emitter.review_soon();
    }

    /// The same for a link that a survey found.
    pub fn adopt(
        &mut self,
        id: LinkId,
        (found, link): (&SurveyedPublication, &SurveyedLink),
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let new = NewLink {
            publisher: found.node.clone(),
            topic: found.topic.clone(),
            subscriber: link.subscriber.clone(),
            definition: found.definition.clone(),
            start: Start::MidStream,
            header_error: None,
            following: Vec::new(),
        };
        self.start(id, new, connections, registry, master, emitter);
        if !emitter.is_attaching() {
            (self.coverage).note_overlooked(&found.topic, &found.node, &link.subscriber);
        }
    }

    /// Links of this publication have just been adopted.
    pub fn note_adopted(
        &mut self,
        found: &SurveyedPublication,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let (node, topic) = (found.node.clone(), found.topic.clone());
        if !registry.is_live_publisher(&node, &topic)
            && let Some(feed) = self.feeds.find(&node, &topic)
        {
            self.feeds[feed].doubt_registration(emitter);
        }
        if found.is_unlisted && !emitter.is_attaching() {
            let reason = format!("{topic} from {node} was found late: the master does not list it");
            emitter.report_missed(Scope::Publisher { node, topic }, reason);
        }
    }

    /// Takes the definition and the latched value that a survey found.
    pub fn take_definition(
        &mut self,
        found: &SurveyedPublication,
        connections: &mut Connections,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let SurveyedPublication {
            node,
            topic,
            assurance,
            ..
        } = found;
        let Ok(definition) = &found.definition else {
            return;
        };
        if let Some(api) = registry
            .api_if_live(node)
            .filter(|_| assurance.is_md5_confirmed)
        {
            let was_unlatched = self
                .types
                .confirmed(api, topic)
                .is_some_and(|it| !it.may_latch);
            let confirmed = Confirmed {
                definition: definition.clone(),
                may_latch: !assurance.is_unlatched && !was_unlatched,
            };
            self.types.confirm(api, topic, confirmed);
        }
        let Some(feed) = self.feeds.find(node, topic) else {
            return;
        };
        self.share_definition(node, topic, definition, connections, emitter);
        let feed = &mut self.feeds[feed];
        // The value of a publisher that was seen to leave would pass for a send after that.
        let has_left =
            feed.registration_gaps.is_empty() && !registry.is_live_publisher(node, topic);
        if let Some(latched) = found.latched.as_ref().filter(|_| !has_left) {
            let decoding = self.types.decoding(topic, Ok(definition.clone()), emitter);
            link::take_latched(latched, &decoding, feed, emitter);
        }
    }

    /// Gives a publisher's definition to those of its links that were joined without a proven one.
    fn share_definition(
        &mut self,
        node: &Name,
        topic: &Name,
        definition: &Arc<Definition>,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) {
        for id in self.feeds.links_of(node, Some(topic)) {
            if let Some(link) = connections
                .link_mut(id)
                .filter(|it| it.would_gain_by(definition))
            {
                let decoding = self.types.decoding(topic, Ok(definition.clone()), emitter);
                link.redefine(decoding, emitter);
            }
        }
    }
}
