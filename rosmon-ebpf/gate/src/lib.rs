//! The gate, on the traffic-control hooks. It uses nothing that Linux 5.4 lacks. For a link that has
//! been admitted, as for any other traffic, it makes two look-ups that find nothing.
#![cfg_attr(target_arch = "bpf", no_std)]
#![expect(
    clippy::needless_borrows_for_generic_args,
    reason = "a copy of each key would overflow the 512-byte stack"
)]

use aya_ebpf::bindings::{BPF_F_NO_PREALLOC, TC_ACT_UNSPEC};
use aya_ebpf::helpers::{bpf_ktime_get_ns, bpf_redirect};
use aya_ebpf::macros::{classifier, map};
use aya_ebpf::maps::{Array, HashMap, LruHashMap, PerfEventArray};
use aya_ebpf::programs::{SkBuffContext, TcContext};
use rosmon_common::cursor::Payload;
use rosmon_common::flow::FlowKey;
use rosmon_common::gate::{Action, Dropped, Field, Half, Lease, MAX_COPIED, Sent};
use rosmon_packet::segment::{ACK, RST, SYN, Segment};

const ETHERNET_BYTES: u32 = 14;

#[map]
static LEASE: Array<Lease> = Array::with_max_entries(1, 0);
/// Written by userspace: which ends of each protected name's links are judged.
#[map]
static NAMES: HashMap<Field, u32> = HashMap::with_max_entries(16_384, BPF_F_NO_PREALLOC);
#[map]
static HALVES: LruHashMap<FlowKey, Half> = LruHashMap::with_max_entries(8_192, 0);
/// Never written. A half is too large for the stack, so each starts as a copy of this one.
#[map]
static BLANK: Array<Half> = Array::with_max_entries(1, 0);
/// Written by userspace: both directions of each link that it has refused.
#[map]
static REFUSED: LruHashMap<FlowKey, u32> = LruHashMap::with_max_entries(8_192, 0);
#[map]
static DROPPED: PerfEventArray<Dropped> = PerfEventArray::new(0);

#[classifier]
pub fn rosmon_gate(context: TcContext) -> i32 {
    let packet = SkBuffContext::new(context.skb.skb);
    // A tunnel's packets have no link header.
    let is_ethernet = packet
        .load::<u16>(12)
        .is_ok_and(|it| it == packet.skb.protocol() as u16);
    let start = if is_ethernet { ETHERNET_BYTES } else { 0 };
    match Segment::parse_at(&packet, start).and_then(|it| decide(&it)) {
        Some(Action::Hold) => {
            let (length, copied) = (packet.len(), packet.len().min(MAX_COPIED));
            DROPPED.output(
                &packet,
                &Dropped {
                    start,
                    copied,
                    length,
                },
                copied,
            );
        }
        Some(Action::Drop) => {}
        // The interface's other filters have their turn.
        _ => return TC_ACT_UNSPEC,
    }
    // To no interface. A local sender that was told of a drop would not count its bytes as sent, and
    // would take the acknowledgement of their copy for a forgery.
    // SAFETY: the helper has no preconditions.
    unsafe { bpf_redirect(0, 0) as i32 }
}

#[inline(always)]
fn lease() -> Option<&'static Lease> {
    // SAFETY: the helper has no preconditions.
    LEASE
        .get(0)
        .filter(|it| unsafe { bpf_ktime_get_ns() } < it.until)
}

#[inline(always)]
fn decide(segment: &Segment) -> Option<Action> {
    if segment.flags & (SYN | RST) != 0 {
        if segment.flags & (SYN | ACK | RST) == SYN | ACK {
            begin(segment);
        }
        return None;
    }
    if REFUSED.get_ptr(&segment.flow).is_some() {
        return lease().and(Some(Action::Hold));
    }
    if segment.length() == 0 {
        return None;
    }
    // SAFETY: a flow's segments come one at a time, and any bytes are a valid entry.
    let (half, back) = (
        unsafe { &mut *HALVES.get_ptr_mut(&segment.flow)? },
        segment.flow.reversed(),
    );
    let sent = Sent {
        sequence: segment.sequence,
        acknowledged: segment.acknowledged,
        payload: segment,
    };
    // SAFETY: an entry replaced meanwhile is still some valid one.
    let judged = |field: &Field| unsafe { NAMES.get(field) }.copied().unwrap_or(0);
    let action = match lease() {
        // SAFETY: as above.
        Some(lease) => half.take(
            unsafe { HALVES.get(&back) },
            &sent,
            lease.judges_clients != 0,
            judged,
        ),
        None => Action::ForgetBoth,
    };
    if action == Action::ForgetBoth {
        let _ = HALVES.remove(&back);
    }
    if matches!(action, Action::Forget | Action::ForgetBoth) {
        let _ = HALVES.remove(&segment.flow);
    }
    Some(action)
}

/// Only a server's answer proves that the ports are in use anew.
#[inline(always)]
fn begin(answer: &Segment) -> Option<()> {
    let (first, back) = (answer.sequence.wrapping_add(1), answer.flow.reversed());
    // SAFETY: an entry replaced meanwhile is still some valid one.
    if unsafe { HALVES.get(&answer.flow) }.is_some_and(|it| it.first == first) {
        return None;
    }
    let _ = (REFUSED.remove(&answer.flow), REFUSED.remove(&back));
    lease()?;
    let add = |flow: &FlowKey, first, is_server| {
        HALVES.insert(flow, BLANK.get(0)?, 0).ok()?;
        // SAFETY: the connection has no data yet.
        unsafe { &mut *HALVES.get_ptr_mut(flow)? }.begin(first, is_server);
        Some(())
    };
    add(&back, answer.acknowledged, false)?;
    add(&answer.flow, first, true)
}

rosmon_packet::object!();
