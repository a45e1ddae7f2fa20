//! The future part of a formula, with negations pushed down to its leaves,
//! which are gates of the past circuit.

use std::time::Duration;

use rosmon_spec::{Bounds, Connective, Formula, FutureOperator, UntilOperator};

use super::circuit::{CircuitBuilder, Gate, GateId, intern};

/// `xor`, `<=>` and a delayed `W` each use an operand twice, so nesting them doubles a step's work.
const MAX_SIZE: usize = 10_000;

pub type NodeId = usize;

/// Operands are earlier nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Node {
    /// True where the gate's truth is this one.
    Now(GateId, bool),
    And(NodeId, NodeId),
    Or(NodeId, NodeId),
    Temporal(Temporal),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Temporal {
    /// What an until asks of the steps on the way. A next has none.
    pub left: Option<NodeId>,
    pub right: NodeId,
    pub bounds: Bounds,
    /// The dual operator, which is met when its time runs out: a release, or a negated timed next.
    pub is_weak: bool,
}

/// A formula and its negation.
#[derive(Clone, Copy)]
pub struct Sides {
    pub positive: NodeId,
    pub negative: NodeId,
}

impl Sides {
    fn negated(self) -> Self {
        Self {
            positive: self.negative,
            negative: self.positive,
        }
    }
}

pub struct Tree {
    pub nodes: Vec<Node>,
    pub root: Sides,
}

impl Tree {
    pub fn build(
        formula: &Formula,
        circuit_builder: &mut CircuitBuilder<'_>,
    ) -> Result<Self, String> {
        let mut builder = Builder {
            nodes: Vec::new(),
            circuit_builder,
        };
        let root = builder.formula(formula)?;
        let tree = Self {
            nodes: builder.nodes,
            root,
        };
        if tree.size() > MAX_SIZE {
            return Err(format!(
                "with `xor`, `<=>` and `W` written out, its future part has more than {MAX_SIZE} operators and operands; split it into several properties"
            ));
        }
        Ok(tree)
    }

    fn fold<T: Copy>(
        &self,
        leaf: T,
        connect: impl Fn(T, T) -> T,
        temporal: impl Fn(Temporal, T, T) -> T,
    ) -> T {
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match *node {
                Node::Now(..) => leaf,
                Node::And(left, right) | Node::Or(left, right) => {
                    connect(values[left], values[right])
                }
                Node::Temporal(it) => temporal(
                    it,
                    it.left.map_or(leaf, |left| values[left]),
                    values[it.right],
                ),
            });
        }
        values[self.root.positive]
    }

    /// Its operators and operands, with each counted as often as it is used.
    pub fn size(&self) -> usize {
        self.fold(1, usize::saturating_add, |_, left, right| {
            left.saturating_add(right).saturating_add(1)
        })
    }

    /// The longest that an instance can stay open.
    pub fn horizon(&self) -> Duration {
        self.fold(Duration::ZERO, Duration::max, |it, left, right| {
            it.bounds
                .upper
                .unwrap_or(Duration::MAX)
                .saturating_add(left.max(right))
        })
    }

    pub fn is_timed(&self) -> bool {
        self.fold(
            false,
            |left, right| left || right,
            |it, left, right| left || right || it.bounds != Bounds::default(),
        )
    }

    /// The gate that gives the verdict, if there is no future operator.
    pub fn as_gate(&self) -> Option<GateId> {
        match self.nodes[self.root.positive] {
            Node::Now(gate, true) => Some(gate),
            _ => None,
        }
    }

    pub fn bounds(&self, node: NodeId) -> Bounds {
        match self.nodes[node] {
            Node::Temporal(it) => it.bounds,
            _ => Bounds::default(),
        }
    }
}

fn looks_ahead(formula: &Formula) -> bool {
    match formula {
        Formula::Future(..) | Formula::Until(..) => true,
        Formula::Not(operand) => looks_ahead(operand),
        Formula::Connect(_, left, right) => looks_ahead(left) || looks_ahead(right),
        _ => false,
    }
}

struct Builder<'a, 'b> {
    nodes: Vec<Node>,
    circuit_builder: &'a mut CircuitBuilder<'b>,
}

