//! The filter's part for UDPROS. No datagram is copied unless it goes to a link's port.

use aya_ebpf::bindings::BPF_F_NO_PREALLOC;
use aya_ebpf::macros::map;
use aya_ebpf::maps::{HashMap, LruHashMap};
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::datagram::{Inbox, offered_port, starts_message};

use crate::segment::{ETHERTYPE_IPV4, Ipv4Header, Segment};

const PROTOCOL_ICMP: u8 = 1;
const PROTOCOL_UDP: u8 = 17;
const MORE_FRAGMENTS: u16 = 0x2000;
const FRAGMENT_OFFSET: u16 = 0x1fff;
const PORT_UNREACHABLE: [u8; 2] = [3, 3];
/// Of UDP's header, and of ICMP's.
const HEADER: u32 = 8;

/// Written by userspace.
#[map]
static NAMED: HashMap<Inbox, u8> = HashMap::with_max_entries(32_768, BPF_F_NO_PREALLOC);
/// The filter's own head start on `NAMED`, which holds until userspace takes it away.
#[map]
static OFFERED: LruHashMap<Inbox, u8> = LruHashMap::with_max_entries(4_096, 0);
/// The datagrams whose first fragment was copied, by addresses and id. The others have no ports.
#[map]
static FRAGMENTED: LruHashMap<[u32; 3], u8> = LruHashMap::with_max_entries(1_024, 0);

#[repr(C)]
struct UdpHeader {
    source_port: u16,
    destination_port: u16,
    length: u16,
    checksum: u16,
}

#[inline(always)]
pub fn note_offer(segment: &Segment) {
    if let Some(port) = offered_port(segment) {
        let _ = OFFERED.insert(&inbox(0, port), &0, 0);
    }
}

/// How many bytes to copy of a packet that is no TCP segment.
#[inline(always)]
pub fn decide(packet: &SkBuffContext) -> Option<u32> {
    if u16::from_be(packet.skb.protocol() as u16) != ETHERTYPE_IPV4 {
        return None;
    }
    let ip: Ipv4Header = packet.load(0).ok()?;
    match ip.protocol {
        PROTOCOL_UDP => is_wanted(packet, &ip).then(|| packet.len()),
        PROTOCOL_ICMP => keep_refusal(packet, ip.length()),
        _ => None,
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
fn is_wanted(packet: &SkBuffContext, ip: &Ipv4Header) -> bool {
    let fragment = u16::from_be(ip.fragment);
    let (key, has_more) = (
        [ip.source, ip.destination, ip.id.into()],
        fragment & MORE_FRAGMENTS != 0,
    );
    if fragment & FRAGMENT_OFFSET != 0 {
        let is_wanted = FRAGMENTED.get_ptr(&key).is_some();
        if is_wanted && !has_more {
            let _ = FRAGMENTED.remove(&key);
        }
        return is_wanted;
    }
    let is_wanted = goes_to_link(packet, ip).unwrap_or(false);
    if has_more && is_wanted {
        let _ = FRAGMENTED.insert(&key, &0, 0);
    } else if has_more && FRAGMENTED.get_ptr(&key).is_some() {
        // An earlier datagram with this id lost its last fragment.
        let _ = FRAGMENTED.remove(&key);
    }
    is_wanted
}

#[inline(always)]
fn goes_to_link(packet: &SkBuffContext, ip: &Ipv4Header) -> Option<bool> {
    let udp: UdpHeader = packet.load(ip.length() as usize).ok()?;
    let port = u16::from_be(udp.destination_port);
    let destination = inbox(ip.destination, port);
    if is_known(&destination) {
        return Some(true);
    }
    let [_, counts, message_length]: [u32; 3] =
        packet.load((ip.length() + HEADER) as usize).ok()?;
    let length = u32::from(u16::from_be(udp.length)).saturating_sub(HEADER);
    let is_first = starts_message(length, counts, message_length) && is_known(&inbox(0, port));
    if is_first {
        let _ = OFFERED.insert(&destination, &0, 0);
    }
    Some(is_first)
}

/// A publisher ends a link when its port is closed, and this is all that the wire shows of it.
#[inline(always)]
fn keep_refusal(packet: &SkBuffContext, start: u32) -> Option<u32> {
    if packet.load::<[u8; 2]>(start as usize).ok()? != PORT_UNREACHABLE {
        return None;
    }
    let quoted: Ipv4Header = packet.load((start + HEADER) as usize).ok()?;
    let udp_start = start + HEADER + quoted.length();
    let udp: UdpHeader = packet.load(udp_start as usize).ok()?;
    let refused = inbox(quoted.destination, u16::from_be(udp.destination_port));
    (quoted.protocol == PROTOCOL_UDP && is_known(&refused)).then_some(udp_start + HEADER)
}
