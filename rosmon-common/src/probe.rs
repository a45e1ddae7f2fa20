//! What the probe on Fast DDS's writers reads, and what it reports.
//!
//! The structures are internal to Fast DDS. The offsets come from compiling the headers of each release.

use crate::portrait::PidLayout;
use crate::rtps::WriterKey;

/// A sample is copied in pieces of this size, and of no more than this many.
pub const PIECE_BYTES: usize = 64 << 10;
pub const MAX_PIECES: u32 = 256;

/// Where a `CacheChange_t` keeps what is read of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The kernel program that reads it.
    pub program: &'static str,
    /// Of its `Change`. A table of virtual functions came before that in 2.7.
    pub start: u64,
    /// Of the identity that pairs a reply with its request.
    pub related: u64,
}

impl Layout {
    pub const V2_6: Self = Self::new("v2_6", 0, 160);
    pub const V2_7: Self = Self::new("v2_7", 8, 168);
    pub const V2_8: Self = Self::new("v2_8", 8, 176);
    pub const V2_14: Self = Self::new("v2_14", 8, 184);
    pub const V3_0: Self = Self::new("v3_0", 8, 200);
    pub const V3_3: Self = Self::new("v3_3", 8, 216);

    const fn new(program: &'static str, start: u64, related: u64) -> Self {
        Self {
            program,
            start,
            related,
        }
    }

    pub fn of_version(major: u32, minor: u32) -> Option<Self> {
        Some(match (major, minor) {
            (2, 6) => Self::V2_6,
            (2, 7) => Self::V2_7,
            (2, 8..=13) => Self::V2_8,
            (2, 14) => Self::V2_14,
            (3, 0..=2) => Self::V3_0,
            (3, 3..=6) => Self::V3_3,
            _ => return None,
        })
    }
}

/// The part of a `CacheChange_t` that is the same in all layouts.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    /// Zero for a value, and up to 3 for the end of an instance.
    pub kind: u32,
    pub writer: WriterKey,
    /// In discovery data, the GUID that it is about.
    pub instance: WriterKey,
    pub has_instance: u32,
    /// Its high half comes first.
    pub number: [u32; 2],
    pub encapsulation: u32,
    pub length: u32,
    /// The address of the serialised sample.
    pub data: u64,
}

impl Change {
    /// Whether it can be one at all. If not, the library has another layout than its version says.
    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        let is_writer = matches!(self.writer.entity() >> 24 & 0x3f, 2 | 3);
        let is_numbered = self.number[0] < 1 << 16 && self.number != [0, 0];
        let has_bytes = self.length == 0 || (self.data >= 4096 && self.length < 1 << 31);
        self.kind <= 3 && is_writer && is_numbered && has_bytes
    }

    /// Whether its writer is a user's, or one that announces participants or endpoints.
    #[inline(always)]
    pub fn is_of_interest(&self) -> bool {
        let [_, high, low, kind] = self.writer.entity().to_le_bytes();
        kind & 0xc0 == 0 || (kind == 0xc2 && matches!((high, low), (1, 0) | (0, 3 | 4)))
    }
}

/// What precedes each piece of a sample in the ring.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    /// In `CLOCK_MONOTONIC` nanoseconds.
    pub time: u64,
    pub change: Change,
    pub related: Identity,
    /// In rosmon's PID namespace, or zero.
    pub pid: u32,
    /// How many records had found no room by then.
    pub lost: u32,
    /// Of this piece within the sample.
    pub offset: u32,
    pub copied: u32,
    /// Where the last piece ends.
    pub end: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub endpoint: WriterKey,
    pub number: [u32; 2],
}

/// A probe belongs to a file. This tells the processes of the watched network from all others.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    /// The offsets of a task's `nsproxy`, and of its network namespace in that.
    pub task_namespaces: u64,
    pub namespaces_network: u64,
    /// The watched one's address.
    pub network: u64,
    pub pids: PidLayout,
    /// The offset of a call's second argument among the saved registers.
    pub argument: u64,
}
