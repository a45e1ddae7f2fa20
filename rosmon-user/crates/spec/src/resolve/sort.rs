//! What can be told of a value's type before any message definition is known.

use crate::{Function, Measure, Prepared, Root, Scalar, Term, TransformPart};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Bool,
    Number,
    Text,
    /// A transform, or one of its halves.
    Message,
}

impl Sort {
    /// `None` for a field or a parameter, whose type only messages tell.
    pub fn of(term: &Term) -> Option<Self> {
        match term {
            Term::Field(field) if let Root::Transform(_) = field.root => {
                Some(TransformPart::at(&field.steps).map_or(Self::Message, |_| Self::Number))
            }
            Term::Field(_) | Term::Parameter(_) => None,
            Term::Variable(variable) => Self::of(&variable.term),
            Term::History(history)
                if let Measure::Previous(term) | Measure::Held(term, _) = &history.measure =>
            {
                Self::of(term)
            }
            Term::Constant(value) => Some(Self::of_value(value)),
            Term::Event(key) => Some(Self::of_value(&key.blank())),
            Term::Condition(_) | Term::Call(Function::Finite | Function::Has(_), _) => {
                Some(Self::Bool)
            }
            Term::Apply(prepared, _) if let Prepared::Matches(_) = **prepared => Some(Self::Bool),
            _ => Some(Self::Number),
        }
    }

    fn of_value(value: &Scalar) -> Self {
        match value {
            Scalar::Bool(_) => Self::Bool,
            Scalar::Text(_) => Self::Text,
            _ => Self::Number,
        }
    }

    pub fn may_be_that_of(self, term: &Term) -> bool {
        Self::of(term).is_none_or(|sort| sort == self)
    }
}

pub fn may_be_alike(first: &Term, second: &Term) -> bool {
    ![first, second].map(Sort::of).contains(&Some(Sort::Message))
        && Sort::of(first).is_none_or(|sort| sort.may_be_that_of(second))
}
