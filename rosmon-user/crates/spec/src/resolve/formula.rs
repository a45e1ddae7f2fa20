//! Conditions: the connectives, the temporal operators and whole rules.

use std::time::Duration;

use super::parameter::Parameters;
use super::sort::Sort;
use super::{Meaning, Resolver};
use crate::spelling::{Operand, WithUnit};
use crate::syntax::{Expr, Infix, Prefix, Shape, Word};
use crate::{Bounds, Condition, Formula, FutureOperator, Rule, Scalar, Span, SpecError, Term};

impl Resolver<'_> {
    /// The body of an `ltl` entry, or of a `ptltl` one if `always`: its rule,
    /// its text with every grouping explicit, and its parameters.
    pub fn ltl(&mut self, expr: &Expr, always: bool) -> Option<(Rule, String, Parameters)> {
        let formula = self.condition(expr)?;
        let parameters = self.parameters(&[&formula], expr.span)?;
        let rule = match formula {
            Formula::Future(FutureOperator::Always, bounds, body)
                if bounds == Bounds::default() =>
            {
                Rule::Always(*body)
            }
            _ if always => Rule::Always(formula),
            _ => Rule::Initially(formula),
        };
        Some((rule, expr.to_string(), parameters))
    }

    /// An event as a symbol of an fsm, ere or cfg: its place in the order
    /// declared, and its formula, which has no temporal operator.
    pub fn named_event(&mut self, name: &str, span: Span) -> Option<(usize, Formula)> {
        self.entry_parts = 0;
        let text = name.to_owned();
        let (problem, help) = match self.definition(&Word { text, span })? {
            Meaning::Condition(formula) if !contains(&formula, is_temporal) => {
                return Some((self.definitions.get(name)?.order, formula));
            }
            Meaning::Condition(_) => (
                "has a temporal operator",
                "a symbol is true or false of one step; write this rule in `ltl`".to_owned(),
            ),
            Meaning::Value(_) => (
                "is a variable, not an event",
                format!("name a condition on it under `Event:`, as in `high: {name} > 1`"),
            ),
        };
        self.fail(SpecError::new(span, format!("`{name}` {problem}")).help(help))
    }

    pub fn condition(&mut self, expr: &Expr) -> Option<Formula> {
        let meaning = self.meaning(expr)?;
        self.require_condition(meaning, expr.span)
    }

    pub(super) fn require_condition(&mut self, meaning: Meaning, span: Span) -> Option<Formula> {
        match meaning {
            Meaning::Condition(formula) => Some(formula),
            Meaning::Value(Term::Constant(value)) if let Scalar::Bool(value) = *value => {
                Some(Formula::Constant(value))
            }
            Meaning::Value(flag) if Sort::Bool.may_be_that_of(&flag) => {
                Some(self.holds(flag, span))
            }
            Meaning::Value(_) => self.fail(
                SpecError::new(span, "expected a condition, found a value")
                    .help("compare it with something, as in `speed > 16`"),
            ),
        }
    }

    pub(super) fn prefix(&mut self, operator: Prefix, operand: &Expr) -> Option<Meaning> {
        Some(Meaning::Condition(match operator {
            Prefix::Sign(sign) => return self.signed(sign, operand).map(Meaning::Value),
            Prefix::Not => Formula::Not(self.condition(operand)?.into()),
            Prefix::Past(operator, bounds) => Formula::Past(operator, bounds, self.past(operand)?),
            Prefix::Future(operator, bounds) => {
                Formula::Future(operator, bounds, self.condition(operand)?.into())
            }
        }))
    }

    /// Resolves both operands before giving up, so that each reports its mistakes.
    pub(super) fn infix(
        &mut self,
        whole: &Expr,
        operator: Infix,
        left: &Expr,
        right: &Expr,
    ) -> Option<Meaning> {
        Some(Meaning::Condition(match operator {
            Infix::Calculate(_) => return self.calculation(whole).map(Meaning::Value),
            Infix::Connect(_) => self.connection(whole)?,
            Infix::Compare(relation) => self.compare(relation, left, right)?,
            Infix::In | Infix::NotIn => {
                let mut flag = self.membership(left, right)?;
                if operator == Infix::NotIn {
                    flag = Condition::Not(flag).into();
                }
                self.holds(flag, left.span.to(right.span))
            }
            Infix::Since(bounds) => {
                let (held, start) = self.past(left).zip(self.past(right))?;
                Formula::Since(bounds, held, start)
            }
            Infix::Until(operator, bounds) => {
                let (left, right) = self.condition(left).zip(self.condition(right))?;
                Formula::Until(operator, bounds, left.into(), right.into())
            }
        }))
    }

    fn connection(&mut self, expr: &Expr) -> Option<Formula> {
        let (first, rest) = expr.chain(|infix| match infix {
            Infix::Connect(connective) => Some(connective),
            _ => None,
        });
        self.spend(rest.len().saturating_sub(1), expr.span)?;
        let mut result = self.condition(first);
        for (connective, operand) in rest {
            let operands = result.zip(self.condition(operand));
            result = operands
                .map(|(left, right)| Formula::Connect(connective, left.into(), right.into()));
        }
        result
    }

    /// The operand of a past operator.
    fn past(&mut self, operand: &Expr) -> Option<Box<Formula>> {
        let formula = self.condition(operand);
        if !looks_ahead(operand, formula.as_ref()) {
            return formula.map(Box::new);
        }
        let message = "a future operator cannot stand under a past one";
        self.fail(SpecError::new(operand.span, message).help(
            "put the future operator outside: for `<*> (a and <> b)` write `<> (b and <*> a)`, \
             or start from the earlier event: `[] a => <> b`",
        ))
    }

    pub(super) fn lasted(&mut self, held: &Expr, span: Duration) -> Option<Formula> {
        let formula = self.condition(held);
        if !looks_ahead(held, formula.as_ref()) {
            return Some(Formula::Lasted(span, formula?.into()));
        }
        let span = WithUnit(span);
        let rewrite = match &held.shape {
            Shape::Prefix(operator @ Prefix::Future(..), inner) => {
                format!("{operator}({} for {span})", Operand(inner))
            }
            _ => format!("<> (a for {span})"),
        };
        let error = SpecError::new(held.span, "a future operator cannot stand under `for`");
        self.fail(error.help(format!(
            "`for` looks back; write `{rewrite}`, or look ahead with `[][0,{span}]`"
        )))
    }
}

