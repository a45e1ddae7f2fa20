//! UDP over IPv4: packets to datagrams, each once and in one piece.

use std::borrow::Cow;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use etherparse::icmpv4::DestUnreachableHeader;
use etherparse::{Icmpv4Slice, Icmpv4Type, IpNumber, Ipv4HeaderSlice, UdpHeader, UdpHeaderSlice};
use foldhash::{HashMap, HashSet};
use rosmon_event::Time;

/// A bridge shows a packet again, and a datagram's last fragment comes, well within this.
const MOMENT: Duration = Duration::from_millis(250);
/// Of each of the two generations.
const MAX_REMEMBERED: usize = 65_536;
const MAX_UNFINISHED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub source: SocketAddrV4,
    pub destination: SocketAddrV4,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Arrival<'a> {
    Datagram(Route, Cow<'a, [u8]>),
    /// A datagram's first fragment.
    Begun(Route, &'a [u8]),
    /// Nothing listens at the route's destination.
    Refused(Route),
}

type DatagramId = (Ipv4Addr, Ipv4Addr, u16);
/// The IP id, the destination port and the first bytes, which NAT mostly leaves alone.
type Mark = (u16, u16, [u8; 16]);

struct Unfinished {
    route: Route,
    length: usize,
    payload: Vec<u8>,
}

#[derive(Default)]
struct Generation {
    seen: HashSet<Mark>,
    unfinished: HashMap<DatagramId, Unfinished>,
}

/// Fragments are joined in order only, for the filter passes none that precedes the first.
#[derive(Default)]
pub struct UdpReader {
    /// The older one first.
    generations: [Generation; 2],
    turned_at: Time,
}

/// An IPv4 packet's header, and as much of its payload as there is.
fn split(packet: &[u8]) -> Option<(Ipv4HeaderSlice<'_>, &[u8])> {
    let ip = Ipv4HeaderSlice::from_slice(packet).ok()?;
    let end = packet.len().min(ip.total_len().into());
    Some((ip, packet.get(ip.slice().len()..end)?))
}

fn route(ip: &Ipv4HeaderSlice<'_>, udp: &UdpHeaderSlice<'_>) -> Route {
    Route {
        source: SocketAddrV4::new(ip.source_addr(), udp.source_port()),
        destination: SocketAddrV4::new(ip.destination_addr(), udp.destination_port()),
    }
}

/// The route and the first bytes of a UDP datagram, if this packet has them.
pub fn datagram_start(packet: &[u8]) -> Option<(Route, &[u8])> {
    let (ip, rest) = split(packet)?;
    let is_first = ip.protocol() == IpNumber::UDP && ip.fragments_offset().value() == 0;
    let udp = UdpHeaderSlice::from_slice(rest).ok().filter(|_| is_first)?;
    Some((route(&ip, &udp), &rest[UdpHeader::LEN..]))
}

fn refusal(icmp: &[u8]) -> Option<Route> {
    let icmp = Icmpv4Slice::from_slice(icmp).ok()?;
    let (ip, quoted) = split(icmp.payload())?;
    let is_closed =
        icmp.icmp_type() == Icmpv4Type::DestinationUnreachable(DestUnreachableHeader::Port);
    let udp = UdpHeaderSlice::from_slice(quoted).ok()?;
    (is_closed && ip.protocol() == IpNumber::UDP).then(|| route(&ip, &udp))
}

impl UdpReader {
    /// `packet` starts at its IP header.
    pub fn push<'a>(&mut self, now: Time, packet: &'a [u8]) -> Option<Arrival<'a>> {
        let (ip, rest) = split(packet)?;
        if ip.protocol() != IpNumber::UDP {
            return refusal(rest)
                .filter(|_| ip.protocol() == IpNumber::ICMP)
                .map(Arrival::Refused);
        }
        self.age(now);
        let id = (ip.source_addr(), ip.destination_addr(), ip.identification());
        let offset = usize::from(ip.fragments_offset().byte_offset());
        if offset > 0 {
            return self.join(id, offset, rest);
        }
        let udp = UdpHeaderSlice::from_slice(rest).ok()?;
        let (route, payload) = (route(&ip, &udp), &rest[UdpHeader::LEN..]);
        let start = std::array::from_fn(|at| payload.get(at).copied().unwrap_or(0));
        let mark = (ip.identification(), udp.destination_port(), start);
        let [older, newer] = &mut self.generations;
        if older.seen.contains(&mark) || !newer.seen.insert(mark) {
            return None;
        }
        let length = usize::from(udp.length()).checked_sub(UdpHeader::LEN)?;
        if let Some(whole) = payload.get(..length) {
            return Some(Arrival::Datagram(route, whole.into()));
        }
        newer.unfinished.insert(
            id,
            Unfinished {
                route,
                length,
                payload: payload.to_vec(),
            },
        );
        Some(Arrival::Begun(route, payload))
    }

    fn join(&mut self, id: DatagramId, offset: usize, bytes: &[u8]) -> Option<Arrival<'static>> {
        let mut tables = self
            .generations
            .iter_mut()
            .rev()
            .map(|it| &mut it.unfinished);
        let table = tables.find(|table| table.contains_key(&id))?;
        let datagram = table.get_mut(&id)?;
        if offset == UdpHeader::LEN + datagram.payload.len() {
            datagram.payload.extend_from_slice(bytes);
        }
        if datagram.payload.len() < datagram.length {
            return None;
        }
        let Unfinished {
            route,
            length,
            mut payload,
        } = table.remove(&id)?;
        payload.truncate(length);
        Some(Arrival::Datagram(route, payload.into()))
    }

    fn age(&mut self, now: Time) {
        let (age, newer) = (now.since(self.turned_at), &self.generations[1]);
        let is_full =
            newer.seen.len() == MAX_REMEMBERED || newer.unfinished.len() == MAX_UNFINISHED;
        if age < MOMENT && !is_full {
            return;
        }
        let last = std::mem::take(&mut self.generations[1]);
        self.generations[0] = if age < 2 * MOMENT {
            last
        } else {
            Generation::default()
        };
        self.turned_at = now;
    }
}

