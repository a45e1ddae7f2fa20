//! Calls: which function is meant, and those on plain numbers and strings.

use std::sync::Arc;

use super::sort::Sort;
use super::{Meaning, Resolver};
use crate::syntax::{Expr, Word};
use crate::{
    Extreme, Function, Math, Prepared, Scalar, Span, SpecError, Statistic, Substring, Term,
    TextPattern,
};

/// Each with how it is called.
pub const FUNCTIONS: [(&str, &str); 46] = [
    ("abs", "`abs(v)`"),
    ("min", "`min(a, b)`, `min(scan.ranges)` or `min(v over 2s)`"),
    ("max", "`max(a, b)`, `max(scan.ranges)` or `max(v over 2s)`"),
    ("hypot", "`hypot(x, y)`"),
    ("len", "`len(scan.ranges)`"),
    ("finite", "`finite(v)`"),
    ("index", "`index(js.name, \"lift\")`"),
    ("prev", "`prev(v)`"),
    ("dt", "`dt(v)`"),
    ("age", "`age(scan)`"),
    (
        "count",
        "`count(retry, 1min)` or `count(r for r in scan.ranges if r < 1)`",
    ),
    ("rate", "`rate(scan, 1s)`"),
    ("avg", "`avg(v, 2s)`"),
    ("sum", "`sum(js.effort)` or `sum(v, 2s)`"),
    ("mean", "`mean(scan.ranges)` or `mean(v, 2s)`"),
    ("stddev", "`stddev(scan.ranges)` or `stddev(v, 2s)`"),
    ("integral", "`integral(v, 2s)`"),
    ("held", "`held(v, stop)`"),
    ("sqrt", "`sqrt(x)`"),
    ("sin", "`sin(angle)`"),
    ("cos", "`cos(angle)`"),
    ("tan", "`tan(angle)`"),
    ("asin", "`asin(x)`"),
    ("acos", "`acos(x)`"),
    ("atan", "`atan(x)`"),
    ("atan2", "`atan2(y, x)`"),
    ("exp", "`exp(x)`"),
    ("log", "`log(x)`"),
    ("pow", "`pow(x, 2)`"),
    ("floor", "`floor(x)`"),
    ("ceil", "`ceil(x)`"),
    ("round", "`round(x)`"),
    ("sign", "`sign(x)`"),
    ("clamp", "`clamp(x, low, high)`"),
    ("angle_diff", "`angle_diff(a, b)`"),
    ("roll", "`roll(imu.orientation)`"),
    ("pitch", "`pitch(imu.orientation)`"),
    ("yaw", "`yaw(imu.orientation)`"),
    ("distance", "`distance(p, q)` or `distance(p, [4, 0])`"),
    ("inside", "`inside(x, y, [[0,0], [4,0], [4,3]])`"),
    ("tf", "`tf(\"map\", \"base_link\")`"),
    ("contains", "`contains(s, \"x\")`"),
    ("starts_with", "`starts_with(s, \"x\")`"),
    ("ends_with", "`ends_with(s, \"x\")`"),
    ("matches", "`matches(s, \"lost|timed out\")`"),
    ("number", "`number(s)`"),
];

/// Those that are true or false.
pub const TESTS: [&str; 6] = [
    "finite",
    "inside",
    "contains",
    "starts_with",
    "ends_with",
    "matches",
];

fn statistic(name: &str) -> Option<Statistic> {
    Some(match name {
        "min" => Statistic::Extreme(Extreme::Min),
        "max" => Statistic::Extreme(Extreme::Max),
        "sum" => Statistic::Sum,
        "mean" | "avg" => Statistic::Mean,
        "stddev" => Statistic::Deviation,
        "count" => Statistic::Count,
        _ => return None,
    })
}

