//! What may lie under the known part of a stack, after symbols have passed unseen.

use std::collections::BTreeSet;

use super::super::budget::{Budget, Exhausted};
use super::grammar::reachable;
use super::pushdown::{Goal, GoalId, START};

/// For each goal, those that can lie just under it. `None` is the bottom of the stack.
pub struct Floors(Vec<BTreeSet<Option<GoalId>>>);

impl Floors {
    pub fn new(goals: &[Goal], budget: &mut Budget) -> Result<Self, Exhausted> {
        let mut pushed_onto = vec![BTreeSet::new(); goals.len()];
        let mut replaces = vec![BTreeSet::new(); goals.len()];
        pushed_onto[START].insert(None);
        for (id, goal) in goals.iter().enumerate() {
            for (_, pushed) in &goal.moves {
                for pair in pushed.windows(2) {
                    pushed_onto[pair[0]].insert(Some(pair[1]));
                }
                if let Some(&lowest) = pushed.last() {
                    replaces[lowest].insert(id);
                }
            }
        }
        let floor = |goal| {
            let mut floor = BTreeSet::new();
            for replaced in reachable(goal, budget, |it| replaces[it].iter().copied())? {
                budget.spend(pushed_onto[replaced].len())?;
                floor.extend(&pushed_onto[replaced]);
            }
            Ok(floor)
        };
        (0..goals.len())
            .map(floor)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn is_ever_stacked(&self, goal: GoalId) -> bool {
        !self.0[goal].is_empty()
    }

    pub fn is_always_lowest(&self, goal: GoalId) -> bool {
        self.0[goal].iter().all(Option::is_none)
    }

    /// All that can be met going down from `goal`, past the goals that `yields` lets by.
    pub fn under(
        &self,
        goal: GoalId,
        budget: &mut Budget,
        yields: impl Fn(GoalId) -> bool,
    ) -> Result<BTreeSet<Option<GoalId>>, Exhausted> {
        let passed = reachable(goal, budget, |over| {
            self.0[over]
                .iter()
                .flatten()
                .copied()
                .filter(|&it| yields(it))
        })?;
        Ok(passed
            .into_iter()
            .flat_map(|over| &self.0[over])
            .copied()
            .collect())
    }
}
