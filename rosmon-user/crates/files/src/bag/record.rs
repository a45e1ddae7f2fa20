//! A bag's records: a header of named fields, then data.

use std::ops::Range;

use rosmon_event::Time;
use rosmon_msg::Encoding;

use crate::block::RandomAccessFile;
use crate::contents::{ContentsBuilder, Declared};
use crate::damage::Damage;

pub const MESSAGE: u8 = 2;
pub const BAG_HEADER: u8 = 3;
pub const MESSAGE_INDEX: u8 = 4;
pub const CHUNK: u8 = 5;
pub const CHUNK_INFO: u8 = 6;
pub const CONNECTION: u8 = 7;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Takes a length, and gives that many bytes.
pub fn framed<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (inner, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *rest = after;
    Some(inner)
}

/// The seconds are in the low half, and the nanoseconds in the high one.
pub fn time_from_bits(bits: u64) -> Time {
    let (seconds, nanos) = (i64::from(bits as u32), (bits >> 32) as i64);
    Time::from_nanos(seconds * 1_000_000_000 + nanos)
}

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn get(mut self, name: &str) -> Option<&'a [u8]> {
        loop {
            if let Some([b'=', value @ ..]) = framed(&mut self.0)?.strip_prefix(name.as_bytes()) {
                return Some(value);
            }
        }
    }

    /// Whether the fields come in the order of their names.
    pub fn is_sorted(mut self) -> bool {
        let fields = std::iter::from_fn(|| framed(&mut self.0));
        fields.is_sorted_by_key(|field| field.split(|byte| *byte == b'=').next())
    }

    pub fn op(self) -> Option<u8> {
        self.get("op")?.first().copied()
    }

    pub fn u32(self, name: &str) -> Option<u32> {
        self.get(name)?.try_into().ok().map(u32::from_le_bytes)
    }

    pub fn u64(self, name: &str) -> Option<u64> {
        self.get(name)?.try_into().ok().map(u64::from_le_bytes)
    }

    pub fn time(self, name: &str) -> Option<Time> {
        self.u64(name).map(time_from_bits)
    }

    fn text(self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.get(name)?).ok()
    }
}

/// Reads the header of the record at `offset`, and gives the place that its data claims.
pub fn read_header(
    file: &RandomAccessFile,
    offset: u64,
    header: &mut Vec<u8>,
) -> Result<Range<u64>, Damage> {
    let length_at = |bytes: &[u8]| {
        let length = bytes.try_into().map(u32::from_le_bytes);
        (length.map(u64::from)).map_err(|_| Damage::unfinished(offset))
    };
    file.read(offset..offset + 4, offset, header)?;
    let length = length_at(header)?;
    if length == 0 && file.is_blank_from(offset) {
        return Err(Damage::cut(offset, "only zeros follow"));
    }
    if length > MAX_HEADER_BYTES {
        let cause = format!("a record's header claims {length} bytes");
        return Err(Damage::at(offset, cause));
    }
    let data = offset + length + 8;
    file.read(offset + 4..data, offset, header)?;
    let data_length = length_at(header.get(length as usize..).unwrap_or_default())?;
    header.truncate(length as usize);
    Ok(data..data + data_length)
}

/// Takes a connection record, whose data is its publisher's connection header.
pub fn declare(
    header: Fields<'_>,
    data: Fields<'_>,
    builder: &mut ContentsBuilder<'_>,
) -> Result<(), String> {
    let read = || {
        let declared = Declared {
            // The publisher's header has the name from before any renaming.
            topic: header.text("topic")?,
            node: data.text("callerid"),
            type_name: data.text("type")?,
            type_hash: data.text("md5sum"),
            definition: data.get("message_definition").unwrap_or_default(),
            is_latched: data.text("latching") == Some("1"),
            encoding: Encoding::Ros1.name(),
            definition_format: Encoding::Ros1.definition_format(),
        };
        Some((header.u32("conn")?, declared))
    };
    let (id, declared) = read().ok_or("a connection record is malformed")?;
    builder.declare(id, &declared)
}
