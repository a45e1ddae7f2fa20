//! What a family asks of its engines.

use rosmon_event::{Event, Gap, Time};
use rosmon_spec::{Channel, EventPattern, Need};

use super::{Due, Family};
use crate::engine::Engine;
use crate::property::RunningProperty;

impl Engine {
    /// The latest time of the source.
    pub(super) fn reached(&self) -> Time {
        self.timekeeper.review.reached
    }

    pub(super) fn has_started(&self) -> bool {
        self.timekeeper.has_started
    }

    pub(super) fn reads_time(&self) -> bool {
        self.timekeeper.clock.is_needed()
    }

    pub(crate) fn due(&self) -> Due {
        let own = Due {
            deadline: self.properties.next_deadline(),
            review: self.timekeeper.next_review(),
        };
        self.families.iter().map(Family::due).fold(own, Due::or)
    }

    pub(super) fn is_concerned_by(&mut self, event: &Event<'_>) -> bool {
        self.timekeeper.clock.is_moved_by(event)
            || self
                .properties
                .are_concerned_by(event, &self.shared.variables)
            || self.families.iter_mut().any(|it| it.is_concerned_by(event))
    }

    /// By the latest event, which is this.
    pub(super) fn is_stepped_by(&mut self, event: &Event<'_>) -> bool {
        self.properties
            .stepped_by(event, &self.shared.variables)
            .next()
            .is_some()
            || self.families.iter().any(|it| it.was_stepped)
    }

    /// The silence of these names is no fault, as if they were still starting.
    pub(super) fn await_streams_of(&mut self, names: &[Need]) {
        let variables = &mut self.shared.variables;
        let silences = self.properties.iter().flat_map(RunningProperty::silences);
        let is_named = |&slot: &_| variables.get(slot).subjects().any(|it| names.contains(&it));
        let silences: Vec<_> = silences.filter(is_named).collect();
        variables.await_streams(silences.into_iter());
        self.families
            .iter_mut()
            .for_each(|it| it.await_streams_of(names));
    }

    /// Starts a new engine in mid-run, with all that the `blank` knows of what they share. What
    /// comes on the `own` channels is not shared, though both have it by the same name.
    pub(super) fn inherit(
        &mut self,
        blank: &Self,
        own: &[Channel],
        gaps: &[Gap],
        with_memory: bool,
    ) {
        let (shared, theirs) = (&mut self.shared, &blank.shared);
        self.timekeeper.inherit(&blank.timekeeper);
        (shared.now, shared.lacks_time) = (theirs.now, theirs.lacks_time);
        (shared.is_live, shared.is_attaching) = (theirs.is_live, theirs.is_attaching);
        shared.is_attached_late = theirs.is_attached_late;
        shared.variables.start(shared.now);
        if shared.is_live {
            (shared.variables)
                .await_streams(self.properties.iter().flat_map(RunningProperty::silences));
        }
        if shared.is_attaching {
            shared.variables.await_params();
        }
        let known = blank.properties.iter().flat_map(RunningProperty::names);
        (known.filter(|it| theirs.seen_names.has(it)))
            .for_each(|it| shared.seen_names.mark_seen(it));
        let mut others = blank.properties.iter();
        self.properties.for_each(shared, &mut |property, shared| {
            others
                .next()
                .inspect(|other| property.inherit(other, with_memory, shared));
        });
        gaps.iter().for_each(|gap| self.open_gap(gap));
        let is_own = |pattern: &EventPattern| {
            own.iter()
                .any(|it| pattern.topics.iter().any(|set| set.matching == it.subject))
        };
        self.shared.variables.inherit(&theirs.variables, is_own);
        (self.properties).for_each(&mut self.shared, &mut RunningProperty::restart_timer);
        for (family, other) in self.families.iter_mut().zip(&blank.families) {
            family.inherit(other, with_memory);
        }
    }
}
