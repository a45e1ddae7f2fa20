//! The reading of one chunk of a bag.

use std::ops::Range;

use super::record::{
    CHUNK, CONNECTION, Fields, MESSAGE, MESSAGE_INDEX, declare, framed, read_header,
};
use crate::block::{Entry, Load, Store};
use crate::compression::Compression;
use crate::contents::Survey;
use crate::damage::{Damage, MAX_RECORD_BYTES};

/// Why the records of a chunk end before its bytes do.
enum Halt {
    Unfinished,
    Zeros,
    Malformed(String),
}

/// Loads the chunk that starts `bytes`. A survey is told of its connections.
pub fn load(
    store: &Store,
    bytes: Range<u64>,
    load: &mut Load,
    spare: &mut Vec<u8>,
    survey: Option<&mut Survey<'_>>,
) -> Result<(), Damage> {
    let offset = bytes.start;
    let damaged = |cause| Damage::at(offset, cause);
    let mut data = read_header(store, offset, spare)?;
    let header = Fields(spare);
    let (Some(CHUNK), Some(name), Some(size)) =
        (header.op(), header.get("compression"), header.u32("size"))
    else {
        return Err(Damage::at(offset, "a chunk's header is malformed"));
    };
    let compression = Compression::named(name).map_err(damaged)?;
    // Its writer fills in the sizes once it is full.
    let is_open = data.is_empty() && bytes.end == store.length;
    if is_open {
        data.end = store.length.min(data.start + MAX_RECORD_BYTES);
    } else if compression == Compression::None && u64::from(size) != data.end - data.start {
        return Err(Damage::at(offset, "a chunk's two sizes differ"));
    } else if data.end > bytes.end && bytes.end < store.length {
        return Err(Damage::at(offset, "a chunk runs into the next record"));
    }
    let is_whole = !is_open && data.end <= store.length;
    let cut = || Damage::cut(offset, "it ends inside a chunk");

    if compression != Compression::None {
        store.read(data.clone(), offset, spare)?;
        if is_whole {
            let unpacked = compression.unpack(spare, size.into(), &mut load.bytes);
            let is_blank = || store.is_blank_from(data.end.saturating_sub(8));
            unpacked.map_err(|cause| if is_blank() { cut() } else { damaged(cause) })?;
        } else {
            compression.salvage(spare, &mut load.bytes);
        }
        return match read_records(load, survey) {
            _ if !is_whole => Err(cut()),
            Err((_, halt)) => Err(damaged(halt.cause())),
            Ok(()) => Ok(()),
        };
    }
    store.read(data.clone(), offset, &mut load.bytes)?;
    match read_records(load, survey) {
        Err((at, halt)) => {
            let offset = data.start + at as u64;
            Err(match halt {
                Halt::Unfinished if !is_whole => Damage::unfinished(offset),
                Halt::Zeros if store.is_blank_from(offset) => {
                    Damage::cut(offset, "only zeros follow")
                }
                _ => Damage::at(offset, halt.cause()),
            })
        }
        Ok(()) if data.end > store.length => {
            Err(Damage::cut(store.length, "it ends inside a chunk"))
        }
        Ok(()) if is_open && data.end < store.length => {
            Err(Damage::at(offset, "a chunk has no end"))
        }
        Ok(()) => Ok(()),
    }
}

impl Halt {
    fn cause(self) -> String {
        match self {
            Self::Unfinished => "a record runs past its chunk".to_owned(),
            Self::Zeros => "a record has no header".to_owned(),
            Self::Malformed(cause) => cause,
        }
    }
}

/// An error has its offset in the chunk.
fn read_records(load: &mut Load, mut survey: Option<&mut Survey<'_>>) -> Result<(), (usize, Halt)> {
    let mut rest = &load.bytes[..];
    while !rest.is_empty() {
        let at = load.bytes.len() - rest.len();
        let Some((header, data)) = framed(&mut rest).zip(framed(&mut rest)) else {
            return Err((at, Halt::Unfinished));
        };
        let header = Fields(header);
        let malformed = |cause: &str| (at, Halt::Malformed(cause.to_owned()));
        match header.op() {
            Some(MESSAGE) => {
                let stated = header.u32("conn").zip(header.time("time"));
                let (id, time) =
                    stated.ok_or_else(|| malformed("a message's header is malformed"))?;
                let end = load.bytes.len() - rest.len();
                load.entries.push(Entry::new(time, id, data, end));
            }
            Some(CONNECTION) => {
                if let Some(survey) = &mut survey {
                    declare(header, Fields(data), survey).map_err(|cause| malformed(&cause))?;
                }
            }
            Some(MESSAGE_INDEX) => {}
            None if header.0.is_empty() => {
                load.distrust_last_before(at);
                return Err((at, Halt::Zeros));
            }
            _ => return Err(malformed("a record is neither a message nor a connection")),
        }
    }
    Ok(())
}
