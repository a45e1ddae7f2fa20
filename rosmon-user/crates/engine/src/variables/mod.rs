//! What is remembered of past events for the expressions that read it.
//!
//! Each slot has a `Source`, which makes a sample of an event, and a `Memory`,
//! which keeps what is needed of the samples. A slot reads only earlier ones,
//! so an event updates them in order.

mod arithmetic;
mod average;
mod deciding;
mod evaluate;
mod explain;
mod fault;
mod frames;
mod held;
mod integral;
mod latest;
mod memory;
mod node;
mod parameters;
mod pose;
mod reading;
mod sampling;
mod saved;
mod sliding;
mod statistics;
mod text;
mod timers;
mod transforms;
mod variable;
mod window;

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;

use rosmon_event::{Event, EventKind, FieldId, FieldPath, Scope, Time, TopicSet, WantedField};
use rosmon_spec::{Channel, EventPattern, Need, Scalar};

pub use self::arithmetic::{compare, distance, holds, number};
pub use self::evaluate::Context;
pub use self::fault::describe_fault;
pub use self::frames::{FrameTree, tree_paths};
pub use self::memory::Memory;
pub use self::node::{
    Aggregation, Array, ArrayCell, MAX_REGISTERS, Node, Register, Selector, mirrored,
};
pub use self::parameters::Moment;
use self::parameters::Parameters;
pub use self::reading::{Reading, Threshold};
pub use self::saved::SavedVariables;
use self::saved::{CheckedVariables, SavedSlot};
pub use self::transforms::Lookup;
pub use self::variable::{Key, Latch, Source, Variable};
pub use self::window::MAX_SAMPLES;
use crate::explanation::ExplanationBuilder;
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

#[derive(Default)]
pub struct Variables {
    all: Vec<Variable>,
    fields: Vec<WantedField>,
    pub parameters: Parameters,
    /// The slots whose samples leave as time passes.
    windows: Vec<Slot>,
    reads_time: bool,
    now: Time,
    /// Counts events, so that a slot can tell whether the present one updated it.
    serial: u64,
    /// Of elements, by comparisons, since `take_visits`.
    visits: Cell<usize>,
}

/// Compiling.
impl Variables {
    pub fn find(&self, key: &Key) -> Option<Slot> {
        self.slots().find(|&slot| self.get(slot).key == *key)
    }

    pub fn add(&mut self, key: Key, name: String, source: Source, memory: Memory) -> Slot {
        let slot = Slot::at(self.all.len() as u32);
        self.reads_time |= memory.reads_time();
        if memory.is_window() {
            self.windows.push(slot);
        }
        let variable = Variable::new(key, name, source, memory, (&self.all, &self.fields));
        self.all.push(variable);
        slot
    }

    pub fn field_for(&mut self, channel: &Channel, path: FieldPath) -> FieldId {
        let same = |it: &WantedField| {
            it.kind == channel.kind && it.topic == channel.subject && it.path == path
        };
        FieldId(self.fields.iter().position(same).unwrap_or_else(|| {
            self.fields.push(WantedField {
                kind: channel.kind,
                topic: channel.subject.clone(),
                path,
                needs_latched_value: true,
            });
            self.fields.len() - 1
        }))
    }

    pub fn note_time_read(&mut self) {
        self.reads_time = true;
    }

    /// The events whose fields it reads.
    pub fn field_patterns(&self, slot: Slot) -> &[Arc<EventPattern>] {
        let variable = self.get(slot);
        if variable.fields.is_empty() {
            &[]
        } else {
            &variable.patterns
        }
    }

    pub fn reads_time(&self) -> bool {
        self.reads_time
    }

    pub fn fields(&self) -> &[WantedField] {
        &self.fields
    }

