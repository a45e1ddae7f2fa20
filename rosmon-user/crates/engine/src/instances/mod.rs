//! A property's instances, one for each combination of its parameters' values.
//!
//! An event steps the instances that agree with the values it carries. An instance
//! that binds only some parameters gives no verdicts: it stands for all values not
//! yet seen, and a new instance starts as a copy of the fullest one that it extends.
//! A property with no parameters has only the first, which binds nothing.

mod changes;
mod resting;
mod room;
mod saved;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::{Index, IndexMut};

use foldhash::{HashMap, HashSet};
use rosmon_event::Time;
use rosmon_spec::Scalar;

pub use self::changes::Revision;
use self::changes::{Change, Changes};
use self::room::Share;
pub use self::room::limit_instance_memory;
pub use self::saved::SavedInstances;
use super::belief::Belief;
use super::binding::{Binding, Mask};
use super::blame::Blame;
use super::episode::Episodes;
use super::logic::Monitor;

pub const MAX_INSTANCES: usize = 100_000;
/// Of one instance's values together, for they come from the wire.
const MAX_BINDING_BYTES: usize = 4096;
const IS_ALIVE: &str = "an id is not kept once its instance is dropped";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId(usize);

pub struct Instance {
    pub binding: Binding,
    /// The same, as expressions read it.
    pub values: Vec<Option<Scalar>>,
    pub monitor: Box<dyn Monitor>,
    pub episodes: Episodes,
    /// Absent until an event with an actor steps a timed property.
    pub blame: Option<Box<Blame>>,
    /// At its last step, of the clock-driven tests that read a parameter.
    pub clocked_results: Vec<Belief>,
    /// Its place in the schedule, which may be too early but never too late.
    scheduled: Option<Time>,
    /// Its position in `resting`, while it rests.
    berth: Option<usize>,
    change: Change,
}

pub struct Instances {
    all: Vec<Option<Instance>>,
    /// The lowest is filled first, so that ids, and with them the order of alerts, follow from `all` alone.
    vacant: BinaryHeap<Reverse<usize>>,
    /// Each with the time since when.
    resting: Vec<(Time, InstanceId)>,
    /// An instance has been dropped, and its marks with it.
    pub has_forgotten: bool,
    parameters: usize,
    /// The sets of parameters that events bind.
    event_masks: Vec<Mask>,
    /// Their unions, the fullest first.
    instance_masks: Vec<Mask>,
    by_binding: HashMap<Box<[u8]>, InstanceId>,
    /// By the part of their binding that some event carries.
    by_part: HashMap<Box<[u8]>, HashSet<InstanceId>>,
    schedule: BTreeSet<(Time, InstanceId)>,
    changes: Changes,
    share: Share,
    key: Vec<u8>,
    agreeing: Vec<InstanceId>,
}

impl Instances {
    pub const FIRST: InstanceId = InstanceId(0);

    pub fn new(monitor: Box<dyn Monitor>, parameters: usize, event_masks: Vec<Mask>) -> Self {
        let mut instance_masks = vec![0];
        for mask in &event_masks {
            let unions: Vec<_> = instance_masks.iter().map(|known| known | mask).collect();
            instance_masks.extend(unions);
            instance_masks.sort_unstable_by_key(|mask: &Mask| (mask.count_zeros(), *mask));
            instance_masks.dedup();
        }
        let mut instances = Self::empty(parameters, event_masks, instance_masks);
        instances.insert(Binding::default(), monitor);
        instances
    }

    fn empty(parameters: usize, event_masks: Vec<Mask>, instance_masks: Vec<Mask>) -> Self {
        Self {
            all: Vec::new(),
            vacant: BinaryHeap::new(),
            resting: Vec::new(),
            has_forgotten: false,
            parameters,
            event_masks,
            instance_masks,
            by_binding: HashMap::default(),
            by_part: HashMap::default(),
            schedule: BTreeSet::new(),
            changes: Changes::default(),
            share: Share::default(),
            key: Vec::new(),
            agreeing: Vec::new(),
        }
    }

    /// Drops all but the first, which gets this monitor and keeps its episode.
    pub fn start_over(&mut self, monitor: Box<dyn Monitor>) {
        let episodes = std::mem::take(&mut self[Self::FIRST].episodes);
        *self = Self::new(
            monitor,
            self.parameters,
            std::mem::take(&mut self.event_masks),
        );
        (self[Self::FIRST].episodes, self.has_forgotten) = (episodes, true);
    }

