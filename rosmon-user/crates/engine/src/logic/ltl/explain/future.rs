//! How an obligation ended: what opened it, and what came or did not come.

use rosmon_event::Time;

use super::super::endings::Endings;
use super::super::residual::{Obligation, Stage};
use super::super::tree::{Node, NodeId, Temporal};
use super::past::{Fact, PastExplainer};
use crate::explanation::{Explanation, Mark, length};

/// What must have been so for an obligation to arise: at its instance's first step or, if true, at its own.
type Openers<'a> = Vec<(Fact<'a>, bool)>;

/// Explains the future part of a formula, and leaves its gates to `past`.
pub struct Explainer<'a> {
    pub past: PastExplainer<'a>,
}

impl<'a> Explainer<'a> {
    /// For the instances that have just come out as `truth`.
    pub fn verdict(&mut self, endings: &Endings, truth: bool) {
        let (root, ending) = (
            self.past.program.tree.root.positive,
            &endings.0[usize::from(truth)],
        );
        let Some(began) = ending.began.get() else {
            return self.node(root, truth);
        };
        let is_decisive = |(it, _): &&(Obligation, _)| {
            ending.is_at_deadline || self.is_settled(it.node, it.stage, truth)
        };
        let mut decisive: Vec<_> = ending.owed.iter().filter(is_decisive).collect();
        let is_foreseen = decisive.is_empty();
        if is_foreseen {
            decisive.extend(ending.owed.first());
        }
        for &(obligation, start) in decisive {
            self.opening(obligation.node, began, start);
            match self.past.program.tree.nodes[obligation.node] {
                Node::Temporal(_) if is_foreseen => {
                    let outcome = if truth {
                        "can no longer fail"
                    } else {
                        "can no longer be met"
                    };
                    let remark = Explanation::of(format!("it {outcome} after the step at "));
                    self.past
                        .builder
                        .remark(remark.time(self.past.builder.now.time));
                }
                Node::Temporal(temporal) if ending.is_at_deadline => self.deadline(temporal, start),
                Node::Temporal(temporal) => {
                    self.step_of(temporal, obligation.stage, truth);
                    // An until whose left side fails, or a release that is released.
                    if temporal.left.is_some()
                        && temporal.is_weak == truth
                        && obligation.stage == Stage::Open
                        && temporal.bounds.lower.is_zero()
                    {
                        let awaited = self.past.fact_of_node(temporal.right, !truth).absence();
                        match start {
                            Some(start) => self.past.builder.absent(awaited, start),
                            None if self.is_outermost(obligation.node) => {
                                self.past.builder.absent(awaited, began.time)
                            }
                            None => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn deadline(&mut self, temporal: Temporal, start: Option<Time>) {
        let (Some(start), Some(upper)) = (start, temporal.bounds.upper) else {
            return;
        };
        let fact =
            (temporal.left).map(|_| self.past.fact_of_node(temporal.right, !temporal.is_weak));
        let awaited = fact.map_or("no next step".to_owned(), Fact::absence);
        let remark = match temporal.bounds.lower {
            lower if lower.is_zero() || temporal.left.is_none() => {
                Explanation::of(fact.map_or(format!("{awaited} by "), Fact::absence_up_to))
            }
            lower => Explanation::of(format!("{awaited} from "))
                .time(start + lower)
                .text(" to "),
        };
        self.past.builder.remark(remark.time(start + upper));
    }

    fn opening(&mut self, node: NodeId, began: &Mark, start: Option<Time>) {
        let mut routes = Vec::new();
        self.find_routes(
            self.past.program.tree.root.positive,
            node,
            &mut Vec::new(),
            false,
            &mut routes,
        );
        // One subformula may stand in several places.
        let mut openers = routes.pop().unwrap_or_default();
        openers.retain(|it| routes.iter().all(|route| route.contains(it)));
        if openers.iter().all(|(_, is_inner)| *is_inner) {
            self.past.builder.earlier(
                if self.past.program.repeats {
                    "step"
                } else {
                    "first step"
                },
                began,
            );
        }
        for (fact, is_inner) in openers {
            match start {
                _ if !is_inner => self.past.builder.earlier(&fact.occurrence(), began),
                Some(start) if start == began.time => {
                    self.past.builder.earlier(&fact.occurrence(), began)
                }
                Some(start) => self
                    .past
                    .builder
                    .earlier(&fact.occurrence(), &Mark::new(start, None)),
                None => {}
            }
        }
    }

    /// Adds the openers on each way down `from` to `goal`.
    fn find_routes(
        &self,
        from: NodeId,
        goal: NodeId,
        so_far: &mut Openers<'a>,
        is_inner: bool,
        routes: &mut Vec<Openers<'a>>,
    ) {
        let nodes = &self.past.program.tree.nodes;
        match nodes[from] {
            _ if from == goal => routes.push(so_far.clone()),
            Node::Now(..) => {}
            Node::And(left, right) | Node::Or(left, right) => {
                for (operand, other) in [(left, right), (right, left)] {
                    let known = so_far.len();
                    if let Node::Now(..) = nodes[other] {
                        so_far.push((
                            self.past
                                .fact_of_node(other, matches!(nodes[from], Node::And(..))),
                            is_inner,
                        ));
                    }
                    self.find_routes(operand, goal, so_far, is_inner, routes);
                    so_far.truncate(known);
                }
            }
            Node::Temporal(temporal) => {
                // When the steps in between came is not kept.
                let mut outermost = so_far
                    .iter()
                    .copied()
                    .filter(|(_, is_inner)| !is_inner)
                    .collect();
                for operand in temporal.left.into_iter().chain([temporal.right]) {
                    self.find_routes(operand, goal, &mut outermost, true, routes);
                }
            }
        }
    }

    /// Whether it can arise at an instance's first step only.
    fn is_outermost(&self, node: NodeId) -> bool {
        let mut has_it = Vec::new();
        for (id, candidate) in self.past.program.tree.nodes.iter().enumerate() {
            has_it.push(
                id == node
                    || match *candidate {
                        Node::Now(..) => false,
                        Node::And(left, right) | Node::Or(left, right) => {
                            has_it[left] || has_it[right]
                        }
                        Node::Temporal(it)
                            if it.left.is_some_and(|left| has_it[left]) || has_it[it.right] =>
                        {
                            return false;
                        }
                        Node::Temporal(_) => false,
                    },
            );
        }
        true
    }

    /// Whether the present step alone makes a node that begins at it `truth`.
    fn is_decided(&self, node: NodeId, truth: bool) -> bool {
        match self.past.program.tree.nodes[node] {
            Node::Now(gate, sign) => self.past.is(gate, sign == truth),
            Node::And(left, right) if truth => {
                self.is_decided(left, true) && self.is_decided(right, true)
            }
            Node::Or(left, right) if !truth => {
                self.is_decided(left, false) && self.is_decided(right, false)
            }
            Node::And(left, right) | Node::Or(left, right) => {
                self.is_decided(left, truth) || self.is_decided(right, truth)
            }
            Node::Temporal(it) => {
                it.left.is_some() && self.is_settled(node, first_stage(it), truth)
            }
        }
    }

    /// The same for an obligation.
    fn is_settled(&self, node: NodeId, stage: Stage, truth: bool) -> bool {
        let Node::Temporal(it) = self.past.program.tree.nodes[node] else {
            return false;
        };
        let here = match stage {
            Stage::Waiting => it.is_weak == truth,
            _ => self.is_decided(it.right, truth),
        };
        here && it
            .left
            .is_none_or(|left| it.is_weak != truth || self.is_decided(left, truth))
    }

    /// Tells what at the present step settles an obligation.
    fn step_of(&mut self, temporal: Temporal, stage: Stage, truth: bool) {
        match temporal.left {
            Some(left) if temporal.is_weak == truth => self.node(left, truth),
            None if stage == Stage::Waiting => {
                self.past.builder.present("the next step");
                self.past.builder.remark(Explanation::of(format!(
                    "sooner than {}",
                    length(temporal.bounds.lower)
                )));
            }
            _ => self.node(temporal.right, truth),
        }
    }

    /// Tells what at the present step decides a node that begins at it.
    fn node(&mut self, node: NodeId, truth: bool) {
        match self.past.program.tree.nodes[node] {
            _ if !self.is_decided(node, truth) => {}
            Node::Now(gate, sign) => self.past.gate(gate, sign == truth, false),
            Node::And(left, right) | Node::Or(left, right) => {
                self.node(left, truth);
                self.node(right, truth);
            }
            Node::Temporal(temporal) => self.step_of(temporal, first_stage(temporal), truth),
        }
    }
}

fn first_stage(temporal: Temporal) -> Stage {
    if temporal.bounds.lower.is_zero() {
        Stage::Open
    } else {
        Stage::Waiting
    }
}
