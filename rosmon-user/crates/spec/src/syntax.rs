//! An expression as it was written. Formulas and values share one grammar;
//! `resolve` tells them apart.

use std::time::Duration;

use super::resolve::TESTS;
use super::{
    Arithmetic, Bounds, Connective, FutureOperator, PastOperator, Relation, Scalar, Span,
    UntilOperator,
};

#[derive(Clone, Debug)]
pub struct Expr {
    pub span: Span,
    pub shape: Shape,
    pub in_parentheses: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Literal(Scalar),
    Reference(Box<Reference>),
    Call(Word, Vec<Expr>),
    /// Fields of what a call gives: `tf("map", "odom").translation`.
    Member(Box<Expr>, Vec<String>),
    /// Only to the right of `in`, as an argument, or as a constant.
    List(Vec<Expr>),
    Prefix(Prefix, Box<Expr>),
    Infix(Infix, Box<Expr>, Box<Expr>),
    Lasted(Box<Expr>, Duration),
    Quantified(Box<Quantified>),
    /// `v over 2s`, as an argument.
    Over(Box<[Expr; 2]>),
    Generator(Box<Generator>),
    /// `uptime >= 30s`, in the formula for a plain pattern.
    Uptime(Duration),
}

/// `speed`, `$n`, `scan.ranges[0]` or `car.publish(cmd_vel)`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub head: Word,
    pub path: Vec<Step>,
    pub argument: Option<Word>,
    /// Even empty ones, as in `scan.connect()`.
    pub has_parentheses: bool,
}

#[derive(Clone, Debug)]
pub enum Step {
    Field(String),
    /// An index or a filter.
    Select(Expr),
}

/// `any index, element in array: body`.
#[derive(Clone, Debug)]
pub struct Quantified {
    pub all: bool,
    pub walk: Walk,
    pub body: Expr,
}

/// `value for index, element in array if condition`, as an argument.
#[derive(Clone, Debug)]
pub struct Generator {
    pub value: Expr,
    pub walk: Walk,
    pub condition: Option<Expr>,
}

/// `index, element in array`.
#[derive(Clone, Debug)]
pub struct Walk {
    pub index: Option<Word>,
    pub element: Word,
    pub array: Expr,
}

/// The body of an entry under `Var:`.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub value: Expr,
    pub default: Option<Expr>,
    pub expires: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Past(PastOperator, Bounds),
    Future(FutureOperator, Bounds),
    Sign(Arithmetic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Connect(Connective),
    Since(Bounds),
    Until(UntilOperator, Bounds),
    Compare(Relation),
    In,
    NotIn,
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
    Temporal,
    For,
    Not,
    Compare,
    Sum,
    Product,
    Sign,
}

impl Expr {
    pub fn new(span: Span, shape: Shape) -> Self {
        Self {
            span,
            shape,
            in_parentheses: false,
        }
    }

    pub fn as_name(&self) -> Option<&Word> {
        match &self.shape {
            Shape::Reference(reference) if reference.path.is_empty() => Some(&reference.head),
            _ => None,
        }
    }

    /// The value and the window of `v over 2s`.
    pub fn over(&self) -> Option<[&Self; 2]> {
        match &self.shape {
            Shape::Over(both) => Some(both.each_ref()),
            _ => None,
        }
    }

    pub fn is_generator(&self) -> bool {
        matches!(self.shape, Shape::Generator(_))
    }

    /// The value of a literal, which may have a sign.
    pub fn constant(&self) -> Option<Scalar> {
        match &self.shape {
            Shape::Literal(value) => Some(value.clone()),
            Shape::Prefix(Prefix::Sign(sign), operand) => match (sign, operand.constant()?) {
                (_, Scalar::Bool(_) | Scalar::Text(_)) => None,
                (Arithmetic::Subtract, Scalar::Int(value)) => Some(Scalar::Int(-value)),
                (Arithmetic::Subtract, Scalar::Float(value)) => Some(Scalar::Float(-value)),
                (Arithmetic::Subtract, Scalar::Nanos(value)) => Some(Scalar::Nanos(-value)),
                (_, value) => Some(value),
            },
            _ => None,
        }
    }

    /// Whether its form alone shows it to be true or false.
    pub fn is_condition(&self) -> bool {
        match &self.shape {
            Shape::Literal(_) | Shape::Reference(_) | Shape::List(_) => false,
            Shape::Member(..) | Shape::Over(_) | Shape::Generator(_) => false,
            Shape::Prefix(Prefix::Sign(_), _) | Shape::Infix(Infix::Calculate(_), ..) => false,
            Shape::Call(name, _) => TESTS.iter().any(|it| name.text.eq_ignore_ascii_case(it)),
            _ => true,
        }
    }

    /// `a + b - c` as its first operand and the rest, for the operators that `pick`
    /// takes. Such a chain is as deep as it is long, too deep to recurse on.
    pub fn chain<T>(&self, pick: fn(Infix) -> Option<T>) -> (&Self, Vec<(T, &Self)>) {
        let (mut first, mut rest) = (self, Vec::new());
        while let Shape::Infix(infix, left, right) = &first.shape
            && let Some(operator) = pick(*infix)
        {
            rest.push((operator, &**right));
            first = left;
        }
        rest.reverse();
        (first, rest)
    }
}

impl Word {
    /// The name after the `$`, if it has one.
    pub fn parameter(&self) -> Option<&str> {
        self.text.strip_prefix('$')
    }
}

impl Prefix {
    pub fn binding(self) -> Binding {
        match self {
            Self::Future(FutureOperator::Always, _) => Binding::Always,
            Self::Past(..) | Self::Future(..) => Binding::Temporal,
            Self::Not => Binding::Not,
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
            Self::Since(_) | Self::Until(..) => Binding::Since,
            Self::Compare(_) | Self::In | Self::NotIn => Binding::Compare,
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
