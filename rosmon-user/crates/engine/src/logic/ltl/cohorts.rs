//! The open instances of a formula.
//!
//! Instances whose remainders differ only in when they began form a cohort: one
//! remainder and a queue of times. A step is worked out once for each cohort,
//! and a deadline looks only at the head of a queue.

use std::collections::VecDeque;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::endings::Endings;
use super::progress::Step;
use super::remainder::{Conclusion, Finding, Remainder, Rewriter};
use super::residual::{Anchor, Boundary, Obligation};
use super::tally::Tally;
use super::tree::Tree;
use crate::explanation::Mark;
use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Truth};

pub const MAX_COHORTS: usize = 1024;
pub const MAX_MEMBERS: usize = 1_000_000;
/// A queue can be large, so few empty ones are kept.
const MAX_SPARE_QUEUES: usize = 16;

/// Equal instances.
#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    /// What `Anchor::Own` stands for.
    pub own: Time,
    pub count: u64,
    /// The first step of the eldest.
    pub began: Mark,
}

/// Never empty, and in order of time. If time does not matter, there is one member.
type Queue = VecDeque<Member>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Cohort {
    pub remainder: Remainder,
    pub members: Queue,
}

impl Cohort {
    pub fn count(&self) -> u64 {
        self.members
            .iter()
            .fold(0, |sum, member| sum.saturating_add(member.count))
    }

    fn eldest(&self) -> Time {
        self.members.front().map_or(Time::MAX, |member| member.own)
    }

    fn next_boundary(&self, tree: &Tree) -> Option<(Time, Boundary)> {
        let obligations = self.remainder.positive.obligations();
        obligations
            .filter_map(|it| it.next_boundary(self.eldest(), tree))
            .min()
    }

    /// Brings it to the one form that equal cohorts share.
    fn normalise(&mut self) {
        self.remainder.sort();
        let own = match self.remainder.positive.earliest_anchor() {
            Some(Anchor::Own) => return,
            Some(Anchor::At(time)) => {
                self.remainder.positive.own(time);
                time
            }
            _ => Time::default(),
        };
        let count = self.count();
        self.members.truncate(1);
        if let Some(eldest) = self.members.front_mut() {
            (eldest.own, eldest.count) = (own, count);
        }
    }
}

fn enqueue(queue: &mut Queue, member: Member) {
    if queue.back().is_none_or(|last| last.own < member.own) {
        return queue.push_back(member);
    }
    let position = queue.partition_point(|it| it.own < member.own);
    match queue.get_mut(position) {
        Some(twin) if twin.own == member.own => {
            twin.count = twin.count.saturating_add(member.count);
            if member.began.time < twin.began.time {
                twin.began = member.began;
            }
        }
        _ => queue.insert(position, member),
    }
}

/// Kept between steps, so that a steady run allocates nothing.
#[derive(Default)]
pub struct Buffers {
    queues: Vec<Queue>,
    /// Cohorts that have changed, and may now equal another.
    moved: Vec<Cohort>,
    pub endings: Endings,
}

pub struct Workspace<'a> {
    pub rewriter: Rewriter<'a>,
    pub buffers: &'a mut Buffers,
    pub tally: Tally,
}

