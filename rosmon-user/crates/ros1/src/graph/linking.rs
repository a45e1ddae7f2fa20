//! From a finished handshake to a watched link.

use std::net::IpAddr;
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::NAMELESS;
use rosmon_event::{Actor, Name, Origin};
use rosmon_msg::Decoding;

use super::connections::{Ends, Standing, transport_of};
use super::copies::Start;
use super::handshake::Handshake;
use super::link::Link;
use super::taps::{Purpose, TapId};
use super::{Confirmed, DefinitionNeed, Graph, Request};
use crate::api::{Role, wire_name};
use crate::tcpros::{Framer, Header, HeaderError};

impl Graph<'_> {
    pub(super) fn conclude_handshake(&mut self, id: TapId, handshake: Handshake) {
        if handshake.is_of_service() {
            return self.open_service_after(id, &handshake);
        }
        let request = handshake.request.and_then(Result::ok);
        let answer = handshake.answer.unwrap_or(Err(HeaderError::Unseen));
        let name_in = |header: Option<&Header>, key| Some(wire_name(&header?.get(key)?));
        let subscriber = name_in(request.as_ref(), "callerid");
        let subscriber = subscriber.unwrap_or_else(|| Name::new(NAMELESS));
        let topic = name_in(request.as_ref(), "topic").or(name_in(answer.as_ref().ok(), "topic"));
        let is_refused = answer
            .as_ref()
            .is_ok_and(|answer| answer.get("error").is_some());
        let flow = self.taps[id].flow;
        if topic.is_none() && !is_refused {
            self.doubt_connection(flow, "has a handshake that the capture cut short");
        }
        let Some(topic) = topic.filter(|_| !is_refused && !self.is_own_probe(id, &subscriber))
        else {
            return self.skip(id);
        };
        let publisher = name_in(answer.as_ref().ok(), "callerid")
            .unwrap_or_else(|| self.likely_publisher(&topic, &subscriber));
        self.settle_registration(&publisher, Role::Publisher, &topic);
        if self.is_of_other_graph(id, &subscriber, &publisher) {
            return self.skip(id);
        }
        let caller = self.taps[id].caller.clone();
        let ends = Ends {
            publisher: publisher.clone(),
            topic: topic.clone(),
            subscriber: subscriber.clone(),
            transport: transport_of(Ok(self.taps[id].flow)),
            actor: caller.actor,
            monitor_since: caller.is_rosmon.then_some(self.outlet.now),
        };
        let mut standing = Standing {
            origin: Origin::Seen,
            is_subscribed: self.is_subscribed(id, &subscriber, &topic, &handshake.owners),
            hidden: None,
            is_defined: None,
        };
        self.presume_ends(&ends, flow.destination);
        if caller.is_rosmon || self.types.demand(&topic).is_none() {
            self.connect(id, ends, &standing);
            return self.skip(id);
        }
        let answer = answer.and_then(|answer| {
            answer.validate()?;
            answer.get("md5sum").ok_or(HeaderError::Lacks("md5sum"))?;
            Ok(answer)
        });
        let (definition, framer) = match (&answer, self.types.need(&topic)) {
            (Ok(answer), _) => (self.types.learn_from_header(answer), Framer::at_boundary()),
            (Err(_), DefinitionNeed::Known(known)) => (Ok(known), Framer::in_mid_stream()),
            (Err(_), _) => (
                Err("its header is malformed".to_owned()),
                Framer::in_mid_stream(),
            ),
        };
        if let Ok(definition) = &definition {
            self.share_definition(&publisher, &topic, definition);
        }
        let api = self.registry.api_if_live(&publisher);
        // A UDPROS header does not say, but the same publisher's TCPROS header may have.
        let earlier = api.and_then(|api| self.types.confirmed(api, &topic));
        let is_latching = (answer.as_ref().ok().and_then(Header::latching))
            .or(earlier.filter(|it| !it.may_latch).map(|_| false));
        if let (Ok(_), Ok(definition), Some(api)) = (&answer, definition.clone(), api) {
            let may_latch = is_latching != Some(false);
            let confirmed = Confirmed {
                definition,
                may_latch,
            };
            self.types.confirm(api, &topic, confirmed);
        }
        standing.is_defined = Some(definition.is_ok());
        self.connect(id, ends, &standing);
        let decoding = self.types.decoding(&topic, definition, &mut self.outlet);
        self.start_link(
            id,
            (&publisher, &topic, subscriber),
            decoding,
            framer,
            is_latching,
        );
        if let Some(link) = self.taps[id].link_mut() {
            if let Err(error) = answer {
                link.state
                    .lose_sight(&format!("a malformed header: {error}"), &mut self.outlet);
            }
            for following in &handshake.following {
                link.push(
                    following.as_chunk(),
                    &mut self.feeds[link.feed],
                    &mut self.outlet,
                );
            }
        }
    }

    /// Anyone can give rosmon's name, so that counts only where the caller is not known to be another.
    fn is_own_probe(&self, id: TapId, subscriber: &Name) -> bool {
        let tap = &self.taps[id];
        let may_be_own = tap.caller.is_rosmon
            || (tap.caller.pid().is_none() && self.master.is_local(tap.flow.source.ip()));
        *subscriber == self.own_name && may_be_own
    }

    /// For a header that names no publisher: one that this subscriber has yet to reach.
    fn likely_publisher(&self, topic: &Name, subscriber: &Name) -> Name {
        let mut publishers = self.registry.live_publishers(topic);
        let unlinked = publishers.find(|node| !self.has_link(node, topic, Some(subscriber)));
        unlinked.cloned().unwrap_or_else(|| Name::new(NAMELESS))
    }

    /// To one subscriber, or to any.
    pub(super) fn has_link(&self, publisher: &Name, topic: &Name, to: Option<&Name>) -> bool {
        let links = self.feeds.links_of(publisher, Some(topic));
        let mut links = links.filter_map(|id| self.taps[id].link());
        links.any(|link| to.is_none_or(|subscriber| *subscriber == link.state.subscriber))
    }

    /// A node's process is named only where its address bears the name out.
    pub(super) fn actor_at(&self, node: &Name, address: IpAddr) -> Arc<Actor> {
        let registered = self
            .registry
            .actor(node)
            .filter(|_| self.registry.pid_if_live(node).is_some());
        let process = registered.and_then(|actor| actor.process.clone());
        Arc::new(Actor {
            peer: Some(address.to_string()),
            process: (self.offline.is_none() && self.master.is_local(address))
                .then(|| process.unwrap_or_default()),
        })
    }

    pub(super) fn start_link(
        &mut self,
        id: TapId,
        (publisher, topic, subscriber): (&Name, &Name, Name),
        decoding: Decoding,
        framer: Framer,
        is_latching: Option<bool>,
    ) {
        let feed = self.feeds.open(publisher, topic);
        self.surveys.has_joined_link |= framer.is_searching();
        let start = match framer.is_searching() {
            true => Start::MidStream,
            false => Start::Handshake { is_latching },
        };
        self.feeds[feed].copies.add_link(id, start, self.outlet.now);
        let flow = self.taps[id].flow;
        self.feeds[feed].actor = self.actor_at(publisher, flow.destination.ip());
        let actor = match self.taps[id].caller.actor.peer {
            Some(_) => self.taps[id].caller.actor.clone(),
            None => self.actor_at(&subscriber, flow.source.ip()),
        };
        let has_left = self.registry.has_just_unsubscribed(&subscriber, topic);
        let (tap, feed) = ((id, flow.reversed()), (feed, &self.feeds[feed]));
        let mut link = Link::new(
            tap,
            feed,
            (subscriber, actor),
            decoding,
            framer,
            &mut self.outlet,
        );
        link.state.is_received = !has_left;
        // The subscriber's acknowledgements tell a backlog from an idle link.
        self.outlet.request(Request::SetMode(flow, Mode::FULL));
        self.taps[id].purpose = Purpose::Link(Box::new(link));
        self.coverage.reconsider(topic);
        self.review_soon();
    }
}
