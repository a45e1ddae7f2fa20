//! Waking the reader of a ring whose records are submitted in silence. It needs Linux 5.8.

use core::ptr::{read_volatile, write_volatile};

use aya_ebpf::bindings::{
    BPF_RB_AVAIL_DATA, BPF_RB_CONS_POS, BPF_RB_FORCE_WAKEUP, BPF_RB_NO_WAKEUP, BPF_RB_PROD_POS,
};
use aya_ebpf::maps::RingBuf;
use rosmon_common::batch::RingState;

/// The flags with which a record is submitted.
pub const SILENTLY: u64 = BPF_RB_NO_WAKEUP as u64;

/// Comes after a record is submitted. A bell is a discarded record, by which a reader that was
/// not asleep also learns that it rang.
///
/// # Safety
/// `state` is a map value.
#[inline(always)]
pub unsafe fn ring_if(is_urgent: bool, ring: &RingBuf, state: *mut RingState) {
    // SAFETY: a map value outlives the run, and these are aligned words of it.
    unsafe {
        if !is_urgent && ring.query(BPF_RB_AVAIL_DATA.into()) <= (*state).max_waiting.into() {
            return;
        }
        // A reader that has yet to reach the last bell will go on to this record.
        if ring.query(BPF_RB_CONS_POS.into()) < read_volatile(&raw const (*state).rung_at) {
            return;
        }
        if let Some(bell) = ring.reserve::<u64>(0) {
            write_volatile(
                &raw mut (*state).rung_at,
                ring.query(BPF_RB_PROD_POS.into()),
            );
            bell.discard(BPF_RB_FORCE_WAKEUP.into());
        }
    }
}

/// Only a change in the count matters, so it needs no lock.
///
/// # Safety
/// `state` is a map value.
#[inline(always)]
pub unsafe fn count_loss(state: *mut RingState) {
    // SAFETY: as above.
    unsafe {
        let lost = &raw mut (*state).lost;
        write_volatile(lost, read_volatile(lost).wrapping_add(1));
    }
}
