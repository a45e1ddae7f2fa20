//! Flows, and how much of each the filter copies.

/// One direction of a TCP connection. Addresses are IPv6 in network order,
/// with IPv4 mapped into it; words, because bytes would overflow the BPF stack.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowKey {
    pub source: [u32; 4],
    pub destination: [u32; 4],
    pub source_port: u16,
    pub destination_port: u16,
}

impl FlowKey {
    #[inline(always)]
    pub fn reversed(&self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
            source_port: self.destination_port,
            destination_port: self.source_port,
        }
    }
}

/// A map value, hence integers and not an enum.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub(crate) kind: u32,
    /// How many leading bytes of each message are copied.
    pub prefix: u32,
    /// A recent message's length, by which the filter finds a boundary that it
    /// has lost. Zero when none is known.
    pub typical_length: u32,
    /// With a typical length: the sequence number at which some message starts.
    pub landmark: u32,
}

impl Mode {
    /// Nothing but the headers of FIN and RST.
    pub const SKIP: Self = Self {
        kind: 0,
        prefix: 0,
        typical_length: 0,
        landmark: 0,
    };
    pub const FULL: Self = Self {
        kind: 1,
        prefix: 0,
        typical_length: 0,
        landmark: 0,
    };
    /// Copies everything, yet follows lengths, so that a prefix set later
    /// starts from a sure boundary.
    pub const FOLLOW: Self = Self::prefix(u32::MAX, 0);

    pub const fn prefix(prefix: u32, typical_length: u32) -> Self {
        Self {
            kind: 2,
            prefix,
            typical_length,
            landmark: 0,
        }
    }

    #[inline(always)]
    pub fn is_skip(&self) -> bool {
        self.kind == Self::SKIP.kind
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.kind == Self::FULL.kind
    }
}

/// The filter's own verdict on a flow, which holds until userspace sets a mode.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub mode: Mode,
    pub first_sequence: u32,
}

impl Claim {
    /// How far a flow is copied on the filter's word alone.
    pub const BUDGET: u32 = 256 << 20;

    #[inline(always)]
    pub fn covers(&self, sequence: u32) -> bool {
        sequence.wrapping_sub(self.first_sequence) < Self::BUDGET
    }
}

/// A message's first bytes from the middle of a segment. A filter can only cut a
/// packet's tail, so these go through a map and spare copying all that precedes them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Excerpt {
    /// Within the segment's payload.
    pub offset: u32,
    pub length: u32,
    pub bytes: [u8; Self::SIZE],
}

impl Excerpt {
    pub const SIZE: usize = 1024;
    /// A segment with an excerpt is cut to this much payload, so that userspace looks for it.
    pub const MARK: u32 = 1;

    #[inline(always)]
    pub const fn key(source_port: u16, destination_port: u16, sequence: u32) -> u64 {
        (source_port as u64) << 48 | (destination_port as u64) << 32 | sequence as u64
    }
}
