//! The commonest comparison, of a variable with a constant, without the evaluator.

use rosmon_event::Value;
use rosmon_spec::{Relation, Scalar};

use crate::slot::Slot;
use crate::truth::Truth;
use crate::variables::{Memory, Node, Reading, Variables, compare, distance, holds, number};

pub struct Limit {
    slot: Slot,
    relation: Relation,
    constant: Scalar,
    /// The constant as a float, if it is a plain number. Converting a wide integer is slow.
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
        let level = matches!(constant, Scalar::Int(_) | Scalar::Float(_))
            .then(|| number(constant.as_value()));
        Some(Self {
            slot,
            relation,
            constant,
            level: level.flatten(),
        })
    }

    /// Its truth, and how far the variable is from the constant. `None` leaves it to the evaluator,
    /// which knows of ranges, gaps and faults.
    #[inline]
    pub fn evaluate(&self, variables: &Variables) -> Option<(Truth, f64)> {
        let Memory::Latest(latest) = &variables.get(self.slot).memory else {
            return self.evaluate_history(variables);
        };
        match (latest.lasting()?, self.relation, &self.constant) {
            (Scalar::Float(value), relation, _) if let Some(level) = self.level => {
                let truth =
                    (value.partial_cmp(&level)).map_or(Truth::NAN, |it| holds(relation, it));
                Some((truth, (value - level).abs()))
            }
            (Scalar::Bool(flag), Relation::Equal, Scalar::Bool(wanted)) => {
                Some(((flag == wanted).into(), f64::NAN))
            }
            (value, ..) => self.measure(value.as_value()),
        }
    }

    #[inline(never)]
    fn evaluate_history(&self, variables: &Variables) -> Option<(Truth, f64)> {
        match variables.read(self.slot) {
            Reading::Exact(value) => self.measure(value),
            _ => None,
        }
    }

    #[inline(always)]
    fn measure(&self, value: Value<'_>) -> Option<(Truth, f64)> {
        let constant = match (value, self.level) {
            (Value::Float(_) | Value::Float32(_), Some(level)) => Value::Float(level),
            _ => self.constant.as_value(),
        };
        let truth = compare(value, self.relation, constant)?;
        let is_equality = matches!(self.relation, Relation::Equal | Relation::NotEqual);
        Some((
            truth,
            if is_equality {
                f64::NAN
            } else {
                distance(value, constant)
            },
        ))
    }
}
