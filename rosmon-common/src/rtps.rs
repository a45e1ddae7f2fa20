//! How much of an RTPS datagram to copy, by the modes of the writers in it.
//! When unsure, the datagram is copied whole.

use crate::cursor::Payload;

const MAGIC: u32 = u32::from_le_bytes(*b"RTPS");
const FAST_DDS: u32 = u16::from_le_bytes([0x01, 0x0f]) as u32;
const HEADER: u32 = 20;
const SUBMESSAGE_HEADER: u32 = 4;
pub const MAX_SUBMESSAGES: u32 = 32;
/// Both vendors put a heartbeat behind a large sample's fragments. It is left there, rather than
/// copy more than this many unwanted bytes to reach it.
pub const MAX_BEFORE_HEARTBEAT: u32 = 1024;

const PAD: u8 = 0x01;
const ACKNACK: u8 = 0x06;
const HEARTBEAT: u8 = 0x07;
const GAP: u8 = 0x08;
const INFO_TS: u8 = 0x09;
const INFO_SRC: u8 = 0x0c;
const DATA: u8 = 0x15;
const DATA_FRAG: u8 = 0x16;
const FIRST_SECURE: u8 = 0x30;
const LAST_SECURE: u8 = 0x34;

const LITTLE_ENDIAN: u8 = 0x01;
const INLINE_QOS: u8 = 0x02;

/// The top two bits of an entity's kind.
const VENDORS_OWN: u32 = 0b01;
const BUILTIN: u32 = 0b11;
/// The first byte of the entity id of each of rosmon's own writers that is not builtin.
pub const OWN_KEY: u8 = 0xfe;

/// A writer's GUID. Words, because bytes would overflow the BPF stack.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WriterKey([u32; 4]);

impl WriterKey {
    pub fn new(guid: [u8; 16]) -> Self {
        let words = guid.as_chunks().0;
        Self(core::array::from_fn(|at| u32::from_le_bytes(words[at])))
    }

    pub fn to_bytes(self) -> [u8; 16] {
        core::array::from_fn(|at| self.0[at / 4].to_le_bytes()[at % 4])
    }

    #[inline(always)]
    pub fn entity(&self) -> u32 {
        self.0[3]
    }

    /// The key that stands for all writers of its participant.
    #[inline(always)]
    pub fn participant(&self) -> Self {
        Self([self.0[0], self.0[1], self.0[2], 0])
    }
}

/// How many leading bytes of each of a writer's samples are copied.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriterMode(u32);

impl WriterMode {
    /// Not even its heartbeats.
    pub const SKIP: Self = Self(0);
    pub const FULL: Self = Self(u32::MAX);

    /// `bytes` counts the encapsulation.
    pub const fn prefix(bytes: u32) -> Self {
        Self(if bytes == 0 { 1 } else { bytes })
    }

    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        self.0
    }
}

/// How many bytes to copy of a UDP payload of `length` bytes, or `None` if it is not RTPS.
/// `start` is as much of it as its first IP fragment holds. A writer with no mode is copied in full.
#[inline(always)]
pub fn keep(
    start: &impl Payload,
    length: u32,
    mode_of: impl Fn(&WriterKey) -> Option<WriterMode>,
) -> Option<u32> {
    if start.u32_at(0)? != MAGIC {
        return None;
    }
    let is_fast_dds = start.u32_at(4)? >> 16 == FAST_DDS;
    let prefix = [start.u32_at(8)?, start.u32_at(12)?, start.u32_at(16)?];
    let mode_of = |entity: u32| match entity >> 30 {
        VENDORS_OWN => WriterMode::SKIP,
        _ => mode_of(&WriterKey([prefix[0], prefix[1], prefix[2], entity]))
            .unwrap_or(WriterMode::FULL),
    };

    // The state is two plain numbers. The compiler would pass an enum through a pointer to the
    // stack, and Linux 5.10's verifier loses track of what is written so.
    let (mut at, mut keep) = (HEADER, 0);
    for _ in 0..MAX_SUBMESSAGES {
        let Some(submessage) = Submessage::read(start, at, length) else {
            break;
        };
        match submessage.kind {
            INFO_SRC => return Some(length),
            FIRST_SECURE..=LAST_SECURE => return Some(length.min(at + SUBMESSAGE_HEADER)),
            ACKNACK => match submessage.writer() {
                None => break,
                Some(writer) if may_be_rosmons(writer) => keep = submessage.end,
                Some(_) => {}
            },
            DATA | DATA_FRAG | HEARTBEAT | GAP => match submessage.writer().map(mode_of) {
                None => break,
                // Fast DDS gives each writer its own datagrams.
                Some(WriterMode::SKIP) if is_fast_dds => return Some(keep),
                Some(mode) => keep = submessage.keep(mode, keep),
            },
            _ => {}
        }
        at = submessage.end;
    }
    let is_done = keep < at && is_trailer(length.saturating_sub(at), is_fast_dds);
    Some(if is_done { keep } else { length })
}

