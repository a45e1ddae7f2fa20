//! Instances that could be made again just as they are.
//!
//! The latest of them rest rather than go, so a node's every message does not cost a new
//! instance, and its past can still be explained. One that rests takes no step until an event
//! names it again, unless some events name it only in part.

use rosmon_event::Time;

use super::{InstanceId, Instances};
use crate::logic::Standing;

/// At this many, all but the latest half of it are dropped.
pub const MAX_RESTING: usize = 512;

impl Instances {
    pub fn drop_if_idle(&mut self, id: InstanceId, now: Time) {
        if !self.can_be_made_again(id, now) {
            return;
        }
        if self.has_partial_events() {
            self.leave_berth(id);
            return self.remove(id);
        }
        self.lay_to_rest(id, now);
        for id in self.take_longest_resting() {
            self.remove(id);
        }
    }

    /// For one that takes steps while it rests. What it would be made from may be yet to take this one.
    pub fn rest_if_idle(&mut self, id: InstanceId, now: Time) {
        if !self.is_idle(id) {
            self.leave_berth(id);
        } else if self[id].berth.is_none() {
            self.lay_to_rest(id, now);
        }
    }

    /// Between steps, when the caller holds no id.
    #[inline]
    pub fn drop_longest_resting(&mut self, now: Time) {
        for id in self.take_longest_resting() {
            self.drop_if_idle(id, now);
        }
    }

    fn is_idle(&self, id: InstanceId) -> bool {
        let instance = self.all[id.0].as_ref().filter(|_| id != Self::FIRST);
        instance
            .is_some_and(|it| !it.episodes.is_open() && it.monitor.standing() == Standing::Fresh)
    }

    fn can_be_made_again(&self, id: InstanceId, now: Time) -> bool {
        if !self.is_idle(id) {
            return false;
        }
        let is_fresh = |id: InstanceId| self[id].monitor.is_fresh_at(now);
        let (binding, mut key) = (&self[id].binding, Vec::new());
        let lesser = (self.instance_masks.iter())
            .filter(|&&mask| mask != 0 && mask != binding.mask && mask & !binding.mask == 0);
        let parents = lesser.filter_map(|&mask| {
            binding.write_key(mask, mask, &mut key);
            self.by_binding.get(&key[..]).copied()
        });
        let are_fresh = parents.map(is_fresh).reduce(|all, next| all && next);
        are_fresh.unwrap_or_else(|| is_fresh(Self::FIRST))
    }

    /// None, until there are too many.
    #[inline]
    fn take_longest_resting(&mut self) -> Vec<InstanceId> {
        if self.resting.len() < MAX_RESTING {
            return Vec::new();
        }
        let mut resting = std::mem::take(&mut self.resting);
        resting.sort_unstable();
        let longest = resting.drain(..resting.len() - MAX_RESTING / 2);
        let longest: Vec<_> = longest.map(|(_, id)| id).collect();
        longest.iter().for_each(|&id| self[id].berth = None);
        for (berth, (_, id)) in resting.iter().enumerate() {
            self[*id].berth = Some(berth);
        }
        self.resting = resting;
        longest
    }

    pub(super) fn lay_to_rest(&mut self, id: InstanceId, since: Time) {
        if let Some(time) = self[id].scheduled.take() {
            self.schedule.remove(&(time, id));
        }
        self[id].berth = Some(self.resting.len());
        self.resting.push((since, id));
    }

    /// Whether it had one.
    fn leave_berth(&mut self, id: InstanceId) -> bool {
        let Some(berth) = self[id].berth.take() else {
            return false;
        };
        self.resting.swap_remove(berth);
        if let Some(&(_, moved)) = self.resting.get(berth) {
            self[moved].berth = Some(berth);
        }
        true
    }

    pub(super) fn rouse(&mut self, id: InstanceId) {
        if !self.leave_berth(id) || self.has_partial_events() {
            return;
        }
        // A gap meanwhile has been allowed for only there.
        let parent = &self[Self::FIRST].monitor;
        if parent.standing() != Standing::Fresh {
            (self[id].monitor, self.has_forgotten) = (parent.duplicate(), true);
        }
    }
}
