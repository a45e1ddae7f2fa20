//! The rings whose records wait for userspace's next batch, unless a bell wakes it.

/// What the writers of one ring share.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct RingState {
    /// How far the ring had been written when its bell last rang.
    pub rung_at: u64,
    /// How many records have found no room.
    pub lost: u32,
    /// Set by userspace. More bytes than this ring the bell, so that most room is left for a burst.
    pub max_waiting: u32,
}

/// What precedes each packet in the small ring.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct PacketRecord {
    /// In `CLOCK_MONOTONIC` nanoseconds.
    pub time: u64,
    /// How many records had found no room by then.
    pub lost: u32,
    pub wire_length: u32,
    pub copied: u32,
    pub padding: u32,
}

/// The words of a packet's control block, in which the copier is instructed.
/// The kernel clears them before each run.
pub mod order {
    /// Not zero if the packet goes to the copier. The filter then sets it to the bytes to copy.
    pub const BYTES: usize = 0;
    /// Where a TCP segment's payload starts. Zero for a packet that wakes userspace whatever it holds.
    pub const PAYLOAD: usize = 1;
    /// These two are as the link's `Shortcut` has them, if it has one.
    pub const SIEVE: usize = 2;
    pub const PREFIX: usize = 3;
}
