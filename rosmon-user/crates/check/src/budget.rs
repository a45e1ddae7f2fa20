//! A limit on searching that counts work, not time, so that every run gives the same answer.

use std::hash::{DefaultHasher, Hasher};

/// One unit is about one operator evaluated at one step.
const PER_PROPERTY: u64 = 4_000_000;
const PER_ROUND: u64 = 16_000_000;
const STATE_BYTES_PER_UNIT: usize = 8;

#[derive(PartialEq, PartialOrd)]
pub struct Budget(u64);

impl Budget {
    /// The share of one property among so many.
    pub fn among(properties: usize) -> Self {
        Self(PER_PROPERTY.min(PER_ROUND / properties.max(1) as u64))
    }

    /// Sets one of so many equal parts aside.
    pub fn split_off(&mut self, parts: u64) -> Self {
        let part = self.0 / parts;
        self.0 -= part;
        Self(part)
    }

    /// False once it has run out.
    pub fn spend(&mut self, work: usize) -> bool {
        self.0 = self.0.saturating_sub(work as u64);
        self.0 > 0
    }
}

/// Hashes a monitor's state, and measures its size: a step costs more the more a monitor holds.
#[derive(Default)]
pub struct StateHasher {
    hasher: DefaultHasher,
    bytes: usize,
}

impl StateHasher {
    pub fn work_per_step(&self) -> usize {
        self.bytes / STATE_BYTES_PER_UNIT
    }
}

impl Hasher for StateHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        self.hasher.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}
