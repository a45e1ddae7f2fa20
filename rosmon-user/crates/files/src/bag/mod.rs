//! ROS bags of version 2.0.

mod chunk;
mod record;

use std::collections::BTreeSet;

pub use chunk::load;
use record::{
    BAG_HEADER, CHUNK, CHUNK_INFO, CONNECTION, Fields, MESSAGE_INDEX, declare, read_header,
};
use rosmon_event::Demand;

use super::block::{LoadedBlock, RandomAccessFile};
use super::contents::{Contents, ContentsBuilder};
use super::damage::Damage;

pub const MAGIC: &[u8] = b"#ROSBAG V2.0\n";

struct BagHeader {
    /// Where the record ends.
    end: u64,
    /// 0 until the bag is closed.
    index: u64,
    connections: u32,
    chunks: u32,
    encryptor: Option<String>,
}

/// An error says why the bag is refused, and follows its name.
pub fn read_contents(
    file: &RandomAccessFile,
    demand: &Demand,
    progress: &dyn Fn(u64),
) -> Result<Contents, String> {
    let header = BagHeader::read(file).map_err(|damage| format!("is {damage}"))?;
    if let Some(encryptor) = &header.encryptor {
        return Err(format!(
            "is encrypted, by {encryptor:.60}; `rosbag decrypt` makes a bag that rosmon can read"
        ));
    }
    let mut contents = read_index(file, &header, demand).unwrap_or_else(|| {
        let mut builder = ContentsBuilder::new(demand);
        builder.contents.damage = scan(file, &header, &mut builder, progress).err();
        if builder.contents.damage.is_none() {
            builder.contents.warning = Some(match header.index {
                0 => "was not closed by its recorder, and has no index".to_owned(),
                index => format!(
                    "has all its messages, but the index at byte {index} is cut off or damaged"
                ),
            });
        }
        builder.contents
    });
    contents.may_merge_publishers = may_merge_publishers(file, &header, &contents);
    Ok(contents)
}

/// rosbag's Python writer, which `filter`, `compress` and `fix` use, keeps one connection for each
/// topic, with the header of its first message. The recorder's writer keeps each publisher apart,
/// and is known by its sorted header fields. Chunks show that even after `rosbag reindex`.
fn may_merge_publishers(file: &RandomAccessFile, bag: &BagHeader, contents: &Contents) -> bool {
    let is_unsorted = |offset| {
        let mut header = Vec::new();
        read_header(file, offset, &mut header).is_ok() && !Fields(&header).is_sorted()
    };
    // Python may have appended to a recorder's bag.
    if !is_unsorted(bag.end) {
        return (contents.blocks.last()).is_some_and(|last| is_unsorted(last.bytes.start));
    }
    let topics: BTreeSet<_> = contents.connections.values().map(|it| &it.topic).collect();
    topics.len() == contents.connections.len()
}

impl BagHeader {
    fn read(file: &RandomAccessFile) -> Result<Self, Damage> {
        let (offset, mut header) = (MAGIC.len() as u64, Vec::new());
        let padding = read_header(file, offset, &mut header)?;
        if padding.end > file.length {
            return Err(Damage::unfinished(offset));
        }
        let header = Fields(&header);
        let encryptor = header.get("encryptor").map(String::from_utf8_lossy);
        let encryptor = encryptor.filter(|it| !["", "rosbag/NoEncryptor"].contains(&&**it));
        let read = || {
            header.op().filter(|op| *op == BAG_HEADER)?;
            Some(Self {
                end: padding.end,
                index: header.u64("index_pos")?,
                connections: header.u32("conn_count")?,
                chunks: header.u32("chunk_count")?,
                encryptor: encryptor.map(String::from),
            })
        };
        read().ok_or_else(|| Damage::at(offset, "the bag's header is malformed"))
    }
}

/// `None` unless the index is whole, and lists chunks from the header to itself.
fn read_index(file: &RandomAccessFile, bag: &BagHeader, demand: &Demand) -> Option<Contents> {
    if !(bag.end..=file.length).contains(&bag.index) {
        return None;
    }
    let mut builder = ContentsBuilder::new(demand);
    let (mut offset, mut header, mut data) = (bag.index, Vec::new(), Vec::new());
    let mut next = |op, header: &mut Vec<u8>, data: &mut Vec<u8>| {
        let place = read_header(file, offset, header).ok()?;
        file.read(place.clone(), offset, data).ok()?;
        offset = place.end;
        (offset <= file.length && Fields(header).op() == Some(op)).then_some(())
    };
    for _ in 0..bag.connections {
        next(CONNECTION, &mut header, &mut data)?;
        declare(Fields(&header), Fields(&data), &mut builder).ok()?;
    }
    // Each chunk waits for the next to say where it ends.
    let mut previous = None;
    for _ in 0..bag.chunks {
        next(CHUNK_INFO, &mut header, &mut data)?;
        let info = Fields(&header);
        let position = info.u64("chunk_pos").filter(|it| *it < bag.index)?;
        let times = (info.time("start_time")?, info.time("end_time")?);
        let (counts, _) = data.as_chunks::<8>();
        let mut is_wanted = false;
        for &[a, b, c, d, ..] in counts {
            is_wanted |= builder.is_wanted(u32::from_le_bytes([a, b, c, d]))?;
        }
        match previous.replace((position, times, is_wanted, counts.len())) {
            _ if times.0 > times.1 || counts.len() != info.u32("count")? as usize => return None,
            None if position == bag.end => {}
            Some((start, _, _, 0)) if start < position => {}
            Some((start, times, is_wanted, _)) if start < position => {
                builder.list(start..position, times, is_wanted)
            }
            _ => return None,
        }
    }
    match previous {
        None if bag.index != bag.end => return None,
        None | Some((.., 0)) => {}
        Some((start, times, is_wanted, _)) => builder.list(start..bag.index, times, is_wanted),
    }
    // More would be chunks that the header does not count.
    file.is_blank_from(offset).then_some(builder.contents)
}

/// Reads every chunk, since those are then the only record of the connections.
fn scan(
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
                    data.end.min(file.length)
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
