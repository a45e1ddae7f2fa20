//! An MCAP's table of contents, from its summary or from reading all of it.

use std::ops::Range;

use mcap::records::op;
use rosmon_event::Demand;

use super::block::{Channels, load, time};
use super::record::{Fields, MAGIC, PREFIX_BYTES, Record};
use crate::block::{LoadedBlock, RandomAccessFile};
use crate::contents::{Contents, ContentsBuilder};
use crate::damage::Damage;

const FOOTER_BYTES: u64 = 29;
const DATA_END_BYTES: u64 = 13;
/// Records outside chunks are read this many bytes at a time.
const RUN_BYTES: u64 = 1 << 20;

/// Converters copy a bag's connections, and no sign of which program wrote that bag.
const CONVERTED: &str =
    "an MCAP does not show whether its bag was rewritten, as by `rosbag filter`, which puts";

pub fn read_contents(file: &RandomAccessFile, demand: &Demand, progress: &dyn Fn(u64)) -> Contents {
    let mut contents = read_summary(file, demand).unwrap_or_else(|| {
        let mut channels = Channels::new(ContentsBuilder::new(demand));
        let end = scan(file, &mut channels, progress);
        let mut contents = channels.builder.contents;
        contents.damage = match end {
            Ok(end) if has_valid_checksum(file, end) => None,
            // Any of the messages may be the damaged one.
            Ok(end) => {
                (contents.blocks, contents.span) = Default::default();
                Some(Damage::at(end, "the data does not match its checksum"))
            }
            Err(damage) => Some(damage),
        };
        contents
    });
    contents.merged_by = (!contents.keeps_publishers_apart()).then_some(CONVERTED);
    contents
}

/// The record that ends the data section, at `end`, may hold a checksum of all before it.
fn has_valid_checksum(file: &RandomAccessFile, end: u64) -> bool {
    let mut bytes = Vec::new();
    let read = file.read(end..end + DATA_END_BYTES, end, &mut bytes);
    let stated = match read.ok().and_then(|()| Fields(&bytes).record()) {
        Some((op::DATA_END, content)) => Fields(content).u32(),
        _ => None,
    };
    stated.filter(|it| *it != 0).is_none_or(|stated| {
        let mut hasher = crc32fast::Hasher::new();
        let is_read = (0..end).step_by(RUN_BYTES as usize).all(|start| {
            let read = file.read(start..end.min(start + RUN_BYTES), start, &mut bytes);
            read.inspect(|()| hasher.update(&bytes)).is_ok()
        });
        is_read && hasher.finalize() == stated
    })
}

/// The summary section, if the file ends in a footer whose checksum matches.
fn summary_bytes(file: &RandomAccessFile) -> Option<Vec<u8>> {
    let footer = file.length.checked_sub(FOOTER_BYTES + MAGIC.len() as u64)?;
    let mut bytes = Vec::new();
    file.read(footer..file.length, footer, &mut bytes).ok()?;
    let (op::FOOTER, content) = Fields(bytes.strip_suffix(MAGIC)?).record()? else {
        return None;
    };
    let mut fields = Fields(content);
    let (start, _offsets, checksum) = (fields.u64()?, fields.u64()?, fields.u32()?);
    if !(1..footer).contains(&start) {
        return None;
    }
    // The checksum covers the footer up to itself.
    file.read(start..footer + FOOTER_BYTES - 4, start, &mut bytes)
        .ok()?;
    let is_valid = checksum == 0 || checksum == crc32fast::hash(&bytes);
    bytes.truncate((footer - start) as usize);
    is_valid.then_some(bytes)
}

