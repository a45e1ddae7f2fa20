//! What stands in for snapshots and processes when the packets come from a file.

mod older;
mod openings;
mod publisher_lists;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Actor, EventKind, Name, NameMap, NameSet, Observation, Origin, Scope, Time};
use rosmon_net::Segment;

use self::older::OlderConnections;
use self::openings::Openings;
use self::publisher_lists::PublisherLists;
use super::connections::Connections;
use super::connections::ends::LinkEnds;
use super::emitter::{Emitter, Provenance};
use super::link_events::LinkChange;
use super::master::Master;
use super::registry::Registry;
use crate::api::{Change, Endpoint, MasterCall, Role};

/// Each table here is emptied when it grows past this.
const MAX_REMEMBERED: usize = 1 << 18;
/// By then a node that hung up in good order has unregistered, or connected again.
const UNREGISTER_TIMEOUT: Duration = Duration::from_secs(3);

type Registration = (Name, Role, Name);

#[derive(Default)]
pub struct Capture {
    pub openings: Openings,
    pub older: OlderConnections,
    pub publishers: PublisherLists,
    has_begun: bool,
    has_seen_link: bool,
    /// All that the capture has shown, ended ones too.
    registrations: NameSet<Registration>,
    /// The publisher that each address has served links for, with its URI.
    servers: NameMap<SocketAddr, (Name, String)>,
    /// The links that have closed lately, and when.
    closed: VecDeque<(Time, LinkEnds)>,
}

impl Capture {
    /// The first packet counts as a late attach.
    #[inline]
    pub fn begin(&mut self, time: Time, emitter: &mut Emitter<'_>) {
        if !std::mem::replace(&mut self.has_begun, true) {
            (emitter.now, emitter.next_review) = (time, time);
            emitter.observe(Observation::JoinedLate(time));
            if emitter.demand.wants(EventKind::Refuse) {
                let reason = "the gate judges only the links of a live graph".to_owned();
                emitter.open_gap(Scope::Kind(EventKind::Refuse), reason);
            }
        }
    }

    pub fn has_seen_link(&self) -> bool {
        self.has_seen_link
    }

    /// After the segment has been read.
    pub fn note_segment(
        &mut self,
        segment: &Segment<'_>,
        connections: &Connections,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        if segment.rst && segment.sequence == 0 {
            self.note_refusal(segment.flow.source, registry, emitter.now);
        }
        self.older.note_segment(segment, connections, emitter);
    }

    /// Nothing listens where a node did, so it has ended.
    fn note_refusal(&mut self, server: SocketAddr, registry: &mut Registry, now: Time) {
        let of_links = self.servers.remove(&server);
        let of_links = of_links.filter(|(node, api)| registry.api_if_live(node) == Some(api));
        let has_api_there = |node: &Name| {
            let api = registry.api_if_live(node).and_then(Endpoint::parse);
            let peer = registry.actor(node).and_then(|actor| actor.peer.clone());
            api.is_some_and(|api| {
                api.port == server.port()
                    && [Some(api.host), peer].contains(&Some(server.ip().to_string()))
            })
        };
        let of_api = registry.node_at(server.port(), false).map(|(node, _)| node);
        if let Some(node) = (of_links.map(|(node, _)| node)).or(of_api.filter(has_api_there)) {
            registry.mark_dead(&node, Origin::Seen, now);
        }
    }

    /// A call that the master accepted, before it is applied.
    pub fn note_call(
        &mut self,
        call: &MasterCall,
        actor: &Arc<Actor>,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        match &call.change {
            Change::Register { role, key, api, .. } => {
                if *role == Role::Publisher {
                    self.publishers.note_registration(key, api, emitter);
                }
                self.note_registration((call.node.clone(), *role, key.clone()));
            }
            Change::Unregister { role, key } => {
                self.presume(
                    (call.node.clone(), *role, key.clone()),
                    actor,
                    registry,
                    emitter,
                );
            }
            _ => {}
        }
    }

    /// A link shows what its ends have registered. `server` is its publisher's address.
    pub fn note_link(
        &mut self,
        ends: &LinkEnds,
        server: SocketAddr,
        registry: &mut Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let publication = (ends.publisher.clone(), Role::Publisher, ends.topic.clone());
        let subscription = (
            ends.subscriber.clone(),
            Role::Subscriber,
            ends.topic.clone(),
        );
        let is_first_sign = !self.registrations.contains(&publication);
        self.publishers
            .note_link(&ends.topic, is_first_sign, emitter);
        let actor = master.actor_at(&ends.publisher, server.ip(), registry);
        self.presume(publication, &actor, registry, emitter);
        self.presume(subscription, &ends.actor, registry, emitter);
        if let Some(api) = registry.api_if_live(&ends.publisher) {
            (self.servers).insert(server, (ends.publisher.clone(), api.to_owned()));
        }
    }

    /// Whether it is new.
    fn note_registration(&mut self, registration: Registration) -> bool {
        if self.registrations.len().max(self.servers.len()) >= MAX_REMEMBERED {
            (self.registrations, self.servers) = Default::default();
        }
        self.registrations.insert(registration)
    }

    /// A registration that the capture has never shown is taken to be older, as a snapshot's would be.
    fn presume(
        &mut self,
        registration: Registration,
        actor: &Arc<Actor>,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        if self.note_registration(registration.clone()) && !registry.is_full() {
            let (node, role, key) = registration;
            registry.presume(
                &node,
                (role, key),
                Provenance::new(Origin::Initial, actor),
                emitter,
            );
        }
    }

    pub fn note_link_change(&mut self, change: &LinkChange, now: Time) {
        match change {
            LinkChange::Opened(ends, _) => {
                self.has_seen_link = true;
                self.closed.retain(|(_, it)| it.names() != ends.names());
            }
            LinkChange::Closed(ends) => self.closed.push_back((now, ends.clone())),
        }
    }

    /// Reports what is overdue by `time`, such as a link that closed for no visible reason.
    pub fn review(&mut self, time: Time, registry: &Registry, emitter: &mut Emitter<'_>) {
        while let Some((_, ends)) = self
            .closed
            .pop_front_if(|(at, _)| *at + UNREGISTER_TIMEOUT <= time)
        {
            let (publisher, topic, subscriber) = ends.names();
            if registry.is_live_publisher(publisher, topic)
                && registry.is_live_subscriber(subscriber, topic)
            {
                let reason = format!(
                    "{publisher} or {subscriber} may have died, which a capture does not show: their link on {topic} closed"
                );
                emitter.report_missed(Scope::Kind(EventKind::Unregister), reason);
            }
        }
        self.publishers.review(time, emitter);
    }

    pub fn finish(&mut self, registry: &Registry, master: &Master, emitter: &mut Emitter<'_>) {
        self.review(Time::MAX, registry, emitter);
        self.publishers.finish(emitter);
        let (scope, reason) = match self.has_seen_link {
            _ if master.was_found() => return,
            true => (Scope::Calls, "the capture holds no call to a ROS master"),
            false => (
                Scope::Everything,
                "the capture holds no ROS handshake, no call to a master and no ROS 2 discovery",
            ),
        };
        emitter.open_gap(scope, reason.to_owned());
    }
}
