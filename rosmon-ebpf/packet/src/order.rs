//! The words of a packet's control block, which last through a tail call.

use aya_ebpf::programs::SkBuffContext;

/// The verifier allows only a constant `index`.
#[inline(always)]
pub fn word(packet: &SkBuffContext, index: usize) -> u32 {
    // SAFETY: the context is a valid `__sk_buff` for the whole run.
    unsafe { (&raw const (*packet.skb.skb).cb[index]).read_volatile() }
}

#[inline(always)]
pub fn set_word(packet: &SkBuffContext, index: usize, value: u32) {
    // SAFETY: as above. A socket filter may write these words.
    unsafe { (&raw mut (*packet.skb.skb).cb[index]).write_volatile(value) }
}
