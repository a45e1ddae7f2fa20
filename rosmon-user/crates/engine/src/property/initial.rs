//! A latched message, or an event of a snapshot, happened at an unknown time before the attach.

use rosmon_event::{Event, Time};

use super::RunningProperty;
use crate::belief::{Belief, Cause};
use crate::instances::InstanceId;
use crate::logic::{Backdated, Letter};
use crate::triggers::is_fleeting;
use crate::variables::Variables;

impl RunningProperty {
    /// `now - stamp` would measure how long the message was latched, and not its delay.
    pub(super) fn withhold_tests_of_arrival(&mut self, variables: &Variables) {
        for &(test, slot) in &self.tests_of_time {
            if let Some(slot) = slot.filter(|&it| variables.was_updated(it))
                && !self.tests[test].is_clock_driven()
            {
                self.results[test] = Belief::unknown(Cause::WarmingUp(slot));
            }
        }
    }

    /// False if the step went unjudged.
    #[cold]
    pub(super) fn step_initial(
        &mut self,
        id: InstanceId,
        time: Time,
        event: &Event<'_>,
        variables: &Variables,
    ) -> bool {
        let results = self.tests.iter().zip(&self.results);
        let tests_then = results.map(|(test, &result)| {
            let mut read = Vec::new();
            test.collect_slots(&mut read);
            match read.iter().all(|&it| variables.was_updated(it)) && !test.is_clock_driven() {
                true => result,
                false => Belief::unknown(Cause::BeforeAttach),
            }
        });
        let later_steps = match is_fleeting(event.kind) {
            true => self.triggers.steps_before_attach(),
            false => Vec::new(),
        };
        let backdated = Backdated {
            tests: &tests_then.collect::<Vec<_>>(),
            later_steps: &later_steps,
        };
        let letter = Letter {
            events: &self.events,
            tests: &self.results,
            event: Some(event),
        };
        let monitor = &mut self.instances[id].monitor;
        monitor.step_initial(time, letter, backdated, &mut self.rulings)
    }
}
