//! Idle instances, which could be made again just as they are.
//!
//! The latest of them rest rather than go, so a node's every message does not cost a new
//! instance, and its past can still be explained. One that rests takes no step until an event
//! names it again, unless some events name it only in part.

use rosmon_event::Time;

use super::instance::InstanceId;

/// At this many, all but the latest half of it are dropped.
pub const MAX_RESTING: usize = 512;

#[derive(Default)]
pub struct Resting {
    /// Each with the time since when it rests.
    list: Vec<(Time, InstanceId)>,
    /// By id, the position in `list`.
    positions: Vec<Option<usize>>,
}

impl Resting {
    pub fn count(&self) -> usize {
        self.list.len()
    }

    #[inline]
    pub fn since(&self, id: InstanceId) -> Option<Time> {
        Some(self.list[(*self.positions.get(id.0)?)?].0)
    }

    pub fn insert(&mut self, id: InstanceId, since: Time) {
        self.positions
            .resize(self.positions.len().max(id.0 + 1), None);
        self.positions[id.0] = Some(self.list.len());
        self.list.push((since, id));
    }

    /// Returns whether it rested.
    pub fn remove(&mut self, id: InstanceId) -> bool {
        let Some(position) = self.positions.get_mut(id.0).and_then(Option::take) else {
            return false;
        };
        self.list.swap_remove(position);
        if let Some(&(_, moved)) = self.list.get(position) {
            self.positions[moved.0] = Some(position);
        }
        true
    }

    /// None, until there are too many.
    #[inline]
    pub fn take_oldest(&mut self) -> Vec<InstanceId> {
        if self.list.len() < MAX_RESTING {
            return Vec::new();
        }
        self.list.sort_unstable();
        let oldest = self.list.drain(..self.list.len() - MAX_RESTING / 2);
        let oldest: Vec<_> = oldest.map(|(_, id)| id).collect();
        oldest.iter().for_each(|id| self.positions[id.0] = None);
        for (position, (_, id)) in self.list.iter().enumerate() {
            self.positions[id.0] = Some(position);
        }
        oldest
    }
}
