//! TCPROS: a header each way, then messages that each follow their length.

mod framer;
mod header;
mod search;

pub use framer::{Framed, Framer, Framing, FramingError};
pub use header::{Header, HeaderError, HeaderReader};

fn length_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[cfg(test)]
mod tests;
