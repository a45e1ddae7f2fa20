//! Reassembly of one direction of a connection.

use std::collections::BTreeMap;

use super::Segment;

/// Further from the next byte than this, a segment is outside any real window.
const MAX_WINDOW: u64 = 64 << 20;
/// How much may wait behind a hole before the hole is given up.
const MAX_HELD_BYTES: usize = 16 << 20;
const MAX_HELD_SEGMENTS: usize = 16_384;
/// How many delivered bytes are kept, to compare a retransmission with.
const REMEMBERED: usize = 256;
/// Positions start here, so that one behind the first byte is still positive.
const ORIGIN: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk<'a> {
    /// One segment's new bytes, then `trimmed` more that the filter kept back.
    Data {
        bytes: &'a [u8],
        trimmed: u32,
    },
    /// This many bytes went by unseen.
    Lost(u64),
    /// Two segments disagree on the same bytes, and either may have been accepted.
    Conflict,
    End,
}

struct Held {
    bytes: Vec<u8>,
    trimmed: u32,
    fin: bool,
}

impl Held {
    fn length(&self) -> u64 {
        self.bytes.len() as u64 + u64::from(self.trimmed)
    }
}

/// Positions are sequence numbers widened so that they never wrap.
#[derive(Default)]
pub struct Stream {
    /// Unknown until the first payload of a stream joined late.
    next: Option<u64>,
    /// Of a stream joined late: the earliest byte that has been seen.
    joined_at: Option<u64>,
    held: BTreeMap<u64, Held>,
    held_bytes: usize,
    /// The bytes just before `next`.
    recent: Vec<u8>,
    /// The ring has overflowed, so the sequence may have moved any distance.
    may_have_lost: bool,
    ended: bool,
}

