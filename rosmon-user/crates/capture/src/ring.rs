//! A packet socket over all interfaces, read through a `TPACKET_V3` ring.
#![allow(unsafe_code, reason = "the ring is memory shared with the kernel")]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use libc::{c_int, socklen_t, tpacket_block_desc, tpacket_hdr_v1, tpacket3_hdr};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

/// Holds three of loopback's largest packets.
const BLOCK_BYTES: usize = 256 << 10;
/// A block that is not full is handed over after this long.
const RETIRE_MILLISECONDS: u32 = 4;

pub struct Ring {
    socket: OwnedFd,
    memory: NonNull<u8>,
    /// Zero until `allocate`.
    blocks: usize,
    next: usize,
}

// SAFETY: its mapping is plain memory, and belongs to no thread.
unsafe impl Send for Ring {}

/// Packets lent by the kernel, which gets the block back when this is dropped.
pub struct Block<'a> {
    ring: &'a mut Ring,
}

pub struct Packet<'a> {
    pub unix_nanos: i64,
    /// From the IP header on, as far as the filter copied it.
    pub bytes: &'a [u8],
    pub wire_length: usize,
}

fn checked(result: c_int) -> io::Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

impl Ring {
    /// With no protocol yet, the socket receives nothing.
    pub fn open() -> io::Result<Self> {
        let socket = socket_with(
            AddressFamily::PACKET,
            SocketType::DGRAM,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok(Self {
            socket,
            memory: NonNull::dangling(),
            blocks: 0,
            next: 0,
        })
    }

    pub fn allocate(&mut self, bytes: usize) -> io::Result<()> {
        let blocks = bytes.div_ceil(BLOCK_BYTES);
        self.set_option(
            libc::PACKET_VERSION,
            &(libc::tpacket_versions::TPACKET_V3 as c_int),
        )?;
        self.set_option(
            libc::PACKET_RX_RING,
            &libc::tpacket_req3 {
                tp_block_size: BLOCK_BYTES as u32,
                tp_block_nr: blocks as u32,
                tp_frame_size: BLOCK_BYTES as u32,
                tp_frame_nr: blocks as u32,
                tp_retire_blk_tov: RETIRE_MILLISECONDS,
                tp_sizeof_priv: 0,
                tp_feature_req_word: 0,
            },
        )?;
        let (length, access) = (blocks * BLOCK_BYTES, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let memory = unsafe {
            mmap(
                ptr::null_mut(),
                length,
                access,
                MapFlags::SHARED,
                &self.socket,
                0,
            )
        }?;
        self.memory = NonNull::new(memory.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        self.blocks = blocks;
        Ok(())
    }

    /// Binds to every protocol on every interface, present or future.
    pub fn start(&self) -> io::Result<()> {
        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
            sll_ifindex: 0,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let length = size_of_val(&address) as socklen_t;
        // SAFETY: the address outlives the call, and has that length.
        checked(unsafe { libc::bind(self.socket.as_raw_fd(), (&raw const address).cast(), length) })
    }

    /// Packets dropped since this was last asked.
    pub fn take_drops(&self) -> io::Result<u64> {
        let mut stats = libc::tpacket_stats_v3 {
            tp_packets: 0,
            tp_drops: 0,
            tp_freeze_q_cnt: 0,
        };
        let mut length = size_of_val(&stats) as socklen_t;
        let (socket, into) = (self.socket.as_raw_fd(), (&raw mut stats).cast());
        // SAFETY: the kernel writes at most `length` bytes.
        checked(unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                into,
                &raw mut length,
            )
        })?;
        Ok(stats.tp_drops.into())
    }

    /// Whether packets had been dropped by the time the next block was handed over.
    pub fn next_follows_drops(&self) -> bool {
        self.status().load(Ordering::Acquire) & libc::TP_STATUS_LOSING != 0
    }

    pub fn has_block(&self) -> bool {
        self.status().load(Ordering::Acquire) & libc::TP_STATUS_USER != 0
    }

    pub fn next_block(&mut self) -> Option<Block<'_>> {
        // Lazily, since dropping a `Block` gives it back.
        self.has_block().then(|| Block { ring: self })
    }

    /// Whether every packet captured so far has been read, those in an unfinished block included.
    pub fn is_empty(&self) -> bool {
        !self.has_block() && self.packet_count().load(Ordering::Acquire) == 0
    }

    fn set_option<T>(&self, option: c_int, value: &T) -> io::Result<()> {
        let (value, length) = (ptr::from_ref(value).cast(), size_of::<T>() as socklen_t);
        // SAFETY: the value outlives the call, and has that length.
        checked(unsafe {
            libc::setsockopt(
                self.socket.as_raw_fd(),
                libc::SOL_PACKET,
                option,
                value,
                length,
            )
        })
    }

    fn block_start(&self) -> *mut u8 {
        assert!(
            self.next < self.blocks,
            "the ring is read only once allocated"
        );
        // SAFETY: within the mapping, by the assertion.
        unsafe { self.memory.as_ptr().add(self.next * BLOCK_BYTES) }
    }

    fn header(&self) -> *mut tpacket_hdr_v1 {
        // SAFETY: every block starts with a descriptor.
        unsafe { (&raw mut (*self.block_start().cast::<tpacket_block_desc>()).hdr).cast() }
    }

    fn status(&self) -> &AtomicU32 {
        // SAFETY: an aligned word of the mapping, which the kernel too reads and writes whole.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.header()).block_status) }
    }

    fn packet_count(&self) -> &AtomicU32 {
        // SAFETY: as for `status`.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.header()).num_pkts) }
    }
}

impl Block<'_> {
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        // SAFETY: the kernel leaves a block alone until it is given back.
        let (block, mut offset) = unsafe {
            let block = std::slice::from_raw_parts(self.ring.block_start(), BLOCK_BYTES);
            (block, (*self.ring.header()).offset_to_first_pkt as usize)
        };
        (0..self.ring.packet_count().load(Ordering::Relaxed)).map_while(move |_| {
            let frame = block
                .get(offset..)
                .filter(|rest| rest.len() >= size_of::<tpacket3_hdr>())?;
            // SAFETY: the frame is long enough, and the header holds only integers.
            let header = unsafe { frame.as_ptr().cast::<tpacket3_hdr>().read_unaligned() };
            offset += header.tp_next_offset as usize;
            Some(Packet {
                unix_nanos: i64::from(header.tp_sec) * 1_000_000_000 + i64::from(header.tp_nsec),
                bytes: frame
                    .get(header.tp_net.into()..)?
                    .get(..header.tp_snaplen as usize)?,
                wire_length: header.tp_len as usize,
            })
        })
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        // Else `is_empty` would see this count again, before the kernel reopens the block.
        self.ring.packet_count().store(0, Ordering::Relaxed);
        self.ring
            .status()
            .store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.ring.next = (self.ring.next + 1) % self.ring.blocks;
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if self.blocks > 0 {
            // SAFETY: the mapping is ours, and nothing borrows from it any more.
            let _ = unsafe { munmap(self.memory.as_ptr().cast(), self.blocks * BLOCK_BYTES) };
        }
    }
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