impl Workspace<'_> {
    fn cohort(&mut self, remainder: Remainder, member: Member) -> Cohort {
        let mut members = self.buffers.queues.pop().unwrap_or_default();
        members.push_back(member);
        Cohort { remainder, members }
    }

    fn discard(&mut self, mut cohort: Cohort) {
        self.rewriter.discard(cohort.remainder);
        if self.buffers.queues.len() < MAX_SPARE_QUEUES {
            cohort.members.clear();
            self.buffers.queues.push(cohort.members);
        }
    }

    /// Counts a cohort that has ended, and sets any other aside to be filed.
    fn conclude(&mut self, cohort: Cohort, finding: Finding) {
        self.tally.add(finding, || cohort.count());
        match finding.conclusion {
            Conclusion::Open => self.buffers.moved.push(cohort),
            _ => self.discard(cohort),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cohorts(pub Vec<Cohort>);

impl Cohorts {
    pub fn is_sound(&self, tree: &Tree, has_negative: bool, index_limits: IndexLimits) -> bool {
        let is_sound = |Cohort { remainder, members }: &Cohort| {
            !members.is_empty()
                && members.iter().is_sorted_by(|one, next| one.own < next.own)
                && remainder.negative.is_some() == has_negative
                && remainder.is_sound(tree, index_limits)
        };
        self.0.len() <= MAX_COHORTS
            && self.0.iter().map(|it| it.members.len()).sum::<usize>() <= MAX_MEMBERS
            && self.0.iter().all(is_sound)
    }

    pub fn clear(&mut self, workspace: &mut Workspace<'_>) {
        for cohort in self.0.drain(..) {
            workspace.discard(cohort);
        }
    }

    /// Puts the moved cohorts back, each merged with its equal.
    fn file(&mut self, workspace: &mut Workspace<'_>) {
        while let Some(mut cohort) = workspace.buffers.moved.pop() {
            cohort.normalise();
            workspace.rewriter.work += self.0.len();
            let members: usize = self.0.iter().map(|it| it.members.len()).sum();
            let is_crowded = self.0.len() >= MAX_COHORTS;
            let twin = self
                .0
                .iter_mut()
                .find(|it| it.remainder == cohort.remainder);
            if members + cohort.members.len() > MAX_MEMBERS || is_crowded && twin.is_none() {
                workspace.tally.add(
                    Finding::settled(Truth::unknown(Cause::TooMuchState), None),
                    || 0,
                );
                workspace.rewriter.lost_track = Some(Cause::TooMuchState);
            } else if let Some(twin) = twin {
                if twin.members.len() < cohort.members.len() {
                    std::mem::swap(&mut twin.members, &mut cohort.members);
                }
                workspace.rewriter.work += cohort.members.len();
                for member in cohort.members.drain(..) {
                    enqueue(&mut twin.members, member);
                }
            } else {
                self.0.push(cohort);
                continue;
            }
            workspace.discard(cohort);
        }
    }

    /// Starts an instance at this step.
    pub fn begin(
        &mut self,
        step: Step<'_>,
        doubt: Option<Cause>,
        began: impl FnOnce() -> Mark,
        workspace: &mut Workspace<'_>,
    ) {
        let (remainder, finding) = workspace.rewriter.begin(step, doubt);
        let count = match step {
            Step::Hidden(_, cause) => {
                workspace.tally.suspect(finding, cause);
                0
            }
            _ => {
                workspace.tally.add(finding, || 1);
                1
            }
        };
        if let Some(remainder) = remainder {
            let cohort = workspace.cohort(
                remainder,
                Member {
                    own: Time::default(),
                    count,
                    began: began(),
                },
            );
            workspace.buffers.moved.push(cohort);
            self.file(workspace);
        }
    }

    pub fn step(&mut self, truths: &[Truth], time: Time, workspace: &mut Workspace<'_>) {
        for index in (0..self.0.len()).rev() {
            let Cohort {
                remainder: before,
                members,
            } = &mut self.0[index];
            workspace.rewriter.work += before.positive.size();
            if before.is_untouched_by(truths, workspace.rewriter.tree) {
                continue;
            }
            let (mut after, finding) = workspace.rewriter.step(before, Step::Seen(truths, time));
            after.sort();
            workspace.buffers.endings.note(
                finding.conclusion,
                (&members[0].began, members[0].own),
                before.positive.obligations().copied(),
                false,
            );
            let is_unchanged = finding.conclusion == Conclusion::Open && after == *before;
            workspace.rewriter.discard(std::mem::replace(before, after));
            if is_unchanged {
                workspace.tally.add(finding, || 0);
            } else {
                workspace.conclude(self.0.swap_remove(index), finding);
            }
        }
        self.file(workspace);
    }

    pub fn next_boundary(&self, tree: &Tree) -> Option<(Time, Boundary)> {
        self.0
            .iter()
            .filter_map(|cohort| cohort.next_boundary(tree))
            .min()
    }

    /// Crosses the boundary that `next_boundary` gave, in every instance that it is due for.
    pub fn cross_boundary(&mut self, due: (Time, Boundary), workspace: &mut Workspace<'_>) {
        let tree = workspace.rewriter.tree;
        for index in (0..self.0.len()).rev() {
            let cohort = &mut self.0[index];
            workspace.rewriter.work += cohort.remainder.positive.size();
            let eldest = cohort.eldest();
            let is_due = |it: Obligation| it.next_boundary(eldest, tree) == Some(due);
            let due_anchors = cohort
                .remainder
                .positive
                .obligations()
                .filter(|it| is_due(**it));
            let Some(anchor) = due_anchors.map(|it| it.anchor).min() else {
                continue;
            };
            let (after, finding) = workspace.rewriter.cross_boundary(&cohort.remainder, is_due);
            let owed = cohort.remainder.positive.obligations().copied();
            workspace.buffers.endings.note(
                finding.conclusion,
                (&cohort.members[0].began, eldest),
                owed.filter(|it| is_due(*it)),
                true,
            );
            // An own anchor is the eldest's alone. If the boundary is due for the
            // others too, `next_boundary` gives it again.
            let is_shared = anchor != Anchor::Own || cohort.members.len() == 1;
            let turned = match cohort.members.pop_front_if(|_| !is_shared) {
                Some(member) => workspace.cohort(after, member),
                None => {
                    workspace
                        .rewriter
                        .discard(std::mem::replace(&mut cohort.remainder, after));
                    self.0.swap_remove(index)
                }
            };
            workspace.conclude(turned, finding);
        }
        self.file(workspace);
    }

    /// Allows for any run of steps with these truths.
    pub fn widen(&mut self, hidden: &[Vec<Truth>], cause: Cause, workspace: &mut Workspace<'_>) {
        for mut cohort in self.0.drain(..) {
            let suspect = |finding| workspace.tally.suspect(finding, cause);
            workspace
                .rewriter
                .widen(&mut cohort.remainder, hidden, cause, suspect);
            workspace.buffers.moved.push(cohort);
        }
        self.file(workspace);
    }

    /// Every instance may have been dropped.
    pub fn doubt(&mut self, cause: Cause, workspace: &mut Workspace<'_>) {
        for mut cohort in self.0.extract_if(.., |it| it.remainder.doubt.is_none()) {
            cohort.remainder.doubt = Some(cause);
            workspace.buffers.moved.push(cohort);
        }
        self.file(workspace);
    }

    /// When the first time bound runs out.
    pub fn deadline(&self, tree: &Tree) -> Option<Time> {
        let ends = self.0.iter().flat_map(|cohort| {
            let obligations = cohort.remainder.positive.obligations();
            obligations
                .filter_map(|it| Some(it.start(cohort.eldest())? + tree.bounds(it.node).upper?))
        });
        ends.min()
    }

    /// Drops the instances that hold a time, and says whether there was one.
    pub fn forget_times(&mut self) -> bool {
        let before = self.0.len();
        self.0
            .retain(|it| it.remainder.positive.earliest_anchor().is_none());
        self.0.len() < before
    }

    /// An instance that no seen step started has a count of zero, and owes nothing.
    pub fn pending(&self) -> impl Iterator<Item = &Cohort> {
        let was_seen = |cohort: &Cohort| cohort.members.iter().any(|member| member.count > 0);
        self.0
            .iter()
            .filter(move |cohort| cohort.remainder.positive.is_pending() && was_seen(cohort))
    }
}
