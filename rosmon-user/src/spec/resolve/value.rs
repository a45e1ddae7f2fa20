//! Values: arithmetic and comparisons.

use std::sync::Arc;

use super::{Meaning, Resolver, pattern};
use crate::event::Glob;
use crate::spec::syntax::{Expr, Shape};
use crate::spec::{
    Arithmetic, Comparison, Connective, Formula, Relation, Scalar, Span, SpecError, Term,
};

impl Resolver<'_> {
    fn number(&mut self, expr: &Expr) -> Option<Arc<Term>> {
        match self.meaning(expr)? {
            Meaning::Value(term) if !matches!(sort(&term), Some(Sort::Text | Sort::Bool)) => {
                Some(Arc::new(term))
            }
            _ => self.fail(
                SpecError::new(expr.span, "arithmetic needs a number here")
                    .help("conditions are joined by `and` and `or`; strings are only compared"),
            ),
        }
    }

    pub(super) fn signed(&mut self, sign: Arithmetic, operand: &Expr) -> Option<Term> {
        let zero = Arc::new(constant(Scalar::Int(0)));
        Some(Term::Calculate(sign, zero, self.number(operand)?))
    }

    pub(super) fn calculate(
        &mut self,
        operator: Arithmetic,
        left: &Expr,
        right: &Expr,
    ) -> Option<Term> {
        let (left, right) = self.number(left).zip(self.number(right))?;
        Some(Term::Calculate(operator, left, right))
    }

    pub(super) fn membership(&mut self, _: &Expr, right: &Expr) -> Option<Formula> {
        self.fail(SpecError::unsupported(right.span, "`in` is").help("use comparisons"))
    }

    fn binds(&mut self, value: &Expr, parameter: &str) -> Option<Formula> {
        if let Meaning::Value(term) = self.meaning(value)?
            && let [topic] = topics(&term).as_slice()
        {
            return Some(Formula::Occurs(
                pattern::carrying(topic, term, parameter).into(),
            ));
        }
        let error = SpecError::new(value.span, "a parameter takes its value from one topic");
        self.fail(error.help("compare it with a field, as in `goal.id == $id`"))
    }

    pub(super) fn compare(
        &mut self,
        relation: Relation,
        left: &Expr,
        right: &Expr,
    ) -> Option<Formula> {
        let span = left.span.to(right.span);
        for (value, other) in [(left, right), (right, left)] {
            if let Shape::Reference(other) = &other.shape
                && let Some(parameter) = other.head.parameter()
                && other.path.is_empty()
                && relation == Relation::Equal
            {
                return self.binds(value, parameter);
            }
        }
        let (first, second) = match self.meaning(left).zip(self.meaning(right))? {
            (Meaning::Value(left), Meaning::Value(right)) => {
                if sort(&left).zip(sort(&right)).is_some_and(|(a, b)| a != b) {
                    let error = SpecError::new(span, "these are values of different types");
                    return self.fail(error.help("a number is written without quotes"));
                }
                return Some(self.comparison(relation, left, right, span));
            }
            meanings => meanings,
        };
        let connective = match relation {
            Relation::Equal => Connective::Iff,
            Relation::NotEqual => Connective::Xor,
            _ => {
                let error = SpecError::new(span, "a condition is neither larger nor smaller");
                return self.fail(error.help("compare a variable, as in `speed > 16`"));
            }
        };
        let first = self.require_condition(first, left.span)?;
        let second = self.require_condition(second, right.span)?;
        Some(Formula::Connect(connective, first.into(), second.into()))
    }

    pub(super) fn comparison(
        &self,
        relation: Relation,
        left: Term,
        right: Term,
        span: Span,
    ) -> Formula {
        Formula::Compare(Arc::new(Comparison {
            text: span.excerpt(self.text),
            relation,
            left,
            right,
        }))
    }
}

fn topics(term: &Term) -> Vec<Glob> {
    match term {
        Term::Variable(variable) => topics(&variable.term),
        Term::Field(field) if let crate::spec::Root::Topic(topic) = &field.root => {
            vec![topic.clone()]
        }
        Term::Calculate(_, left, right) => {
            let mut both = [topics(left), topics(right)].concat();
            both.dedup();
            both
        }
        _ => Vec::new(),
    }
}

pub fn constant(value: Scalar) -> Term {
    Term::Constant(Arc::new(value))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Bool,
    Number,
    Text,
}

/// `None` for a field, whose type only its messages tell.
fn sort(term: &Term) -> Option<Sort> {
    match term {
        Term::Calculate(..) => Some(Sort::Number),
        Term::Constant(value) => Some(match **value {
            Scalar::Bool(_) => Sort::Bool,
            Scalar::Text(_) => Sort::Text,
            _ => Sort::Number,
        }),
        _ => None,
    }
}
