//! What the gate does with a segment. It reads the two TCPROS headers of each new connection,
//! however they are cut, and holds back the end of one that concerns a protected name.

use core::hint::black_box;

use crate::cursor::{MAX_MESSAGE, Payload};
use crate::opening::MIN_HEADER;

pub const FIELD_BYTES: usize = 128;
/// Of a dropped packet, this much goes to userspace. TCP sends the rest again.
pub const MAX_COPIED: u32 = 32 << 10;
/// A field takes two or three. No client library sends more than ten fields.
const MAX_STEPS: u32 = 48;

/// Which end of a link to a name is judged: the publisher, or the subscriber or caller.
pub const JUDGES_SERVER: u32 = 1;
pub const JUDGES_CLIENT: u32 = 2;

/// A `Half`'s stages.
pub const READING: u32 = 0;
/// Userspace is to judge it.
pub const HELD: u32 = 1;
/// A client's, which passes while the server's is awaited.
pub const ADMITTED: u32 = 2;
/// A server's that is whole before its client's has passed.
const EARLY: u32 = 3;

/// The parts of a header.
const TOTAL: u32 = 0;
const LENGTH: u32 = 1;
const FIELD: u32 = 2;
const REST_OF_FIELD: u32 = 3;

/// The start of a field, as in `topic=/cmd_vel`, padded with zeros.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Field(pub [u8; FIELD_BYTES]);

/// The gate touches nothing once it has run out.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Lease {
    /// In `CLOCK_MONOTONIC` nanoseconds.
    pub until: u64,
    /// Nonzero if some name's clients are judged, so that a header may try to hide its name.
    pub judges_clients: u64,
}

/// It comes before the copy of a dropped packet.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dropped {
    /// Where the IP header starts.
    pub start: u32,
    pub copied: u32,
    pub length: u32,
}

/// One direction of a connection, from its opening until its header has passed. All that a step
/// needs is kept in here, where no verifier follows it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Half {
    /// The part that is being read. The second is room that only a verifier needs.
    part_bytes: [Field; 2],
    /// The field that names something protected, and `callerid`.
    pub name: Field,
    pub node: Field,
    pub stage: u32,
    pub is_server: u32,
    /// Sequence numbers: of the first byte, of the next to read, and of the first that is held.
    pub first: u32,
    next: u32,
    pub boundary: u32,
    part: u32,
    wanted: u32,
    have: u32,
    /// Of the header after the present field, and of that field after its start.
    left: u32,
    rest_of_field: u32,
    fields: u32,
    has_md5: u32,
    /// As the protected name's entry says.
    pub judged: u32,
    /// A library might find another name in it than the gate has.
    pub is_odd: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Pass,
    /// TCP will send it again.
    Drop,
    /// Drop it, and give it to userspace.
    Hold,
    /// Pass it, and all that follows in this direction.
    Forget,
    ForgetBoth,
}

pub trait Pieces: Payload {
    /// Puts `length` bytes, at most a field's, at `at`, which is within the first field.
    fn copy(&self, offset: u32, length: u32, into: &mut [u8; 2 * FIELD_BYTES], at: u32) -> bool;
}

impl Pieces for &[u8] {
    fn copy(&self, offset: u32, length: u32, into: &mut [u8; 2 * FIELD_BYTES], at: u32) -> bool {
        into[at as usize..][..length as usize]
            .copy_from_slice(&self[offset as usize..][..length as usize]);
        true
    }
}

/// A segment that has a payload.
pub struct Sent<'a, P> {
    pub sequence: u32,
    pub acknowledged: u32,
    pub payload: &'a P,
}

#[inline(always)]
fn is_after(one: u32, other: u32) -> bool {
    one.wrapping_sub(other).cast_signed() > 0
}

/// Whether it can start a character that rospy strips from a key.
#[inline(always)]
fn may_be_blank(byte: u8) -> bool {
    matches!(byte, 9..=13 | 0x1c..=0x20 | 0xc2 | 0xe1..=0xe3)
}

impl Field {
    /// `None` for one that is too long.
    pub fn new(key: &str, value: &str) -> Option<Self> {
        let mut field = Self([0; FIELD_BYTES]);
        let bytes = key.bytes().chain(*b"=").chain(value.bytes());
        field
            .0
            .iter_mut()
            .zip(bytes)
            .for_each(|(place, byte)| *place = byte);
        (key.len() + 1 + value.len() < FIELD_BYTES).then_some(field)
    }

    /// Its key, and as much of its value as it holds.
    pub fn split(&self) -> Option<(&[u8], &[u8])> {
        let text = self.0.split(|it| *it == 0).next()?;
        let equals = text.iter().position(|it| *it == b'=')?;
        Some((&text[..equals], &text[equals + 1..]))
    }

    #[inline(always)]
    fn starts_with<const N: usize>(&self, key: &[u8; N]) -> bool {
        let mut padded = [0; 8];
        padded[..N].copy_from_slice(key);
        let start = u64::from_le_bytes(*self.0.first_chunk().unwrap_or(&[0; 8]));
        start & (u64::MAX >> (64 - 8 * N)) == u64::from_le_bytes(padded)
    }
}

impl Half {
    /// On one that is all zeros.
    #[inline(always)]
    pub fn begin(&mut self, first: u32, is_server: bool) {
        (self.first, self.next, self.is_server) = (first, first, is_server.into());
        self.expect(TOTAL, 4);
    }

