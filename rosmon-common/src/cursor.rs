//! Following TCPROS message lengths by sequence number, to copy only each
//! message's first bytes. When unsure, a segment is copied whole.

use crate::flow::{Excerpt, Mode};

/// roscpp's limit on a message.
pub const MAX_MESSAGE: u32 = 1_000_000_000;
/// Smaller messages are not worth trimming, and are always copied whole.
pub const MIN_TRIMMED: u32 = 16 * 1024;
/// The largest length believed on a link of which nothing else is known.
const MAX_FIRST_GUESS: u32 = 64 << 20;
const MAX_MESSAGES_PER_SEGMENT: u32 = 8;

/// A TCP segment's payload, or as much of a datagram's as one packet holds.
pub trait Payload {
    fn length(&self) -> u32;
    /// Little-endian. `None` unless all four bytes lie in it.
    fn u32_at(&self, offset: u32) -> Option<u32>;
}

impl Payload for &[u8] {
    fn length(&self) -> u32 {
        self.len() as u32
    }

    fn u32_at(&self, offset: u32) -> Option<u32> {
        let bytes = self.get(offset as usize..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Footing {
    Lost = 0,
    /// The next frame is the publisher's header.
    Handshake = 1,
    /// The boundary is believed once the length there is plausible too.
    Guessed = 2,
    Sure = 3,
}

/// Where a flow's next message starts, and how many bytes before that are
/// unwanted. One word, because a socket filter has no locks.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u64);

impl Cursor {
    const LOST: Self = Self(0);

    #[inline(always)]
    const fn new(footing: Footing, boundary: u32, unwanted: u32) -> Self {
        Self((boundary as u64) << 32 | (unwanted as u64) << 2 | footing as u64)
    }

    /// For a publisher that is about to send its header at `sequence`.
    #[inline(always)]
    pub const fn at_handshake(sequence: u32) -> Self {
        Self::new(Footing::Handshake, sequence, 0)
    }

    /// For a flow joined in mid-stream, at the first segment seen. A large
    /// message that starts there is believed at once: a busy link is idle
    /// between large messages, and userspace checks every trim.
    #[inline(always)]
    pub fn joining(mode: &Mode, sequence: u32, payload: &impl Payload) -> Self {
        match large_message_length(payload) {
            Some(..=MAX_FIRST_GUESS) if mode.typical_length == 0 => {
                Self::new(Footing::Sure, sequence, 0)
            }
            _ => Self::LOST,
        }
    }

    #[inline(always)]
    fn is(self, footing: Footing) -> bool {
        self.0 & 3 == footing as u64
    }

    #[inline(always)]
    fn boundary(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The bytes of a segment that belong to the message already begun, and are wanted.
    #[inline(always)]
    fn still_wanted(self, sequence: u32, length: u32) -> u32 {
        let wanted_until = self.boundary().wrapping_sub(self.0 as u32 >> 2);
        (wanted_until.wrapping_sub(sequence) as i32)
            .clamp(0, i32::MAX)
            .unsigned_abs()
            .min(length)
    }

    /// How many payload bytes to copy when only the publisher's header is
    /// wanted, and the cursor for the next segment.
    #[inline(always)]
    pub fn keep_handshake(self, sequence: u32, payload: &impl Payload) -> (u32, Self) {
        let mut cursor = self;
        // With its length in pieces, only userspace can tell where the header ends.
        if self.is(Footing::Lost) || payload.length() == 0 {
            return (payload.length(), self);
        }
        if self == Self::at_handshake(sequence) {
            let Some(length @ ..=MAX_MESSAGE) = payload.u32_at(0) else {
                return (payload.length(), Self::LOST);
            };
            cursor = Self::new(Footing::Sure, sequence.wrapping_add(4 + length), 0);
        }
        (cursor.still_wanted(sequence, payload.length()), cursor)
    }

    /// How many payload bytes to copy in prefix mode, and the cursor for the next segment.
    #[inline(always)]
    pub fn keep_prefixes(self, mode: &Mode, sequence: u32, payload: &impl Payload) -> (u32, Self) {
        let whole = payload.length();
        let mut cursor = self.reconsidered(mode, sequence, payload);
        if cursor.is(Footing::Lost) {
            return (whole, Self::LOST);
        }
        let mut keep = cursor.still_wanted(sequence, whole);
        for _ in 0..=MAX_MESSAGES_PER_SEGMENT {
            let at = cursor.boundary().wrapping_sub(sequence);
            if at >= whole {
                return (keep, cursor);
            }
            let Some(length @ ..=MAX_MESSAGE) = payload.u32_at(at) else {
                break;
            };
            if cursor.is(Footing::Guessed) && !is_typical(length, mode) {
                break;
            }
            let trimmed = length >= MIN_TRIMMED && !cursor.is(Footing::Handshake);
            let wanted = if trimmed {
                length.min(mode.prefix)
            } else {
                length
            };
            keep = whole.min(at + 4 + wanted);
            let boundary = cursor.boundary().wrapping_add(4 + length);
            cursor = Self::new(Footing::Sure, boundary, length - wanted);
        }
        (whole, Self::LOST)
    }

    /// Where the wanted part of a segment starts, if that part is short and much
    /// comes before it. `keep` is what `keep_prefixes` gave for this cursor.
    #[inline(always)]
    pub fn excerpt_offset(self, sequence: u32, keep: u32) -> Option<u32> {
        let at = self.boundary().wrapping_sub(sequence);
        let is_worthwhile =
            at >= Excerpt::SIZE as u32 && at < keep && keep - at <= Excerpt::SIZE as u32;
        (self.is(Footing::Sure) && self.still_wanted(sequence, at) == 0 && is_worthwhile)
            .then_some(at)
    }

    /// Gives up a boundary that went by unseen, and looks for a new one: by the
    /// landmark, or at the start of the segment.
    #[inline(always)]
    fn reconsidered(self, mode: &Mode, sequence: u32, payload: &impl Payload) -> Self {
        let passed = (self.boundary().wrapping_sub(sequence) as i32) < 0;
        let cursor = if passed { Self::LOST } else { self };
        if !cursor.is(Footing::Lost) && !cursor.is(Footing::Guessed) {
            return cursor;
        }
        if let Some(at) = boundary_by_landmark(mode, sequence, payload) {
            return Self::new(Footing::Sure, sequence.wrapping_add(at), 0);
        }
        match large_message_length(payload) {
            Some(length) if length == mode.typical_length => Self::new(Footing::Sure, sequence, 0),
            Some(length) if cursor.is(Footing::Lost) && is_typical(length, mode) => {
                Self::new(Footing::Guessed, sequence.wrapping_add(4 + length), 0)
            }
            _ => cursor,
        }
    }
}

/// On a backlogged link no message starts a segment. The landmark may lie in this
/// one or, if it has gone by and lengths are constant, a whole number of messages back.
#[inline(always)]
fn boundary_by_landmark(mode: &Mode, sequence: u32, payload: &impl Payload) -> Option<u32> {
    if mode.typical_length == 0 {
        return None;
    }
    let ahead = mode.landmark.wrapping_sub(sequence);
    if ahead as i32 >= 0 {
        return is_typical(payload.u32_at(ahead)?, mode).then_some(ahead);
    }
    let stride = mode.typical_length.saturating_add(4);
    let at = (stride - ahead.wrapping_neg() % stride) % stride;
    (payload.u32_at(at)? == mode.typical_length).then_some(at)
}

/// The length of a large message, if one could start with this segment and fill it.
#[inline(always)]
fn large_message_length(payload: &impl Payload) -> Option<u32> {
    // After a `?` the compiler computes with an unset register, which the verifier refuses.
    let length = payload.u32_at(0).unwrap_or(0);
    ((MIN_TRIMMED..=MAX_MESSAGE).contains(&length) && length + 4 >= payload.length())
        .then_some(length)
}

#[inline(always)]
fn is_typical(length: u32, mode: &Mode) -> bool {
    length >= mode.typical_length / 2 && length / 2 < mode.typical_length
}

#[cfg(test)]
mod tests;
