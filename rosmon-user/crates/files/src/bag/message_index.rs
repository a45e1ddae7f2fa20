//! The index records after a chunk, which repeat each message's connection, time and offset.
//! A plain bag has no checksum, so comparing the two copies is the only way to notice damage.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use rosmon_event::Time;

use super::record::{CONNECTION, Fields, MESSAGE_INDEX, framed, time_from_bits};
use crate::contents::Span;

const ENTRY_BYTES: usize = 12;

/// Sums over a chunk's messages, which do not depend on their order.
#[derive(Clone, Copy, Default)]
pub struct Digest {
    hashes: u64,
    offsets: u64,
    /// Of the chunk's connection records.
    pub connection_bytes: u64,
}

impl Digest {
    pub fn add(&mut self, connection: u32, time: Time, offset: u32) {
        let hash = FixedState::default().hash_one((connection, time));
        self.hashes = self.hashes.wrapping_add(hash);
        self.offsets += u64::from(offset);
    }

    /// rosbag also accepts an offset that points to the connection record before its message.
    pub fn matches(self, index: Self) -> bool {
        let distance = self.offsets.checked_sub(index.offsets);
        self.hashes == index.hashes
            && distance.is_some_and(|it| it == 0 || it == self.connection_bytes)
    }
}

#[derive(Default)]
pub struct MessageIndex {
    pub digest: Digest,
    /// Of messages, by connection.
    pub counts: BTreeMap<u32, u32>,
    pub span: Span,
}

impl MessageIndex {
    /// `None` if the records are malformed.
    pub fn parse(mut records: &[u8]) -> Option<Self> {
        let mut index = Self::default();
        while !records.is_empty() {
            let (header, data) = (Fields(framed(&mut records)?), framed(&mut records)?);
            match header.op()? {
                MESSAGE_INDEX => index.add(header, data)?,
                CONNECTION => {}
                _ => return None,
            }
        }
        Some(index)
    }

    fn add(&mut self, header: Fields<'_>, data: &[u8]) -> Option<()> {
        let (connection, count) = (header.u32("conn")?, header.u32("count")?);
        let (entries, rest) = data.as_chunks::<ENTRY_BYTES>();
        if header.u32("ver")? != 1 || entries.len() != count as usize || !rest.is_empty() {
            return None;
        }
        for &[time @ .., a, b, c, d] in entries {
            let time = time_from_bits(u64::from_le_bytes(time));
            self.digest
                .add(connection, time, u32::from_le_bytes([a, b, c, d]));
            self.span.note(time);
        }
        if count > 0 {
            *self.counts.entry(connection).or_default() += count;
        }
        Some(())
    }
}
