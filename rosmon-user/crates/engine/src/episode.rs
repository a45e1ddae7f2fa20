//! Violations that follow each other closely make one episode, with one alert.

use std::time::Duration;

use rosmon_event::Time;
use rosmon_spec::{Occasion, Severity};
use serde::{Deserialize, Serialize};

use crate::logic::Letter;
use crate::truth::Truth;

const QUIET: Duration = Duration::from_secs(1);

/// How a step went that brought no violation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Held,
    /// It met the last open obligation.
    Fulfilled,
    StillOpen,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Episodes {
    /// In the open episode; 0 when there is none.
    violations: u64,
    /// Those that have had their alert in it. Each has a handler of its own to run.
    alerted: Vec<(Occasion, Severity)>,
    /// The last violation, or the last time that one may have passed unseen.
    quiet_since: Time,
    /// When the variables were first seen to be good again.
    good_since: Option<Time>,
    /// The last violating step. With no tests, silence is enough to end the episode.
    events: Vec<Truth>,
    tests: Vec<Truth>,
}

impl Episodes {
    pub fn is_open(&self) -> bool {
        self.violations > 0
    }

    /// The gravest severity in the open episode.
    pub fn worst(&self) -> Option<Severity> {
        self.alerted.iter().map(|(_, severity)| *severity).max()
    }

    /// Returns whether they open an episode.
    pub fn violated(&mut self, time: Time, count: u64, letter: Letter<'_>) -> bool {
        let opens = !self.is_open();
        letter.events.clone_into(&mut self.events);
        letter.tests.clone_into(&mut self.tests);
        self.interrupt(time);
        self.violations = self.violations.saturating_add(count);
        opens
    }

    /// Whether this is the episode's first verdict on such an occasion, or its gravest.
    pub fn is_news(&mut self, occasion: Occasion, severity: Severity) -> bool {
        let is_news = !self.has_alerted(occasion, severity);
        self.alerted.extend(is_news.then_some((occasion, severity)));
        is_news
    }

    pub fn has_alerted(&self, occasion: Occasion, severity: Severity) -> bool {
        (self.alerted.iter()).any(|&(told, as_grave)| told == occasion && as_grave >= severity)
    }

    /// Starts the wait for a recovery over.
    pub fn interrupt(&mut self, time: Time) {
        self.quiet_since = time;
        self.good_since = self.tests.is_empty().then_some(time);
    }

    /// In `sent => charge > 0.2` every battery message holds, however low the
    /// charge. So a step shows the variables to be good only if a comparison has
    /// changed, the events that failed before now pass, or an obligation is met.
    pub fn passed(&mut self, time: Time, letter: Letter<'_>, outcome: Outcome) {
        let is_repeat = outcome == Outcome::Held && letter.events == self.events;
        if letter.tests != self.tests || is_repeat || outcome == Outcome::Fulfilled {
            self.good_since.get_or_insert(time);
        }
    }

    /// The clock has jumped.
    pub fn rewind(&mut self, now: Time) {
        self.quiet_since = now;
        self.good_since = self.good_since.map(|_| now);
    }

    /// The open episode lasts until then, whatever happens.
    pub fn earliest_end(&self) -> Option<Time> {
        self.is_open().then(|| self.quiet_since + QUIET)
    }

    /// When the open episode ends, unless something happens first.
    pub fn end(&self) -> Option<Time> {
        let good_since = self.good_since.filter(|_| self.is_open())?;
        Some(good_since.max(self.quiet_since + QUIET))
    }

    /// Returns the number of violations in the episode.
    pub fn close(&mut self) -> u64 {
        self.alerted.clear();
        std::mem::take(&mut self.violations)
    }
}
