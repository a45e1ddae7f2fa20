//! Connections and segments as the kernel's maps know them.

use std::net::IpAddr;

use rosmon_common::flow::{Excerpt, FlowKey};
use rosmon_net::{Flow, Segment};

pub fn key(flow: Flow) -> FlowKey {
    let words = |address| {
        let address = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        let octets = address.octets();
        std::array::from_fn(|index| u32::from_ne_bytes(octets.as_chunks().0[index]))
    };
    FlowKey {
        source: words(flow.source.ip()),
        destination: words(flow.destination.ip()),
        source_port: flow.source.port(),
        destination_port: flow.destination.port(),
    }
}

pub fn segment_key(segment: &Segment<'_>) -> u64 {
    let (source, destination) = (segment.flow.source, segment.flow.destination);
    Excerpt::key(source.port(), destination.port(), segment.sequence)
}
