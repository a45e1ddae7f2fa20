//! Writes the datagrams and samples of rosmon's own participant, all little-endian.

use std::net::SocketAddrV4;
use std::ops::RangeInclusive;

use super::announcements::UDP_V4;
use super::guid::{EntityId, Guid, GuidPrefix};
use super::message::{self, Number, SampleId, Vendor};
use super::parameters as id;

pub const PROTOCOL_VERSION: [u8; 2] = [2, 3];

/// Bytes in CDR, aligned from `origin`.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    origin: usize,
}

impl Writer {
    pub fn sample() -> Self {
        Self::encapsulated(1)
    }

    pub fn parameter_list() -> Self {
        Self::encapsulated(3)
    }

    fn encapsulated(kind: u8) -> Self {
        Self {
            bytes: vec![0, kind, 0, 0],
            origin: 4,
        }
    }

    fn align(&mut self, size: usize) -> &mut Self {
        let length = (self.bytes.len() - self.origin).next_multiple_of(size);
        self.bytes.resize(self.origin + length, 0);
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.align(2).bytes(&value.to_le_bytes())
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.align(4).bytes(&value.to_le_bytes())
    }

    pub fn i64(&mut self, value: i64) -> &mut Self {
        self.align(8).bytes(&value.to_le_bytes())
    }

    pub fn words(&mut self, value: i64) -> &mut Self {
        self.u32((value >> 32) as u32).u32(value as u32)
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        (self.u32(text.len() as u32 + 1).bytes(text.as_bytes())).bytes(&[0])
    }

    pub fn guid(&mut self, guid: Guid) -> &mut Self {
        self.bytes(&guid.to_bytes())
    }

    pub fn locator(&mut self, locator: SocketAddrV4) -> &mut Self {
        self.u32(UDP_V4).u32(locator.port().into());
        self.bytes(&[0; 12]).bytes(&locator.ip().octets())
    }

    /// A parameter or a submessage: two bytes, a length, and what `write` adds.
    fn counted(&mut self, head: [u8; 2], write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.bytes(&head).u16(0).bytes.len();
        let length = (write(self).align(4).bytes.len() - start) as u16;
        self.bytes[start - 2..start].copy_from_slice(&length.to_le_bytes());
        self
    }

    pub fn parameter(&mut self, id: u16, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.counted(id.to_le_bytes(), write)
    }

    pub fn sentinel(&mut self) -> &mut Self {
        self.parameter(id::SENTINEL, |it| it)
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.align(4).bytes)
    }

    /// The length and words of a bitmap, with the bits at these offsets set.
    fn bitmap(&mut self, offsets: impl Iterator<Item = Number>) -> &mut Self {
        let (mut words, mut bits) = ([0_u32; 8], 0);
        for offset in offsets.take_while(|it| *it < message::MAX_BITS.into()) {
            words[offset as usize / 32] |= 1 << (31 - offset % 32);
            bits = offset as u32 + 1;
        }
        let used = &words[..bits.div_ceil(32) as usize];
        used.iter().fold(self.u32(bits), |it, word| it.u32(*word))
    }
}

/// What a writer keeps until its readers have it.
#[derive(Clone, Debug)]
pub enum Change {
    Value(Vec<u8>),
    /// A request that names itself inline, as Fast DDS wants it.
    Related(SampleId, Vec<u8>),
    /// The end of this participant or endpoint.
    End(Guid),
}

/// A datagram from `source`. Each submessage is between `reader` and `writer`.
pub struct Builder {
    out: Writer,
    reader: EntityId,
    writer: EntityId,
}

impl Builder {
    pub fn new(vendor: Vendor, source: GuidPrefix, destination: GuidPrefix) -> Self {
        let mut out = Writer::default();
        out.bytes(b"RTPS")
            .bytes(&PROTOCOL_VERSION)
            .bytes(&vendor.0)
            .bytes(&source.0);
        if destination != GuidPrefix::ANY {
            let head = [message::INFO_DESTINATION, message::LITTLE_ENDIAN];
            out.counted(head, |it| it.bytes(&destination.0));
        }
        Self {
            out,
            reader: EntityId::ANY,
            writer: EntityId::ANY,
        }
    }

    pub fn between(mut self, reader: EntityId, writer: EntityId) -> Self {
        (self.reader, self.writer) = (reader, writer);
        self
    }

    fn submessage(
        mut self,
        kind: u8,
        flags: u8,
        write: impl FnOnce(&mut Writer) -> &mut Writer,
    ) -> Self {
        self.out
            .counted([kind, flags | message::LITTLE_ENDIAN], |it| {
                if kind == message::DATA {
                    it.u16(0).u16(16);
                }
                write(it.bytes(&self.reader.0).bytes(&self.writer.0))
            });
        self
    }

    pub fn data(self, number: Number, change: &Change) -> Self {
        let flags = match change {
            Change::Value(_) => message::HAS_VALUE,
            Change::Related(..) => message::HAS_VALUE | message::HAS_QOS,
            Change::End(_) => message::HAS_KEY | message::HAS_QOS,
        };
        self.submessage(message::DATA, flags, |it| {
            it.words(number);
            match change {
                Change::Value(sample) => it.bytes(sample),
                Change::Related(SampleId(guid, number), sample) => {
                    for id in [id::RELATED_SAMPLE, id::OLD_RELATED_SAMPLE] {
                        it.parameter(id, |it| it.guid(*guid).words(*number));
                    }
                    it.sentinel().bytes(sample)
                }
                Change::End(guid) => {
                    let kind = match guid.entity {
                        EntityId::PARTICIPANT => id::PARTICIPANT_GUID,
                        _ => id::ENDPOINT_GUID,
                    };
                    let mut key = Writer::parameter_list();
                    key.parameter(kind, |it| it.guid(*guid)).sentinel();
                    it.parameter(id::KEY_HASH, |it| it.guid(*guid));
                    it.parameter(id::STATUS, |it| it.bytes(&[0, 0, 0, 3]));
                    it.sentinel().bytes(&key.finish())
                }
            }
        })
    }

    pub fn heartbeat(self, kept: RangeInclusive<Number>, count: u32) -> Self {
        self.submessage(message::HEARTBEAT, 0, |it| {
            it.words(*kept.start()).words(*kept.end()).u32(count)
        })
    }

    pub fn gap(self, number: Number) -> Self {
        self.submessage(message::GAP, 0, |it| {
            it.words(number).words(number + 1).u32(0)
        })
    }

    /// `missing` rises from `base`.
    pub fn acknack(
        self,
        base: Number,
        missing: impl Iterator<Item = Number>,
        wants_heartbeat: bool,
        count: u32,
    ) -> Self {
        let flags = if wants_heartbeat {
            0
        } else {
            message::IS_FINAL
        };
        self.submessage(message::ACKNACK, flags, |it| {
            it.words(base)
                .bitmap(missing.map(|it| it - base))
                .u32(count)
        })
    }

    pub fn nack_frag(self, number: Number, fragments: RangeInclusive<u32>, count: u32) -> Self {
        let (first, last) = fragments.into_inner();
        self.submessage(message::NACK_FRAG, 0, |it| {
            let offsets = 0..=Number::from(last - first);
            it.words(number).u32(first).bitmap(offsets).u32(count)
        })
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.out.finish()
    }
}
