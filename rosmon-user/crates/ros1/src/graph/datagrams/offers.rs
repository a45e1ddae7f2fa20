//! A UDPROS link's handshake, which travels inside `requestTopic` and its reply.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use rosmon_event::{EventKind, Name, Scope, Time};
use rosmon_net::{Flow, Route};

use crate::api::wire_name;
use crate::graph::handshake::Handshake;
use crate::graph::taps::{Purpose, Tap, TapId};
use crate::graph::{Graph, Owner, Request};
use crate::tcpros::Header;
use crate::udpros::{Acceptance, Offer, Reassembler};
use crate::xmlrpc::Reply;

const MAX_OFFERS: usize = 4096;
/// Of all offers together, with what each datagram costs to keep.
const MAX_HELD: usize = 64 << 20;
const ANSWER_PATIENCE: Duration = Duration::from_secs(60);

pub struct Pending {
    /// The connection that carries the call.
    call: Flow,
    since: Time,
    topic: Name,
    offer: Offer,
    /// Whether the caller owns each API URI that has subscribed under its name.
    owners: Vec<(String, Owner)>,
    /// A publisher may send before it replies.
    held: Vec<(Route, Vec<u8>)>,
    held_bytes: usize,
    /// Datagrams may have gone by uncopied, or found no room.
    has_missed: bool,
}

#[derive(Default)]
pub struct Offers(Vec<Pending>);

impl Offers {
    fn at(&mut self, port: u16) -> impl Iterator<Item = &mut Pending> {
        self.0.iter_mut().filter(move |it| it.offer.port == port)
    }

    pub fn has(&self, port: u16) -> bool {
        self.0.iter().any(|it| it.offer.port == port)
    }

    pub fn note_owner(&mut self, call: Flow, api: &str, owner: Owner) {
        for pending in self.0.iter_mut().filter(|it| it.call == call) {
            pending.owners.push((api.to_owned(), owner));
        }
    }

    pub fn note_unforeseen(&mut self, port: u16) {
        self.at(port).for_each(|pending| pending.has_missed = true);
    }

    pub(super) fn hold(&mut self, route: Route, datagram: &[u8]) {
        let cost = datagram.len() + size_of::<(Route, Vec<u8>)>();
        let has_room = self.0.iter().map(|it| it.held_bytes).sum::<usize>() + cost <= MAX_HELD;
        let Some(pending) = self.at(route.destination.port()).last() else {
            return;
        };
        pending.has_missed |= !has_room;
        if has_room {
            pending.held.push((route, datagram.to_vec()));
            pending.held_bytes += cost;
        }
    }
}

impl Graph<'_> {
    pub(in crate::graph) fn hear_offer(&mut self, call: TapId, offer: Offer) {
        let name = |key| wire_name(&offer.header.get(key).unwrap_or_default());
        let (subscriber, topic) = (name("callerid"), name("topic"));
        self.question_subscriber(call, &subscriber, &topic);
        if self.types.demand(&topic).is_some() {
            let anywhere = SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, offer.port);
            self.outlet.request(Request::NameInbox(anywhere));
        }
        if self.datagrams.offers.0.len() == MAX_OFFERS {
            let eldest = self.datagrams.offers.0.remove(0);
            self.abandon_offer(&eldest);
        }
        self.datagrams.offers.0.push(Pending {
            call: self.taps[call].flow,
            since: self.outlet.now,
            topic,
            offer,
            owners: Vec::new(),
            held: Vec::new(),
            held_bytes: 0,
            has_missed: false,
        });
    }

    pub(in crate::graph) fn settle_offer(&mut self, call: TapId, port: u16, reply: Option<&Reply>) {
        let (offers, flow) = (&mut self.datagrams.offers.0, self.taps[call].flow);
        let Some(at) = offers
            .iter()
            .position(|it| it.call == flow && it.offer.port == port)
        else {
            return;
        };
        let pending = offers.remove(at);
        if let Some(acceptance) = reply.and_then(Acceptance::parse) {
            self.open_datagram_link(call, pending, acceptance);
        }
        self.release_port(port);
    }

    fn open_datagram_link(
        &mut self,
        call: TapId,
        pending: Pending,
        acceptance: Acceptance,
    ) -> Option<()> {
        let caller = self.taps[call].caller.clone();
        let subscriber = SocketAddr::new(pending.call.source.ip(), pending.offer.port);
        let flow = Flow::of_datagrams(pending.call.destination.ip(), subscriber).reversed();
        // A subscriber opens a port for each link, so an earlier link there is over.
        if let Some((earlier, _)) = self.taps.find(&flow) {
            self.close(earlier);
        }
        let id = self.insert(Tap {
            caller,
            ..Tap::joined(flow, Purpose::Skipped, self.outlet.now)
        })?;
        let mut handshake = Handshake::default();
        handshake.request = Some(Ok(pending.offer.header));
        handshake.answer = Some(Ok(Header::new(acceptance.header)));
        handshake.owners = pending.owners;
        self.conclude_handshake(id, handshake);
        let is_watched = self.taps[id].link().is_some();
        self.follow_datagrams(id, Some(acceptance.connection), Reassembler::at_start());
        for (route, datagram) in &pending.held {
            self.take_datagram(*route, datagram, true);
        }
        if is_watched
            && pending.has_missed
            && let Some(link) = self.taps[id].link_mut()
        {
            link.state.lose_sight(
                "its first UDPROS datagrams may have gone unseen",
                &mut self.outlet,
            );
        }
        Some(())
    }

    /// Those whose replies can no longer be read.
    pub(super) fn expire_offers(&mut self) {
        let (taps, stale) = (&self.taps, self.outlet.now - ANSWER_PATIENCE);
        let is_over = |it: &mut Pending| it.since < stale || taps.find(&it.call).is_none();
        let over: Vec<_> = self.datagrams.offers.0.extract_if(.., is_over).collect();
        over.iter().for_each(|pending| self.abandon_offer(pending));
    }

    /// If there is a link all the same, a survey finds it.
    fn abandon_offer(&mut self, pending: &Pending) {
        self.release_port(pending.offer.port);
        if self.types.demand(&pending.topic).is_some() || self.wants_connections(&pending.topic) {
            self.surveys.want([pending.topic.clone()]);
        }
        if !pending.held.is_empty() {
            let reason = format!(
                "the reply to a request for {} by UDPROS was not seen",
                pending.topic
            );
            self.outlet
                .report_missed(Scope::Kind(EventKind::Connect), reason);
        }
    }
}
