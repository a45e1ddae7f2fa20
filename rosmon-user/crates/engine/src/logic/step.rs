//! What goes into a monitor at each step, and what comes out.

use rosmon_event::{Event, Time};
use rosmon_spec::Occasion;

use crate::truth::{Cause, Truth};

/// In a letter for `Monitor::is_unmoved_by`, it stands for every truth.
pub const ANY_TRUTH: Truth = Truth::unknown(Cause::OverBudget);

/// One step's input, indexed as the `Alphabet` is. In a step that the clock
/// causes, every event is false.
#[derive(Clone, Copy)]
pub struct Letter<'a> {
    pub events: &'a [Truth],
    pub tests: &'a [Truth],
    /// Only marked, for an explanation to name.
    pub event: Option<&'a Event<'a>>,
}

/// What is known of the time at which an `initial` event really happened.
#[derive(Clone, Copy)]
pub struct Backdated<'a> {
    /// The comparisons as of then. Those that read another topic are unknown.
    pub tests: &'a [Truth],
    /// For a message or a parameter's value, the steps that may have come after it. `None` for
    /// a registration or a link, since a snapshot gives those in an order that they could have had.
    pub later_steps: Option<&'a [Vec<Truth>]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It counts as `count` violations. A validation, match or state is ruled
    /// only where it has a handler. Any `RESET` has been applied.
    Reached {
        occasion: Occasion,
        time: Time,
        count: u64,
        by_nan: bool,
    },
    /// One of the above may have been reached, but that depends on an unknown.
    Unknown(Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MonitorStatus {
    /// It would behave from here on just as a new monitor does.
    Fresh,
    Running,
    /// An obligation is open.
    Pending,
    /// Its verdict was final, and it takes no more steps.
    Finished,
}

/// Up to 64 steps that the same event causes, in which every truth is plain. A bit of a word stands
/// for a step, and the lowest for the first.
#[derive(Clone, Copy)]
pub struct Stride<'a> {
    pub times: &'a [Time],
    /// The same in all of them.
    pub events: &'a [Truth],
    pub tests: &'a [u64],
    /// Only marked, for an explanation to name.
    pub event: &'a Event<'a>,
}

impl Stride<'_> {
    pub const MAX_STEPS: usize = u64::BITS as usize;

    /// A bit for each of its steps, of which it has one at least.
    #[inline]
    pub fn all(&self) -> u64 {
        u64::MAX >> (Self::MAX_STEPS - self.times.len())
    }
}