    /// The events that are counted or timed, or that unset a value, if only for it to be printed.
    pub fn wanted(&self) -> impl Iterator<Item = (EventKind, Option<TopicSet>)> {
        self.all.iter().flat_map(|variable| {
            let is_timed = matches!(variable.source, Source::Events(_));
            let wanted = variable.triggers.wanted();
            wanted.filter(move |(kind, _)| is_timed || *kind == EventKind::DeleteParam)
        })
    }

    /// Whether it stands for something that lasts, as a service's request or response does not.
    pub fn is_state(&self, slot: Slot) -> bool {
        let variable = self.get(slot);
        let is_of_service =
            |it: &Arc<EventPattern>| matches!(it.kind, EventKind::Call | EventKind::Reply);
        variable.memory.is_clock_driven() || !variable.patterns.iter().all(is_of_service)
    }

    /// The events that feed it.
    pub fn event_patterns(&self, slot: Slot) -> Vec<Arc<EventPattern>> {
        self.get(slot).patterns.clone()
    }
}

/// Reading.
impl Variables {
    fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.all.len() as u32).map(Slot::at)
    }

    pub fn get(&self, slot: Slot) -> &Variable {
        &self.all[slot.index()]
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// `if_ill_typed` is the cause for whatever goes wrong in the expression itself.
    pub fn context(&self, if_ill_typed: Cause) -> Context<'_> {
        Context::new(
            &self.all,
            self.parameters.as_slice(),
            self.now,
            if_ill_typed,
        )
    }

    pub fn count_visits(&self, visits: usize) {
        self.visits.update(|earlier| earlier + visits);
    }

    pub fn take_visits(&self) -> usize {
        self.visits.take()
    }

    pub fn read(&self, slot: Slot) -> Reading<'_> {
        self.get(slot).read(slot, self.now)
    }

    pub fn name(&self, slot: Slot) -> &str {
        &self.get(slot).name
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|variable| variable.name.as_str())
    }

    /// Whether it has one value, which an alert can show.
    pub fn is_single(&self, slot: Slot) -> bool {
        !matches!(self.get(slot).memory, Memory::Column(_))
    }

    /// What an alert shows of it.
    pub fn value(&self, slot: Slot) -> Option<Scalar> {
        Scalar::from_value(self.read(slot).shown()?).ok()
    }

    /// Its value, if it has just one and that is known.
    pub fn exact_value(&self, slot: Slot) -> Option<Scalar> {
        let value = self
            .read(slot)
            .exact()
            .ok()
            .filter(|_| self.is_single(slot))?;
        Scalar::from_value(value).ok()
    }

    /// Calls `read` while these variables have these values in place of their own.
    pub fn with_values<T>(
        &mut self,
        values: &[(Slot, Scalar)],
        read: impl FnOnce(&Self) -> T,
    ) -> T {
        let mut own = Vec::new();
        for (slot, value) in values {
            let constant = Memory::latest(Some(value.clone()), None);
            own.push((
                slot,
                std::mem::replace(&mut self.all[slot.index()].memory, constant),
            ));
        }
        let result = read(self);
        for (slot, memory) in own.into_iter().rev() {
            self.all[slot.index()].memory = memory;
        }
        result
    }

    /// Says where its value came from. `is_at_event` is false for a verdict by the clock.
    pub fn explain(&self, slot: Slot, is_at_event: bool, builder: &mut ExplanationBuilder) {
        let is_new = is_at_event && self.was_updated(slot);
        explain::explain(self.get(slot), slot, is_new, self.now, builder);
    }

    /// By the present event.
    pub fn was_updated(&self, slot: Slot) -> bool {
        self.get(slot).updated == self.serial
    }

    /// The field of which it keeps just the latest value, if that is all that an event does to it.
    pub fn plain_field(&self, slot: Slot) -> Option<FieldId> {
        let variable = self.get(slot);
        match (&variable.source, &variable.memory) {
            (Source::Field(field), Memory::Latest(latest)) => {
                (variable.gaps == 0 && !latest.can_expire()).then_some(*field)
            }
            _ => None,
        }
    }

    pub fn are_fed_by(&self, kind: EventKind) -> bool {
        let mut patterns = self.all.iter().flat_map(|variable| &variable.patterns);
        patterns.any(|it| it.kind == kind)
    }

    pub fn affected_by(&self, event: &Event<'_>) -> Vec<Slot> {
        self.slots()
            .filter(|&slot| self.get(slot).triggers.step_for(event).is_some())
            .collect()
    }
}

