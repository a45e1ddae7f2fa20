//! A property's instances, one for each combination of its parameters' values.
//!
//! An event steps the instances that agree with the values it carries. An instance
//! that binds only some parameters gives no verdicts: it stands for all values not
//! yet seen, and a new instance starts as a copy of the fullest one that it extends.
//! A property with no parameters has only the first, which binds nothing.

mod changes;
mod index;
mod instance;
mod memory_limit;
mod resting;
mod saved;
mod schedule;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Index, IndexMut};

use rosmon_event::Time;
use rosmon_spec::Scalar;

use self::changes::Changes;
pub use self::changes::MIN_INSTANCES_TO_SKIP;
use self::index::BindingIndex;
pub use self::instance::{Instance, InstanceId};
pub use self::memory_limit::{MemoryShare, limit_instance_memory};
use self::resting::{MAX_RESTING, Resting};
use self::saved::SavedInstance;
pub use self::saved::{SavedInstances, SavedReplays};
use self::schedule::Schedule;
use crate::binding::{Binding, Mask};
use crate::first_values::Replay;
use crate::index_limits::IndexLimits;
use crate::logic::{Monitor, MonitorStatus, SavedMonitors};
use crate::truth::Truth;

pub const MAX_INSTANCES: usize = 100_000;
/// Of one instance's values together, for they come from the wire.
const MAX_BINDING_BYTES: usize = 4096;
const IS_ALIVE: &str = "an id is not kept once its instance is dropped";

pub struct Instances {
    all: Vec<Option<Instance>>,
    /// The lowest is filled first, so that ids, and with them the order of alerts, follow from `all` alone.
    vacant: BinaryHeap<Reverse<usize>>,
    /// An instance has been dropped, and its marks with it.
    pub has_forgotten: bool,
    parameters: usize,
    index: BindingIndex,
    resting: Resting,
    schedule: Schedule,
    pub changes: Changes,
    memory: MemoryShare,
    /// A buffer, kept so that a step allocates nothing.
    agreeing: Vec<InstanceId>,
}

impl Instances {
    /// `event_masks` are the sets of parameters that events bind.
    pub fn new(monitor: Box<dyn Monitor>, parameters: usize, event_masks: Vec<Mask>) -> Self {
        let mut instances = Self::empty(parameters, event_masks);
        instances.insert(Binding::default(), monitor);
        instances
    }

    fn empty(parameters: usize, event_masks: Vec<Mask>) -> Self {
        Self {
            all: Vec::new(),
            vacant: BinaryHeap::new(),
            has_forgotten: false,
            parameters,
            index: BindingIndex::new(event_masks),
            resting: Resting::default(),
            schedule: Schedule::default(),
            changes: Changes::default(),
            memory: MemoryShare::default(),
            agreeing: Vec::new(),
        }
    }

    /// Drops all but the first, which gets this monitor and keeps its episode.
    pub fn start_over(&mut self, monitor: Box<dyn Monitor>) {
        let episodes = std::mem::take(&mut self[InstanceId::FIRST].episodes);
        let event_masks = std::mem::take(&mut self.index.event_masks);
        *self = Self::new(monitor, self.parameters, event_masks);
        (self[InstanceId::FIRST].episodes, self.has_forgotten) = (episodes, true);
    }

    pub fn count(&self) -> usize {
        self.index.count()
    }

    pub fn ids(&self) -> impl Iterator<Item = InstanceId> {
        (0..self.all.len())
            .map(InstanceId)
            .filter(|&id| self.contains(id))
    }

    /// Those that give verdicts.
    pub fn judged(&self) -> impl Iterator<Item = &Instance> {
        (self.ids().filter(|&id| self.gives_verdicts(id))).map(|id| &self[id])
    }

    /// One that takes no steps does not count.
    pub fn contains(&self, id: InstanceId) -> bool {
        self.all[id.0].is_some() && (self.resting.since(id).is_none() || self.has_partial_events())
    }

    #[inline]
    pub fn gives_verdicts(&self, id: InstanceId) -> bool {
        self[id].binding.mask == self.index.instance_masks[0]
    }

    /// Whether some event steps instances without naming them.
    pub fn has_partial_events(&self) -> bool {
        (self.index.event_masks.iter()).any(|mask| *mask != self.index.instance_masks[0])
    }

    /// Whether an instance can have values that no one event carried, as from `$n.register` and `$t.send`.
    pub fn combines_values(&self) -> bool {
        let is_within = |inner: Mask, outer: Mask| inner & !outer == 0;
        (self.index.instance_masks.windows(2)).any(|pair| !is_within(pair[1], pair[0]))
    }

