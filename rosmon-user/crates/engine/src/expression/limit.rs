//! The commonest comparison, of a variable with a constant, without the evaluator.

use rosmon_event::Value;
use rosmon_spec::{Relation, Scalar};

use crate::slot::Slot;
use crate::truth::Truth;
use crate::variables::{Memory, Node, Variables, compare, distance, number};

pub struct Limit {
    slot: Slot,
    relation: Relation,
    constant: Scalar,
    /// The constant as a float, since converting a wide integer is slow.
    level: Option<f64>,
}

impl Limit {
    pub fn of(node: &Node) -> Option<Self> {
        let (slot, relation, constant) = match node {
            Node::Slot(slot) => (*slot, Relation::Equal, Scalar::Bool(true)),
            Node::Compare(relation, sides) => match &**sides {
                [Node::Slot(slot), Node::Constant(constant)] => {
                    (*slot, *relation, Scalar::clone(constant))
                }
                _ => return None,
            },
            _ => return None,
        };
        let level = matches!(constant, Scalar::Int(_)).then(|| number(constant.as_value()));
        Some(Self {
            slot,
            relation,
            constant,
            level: level.flatten(),
        })
    }

    /// How far the variable is from the constant, wherever `evaluate` gives a result.
    #[inline]
    pub fn distance(&self, variables: &Variables) -> Option<f64> {
        let Memory::Latest(latest) = &variables.get(self.slot).memory else {
            return None;
        };
        Some(match (latest.lasting()?, self.level, &self.constant) {
            (Scalar::Float(value), Some(level), _)
            | (Scalar::Float(value), _, &Scalar::Float(level)) => (value - level).abs(),
            (value, _, constant) => distance(value.as_value(), constant.as_value()),
        })
    }

    /// `None` leaves it to the evaluator, which knows of ranges, gaps and faults.
    #[inline]
    pub fn evaluate(&self, variables: &Variables) -> Option<Truth> {
        let Memory::Latest(latest) = &variables.get(self.slot).memory else {
            return None;
        };
        match (latest.lasting()?, self.relation, &self.constant) {
            (Scalar::Bool(flag), Relation::Equal, Scalar::Bool(wanted)) => {
                Some((flag == wanted).into())
            }
            (Scalar::Float(value), relation, _) if let Some(level) = self.level => {
                compare(Value::Float(*value), relation, Value::Float(level))
            }
            (Scalar::Float32(value), relation, _) if let Some(level) = self.level => {
                compare(Value::Float32(*value), relation, Value::Float(level))
            }
            (value, relation, constant) => compare(value.as_value(), relation, constant.as_value()),
        }
    }
}
