//! What is attached to the sockets. The kernel charges that program's size to the socket, against
//! `net.core.optmem_max`: 20 KiB on older kernels, which the filter outgrows with its log or a
//! hardened JIT. The target of a tail call is not charged.

use aya_ebpf::macros::{map, socket_filter};
use aya_ebpf::maps::{Array, PerCpuArray, ProgramArray};
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::batch::order;
use rosmon_common::cursor::Payload;
use rosmon_common::shortcut::{BUCKETS, Bucket, Ends, Shortcut};
use rosmon_packet::order::{set_word, word};
use rosmon_packet::segment::{ACK, FIN, RST, SYN, Segment};

const LOOPBACK_INDEX: u32 = 1;
const PACKET_OUTGOING: u32 = 4;
const FILTER: u32 = 0;
const COPIER: u32 = 1;

/// Userspace fills it before it attaches a socket's program.
#[map]
static PROGRAMS: ProgramArray = ProgramArray::with_max_entries(2, 0);
/// Whether this CPU has given a packet to the large ring's socket. The kernel shows each packet to
/// the newer socket first, so the small ring stops at the very packet with which the large one starts.
#[map]
static HAS_GROWN: PerCpuArray<u32> = PerCpuArray::with_max_entries(1, 0);
/// Written by userspace.
#[map]
static SHORTCUTS: Array<Bucket> = Array::with_max_entries(BUCKETS, 0);

/// Loopback shows each packet twice. On its way out, a flow's are in order.
#[inline(always)]
fn is_echo(packet: &SkBuffContext) -> bool {
    // SAFETY: the context is a valid `__sk_buff` for the whole run.
    let (interface, direction) = unsafe { ((*packet.skb.skb).ifindex, (*packet.skb.skb).pkt_type) };
    interface == LOOPBACK_INDEX && direction != PACKET_OUTGOING
}

/// For the large ring, into which the kernel copies as many bytes as the filter returns.
#[socket_filter]
pub fn enter_large(packet: SkBuffContext) -> i64 {
    if !is_echo(&packet)
        && let Some(has_grown) = HAS_GROWN.get_ptr_mut(0)
    {
        // SAFETY: a map value outlives the run, and nothing here needs to be dropped.
        unsafe {
            *has_grown = 1;
            PROGRAMS.tail_call(&packet, FILTER);
        }
    }
    0
}

/// For the small ring, which the copier fills. Its socket receives nothing.
#[socket_filter]
pub fn enter_small(packet: SkBuffContext) -> i64 {
    if !is_echo(&packet) && HAS_GROWN.get(0) == Some(&0) {
        set_word(&packet, order::BYTES, 1);
        if let Some(segment) = Segment::parse(&packet)
            && take_shortcut(&segment) == Some(true)
            // The log is the filter's.
            && cfg!(not(feature = "diagnostic"))
        {
            return copy(&packet, segment.header_length + segment.length());
        }
        // SAFETY: nothing here needs to be dropped.
        unsafe { PROGRAMS.tail_call(&packet, FILTER) };
    }
    0
}

/// Tells the copier what it needs to judge whether the segment can wait. Says whether its link's
/// shortcut has it copied whole.
#[inline(always)]
fn take_shortcut(segment: &Segment) -> Option<bool> {
    let is_plain = segment.flags & (SYN | FIN | RST) == 0;
    if is_plain {
        set_word(segment.packet, order::PAYLOAD, segment.header_length);
    }
    let ends = Ends::of(&segment.flow);
    // SAFETY: a map value outlives the run, and one that changes meanwhile still holds integers.
    let bucket = unsafe { &mut *SHORTCUTS.get_ptr_mut(ends.bucket())? };
    for shortcut in &mut bucket.0 {
        let is_forward = shortcut.ends == ends;
        if !is_forward && shortcut.ends != ends.reversed() {
            continue;
        }
        // The filter is about to forget the connection that had these ports.
        if segment.flags & (SYN | ACK) == SYN | ACK {
            (shortcut.prefix, shortcut.sieve) = (0, 0);
        }
        if is_forward {
            set_word(segment.packet, order::SIEVE, shortcut.sieve.into());
            set_word(segment.packet, order::PREFIX, shortcut.prefix.into());
        }
        let is_whole = shortcut.prefix == Shortcut::WHOLE;
        return Some(is_whole && is_plain && (is_forward || segment.length() == 0));
    }
    None
}

/// What the filter returns, to have so many bytes copied to the ring that is in use.
#[inline(always)]
pub fn copy(packet: &SkBuffContext, bytes: u32) -> i64 {
    if bytes == 0 || word(packet, order::BYTES) == 0 {
        return bytes.into();
    }
    set_word(packet, order::BYTES, bytes);
    // SAFETY: nothing here needs to be dropped.
    unsafe { PROGRAMS.tail_call(packet, COPIER) };
    0
}
