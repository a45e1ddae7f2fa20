//! Reading packets and memory, in ways that old verifiers accept.
#![cfg_attr(target_arch = "bpf", no_std)]

pub mod memory;
pub mod segment;
