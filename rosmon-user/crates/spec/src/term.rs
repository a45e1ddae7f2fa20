//! Terms: whatever has a value at a step.
//!
//! A term is *updated* by an event that feeds it: a message on a topic whose
//! fields it reads, or an event that it counts or ages. A message in which a
//! filter or `index` finds no match does not update that field, nor anything
//! that is made of it alone.
//!
//! A checkpoint's fingerprint depends on the order of the variants here, so new ones come last.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{EventKind, Glob, PathStep};
use serde::Serialize;

use super::spelling::WithUnit;
use super::{
    Connective, EventKey, EventPattern, Formula, Frames, Math, Polygon, Scalar, TextPattern,
};

/// Any condition without a temporal operator or a node event. One that is not
/// a comparison, such as `finite(x)`, is compared with `true`: see [`Comparison::holds`].
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// As it was written, for messages.
    #[serde(skip)]
    pub text: String,
    pub relation: Relation,
    pub left: Term,
    pub right: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A time or a duration counts in seconds wherever it meets a plain number.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Term {
    Constant(Arc<Scalar>),
    Field(Arc<Field>),
    Variable(Arc<Variable>),
    /// The running instance's value of `$name`. Without the `$`.
    Parameter(Arc<str>),
    /// `event.method`: of the event that causes the step.
    Event(EventKey),
    /// The time of the step. Its passing causes no step.
    Now,
    Calculate(Arithmetic, Arc<Term>, Arc<Term>),
    Call(Function, Arc<[Term]>),
    /// `min(scan.ranges)`. NaN if an element is; of no elements, `min` is
    /// infinity and `max` minus infinity, so that no limit is passed.
    Extreme(Extreme, Arc<Field>),
    /// `index(js.name, "lift")`: where the first equal element is, from 0. If
    /// there is none, there is no match.
    IndexOf(Arc<Field>, Arc<Term>),
    /// The `i` of `any i, r in ...`, from 0. It holds the *element's* name, `r`.
    Position(Arc<str>),
    History(Arc<History>),
    /// `true` or `false`.
    Condition(Arc<Condition>),
    Aggregate(Arc<Aggregate>),
    Apply(Arc<Prepared>, Arc<[Term]>),
}

/// A function with a fixed argument, which was checked when the scenario was read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Prepared {
    /// Of x and y: how far the point is inside.
    Depth(Polygon),
    /// Of one string: whether some part of it matches.
    Matches(TextPattern),
}

/// `min(r for r in scan.ranges if finite(r))`. NaN if a value is, or if a condition hangs on one.
#[derive(Clone, Debug, Serialize)]
pub struct Aggregate {
    /// As it was written, for messages.
    #[serde(skip)]
    pub text: String,
    pub statistic: Statistic,
    pub element: Arc<str>,
    pub array: Arc<Field>,
    pub value: Term,
    pub condition: Option<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Statistic {
    Extreme(Extreme),
    Sum,
    Mean,
    /// The standard deviation of just these numbers, as opposed to an estimate from a sample.
    Deviation,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// With the wrong number of arguments, a call is ill-typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Function {
    /// Of one number.
    Abs,
    /// Of one number or more. NaN if one of them is.
    Extreme(Extreme),
    /// The Euclidean norm of one number or more.
    Hypot,
    /// Of one array, its elements; of one string, its bytes.
    Len,
    /// Whether one number is neither infinite nor NaN. Itself never NaN.
    Finite,
    Math(Math),
    /// Whether the first of two strings has the second.
    Has(Substring),
    /// What one string spells, or else NaN.
    Number,
}

/// Where in a string another is sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Substring {
    Anywhere,
    AtStart,
    AtEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Extreme {
    Min,
    Max,
}

/// A part of a channel's latest message.
#[derive(Clone, Debug, Serialize)]
pub struct Field {
    /// As it was written, for messages.
    #[serde(skip)]
    pub text: String,
    pub root: Root,
    /// Empty for an element that is itself a number or a string.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Root {
    Message(Channel),
    /// The element of the nearest enclosing quantifier or filter that has this name.
    Element(Arc<str>),
    /// Only a message that brings a link of the chain updates it.
    Transform(Arc<Frames>),
}

/// Where messages come from: a topic, one side of a service, or a parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Channel {
    /// The events that carry them.
    pub kind: EventKind,
    pub subject: Glob,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Step {
    /// A field or, as the last step, a constant of the type reached so far:
    /// `battery.POWER_SUPPLY_STATUS_FULL`, `fix.status.STATUS_FIX`. Straight
    /// after an array, it can only be a constant of the elements' type. In JSON
    /// Lines a constant is a key like any other.
    Name(String),
    /// From 0. Past either end the field is unreadable, which is not "no match".
    Index(Term),
    /// `[child_frame_id == "odom"]`: the first element for which `condition`
    /// holds. In it, a bare field name is a `Field` rooted at `element`, which
    /// may be any name that no user can write. If there is none, there is no
    /// match: the field keeps its value, and the message is no step for it.
    Filter { element: Arc<str>, condition: Term },
}

/// An entry of `Var:`. It means its term, with a name to show in alerts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Variable {
    pub name: String,
    /// With a `default` or `expires`, it is sampled like the term of a [`History`].
    pub term: Term,
    /// Its value until its first update.
    pub default: Option<Scalar>,
    /// Once its last update is longer ago than this, it is as it was before the
    /// first: its default if it has one, and otherwise unknown.
    pub expires: Option<Duration>,
}

