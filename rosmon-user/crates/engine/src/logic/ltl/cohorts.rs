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
use super::remainder::{Fate, Finding, Remainder, Rewriter};
use super::residual::{Anchor, Obligation, Turn};
use super::tally::Tally;
use super::tree::Tree;
use crate::belief::{Belief, Cause};
use crate::explanation::Mark;
use crate::extent::Extent;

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

    fn next_turn(&self, tree: &Tree) -> Option<(Time, Turn)> {
        let obligations = self.remainder.claim.obligations();
        obligations
            .filter_map(|it| it.next_turn(self.eldest(), tree))
            .min()
    }

    /// Brings it to the one form that equal cohorts share.
    fn normalise(&mut self) {
        self.remainder.sort();
        let own = match self.remainder.claim.earliest_anchor() {
            Some(Anchor::Own) => return,
            Some(Anchor::At(time)) => {
                self.remainder.claim.own(time);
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

pub struct Bench<'a> {
    pub rewriter: Rewriter<'a>,
    pub buffers: &'a mut Buffers,
    pub tally: Tally,
}

impl Bench<'_> {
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
        match finding.fate {
            Fate::Open => self.buffers.moved.push(cohort),
            _ => self.discard(cohort),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cohorts(pub Vec<Cohort>);

impl Cohorts {
    pub fn is_sound(&self, tree: &Tree, has_denial: bool, extent: Extent) -> bool {
        let is_sound = |Cohort { remainder, members }: &Cohort| {
            !members.is_empty()
                && members.iter().is_sorted_by(|one, next| one.own < next.own)
                && remainder.denial.is_some() == has_denial
                && remainder.is_sound(tree, extent)
        };
        self.0.len() <= MAX_COHORTS
            && self.0.iter().map(|it| it.members.len()).sum::<usize>() <= MAX_MEMBERS
            && self.0.iter().all(is_sound)
    }

    pub fn clear(&mut self, bench: &mut Bench<'_>) {
        for cohort in self.0.drain(..) {
            bench.discard(cohort);
        }
    }

    /// Puts the moved cohorts back, each merged with its equal.
    fn file(&mut self, bench: &mut Bench<'_>) {
        while let Some(mut cohort) = bench.buffers.moved.pop() {
            cohort.normalise();
            bench.rewriter.work += self.0.len();
            let members: usize = self.0.iter().map(|it| it.members.len()).sum();
            let is_crowded = self.0.len() >= MAX_COHORTS;
            let twin = self
                .0
                .iter_mut()
                .find(|it| it.remainder == cohort.remainder);
            if members + cohort.members.len() > MAX_MEMBERS || is_crowded && twin.is_none() {
                bench.tally.add(
                    Finding::settled(Belief::unknown(Cause::TooMuchState), None),
                    || 0,
                );
                bench.rewriter.lost_track = Some(Cause::TooMuchState);
            } else if let Some(twin) = twin {
                if twin.members.len() < cohort.members.len() {
                    std::mem::swap(&mut twin.members, &mut cohort.members);
                }
                bench.rewriter.work += cohort.members.len();
                for member in cohort.members.drain(..) {
                    enqueue(&mut twin.members, member);
                }
            } else {
                self.0.push(cohort);
                continue;
            }
            bench.discard(cohort);
        }
    }

    /// Starts an instance at this step.
    pub fn begin(
        &mut self,
        step: Step<'_>,
        doubt: Option<Cause>,
        began: impl FnOnce() -> Mark,
        bench: &mut Bench<'_>,
    ) {
        let (remainder, finding) = bench.rewriter.begin(step, doubt);
        let count = match step {
            Step::Hidden(_, cause) => {
                bench.tally.suspect(finding, cause);
                0
            }
            _ => {
                bench.tally.add(finding, || 1);
                1
            }
        };
        if let Some(remainder) = remainder {
            let cohort = bench.cohort(
                remainder,
                Member {
                    own: Time::default(),
                    count,
                    began: began(),
                },
            );
            bench.buffers.moved.push(cohort);
            self.file(bench);
        }
    }

    pub fn step(&mut self, truths: &[Belief], time: Time, bench: &mut Bench<'_>) {
        for index in (0..self.0.len()).rev() {
            let Cohort {
                remainder: before,
                members,
            } = &mut self.0[index];
            bench.rewriter.work += before.claim.size();
            if before.is_untouched_by(truths, bench.rewriter.tree) {
                continue;
            }
            let (mut after, finding) = bench.rewriter.step(before, Step::Seen(truths, time));
            after.sort();
            bench.buffers.endings.note(
                finding.fate,
                (&members[0].began, members[0].own),
                before.claim.obligations().copied(),
                false,
            );
            let is_unchanged = finding.fate == Fate::Open && after == *before;
            bench.rewriter.discard(std::mem::replace(before, after));
            if is_unchanged {
                bench.tally.add(finding, || 0);
            } else {
                bench.conclude(self.0.swap_remove(index), finding);
            }
        }
        self.file(bench);
    }

    pub fn next_turn(&self, tree: &Tree) -> Option<(Time, Turn)> {
        self.0
            .iter()
            .filter_map(|cohort| cohort.next_turn(tree))
            .min()
    }

    /// Takes the turn that `next_turn` gave, in every instance that it is due for.
    pub fn turn(&mut self, due: (Time, Turn), bench: &mut Bench<'_>) {
        let tree = bench.rewriter.tree;
        for index in (0..self.0.len()).rev() {
            let cohort = &mut self.0[index];
            bench.rewriter.work += cohort.remainder.claim.size();
            let eldest = cohort.eldest();
            let is_due = |it: Obligation| it.next_turn(eldest, tree) == Some(due);
            let due_anchors = cohort
                .remainder
                .claim
                .obligations()
                .filter(|it| is_due(**it));
            let Some(anchor) = due_anchors.map(|it| it.anchor).min() else {
                continue;
            };
            let (after, finding) = bench.rewriter.turn(&cohort.remainder, is_due);
            let owed = cohort.remainder.claim.obligations().copied();
            bench.buffers.endings.note(
                finding.fate,
                (&cohort.members[0].began, eldest),
                owed.filter(|it| is_due(*it)),
                true,
            );
            // An own anchor is the eldest's alone. If the turn is due for the
            // others too, `next_turn` gives it again.
            let is_shared = anchor != Anchor::Own || cohort.members.len() == 1;
            let turned = match cohort.members.pop_front_if(|_| !is_shared) {
                Some(member) => bench.cohort(after, member),
                None => {
                    bench
                        .rewriter
                        .discard(std::mem::replace(&mut cohort.remainder, after));
                    self.0.swap_remove(index)
                }
            };
            bench.conclude(turned, finding);
        }
        self.file(bench);
    }

    /// Allows for any run of steps with these truths.
    pub fn widen(&mut self, hidden: &[Vec<Belief>], cause: Cause, bench: &mut Bench<'_>) {
        for mut cohort in self.0.drain(..) {
            let suspect = |finding| bench.tally.suspect(finding, cause);
            bench
                .rewriter
                .widen(&mut cohort.remainder, hidden, cause, suspect);
            bench.buffers.moved.push(cohort);
        }
        self.file(bench);
    }

    /// Every instance may have been dropped.
    pub fn doubt(&mut self, cause: Cause, bench: &mut Bench<'_>) {
        for mut cohort in self.0.extract_if(.., |it| it.remainder.doubt.is_none()) {
            cohort.remainder.doubt = Some(cause);
            bench.buffers.moved.push(cohort);
        }
        self.file(bench);
    }

    /// When the first time bound runs out.
    pub fn deadline(&self, tree: &Tree) -> Option<Time> {
        let ends = self.0.iter().flat_map(|cohort| {
            let obligations = cohort.remainder.claim.obligations();
            obligations
                .filter_map(|it| Some(it.start(cohort.eldest())? + tree.bounds(it.node).upper?))
        });
        ends.min()
    }

    /// Drops the instances that hold a time, and says whether there was one.
    pub fn forget_times(&mut self) -> bool {
        let before = self.0.len();
        self.0
            .retain(|it| it.remainder.claim.earliest_anchor().is_none());
        self.0.len() < before
    }

    /// An instance that no seen step started has a count of zero, and owes nothing.
    pub fn pending(&self) -> impl Iterator<Item = &Cohort> {
        let was_seen = |cohort: &Cohort| cohort.members.iter().any(|member| member.count > 0);
        self.0
            .iter()
            .filter(move |cohort| cohort.remainder.claim.is_pending() && was_seen(cohort))
    }
}
