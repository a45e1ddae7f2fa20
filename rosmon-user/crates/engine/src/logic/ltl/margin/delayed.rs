//! The scores of the subformulas that look a bounded way ahead. Each comes once its time has run out.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_spec::Bounds;

use super::present::{Builder, ItemId};
use super::score::{MAX_STEPS, Score, Steps, Stretch};
use crate::logic::ltl::tree::{Node, NodeId, Temporal, Tree};

#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub now: Time,
    /// Of the present items, if there is a step now.
    pub scores: Option<&'a [Score]>,
    /// No more steps are waited for, and they would have had this score.
    pub ending: Option<Score>,
}

/// A score for each step, in their order.
#[derive(Clone)]
pub struct Delayed {
    kind: Kind,
    operands: Vec<Delayed>,
    pub ready: VecDeque<(Time, Score)>,
}

#[derive(Clone)]
enum Kind {
    Present(ItemId),
    Join {
        is_and: bool,
    },
    /// With the time of the step that waits for the next.
    Next(Temporal, Option<Time>),
    Until(Box<Until>),
}

/// The steps that wait, split where the bounds of the first begin.
#[derive(Clone)]
struct Until {
    lower: Duration,
    upper: Duration,
    is_negated: bool,
    near: Steps<true>,
    far: Steps<true>,
}

impl Until {
    fn first_time(&self) -> Option<Time> {
        self.near.first_time().or(self.far.first_time())
    }

    /// Scores the steps whose time has run out before `limit`. `later` is the score of what is yet to come.
    fn settle(&mut self, limit: Option<Time>, later: Score, ready: &mut VecDeque<(Time, Score)>) {
        while let Some(start) = self
            .first_time()
            .filter(|it| limit.is_none_or(|end| *it + self.upper < end))
        {
            let opens = start + self.lower;
            while let Some((time, early)) = self.far.pop_if(|it| it < opens) {
                self.near.push(time, early);
            }
            let far = self.far.whole();
            let met = far.met.or(far.held.and(later)).and(self.near.whole().held);
            ready.push_back((start, met.negated_if(self.is_negated)));
            self.near
                .pop_if(|_| true)
                .or_else(|| self.far.pop_if(|_| true));
        }
    }
}

impl Delayed {
    /// `None` if it looks ahead without a bound.
    pub fn build(tree: &Tree, node: NodeId, builder: &mut Builder<'_>) -> Option<Self> {
        let (kind, operands) = match tree.nodes[node] {
            Node::Now(gate, wanted) => (Kind::Present(builder.add(gate, wanted)), vec![]),
            Node::And(left, right) => (Kind::Join { is_and: true }, vec![left, right]),
            Node::Or(left, right) => (Kind::Join { is_and: false }, vec![left, right]),
            Node::Temporal(it) => match it.left {
                None => (Kind::Next(it, None), vec![it.right]),
                Some(left) => {
                    let until = Until {
                        lower: it.bounds.lower,
                        upper: it.bounds.upper?,
                        is_negated: it.is_weak,
                        near: Steps::default(),
                        far: Steps::default(),
                    };
                    (Kind::Until(until.into()), vec![left, it.right])
                }
            },
        };
        let operands = operands
            .into_iter()
            .map(|it| Self::build(tree, it, builder));
        Some(Self {
            kind,
            operands: operands.collect::<Option<_>>()?,
            ready: VecDeque::new(),
        })
    }

    /// No score that is still to be taken from it is for an earlier step.
    fn next_time(&self, now: Time) -> Time {
        let waiting = match &self.kind {
            Kind::Next(_, waiting) => *waiting,
            Kind::Until(until) => until.first_time(),
            Kind::Present(_) | Kind::Join { .. } => None,
        };
        let own = self.ready.front().map(|(time, _)| *time).or(waiting);
        own.unwrap_or_else(|| next_time(&self.operands, now))
    }

    /// False if too many steps wait.
    #[inline(always)]
    pub fn advance(&mut self, progress: &Progress<'_>) -> bool {
        let Kind::Present(item) = self.kind else {
            return self.advance_operator(progress);
        };
        if let Some(scores) = progress.scores {
            self.ready.push_back((progress.now, scores[item]));
        }
        true
    }

    fn advance_operator(&mut self, progress: &Progress<'_>) -> bool {
        let Self {
            kind,
            operands,
            ready,
        } = self;
        let has_room = operands.iter_mut().all(|it| it.advance(progress));
        match kind {
            Kind::Present(_) => {}
            Kind::Join { is_and } => {
                while let Some((time, [left, right])) = pop_pair(operands) {
                    ready.push_back((time, left.join(right, *is_and)));
                }
            }
            Kind::Next(
                Temporal {
                    bounds, is_weak, ..
                },
                waiting,
            ) => {
                let (Bounds { lower, upper }, missed) =
                    (*bounds, Score::WORST.negated_if(*is_weak));
                let is_late = |start: Time, time: Time| upper.is_some_and(|it| start + it < time);
                while let Some((time, score)) = operands[0].ready.pop_front() {
                    ready.extend(waiting.replace(time).map(|start| {
                        let is_within = start + lower <= time && !is_late(start, time);
                        (start, if is_within { score } else { missed })
                    }));
                }
                let next = next_time(operands, progress.now);
                let end = |start| {
                    is_late(start, next)
                        .then_some(missed)
                        .or(progress.ending.map(|it| it.or(missed)))
                };
                if let Some(last) = waiting.and_then(|start| Some((start, end(start)?))) {
                    ready.push_back(last);
                    *waiting = None;
                }
            }
            Kind::Until(until) => {
                let mut settled = None;
                while let Some((time, both)) = pop_pair(operands) {
                    settled = Some(time);
                    until.settle(Some(time), Score::WORST, ready);
                    let [held, met] = both.map(|it| it.negated_if(until.is_negated));
                    until.far.push(time, Stretch { held, met });
                }
                // After a step of the present moment, nothing more has fallen due.
                if settled != Some(progress.now) {
                    until.settle(Some(next_time(operands, progress.now)), Score::WORST, ready);
                }
                if let Some(later) = progress.ending {
                    until.settle(
                        None,
                        if until.is_negated {
                            Score::WORST
                        } else {
                            later
                        },
                        ready,
                    );
                }
                return has_room && until.near.len() + until.far.len() <= MAX_STEPS;
            }
        }
        has_room
    }
}

fn next_time(operands: &[Delayed], now: Time) -> Time {
    operands
        .iter()
        .map(|it| it.next_time(now))
        .fold(now, Time::min)
}

/// The scores of one step, if both operands have it.
#[inline(always)]
fn pop_pair(operands: &mut [Delayed]) -> Option<(Time, [Score; 2])> {
    let [left, right] = operands else {
        return None;
    };
    let ((time, one), (_, other)) = (*left.ready.front()?, right.ready.pop_front()?);
    left.ready.pop_front();
    Some((time, [one, other]))
}