    /// Adds to `stepped` the instances that an event with this binding steps,
    /// making those that are new. False if there was no room for one.
    pub fn gather(&mut self, binding: &Binding, stepped: &mut Vec<InstanceId>) -> bool {
        let mut had_room = true;
        for position in 0..self.index.instance_masks.len() {
            let mask = self.index.instance_masks[position];
            let is_only_one = mask == binding.mask && position == 0;
            self.index.find_agreeing(binding, mask, &mut self.agreeing);
            if binding.mask & !mask == 0 {
                stepped.extend(&self.agreeing);
                if is_only_one && let [id] = self.agreeing[..] {
                    self.end_rest(id);
                    break;
                }
                continue;
            }
            // A set's order differs from run to run, and would decide the new ids.
            self.agreeing.sort_unstable();
            for index in 0..self.agreeing.len() {
                let parent = self.agreeing[index];
                let joined = self[parent].binding.joined(binding);
                if self.index.find(&joined, joined.mask).is_some() {
                    continue;
                }
                if self.count() - self.resting.count() > MAX_INSTANCES
                    || joined.size() > MAX_BINDING_BYTES
                    || !self.memory.has_room()
                {
                    had_room = false;
                } else {
                    stepped.push(self.insert(joined, self[parent].monitor.duplicate()));
                }
            }
        }
        had_room
    }

    fn insert(&mut self, binding: Binding, monitor: Box<dyn Monitor>) -> InstanceId {
        let id = InstanceId(self.vacant.pop().map_or(self.all.len(), |Reverse(it)| it));
        if id.0 == self.all.len() {
            self.all.push(None);
        }
        self.index.insert(&binding, id);
        self.memory.take(binding.size());
        self.all[id.0] = Some(Instance::new(binding, self.parameters, monitor));
        self.changes.add(id);
        id
    }

    fn remove(&mut self, id: InstanceId) {
        if let Some(Instance { binding, .. }) = self.all[id.0].take() {
            self.vacant.push(Reverse(id.0));
            self.changes.forget(id);
            self.memory.give_back(binding.size());
            self.schedule.cancel(id);
            self.index.remove(&binding, id);
            self.has_forgotten = true;
        }
    }
}

/// Waking, and skipping those that have not changed.
impl Instances {
    /// After any change to the instance: has it woken no later than `due`.
    #[inline]
    pub fn schedule(&mut self, id: InstanceId, due: Time) {
        self.changes.note(id);
        self.schedule.wake_by(id, due);
    }

    #[inline]
    pub fn next_due(&self) -> Time {
        self.schedule.next_due()
    }

    /// Takes the instances that are due by `now` off the schedule.
    pub fn take_due(&mut self, now: Time, due: &mut Vec<InstanceId>) {
        self.schedule.take_due(now, due);
    }

    /// Those that have changed since the last call with this letter, in the order of their ids.
    pub fn take_changed_since_step(&mut self, letter: &[Truth]) -> Vec<InstanceId> {
        let mut ids = self.changes.take_since_step(letter);
        ids.retain(|&id| self.contains(id));
        ids
    }

    /// Those that have changed since they last allowed for hidden steps with these results.
    pub fn changed_since_widening(&mut self, letter: &[Truth]) -> Vec<InstanceId> {
        let mut ids = self.changes.since_widening(letter);
        ids.retain(|&id| self.contains(id));
        ids
    }

    /// How many instances but `these` would count a step. Only those in `changed` are looked at again.
    pub fn counting_steps_besides(
        &mut self,
        these: &[InstanceId],
        changed: &[InstanceId],
    ) -> usize {
        for &id in changed {
            let counts =
                self.gives_verdicts(id) && self[id].monitor.status() != MonitorStatus::Finished;
            self.changes.set_counts_steps(id, counts);
        }
        self.changes.counting_besides(these)
    }
}

/// Idle instances.
impl Instances {
    pub fn drop_if_idle(&mut self, id: InstanceId, now: Time) {
        if !self.can_be_made_again(id, now) {
            return;
        }
        if self.has_partial_events() {
            self.resting.remove(id);
            return self.remove(id);
        }
        self.rest(id, now);
        for id in self.resting.take_oldest() {
            self.remove(id);
        }
    }

    /// For one that takes steps while it rests. It is not dropped yet, since the instance that it
    /// would be made from may still have to take the present step.
    pub fn rest_if_idle(&mut self, id: InstanceId, now: Time) {
        if !self.is_idle(id) {
            self.resting.remove(id);
        } else if self.resting.since(id).is_none() {
            self.rest(id, now);
        }
    }

    /// Between steps, when the caller holds no id.
    #[inline]
    pub fn drop_longest_resting(&mut self, now: Time) {
        for id in self.resting.take_oldest() {
            self.drop_if_idle(id, now);
        }
    }

    fn is_idle(&self, id: InstanceId) -> bool {
        id != InstanceId::FIRST && self.all[id.0].as_ref().is_some_and(Instance::is_idle)
    }

    fn can_be_made_again(&self, id: InstanceId, now: Time) -> bool {
        let is_fresh = |id: InstanceId| self[id].monitor.is_fresh_at(now);
        self.is_idle(id)
            && (self.index.parents(&self[id].binding).map(is_fresh))
                .reduce(|all, next| all && next)
                .unwrap_or_else(|| is_fresh(InstanceId::FIRST))
    }

    fn rest(&mut self, id: InstanceId, since: Time) {
        self.schedule.cancel(id);
        self.resting.insert(id, since);
    }

