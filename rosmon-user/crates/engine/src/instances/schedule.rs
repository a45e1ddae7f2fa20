//! When each instance must next be woken. A time may be too early, but never too late.

use std::collections::BTreeSet;

use rosmon_event::Time;

use super::instance::InstanceId;

#[derive(Default)]
pub struct Schedule {
    queue: BTreeSet<(Time, InstanceId)>,
    /// By id. `Time::MAX` for one that is not in the queue.
    times: Vec<Time>,
}

impl Schedule {
    #[inline]
    pub fn time_of(&self, id: InstanceId) -> Time {
        self.times.get(id.0).copied().unwrap_or(Time::MAX)
    }

    #[inline]
    pub fn wake_by(&mut self, id: InstanceId, due: Time) {
        if due < self.time_of(id) {
            self.cancel(id);
            self.times.resize(self.times.len().max(id.0 + 1), Time::MAX);
            self.times[id.0] = due;
            self.queue.insert((due, id));
        }
    }

    pub fn cancel(&mut self, id: InstanceId) {
        if let Some(time) = self.times.get_mut(id.0).filter(|it| **it < Time::MAX) {
            self.queue.remove(&(std::mem::replace(time, Time::MAX), id));
        }
    }

    #[inline]
    pub fn next_due(&self) -> Time {
        self.queue.first().map_or(Time::MAX, |(time, _)| *time)
    }

    pub fn take_due(&mut self, now: Time, due: &mut Vec<InstanceId>) {
        while self.next_due() <= now
            && let Some((_, id)) = self.queue.pop_first()
        {
            self.times[id.0] = Time::MAX;
            due.push(id);
        }
    }
}
