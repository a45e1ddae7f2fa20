//! What the kernel programs and userspace share: the layout of their maps, and
//! the filter's decisions as pure functions, so that they are tested on the host.
#![cfg_attr(not(test), no_std)]

pub mod batch;
pub mod cursor;
pub mod datagram;
pub mod first_bytes;
pub mod flow;
pub mod gate;
pub mod opening;
pub mod owners;
pub mod portrait;
pub mod probe;
pub mod rtps;
pub mod shortcut;
pub mod sieve;

#[cfg(feature = "user")]
mod plain_data {
    use crate::{
        batch, datagram, first_bytes, flow, gate, opening, owners, portrait, probe, rtps, shortcut,
        sieve,
    };

    macro_rules! plain_data {
        ($($kind:ty),*) => {$(
            // SAFETY: `repr(C)`, integers only, and no padding.
            unsafe impl aya::Pod for $kind {}
            // SAFETY: the same.
            unsafe impl bytemuck::Zeroable for $kind {}
            // SAFETY: the same.
            unsafe impl bytemuck::Pod for $kind {}
        )*};
    }

    plain_data!(
        batch::PacketRecord,
        batch::RingState,
        datagram::Inbox,
        first_bytes::FirstBytes,
        flow::FlowKey,
        flow::Mode,
        flow::Excerpt,
        gate::Dropped,
        gate::Field,
        gate::Half,
        gate::Lease,
        opening::TopicKey,
        owners::Listener,
        owners::Home,
        owners::Opener,
        owners::Outgoing,
        portrait::Portrait,
        portrait::ProgramLayout,
        portrait::PidLayout,
        portrait::Window,
        probe::Change,
        probe::Record,
        probe::Scope,
        rtps::WriterKey,
        rtps::WriterMode,
        shortcut::Bucket,
        sieve::Sieve
    );
}
