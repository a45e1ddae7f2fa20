//! What the kernel records of who opened which socket.

/// Keys the record of an outgoing connection.
#[inline(always)]
pub const fn port_pair(local: u16, remote: u16) -> u32 {
    (local as u32) << 16 | remote as u32
}

/// The latest socket to listen on a port. Times are `CLOCK_MONOTONIC` nanoseconds.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Listener {
    pub opened: u64,
    /// Zero while it is open.
    pub closed: u64,
    pub opener: u32,
    /// The last process to hold it: after a fork, not always the opener.
    pub closer: u32,
}

/// The one network namespace whose sockets are recorded. Userspace points it out
/// by listening on `probe_port`, and the kernel fills in the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Home {
    pub namespace: u64,
    pub probe_port: u32,
    /// rosmon's process id as the kernel numbers it.
    pub pid: u32,
}
