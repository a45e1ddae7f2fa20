//! What stands in for snapshots and processes when the packets come from a file.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{
    Actor, Demand, EventKind, GapId, Glob, Name, NameMap, NameSet, Observation, Observer, Origin,
    Scope, Time,
};
use rosmon_net::{Flow, Segment};

use super::Graph;
use super::connections::Ends;
use super::outlet::Grounds;
use super::publisher_lists::PublisherLists;
use crate::api::{Endpoint, Role};

/// Each table here is emptied when it grows past this.
const MAX_REMEMBERED: usize = 1 << 18;
/// Nodes let the kernel choose their ports.
const FIRST_NODE_PORT: u16 = 1024;
/// By then a node that hung up in good order has unregistered, or connected again.
const PARTING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Offline {
    has_begun: bool,
    pub has_seen_link: bool,
    pub publishers: PublisherLists,
    /// The connections whose SYN-ACK was captured, or that were taken up, from the client to the server.
    explained: NameSet<Flow>,
    /// Those that carry data and may be ROS links, but opened before the capture.
    older: NameSet<Flow>,
    gaps: Vec<GapId>,
    /// All that the capture has shown of registrations, ended ones too.
    heard: NameSet<(Name, Role, Name)>,
    /// The publisher that each address has served links for, with its URI.
    servers: NameMap<SocketAddr, (Name, String)>,
    /// Links that closed: when, and the publisher, topic and subscriber.
    partings: VecDeque<(Time, (Name, Name, Name))>,
}

impl Offline {
    pub fn note_registration(&mut self, node: &Name, role: Role, key: &Name) -> bool {
        if self.heard.len().max(self.servers.len()) >= MAX_REMEMBERED {
            (self.heard, self.servers) = Default::default();
        }
        self.heard.insert((node.clone(), role, key.clone()))
    }

    pub fn note_parting(&mut self, ends: &Ends, now: Time) {
        self.partings.push_back((
            now,
            (
                ends.publisher.clone(),
                ends.topic.clone(),
                ends.subscriber.clone(),
            ),
        ));
    }

    pub fn note_meeting(&mut self, ends: &Ends) {
        self.has_seen_link = true;
        let again = (&ends.publisher, &ends.topic, &ends.subscriber);
        self.partings
            .retain(|(_, (publisher, topic, subscriber))| (publisher, topic, subscriber) != again);
    }
}

impl<'o> Graph<'o> {
    /// Its time starts with its first packet.
    pub fn offline(mut demand: Demand, observer: &'o mut dyn Observer) -> Self {
        // Any link's end may be the one sign of a death.
        demand
            .events
            .push((EventKind::Disconnect, Some(Glob::new("*").into())));
        let mut graph = Self::assemble(demand, Name::new(""), Time::default(), observer);
        graph.offline = Some(Offline::default());
        graph.master.go_offline();
        graph.outlet.is_ready = true;
        graph
    }

    /// Takes any IP packet, where the live filter passes only those that matter.
    pub fn captured(&mut self, time: Time, packet: &[u8], wire_length: usize) {
        let Some(offline) = &mut self.offline else {
            return;
        };
        if !std::mem::replace(&mut offline.has_begun, true) {
            (self.outlet.now, self.next_review) = (time, time);
            self.outlet.observe(Observation::JoinedLate(time));
        }
        let Some(segment) = &Segment::parse(packet, wire_length) else {
            return self.other_packet(time, packet);
        };
        if offline.explained.len() >= MAX_REMEMBERED {
            offline.explained.clear();
        }
        if segment.syn && segment.acknowledged.is_none() {
            return;
        }
        if segment.syn {
            offline.explained.insert(segment.flow.reversed());
        }
        self.timed_segment(time, segment);
        if segment.rst && segment.sequence == 0 {
            self.note_refusal(segment.flow.source);
        }
        if segment.length() > 0 || segment.fin || segment.rst {
            self.note_older_connection(segment);
        }
    }

    /// Nothing listens where a node did, so it has ended.
    fn note_refusal(&mut self, server: SocketAddr) {
        let of_links = self
            .offline
            .as_mut()
            .and_then(|it| it.servers.remove(&server));
        let of_links = of_links.and_then(|(node, api)| {
            (self.registry.api_if_live(&node) == Some(&api)).then_some(node)
        });
        let of_api = self
            .registry
            .node_at(server.port(), false)
            .map(|(node, _)| node)
            .filter(|node| {
                let api = self.registry.api_if_live(node).and_then(Endpoint::parse);
                let peer = self
                    .registry
                    .actor(node)
                    .and_then(|actor| actor.peer.clone());
                api.is_some_and(|api| {
                    api.port == server.port()
                        && [Some(api.host), peer].contains(&Some(server.ip().to_string()))
                })
            });
        if let Some(node) = of_links.or(of_api) {
            self.registry
                .mark_dead(&node, Origin::Seen, self.outlet.now);
            self.follow_consequences();
        }
    }

