//! A term with its fields resolved to slots, and its elements to registers.

use std::sync::Arc;

use rosmon_spec::{
    Arithmetic, Connective, Extreme, Function, Prepared, Quantifier, Relation, Scalar, Statistic,
};

use crate::slot::{ParameterSlot, Slot};

/// How many positions in arrays can be held at once.
pub const MAX_REGISTERS: usize = 32;

/// Holds the position in an array of a quantifier, filter or computed index.
#[derive(Clone, Copy)]
pub struct Register(pub usize);

pub enum Node {
    Constant(Arc<Scalar>),
    Slot(Slot),
    /// A slot as an index into its own message, which an earlier match must not stand in for.
    Matched(Slot),
    /// A `$name`, or an `event.KEY`.
    Parameter(ParameterSlot),
    Now,
    Position(Register),
    Element(Vec<Selector>, ArrayCell),
    /// A string as the name of a tf frame.
    Frame(Box<Node>),
    Calculate(Arithmetic, Box<[Node; 2]>),
    Call(Function, Vec<Node>),
    Extreme(Extreme, Box<Array>, ArrayCell),
    Aggregate(Box<Aggregation>),
    Apply(Arc<Prepared>, Vec<Node>),
    /// Where the first element is for which the condition holds.
    Find(Box<Array>, Box<Node>),
    Compare(Relation, Box<[Node; 2]>),
    Not(Box<Node>),
    Connect(Connective, Box<[Node; 2]>),
    InList(Box<Node>, Vec<Node>),
    Quantify(Quantifier, Box<Array>, Box<Node>),
    /// It can't be evaluated, for this reason.
    Refused(&'static str),
}

pub struct Aggregation {
    pub statistic: Statistic,
    pub array: Array,
    pub value: Node,
    pub condition: Option<Node>,
}

/// One value of a column.
pub struct ArrayCell {
    pub slot: Slot,
    /// Outermost first.
    pub registers: Vec<Register>,
}

/// Sets a register to a computed index.
pub struct Selector {
    pub register: Register,
    pub index: Node,
}

/// An array to go through.
pub struct Array {
    /// They lead to it.
    pub selectors: Vec<Selector>,
    pub length: ArrayCell,
    pub register: Register,
}

impl Node {
    /// As it is tested for equality, beside a frame or not.
    pub fn framed_if(self, is_frame: bool) -> Self {
        if is_frame {
            Self::Frame(self.into())
        } else {
            self
        }
    }

    /// Visits each slot that it reads. One that is a whole side of a comparison
    /// comes with that comparison.
    pub fn for_each_slot<'a>(&'a self, visit: &mut dyn FnMut(Slot, Option<Side<'a>>)) {
        match self {
            Self::Constant(_)
            | Self::Parameter(_)
            | Self::Now
            | Self::Position(_)
            | Self::Refused(_) => {}
            Self::Slot(slot) | Self::Matched(slot) => visit(*slot, None),
            Self::Element(selectors, cell) => {
                selectors
                    .iter()
                    .for_each(|it| it.index.for_each_slot(visit));
                visit(cell.slot, None);
            }
            Self::Compare(relation, sides) => {
                let [left, right] = &**sides;
                for (side, relation, other) in
                    [(left, *relation, right), (right, mirrored(*relation), left)]
                {
                    match side {
                        Self::Slot(slot) => visit(*slot, Some(Side { relation, other })),
                        _ => side.for_each_slot(visit),
                    }
                }
            }
            Self::Calculate(_, operands) | Self::Connect(_, operands) => {
                operands.iter().for_each(|it| it.for_each_slot(visit))
            }
            Self::Call(_, arguments) | Self::Apply(_, arguments) => {
                arguments.iter().for_each(|it| it.for_each_slot(visit))
            }
            Self::Aggregate(it) => {
                it.array.for_each_slot(visit);
                let operands = [&it.value].into_iter().chain(&it.condition);
                operands.for_each(|it| it.for_each_slot(visit));
            }
            Self::Not(operand) | Self::Frame(operand) => operand.for_each_slot(visit),
            Self::InList(sought, list) => {
                sought.for_each_slot(visit);
                list.iter().for_each(|it| it.for_each_slot(visit));
            }
            Self::Extreme(_, array, cell) => {
                array.for_each_slot(visit);
                visit(cell.slot, None);
            }
            Self::Find(array, body) | Self::Quantify(_, array, body) => {
                array.for_each_slot(visit);
                body.for_each_slot(visit);
            }
        }
    }

    /// Adds the slots that it reads, and that `slots` lacks.
    pub fn collect_slots(&self, slots: &mut Vec<Slot>) {
        self.for_each_slot(&mut |slot, _| {
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        });
    }

    /// Whether it is plain that only an event changes it, given which slots are so.
    pub fn is_steady(&self, is_steady: &dyn Fn(Slot) -> bool) -> bool {
        match self {
            Self::Constant(_) => true,
            Self::Slot(slot) => is_steady(*slot),
            Self::Calculate(_, operands) => operands.iter().all(|it| it.is_steady(is_steady)),
            Self::Call(_, arguments) => arguments.iter().all(|it| it.is_steady(is_steady)),
            _ => false,
        }
    }
}

impl Array {
    fn for_each_slot<'a>(&'a self, visit: &mut dyn FnMut(Slot, Option<Side<'a>>)) {
        self.selectors
            .iter()
            .for_each(|it| it.index.for_each_slot(visit));
        visit(self.length.slot, None);
    }
}

/// The rest of a comparison, as if a slot stood on its left.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub relation: Relation,
    pub other: &'a Node,
}

pub fn mirrored(relation: Relation) -> Relation {
    match relation {
        Relation::Equal | Relation::NotEqual => relation,
        Relation::Less => Relation::Greater,
        Relation::LessOrEqual => Relation::GreaterOrEqual,
        Relation::Greater => Relation::Less,
        Relation::GreaterOrEqual => Relation::LessOrEqual,
    }
}
