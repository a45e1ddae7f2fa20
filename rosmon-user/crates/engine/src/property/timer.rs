//! When the passing of time may change the result of a comparison.

use std::time::Duration;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::comparisons::Comparisons;
use crate::expression::Test;
use crate::logic::Monitor;
use crate::truth::Truth;
use crate::variables::Variables;

const INSTANT: Duration = Duration::from_nanos(1);

/// How a property depends on time. It is fixed once the rule is compiled.
#[derive(Clone, Copy)]
pub struct Timing {
    /// The mere passing of time can change a verdict.
    pub is_timed: bool,
    pub has_clocked_tests: bool,
    /// One of those reads a parameter.
    pub has_own_clocked_tests: bool,
    /// An instance may have to be woken or dropped, even outside an episode.
    pub needs_waking: bool,
}

impl Timing {
    pub fn of(comparisons: &Comparisons, monitor: &dyn Monitor) -> Self {
        let mut clocked = comparisons.tests.iter().filter(|it| it.is_clock_driven());
        let has_clocked_tests = clocked.clone().next().is_some();
        Self {
            is_timed: has_clocked_tests || monitor.is_timed(),
            has_clocked_tests,
            has_own_clocked_tests: clocked.any(Test::reads_parameter),
            needs_waking: comparisons.has_parameters() || monitor.has_deadlines(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Timer {
    /// The earliest time at which a test's result may differ with no event.
    change: Option<Time>,
    /// When to check for that: first an instant before, for a limit that is reached and then passed.
    due: Time,
    /// Each test's result at the last step, or `None` while it warms up.
    known: Vec<Option<Truth>>,
}

impl Timer {
    pub fn new(tests: usize) -> Self {
        Self {
            change: None,
            due: Time::MAX,
            known: vec![None; tests],
        }
    }

    /// Whether one from a checkpoint can be the state of a property with so many tests.
    pub fn is_sound(&self, tests: usize, timing: Timing) -> bool {
        self.known.len() == tests
            && (self.due == Time::MAX || self.change.is_some() && timing.has_clocked_tests)
    }

    pub fn deadline(&self) -> Time {
        self.due
    }

    pub fn stop(&mut self) {
        (self.change, self.due) = (None, Time::MAX);
    }

    /// Makes it fire no later than `time`, if it is running.
    pub fn fire_by(&mut self, time: Time) {
        if self.change.is_some_and(|change| time < change) {
            (self.change, self.due) = (Some(time), time);
        }
    }

    /// The tests have just been run. Returns whether a clock-driven one has changed.
    pub fn restart(&mut self, comparisons: &Comparisons, variables: &Variables) -> bool {
        let mut has_changed = false;
        let results = comparisons.tests.iter().zip(&comparisons.results);
        let results = results.zip(&mut self.known);
        for ((_, &result), known) in results.filter(|((test, _), _)| test.is_clock_driven()) {
            let result = (!result.is_warming_up()).then_some(result);
            has_changed |= std::mem::replace(known, result) != result && result.is_some();
        }
        self.change = comparisons.next_change(variables);
        self.due = self.change.map_or(Time::MAX, |change| change - INSTANT);
        has_changed
    }

    /// If the tests must be run again now, the time to run them at. `age(scan) <= 300ms` fails
    /// only past 300 ms, but is stamped at that deadline, which `is_at_limit` detects.
    pub fn fire(&mut self, now: Time, is_at_limit: impl FnOnce() -> bool) -> Option<Time> {
        let change = self.change.filter(|_| self.due <= now)?;
        if change <= now || is_at_limit() {
            return Some(change.max(now));
        }
        self.due = change;
        None
    }
}
