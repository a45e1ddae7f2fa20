//! The entries under `Var:`.

use std::sync::Arc;

use super::sort::may_be_alike;
use super::{Meaning, Resolver};
use crate::outline::Entry;
use crate::parser::Names;
use crate::syntax::{Declaration, Expr, Shape};
use crate::{Scalar, SpecError, Term, Variable, parser};

impl Resolver<'_> {
    pub fn variable(&mut self, entry: &Entry<'_>) -> Option<Meaning> {
        self.begin_entry(entry.body);
        let Declaration {
            value,
            default,
            expires,
        } = parser::declaration(entry.body, entry.span, self)
            .map_or_else(|error| self.fail(error), Some)?;
        let fallback = default.as_ref().map(|expr| self.default_value(expr));
        let meaning = match &value.shape {
            // Here a topic's or a parameter's path is a field even if it ends in `send` or `register`.
            Shape::Reference(reference)
                if !reference.path.is_empty() && self.has_fields(reference) =>
            {
                self.spend(1, value.span)?;
                Meaning::Value(self.field(reference, value.span)?)
            }
            _ => self.meaning(&value)?,
        };
        let is_plain = default.is_none() && expires.is_none();
        let term = match meaning {
            // Its own name is the better one.
            Meaning::Value(Term::Variable(call)) if matches!(value.shape, Shape::Call(..)) => {
                call.term.clone()
            }
            Meaning::Condition(_) | Meaning::Value(Term::Constant(_) | Term::Variable(_))
                if is_plain =>
            {
                return Some(meaning);
            }
            _ => self.require_term(meaning, value.span)?,
        };
        if !is_plain {
            self.spend(1, value.span)?;
            self.require_sampled(&term, value.span)?;
        }
        let fallback = fallback.map_or(Some(None), |value| value.map(Some))?;
        if let Some((expr, fallback)) = default.zip(fallback.clone())
            && !may_be_alike(&term, &fallback.into())
        {
            let error = SpecError::new(expr.span, "this default is not of the variable's type");
            return self.fail(error.help("a number takes a number, a condition `true` or `false`"));
        }
        Some(Meaning::Value(Term::Variable(Arc::new(Variable {
            name: entry.label.clone(),
            term,
            default: fallback,
            expires,
        }))))
    }

    fn default_value(&mut self, expr: &Expr) -> Option<Scalar> {
        let named = || self.constant(&expr.as_name()?.text).cloned();
        expr.constant().or_else(named).or_else(|| {
            let error = SpecError::new(expr.span, "a default is a plain value");
            self.fail(
                error.help("write a number, a duration, a string in quotes, `true` or `false`"),
            )
        })
    }
}
