//! Puts the messages of blocks that overlap in time into one order, in bounded memory.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;

use rosmon_event::Time;

use crate::block::{Entry, LoadedBlock};

/// Further blocks wait in a temporary file.
const MAX_HELD_BYTES: usize = 32 << 20;
/// Blocks that are larger than the limit may still overlap at their ends.
const ALWAYS_HELD: usize = 2;
/// A message's time, stream and length.
const LABEL_BYTES: usize = 16;

/// A part's index, and an offset in it.
type Place = (usize, u64);

/// The rest of a block, where no other's messages come between. Some may be past the limit.
pub type Following<'a> = Option<(&'a LoadedBlock, &'a [Entry])>;

#[derive(Default)]
pub struct Merge {
    runs: BinaryHeap<Reverse<Run>>,
    held: usize,
    held_bytes: usize,
    spares: Vec<LoadedBlock>,
    overflow: Option<File>,
    /// A message from there, with the next one's label.
    fetched: Vec<u8>,
}

/// What is left of one block.
struct Run {
    /// Of its next message.
    time: Time,
    place: Place,
    rest: Rest,
}

enum Rest {
    Held {
        load: LoadedBlock,
        next: usize,
    },
    /// The next message lies at `offset` of the temporary file, and labels come between those after it.
    Stored {
        stream: u32,
        length: u32,
        offset: u64,
        left: usize,
    },
}

impl Merge {
    /// Buffers that are free again.
    pub fn take_spare(&mut self) -> LoadedBlock {
        self.spares.pop().unwrap_or_default()
    }

    /// `load` is in time order.
    pub fn add(&mut self, place: Place, load: LoadedBlock) -> io::Result<()> {
        let Some(first) = load.entries.first() else {
            self.spares.push(load);
            return Ok(());
        };
        let time = first.time;
        let rest =
            if self.held < ALWAYS_HELD || self.held_bytes + load.footprint() <= MAX_HELD_BYTES {
                self.held += 1;
                self.held_bytes += load.footprint();
                Rest::Held { load, next: 0 }
            } else {
                let stored = self.write_overflow(&load)?;
                self.spares.push(load);
                stored
            };
        self.runs.push(Reverse(Run { time, place, rest }));
        Ok(())
    }

    fn write_overflow(&mut self, load: &LoadedBlock) -> io::Result<Rest> {
        let file = match &mut self.overflow {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let offset = file.stream_position()? + LABEL_BYTES as u64;
        let mut out = BufWriter::with_capacity(1 << 16, file);
        for entry in &load.entries {
            let message = load.message(entry);
            out.write_all(&entry.time.as_nanos().to_le_bytes())?;
            out.write_all(&entry.source.to_le_bytes())?;
            out.write_all(&(message.len() as u32).to_le_bytes())?;
            out.write_all(message)?;
        }
        // So that a label can be read after the last message too.
        out.write_all(&[0; LABEL_BYTES])?;
        out.flush()?;
        let first = &load.entries[0];
        Ok(Rest::Stored {
            stream: first.source,
            length: load.message(first).len() as u32,
            offset,
            left: load.entries.len(),
        })
    }

    /// Gives `deliver` the time, stream and bytes of each message before `limit`, or of all. It also
    /// gets those that come next in the same block, and says how many of them it has taken as well.
    pub fn drain_before(
        &mut self,
        limit: Option<Time>,
        mut deliver: impl FnMut(Time, u32, &[u8], Following<'_>) -> usize,
    ) -> io::Result<()> {
        while let is_alone = self.runs.len() == 1
            && let Some(mut first) = self.runs.peek_mut()
            && limit.is_none_or(|limit| first.0.time < limit)
        {
            let run = &mut first.0;
            let next_time = match &mut run.rest {
                Rest::Held { load, next } => {
                    let entry = &load.entries[*next];
                    *next += 1;
                    let following = is_alone.then(|| (&*load, &load.entries[*next..]));
                    *next += deliver(run.time, entry.source, load.message(entry), following);
                    load.entries.get(*next).map(|entry| entry.time)
                }
                Rest::Stored {
                    stream,
                    length,
                    offset,
                    left,
                } => {
                    self.fetched.resize(*length as usize + LABEL_BYTES, 0);
                    let file = self.overflow.as_ref().ok_or(io::ErrorKind::NotFound)?;
                    file.read_exact_at(&mut self.fetched, *offset)?;
                    let (message, label) =
                        (self.fetched.split_last_chunk()).ok_or(io::ErrorKind::UnexpectedEof)?;
                    deliver(run.time, *stream, message, None);
                    let label = u128::from_le_bytes(*label);
                    (*stream, *length) = ((label >> 64) as u32, (label >> 96) as u32);
                    *offset += self.fetched.len() as u64;
                    *left -= 1;
                    (*left > 0).then_some(Time::from_nanos(label as i64))
                }
            };
            if let Some(time) = next_time {
                run.time = time;
            } else if let Rest::Held { load, .. } = PeekMut::pop(first).0.rest {
                self.held -= 1;
                self.held_bytes -= load.footprint();
                self.spares.push(load);
            }
        }
        Ok(())
    }
}

impl Ord for Run {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.time, self.place).cmp(&(other.time, other.place))
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Run {}
