//! UDPROS links. Each is a tap like any other link, whose stream comes from a reassembler.

mod offers;
mod polling;
mod silence;

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use foldhash::HashMap;
use rosmon_event::{Name, Time};
use rosmon_net::{Arrival, Chunk, Flow, Route, UdpReader};

use self::offers::Offers;
use self::polling::Polling;
use super::taps::TapId;
use super::{Graph, Request, SurveyedLink};
use crate::api::Role;
use crate::udpros::{Loss, Piece, Reassembler, connection_of, opens_message};

/// A publisher that has left its topic may still have a backlog to send.
const DRAINED_AFTER: Duration = Duration::from_millis(200);
/// How long the rest of a message may take.
const REST_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Datagrams {
    reader: UdpReader,
    pub offers: Offers,
    /// By the subscriber's port, which only those on different hosts can share.
    links: HashMap<u16, Vec<DatagramLink>>,
}

struct DatagramLink {
    id: TapId,
    publisher: End,
    subscriber: End,
    topic: Name,
    is_watched: bool,
    /// `None` on a link joined late, until its first datagram.
    connection: Option<u32>,
    /// As its first datagram showed it.
    route: Option<Route>,
    reassembler: Reassembler,
    awaits_fragments: bool,
    polling: Polling,
    /// The last poll showed messages that never came.
    lacks_last_messages: bool,
}

/// UDP has no FIN, so a link lasts until one of its nodes leaves the topic.
struct End {
    node: Name,
    was_listed: bool,
    has_left: bool,
}

impl End {
    fn new(node: &Name) -> Self {
        Self {
            node: node.clone(),
            was_listed: false,
            has_left: false,
        }
    }

    fn note(&mut self, is_listed: bool) {
        self.has_left |= self.was_listed && !is_listed;
        self.was_listed = is_listed;
    }
}

impl Datagrams {
    fn at(&self, port: u16) -> impl Iterator<Item = &DatagramLink> {
        self.links.get(&port).into_iter().flatten()
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut DatagramLink> {
        self.links.values_mut().flatten()
    }

    fn find(&mut self, port: u16, id: TapId) -> Option<&mut DatagramLink> {
        self.links
            .get_mut(&port)?
            .iter_mut()
            .find(|link| link.id == id)
    }
}

impl Graph<'_> {
    /// A packet that is no TCP segment, from its IP header on.
    pub fn other_packet(&mut self, time: Time, packet: &[u8]) {
        self.advance(time);
        match self.datagrams.reader.push(self.outlet.now, packet) {
            Some(Arrival::Datagram(route, datagram)) => self.take_datagram(route, &datagram, true),
            Some(Arrival::Begun(route, start)) => self.take_datagram(route, start, false),
            Some(Arrival::Refused(route)) => {
                let mut links = self.datagrams.at(route.destination.port());
                let refused = links
                    .find(|link| link.route == Some(route))
                    .map(|link| link.id);
                drop(links);
                refused.into_iter().for_each(|id| self.close(id));
            }
            None => {}
        }
    }

    /// Takes up a tap whose link has been started, or only announced.
    fn follow_datagrams(&mut self, id: TapId, connection: Option<u32>, reassembler: Reassembler) {
        let tap = &self.taps[id];
        let (publisher, topic, subscriber) = match (tap.link().map(|link| &link.state), &tap.ends) {
            (Some(link), _) => (&link.publisher, &link.topic, &link.subscriber),
            (_, Some(ends)) => (&ends.publisher, &ends.topic, &ends.subscriber),
            (None, None) => return self.close(id),
        };
        let topic = topic.clone();
        let link = DatagramLink {
            id,
            publisher: End::new(publisher),
            subscriber: End::new(subscriber),
            topic: topic.clone(),
            is_watched: tap.link().is_some(),
            connection,
            route: None,
            reassembler,
            awaits_fragments: false,
            lacks_last_messages: false,
            polling: Polling::new(
                !self.master.is_local(tap.flow.destination.ip()),
                connection.is_some(),
                self.outlet.now,
            ),
        };
        self.datagrams
            .links
            .entry(tap.flow.source.port())
            .or_default()
            .push(link);
        self.end_datagram_links(&topic);
    }

