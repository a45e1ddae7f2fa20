//! The life of a connection: what it is for, where its bytes go, and its end.

use rosmon_common::flow::Mode;
use rosmon_common::opening::{self, Opening};
use rosmon_event::Caller;
use rosmon_event::{EventKind, Scope, Time};
use rosmon_net::{Connection, Flow, Segment, Side};

use super::calls::Heard;
use super::taps::{MAX_TAPS, Purpose, Tap, TapId};
use super::{Graph, Request};

/// What watched links and services together may hold of unfinished messages.
const MAX_BUFFERED_MESSAGES: usize = 1 << 30;
/// The same of calls and handshakes, which anyone can send.
const MAX_BUFFERED_CALLS: usize = 128 << 20;

impl Graph<'_> {
    pub(super) fn take_segment(&mut self, segment: &Segment<'_>) {
        let found = self.taps.find(&segment.flow);
        if segment.syn {
            // The filter passes only the SYN that reuses a known connection's ports.
            return found.map_or((), |(id, _)| self.close(id));
        }
        let found = match found {
            Some((id, Side::Client)) if self.taps[id].is_supplanted_by(segment) => {
                self.close(id);
                None
            }
            found => found,
        };
        let Some((id, from)) = found.or_else(|| Some((self.open(segment)?, Side::Client))) else {
            return;
        };
        let tap = &mut self.taps[id];
        if matches!(tap.purpose, Purpose::Skipped) {
            if segment.rst || (segment.fin && from == Side::Server) {
                self.close(id);
            } else if segment.fin {
                self.note_hang_up(id);
            }
            return;
        }
        if segment.length() > 0 || tap.connection.is_backlogged() {
            tap.last_active = self.outlet.now;
        }
        if let Purpose::Link(link) = &mut tap.purpose {
            link.note_packet(tap.connection.is_backlogged(), self.outlet.now);
        }
        if matches!(tap.purpose, Purpose::Service(_)) {
            return self.take_service_segment(id, from, segment);
        }
        let (mut to_master, mut to_node) = (Vec::new(), Vec::new());
        tap.connection
            .push(from, segment, |from, chunk| match &mut tap.purpose {
                Purpose::Link(link) if from == Side::Server => {
                    link.push(chunk, &mut self.feeds[link.feed], &mut self.outlet);
                }
                Purpose::MasterCalls(channel) => channel.push(from, chunk, &mut to_master),
                Purpose::NodeCalls(channel) => channel.calls.push(from, chunk, &mut to_node),
                Purpose::Handshake(handshake) => handshake.push(from, chunk),
                Purpose::Link(_) | Purpose::Service(_) | Purpose::Skipped => {}
            });
        let is_over = tap.connection.is_over();
        match &mut tap.purpose {
            Purpose::Link(link) => {
                link.state.is_received &= !tap.connection.client_has_ended();
                link.note_window(
                    tap.connection.is_stalled(),
                    &mut self.feeds,
                    &mut self.outlet,
                );
                let is_whole = segment.trimmed == 0 && !segment.payload.is_empty();
                link.steer(
                    tap.connection.server_sequence().filter(|_| is_whole),
                    &mut self.outlet,
                );
            }
            Purpose::Handshake(handshake) if handshake.answer.is_some() => {
                self.finish_handshake(id, is_over);
            }
            Purpose::Handshake(handshake) => {
                if let Some((subscriber, topic)) = handshake.take_question() {
                    // A capture may lack the registration, and the rest of the publisher's header.
                    if let Some(type_name) =
                        handshake.asked_type().filter(|_| self.offline.is_some())
                    {
                        self.types
                            .topic_heard(&topic, Some((&type_name, None)), &mut self.outlet);
                    }
                    self.question_subscriber(id, &subscriber, &topic);
                }
            }
            _ => {
                to_master
                    .into_iter()
                    .for_each(|heard| self.hear_master(id, heard));
                to_node
                    .into_iter()
                    .for_each(|heard| self.hear_node(id, heard));
            }
        }
        if is_over {
            self.close(id);
        } else if segment.fin {
            self.note_hang_up(id);
        }
    }

    /// Takes up a connection by the same test as the filter did.
    fn open(&mut self, first: &Segment<'_>) -> Option<TapId> {
        let opening = (first.sequence, first.acknowledged?);
        let is_twin = self.taps.has_opening(opening);
        let purpose = match opening::recognise(&first.payload) {
            Opening::Other => {
                self.take_unrecognised(first);
                return None;
            }
            _ if is_twin => Purpose::Skipped,
            Opening::Subscription { .. } => Purpose::Handshake(Box::default()),
            Opening::Call
                if self
                    .master
                    .may_be_at(first.flow.destination, &mut self.outlet) =>
            {
                Purpose::MasterCalls(Box::default())
            }
            Opening::Call => self.open_other_calls(first),
            Opening::Service { .. } => self.open_service(),
        };
        match purpose {
            Purpose::Skipped => self.set_modes(first.flow, Mode::SKIP),
            Purpose::MasterCalls(_) | Purpose::NodeCalls(_) => {
                self.set_modes(first.flow, Mode::FULL)
            }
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
            ends: None,
        })
    }

    /// In a full table, the stalest connections that are not watched links make room.
    pub(super) fn insert(&mut self, tap: Tap) -> Option<TapId> {
        if self.taps.is_full() {
            let spare = self.taps.iter().filter(|(_, tap)| tap.link().is_none());
            let spare = spare.map(|(id, tap)| (tap.ends.is_some(), tap.last_active, id.0));
            let mut spare: Vec<_> = spare.collect();
            spare.sort_unstable();
            let mut has_lost_link = false;
            for (.., id) in spare.into_iter().take(MAX_TAPS / 8) {
                has_lost_link |= self.taps[TapId(id)].ends.take().is_some();
                self.close(TapId(id));
            }
            if has_lost_link {
                let reason = format!("more than {MAX_TAPS} links are open");
                self.outlet
                    .report_missed(Scope::Kind(EventKind::Disconnect), reason);
            }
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

    pub(super) fn close(&mut self, id: TapId) {
        let tap = self.taps.remove(id);
        self.forget_datagrams(id, tap.flow);
        self.outlet.request(Request::Forget(tap.flow));
        match tap.purpose {
            Purpose::Link(link) => {
                self.coverage.reconsider(&link.state.topic);
                let feed = &mut self.feeds[link.feed];
                link.close(feed, &mut self.outlet);
                self.review_soon();
            }
            Purpose::MasterCalls(channel) => {
                self.close_master_channel(tap.flow, &tap.caller, *channel)
            }
            Purpose::Service(link) => self.close_service(*link),
            Purpose::NodeCalls(_) | Purpose::Handshake(_) | Purpose::Skipped => {}
        }
        if let Some(ends) = tap.ends {
            self.announce_disconnection(&ends);
        }
    }

    pub(super) fn sweep(&mut self) {
        let now = self.outlet.now;
        self.end_excuses();
        for link in self.taps.links_mut() {
            if link.report_unplaced(now, &mut self.outlet) && link.state.is_unproved {
                self.surveys.doubt_definition(&link.state.topic);
            }
        }
        self.review_copies(now);
        let is_watched = |tap: &Tap| matches!(tap.purpose, Purpose::Link(_) | Purpose::Service(_));
        self.shed_input(MAX_BUFFERED_MESSAGES, is_watched);
        self.shed_input(MAX_BUFFERED_CALLS, |tap| !is_watched(tap));
    }

    /// Gives the messages that will have been held too long by `time`.
    pub(super) fn review_copies(&mut self, time: Time) {
        for (_, tap) in self.taps.iter() {
            if let Some(link) = tap.link() {
                let feed = &mut self.feeds[link.feed];
                link.review_copies(tap.activity(), time, feed, &mut self.outlet);
            }
        }
    }

    /// Drops the fullest of these connections, until the rest are within the limit.
    fn shed_input(&mut self, limit: usize, is_among: impl Fn(&Tap) -> bool) {
        let among = || self.taps.iter().filter(|(_, tap)| is_among(tap));
        let mut total: usize = among().map(|(_, tap)| tap.buffered()).sum();
        if total <= limit {
            return;
        }
        let mut sizes: Vec<_> = among().map(|(id, tap)| (tap.buffered(), id)).collect();
        sizes.sort_unstable_by_key(|(bytes, _)| *bytes);
        while total > limit
            && let Some((bytes, id)) = sizes.pop()
        {
            total -= bytes;
            let cause = format!("unfinished input is past the limit of {} MiB", limit >> 20);
            let tap = &mut self.taps[id];
            match (tap.flow, &mut tap.purpose) {
                (_, Purpose::Link(link)) => link.state.lose_sight(&cause, &mut self.outlet),
                (flow, Purpose::MasterCalls(_)) => self.call_unreadable(flow, &cause),
                (_, Purpose::NodeCalls(_)) => self.hear_node(id, Heard::Unreadable(cause)),
                (_, Purpose::Service(link)) => link.lose_sight(&cause, &mut self.outlet),
                _ => {}
            }
            self.close(id);
        }
    }
}
