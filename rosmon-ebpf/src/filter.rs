//! The socket filter. It decides how many bytes of each packet are copied to
//! the ring, and runs in the sender's time, so it copies as few as it can.
//!
//! It keeps nothing in a per-CPU slot: under PREEMPT_RT, another run may interrupt it on the same CPU.

use aya_ebpf::bindings::{BPF_F_NO_PREALLOC, BPF_NOEXIST};
use aya_ebpf::macros::{map, socket_filter};
use aya_ebpf::maps::{Array, HashMap, LruHashMap};
use aya_ebpf::programs::SkBuffContext;
use rosmon_common::cursor::{Cursor, Payload};
use rosmon_common::flow::{Claim, Excerpt, FlowKey, Mode};
use rosmon_common::opening::{Opening, TopicKey};
use rosmon_packet::memory::Room;
use rosmon_packet::segment::{ACK, FIN, RST, SYN, Segment};

use crate::{datagram, entry, opening, udpros};

/// Written by userspace.
#[map]
static MODES: HashMap<FlowKey, Mode> = HashMap::with_max_entries(32_768, BPF_F_NO_PREALLOC);
/// Written by userspace: the mode in which a new link on a topic starts, and which services are wanted.
#[map]
static TOPICS: HashMap<TopicKey, Mode> = HashMap::with_max_entries(16_384, BPF_F_NO_PREALLOC);
#[map]
static CLAIMS: LruHashMap<FlowKey, Claim> = LruHashMap::with_max_entries(16_384, 0);
#[map]
static CURSORS: LruHashMap<FlowKey, Cursor> = LruHashMap::with_max_entries(8_192, 0);

#[map]
static EXCERPTS: LruHashMap<u64, Excerpt> = LruHashMap::with_max_entries(2_048, 0);
/// Never written. An excerpt is too large for the stack, so each starts as a copy of this one.
#[map]
static BLANK_EXCERPT: Array<Excerpt> = Array::with_max_entries(1, 0);

#[socket_filter]
pub fn filter(packet: SkBuffContext) -> i64 {
    entry::copy(&packet, wanted(&packet).unwrap_or(0))
}

#[inline(always)]
fn wanted(packet: &SkBuffContext) -> Option<u32> {
    let Some(segment) = Segment::parse(packet) else {
        return datagram::decide(packet);
    };
    let keep = decide(&segment)?;
    if keep == segment.length() {
        udpros::note_offer(&segment);
    }
    #[cfg(feature = "diagnostic")]
    aya_log_ebpf::info!(
        packet,
        "port {} to {}: copied {} of {} payload bytes",
        segment.flow.source_port,
        segment.flow.destination_port,
        keep,
        segment.length()
    );
    Some(segment.header_length + keep)
}

/// How many payload bytes to copy after the headers, or `None` to copy nothing.
#[inline(always)]
fn decide(segment: &Segment) -> Option<u32> {
    if segment.flags & SYN != 0 {
        // Only the answer proves that the ports are in use anew.
        return (segment.flags & ACK != 0 && !is_repeated(segment) && forget(&segment.flow))
            .then_some(0);
    }
    let closing = (segment.flags & (FIN | RST) != 0).then_some(0);
    // SAFETY: an entry replaced meanwhile is still some valid mode.
    let mode = match unsafe { MODES.get(&segment.flow) } {
        Some(mode) if mode.is_skip() => return closing,
        Some(mode) => *mode,
        // SAFETY: as above.
        None => match unsafe { CLAIMS.get(&segment.flow) } {
            None => return claim(segment),
            Some(claim) if !claim.covers(segment.sequence) => return closing,
            Some(claim) if claim.mode.is_skip() => return keep_handshake(segment).or(closing),
            Some(claim) => claim.mode,
        },
    };
    if mode.is_full() || segment.length() == 0 {
        return Some(segment.length());
    }
    Some(keep_prefixes(segment, &mode))
}

/// Whether a SYN-ACK is the one with which the claimed connection began.
#[inline(always)]
fn is_repeated(syn_ack: &Segment) -> bool {
    // SAFETY: an entry replaced meanwhile is still some valid claim.
    let claim = unsafe { CLAIMS.get(&syn_ack.flow) };
    claim.is_some_and(|claim| claim.first_sequence == syn_ack.sequence.wrapping_add(1))
}

