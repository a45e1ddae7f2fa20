//! The probe on Fast DDS's writers, which copies each sample as it enters a writer's history. It runs in
//! the publisher's time, and needs Linux 5.8 for its ring.
#![cfg_attr(target_arch = "bpf", no_std)]

use core::ptr::read_volatile;

use aya_ebpf::bindings::BPF_F_NO_PREALLOC;
use aya_ebpf::helpers::generated::{bpf_get_current_task, bpf_probe_read_user as read_into};
use aya_ebpf::helpers::{
    bpf_get_current_pid_tgid, bpf_ktime_get_ns, bpf_probe_read_kernel, bpf_probe_read_user,
};
use aya_ebpf::macros::{map, uprobe};
use aya_ebpf::maps::{Array, HashMap, RingBuf};
use aya_ebpf::programs::ProbeContext;
use rosmon_common::batch::RingState;
use rosmon_common::cursor::Payload;
use rosmon_common::probe::{Change, Layout, MAX_PIECES, PIECE_BYTES, Record, Scope};
use rosmon_common::rtps::{WriterKey, WriterMode};
use rosmon_common::sieve::Sieve;
use rosmon_packet::bell::{self, SILENTLY};

/// Userspace sets its size.
#[map]
static SAMPLES: RingBuf = RingBuf::with_byte_size(1 << 20, 0);
#[map]
static STATE: Array<RingState> = Array::with_max_entries(1, 0);
/// Userspace writes the same as into the filter's.
#[map]
static WRITERS: HashMap<WriterKey, WriterMode> =
    HashMap::with_max_entries(32_768, BPF_F_NO_PREALLOC);
/// Written by userspace. Each sample of a writer without one wakes it.
#[map]
static SIEVES: HashMap<WriterKey, Sieve> = HashMap::with_max_entries(4_096, BPF_F_NO_PREALLOC);
#[map]
static SCOPE: Array<Scope> = Array::with_max_entries(1, 0);

#[repr(C)]
struct Piece<const ROOM: usize> {
    record: Record,
    bytes: [u8; ROOM],
}

/// A serialised sample in its publisher's memory.
struct Sample<'a>(&'a Change);

impl Payload for Sample<'_> {
    #[inline(always)]
    fn length(&self) -> u32 {
        self.0.length
    }

    #[inline(always)]
    fn u32_at(&self, offset: u32) -> Option<u32> {
        if u64::from(offset) + 4 > u64::from(self.0.length) {
            return None;
        }
        // SAFETY: the helper survives a bad address.
        unsafe { bpf_probe_read_user((self.0.data + u64::from(offset)) as *const u32) }.ok()
    }
}

macro_rules! programs {
    ($($name:ident: $layout:ident),*) => {$(
        #[uprobe]
        pub fn $name(context: ProbeContext) -> u32 {
            report(&context, Layout::$layout.start, Layout::$layout.related);
            0
        }
    )*};
}

programs!(v2_6: V2_6, v2_7: V2_7, v2_8: V2_8, v2_14: V2_14, v3_0: V3_0, v3_3: V3_3);

#[inline(always)]
fn kernel_word(address: u64) -> Option<u64> {
    // SAFETY: the helper survives a bad address.
    unsafe { bpf_probe_read_kernel(address as *const u64) }.ok()
}

#[inline(always)]
fn mode_of(change: &Change) -> WriterMode {
    // SAFETY: an entry replaced meanwhile is still some valid mode.
    let mode = |key: &WriterKey| unsafe { WRITERS.get(key) }.copied();
    match mode(&change.writer).unwrap_or(WriterMode::FULL) {
        WriterMode::SKIP => WriterMode::SKIP,
        _ if !change.is_of_interest() => WriterMode::SKIP,
        own => mode(&change.writer.participant()).unwrap_or(own),
    }
}

