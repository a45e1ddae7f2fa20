//! TCP segments, read from packets that the filter may have cut short.

use std::net::{IpAddr, SocketAddr};

use etherparse::{
    IpNumber, Ipv4HeaderSlice, Ipv6Header, Ipv6HeaderSlice, Ipv6RawExtHeaderSlice, TcpHeaderSlice,
};

/// One direction of a TCP connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub source: SocketAddr,
    pub destination: SocketAddr,
}

impl Flow {
    /// Stands for a UDPROS link among the connections. None of those has port 0.
    pub fn of_datagrams(publisher: IpAddr, subscriber: SocketAddr) -> Self {
        Self {
            source: SocketAddr::new(publisher, 0),
            destination: subscriber,
        }
    }

    /// In either direction.
    pub fn is_of_datagrams(self) -> bool {
        self.source.port() == 0 || self.destination.port() == 0
    }

    pub fn reversed(self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    pub flow: Flow,
    pub sequence: u32,
    pub acknowledged: Option<u32>,
    /// Unscaled.
    pub window: u16,
    pub syn: bool,
    pub fin: bool,
    pub rst: bool,
    /// The part of the payload that was copied.
    pub payload: &'a [u8],
    /// How many bytes followed that on the wire.
    pub trimmed: u32,
}

impl<'a> Segment<'a> {
    /// `packet` starts at its IP header, and was `wire_length` long before it
    /// was cut. Checksums are not verified: offload leaves them unset.
    pub fn parse(packet: &'a [u8], wire_length: usize) -> Option<Self> {
        let (source, destination, ip_length, stated_length): (IpAddr, IpAddr, _, _) =
            if packet.first()? >> 4 == 4 {
                let ip = Ipv4HeaderSlice::from_slice(packet).ok()?;
                if ip.protocol() != IpNumber::TCP || ip.is_fragmenting_payload() {
                    return None;
                }
                let (source, destination) = (ip.source_addr(), ip.destination_addr());
                (
                    source.into(),
                    destination.into(),
                    ip.slice().len(),
                    usize::from(ip.total_len()),
                )
            } else {
                let ip = Ipv6HeaderSlice::from_slice(packet).ok()?;
                let (mut protocol, mut length) = (ip.next_header(), Ipv6Header::LEN);
                // BIG TCP may put its jumbo option in such a header.
                if protocol == IpNumber::IPV6_HEADER_HOP_BY_HOP {
                    let options = Ipv6RawExtHeaderSlice::from_slice(&packet[length..]).ok()?;
                    (protocol, length) = (options.next_header(), length + options.slice().len());
                }
                if protocol != IpNumber::TCP {
                    return None;
                }
                let total = Ipv6Header::LEN + usize::from(ip.payload_length());
                (
                    ip.source_addr().into(),
                    ip.destination_addr().into(),
                    length,
                    total,
                )
            };
        let tcp = TcpHeaderSlice::from_slice(&packet[ip_length..]).ok()?;
        // Ethernet pads short packets, and one past 64 KiB states no length.
        let total = if stated_length > ip_length {
            stated_length.min(wire_length)
        } else {
            wire_length
        };
        let copied = total.min(packet.len());
        Some(Self {
            flow: Flow {
                source: SocketAddr::new(source, tcp.source_port()),
                destination: SocketAddr::new(destination, tcp.destination_port()),
            },
            sequence: tcp.sequence_number(),
            acknowledged: tcp.ack().then(|| tcp.acknowledgment_number()),
            window: tcp.window_size(),
            syn: tcp.syn(),
            fin: tcp.fin(),
            rst: tcp.rst(),
            payload: packet.get(ip_length + tcp.slice().len()..copied)?,
            trimmed: u32::try_from(total - copied).ok()?,
        })
    }

    /// As two segments, the second starting with bytes from the trimmed part that were learned otherwise.
    pub fn split(self, offset: u32, known: &'a [u8]) -> Option<[Self; 2]> {
        let before = offset.checked_sub(self.payload.len() as u32)?;
        let after = self
            .trimmed
            .checked_sub(before)?
            .checked_sub(known.len() as u32)?;
        let sequence = self.sequence.wrapping_add(offset);
        Some([
            Self {
                trimmed: before,
                fin: false,
                ..self
            },
            Self {
                sequence,
                payload: known,
                trimmed: after,
                ..self
            },
        ])
    }

    /// Of the payload on the wire.
    pub fn length(&self) -> u64 {
        self.payload.len() as u64 + u64::from(self.trimmed)
    }
}

#[cfg(test)]
mod tests {
    use etherparse::PacketBuilder;

    use super::*;

    fn packet(payload: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let builder = PacketBuilder::ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64).tcp(5, 6, 100, 512);
        builder.ack(7).write(&mut bytes, payload).unwrap();
        bytes
    }

    #[test]
    fn ethernet_padding_is_not_payload() {
        let padded = [packet(b"ab"), vec![0; 4]].concat();
        let segment = Segment::parse(&padded, padded.len()).unwrap();
        assert_eq!((segment.payload, segment.trimmed), (&b"ab"[..], 0));
    }

    #[test]
    fn a_big_tcp_packet_states_no_length_and_may_have_a_jumbo_option() {
        let (payload, mut v6) = (vec![1; 100_000], Vec::new());
        let builder = PacketBuilder::ipv6([1; 16], [2; 16], 64).tcp(5, 6, 100, 512);
        builder.write(&mut v6, &[]).unwrap();
        let mut v4 = packet(&[]);
        v4[2..4].fill(0);
        v6[4..6].fill(0);
        let option = [&[6, 0, 0xc2, 4][..], &100_028_u32.to_be_bytes()].concat();
        let mut jumbo = [&v6[..40], &option, &v6[40..]].concat();
        jumbo[6] = 0;
        for headers in [v4, v6, jumbo] {
            let whole = [headers, payload.clone()].concat();
            assert_eq!(
                Segment::parse(&whole, whole.len()).unwrap().payload,
                payload
            );
        }
    }

    #[test]
    fn a_cut_packet_says_how_much_is_missing_until_its_headers_are_cut() {
        let whole = packet(&[1; 100]);
        for cut in 0..=whole.len() {
            let trimmed = Segment::parse(&whole[..cut], whole.len()).map(|s| s.trimmed as usize);
            assert_eq!(trimmed, (cut >= 40).then(|| whole.len() - cut));
        }
    }
}