/// rosmon needs to know what has been acknowledged only as a writer.
#[inline(always)]
fn may_be_rosmons(writer: u32) -> bool {
    writer >> 30 == BUILTIN || writer as u8 == OWN_KEY
}

/// Whether an unread tail of this length is what follows a sample, and holds no other.
#[inline(always)]
fn is_trailer(length: u32, is_fast_dds: bool) -> bool {
    const HEARTBEAT_LENGTH: u32 = 32;
    const STATISTICS_LENGTH: u32 = 60;
    length <= HEARTBEAT_LENGTH
        || is_fast_dds
            && (length == STATISTICS_LENGTH || length == STATISTICS_LENGTH + HEARTBEAT_LENGTH)
}

struct Submessage<'a, P> {
    datagram: &'a P,
    kind: u8,
    flags: u8,
    start: u32,
    /// No further than the datagram's.
    end: u32,
}

impl<'a, P: Payload> Submessage<'a, P> {
    #[inline(always)]
    fn read(datagram: &'a P, start: u32, datagram_length: u32) -> Option<Self> {
        let header = datagram.u32_at(start)?;
        let mut submessage = Self {
            datagram,
            kind: header as u8,
            flags: (header >> 8) as u8,
            start,
            end: datagram_length,
        };
        let length = submessage.second_half(header);
        // Any other of length zero runs to the datagram's end.
        if length != 0 || matches!(submessage.kind, PAD | INFO_TS) {
            submessage.end = datagram_length.min(start + SUBMESSAGE_HEADER + length);
        }
        Some(submessage)
    }

    #[inline(always)]
    fn word(&self, offset: u32) -> Option<u32> {
        self.datagram.u32_at(self.start + offset)
    }

    #[inline(always)]
    fn number(&self, word: u32) -> u32 {
        match self.flags & LITTLE_ENDIAN {
            0 => word.swap_bytes(),
            _ => word,
        }
    }

    /// The 16-bit number in a word's last two bytes.
    #[inline(always)]
    fn second_half(&self, word: u32) -> u32 {
        match self.flags & LITTLE_ENDIAN {
            0 => word.swap_bytes() & 0xffff,
            _ => word >> 16,
        }
    }

    #[inline(always)]
    fn writer(&self) -> Option<u32> {
        self.word(match self.kind {
            DATA | DATA_FRAG => 12,
            _ => 8,
        })
    }

    /// How much of the datagram to copy, of which `kept` bytes are copied anyway.
    #[inline(always)]
    fn keep(&self, mode: WriterMode, kept: u32) -> u32 {
        match (mode, self.kind) {
            (WriterMode::SKIP, _) => kept,
            (WriterMode::FULL, _) | (_, GAP) => self.end,
            (_, HEARTBEAT) if self.start - kept > MAX_BEFORE_HEARTBEAT => kept,
            (_, HEARTBEAT) => self.end,
            (WriterMode(prefix), _) => self.keep_prefix(prefix, kept).unwrap_or(self.end),
        }
    }

    /// `None` for the whole submessage.
    #[inline(always)]
    fn keep_prefix(&self, prefix: u32, kept: u32) -> Option<u32> {
        let mut wanted = u64::from(prefix);
        if self.kind == DATA_FRAG {
            let before = self.number(self.word(24)?).saturating_sub(1);
            let size = self.second_half(self.word(28)?);
            wanted = wanted.saturating_sub(u64::from(before) * u64::from(size));
        }
        if wanted == 0 {
            return Some(kept);
        }
        // Only a walk of its own would find where the inline QoS ends, and topics rarely have one.
        if self.flags & INLINE_QOS != 0 {
            return None;
        }
        let sample_start = self.start + 8 + self.second_half(self.word(4)?);
        Some(u64::from(self.end).min(u64::from(sample_start) + wanted) as u32)
    }
}

#[cfg(test)]
mod tests;
