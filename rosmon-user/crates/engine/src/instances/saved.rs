//! A property's instances in a checkpoint.

use std::borrow::Cow;
use std::cmp::Reverse;

use rosmon_event::Time;
use rosmon_spec::Scalar;
use serde::{Deserialize, Serialize};

use super::resting::MAX_RESTING;
use super::{InstanceId, Instances, MAX_BINDING_BYTES, MAX_INSTANCES};
use crate::binding::Binding;
use crate::blame::Blame;
use crate::checkpoint::Extent;
use crate::episode::Episodes;
use crate::logic::SavedMonitors;

#[derive(Serialize, Deserialize)]
struct SavedInstance<'a> {
    id: usize,
    values: Cow<'a, [Option<Scalar>]>,
    episodes: Cow<'a, Episodes>,
    blame: Cow<'a, Option<Box<Blame>>>,
    scheduled: Option<Time>,
    resting_since: Option<Time>,
}

/// Both in the order of their ids.
#[derive(Serialize, Deserialize)]
pub struct SavedInstances<'a> {
    instances: Vec<SavedInstance<'a>>,
    monitors: SavedMonitors<'a>,
    has_forgotten: bool,
}

impl Instances {
    pub fn save(&self) -> SavedInstances<'_> {
        let mut monitors = SavedMonitors::default();
        let save = |id: InstanceId| {
            let instance = &self[id];
            instance.monitor.save(&mut monitors);
            SavedInstance {
                id: id.0,
                values: Cow::Borrowed(&instance.values),
                episodes: Cow::Borrowed(&instance.episodes),
                blame: Cow::Borrowed(&instance.blame),
                scheduled: instance.scheduled,
                resting_since: instance.berth.map(|berth| self.resting[berth].0),
            }
        };
        let ids = (0..self.all.len()).filter(|&index| self.all[index].is_some());
        SavedInstances {
            instances: ids.map(InstanceId).map(save).collect(),
            monitors,
            has_forgotten: self.has_forgotten,
        }
    }

    /// `None` if they can't be this property's.
    pub fn restored(&self, saved: SavedInstances<'_>, extent: Extent) -> Option<Self> {
        let monitors = self[Self::FIRST].monitor.restored(saved.monitors, extent)?;
        if monitors.len() != saved.instances.len() || saved.instances.first()?.id != Self::FIRST.0 {
            return None;
        }
        let mut restored = Self::empty(
            self.parameters,
            self.event_masks.clone(),
            self.instance_masks.clone(),
        );
        for (saved, monitor) in saved.instances.into_iter().zip(monitors) {
            let binding = self.binding_of(&saved.values)?;
            if !(restored.all.len()..=MAX_INSTANCES + MAX_RESTING).contains(&saved.id)
                || (saved.id == Self::FIRST.0) != (binding.mask == 0)
                || restored.find(&binding, binding.mask).is_some()
            {
                return None;
            }
            restored.all.resize_with(saved.id, || None);
            let id = restored.insert(binding, monitor);
            restored[id].episodes = saved.episodes.into_owned();
            restored[id].blame = saved.blame.into_owned();
            restored.schedule(id, saved.scheduled.unwrap_or(Time::MAX));
            if let Some(since) = saved.resting_since {
                restored.lay_to_rest(id, since);
                if id == Self::FIRST
                    || (restored.resting.len() == MAX_RESTING && !self.has_partial_events())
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

    fn binding_of(&self, values: &[Option<Scalar>]) -> Option<Binding> {
        let mut binding = (values.len() == self.parameters).then(Binding::default)?;
        for (parameter, value) in values.iter().enumerate() {
            if let Some(value) = value {
                binding.bind(parameter, value.as_value());
            }
        }
        let is_possible =
            self.instance_masks.contains(&binding.mask) && binding.size() <= MAX_BINDING_BYTES;
        is_possible.then_some(binding)
    }
}
