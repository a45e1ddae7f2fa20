//! Violations that follow each other closely make one episode, with one alert.

use std::time::Duration;

use super::belief::Belief;
use super::logic::Letter;
use crate::event::Time;

const QUIET: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Episodes {
    pub count: u64,
    /// In the open episode; 0 when there is none.
    violations: u64,
    /// The last violation, or the last time that one may have passed unseen.
    quiet_since: Time,
    /// When the variables were first seen to be good again.
    good_since: Option<Time>,
    /// The last violating step.
    events: Vec<Belief>,
    tests: Vec<Belief>,
}

impl Episodes {
    /// Returns whether it opens an episode.
    pub fn violated(&mut self, time: Time, letter: Letter<'_>) -> bool {
        letter.events.clone_into(&mut self.events);
        letter.tests.clone_into(&mut self.tests);
        self.interrupt(time);
        self.violations += 1;
        let opens = self.violations == 1;
        self.count += u64::from(opens);
        opens
    }

    /// Starts the wait for a recovery over.
    pub fn interrupt(&mut self, time: Time) {
        self.quiet_since = time;
        self.good_since = self.tests.is_empty().then_some(time);
    }

    /// In `sent => charge > 0.2` every battery message holds, however low the
    /// charge. So a step vouches for the variables only if a comparison has
    /// changed, or if the events that failed before now pass.
    pub fn held(&mut self, time: Time, letter: Letter<'_>) {
        if self.violations > 0 && (letter.tests != self.tests || letter.events == self.events) {
            self.good_since.get_or_insert(time);
        }
    }

    /// When the open episode ends, unless something happens first.
    pub fn end(&self) -> Option<Time> {
        let good_since = self.good_since.filter(|_| self.violations > 0)?;
        Some(good_since.max(self.quiet_since + QUIET))
    }

    /// Returns the number of violations in the episode.
    pub fn close(&mut self) -> u64 {
        std::mem::take(&mut self.violations)
    }
}
