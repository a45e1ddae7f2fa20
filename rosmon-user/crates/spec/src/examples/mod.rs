//! The `Test:` section: short traces, and the verdicts that they must give.

mod step;
mod values;

use rosmon_event::Time;
use step::{Step, name};

use super::cursor::{Cursor, Parsed};
use super::lexer::Kind;
use super::outline::Entry;
use super::resolve::Resolver;
use super::{Example, Expectation, SpecError};

const STEP: &str =
    "write a step as in `at 0.5 cmd_vel linear.x = 2, angular.z = 0` or `at 1s car.unregister`";
const EXPECT: &str = "write it as in `expect: V1 violated 2, V2 ok`";
const STATUSES: [&str; 5] = ["ok", "violated", "pending", "blind", "unchecked"];

/// `properties` are their names, in file order.
pub fn read(
    entries: &[Entry<'_>],
    properties: &[String],
    resolver: &mut Resolver<'_>,
) -> Vec<Example> {
    let mut examples = Vec::new();
    for group in entries.chunk_by(|_, next| next.is_labelled("expect") && next.prefix.is_none()) {
        let (trace, expects) = (&group[0], &group[1..]);
        if !trace
            .prefix
            .is_some_and(|prefix| prefix.is_keyword("trace"))
        {
            let error =
                SpecError::new(trace.span, format!("`{}` belongs to no trace", trace.label));
            resolver
                .errors
                .push(error.help("a test is `trace NAME:`, then its steps, then `expect:`"));
            continue;
        }
        if expects.is_empty() {
            let error = SpecError::new(trace.span, "this trace expects nothing");
            resolver.errors.push(error.help(EXPECT));
        }
        let mut expectations = Vec::new();
        for entry in expects {
            for item in entry.body.split(|token| token.is(",") || token.is(";")) {
                match expectation(Cursor::new(item, entry.span, EXPECT), properties) {
                    Ok(expectation) => expectations.push(expectation),
                    Err(error) => resolver.errors.push(error),
                }
            }
        }
        examples.push(Example {
            name: trace.label.clone(),
            span: trace.span,
            json_lines: json_lines(trace, resolver),
            expectations,
        });
    }
    examples
}

fn expectation(mut cursor: Cursor<'_>, properties: &[String]) -> Parsed<Expectation> {
    let (name, span) = name(&mut cursor, "a property")?;
    let property = properties
        .iter()
        .position(|known| *known == name)
        .ok_or_else(|| {
            let error = SpecError::new(span, format!("there is no property `{name}`"));
            error.suggest(
                &name,
                properties.iter().map(String::as_str),
                "unnamed properties are V1, V2, ...",
            )
        })?;
    let status = STATUSES
        .into_iter()
        .find(|status| cursor.take_if(|word| word.is_keyword(status)).is_some());
    let status = status
        .ok_or_else(|| cursor.expected("`ok`, `violated`, `pending`, `blind` or `unchecked`"))?;
    let count = cursor.take_if(|count| status == "violated" && count.text.parse::<u64>().is_ok());
    cursor.end("`,`")?;
    Ok(Expectation {
        property,
        status,
        violations: count.and_then(|count| count.text.parse().ok()),
    })
}

fn json_lines(trace: &Entry<'_>, resolver: &mut Resolver<'_>) -> String {
    let tokens = trace.body;
    let begins_step = |&at: &usize| {
        at == 0
            || tokens[at].is_keyword("at")
                && tokens
                    .get(at + 1)
                    .is_some_and(|time| time.kind == Kind::Number)
    };
    let starts: Vec<_> = (0..tokens.len())
        .filter(begins_step)
        .chain([tokens.len()])
        .collect();
    let (mut lines, mut now) = (String::new(), Time::default());
    for range in starts.windows(2) {
        let cursor = Cursor::new(&tokens[range[0]..range[1]], trace.span, STEP);
        let sources = resolver.sources();
        match (Step { cursor, sources }).line(&mut now) {
            Ok(line) => lines += &line,
            Err(error) => resolver.errors.push(error),
        }
    }
    lines
}
