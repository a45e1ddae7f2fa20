//! IPv4 packets to RTPS datagrams, of which only a start may have been captured.

use std::borrow::Cow;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use etherparse::{IpNumber, Ipv4HeaderSlice, UdpHeader, UdpHeaderSlice};
use foldhash::HashMap;
use rosmon_event::Time;

/// Only a lost fragment takes this long, though a busy sender may pause between two. The filter
/// leaves none out but after a packet that it has cut.
const FRAGMENT_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_UNFINISHED: usize = 1024;

pub struct Datagram<'a> {
    pub source: SocketAddrV4,
    pub destination: SocketAddrV4,
    pub length: usize,
    pub known: Cow<'a, [u8]>,
}

/// Joins fragments in order, as hosts send them.
#[derive(Default)]
pub struct Datagrams {
    /// Each with when its latest fragment came.
    unfinished: HashMap<(Ipv4Addr, Ipv4Addr, u16), (Time, Datagram<'static>)>,
}

impl Datagrams {
    /// `packet` starts at its IP header. Gives a datagram once no more of it can come.
    pub fn push<'a>(&mut self, now: Time, packet: &'a [u8]) -> Option<Datagram<'a>> {
        let ip = Ipv4HeaderSlice::from_slice(packet).ok()?;
        let sent = usize::from(ip.total_len());
        let payload = packet.get(ip.slice().len()..packet.len().min(sent))?;
        if ip.protocol() != IpNumber::UDP {
            return None;
        }
        let is_last = !ip.more_fragments() || packet.len() < sent;
        let id = (ip.source_addr(), ip.destination_addr(), ip.identification());
        let offset = usize::from(ip.fragments_offset().byte_offset());
        if offset > 0 {
            let (latest, datagram) = self.unfinished.get_mut(&id)?;
            if offset != UdpHeader::LEN + datagram.known.len() {
                return None;
            }
            datagram.known.to_mut().extend_from_slice(payload);
            *latest = now;
            return is_last.then(|| Some(self.unfinished.remove(&id)?.1))?;
        }
        let udp = UdpHeaderSlice::from_slice(payload).ok()?;
        let known = Some(&payload[UdpHeader::LEN..]).filter(|it| it.starts_with(b"RTPS"))?;
        let datagram = Datagram {
            source: SocketAddrV4::new(id.0, udp.source_port()),
            destination: SocketAddrV4::new(id.1, udp.destination_port()),
            length: usize::from(udp.length()).checked_sub(UdpHeader::LEN)?,
            known: known.into(),
        };
        if is_last || self.unfinished.len() == MAX_UNFINISHED {
            return Some(datagram);
        }
        // A bridge shows each fragment twice.
        self.unfinished.entry(id).or_insert_with(|| {
            let known = known.to_vec().into();
            (now, Datagram { known, ..datagram })
        });
        None
    }

    /// Those whose next fragment is overdue, oldest first.
    pub fn take_overdue(&mut self, now: Time) -> Vec<Datagram<'static>> {
        let overdue =
            (self.unfinished).extract_if(|_, (latest, _)| *latest + FRAGMENT_TIMEOUT <= now);
        let mut overdue = Vec::from_iter(overdue);
        overdue.sort_by_key(|(id, (latest, _))| (*latest, *id));
        overdue.into_iter().map(|(_, (_, it))| it).collect()
    }

    /// No datagram is overdue before this.
    pub fn next_deadline(&self, now: Time) -> Time {
        match self.unfinished.is_empty() {
            true => Time::MAX,
            false => now + FRAGMENT_TIMEOUT / 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use etherparse::{IpFragOffset, Ipv4Header};

    use super::*;

    const PAYLOAD: &[u8; 24] = b"RTPS and twenty bytes ..";

    fn fragments() -> [Vec<u8>; 2] {
        let udp = [&[0, 5, 0, 6, 0, 32, 0, 0], &PAYLOAD[..]].concat();
        [0, 1].map(|index| {
            let mut ip = Ipv4Header::new(16, 64, IpNumber::UDP, [1; 4], [2; 4]).unwrap();
            ip.fragment_offset = IpFragOffset::try_new(2 * index as u16).unwrap();
            ip.more_fragments = index == 0;
            [&ip.to_bytes(), &udp[16 * index..][..16]].concat()
        })
    }

    #[test]
    fn a_sender_may_pause_between_fragments_but_a_lost_one_is_given_up() {
        let (mut datagrams, [first, last]) = (Datagrams::default(), fragments());
        let at = |milliseconds| Time::default() + Duration::from_millis(milliseconds);

        assert!(datagrams.push(at(0), &first).is_none());
        assert!(datagrams.take_overdue(at(300)).is_empty());
        assert_eq!(*datagrams.push(at(300), &last).unwrap().known, *PAYLOAD);

        assert!(datagrams.push(at(400), &first).is_none());
        assert_eq!(*datagrams.take_overdue(at(900))[0].known, PAYLOAD[..8]);
    }
}
