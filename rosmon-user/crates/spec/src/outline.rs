//! Tokens to sections and their `label: body` entries. Layout plays almost no
//! part: a body runs up to the next label.

use super::error::nearest;
use super::include::File;
use super::lexer::{Kind, Token, join, span_of};
use super::outgoing::starts_outgoing;
use super::{Span, SpecError, parser};

pub const LOGICS: [&str; 5] = ["ltl", "ptltl", "fsm", "ere", "cfg"];
/// Begins a plain pattern. Unlike a logic, it may be a name outside `Property:`.
pub const PLAIN_RULE: &str = "rule";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Const,
    Source,
    Var,
    Event,
    Property,
    Violation,
    Gate,
    Test,
}

const SECTIONS: [(&str, Section); 8] = [
    ("Const", Section::Const),
    ("Source", Section::Source),
    ("Var", Section::Var),
    ("Event", Section::Event),
    ("Property", Section::Property),
    ("Violation", Section::Violation),
    ("Gate", Section::Gate),
    ("Test", Section::Test),
];

#[derive(Clone)]
pub struct Entry<'a> {
    /// The `@` of `@violation:`, or the first word of `ltl name:` or `trace name:`.
    pub prefix: Option<&'a Token>,
    pub label: String,
    pub span: Span,
    pub body: &'a [Token],
}

impl Entry<'_> {
    pub fn is_labelled(&self, label: &str) -> bool {
        self.label.eq_ignore_ascii_case(label)
    }

    pub fn is_handler(&self) -> bool {
        self.prefix.is_some_and(|prefix| prefix.is("@"))
    }

    /// Whether the body is left out or reads `None`.
    pub fn is_empty(&self) -> bool {
        match self.body {
            [only] => only.is_keyword("none"),
            body => body.is_empty(),
        }
    }
}

#[derive(Default)]
pub struct Outline<'a> {
    pub constants: Vec<Entry<'a>>,
    pub sources: Vec<Entry<'a>>,
    pub variables: Vec<Entry<'a>>,
    pub events: Vec<Entry<'a>>,
    pub properties: Vec<Entry<'a>>,
    pub violations: Vec<Entry<'a>>,
    pub gate: Vec<Entry<'a>>,
    pub tests: Vec<Entry<'a>>,
}

/// The entries of all the files, in the order in which they stand once each `include` is written out.
pub fn outline<'a>(files: &'a [File], errors: &mut Vec<SpecError>) -> Outline<'a> {
    let mut outline = Outline::default();
    add_file(files, 0, &mut outline, errors);
    outline
}

fn add_file<'a>(
    files: &'a [File],
    index: usize,
    outline: &mut Outline<'a>,
    errors: &mut Vec<SpecError>,
) {
    let mut included = files[index].included.iter().peekable();
    let mut current = None;
    for entry in entries(&files[index].tokens, errors) {
        while let Some((_, inner)) = included.next_if(|(at, _)| at.start < entry.span.start) {
            add_file(files, *inner, outline, errors);
        }
        if let Some(section) = heading(&entry, current, errors) {
            current = Some(section);
            if entry.is_empty() {
                continue;
            }
            if section != Section::Violation {
                errors.push(unlabelled(entry.body, section));
                continue;
            }
        }
        match current {
            Some(Section::Const) => outline.constants.push(entry),
            Some(Section::Source) => outline.sources.push(entry),
            Some(Section::Var) => outline.variables.push(entry),
            Some(Section::Event) => outline.events.push(entry),
            Some(Section::Property) => outline.properties.push(entry),
            Some(Section::Violation) => outline.violations.push(entry),
            Some(Section::Gate) => outline.gate.push(entry),
            Some(Section::Test) => outline.tests.push(entry),
            None => errors.push(
                SpecError::new(entry.span, format!("`{}` is in no section", entry.label))
                    .help("put it under `Source:`, `Var:`, `Event:` or `Property:`"),
            ),
        }
    }
    included.for_each(|(_, inner)| add_file(files, *inner, outline, errors));
}

fn unlabelled(body: &[Token], section: Section) -> SpecError {
    let example = match section {
        Section::Const => "top_speed: 1.5",
        Section::Source => "topic: cmd_vel",
        Section::Var => "speed: cmd_vel.linear.x",
        Section::Event => "too_fast: speed > 16",
        Section::Property | Section::Violation => "ltl: [] !too_fast",
        Section::Gate => "topic: /cmd_vel",
        Section::Test => "trace speeding: at 0 cmd_vel linear.x = 17",
    };
    SpecError::new(span_of(&body[..1]), "this entry has no label")
        .help(format!("an entry here looks like `{example}`"))
}