/// Following events and the clock.
impl Variables {
    /// Silences are measured from here, and windows fill from here.
    pub fn start(&mut self, now: Time) {
        self.now = now;
        self.all
            .iter_mut()
            .for_each(|variable| variable.memory.start(now));
    }

    /// An attach reads the ROS parameters. Until it ends, one that has not been read may be set.
    pub fn await_params(&mut self) {
        for slot in self.slots() {
            let variable = &mut self.all[slot.index()];
            if variable.is_of_params()
                && let Memory::Latest(latest) = &mut variable.memory
            {
                latest.withhold(slot);
            }
        }
    }

    /// Returns the slots of those that turn out not to be set.
    pub fn stop_awaiting_params(&mut self) -> Vec<Slot> {
        let slots = self.slots();
        let is_unset = |slot: &Slot| match &mut self.all[slot.index()].memory {
            Memory::Latest(latest) => latest.release(*slot),
            _ => false,
        };
        slots.filter(is_unset).collect()
    }

    pub fn await_streams(&mut self, slots: impl Iterator<Item = Slot>) {
        slots.for_each(|slot| self.all[slot.index()].is_awaited = true);
    }

    pub fn is_awaited(&self, slot: Slot) -> bool {
        self.get(slot).is_awaited
    }

    /// From now on, the silence of these counts. Says whether there was one.
    pub fn stop_awaiting(&mut self, mut is_due: impl FnMut(Slot, &Variable) -> bool) -> bool {
        let mut has_stopped = false;
        for (slot, variable) in self.slots().zip(&mut self.all) {
            if variable.is_awaited && is_due(slot, variable) {
                (variable.is_awaited, has_stopped) = (false, true);
            }
        }
        has_stopped
    }

    /// The clock has jumped, so earlier times mean nothing.
    pub fn rewind(&mut self, now: Time) {
        self.now = now;
        self.all
            .iter_mut()
            .for_each(|variable| variable.memory.rewind(now));
    }

    #[inline]
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
        for slot in &self.windows {
            self.all[slot.index()].memory.slide(now);
        }
    }

    /// Makes `event` the present one. `slots` are in the order that `affected_by` gives.
    #[inline]
    pub fn update(&mut self, slots: &[Slot], event: &Event<'_>) {
        self.serial += 1;
        for &slot in slots {
            if let (earlier, [variable, ..]) = self.all.split_at_mut(slot.index()) {
                sampling::update(variable, slot, event, earlier, self.now, self.serial);
            }
        }
    }

    /// A value seen during a gap holds for its own step only, since a hidden
    /// message may follow at once.
    pub fn forget_if_hidden(&mut self, slot: Slot) {
        let variable = &mut self.all[slot.index()];
        if variable.gaps > 0 {
            variable.memory.forget();
        }
    }

    pub fn hide(&mut self, scope: &Scope) {
        for variable in self.all.iter_mut().filter(|it| it.is_hidden_by(scope)) {
            variable.gaps += 1;
            variable.memory.forget();
        }
    }

    /// They stay unknown for as long as a hidden event could still matter.
    pub fn reveal(&mut self, scope: &Scope) {
        for variable in self.all.iter_mut().filter(|it| it.is_hidden_by(scope)) {
            variable.gaps -= 1;
            variable.memory.end_gap(self.now);
        }
        for index in 0..self.all.len() {
            if let (earlier, [variable, ..]) = self.all.split_at_mut(index)
                && variable.gaps == 0
                && variable.is_hidden_by(scope)
            {
                transforms::recover(variable, earlier, self.now);
            }
        }
    }

    /// Takes over the variables that are the same in both, but for those that `is_own` events feed.
    pub fn inherit(&mut self, other: &Self, is_own: impl Fn(&EventPattern) -> bool) {
        // What a variable keeps may name a slot.
        if self.all.len() != other.all.len() {
            return;
        }
        self.serial = other.serial;
        for (variable, theirs) in self.all.iter_mut().zip(&other.all) {
            let patterns = &variable.patterns;
            let is_shared = !patterns.is_empty() && !patterns.iter().any(|it| is_own(it));
            if is_shared && variable.key == theirs.key && *patterns == theirs.patterns {
                variable.inherit(theirs);
            }
        }
    }
}

