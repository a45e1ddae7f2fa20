//! Recognising a ROS connection whose client's first segments are too short to tell by.
//!
//! rosjava writes a header's length by itself, and rosrust each field too. Such pieces are
//! held, and nothing is copied, until there are enough of them.

use crate::opening::{MAX_HEADER, MIN_HEADER, Opening, is_usual_key};

/// The bytes so far, padded with zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FirstBytes {
    words: [u64; 2],
    /// Of the first.
    pub sequence: u32,
    count: u32,
}

impl FirstBytes {
    /// A header's length, its first field's, and the start of that field's key.
    pub const ENOUGH: u32 = 12;

    /// `start` is a payload's first `ENOUGH` bytes or fewer, and then zeros.
    #[inline(always)]
    pub fn of_segment(sequence: u32, length: u32, start: [u64; 2]) -> Self {
        Self {
            words: start,
            sequence,
            count: length.min(Self::ENOUGH),
        }
    }

    pub fn of_payload(sequence: u32, payload: &[u8]) -> Self {
        let (mut bytes, count) = ([0; 16], payload.len().min(Self::ENOUGH as usize));
        bytes[..count].copy_from_slice(&payload[..count]);
        let all = u128::from_le_bytes(bytes);
        Self::of_segment(sequence, count as u32, [all as u64, (all >> 64) as u64])
    }

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        let bytes = self.words.into_iter().flat_map(u64::to_le_bytes);
        bytes.take(self.count as usize)
    }

    #[inline(always)]
    fn end(&self) -> u32 {
        self.sequence.wrapping_add(self.count)
    }

    #[inline(always)]
    pub fn is_continued_at(&self, sequence: u32) -> bool {
        self.end() == sequence
    }

    /// Whether `piece` is one of these, seen again.
    #[inline(always)]
    pub fn includes(&self, piece: &Self) -> bool {
        self.end().wrapping_sub(piece.end()) < self.count
    }

    /// `self` has fewer than `ENOUGH`, and `next` continues it.
    #[inline(always)]
    pub fn followed_by(&self, next: &Self) -> Self {
        let (shift, [low, high]) = (self.count % 8 * 8, next.words);
        let (low, high) = match self.count < 8 {
            true => (low << shift, high << shift | low >> 1 >> (63 - shift)),
            false => (0, low << shift),
        };
        Self {
            words: [self.words[0] | low, self.words[1] | high],
            sequence: self.sequence,
            count: (self.count + next.count).min(Self::ENOUGH),
        }
    }

    /// `None` while they could still become ROS's.
    #[inline(always)]
    pub fn opening(&self) -> Option<Opening> {
        // A length that has come in part is at least what it reads.
        let (total, first_length) = (self.words[0] as u32, (self.words[0] >> 32) as u32);
        let post = u32::from_le_bytes(*b"POST");
        if self.count < 4 {
            let may_be_post = total == post & ((1 << (self.count * 8)) - 1);
            return (!may_be_post && total > MAX_HEADER).then_some(Opening::Other);
        }
        if total == post {
            Some(Opening::Call)
        } else if !(MIN_HEADER..=MAX_HEADER).contains(&total) || first_length >= total {
            Some(Opening::Other)
        } else if self.count < Self::ENOUGH {
            None
        } else if is_usual_key(self.words[1] as u32) {
            Some(Opening::UNFINISHED_HEADER)
        } else {
            Some(Opening::Other)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opening::tests::header;

    /// Each way to cut the first 13 bytes, with what the pieces are taken for.
    fn openings(stream: &[u8]) -> impl Iterator<Item = Opening> {
        const FIRST_SEQUENCE: u32 = u32::MAX - 5;
        (0..1 << 12).map(move |cuts: u32| {
            let mut held = FirstBytes::of_payload(FIRST_SEQUENCE, &[]);
            let mut start = 0;
            for end in (1..=13).filter(|end| *end == 13 || cuts >> (end - 1) & 1 == 1) {
                let sequence = FIRST_SEQUENCE.wrapping_add(start as u32);
                let piece = FirstBytes::of_payload(sequence, &stream[start..end]);
                assert!(held.is_continued_at(sequence) && !held.includes(&piece));
                (held, start) = (held.followed_by(&piece), end);
                assert!(held.bytes().eq(stream[..end.min(12)].iter().copied()));
                match held.opening() {
                    Some(opening) => return opening,
                    None => assert!(held.includes(&piece)),
                }
            }
            panic!("twelve bytes should be enough");
        })
    }

    #[test]
    fn headers_and_calls_are_recognised_however_they_are_cut() {
        let definition = format!("message_definition={}", "#".repeat(70_000));
        for first in ["callerid=/car", "type=*", "service=/reset", &definition] {
            let bytes = header(&[first, "md5sum=*", "topic=/scan"]);
            assert!(openings(&bytes).all(|it| it == Opening::UNFINISHED_HEADER));
        }
        assert!(openings(b"POST /RPC2 HTTP/1.1").all(|it| it == Opening::Call));
    }

    #[test]
    fn nothing_else_is() {
        for bytes in [
            b"PUT /index.html HTTP/1.1".to_vec(),
            b"SSH-2.0-OpenSSH_9.2".to_vec(),
            vec![0; 13],
            header(&["a std_msgs/String looks like a header"]),
        ] {
            assert!(openings(&bytes).all(|it| it == Opening::Other), "{bytes:?}");
        }
    }
}
