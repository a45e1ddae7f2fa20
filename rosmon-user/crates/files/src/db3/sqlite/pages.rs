//! A database as numbered pages, each from its file or from its write-ahead log.

use super::log::Log;
use crate::block::RandomAccessFile;
use crate::damage::Damage;

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// The start of the first page.
pub const HEADER_BYTES: usize = 100;
const MIN_USABLE_BYTES: usize = 480;

pub struct Pages {
    file: RandomAccessFile,
    log: Log,
    pub size: usize,
    /// Of each page. An extension may keep the rest.
    pub usable: usize,
    /// How many there are by the header's word, which a killed writer leaves too low.
    stated: u32,
    /// Where the pages begin that a power loss has left as zeros, or else the file ends.
    blank_from: u64,
}

pub fn big_u32(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn big_u16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

/// One page of zeros may be the end of a long row, but two can't be in use.
fn blank_tail(file: &RandomAccessFile, size: u64) -> u64 {
    let mut bytes = Vec::new();
    let is_blank = |start: &u64| {
        file.read(*start..start + size, *start, &mut bytes).is_ok()
            && bytes.iter().all(|&byte| byte == 0)
    };
    let starts = (0..file.length / size).rev().map(|page| page * size);
    starts
        .take_while(is_blank)
        .skip(1)
        .last()
        .unwrap_or(file.length)
}

impl Pages {
    pub fn open(file: RandomAccessFile, log: Option<RandomAccessFile>) -> Result<Self, Damage> {
        let mut header = Vec::new();
        file.read(0..HEADER_BYTES as u64, 0, &mut header)?;
        let Ok(header) = <[u8; HEADER_BYTES]>::try_from(header) else {
            return Err(Damage::cut(0, "it ends inside its header"));
        };
        let size = match big_u16(&header, 16).unwrap_or_default() {
            1 => 1 << 16,
            size => size,
        };
        let usable = size.saturating_sub(header[20].into());
        if !size.is_power_of_two() || usable < MIN_USABLE_BYTES {
            return Err(Damage::at(
                16,
                "its page size is not one that SQLite allows",
            ));
        }
        if big_u32(&header, 56) > Some(1) {
            return Err(Damage::at(56, "its text is not in UTF-8"));
        }
        Ok(Self {
            log: log.map(|log| Log::read(log, size)).unwrap_or_default(),
            blank_from: blank_tail(&file, size as u64),
            file,
            size,
            usable,
            stated: big_u32(&header, 28).unwrap_or_default(),
        })
    }

    /// No page has a higher number.
    pub fn count(&self) -> u32 {
        let own = self.file.length / self.size as u64;
        u32::try_from(own + self.log.pages() as u64).unwrap_or(u32::MAX)
    }

    /// Of all of them.
    pub fn bytes(&self) -> u64 {
        u64::from(self.count()) * self.size as u64
    }

    pub fn offset(&self, page: u32) -> u64 {
        u64::from(page.saturating_sub(1)) * self.size as u64
    }

    /// What to report if the file is shorter than its header says.
    pub fn cut(&self) -> Option<Damage> {
        let cause = "it has fewer pages than its header says";
        (self.stated > self.count()).then(|| Damage::cut(self.file.length, cause))
    }

    /// Makes `out` this page, and at most `more` of those that follow it.
    pub fn read(&self, page: u32, more: usize, out: &mut Vec<u8>) -> Result<(), Damage> {
        let (offset, size) = (self.offset(page), self.size as u64);
        if let Some((log, start)) = self.log.find(page) {
            return log.read(start..start + size, offset, out);
        }
        if page == 0 {
            return Err(Damage::at(0, "a table leads to a page numbered 0"));
        }
        if (self.blank_from..self.file.length).contains(&offset) {
            return Err(Damage::cut(self.blank_from, "only zeros follow"));
        }
        // One of those may be newer in the log.
        let pages = if self.log.pages() > 0 { 1 } else { 1 + more };
        self.file.read(
            offset..self.blank_from.min(offset + size * pages as u64),
            offset,
            out,
        )?;
        out.truncate(out.len() - out.len() % self.size);
        if !out.is_empty() {
            return Ok(());
        }
        // A writer that was killed may have stored a page, but not yet those that it leads to.
        Err(Damage::cut(
            self.file.length,
            "a table goes on past its end",
        ))
    }

    /// A fault in a page is a cut if only zeros follow, as after a power loss.
    pub fn fault(&self, page: u32, cause: &str) -> Damage {
        match self.log.find(page).is_none()
            && self
                .file
                .is_blank_from(self.offset(page) + self.size as u64 - 8)
        {
            true => Damage::cut(self.offset(page), "only zeros follow"),
            false => Damage::at(self.offset(page), cause),
        }
    }
}
