//! A part of a packet, read a word at a time.

use aya_ebpf::programs::SkBuffContext;
use rosmon_common::cursor::Payload;

pub struct Stretch<'a> {
    packet: &'a SkBuffContext,
    start: u32,
    length: u32,
}

impl<'a> Stretch<'a> {
    #[inline(always)]
    pub fn of(packet: &'a SkBuffContext, start: u32, length: u32) -> Self {
        Self {
            packet,
            start,
            length,
        }
    }
}

impl Payload for Stretch<'_> {
    #[inline(always)]
    fn length(&self) -> u32 {
        self.length
    }

    #[inline(always)]
    fn u32_at(&self, offset: u32) -> Option<u32> {
        if u64::from(offset) + 4 > u64::from(self.length) {
            return None;
        }
        let word = self.packet.load((self.start + offset) as usize);
        word.ok().map(u32::from_le)
    }
}
