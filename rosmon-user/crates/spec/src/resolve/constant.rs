//! The entries under `Const:`, and the values that `--set` gives them.

use std::rc::Rc;

use super::{Meaning, Resolver};
use crate::lexer::{Kind, Token, tokenize};
use crate::outline::Entry;
use crate::syntax::{Expr, Shape};
use crate::{Arithmetic, Extreme, Function, Scalar, Span, SpecError, Term, parser};

/// The value of a term that reads nothing.
fn fold(term: &Term) -> Option<Scalar> {
    let number = |term: &Term| fold(term)?.as_number();
    Some(match term.unnamed() {
        Term::Constant(value) => Scalar::clone(value),
        Term::Calculate(operator, left, right) => {
            calculate(*operator, &fold(left)?, &fold(right)?)?
        }
        Term::Call(function, arguments) => {
            let numbers = arguments.iter().map(number).collect::<Option<Vec<_>>>()?;
            Scalar::Float(match function {
                _ if numbers.iter().any(|it| it.is_nan()) => f64::NAN,
                Function::Math(math) => math.apply(&numbers),
                Function::Abs | Function::Hypot => numbers.into_iter().fold(0.0, f64::hypot),
                Function::Extreme(Extreme::Min) => numbers.into_iter().reduce(f64::min)?,
                Function::Extreme(Extreme::Max) => numbers.into_iter().reduce(f64::max)?,
                _ => return None,
            })
        }
        _ => return None,
    })
}

/// Whole numbers stay whole, and a multiple of a duration is a duration.
fn calculate(operator: Arithmetic, left: &Scalar, right: &Scalar) -> Option<Scalar> {
    use Arithmetic::{Add, Divide, Multiply, Subtract};
    use Scalar::{Float, Int, Nanos};
    let value = operator.apply(left.as_number()?, right.as_number()?);
    let exact = match (left, operator, right) {
        (Int(a), Add, Int(b)) => a.checked_add(*b).map(Int),
        (Int(a), Subtract, Int(b)) => a.checked_sub(*b).map(Int),
        (Int(a), Multiply, Int(b)) => a.checked_mul(*b).map(Int),
        (Nanos(_), Multiply | Divide, Nanos(_)) => None,
        (Nanos(_), ..) | (_, Add | Subtract | Multiply, Nanos(_)) => {
            let nanos = (value * 1e9).round();
            (nanos.abs() < i64::MAX as f64).then_some(Nanos(nanos as i64))
        }
        _ => None,
    };
    Some(exact.unwrap_or(Float(value)))
}

/// What a value is, in words. `--set` must keep to it.
fn sort(value: &Expr) -> &'static str {
    match &value.shape {
        Shape::Literal(Scalar::Text(_)) => "a string",
        Shape::Literal(Scalar::Bool(_)) => "`true` or `false`",
        Shape::Literal(Scalar::Nanos(_)) => "a duration",
        Shape::Literal(_) => "a number",
        _ => "a list",
    }
}

impl Resolver<'_> {
    /// `setting` is what `--set` gives it.
    pub fn constant_entry(&mut self, entry: &Entry<'_>, setting: Option<&str>) -> Option<Meaning> {
        let mut value = self.read_constant(entry.body, entry.span)?;
        if let Some(setting) = setting {
            value = self.read_setting(&value, setting, entry.span).or_else(|| {
                let message = format!("--set gives `{}` the value `{setting}`", entry.label);
                let help = format!("it takes {}", sort(&value));
                self.fail(SpecError::new(entry.span, message).help(help))
            })?;
        }
        match value.shape {
            Shape::Literal(value) => {
                self.entry_parts = 1;
                Some(Meaning::Value(value.into()))
            }
            Shape::List(items) => {
                self.lists.insert(entry.label.clone(), items.into());
                None
            }
            _ => None,
        }
    }

    fn read_constant(&mut self, tokens: &[Token], after: Span) -> Option<Expr> {
        self.entry_parts = 0;
        let expr = parser::constant(tokens, after, self).map_or_else(|it| self.fail(it), Some)?;
        self.literals(&expr)
    }

    /// A shell takes the quotes off a string, and a bare number is seconds.
    fn read_setting(&mut self, declared: &Expr, setting: &str, span: Span) -> Option<Expr> {
        let mut tokens = tokenize(setting);
        tokens.iter_mut().for_each(|token| token.span = span);
        let is_quoted = matches!(&tokens[..], [only] if only.kind == Kind::Text);
        let literal = |value| Some(Expr::new(span, Shape::Literal(value)));
        if matches!(declared.shape, Shape::Literal(Scalar::Text(_))) && !is_quoted {
            return literal(Scalar::Text(setting.into()));
        }
        let earlier = self.errors.len();
        let value = self.read_constant(&tokens, span);
        self.errors.truncate(earlier);
        match (&declared.shape, value?) {
            (
                Shape::Literal(Scalar::Nanos(_)),
                Expr {
                    shape: Shape::Literal(length),
                    ..
                },
            ) => literal(Scalar::Nanos(length.as_duration()?.as_nanos() as i64)),
            (_, value) => (sort(declared) == sort(&value)).then_some(value),
        }
    }

    /// The same with all worked out, as a literal or as lists of them.
    fn literals(&mut self, expr: &Expr) -> Option<Expr> {
        let shape = match self.list(expr) {
            Some(items) => Shape::List(
                items
                    .iter()
                    .map(|it| self.literals(it))
                    .collect::<Option<_>>()?,
            ),
            None => Shape::Literal(self.fixed_value(expr)?),
        };
        Some(Expr::new(expr.span, shape))
    }

    pub(super) fn fixed_value(&mut self, expr: &Expr) -> Option<Scalar> {
        // A polygon has more numbers than an expression has parts.
        let value = match expr.constant() {
            Some(literal) => self.spend_on_file(1, expr.span).map(|()| Some(literal))?,
            None => fold(&self.term(expr)?),
        };
        let value = value.filter(|it| it.as_number().is_none_or(|it| !it.is_nan()));
        value.or_else(|| {
            let error = SpecError::new(expr.span, "a fixed value is needed here");
            self.fail(error.help(
                "write a number, a duration, a string in quotes, `true` or `false`, \
                 or calculate with the constants above",
            ))
        })
    }

    /// The items of a list, or of the constant that is one.
    pub(super) fn list(&self, expr: &Expr) -> Option<Rc<[Expr]>> {
        match (&expr.shape, expr.as_name()) {
            (Shape::List(items), _) => Some(items.clone().into()),
            (_, Some(name)) if self.scopes.local(&name.text).is_none() => {
                self.lists.get(&name.text).cloned()
            }
            _ => None,
        }
    }
}
