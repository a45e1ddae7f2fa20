//! Takes each datagram to its link.

use std::net::{IpAddr, SocketAddrV4};

use rosmon_net::{Arrival, Flow, Route};

use super::Datagrams;
use super::link::{DatagramLink, deliver};
use super::offers::EarlyDatagrams;
use crate::graph::connections::Connections;
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::master::Master;
use crate::graph::requests::Request;
use crate::graph::topics::feeds::Feeds;
use crate::udpros::{connection_of, opens_message};

#[derive(Clone, Copy)]
struct Datagram<'a> {
    route: Route,
    bytes: &'a [u8],
    /// False for its first fragment.
    is_whole: bool,
}

impl Datagrams {
    /// Takes a packet that is no TCP segment, from its IP header on. Returns its flow if it seems to
    /// be of a UDPROS link that is not known.
    pub fn take_packet(
        &mut self,
        packet: &[u8],
        connections: &mut Connections,
        feeds: &mut Feeds,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) -> Option<Flow> {
        if rtps_port(packet)
            .is_some_and(|port| !self.offers.has(port) && self.at(port).next().is_none())
        {
            return None;
        }
        let arrival = self.reader.push(emitter.now, packet)?;
        let (route, bytes, is_whole) = match &arrival {
            Arrival::Datagram(route, bytes) => (*route, &bytes[..], true),
            Arrival::Begun(route, start) => (*route, *start, false),
            Arrival::Refused(route) => {
                let mut links = self.at(route.destination.port());
                connections.close(links.find(|it| it.route == Some(*route))?.id, emitter);
                return None;
            }
        };
        self.take(
            Datagram {
                route,
                bytes,
                is_whole,
            },
            connections,
            feeds,
            master,
            emitter,
        )
    }

    /// Takes those that came before their link's handshake was over.
    pub fn take_early(
        &mut self,
        id: LinkId,
        early: &EarlyDatagrams,
        connections: &mut Connections,
        feeds: &mut Feeds,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        for (route, bytes) in &early.datagrams {
            let (route, is_whole) = (*route, true);
            self.take(
                Datagram {
                    route,
                    bytes,
                    is_whole,
                },
                connections,
                feeds,
                master,
                emitter,
            );
        }
        if let Some(link) = connections.link_mut(id).filter(|_| early.has_missed) {
            (link.state).open_gap("its first UDPROS datagrams may have gone unseen", emitter);
        }
    }

    fn take(
        &mut self,
        datagram: Datagram<'_>,
        connections: &mut Connections,
        feeds: &mut Feeds,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) -> Option<Flow> {
        let Datagram {
            route,
            bytes,
            is_whole,
        } = datagram;
        let (inbox, connection) = (route.destination, connection_of(bytes));
        let found = self.link_to(inbox, connection, master);
        let is_its_own = |link: &&mut DatagramLink| {
            link.route.is_none_or(|own| own == route)
                && (link.connection.is_none() || link.connection == connection)
        };
        let Some(link) = found
            .and_then(|id| self.find(inbox.port(), id))
            .filter(is_its_own)
        else {
            return self.take_stray(found, datagram, connections, emitter);
        };
        let (id, is_first) = (link.id, link.route.replace(route).is_none());
        (link.connection, link.awaits_fragments) = (connection, !is_whole);
        let is_of_new_message = !link.reassembler.is_inside_message();
        link.polling.note_datagram(is_of_new_message, emitter.now);
        if emitter.visibility.processes {
            emitter.next_review = emitter.next_review.min(link.polling.next_poll());
        }
        if is_whole {
            (link.reassembler).push(bytes, &mut |piece| {
                deliver(id, piece, connections, feeds, emitter)
            });
        }
        connections.get_mut(id)?.last_active = emitter.now;
        if is_first {
            emitter.request(Request::NameInbox(inbox));
            self.release_port(inbox.port(), emitter);
        }
        None
    }

    /// The watched link whose subscriber gets what is sent to `inbox`.
    fn link_to(
        &self,
        inbox: SocketAddrV4,
        connection: Option<u32>,
        master: &Master,
    ) -> Option<LinkId> {
        let address = IpAddr::from(*inbox.ip());
        let likelihood = |link: &DatagramLink| {
            let subscriber = link.flow.source.ip();
            let are_both_local = || master.is_local(subscriber) && master.is_local(address);
            match link.route {
                _ if !link.is_watched => None,
                Some(route) => (route.destination == inbox).then_some(3),
                None if subscriber == address || are_both_local() => Some(2),
                // Another host may have several addresses.
                None => (link.connection.is_none() || link.connection == connection).then_some(1),
            }
        };
        let likely = (self.at(inbox.port())).filter_map(|link| Some((likelihood(link)?, link.id)));
        likely
            .max_by_key(|(likelihood, _)| *likelihood)
            .map(|(_, id)| id)
    }

    /// A datagram that is no link's own, though it may go to the port of the link `found`.
    fn take_stray(
        &mut self,
        found: Option<LinkId>,
        datagram: Datagram<'_>,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) -> Option<Flow> {
        let Datagram {
            route,
            bytes,
            is_whole,
        } = datagram;
        let port = route.destination.port();
        if self.offers.has(port) {
            if is_whole {
                self.offers.hold(route, bytes);
            }
            return None;
        }
        if let Some(link) = found.and_then(|id| connections.link_mut(id)) {
            // roscpp takes any datagram at its port for the publisher's.
            let cause = format!("a datagram from {} is not its publisher's", route.source);
            link.state.open_gap(&cause, emitter);
            return None;
        }
        emitter.request(Request::ForgetInbox(route.destination));
        self.release_port(port, emitter);
        (self.at(port).next().is_none() && opens_message(bytes, is_whole)).then(|| Flow {
            source: route.source.into(),
            destination: route.destination.into(),
        })
    }
}

/// The destination port of a datagram that is ROS 2's, unless that port is a link's.
fn rtps_port(packet: &[u8]) -> Option<u16> {
    let (route, start) = rosmon_net::datagram_start(packet)?;
    start
        .starts_with(b"RTPS")
        .then_some(route.destination.port())
}
