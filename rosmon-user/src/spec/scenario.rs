//! A checked scenario: every name is resolved and every definition written out.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Span, Words};
use crate::event::{EventKind, FieldPath, Glob, Time, TopicSet, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub properties: Vec<Property>,
    pub examples: Vec<Example>,
}

/// A short trace from the `Test:` section, with the verdicts that it must give.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub name: String,
    pub span: Span,
    /// As `rosmon replay` reads it.
    pub json_lines: String,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// An index into the scenario's properties.
    pub property: usize,
    /// `ok`, `violated`, `pending` or `blind`.
    pub status: &'static str,
    pub violations: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: String,
    /// The formula as it was written, on one line.
    pub text: String,
    /// The same, with every grouping made explicit.
    pub parenthesised: String,
    pub span: Span,
    pub severity: Severity,
    pub rule: Rule,
    /// At most one for each occasion.
    pub handlers: Vec<Handler>,
    /// Their names, without the `$`. It runs once for each combination of values.
    pub parameters: Vec<String>,
}

impl Property {
    pub fn handler(&self, occasion: Occasion) -> Option<&Handler> {
        self.handlers
            .iter()
            .find(|handler| handler.occasion == occasion)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Severity {
    Info,
    #[default]
    Warning,
    Critical,
}

/// How a property's steps are judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// `[] f`: at every step.
    Always(Formula),
    /// One final verdict, on the first step.
    Initially(Formula),
    Words(Words),
}

/// Something that is true or false at a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Constant(bool),
    Occurs(Arc<EventPattern>),
    Compare(Arc<Comparison>),
    Not(Box<Formula>),
    Connect(Connective, Box<Formula>, Box<Formula>),
    Past(PastOperator, Bounds, Box<Formula>),
    Since(Bounds, Box<Formula>, Box<Formula>),
    /// `f for 200ms`: `f` holds, and has at every step since one at least that long ago.
    Lasted(Duration, Box<Formula>),
    /// Never under a past operator or `Lasted`.
    Future(FutureOperator, Bounds, Box<Formula>),
    /// Never under a past operator or `Lasted`.
    Until(UntilOperator, Bounds, Box<Formula>, Box<Formula>),
}

/// How far in time an operator reaches. Both ends are inclusive, and the default is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub lower: Duration,
    pub upper: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FutureOperator {
    Next,
    Eventually,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UntilOperator {
    Until,
    WeakUntil,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
    Xor,
    Implies,
    Iff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PastOperator {
    Previous,
    Once,
    SoFar,
}

/// A node event, such as `car.publish(cmd_vel)`.
#[derive(Clone, Debug, PartialEq)]
pub struct EventPattern {
    pub kind: EventKind,
    /// `None` is any node.
    pub node: Option<Glob>,
    /// Empty for the kinds that have no topic.
    pub topics: Vec<TopicSet>,
    /// It occurs only for the instance whose parameters have these values.
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// Without the `$`.
    pub parameter: String,
    pub to: Bound,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Node,
    Topic,
    /// `goal.id == $id` is a `send` on that term's topic, with this binding.
    Value(Term),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// As it was written, for messages.
    pub text: String,
    pub relation: Relation,
    pub left: Term,
    pub right: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Something that has a value at a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Constant(Arc<Scalar>),
    Variable(Arc<Variable>),
    Calculate(Arithmetic, Arc<Term>, Arc<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// The latest value of a field on a topic.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub topic: Glob,
    pub path: FieldPath,
    pub default: Option<Scalar>,
}

/// A known `Value` that owns its text.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    Float(f64),
    Nanos(i64),
    Text(Vec<u8>),
}

/// The verdicts that a handler can be for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Occasion {
    #[default]
    Violation,
    Validation,
    Match,
    Fail,
    /// Entry to the fsm state with this index.
    State(usize),
}

/// What a verdict sets off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handler {
    pub occasion: Occasion,
    /// One entry for each `exec`: a program and its arguments.
    pub commands: Vec<Vec<String>>,
    /// One entry for each `print`.
    pub lines: Vec<Vec<Piece>>,
    pub reset: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Arc<str>),
    Value(Term),
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl Scalar {
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Nanos(value) => Value::Nanos(*value),
            Self::Text(value) => Value::Text(value),
        }
    }

    /// The error is why the value is unknown.
    pub fn from_value(value: Value<'_>) -> Result<Self, &str> {
        Ok(match value {
            Value::Bool(value) => Self::Bool(value),
            Value::Int(value) => Self::Int(value),
            Value::Float(value) => Self::Float(value),
            Value::Nanos(value) => Self::Nanos(value),
            Value::Text(value) => Self::Text(value.to_vec()),
            Value::Unknown(why) => return Err(why),
        })
    }

    /// How a float that JSON has no number for is written.
    pub fn spell_non_finite(value: f64) -> Option<&'static str> {
        match value {
            f64::INFINITY => Some("Infinity"),
            f64::NEG_INFINITY => Some("-Infinity"),
            _ => value.is_nan().then_some("NaN"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => match Self::spell_non_finite(*value) {
                Some(spelling) => f.write_str(spelling),
                None => write!(f, "{value:?}"),
            },
            Self::Nanos(value) => Time::from_nanos(*value).fmt(f),
            Self::Text(value) => String::from_utf8_lossy(value).fmt(f),
        }
    }
}
