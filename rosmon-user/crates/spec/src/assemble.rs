//! The sections' entries to a scenario.

use super::outline::{Entry, Outline};
use super::resolve::{Meaning, Resolver};
use super::sources::Sources;
use super::{Handler, Scenario, Span, SpecError, examples, gate, handler, properties};

/// The scenario is complete only if `errors` stays empty.
pub fn assemble(
    text: &str,
    outline: &Outline<'_>,
    settings: &[(String, String)],
    errors: &mut Vec<SpecError>,
) -> Scenario {
    let sources = Sources::read(&outline.sources, errors);
    let definitions = (outline.constants.iter())
        .chain(&outline.variables)
        .chain(&outline.events);
    let labels = definitions.map(|entry| entry.label.as_str()).collect();
    let mut resolver = Resolver::new(text, sources, labels, errors);
    for entry in &outline.constants {
        let setting = settings.iter().rfind(|(name, _)| *name == entry.label);
        define(entry, &mut resolver, |entry, resolver| {
            resolver.constant_entry(entry, setting.map(|(_, value)| value.as_str()))
        });
    }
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
    let (properties, names) = properties::read(text, &outline.properties, &shared, &mut resolver);
    let examples = examples::read(&outline.tests, &names, &mut resolver);
    let gate = gate::read(&outline.gate, &mut resolver);
    if properties.is_empty() && gate.is_empty() && errors.is_empty() {
        errors.push(
            SpecError::new(Span::default(), "this scenario has no property")
                .help("add one, as in `Property:` and then `ltl: [] !too_fast`"),
        );
    }
    Scenario {
        properties,
        examples,
        gate,
        constants: outline
            .constants
            .iter()
            .map(|it| it.label.clone())
            .collect(),
    }
}

/// The `Violation:` section. Every property may get a copy, and each copy counts.
fn shared_handler(outline: &Outline<'_>, resolver: &mut Resolver<'_>) -> Handler {
    let mut shared = Handler::default();
    let parts_before = resolver.file_parts();
    for entry in &outline.violations {
        if entry.is_labelled("violation") {
            handler::read(entry, &mut shared, resolver);
        } else {
            let error = SpecError::new(
                entry.span,
                format!("`Violation:` has no entry `{}`", entry.label),
            );
            resolver
                .errors
                .push(error.help("it lists actions; other handlers follow their property"));
        }
    }
    if let Some(first) = outline.violations.first() {
        let copies = outline.properties.len();
        if handler::spend_on_copies(&shared, copies, parts_before, first.span, resolver).is_none() {
            return Handler::default();
        }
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
