//! What is attached to the socket. The kernel charges that program's size to the socket, against
//! `net.core.optmem_max`: 20 KiB on older kernels, which the filter outgrows with its log or a
//! hardened JIT. The target of a tail call is not charged.

use aya_ebpf::macros::{map, socket_filter};
use aya_ebpf::maps::ProgramArray;
use aya_ebpf::programs::SkBuffContext;

/// Userspace puts the filter here before it attaches `enter`.
#[map]
static FILTER: ProgramArray = ProgramArray::with_max_entries(1, 0);

#[socket_filter]
pub fn enter(packet: SkBuffContext) -> i64 {
    // SAFETY: nothing here needs to be dropped.
    unsafe { FILTER.tail_call(&packet, 0) };
    0
}
