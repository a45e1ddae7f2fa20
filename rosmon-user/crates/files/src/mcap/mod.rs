//! MCAP files.
//!
//! They are read here, not by the `mcap` crate, so that every length is checked
//! before it is used, and a cut chunk gives what it holds.

mod block;
mod record;
mod stream;
mod survey;

pub(super) use block::load;
pub use record::{Pairs, Record};
pub use stream::Records;
pub(super) use survey::survey;

pub const MAGIC: &[u8] = b"\x89MCAP0\r\n";
