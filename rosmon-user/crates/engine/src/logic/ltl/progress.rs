//! Progression: from a residual and a step, what is left for the steps after it.

use rosmon_event::Time;
use rosmon_spec::Bounds;

use super::residual::{Anchor, Obligation, Residual, Stage};
use super::tree::{Node, NodeId, Temporal, Tree};
use crate::truth::{Cause, Truth};

/// The step to progress by. Truths are those of the circuit's gates.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Seen(&'a [Truth], Time),
    /// Its time is unknown, so nothing is known of a timed obligation that it starts.
    Hidden(&'a [Truth], Cause),
    /// Every step at once: each disjunct lists the conditions under which it is taken.
    Any,
}

/// Most operands are decided by the step alone, and need no buffer.
pub enum Outcome {
    Settled(Truth),
    Left(Residual),
}

/// Emptied residuals, whose buffers are used again.
#[derive(Default)]
pub struct ResidualPool(Vec<Residual>);

impl ResidualPool {
    const MOST: usize = 256;

    pub fn take(&mut self) -> Residual {
        self.0.pop().unwrap_or_default()
    }

    pub fn give(&mut self, mut residual: Residual) {
        if self.0.len() < Self::MOST {
            residual.clear();
            self.0.push(residual);
        }
    }
}

pub struct Progress<'a> {
    pub tree: &'a Tree,
    pub step: Step<'a>,
    pub pool: &'a mut ResidualPool,
    /// The work that may still be done. Once it is zero, results mean nothing.
    pub work_left: usize,
    /// A hidden step may have started a timed obligation.
    pub has_lost_track: bool,
}

impl Progress<'_> {
    /// What is left of a node that must hold at this step.
    pub fn begin(&mut self, node: NodeId) -> Outcome {
        match self.tree.nodes[node] {
            Node::Now(gate, wanted) => match self.step {
                Step::Seen(truths, _) | Step::Hidden(truths, _) => {
                    Outcome::Settled(if wanted { truths[gate] } else { !truths[gate] })
                }
                Step::Any => self.only([marker(node, Stage::Condition)]),
            },
            Node::And(left, right) => {
                let left = self.begin(left);
                self.and(left, |this| this.begin(right))
            }
            Node::Or(left, right) => {
                let left = self.begin(left);
                self.or(left, |this| this.begin(right))
            }
            Node::Temporal(temporal) => {
                let Temporal {
                    bounds,
                    is_weak,
                    left,
                    ..
                } = temporal;
                let stage = if bounds.lower.is_zero() {
                    Stage::Open
                } else {
                    Stage::Waiting
                };
                let anchor = match self.step {
                    _ if bounds == Bounds::default() => Anchor::Timeless,
                    Step::Seen(_, time) => Anchor::At(time),
                    Step::Hidden(_, cause) => {
                        self.has_lost_track = true;
                        return Outcome::Settled(Truth::unknown(cause));
                    }
                    Step::Any => Anchor::Timeless,
                };
                let obligation = Obligation {
                    node,
                    stage,
                    anchor,
                    is_weak,
                };
                match left {
                    Some(_) => self.resume(obligation),
                    None => self.only([obligation]),
                }
            }
        }
    }

    fn resume(&mut self, obligation: Obligation) -> Outcome {
        let Node::Temporal(Temporal {
            left,
            right,
            is_weak,
            ..
        }) = self.tree.nodes[obligation.node]
        else {
            return self.begin(obligation.node);
        };
        let here = match obligation.stage {
            Stage::Waiting => Outcome::Settled(is_weak.into()),
            _ => self.begin(right),
        };
        match left {
            None => here,
            Some(left) if is_weak => self.and(here, |this| {
                let released = this.begin(left);
                this.or(released, |this| this.only([obligation]))
            }),
            Some(left) => self.or(here, |this| {
                let held = this.begin(left);
                this.and(held, |this| match this.step {
                    Step::Any => this.only([obligation, marker(obligation.node, Stage::Postponed)]),
                    _ => this.only([obligation]),
                })
            }),
        }
    }

    /// What is left of one disjunct's obligations.
    pub fn resume_all(&mut self, owed: &[Obligation]) -> Outcome {
        owed.iter()
            .fold(Outcome::Settled(Truth::TRUE), |so_far, &next| {
                self.and(so_far, |this| this.resume(next))
            })
    }

    pub fn residual(&mut self, outcome: Outcome) -> Residual {
        match outcome {
            Outcome::Left(residual) => residual,
            Outcome::Settled(truth_value) => {
                let mut residual = self.pool.take();
                residual.add(truth_value, []);
                residual
            }
        }
    }

    fn only<const N: usize>(&mut self, owed: [Obligation; N]) -> Outcome {
        let mut residual = self.pool.take();
        residual.add(Truth::TRUE, owed);
        Outcome::Left(residual)
    }

    /// False once the work left has run out.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    pub fn and(&mut self, left: Outcome, right: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.work_left == 0 || matches!(left, Outcome::Settled(Truth::FALSE)) {
            return left;
        }
        match (left, right(self)) {
            (Outcome::Settled(left), Outcome::Settled(right)) => Outcome::Settled(left.and(right)),
            (Outcome::Settled(truth_value), Outcome::Left(mut residual))
            | (Outcome::Left(mut residual), Outcome::Settled(truth_value)) => {
                if truth_value == Truth::FALSE {
                    self.pool.give(residual);
                    return Outcome::Settled(truth_value);
                }
                residual.restrict(truth_value);
                Outcome::Left(residual)
            }
            (Outcome::Left(left), Outcome::Left(right)) => {
                let mut both = self.pool.take();
                'product: for (truth_value, owed) in left.disjuncts() {
                    for (other, also) in right.disjuncts() {
                        if !self.spend(
                            both.add(truth_value.and(other), owed.iter().chain(also).copied()),
                        ) {
                            break 'product;
                        }
                    }
                }
                self.pool.give(left);
                self.pool.give(right);
                Outcome::Left(both)
            }
        }
    }

    pub fn or(&mut self, left: Outcome, right: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.work_left == 0 || matches!(left, Outcome::Settled(Truth::TRUE)) {
            return left;
        }
        match (left, right(self)) {
            (Outcome::Settled(left), Outcome::Settled(right)) => Outcome::Settled(left.or(right)),
            (Outcome::Settled(truth_value), Outcome::Left(mut residual))
            | (Outcome::Left(mut residual), Outcome::Settled(truth_value)) => {
                self.spend(residual.add(truth_value, []));
                Outcome::Left(residual)
            }
            (Outcome::Left(mut left), Outcome::Left(right)) => {
                for (truth_value, owed) in right.disjuncts() {
                    if !self.spend(left.add(truth_value, owed.iter().copied())) {
                        break;
                    }
                }
                self.pool.give(right);
                Outcome::Left(left)
            }
        }
    }
}

fn marker(node: NodeId, stage: Stage) -> Obligation {
    Obligation {
        node,
        stage,
        anchor: Anchor::Timeless,
        is_weak: false,
    }
}
