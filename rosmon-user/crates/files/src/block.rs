//! The stretches of a file that are read at one go, and the messages in them.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rosmon_event::Time;

use super::damage::Damage;

/// A file that is read at any offset, by any thread.
pub struct RandomAccessFile {
    pub file: File,
    pub length: u64,
}

impl RandomAccessFile {
    /// Makes `out` as much of `range` as the file has. `record` is the offset to blame.
    pub fn read(&self, range: Range<u64>, record: u64, out: &mut Vec<u8>) -> Result<(), Damage> {
        let length = range.end.min(self.length).saturating_sub(range.start);
        out.resize(Damage::check_length(record, length)?, 0);
        let read = self.file.read_exact_at(out, range.start);
        read.map_err(|error| Damage::at(record, error))
    }

    /// Damage counts as a cut if the zeros that end the file begin inside the damaged record's header.
    pub fn reclassify_zeros(&self, damage: Damage) -> Damage {
        const LONGEST_HEADER: u64 = 128;
        let after = damage.offset.saturating_add(LONGEST_HEADER);
        if !damage.is_cut && after < self.length && self.is_blank_from(after) {
            return Damage::cut(damage.offset, "only zeros follow");
        }
        damage
    }

    /// Whether it holds only zeros from `offset` on, as a power loss can leave it.
    pub fn is_blank_from(&self, offset: u64) -> bool {
        const STEP: u64 = 1 << 16;
        let mut bytes = Vec::new();
        (offset..self.length).step_by(STEP as usize).all(|start| {
            let read = self.read(start..start + STEP, start, &mut bytes);
            read.is_ok() && bytes.iter().all(|&byte| byte == 0)
        })
    }
}

/// A chunk, a run of records in an MCAP without chunks, or a run of rows in a `.db3`.
#[derive(Clone, Debug)]
pub struct Block {
    /// It starts there, and ends by the end. A `.db3` counts rows instead.
    pub bytes: Range<u64>,
    /// Of its earliest message.
    pub start: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub time: Time,
    /// The file's number for the message's connection and, in playback, the index of its stream.
    pub source: u32,
    start: u32,
    length: u32,
}

/// A block in memory. The buffers serve one block after another.
#[derive(Default)]
pub struct LoadedBlock {
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
}

impl Entry {
    /// For the message that ends `end` bytes into its block, which is far smaller than 4 GiB.
    pub fn new(time: Time, source: u32, message: &[u8], end: usize) -> Self {
        Self {
            time,
            source,
            start: (end - message.len()) as u32,
            length: message.len() as u32,
        }
    }
}

impl LoadedBlock {
    #[inline]
    pub fn message(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.start as usize..][..entry.length as usize]
    }

    pub fn footprint(&self) -> usize {
        self.bytes.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    /// If the next record is all zeros, they may have begun inside the last message, which is then dropped.
    pub fn drop_last_if_zeroed(&mut self, zeros: usize) {
        let ends_there = |entry: &mut Entry| (entry.start + entry.length) as usize == zeros;
        if self.bytes[..zeros].ends_with(&[0]) {
            self.entries.pop_if(ends_there);
        }
    }
}