impl Builder<'_, '_> {
    fn sides(&mut self, positive: Node, negative: Node) -> Sides {
        Sides {
            positive: intern(&mut self.nodes, positive),
            negative: intern(&mut self.nodes, negative),
        }
    }

    fn leaf(&mut self, gate: GateId) -> Sides {
        self.sides(Node::Now(gate, true), Node::Now(gate, false))
    }

    fn and(&mut self, left: Sides, right: Sides) -> Sides {
        self.sides(
            Node::And(left.positive, right.positive),
            Node::Or(left.negative, right.negative),
        )
    }

    fn or(&mut self, left: Sides, right: Sides) -> Sides {
        self.and(left.negated(), right.negated()).negated()
    }

    fn iff(&mut self, left: Sides, right: Sides) -> Sides {
        let (both, neither) = (
            self.and(left, right),
            self.and(left.negated(), right.negated()),
        );
        self.or(both, neither)
    }

    /// An until, or with no `left` a next.
    fn temporal(&mut self, bounds: Bounds, left: Option<Sides>, right: Sides) -> Sides {
        let positive = Temporal {
            left: left.map(|it| it.positive),
            right: right.positive,
            bounds,
            is_weak: false,
        };
        // An untimed next is its own dual: `!o a` is `o !a`.
        let is_weak = left.is_some() || bounds != Bounds::default();
        let negative = Temporal {
            left: left.map(|it| it.negative),
            right: right.negative,
            bounds,
            is_weak,
        };
        self.sides(Node::Temporal(positive), Node::Temporal(negative))
    }

    fn eventually(&mut self, bounds: Bounds, operand: Sides) -> Sides {
        let gate = self.circuit_builder.gate(Gate::Constant(true));
        let anything = self.leaf(gate);
        self.temporal(bounds, Some(anything), operand)
    }

    fn always(&mut self, bounds: Bounds, operand: Sides) -> Sides {
        self.eventually(bounds, operand.negated()).negated()
    }

    fn release(&mut self, bounds: Bounds, left: Sides, right: Sides) -> Sides {
        self.temporal(bounds, Some(left.negated()), right.negated())
            .negated()
    }

    fn weak_until(&mut self, bounds: Bounds, left: Sides, right: Sides) -> Sides {
        if bounds.lower.is_zero() {
            let either = self.or(left, right);
            return self.release(bounds, right, either);
        }
        let until = self.temporal(bounds, Some(left), right);
        let throughout = self.always(
            Bounds {
                lower: Duration::ZERO,
                ..bounds
            },
            left,
        );
        self.or(until, throughout)
    }

    fn formula(&mut self, formula: &Formula) -> Result<Sides, String> {
        Ok(match formula {
            Formula::Not(operand) if looks_ahead(formula) => self.formula(operand)?.negated(),
            Formula::Connect(connective, left, right) if looks_ahead(formula) => {
                let (left, right) = (self.formula(left)?, self.formula(right)?);
                match connective {
                    Connective::And => self.and(left, right),
                    Connective::Or => self.or(left, right),
                    Connective::Implies => self.or(left.negated(), right),
                    Connective::Iff => self.iff(left, right),
                    Connective::Xor => self.iff(left, right.negated()),
                }
            }
            Formula::Future(operator, bounds, operand) => {
                let operand = self.formula(operand)?;
                match operator {
                    FutureOperator::Next => self.temporal(*bounds, None, operand),
                    FutureOperator::Eventually => self.eventually(*bounds, operand),
                    FutureOperator::Always => self.always(*bounds, operand),
                }
            }
            Formula::Until(operator, bounds, left, right) => {
                let (left, right) = (self.formula(left)?, self.formula(right)?);
                match operator {
                    UntilOperator::Until => self.temporal(*bounds, Some(left), right),
                    UntilOperator::WeakUntil => self.weak_until(*bounds, left, right),
                    UntilOperator::Release => self.release(*bounds, left, right),
                }
            }
            _ => {
                let gate = self.circuit_builder.add_formula(formula)?;
                self.leaf(gate)
            }
        })
    }
}
