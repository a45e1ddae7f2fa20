//! Linear temporal logic, past and future, with time bounds. docs/dev/semantics.md gives the meaning.
//!
//! A formula is split in two. Its past subformulas become a `circuit`, whose
//! memory is `past`. What is above them becomes a `tree`. Each instance of that
//! leaves a `remainder`, which every step rewrites until it is true or false.

mod circuit;
mod cohorts;
mod descriptions;
mod endings;
mod explain;
mod initial;
mod inspect;
mod margin;
mod marks;
mod names;
mod past;
mod program;
mod progress;
mod remainder;
mod residual;
mod scorekeeper;
mod state;
mod strides;
mod table;
mod tally;
mod tree;
mod unmoved;
mod window;

use std::borrow::Cow;
use std::hash::Hasher;
use std::rc::Rc;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_spec::{Bounds, Occasion, Property};

use self::cohorts::{MAX_COHORTS, MAX_MEMBERS};
use self::explain::{Explainer, PastExplainer};
use self::program::Program;
use self::residual::MAX_OBLIGATIONS;
pub use self::scorekeeper::Scorekeeper;
pub use self::state::Saved;
use self::state::State;
use self::window::MAX_SPANS;
use super::{Alphabet, Backdated, Letter, Monitor, MonitorStatus, SavedMonitors, Stride, Verdict};
use crate::explanation::ExplanationBuilder;
use crate::expression::Test;
use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Truth};
use crate::variables::Variables;

/// In a gap, each waking renews what was to be tidied away. This keeps such wakings apart.
const CLEANUP_DELAY: Duration = Duration::from_secs(1);

pub fn compile(
    property: &Property,
    alphabet: &mut Alphabet,
    variables: &mut Variables,
) -> Result<Box<dyn Monitor>, String> {
    let program = Program::compile(property, alphabet, variables)?;
    Ok(Box::new(LtlMonitor {
        state: State::new(&program),
        program: Rc::new(program),
    }))
}

#[derive(Clone)]
struct LtlMonitor {
    program: Rc<Program>,
    state: State,
}

impl Monitor for LtlMonitor {
    fn step(&mut self, time: Time, letter: Letter<'_>, verdicts: &mut Vec<Verdict>) {
        self.state.step(&self.program, time, letter, verdicts);
    }

    fn step_initial(
        &mut self,
        time: Time,
        letter: Letter<'_>,
        backdated: Backdated<'_>,
        verdicts: &mut Vec<Verdict>,
    ) -> bool {
        initial::step(
            &mut self.state,
            &self.program,
            time,
            (letter, backdated),
            verdicts,
        )
    }

    fn is_unmoved_by(&self, letter: Letter<'_>) -> bool {
        self.program
            .work
            .update(|it| it + self.state.cohorts.0.len());
        unmoved::is_unmoved_by(&self.state, &self.program, letter)
    }

    fn is_silent_under(&self, letter: Letter<'_>) -> bool {
        unmoved::holds_whatever_the_past(&self.program, letter)
            || unmoved::is_unmoved_by(&self.state, &self.program, letter)
    }

    fn foresee(&self, stride: Stride<'_>) -> Option<u64> {
        strides::foresee(&self.state, &self.program, stride)
    }

    fn take_stride(&mut self, stride: Stride<'_>) {
        strides::take(&mut self.state, &self.program, stride);
    }

    fn has_varying_cost(&self) -> bool {
        self.program.tree.as_gate().is_none()
    }

    fn take_work(&self) -> usize {
        self.program.work.take()
    }

    fn recall(&mut self, time: Time, letter: Letter<'_>) {
        self.state.recall(&self.program, time, letter);
    }

    /// Also the end of any other time bound that bears on `status`.
    fn deadline(&self) -> Option<Time> {
        let State {
            cohorts,
            past,
            unsure,
            ..
        } = &self.state;
        // A parameter's instance can be dropped once its windows have emptied.
        let lapse = self.program.has_parameters.then(|| past.lapse()).flatten();
        let cleanup = lapse
            .max(unsure.map(|(end, _)| end))
            .map(|end| end + CLEANUP_DELAY);
        let ends = [
            cohorts.deadline(&self.program.tree),
            cleanup.filter(|end| *end < Time::MAX),
        ];
        ends.into_iter().flatten().min()
    }

    fn deadline_in_gap(&self) -> Option<Time> {
        self.state.cohorts.deadline(&self.program.tree)
    }

    fn expire(&mut self, now: Time, verdicts: &mut Vec<Verdict>) {
        self.state.expire(&self.program, now, verdicts);
    }

    fn next_clock_step(&self) -> Option<Time> {
        self.state
            .past
            .next_alarm()
            .filter(|_| !self.state.is_finished())
    }

