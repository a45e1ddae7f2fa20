//! What the kernel records of who opened which socket. Times are `CLOCK_MONOTONIC` nanoseconds.

/// A process at the moment when it opened a socket. Keys its portrait.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Opener {
    pub at: u64,
    /// Its process id as the kernel numbers it.
    pub kernel_pid: u32,
    /// Its id in rosmon's PID namespace, if rosmon is in one. Zero when it has none there.
    pub inner_pid: u32,
}

/// The latest outgoing connection with some addresses and ports.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Outgoing {
    pub opener: Opener,
    /// Zero while it is open.
    pub closed: u64,
}

/// The latest socket to listen on a port.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Listener {
    pub opener: Opener,
    /// Zero while it is open.
    pub closed: u64,
    /// The kernel's id of the last process to hold it: after a fork, not always the opener.
    pub closer: u64,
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
