//! XML-RPC calls to the master and to nodes.

pub mod channel;
mod conflicts;
pub mod master;
pub mod node;
mod pending_owners;
mod relays;
pub mod report;
pub mod tracked;
