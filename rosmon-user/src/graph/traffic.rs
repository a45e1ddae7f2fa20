//! The life of a connection: what it is for, where its bytes go, and its end.

use std::time::Duration;

use rosmon_common::flow::Mode;
use rosmon_common::opening::{self, Opening};

use super::handshake::Handshake;
use super::link::Link;
use super::registry::Activity;
use super::taps::{MAX_TAPS, Purpose, Tap, TapId};
use super::types::Decoding;
use super::{Caller, DefinitionNeed, Graph, Request};
use crate::event::Name;
use crate::net::{Connection, Flow, Segment, Side};
use crate::ros::api::wire_name;
use crate::ros::tcpros::{Framer, Header, HeaderError};

/// What all connections together may hold of unfinished calls and messages.
const MAX_BUFFERED: usize = 1 << 30;
/// A link that is idle for this long has nothing left in its queue.
const CAUGHT_UP_AFTER: Duration = Duration::from_secs(2);
/// Stands for a peer that gave no name.
const NAMELESS: &str = "/(unnamed)";

impl Graph<'_> {
    pub(super) fn take_segment(&mut self, segment: &Segment<'_>) {
        let found = self.taps.find(&segment.flow);
        if segment.syn {
            // The filter passes only the SYN that reuses a known connection's ports.
            return found.map_or((), |(id, _)| self.close(id));
        }
        let Some((id, from)) = found.or_else(|| Some((self.open(segment)?, Side::Client))) else {
            return;
        };
        let tap = &mut self.taps[id];
        if matches!(tap.purpose, Purpose::Skipped) {
            if segment.rst || (segment.fin && from == Side::Server) {
                self.close(id);
            }
            return;
        }
        if segment.length() > 0 || tap.connection.is_backlogged() {
            tap.last_active = self.outlet.now;
        }
        if matches!(tap.purpose, Purpose::Service(_)) {
            return self.take_service_segment(id, from, segment);
        }
        let mut heard = Vec::new();
        tap.connection
            .push(from, segment, |from, chunk| match &mut tap.purpose {
                Purpose::Link(link) if from == Side::Server => {
                    link.push(chunk, &mut self.feeds[link.feed], &mut self.outlet);
                }
                Purpose::Calls(channel) => channel.push(from, chunk, &mut heard),
                Purpose::Handshake(handshake) => handshake.push(from, chunk),
                Purpose::Link(_) | Purpose::Service(_) | Purpose::Skipped => {}
            });
        let (flow, is_over) = (tap.flow, tap.connection.is_over());
        match &mut tap.purpose {
            Purpose::Link(link) => {
                link.state.is_received &= !tap.connection.client_has_ended();
                let is_whole = segment.trimmed == 0 && !segment.payload.is_empty();
                link.steer(
                    tap.connection.server_sequence().filter(|_| is_whole),
                    &mut self.outlet,
                );
            }
            Purpose::Handshake(handshake) if handshake.answer.is_some() => {
                let handshake = std::mem::take(&mut **handshake);
                self.conclude_handshake(id, handshake);
            }
            _ => heard.into_iter().for_each(|heard| self.hear(flow, heard)),
        }
        if is_over {
            self.close(id);
        }
    }

    /// Takes up a connection by the same test as the filter did.
    fn open(&mut self, first: &Segment<'_>) -> Option<TapId> {
        let opening = (first.sequence, first.acknowledged?);
        let is_twin = self.taps.has_opening(opening);
        let purpose = match opening::recognise(&first.payload) {
            Opening::Other => return None,
            _ if is_twin => Purpose::Skipped,
            Opening::Subscription { .. } => Purpose::Handshake(Box::default()),
            Opening::Call
                if self
                    .master
                    .may_be_at(first.flow.destination, &mut self.outlet) =>
            {
                Purpose::Calls(Box::default())
            }
            Opening::Call => Purpose::Skipped,
            Opening::Service => self.open_service(),
        };
        match purpose {
            Purpose::Skipped => self.set_modes(first.flow, Mode::SKIP),
            Purpose::Calls(_) => self.set_modes(first.flow, Mode::FULL),
            _ => {}
        }
        if !matches!(purpose, Purpose::Skipped) {
            let (flow, time) = (first.flow, self.outlet.now);
            self.outlet.request(Request::Identify { flow, time });
        }
        self.insert(Tap {
            caller: Caller::default(),
            flow: first.flow,
            opening: (!is_twin).then_some(opening),
            connection: Connection::opened_by(first),
            last_active: self.outlet.now,
            purpose,
        })
    }

    /// In a full table, the stalest connections that are not watched links make room.
    pub(super) fn insert(&mut self, tap: Tap) -> Option<TapId> {
        if self.taps.is_full() {
            let spare = self.taps.iter().filter(|(_, tap)| tap.link().is_none());
            let mut spare: Vec<_> = spare.map(|(id, tap)| (tap.last_active, id.0)).collect();
            spare.sort_unstable();
            spare
                .into_iter()
                .take(MAX_TAPS / 8)
                .for_each(|(_, id)| self.close(TapId(id)));
        }
        if self.taps.is_full() {
            self.outlet.request(Request::Forget(tap.flow));
            self.lose_calls(format!("more than {MAX_TAPS} links are watched"));
            return None;
        }
        Some(self.taps.insert(tap))
    }

    pub(super) fn skip(&mut self, id: TapId) {
        self.taps[id].purpose = Purpose::Skipped;
        self.set_modes(self.taps[id].flow, Mode::SKIP);
    }

    pub(super) fn set_modes(&mut self, flow: Flow, mode: Mode) {
        self.outlet.request(Request::SetMode(flow, mode));
        self.outlet.request(Request::SetMode(flow.reversed(), mode));
    }

    fn conclude_handshake(&mut self, id: TapId, handshake: Handshake) {
        let request = handshake.request.and_then(Result::ok);
        let answer = handshake.answer.unwrap_or(Err(HeaderError::Unseen));
        let name_in = |header: Option<&Header>, key| Some(wire_name(&header?.get(key)?));
        let subscriber = name_in(request.as_ref(), "callerid");
        let subscriber = subscriber.unwrap_or_else(|| Name::new(NAMELESS));
        let topic = name_in(request.as_ref(), "topic").or(name_in(answer.as_ref().ok(), "topic"));
        let is_refused = answer
            .as_ref()
            .is_ok_and(|answer| answer.get("error").is_some());
        let is_wanted = !is_refused && subscriber != self.own_name;
        let Some(topic) = topic.filter(|topic| is_wanted && self.types.demand(topic).is_some())
        else {
            return self.skip(id);
        };
        let publisher = name_in(answer.as_ref().ok(), "callerid")
            .unwrap_or_else(|| self.likely_publisher(&topic, &subscriber));
        self.settle_registrations(&publisher, &topic);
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
        let decoding = self.types.decoding(&topic, definition, &mut self.outlet);
        let is_latching = answer.as_ref().is_ok_and(Header::is_latching);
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

    pub(super) fn start_link(
        &mut self,
        id: TapId,
        (publisher, topic, subscriber): (&Name, &Name, Name),
        decoding: Decoding,
        framer: Framer,
        is_latching: bool,
    ) {
        let feed = self.feeds.open(publisher, topic);
        self.feeds[feed].copies.add_link(id, is_latching);
        let flow = self.taps[id].flow;
        let has_left = self.registry.has_just_unsubscribed(&subscriber, topic);
        let (tap, feed) = ((id, flow.reversed()), (feed, &self.feeds[feed]));
        let mut link = Link::new(tap, feed, subscriber, decoding, framer, &mut self.outlet);
        link.state.is_received = !has_left;
        // The subscriber's acknowledgements tell a backlog from an idle link.
        self.outlet.request(Request::SetMode(flow, Mode::FULL));
        self.taps[id].purpose = Purpose::Link(Box::new(link));
        self.coverage.reconsider(topic);
        self.review_soon();
    }

    pub(super) fn close(&mut self, id: TapId) {
        let tap = self.taps.remove(id);
        self.outlet.request(Request::Forget(tap.flow));
        match tap.purpose {
            Purpose::Link(link) => {
                self.coverage.reconsider(&link.state.topic);
                let feed = &mut self.feeds[link.feed];
                link.close(feed, &mut self.outlet);
                self.review_soon();
            }
            Purpose::Calls(mut channel) => {
                if channel.unanswered_calls().next().is_some() {
                    self.call_unreadable(tap.flow, "its connection closed before the reply");
                }
            }
            Purpose::Service(link) => self.close_service(*link, &tap.caller),
            Purpose::Handshake(_) | Purpose::Skipped => {}
        }
    }

    pub(super) fn sweep(&mut self) {
        let now = self.outlet.now;
        for link in self.taps.links_mut() {
            if link.report_unplaced(now, &mut self.outlet) && link.state.is_unproved {
                self.surveys.doubt_definition(&link.state.topic);
            }
        }
        for (id, tap) in self.taps.iter() {
            if let Some(link) = tap.link()
                && tap.activity() <= Activity::IdleSince(now - CAUGHT_UP_AFTER)
            {
                self.feeds[link.feed].copies.forgive(id);
            }
        }
        while self
            .taps
            .iter()
            .map(|(_, tap)| tap.buffered())
            .sum::<usize>()
            > MAX_BUFFERED
            && let Some((id, _)) = self.taps.iter().max_by_key(|(_, tap)| tap.buffered())
        {
            let cause = format!(
                "unfinished input is past the limit of {} MiB",
                MAX_BUFFERED >> 20
            );
            let tap = &mut self.taps[id];
            match (tap.flow, &mut tap.purpose) {
                (_, Purpose::Link(link)) => link.state.lose_sight(&cause, &mut self.outlet),
                (flow, Purpose::Calls(_)) => self.call_unreadable(flow, &cause),
                (_, Purpose::Service(link)) => link.lose_sight(&cause, &mut self.outlet),
                _ => {}
            }
            self.close(id);
        }
    }
}
