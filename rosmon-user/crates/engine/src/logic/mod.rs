//! The logics. Each compiles a rule to a monitor, which reads letters and gives
//! rulings, which hang on no node, topic or parameter.

mod ltl;
pub(super) mod words;

use std::hash::Hasher;
use std::sync::Arc;

use rosmon_event::{Event, Time};
use rosmon_spec::{Comparison, EventPattern, Occasion, Property, Rule};
use serde::{Deserialize, Serialize};

use super::belief::{Belief, Cause};
use super::checkpoint::Extent;
use super::explanation::Story;
use super::expression::Test;
use super::variables::Variables;

/// In a letter for `Monitor::is_unmoved_by`, it stands for every truth.
pub const ANY_TRUTH: Belief = Belief::unknown(Cause::OverBudget);

/// What a monitor reads at each step.
#[derive(Default)]
pub struct Alphabet {
    pub events: Vec<Arc<EventPattern>>,
    pub tests: Vec<Test>,
}

/// One step's input, indexed as the `Alphabet` is. In a step that the clock
/// causes, every event is false.
#[derive(Clone, Copy)]
pub struct Letter<'a> {
    pub events: &'a [Belief],
    pub tests: &'a [Belief],
    /// Only marked, for an explanation to name.
    pub event: Option<&'a Event<'a>>,
}

/// What is known of the time at which an `initial` event really happened.
#[derive(Clone, Copy)]
pub struct Backdated<'a> {
    /// The comparisons as of then. Those that read another topic are unknown.
    pub tests: &'a [Belief],
    /// The steps that may have come between then and the attach.
    pub later_steps: &'a [Vec<Belief>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It counts as `count` violations. A validation, match or state is ruled
    /// only where it has a handler. Any `RESET` has been applied.
    Reached {
        occasion: Occasion,
        time: Time,
        count: u64,
        by_nan: bool,
    },
    /// One of the above may have been reached, but that hangs on an unknown.
    Unknown(Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It would behave from here on just as a new monitor does.
    Fresh,
    Running,
    /// An obligation is open.
    Pending,
    /// Its verdict was final, and it takes no more steps.
    Finished,
}

/// The states of one rule's monitors, in a checkpoint. Each logic fills only its own part.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedMonitors<'a> {
    ltl: ltl::Saved<'a>,
    words: words::Saved,
}

/// Times given to a monitor never decrease, but across `rewind`.
pub trait Monitor {
    /// Deadlines before `time` have been expired. No ruling means that nothing went wrong.
    fn step(&mut self, time: Time, letter: Letter<'_>, rulings: &mut Vec<Ruling>);

    /// A step for a latched message or a snapshot's event, which happened at an unknown earlier
    /// time. It must bring no violation that depends on that time. False if it went unjudged.
    fn step_initial(
        &mut self,
        time: Time,
        letter: Letter<'_>,
        backdated: Backdated<'_>,
        rulings: &mut Vec<Ruling>,
    ) -> bool;

    /// Whether such a step, at any time, surely brings no ruling and changes no later one.
    fn is_unmoved_by(&self, letter: Letter<'_>) -> bool;

    /// Whether a step can cost more than the size of the rule accounts for.
    fn has_varying_cost(&self) -> bool;

    /// What all of its rule's monitors have done since the last call, in the units of a `Budget`.
    fn take_work(&self) -> usize;

    /// Takes in, without judging it or starting an obligation, a step that is told again after a gap.
    fn recall(&mut self, time: Time, letter: Letter<'_>);

    /// The earliest time at which an obligation fails unless a step comes by then.
    fn deadline(&self) -> Option<Time>;

    /// The same while a gap hides steps, when a waking just to tidy up would call for the next, for ever.
    fn deadline_in_gap(&self) -> Option<Time> {
        self.deadline()
    }

    /// No step up to and including `now` is still to come.
    fn expire(&mut self, now: Time, rulings: &mut Vec<Ruling>);

    /// When the clock must next cause a step, because a `for` has lasted long enough.
    fn next_clock_step(&self) -> Option<Time>;

    /// The same while a gap hides steps, and puts off those that could settle nothing.
    fn next_clock_step_in_gap(&self) -> Option<Time> {
        self.next_clock_step()
    }

    /// Whether the mere passing of time can change a verdict.
    fn is_timed(&self) -> bool;

    /// False if, in a property without parameters, it never has a deadline or a clock step.
    fn has_deadlines(&self) -> bool {
        self.is_timed()
    }

    /// Any number of the `hidden` steps, each with these `tests`, may have come
    /// unseen since the last call of any kind, up to `time`. In a gap it is called
    /// at both ends, and before and after each `step` and `expire`. For
    /// `Cause::BeforeAttach` it is the first call, and reaches back for ever.
    fn allow_for(&mut self, time: Time, hidden: &[Vec<Belief>], tests: &[Belief], cause: Cause);

    /// The clock has jumped back: forgets all that is timed, without a ruling.
    fn rewind(&mut self);

    fn standing(&self) -> Standing;

    /// Why an open obligation may not be owed at all, or may have failed already.
    fn doubt_of_obligation(&self) -> Option<Cause> {
        None
    }

    /// Whether it is `Fresh` but for what has lapsed by `now`.
    fn is_fresh_at(&self, _now: Time) -> bool {
        self.standing() == Standing::Fresh
    }

    /// Tells what led to a ruling, before any monitor of its rule is called on to change again.
    fn explain(&self, occasion: Occasion, story: &mut Story);

    /// Cheap: the compiled rule is shared.
    fn duplicate(&self) -> Box<dyn Monitor>;

    /// Adds its state to those of its rule's other monitors.
    fn save<'a>(&'a self, saved: &mut SavedMonitors<'a>);

    /// A monitor of its rule for each state. `None` if one is not a state that it can be in.
    fn restored(&self, saved: SavedMonitors<'_>, extent: Extent) -> Option<Vec<Box<dyn Monitor>>>;

    /// Monitors of one rule that hash alike behave alike, with times taken relative to `now`.
    fn hash_state(&self, now: Time, hasher: &mut dyn Hasher);

    /// The state in a few words, for a drawing.
    fn describe_state(&self) -> String;

    /// The most that one monitor can come to hold, in a few words.
    fn memory_bound(&self) -> String;
}

/// An error says which limit the rule is past.
pub fn compile(
    property: &Property,
    variables: &mut Variables,
) -> Result<(Box<dyn Monitor>, Alphabet), String> {
    variables.begin_property(property);
    let mut alphabet = Alphabet::default();
    let monitor = match &property.rule {
        Rule::Words(rule) => words::compile(rule, &property.handlers, &mut alphabet, variables)?,
        _ => ltl::compile(property, &mut alphabet, variables)?,
    };
    Ok((monitor, alphabet))
}

impl Alphabet {
    /// The pattern's index in a letter's `events`.
    pub fn event(&mut self, pattern: &Arc<EventPattern>) -> usize {
        self.events
            .iter()
            .position(|known| known == pattern)
            .unwrap_or_else(|| {
                self.events.push(Arc::clone(pattern));
                self.events.len() - 1
            })
    }

    /// The comparison's index in a letter's `tests`.
    pub fn test(&mut self, comparison: &Arc<Comparison>, variables: &mut Variables) -> usize {
        self.tests
            .iter()
            .position(|known| known.source == *comparison)
            .unwrap_or_else(|| {
                self.tests.push(Test::compile(comparison, variables));
                self.tests.len() - 1
            })
    }
}
