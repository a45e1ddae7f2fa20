//! Pieces of a pcap file of Ethernet frames.

use std::collections::HashMap;

use anyhow::Result;
use etherparse::{Ethernet2Header, PacketBuilder};
use pcap_parser::{LegacyPcapBlock, parse_pcap};
use rosmon_net::Segment;

/// The magic number, version 2.4, no time zone, the snap length, and Ethernet.
const FILE_HEADER: [u32; 6] = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 18, 1];
/// A short excerpt is quick, and a long one holds a node's whole life.
const EXCERPT_PACKETS: [usize; 2] = [30, 150];

/// None of a pcapng file.
fn packets(file: &[u8]) -> Vec<LegacyPcapBlock<'_>> {
    parse_pcap(file).map_or(Vec::new(), |(_, capture)| capture.blocks)
}

fn segment_of<'a>(packet: &LegacyPcapBlock<'a>) -> Option<Segment<'a>> {
    let packet = packet.data.get(Ethernet2Header::LEN..)?;
    Segment::parse(packet, packet.len())
}

fn file_of<'a>(packets: impl IntoIterator<Item = &'a LegacyPcapBlock<'a>>) -> Vec<u8> {
    let mut file = FILE_HEADER.map(u32::to_le_bytes).concat();
    for it in packets {
        let words = [it.ts_sec, it.ts_usec, it.caplen, it.origlen];
        file.extend(words.map(u32::to_le_bytes).concat());
        file.extend(it.data);
    }
    file
}

pub fn of_one_segment(payload: &[u8]) -> Result<Vec<u8>> {
    let mut frame = Vec::new();
    PacketBuilder::ethernet2([0; 6], [0; 6])
        .ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64)
        .tcp(5, 6, 100, 512)
        .ack(7)
        .write(&mut frame, payload)?;
    Ok(file_of([&LegacyPcapBlock {
        ts_sec: 1,
        ts_usec: 0,
        caplen: frame.len() as u32,
        origlen: frame.len() as u32,
        data: &frame,
    }]))
}

/// Captures that overlap by half. Bare acknowledgements are left out.
pub fn excerpts(file: &[u8]) -> Vec<Vec<u8>> {
    let mut packets = packets(file);
    packets.retain(|it| segment_of(it).is_none_or(|it| it.length() > 0 || it.fin));
    let windows = EXCERPT_PACKETS.map(|size| packets.windows(size).step_by(size / 2));
    windows.into_iter().flatten().map(file_of).collect()
}

/// The IP packets that are no TCP segments.
pub fn datagrams(file: &[u8]) -> Vec<&[u8]> {
    let others = packets(file).into_iter();
    let others = others.filter(|it| segment_of(it).is_none());
    (others.filter_map(|it| it.data.get(Ethernet2Header::LEN..))).collect()
}

/// What went each way on each TCP connection.
pub fn streams(file: &[u8]) -> Vec<Vec<u8>> {
    let mut streams = HashMap::<_, Vec<u8>>::new();
    for segment in packets(file).iter().filter_map(segment_of) {
        let stream = streams.entry(segment.flow).or_default();
        stream.extend(segment.payload);
    }
    streams.into_values().collect()
}
