//! Copies what the filter wants of a packet into the small ring, and wakes userspace unless the
//! packet can wait. It is the last of a chain of tail calls. It needs Linux 5.8.
#![cfg_attr(target_arch = "bpf", no_std)]

use core::ptr::read_volatile;

use aya_ebpf::helpers::bpf_ktime_get_ns;
use aya_ebpf::helpers::generated::bpf_skb_load_bytes;
use aya_ebpf::macros::{map, socket_filter};
use aya_ebpf::maps::{Array, RingBuf};
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::batch::{PacketRecord, RingState, order};
use rosmon_common::cursor::Payload;
use rosmon_common::flow::Excerpt;
use rosmon_common::shortcut::MAX_SIEVES;
use rosmon_common::sieve::{HEAD, Sieve};
use rosmon_packet::bell::{self, SILENTLY};
use rosmon_packet::memory::masked;
use rosmon_packet::order::word;
use rosmon_packet::stretch::Stretch;

/// Past this a packet is cut, as it is by a block of the large ring.
const MAX_COPIED: u32 = 256 << 10;

/// Userspace sets its size.
#[map]
static PACKETS: RingBuf = RingBuf::with_byte_size(1 << 20, 0);
#[map]
static STATE: Array<RingState> = Array::with_max_entries(1, 0);
/// Written by userspace. Each message of a link without one wakes it.
#[map]
static SIEVES: Array<Sieve> = Array::with_max_entries(MAX_SIEVES, 0);

#[repr(C)]
struct Room<const LEAST: usize, const MORE: usize>(PacketRecord, [u8; LEAST], [u8; MORE]);

#[socket_filter]
pub fn copy(packet: SkBuffContext) -> i64 {
    let Some(state) = STATE.get_ptr_mut(0) else {
        return 0;
    };
    let bytes = word(&packet, order::BYTES).min(packet.len());
    // Room in the ring has a fixed size. The steps suit an acknowledgement, a Twist and a frame.
    let is_copied = match bytes {
        0 => return 0,
        1..=64 => store::<0, 64>(&packet, bytes, state),
        65..=128 => store::<64, 64>(&packet, bytes, state),
        129..=256 => store::<128, 128>(&packet, bytes, state),
        257..=512 => store::<256, 256>(&packet, bytes, state),
        513..=1536 => store::<512, 1024>(&packet, bytes, state),
        1537..=5632 => store::<1536, 4096>(&packet, bytes, state),
        5633..=22016 => store::<5632, 16384>(&packet, bytes, state),
        22017..=54784 => store::<22016, 32768>(&packet, bytes, state),
        54785..=71168 => store::<54784, 16384>(&packet, bytes, state),
        _ => store::<0, { MAX_COPIED as usize }>(&packet, bytes.min(MAX_COPIED), state),
    };
    // SAFETY: it is a map value.
    unsafe {
        if !is_copied {
            bell::count_loss(state);
        }
        bell::ring_if(!can_wait(&packet), &PACKETS, state);
    }
    0
}

/// For more than `LEAST` bytes, and up to `MORE` beyond that, which is a power of two.
#[inline(always)]
fn store<const LEAST: usize, const MORE: usize>(
    packet: &SkBuffContext,
    bytes: u32,
    state: *const RingState,
) -> bool {
    let Some(mut entry) = PACKETS.reserve::<Room<LEAST, MORE>>(0) else {
        return false;
    };
    let copied = (LEAST + 1 + masked::<MORE>((bytes as usize).wrapping_sub(LEAST + 1))) as u32;
    // SAFETY: the entry is ours until it is submitted, and by the mask the bytes fit.
    let is_read = unsafe {
        let record = entry.as_mut_ptr().cast::<PacketRecord>();
        record.write(PacketRecord {
            // After the reservation, so that an empty ring means that all up to now has been read.
            time: bpf_ktime_get_ns(),
            lost: read_volatile(&raw const (*state).lost),
            wire_length: packet.len(),
            copied,
            padding: 0,
        });
        bpf_skb_load_bytes(packet.skb.skb.cast(), 0, record.add(1).cast(), copied) == 0
    };
    match is_read {
        true => entry.submit(SILENTLY),
        false => entry.discard(SILENTLY),
    }
    is_read
}

#[inline(always)]
fn can_wait(packet: &SkBuffContext) -> bool {
    let start = word(packet, order::PAYLOAD);
    let kept = Stretch::of(
        packet,
        start,
        word(packet, order::BYTES).wrapping_sub(start),
    );
    // It is an acknowledgement, or the unwanted rest of a large message.
    if start == 0 || kept.length() == 0 {
        return start != 0;
    }
    let Some(sieve) = SIEVES.get(word(packet, order::SIEVE).wrapping_sub(1)) else {
        return false;
    };
    let is_trimmed = word(packet, order::BYTES) < packet.len();
    // An excerpt must be fetched before later ones displace it.
    if is_trimmed && kept.length() == Excerpt::MARK {
        return false;
    }
    let after_head = kept.length().wrapping_sub(HEAD);
    let is_prefix = is_trimmed && after_head == word(packet, order::PREFIX);
    sieve.passes_all() || (is_prefix || kept.u32_at(0) == Some(after_head)) && sieve.passes(&kept)
}

rosmon_packet::object!();
