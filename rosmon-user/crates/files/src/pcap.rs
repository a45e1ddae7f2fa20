//! The IP packets in a pcap or pcapng file.

mod playback;

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use etherparse::{EtherType, Ethernet2Header, LinuxSllHeader, SingleVlanHeader};
use pcap_parser::pcapng::Block;
use pcap_parser::traits::PcapReaderIterator;
use pcap_parser::{LegacyPcapReader, Linktype, PcapBlockOwned, PcapError, PcapNGReader};
use rosmon_event::Time;

pub use self::playback::Capture;
use crate::Damage;

/// Four times tcpdump's largest snap length.
const MAX_RECORD: usize = 1 << 20;
const MAX_INTERFACES: usize = 4096;
const PCAPNG_MAGIC: &[u8] = b"\n\r\r\n";
const NANOS_PER_SECOND: u64 = 1_000_000_000;
const COOKED_V2_HEADER: usize = 20;
/// In turn: Bluetooth HCI thrice, USB twice, CAN twice, I2C, FlexRay, LIN, D-Bus, netlink and evdev.
const LINKS_WITHOUT_IP: [i32; 13] = [
    187, 201, 254, 189, 220, 190, 227, 209, 210, 212, 231, 253, 216,
];

pub enum Captured<'a> {
    /// `bytes` starts at the IP header, and was `wire_length` long before it was cut.
    Packet {
        time: Time,
        bytes: &'a [u8],
        wire_length: usize,
    },
    /// The capturing program says that it dropped this many.
    Dropped(u64),
    /// A frame of this link type, which is not read and may hold an IP packet.
    Foreign(i32),
}

struct Interface {
    link: Linktype,
    ticks_per_second: u64,
    offset_seconds: i64,
}

impl Interface {
    fn new(link: Linktype, ticks_per_second: u64, offset_seconds: i64) -> Self {
        Self {
            link,
            ticks_per_second,
            offset_seconds,
        }
    }

    fn is_read(&self) -> bool {
        use Linktype as L;
        matches!(
            self.link,
            L::ETHERNET
                | L::LINUX_SLL
                | L::LINUX_SLL2
                | L::RAW
                | L::IPV4
                | L::IPV6
                | L::NULL
                | L::LOOP
        )
    }

    /// Whether its frames are those of a bus or a log, which no ROS link can pass through.
    fn carries_no_ip(&self) -> bool {
        LINKS_WITHOUT_IP.contains(&self.link.0)
    }

    fn refusal(&self) -> String {
        format!(
            "its link type is {}, but rosmon reads Ethernet, Linux cooked, loopback and raw IP",
            self.link.0
        )
    }

    fn packet<'a>(&self, ticks: u64, frame: &'a [u8], frame_length: u32) -> Option<Captured<'a>> {
        if !self.is_read() {
            return (!self.carries_no_ip()).then_some(Captured::Foreign(self.link.0));
        }
        let nanos = i128::from(ticks) * i128::from(NANOS_PER_SECOND)
            / i128::from(self.ticks_per_second)
            + i128::from(self.offset_seconds) * i128::from(NANOS_PER_SECOND);
        let start = self.ip_start(frame)?;
        Some(Captured::Packet {
            time: Time::from_nanos(nanos.try_into().ok()?),
            bytes: frame.get(start..)?,
            wire_length: (frame_length as usize).max(frame.len()) - start,
        })
    }

    /// `None` for a frame that holds no IP packet.
    fn ip_start(&self, frame: &[u8]) -> Option<usize> {
        let (mut type_at, mut start) = match self.link {
            Linktype::ETHERNET => (Ethernet2Header::LEN - 2, Ethernet2Header::LEN),
            Linktype::LINUX_SLL => (LinuxSllHeader::LEN - 2, LinuxSllHeader::LEN),
            Linktype::LINUX_SLL2 => (0, COOKED_V2_HEADER),
            Linktype::NULL | Linktype::LOOP => return Some(size_of::<u32>()),
            _ => return Some(0),
        };
        loop {
            match EtherType(u16::from_be_bytes(*frame.get(type_at..)?.first_chunk()?)) {
                EtherType::IPV4 | EtherType::IPV6 => return Some(start),
                EtherType::VLAN_TAGGED_FRAME
                | EtherType::PROVIDER_BRIDGING
                | EtherType::VLAN_DOUBLE_TAGGED_FRAME => {
                    (type_at, start) = (start + 2, start + SingleVlanHeader::LEN);
                }
                _ => return None,
            }
        }
    }
}

