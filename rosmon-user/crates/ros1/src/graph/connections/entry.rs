//! One connection that is being followed, and the reader that its purpose calls for.

use rosmon_common::opening::{self, Opening};
use rosmon_event::{Caller, Name, Time, Transport};
use rosmon_net::{Connection, Flow, Segment, Side};

use super::ends::LinkEnds;
use crate::graph::calls::channel::{CallChannel, CallEvent};
use crate::graph::calls::tracked::{NodeChannel, NodeRequest, OwnedCall};
use crate::graph::emitter::Emitter;
use crate::graph::registry::departures::Activity;
use crate::graph::services::link::ServiceLink;
use crate::graph::topics::feeds::Feeds;
use crate::graph::topics::handshake::Handshake;
use crate::graph::topics::link::Link;
use crate::transports;

pub struct Entry {
    /// From the client to the server.
    pub flow: Flow,
    pub transport: Transport,
    /// The first segment's sequence and acknowledgement numbers, which NAT leaves alone.
    pub opening: Option<(u32, u32)>,
    pub tcp: Connection,
    pub last_active: Time,
    /// Known from the second packet on.
    pub caller: Caller,
    pub purpose: Purpose,
    /// Of a link whose `connect` has been given, and its `disconnect` not yet.
    pub ends: Option<Box<LinkEnds>>,
}

pub enum Purpose {
    MasterCalls(Box<CallChannel<OwnedCall>>),
    NodeCalls(Box<NodeChannel>),
    Handshake(Box<Handshake>),
    Link(Box<Link>),
    Service(Box<ServiceLink>),
    /// Kept only to take its modes out of the kernel when it closes.
    Skipped,
}

/// What a segment has completed of calls to the master, and of calls to a node.
type CallEvents = (Vec<CallEvent<OwnedCall>>, Vec<CallEvent<NodeRequest>>);

impl Entry {
    /// For a connection whose opening was not seen.
    pub fn joined(flow: Flow, purpose: Purpose, now: Time) -> Self {
        Self {
            flow,
            transport: transports::of_flow(flow),
            opening: None,
            tcp: Connection::default(),
            last_active: now,
            caller: Caller::default(),
            purpose,
            ends: None,
        }
    }

    pub fn note_activity(&mut self, segment: &Segment<'_>, now: Time) {
        if segment.length() > 0 || self.tcp.is_backlogged() {
            self.last_active = now;
        }
    }

    /// Reassembles the segment for the reader of anything but a service.
    pub fn push(
        &mut self,
        from: Side,
        segment: &Segment<'_>,
        feeds: &mut Feeds,
        emitter: &mut Emitter<'_>,
    ) -> CallEvents {
        self.note_activity(segment, emitter.now);
        let Self { tcp, purpose, .. } = self;
        if let Purpose::Link(link) = purpose {
            link.note_packet(tcp.is_backlogged(), emitter.now);
        }
        let (mut to_master, mut to_node) = (Vec::new(), Vec::new());
        tcp.push(from, segment, |from, chunk| match purpose {
            Purpose::Link(link) if from == Side::Server => {
                link.push(chunk, &mut feeds[link.feed], emitter);
            }
            Purpose::MasterCalls(channel) => channel.push(from, chunk, &mut to_master),
            Purpose::NodeCalls(channel) => channel.calls.push(from, chunk, &mut to_node),
            Purpose::Handshake(handshake) => handshake.push(from, chunk),
            Purpose::Link(_) | Purpose::Service(_) | Purpose::Skipped => {}
        });
        if let Purpose::Link(link) = purpose {
            link.state.is_received &= !tcp.client_has_ended();
            link.note_window(tcp.is_stalled(), feeds, emitter);
            let is_whole = segment.trimmed == 0 && !segment.payload.is_empty();
            link.update_mode(tcp.server_sequence().filter(|_| is_whole), emitter);
        }
        (to_master, to_node)
    }

    /// Whether the segment opens a new connection on the ports of a handshake that vanished
    /// unanswered. In a flood the filter forgets such a one, and so passes no SYN.
    pub fn is_supplanted_by(&self, from: Side, segment: &Segment<'_>) -> bool {
        from == Side::Client
            && self.awaits_answer()
            && (self.opening.zip(segment.acknowledged)).is_some_and(|((_, own), new)| own != new)
            && !matches!(opening::recognise(&segment.payload), Opening::Other)
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(&self.purpose, Purpose::Handshake(it) if it.is_unanswered())
    }

    pub fn is_udp(&self) -> bool {
        self.transport == transports::UDPROS
    }

    /// For a link that its caller has opened.
    pub fn link_ends(&self, publisher: Name, topic: Name, subscriber: Name, now: Time) -> LinkEnds {
        LinkEnds {
            publisher,
            topic,
            subscriber,
            transport: self.transport,
            actor: self.caller.actor.clone(),
            monitor_since: self.caller.is_rosmon.then_some(now),
        }
    }

    /// The publisher, topic and subscriber of a link that is watched, or only announced.
    pub fn link_names(&self) -> Option<(&Name, &Name, &Name)> {
        let watched = self.link().map(|it| &it.state);
        let watched = watched.map(|it| (&it.publisher, &it.topic, &it.subscriber));
        watched.or(self.ends.as_deref().map(LinkEnds::names))
    }

    pub fn link(&self) -> Option<&Link> {
        match &self.purpose {
            Purpose::Link(link) => Some(link),
            _ => None,
        }
    }

    pub fn link_mut(&mut self) -> Option<&mut Link> {
        match &mut self.purpose {
            Purpose::Link(link) => Some(link),
            _ => None,
        }
    }

    /// The calls in the latest request to a master, each with its place among the replies.
    pub fn latest_master_request(&self) -> &[(usize, OwnedCall)] {
        match &self.purpose {
            Purpose::MasterCalls(channel) => channel.latest_request(),
            _ => &[],
        }
    }

    pub fn activity(&self) -> Activity {
        if self.tcp.is_throttled() {
            Activity::Throttled
        } else if self.tcp.is_backlogged() || self.link().is_some_and(Link::is_inside_message) {
            Activity::Backlogged
        } else {
            Activity::IdleSince(self.last_active)
        }
    }

    pub fn buffered(&self) -> usize {
        self.tcp.buffered()
            + match &self.purpose {
                Purpose::MasterCalls(channel) => channel.buffered(),
                Purpose::NodeCalls(channel) => channel.calls.buffered(),
                Purpose::Handshake(handshake) => handshake.buffered(),
                Purpose::Link(link) => link.buffered(),
                Purpose::Service(link) => link.buffered(),
                Purpose::Skipped => 0,
            }
    }
}
