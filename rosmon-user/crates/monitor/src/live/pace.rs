//! How long the loop sleeps, and whether a bell may wake it.

use std::time::Duration;

use rosmon_event::Time;

/// Calm records wait this long at most.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);
/// While bells ring faster than twice this, they wake nobody, and the rings are read this often.
const BUSY_PERIOD: Duration = Duration::from_micros(3500);
const MOMENT: Duration = Duration::from_millis(1);

/// How a reading of the rings went.
#[derive(Clone, Copy)]
pub struct Batch {
    /// None up to its time can be left.
    pub is_all_read: bool,
    /// Later ones are.
    pub has_rest: bool,
    pub has_rung: bool,
}

#[derive(Default)]
pub struct Pace {
    rung_at: Time,
    reviewed_at: Time,
    is_busy: bool,
    must_look_again: bool,
}

impl Pace {
    pub fn note(&mut self, batch: Batch, present: Time) {
        self.is_busy = batch.has_rung
            && present <= std::mem::replace(&mut self.rung_at, present) + 2 * BUSY_PERIOD;
        // No second bell rings for a record that was written while the first was unread.
        self.must_look_again |= !batch.is_all_read || batch.has_rung && batch.has_rest;
    }

    /// The next sleep is short, since something may come that rings no bell.
    pub fn look_again(&mut self) {
        self.must_look_again = true;
    }

    /// Whether to review which messages are calm. A busy loop does so seldom, to find its way out.
    pub fn take_review(&mut self, present: Time) -> bool {
        let is_due = !self.is_busy || present >= self.reviewed_at + 8 * BUSY_PERIOD;
        if is_due {
            self.reviewed_at = present;
        }
        is_due
    }

    /// Whether a bell is to end the sleep, and how long that may last.
    pub fn take_sleep(&mut self, due: Time, present: Time) -> (bool, Duration) {
        let longest = match std::mem::take(&mut self.must_look_again) {
            _ if self.is_busy => BUSY_PERIOD,
            true => MOMENT,
            false => LONGEST_SLEEP,
        };
        (!self.is_busy, due.since(present).min(longest))
    }
}
