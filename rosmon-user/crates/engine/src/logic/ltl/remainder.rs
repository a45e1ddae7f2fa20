//! The state of one open instance, and what a step, a deadline or a gap makes of it.

use serde::{Deserialize, Serialize};

use super::progress::{Outcome, Progress, Spares, Step};
use super::residual::{Anchor, Obligation, Residual, Stage};
use super::table::Table;
use super::tree::{Node, NodeId, Temporal, Tree};
use crate::belief::{Belief, Cause, Verdict};
use crate::extent::Extent;

/// For one residual in one step.
const MAX_WORK: usize = 200_000;
/// What a budget is charged for each residual that is rewritten, and for each obligation in it.
const WORK_OF_REWRITING: usize = 8;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Remainder {
    pub claim: Residual,
    /// Of the formula's negation, where there is a table: once this is false, the claim can't fail.
    pub denial: Option<Residual>,
    /// Why the instance may not exist at all: an unseen step started it, or an unseen `RESET` ended it.
    pub doubt: Option<Cause>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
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
    pub fate: Fate,
    /// Why it may have failed, where that is not certain.
    pub may_fail: Option<Cause>,
    pub may_hold: Option<Cause>,
}

impl Finding {
    pub fn settled(truth: Belief, doubt: Option<Cause>) -> Self {
        let (fate, may_fail, may_hold) = match (truth.verdict(), doubt) {
            (Verdict::Holds, None) => (Fate::Holds, None, None),
            (Verdict::Holds, Some(_)) => (Fate::Lost, None, doubt),
            (Verdict::Violated { by_nan }, None) => (Fate::Fails { by_nan }, None, None),
            (Verdict::Violated { .. }, Some(_)) => (Fate::Lost, doubt, None),
            (Verdict::Unknown(cause), _) => (Fate::Lost, Some(cause), Some(cause)),
        };
        Self {
            fate,
            may_fail,
            may_hold,
        }
    }
}

fn hangs_on(truth: Belief) -> Option<Cause> {
    match truth.verdict() {
        Verdict::Unknown(cause) => Some(cause),
        _ => None,
    }
}

impl Remainder {
    pub fn is_sound(&self, tree: &Tree, extent: Extent) -> bool {
        let mut sides = self.denial.iter().chain([&self.claim]);
        extent.has(self.doubt) && sides.all(|it| it.is_sound(tree, extent))
    }

    /// `is_shaken` means that some way may just have closed.
    fn finding(&self, is_shaken: bool) -> Finding {
        let (best, worst) = (self.claim.at_best(), self.claim.at_worst());
        if best == Belief::TRUE && worst == Belief::FALSE && self.denial.is_none() {
            return Finding {
                fate: Fate::Open,
                may_fail: None,
                may_hold: None,
            };
        }
        let is_violated = matches!(best.verdict(), Verdict::Violated { .. });
        if !is_violated
            && (worst == Belief::TRUE || self.denial.as_ref().is_some_and(Residual::is_false))
        {
            return Finding::settled(Belief::TRUE, self.doubt);
        }
        if is_violated || self.claim.obligations().next().is_none() {
            return Finding::settled(best, self.doubt);
        }
        let undeniable = self
            .denial
            .as_ref()
            .and_then(|denial| hangs_on(!denial.at_best()));
        Finding {
            fate: Fate::Open,
            may_fail: hangs_on(best).filter(|_| is_shaken),
            may_hold: hangs_on(worst).max(undeniable),
        }
    }

    /// A quick test for the usual step, which leaves every obligation just as it was.
    pub fn is_untouched_by(&self, truths: &[Belief], tree: &Tree) -> bool {
        let is = |node: NodeId, wanted: bool| matches!(tree.nodes[node], Node::Now(gate, sign) if truths[gate] == (wanted == sign).into());
        let stays = |it: &Obligation| match tree.nodes[it.node] {
            Node::Temporal(Temporal {
                left: Some(left),
                right,
                ..
            }) => is(left, !it.is_weak) && (it.stage == Stage::Waiting || is(right, it.is_weak)),
            _ => false,
        };
        self.denial.is_none()
            && self.claim.ways().all(|(belief, owed)| {
                belief == Belief::TRUE && !owed.is_empty() && owed.iter().all(stays)
            })
    }

    pub fn cause_of_doubt(&self) -> Option<Cause> {
        let causes = self.claim.ways().map(|(belief, _)| belief.cause());
        causes.fold(self.doubt, Option::max)
    }

    pub fn sort(&mut self) {
        self.claim.sort();
        self.denial.iter_mut().for_each(Residual::sort);
    }
}