/// The section that this entry opens, if it is a heading.
fn heading(
    entry: &Entry<'_>,
    current: Option<Section>,
    errors: &mut Vec<SpecError>,
) -> Option<Section> {
    if entry.prefix.is_some() {
        return None;
    }
    let named = |label: &str| {
        let mut sections = SECTIONS.iter();
        let found = sections.find(|(name, _)| name.eq_ignore_ascii_case(label));
        found.map(|(_, section)| *section)
    };
    if let Some(section) = named(&entry.label) {
        // A variable or an event may be called `source` or `violation`.
        let defines_a_name = matches!(
            current,
            Some(Section::Const | Section::Var | Section::Event)
        ) && !entry.is_empty()
            && (matches!(section, Section::Const | Section::Gate) || !entry.body[0].starts_line)
            && !starts_action(entry.body);
        return (!defines_a_name).then_some(section);
    }
    if !entry.is_empty() {
        return None;
    }
    let meant = nearest(&entry.label, SECTIONS.map(|(name, _)| name))?;
    let message = format!("there is no section `{}`", entry.label);
    errors.push(SpecError::new(entry.span, message).help(format!("did you mean `{meant}:`?")));
    named(meant)
}

fn entries<'a>(tokens: &'a [Token], errors: &mut Vec<SpecError>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry<'a>> = Vec::new();
    let mut close = |entries: &mut Vec<Entry<'a>>, body: &'a [Token]| match entries.last_mut() {
        Some(entry) => entry.body = without_separators(body),
        None => errors.extend(body.first().map(|token| {
            token
                .unexpected("a section")
                .help("a scenario begins with `Source:`; a comment begins with `#`")
        })),
    };
    let (mut body_start, mut quantifying, mut is_in_properties) = (0, 0_usize, false);
    // How deep in the braces of a message that is sent, where a colon labels nothing.
    let mut in_message = None::<usize>;
    for (position, token) in tokens.iter().enumerate() {
        in_message = match in_message {
            _ if starts_outgoing(&tokens[position..]) => Some(0),
            _ if token.is("@") => None,
            Some(depth) if token.is("{") => Some(depth + 1),
            Some(depth) if token.is("}") => depth.checked_sub(1).filter(|it| *it > 0),
            Some(0) if token.is(":") => None,
            other => other,
        };
        // The colon of `any r in ranges: ...` labels nothing.
        if parser::opens_quantifier(&tokens[position..]) {
            quantifying += 1;
        }
        let before = &tokens[body_start..position];
        if token.is(":") && quantifying > 0 {
            quantifying -= 1;
        } else if token.is(":")
            && in_message.is_none()
            && let Some((body, entry)) = split_label(before, entries.last(), is_in_properties)
        {
            if entry.prefix.is_none() && SECTIONS.iter().any(|(name, _)| entry.is_labelled(name)) {
                is_in_properties = entry.is_labelled("property");
            }
            close(&mut entries, body);
            entries.push(entry);
            body_start = position + 1;
        }
    }
    close(&mut entries, &tokens[body_start..]);
    entries
}

/// Splits what precedes a colon into the previous body and the new entry's label.
fn split_label<'a>(
    tokens: &'a [Token],
    previous: Option<&Entry<'_>>,
    is_in_properties: bool,
) -> Option<(&'a [Token], Entry<'a>)> {
    let (last, mut body) = tokens.split_last()?;
    if last.kind != Kind::Word {
        return None;
    }
    while let [earlier @ .., word, hyphen] = body
        && word.kind == Kind::Word
        && hyphen.is("-")
        && word.touches(hyphen)
    {
        body = earlier;
    }
    let label = &tokens[body.len()..];
    // Elsewhere `trace` may well be a topic.
    let is_in_tests = previous
        .is_some_and(|it| it.is_labelled("test") && body.len() == 1 || it.is_labelled("expect"));
    let is_trace = |token: &Token| token.is_keyword("trace") && (token.starts_line || is_in_tests);
    // A formula may end in a name `rule`, which only these labels can follow.
    let may_follow_formula = |word: &Token| {
        let sections = SECTIONS.map(|(name, _)| name);
        [&LOGICS[..], &sections, &["severity", "except"]]
            .iter()
            .any(|it| word.is_any_keyword(it))
    };
    let is_rule = |token: &Token| {
        token.is_keyword(PLAIN_RULE)
            && is_in_properties
            && (token.starts_line || !may_follow_formula(last))
    };
    let prefix = body.last().filter(|token| {
        let is_logic = token.is_any_keyword(&LOGICS) || is_rule(token);
        !label[0].starts_line && (token.is("@") || is_logic || is_trace(token))
    });
    let (label, span) = join(label);
    let entry = Entry {
        prefix,
        label,
        span,
        body: &[],
    };
    Some((&body[..body.len() - usize::from(prefix.is_some())], entry))
}

fn without_separators(mut body: &[Token]) -> &[Token] {
    while let [rest @ .., last] = body
        && (last.is(";") || last.is(","))
    {
        body = rest;
    }
    body
}

pub fn starts_action(tokens: &[Token]) -> bool {
    tokens[0].is_any_keyword(&["print", "system", "reset", "exec"]) || starts_outgoing(tokens)
}