/// Where another mistake has left no `formula`, the text may still show it.
fn looks_ahead(expr: &Expr, formula: Option<&Formula>) -> bool {
    if let Some(formula) = formula {
        return contains(formula, is_future);
    }
    let mut waiting = vec![expr];
    while let Some(part) = waiting.pop() {
        match &part.shape {
            Shape::Prefix(Prefix::Future(..), _) | Shape::Infix(Infix::Until(..), ..) => {
                return true;
            }
            Shape::Prefix(Prefix::Not, operand) => waiting.push(operand),
            Shape::Infix(Infix::Connect(_), left, right) => waiting.extend([&**left, right]),
            _ => {}
        }
    }
    false
}

/// The formula and all within it, from left to right.
pub fn parts(formula: &Formula) -> impl Iterator<Item = &Formula> {
    let mut waiting = vec![formula];
    std::iter::from_fn(move || {
        let part = waiting.pop()?;
        match part {
            Formula::Constant(_) | Formula::Occurs(_) | Formula::Compare(_) => {}
            Formula::Not(operand)
            | Formula::Past(.., operand)
            | Formula::Lasted(_, operand)
            | Formula::Future(.., operand) => waiting.push(operand),
            Formula::Connect(_, left, right)
            | Formula::Since(_, left, right)
            | Formula::Until(.., left, right) => waiting.extend([&**right, &**left]),
        }
        Some(part)
    })
}

fn contains(formula: &Formula, wanted: fn(&Formula) -> bool) -> bool {
    parts(formula).any(wanted)
}

fn is_future(part: &Formula) -> bool {
    matches!(part, Formula::Future(..) | Formula::Until(..))
}

fn is_temporal(part: &Formula) -> bool {
    is_future(part)
        || matches!(
            part,
            Formula::Past(..) | Formula::Since(..) | Formula::Lasted(..)
        )
}
