//! A ROS 2 node that publishes and calls services. Datagrams go in, and requests to send come out.

mod outlet;
mod receiving;

use std::collections::{BTreeMap, VecDeque};
use std::net::Ipv4Addr;

use rosmon_event::{Name, Time};

use self::outlet::Endpoints;
pub use self::outlet::{Audience, Outlet, Reply};
use crate::graph::domains::multicast_port;
use crate::graph::feeds::Feeds;
use crate::graph::own::{OwnParticipant, Terms, VENDOR, Wanted, announcers, port_at};
use crate::graph::{Contact, Request};
use crate::rtps::announcements::EndpointData;
use crate::rtps::builder::{Change, Writer};
use crate::rtps::names::NODES_TOPIC;
use crate::rtps::{EntityId, Guid, GuidPrefix};

/// How many of this host's participants a node that must find its peers by itself calls.
const LOCAL_PARTICIPANTS: u16 = 64;

pub struct Node {
    name: Name,
    own: OwnParticipant,
    feeds: Feeds,
    /// It takes whoever answers for a peer, since no graph lists them.
    is_alone: bool,
    /// The peers', each with whether it writes.
    endpoints: BTreeMap<Guid, (EndpointData, bool)>,
    /// By their writers.
    outlets: BTreeMap<EntityId, Endpoints>,
    list_writer: EntityId,
    /// Only `Send` and `SendAtExit`.
    pub requests: VecDeque<Request>,
    pub replies: Vec<Reply>,
}

impl Node {
    /// `port` is that of the socket whose datagrams it is given. The name has no namespace.
    pub fn new(name: Name, prefix: GuidPrefix, port: u16, domain: u32) -> Self {
        let mut own = OwnParticipant::new(prefix, port, domain, true);
        let mut node = Self {
            name,
            list_writer: own.add_writer(Wanted::nodes()),
            own,
            feeds: Feeds::default(),
            is_alone: false,
            endpoints: BTreeMap::new(),
            outlets: BTreeMap::new(),
            requests: VecDeque::new(),
            replies: Vec::new(),
        };
        node.list_itself();
        node
    }

    /// In place of `set_peers`.
    pub fn seek_peers(&mut self) {
        let first = multicast_port(self.own.domain).saturating_add(10);
        let ports = (0..LOCAL_PARTICIPANTS).filter_map(|it| first.checked_add(2 * it));
        self.own.call_out(ports);
        self.is_alone = true;
    }

    pub fn set_peers(&mut self, contacts: &[Contact]) {
        let listed = BTreeMap::from_iter(contacts.iter().map(|it| (it.prefix, *it)));
        for known in Vec::from_iter(self.own.contacts()) {
            if !listed.contains_key(&known.prefix) {
                self.part(known.prefix);
            }
        }
        listed.into_values().for_each(|it| self.meet(it));
    }

    fn meet(&mut self, contact: Contact) {
        if contact.prefix != self.own.prefix && self.own.contact(contact.prefix).is_none() {
            self.own.add_peer(contact);
            for (writer, reader) in announcers(contact.prefix, contact.builtin_endpoints) {
                self.feeds.add(writer, reader, None);
            }
        }
    }

    fn part(&mut self, prefix: GuidPrefix) {
        self.own.remove_peer(prefix);
        self.feeds.remove_participant(prefix);
        self.endpoints.retain(|guid, _| guid.prefix != prefix);
    }

    /// Links a peer's endpoint with each of its own that it fits.
    fn link(&mut self, guid: Guid) -> Option<()> {
        let ((peer, is_writer), contact) =
            (self.endpoints.get(&guid)?, self.own.contact(guid.prefix)?);
        let port = port_at(&peer.locators, contact.address);
        let terms = |backlog: bool| Terms {
            port,
            is_reliable: peer.qos.is_reliable,
            backlog: (backlog && peer.qos.durability > 0).into(),
        };
        // Humble, which sends no hashes, has longer ids and could not read the list.
        if !is_writer
            && peer.topic == NODES_TOPIC
            && (peer.type_hash.is_some() || contact.vendor == VENDOR)
        {
            self.own
                .history(self.list_writer)
                .add_reader(guid, terms(true));
        }
        for (&writer, own) in &self.outlets {
            if !is_writer && own.is_read_by(peer) {
                self.own
                    .history(writer)
                    .add_reader(guid, terms(own.outlet.is_latched));
            } else if let Some(reader) = own
                .reader_of(peer)
                .filter(|_| *is_writer && !self.feeds.contains(guid))
            {
                self.feeds.add(guid, reader, port);
            }
        }
        Some(())
    }

    /// Publishes `ros_discovery_info`.
    fn list_itself(&mut self) {
        let (prefix, mut list) = (self.own.prefix, Writer::sample());
        list.guid(prefix.with(EntityId::PARTICIPANT)).u32(1);
        list.string("/").string(&self.name.as_str()[1..]);
        let readers = Vec::from_iter(self.outlets.values().filter_map(|it| it.reader));
        for entities in [readers, self.outlets.keys().copied().collect()] {
            list.u32(entities.len() as u32);
            entities
                .into_iter()
                .for_each(|it| _ = list.guid(prefix.with(it)));
        }
        self.own
            .write(self.list_writer, Change::Value(list.finish()));
        self.own.history(self.list_writer).keep_last(1);
    }

    /// Whether it knows the endpoints of each peer.
    pub fn has_discovered(&self) -> bool {
        let mut all =
            (self.own.contacts()).flat_map(|it| announcers(it.prefix, it.builtin_endpoints));
        !self.own.is_calling_out() && all.all(|(writer, _)| self.feeds.is_complete(writer))
    }

    /// Sends what is due, and says when more is.
    pub fn review(&mut self, now: Time, local: &[Ipv4Addr]) -> Time {
        self.feeds.sweep(now);
        let sending = self.own.review(now, local, &mut self.requests);
        sending.min(self.feeds.review(&mut self.own, now, &mut self.requests))
    }
}
