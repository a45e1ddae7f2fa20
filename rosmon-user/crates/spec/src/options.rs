//! A property's `severity:`, `except:` and `grace:`.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::Glob;

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token, span_of};
use super::outline::Entry;
use super::resolve::Resolver;
use super::{
    Comparison, Connective, Formula, Property, Rule, Severity, Span, SpecError, Term, parser,
};

const SEVERITY: &str = "write `info`, `warning` or `critical`, and any other after it, as in `warning, info if event.initial`";
const EXCEPT: &str = "list globs in quotes, as in `except: \"/teleop*\", \"/usr/bin/foo\"`";
const MAX_EXCEPTIONS: usize = 1000;

pub fn is_option(entry: &Entry<'_>) -> bool {
    entry.prefix.is_none()
        && ["severity", "except", "grace"]
            .iter()
            .any(|it| entry.is_labelled(it))
}

/// It is checked even where the rule has a mistake, and there is no `property`.
pub fn read(entry: &Entry<'_>, property: Option<&mut Property>, resolver: &mut Resolver<'_>) {
    if entry.is_labelled("severity") {
        return read_severity(entry, property, resolver);
    }
    if entry.is_labelled("grace") {
        let length = parser::duration(entry.body, entry.span, resolver);
        let added = length
            .and_then(|length| property.map_or(Ok(()), |it| add_grace(it, length, entry.span)));
        return resolver.errors.extend(added.err());
    }
    match (exceptions(entry), property) {
        (Err(error), _) => resolver.errors.push(error),
        (Ok(globs), Some(property)) if property.exceptions.len() + globs.len() > MAX_EXCEPTIONS => {
            let message = format!("a property has at most {MAX_EXCEPTIONS} exceptions");
            let error = SpecError::new(entry.span, message);
            resolver
                .errors
                .push(error.help("use a glob, such as `\"/camera/*\"`"));
        }
        (Ok(globs), Some(property)) => property.exceptions.extend(globs),
        (Ok(_), None) => {}
    }
}

/// `[] f` becomes `[] uptime >= length => f`.
fn add_grace(property: &mut Property, length: Duration, span: Span) -> Parsed<()> {
    let (Rule::Always(formula), None) = (&mut property.rule, &property.grace) else {
        let error = SpecError::new(
            span,
            "only a rule that begins with `[]` has a grace period, and only one",
        );
        return Err(error.help("write the time into the rule, with `uptime`"));
    };
    let premise = Arc::new(Comparison::has_run_for(length));
    let rest = match property.parenthesised.strip_prefix("[] ") {
        Some(operand) => operand.to_owned(),
        None => format!("({})", property.parenthesised),
    };
    property.parenthesised = format!("[] (({}) => {rest})", premise.text);
    let rule = std::mem::replace(formula, Formula::Constant(true));
    let has_passed = Formula::Compare(Arc::clone(&premise));
    *formula = Formula::Connect(Connective::Implies, has_passed.into(), rule.into());
    property.grace = Some(premise);
    Ok(())
}

fn exceptions(entry: &Entry<'_>) -> Parsed<Vec<Glob>> {
    let (mut cursor, mut globs) = (Cursor::new(entry.body, entry.span, EXCEPT), Vec::new());
    while !entry.is_empty() && !cursor.rest.is_empty() {
        let glob = cursor.take_if(|token| token.kind == Kind::Text && !token.text.is_empty());
        globs.push(Glob::new(
            &glob
                .ok_or_else(|| cursor.expected("a glob in quotes"))?
                .text,
        ));
        cursor.eat(&[","]);
    }
    Ok(globs)
}

fn read_severity(entry: &Entry<'_>, property: Option<&mut Property>, resolver: &mut Resolver<'_>) {
    let (mut usual, mut cases) = (None, Vec::new());
    for clause in clauses(entry.body) {
        let span = if clause.is_empty() {
            entry.span
        } else {
            span_of(clause)
        };
        match (clause.first().and_then(named), clause) {
            (Some(severity), [_]) if usual.is_none() => usual = Some(severity),
            (Some(severity), [_, keyword, body @ ..]) if keyword.is_keyword("if") => {
                cases.extend(condition(body, keyword.span, resolver).map(|it| (severity, it)));
            }
            _ => resolver
                .errors
                .push(SpecError::new(span, "this is not a severity").help(SEVERITY)),
        }
    }
    if let Some(property) = property {
        for (_, condition) in &cases {
            resolver.require_bound(condition, property, span_of(entry.body));
        }
        property.severity = usual.unwrap_or(property.severity);
        property.severity_cases.extend(cases);
    }
}

fn named(word: &Token) -> Option<Severity> {
    Severity::ALL
        .into_iter()
        .find(|it| word.is_keyword(it.as_str()))
}

/// Splits at the commas, but for those in brackets and that of `any i, x in`.
fn clauses(body: &[Token]) -> Vec<&[Token]> {
    let (mut clauses, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, token) in body.iter().enumerate() {
        if token.is("(") || token.is("[") {
            depth += 1;
        } else if token.is(")") || token.is("]") {
            depth = depth.saturating_sub(1);
        } else if depth == 0
            && token.is(",")
            && body.get(at + 2).is_none_or(|it| !it.is_keyword("in"))
        {
            clauses.push(&body[start..at]);
            start = at + 1;
        }
    }
    clauses.push(&body[start..]);
    clauses
}

fn condition(body: &[Token], after: Span, resolver: &mut Resolver<'_>) -> Option<Term> {
    let expr = resolver.parse(body, after)?;
    let formula = resolver.condition(&expr)?;
    Term::from_formula(&formula).or_else(|| {
        let message = "a severity cannot hang on a node event or a temporal operator";
        let help = "compare variables and keys, as in `event.type == \"unregister\"`";
        resolver.fail(SpecError::new(expr.span, message).help(help))
    })
}
