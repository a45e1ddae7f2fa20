//! The ring into which the probe copies samples, read in place.
#![allow(unsafe_code, reason = "the ring is memory shared with the kernel")]

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use anyhow::{Context, Result};
use aya::maps::{Array, Map, MapData};
use rosmon_common::probe::Record;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::param::page_size;

const HEADER_BYTES: usize = 8;
/// In a header, beside the length: the record is still being written.
const BUSY: u32 = 1 << 31;

struct Mapping {
    start: NonNull<u8>,
    length: usize,
}

// SAFETY: it is plain memory, and belongs to no thread.
unsafe impl Send for Mapping {}

impl Mapping {
    fn new(map: &OwnedFd, access: ProtFlags, offset: usize, length: usize) -> Result<Self> {
        let (place, offset) = (ptr::null_mut(), offset as u64);
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let start = unsafe { mmap(place, length, access, MapFlags::SHARED, map, offset) }?;
        let start = NonNull::new(start.cast()).context("no memory")?;
        Ok(Self { start, length })
    }

    /// Each of the two mappings starts with one.
    fn position(&self) -> &AtomicUsize {
        // SAFETY: an aligned word of the mapping, which the kernel too reads and writes whole.
        unsafe { AtomicUsize::from_ptr(self.start.as_ptr().cast()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows from it any more.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.length) };
    }
}

pub struct SampleRing {
    map: OwnedFd,
    size: usize,
    consumer: Mapping,
    /// A page, and then the data twice over, so that no record wraps around.
    producer: Mapping,
    lost: Array<MapData, u32>,
    /// As far as it has been told.
    known_lost: u32,
}

/// What the ring has next.
pub enum Next<'a> {
    Piece(Record, &'a [u8]),
    /// A publisher is still writing it, so later ones are hidden too.
    Unfinished,
    Nothing,
}

impl SampleRing {
    pub fn open(map: OwnedFd, lost: OwnedFd) -> Result<Self> {
        let size = MapData::from_fd(map.try_clone()?)?.info()?.max_entries() as usize;
        let (page, both) = (page_size(), ProtFlags::READ | ProtFlags::WRITE);
        Ok(Self {
            consumer: Mapping::new(&map, both, 0, page)?,
            producer: Mapping::new(&map, ProtFlags::READ, page, page + 2 * size)?,
            lost: Map::Array(MapData::from_fd(lost)?).try_into()?,
            known_lost: 0,
            map,
            size,
        })
    }

    /// The first record's bytes, if it is finished. `None` if there is none.
    fn first(&self) -> Option<Option<&[u8]>> {
        let position = self.consumer.position().load(Ordering::Relaxed);
        if position == self.producer.position().load(Ordering::Acquire) {
            return None;
        }
        // SAFETY: the header is an aligned word of the first copy of the data. A record is no longer
        // than that copy, and the kernel leaves it alone from when it is finished until it is passed.
        unsafe {
            let offset = self.producer.length - 2 * self.size + position % self.size;
            let header = self.producer.start.as_ptr().add(offset);
            let length = AtomicU32::from_ptr(header.cast()).load(Ordering::Acquire);
            let bytes = || std::slice::from_raw_parts(header.add(HEADER_BYTES), length as usize);
            Some((length < BUSY && length as usize + HEADER_BYTES <= self.size).then(bytes))
        }
    }

    pub fn next(&self) -> Next<'_> {
        let Some(first) = self.first() else {
            return Next::Nothing;
        };
        let piece = first.and_then(|it| it.split_at_checked(size_of::<Record>()));
        piece.map_or(Next::Unfinished, |(record, bytes)| {
            let record: Record = bytemuck::pod_read_unaligned(record);
            Next::Piece(record, bytes.get(..record.copied as usize).unwrap_or(bytes))
        })
    }

    /// Gives the first record back to the kernel.
    pub fn pass(&mut self) {
        if let Some(Some(bytes)) = self.first() {
            let length = (HEADER_BYTES + bytes.len()).next_multiple_of(HEADER_BYTES);
            (self.consumer.position()).fetch_add(length, Ordering::SeqCst);
        }
    }

    /// How many were lost before this record that have not been told.
    pub fn take_losses_before(&mut self, record: &Record) -> u64 {
        self.take_losses_to(record.lost)
    }

    /// The same, once the ring is empty.
    pub fn take_losses(&mut self) -> u64 {
        self.take_losses_to(self.lost.get(&0, 0).unwrap_or(self.known_lost))
    }

    fn take_losses_to(&mut self, lost: u32) -> u64 {
        // Records from several cores may tell it out of order.
        let new = lost.wrapping_sub(self.known_lost).cast_signed().max(0);
        self.known_lost = self.known_lost.wrapping_add_signed(new);
        new.unsigned_abs().into()
    }
}

impl AsFd for SampleRing {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.map.as_fd()
    }
}
