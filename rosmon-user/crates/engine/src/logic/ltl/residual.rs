//! What an instance still asks of the future: any one of several disjuncts, each a
//! set of obligations that must all be met.

use std::ops::Range;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::tree::{Node, NodeId, Tree};
use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Truth};

const MAX_DISJUNCTS: usize = 256;
pub const MAX_OBLIGATIONS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// Its lower bound has not been reached.
    Waiting,
    Open,
    /// Only while a table is built: a `Now` node that the step must satisfy.
    Condition,
    /// Only while a table is built: an until that the step has put off.
    Postponed,
}

/// The time from which an obligation's bounds count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Anchor {
    /// Time no longer matters to it.
    Timeless,
    /// The earliest anchor in a residual. Each instance keeps its own, so that
    /// instances that differ only in it can share the residual.
    Own,
    At(Time),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Obligation {
    pub node: NodeId,
    pub stage: Stage,
    pub anchor: Anchor,
    pub is_weak: bool,
}

/// The start or the end of a time bound. At one instant, openings come before the steps, and closings after.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Boundary {
    Opens,
    Closes,
}

impl Obligation {
    /// `own` is the instance's own anchor.
    pub fn start(self, own: Time) -> Option<Time> {
        match self.anchor {
            Anchor::Timeless => None,
            Anchor::Own => Some(own),
            Anchor::At(time) => Some(time),
        }
    }

    pub fn next_boundary(self, own: Time, tree: &Tree) -> Option<(Time, Boundary)> {
        let (start, bounds) = (self.start(own)?, tree.bounds(self.node));
        match self.stage {
            Stage::Waiting => Some((start + bounds.lower, Boundary::Opens)),
            _ => Some((start + bounds.upper?, Boundary::Closes)),
        }
    }

    /// Of two open ones for one operator, the earlier deadline asks more, or if weak the later end.
    fn implies(self, other: Self) -> bool {
        let are_comparable =
            self.node == other.node && (self.stage, other.stage) == (Stage::Open, Stage::Open);
        self == other || are_comparable && (self.anchor < other.anchor) != self.is_weak
    }
}

/// Both are sorted.
fn all_implied(weaker: &[Obligation], by: &[Obligation]) -> bool {
    weaker.iter().all(|&wanted| {
        let position = by.partition_point(|it| *it < wanted);
        let mut neighbours = by.iter().skip(position.saturating_sub(1)).take(2);
        neighbours.any(|it| it.implies(wanted))
    })
}

#[derive(Clone, Serialize, Deserialize)]
struct Disjunct {
    /// How far the steps so far have left it open.
    truth_value: Truth,
    owed: Range<usize>,
}

/// With no disjunct at all it is false. A disjunct with no obligation has been met.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Residual {
    disjuncts: Vec<Disjunct>,
    /// One buffer for all disjuncts, so that a residual can be refilled without allocating.
    owed: Vec<Obligation>,
}

impl PartialEq for Residual {
    /// Both have been sorted.
    fn eq(&self, other: &Self) -> bool {
        self.disjuncts.len() == other.disjuncts.len() && self.disjuncts().eq(other.disjuncts())
    }
}

impl Residual {
    pub fn disjuncts(&self) -> impl ExactSizeIterator<Item = (Truth, &[Obligation])> {
        self.disjuncts
            .iter()
            .map(|disjunct| (disjunct.truth_value, &self.owed[disjunct.owed.clone()]))
    }

    pub fn obligations(&self) -> impl Iterator<Item = &Obligation> {
        self.disjuncts().flat_map(|(_, owed)| owed)
    }

    /// About how much there is to go through.
    pub fn size(&self) -> usize {
        1 + self.disjuncts.len() + self.owed.len()
    }

    pub fn is_too_large(&self) -> bool {
        self.disjuncts.len() > MAX_DISJUNCTS
            || self
                .disjuncts
                .iter()
                .map(|disjunct| disjunct.owed.len())
                .sum::<usize>()
                > MAX_OBLIGATIONS
    }

    pub fn is_sound(&self, tree: &Tree, index_limits: IndexLimits) -> bool {
        let can_be_owed = |it: &Obligation| {
            matches!(it.stage, Stage::Waiting | Stage::Open)
                && matches!(tree.nodes.get(it.node), Some(Node::Temporal(node)) if node.is_weak == it.is_weak)
        };
        let is_simplified = |one: &Obligation, next: &Obligation| {
            one < next && !one.implies(*next) && !next.implies(*one)
        };
        self.disjuncts
            .iter()
            .all(|disjunct| self.owed.get(disjunct.owed.clone()).is_some())
            && !self.is_too_large()
            && self.disjuncts().all(|(truth_value, owed)| {
                index_limits.has_truth(truth_value)
                    && owed.iter().all(can_be_owed)
                    && owed.is_sorted_by(is_simplified)
            })
    }

    pub fn clear(&mut self) {
        self.disjuncts.clear();
        self.owed.clear();
    }

    pub fn is_false(&self) -> bool {
        self.disjuncts.is_empty()
    }

