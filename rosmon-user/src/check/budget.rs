//! A limit on searching that counts work, not time, so that every run gives the same answer.

/// One unit is about one operator evaluated at one step.
const PER_PROPERTY: u64 = 6_000_000;
const PER_FILE: u64 = 60_000_000;

pub struct Budget(u64);

impl Budget {
    /// The share of one property among so many.
    pub fn among(properties: usize) -> Self {
        Self(PER_PROPERTY.min(PER_FILE / properties.max(1) as u64))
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
