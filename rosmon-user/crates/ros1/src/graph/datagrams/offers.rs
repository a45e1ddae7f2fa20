//! A UDPROS link's handshake, which travels inside `requestTopic` and its reply.

use std::net::SocketAddr;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_net::{Flow, Route};

use crate::graph::connections::Connections;
use crate::graph::requests::Owner;
use crate::graph::topics::handshake::Handshake;
use crate::tcpros::Header;
use crate::udpros::Offer;

const MAX_OFFERS: usize = 4096;
/// Of all offers together, with what each datagram costs to keep.
const MAX_HELD: usize = 64 << 20;
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct PendingOffer {
    /// The connection that carries the call.
    call: Flow,
    since: Time,
    pub offer: Offer,
    /// Whether the caller owns each API URI that has subscribed under its name.
    owners: Vec<(String, Owner)>,
    pub early: EarlyDatagrams,
}

/// A publisher may send before it replies.
#[derive(Default)]
pub struct EarlyDatagrams {
    pub datagrams: Vec<(Route, Vec<u8>)>,
    bytes: usize,
    /// Some may have gone by uncopied, or found no room.
    pub has_missed: bool,
}

impl PendingOffer {
    /// Of the link's entry, from the subscriber to the publisher.
    pub fn flow(&self) -> Flow {
        let subscriber = SocketAddr::new(self.call.source.ip(), self.offer.port);
        Flow::of_datagrams(self.call.destination.ip(), subscriber).reversed()
    }

    /// With the publisher's header from the reply.
    pub fn into_handshake(self, header: Vec<u8>) -> (Handshake, EarlyDatagrams) {
        let mut handshake = Handshake::default();
        handshake.request = Some(Ok(self.offer.header));
        handshake.answer = Some(Ok(Header::new(header)));
        handshake.owners = self.owners;
        (handshake, self.early)
    }
}

/// Those that await their replies.
#[derive(Default)]
pub struct Offers(Vec<PendingOffer>);

impl Offers {
    fn at(&mut self, port: u16) -> impl Iterator<Item = &mut PendingOffer> {
        self.0.iter_mut().filter(move |it| it.offer.port == port)
    }

    pub fn has(&self, port: u16) -> bool {
        self.0.iter().any(|it| it.offer.port == port)
    }

    /// Returns the eldest, if that had to make room.
    pub fn add(&mut self, call: Flow, offer: Offer, now: Time) -> Option<PendingOffer> {
        let eldest = (self.0.len() == MAX_OFFERS).then(|| self.0.remove(0));
        self.0.push(PendingOffer {
            call,
            since: now,
            offer,
            owners: Vec::new(),
            early: EarlyDatagrams::default(),
        });
        eldest
    }

    pub fn take(&mut self, call: Flow, port: u16) -> Option<PendingOffer> {
        let at = self
            .0
            .iter()
            .position(|it| it.call == call && it.offer.port == port)?;
        Some(self.0.remove(at))
    }

    /// Takes out those whose replies can no longer be read.
    pub fn expire(&mut self, connections: &Connections, now: Time) -> Vec<PendingOffer> {
        let is_over = |it: &mut PendingOffer| {
            it.since < now - REPLY_TIMEOUT || connections.find(&it.call).is_none()
        };
        self.0.extract_if(.., is_over).collect()
    }

    pub fn note_owner(&mut self, call: Flow, api: &str, owner: Owner) {
        for pending in self.0.iter_mut().filter(|it| it.call == call) {
            pending.owners.push((api.to_owned(), owner));
        }
    }

    pub fn note_unforeseen(&mut self, port: u16) {
        self.at(port).for_each(|it| it.early.has_missed = true);
    }

    pub fn hold(&mut self, route: Route, datagram: &[u8]) {
        let cost = datagram.len() + size_of::<(Route, Vec<u8>)>();
        let has_room = self.0.iter().map(|it| it.early.bytes).sum::<usize>() + cost <= MAX_HELD;
        let Some(PendingOffer { early, .. }) = self.at(route.destination.port()).last() else {
            return;
        };
        early.has_missed |= !has_room;
        if has_room {
            early.datagrams.push((route, datagram.to_vec()));
            early.bytes += cost;
        }
    }
}