/// Checkpoints.
impl Variables {
    pub fn index_limits(&self) -> IndexLimits {
        IndexLimits {
            slots: self.all.len(),
            parameters: self.parameters.as_slice().len(),
            tests: 0,
        }
    }

    pub fn save(&self) -> SavedVariables<'_> {
        let slots = self.all.iter().map(|variable| SavedSlot {
            memory: Cow::Borrowed(&variable.memory),
            was_ever_updated: variable.updated > 0,
            is_unmatched: variable.is_unmatched,
            failure: Cow::Borrowed(&variable.failure),
            marks: variable.marks.clone(),
        });
        SavedVariables {
            now: self.now,
            slots: slots.collect(),
        }
    }

    /// For each slot, whether it was read and whether it is awaited.
    pub fn save_coverage(&self) -> Vec<(bool, bool)> {
        let slots = self.all.iter();
        slots.map(|it| (it.was_read, it.is_awaited)).collect()
    }

    pub fn resume_coverage(&mut self, saved: &[(bool, bool)]) {
        for (variable, saved) in self.all.iter_mut().zip(saved) {
            (variable.was_read, variable.is_awaited) = *saved;
        }
    }

    /// `shared` is how many of the first slots the saving engine had in common.
    pub fn check<'a>(
        &self,
        mut saved: SavedVariables<'a>,
        shared: usize,
        now: Time,
    ) -> Option<CheckedVariables<'a>> {
        saved.slots.truncate(shared);
        let fits = |(saved, variable): (&mut SavedSlot<'_>, &Variable)| {
            saved
                .memory
                .to_mut()
                .fit(&variable.memory, now, self.index_limits())
        };
        let all_fit =
            saved.slots.len() == shared && saved.slots.iter_mut().zip(&self.all).all(fits);
        all_fit.then_some(CheckedVariables(saved))
    }

    /// What feeds the slots that have been updated.
    pub fn subjects_heard(&self) -> impl Iterator<Item = Need> {
        let heard = self.all.iter().filter(|it| it.updated > 0);
        let direct = heard.filter(|it| it.inputs().is_empty() && it.subjects().count() == 1);
        direct.flat_map(Variable::subjects)
    }

    pub fn resume<'a>(
        &mut self,
        CheckedVariables(saved): CheckedVariables<'_>,
        gaps: impl Iterator<Item = &'a Scope> + Clone,
    ) {
        (self.now, self.serial) = (saved.now, 1);
        let mut slots = saved.slots.into_iter();
        for variable in &mut self.all {
            variable.gaps = gaps
                .clone()
                .filter(|scope| variable.is_hidden_by(scope))
                .count();
            if let Some(saved) = slots.next() {
                (variable.memory, variable.failure) =
                    (saved.memory.into_owned(), saved.failure.into_owned());
                variable.marks = saved.marks;
                (variable.updated, variable.is_unmatched) =
                    (saved.was_ever_updated.into(), saved.is_unmatched);
                variable.was_read = saved.was_ever_updated && variable.failure().is_empty();
            } else {
                variable.memory.start_unseen(self.now);
            }
        }
    }
}