/// Changes remainders, with what that takes of the compiled rule.
pub struct Rewriter<'a> {
    pub tree: &'a Tree,
    pub table: Option<&'a Table>,
    pub spares: &'a mut Spares,
    /// Why an instance may come to a verdict at a time that nothing here foresees.
    pub lost_track: Option<Cause>,
    /// Done so far, in the units of a `Budget`.
    pub work: usize,
}

impl Rewriter<'_> {
    pub fn discard(&mut self, remainder: Remainder) {
        self.spares.give(remainder.claim);
        if let Some(denial) = remainder.denial {
            self.spares.give(denial);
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
            spares: self.spares,
            fuel: MAX_WORK,
            has_lost_track: false,
        };
        let outcome = work(&mut progress);
        let mut residual = progress.residual(outcome);
        let Progress {
            fuel,
            has_lost_track,
            ..
        } = progress;
        self.work += 2 * (MAX_WORK - fuel) + WORK_OF_REWRITING * residual.size();
        if let (Step::Hidden(_, cause), true) = (step, has_lost_track) {
            self.lost_track = self.lost_track.max(Some(cause));
        }
        if fuel == 0 || residual.is_overgrown() {
            self.give_up(&mut residual);
        }
        residual
    }

    fn give_up(&mut self, residual: &mut Residual) {
        residual.clear();
        residual.add(Belief::unknown(Cause::TooMuchState), []);
        self.lost_track = Some(Cause::TooMuchState);
    }

    /// A new instance, after its first step. `None` if that step has decided it.
    pub fn begin(&mut self, step: Step<'_>, doubt: Option<Cause>) -> (Option<Remainder>, Finding) {
        let (root, table) = (self.tree.root, self.table);
        let mut side = |node| self.capped(step, |progress| prune(progress.begin(node), table));
        let (claim, denial) = (side(root.claim), table.map(|_| side(root.denial)));
        let remainder = Remainder {
            claim,
            denial,
            doubt,
        };
        let finding = remainder.finding(true);
        if finding.fate == Fate::Open {
            return (Some(remainder), finding);
        }
        self.discard(remainder);
        (None, finding)
    }

    fn progress(&mut self, residual: &Residual, step: Step<'_>, is_shaken: &mut bool) -> Residual {
        let table = self.table;
        self.capped(step, |progress| {
            residual
                .ways()
                .fold(Outcome::Settled(Belief::FALSE), |so_far, (belief, owed)| {
                    let left = prune(progress.resume_all(owed), table);
                    *is_shaken |= Belief::TRUE
                        != match &left {
                            Outcome::Settled(truth) => *truth,
                            Outcome::Left(left) => left.at_best(),
                        };
                    let left = progress.and(left, |_| Outcome::Settled(belief));
                    progress.or(left, |_| so_far)
                })
        })
    }

    pub fn step(&mut self, before: &Remainder, step: Step<'_>) -> (Remainder, Finding) {
        let mut is_shaken = false;
        let after = Remainder {
            claim: self.progress(&before.claim, step, &mut is_shaken),
            denial: before
                .denial
                .as_ref()
                .map(|denial| self.progress(denial, step, &mut false)),
            doubt: before.doubt,
        };
        let finding = after.finding(is_shaken);
        (after, finding)
    }

    /// Opens or closes the obligations that `is_due` picks. A timed rule has no denial.
    pub fn turn(
        &mut self,
        before: &Remainder,
        is_due: impl Fn(Obligation) -> bool,
    ) -> (Remainder, Finding) {
        self.work += WORK_OF_REWRITING * before.claim.size();
        let (mut claim, mut is_shaken) = (self.spares.take(), false);
        for (belief, owed) in before.claim.ways() {
            if owed
                .iter()
                .any(|&it| it.stage == Stage::Open && !it.is_weak && is_due(it))
            {
                is_shaken = true;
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
            claim.add(belief, left);
        }
        let after = Remainder {
            claim,
            denial: None,
            doubt: before.doubt,
        };
        let finding = after.finding(is_shaken);
        (after, finding)
    }

    /// Widens it to all that any run of the `hidden` steps leads to, and reports what each may find.
    pub fn widen(
        &mut self,
        remainder: &mut Remainder,
        hidden: &[Vec<Belief>],
        cause: Cause,
        mut report: impl FnMut(Finding),
    ) {
        let mut has_widened = true;
        while std::mem::take(&mut has_widened) {
            for truths in hidden {
                let (after, finding) = self.step(remainder, Step::Hidden(truths, cause));
                report(finding);
                let denials = remainder.denial.as_mut().zip(after.denial.as_ref());
                for (residual, after) in denials
                    .into_iter()
                    .chain([(&mut remainder.claim, &after.claim)])
                {
                    has_widened |= residual.widen(after, cause);
                    if residual.is_overgrown() {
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
        residual.retain(|owed| !table.is_hopeless(owed));
    }
    outcome
}
