//! The interface between the engine and a logic.

use std::hash::Hasher;

use rosmon_event::Time;
use rosmon_spec::Occasion;
use serde::{Deserialize, Serialize};

use super::step::{Backdated, Letter, MonitorStatus, Stride, Verdict};
use super::{ltl, words};
use crate::explanation::ExplanationBuilder;
use crate::expression::Test;
use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Truth};

/// The states of one rule's monitors, in a checkpoint. Each logic fills only its own part.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedMonitors<'a> {
    pub(super) ltl: ltl::Saved<'a>,
    pub(super) words: words::Saved,
}

/// All that a logic must implement. The engine keeps one monitor for each instance of a property.
///
/// A monitor sees only letters and times: the truths of the events and comparisons that its
/// `compile` has added to the `Alphabet`. Times never decrease, but across `rewind`. It must:
///
/// - give `Verdict::Reached` only if the verdict holds however the unknowns turn out, be they in a
///   letter or among the steps of `allow_for`, and give `Verdict::Unknown` if it may hold;
/// - act the same for the same calls, also after `duplicate`, or `save` and `restored`;
/// - bound its memory and the work of a step, and rule `Cause::TooMuchState` past the bound.
///
/// The methods on time have defaults, which suit a logic without time bounds.
pub trait Monitor {
    /// Deadlines before `time` have been expired. No verdict means that nothing went wrong.
    fn step(&mut self, time: Time, letter: Letter<'_>, verdicts: &mut Vec<Verdict>);

    /// A step for a latched message or a snapshot's event, which happened at an unknown earlier
    /// time. It must bring no violation that depends on that time. False if it went unjudged.
    fn step_initial(
        &mut self,
        time: Time,
        letter: Letter<'_>,
        backdated: Backdated<'_>,
        verdicts: &mut Vec<Verdict>,
    ) -> bool;

    /// Whether such a step, at any time, surely brings no verdict and changes no later one.
    fn is_unmoved_by(&self, letter: Letter<'_>) -> bool;

    /// Whether any number of such steps surely bring no verdict, and set no deadline.
    fn is_silent_under(&self, letter: Letter<'_>) -> bool {
        self.is_unmoved_by(letter)
    }

    /// The steps that would each be one violation, while the others bring no verdict. `None` if it
    /// can't take them in bulk. Nothing changes but what `take_stride` needs.
    fn foresee(&self, _stride: Stride<'_>) -> Option<u64> {
        None
    }

    /// Takes the steps that it has just foreseen, or only the first of them, and gives no verdict.
    fn take_stride(&mut self, _stride: Stride<'_>) {}

    /// Whether a step can cost more than the size of the rule accounts for.
    fn has_varying_cost(&self) -> bool;

    /// What all of its rule's monitors have done since the last call, in the units of a `Budget`.
    fn take_work(&self) -> usize;

    /// Takes in, without judging it or starting an obligation, a step that is repeated after a gap.
    fn recall(&mut self, time: Time, letter: Letter<'_>);

    /// The earliest time at which an obligation fails unless a step comes by then.
    fn deadline(&self) -> Option<Time> {
        None
    }

    /// The same in a gap. It leaves out wakings that only free memory, since each would cause another.
    fn deadline_in_gap(&self) -> Option<Time> {
        self.deadline()
    }

    /// No step up to and including `now` is still to come.
    fn expire(&mut self, _now: Time, _rulings: &mut Vec<Verdict>) {}

    /// When the clock must next cause a step, because a `for` has lasted long enough.
    fn next_clock_step(&self) -> Option<Time> {
        None
    }

    /// The same in a gap. It leaves out the steps that could decide nothing there.
    fn next_clock_step_in_gap(&self) -> Option<Time> {
        self.next_clock_step()
    }

    /// Whether the mere passing of time can change a verdict.
    fn is_timed(&self) -> bool {
        false
    }

    /// False if, in a property without parameters, it never has a deadline or a clock step.
    fn has_deadlines(&self) -> bool {
        self.is_timed()
    }

    /// Any number of the `hidden` steps, each with these `tests`, may have come
    /// unseen since the last call of any kind, up to `time`. In a gap it is called
    /// at both ends, and before and after each `step` and `expire`. For
    /// `Cause::BeforeAttach` it is the first call, and reaches back for ever.
    fn allow_for(&mut self, time: Time, hidden: &[Vec<Truth>], tests: &[Truth], cause: Cause);

    /// The clock has jumped back: forgets all that is timed, without a verdict.
    fn rewind(&mut self) {}

    fn status(&self) -> MonitorStatus;

    /// Why an open obligation may not be owed at all, or may have failed already.
    fn doubt_of_obligation(&self) -> Option<Cause> {
        None
    }

    /// Whether it is `Fresh` but for what has lapsed by `now`.
    fn is_fresh_at(&self, _now: Time) -> bool {
        self.status() == MonitorStatus::Fresh
    }

    /// Says what led to a verdict. It must be called before any monitor of its rule takes another step.
    fn explain(&self, occasion: Occasion, builder: &mut ExplanationBuilder);

    /// For all the monitors of its rule, which reads these tests.
    fn scorekeeper(&self, _tests: &[Test]) -> Option<ltl::Scorekeeper> {
        None
    }

    /// Cheap: the compiled rule is shared.
    fn duplicate(&self) -> Box<dyn Monitor>;

    /// Adds its state to those of its rule's other monitors.
    fn save<'a>(&'a self, saved: &mut SavedMonitors<'a>);

    /// A monitor of its rule for each state. `None` if one is not a state that it can be in.
    fn restored(
        &self,
        saved: SavedMonitors<'_>,
        index_limits: IndexLimits,
    ) -> Option<Vec<Box<dyn Monitor>>>;

    /// Monitors of one rule that hash alike behave alike, with times taken relative to `now`.
    fn hash_state(&self, now: Time, hasher: &mut dyn Hasher);

    /// The state in a few words, for a drawing.
    fn describe_state(&self) -> String;

    /// The most that one monitor can come to hold, in a few words.
    fn memory_bound(&self) -> String;
}