    /// The flow under which a link that a survey found is known already, or else that flow itself.
    pub(super) fn usual_flow(&self, flow: Flow, publisher: &Name, topic: &Name) -> Flow {
        let mut links = self.datagrams.at(flow.destination.port());
        let same = links.find(|link| link.publisher.node == *publisher && link.topic == *topic);
        same.filter(|_| flow.is_of_datagrams())
            .map_or(flow, |link| self.taps[link.id].flow.reversed())
    }

    pub(super) fn join_datagrams(&mut self, id: TapId, found: &SurveyedLink) {
        let tap = &mut self.taps[id];
        if !tap.flow.is_of_datagrams() {
            return;
        }
        let anywhere = SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, tap.flow.source.port());
        if let Some(link) = tap.link_mut() {
            let is_held = found.holder.as_ref().is_some_and(|it| it.pid().is_some());
            link.state.is_received &= !found.is_half_closed || is_held;
            self.outlet.request(Request::NameInbox(anywhere));
        }
        self.follow_datagrams(id, None, Reassembler::joining());
    }

    /// The watched link whose subscriber gets what is sent to `inbox`.
    fn link_to(&self, inbox: SocketAddrV4, connection: Option<u32>) -> Option<TapId> {
        let address = IpAddr::from(*inbox.ip());
        let likelihood = |link: &DatagramLink| {
            let subscriber = self.taps[link.id].flow.source.ip();
            let are_both_local = self.master.is_local(subscriber) && self.master.is_local(address);
            let is_its_host = subscriber == address || are_both_local;
            match link.route {
                _ if !link.is_watched => None,
                Some(route) => (route.destination == inbox).then_some(3),
                None if is_its_host => Some(2),
                // Another host may have several addresses.
                None => (link.connection.is_none() || link.connection == connection).then_some(1),
            }
        };
        let likely = self
            .datagrams
            .at(inbox.port())
            .filter_map(|link| Some((likelihood(link)?, link.id)));
        likely
            .max_by_key(|(likelihood, _)| *likelihood)
            .map(|(_, id)| id)
    }

    fn take_datagram(&mut self, route: Route, datagram: &[u8], is_whole: bool) {
        let (inbox, connection) = (route.destination, connection_of(datagram));
        let found = self.link_to(inbox, connection);
        let link = found.and_then(|id| self.datagrams.find(inbox.port(), id));
        let is_its_own = |link: &&mut DatagramLink| {
            link.route.is_none_or(|own| own == route)
                && (link.connection.is_none() || link.connection == connection)
        };
        let Some(link) = link.filter(is_its_own) else {
            return self.take_stray(found, route, datagram, is_whole);
        };
        let (id, is_first) = (link.id, link.route.replace(route).is_none());
        (link.connection, link.awaits_fragments) = (connection, !is_whole);
        let mut reassembler = link.reassembler;
        let is_of_new_message = !reassembler.is_inside_message();
        link.polling
            .note_datagram(is_of_new_message, self.outlet.now);
        if self.offline.is_none() {
            self.next_review = self.next_review.min(link.polling.next_poll());
        }
        if is_whole {
            reassembler.push(datagram, &mut |piece| self.take_piece(id, piece));
            if let Some(link) = self.datagrams.find(inbox.port(), id) {
                link.reassembler = reassembler;
            }
        }
        self.taps[id].last_active = self.outlet.now;
        if is_first {
            self.outlet.request(Request::NameInbox(inbox));
            self.release_port(inbox.port());
        }
    }

    /// A datagram that is no link's own, though it may go to the port of the link `found`.
    fn take_stray(&mut self, found: Option<TapId>, route: Route, datagram: &[u8], is_whole: bool) {
        let port = route.destination.port();
        if self.datagrams.offers.has(port) {
            if is_whole {
                self.datagrams.offers.hold(route, datagram);
            }
        } else if let Some(link) = found.and_then(|id| self.taps[id].link_mut()) {
            // roscpp takes any datagram at its port for the publisher's.
            let cause = format!("a datagram from {} is not its publisher's", route.source);
            link.state.lose_sight(&cause, &mut self.outlet);
        } else {
            if self.datagrams.at(port).next().is_none() && opens_message(datagram, is_whole) {
                let flow = Flow {
                    source: route.source.into(),
                    destination: route.destination.into(),
                };
                self.doubt_connection(flow, "is a UDPROS link that is older than the capture");
            }
            self.outlet.request(Request::ForgetInbox(route.destination));
            self.release_port(port);
        }
    }

    fn take_piece(&mut self, id: TapId, piece: Piece<'_>) {
        let Some(link) = self.taps[id].link_mut() else {
            return;
        };
        let chunk = match piece {
            Piece::Data(bytes) => Chunk::Data { bytes, trimmed: 0 },
            Piece::Loss { cause, rest } => {
                link.state.lose_sight(&cause.to_string(), &mut self.outlet);
                if rest == 0 {
                    return;
                }
                Chunk::Lost(rest)
            }
        };
        link.push(chunk, &mut self.feeds[link.feed], &mut self.outlet);
    }

    /// Stops the filter from looking for first datagrams to a port, unless some are still awaited.
    fn release_port(&mut self, port: u16) {
        let is_awaited = self
            .datagrams
            .at(port)
            .any(|link| link.is_watched && link.route.is_none());
        if !is_awaited && !self.datagrams.offers.has(port) {
            self.outlet.request(Request::ForgetInbox(SocketAddrV4::new(
                Ipv4Addr::UNSPECIFIED,
                port,
            )));
        }
    }

    /// For a tap whose topic is no longer watched.
    pub(super) fn leave_datagrams(&mut self, id: TapId) {
        let flow = self.taps[id].flow;
        if flow.is_of_datagrams() {
            self.forget_datagrams(id, flow);
            self.follow_datagrams(id, None, Reassembler::joining());
        }
    }

    /// For a tap that is being closed.
    pub(super) fn forget_datagrams(&mut self, id: TapId, flow: Flow) {
        let port = flow.source.port();
        let Some(links) = self
            .datagrams
            .links
            .get_mut(&port)
            .filter(|_| flow.is_of_datagrams())
        else {
            return;
        };
        let routes = links
            .extract_if(.., |link| link.id == id)
            .filter_map(|link| link.route);
        self.outlet
            .requests
            .extend(routes.map(|route| Request::ForgetInbox(route.destination)));
        if links.is_empty() {
            self.datagrams.links.remove(&port);
        }
        self.release_port(port);
    }

    /// After a change in who publishes the topic or subscribes to it.
    pub(super) fn end_datagram_links(&mut self, topic: &Name) {
        let mut ended = Vec::new();
        for link in self.datagrams.all_mut().filter(|link| link.topic == *topic) {
            for (end, role) in [
                (&mut link.publisher, Role::Publisher),
                (&mut link.subscriber, Role::Subscriber),
            ] {
                end.note(
                    self.registry
                        .live(role, topic)
                        .any(|node| *node == end.node),
                );
            }
            if link.subscriber.has_left || (link.publisher.has_left && !link.is_watched) {
                ended.push(link.id);
            }
        }
        ended.into_iter().for_each(|id| self.close(id));
    }

    pub(super) fn sweep_datagrams(&mut self) {
        self.expire_offers();
        let (mut losses, mut drained) = (Vec::new(), Vec::new());
        for link in self.datagrams.all_mut() {
            let idle = self.outlet.now.since(self.taps[link.id].last_active);
            if link.awaits_fragments || link.reassembler.is_inside_message() {
                if idle >= REST_PATIENCE {
                    link.awaits_fragments = false;
                    losses.push((link.id, link.reassembler.give_up(Loss::Lost)));
                }
            } else if link.publisher.has_left && idle >= DRAINED_AFTER {
                drained.push(link.id);
            }
        }
        losses
            .into_iter()
            .for_each(|(id, loss)| self.take_piece(id, loss));
        drained.into_iter().for_each(|id| self.close(id));
    }
}
