//! The state of one open instance, and what a step, a deadline or a gap makes of it.

use serde::{Deserialize, Serialize};

use super::progress::{Outcome, Progress, ResidualPool, Step};
use super::residual::{Anchor, Obligation, Residual, Stage};
use super::table::Table;
use super::tree::{Node, NodeId, Temporal, Tree};
use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Judgement, Truth};

/// For one residual in one step.
const MAX_WORK: usize = 200_000;
/// What a budget is charged for each residual that is rewritten, and for each obligation in it.
const WORK_OF_REWRITING: usize = 8;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Remainder {
    pub positive: Residual,
    /// Of the formula's negation, where there is a table: once this is false, the formula can't fail.
    pub negative: Option<Residual>,
    /// Why the instance may not exist at all: an unseen step started it, or an unseen `RESET` ended it.
    pub doubt: Option<Cause>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    Fails {
        by_nan: bool,
    },
    Holds,
    /// It has ended, and which way is unknown.
    Lost,
    Open,
}

/// What has just become of an instance.
#[derive(Clone, Copy)]
pub struct Finding {
    pub conclusion: Conclusion,
    /// Why it may have failed, where that is not certain.
    pub may_fail: Option<Cause>,
    pub may_hold: Option<Cause>,
}

impl Finding {
    pub fn settled(truth: Truth, doubt: Option<Cause>) -> Self {
        let (conclusion, may_fail, may_hold) = match (truth.verdict(), doubt) {
            (Judgement::Holds, None) => (Conclusion::Holds, None, None),
            (Judgement::Holds, Some(_)) => (Conclusion::Lost, None, doubt),
            (Judgement::Violated { by_nan }, None) => (Conclusion::Fails { by_nan }, None, None),
            (Judgement::Violated { .. }, Some(_)) => (Conclusion::Lost, doubt, None),
            (Judgement::Unknown(cause), _) => (Conclusion::Lost, Some(cause), Some(cause)),
        };
        Self {
            conclusion,
            may_fail,
            may_hold,
        }
    }
}

fn unknown_cause(truth: Truth) -> Option<Cause> {
    match truth.verdict() {
        Judgement::Unknown(cause) => Some(cause),
        _ => None,
    }
}

impl Remainder {
    pub fn is_sound(&self, tree: &Tree, index_limits: IndexLimits) -> bool {
        let mut sides = self.negative.iter().chain([&self.positive]);
        index_limits.has(self.doubt) && sides.all(|it| it.is_sound(tree, index_limits))
    }

    /// `has_lost_disjunct` means that a disjunct may just have become false.
    fn finding(&self, has_lost_disjunct: bool) -> Finding {
        let (best, worst) = (self.positive.at_best(), self.positive.at_worst());
        if best == Truth::TRUE && worst == Truth::FALSE && self.negative.is_none() {
            return Finding {
                conclusion: Conclusion::Open,
                may_fail: None,
                may_hold: None,
            };
        }
        let is_violated = matches!(best.verdict(), Judgement::Violated { .. });
        if !is_violated
            && (worst == Truth::TRUE || self.negative.as_ref().is_some_and(Residual::is_false))
        {
            return Finding::settled(Truth::TRUE, self.doubt);
        }
        if is_violated || self.positive.obligations().next().is_none() {
            return Finding::settled(best, self.doubt);
        }
        let cannot_fail = self
            .negative
            .as_ref()
            .and_then(|negative| unknown_cause(!negative.at_best()));
        Finding {
            conclusion: Conclusion::Open,
            may_fail: unknown_cause(best).filter(|_| has_lost_disjunct),
            may_hold: unknown_cause(worst).max(cannot_fail),
        }
    }

    /// A quick test for the usual step, which leaves every obligation just as it was.
    pub fn is_untouched_by(&self, truths: &[Truth], tree: &Tree) -> bool {
        let is = |node: NodeId, wanted: bool| matches!(tree.nodes[node], Node::Now(gate, sign) if truths[gate] == (wanted == sign).into());
        let stays = |it: &Obligation| match tree.nodes[it.node] {
            Node::Temporal(Temporal {
                left: Some(left),
                right,
                ..
            }) => is(left, !it.is_weak) && (it.stage == Stage::Waiting || is(right, it.is_weak)),
            _ => false,
        };
        self.negative.is_none()
            && self.positive.disjuncts().all(|(truth_value, owed)| {
                truth_value == Truth::TRUE && !owed.is_empty() && owed.iter().all(stays)
            })
    }

    pub fn cause_of_doubt(&self) -> Option<Cause> {
        let causes = self
            .positive
            .disjuncts()
            .map(|(truth_value, _)| truth_value.cause());
        causes.fold(self.doubt, Option::max)
    }

    pub fn sort(&mut self) {
        self.positive.sort();
        self.negative.iter_mut().for_each(Residual::sort);
    }
}

/// Changes remainders, with what that takes of the compiled rule.
pub struct Rewriter<'a> {
    pub tree: &'a Tree,
    pub table: Option<&'a Table>,
    pub pool: &'a mut ResidualPool,
    /// Why an instance may come to a verdict at a time that nothing here foresees.
    pub lost_track: Option<Cause>,
    /// Done so far, in the units of a `Budget`.
    pub work: usize,
}

