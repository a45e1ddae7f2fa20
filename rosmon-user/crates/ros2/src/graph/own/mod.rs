//! What a participant of rosmon's own sends. Whoever owns it reads the replies.
//!
//! The graph has one that is no node. It asks for discovery data, which is read from the capture
//! like any other packet. The node that handlers speak by has another.

mod calling;
mod history;
mod retry;
mod samples;

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddrV4};

use rosmon_event::Time;

pub use self::history::{History, Terms};
pub use self::retry::Retry;
pub use self::samples::{VENDOR, Wanted};
use super::domains::multicast_port;
use super::requests::Request;
use crate::rtps::announcements::{
    ANNOUNCES_PUBLICATIONS, ANNOUNCES_SUBSCRIPTIONS, Locators, ParticipantData,
};
use crate::rtps::builder::{Builder, Change};
use crate::rtps::{EntityId, Guid, GuidPrefix, Number, Vendor};

const DISCOVERY_GROUP: Ipv4Addr = Ipv4Addr::new(239, 255, 0, 1);
/// How often it calls into the dark, in case a datagram is lost.
const OPENING_CALLS: u8 = 3;
/// Fast DDS keeps no more of a participant's.
const MAX_ADDRESSES: usize = 4;
/// No DDS listens below this, so a stranger can't aim rosmon at a system's service.
const LOWEST_PORT: u16 = 1024;
/// Starts each of its entity ids, so that the filter passes the acknowledgements to its writers.
const OWN_KEY: u8 = 0xfe;
const READER_KIND: u8 = 0x04;
const WRITER_KIND: u8 = 0x03;
const DETECTS_PUBLICATIONS: u32 = 1 << 3;
const DETECTS_SUBSCRIPTIONS: u32 = 1 << 5;

/// Its reader of `ros_discovery_info`.
pub const NODES_READER: EntityId = EntityId([OWN_KEY, 0, 1, READER_KIND]);

/// How another participant is reached.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub prefix: GuidPrefix,
    pub vendor: Vendor,
    /// Only this address is ever sent to, whatever its locators say.
    pub address: Ipv4Addr,
    discovery_port: u16,
    data_port: u16,
    pub builtin_endpoints: u32,
}

impl Contact {
    /// `None` for one that rosmon can't talk to.
    pub fn of(data: &ParticipantData, vendor: Vendor, address: Ipv4Addr) -> Option<Self> {
        let discovery_port = port_at(&data.discovery, address).filter(|_| !data.is_secure)?;
        Some(Self {
            prefix: data.prefix,
            vendor,
            address,
            discovery_port,
            data_port: port_at(&data.data, address).unwrap_or(discovery_port),
            builtin_endpoints: data.builtin_endpoints,
        })
    }
}

/// A participant's writers of discovery data, each with rosmon's reader for it.
pub fn announcers(
    prefix: GuidPrefix,
    builtin_endpoints: u32,
) -> impl Iterator<Item = (Guid, EntityId)> {
    [
        (
            ANNOUNCES_PUBLICATIONS,
            EntityId::PUBLICATIONS_WRITER,
            EntityId::PUBLICATIONS_READER,
        ),
        (
            ANNOUNCES_SUBSCRIPTIONS,
            EntityId::SUBSCRIPTIONS_WRITER,
            EntityId::SUBSCRIPTIONS_READER,
        ),
    ]
    .into_iter()
    .filter(move |(bit, ..)| builtin_endpoints & bit != 0)
    .map(move |(_, writer, reader)| (prefix.with(writer), reader))
}

struct Peer {
    contact: Contact,
    hello: Retry,
}

pub struct OwnParticipant {
    pub prefix: GuidPrefix,
    pub port: u16,
    pub domain: u32,
    is_node: bool,
    peers: BTreeMap<GuidPrefix, Peer>,
    writers: BTreeMap<EntityId, History>,
    /// The number of each endpoint's announcement.
    announced: BTreeMap<EntityId, Number>,
    last_entity: u16,
    /// Of heartbeats and acknowledgements, which must rise.
    count: u32,
    /// Where participants may be that have not been heard, and how often they are yet to be called.
    unheard: Vec<SocketAddrV4>,
    opening_calls: u8,
    opening: Retry,
    /// Since the last review.
    pub has_new_peers: bool,
}

/// The port of the locator at this address, or else of the first.
pub fn port_at(locators: &Locators, address: Ipv4Addr) -> Option<u16> {
    let best = locators.unicast().min_by_key(|it| *it.ip() != address)?;
    Some(best.port()).filter(|it| *it >= LOWEST_PORT)
}

fn announcer_of(entity: EntityId) -> EntityId {
    match entity.0[3] {
        READER_KIND => EntityId::SUBSCRIPTIONS_WRITER,
        _ => EntityId::PUBLICATIONS_WRITER,
    }
}

