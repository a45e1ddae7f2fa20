//! The reading of one chunk of a bag.

use std::ops::Range;

use super::message_index::{Digest, MessageIndex};
use super::record::{
    CHUNK, CONNECTION, Fields, MESSAGE, MESSAGE_INDEX, declare, framed, read_header,
};
use crate::block::{Entry, LoadedBlock, RandomAccessFile};
use crate::compression::Compression;
use crate::contents::ContentsBuilder;
use crate::damage::{Damage, MAX_RECORD_BYTES};

/// Why the records of a chunk end before its bytes do.
enum RecordError {
    Unfinished,
    Zeros,
    Malformed(String),
}

/// Loads the chunk that starts `bytes`, and checks it against the index records that fill the rest.
/// A `builder` is given its connections.
pub fn load(
    file: &RandomAccessFile,
    bytes: Range<u64>,
    load: &mut LoadedBlock,
    spare: &mut Vec<u8>,
    builder: Option<&mut ContentsBuilder<'_>>,
) -> Result<(), Damage> {
    let offset = bytes.start;
    let damaged = |cause| Damage::at(offset, cause);
    let mut data = read_header(file, offset, spare)?;
    let header = Fields(spare);
    let (Some(CHUNK), Some(name), Some(size)) =
        (header.op(), header.get("compression"), header.u32("size"))
    else {
        return Err(Damage::at(offset, "a chunk's header is malformed"));
    };
    let compression = Compression::named(name).map_err(damaged)?;
    // Its writer fills in the sizes once it is full.
    let is_open = data.is_empty() && bytes.end == file.length;
    if is_open {
        data.end = file.length.min(data.start + MAX_RECORD_BYTES);
    } else if compression == Compression::None && u64::from(size) != data.end - data.start {
        return Err(Damage::at(offset, "a chunk's two sizes differ"));
    } else if data.end > bytes.end && bytes.end < file.length {
        return Err(Damage::at(offset, "a chunk runs into the next record"));
    }
    let is_whole = !is_open && data.end <= file.length;
    let cut = || Damage::cut(offset, "it ends inside a chunk");

    if compression != Compression::None {
        file.read(data.clone(), offset, spare)?;
        if is_whole {
            let unpacked = compression.unpack(spare, size.into(), &mut load.bytes);
            let is_blank = || file.is_blank_from(data.end.saturating_sub(8));
            unpacked.map_err(|cause| if is_blank() { cut() } else { damaged(cause) })?;
        } else {
            compression.salvage(spare, &mut load.bytes);
        }
        return match read_records(load, builder) {
            _ if !is_whole => Err(cut()),
            Err((_, error)) => Err(damaged(error.cause())),
            Ok(digest) => check_index(file, offset, data.end..bytes.end, digest, load, spare),
        };
    }
    file.read(data.clone(), offset, &mut load.bytes)?;
    match read_records(load, builder) {
        Err((at, error)) => {
            let offset = data.start + at as u64;
            Err(match error {
                RecordError::Unfinished if !is_whole => Damage::unfinished(offset),
                RecordError::Zeros if file.is_blank_from(offset) => {
                    Damage::cut(offset, "only zeros follow")
                }
                _ => {
                    // The damage may have begun in the message before, or in its length.
                    load.entries.pop();
                    Damage::at(offset, error.cause())
                }
            })
        }
        Ok(_) if data.end > file.length => Err(Damage::cut(file.length, "it ends inside a chunk")),
        Ok(_) if is_open && data.end < file.length => Err(Damage::at(offset, "a chunk has no end")),
        Ok(digest) => check_index(file, offset, data.end..bytes.end, digest, load, spare),
    }
}

/// It can't tell which message is damaged, so on an error it drops all those of the chunk.
fn check_index(
    file: &RandomAccessFile,
    chunk: u64,
    records: Range<u64>,
    digest: Digest,
    load: &mut LoadedBlock,
    spare: &mut Vec<u8>,
) -> Result<(), Damage> {
    // A bag that was cut off may lack them.
    if records.is_empty() {
        return Ok(());
    }
    let read = file.read(records, chunk, spare);
    if read.is_ok() && MessageIndex::parse(spare).is_some_and(|it| digest.matches(it.digest)) {
        return Ok(());
    }
    load.entries.clear();
    read.and(Err(Damage::at(
        chunk,
        "a chunk's messages do not match its index",
    )))
}

impl RecordError {
    fn cause(self) -> String {
        match self {
            Self::Unfinished => "a record runs past its chunk".to_owned(),
            Self::Zeros => "a record has no header".to_owned(),
            Self::Malformed(cause) => cause,
        }
    }
}

/// An error has its offset in the chunk.
fn read_records(
    load: &mut LoadedBlock,
    mut builder: Option<&mut ContentsBuilder<'_>>,
) -> Result<Digest, (usize, RecordError)> {
    let mut digest = Digest::default();
    let mut rest = &load.bytes[..];
    while !rest.is_empty() {
        let at = load.bytes.len() - rest.len();
        let Some((header, data)) = framed(&mut rest).zip(framed(&mut rest)) else {
            return Err((at, RecordError::Unfinished));
        };
        let header = Fields(header);
        let malformed = |cause: &str| (at, RecordError::Malformed(cause.to_owned()));
        match header.op() {
            Some(MESSAGE) => {
                let stated = header.u32("conn").zip(header.time("time"));
                let (id, time) =
                    stated.ok_or_else(|| malformed("a message's header is malformed"))?;
                let end = load.bytes.len() - rest.len();
                load.entries.push(Entry::new(time, id, data, end));
                digest.add(id, time, at as u32);
            }
            Some(CONNECTION) => {
                digest.connection_bytes += (load.bytes.len() - rest.len() - at) as u64;
                if let Some(builder) = &mut builder {
                    declare(header, Fields(data), builder).map_err(|cause| malformed(&cause))?;
                }
            }
            Some(MESSAGE_INDEX) => {}
            None if header.0.is_empty() => {
                load.drop_last_if_zeroed(at);
                return Err((at, RecordError::Zeros));
            }
            _ => return Err(malformed("a record is neither a message nor a connection")),
        }
    }
    Ok(digest)
}
