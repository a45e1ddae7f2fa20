//! The commonest comparison, of a variable with a constant, without the evaluator.

use rosmon_event::{Cell, Value};
use rosmon_spec::{Relation, Scalar};

use super::FAULTY;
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
    pub fn of(node: &Node, variables: &Variables) -> Option<Self> {
        let (slot, relation, constant) = match node {
            Node::Slot(slot) => (*slot, Relation::Equal, Scalar::Bool(true)),
            Node::Compare(relation, sides) => match &**sides {
                // Even `-1` is a calculation.
                [Node::Slot(slot), other] if other.is_steady(&|_| false) => {
                    let constant = variables.context(FAULTY).value(other).ok()?;
                    (*slot, *relation, Scalar::from_value(constant).ok()?)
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

    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// As `evaluate`, if the variable had this value.
    #[inline(always)]
    pub fn judge(&self, cell: Cell) -> Option<(Truth, f64)> {
        match (cell, self.relation, &self.constant) {
            (Cell::Float(value), relation, _) if let Some(level) = self.level => Some((
                holds(relation, value.partial_cmp(&level)?),
                (value - level).abs(),
            )),
            (Cell::Flag(flag), Relation::Equal, Scalar::Bool(wanted)) => {
                Some(((flag == *wanted).into(), f64::NAN))
            }
            (cell, ..) => self.measure(cell.value()),
        }
    }

    /// A bit for each of up to 64 cells that meets it, and how many of the first are plainly true or false.
    pub fn judge_all(&self, cells: &[Cell]) -> (u64, usize) {
        let mut word = 0;
        for (step, cell) in cells.iter().enumerate() {
            match self.judge(*cell).and_then(|(truth, _)| truth.plain()) {
                Some(truth) => word |= u64::from(truth) << step,
                None => return (word, step),
            }
        }
        (word, cells.len())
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
