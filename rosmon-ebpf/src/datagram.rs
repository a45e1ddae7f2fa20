//! The filter's part for UDP over IPv4. A datagram's first IP fragment decides for the others.

use aya_ebpf::macros::map;
use aya_ebpf::maps::LruHashMap;
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::cursor::Payload;
use rosmon_packet::segment::{ETHERTYPE_IPV4, Ipv4Header};
use rosmon_packet::stretch::Stretch;

use crate::{rtps, udpros};

const PROTOCOL_ICMP: u8 = 1;
pub const PROTOCOL_UDP: u8 = 17;
const MORE_FRAGMENTS: u16 = 0x2000;
const FRAGMENT_OFFSET: u16 = 0x1fff;
/// Of UDP's header, and of ICMP's.
pub const HEADER: u32 = 8;

/// How many bytes are wanted of a datagram and its UDP header, if they go on past the first
/// fragment. The key is the addresses and the id, since the other fragments have no ports.
#[map]
static FRAGMENTED: LruHashMap<[u32; 3], u32> = LruHashMap::with_max_entries(1_024, 0);

#[repr(C)]
pub struct UdpHeader {
    source_port: u16,
    pub destination_port: u16,
    length: u16,
    checksum: u16,
}

/// As much of a UDP payload as one packet holds.
pub struct Datagram<'a> {
    packet: &'a SkBuffContext,
    start: u32,
    held: u32,
    /// With what later fragments hold.
    pub full_length: u32,
    pub port: u16,
}

impl Payload for Datagram<'_> {
    #[inline(always)]
    fn length(&self) -> u32 {
        self.held
    }

    #[inline(always)]
    fn u32_at(&self, offset: u32) -> Option<u32> {
        Stretch::of(self.packet, self.start, self.held).u32_at(offset)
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
        // The kernel copies no more than the packet has.
        PROTOCOL_UDP => keep_of_fragment(packet, &ip).map(|keep| ip.length() + keep),
        PROTOCOL_ICMP => udpros::keep_refusal(packet, ip.length()),
        _ => None,
    }
}

/// How many bytes are wanted from the end of the IP header on. They may go on past the packet.
#[inline(always)]
fn keep_of_fragment(packet: &SkBuffContext, ip: &Ipv4Header) -> Option<u32> {
    let fragment = u16::from_be(ip.fragment);
    let key = [ip.source, ip.destination, ip.id.into()];
    let has_more = fragment & MORE_FRAGMENTS != 0;
    let offset = 8 * u32::from(fragment & FRAGMENT_OFFSET);
    if offset != 0 {
        // SAFETY: an entry replaced meanwhile is still some length.
        let wanted = *unsafe { FRAGMENTED.get(&key) }?;
        if !has_more {
            let _ = FRAGMENTED.remove(&key);
        }
        return (wanted > offset).then(|| wanted - offset);
    }
    // An odd cut is never at a fragment's end, where userspace would go on waiting for the next.
    let wanted = keep_of_datagram(packet, ip).map_or(0, |keep| keep | u32::from(has_more));
    if has_more && wanted > ip.payload_length() {
        let _ = FRAGMENTED.insert(&key, &wanted, 0);
    } else if has_more && FRAGMENTED.get_ptr(&key).is_some() {
        // An earlier datagram with this id lost its last fragment.
        let _ = FRAGMENTED.remove(&key);
    }
    (wanted > 0).then_some(wanted)
}

#[inline(always)]
fn keep_of_datagram(packet: &SkBuffContext, ip: &Ipv4Header) -> Option<u32> {
    let udp: UdpHeader = packet.load(ip.length() as usize).ok()?;
    let full_length = u32::from(u16::from_be(udp.length)).checked_sub(HEADER)?;
    let datagram = Datagram {
        packet,
        start: ip.length() + HEADER,
        held: ip.payload_length().checked_sub(HEADER)?.min(full_length),
        full_length,
        port: u16::from_be(udp.destination_port),
    };
    // First, or a stranger could hide what it sends to a link behind RTPS's magic.
    if udpros::goes_to_link(&datagram, ip.destination) == Some(true) {
        return Some(HEADER + full_length);
    }
    let keep = rtps::keep(&datagram, full_length)?;
    (keep > 0).then_some(HEADER + keep)
}
