//! Which messages can draw no alert from any of an engine's properties, as they stand.

use std::time::Duration;

use rosmon_event::{CLOCK_TOPIC, Calm, EventKind, Glob, Time};

use crate::Engine;

impl Engine {
    /// Says whether that has changed since the last call, and how long it holds with no event.
    pub fn review_calm(&mut self) -> (bool, Duration) {
        let (has_changed, due) = self.properties.review_lulls(&self.shared.variables);
        let timed = self.families.iter().filter(|it| it.reads_time());
        let due = timed.map(|it| it.due().deadline).fold(due, Time::min);
        match self.timekeeper.clock.is_simulated() {
            true => (has_changed, Duration::MAX),
            false => (has_changed, due.since(self.now())),
        }
    }

    /// As of the last review. Its fields begin at `first_field` in the source's demand.
    pub fn add_calm_to(&self, calm: &mut Calm, first_field: usize) {
        // Any of its messages may pass a deadline.
        calm.make_urgent(&Glob::new(CLOCK_TOPIC).into());
        for property in self.properties.iter() {
            property.add_lull_to(calm, first_field, &self.shared.variables);
        }
        for demand in self.families.iter().map(|it| it.demand()) {
            (demand.globs(EventKind::Send)).for_each(|it| calm.make_urgent(&it.clone().into()));
        }
    }
}
