//! How much work one property may do, so that none can hold up the others.
//!
//! Work is counted and never timed, and it is earned by the engine's clock. So a replay gives
//! the live verdicts, and a busy host changes none. A unit is about one element of an array visited.

use rosmon_event::Time;

const PER_SECOND: i64 = 10_000_000;
/// So that an ordinary rule stays within its budget at any rate, and while the clock stands still.
const PER_EVENT: usize = 256;
/// For each element that the event brings, so that a few passes over its arrays are free.
const PER_ELEMENT: usize = 4;
/// The most that can be saved up.
const RESERVE: i64 = 10_000_000;

#[derive(Default)]
pub struct Budget {
    /// Of the reserve. The last piece of work may take it beyond that.
    used: i64,
    earned_until: Time,
    /// Ever.
    pub spent: u64,
}

impl Budget {
    pub fn has_room(&mut self, now: Time) -> bool {
        let earlier = std::mem::replace(&mut self.earned_until, now);
        let nanos = now.as_nanos().saturating_sub(earlier.as_nanos()).max(0);
        self.earn(nanos / (1_000_000_000 / PER_SECOND));
        self.used < RESERVE
    }

    pub fn earn_by_event(&mut self, elements: usize) {
        self.earn((PER_EVENT + PER_ELEMENT * elements) as i64);
    }

    fn earn(&mut self, work: i64) {
        self.used = (self.used - work).max(0);
    }

    pub fn spend(&mut self, work: usize) {
        self.used += work as i64;
        self.spent += work as u64;
    }
}
