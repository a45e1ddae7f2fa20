//! Reading a TCP segment out of a packet.

use aya_ebpf::helpers::generated::bpf_skb_load_bytes;
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::cursor::Payload;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::flow::{Excerpt, FlowKey};
use rosmon_common::gate::{FIELD_BYTES, Pieces};

use crate::memory::{Room, masked};
use crate::stretch::Stretch;

pub const ETHERTYPE_IPV4: u16 = 0x0800;
const ETHERTYPE_IPV6: u16 = 0x86dd;
const PROTOCOL_HOP_BY_HOP: u8 = 0;
const PROTOCOL_TCP: u8 = 6;

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const ACK: u8 = 0x10;

pub struct Segment<'a> {
    pub packet: &'a SkBuffContext,
    pub flow: FlowKey,
    pub sequence: u32,
    pub acknowledged: u32,
    pub flags: u8,
    /// Of all the headers before the payload.
    pub header_length: u32,
    payload_length: u32,
}

#[repr(C)]
pub struct Ipv4Header {
    version_and_words: u8,
    service: u8,
    total_length: u16,
    pub id: u16,
    pub fragment: u16,
    hops: u8,
    pub protocol: u8,
    checksum: u16,
    pub source: u32,
    pub destination: u32,
}

impl Ipv4Header {
    #[inline(always)]
    pub fn length(&self) -> u32 {
        u32::from(self.version_and_words & 0xf) * 4
    }

    #[inline(always)]
    pub fn payload_length(&self) -> u32 {
        u32::from(u16::from_be(self.total_length)).saturating_sub(self.length())
    }
}

#[repr(C)]
struct Ipv6Header {
    version_and_label: u32,
    payload_length: u16,
    next_header: u8,
    hops: u8,
    source: [u32; 4],
    destination: [u32; 4],
}

#[repr(C)]
struct TcpHeader {
    source_port: u16,
    destination_port: u16,
    sequence: u32,
    acknowledged: u32,
    words: u8,
    flags: u8,
    window: u16,
}

#[inline(always)]
pub fn mapped(address: u32) -> [u32; 4] {
    [0, 0, 0xffff_u32.to_be(), address]
}

impl<'a> Segment<'a> {
    /// The packet starts at its IP header.
    #[inline(always)]
    pub fn parse(packet: &'a SkBuffContext) -> Option<Self> {
        Self::parse_at(packet, 0)
    }

    /// The IP header is at `start`.
    #[inline(always)]
    pub fn parse_at(packet: &'a SkBuffContext, start: u32) -> Option<Self> {
        let (source, destination, ip_length, stated_length) =
            match u16::from_be(packet.skb.protocol() as u16) {
                ETHERTYPE_IPV4 => {
                    let ip: Ipv4Header = packet.load(start as usize).ok()?;
                    if ip.protocol != PROTOCOL_TCP || u16::from_be(ip.fragment) & 0x3fff != 0 {
                        return None;
                    }
                    let total = u32::from(u16::from_be(ip.total_length));
                    (
                        mapped(ip.source),
                        mapped(ip.destination),
                        ip.length(),
                        total,
                    )
                }
                ETHERTYPE_IPV6 => {
                    let ip: Ipv6Header = packet.load(start as usize).ok()?;
                    let (mut protocol, mut length) = (ip.next_header, 40);
                    // BIG TCP may put its jumbo option in such a header.
                    if protocol == PROTOCOL_HOP_BY_HOP {
                        let first = u16::from_be(packet.load(start as usize + 40).ok()?);
                        protocol = (first >> 8) as u8;
                        length += 8 + u32::from(first & 0xff) * 8;
                    }
                    if protocol != PROTOCOL_TCP {
                        return None;
                    }
                    let total = 40 + u32::from(u16::from_be(ip.payload_length));
                    (ip.source, ip.destination, length, total)
                }
                _ => return None,
            };
        let tcp: TcpHeader = packet.load((start + ip_length) as usize).ok()?;
        let header_length = start + ip_length + u32::from(tcp.words >> 4) * 4;
        // Ethernet pads short packets, and one past 64 KiB states no length.
        let total = if stated_length > ip_length {
            (start + stated_length).min(packet.len())
        } else {
            packet.len()
        };
        Some(Self {
            packet,
            flow: FlowKey {
                source,
                destination,
                source_port: u16::from_be(tcp.source_port),
                destination_port: u16::from_be(tcp.destination_port),
            },
            sequence: u32::from_be(tcp.sequence),
            acknowledged: u32::from_be(tcp.acknowledged),
            flags: tcp.flags,
            header_length,
            payload_length: total.checked_sub(header_length)?,
        })
    }

    /// Tells it from other segments, in the maps that hold something of one.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        let flow = &self.flow;
        Excerpt::key(flow.source_port, flow.destination_port, self.sequence)
    }

    #[inline(always)]
    pub fn first_bytes(&self) -> Option<FirstBytes> {
        let mut room = Room::<[u8; 16]>::EMPTY;
        let (start, length) = (room.zeroed(), self.payload_length);
        if !self.read(0, length.min(FirstBytes::ENOUGH), start) {
            return None;
        }
        let all = u128::from_le_bytes(*start);
        let words = [all as u64, (all >> 64) as u64];
        Some(FirstBytes::of_segment(self.sequence, length, words))
    }

    /// Fills the start of `into` with `length` payload bytes. `N` is a power of two.
    #[inline(always)]
    pub fn read<const N: usize>(&self, offset: u32, length: u32, into: &mut [u8; N]) -> bool {
        let last = length.wrapping_sub(1) as usize;
        if last >= N {
            return false;
        }
        let length = masked::<N>(last) as u32 + 1;
        let (packet, offset) = (self.packet.skb.skb.cast(), self.header_length + offset);
        // SAFETY: `length` is at most `N`, and the helper checks the packet's bounds.
        unsafe { bpf_skb_load_bytes(packet, offset, into.as_mut_ptr().cast(), length) == 0 }
    }
}

impl Payload for Segment<'_> {
    #[inline(always)]
    fn length(&self) -> u32 {
        self.payload_length
    }

    #[inline(always)]
    fn u32_at(&self, offset: u32) -> Option<u32> {
        Stretch::of(self.packet, self.header_length, self.payload_length).u32_at(offset)
    }
}

impl Pieces for Segment<'_> {
    #[inline(always)]
    fn copy(&self, offset: u32, length: u32, into: &mut [u8; 2 * FIELD_BYTES], at: u32) -> bool {
        // SAFETY: by the mask, a whole field's room is left.
        let rest = unsafe {
            &mut *into
                .as_mut_ptr()
                .add(masked::<FIELD_BYTES>(at as usize))
                .cast()
        };
        self.read::<FIELD_BYTES>(offset, length, rest)
    }
}
