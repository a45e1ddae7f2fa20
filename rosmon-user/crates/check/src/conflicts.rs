//! What can't be true in one step. Where that is unsure, it can.

use std::cmp::Ordering;

use rosmon_spec::{Comparison, Relation, Scalar, Term, frame_name};

/// Below this size, integers, floats and nanoseconds all order as their `f64`s do.
const MAX_EXACT: f64 = 1e6;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Limit<'a> {
    Number(f64),
    Text(&'a [u8]),
    Flag(bool),
}

/// That a term stands in some relation to a constant.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    subject: &'a Term,
    limit: Limit<'a>,
    /// Whether the subject may be below the limit, at it, and above it.
    allows: [bool; 3],
}

fn without_names(term: &Term) -> &Term {
    match term {
        Term::Variable(variable) if variable.is_plain() => without_names(&variable.term),
        _ => term,
    }
}

fn limit(term: &Term) -> Option<Limit<'_>> {
    let Term::Constant(value) = without_names(term) else {
        return None;
    };
    match &**value {
        Scalar::Bool(flag) => Some(Limit::Flag(*flag)),
        Scalar::Text(text) => Some(Limit::Text(text)),
        _ => value
            .as_number()
            .filter(|it| it.abs() <= MAX_EXACT)
            .map(Limit::Number),
    }
}

pub fn allowed_orders(relation: Relation, truth: bool) -> [bool; 3] {
    let allows = match relation {
        Relation::Equal => [false, true, false],
        Relation::NotEqual => [true, false, true],
        Relation::Less => [true, false, false],
        Relation::LessOrEqual => [true, true, false],
        Relation::Greater => [false, false, true],
        Relation::GreaterOrEqual => [false, true, true],
    };
    allows.map(|allowed| allowed == truth)
}

impl<'a> Claim<'a> {
    /// That the comparison comes out as `truth`. `None` unless one side is a constant.
    pub fn of(comparison: &'a Comparison, truth: bool) -> Option<Self> {
        let mut allows = allowed_orders(comparison.relation, truth);
        let (subject, limit) = match (limit(&comparison.left), limit(&comparison.right)) {
            (_, Some(limit)) => (&comparison.left, limit),
            (Some(limit), None) => {
                allows.reverse();
                (&comparison.right, limit)
            }
            (None, None) => return None,
        };
        // A `$` parameter may be a frame too.
        let may_be_frame =
            subject.is_frame() || matches!(without_names(subject), Term::Parameter(_));
        let limit = match (limit, comparison.relation) {
            (Limit::Text(text), Relation::Equal | Relation::NotEqual) if may_be_frame => {
                Limit::Text(frame_name(text))
            }
            (Limit::Text(_), _) if may_be_frame => return None,
            _ => limit,
        };
        Some(Self {
            subject: without_names(subject),
            limit,
            allows,
        })
    }

    pub fn is_about_text(&self) -> bool {
        matches!(self.limit, Limit::Text(_))
    }

    /// Whether no value meets both.
    pub fn contradicts(&self, other: &Self) -> bool {
        let (low, high) = if self.limit <= other.limit {
            (self, other)
        } else {
            (other, self)
        };
        // Each pair is a place for the value, as it stands to the lower limit and to the higher.
        let places: &[(usize, usize)] = match (low.limit, high.limit) {
            (a, b) if std::mem::discriminant(&a) != std::mem::discriminant(&b) => return false,
            (a, b) if a.partial_cmp(&b) == Some(Ordering::Equal) => &[(0, 0), (1, 1), (2, 2)],
            (Limit::Flag(_), _) => &[(1, 0), (2, 1)],
            _ => &[(0, 0), (1, 0), (2, 0), (2, 1), (2, 2)],
        };
        !places.iter().any(|&(a, b)| low.allows[a] && high.allows[b])
            && self.subject == other.subject
    }
}