/// Whether anything was known of the connection.
#[inline(always)]
fn forget(flow: &FlowKey) -> bool {
    let back = flow.reversed();
    let known = MODES.get_ptr(flow).is_some() || CLAIMS.get_ptr(flow).is_some();
    if known {
        let _ = (
            MODES.remove(flow),
            CLAIMS.remove(flow),
            CURSORS.remove(flow),
        );
        let _ = (
            MODES.remove(&back),
            CLAIMS.remove(&back),
            CURSORS.remove(&back),
        );
    }
    known
}

/// Takes up a connection whose client has just spoken ROS. No other gets a
/// claim, so other traffic can't crowd out a link.
#[inline(always)]
fn claim(segment: &Segment) -> Option<u32> {
    let opening = opening::recognise(segment);
    let back = segment.flow.reversed();
    let answer_mode = match opening {
        Opening::Other => return None,
        Opening::Call => Mode::FULL,
        Opening::Service {
            name_at,
            name_length,
        } => match mode_by_name(segment, name_at, name_length, TopicKey::SERVICE) {
            Some(mode) if mode.is_skip() => return None,
            _ => Mode::FULL,
        },
        Opening::Subscription {
            topic_at,
            topic_length,
        } => {
            let _ = CURSORS.insert(&back, Cursor::at_handshake(segment.acknowledged), 0);
            mode_by_name(segment, topic_at, topic_length, b'/').unwrap_or(Mode::FOLLOW)
        }
    };
    let request = Claim {
        mode: Mode::FULL,
        first_sequence: segment.sequence,
    };
    let answer = Claim {
        mode: answer_mode,
        first_sequence: segment.acknowledged,
    };
    let _ = (
        CLAIMS.insert(&segment.flow, request, 0),
        CLAIMS.insert(&back, answer, 0),
    );
    Some(segment.length())
}

/// `mark` takes the place of the leading slash.
#[inline(always)]
fn mode_by_name(segment: &Segment, at: u32, length: u32, mark: u8) -> Option<Mode> {
    let mut room = Room::<TopicKey>::EMPTY;
    let key = room.zeroed();
    // A relative name is the same topic to userspace, but another key here.
    if !segment.read(at, length, &mut key.0) || key.0[0] != b'/' {
        return None;
    }
    key.0[0] = mark;
    // SAFETY: an entry replaced meanwhile is still some valid mode.
    if let Some(mode) = unsafe { TOPICS.get(&*key) } {
        return Some(*mode);
    }
    let key = room.zeroed();
    key.0[0] = mark;
    // SAFETY: as above.
    unsafe { TOPICS.get(&*key) }.copied()
}

#[inline(always)]
fn keep_handshake(segment: &Segment) -> Option<u32> {
    let slot = CURSORS.get_ptr_mut(&segment.flow)?;
    // SAFETY: the slot is one aligned word of a map, so a race can't tear it.
    let (keep, next) = unsafe { slot.read_volatile() }.keep_handshake(segment.sequence, segment);
    // SAFETY: as above.
    unsafe { slot.write_volatile(next) };
    (keep > 0).then_some(keep)
}

#[inline(always)]
fn keep_prefixes(segment: &Segment, mode: &Mode) -> u32 {
    if CURSORS.get_ptr(&segment.flow).is_none() {
        let _ = CURSORS.insert(
            &segment.flow,
            Cursor::joining(mode, segment.sequence, segment),
            0,
        );
    }
    let Some(slot) = CURSORS.get_ptr_mut(&segment.flow) else {
        return segment.length();
    };
    // SAFETY: the slot is one aligned word of a map, so a race can't tear it.
    let cursor = unsafe { slot.read_volatile() };
    let (keep, next) = cursor.keep_prefixes(mode, segment.sequence, segment);
    // SAFETY: as above.
    unsafe { slot.write_volatile(next) };
    let offset = cursor.excerpt_offset(segment.sequence, keep);
    offset
        .and_then(|offset| store_excerpt(segment, offset, keep - offset))
        .unwrap_or(keep)
}

/// How much of the payload is then left to copy.
#[inline(always)]
fn store_excerpt(segment: &Segment, offset: u32, length: u32) -> Option<u32> {
    let _ = EXCERPTS.insert(segment.key(), BLANK_EXCERPT.get(0)?, BPF_NOEXIST.into());
    // SAFETY: the entry is this segment's own, and a second sighting writes the same bytes.
    let excerpt = unsafe { &mut *EXCERPTS.get_ptr_mut(segment.key())? };
    (excerpt.offset, excerpt.length) = (offset, length);
    segment
        .read(offset, length, &mut excerpt.bytes)
        .then_some(Excerpt::MARK)
}
