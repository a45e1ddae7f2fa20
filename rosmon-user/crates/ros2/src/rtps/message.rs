//! A datagram's submessages. The datagram may have been cut at any place.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use super::guid::{Guid, GuidPrefix};
use super::parameters;

pub(super) const ACKNACK: u8 = 0x06;
pub(super) const HEARTBEAT: u8 = 0x07;
pub(super) const GAP: u8 = 0x08;
pub(super) const INFO_DESTINATION: u8 = 0x0e;
pub(super) const NACK_FRAG: u8 = 0x12;
pub(super) const DATA: u8 = 0x15;
const PAD: u8 = 0x01;
const INFO_TIME: u8 = 0x09;
const INFO_SOURCE: u8 = 0x0c;
const DATA_FRAG: u8 = 0x16;
const SECURE: RangeInclusive<u8> = 0x30..=0x34;

pub(super) const LITTLE_ENDIAN: u8 = 1;
pub(super) const HAS_QOS: u8 = 2;
pub(super) const IS_FINAL: u8 = 2;
pub(super) const HAS_VALUE: u8 = 4;
pub(super) const HAS_KEY: u8 = 8;
const IS_KEY_FRAGMENT: u8 = 4;

const HEADER_BYTES: usize = 20;
pub(super) const MAX_BITS: u32 = 256;
/// No writer gets this far, and sums of such numbers can't overflow.
const MAX_NUMBER: Number = 1 << 62;

/// A sample's place among its writer's, from 1.
pub type Number = i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vendor(pub [u8; 2]);

impl Vendor {
    pub const FAST_DDS: Self = Self([0x01, 0x0f]);
    pub const CYCLONE: Self = Self([0x01, 0x10]);
}

/// What pairs a reply with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SampleId(pub Guid, pub Number);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Value,
    /// The end of an instance. Any bytes are its key.
    End,
}

/// A sample, or a run of its fragments.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub number: Number,
    pub content: Content,
    pub key_hash: Option<Guid>,
    pub related: Option<SampleId>,
    /// Of the whole sample.
    pub length: u32,
    pub offset: u32,
    /// Zero for a sample in one piece.
    pub fragment_size: u16,
    pub bytes: &'a [u8],
    /// The submessage had more bytes than were captured.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Bitmap {
    pub base: Number,
    words: [u32; 8],
    bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Body<'a> {
    Data(Data<'a>),
    /// The writer has these samples, of which there may be none.
    Heartbeat {
        first: Number,
        last: Number,
        wants_reply: bool,
    },
    /// The reader won't get the samples from `start` to the bitmap's base, or those in it.
    Gap {
        start: Number,
        further: Bitmap,
    },
    /// The reader has all below the bitmap's base, and asks for those in it.
    AckNack(Bitmap),
    /// Of DDS Security, so the participant's data can't be read. It names no endpoints.
    Secure,
    Malformed,
}

#[derive(Clone, Copy, Debug)]
pub struct Submessage<'a> {
    pub writer: Guid,
    /// Either half may stand for any.
    pub reader: Guid,
    pub body: Body<'a>,
}

/// Iterates over those submessages that rosmon reads.
pub struct Message<'a> {
    pub vendor: Vendor,
    pub source: GuidPrefix,
    destination: GuidPrefix,
    known: &'a [u8],
    length: usize,
    at: usize,
}

impl Bitmap {
    fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let (base, bits) = (number(cursor)?, cursor.u32().filter(|it| *it <= MAX_BITS)?);
        let mut words = [0; 8];
        for word in &mut words[..bits.div_ceil(32) as usize] {
            *word = cursor.u32()?;
        }
        Some(Self { base, words, bits })
    }

    pub fn numbers(self) -> impl Iterator<Item = Number> {
        let is_set = move |bit: &u32| self.words[*bit as usize / 32] << (bit % 32) >> 31 == 1;
        ((0..self.bits).filter(is_set)).map(move |bit| self.base + Number::from(bit))
    }
}

fn number(cursor: &mut Cursor<'_>) -> Option<Number> {
    cursor.words().filter(|it| (0..MAX_NUMBER).contains(it))
}

impl<'a> Message<'a> {
    /// `known` is the start of a datagram of `length` bytes. `None` if that is not RTPS.
    pub fn parse(known: &'a [u8], length: usize) -> Option<Self> {
        let mut header = Cursor::new(known.strip_prefix(b"RTPS\x02")?, false);
        header.u8()?;
        Some(Self {
            vendor: Vendor(header.array()?),
            source: header.prefix()?,
            destination: GuidPrefix::ANY,
            known: known.get(..length).unwrap_or(known),
            length,
            at: HEADER_BYTES,
        })
    }

