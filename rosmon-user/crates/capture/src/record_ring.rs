//! A BPF ring buffer, read in place. The probe fills one with samples, and the copier one with packets.
#![allow(unsafe_code, reason = "the ring is memory shared with the kernel")]

use std::marker::PhantomData;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use anyhow::{Context, Result};
use aya::maps::{Array, Map, MapData};
use bytemuck::Pod;
use rosmon_common::batch::{PacketRecord, RingState};
use rosmon_common::probe;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::param::page_size;

const HEADER_BYTES: usize = 8;
/// In a header, beside the length: the record is still being written.
const BUSY: u32 = 1 << 31;
/// There too: it was discarded, as a bell is.
const DISCARDED: u32 = 1 << 30;
/// Room is given back in steps of this size, and whenever the reading stops.
const RELEASED_BYTES: usize = 16 << 10;
/// No more than this share of a ring waits for a batch.
const WAITING_SHARE: usize = 16;

/// What starts each record of a ring.
pub trait Record: Pod {
    /// In `CLOCK_MONOTONIC` nanoseconds.
    fn time(&self) -> u64;
    /// How many records had found no room by then.
    fn lost(&self) -> u32;
    /// How many of the bytes behind it count.
    fn copied(&self) -> u32;
}

macro_rules! records {
    ($($kind:ty),*) => {$(
        impl Record for $kind {
            fn time(&self) -> u64 {
                self.time
            }

            fn lost(&self) -> u32 {
                self.lost
            }

            fn copied(&self) -> u32 {
                self.copied
            }
        }
    )*};
}

records!(probe::Record, PacketRecord);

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

pub struct RecordRing<R> {
    map: OwnedFd,
    size: usize,
    consumer: Mapping,
    /// A page, and then the data twice over, so that no record wraps around.
    producer: Mapping,
    /// How far it has been read, and how far it is known to have been written.
    position: usize,
    written: usize,
    state: Array<MapData, RingState>,
    /// As far as it has been told.
    known_lost: u32,
    has_rung: bool,
    records: PhantomData<R>,
}

/// What a ring has next.
#[derive(Clone, Copy)]
pub enum Next {
    /// A record with this time.
    At(u64),
    /// Its writer is still at it, so later ones are hidden too.
    Unfinished,
    Nothing,
}

impl<R: Record> RecordRing<R> {
    pub fn open(map: OwnedFd, state: OwnedFd) -> Result<Self> {
        let size = MapData::from_fd(map.try_clone()?)?.info()?.max_entries() as usize;
        let (page, both) = (page_size(), ProtFlags::READ | ProtFlags::WRITE);
        let mut state: Array<_, RingState> = Map::Array(MapData::from_fd(state)?).try_into()?;
        let limited = RingState {
            max_waiting: (size / WAITING_SHARE) as u32,
            ..state.get(&0, 0)?
        };
        state.set(0, limited, 0)?;
        Ok(Self {
            consumer: Mapping::new(&map, both, 0, page)?,
            producer: Mapping::new(&map, ProtFlags::READ, page, page + 2 * size)?,
            position: 0,
            written: 0,
            known_lost: 0,
            has_rung: false,
            records: PhantomData,
            state,
            map,
            size,
        })
    }

    /// The word before the first record, which must have been reserved.
    #[inline]
    fn header(&self) -> &AtomicU32 {
        let offset = self.producer.length - 2 * self.size + (self.position & (self.size - 1));
        // SAFETY: an aligned word of the first copy of the data, whose size is a power of two.
        unsafe { AtomicU32::from_ptr(self.producer.start.as_ptr().add(offset).cast()) }
    }

    /// Passes over bells, and notes that they rang.
    #[inline]
    pub fn peek(&mut self) -> Next {
        loop {
            if self.position == self.written {
                self.release();
                self.written = self.producer.position().load(Ordering::SeqCst);
                if self.position == self.written {
                    return Next::Nothing;
                }
            }
            if self.header().load(Ordering::Acquire) & BUSY != 0 {
                return Next::Unfinished;
            }
            match self.first() {
                Some((record, _)) => return Next::At(record.time()),
                None => self.has_rung = true,
            }
            self.pass();
        }
    }

    /// The record that `peek` has found, and its bytes.
    #[inline]
    pub fn first(&self) -> Option<(R, &[u8])> {
        let header = (self.position != self.written).then(|| self.header())?;
        let length = header.load(Ordering::Acquire);
        if length >= DISCARDED || length as usize + HEADER_BYTES > self.size {
            return None;
        }
        // SAFETY: a record is no longer than one copy of the data, and the kernel leaves it alone
        // from when it is finished until it is released.
        let bytes = unsafe {
            let start = header.as_ptr().cast::<u8>().add(HEADER_BYTES);
            std::slice::from_raw_parts(start, length as usize)
        };
        let (record, bytes) = bytes.split_at_checked(size_of::<R>())?;
        let record: R = bytemuck::pod_read_unaligned(record);
        Some((
            record,
            bytes.get(..record.copied() as usize).unwrap_or(bytes),
        ))
    }

    /// Goes on past the record that `peek` has found.
    #[inline]
    pub fn pass(&mut self) {
        let length = self.header().load(Ordering::Relaxed) & !(BUSY | DISCARDED);
        let before = self.position;
        self.position += (HEADER_BYTES + length as usize).next_multiple_of(HEADER_BYTES);
        // The writers read that word for each record, so it changes seldom.
        if (before ^ self.position) >= RELEASED_BYTES {
            self.release();
        }
    }

    /// Gives the kernel back the room of what has been passed.
    pub fn release(&mut self) {
        (self.consumer.position()).store(self.position, Ordering::SeqCst);
    }

    /// Whether a bell was passed since this was last asked.
    pub fn take_rung(&mut self) -> bool {
        std::mem::take(&mut self.has_rung)
    }

    /// How many bytes have been read so far.
    pub fn position(&self) -> usize {
        self.position
    }

    /// How many were lost before this record that have not been told.
    #[inline]
    pub fn take_losses_before(&mut self, record: &R) -> u64 {
        self.take_losses_to(record.lost())
    }

    /// The same, once the ring is empty.
    pub fn take_losses(&mut self) -> u64 {
        let lost = self.state.get(&0, 0).map(|it| it.lost);
        self.take_losses_to(lost.unwrap_or(self.known_lost))
    }

    fn take_losses_to(&mut self, lost: u32) -> u64 {
        // Records from several cores may tell it out of order.
        let new = lost.wrapping_sub(self.known_lost).cast_signed().max(0);
        self.known_lost = self.known_lost.wrapping_add_signed(new);
        new.unsigned_abs().into()
    }
}

impl<R> AsFd for RecordRing<R> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.map.as_fd()
    }
}
