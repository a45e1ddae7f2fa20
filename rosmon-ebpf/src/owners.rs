//! Records which process opens each connection and listener, for a caller may
//! be gone by the time userspace reads its call. A raw tracepoint needs neither
//! tracefs nor BTF.

use aya_ebpf::helpers::{bpf_get_current_pid_tgid, bpf_ktime_get_ns};
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::{Array, LruHashMap};
use aya_ebpf::programs::RawTracePointContext;
use rosmon_common::flow::FlowKey;
use rosmon_common::owners::{Home, Listener, Opener, Outgoing};
use rosmon_packet::memory::read;
use rosmon_packet::segment::mapped;

use crate::portrait::{inner_pid, portray};

const TCP_ESTABLISHED: i32 = 1;
const TCP_SYN_SENT: i32 = 2;
const TCP_CLOSE: i32 = 7;
const TCP_LISTEN: i32 = 10;
const AF_INET6: u16 = 10;

#[map]
static HOME: Array<Home> = Array::with_max_entries(1, 0);
#[map]
static CALLERS: LruHashMap<FlowKey, Outgoing> = LruHashMap::with_max_entries(8_192, 0);
#[map]
static LISTENERS: LruHashMap<u32, Listener> = LruHashMap::with_max_entries(4_096, 0);

// By socket: what is known at one change of its state and needed at a later one.
// A socket has no local port yet when it starts to connect, and none left when it closes.
#[map]
static CONNECTING: LruHashMap<u64, Opener> = LruHashMap::with_max_entries(4_096, 0);
#[map]
static CONNECTED: LruHashMap<u64, FlowKey> = LruHashMap::with_max_entries(8_192, 0);
#[map]
static LISTENING: LruHashMap<u64, u32> = LruHashMap::with_max_entries(4_096, 0);

/// The start of the kernel's `struct sock_common` on 64-bit machines.
#[repr(C)]
#[derive(Default)]
struct SocketCommon {
    remote_address: u32,
    local_address: u32,
    hash: u32,
    remote_port_be: u16,
    local_port: u16,
    family: u16,
    state_to_protocol: [u16; 15],
    namespace: u64,
    remote_address_v6: [u32; 4],
    local_address_v6: [u32; 4],
}

impl SocketCommon {
    #[inline(always)]
    fn flow(&self) -> FlowKey {
        let (source, destination) = match self.family {
            AF_INET6 => (self.local_address_v6, self.remote_address_v6),
            _ => (mapped(self.local_address), mapped(self.remote_address)),
        };
        FlowKey {
            source,
            destination,
            source_port: self.local_port,
            destination_port: u16::from_be(self.remote_port_be),
        }
    }
}

#[inline(always)]
fn kernel_pid() -> u32 {
    (bpf_get_current_pid_tgid() >> 32) as u32
}

#[inline(always)]
fn now() -> u64 {
    // SAFETY: the helper has no preconditions.
    unsafe { bpf_ktime_get_ns() }
}

/// Whether the current process is the one that loaded this program.
#[inline(always)]
pub fn is_rosmon() -> bool {
    HOME.get(0).is_some_and(|home| home.pid == kernel_pid())
}

#[raw_tracepoint(tracepoint = "inet_sock_set_state")]
pub fn owners(context: RawTracePointContext) -> i32 {
    let (socket, from, to) = (context.arg(0), context.arg(1), context.arg(2));
    match (from, to) {
        (_, TCP_SYN_SENT | TCP_LISTEN) => open(socket, to),
        (TCP_SYN_SENT, _) => finish_connecting(socket, to),
        (TCP_LISTEN, TCP_CLOSE) => close_listener(socket),
        (_, TCP_CLOSE) => close_connection(socket),
        _ => None,
    };
    0
}

/// Only here is the current process surely the socket's.
#[inline(always)]
fn open(socket: u64, to: i32) -> Option<()> {
    let common: SocketCommon = read(socket)?;
    let port = u32::from(common.local_port);
    // SAFETY: a map value outlives the run, and is written only while userspace waits.
    let home = unsafe { &mut *HOME.get_ptr_mut(0)? };
    if home.namespace == 0 && to == TCP_LISTEN && port != 0 && port == home.probe_port {
        (home.namespace, home.pid) = (common.namespace, kernel_pid());
    }
    if common.namespace != home.namespace {
        return None;
    }
    let opener = Opener {
        at: now(),
        kernel_pid: kernel_pid(),
        inner_pid: inner_pid().unwrap_or(0),
    };
    // rosmon listens to have its own portrait taken, and checks that.
    if to == TCP_SYN_SENT || opener.kernel_pid == home.pid {
        portray(&opener);
    }
    if to == TCP_SYN_SENT {
        return CONNECTING.insert(socket, &opener, 0).ok();
    }
    let listener = Listener {
        opener,
        closed: 0,
        closer: 0,
    };
    LISTENING.insert(socket, port, 0).ok()?;
    LISTENERS.insert(port, &listener, 0).ok()
}

#[inline(always)]
fn finish_connecting(socket: u64, to: i32) -> Option<()> {
    // SAFETY: only this socket's own changes of state touch its entry.
    let opener = *unsafe { CONNECTING.get(socket) }?;
    let _ = CONNECTING.remove(socket);
    if to != TCP_ESTABLISHED {
        return None;
    }
    let flow = read::<SocketCommon>(socket)?.flow();
    let _ = CONNECTED.insert(socket, &flow, 0);
    CALLERS
        .insert(&flow, &Outgoing { opener, closed: 0 }, 0)
        .ok()
}

#[inline(always)]
fn close_connection(socket: u64) -> Option<()> {
    // SAFETY: only this socket's own changes of state touch its entry.
    let flow = *unsafe { CONNECTED.get(socket) }?;
    let _ = CONNECTED.remove(socket);
    // SAFETY: a map value outlives the run.
    unsafe { (*CALLERS.get_ptr_mut(&flow)?).closed = now() };
    Some(())
}

#[inline(always)]
fn close_listener(socket: u64) -> Option<()> {
    // SAFETY: only this socket's own changes of state touch its entry.
    let port = *unsafe { LISTENING.get(socket) }?;
    let _ = LISTENING.remove(socket);
    // SAFETY: a map value outlives the run.
    let listener = unsafe { &mut *LISTENERS.get_ptr_mut(port)? };
    (listener.closer, listener.closed) = (kernel_pid().into(), now());
    Some(())
}