#[cfg(test)]
mod tests {
    use etherparse::{IpFragOffset, Ipv4Header};

    use super::*;

    fn fragments(id: u16, payload: &[u8], room: usize) -> Vec<Vec<u8>> {
        let length = (UdpHeader::LEN + payload.len()) as u16;
        let udp = UdpHeader {
            source_port: 5,
            destination_port: 6,
            length,
            checksum: 0,
        };
        let whole = [&udp.to_bytes(), payload].concat();
        let packet = |(index, piece): (usize, &[u8])| {
            let mut ip =
                Ipv4Header::new(piece.len() as u16, 64, IpNumber::UDP, [1; 4], [2; 4]).unwrap();
            ip.identification = id;
            ip.fragment_offset = IpFragOffset::try_new((index * room / 8) as u16).unwrap();
            ip.more_fragments = (index + 1) * room < whole.len();
            // With Ethernet's padding.
            [&ip.to_bytes()[..], piece, &[0xee; 6]].concat()
        };
        whole.chunks(room).enumerate().map(packet).collect()
    }

    #[test]
    fn each_whole_datagram_comes_once_however_its_packets_are_cut_doubled_and_lost() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut reader, mut whole, mut read) = (UdpReader::default(), vec![], vec![]);
            for id in 0..20 {
                let payload: Vec<u8> = (0..random.usize(..200)).map(|_| random.u8(..)).collect();
                let mut packets = fragments(id, &payload, 8 * random.usize(1..30));
                if random.u8(..4) == 0 {
                    packets.remove(random.usize(..packets.len()));
                } else {
                    whole.push(payload);
                }
                let doubled = packets.iter().flat_map(|it| vec![it; random.usize(1..3)]);
                for packet in doubled.chain(&packets) {
                    if let Some(Arrival::Datagram(_, payload)) =
                        reader.push(Time::default(), packet)
                    {
                        read.push(payload.into_owned());
                    }
                }
            }
            assert_eq!(read, whole, "seed {seed}");
        }
    }
}
