//! The filter's look at a segment of a connection that it has not claimed.

use aya_ebpf::macros::map;
use aya_ebpf::maps::LruHashMap;
use rosmon_common::cursor::Payload;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::flow::FlowKey;
use rosmon_common::opening::{Fields, Opening, recognise_using};
use rosmon_packet::memory::Room;
use rosmon_packet::segment::Segment;

/// By segment, and of use only while that segment is read.
#[map]
static FIELDS: LruHashMap<u64, Fields> = LruHashMap::with_max_entries(1_024, 0);
/// Too few bytes to tell by. A foreign flow takes one entry at most, and none of a link's.
#[map]
static UNDECIDED: LruHashMap<FlowKey, FirstBytes> = LruHashMap::with_max_entries(4_096, 0);
/// For userspace: what came before the segment that won a claim, by that segment.
#[map]
static WITHHELD: LruHashMap<u64, FirstBytes> = LruHashMap::with_max_entries(4_096, 0);

#[inline(always)]
pub fn recognise(segment: &Segment) -> Opening {
    if segment.length() == 0 {
        return Opening::Other;
    }
    let blank = || {
        let mut room = Room::<Fields>::EMPTY;
        FIELDS.insert(segment.key(), room.zeroed(), 0).ok()?;
        // SAFETY: the entry is this segment's own.
        Some(unsafe { &mut *FIELDS.get_ptr_mut(segment.key())? })
    };
    match recognise_using(segment, blank) {
        Opening::Other => in_pieces(segment).unwrap_or(Opening::Other),
        opening => opening,
    }
}

#[inline(always)]
fn in_pieces(segment: &Segment) -> Option<Opening> {
    // SAFETY: a flow's segments come one at a time, and any bytes are a valid entry.
    let held = unsafe { UNDECIDED.get(&segment.flow) };
    let earlier = held.filter(|held| held.is_continued_at(segment.sequence));
    if earlier.is_none() && segment.length() >= FirstBytes::ENOUGH {
        return None;
    }
    let piece = segment.first_bytes()?;
    let all = match (earlier, held) {
        (Some(earlier), _) => earlier.followed_by(&piece),
        (None, Some(held)) if held.includes(&piece) => return None,
        (None, _) => piece,
    };
    let Some(opening) = all.opening() else {
        let _ = UNDECIDED.insert(&segment.flow, &all, 0);
        return None;
    };
    if opening != Opening::Other {
        WITHHELD.insert(segment.key(), earlier?, 0).ok()?;
    }
    Some(opening)
}
