//! The sections' entries to a scenario.

use std::collections::BTreeSet;

use super::lexer::span_of;
use super::outline::{Entry, LOGICS, Outline};
use super::resolve::{Meaning, Resolver};
use super::sources::Sources;
use super::{Handler, Property, Rule, Scenario, Severity, Span, SpecError, handler};

const MAX_PROPERTIES: usize = 1000;

/// The scenario is complete only if `errors` stays empty.
pub fn assemble(text: &str, outline: &Outline<'_>, errors: &mut Vec<SpecError>) -> Scenario {
    let sources = Sources::read(&outline.sources, errors);
    let definitions = outline.variables.iter().chain(&outline.events);
    let labels = definitions.map(|entry| entry.label.as_str()).collect();
    let mut resolver = Resolver::new(text, sources, labels, errors);
    for entry in &outline.variables {
        define(entry, &mut resolver, |entry, resolver| {
            resolver.variable(entry)
        });
    }
    for entry in &outline.events {
        define(entry, &mut resolver, |entry, resolver| {
            let expr = resolver.parse(entry.body, entry.span)?;
            resolver.condition(&expr).map(Meaning::Condition)
        });
    }
    let shared = shared_handler(outline, &mut resolver);
    let properties = properties(text, &outline.properties, &shared, &mut resolver);
    if properties.is_empty() && errors.is_empty() {
        errors.push(
            SpecError::new(Span::default(), "this scenario has no property")
                .help("add one, as in `Property:` and then `ltl: [] !too_fast`"),
        );
    }
    Scenario {
        properties,
        examples: Vec::new(),
    }
}

/// The `Violation:` section. Every property may get a copy, and each copy counts.
fn shared_handler(outline: &Outline<'_>, resolver: &mut Resolver<'_>) -> Handler {
    let mut shared = Handler::default();
    let parts_before = resolver.file_parts();
    for entry in &outline.violations {
        read_handler(entry, &mut shared, resolver);
    }
    if let Some(first) = outline.violations.first() {
        let pieces: usize = shared.lines.iter().map(Vec::len).sum();
        let parts = pieces + resolver.file_parts() - parts_before;
        resolver.spend_on_file(parts.saturating_mul(outline.properties.len()), first.span);
    }
    shared
}

fn define(
    entry: &Entry<'_>,
    resolver: &mut Resolver<'_>,
    read: impl FnOnce(&Entry<'_>, &mut Resolver<'_>) -> Option<Meaning>,
) {
    if entry.prefix.is_some() || entry.is_labelled("ltl") {
        let error = SpecError::new(entry.span, "this belongs under `Property:`");
        resolver.errors.push(error.help("add that heading above"));
    } else {
        let meaning = read(entry, resolver);
        resolver.define(&entry.label, entry.span, meaning);
    }
}

/// The logic that an entry's label names, if it begins a property.
fn logic(entry: &Entry<'_>) -> Option<&'static str> {
    let word = entry.prefix.map_or(&entry.label, |prefix| &prefix.text);
    LOGICS.into_iter().find(|it| it.eq_ignore_ascii_case(word))
}

fn properties(
    text: &str,
    entries: &[Entry<'_>],
    shared: &Handler,
    resolver: &mut Resolver<'_>,
) -> Vec<Property> {
    let mut properties = Vec::new();
    let mut names = BTreeSet::new();
    let groups = entries.chunk_by(|_, next| next.is_handler() || next.is_labelled("severity"));
    for (position, group) in groups.enumerate() {
        let (head, details) = (&group[0], &group[1..]);
        if position == MAX_PROPERTIES {
            let message = format!("a scenario has at most {MAX_PROPERTIES} properties");
            let error = SpecError::new(head.span, message);
            resolver
                .errors
                .push(error.help("split it into several files"));
            break;
        }
        let name = match head.prefix {
            Some(_) => head.label.clone(),
            None => format!("V{}", position + 1),
        };
        if !names.insert(name.clone()) {
            let error = SpecError::new(head.span, format!("two properties are called `{name}`"));
            let help = "name this one differently: `ltl NAME: ...`";
            resolver.errors.push(error.help(help));
        }
        let rule = rule(head, resolver);
        let (mut severity, mut handler) = (Severity::default(), None);
        for entry in details {
            if entry.is_handler() {
                read_handler(entry, handler.get_or_insert_default(), resolver);
            } else {
                severity = read_severity(entry, resolver).unwrap_or(severity);
            }
        }
        properties.extend(rule.map(|(rule, parenthesised, parameters)| Property {
            name,
            text: span_of(head.body).excerpt(text),
            severity,
            rule,
            parenthesised,
            span: span_of(head.body),
            parameters,
            handlers: vec![handler.unwrap_or_else(|| shared.clone())],
        }));
    }
    properties
}

fn rule(entry: &Entry<'_>, resolver: &mut Resolver<'_>) -> Option<(Rule, String, Vec<String>)> {
    let label = &entry.label;
    let error = match logic(entry) {
        Some(logic @ ("ltl" | "ptltl")) => {
            return resolver.ltl(entry.body, entry.span, logic == "ptltl");
        }
        Some(logic) => SpecError::unsupported(entry.span, &format!("`{logic}` properties are"))
            .help("write it in `ltl`, with `[]` and the past-time operators"),
        None if entry.is_handler() || entry.is_labelled("severity") => {
            SpecError::new(entry.span, format!("`{label}` follows no property"))
                .help("move it below an `ltl:` line")
        }
        None => SpecError::new(entry.span, format!("`Property:` has no entry `{label}`")).suggest(
            label,
            ["ltl", "severity", "@violation"],
            &format!("a named property begins `ltl {label}:`"),
        ),
    };
    resolver.fail(error)
}

fn read_handler(entry: &Entry<'_>, handler: &mut Handler, resolver: &mut Resolver<'_>) {
    let label = &entry.label;
    if entry.is_labelled("violation") {
        return handler::read(entry, handler, resolver);
    }
    let mut others = ["validation", "match", "fail"].into_iter();
    let error = if others.any(|other| entry.is_labelled(other)) {
        SpecError::unsupported(entry.span, &format!("`@{label}` handlers are"))
    } else {
        SpecError::new(entry.span, format!("there is no handler `{label}`"))
    };
    resolver.errors.push(error.help("use `@violation:`"));
}

fn read_severity(entry: &Entry<'_>, resolver: &mut Resolver<'_>) -> Option<Severity> {
    let mut severities = Severity::ALL.into_iter();
    let (found, span) = match entry.body {
        [word] => (
            severities.find(|it| word.is_keyword(it.as_str())),
            word.span,
        ),
        _ => (None, entry.span),
    };
    found.or_else(|| {
        let error = SpecError::new(span, "this is not a severity");
        resolver.fail(error.help("write `info`, `warning` or `critical`"))
    })
}
