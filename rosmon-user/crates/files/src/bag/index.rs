//! A bag's table of contents from the index at its end, checked against the chunks.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Demand, Time};

use super::chunk::load;
use super::header::BagHeader;
use super::message_index::MessageIndex;
use super::record::{CHUNK, CHUNK_INFO, CONNECTION, Fields, declare, read_header};
use crate::block::{LoadedBlock, RandomAccessFile};
use crate::contents::ContentsBuilder;

/// How many chunks are read just to see who wrote their log messages.
const MAX_LOG_CHUNKS: usize = 16;

struct ChunkInfo {
    position: u64,
    times: (Time, Time),
    /// Of messages, by connection.
    counts: BTreeMap<u32, u32>,
}

impl ChunkInfo {
    fn parse(header: Fields<'_>, data: &[u8]) -> Option<Self> {
        let (pairs, rest) = data.as_chunks::<8>();
        if header.u32("ver")? != 1
            || pairs.len() != header.u32("count")? as usize
            || !rest.is_empty()
        {
            return None;
        }
        let pairs = pairs.iter().map(|it| u64::from_le_bytes(*it));
        let counts = pairs.map(|pair| (pair as u32, (pair >> 32) as u32));
        Some(Self {
            position: header.u64("chunk_pos")?,
            times: (header.time("start_time")?, header.time("end_time")?),
            counts: counts.filter(|(_, count)| *count > 0).collect(),
        })
    }
}

/// `None` unless the index is whole, lists every chunk, and agrees with the rest of the bag.
/// Even then, `builder` keeps the connections that could be read.
pub fn read_index(
    file: &RandomAccessFile,
    bag: &BagHeader,
    demand: &Demand,
    builder: &mut ContentsBuilder<'_>,
) -> Option<()> {
    if !(bag.end..=file.length).contains(&bag.index) {
        return None;
    }
    let (mut offset, mut header, mut data) = (bag.index, Vec::new(), Vec::new());
    let mut next = |op, header: &mut Vec<u8>, data: &mut Vec<u8>| {
        let place = read_header(file, offset, header).ok()?;
        file.read(place.clone(), offset, data).ok()?;
        offset = place.end;
        (offset <= file.length && Fields(header).op() == Some(op)).then_some(())
    };
    for _ in 0..bag.connections {
        next(CONNECTION, &mut header, &mut data)?;
        declare(Fields(&header), Fields(&data), builder).ok()?;
    }
    let mut check = ChunkCheck {
        file,
        declared: ContentsBuilder::new(demand),
        used: BTreeSet::new(),
        log_chunks: 0,
        block: LoadedBlock::default(),
        spare: Vec::new(),
    };
    // A chunk ends where the next one, or else the index, begins.
    let mut previous = None;
    let mut end_previous = |previous: Option<ChunkInfo>, end: u64| match previous {
        Some(info) => check.add(&info, end, builder),
        None => (end == bag.end).then_some(()),
    };
    for _ in 0..bag.chunks {
        next(CHUNK_INFO, &mut header, &mut data)?;
        let info = ChunkInfo::parse(Fields(&header), &data).filter(|it| it.position < bag.index)?;
        let end = info.position;
        end_previous(previous.replace(info), end)?;
    }
    end_previous(previous, bag.index)?;
    let (listed, declared) = (&mut builder.contents, check.declared.contents);
    listed.has_merged_log = declared.has_merged_log;
    let mut copies = declared.connections.iter();
    let agrees = copies.all(|(id, copy)| listed.connections.get(id) == Some(copy));
    // Further records would be chunks that the header does not count.
    (agrees && file.is_blank_from(offset)).then_some(())
}

/// Checks unwanted chunks too, since a damaged index may be why they seem unwanted.
struct ChunkCheck<'a> {
    file: &'a RandomAccessFile,
    /// The connections as the chunks declare them.
    declared: ContentsBuilder<'a>,
    /// Those that have had a message.
    used: BTreeSet<u32>,
    log_chunks: usize,
    block: LoadedBlock,
    spare: Vec<u8>,
}

impl ChunkCheck<'_> {
    /// Lists the chunk in `builder`, if the index records after it agree with `info`.
    fn add(&mut self, info: &ChunkInfo, end: u64, builder: &mut ContentsBuilder<'_>) -> Option<()> {
        let data = read_header(self.file, info.position, &mut self.spare).ok()?;
        if Fields(&self.spare).op() != Some(CHUNK) || data.end > end {
            return None;
        }
        self.file
            .read(data.end..end, data.end, &mut self.spare)
            .ok()?;
        let index = MessageIndex::parse(&self.spare)?;
        if index.counts != info.counts || index.span.bounds.is_some_and(|it| it != info.times) {
            return None;
        }
        let (mut is_wanted, mut has_new_connection, mut has_log) = (false, false, false);
        for id in info.counts.keys() {
            let connection = builder.contents.connections.get(id)?;
            is_wanted |= connection.is_wanted;
            has_log |= connection.is_log();
            has_new_connection |= self.used.insert(*id);
        }
        self.log_chunks += usize::from(has_log);
        // A connection is declared in the chunk that has its first message.
        if has_new_connection || has_log && self.log_chunks <= MAX_LOG_CHUNKS {
            self.block.entries.clear();
            let declared = Some(&mut self.declared);
            load(
                self.file,
                info.position..end,
                &mut self.block,
                &mut self.spare,
                declared,
            )
            .ok()?;
            self.declared.check_log(&self.block);
        }
        if !info.counts.is_empty() {
            builder.list(info.position..end, info.times, is_wanted);
        }
        Some(())
    }
}
