//! A property past its budget skips steps. It then forgets all that it knew, as after a gap.

use rosmon_event::Time;
use rosmon_spec::{Prepared, Term};

use super::comparisons::Comparisons;
use crate::budget::Budget;
use crate::logic::Monitor;
use crate::slot::Slot;
use crate::variables::Variables;

/// Of one instance's step, apart from what its monitor and its arrays count.
const WORK_OF_INSTANCE: usize = 8;

/// Empty for a property whose steps cost no more than the size of its rule accounts for.
pub struct WorkMeter(Option<Box<Metered>>);

struct Metered {
    budget: Budget,
    work_of_instance: usize,
    /// A monitor in its first state.
    fresh: Box<dyn Monitor>,
    /// Once a step is skipped, so is every other until the state is dropped.
    has_skipped: bool,
    /// No step has been taken since the state was dropped.
    knows_nothing: bool,
}

fn is_search_in_text(term: &Term) -> bool {
    matches!(term, Term::Apply(prepared, _) if matches!(**prepared, Prepared::Matches(_)))
}

impl WorkMeter {
    pub fn new(comparisons: &Comparisons, monitor: &dyn Monitor, variables: &Variables) -> Self {
        let can_grow = comparisons.has_parameters()
            || monitor.has_varying_cost()
            || (comparisons.tests.iter()).any(|it| it.has_part(&is_search_in_text))
            || !(comparisons.read.iter()).all(|&slot| variables.is_single(slot));
        Self(can_grow.then(|| {
            Box::new(Metered {
                budget: Budget::default(),
                work_of_instance: WORK_OF_INSTANCE + comparisons.tests.len(),
                fresh: monitor.duplicate(),
                has_skipped: false,
                knows_nothing: false,
            })
        }))
    }

    pub fn is_metered(&self) -> bool {
        self.0.is_some()
    }

    /// For an event that has updated these variables.
    #[inline]
    pub fn earn_by_event(&mut self, slots: &[Slot], variables: &Variables) {
        if let Some(metered) = &mut self.0 {
            let elements = slots.iter().map(|&it| variables.get(it).memory.elements());
            metered.budget.earn_by_event(elements.sum());
        }
    }

    /// If not, the caller skips its work, and the state must then be dropped.
    #[inline]
    pub fn can_afford_step(&mut self, now: Time) -> bool {
        self.0.as_mut().is_none_or(|metered| {
            metered.has_skipped = metered.has_skipped || !metered.budget.has_room(now);
            metered.knows_nothing &= metered.has_skipped;
            !metered.has_skipped
        })
    }

    /// Also for what the monitors have counted since the last call.
    #[inline]
    pub fn charge_for_instances(&mut self, instances: usize) {
        if let Some(metered) = &mut self.0 {
            let work = metered.fresh.take_work() + instances * metered.work_of_instance;
            metered.budget.spend(work);
        }
    }

    #[inline]
    pub fn charge_for_visits(&mut self, variables: &Variables) {
        if let Some(metered) = &mut self.0 {
            metered.budget.spend(variables.take_visits());
        }
    }

    #[inline]
    pub fn has_skipped(&self) -> bool {
        self.0.as_ref().is_some_and(|it| it.has_skipped)
    }

    /// Ends the skipping, and gives a monitor to start over with. `None` if the state has been
    /// dropped already and, in a rule that is not timed, is therefore as unknown as it can be.
    pub fn start_over(&mut self, is_timed: bool) -> Option<Box<dyn Monitor>> {
        let metered = self.0.as_mut()?;
        metered.has_skipped = false;
        let knew_nothing = std::mem::replace(&mut metered.knows_nothing, true);
        (!knew_nothing || is_timed).then(|| metered.fresh.duplicate())
    }

    #[cfg(test)]
    pub fn work_done(&self) -> u64 {
        self.0.as_ref().map_or(0, |it| it.budget.spent)
    }
}
