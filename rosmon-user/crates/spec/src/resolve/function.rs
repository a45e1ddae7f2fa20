//! Calls: the functions of values, and those that look back over a topic's history.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::EventKind;

use super::sort::Sort;
use super::{Meaning, Resolver};
use crate::lexer::excerpt;
use crate::syntax::{Expr, Word};
use crate::{
    Channel, Extreme, Formula, Function, History, Measure, Occurrences, Scalar, Span, SpecError,
    Term,
};

/// Each with how it is called.
const FUNCTIONS: [(&str, &str); 13] = [
    ("abs", "`abs(v)`"),
    ("min", "`min(a, b)` or `min(scan.ranges)`"),
    ("max", "`max(a, b)` or `max(scan.ranges)`"),
    ("hypot", "`hypot(x, y)`"),
    ("len", "`len(scan.ranges)`"),
    ("finite", "`finite(v)`"),
    ("index", "`index(js.name, \"lift\")`"),
    ("prev", "`prev(v)`"),
    ("dt", "`dt(v)`"),
    ("age", "`age(scan)`"),
    ("count", "`count(retry, 1min)`"),
    ("rate", "`rate(scan, 1s)`"),
    ("avg", "`avg(v, 2s)`"),
];

impl Resolver<'_> {
    pub(super) fn call(&mut self, name: &Word, arguments: &[Expr], span: Span) -> Option<Meaning> {
        let function = name.text.to_ascii_lowercase();
        let term = match (function.as_str(), arguments) {
            ("abs", [_]) => self.of_numbers(Function::Abs, arguments)?,
            ("hypot", [_, ..]) => self.of_numbers(Function::Hypot, arguments)?,
            ("min", [_, ..]) => self.extreme(Extreme::Min, arguments)?,
            ("max", [_, ..]) => self.extreme(Extreme::Max, arguments)?,
            ("len", [sized]) => self.length(sized)?,
            ("finite", [_]) => {
                let flag = self.of_numbers(Function::Finite, arguments)?;
                return Some(Meaning::Condition(self.holds(flag, span)));
            }
            ("index", [array, sought]) => {
                let (array, sought) = self.array(array).zip(self.term(sought))?;
                Term::IndexOf(array, sought.into())
            }
            _ => Term::History(Arc::new(History {
                measure: self.measure(name, arguments, span)?,
                text: excerpt(span, self.text),
            })),
        };
        Some(Meaning::Value(term))
    }

    fn measure(&mut self, name: &Word, arguments: &[Expr], span: Span) -> Option<Measure> {
        Some(match (name.text.to_ascii_lowercase().as_str(), arguments) {
            ("prev", [value]) => {
                let term = self.term(value)?;
                self.require_sampled(&term, value.span)?;
                Measure::Previous(term)
            }
            ("dt", [of]) => Measure::Interval(self.occurrences(of)?),
            ("age", [of]) => Measure::Age(self.occurrences(of)?),
            ("count", [of, window]) => {
                let (of, window) = self.occurrences(of).zip(self.window(window))?;
                Measure::Count(of, window)
            }
            ("rate", [of, window]) => {
                let (of, window) = self.occurrences(of).zip(self.window(window))?;
                Measure::Rate(of, window)
            }
            ("avg", [value, window]) => {
                let (term, window) = self.number(value).zip(self.window(window))?;
                self.require_sampled(&term, value.span)?;
                Measure::Average(term, window)
            }
            _ => return self.fail(bad_call(name, span)),
        })
    }

    fn of_numbers(&mut self, function: Function, arguments: &[Expr]) -> Option<Term> {
        Some(Term::Call(
            function,
            self.each(arguments, Self::number)?.into(),
        ))
    }

    fn extreme(&mut self, extreme: Extreme, arguments: &[Expr]) -> Option<Term> {
        match arguments {
            [array] => Some(Term::Extreme(extreme, self.array(array)?)),
            _ => self.of_numbers(Function::Extreme(extreme), arguments),
        }
    }

    fn length(&mut self, sized: &Expr) -> Option<Term> {
        let term = self.term(sized)?;
        if !Sort::Text.may_be_that_of(&term) {
            let error = SpecError::new(sized.span, "only an array or a string has a length");
            return self.fail(error.help("name such a field, as in `len(scan.ranges)`"));
        }
        Some(Term::Call(Function::Len, [term].into()))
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

    pub(super) fn require_sampled(&mut self, term: &Term, span: Span) -> Option<()> {
        if term.can_be_sampled() {
            return Some(());
        }
        self.fail(SpecError::new(span, "this has no history of its own").help(
            "it must read a topic, and no `$` parameter, `event.KEY` nor any name of a \
             quantifier or filter around it",
        ))
    }

    /// A bare number is seconds.
    fn window(&mut self, expr: &Expr) -> Option<Duration> {
        let window = match self.meaning(expr)? {
            Meaning::Value(Term::Constant(length)) => match *length {
                Scalar::Nanos(nanos) => u64::try_from(nanos).ok().map(Duration::from_nanos),
                Scalar::Int(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
                Scalar::Float(seconds) => Duration::try_from_secs_f64(seconds).ok(),
                _ => None,
            },
            _ => None,
        };
        let fits = |window: &Duration| i64::try_from(window.as_nanos()).is_ok_and(|it| it > 0);
        window.filter(fits).or_else(|| {
            let message = "a window is a fixed duration, above 0 and at most 292 years";
            self.fail(SpecError::new(expr.span, message).help("write it as in `500ms` or `1min`"))
        })
    }
}

fn bad_call(name: &Word, span: Span) -> SpecError {
    let typed = &name.text;
    let mut functions = FUNCTIONS.into_iter();
    if let Some((_, usage)) = functions.find(|(it, _)| it.eq_ignore_ascii_case(typed)) {
        let message = format!("`{typed}` has the wrong number of arguments");
        return SpecError::new(span, message).help(format!("write it as in {usage}"));
    }
    let names = FUNCTIONS.map(|(name, _)| name);
    let otherwise = format!("the functions are {}", names.join(", "));
    SpecError::new(name.span, format!("there is no function `{typed}`"))
        .suggest(typed, names, &otherwise)
}