/// `None` unless it lists all the channels and chunks that its statistics count.
fn read_summary(file: &RandomAccessFile, demand: &Demand) -> Option<Contents> {
    let summary = summary_bytes(file)?;
    let records = |wanted: u8| {
        let mut rest = Fields(&summary);
        let all = std::iter::from_fn(move || rest.record());
        all.filter_map(move |(opcode, content)| (opcode == wanted).then_some(content))
    };
    let mut channels = Channels::new(ContentsBuilder::new(demand));
    for opcode in [op::SCHEMA, op::CHANNEL] {
        for content in records(opcode) {
            channels
                .take(Record::parse(opcode, content, 0).ok()?)
                .ok()?;
        }
    }
    let (mut builder, mut chunks, mut end) = (channels.builder, 0, 0);
    for mut index in records(op::CHUNK_INDEX).map(Fields) {
        let times = (time(index.u64()?)?, time(index.u64()?)?);
        let start = index.u64().filter(|start| *start >= end)?;
        end = start
            .checked_add(index.u64()?)
            .filter(|end| *end < file.length)?;
        // Empty where the writer keeps no index of messages.
        let (offsets, _) = index.bytes()?.as_chunks::<10>();
        let mut is_wanted = offsets.is_empty();
        for &[low, high, ..] in offsets {
            is_wanted |= builder.is_wanted(u16::from_le_bytes([low, high]).into())?;
        }
        // Such times mark a chunk without messages, or one whose times only a scan can tell.
        if times.0 > times.1 || (times.1.as_nanos() == 0 && offsets.is_empty()) {
            return None;
        }
        builder.list(start..end, times, is_wanted);
        chunks += 1;
    }
    let mut statistics = Fields(records(op::STATISTICS).next()?);
    let (_messages, _schemas, channel_count) =
        (statistics.u64()?, statistics.u16()?, statistics.u32()?);
    let (_attachments, _metadata, chunk_count) =
        (statistics.u32()?, statistics.u32()?, statistics.u32()?);
    // rosbag2 also lists the channels that had no message, without counting them.
    let is_complete = chunks > 0
        && chunks == chunk_count
        && builder.contents.connections.len() >= channel_count as usize;
    is_complete.then_some(builder.contents)
}

/// Returns the offset of the record that ends the data section.
fn scan(
    file: &RandomAccessFile,
    channels: &mut Channels<'_>,
    progress: &dyn Fn(u64),
) -> Result<u64, Damage> {
    let (mut offset, mut spare, mut block) =
        (MAGIC.len() as u64, Vec::new(), LoadedBlock::default());
    loop {
        progress(offset);
        let Some((bytes, is_read)) = next_block(file, offset, &mut spare)? else {
            return Ok(offset);
        };
        offset = bytes.end;
        if is_read {
            block.entries.clear();
            let loaded = load(file, bytes.clone(), &mut block, &mut spare, Some(channels));
            channels.builder.take(bytes, &block).and(loaded)?;
        }
    }
}

/// What comes at `offset`, and whether it is a block. `None` is the end of the data section.
fn next_block(
    file: &RandomAccessFile,
    offset: u64,
    ahead: &mut Vec<u8>,
) -> Result<Option<(Range<u64>, bool)>, Damage> {
    file.read(offset..offset + PREFIX_BYTES as u64, offset, ahead)?;
    let (opcode, length) = Fields(ahead).prefix().ok_or_else(|| match ahead.len() {
        0 => Damage::cut(offset, "its writer did not finish it"),
        _ => Damage::unfinished(offset),
    })?;
    let end = (offset + PREFIX_BYTES as u64).saturating_add(length);
    // A file with an end was not cut, so the length is wrong.
    let overrun = || match ends_in_magic(file) {
        true => Damage::at(
            offset,
            format!("a record claims {length} bytes, more than the file has"),
        ),
        false => Damage::unfinished(offset),
    };
    Ok(Some(match opcode {
        op::DATA_END | op::FOOTER if length > 20 => {
            return Err(Damage::at(offset, "the end of the data is malformed"));
        }
        op::DATA_END | op::FOOTER => return Ok(None),
        0 if file.is_blank_from(offset) => return Err(Damage::cut(offset, "only zeros follow")),
        0 => return Err(Damage::at(offset, "a record has the type 0")),
        op::CHUNK if end <= file.length || !ends_in_magic(file) => {
            (offset..end.min(file.length), true)
        }
        _ if end > file.length => return Err(overrun()),
        _ if !Record::has_opcode(opcode) => (offset..end, false),
        _ => {
            file.read(end..end + RUN_BYTES, offset, ahead)?;
            let (mut rest, mut run) = (Fields(ahead), 0);
            while rest
                .record()
                .is_some_and(|(opcode, _)| Record::has_opcode(opcode))
            {
                run = ahead.len() - rest.0.len();
            }
            (offset..end + run as u64, true)
        }
    }))
}

fn ends_in_magic(file: &RandomAccessFile) -> bool {
    let (start, mut last) = (file.length.saturating_sub(MAGIC.len() as u64), Vec::new());
    file.read(start..file.length, start, &mut last).is_ok() && last == MAGIC
}
