//! A property past its budget skips steps. It then forgets all that it knew, as after a gap.

use rosmon_event::{Scope, Time};
use rosmon_spec::Property;

use super::{Plan, RunningProperty, Shared};
use crate::belief::{Belief, Cause};
use crate::budget::Budget;
use crate::instances::Instances;
use crate::logic::Monitor;
use crate::variables::{Slot, Variables};

/// Of one instance's step, apart from what its monitor and its arrays count.
const WORK_OF_INSTANCE: usize = 8;

/// Only for a property whose steps can cost more than the size of its rule accounts for.
pub struct Meter {
    budget: Budget,
    /// A monitor in its first state.
    fresh: Box<dyn Monitor>,
    /// Once a step is skipped, so is every other until the state is dropped.
    has_skipped: bool,
    /// No step has been taken since the state was dropped.
    knows_nothing: bool,
}

impl Meter {
    pub fn of(
        property: &Property,
        monitor: &dyn Monitor,
        read: &[Slot],
        variables: &Variables,
    ) -> Option<Box<Self>> {
        let can_grow = !property.parameters.is_empty()
            || monitor.has_varying_cost()
            || !read.iter().all(|&slot| variables.is_single(slot));
        can_grow.then(|| {
            Box::new(Self {
                budget: Budget::default(),
                fresh: monitor.duplicate(),
                has_skipped: false,
                knows_nothing: false,
            })
        })
    }
}

impl RunningProperty {
    #[inline]
    pub(super) fn earn_by_event(&mut self, plan: &Plan, variables: &Variables) {
        if let Some(meter) = &mut self.meter {
            let elements = plan
                .slots
                .iter()
                .map(|&it| variables.held(it).memory.elements());
            meter.budget.earn_by_event(elements.sum());
        }
    }

    /// If not, the caller skips its work, and `drop_state_if_skipped` must follow.
    #[inline]
    pub(super) fn can_afford_step(&mut self, now: Time) -> bool {
        self.meter.as_mut().is_none_or(|meter| {
            meter.has_skipped = meter.has_skipped || !meter.budget.has_room(now);
            meter.knows_nothing &= meter.has_skipped;
            !meter.has_skipped
        })
    }

    /// Also for what its monitors have counted since the last call.
    #[inline]
    pub(super) fn charge_for_instances(&mut self, instances: usize) {
        if let Some(meter) = &mut self.meter {
            let work = meter.fresh.take_work() + instances * (WORK_OF_INSTANCE + self.tests.len());
            meter.budget.spend(work);
        }
    }

    #[inline]
    pub(super) fn charge_for_visits(&mut self, variables: &Variables) {
        if let Some(meter) = &mut self.meter {
            meter.budget.spend(variables.take_visits());
        }
    }

    /// The caller holds no instance's id.
    #[inline]
    pub(super) fn drop_state_if_skipped(&mut self, shared: &mut Shared) {
        if self.meter.as_ref().is_some_and(|it| it.has_skipped) {
            self.drop_state(shared);
        }
    }

    #[cold]
    fn drop_state(&mut self, shared: &mut Shared) {
        let Some(meter) = &mut self.meter else {
            return;
        };
        meter.has_skipped = false;
        if !std::mem::replace(&mut meter.knows_nothing, true) || self.clockwork.is_timed {
            let mut skipped = self.triggers.steps_hidden_by(&Scope::Everything);
            if self.clockwork.is_timed {
                skipped.push(vec![Belief::FALSE; self.events.len()]);
            }
            self.results.fill(Belief::unknown(Cause::OverBudget));
            let mut monitor = meter.fresh.duplicate();
            monitor.allow_for(shared.now, &skipped, &self.results, Cause::OverBudget);
            // Or a property could stay in debt for no more than this.
            monitor.take_work();
            self.instances.start_over(monitor);
            (self.broadcast, self.widened) = Default::default();
        }
        self.instances[Instances::FIRST]
            .episodes
            .interrupt(shared.now);
        self.settle(Instances::FIRST, shared);
        self.hang(shared.now, Cause::OverBudget, shared);
    }

    #[cfg(test)]
    pub fn work_done(&self) -> u64 {
        self.meter.as_ref().map_or(0, |it| it.budget.spent)
    }
}