impl Rewriter<'_> {
    pub fn discard(&mut self, remainder: Remainder) {
        self.pool.give(remainder.positive);
        if let Some(negative) = remainder.negative {
            self.pool.give(negative);
        }
    }

    /// The residual that `work` gives, or an unknown one if that is past a cap.
    fn capped(
        &mut self,
        step: Step<'_>,
        work: impl FnOnce(&mut Progress<'_>) -> Outcome,
    ) -> Residual {
        let mut progress = Progress {
            tree: self.tree,
            step,
            pool: self.pool,
            work_left: MAX_WORK,
            has_lost_track: false,
        };
        let outcome = work(&mut progress);
        let mut residual = progress.residual(outcome);
        let Progress {
            work_left,
            has_lost_track,
            ..
        } = progress;
        self.work += 2 * (MAX_WORK - work_left) + WORK_OF_REWRITING * residual.size();
        if let (Step::Hidden(_, cause), true) = (step, has_lost_track) {
            self.lost_track = self.lost_track.max(Some(cause));
        }
        if work_left == 0 || residual.is_too_large() {
            self.give_up(&mut residual);
        }
        residual
    }

    fn give_up(&mut self, residual: &mut Residual) {
        residual.clear();
        residual.add(Truth::unknown(Cause::TooMuchState), []);
        self.lost_track = Some(Cause::TooMuchState);
    }

    /// A new instance, after its first step. `None` if that step has decided it.
    pub fn begin(&mut self, step: Step<'_>, doubt: Option<Cause>) -> (Option<Remainder>, Finding) {
        let (root, table) = (self.tree.root, self.table);
        let mut side = |node| self.capped(step, |progress| prune(progress.begin(node), table));
        let (positive, negative) = (side(root.positive), table.map(|_| side(root.negative)));
        let remainder = Remainder {
            positive,
            negative,
            doubt,
        };
        let finding = remainder.finding(true);
        if finding.conclusion == Conclusion::Open {
            return (Some(remainder), finding);
        }
        self.discard(remainder);
        (None, finding)
    }

    fn progress(
        &mut self,
        residual: &Residual,
        step: Step<'_>,
        has_lost_disjunct: &mut bool,
    ) -> Residual {
        let table = self.table;
        self.capped(step, |progress| {
            residual.disjuncts().fold(
                Outcome::Settled(Truth::FALSE),
                |so_far, (truth_value, owed)| {
                    let left = prune(progress.resume_all(owed), table);
                    *has_lost_disjunct |= Truth::TRUE
                        != match &left {
                            Outcome::Settled(truth) => *truth,
                            Outcome::Left(left) => left.at_best(),
                        };
                    let left = progress.and(left, |_| Outcome::Settled(truth_value));
                    progress.or(left, |_| so_far)
                },
            )
        })
    }

    pub fn step(&mut self, before: &Remainder, step: Step<'_>) -> (Remainder, Finding) {
        let mut has_lost_disjunct = false;
        let after = Remainder {
            positive: self.progress(&before.positive, step, &mut has_lost_disjunct),
            negative: before
                .negative
                .as_ref()
                .map(|negative| self.progress(negative, step, &mut false)),
            doubt: before.doubt,
        };
        let finding = after.finding(has_lost_disjunct);
        (after, finding)
    }

    /// Opens or closes the obligations that `is_due` picks. A timed rule has no `negative`.
    pub fn cross_boundary(
        &mut self,
        before: &Remainder,
        is_due: impl Fn(Obligation) -> bool,
    ) -> (Remainder, Finding) {
        self.work += WORK_OF_REWRITING * before.positive.size();
        let (mut positive, mut has_lost_disjunct) = (self.pool.take(), false);
        for (truth_value, owed) in before.positive.disjuncts() {
            if owed
                .iter()
                .any(|&it| it.stage == Stage::Open && !it.is_weak && is_due(it))
            {
                has_lost_disjunct = true;
                continue;
            }
            let left = owed.iter().filter_map(|&it| match it.stage {
                _ if !is_due(it) => Some(it),
                Stage::Waiting => {
                    let anchor = self
                        .tree
                        .bounds(it.node)
                        .upper
                        .map_or(Anchor::Timeless, |_| it.anchor);
                    Some(Obligation {
                        stage: Stage::Open,
                        anchor,
                        ..it
                    })
                }
                _ => None,
            });
            positive.add(truth_value, left);
        }
        let after = Remainder {
            positive,
            negative: None,
            doubt: before.doubt,
        };
        let finding = after.finding(has_lost_disjunct);
        (after, finding)
    }

    /// Widens it to all that any run of the `hidden` steps leads to, and reports what each may find.
    pub fn widen(
        &mut self,
        remainder: &mut Remainder,
        hidden: &[Vec<Truth>],
        cause: Cause,
        mut report: impl FnMut(Finding),
    ) {
        let mut has_widened = true;
        while std::mem::take(&mut has_widened) {
            for truths in hidden {
                let (after, finding) = self.step(remainder, Step::Hidden(truths, cause));
                report(finding);
                let negatives = remainder.negative.as_mut().zip(after.negative.as_ref());
                for (residual, after) in negatives
                    .into_iter()
                    .chain([(&mut remainder.positive, &after.positive)])
                {
                    has_widened |= residual.widen(after, cause);
                    if residual.is_too_large() {
                        self.give_up(residual);
                    }
                }
                self.discard(after);
            }
        }
    }
}

fn prune(mut outcome: Outcome, table: Option<&Table>) -> Outcome {
    if let (Outcome::Left(residual), Some(table)) = (&mut outcome, table) {
        residual.retain(|owed| !table.is_unsatisfiable(owed));
    }
    outcome
}
