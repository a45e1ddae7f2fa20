//! Reads the announcements of a Fast DDS process that can't be asked for them, from its memory.
//!
//! A writer keeps each sample of its history in the structure that the probe reads, and wipes that when the
//! sample leaves. So what is found is what the process would announce now.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memchr::memmem::Finder;
use rosmon_common::probe::Change;
use rosmon_event::Pid;
use rosmon_ros2::graph::Recalled;
use rosmon_ros2::rtps::{EntityId, Guid, Vendor};
use rustix::param::page_size;

use crate::holders::inner_pid;
use crate::program::mappings;

/// Of one process. Only pages that are in memory are read, so nothing is swapped in.
const MAX_READ_BYTES: u64 = 4 << 30;
/// Address space that is only reserved is looked through up to this size in all.
const MAX_SPANNED_BYTES: u64 = 256 << 30;
const PAGES_AT_ONCE: u64 = 256;
const MAX_SAMPLE_BYTES: u32 = 1 << 20;
const MAX_FOUND_BYTES: usize = 64 << 20;
const OVERHEAD: usize = 128;
/// Of the writer's GUID within a `Change`.
const WRITER_AT: usize = 4;

/// Whatever it lacks shows as a hole in its numbers, or as a writer that is not known.
pub fn recall(pid: Pid) -> io::Result<Vec<Recalled>> {
    let open = |name: &str| File::open(format!("/proc/{}/{name}", pid.0));
    let (memory, pages) = (open("mem")?, open("pagemap")?);
    let own = (inner_pid(pid).unwrap_or(pid.0) as u16).to_le_bytes();
    let (page, mut found, mut buffer) = (page_size() as u64, Vec::new(), Vec::new());
    let (mut unread, mut unspanned, mut room) =
        (MAX_READ_BYTES, MAX_SPANNED_BYTES, MAX_FOUND_BYTES);
    let too_large = || io::Error::other("its memory is too large to search");
    for heap in mappings(pid).filter(|it| it.is_heap) {
        unspanned =
            (unspanned.checked_sub(heap.range.end - heap.range.start)).ok_or_else(too_large)?;
        for start in heap.range.clone().step_by((PAGES_AT_ONCE * page) as usize) {
            let count = ((heap.range.end - start) / page).min(PAGES_AT_ONCE);
            let mut entries = vec![0_u64; count as usize];
            pages.read_exact_at(bytemuck::cast_slice_mut(&mut entries), start / page * 8)?;
            let mut next = start;
            for run in entries.chunk_by(|one, other| one >> 63 == other >> 63) {
                let (at, length) = (next, run.len() as u64 * page);
                next += length;
                if run[0] >> 63 == 0 {
                    continue;
                }
                unread = unread.checked_sub(length).ok_or_else(too_large)?;
                // One may begin at the very end.
                buffer.resize(length as usize + size_of::<Change>(), 0);
                let read = memory.read_at(&mut buffer, at).unwrap_or(0);
                for sample in
                    changes(&buffer[..read], own).filter_map(|it| announcement(it, &memory))
                {
                    room =
                        (room.checked_sub(OVERHEAD + sample.bytes.len())).ok_or_else(too_large)?;
                    found.push(sample);
                }
            }
        }
    }
    Ok(found)
}

/// Fast DDS starts each GUID with its vendor's id, two bytes for the host, and two for the process.
fn changes(memory: &[u8], pid: [u8; 2]) -> impl Iterator<Item = Change> {
    let places = Finder::new(&Vendor::FAST_DDS.0)
        .into_owned()
        .find_iter(memory)
        .into_owned();
    places.filter_map(move |at| {
        let start = at
            .checked_sub(WRITER_AT)
            .filter(|it| it.is_multiple_of(8))?;
        let change: Change =
            bytemuck::pod_read_unaligned(memory.get(start..start + size_of::<Change>())?);
        let is_own = change.writer.to_bytes()[4..6] == pid;
        (is_own && change.is_sound() && change.is_of_interest()).then_some(change)
    })
}

/// Of a user's writers, only the one that lists the nodes is read. Its samples start with their participant.
fn announcement(change: Change, memory: &File) -> Option<Recalled> {
    let writer = Guid::from_bytes(change.writer.to_bytes());
    if writer.entity.is_users() {
        let mut owner = [0; 16];
        memory
            .read_exact_at(&mut owner, change.data.checked_add(4)?)
            .ok()?;
        (Guid::from_bytes(owner) == writer.prefix.with(EntityId::PARTICIPANT)).then_some(())?;
    }
    let mut bytes = vec![0; Some(change.length).filter(|it| *it <= MAX_SAMPLE_BYTES)? as usize];
    memory.read_exact_at(&mut bytes, change.data).ok()?;
    Some(Recalled { change, bytes })
}
