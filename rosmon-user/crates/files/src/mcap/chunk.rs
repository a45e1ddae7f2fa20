//! The unpacking of one chunk of an MCAP.

use std::ops::Range;

use super::record::Fields;
use crate::compression::Compression;
use crate::damage::Damage;

struct Header<'a> {
    size: u64,
    /// 0 is none.
    checksum: u32,
    compression: &'a [u8],
    packed_size: u64,
}

impl<'a> Header<'a> {
    fn read(fields: &mut Fields<'a>) -> Option<Self> {
        let _times = (fields.u64()?, fields.u64()?);
        Some(Self {
            size: fields.u64()?,
            checksum: fields.u32()?,
            compression: fields.bytes()?,
            packed_size: fields.u64()?,
        })
    }

    fn packed(&self, rest: Fields<'a>) -> Option<&'a [u8]> {
        rest.0.get(..usize::try_from(self.packed_size).ok()?)
    }

    fn is_checksum_of(&self, records: &[u8]) -> bool {
        self.checksum == 0 || self.checksum == crc32fast::hash(records)
    }
}

/// Where the records lie in a chunk's content, if it is sound and needs no unpacking.
pub fn plain_records(content: &[u8]) -> Option<Range<usize>> {
    let mut rest = Fields(content);
    let header = Header::read(&mut rest)?;
    let (start, records) = (content.len() - rest.0.len(), header.packed(rest)?);
    let is_plain = header.compression.is_empty() && header.size == header.packed_size;
    (is_plain && header.is_checksum_of(records)).then_some(start..start + records.len())
}

/// Fills `out` with the records of the chunk at `offset`. An error that is a cut
/// leaves those that could be saved there, the last perhaps in part.
pub fn unpack(
    content: &[u8],
    is_whole: bool,
    offset: u64,
    out: &mut Vec<u8>,
) -> Result<(), Damage> {
    out.clear();
    let malformed = || match is_whole {
        true => Damage::at(offset, "a chunk's header is malformed"),
        false => Damage::unfinished(offset),
    };
    let mut rest = Fields(content);
    let header = Header::read(&mut rest).ok_or_else(malformed)?;
    let damaged = |cause| Damage::at(offset, cause);
    let compression = Compression::named(header.compression).map_err(damaged)?;
    if !is_whole {
        compression.salvage(rest.0, out);
        return Err(Damage::cut(offset, "it ends inside a chunk"));
    }
    let packed = header.packed(rest).ok_or_else(malformed)?;
    (compression.unpack(packed, header.size, out)).map_err(damaged)?;
    if !header.is_checksum_of(out) {
        out.clear();
        return Err(Damage::at(offset, "a chunk does not match its checksum"));
    }
    Ok(())
}
