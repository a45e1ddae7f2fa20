//! Choosing the kernel's mode for a watched link, as its messages turn out.

use rosmon_common::cursor::MIN_TRIMMED;
use rosmon_common::flow::Mode;

/// Enough to tell most large messages apart, where no field is wanted.
pub const MIN_PREFIX: u32 = 128;
/// After this many small messages in a row, following lengths is not worth its cost.
const SMALL_RUN: u32 = 16;
/// How often the filter may lose its place before the link is copied whole for good.
const MAX_MISTRIMS: u32 = 3;

pub struct Trimming {
    /// `None` where messages are needed whole.
    prefix: Option<u32>,
    mode: Mode,
    /// What the kernel was last told.
    told: Option<Mode>,
    small_run: u32,
    mistrims: u32,
}

/// The mode in which a link starts.
pub fn first_mode(prefix: Option<u32>) -> Mode {
    prefix.map_or(Mode::FULL, |prefix| Mode::prefix(prefix.max(MIN_PREFIX), 0))
}

impl Trimming {
    pub fn new(prefix: Option<u32>) -> Self {
        let prefix = prefix.map(|prefix| prefix.max(MIN_PREFIX));
        Self {
            prefix,
            mode: first_mode(prefix),
            told: None,
            small_run: 0,
            mistrims: 0,
        }
    }

    /// The mode, if the kernel has yet to be told of it.
    pub fn take_change(&mut self) -> Option<Mode> {
        (self.told.replace(self.mode) != Some(self.mode)).then_some(self.mode)
    }

    /// The filter copies bytes that nobody wants, so it needs to be shown a boundary.
    pub fn set_boundary(&mut self, boundary: u32) {
        if self.mode.typical_length != 0 {
            self.mode.landmark = boundary;
        }
    }

    /// How much of a message to wait for. The filter copies small ones whole.
    pub fn wanted(&self) -> usize {
        self.prefix
            .map_or(usize::MAX, |prefix| prefix.max(MIN_TRIMMED) as usize)
    }

    pub fn saw_message(&mut self, length: u32) {
        let Some(prefix) = self.prefix.filter(|_| self.mistrims < MAX_MISTRIMS) else {
            return;
        };
        if length < MIN_TRIMMED {
            self.small_run = self.small_run.saturating_add(1);
            if self.small_run >= SMALL_RUN {
                self.mode = Mode::FULL;
            }
        } else {
            self.small_run = 0;
            if length.abs_diff(self.mode.typical_length) > length / 4 {
                self.mode = Mode::prefix(prefix, length);
            }
        }
    }

    /// A boundary is easiest to find in whole packets.
    pub fn copy_whole_for_now(&mut self) {
        self.mode = Mode::FULL;
    }

    pub fn note_mistrim(&mut self) {
        self.mistrims += 1;
    }

    pub fn widen(&mut self, needed: usize) {
        let wider = u32::try_from(needed)
            .ok()
            .and_then(|needed| needed.checked_mul(2));
        self.prefix = self
            .prefix
            .zip(wider)
            .map(|(prefix, wider)| prefix.max(wider));
        // The next large message sets the new prefix.
        self.mode = Mode::FULL;
    }
}
