//! The filter's part for RTPS, which it knows by its magic on any port.

use aya_ebpf::bindings::BPF_F_NO_PREALLOC;
use aya_ebpf::macros::map;
use aya_ebpf::maps::{Array, HashMap};
use rosmon_common::cursor::Payload;
use rosmon_common::rtps::{self, WriterKey, WriterMode};

/// Written by userspace.
#[map]
static WRITERS: HashMap<WriterKey, WriterMode> =
    HashMap::with_max_entries(32_768, BPF_F_NO_PREALLOC);
/// Zero until userspace takes charge of `WRITERS`. Else nobody would ever skip a writer.
#[map]
static READS_RTPS: Array<u32> = Array::with_max_entries(1, 0);

/// How many bytes to copy of a UDP payload, or `None` if it is not RTPS or nobody reads that.
#[inline(always)]
pub fn keep(start: &impl Payload, length: u32) -> Option<u32> {
    READS_RTPS.get(0).filter(|&&is_read| is_read != 0)?;
    // SAFETY: an entry replaced meanwhile is still some valid mode.
    rtps::keep(start, length, |key| unsafe { WRITERS.get(key) }.copied())
}
