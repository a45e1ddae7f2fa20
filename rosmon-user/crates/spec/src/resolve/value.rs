//! Arithmetic, comparisons and `in`.

use std::sync::Arc;

use rosmon_event::Key;

use super::sort::{Sort, may_be_alike};
use super::{Meaning, Resolver, parameter};
use crate::lexer::excerpt;
use crate::syntax::{Expr, Infix, Word};
use crate::{
    Arithmetic, Comparison, Condition, Connective, EventKey, Formula, Relation, Scalar, Span,
    SpecError, Term,
};

impl Resolver<'_> {
    /// A value, or a condition as a bool.
    pub fn term(&mut self, expr: &Expr) -> Option<Term> {
        let meaning = self.meaning(expr)?;
        self.require_term(meaning, expr.span)
    }

    pub(super) fn require_term(&mut self, meaning: Meaning, span: Span) -> Option<Term> {
        match meaning {
            Meaning::Value(term) => Some(term),
            Meaning::Condition(formula) => Term::from_formula(&formula).or_else(|| {
                let message = "a node event or a temporal operator cannot stand inside a value";
                self.fail(SpecError::new(span, message).help(
                    "move it outside; a quantifier reaches as far right as it can, \
                     so write `(any x in array: x > 1) and event`",
                ))
            }),
        }
    }

    pub(super) fn number(&mut self, expr: &Expr) -> Option<Term> {
        match self.meaning(expr)? {
            Meaning::Value(term) if Sort::Number.may_be_that_of(&term) => Some(term),
            _ => self.fail(
                SpecError::new(expr.span, "a number is needed here")
                    .help("conditions are joined by `and` and `or`; strings are only compared"),
            ),
        }
    }

    pub(super) fn signed(&mut self, sign: Arithmetic, operand: &Expr) -> Option<Term> {
        let zero = Arc::new(Scalar::Int(0).into());
        Some(Term::Calculate(sign, zero, self.number(operand)?.into()))
    }

    pub(super) fn calculation(&mut self, expr: &Expr) -> Option<Term> {
        let (first, rest) = expr.chain(|infix| match infix {
            Infix::Calculate(operator) => Some(operator),
            _ => None,
        });
        self.spend(rest.len().saturating_sub(1), expr.span)?;
        let mut result = self.number(first);
        for (operator, operand) in rest {
            let operands = result.zip(self.number(operand));
            result =
                operands.map(|(left, right)| Term::Calculate(operator, left.into(), right.into()));
        }
        result
    }

    pub(super) fn compare(
        &mut self,
        relation: Relation,
        left: &Expr,
        right: &Expr,
    ) -> Option<Formula> {
        let span = left.span.to(right.span);
        let is_equality = matches!(relation, Relation::Equal | Relation::NotEqual);
        self.scopes.begin_comparison();
        let first = self.meaning(left);
        let second = match &first {
            Some(Meaning::Value(known)) if is_equality => self.meaning_beside(known, right),
            _ => self.meaning(right),
        };
        match first.zip(second)? {
            (Meaning::Value(left), Meaning::Value(right)) => {
                self.require_alike(&left, &right, span)?;
                if is_equality {
                    self.require_possible(&left, &right, span)?;
                }
                let is_namespace = |side: &Term| matches!(side, Term::Parameter(name) if self.sources.has_namespace(name));
                let may_bind = relation == Relation::Equal
                    && self.scopes.is_empty()
                    && !is_namespace(&left)
                    && !is_namespace(&right);
                let binding = may_bind.then(|| parameter::bound_by(&left, &right));
                Some(match binding.flatten() {
                    Some(pattern) => Formula::Occurs(pattern.into()),
                    None => Formula::Compare(Arc::new(Comparison {
                        text: excerpt(span, self.text),
                        relation,
                        left,
                        right,
                    })),
                })
            }
            (first, second) if is_equality => {
                let connective = match relation {
                    Relation::Equal => Connective::Iff,
                    _ => Connective::Xor,
                };
                let first = self.require_condition(first, left.span)?;
                let second = self.require_condition(second, right.span)?;
                Some(Formula::Connect(connective, first.into(), second.into()))
            }
            _ => {
                let error = SpecError::new(span, "a condition is neither larger nor smaller");
                self.fail(error.help("compare a variable, as in `speed > 16`"))
            }
        }
    }

    pub(super) fn membership(&mut self, sought: &Expr, among: &Expr) -> Option<Term> {
        self.scopes.begin_comparison();
        let value = self.term(sought);
        let Some(items) = self.list(among) else {
            let (value, array) = value.zip(self.array(among))?;
            return Some(Condition::InArray(value, array).into());
        };
        let value = value?;
        let list = self.each(&items, |resolver, item| {
            let meaning = resolver.meaning_beside(&value, item)?;
            let term = resolver.require_term(meaning, item.span)?;
            resolver.require_alike(&value, &term, item.span)?;
            resolver.require_possible(&value, &term, item.span)?;
            Some(term)
        })?;
        Some(Condition::InList(value, list).into())
    }

    /// What `known` is tested for equality with. Beside a field, a bare name may be
    /// one of its message's constants; beside a parameter or an event's key, a name from `Source:`.
    fn meaning_beside(&mut self, known: &Term, expr: &Expr) -> Option<Meaning> {
        let Some(name) = expr.as_name().filter(|name| self.is_undefined(name)) else {
            return self.meaning(expr);
        };
        let Word { text, span } = name;
        let [nodes, topics, services, params] = self.sources.lists();
        let lists = match known {
            Term::Event(EventKey::Subject(subject)) => vec![self.sources.of(*subject)],
            Term::Event(EventKey::Detail(Key::Target)) => vec![topics, services, params],
            Term::Event(_) if Sort::Text.may_be_that_of(known) => vec![nodes],
            // Beside `$name`, a parameter's name is its value.
            Term::Parameter(_) => vec![nodes, topics, services],
            _ => Vec::new(),
        };
        if let Some(declared) = lists.iter().find_map(|list| list.get(text)) {
            let Some(whole) = declared.literal().map(ToString::to_string) else {
                let error = SpecError::new(*span, format!("`{text}` stands for several names"));
                return self
                    .fail(error.help(format!("test one of its events, as in `{text}.send`")));
            };
            self.spend(1, *span)?;
            return Some(Meaning::Value(Scalar::Text(whole.into()).into()));
        }
        match self.constant_beside(known, name) {
            Some(constant) => Some(Meaning::Value(constant)),
            None => self.meaning(expr),
        }
    }

    fn require_alike(&mut self, first: &Term, second: &Term, span: Span) -> Option<()> {
        if may_be_alike(first, second) {
            return Some(());
        }
        let error = SpecError::new(span, "these are values of different types");
        self.fail(error.help(
            match [first, second].map(Sort::of).contains(&Some(Sort::Message)) {
                true => "compare one number of the transform, such as its `translation.x`",
                false => "a number is written without quotes",
            },
        ))
    }

    /// The condition that `flag` is true.
    pub(super) fn holds(&self, flag: Term, span: Span) -> Formula {
        Formula::Compare(Comparison::holds(excerpt(span, self.text), flag).into())
    }
}
