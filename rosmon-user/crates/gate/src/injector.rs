//! Sends TCP segments in the name of a link's ends: the held ones, and those that close it.

use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;

use etherparse::{PacketBuilder, PacketBuilderStep, TcpHeader};
use rosmon_net::{Flow, Segment};
use rustix::net::{
    AddressFamily, SendFlags, SocketFlags, SocketType, ipproto, sendto, socket_with,
};

/// With its headers, it fits any link that can carry IPv6.
const MAX_PAYLOAD: usize = 1200;
const HOPS: u8 = 64;

pub struct Injector {
    v4: OwnedFd,
    /// `None` on a kernel without IPv6.
    v6: Option<OwnedFd>,
}

fn builder(flow: Flow, sequence: u32, window: u16) -> Option<PacketBuilderStep<TcpHeader>> {
    let ip = match (flow.source.ip(), flow.destination.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => PacketBuilder::ipv4(from.octets(), to.octets(), HOPS),
        (IpAddr::V6(from), IpAddr::V6(to)) => PacketBuilder::ipv6(from.octets(), to.octets(), HOPS),
        _ => return None,
    };
    Some(ip.tcp(
        flow.source.port(),
        flow.destination.port(),
        sequence,
        window,
    ))
}

impl Injector {
    /// These sockets receive nothing.
    pub fn open() -> rustix::io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let open = |family| socket_with(family, SocketType::RAW, flags, Some(ipproto::RAW));
        Ok(Self {
            v4: open(AddressFamily::INET)?,
            v6: open(AddressFamily::INET6).ok(),
        })
    }

    /// What can't be sent is as good as lost, and the link's ends then send again.
    fn send(
        &self,
        flow: Flow,
        builder: Option<PacketBuilderStep<TcpHeader>>,
        payload: &[u8],
    ) -> Option<usize> {
        let mut packet = Vec::new();
        builder?.write(&mut packet, payload).ok()?;
        let socket = if flow.source.is_ipv4() {
            &self.v4
        } else {
            self.v6.as_ref()?
        };
        sendto(
            socket,
            &packet,
            SendFlags::empty(),
            &SocketAddr::new(flow.destination.ip(), 0),
        )
        .ok()
    }

    /// As much of it as was copied.
    pub fn pass_on(&self, segment: &Segment<'_>) {
        let (flow, pieces) = (segment.flow, segment.payload.chunks(MAX_PAYLOAD));
        let count = pieces.len();
        for (index, piece) in pieces.enumerate() {
            let sequence = segment.sequence.wrapping_add((index * MAX_PAYLOAD) as u32);
            let is_final = segment.fin && segment.trimmed == 0 && index + 1 == count;
            let builder = builder(flow, sequence, segment.window).zip(segment.acknowledged);
            let builder = builder.map(|(it, acknowledged)| it.ack(acknowledged).psh());
            self.send(
                flow,
                builder.map(|it| if is_final { it.fin() } else { it }),
                piece,
            );
        }
    }

    /// The flow's destination obeys only if `sequence` is the very number that it expects.
    pub fn reset(&self, flow: Flow, sequence: u32) {
        self.send(flow, builder(flow, sequence, 0).map(|it| it.rst()), &[]);
    }

    /// Has the flow's destination tell that number, as it does in answer to a SYN (RFC 5961).
    pub fn provoke(&self, flow: Flow) {
        self.send(flow, builder(flow, 0, 0).map(|it| it.syn()), &[]);
    }
}