impl OwnParticipant {
    /// It knows nobody, and has no endpoint yet.
    pub fn new(prefix: GuidPrefix, port: u16, domain: u32, is_node: bool) -> Self {
        let announcers = [
            EntityId::PUBLICATIONS_WRITER,
            EntityId::SUBSCRIPTIONS_WRITER,
        ];
        Self {
            prefix,
            port,
            domain,
            is_node,
            peers: BTreeMap::new(),
            writers: announcers.map(|it| (it, History::default())).into(),
            announced: BTreeMap::new(),
            last_entity: 0,
            count: 0,
            unheard: Vec::new(),
            opening_calls: 0,
            opening: Retry::default(),
            has_new_peers: false,
        }
    }

    /// The graph's. `local_ports` are those of this host's participants.
    pub fn join(
        prefix: GuidPrefix,
        port: u16,
        domain: u32,
        local_ports: impl Iterator<Item = u16>,
    ) -> Self {
        let mut own = Self::new(prefix, port, domain, false);
        own.call_out(local_ports);
        own.add_reader(Wanted::nodes());
        own
    }

    /// Asks those at these ports of this host, and the domain's group, to show themselves.
    pub fn call_out(&mut self, local_ports: impl Iterator<Item = u16>) {
        let local = local_ports.map(|port| SocketAddrV4::new(Ipv4Addr::LOCALHOST, port));
        let group = SocketAddrV4::new(DISCOVERY_GROUP, multicast_port(self.domain));
        (self.unheard, self.opening_calls) = (local.chain([group]).collect(), OPENING_CALLS);
    }

    pub fn is_calling_out(&self) -> bool {
        self.opening_calls > 0
    }

    pub fn contacts(&self) -> impl Iterator<Item = Contact> {
        self.peers.values().map(|it| it.contact)
    }

    /// How another of rosmon's participants reaches this one.
    pub fn as_contact(&self) -> Contact {
        Contact {
            prefix: self.prefix,
            vendor: VENDOR,
            address: Ipv4Addr::LOCALHOST,
            discovery_port: self.port,
            data_port: self.port,
            builtin_endpoints: DETECTS_PUBLICATIONS
                | DETECTS_SUBSCRIPTIONS
                | ANNOUNCES_SUBSCRIPTIONS,
        }
    }

    pub fn add_peer(&mut self, contact: Contact) {
        let hello = Retry::default();
        self.peers.insert(contact.prefix, Peer { contact, hello });
        self.has_new_peers = true;
        for (bit, writer, reader) in [
            (
                DETECTS_PUBLICATIONS,
                EntityId::PUBLICATIONS_WRITER,
                EntityId::PUBLICATIONS_READER,
            ),
            (
                DETECTS_SUBSCRIPTIONS,
                EntityId::SUBSCRIPTIONS_WRITER,
                EntityId::SUBSCRIPTIONS_READER,
            ),
        ] {
            if contact.builtin_endpoints & bit != 0 {
                (self.history(writer))
                    .add_reader(contact.prefix.with(reader), Terms::everything(None));
            }
        }
    }

    pub fn remove_peer(&mut self, prefix: GuidPrefix) {
        self.has_new_peers |= self.peers.remove(&prefix).is_some();
        self.remove_readers(|it| it.prefix == prefix);
    }

    pub fn remove_readers(&mut self, is_gone: impl Fn(Guid) -> bool) {
        (self.writers.values_mut()).for_each(|it| it.remove_readers(&is_gone));
    }

    /// `None` for a participant that it does not talk to.
    pub fn contact(&self, prefix: GuidPrefix) -> Option<Contact> {
        Some(self.peers.get(&prefix)?.contact)
    }

    pub fn vendor_of(&self, prefix: GuidPrefix) -> Option<Vendor> {
        Some(self.contact(prefix)?.vendor)
    }

    pub fn history(&mut self, writer: EntityId) -> &mut History {
        self.writers.entry(writer).or_default()
    }

    fn add_endpoint(&mut self, kind: u8, wanted: Wanted<'_>) -> EntityId {
        self.last_entity = self.last_entity.wrapping_add(1);
        let [high, low] = self.last_entity.to_be_bytes();
        let entity = EntityId([OWN_KEY, high, low, kind]);
        let announcement = Change::Value(samples::endpoint(self.prefix.with(entity), wanted));
        let number = self.write(announcer_of(entity), announcement);
        self.announced.insert(entity, number);
        entity
    }

    pub fn add_reader(&mut self, wanted: Wanted<'_>) -> EntityId {
        self.add_endpoint(READER_KIND, wanted)
    }

    /// It sends only to the readers that are added to its history.
    pub fn add_writer(&mut self, wanted: Wanted<'_>) -> EntityId {
        self.add_endpoint(WRITER_KIND, wanted)
    }

    pub fn is_announced_to(&self, entity: EntityId, peer: GuidPrefix) -> bool {
        let announcer = self.writers.get(&announcer_of(entity));
        (announcer.zip(self.announced.get(&entity)))
            .is_some_and(|(it, number)| it.has_reached(peer, *number))
    }

    pub fn remove_endpoint(&mut self, entity: EntityId) {
        self.writers.remove(&entity);
        if let Some(number) = self.announced.remove(&entity)
            && let Some(announcer) = self.writers.get_mut(&announcer_of(entity))
        {
            announcer.withdraw(number);
            announcer.write(Change::End(self.prefix.with(entity)));
        }
    }

