//! One row of a table: a header with each column's type, and then their values.

use std::ops::Range;

use super::pages::{Pages, big_u32};
use crate::damage::Damage;

/// How many pages of a long row are read at one go, since they mostly lie in order.
const PAGES_AHEAD: usize = 31;
const LINK_BYTES: usize = 4;

pub struct Row<'a> {
    pub id: i64,
    /// Of all its bytes.
    pub length: u64,
    /// Those in its leaf.
    local: &'a [u8],
    /// The page that holds the next ones.
    overflow: u32,
}

/// Where one value lies among a row's bytes.
pub enum Column {
    Integer(i64),
    /// A text or a blob.
    Bytes(Range<usize>),
    /// A null or a float.
    Other,
}

/// Takes a number of one to nine bytes.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}

impl<'a> Row<'a> {
    /// `cell` runs to the end of its page, of which `usable` bytes count.
    pub fn parse(mut cell: &'a [u8], usable: usize) -> Option<Self> {
        let (length, id) = (varint(&mut cell)?, varint(&mut cell)?.cast_signed());
        // The file format's rule for how much of a row stays in its leaf.
        let (most, least) = (usable as u64 - 35, (usable as u64 - 12) * 32 / 255 - 23);
        let (local, overflow) = if length <= most {
            (length, 0)
        } else {
            let filling = least + (length - least) % (usable - LINK_BYTES) as u64;
            let local = if filling <= most { filling } else { least };
            (local, big_u32(cell, local as usize)?)
        };
        Some(Self {
            id,
            length,
            local: cell.get(..local as usize)?,
            overflow,
        })
    }

    /// As far as the leaf holds it.
    pub fn column(&self, index: usize) -> Option<Column> {
        self.column_in(self.local, index)
    }

    /// `bytes` are its first, or all of them. `None` also where the row has fewer columns.
    pub fn column_in(&self, bytes: &[u8], index: usize) -> Option<Column> {
        let mut rest = bytes;
        let mut end = usize::try_from(varint(&mut rest)?).ok()?;
        let mut types = bytes.get(bytes.len() - rest.len()..end)?;
        let (mut start, mut kind) = (end, 0);
        for _ in 0..=index {
            kind = varint(&mut types)?;
            let size = match kind {
                0 | 8 | 9 => 0,
                1..=4 => kind,
                5 => 6,
                6 | 7 => 8,
                10 | 11 => return None,
                _ => (kind - 12) / 2,
            };
            (start, end) = (end, end.checked_add(size.try_into().ok()?)?);
        }
        (end as u64 <= self.length).then_some(())?;
        Some(match kind {
            0 | 7 => Column::Other,
            8 | 9 => Column::Integer(i64::from(kind == 9)),
            1..=6 => {
                let (first, rest) = bytes.get(start..end)?.split_first()?;
                let append = |number: i64, byte: &u8| number << 8 | i64::from(*byte);
                Column::Integer(rest.iter().fold(first.cast_signed().into(), append))
            }
            _ => Column::Bytes(start..end),
        })
    }

    /// Appends all its bytes to `out`. It lies in the page `leaf`, and `spare` is working room.
    pub fn read(
        &self,
        pages: &Pages,
        leaf: u32,
        out: &mut Vec<u8>,
        spare: &mut Vec<u8>,
    ) -> Result<(), Damage> {
        let mut left = Damage::check_length(pages.offset(leaf), self.length)? - self.local.len();
        out.extend_from_slice(self.local);
        let (mut last, mut next, room) = (leaf, self.overflow, pages.usable - LINK_BYTES);
        while left > 0 && next != 0 {
            pages.read(next, (left / room).min(PAGES_AHEAD), spare)?;
            for page in spare.chunks(pages.size) {
                let taken = left.min(room);
                out.extend_from_slice(&page[LINK_BYTES..][..taken]);
                (left, last, next) = (left - taken, next, big_u32(page, 0).unwrap_or_default());
                if left == 0 || next.checked_sub(1) != Some(last) {
                    break;
                }
            }
        }
        if left > 0 || next != 0 {
            return Err(pages.fault(last, "a row's pages do not hold as much as it claims"));
        }
        Ok(())
    }
}
