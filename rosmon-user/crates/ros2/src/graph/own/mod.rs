//! rosmon's own participant, which asks for discovery data. It is no node.
//!
//! It only writes. The replies are read from the capture, like any other packet.

mod history;
mod retry;
mod samples;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};

use rosmon_event::Time;

use self::history::History;
pub use self::retry::Retry;
pub use self::samples::Wanted;
use super::domains::multicast_port;
use super::emitter::Emitter;
use super::participants::Participant;
use super::requests::Request;
use crate::rtps::announcements::Locators;
use crate::rtps::builder::{Builder, Change};
use crate::rtps::names::{NODES_TOPIC, NODES_TYPE};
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

struct Peer {
    vendor: Vendor,
    /// Only this address is ever sent to, whatever its locators say.
    address: Ipv4Addr,
    discovery_port: u16,
    data_port: u16,
    hello: Retry,
}

pub struct OwnParticipant {
    pub prefix: GuidPrefix,
    pub port: u16,
    domain: u32,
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
    has_new_peers: bool,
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
    /// `local_ports` are those of this host's participants.
    pub fn join(
        prefix: GuidPrefix,
        port: u16,
        domain: u32,
        local_ports: impl Iterator<Item = u16>,
    ) -> Self {
        let local = local_ports.map(|port| SocketAddrV4::new(Ipv4Addr::LOCALHOST, port));
        let announcers = [
            EntityId::PUBLICATIONS_WRITER,
            EntityId::SUBSCRIPTIONS_WRITER,
        ];
        let mut own = Self {
            prefix,
            port,
            domain,
            peers: BTreeMap::new(),
            writers: announcers.map(|it| (it, History::default())).into(),
            announced: BTreeMap::new(),
            last_entity: 0,
            count: 0,
            unheard: Vec::from_iter(
                local.chain([SocketAddrV4::new(DISCOVERY_GROUP, multicast_port(domain))]),
            ),
            opening_calls: OPENING_CALLS,
            opening: Retry::default(),
            has_new_peers: false,
        };
        own.add_reader(Wanted {
            topic: NODES_TOPIC,
            dds_type: NODES_TYPE,
            is_reliable: true,
            is_durable: true,
        });
        own
    }

    pub fn add_peer(&mut self, participant: &Participant) -> Option<()> {
        let (data, address) = (&participant.data, participant.address);
        let discovery_port = port_at(&data.discovery, address).filter(|_| !data.is_secure)?;
        let peer = Peer {
            vendor: participant.vendor,
            address,
            discovery_port,
            data_port: port_at(&data.data, address).unwrap_or(discovery_port),
            hello: Retry::default(),
        };
        self.peers.insert(data.prefix, peer);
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
            if data.builtin_endpoints & bit != 0 {
                self.writers
                    .get_mut(&writer)?
                    .add_reader(data.prefix.with(reader), None);
            }
        }
        Some(())
    }

    pub fn remove_peer(&mut self, prefix: GuidPrefix) {
        self.has_new_peers |= self.peers.remove(&prefix).is_some();
        self.writers
            .values_mut()
            .for_each(|it| it.remove_readers(prefix));
    }

    /// `None` for a participant that it does not talk to.
    pub fn vendor_of(&self, prefix: GuidPrefix) -> Option<Vendor> {
        Some(self.peers.get(&prefix)?.vendor)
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

    /// It sends only to this reader, at this port.
    pub fn add_writer(&mut self, wanted: Wanted<'_>, reader: Guid, port: Option<u16>) -> EntityId {
        let entity = self.add_endpoint(WRITER_KIND, wanted);
        self.writers
            .entry(entity)
            .or_default()
            .add_reader(reader, port);
        entity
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
        self.writers.entry(writer).or_default().write(change)
    }

    /// Has the peer answer, by a heartbeat that it must acknowledge.
    pub fn ping(&mut self, peer: GuidPrefix) {
        let announcer = self
            .writers
            .entry(EntityId::SUBSCRIPTIONS_WRITER)
            .or_default();
        announcer.ask_again(peer.with(EntityId::SUBSCRIPTIONS_READER));
    }

    pub fn is_acknowledged(&self, writer: EntityId, by: GuidPrefix) -> bool {
        self.writers
            .get(&writer)
            .is_some_and(|it| it.is_acknowledged(by))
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
        Builder::new(samples::VENDOR, self.prefix, destination)
    }

    /// `port` is the endpoint's own, if it has one.
    pub fn send(&self, to: Guid, port: Option<u16>, message: Builder, emitter: &mut Emitter<'_>) {
        send(&self.peers, to, port, message, emitter);
    }

    fn of_itself(&self, number: Number, change: &Change) -> Vec<u8> {
        let message = self.message_to(GuidPrefix::ANY);
        let message = message.between(EntityId::PARTICIPANTS_READER, EntityId::PARTICIPANTS_WRITER);
        message.data(number, change).finish()
    }

    /// A peer is told only the address that is nearest to its own. That has the higher number, and so
    /// replaces the list that went to everyone.
    fn say_hello(&self, to: SocketAddrV4, local: &[Ipv4Addr], emitter: &mut Emitter<'_>) {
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
        ));
        let bytes = self.of_itself(number, &hello);
        emitter.request(Request::Send { to, bytes });
    }

    /// Sends what is due, and says when more is.
    pub fn review(&mut self, local: &[Ipv4Addr], emitter: &mut Emitter<'_>) -> Time {
        let (now, mut next, mut due) = (emitter.now, Time::MAX, Vec::new());
        if self.opening_calls > 0 && self.opening.take_turn(now) {
            self.opening_calls -= 1;
            due.clone_from(&self.unheard);
        }
        if self.opening_calls > 0 {
            next = self.opening.due();
        }
        let address = |peer: &Peer| SocketAddrV4::new(peer.address, peer.discovery_port);
        for peer in self.peers.values_mut() {
            due.extend(peer.hello.take_turn(now).then(|| address(peer)));
            next = next.min(peer.hello.due());
        }
        due.into_iter()
            .for_each(|to| self.say_hello(to, local, emitter));
        if std::mem::take(&mut self.has_new_peers) {
            let bytes = self.of_itself(3, &Change::End(self.prefix.with(EntityId::PARTICIPANT)));
            let to = self.peers.values().map(address).collect();
            emitter.request(Request::SendAtExit { to, bytes });
        }
        let (count, prefix) = (self.next_count(), self.prefix);
        for (&writer, history) in &mut self.writers {
            let begin = |reader: Guid| {
                Builder::new(samples::VENDOR, prefix, reader.prefix).between(reader.entity, writer)
            };
            let send = |to, port, message| send(&self.peers, to, port, message, emitter);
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
    emitter: &mut Emitter<'_>,
) {
    if let Some(peer) = peers.get(&to.prefix) {
        let usual = if to.entity.is_users() {
            peer.data_port
        } else {
            peer.discovery_port
        };
        emitter.request(Request::Send {
            to: SocketAddrV4::new(peer.address, port.unwrap_or(usual)),
            bytes: message.finish(),
        });
    }
}