    /// Only its handshake says what a link carries, so an older one may carry anything.
    fn note_older_connection(&mut self, segment: &Segment<'_>) {
        let Some(offline) = &mut self.offline else {
            return;
        };
        let flows = [segment.flow, segment.flow.reversed()];
        if segment.fin || segment.rst {
            if flows.iter().any(|flow| offline.older.remove(flow)) && offline.older.is_empty() {
                offline
                    .gaps
                    .drain(..)
                    .for_each(|gap| self.outlet.close_gap(gap, true));
            }
        } else if flows.iter().any(|flow| offline.explained.contains(flow)) {
        } else if self.taps.find(&segment.flow).is_some() {
            offline.explained.insert(segment.flow);
        } else if may_be_link(segment) {
            self.doubt_connection(segment.flow, "is older than the capture");
        }
    }

    pub(super) fn doubt_connection(&mut self, flow: Flow, fault: &str) {
        let Some(offline) = self
            .offline
            .as_mut()
            .filter(|it| it.older.len() < MAX_REMEMBERED)
        else {
            return;
        };
        if !offline.older.contains(&flow.reversed())
            && offline.older.insert(flow)
            && offline.gaps.is_empty()
        {
            let Flow {
                source,
                destination,
            } = flow;
            let reason = format!(
                "the connection between {source} and {destination} {fault}, so it may carry any topic or service"
            );
            let kinds = [
                EventKind::Send,
                EventKind::Receive,
                EventKind::Call,
                EventKind::Reply,
            ];
            offline.gaps = kinds
                .map(|kind| self.outlet.open_gap(Scope::Kind(kind), reason.clone()))
                .into();
        }
    }

    /// The master has told a subscriber who publishes the topic.
    pub(super) fn note_publishers(&mut self, topic: &Name, apis: Vec<String>) {
        if let Some(offline) = &mut self.offline
            && self.types.demand(topic).is_some()
        {
            offline.publishers.note_list(topic, apis, self.outlet.now);
        }
    }

    /// A link shows what its ends have registered.
    pub(super) fn presume_ends(&mut self, ends: &Ends, server: SocketAddr) {
        let actor = self.actor_at(&ends.publisher, server.ip());
        if let Some(offline) = &mut self.offline
            && self.types.demand(&ends.topic).is_some()
        {
            let publication = (ends.publisher.clone(), Role::Publisher, ends.topic.clone());
            let is_first_sign = !offline.heard.contains(&publication);
            (offline.publishers).note_link(&ends.topic, is_first_sign, self.outlet.now);
        }
        self.presume_registration(&ends.publisher, Role::Publisher, &ends.topic, &actor);
        self.presume_registration(&ends.subscriber, Role::Subscriber, &ends.topic, &ends.actor);
        if let Some((offline, api)) = self
            .offline
            .as_mut()
            .zip(self.registry.api_if_live(&ends.publisher))
        {
            offline
                .servers
                .insert(server, (ends.publisher.clone(), api.to_owned()));
        }
    }

    /// A registration that the capture has never shown is taken to be older, as a snapshot's would be.
    pub(super) fn presume_registration(
        &mut self,
        node: &Name,
        role: Role,
        key: &Name,
        actor: &Arc<Actor>,
    ) {
        if self
            .offline
            .as_mut()
            .is_some_and(|it| it.note_registration(node, role, key))
            && !self.registry.is_full()
        {
            let grounds = Grounds::new(Origin::Initial, actor);
            self.registry
                .presume(node, (role, key.clone()), grounds, &mut self.outlet);
            self.follow_consequences();
        }
    }

    /// Names the links that ended with no reason in sight, of those that ended by `until`.
    pub(super) fn review_partings(&mut self, until: Time) {
        while let Some(offline) = &mut self.offline
            && let Some((_, (publisher, topic, subscriber))) = offline
                .partings
                .pop_front_if(|(time, _)| *time + PARTING <= until)
        {
            if self.registry.is_live_publisher(&publisher, &topic)
                && self
                    .registry
                    .live(Role::Subscriber, &topic)
                    .any(|node| *node == subscriber)
            {
                let reason = format!(
                    "{publisher} or {subscriber} may have died, which a capture does not show: their link on {topic} closed"
                );
                self.outlet
                    .report_missed(Scope::Kind(EventKind::Unregister), reason);
            }
        }
    }

    pub fn lose_sight(&mut self, reason: String) {
        self.outlet.report_missed(Scope::Everything, reason);
    }
}

fn may_be_link(segment: &Segment<'_>) -> bool {
    let Flow {
        source,
        destination,
    } = segment.flow;
    let is_http = [&b"HTTP/1."[..], b"GET /", b"<?xml"]
        .iter()
        .any(|start| segment.payload.starts_with(start));
    // A keep-alive probe has one byte at most.
    source.port().min(destination.port()) >= FIRST_NODE_PORT && !is_http && segment.length() > 1
}
