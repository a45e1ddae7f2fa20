//! Choices that look random, and are the same in every run and every version.

/// With no seed it always takes the first choice, which is the plainest.
pub struct Random(Option<u64>);

impl Random {
    pub fn plain() -> Self {
        Self(None)
    }

    pub fn seeded(seed: u64) -> Self {
        Self(Some(seed))
    }

    /// A number below `limit`, or 0.
    pub fn below(&mut self, limit: usize) -> usize {
        let Some(state) = &mut self.0 else {
            return 0;
        };
        // SplitMix64.
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit.max(1) as u64) as usize
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        choices.get(self.below(choices.len()))
    }

    /// All of them, from some starting point.
    pub fn rotated<T>(&mut self, mut choices: Vec<T>) -> Vec<T> {
        let start = self.below(choices.len());
        choices.rotate_left(start);
        choices
    }
}
