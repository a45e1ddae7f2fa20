//! MCAP files.
//!
//! They are read here, not by the `mcap` crate, so that every length is checked
//! before it is used, and a cut chunk gives what it holds.

mod block;
mod chunk;
mod record;
mod stream;
mod summary;

pub(super) use block::load;
pub use record::{MAGIC, Pairs, Record};
pub use stream::Records;
pub(super) use summary::read_contents;