impl Resolver<'_> {
    pub(super) fn call(
        &mut self,
        name: &Word,
        arguments: &[Expr],
        whole: &Expr,
    ) -> Option<Meaning> {
        let (function, span) = (name.text.to_ascii_lowercase(), whole.span);
        let is_windowed = matches!(arguments, [only] if only.over().is_some());
        let term = match (function.as_str(), arguments, statistic(&function)) {
            _ if is_windowed => self.history(name, arguments, statistic(&function), span)?,
            ("abs", [_], _) => self.of_numbers(Function::Abs, arguments)?,
            ("hypot", [_, ..], _) => self.of_numbers(Function::Hypot, arguments)?,
            ("finite", [_], _) => self.of_numbers(Function::Finite, arguments)?,
            (_, [_, _, ..], Some(Statistic::Extreme(which))) => {
                self.of_numbers(Function::Extreme(which), arguments)?
            }
            (_, [only], Some(statistic))
                if statistic != Statistic::Count || only.is_generator() =>
            {
                self.aggregate(statistic, only, span)?
            }
            ("len", [sized], _) => self.length(sized)?,
            ("index", [array, sought], _) => {
                let (array, sought) = self.array(array).zip(self.term(sought))?;
                Term::IndexOf(array, sought.into())
            }
            ("contains", [_, _], _) => self.has(Substring::Anywhere, arguments)?,
            ("starts_with", [_, _], _) => self.has(Substring::AtStart, arguments)?,
            ("ends_with", [_, _], _) => self.has(Substring::AtEnd, arguments)?,
            ("matches", [text, pattern], _) => self.matches(text, pattern)?,
            ("number", [text], _) => Term::Call(Function::Number, [self.string(text)?].into()),
            ("tf", [target, source], _) => self.transform(target, source, whole)?,
            ("distance", [one, other], _) => self.distance(one, other, whole)?,
            ("inside", [point @ .., polygon], _) if matches!(point.len(), 1 | 2) => {
                return self.inside(point, polygon, span).map(Meaning::Condition);
            }
            _ => match (Math::named(&function), arguments) {
                (Some(angle @ (Math::Roll | Math::Pitch | Math::Yaw)), [rotation]) => {
                    self.angle(angle, rotation, whole)?
                }
                (Some(math), _) if arguments.len() == math.arity() => {
                    self.of_numbers(Function::Math(math), arguments)?
                }
                _ => self.history(name, arguments, statistic(&function), span)?,
            },
        };
        Some(match TESTS.contains(&function.as_str()) {
            true => Meaning::Condition(self.holds(term, span)),
            false => Meaning::Value(term),
        })
    }

    fn of_numbers(&mut self, function: Function, arguments: &[Expr]) -> Option<Term> {
        Some(Term::Call(
            function,
            self.each(arguments, Self::number)?.into(),
        ))
    }

    fn length(&mut self, sized: &Expr) -> Option<Term> {
        let term = self.term(sized)?;
        if !Sort::Text.may_be_that_of(&term) {
            let error = SpecError::new(sized.span, "only an array or a string has a length");
            return self.fail(error.help("name such a field, as in `len(scan.ranges)`"));
        }
        Some(Term::Call(Function::Len, [term].into()))
    }

    fn string(&mut self, expr: &Expr) -> Option<Term> {
        let term = self.term(expr)?;
        if !Sort::Text.may_be_that_of(&term) {
            let error = SpecError::new(expr.span, "a string is needed here");
            return self.fail(error.help("name such a field, or write one in quotes"));
        }
        Some(term)
    }

    /// One that is known when the scenario is read.
    pub(super) fn fixed_string(&mut self, expr: &Expr, example: &str) -> Option<String> {
        match self.term(expr)? {
            Term::Constant(text) if let Scalar::Text(_) = *text => Some(text.to_string()),
            _ => {
                let error = SpecError::new(expr.span, "a fixed string is needed here");
                self.fail(error.help(format!("write it in quotes, as in `\"{example}\"`")))
            }
        }
    }

    fn has(&mut self, place: Substring, arguments: &[Expr]) -> Option<Term> {
        let strings = self.each(arguments, Self::string)?;
        Some(Term::Call(Function::Has(place), strings.into()))
    }

    fn matches(&mut self, text: &Expr, pattern: &Expr) -> Option<Term> {
        // Compiling one takes as long as reading many other parts.
        const PARTS_OF_A_PATTERN: usize = 200;
        let (text, written) = self
            .string(text)
            .zip(self.fixed_string(pattern, "lost|timed out"))?;
        self.spend_on_file(PARTS_OF_A_PATTERN, pattern.span)?;
        match TextPattern::new(&written) {
            Ok(pattern) => Some(Term::Apply(
                Arc::new(Prepared::Matches(pattern)),
                [text].into(),
            )),
            Err(why) => self.fail(
                SpecError::new(
                    pattern.span,
                    format!("this is no regular expression: {why}"),
                )
                .help("for plain text, write `contains(s, \"x\")`"),
            ),
        }
    }
}

pub fn bad_call(name: &Word, span: Span) -> SpecError {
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