/// What depends on earlier events. A term in here is *sampled* each time that
/// it is updated, so it must satisfy [`Term::can_be_sampled`].
///
/// A window of length `w` holds what happened after `now - w`, up to and
/// including `now`. While a history is *warming up*, as said for each, a
/// message that only feeds it is no step.
#[derive(Clone, Debug, Serialize)]
pub struct History {
    /// As it was written, for messages.
    #[serde(skip)]
    pub text: String,
    pub measure: Measure,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Measure {
    /// `prev(v)`: the sample before the latest. Warms up until there are two.
    Previous(Term),
    /// `dt(v)`: the time between the latest two. Warms up until there are two.
    Interval(Occurrences),
    /// `age(scan)`: the time since the latest or, before the first, since the start.
    Age(Occurrences),
    /// `count(retry, 1min)`: how many the window holds. Until a whole window has
    /// passed since the start it is a lower bound: a comparison that this
    /// decides is judged, and any other warms up.
    Count(Occurrences, Duration),
    /// `rate(scan, 1s)`: that count, per second of the window.
    Rate(Occurrences, Duration),
    /// `avg(v, 2s)`: the mean of the samples in the window. Warms up until a
    /// whole window has passed since the start, and while the window is empty.
    Average(Term, Duration),
    /// `max(v over 2s)`: likewise, but an extreme so far may decide a comparison, and a sum of nothing is 0.
    Over(Statistic, Term, Duration),
    /// `integral(v, 2s)`, where each sample lasts until the next. Warms up for a window from the first.
    Integral(Term, Duration),
    /// `held(v, stop)`: the value at the latest event, or when the condition last turned true.
    /// Warms up until then.
    Held(Term, Occurrences),
}

/// What is counted or timed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Occurrences {
    /// A bare topic stands for its `send`. The pattern has no bindings.
    Events(Arc<EventPattern>),
    /// Each update of a term: `age(speed)`.
    Updates(Term),
    /// Each update of a condition that leaves it true: `count(speed > 16, 1min)`.
    Holding(Term),
    /// There is none, so its age is `uptime`.
    Start,
}

/// Three-valued, with the NaN rule, like a formula. An operand is any term that
/// is a bool, or the number 0 or 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Condition {
    Compare(Arc<Comparison>),
    Not(Term),
    Connect(Connective, Term, Term),
    /// `mode in [1, 2]`: the `or` of an `==` with each.
    InList(Term, Vec<Term>),
    /// `"lift" in js.name`: likewise.
    InArray(Term, Arc<Field>),
    /// `any r in scan.ranges: body`: the `or` of `body` over the elements, and
    /// so false of none. `all` is their `and`, and true of none. An element is
    /// passed over if the body hangs on a filter that finds no match in it.
    Quantify {
        quantifier: Quantifier,
        element: Arc<str>,
        array: Arc<Field>,
        body: Term,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Quantifier {
    Any,
    All,
}

/// Spacing makes no difference to which terms are one, and so none to what the engine keeps.
fn is_spelt_alike(one: &str, other: &str) -> bool {
    let is_ink = |byte: &u8| *byte != b' ';
    one == other || one.bytes().filter(is_ink).eq(other.bytes().filter(is_ink))
}

impl PartialEq for Comparison {
    fn eq(&self, other: &Self) -> bool {
        is_spelt_alike(&self.text, &other.text)
            && (self.relation, &self.left, &self.right)
                == (other.relation, &other.left, &other.right)
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        is_spelt_alike(&self.text, &other.text)
            && (&self.root, &self.steps) == (&other.root, &other.steps)
    }
}

impl PartialEq for History {
    fn eq(&self, other: &Self) -> bool {
        is_spelt_alike(&self.text, &other.text) && self.measure == other.measure
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        is_spelt_alike(&self.text, &other.text)
            && (self.statistic, &self.element, &self.array)
                == (other.statistic, &other.element, &other.array)
            && (&self.value, &self.condition) == (&other.value, &other.condition)
    }
}

impl Arithmetic {
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        }
    }
}

impl Step {
    /// The same as a source takes it, unless it depends on a value.
    pub fn fixed(&self) -> Option<PathStep> {
        match self {
            Self::Name(name) => Some(PathStep::Field(name.clone())),
            Self::Index(Term::Constant(index)) if let Scalar::Int(index) = **index => {
                index.try_into().ok().map(PathStep::Index)
            }
            Self::Index(_) | Self::Filter { .. } => None,
        }
    }
}

