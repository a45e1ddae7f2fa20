//! The `Property:` section: each rule with its name, severity and handlers.

use super::lexer::{excerpt, span_of};
use super::outline::{Entry, LOGICS, PLAIN_RULE};
use super::resolve::Resolver;
use super::{
    Handler, Language, Needs, Occasion, Property, Rule, Severity, SpecError, Term, Words, automata,
    handler, options,
};

const MAX_PROPERTIES: usize = 1000;

/// The occasions that each name of a handler stands for.
type Occasions = Vec<(String, Vec<Occasion>)>;

/// Also returns every property's name, those with mistakes included. `shared` is the `Violation:` section.
pub fn read(
    text: &str,
    entries: &[Entry<'_>],
    shared: &Handler,
    resolver: &mut Resolver<'_>,
) -> (Vec<Property>, Vec<String>) {
    let (mut properties, mut names) = (Vec::new(), Vec::new());
    for group in entries.chunk_by(|_, next| next.is_handler() || options::is_option(next)) {
        let (head, details) = (&group[0], &group[1..]);
        if names.len() == MAX_PROPERTIES {
            let message = format!("a scenario has at most {MAX_PROPERTIES} properties");
            resolver
                .errors
                .push(SpecError::new(head.span, message).help("split it into several files"));
            break;
        }
        let name = match head.prefix {
            Some(_) => head.label.clone(),
            None => format!("V{}", names.len() + 1),
        };
        if names.contains(&name) {
            let error = SpecError::new(head.span, format!("two properties are called `{name}`"));
            resolver
                .errors
                .push(error.help("name this one differently: `ltl NAME: ...`"));
        }
        names.push(name.clone());
        let mut read = rule(name, text, head, resolver);
        for entry in details {
            if entry.is_handler() {
                add_handler(entry, read.as_mut(), resolver);
            } else {
                options::read(entry, read.as_mut().map(|(it, _)| it), resolver);
            }
        }
        properties.extend(read.map(|(mut property, occasions)| {
            if !property.handlers.iter().any(|it| it.occasion.is_verdict()) {
                resolver.require_printable(shared, &property, property.span);
                property.handlers.push(Handler {
                    occasion: occasions[0].1[0],
                    ..shared.clone()
                });
            }
            property
        }));
    }
    (properties, names)
}

/// A property as yet without handlers, and those that it may have: `violation` first.
fn rule(
    name: String,
    text: &str,
    entry: &Entry<'_>,
    resolver: &mut Resolver<'_>,
) -> Option<(Property, Occasions)> {
    let (span, mut states) = (span_of(entry.body), Vec::new());
    let (rule, parenthesised, (parameters, splits)) = match logic(entry, resolver)? {
        logic @ ("ltl" | "ptltl" | PLAIN_RULE) => {
            let expr = match logic {
                PLAIN_RULE => resolver.parse_pattern(entry.body, entry.span)?,
                _ => resolver.parse(entry.body, entry.span)?,
            };
            resolver.ltl(&expr, logic == "ptltl")?
        }
        logic => {
            resolver.take_bare_bounds();
            let automaton = automata::read(logic, entry, excerpt(span, text), resolver)?;
            let symbols: Vec<_> = automaton.words.symbols.iter().map(|it| &it.holds).collect();
            let parameters = resolver.parameters(&symbols, span)?;
            states = automaton.state_names;
            (
                Rule::Words(automaton.words),
                automaton.parenthesised,
                parameters,
            )
        }
    };
    let common: &[_] = match &rule {
        Rule::Words(Words {
            language: Language::Fsm(_),
            ..
        }) => &[("violation", Occasion::Fail), ("fail", Occasion::Fail)],
        Rule::Words(_) => &[
            ("violation", Occasion::Fail),
            ("fail", Occasion::Fail),
            ("match", Occasion::Match),
        ],
        _ => &[
            ("violation", Occasion::Violation),
            ("validation", Occasion::Validation),
        ],
    };
    let common = common
        .iter()
        .map(|&(name, occasion)| (name.to_owned(), vec![occasion]));
    let states = states
        .into_iter()
        .map(|(name, members)| (name, members.into_iter().map(Occasion::State).collect()));
    let property = Property {
        name,
        text: excerpt(span, text),
        parenthesised,
        span,
        severity: Severity::default(),
        severity_cases: Vec::new(),
        exceptions: Vec::new(),
        needs: Needs::of(&rule, resolver.sources()),
        rule,
        handlers: Vec::new(),
        parameters,
        labels: resolver.take_labels(),
        splits,
        grace: None,
        bare_bounds: resolver.take_bare_bounds().into_iter().collect(),
    };
    // Last, since a state may have either name.
    let of_whole = [
        ("recovered", Occasion::Recovered),
        ("blind", Occasion::Blind),
    ];
    let of_whole = of_whole.map(|(name, occasion)| (name.to_owned(), vec![occasion]));
    Some((property, common.chain(states).chain(of_whole).collect()))
}

/// The logic that an entry's label names.
fn logic(entry: &Entry<'_>, resolver: &mut Resolver<'_>) -> Option<&'static str> {
    let label = &entry.label;
    let word = entry.prefix.map_or(label, |prefix| &prefix.text);
    LOGICS
        .into_iter()
        .chain([PLAIN_RULE])
        .find(|it| it.eq_ignore_ascii_case(word))
        .or_else(|| {
            let error = |message| SpecError::new(entry.span, message);
            resolver.fail(if entry.is_handler() || options::is_option(entry) {
                error(format!("`{label}` follows no property")).help("move it below an `ltl:` line")
            } else if entry.prefix.is_some() || entry.is_labelled("expect") {
                error("this belongs under `Test:`".to_owned()).help("add that heading above")
            } else {
                let entries = LOGICS.into_iter().chain([
                    PLAIN_RULE,
                    "severity",
                    "except",
                    "grace",
                    "@violation",
                ]);
                error(format!("`Property:` has no entry `{label}`")).suggest(
                    label,
                    entries,
                    &format!("a named property begins `ltl {label}:`"),
                )
            })
        })
}

