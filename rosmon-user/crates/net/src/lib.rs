//! Packets to ordered byte streams with explicit gaps, and to datagrams.
#![forbid(unsafe_code)]

mod connection;
mod datagram;
mod segment;
mod stream;

pub use connection::{Connection, Side};
pub use datagram::{Arrival, Route, UdpReader, datagram_start};
pub use segment::{Flow, Segment};
pub use stream::Chunk;
