//! Records which process opens each connection and listener, for a caller may
//! be gone by the time userspace reads its call. A raw tracepoint needs neither
//! tracefs nor BTF.

use aya_ebpf::helpers::generated::bpf_probe_read;
use aya_ebpf::helpers::{bpf_get_current_pid_tgid, bpf_ktime_get_ns};
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::{Array, LruHashMap};
use aya_ebpf::programs::RawTracePointContext;
use rosmon_common::owners::{Home, Listener, port_pair};

const TCP_ESTABLISHED: i32 = 1;
const TCP_SYN_SENT: i32 = 2;
const TCP_LISTEN: i32 = 10;

#[map]
static HOME: Array<Home> = Array::with_max_entries(1, 0);
/// By socket: the process that is connecting it, or the port it listens on.
/// Each is known at one change of state and needed at the next.
#[map]
static NOTES: LruHashMap<u64, u32> = LruHashMap::with_max_entries(8_192, 0);
/// The process behind each outgoing connection, by `port_pair`.
#[map]
static CALLERS: LruHashMap<u32, u32> = LruHashMap::with_max_entries(16_384, 0);
#[map]
static LISTENERS: LruHashMap<u32, Listener> = LruHashMap::with_max_entries(8_192, 0);

/// The start of the kernel's `struct sock_common` on 64-bit machines.
#[repr(C)]
#[derive(Default)]
struct SocketCommon {
    addresses_and_hash: [u32; 3],
    remote_port_be: u16,
    local_port: u16,
    family_to_protocol: [u64; 4],
    namespace: u64,
}

#[raw_tracepoint(tracepoint = "inet_sock_set_state")]
pub fn owners(context: RawTracePointContext) -> i32 {
    let (socket, from, to) = (context.arg(0), context.arg(1), context.arg(2));
    let of_interest = |state: i32| state == TCP_SYN_SENT || state == TCP_LISTEN;
    if of_interest(from) || of_interest(to) {
        record(socket, from, to);
    }
    0
}

#[inline(always)]
fn record(socket: u64, from: i32, to: i32) -> Option<()> {
    let mut common = SocketCommon::default();
    let size = size_of::<SocketCommon>() as u32;
    // SAFETY: the destination has that size, and the helper survives a bad source.
    if unsafe { bpf_probe_read((&raw mut common).cast(), size, socket as *const _) } != 0 {
        return None;
    }
    let pid = (bpf_get_current_pid_tgid() >> 32) as u32;
    let port = u32::from(common.local_port);
    // SAFETY: a map value outlives the run, and is written only while userspace waits.
    let home = unsafe { &mut *HOME.get_ptr_mut(0)? };
    if home.namespace == 0 && to == TCP_LISTEN && port != 0 && port == home.probe_port {
        (home.namespace, home.pid) = (common.namespace, pid);
    }
    if common.namespace != home.namespace {
        return None;
    }
    // SAFETY: the helper has no preconditions.
    let now = unsafe { bpf_ktime_get_ns() };
    match to {
        // The local port is not chosen yet.
        TCP_SYN_SENT => NOTES.insert(socket, pid, 0).ok(),
        TCP_LISTEN => {
            NOTES.insert(socket, port, 0).ok()?;
            LISTENERS
                .insert(
                    port,
                    Listener {
                        opened: now,
                        closed: 0,
                        opener: pid,
                        closer: 0,
                    },
                    0,
                )
                .ok()
        }
        _ => {
            // SAFETY: only this socket's own changes of state touch its note.
            let note = *unsafe { NOTES.get(socket) }?;
            let _ = NOTES.remove(socket);
            if from == TCP_LISTEN {
                // SAFETY: a map value outlives the run.
                let listener = unsafe { &mut *LISTENERS.get_ptr_mut(note)? };
                (listener.closer, listener.closed) = (pid, now);
            } else if to == TCP_ESTABLISHED {
                let ports = port_pair(common.local_port, u16::from_be(common.remote_port_be));
                CALLERS.insert(ports, note, 0).ok()?;
            }
            Some(())
        }
    }
}
