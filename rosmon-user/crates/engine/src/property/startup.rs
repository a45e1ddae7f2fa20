//! Streams that had not begun at the attach. While a robot boots, their silence is no fault.

use rosmon_event::EventKind;
use rosmon_spec::Needs;

use super::{RunningProperty, Shared};
use crate::belief::{Belief, Cause};
use crate::expression::Test;
use crate::reasons;
use crate::variables::{Memory, Slot, Variables};

/// Each test that a topic's silence can fail, with the slot that measures the silence.
pub fn silences(tests: &[Test], needs: &Needs, variables: &Variables) -> Vec<(usize, Slot)> {
    let mut silences = Vec::new();
    for (index, test) in tests.iter().enumerate() {
        let mut read = Vec::new();
        test.collect_slots(&mut read);
        read.retain(|&slot| {
            let held = variables.held(slot);
            matches!(held.memory, Memory::Age(_) | Memory::Count(_))
                && held.patterns.iter().all(|it| it.kind == EventKind::Send)
                && !needs.caps.contains(&test.source)
        });
        silences.extend(read.into_iter().map(|slot| (index, slot)));
    }
    silences
}

impl RunningProperty {
    pub fn silences(&self) -> impl Iterator<Item = Slot> {
        self.silences.iter().map(|(_, slot)| *slot)
    }

    /// Not in a step that brings a value: to drive before the lidar is up is still a violation.
    pub(super) fn excuse_awaited_streams(&mut self, is_message: bool, variables: &Variables) {
        let is_value = |slot: &Slot| !self.silences().any(|own| own == *slot);
        let mut values = self.read.iter().copied().filter(is_value);
        if is_message && values.any(|slot| variables.was_updated(slot)) {
            return;
        }
        for &(test, slot) in &self.silences {
            if variables.is_awaited(slot) {
                self.results[test] = Belief::unknown(Cause::WarmingUp(slot));
            }
        }
    }

    /// Says which stream it has yet to hear, unless that may be absent.
    pub(super) fn awaited_stream(&self, variables: &Variables) -> Option<String> {
        let is_required = |slot: &Slot| {
            let mut subjects = variables.held(*slot).subjects();
            subjects.any(|need| self.coverage.needs.required.contains(&need))
        };
        let mut awaited = self.silences().filter(|&slot| variables.is_awaited(slot));
        let topic = reasons::topics(awaited.find(is_required)?, variables);
        Some(format!("no message came on {topic}"))
    }

    /// Judges what has changed with no event, and not by the passing of time.
    pub fn judge_afresh(&mut self, shared: &mut Shared) {
        if self.note_tests(shared) {
            for id in self.instances.ids().collect::<Vec<_>>() {
                self.step_by_clock(id, shared);
            }
        }
    }
}
