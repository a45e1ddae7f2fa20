//! What is remembered of past events for the expressions that read it.
//!
//! Each slot has a `Source`, which makes a sample of an event, and a `Memory`,
//! which keeps what is needed of the samples. A slot reads only earlier ones,
//! so an event updates them in order.

mod explain;
mod latest;
mod memory;
mod parameters;
mod saved;
mod slots;
mod timers;
mod window;

use std::cell::Cell;
use std::sync::Arc;

pub use memory::{Memory, Reading, Threshold};
pub use parameters::{Moment, Parameter, ParameterSlot};
use rosmon_event::{Event, EventKind, FieldId, FieldPath, Scope, Time, TopicSet, WantedField};
use rosmon_spec::{Channel, EventPattern, Scalar};
pub use saved::SavedVariables;
use serde::{Deserialize, Serialize};
pub use slots::{Held, Key, Source};
pub use window::MAX_SAMPLES;

use super::belief::Cause;
use super::expression::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u32);

impl Slot {
    pub fn at(index: u32) -> Self {
        Self(index)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub struct Variables {
    held: Vec<Held>,
    fields: Vec<WantedField>,
    parameters: Vec<Parameter>,
    /// Of the property that is being compiled.
    frame_parameters: Vec<String>,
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
        self.slots().find(|&slot| self.held(slot).key == *key)
    }

    pub fn add(&mut self, key: Key, name: String, source: Source, memory: Memory) -> Slot {
        let slot = Slot(self.held.len() as u32);
        self.reads_time |= memory.reads_time();
        if matches!(memory, Memory::Count(_) | Memory::Average(_)) {
            self.windows.push(slot);
        }
        self.held.push(Held::new(key, name, source, memory, self));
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
        let held = self.held(slot);
        if held.fields.is_empty() {
            &[]
        } else {
            &held.patterns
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
        self.held.iter().flat_map(|held| {
            let is_timed = matches!(held.source, Source::Events(_));
            let wanted = held.triggers.wanted();
            wanted.filter(move |(kind, _)| is_timed || *kind == EventKind::DeleteParam)
        })
    }

    /// Whether it stands for something that lasts, as a service's request or response does not.
    pub fn is_state(&self, slot: Slot) -> bool {
        let held = self.held(slot);
        let is_of_service =
            |it: &Arc<EventPattern>| matches!(it.kind, EventKind::Call | EventKind::Reply);
        held.memory.is_clock_driven() || !held.patterns.iter().all(is_of_service)
    }

    /// The events that feed it.
    pub fn event_patterns(&self, slot: Slot) -> Vec<Arc<EventPattern>> {
        self.held(slot).patterns.clone()
    }
}

/// Reading.
impl Variables {
    fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.held.len() as u32).map(Slot)
    }

    pub fn held(&self, slot: Slot) -> &Held {
        &self.held[slot.index()]
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// `if_ill_typed` is the cause for whatever goes wrong in the expression itself.
    pub fn context(&self, if_ill_typed: Cause) -> Context<'_> {
        Context::new(&self.held, &self.parameters, self.now, if_ill_typed)
    }

    pub fn count_visits(&self, visits: usize) {
        self.visits.update(|earlier| earlier + visits);
    }

    pub fn take_visits(&self) -> usize {
        self.visits.take()
    }

    pub fn read(&self, slot: Slot) -> Reading<'_> {
        self.held(slot).read(slot, self.now)
    }

    pub fn name(&self, slot: Slot) -> &str {
        &self.held(slot).name
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.held.iter().map(|held| held.name.as_str())
    }

    /// Whether it has one value, which an alert can show.
    pub fn is_single(&self, slot: Slot) -> bool {
        !matches!(self.held(slot).memory, Memory::Column(_))
    }

    /// What an alert shows of it.
    pub fn value(&self, slot: Slot) -> Option<Scalar> {
        Scalar::from_value(self.read(slot).shown()?).ok()
    }

    /// By the present event.
    pub fn was_updated(&self, slot: Slot) -> bool {
        self.held(slot).updated == self.serial
    }

    pub fn are_fed_by(&self, kind: EventKind) -> bool {
        let mut patterns = self.held.iter().flat_map(|held| &held.patterns);
        patterns.any(|it| it.kind == kind)
    }

    pub fn affected_by(&self, event: &Event<'_>) -> Vec<Slot> {
        self.slots()
            .filter(|&slot| self.held(slot).triggers.step_for(event).is_some())
            .collect()
    }
}

/// Following events and the clock.
impl Variables {
    /// Silences are measured from here, and windows fill from here.
    pub fn start(&mut self, now: Time) {
        self.now = now;
        self.held.iter_mut().for_each(|held| held.memory.start(now));
    }

    /// An attach reads the ROS parameters. Until it ends, one that has not been told may be set.
    pub fn await_params(&mut self) {
        for slot in self.slots() {
            let held = &mut self.held[slot.index()];
            if held.is_of_params()
                && let Memory::Latest(latest) = &mut held.memory
            {
                latest.withhold(slot);
            }
        }
    }

    /// Returns the slots of those that turn out not to be set.
    pub fn stop_awaiting_params(&mut self) -> Vec<Slot> {
        let slots = self.slots();
        let is_unset = |slot: &Slot| match &mut self.held[slot.index()].memory {
            Memory::Latest(latest) => latest.release(*slot),
            _ => false,
        };
        slots.filter(is_unset).collect()
    }

    pub fn await_streams(&mut self, slots: impl Iterator<Item = Slot>) {
        slots.for_each(|slot| self.held[slot.index()].is_awaited = true);
    }

    pub fn is_awaited(&self, slot: Slot) -> bool {
        self.held(slot).is_awaited
    }

    /// From now on, the silence of these counts. Says whether there was one.
    pub fn stop_awaiting(&mut self, mut is_due: impl FnMut(Slot, &Held) -> bool) -> bool {
        let mut has_stopped = false;
        for (slot, held) in self.slots().zip(&mut self.held) {
            if held.is_awaited && is_due(slot, held) {
                (held.is_awaited, has_stopped) = (false, true);
            }
        }
        has_stopped
    }

    /// The clock has jumped, so earlier times mean nothing.
    pub fn rewind(&mut self, now: Time) {
        self.now = now;
        self.held
            .iter_mut()
            .for_each(|held| held.memory.rewind(now));
    }

    #[inline]
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
        for slot in &self.windows {
            self.held[slot.index()].memory.slide(now);
        }
    }

    /// Makes `event` the present one. `slots` are in the order that `affected_by` gives.
    pub fn update(&mut self, slots: &[Slot], event: &Event<'_>) {
        self.serial += 1;
        for &slot in slots {
            if let (earlier, [held, ..]) = self.held.split_at_mut(slot.index()) {
                held.update(slot, event, earlier, self.now, self.serial);
            }
        }
    }

    /// A value seen during a gap holds for its own step only, since a hidden
    /// message may follow at once.
    pub fn forget_if_hidden(&mut self, slot: Slot) {
        let held = &mut self.held[slot.index()];
        if held.gaps > 0 {
            held.memory.forget();
        }
    }

    pub fn hide(&mut self, scope: &Scope) {
        for held in self.held.iter_mut().filter(|it| it.is_hidden_by(scope)) {
            held.gaps += 1;
            held.memory.forget();
        }
    }

    /// They stay unknown for as long as a hidden event could still matter.
    pub fn reveal(&mut self, scope: &Scope) {
        for held in self.held.iter_mut().filter(|it| it.is_hidden_by(scope)) {
            held.gaps -= 1;
            held.memory.end_gap(self.now);
        }
    }
}
