//! The watched links whose messages may wait, in a table that takes one cache line to look up.
//! A robot's sparse packets find the caches cold, and a hash map then costs more than all else.

use crate::flow::{FlowKey, Mode};

pub const BUCKETS: u32 = 2048;
/// Links with equal sieves share one.
pub const MAX_SIEVES: u32 = 1024;

/// The last word of each address, and the ports. A mix-up could only have more copied, or read later.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ends {
    source: u32,
    destination: u32,
    ports: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Shortcut {
    /// From the publisher to the subscriber. All zero in a free one.
    pub ends: Ends,
    /// Its index, plus one.
    pub sieve: u16,
    /// As its mode has it, or `WHOLE`, or else zero.
    pub prefix: u16,
}

impl Shortcut {
    /// The link's segments need no filter.
    pub const WHOLE: u16 = u16::MAX;

    pub fn prefix_of(mode: Mode) -> u16 {
        match u16::try_from(mode.prefix) {
            _ if mode.is_full() => Self::WHOLE,
            Ok(prefix) if prefix != Self::WHOLE => prefix,
            _ => 0,
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Bucket(pub [Shortcut; 4]);

impl Ends {
    #[inline(always)]
    pub fn of(flow: &FlowKey) -> Self {
        Self {
            source: flow.source[3],
            destination: flow.destination[3],
            ports: u32::from(flow.source_port) << 16 | u32::from(flow.destination_port),
        }
    }

    #[inline(always)]
    pub fn reversed(self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
            ports: self.ports.rotate_left(16),
        }
    }

    /// The same for both directions, so that an acknowledgement finds it still in the cache.
    #[inline(always)]
    pub fn bucket(self) -> u32 {
        let ports = (self.ports >> 16).wrapping_mul(self.ports & 0xffff);
        let mixed = (ports ^ self.source ^ self.destination).wrapping_mul(0x9e37_79b1);
        mixed >> (u32::BITS - BUCKETS.ilog2())
    }
}
