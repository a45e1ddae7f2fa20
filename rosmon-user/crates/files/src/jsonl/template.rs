//! Reads the lines that a program wrote alike: those that differ from an earlier one only in
//! their numbers and flags. Such a line needs no outline, since its structure is known.

use std::ops::Range;

use rosmon_event::{Cell, FieldId, Table, Time};

use super::message::number;
use super::outline::{Json, end_of_number};

/// A line with more is not worth a template.
const MAX_HOLES: usize = 1024;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub struct Template {
    pieces: Vec<Piece>,
    columns: Vec<(FieldId, usize)>,
}

/// Text that must be the same, and what follows it.
struct Piece {
    /// Its first 16 bytes, and a mask for as many of them as it has.
    start: u128,
    mask: u128,
    rest: Box<[u8]>,
    length: usize,
    hole: Hole,
}

#[derive(Clone, Copy)]
enum Hole {
    Time,
    Wanted(usize),
    Unwanted,
    /// The text has ended the line.
    End,
}

impl Piece {
    fn new(text: &[u8], hole: Hole) -> Self {
        let (first, rest) = text.split_at(text.len().min(16));
        let (mut start, mut mask) = ([0; 16], [0; 16]);
        start[..first.len()].copy_from_slice(first);
        mask[..first.len()].fill(0xff);
        Self {
            start: u128::from_le_bytes(start),
            mask: u128::from_le_bytes(mask),
            rest: rest.into(),
            length: text.len(),
            hole,
        }
    }

    /// It needs 16 bytes at least, so the last line of a buffer is never read this way.
    #[inline(always)]
    fn begins(&self, bytes: &[u8]) -> bool {
        bytes.split_first_chunk().is_some_and(|(start, rest)| {
            u128::from_le_bytes(*start) & self.mask == self.start
                && (self.rest.is_empty() || rest.starts_with(&self.rest))
        })
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// With its end. Which one it is takes no branch, since that is seldom foreseeable.
#[inline(always)]
fn flag(bytes: &[u8], at: usize) -> Option<(bool, usize)> {
    let word = word_at(bytes, at)?;
    let is_true = word as u32 == u32::from_le_bytes(*b"true");
    let is_false = word << 24 == u64::from_le_bytes(*b"\0\0\0false");
    (is_true | is_false).then_some((is_true, at + 5 - usize::from(is_true)))
}

/// The value of up to eight digits, and how many there are.
#[inline(always)]
fn eight_digits(bytes: &[u8], at: usize) -> Option<(u64, u32)> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let values = word_at(bytes, at)? ^ (EACH * u64::from(b'0'));
    let others = (values | values.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let count = others.trailing_zeros() / 8;
    // Neighbours are joined into pairs, those into fours, and those into the number.
    let digits = values.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, count))
}

/// The same for up to 16.
#[inline(always)]
fn digits(bytes: &[u8], at: usize) -> Option<(u64, u32)> {
    match eight_digits(bytes, at)? {
        (_, 0) => None,
        (first, 8) => {
            let (rest, count) = eight_digits(bytes, at + 8)?;
            Some((first * 10_u64.pow(count) + rest, 8 + count))
        }
        short => Some(short),
    }
}

/// In its usual spelling, with its end. What follows a longer number is no text of the template.
#[inline(always)]
fn time(bytes: &[u8], at: usize) -> Option<(i64, usize)> {
    let (seconds, count) =
        digits(bytes, at).filter(|(_, count)| *count == 1 || bytes[at] != b'0')?;
    let (mut nanos, mut end) = (seconds.checked_mul(NANOS_PER_SECOND)?, at + count as usize);
    if bytes.get(end) == Some(&b'.') {
        let (fraction, count) = digits(bytes, end + 1)?;
        nanos = nanos.checked_add(fraction.checked_mul(10_u64.pow(9_u32.checked_sub(count)?))?)?;
        end += 1 + count as usize;
    }
    Some((nanos.try_into().ok()?, end))
}

fn collect_holes(object: Json<'_>, holes: &mut Vec<Range<usize>>) {
    for (_, value) in object.members() {
        match value.bytes().first() {
            Some(b'{') => collect_holes(value, holes),
            Some(b't' | b'f' | b'-' | b'0'..=b'9') => holes.push(value.span()),
            _ => {}
        }
    }
}

impl Template {
    /// `None` unless the time and each of the wanted values is a number or a flag of the line's objects.
    /// `text` is the line that was outlined, without its line feed.
    pub fn of<'a>(
        (text, line): (&str, Json<'a>),
        wanted: impl Iterator<Item = (FieldId, Option<Json<'a>>)>,
    ) -> Option<Self> {
        let mut spans = Vec::new();
        collect_holes(line, &mut spans);
        (spans.len() <= MAX_HOLES).then_some(())?;
        let place = |value: Json<'_>| spans.iter().position(|it| *it == value.span());
        let (mut holes, mut columns) = (vec![Hole::Unwanted; spans.len()], Vec::new());
        holes[place(line.get("time")?)?] = Hole::Time;
        for (field, value) in wanted {
            let hole = &mut holes[place(value?)?];
            if let Hole::Unwanted = hole {
                *hole = Hole::Wanted(columns.len());
            }
            let Hole::Wanted(column) = *hole else {
                return None;
            };
            columns.push((field, column));
        }
        let (mut pieces, mut at) = (Vec::new(), 0);
        for (span, hole) in spans.into_iter().zip(holes) {
            pieces.push(Piece::new(&text.as_bytes()[at..span.start], hole));
            at = span.end;
        }
        pieces.push(Piece::new(
            &[&text.as_bytes()[at..], b"\n"].concat(),
            Hole::End,
        ));
        Some(Self { pieces, columns })
    }

    /// Fills the table from the first lines of `text` that are alike and in order of time, up to `room` of
    /// them. `ends` gets where each ends. The lines' times are ahead of `now` and of the table's by `offset`.
    pub fn gather(
        &self,
        text: &str,
        (mut now, offset): (Time, i64),
        room: usize,
        (table, ends): (&mut Table, &mut Vec<usize>),
    ) {
        table.reset(self.columns.iter().copied());
        ends.clear();
        let mut at = 0;
        while ends.len() < room
            && let Some((nanos, end)) = self.read(text, at, table)
            && let time = Time::from_nanos(nanos.saturating_sub(offset))
            && time >= now
        {
            (at, now) = (end, time);
            table.times.push(time);
            ends.push(end);
        }
    }

    /// The line's time and its end, if it is alike.
    #[inline(always)]
    fn read(&self, text: &str, mut at: usize, table: &mut Table) -> Option<(i64, usize)> {
        let (bytes, mut nanos) = (text.as_bytes(), 0);
        for piece in &self.pieces {
            piece.begins(bytes.get(at..)?).then_some(())?;
            at += piece.length;
            match piece.hole {
                Hole::Time => (nanos, at) = time(bytes, at)?,
                Hole::Wanted(column) => {
                    let cell;
                    (cell, at) = match flag(bytes, at) {
                        Some((flag, end)) => (Cell::Flag(flag), end),
                        None => read_number(text, at)?,
                    };
                    table.set(column, cell);
                }
                Hole::Unwanted => {
                    at = flag(bytes, at)
                        .map(|(_, end)| end)
                        .or_else(|| end_of_number(text, at))?;
                }
                Hole::End => {}
            }
        }
        Some((nanos, at))
    }
}

#[inline(never)]
fn read_number(text: &str, at: usize) -> Option<(Cell, usize)> {
    let end = end_of_number(text, at)?;
    Some((Cell::of(number(text.get(at..end)?)?)?, end))
}
