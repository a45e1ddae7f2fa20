//! Reading the kernel's memory, or the current process's, with no fear of a bad address.

use core::mem::MaybeUninit;

use aya_ebpf::helpers::generated::bpf_probe_read;

/// `T` must hold integers only.
#[inline(always)]
pub fn read<T: Default>(address: u64) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the destination has that size.
    unsafe { read_into((&raw mut value).cast(), size_of::<T>(), address) }.then_some(value)
}

/// # Safety
/// `into` must have room for `size` bytes.
#[inline(always)]
pub unsafe fn read_into(into: *mut u8, size: usize, address: u64) -> bool {
    // SAFETY: the caller vouches for the destination, and the helper survives a bad source.
    unsafe { bpf_probe_read(into.cast(), size as u32, address as *const _) == 0 }
}

/// `value` modulo `N`, a power of two. Old verifiers follow a mask but not a comparison,
/// which the optimiser would otherwise take as a reason to drop the mask.
#[inline(always)]
pub fn masked<const N: usize>(value: usize) -> usize {
    // SAFETY: a read of a local.
    (unsafe { core::ptr::read_volatile(&value) }) & (N - 1)
}

/// Room on the stack for a value of integers only, whose size is a multiple of eight.
#[repr(C, align(8))]
pub struct Room<T>(MaybeUninit<T>);

impl<T> Room<T> {
    pub const EMPTY: Self = Self(MaybeUninit::uninit());

    /// The compiler would call `memset`, and before Linux 5.10 no program may have both a call
    /// and a tail call. On arm64 that holds until 6.0.
    #[inline(always)]
    pub fn zeroed(&mut self) -> &mut T {
        const { assert!(size_of::<T>().is_multiple_of(8)) };
        let words = self.0.as_mut_ptr().cast::<u64>();
        // SAFETY: the room is aligned and has that many words, and zeros are a valid `T`.
        unsafe {
            (0..size_of::<T>() / 8).for_each(|at| words.add(at).write_volatile(0));
            self.0.assume_init_mut()
        }
    }
}