impl Root {
    /// Those whose messages it is read from.
    pub fn channels(&self) -> Vec<Channel> {
        match self {
            Self::Message(channel) => vec![channel.clone()],
            Self::Element(_) => Vec::new(),
            Self::Transform(_) => Frames::channels().into(),
        }
    }
}

impl Channel {
    pub fn pattern(&self) -> EventPattern {
        EventPattern {
            kind: self.kind,
            node: None,
            topics: vec![self.subject.clone().into()],
            bindings: Vec::new(),
        }
    }

    /// The events that change its fields.
    pub fn feeding(&self) -> impl Iterator<Item = Arc<EventPattern>> {
        let deleting = (self.kind == EventKind::SetParam).then(|| EventPattern {
            kind: EventKind::DeleteParam,
            ..self.pattern()
        });
        [self.pattern()].into_iter().chain(deleting).map(Arc::new)
    }
}

impl Comparison {
    /// `uptime >= length`.
    pub fn has_run_for(length: Duration) -> Self {
        Self {
            text: format!("uptime >= {}", WithUnit(length)),
            relation: Relation::GreaterOrEqual,
            left: Term::uptime(),
            right: Scalar::Nanos(length.as_nanos() as i64).into(),
        }
    }

    /// That `flag` is true.
    pub fn holds(text: String, flag: Term) -> Self {
        Self {
            text,
            relation: Relation::Equal,
            left: flag,
            right: Scalar::Bool(true).into(),
        }
    }
}

impl From<Scalar> for Term {
    fn from(value: Scalar) -> Self {
        Self::Constant(Arc::new(value))
    }
}

impl From<Condition> for Term {
    fn from(condition: Condition) -> Self {
        Self::Condition(Arc::new(condition))
    }
}

impl Term {
    /// `None` if the formula has a temporal operator or a node event.
    pub fn from_formula(formula: &Formula) -> Option<Self> {
        let condition = match formula {
            Formula::Constant(truth) => return Some(Scalar::Bool(*truth).into()),
            Formula::Compare(comparison) => Condition::Compare(Arc::clone(comparison)),
            Formula::Not(operand) => Condition::Not(Self::from_formula(operand)?),
            Formula::Connect(connective, left, right) => Condition::Connect(
                *connective,
                Self::from_formula(left)?,
                Self::from_formula(right)?,
            ),
            _ => return None,
        };
        Some(condition.into())
    }

    /// The field that it is or names, which may be an array or a nested message.
    pub fn as_field(&self) -> Option<&Arc<Field>> {
        match self {
            Self::Field(field) => Some(field),
            Self::Variable(variable) if variable.is_plain() => variable.term.as_field(),
            _ => None,
        }
    }

    /// The time since the start.
    pub fn uptime() -> Self {
        Self::History(Arc::new(History {
            text: "uptime".to_owned(),
            measure: Measure::Age(Occurrences::Start),
        }))
    }

    /// What a variable that is no more than a name stands for.
    pub fn unnamed(&self) -> &Self {
        match self {
            Self::Variable(variable) if variable.is_plain() => variable.term.unnamed(),
            _ => self,
        }
    }
}

impl Variable {
    /// Whether it is no more than a name for its term.
    pub fn is_plain(&self) -> bool {
        self.default.is_none() && self.expires.is_none()
    }
}

impl Measure {
    pub fn occurrences(&self) -> Option<&Occurrences> {
        match self {
            Self::Interval(of) | Self::Age(of) | Self::Held(_, of) => Some(of),
            Self::Count(of, _) | Self::Rate(of, _) => Some(of),
            Self::Previous(_) | Self::Average(..) | Self::Over(..) | Self::Integral(..) => None,
        }
    }

    /// The term whose values it keeps.
    pub fn remembered(&self) -> Option<&Term> {
        match self {
            Self::Previous(term) | Self::Held(term, _) | Self::Integral(term, _) => Some(term),
            Self::Average(term, _) | Self::Over(_, term, _) => Some(term),
            Self::Interval(_) | Self::Age(_) | Self::Count(..) | Self::Rate(..) => None,
        }
    }

    pub fn window(&self) -> Option<Duration> {
        match *self {
            Self::Count(_, window) | Self::Rate(_, window) | Self::Average(_, window) => {
                Some(window)
            }
            Self::Over(.., window) | Self::Integral(_, window) => Some(window),
            Self::Previous(_) | Self::Interval(_) | Self::Age(_) | Self::Held(..) => None,
        }
    }

    /// Whether its value changes with no event.
    pub fn is_clock_driven(&self) -> bool {
        self.window().is_some() || matches!(self, Self::Age(_))
    }

    pub fn sampled(&self) -> impl Iterator<Item = &Term> {
        let counted = self.occurrences().and_then(|of| match of {
            Occurrences::Events(_) | Occurrences::Start => None,
            Occurrences::Updates(term) | Occurrences::Holding(term) => Some(term),
        });
        self.remembered().into_iter().chain(counted)
    }
}
