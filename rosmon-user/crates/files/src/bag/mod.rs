//! ROS bags of version 2.0.

mod chunk;
mod header;
mod index;
mod message_index;
mod record;
mod scan;

pub use chunk::load;
use header::BagHeader;
pub use header::MAGIC;
use record::{Fields, read_header};
use rosmon_event::Demand;

use super::block::RandomAccessFile;
use super::contents::{Contents, ContentsBuilder};

const REWRITTEN: &str =
    "the bag was rewritten, as by `rosbag filter` or `rosbag compress`, which puts";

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
    let mut builder = ContentsBuilder::new(demand);
    if index::read_index(file, &header, demand, &mut builder).is_none() {
        builder = builder.start_over();
        builder.contents.damage = scan::scan(file, &header, &mut builder, progress).err();
        if builder.contents.damage.is_none() {
            builder.contents.warning = Some(match header.index {
                0 => "was not closed by its recorder, and has no index".to_owned(),
                index => format!(
                    "has all its messages, but the index at byte {index} is cut off or damaged"
                ),
            });
        }
    }
    let mut contents = builder.contents;
    contents.merged_by = merges_publishers(file, &header, &contents).then_some(REWRITTEN);
    Ok(contents)
}

/// rosbag's Python writer, which `filter`, `compress` and `fix` use, keeps one connection for each
/// topic, with the header of its first message. The C++ writer, which the recorder uses, keeps each
/// publisher apart, and sorts its header fields. Chunks show that even after `rosbag reindex`.
///
/// A C++ program may copy a merged bag in turn. Only the log can then show the merge.
fn merges_publishers(file: &RandomAccessFile, bag: &BagHeader, contents: &Contents) -> bool {
    let is_unsorted = |offset| {
        let mut header = Vec::new();
        read_header(file, offset, &mut header).is_ok() && !Fields(&header).is_sorted()
    };
    let is_from_python = is_unsorted(bag.end);
    let last = contents.blocks.last().filter(|_| !is_from_python);
    let has_python_appended = last.is_some_and(|it| is_unsorted(it.bytes.start));
    has_python_appended
        || (is_from_python || contents.has_merged_log) && !contents.keeps_publishers_apart()
}
