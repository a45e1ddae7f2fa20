//! Takes each TCP segment to the reader of its connection.

use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::opening::{self, Opening};
use rosmon_event::Time;
use rosmon_net::{Segment, Side};

use super::Graph;
use crate::graph::calls::channel::CallEvent;
use crate::graph::calls::node;
use crate::graph::connections::entry::Purpose;
use crate::graph::link_id::LinkId;
use crate::graph::services::{self, Progress};

impl Graph<'_> {
    /// Returns false for bytes of no known connection that do not open one by themselves.
    pub(super) fn route_segment(&mut self, segment: &Segment<'_>) -> bool {
        let found = match self.connections.find(&segment.flow) {
            // The filter passes only the SYN that reuses a known connection's ports.
            Some((id, from))
                if segment.syn || self.connections[id].is_supplanted_by(from, segment) =>
            {
                self.connections.close(id, &mut self.emitter);
                self.settle();
                None
            }
            found => found,
        };
        if let Some((id, from)) = found {
            self.read_segment(id, from, segment);
        } else if !segment.syn && segment.acknowledged.is_some() {
            let Some(purpose) = self.purpose_of(segment) else {
                return segment.payload.is_empty();
            };
            let opened = self.connections.open(segment, purpose, &mut self.emitter);
            self.settle();
            opened
                .into_iter()
                .for_each(|id| self.read_segment(id, Side::Client, segment));
        }
        self.settle();
        true
    }

    /// Takes the segment again, behind the connection's first bytes.
    pub(super) fn route_segment_after(&mut self, earlier: &FirstBytes, segment: &Segment<'_>) {
        let mut payload: Vec<u8> = earlier.bytes().collect();
        payload.extend_from_slice(segment.payload);
        self.route_segment(&Segment {
            sequence: earlier.sequence,
            payload: &payload,
            ..*segment
        });
    }

    /// A capture holds every segment, where the live filter passes only those that matter.
    pub(super) fn route_captured_segment(&mut self, time: Time, segment: &Segment<'_>) {
        if segment.syn && segment.acknowledged.is_none() {
            return;
        }
        self.advance(time);
        if !self.route_segment(segment)
            && let Some(earlier) = self
                .capture
                .as_mut()
                .and_then(|it| it.openings.take(segment))
        {
            self.route_segment_after(&earlier, segment);
        }
        if let Some(capture) = &mut self.capture {
            capture.note_segment(
                segment,
                &self.connections,
                &mut self.registry,
                &mut self.emitter,
            );
            self.settle();
        }
    }

    /// Tells a new connection's purpose by the same test as the filter did.
    fn purpose_of(&mut self, first: &Segment<'_>) -> Option<Purpose> {
        let Self {
            emitter,
            master,
            registry,
            ..
        } = self;
        Some(match opening::recognise(&first.payload) {
            Opening::Other => return None,
            _ if self.connections.has_twin_of(first) => Purpose::Skipped,
            Opening::Subscription { .. } => Purpose::Handshake(Box::default()),
            Opening::Call if master.may_be_at(first.flow.destination, emitter) => {
                Purpose::MasterCalls(Box::default())
            }
            Opening::Call => node::purpose_of_call(first, registry, master, emitter),
            Opening::Service { .. } => self.services.purpose_of_client(),
        })
    }

    fn read_segment(&mut self, id: LinkId, from: Side, segment: &Segment<'_>) {
        let Self {
            emitter,
            connections,
            ..
        } = self;
        let entry = &mut connections[id];
        if matches!(entry.purpose, Purpose::Skipped) {
            if segment.rst || (segment.fin && from == Side::Server) {
                return connections.close(id, emitter);
            }
        } else if matches!(entry.purpose, Purpose::Service(_)) {
            return match services::take_segment(id, from, segment, connections, emitter) {
                Progress::Done => {}
                Progress::Handshake => self.follow_service_handshake(id),
                Progress::Reopened => _ = self.route_segment(segment),
            };
        } else {
            let (to_master, to_node) = entry.push(from, segment, &mut self.topics.feeds, emitter);
            let is_over = entry.tcp.is_over();
            if matches!(entry.purpose, Purpose::Handshake(_)) {
                self.follow_handshake(id, is_over);
            }
            (to_master.into_iter()).for_each(|event| self.route_master_call(id, event));
            (to_node.into_iter()).for_each(|event| self.route_node_call(id, event));
            if is_over {
                return self.connections.close(id, &mut self.emitter);
            }
        }
        if segment.fin
            && let Some(entry) = self.connections.get_mut(id)
        {
            self.link_events.note_hang_up(entry, &mut self.emitter);
        }
    }

    /// Drops the connections that hold too much unfinished input.
    pub(super) fn shed_input(&mut self) {
        for (id, cause) in self.connections.overfull() {
            match self.connections.get_mut(id).map(|it| &mut it.purpose) {
                Some(Purpose::Link(link)) => link.state.open_gap(&cause, &mut self.emitter),
                Some(Purpose::Service(link)) => link.give_up(&cause, &mut self.emitter),
                Some(Purpose::MasterCalls(_)) => {
                    self.route_master_call(id, CallEvent::Unreadable(cause))
                }
                Some(Purpose::NodeCalls(_)) => {
                    self.route_node_call(id, CallEvent::Unreadable(cause))
                }
                _ => {}
            }
            self.connections.close(id, &mut self.emitter);
            self.settle();
        }
    }
}