    fn end_rest(&mut self, id: InstanceId) {
        if !self.resting.remove(id) || self.has_partial_events() {
            return;
        }
        // Only the first instance has allowed for the gaps that came during the rest.
        let parent = &self[InstanceId::FIRST].monitor;
        if parent.status() != MonitorStatus::Fresh {
            (self[id].monitor, self.has_forgotten) = (parent.duplicate(), true);
        }
    }
}

/// Checkpoints.
impl Instances {
    pub fn save(&self) -> SavedInstances<'_> {
        let (mut instances, mut monitors) = (Vec::new(), SavedMonitors::default());
        for (id, instance) in self.with_resting() {
            instance.monitor.save(&mut monitors);
            instances.push(SavedInstance {
                id: id.0,
                values: Cow::Borrowed(&instance.values),
                episodes: Cow::Borrowed(&instance.episodes),
                attribution: Cow::Borrowed(&instance.attribution),
                scheduled: Some(self.schedule.time_of(id)).filter(|it| *it < Time::MAX),
                resting_since: self.resting.since(id),
            });
        }
        SavedInstances {
            instances,
            monitors,
            has_forgotten: self.has_forgotten,
        }
    }

    pub fn save_replays(&self) -> SavedReplays<'_> {
        let mut saved = SavedReplays::default();
        for (id, instance) in self.with_resting() {
            if let Some(replay) = &instance.replay {
                replay.monitor.save(&mut saved.monitors);
                saved.backlogs.push((id.0, Cow::Borrowed(&replay.backlog)));
            }
        }
        saved
    }

    /// `None` if they can't be this property's.
    pub fn restored(&self, saved: SavedInstances<'_>, index_limits: IndexLimits) -> Option<Self> {
        let monitors = self[InstanceId::FIRST]
            .monitor
            .restored(saved.monitors, index_limits)?;
        if monitors.len() != saved.instances.len()
            || saved.instances.first()?.id != InstanceId::FIRST.0
        {
            return None;
        }
        let mut restored = Self::empty(self.parameters, self.index.event_masks.clone());
        for (saved, monitor) in saved.instances.into_iter().zip(monitors) {
            let binding = self.binding_of(&saved.values)?;
            if !(restored.all.len()..=MAX_INSTANCES + MAX_RESTING).contains(&saved.id)
                || (saved.id == InstanceId::FIRST.0) != (binding.mask == 0)
                || restored.index.find(&binding, binding.mask).is_some()
            {
                return None;
            }
            restored.all.resize_with(saved.id, || None);
            let id = restored.insert(binding, monitor);
            restored[id].episodes = saved.episodes.into_owned();
            restored[id].attribution = saved.attribution.into_owned();
            restored.schedule(id, saved.scheduled.unwrap_or(Time::MAX));
            if let Some(since) = saved.resting_since {
                restored.rest(id, since);
                if id == InstanceId::FIRST
                    || (restored.resting.count() == MAX_RESTING && !self.has_partial_events())
                {
                    return None;
                }
            }
        }
        let vacant = (0..restored.all.len()).filter(|&index| restored.all[index].is_none());
        restored.vacant = vacant.map(Reverse).collect();
        restored.has_forgotten = saved.has_forgotten;
        Some(restored)
    }

    /// `None` if they can't be these instances'. A letter has so many `events`.
    pub fn restore_replays(
        &mut self,
        saved: SavedReplays<'_>,
        events: usize,
        index_limits: IndexLimits,
    ) -> Option<()> {
        let monitors = self[InstanceId::FIRST]
            .monitor
            .restored(saved.monitors, index_limits)?;
        (monitors.len() == saved.backlogs.len()).then_some(())?;
        for ((id, backlog), monitor) in saved.backlogs.into_iter().zip(monitors) {
            let backlog =
                Some(backlog.into_owned()).filter(|it| it.is_sound(events, index_limits))?;
            self.all.get_mut(id)?.as_mut()?.replay = Some(Box::new(Replay { monitor, backlog }));
        }
        Some(())
    }

    fn with_resting(&self) -> impl Iterator<Item = (InstanceId, &Instance)> {
        let all = self.all.iter().enumerate();
        all.filter_map(|(index, instance)| Some((InstanceId(index), instance.as_ref()?)))
    }

    fn binding_of(&self, values: &[Option<Scalar>]) -> Option<Binding> {
        let mut binding = (values.len() == self.parameters).then(Binding::default)?;
        for (parameter, value) in values.iter().enumerate() {
            if let Some(value) = value {
                binding.bind(parameter, value.as_value());
            }
        }
        let is_possible = self.index.instance_masks.contains(&binding.mask)
            && binding.size() <= MAX_BINDING_BYTES;
        is_possible.then_some(binding)
    }
}

impl Index<InstanceId> for Instances {
    type Output = Instance;

    fn index(&self, id: InstanceId) -> &Instance {
        self.all[id.0].as_ref().expect(IS_ALIVE)
    }
}

impl IndexMut<InstanceId> for Instances {
    fn index_mut(&mut self, id: InstanceId) -> &mut Instance {
        self.all[id.0].as_mut().expect(IS_ALIVE)
    }
}
