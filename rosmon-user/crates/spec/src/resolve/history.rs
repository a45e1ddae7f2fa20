//! The functions that look back over a topic's history.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::EventKind;

use super::function::bad_call;
use super::{Meaning, Resolver};
use crate::lexer::excerpt;
use crate::syntax::{Expr, Word};
use crate::{
    Channel, Formula, History, Measure, Occurrences, Root, Span, SpecError, Statistic, Term,
};

impl Resolver<'_> {
    /// `statistic` is the one that has this name, if one has.
    pub(super) fn history(
        &mut self,
        name: &Word,
        arguments: &[Expr],
        statistic: Option<Statistic>,
        span: Span,
    ) -> Option<Term> {
        let arguments: Vec<&Expr> = match arguments {
            [only] if let Some(both) = only.over() => both.into(),
            _ => arguments.iter().collect(),
        };
        let function = name.text.to_ascii_lowercase();
        let measure = match (function.as_str(), &arguments[..], statistic) {
            ("prev", [value], _) => {
                let term = self.term(value)?;
                self.require_sampled(&term, value.span)?;
                Measure::Previous(term)
            }
            ("held", [value, trigger], _) => {
                let (term, trigger) = self.term(value).zip(self.trigger(trigger))?;
                self.require_sampled(&term, value.span)?;
                Measure::Held(term, trigger)
            }
            ("dt", [of], _) => Measure::Interval(self.occurrences(of)?),
            ("age", [of], _) => match self.occurrences(of)? {
                Occurrences::Updates(whole) if is_whole_transform(&whole) => {
                    return self.member(&whole, "age", span);
                }
                of => Measure::Age(of),
            },
            ("count", [of, window], _) => {
                let (of, window) = self.occurrences(of).zip(self.window(window))?;
                Measure::Count(of, window)
            }
            ("rate", [of, window], _) => {
                let (of, window) = self.occurrences(of).zip(self.window(window))?;
                Measure::Rate(of, window)
            }
            ("integral", [value, window], _) | (_, [value, window], Some(_)) => {
                let (term, window) = self.number(value).zip(self.window(window))?;
                self.require_sampled(&term, value.span)?;
                match statistic {
                    None => Measure::Integral(term, window),
                    Some(Statistic::Mean) => Measure::Average(term, window),
                    Some(statistic) => Measure::Over(statistic, term, window),
                }
            }
            _ => return self.fail(bad_call(name, span)),
        };
        let text = excerpt(span, self.text);
        Some(Term::History(Arc::new(History { measure, text })))
    }

    /// A value stands for its being true.
    fn trigger(&mut self, expr: &Expr) -> Option<Occurrences> {
        let flag = match self.occurrences(expr)? {
            Occurrences::Updates(flag) => flag,
            others => return Some(others),
        };
        let condition = self.require_condition(Meaning::Value(flag), expr.span)?;
        Term::from_formula(&condition).map(Occurrences::Holding)
    }

    fn occurrences(&mut self, expr: &Expr) -> Option<Occurrences> {
        let name = expr
            .as_name()
            .filter(|name| !self.definitions.contains_key(&name.text));
        let lists = [
            (EventKind::Send, &self.sources.topics),
            (EventKind::Call, &self.sources.services),
        ];
        let channel = lists.into_iter().find_map(|(kind, list)| {
            let subject = list.get(&name?.text)?.clone();
            Some(Channel { kind, subject })
        });
        if let Some(channel) = channel {
            return Some(Occurrences::Events(Arc::new(channel.pattern())));
        }
        if let Some(name) =
            name.filter(|name| self.is_undefined(name) && !self.sources.has(&name.text))
        {
            return self.fail(self.undeclared(name));
        }
        let (term, occurrences): (_, fn(Term) -> Occurrences) = match self.meaning(expr)? {
            Meaning::Condition(Formula::Occurs(pattern)) if pattern.bindings.is_empty() => {
                return Some(Occurrences::Events(pattern));
            }
            Meaning::Value(term) => (Some(term), Occurrences::Updates),
            Meaning::Condition(formula) => (Term::from_formula(&formula), Occurrences::Holding),
        };
        let Some(term) = term else {
            return self.fail(
                SpecError::new(expr.span, "this cannot be counted or timed").help(
                    "name a topic, a variable, a condition on variables, or one node event \
                 without a `$` parameter",
                ),
            );
        };
        self.require_sampled(&term, expr.span)?;
        Some(occurrences(term))
    }

    /// What its `$` parameters are is known only once a property uses it.
    pub(super) fn require_sampled(&mut self, term: &Term, span: Span) -> Option<()> {
        if term.can_be_sampled_by_one_instance() {
            return Some(());
        }
        self.fail(SpecError::new(span, "this has no history of its own").help(
            "it must read a topic, and no `event.KEY` nor any name of a \
             quantifier or filter around it",
        ))
    }

    /// A bare number is seconds.
    fn window(&mut self, expr: &Expr) -> Option<Duration> {
        let window = match self.meaning(expr)? {
            Meaning::Value(Term::Constant(length)) => length.as_duration(),
            _ => None,
        };
        window.filter(|it| !it.is_zero()).or_else(|| {
            let message = "a window is a fixed duration, above 0 and at most 292 years";
            self.fail(SpecError::new(expr.span, message).help("write it as in `500ms` or `1min`"))
        })
    }
}

fn is_whole_transform(term: &Term) -> bool {
    (term.as_field()).is_some_and(|it| matches!(it.root, Root::Transform(_)) && it.steps.is_empty())
}
