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
    /// One of the values below. Zero is for a packet that wakes userspace whatever it holds.
    pub const CONTENT: usize = 1;
    /// Where a TCP segment's payload starts.
    pub const PAYLOAD: usize = 2;
    /// As a `Shortcut` has it. Zero if the link has none.
    pub const SIEVE: usize = 3;

    /// An acknowledgement, or the unwanted rest of a large message.
    pub const NO_MESSAGE: u32 = 1;
    /// Any part of a stream.
    pub const SOME_BYTES: u32 = 2;
    /// The start of a large message, cut where its wanted fields end.
    pub const PREFIX: u32 = 3;
}
