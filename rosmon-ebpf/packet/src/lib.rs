//! Reading packets and memory, in ways that old verifiers accept.
#![cfg_attr(target_arch = "bpf", no_std)]

pub mod bell;
pub mod memory;
pub mod order;
pub mod segment;
pub mod stretch;

/// What every eBPF object must have.
#[macro_export]
macro_rules! object {
    () => {
        #[cfg(target_arch = "bpf")]
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! {
            // The verifier refuses an endless loop, so a reachable panic fails the load.
            loop {}
        }

        // The kernel lends some helpers only to programs under a GPL-compatible licence.
        #[cfg(target_arch = "bpf")]
        #[unsafe(link_section = "license")]
        #[unsafe(no_mangle)]
        static LICENSE: [u8; 13] = *b"Dual MIT/GPL\0";
    };
}
