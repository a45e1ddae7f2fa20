//! When to say something again that has not been answered.

use std::time::Duration;

use rosmon_event::Time;

/// However often a peer asks, it gets no more answers than this allows.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Retry {
    /// `None` before the first turn.
    last: Option<Time>,
    pause: Duration,
    is_hastened: bool,
}

impl Retry {
    pub fn due(&self) -> Time {
        let pause = if self.is_hastened {
            SHORTEST_PAUSE
        } else {
            self.pause
        };
        self.last.map_or(Time::MIN, |last| last + pause)
    }

    /// Whether it is due. Each turn doubles the pause.
    pub fn take_turn(&mut self, now: Time) -> bool {
        let is_due = self.due() <= now;
        if is_due {
            (self.last, self.is_hastened) = (Some(now), false);
            self.pause = (2 * self.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
        is_due
    }

    /// The next turn comes as soon as it may.
    pub fn hasten(&mut self) {
        self.is_hastened = true;
    }

    /// There has been progress.
    pub fn reset(&mut self) {
        self.pause = FIRST_PAUSE;
    }
}