    pub fn write(&mut self, writer: EntityId, change: Change) -> Number {
        self.history(writer).write(change)
    }

    /// Has the peer answer, by a heartbeat that it must acknowledge.
    pub fn ping(&mut self, peer: GuidPrefix) {
        let announcer = self.history(EntityId::SUBSCRIPTIONS_WRITER);
        announcer.ask_again(peer.with(EntityId::SUBSCRIPTIONS_READER));
    }

    pub fn is_acknowledged(&self, writer: EntityId, by: GuidPrefix) -> bool {
        self.writers
            .get(&writer)
            .is_some_and(|it| it.has_reached(by, it.last))
    }

    pub fn note_acknack(&mut self, writer: EntityId, reader: Guid, base: Number) {
        if let Some(history) = self.writers.get_mut(&writer) {
            history.note_acknack(reader, base);
        }
    }

    pub fn next_count(&mut self) -> u32 {
        self.count = self.count.wrapping_add(1);
        self.count
    }

    pub fn message_to(&self, destination: GuidPrefix) -> Builder {
        Builder::new(VENDOR, self.prefix, destination)
    }

    /// `port` is the endpoint's own, if it has one.
    pub fn send(
        &self,
        to: Guid,
        port: Option<u16>,
        message: Builder,
        requests: &mut VecDeque<Request>,
    ) {
        send(&self.peers, to, port, message, requests);
    }

    fn of_itself(&self, number: Number, change: &Change) -> Vec<u8> {
        let message = self.message_to(GuidPrefix::ANY);
        let message = message.between(EntityId::PARTICIPANTS_READER, EntityId::PARTICIPANTS_WRITER);
        message.data(number, change).finish()
    }

    /// A peer is told only the address that is nearest to its own. That has the higher number, and so
    /// replaces the list that went to everyone.
    fn say_hello(&self, to: SocketAddrV4, local: &[Ipv4Addr], requests: &mut VecDeque<Request>) {
        let mut addresses = local.to_vec();
        let number = if to.ip().is_multicast() {
            addresses.sort_by_key(Ipv4Addr::is_loopback);
            addresses.truncate(
                local
                    .iter()
                    .filter(|it| !it.is_loopback())
                    .count()
                    .clamp(1, MAX_ADDRESSES),
            );
            1
        } else {
            addresses.retain(|it| it.is_loopback() == to.ip().is_loopback());
            addresses.sort_by_key(|it| it.to_bits() ^ to.ip().to_bits());
            addresses.truncate(1);
            2
        };
        let hello = Change::Value(samples::participant(
            self.prefix,
            self.domain,
            &addresses,
            self.port,
            self.is_node,
        ));
        let bytes = self.of_itself(number, &hello);
        requests.push_back(Request::Send { to, bytes });
    }

    /// Sends what is due, and says when more is.
    pub fn review(
        &mut self,
        now: Time,
        local: &[Ipv4Addr],
        requests: &mut VecDeque<Request>,
    ) -> Time {
        let (mut next, mut due) = (Time::MAX, Vec::new());
        if self.opening_calls > 0 && self.opening.take_turn(now) {
            self.opening_calls -= 1;
            due.clone_from(&self.unheard);
        }
        if self.opening_calls > 0 {
            next = self.opening.due();
        }
        let address =
            |peer: &Peer| SocketAddrV4::new(peer.contact.address, peer.contact.discovery_port);
        for peer in self.peers.values_mut() {
            due.extend(peer.hello.take_turn(now).then(|| address(peer)));
            next = next.min(peer.hello.due());
        }
        due.into_iter()
            .for_each(|to| self.say_hello(to, local, requests));
        if std::mem::take(&mut self.has_new_peers) {
            let bytes = self.of_itself(3, &Change::End(self.prefix.with(EntityId::PARTICIPANT)));
            let to = self.peers.values().map(address).collect();
            requests.push_back(Request::SendAtExit { to, bytes });
        }
        let (count, prefix) = (self.next_count(), self.prefix);
        for (&writer, history) in &mut self.writers {
            let begin = |reader: Guid| {
                Builder::new(VENDOR, prefix, reader.prefix).between(reader.entity, writer)
            };
            let send = |to, port, message| send(&self.peers, to, port, message, requests);
            next = next.min(history.review(now, count, begin, send));
        }
        next
    }
}

fn send(
    peers: &BTreeMap<GuidPrefix, Peer>,
    to: Guid,
    port: Option<u16>,
    message: Builder,
    requests: &mut VecDeque<Request>,
) {
    if let Some(peer) = peers.get(&to.prefix).map(|it| it.contact) {
        let usual = if to.entity.is_users() {
            peer.data_port
        } else {
            peer.discovery_port
        };
        requests.push_back(Request::Send {
            to: SocketAddrV4::new(peer.address, port.unwrap_or(usual)),
            bytes: message.finish(),
        });
    }
}
