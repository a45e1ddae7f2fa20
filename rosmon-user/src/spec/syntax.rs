//! An expression as it was written. Formulas and values share one grammar;
//! `resolve` tells them apart.

use super::{Arithmetic, Connective, PastOperator, Relation, Scalar, Span};
use crate::event::PathStep;

#[derive(Debug)]
pub struct Expr {
    pub span: Span,
    pub shape: Shape,
}

#[derive(Debug)]
pub enum Shape {
    Literal(Scalar),
    Reference(Reference),
    Prefix(Prefix, Box<Expr>),
    Infix(Infix, Box<Expr>, Box<Expr>),
}

/// `speed`, `scan.ranges[0]` or `car.publish(cmd_vel)`.
#[derive(Debug)]
pub struct Reference {
    pub head: Word,
    pub path: Vec<PathStep>,
    pub argument: Option<Word>,
}

#[derive(Debug)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Always,
    Not,
    Past(PastOperator),
    Sign(Arithmetic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Connect(Connective),
    Since,
    Compare(Relation),
    Calculate(Arithmetic),
}

/// How tightly an operator binds, from the loosest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Always,
    Iff,
    Implies,
    Or,
    Xor,
    And,
    Since,
    Not,
    Compare,
    Sum,
    Product,
    Sign,
}

impl Prefix {
    pub fn binding(self) -> Binding {
        match self {
            Self::Always => Binding::Always,
            Self::Not | Self::Past(_) => Binding::Not,
            Self::Sign(_) => Binding::Sign,
        }
    }
}

impl Infix {
    pub fn binding(self) -> Binding {
        match self {
            Self::Connect(Connective::Iff) => Binding::Iff,
            Self::Connect(Connective::Implies) => Binding::Implies,
            Self::Connect(Connective::Or) => Binding::Or,
            Self::Connect(Connective::Xor) => Binding::Xor,
            Self::Connect(Connective::And) => Binding::And,
            Self::Since => Binding::Since,
            Self::Compare(_) => Binding::Compare,
            Self::Calculate(Arithmetic::Add | Arithmetic::Subtract) => Binding::Sum,
            Self::Calculate(_) => Binding::Product,
        }
    }

    /// Its right operand takes every operator that binds tighter than this.
    pub fn right_operand_above(self) -> Binding {
        match self.binding() {
            Binding::Implies => Binding::Iff,
            Binding::Since => Binding::And,
            left_associative => left_associative,
        }
    }
}
