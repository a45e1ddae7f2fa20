//! Packets to ordered byte streams with explicit gaps.

mod connection;
mod segment;
mod stream;

pub use connection::{Connection, Side};
pub use segment::{Flow, Segment};
pub use stream::Chunk;
