//! What an instance still asks of the future: any one of several ways, each a
//! set of obligations that must all be met.

use std::ops::Range;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::tree::{Node, NodeId, Tree};
use crate::belief::{Belief, Cause};
use crate::extent::Extent;

const MAX_WAYS: usize = 256;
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

/// A change that time alone brings. At one instant, openings come before the steps, and closings after.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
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

    pub fn next_turn(self, own: Time, tree: &Tree) -> Option<(Time, Turn)> {
        let (start, bounds) = (self.start(own)?, tree.bounds(self.node));
        match self.stage {
            Stage::Waiting => Some((start + bounds.lower, Turn::Opens)),
            _ => Some((start + bounds.upper?, Turn::Closes)),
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
struct Way {
    /// How far the steps so far have left it open.
    belief: Belief,
    owed: Range<usize>,
}

/// With no way at all it is false. A way with no obligation has been met.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Residual {
    ways: Vec<Way>,
    /// One buffer for all ways, so that a residual can be refilled without allocating.
    owed: Vec<Obligation>,
}

impl PartialEq for Residual {
    /// Both have been sorted.
    fn eq(&self, other: &Self) -> bool {
        self.ways.len() == other.ways.len() && self.ways().eq(other.ways())
    }
}

impl Residual {
    pub fn ways(&self) -> impl ExactSizeIterator<Item = (Belief, &[Obligation])> {
        self.ways
            .iter()
            .map(|way| (way.belief, &self.owed[way.owed.clone()]))
    }

    pub fn obligations(&self) -> impl Iterator<Item = &Obligation> {
        self.ways().flat_map(|(_, owed)| owed)
    }

    /// About how much there is to go through.
    pub fn size(&self) -> usize {
        1 + self.ways.len() + self.owed.len()
    }

    pub fn is_overgrown(&self) -> bool {
        self.ways.len() > MAX_WAYS
            || self.ways.iter().map(|way| way.owed.len()).sum::<usize>() > MAX_OBLIGATIONS
    }

    pub fn is_sound(&self, tree: &Tree, extent: Extent) -> bool {
        let can_be_owed = |it: &Obligation| {
            matches!(it.stage, Stage::Waiting | Stage::Open)
                && matches!(tree.nodes.get(it.node), Some(Node::Temporal(node)) if node.is_weak == it.is_weak)
        };
        let is_simplified = |one: &Obligation, next: &Obligation| {
            one < next && !one.implies(*next) && !next.implies(*one)
        };
        self.ways
            .iter()
            .all(|way| self.owed.get(way.owed.clone()).is_some())
            && !self.is_overgrown()
            && self.ways().all(|(belief, owed)| {
                extent.has_belief(belief)
                    && owed.iter().all(can_be_owed)
                    && owed.is_sorted_by(is_simplified)
            })
    }

    pub fn clear(&mut self) {
        self.ways.clear();
        self.owed.clear();
    }

    pub fn is_false(&self) -> bool {
        self.ways.is_empty()
    }

    /// Its truth if every obligation is met.
    pub fn at_best(&self) -> Belief {
        self.ways
            .iter()
            .fold(Belief::FALSE, |best, way| best.or(way.belief))
    }

    /// Its truth if none is.
    pub fn at_worst(&self) -> Belief {
        let met = self.ways.iter().find(|way| way.owed.is_empty());
        met.map_or(Belief::FALSE, |way| way.belief)
    }

    /// Whether it needs something to happen, as against nothing bad.
    pub fn is_pending(&self) -> bool {
        let needs_more = |owed: &[Obligation]| owed.iter().any(|it| !it.is_weak);
        self.ways().any(|(_, owed)| needs_more(owed))
            && self
                .ways()
                .all(|(belief, owed)| belief != Belief::TRUE || needs_more(owed))
    }

    /// Adds a way, keeping only those that no other makes needless. Returns the work that took.
    pub fn add(
        &mut self,
        mut belief: Belief,
        obligations: impl IntoIterator<Item = Obligation>,
    ) -> usize {
        if belief == Belief::FALSE {
            return 1;
        }
        let start = self.owed.len();
        self.owed.extend(obligations);
        let work = (1 + self.ways.len()) * (1 + (self.owed.len() - start) / 8);
        self.simplify_from(start);
        if self.ways.is_empty() {
            self.ways.push(Way {
                belief,
                owed: start..self.owed.len(),
            });
            return work;
        }
        let (earlier, new) = self.owed.split_at(start);
        let owed_by = |way: &Way| &earlier[way.owed.clone()];
        if self
            .ways
            .iter()
            .any(|way| way.belief.dominates(belief) && all_implied(owed_by(way), new))
        {
            self.owed.truncate(start);
            return work;
        }
        if let Some(twin) = self.ways.iter().position(|way| owed_by(way) == new) {
            belief = belief.or(self.ways.swap_remove(twin).belief);
        }
        self.ways
            .retain(|way| !(belief.dominates(way.belief) && all_implied(new, owed_by(way))));
        self.ways.push(Way {
            belief,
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

    /// Weakens every way by `belief`, which is not false.
    pub fn restrict(&mut self, belief: Belief) {
        for way in &mut self.ways {
            way.belief = way.belief.and(belief);
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&[Obligation]) -> bool) {
        self.ways.retain(|way| keeps(&self.owed[way.owed.clone()]));
    }

    /// Becomes either itself or `other`. Says whether that changed it.
    pub fn widen(&mut self, other: &Self, cause: Cause) -> bool {
        let mut has_changed = false;
        for way in &mut self.ways {
            let owed = &self.owed[way.owed.clone()];
            let served = other.ways().filter(|(_, asked)| all_implied(asked, owed));
            let there = served.fold(Belief::FALSE, |best, (belief, _)| best.or(belief));
            // What is better over there comes in below, as a way of its own.
            let after = way.belief.either(way.belief.and(there), cause);
            has_changed |= std::mem::replace(&mut way.belief, after) != after;
        }
        for (belief, asked) in other.ways() {
            let belief = Belief::FALSE.either(belief, cause);
            let is_known = |(known, owed): (Belief, &[Obligation])| {
                known.or(belief).answers() == known.answers()
                    && (owed == asked || known.dominates(belief) && all_implied(owed, asked))
            };
            if !self.ways().any(is_known) {
                self.add(belief, asked.iter().copied());
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn sort(&mut self) {
        self.ways
            .sort_unstable_by_key(|way| &self.owed[way.owed.clone()]);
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
