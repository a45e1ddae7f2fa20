//! A bag's table of contents from its chunks, for when the index can't be used.

use super::chunk::load;
use super::header::BagHeader;
use super::record::{CHUNK, CHUNK_INFO, CONNECTION, Fields, MESSAGE_INDEX, read_header};
use crate::block::{LoadedBlock, RandomAccessFile};
use crate::contents::ContentsBuilder;
use crate::damage::Damage;

/// Reads every chunk, since those are then the only record of the connections.
pub fn scan(
    file: &RandomAccessFile,
    bag: &BagHeader,
    builder: &mut ContentsBuilder<'_>,
    progress: &dyn Fn(u64),
) -> Result<(), Damage> {
    let (mut offset, mut spare, mut chunk) = (bag.end, Vec::new(), LoadedBlock::default());
    while offset < file.length {
        progress(offset);
        let data = match read_header(file, offset, &mut spare) {
            Err(_) if offset == bag.index => return Ok(()),
            data => data?,
        };
        match Fields(&spare).op() {
            Some(CHUNK) => {
                let end = if data.is_empty() {
                    file.length
                } else {
                    end_of_message_index(file, bag, data.end).unwrap_or(data.end.min(file.length))
                };
                chunk.entries.clear();
                let loaded = load(file, offset..end, &mut chunk, &mut spare, Some(builder));
                builder.take(offset..end, &chunk).and(loaded)?;
                offset = end;
            }
            _ if offset == bag.index => return Ok(()),
            // The bag was being closed.
            Some(CONNECTION | CHUNK_INFO) if bag.index == 0 => return Ok(()),
            Some(MESSAGE_INDEX | CONNECTION | CHUNK_INFO) if data.end > file.length => {
                return Err(Damage::unfinished(offset));
            }
            Some(MESSAGE_INDEX | CONNECTION | CHUNK_INFO) => offset = data.end,
            _ => {
                return Err(Damage::at(
                    offset,
                    "a record is neither a chunk nor an index",
                ));
            }
        }
    }
    if bag.index > file.length {
        let cause = format!("its header promises an index at byte {}", bag.index);
        return Err(Damage::cut(file.length, cause));
    }
    Ok(())
}

/// Where the index records that start at `offset` end. `None` if some of them may be missing.
fn end_of_message_index(file: &RandomAccessFile, bag: &BagHeader, mut offset: u64) -> Option<u64> {
    let mut header = Vec::new();
    while offset != bag.index {
        let data = read_header(file, offset, &mut header).ok()?;
        match Fields(&header).op()? {
            MESSAGE_INDEX => offset = data.end,
            CHUNK | CONNECTION | CHUNK_INFO => break,
            _ => return None,
        }
    }
    (offset <= file.length).then_some(offset)
}
