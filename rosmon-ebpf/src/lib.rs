//! rosmon's kernel programs. They use nothing that Linux 5.4 lacks, but for the
//! `diagnostic` feature, whose log needs 5.8.
#![cfg_attr(target_arch = "bpf", no_std)]
#![expect(
    clippy::needless_borrows_for_generic_args,
    reason = "a copy of each key would overflow the 512-byte stack"
)]

mod datagram;
mod entry;
mod filter;
mod opening;
mod owners;
mod portrait;
mod rtps;
mod udpros;

#[cfg(target_arch = "bpf")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // The verifier refuses an endless loop, so a reachable panic fails the load.
    loop {}
}

// The kernel lends `bpf_probe_read` only to programs under a GPL-compatible licence.
#[cfg(target_arch = "bpf")]
#[unsafe(link_section = "license")]
#[unsafe(no_mangle)]
static LICENSE: [u8; 13] = *b"Dual MIT/GPL\0";