impl Stream {
    pub fn starting_at(sequence: u32) -> Self {
        Self {
            next: Some(ORIGIN + u64::from(sequence)),
            ..Self::default()
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn buffered(&self) -> usize {
        self.held_bytes
    }

    pub fn next_sequence(&self) -> Option<u32> {
        self.next.map(|next| next as u32)
    }

    pub fn allow_for_loss(&mut self) {
        self.may_have_lost = true;
    }

    /// How far `sequence` lies ahead of the next byte, once that is known.
    pub fn distance_to(&self, sequence: u32) -> Option<i64> {
        self.next
            .map(|next| i64::from(sequence.wrapping_sub(next as u32) as i32))
    }

    /// Whether the receiver would honour a reset with this number (RFC 5961).
    pub fn accepts_reset(&self, sequence: u32) -> bool {
        let last_held = self
            .held
            .last_key_value()
            .map(|(start, held)| start + held.length());
        // A FIN takes up one number.
        let exact = self
            .distance_to(sequence)
            .is_none_or(|d| d == 0 || (self.ended && d == 1));
        exact || self.may_have_lost || last_held.is_some_and(|end| end as u32 == sequence)
    }

    pub fn push(&mut self, segment: &Segment<'_>, deliver: &mut impl FnMut(Chunk<'_>)) {
        if self.ended || (segment.length() == 0 && !segment.fin) {
            return;
        }
        let joined_at = &mut self.joined_at;
        let next = *(self.next)
            .get_or_insert_with(|| *joined_at.insert(ORIGIN + u64::from(segment.sequence)));
        let distance = self.distance_to(segment.sequence).unwrap_or(0);
        let mut start = next.saturating_add_signed(distance);
        if distance.unsigned_abs() > MAX_WINDOW {
            if !self.may_have_lost {
                return;
            }
            start = next + u64::from(segment.sequence.wrapping_sub(next as u32));
            (self.held, self.held_bytes) = (BTreeMap::new(), 0);
            // It may have wrapped any number of times.
            deliver(Chunk::Lost(u64::MAX));
            self.next = Some(start);
            self.recent.clear();
        }
        self.may_have_lost = false;
        if self.joined_at.is_some_and(|first| start < first) {
            // It was overtaken by the segment at which the stream was joined.
            self.joined_at = Some(start);
            deliver(Chunk::Lost(u64::MAX));
        }
        if Some(start) > self.next {
            self.hold(start, segment, deliver);
        } else {
            self.place(
                start,
                segment.payload,
                segment.trimmed,
                segment.fin,
                deliver,
            );
            self.release(deliver);
        }
    }

    /// The receiver has everything before `acknowledged`, so a hole there is ours alone.
    pub fn acknowledge(&mut self, acknowledged: u32, deliver: &mut impl FnMut(Chunk<'_>)) {
        if let (Some(next), Some(ahead @ 1..)) = (self.next, self.distance_to(acknowledged))
            && ahead.unsigned_abs() <= MAX_WINDOW
        {
            self.give_up_until(next + ahead.unsigned_abs(), deliver);
        }
    }

    fn hold(&mut self, start: u64, segment: &Segment<'_>, deliver: &mut impl FnMut(Chunk<'_>)) {
        if let Some(earlier) = self.held.get(&start) {
            if earlier
                .bytes
                .iter()
                .zip(segment.payload)
                .any(|(a, b)| a != b)
            {
                deliver(Chunk::Conflict);
            }
            if (earlier.length(), earlier.fin) >= (segment.length(), segment.fin) {
                return;
            }
            self.held_bytes -= earlier.bytes.len();
        }
        self.held_bytes += segment.payload.len();
        let (bytes, trimmed, fin) = (segment.payload.to_vec(), segment.trimmed, segment.fin);
        self.held.insert(
            start,
            Held {
                bytes,
                trimmed,
                fin,
            },
        );
        if (self.held_bytes > MAX_HELD_BYTES || self.held.len() > MAX_HELD_SEGMENTS)
            && let Some((&first, _)) = self.held.first_key_value()
        {
            self.give_up_until(first, deliver);
        }
    }

    fn give_up_until(&mut self, end: u64, deliver: &mut impl FnMut(Chunk<'_>)) {
        while let Some(next) = self.next.filter(|&next| next < end && !self.ended) {
            let resume = self
                .held
                .first_key_value()
                .map_or(end, |(&start, _)| start.min(end));
            deliver(Chunk::Lost(resume - next));
            self.next = Some(resume);
            self.recent.clear();
            self.release(deliver);
        }
    }

    fn release(&mut self, deliver: &mut impl FnMut(Chunk<'_>)) {
        while let Some(entry) = self
            .held
            .first_entry()
            .filter(|e| Some(*e.key()) <= self.next)
        {
            let (start, held) = entry.remove_entry();
            self.held_bytes -= held.bytes.len();
            self.place(start, &held.bytes, held.trimmed, held.fin, deliver);
        }
    }

    /// Delivers what is new in a segment that starts at or before the next byte.
    fn place(
        &mut self,
        start: u64,
        bytes: &[u8],
        trimmed: u32,
        fin: bool,
        deliver: &mut impl FnMut(Chunk<'_>),
    ) {
        let Some(next) = self.next.filter(|_| !self.ended) else {
            return;
        };
        let behind = (next - start) as usize;
        let (old, bytes) = bytes.split_at(behind.min(bytes.len()));
        let before_recent = behind.saturating_sub(self.recent.len()).min(old.len());
        let remembered = &self.recent[self.recent.len().saturating_sub(behind)..];
        // A keep-alive probe repeats the last byte with any value.
        let is_probe = behind == 1 && bytes.is_empty();
        if !is_probe
            && old[before_recent..]
                .iter()
                .zip(remembered)
                .any(|(a, b)| a != b)
        {
            deliver(Chunk::Conflict);
        }
        let end = start + (old.len() + bytes.len()) as u64 + u64::from(trimmed);
        if end > next {
            let trimmed = (end - next - bytes.len() as u64) as u32;
            deliver(Chunk::Data { bytes, trimmed });
            self.next = Some(end);
            self.recent.clear();
            if trimmed == 0 {
                self.recent
                    .extend_from_slice(&bytes[bytes.len().saturating_sub(REMEMBERED)..]);
            }
        }
        if fin && end >= next {
            self.ended = true;
            deliver(Chunk::End);
        }
    }
}