#[inline(always)]
fn report(context: &ProbeContext, start: u64, related: u64) -> Option<()> {
    let scope = SCOPE.get(0)?;
    // SAFETY: the helper has no preconditions.
    let task = unsafe { bpf_get_current_task() };
    let namespaces = kernel_word(task + scope.task_namespaces)?;
    if kernel_word(namespaces + scope.namespaces_network)? != scope.network {
        return None;
    }
    let address = kernel_word(context.regs as u64 + (scope.argument & 0xf8))?;
    let mut record = Record::default();
    let (into, size) = ((&raw mut record.change).cast(), size_of::<Change>() as u32);
    // SAFETY: the destination has that size. A bad address leaves zeros, which are not sound.
    unsafe { read_into(into, size, (address + start) as *const _) };
    if record.change.is_sound() {
        let mode = Some(mode_of(&record.change)).filter(|it| *it != WriterMode::SKIP)?;
        record.end = (record.change.length.min(mode.bytes())).min(MAX_PIECES * PIECE_BYTES as u32);
        // SAFETY: the helper survives a bad address.
        record.related =
            unsafe { bpf_probe_read_user((address + related) as *const _) }.unwrap_or_default();
    }
    record.pid = match scope.pids.task_group_leader {
        0 => (bpf_get_current_pid_tgid() >> 32) as u32,
        _ => scope.pids.pid_of(task, kernel_word).unwrap_or(0),
    };
    let state = STATE.get_ptr_mut(0)?;
    // Room in the ring has a fixed size. Memory outside it could be overwritten while this is preempted.
    match record.end {
        0..=128 => copy::<128>(&record, 0, state),
        129..=1024 => copy::<1024>(&record, 0, state),
        1025..=8192 => copy::<8192>(&record, 0, state),
        _ => (0..MAX_PIECES).try_for_each(|it| copy::<PIECE_BYTES>(&record, it, state)),
    };
    // SAFETY: it is a map value.
    unsafe { bell::ring_if(!can_wait(&record.change), &SAMPLES, state) };
    Some(())
}

#[inline(always)]
fn can_wait(change: &Change) -> bool {
    const LITTLE_ENDIAN_CDR: u32 = 0x0100;
    // SAFETY: an entry replaced meanwhile is still some valid sieve.
    let Some(sieve) = (unsafe { SIEVES.get(change.writer) }) else {
        return false;
    };
    let sample = Sample(change);
    let is_plain = || sample.u32_at(0).unwrap_or(0) & 0xffff == LITTLE_ENDIAN_CDR;
    sieve.passes_all() || is_plain() && sieve.passes(&sample)
}

/// Copies one piece. `None` if no more follow.
#[inline(always)]
fn copy<const ROOM: usize>(record: &Record, index: u32, state: *mut RingState) -> Option<()> {
    let Some(mut entry) = SAMPLES.reserve::<Piece<ROOM>>(0) else {
        // SAFETY: it is a map value.
        unsafe { bell::count_loss(state) };
        return None;
    };
    let offset = index * ROOM as u32;
    // SAFETY: the entry is ours until it is submitted, and holds integers only. By the mask, the
    // bytes fit. A volatile read keeps that mask, which old verifiers need.
    let has_more = unsafe {
        let piece = &mut *entry.as_mut_ptr();
        piece.record = *record;
        // After the reservation, so that an empty ring means that all up to now has been read.
        piece.record.time = bpf_ktime_get_ns();
        (piece.record.lost, piece.record.offset) =
            (read_volatile(&raw const (*state).lost), offset);
        let left = read_volatile(&piece.record.end).wrapping_sub(offset);
        let from = (record.change.data + u64::from(offset)) as *const _;
        let mut fill = |size: u32| {
            let is_read = read_into(piece.bytes.as_mut_ptr().cast(), size, from) == 0;
            match is_read {
                true => piece.record.copied = size,
                false => piece.record.end = offset,
            }
            is_read
        };
        // Just one path leads to the next piece. With more, an old verifier gives up on the loop.
        if ROOM == PIECE_BYTES && left > ROOM as u32 {
            fill(ROOM as u32)
        } else {
            if left > 0 {
                fill((read_volatile(&(left - 1)) & (ROOM as u32 - 1)) + 1);
            }
            false
        }
    };
    entry.submit(SILENTLY);
    has_more.then_some(())
}

rosmon_packet::object!();