    /// Its truth if every obligation is met.
    pub fn at_best(&self) -> Truth {
        self.disjuncts
            .iter()
            .fold(Truth::FALSE, |best, disjunct| best.or(disjunct.truth_value))
    }

    /// Its truth if none is.
    pub fn at_worst(&self) -> Truth {
        let met = self
            .disjuncts
            .iter()
            .find(|disjunct| disjunct.owed.is_empty());
        met.map_or(Truth::FALSE, |disjunct| disjunct.truth_value)
    }

    /// Whether it needs something to happen, as against nothing bad.
    pub fn is_pending(&self) -> bool {
        let needs_more = |owed: &[Obligation]| owed.iter().any(|it| !it.is_weak);
        self.disjuncts().any(|(_, owed)| needs_more(owed))
            && self
                .disjuncts()
                .all(|(truth_value, owed)| truth_value != Truth::TRUE || needs_more(owed))
    }

    /// Adds a disjunct, keeping only those that no other makes needless. Returns the work that took.
    pub fn add(
        &mut self,
        mut truth_value: Truth,
        obligations: impl IntoIterator<Item = Obligation>,
    ) -> usize {
        if truth_value == Truth::FALSE {
            return 1;
        }
        let start = self.owed.len();
        self.owed.extend(obligations);
        let work = (1 + self.disjuncts.len()) * (1 + (self.owed.len() - start) / 8);
        self.simplify_from(start);
        if self.disjuncts.is_empty() {
            self.disjuncts.push(Disjunct {
                truth_value,
                owed: start..self.owed.len(),
            });
            return work;
        }
        let (earlier, new) = self.owed.split_at(start);
        let owed_by = |disjunct: &Disjunct| &earlier[disjunct.owed.clone()];
        if self.disjuncts.iter().any(|disjunct| {
            disjunct.truth_value.dominates(truth_value) && all_implied(owed_by(disjunct), new)
        }) {
            self.owed.truncate(start);
            return work;
        }
        if let Some(twin) = self
            .disjuncts
            .iter()
            .position(|disjunct| owed_by(disjunct) == new)
        {
            truth_value = truth_value.or(self.disjuncts.swap_remove(twin).truth_value);
        }
        self.disjuncts.retain(|disjunct| {
            !(truth_value.dominates(disjunct.truth_value) && all_implied(new, owed_by(disjunct)))
        });
        self.disjuncts.push(Disjunct {
            truth_value,
            owed: start..self.owed.len(),
        });
        work
    }

    /// Sorts the obligations from `start` on, and drops those that another implies.
    fn simplify_from(&mut self, start: usize) {
        if self.owed.len() <= start + 1 {
            return;
        }
        self.owed[start..].sort_unstable();
        let mut last = start;
        for index in start + 1..self.owed.len() {
            let next = self.owed[index];
            if !self.owed[last].implies(next) {
                last += usize::from(!next.implies(self.owed[last]));
                self.owed[last] = next;
            }
        }
        self.owed.truncate(last + 1);
    }

    /// Weakens every disjunct by `truth`, which is not false.
    pub fn restrict(&mut self, truth_value: Truth) {
        for disjunct in &mut self.disjuncts {
            disjunct.truth_value = disjunct.truth_value.and(truth_value);
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&[Obligation]) -> bool) {
        self.disjuncts
            .retain(|disjunct| keeps(&self.owed[disjunct.owed.clone()]));
    }

    /// Becomes either itself or `other`. Says whether that changed it.
    pub fn widen(&mut self, other: &Self, cause: Cause) -> bool {
        let mut has_changed = false;
        for disjunct in &mut self.disjuncts {
            let owed = &self.owed[disjunct.owed.clone()];
            let served = other
                .disjuncts()
                .filter(|(_, asked)| all_implied(asked, owed));
            let there = served.fold(Truth::FALSE, |best, (truth_value, _)| best.or(truth_value));
            // What is better over there comes in below, as a disjunct of its own.
            let after = disjunct
                .truth_value
                .either(disjunct.truth_value.and(there), cause);
            has_changed |= std::mem::replace(&mut disjunct.truth_value, after) != after;
        }
        for (truth_value, asked) in other.disjuncts() {
            let truth_value = Truth::FALSE.either(truth_value, cause);
            let is_known = |(known, owed): (Truth, &[Obligation])| {
                known.or(truth_value).answers() == known.answers()
                    && (owed == asked || known.dominates(truth_value) && all_implied(owed, asked))
            };
            if !self.disjuncts().any(is_known) {
                self.add(truth_value, asked.iter().copied());
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn sort(&mut self) {
        self.disjuncts
            .sort_unstable_by_key(|disjunct| &self.owed[disjunct.owed.clone()]);
    }

    pub fn earliest_anchor(&self) -> Option<Anchor> {
        let anchors = self.obligations().map(|it| it.anchor);
        anchors.filter(|anchor| *anchor != Anchor::Timeless).min()
    }

    /// `time` is its earliest anchor, so the order stays as it is.
    pub fn own(&mut self, time: Time) {
        for obligation in self
            .owed
            .iter_mut()
            .filter(|it| it.anchor == Anchor::At(time))
        {
            obligation.anchor = Anchor::Own;
        }
    }
}