/// The actions are checked even where the rule has a mistake.
fn add_handler(
    entry: &Entry<'_>,
    read: Option<&mut (Property, Occasions)>,
    resolver: &mut Resolver<'_>,
) {
    let (mut actions, parts_before) = (Handler::default(), resolver.file_parts());
    handler::read(entry, &mut actions, resolver);
    let Some((property, occasions)) = read else {
        return;
    };
    resolver.require_printable(&actions, property, span_of(entry.body));
    let of_verdicts = &occasions[..occasions.len() - 2];
    let exact = of_verdicts.iter().find(|(name, _)| *name == entry.label);
    let Some((_, occasions)) =
        exact.or_else(|| occasions.iter().find(|(name, _)| entry.is_labelled(name)))
    else {
        let names: Vec<_> = occasions.iter().map(|(name, _)| name.as_str()).collect();
        let error = SpecError::new(
            entry.span,
            format!("this property has no handler `{}`", entry.label),
        );
        let some = format!(
            "it can have `@{}:`",
            names[..names.len().min(8)].join(":`, `@")
        );
        return resolver
            .errors
            .push(error.suggest(&entry.label, names, &some));
    };
    if !occasions.iter().all(|it| it.is_verdict()) {
        resolver
            .errors
            .extend(unfit_for_whole(&actions, property, entry));
    }
    if handler::spend_on_copies(
        &actions,
        occasions.len().saturating_sub(1),
        parts_before,
        entry.span,
        resolver,
    )
    .is_none()
    {
        return;
    }
    for &occasion in occasions {
        match property
            .handlers
            .iter_mut()
            .find(|known| known.occasion == occasion)
        {
            Some(known) => {
                known.commands.extend_from_slice(&actions.commands);
                known.lines.extend_from_slice(&actions.lines);
                known.messages.extend_from_slice(&actions.messages);
                known.reset |= actions.reset;
                known.cuts |= actions.cuts;
            }
            None => property.handlers.push(Handler {
                occasion,
                ..actions.clone()
            }),
        }
    }
}

/// `@recovered:` and `@blind:` have no event, and are of no one instance.
fn unfit_for_whole(actions: &Handler, property: &Property, entry: &Entry<'_>) -> Option<SpecError> {
    let is_of_step = |term: &Term| matches!(term, Term::Parameter(_) | Term::Event(_));
    let with_actions = Property {
        handlers: vec![actions.clone()],
        ..property.clone()
    };
    let what = if actions.reset {
        "`RESET`"
    } else if actions.cuts {
        "`cut`"
    } else if actions.terms().any(|it| it.has_part(&is_of_step))
        || with_actions.example().handlers != with_actions.as_written().handlers
    {
        "a `$` parameter or an event's key"
    } else {
        return None;
    };
    let message = format!("`@{}:` can't use {what}", entry.label);
    Some(
        SpecError::new(entry.span, message)
            .help("it runs for the whole property, and for no event"),
    )
}
