//! The filter's part for UDPROS. It wants only the datagrams that go to a link's port.

use aya_ebpf::bindings::BPF_F_NO_PREALLOC;
use aya_ebpf::macros::map;
use aya_ebpf::maps::{HashMap, LruHashMap};
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::cursor::Payload;
use rosmon_common::datagram::{Inbox, offered_port, starts_message};
use rosmon_packet::segment::{Ipv4Header, Segment};

use crate::datagram::{Datagram, HEADER, PROTOCOL_UDP, UdpHeader};

const PORT_UNREACHABLE: [u8; 2] = [3, 3];

/// Written by userspace.
#[map]
static NAMED: HashMap<Inbox, u8> = HashMap::with_max_entries(32_768, BPF_F_NO_PREALLOC);
/// The filter's own head start on `NAMED`, which holds until userspace takes it away.
#[map]
static OFFERED: LruHashMap<Inbox, u8> = LruHashMap::with_max_entries(4_096, 0);

#[inline(always)]
pub fn note_offer(segment: &Segment) {
    if let Some(port) = offered_port(segment) {
        let _ = OFFERED.insert(&inbox(0, port), &0, 0);
    }
}

#[inline(always)]
fn inbox(address: u32, port: u16) -> Inbox {
    let port = port.into();
    Inbox { address, port }
}

#[inline(always)]
fn is_known(inbox: &Inbox) -> bool {
    NAMED.get_ptr(inbox).is_some() || OFFERED.get_ptr(inbox).is_some()
}

#[inline(always)]
pub fn goes_to_link(datagram: &Datagram, address: u32) -> Option<bool> {
    let destination = inbox(address, datagram.port);
    if is_known(&destination) {
        return Some(true);
    }
    let (counts, message_length) = (datagram.u32_at(4)?, datagram.u32_at(8)?);
    let is_first = starts_message(datagram.full_length, counts, message_length)
        && is_known(&inbox(0, datagram.port));
    if is_first {
        let _ = OFFERED.insert(&destination, &0, 0);
    }
    Some(is_first)
}

/// A publisher ends a link when its port is closed, and this is all that the wire shows of it.
#[inline(always)]
pub fn keep_refusal(packet: &SkBuffContext, start: u32) -> Option<u32> {
    if packet.load::<[u8; 2]>(start as usize).ok()? != PORT_UNREACHABLE {
        return None;
    }
    let quoted: Ipv4Header = packet.load((start + HEADER) as usize).ok()?;
    let udp_start = start + HEADER + quoted.length();
    let udp: UdpHeader = packet.load(udp_start as usize).ok()?;
    let refused = inbox(quoted.destination, u16::from_be(udp.destination_port));
    (quoted.protocol == PROTOCOL_UDP && is_known(&refused)).then_some(udp_start + HEADER)
}