    /// `other` is the other direction's, and `judged` looks a field up among the protected names.
    #[inline(always)]
    pub fn take(
        &mut self,
        other: Option<&Self>,
        sent: &Sent<'_, impl Pieces>,
        judges_clients: bool,
        judged: impl Fn(&Field) -> u32,
    ) -> Action {
        let is_server = self.is_server != 0;
        let (client_stage, client_judged) = match other {
            _ if !is_server => (self.stage, self.judged),
            // The client's header has gone by unread.
            Some(client) if client.stage == READING && is_after(sent.acknowledged, client.next) => {
                return Action::ForgetBoth;
            }
            Some(client) => (client.stage, client.judged),
            None => return Action::Forget,
        };
        if self.stage == READING {
            if is_after(sent.sequence, self.next) {
                // Only a link that is known to be protected may be made to wait for the missing part.
                return match (client_judged, is_server) {
                    (1.., _) => Action::Drop,
                    (0, true) => Action::Forget,
                    (0, false) => Action::ForgetBoth,
                };
            }
            let boundary = self.next;
            if !self.read(sent, judged) {
                return Action::Pass;
            }
            let may_hide_name = judges_clients && self.is_odd != 0 && self.fields >= 3;
            self.boundary = boundary;
            self.stage = match self.judged {
                _ if is_server => EARLY,
                judged if judged & JUDGES_CLIENT != 0 || may_hide_name => HELD,
                JUDGES_SERVER => ADMITTED,
                _ => return Action::ForgetBoth,
            };
        }
        let end = sent.sequence.wrapping_add(sent.payload.length());
        if self.stage == ADMITTED || !is_after(end, self.boundary) {
            return Action::Pass;
        }
        if self.stage == EARLY && client_stage != ADMITTED {
            // In many protocols the server speaks first, but a publisher does so only to cheat.
            let is_header =
                self.has_md5 != 0 || (self.is_odd != 0 && self.fields >= 2 && self.left == 0);
            return if is_header || client_judged != 0 {
                Action::Drop
            } else {
                Action::Forget
            };
        }
        self.stage = HELD;
        Action::Hold
    }

    /// Says whether the header has ended, or has turned out to be none.
    #[inline(always)]
    fn read(&mut self, sent: &Sent<'_, impl Pieces>, judged: impl Fn(&Field) -> u32) -> bool {
        for _ in 0..MAX_STEPS {
            let own = black_box(&mut *self);
            let offset = own.next.wrapping_sub(sent.sequence);
            if offset >= sent.payload.length() {
                return false;
            }
            let count = own
                .wanted
                .wrapping_sub(own.have)
                .min(sent.payload.length() - offset);
            // SAFETY: two fields are that many bytes, with nothing between them.
            let into = unsafe { &mut *(&raw mut own.part_bytes).cast() };
            if own.part != REST_OF_FIELD && !sent.payload.copy(offset, count, into, own.have) {
                return true;
            }
            (own.next, own.have) = (own.next.wrapping_add(count), own.have.wrapping_add(count));
            let own = black_box(own);
            if own.have == own.wanted && own.end_part(&judged) {
                return true;
            }
        }
        self.is_odd = 1;
        true
    }

    #[inline(always)]
    fn expect(&mut self, part: u32, bytes: u32) {
        (self.part, self.wanted, self.have) = (part, bytes, 0);
    }

    /// Says the same. roscpp accepts the fields before a malformed one, so they still count.
    #[inline(always)]
    fn end_part(&mut self, judged: &impl Fn(&Field) -> u32) -> bool {
        let length = u32::from_le_bytes(*self.part_bytes[0].0.first_chunk().unwrap_or(&[0; 4]));
        match self.part {
            TOTAL if !(MIN_HEADER..=MAX_MESSAGE).contains(&length) => return true,
            TOTAL => self.left = length,
            LENGTH if length == 0 || length > self.left.wrapping_sub(4) => return true,
            LENGTH => {
                self.left = self.left.wrapping_sub(4 + length);
                self.rest_of_field = length.saturating_sub(FIELD_BYTES as u32);
                self.part_bytes[0] = Field([0; FIELD_BYTES]);
                self.expect(FIELD, length - self.rest_of_field);
                return false;
            }
            FIELD => {
                self.note_field(judged);
                if self.rest_of_field > 0 {
                    self.expect(REST_OF_FIELD, self.rest_of_field);
                    return false;
                }
            }
            _ => {}
        }
        self.expect(LENGTH, 4);
        self.left < 4
    }

    #[inline(always)]
    fn note_field(&mut self, judged: &impl Fn(&Field) -> u32) {
        let field = &self.part_bytes[0];
        self.fields = self.fields.wrapping_add(1);
        let after_key = if field.starts_with(b"topic") {
            field.0[5]
        } else if field.starts_with(b"service") {
            field.0[7]
        } else if field.starts_with(b"callerid") && field.0[8] == b'=' {
            self.node = *field;
            return;
        } else {
            self.has_md5 |= u32::from(field.starts_with(b"md5sum"));
            field.0[0]
        };
        if after_key != b'=' {
            self.is_odd |= u32::from(may_be_blank(after_key));
        } else if let judged @ 1.. = judged(field) {
            self.is_odd |= self.judged;
            (self.name, self.judged) = (*field, self.judged | judged);
        }
    }
}

#[cfg(test)]
mod tests;
