//! Data of a fixed size, with the padding that CDR's alignment adds to it.

/// Nothing aligns to more, so padding depends only on an offset's remainder by this.
pub const PHASES: usize = 8;

/// Sizes saturate, and no body is long enough for one that has.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    /// Without padding.
    pub bytes: u64,
    /// By the phase at which it starts. All zero in ROS 1.
    padding: [u32; PHASES],
}

impl Stretch {
    pub fn packed(bytes: u64) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// A number that starts at a multiple of its size.
    pub fn aligned(size: u8) -> Self {
        Self {
            bytes: size.into(),
            padding: std::array::from_fn(|phase| {
                (phase.next_multiple_of(size.into()) - phase) as u32
            }),
        }
    }

    pub fn is_packed(&self) -> bool {
        self.padding == [0; PHASES]
    }

    pub fn padding_at(&self, phase: usize) -> u64 {
        self.padding[phase].into()
    }

    /// Of `times` in a row. The widest number in it aligns all that follows, so each
    /// repetition after the first has the same padding.
    pub fn padding_of_many(&self, phase: usize, times: u32) -> u64 {
        times.checked_sub(1).map_or(0, |more| {
            self.padding_at(phase) + u64::from(more) * self.padding_at(self.phase_after(phase))
        })
    }

    pub fn longest(&self) -> u64 {
        let padding = self.padding.into_iter().max().unwrap_or_default();
        self.bytes.saturating_add(padding.into())
    }

    pub fn then(&self, next: &Self) -> Self {
        Self {
            bytes: self.bytes.saturating_add(next.bytes),
            padding: std::array::from_fn(|phase| {
                self.padding[phase].saturating_add(next.padding[self.phase_after(phase)])
            }),
        }
    }

    pub fn times(&self, times: u32) -> Self {
        Self {
            bytes: self.bytes.saturating_mul(times.into()),
            padding: std::array::from_fn(|phase| {
                u32::try_from(self.padding_of_many(phase, times)).unwrap_or(u32::MAX)
            }),
        }
    }

    fn phase_after(&self, phase: usize) -> usize {
        let end = (self.bytes).wrapping_add(self.padding_at(phase) + phase as u64);
        end as usize % PHASES
    }
}
