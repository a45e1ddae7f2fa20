//! Instances that could be made again just as they are.
//!
//! The latest of them rest rather than go: they take no step until an event names them again.
//! So a node's every message does not cost a new instance, and its past can still be explained.

use super::{InstanceId, Instances};
use crate::engine::logic::Standing;
use crate::event::Time;

/// At this many, the older half are dropped.
pub const MAX_RESTING: usize = 512;

impl Instances {
    pub fn drop_if_idle(&mut self, id: InstanceId, now: Time) {
        let instance = self.all[id.0].as_ref().filter(|_| id != Self::FIRST);
        let Some(instance) = instance
            .filter(|it| !it.episodes.is_open() && it.monitor.standing() == Standing::Fresh)
        else {
            return;
        };
        let binding = &instance.binding;
        let lesser = self
            .instance_masks
            .iter()
            .filter(|&&mask| mask != 0 && mask != binding.mask && mask & !binding.mask == 0);
        let parent = lesser.copied().find_map(|mask| {
            binding.write_key(mask, mask, &mut self.key);
            self.by_binding.get(&self.key[..])
        });
        if !self[*parent.unwrap_or(&Self::FIRST)]
            .monitor
            .is_fresh_at(now)
        {
            return;
        }
        // Events that do not name it would leave its marks behind.
        if self.has_partial_events() {
            return self.remove(id);
        }
        self.lay_to_rest(id, now);
        if self.resting.len() == MAX_RESTING {
            let mut resting = std::mem::take(&mut self.resting);
            resting.sort_unstable();
            resting
                .drain(..MAX_RESTING / 2)
                .for_each(|(_, id)| self.remove(id));
            for (berth, (_, id)) in resting.iter().enumerate() {
                self[*id].berth = Some(berth);
            }
            self.resting = resting;
        }
    }

    pub(super) fn lay_to_rest(&mut self, id: InstanceId, since: Time) {
        if let Some(time) = self[id].scheduled.take() {
            self.schedule.remove(&(time, id));
        }
        self[id].berth = Some(self.resting.len());
        self.resting.push((since, id));
    }

    pub(super) fn rouse(&mut self, id: InstanceId) {
        let Some(berth) = self[id].berth.take() else {
            return;
        };
        self.resting.swap_remove(berth);
        if let Some(&(_, moved)) = self.resting.get(berth) {
            self[moved].berth = Some(berth);
        }
        // A gap meanwhile has been allowed for only there.
        let parent = &self[Self::FIRST].monitor;
        if parent.standing() != Standing::Fresh {
            (self[id].monitor, self.has_forgotten) = (parent.duplicate(), true);
        }
    }
}
