//! Keeps glibc from holding on to the memory that an attach needed for a moment.
#![allow(
    unsafe_code,
    reason = "the allocator's settings have no safe interface"
)]

/// Otherwise each short-lived thread leaves a heap of its own behind. It comes before the first thread.
pub fn use_one_arena() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

pub fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it releases only memory that has been freed.
    unsafe {
        libc::malloc_trim(0)
    };
}
