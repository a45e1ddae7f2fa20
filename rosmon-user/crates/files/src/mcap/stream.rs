//! The records of an MCAP in file order, those inside chunks included.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use mcap::records::op;

use super::chunk;
use super::record::{Fields, MAGIC, PREFIX_BYTES, Record};
use crate::damage::{Damage, MAX_RECORD_BYTES};

/// The length of a chunk that its writer, which can seek, has yet to fill in.
const UNFINISHED: u64 = u64::MAX;

pub struct Records<R> {
    input: BufReader<R>,
    /// Of the record or chunk read last.
    offset: u64,
    /// How much of the input has been read.
    position: u64,
    content: Vec<u8>,
    /// The records of the present chunk, and how many of their bytes have been given.
    chunk: Vec<u8>,
    given: usize,
    /// What comes once the chunk is used up.
    end: Option<Result<(), Damage>>,
}

/// Where the next record's content lies.
enum Place {
    Alone,
    InChunk(Range<usize>),
}

impl<R: Read> Records<R> {
    /// `input` starts with the magic.
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::with_capacity(1 << 16, input),
            offset: 0,
            position: 0,
            content: Vec::new(),
            chunk: Vec::new(),
            given: 0,
            end: None,
        }
    }

    /// Of the record given last, or of the chunk that held it.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Where the record given last ends, or the chunk that held it.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// `None` at the end of the data section; the summary only repeats it. A file that
    /// lacks this end gives a cut, after every whole record, even those of a cut chunk.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Damage> {
        let (opcode, place) = loop {
            if let Some(found) = self.next_in_chunk() {
                break found;
            }
            if let Some(end) = &self.end {
                return end.clone().map(|()| None);
            }
            match self.read_next() {
                Ok(opcode) if Record::has_opcode(opcode) => break (opcode, Place::Alone),
                Ok(op::DATA_END | op::FOOTER) => self.end = Some(Ok(())),
                Ok(_) => {}
                Err(damage) => self.end = Some(Err(damage)),
            }
        };
        let content = match place {
            Place::Alone => &self.content,
            Place::InChunk(range) => &self.chunk[range],
        };
        Record::parse(opcode, content, self.offset).map(Some)
    }

    fn next_in_chunk(&mut self) -> Option<(u8, Place)> {
        while self.given < self.chunk.len() {
            let Some((opcode, content)) = Fields(&self.chunk[self.given..]).record() else {
                let overrun = || Err(Damage::at(self.offset, "a record runs past its chunk"));
                self.end.get_or_insert_with(overrun);
                return None;
            };
            let start = self.given + PREFIX_BYTES;
            self.given = start + content.len();
            if Record::has_opcode(opcode) {
                return Some((opcode, Place::InChunk(start..self.given)));
            }
        }
        None
    }

    /// Reads one record of the file itself, and gives its opcode.
    fn read_next(&mut self) -> Result<u8, Damage> {
        if self.position == 0 && self.take(MAGIC.len() as u64)? != MAGIC {
            return Err(match MAGIC.starts_with(&self.content) {
                true => Damage::unfinished(0),
                false => Damage::at(0, "it does not start as an MCAP does"),
            });
        }
        let offset = self.position;
        self.offset = offset;
        let unreadable = |error| Damage::unreadable(offset, &error);
        if self.input.fill_buf().map_err(unreadable)?.is_empty() {
            return Err(Damage::cut(offset, "its writer did not finish it"));
        }
        let prefix = Fields(self.take(PREFIX_BYTES as u64)?).prefix();
        let (opcode, length) = prefix.ok_or_else(|| Damage::unfinished(offset))?;
        let taken = match (opcode, length) {
            (0, _) => return Err(self.classify_zeros()),
            (op::CHUNK, UNFINISHED) => self.take(MAX_RECORD_BYTES)?.len() as u64,
            _ if opcode == op::CHUNK || Record::has_opcode(opcode) => {
                Damage::check_length(offset, length)?;
                self.take(length)?.len() as u64
            }
            _ => {
                let skipped = io::copy(&mut self.input.by_ref().take(length), &mut io::sink());
                (skipped.map_err(unreadable)).inspect(|skipped| self.position += skipped)?
            }
        };
        if opcode == op::CHUNK {
            self.given = 0;
            chunk::unpack(&self.content, taken == length, offset, &mut self.chunk)?;
        } else if taken < length {
            return Err(Damage::unfinished(offset));
        }
        Ok(opcode)
    }

    /// Fewer bytes at the end of the input. Memory grows with what is really there.
    fn take(&mut self, length: u64) -> Result<&[u8], Damage> {
        self.content.clear();
        let read = (self.input.by_ref().take(length)).read_to_end(&mut self.content);
        self.position += read.map_err(|error| Damage::unreadable(self.offset, &error))? as u64;
        Ok(&self.content)
    }

    /// A power loss can leave a file longer than what reached the disk.
    fn classify_zeros(&mut self) -> Damage {
        let mut rest = self.content.chain(&mut self.input).bytes();
        match rest.all(|byte| matches!(byte, Ok(0))) {
            true => Damage::cut(self.offset, "only zeros follow"),
            false => Damage::at(self.offset, "a record has the type 0"),
        }
    }
}