    fn next_clock_step_in_gap(&self) -> Option<Time> {
        self.state.past.alarm.filter(|_| !self.state.is_finished())
    }

    fn is_timed(&self) -> bool {
        !self.program.circuit.windows.is_empty() || self.program.tree.is_timed()
    }

    fn has_deadlines(&self) -> bool {
        self.is_timed() && (self.program.verdict_gate.is_none() || self.program.circuit.wakes)
    }

    fn allow_for(&mut self, time: Time, hidden: &[Vec<Truth>], tests: &[Truth], cause: Cause) {
        self.state
            .allow_for(&self.program, time, hidden, tests, cause);
    }

    fn rewind(&mut self) {
        self.state.rewind(&self.program);
    }

    fn status(&self) -> MonitorStatus {
        if self.state.is_finished() {
            MonitorStatus::Finished
        } else if self.state.cohorts.pending().next().is_some() {
            MonitorStatus::Pending
        } else if self.is_fresh_at(Time::MIN) {
            MonitorStatus::Fresh
        } else {
            MonitorStatus::Running
        }
    }

    fn doubt_of_obligation(&self) -> Option<Cause> {
        let pending = self.state.cohorts.pending();
        pending.filter_map(|it| it.remainder.cause_of_doubt()).max()
    }

    fn is_fresh_at(&self, now: Time) -> bool {
        let state = &self.state;
        state.cohorts.0.is_empty()
            && state.starts == Truth::TRUE
            && state.unsure.is_none()
            && state.past.is_blank_at(now)
    }

    fn explain(&self, occasion: Occasion, builder: &mut ExplanationBuilder) {
        let scratch = self.program.scratch.borrow();
        let past = PastExplainer {
            program: &self.program,
            marks: &self.state.marks,
            truths: &scratch.truths,
            builder,
        };
        Explainer { past }.verdict(&scratch.buffers.endings, occasion == Occasion::Validation);
    }

    fn scorekeeper(&self, tests: &[Test]) -> Option<Scorekeeper> {
        Scorekeeper::of(&self.program, tests)
    }

    fn duplicate(&self) -> Box<dyn Monitor> {
        Box::new(self.clone())
    }

    fn save<'a>(&'a self, saved: &mut SavedMonitors<'a>) {
        saved.ltl.push(Cow::Borrowed(&self.state));
    }

    fn restored(
        &self,
        saved: SavedMonitors<'_>,
        index_limits: IndexLimits,
    ) -> Option<Vec<Box<dyn Monitor>>> {
        let restore = |state: Cow<'_, State>| {
            let (program, state) = (Rc::clone(&self.program), state.into_owned());
            state
                .is_sound(&program, index_limits)
                .then(|| Box::new(Self { program, state }) as _)
        };
        saved.ltl.into_iter().map(restore).collect()
    }

    fn hash_state(&self, now: Time, hasher: &mut dyn Hasher) {
        inspect::hash(&self.state, &self.program, now, hasher);
    }

    fn describe_state(&self) -> String {
        inspect::describe(&self.state, &self.program)
    }

    fn memory_bound(&self) -> String {
        let Program {
            circuit,
            tree,
            table,
            repeats,
            ..
        } = &*self.program;
        let counted = |count, noun| {
            (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
        };
        let spans = circuit
            .windows
            .iter()
            .map(|timed| most_spans(timed.bounds))
            .sum();
        let future = match table {
            Some(table) => Some(format!(
                "one instance, over a table of {} states",
                table.states
            )),
            None if tree.as_gate().is_some() => None,
            None if !repeats => Some(format!(
                "one instance of up to {MAX_OBLIGATIONS} obligations"
            )),
            None if tree.is_timed() => Some(format!(
                "one time for each open instance, up to {MAX_MEMBERS}"
            )),
            None => Some(format!(
                "one count for each kind of open instance, up to {MAX_COHORTS}"
            )),
        };
        let parts = [
            counted(circuit.registers.len(), "register"),
            counted(spans, "time span"),
            future,
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            "nothing".to_owned()
        } else {
            parts.join(", ")
        }
    }
}

/// Spans are disjoint, each is `upper - lower` long or more, and all end within `upper` from now.
fn most_spans(bounds: Bounds) -> usize {
    let Some(upper) = bounds.upper.filter(|_| !bounds.lower.is_zero()) else {
        return 1;
    };
    let fitting = upper
        .as_nanos()
        .checked_div(upper.saturating_sub(bounds.lower).as_nanos());
    let fitting = fitting.and_then(|it| usize::try_from(it + 1).ok());
    fitting.map_or(MAX_SPANS, |it| it.min(MAX_SPANS))
}
