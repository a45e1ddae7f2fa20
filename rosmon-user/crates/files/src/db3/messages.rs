//! The `messages` table of a `.db3`, cut into blocks.

use std::ops::Range;

use rosmon_event::Time;

use super::required_table;
use super::sqlite::{Column, Leaf, Leaves, Pages, Row};
use crate::block::{Block, Entry, LoadedBlock};
use crate::contents::{ContentsBuilder, UNDECLARED};
use crate::damage::Damage;

/// A block ends with the wanted message that brings it to this size.
const BLOCK_BYTES: u64 = 1 << 20;
/// A block's range counts rows, as if each of `Messages::leaves` had this many.
const ROWS_IN_A_LEAF: u64 = 1 << 16;

pub struct Messages {
    pages: Pages,
    root: u32,
    columns: Columns,
    /// The pages that hold a wanted message, in the table's order.
    leaves: Vec<u32>,
    /// The ids of the wanted topics, sorted.
    wanted: Vec<u32>,
}

/// Where each stands in a row.
struct Columns {
    topic: usize,
    time: usize,
    data: usize,
}

struct Message {
    topic: u32,
    time: Time,
    /// Among its row's bytes.
    data: Range<usize>,
}

impl Columns {
    fn read(&self, row: &Row<'_>) -> Option<Message> {
        match [self.topic, self.time, self.data].map(|index| row.column(index)) {
            [
                Some(Column::Integer(topic)),
                Some(Column::Integer(nanos @ 0..)),
                Some(Column::Bytes(data)),
            ] => Some(Message {
                topic: topic.try_into().ok()?,
                time: Time::from_nanos(nanos),
                data,
            }),
            _ => None,
        }
    }

    fn message(&self, row: &Row<'_>, pages: &Pages, leaf: &Leaf) -> Result<Message, Damage> {
        let malformed =
            || pages.fault(leaf.page, "a message lacks its topic, its time or its data");
        self.read(row).ok_or_else(malformed)
    }
}

impl Messages {
    pub(super) fn open(pages: Pages) -> Result<Self, Damage> {
        let table = required_table(&pages, "messages")?;
        let column = |name| {
            let lacking = || Damage::at(0, format!("its messages have no column `{name}`"));
            table.column(name).ok_or_else(lacking)
        };
        Ok(Self {
            root: table.root,
            columns: Columns {
                topic: column("topic_id")?,
                time: column("timestamp")?,
                data: column("data")?,
            },
            pages,
            leaves: Vec::new(),
            wanted: Vec::new(),
        })
    }

    /// Lists the blocks, reading no more of a long message than its leaf holds.
    pub(super) fn scan(
        &mut self,
        builder: &mut ContentsBuilder<'_>,
        progress: &dyn Fn(u64),
    ) -> Result<(), Damage> {
        let connections = builder.contents.connections.iter();
        self.wanted = connections
            .filter(|(_, it)| it.is_wanted)
            .map(|(id, _)| *id)
            .collect();
        let (pages, columns, kept) = (&self.pages, &self.columns, &mut self.leaves);
        let (mut leaf, mut block_bytes) = (Leaf::default(), BLOCK_BYTES);
        let mut scan = |leaves: &mut Leaves<'_>| {
            while leaves.next(&mut leaf)? {
                progress(pages.offset(leaf.page));
                for index in 0..leaf.cells() {
                    let row = leaves.row(&leaf, index)?;
                    let Message { topic, time, .. } = columns.message(&row, pages, &leaf)?;
                    let undeclared = || {
                        pages
                            .cut()
                            .unwrap_or_else(|| Damage::at(pages.offset(leaf.page), UNDECLARED))
                    };
                    let is_wanted = builder.is_wanted(topic).ok_or_else(undeclared)?;
                    builder.contents.span.note(time);
                    if is_wanted {
                        if kept.last() != Some(&leaf.page) {
                            kept.push(leaf.page);
                        }
                        let place = (kept.len() as u64 - 1) * ROWS_IN_A_LEAF + index as u64;
                        extend(&mut builder.contents.blocks, &mut block_bytes, place, time);
                        block_bytes += row.length;
                    }
                }
            }
            Ok::<_, Damage>(())
        };
        let mut leaves = Leaves::of(pages, self.root);
        // If every message is there, it may still lack a topic, or a long message's later pages.
        let end = scan(&mut leaves).and(pages.cut().map_or(Ok(()), Err));
        if end.as_ref().is_err_and(|damage| damage.is_cut) {
            leaves.salvage(|row| columns.read(row).is_some());
            // The cut is what is reported, wherever this ends.
            let _ = scan(&mut leaves);
        }
        end
    }

    /// On an error, `load` has the messages before the damage.
    pub fn load(
        &self,
        rows: Range<u64>,
        load: &mut LoadedBlock,
        spare: &mut Vec<u8>,
    ) -> Result<(), Damage> {
        load.bytes.clear();
        let (pages, mut leaf) = (&self.pages, Leaf::default());
        for position in rows.start / ROWS_IN_A_LEAF..rows.end.div_ceil(ROWS_IN_A_LEAF) {
            leaf.read(pages, self.leaves[position as usize])?;
            let is_in_block =
                |index: &usize| rows.contains(&(position * ROWS_IN_A_LEAF + *index as u64));
            for index in (0..leaf.cells()).filter(is_in_block) {
                let row = leaf.row(pages, index)?;
                let Message { topic, time, data } = self.columns.message(&row, pages, &leaf)?;
                if self.wanted.binary_search(&topic).is_ok() {
                    let start = load.bytes.len();
                    row.read(pages, leaf.page, &mut load.bytes, spare)?;
                    let end = start + data.end;
                    load.entries
                        .push(Entry::new(time, topic, &load.bytes[start..][data], end));
                }
            }
        }
        Ok(())
    }
}

/// Adds the message at `place` to the last block or, if that is full, to a new one.
fn extend(blocks: &mut Vec<Block>, block_bytes: &mut u64, place: u64, time: Time) {
    match blocks.last_mut() {
        Some(block) if *block_bytes < BLOCK_BYTES => {
            (block.bytes.end, block.start) = (place + 1, block.start.min(time));
        }
        _ => {
            *block_bytes = 0;
            blocks.push(Block {
                bytes: place..place + 1,
                start: time,
            });
        }
    }
}
