//! UDPROS links. Each is a link like any other, whose stream comes from a reassembler.

mod link;
mod offers;
mod polling;
mod receiving;
mod silence;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use foldhash::HashMap;
use rosmon_event::{EventKind, Name, Scope};
use rosmon_net::{Flow, UdpReader};

use self::link::{DatagramLink, End, deliver};
use self::offers::{Offers, PendingOffer};
use self::polling::Polling;
use super::connections::Connections;
use super::emitter::Emitter;
use super::link_id::LinkId;
use super::master::Master;
use super::registry::Registry;
use super::requests::{Request, SurveyedLink, SurveyedPublication};
use super::surveys::queue::SurveyQueue;
use super::topics::feeds::Feeds;
use crate::udpros::{Loss, Offer, Reassembler};

/// A publisher that has left its topic may still have a backlog to send.
const DRAINED_AFTER: Duration = Duration::from_millis(200);
/// How long the rest of a message may take.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Datagrams {
    reader: UdpReader,
    pub offers: Offers,
    /// By the subscriber's port, which only those on different hosts can share.
    links: HashMap<u16, Vec<DatagramLink>>,
}

fn any_address(port: u16) -> SocketAddrV4 {
    SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, port)
}

impl Datagrams {
    fn at(&self, port: u16) -> impl Iterator<Item = &DatagramLink> {
        self.links.get(&port).into_iter().flatten()
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut DatagramLink> {
        self.links.values_mut().flatten()
    }

    fn find(&mut self, port: u16, id: LinkId) -> Option<&mut DatagramLink> {
        self.links.get_mut(&port)?.iter_mut().find(|it| it.id == id)
    }

    /// A subscriber has offered a port, in a call on this connection.
    pub fn take_offer(
        &mut self,
        call: Flow,
        offer: Offer,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) {
        if emitter.watches(&offer.topic()) {
            emitter.request(Request::NameInbox(any_address(offer.port)));
        }
        if let Some(eldest) = self.offers.add(call, offer, emitter.now) {
            self.abandon_offer(&eldest, surveys, emitter);
        }
    }

    /// If there is a link all the same, a survey finds it.
    fn abandon_offer(
        &mut self,
        pending: &PendingOffer,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) {
        let topic = pending.offer.topic();
        self.release_port(pending.offer.port, emitter);
        if !pending.early.datagrams.is_empty() {
            let reason = format!("the reply to a request for {topic} by UDPROS was not seen");
            emitter.report_missed(Scope::Kind(EventKind::Connect), reason);
        }
        if emitter.watches(&topic) || emitter.wants_connections(&topic) {
            surveys.want(topic);
        }
    }

    /// Takes up an entry whose link has been started, or only announced. `connection` is the id in
    /// its datagrams, if its handshake was seen.
    pub fn follow(
        &mut self,
        id: LinkId,
        connection: Option<u32>,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let entry = &connections[id];
        let Some((publisher, topic, subscriber)) = entry.link_names() else {
            return connections.close(id, emitter);
        };
        let (topic, is_remote) = (topic.clone(), !master.is_local(entry.flow.destination.ip()));
        let link = DatagramLink {
            id,
            flow: entry.flow,
            publisher: End::new(publisher),
            subscriber: End::new(subscriber),
            topic: topic.clone(),
            is_watched: entry.link().is_some(),
            connection,
            route: None,
            reassembler: connection.map_or(Reassembler::joining(), |_| Reassembler::at_start()),
            awaits_fragments: false,
            polling: Polling::new(is_remote, connection.is_some(), emitter.now),
            lacks_last_messages: false,
        };
        self.links
            .entry(link.flow.source.port())
            .or_default()
            .push(link);
        self.end_abandoned(&topic, connections, registry, emitter);
    }

    /// The flow under which a link that a survey found is known already, or else that flow itself.
    pub fn usual_flow(&self, flow: Flow, found: &SurveyedPublication) -> Flow {
        let mut links = self.at(flow.destination.port());
        let same = links.find(|it| it.publisher.node == found.node && it.topic == found.topic);
        (same.filter(|_| flow.is_of_datagrams())).map_or(flow, |it| it.flow.reversed())
    }

    /// Follows a link that a survey found, if it is a UDPROS link.
    pub fn join(
        &mut self,
        id: LinkId,
        found: &SurveyedLink,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let entry = &mut connections[id];
        if !entry.is_udp() {
            return;
        }
        let port = entry.flow.source.port();
        if let Some(link) = entry.link_mut() {
            let is_held = found.holder.as_ref().is_some_and(|it| it.pid().is_some());
            link.state.is_received &= !found.is_half_closed || is_held;
            emitter.request(Request::NameInbox(any_address(port)));
        }
        self.follow(id, None, connections, registry, master, emitter);
    }

    /// For a link whose topic is no longer watched.
    pub fn stop_watching(
        &mut self,
        id: LinkId,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        if let Some(entry) = connections.get(id).filter(|it| it.is_udp()) {
            self.forget(id, entry.flow, emitter);
            self.follow(id, None, connections, registry, master, emitter);
        }
    }

    /// For any connection that has closed.
    pub fn forget(&mut self, id: LinkId, flow: Flow, emitter: &mut Emitter<'_>) {
        let port = flow.source.port();
        let Some(links) = self.links.get_mut(&port).filter(|_| flow.is_of_datagrams()) else {
            return;
        };
        for route in links
            .extract_if(.., |it| it.id == id)
            .filter_map(|it| it.route)
        {
            emitter.request(Request::ForgetInbox(route.destination));
        }
        if links.is_empty() {
            self.links.remove(&port);
        }
        self.release_port(port, emitter);
    }

    /// Stops the filter from looking for first datagrams to a port, unless some are still awaited.
    pub fn release_port(&self, port: u16, emitter: &mut Emitter<'_>) {
        let is_awaited = self.at(port).any(|it| it.is_watched && it.route.is_none());
        if !is_awaited && !self.offers.has(port) {
            emitter.request(Request::ForgetInbox(any_address(port)));
        }
    }

    /// After a change in who publishes the topic or subscribes to it.
    pub fn end_abandoned(
        &mut self,
        topic: &Name,
        connections: &mut Connections,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        for link in self.all_mut().filter(|it| it.topic == *topic) {
            let (publisher, subscriber) = (&mut link.publisher, &mut link.subscriber);
            publisher.note(registry.is_live_publisher(&publisher.node, topic));
            subscriber.note(registry.is_live_subscriber(&subscriber.node, topic));
            if subscriber.has_left || (publisher.has_left && !link.is_watched) {
                connections.close(link.id, emitter);
            }
        }
    }

    pub fn sweep(
        &mut self,
        connections: &mut Connections,
        feeds: &mut Feeds,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) {
        for pending in self.offers.expire(connections, emitter.now) {
            self.abandon_offer(&pending, surveys, emitter);
        }
        for link in self.all_mut() {
            let last_active = connections
                .get(link.id)
                .map_or(emitter.now, |it| it.last_active);
            let idle = emitter.now.since(last_active);
            if !link.is_inside_message() {
                if link.publisher.has_left && idle >= DRAINED_AFTER {
                    connections.close(link.id, emitter);
                }
            } else if idle >= MESSAGE_TIMEOUT {
                link.awaits_fragments = false;
                deliver(
                    link.id,
                    link.reassembler.give_up(Loss::Lost),
                    connections,
                    feeds,
                    emitter,
                );
            }
        }
    }
}