    pub fn count(&self) -> usize {
        self.by_binding.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = InstanceId> {
        (0..self.all.len())
            .map(InstanceId)
            .filter(|&id| self.contains(id))
    }

    /// One that takes no steps does not count.
    pub fn contains(&self, id: InstanceId) -> bool {
        (self.all[id.0].as_ref()).is_some_and(|it| it.berth.is_none() || self.has_partial_events())
    }

    pub fn gives_verdicts(&self, id: InstanceId) -> bool {
        self[id].binding.mask == self.instance_masks[0]
    }

    /// Whether some event steps instances without naming them.
    pub fn has_partial_events(&self) -> bool {
        self.event_masks
            .iter()
            .any(|mask| *mask != self.instance_masks[0])
    }

    /// Whether an instance can have values that no one event carried, as from `$n.register` and `$t.send`.
    pub fn combines_values(&self) -> bool {
        let is_within = |inner: Mask, outer: Mask| inner & !outer == 0;
        (self.instance_masks.windows(2)).any(|pair| !is_within(pair[1], pair[0]))
    }

    /// Adds to `stepped` the instances that an event with this binding steps,
    /// making those that are new. False if there was no room for one.
    pub fn gather(&mut self, binding: &Binding, stepped: &mut Vec<InstanceId>) -> bool {
        let mut had_room = true;
        for position in 0..self.instance_masks.len() {
            let mask = self.instance_masks[position];
            let is_only_one = mask == binding.mask && position == 0;
            self.find_agreeing(binding, mask);
            if binding.mask & !mask == 0 {
                stepped.extend(&self.agreeing);
                if is_only_one && let [id] = self.agreeing[..] {
                    self.rouse(id);
                    break;
                }
                continue;
            }
            // A set's order differs from run to run, and would decide the new ids.
            self.agreeing.sort_unstable();
            for index in 0..self.agreeing.len() {
                let parent = self.agreeing[index];
                let joined = self[parent].binding.joined(binding);
                if self.find(&joined, joined.mask).is_some() {
                    continue;
                }
                if self.by_binding.len() - self.resting.len() > MAX_INSTANCES
                    || joined.size() > MAX_BINDING_BYTES
                    || !self.share.has_room()
                {
                    had_room = false;
                } else {
                    stepped.push(self.insert(joined, self[parent].monitor.duplicate()));
                }
            }
        }
        had_room
    }

    fn find(&mut self, binding: &Binding, mask: Mask) -> Option<InstanceId> {
        binding.write_key(mask, mask, &mut self.key);
        self.by_binding.get(&self.key[..]).copied()
    }

    fn find_agreeing(&mut self, binding: &Binding, mask: Mask) {
        self.agreeing.clear();
        let shared = mask & binding.mask;
        if shared == mask {
            let found = self.find(binding, mask);
            self.agreeing.extend(found);
        } else {
            binding.write_key(mask, shared, &mut self.key);
            self.agreeing
                .extend(self.by_part.get(&self.key[..]).into_iter().flatten());
        }
    }

    fn insert(&mut self, binding: Binding, monitor: Box<dyn Monitor>) -> InstanceId {
        let id = InstanceId(self.vacant.pop().map_or(self.all.len(), |Reverse(it)| it));
        if id.0 == self.all.len() {
            self.all.push(None);
        }
        binding.write_key(binding.mask, binding.mask, &mut self.key);
        self.by_binding.insert(self.key[..].into(), id);
        for shared in parts(&self.event_masks, binding.mask) {
            binding.write_key(binding.mask, shared, &mut self.key);
            self.by_part
                .entry(self.key[..].into())
                .or_default()
                .insert(id);
        }
        self.share.take(binding.size());
        let values = (0..self.parameters)
            .map(|parameter| binding.value(parameter))
            .collect();
        self.all[id.0] = Some(Instance {
            binding,
            values,
            monitor,
            episodes: Episodes::default(),
            blame: None,
            clocked_results: Vec::new(),
            scheduled: None,
            berth: None,
            change: Change::default(),
        });
        self.note_change(id);
        id
    }

    fn remove(&mut self, id: InstanceId) {
        let Some(Instance {
            binding,
            scheduled,
            change,
            ..
        }) = self.all[id.0].take()
        else {
            return;
        };
        self.vacant.push(Reverse(id.0));
        self.changes.forget(&change);
        self.share.give_back(binding.size());
        self.has_forgotten = true;
        scheduled.map(|time| self.schedule.remove(&(time, id)));
        binding.write_key(binding.mask, binding.mask, &mut self.key);
        self.by_binding.remove(&self.key[..]);
        for shared in parts(&self.event_masks, binding.mask) {
            binding.write_key(binding.mask, shared, &mut self.key);
            if self
                .by_part
                .get_mut(&self.key[..])
                .is_some_and(|group| group.remove(&id) && group.is_empty())
            {
                self.by_part.remove(&self.key[..]);
            }
        }
    }

    /// After any change to the instance: has it looked at again no later than `due`.
    pub fn schedule(&mut self, id: InstanceId, due: Time) {
        self.note_change(id);
        let scheduled = &mut self[id].scheduled;
        if due < scheduled.unwrap_or(Time::MAX) {
            scheduled
                .replace(due)
                .map(|later| self.schedule.remove(&(later, id)));
            self.schedule.insert((due, id));
        }
    }

    pub fn next_due(&self) -> Time {
        self.schedule.first().map_or(Time::MAX, |(time, _)| *time)
    }

    /// Takes the instances that are due by `now` off the schedule.
    pub fn take_due(&mut self, now: Time, due: &mut Vec<InstanceId>) {
        while self.next_due() <= now
            && let Some((_, id)) = self.schedule.pop_first()
        {
            self[id].scheduled = None;
            due.push(id);
        }
    }
}

/// The proper parts of `mask` by which events look an instance up.
fn parts(event_masks: &[Mask], mask: Mask) -> impl Iterator<Item = Mask> {
    event_masks
        .iter()
        .map(move |event| event & mask)
        .filter(move |shared| *shared != mask)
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