    /// `None` for one that only sets the state of later ones, or is not read.
    fn read(
        &mut self,
        kind: u8,
        flags: u8,
        body: Cursor<'a>,
        size: usize,
    ) -> Option<Submessage<'a>> {
        let mut cursor = body;
        match kind {
            INFO_DESTINATION => self.destination = cursor.prefix()?,
            INFO_SOURCE => {
                cursor.take(6)?;
                (self.vendor, self.source) = (Vendor(cursor.array()?), cursor.prefix()?);
            }
            _ if SECURE.contains(&kind) => {
                self.at = self.length;
                let writer = self.source.with(Default::default());
                let (reader, body) = (Guid::default(), Body::Secure);
                return Some(Submessage {
                    writer,
                    reader,
                    body,
                });
            }
            DATA | DATA_FRAG | HEARTBEAT | GAP | ACKNACK => {
                return self.read_addressed(kind, flags, body, size);
            }
            _ => {}
        }
        None
    }

    fn read_addressed(
        &self,
        kind: u8,
        flags: u8,
        mut cursor: Cursor<'a>,
        size: usize,
    ) -> Option<Submessage<'a>> {
        let is_cut = cursor.rest().len() < size && self.known.len() < self.length;
        let is_overlong = self.at > self.length;
        let qos_at = match kind {
            DATA | DATA_FRAG => cursor.u16().and(cursor.u16())?,
            _ => 0,
        };
        let (reader, writer) = (cursor.entity()?, cursor.entity()?);
        let body = match kind {
            _ if is_overlong => None,
            HEARTBEAT => heartbeat(cursor, flags),
            GAP => gap(cursor),
            ACKNACK => Bitmap::read(&mut cursor).map(Body::AckNack),
            _ => data(cursor, (kind, flags), 4 + usize::from(qos_at), size).map(Body::Data),
        };
        let (writers, readers) = match kind {
            ACKNACK => (self.destination, self.source),
            _ => (self.source, self.destination),
        };
        Some(Submessage {
            writer: writers.with(writer),
            reader: readers.with(reader),
            body: body.or((is_overlong || !is_cut).then_some(Body::Malformed))?,
        })
    }
}

impl<'a> Iterator for Message<'a> {
    type Item = Submessage<'a>;

    fn next(&mut self) -> Option<Submessage<'a>> {
        loop {
            let [kind, flags, a, b, rest @ ..] = self.known.get(self.at..)? else {
                return None;
            };
            let is_little_endian = flags & LITTLE_ENDIAN != 0;
            let size = match Cursor::new(&[*a, *b], is_little_endian).u16()? {
                0 if !matches!(*kind, PAD | INFO_TIME) => self.length - self.at - 4,
                size => size.into(),
            };
            self.at += 4 + size;
            let body = Cursor::new(rest.get(..size).unwrap_or(rest), is_little_endian);
            if let Some(submessage) = self.read(*kind, *flags, body, size) {
                return Some(submessage);
            }
        }
    }
}

fn heartbeat(mut cursor: Cursor<'_>, flags: u8) -> Option<Body<'static>> {
    Some(Body::Heartbeat {
        first: number(&mut cursor)?,
        last: number(&mut cursor)?,
        wants_reply: flags & IS_FINAL == 0,
    })
}

fn gap(mut cursor: Cursor<'_>) -> Option<Body<'static>> {
    Some(Body::Gap {
        start: number(&mut cursor)?,
        further: Bitmap::read(&mut cursor)?,
    })
}

/// `size` is the submessage's, of which the cursor may hold less.
fn data(
    mut cursor: Cursor<'_>,
    (kind, flags): (u8, u8),
    qos_at: usize,
    size: usize,
) -> Option<Data<'_>> {
    let number = number(&mut cursor).filter(|it| *it > 0)?;
    let fragments = match kind {
        DATA_FRAG => Some((cursor.u32()?, cursor.u16()?, cursor.u16()?, cursor.u32()?)),
        _ => None,
    };
    cursor.take(qos_at.checked_sub(cursor.position())?)?;
    let mut has_ended = match kind {
        DATA_FRAG => flags & IS_KEY_FRAGMENT != 0,
        _ => flags & HAS_VALUE == 0,
    };
    let (mut key_hash, mut related) = (None, None);
    if flags & HAS_QOS != 0 {
        parameters::read(&mut cursor, |id, mut value| match id {
            parameters::KEY_HASH => key_hash = value.guid(),
            parameters::STATUS => {
                has_ended |= value.array().is_some_and(|[.., it]: [u8; 4]| it & 3 != 0)
            }
            parameters::RELATED_SAMPLE | parameters::OLD_RELATED_SAMPLE => {
                related = (value.guid().zip(value.words())).map(|(guid, it)| SampleId(guid, it));
            }
            _ => {}
        })?;
    }
    let carried = u32::try_from(size.checked_sub(cursor.position())?).ok()?;
    let (offset, carried, fragment_size, length) = match fragments {
        None => (0, carried, 0, carried),
        Some((first, count, fragment_size, length)) => {
            let offset = first.checked_sub(1)?.checked_mul(fragment_size.into())?;
            let stated =
                (u32::from(count) * u32::from(fragment_size)).min(length.checked_sub(offset)?);
            let is_sound = stated > 0 && stated <= carried;
            is_sound.then_some((offset, stated, fragment_size, length))?
        }
    };
    let bytes = cursor.rest();
    Some(Data {
        number,
        content: if has_ended {
            Content::End
        } else {
            Content::Value
        },
        key_hash,
        related,
        length,
        offset,
        fragment_size,
        bytes: bytes.get(..carried as usize).unwrap_or(bytes),
        is_cut: bytes.len() < carried as usize,
    })
}