/// Goes on while `take` returns true.
pub fn read(
    mut input: impl Read,
    mut take: impl FnMut(Captured<'_>) -> bool,
) -> Result<(), Damage> {
    // The readers want their whole header from one read, which a pipe does not promise.
    let mut head = Vec::new();
    input
        .by_ref()
        .take(4096)
        .read_to_end(&mut head)
        .map_err(|error| Damage::unreadable(0, &error))?;
    let is_pcapng = head.starts_with(PCAPNG_MAGIC);
    let input = Cursor::new(head).chain(input);
    let malformed = |_| Damage::at(0, "its header is malformed or cut off");
    let mut reader: Box<dyn PcapReaderIterator> = match is_pcapng {
        true => Box::new(PcapNGReader::new(MAX_RECORD, input).map_err(malformed)?),
        false => Box::new(LegacyPcapReader::new(MAX_RECORD, input).map_err(malformed)?),
    };
    let (mut interfaces, mut has_read_link) = (Vec::<Interface>::new(), false);
    loop {
        let (offset, is_exhausted) = (reader.consumed() as u64, reader.reader_exhausted());
        let is_full = reader.data().len() >= MAX_RECORD;
        let cause = match reader.next() {
            Ok((length, block)) => {
                let captured = interpret(&block, &mut interfaces)
                    .map_err(|error| Damage::at(offset, error))?;
                has_read_link |= interfaces.last().is_some_and(Interface::is_read);
                if !captured.is_none_or(&mut take) {
                    return Ok(());
                }
                reader.consume(length);
                continue;
            }
            Err(PcapError::Eof) => {
                return match interfaces.first() {
                    Some(first) if !has_read_link => Err(Damage::at(0, first.refusal())),
                    _ => Ok(()),
                };
            }
            Err(PcapError::Incomplete(_)) if !is_exhausted && !is_full => match reader.refill() {
                Ok(()) => continue,
                Err(_) => "it can't be read",
            },
            Err(PcapError::BufferTooSmall) => "a record claims more than the limit of 1 MiB",
            Err(PcapError::Incomplete(_) | PcapError::UnexpectedEof) => {
                return Err(Damage::unfinished(offset));
            }
            Err(_) => "a record is malformed",
        };
        return Err(Damage::at(offset, cause));
    }
}

fn interpret<'a>(
    block: &PcapBlockOwned<'a>,
    interfaces: &mut Vec<Interface>,
) -> Result<Option<Captured<'a>>> {
    let undescribed = "a packet is of an interface that the file does not describe";
    match block {
        PcapBlockOwned::LegacyHeader(header) => {
            let ticks = if header.is_nanosecond_precision() {
                NANOS_PER_SECOND
            } else {
                1_000_000
            };
            let interface = Interface::new(header.network, ticks, 0);
            ensure!(interface.is_read(), interface.refusal());
            interfaces.push(interface);
        }
        PcapBlockOwned::Legacy(packet) => {
            let interface = interfaces.first().context(undescribed)?;
            let ticks =
                u64::from(packet.ts_sec) * interface.ticks_per_second + u64::from(packet.ts_usec);
            return Ok(interface.packet(ticks, packet.data, packet.origlen));
        }
        PcapBlockOwned::NG(Block::SectionHeader(_)) => interfaces.clear(),
        PcapBlockOwned::NG(Block::InterfaceDescription(_))
            if interfaces.len() == MAX_INTERFACES =>
        {
            bail!("it has more than {MAX_INTERFACES} interfaces")
        }
        PcapBlockOwned::NG(Block::InterfaceDescription(it)) => {
            let ticks = it
                .ts_resolution()
                .context("an interface's clock has an impossible resolution")?;
            interfaces.push(Interface::new(it.linktype, ticks, it.ts_offset()));
        }
        PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
            let interface = interfaces.get(packet.if_id as usize).context(undescribed)?;
            let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
            let unpadded = packet
                .data
                .get(..packet.caplen as usize)
                .unwrap_or(packet.data);
            return Ok(interface.packet(ticks, unpadded, packet.origlen));
        }
        PcapBlockOwned::NG(Block::SimplePacket(_)) => bail!("a packet has no time"),
        PcapBlockOwned::NG(Block::InterfaceStatistics(counts))
            if (interfaces.get(counts.if_id as usize)).is_none_or(|it| !it.carries_no_ip()) =>
        {
            let dropped = [counts.isb_ifdrop(), counts.isb_osdrop()]
                .into_iter()
                .flatten()
                .flatten();
            return Ok(dropped
                .max()
                .filter(|&count| count > 0)
                .map(Captured::Dropped));
        }
        PcapBlockOwned::NG(_) => {}
    }
    Ok(None)
}
