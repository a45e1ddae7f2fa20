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

rosmon_packet::object!();
