//! Comparisons whose next change can't be foreseen, and that are looked at every so often instead.

use rosmon_event::{Event, Time};

use super::{RunningProperty, Shared};
use crate::belief::Belief;
use crate::instances::InstanceId;
use crate::variables::Moment;

impl RunningProperty {
    pub fn is_polled(&self, shared: &Shared) -> bool {
        self.tests.iter().any(|it| it.is_polled(&shared.variables))
    }

    /// An age is greatest just before the event that ends it, and the next look may be too late for that.
    pub fn look_before(&mut self, event: &Event<'_>, instant: Time) {
        if self.triggers.step_for(event).is_some() {
            self.clockwork.look_by(instant);
        }
    }

    /// The clock-driven ones among `results` that differ from instance to instance.
    fn own_clocked_results(&self) -> impl Iterator<Item = Belief> {
        let results = self.tests.iter().zip(&self.results);
        let own = results.filter(|(test, _)| test.is_clock_driven() && test.reads_parameter());
        own.map(|(_, result)| *result)
    }

    /// The instance's tests have just been run for a step.
    pub(super) fn note_own_clocked_results(&mut self, id: InstanceId) {
        let mut known = std::mem::take(&mut self.instances[id].clocked_results);
        known.clear();
        known.extend(self.own_clocked_results());
        self.instances[id].clocked_results = known;
    }

    /// `note_tests` has no values for the parameters, so it sees no change in a test that reads one.
    pub(super) fn step_where_own_tests_changed(&mut self, shared: &mut Shared) {
        if !self.clockwork.has_own_clocked_tests {
            return;
        }
        for id in self.instances.ids().collect::<Vec<_>>() {
            self.run_tests(id, Moment::Clock, &mut shared.variables);
            self.charge_for_instances(1);
            let known = self.instances[id].clocked_results.iter().copied();
            if self.instances.gives_verdicts(id) && !self.own_clocked_results().eq(known) {
                self.step_by_clock(id, shared);
            }
        }
    }
}
