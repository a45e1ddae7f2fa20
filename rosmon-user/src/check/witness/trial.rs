//! A trace being tried on the real engine.

use std::time::Duration;

use super::stimulus::Stimulus;
use crate::engine::{Belief, Compiled, Engine, News};
use crate::event::Time;
use crate::source::jsonl::JsonLines;

/// A stimulus, so long after the one before.
pub type Move<'a> = (Duration, &'a Stimulus);

pub struct Trial {
    pub engine: Engine,
    pub now: Time,
    pub is_violated: bool,
    pub has_met_nan: bool,
}

/// The first line is at `start`, whatever its delay.
pub fn timed<'a>(moves: &[Move<'a>], start: Time) -> Vec<(Time, &'a Stimulus)> {
    let mut now = start;
    let stamp = |(index, &(delay, stimulus)): (usize, &Move<'a>)| {
        now = if index == 0 { start } else { now + delay };
        (now, stimulus)
    };
    moves.iter().enumerate().map(stamp).collect()
}

impl Trial {
    pub fn new(compiled: &Compiled<'_>) -> Self {
        Self {
            engine: compiled.engine(),
            now: Time::default(),
            is_violated: false,
            has_met_nan: false,
        }
    }

    /// Stops at the first violation, and says how many lines it read.
    pub fn feed(&mut self, lines: &[(Time, &Stimulus)]) -> usize {
        let text: String = lines
            .iter()
            .map(|(time, stimulus)| stimulus.line(*time) + "\n")
            .collect();
        let mut reader = JsonLines::new(text.as_bytes(), self.engine.demand().clone());
        for (count, (time, _)) in (1..).zip(lines) {
            // Reading from memory can't fail.
            let _ = reader.read_line(&mut self.engine);
            self.now = *time;
            self.has_met_nan |= self.engine.comparison_results().any(|it| it == Belief::NAN);
            self.is_violated |= self
                .engine
                .take_notices()
                .iter()
                .any(|it| matches!(it.news, News::Violation(_)));
            if self.is_violated {
                return count;
            }
        }
        lines.len()
    }
}
