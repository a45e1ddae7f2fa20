//! The `Test:` section: short traces, and the verdicts that they must give.

use serde_json::{Map, Value, json};

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token, join};
use super::outline::Entry;
use super::resolve::Resolver;
use super::sources::Declared;
use super::{Example, Expectation, Scalar, Span, SpecError};
use crate::event::{EventKind, Time};

const STEP: &str =
    "write a step as in `at 0.5 cmd_vel linear.x = 2, angular.z = 0` or `at 1s car.unregister`";
const EXPECT: &str = "write it as in `expect: V1 violated 2, V2 ok`";
const STATUSES: [&str; 4] = ["ok", "violated", "pending", "blind"];
const MAX_NESTING: usize = 32;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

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
    let status = status.ok_or_else(|| cursor.expected("`ok`, `violated`, `pending` or `blind`"))?;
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
        match (Step { cursor, resolver }).line(&mut now) {
            Ok(line) => lines += &line,
            Err(error) => resolver.errors.push(error),
        }
    }
    lines
}

/// A name with its slashes and hyphens.
fn name(cursor: &mut Cursor<'_>, what: &str) -> Parsed<(String, Span)> {
    let is_part = |token: &Token| {
        matches!(token.kind, Kind::Word | Kind::Number) || token.is("/") || token.is("-")
    };
    let tokens = cursor.rest;
    cursor
        .take_if(is_part)
        .ok_or_else(|| cursor.expected(what))?;
    while let end = cursor.last.end
        && cursor
            .take_if(|next| next.span.start == end && is_part(next))
            .is_some()
    {}
    Ok(join(&tokens[..tokens.len() - cursor.rest.len()]))
}

/// A name from Source, or any that starts with a slash. A glob stands for one of its names.
fn global_name(declared: &Declared, (name, span): &(String, Span), what: &str) -> Parsed<String> {
    match declared.get(name) {
        Some(glob) => Ok(glob.to_string().replace(['*', '?'], "1")),
        None if name.starts_with('/') => Ok(name.clone()),
        None => {
            let error = SpecError::new(*span, format!("`Source:` has no {what} `{name}`"));
            Err(error.suggest(
                name,
                declared.names(),
                &format!("any other is written with its slash: `/{name}`"),
            ))
        }
    }
}

struct Step<'a, 'r> {
    cursor: Cursor<'a>,
    resolver: &'a mut Resolver<'r>,
}

impl Step<'_, '_> {
    fn line(mut self, now: &mut Time) -> Parsed<String> {
        self.cursor
            .take_if(|word| word.is_keyword("at"))
            .ok_or_else(|| self.cursor.expected("`at`"))?;
        let time = match self.number("a time")? {
            Scalar::Nanos(nanos) => Some(Time::from_nanos(nanos)),
            seconds => seconds.to_string().parse().ok(),
        };
        *now = time.filter(|time| time >= now).ok_or_else(|| {
            SpecError::new(
                self.cursor.last,
                format!("this time is out of range, or before {now}"),
            )
            .help("list the steps in order")
        })?;
        let mut line = Map::new();
        let mut messages = Map::new();
        if self.cursor.rest.first().is_some_and(|next| !next.is(";")) {
            let (event, topic) = self.subject()?;
            line.extend(event.map(|event| ("node_event".to_owned(), event)));
            if let Some(topic) = topic {
                messages.insert(topic, self.fields(0)?);
            }
        }
        self.cursor.eat(&[";"]);
        self.cursor.end("the next `at`")?;
        line.insert("message".to_owned(), messages.into());
        // Written by hand, since a float would round the time.
        Ok(format!(
            "{{\"time\":{now},{}\n",
            &Value::from(line).to_string()[1..]
        ))
    }

    /// The node event, and the topic on which a message is sent.
    fn subject(&mut self) -> Parsed<(Option<Value>, Option<String>)> {
        let sources = self.resolver.sources();
        let head = name(&mut self.cursor, "a topic or a node")?;
        if !self.cursor.eat(&["."]) {
            return Ok((None, Some(global_name(&sources.topics, &head, "topic")?)));
        }
        let word = self.cursor.word("an event")?;
        let mut kinds = EventKind::ALL.into_iter();
        let kind = kinds
            .find(|kind| word.is_keyword(kind.as_str()))
            .ok_or_else(|| {
                let error = SpecError::new(word.span, format!("there is no event `{}`", word.text));
                error.suggest(
                    &word.text,
                    EventKind::ALL.map(EventKind::as_str),
                    "a blank, not a `.`, stands between a topic and its fields",
                )
            })?;
        let mut event =
            json!({"node": global_name(&sources.nodes, &head, "node")?, "type": kind.as_str()});
        if !kind.has_topic() {
            return Ok((Some(event), None));
        }
        let mut declared = sources.topics.names();
        let topic = match (declared.next(), declared.next()) {
            (Some(only), None) if self.cursor.rest.first().is_none_or(|next| !next.is("(")) => {
                (only.to_owned(), word.span)
            }
            _ => {
                self.cursor.require(&["("])?;
                let topic = name(&mut self.cursor, "a topic")?;
                self.cursor.require(&[")"]).map(|()| topic)?
            }
        };
        let topic = global_name(&sources.topics, &topic, "topic")?;
        event["topic"] = topic.as_str().into();
        Ok((Some(event), (kind == EventKind::Send).then_some(topic)))
    }

    /// `linear.x = 1, names[0] = "lift"`
    fn fields(&mut self, depth: usize) -> Parsed<Value> {
        let mut message = json!({});
        while self
            .cursor
            .rest
            .first()
            .is_some_and(|next| next.kind == Kind::Word)
        {
            self.assign_member(&mut message, depth)?;
            self.cursor.eat(&[","]);
        }
        Ok(message)
    }

    fn assign_member(&mut self, object: &mut Value, depth: usize) -> Parsed<()> {
        let field = self.cursor.word("a field")?;
        if !object.is_object() {
            *object = json!({});
        }
        self.assign(&mut object[&field.text], depth + 1)
    }

    /// The rest of a path, and its value.
    fn assign(&mut self, place: &mut Value, depth: usize) -> Parsed<()> {
        self.limit(depth)?;
        if self.cursor.eat(&["."]) {
            return self.assign_member(place, depth);
        }
        if !self.cursor.eat(&["["]) {
            self.cursor.require(&["=", "=="])?;
            return self.value(depth).map(|value| *place = value);
        }
        let mut elements = match place.take() {
            Value::Array(elements) => elements,
            _ => Vec::new(),
        };
        let fitting = |token: &Token| {
            token
                .text
                .parse()
                .ok()
                .filter(|index: &usize| *index <= elements.len())
        };
        let index = self
            .cursor
            .take_if(|token| fitting(token).is_some())
            .and_then(fitting);
        let index = index.ok_or_else(|| {
            self.cursor
                .expected(&format!("an index up to {}", elements.len()))
        })?;
        self.cursor.require(&["]"])?;
        elements.resize(elements.len().max(index + 1), Value::Null);
        self.assign(&mut elements[index], depth + 1)?;
        *place = elements.into();
        Ok(())
    }

    fn limit(&self, depth: usize) -> Parsed<()> {
        if depth <= MAX_NESTING {
            return Ok(());
        }
        let message = format!("a message nests at most {MAX_NESTING} levels deep");
        Err(SpecError::new(self.cursor.last, message)
            .help("give only the fields that the rule reads"))
    }

    fn value(&mut self, depth: usize) -> Parsed<Value> {
        self.limit(depth)?;
        if self.cursor.eat(&["{"]) {
            let fields = self.fields(depth)?;
            return self.cursor.require(&["}"]).map(|()| fields);
        }
        let is_empty = self.cursor.eat(&["[]"]);
        if is_empty || self.cursor.eat(&["["]) {
            let mut elements = Vec::new();
            while !is_empty && !self.cursor.eat(&["]"]) {
                elements.push(self.value(depth + 1)?);
                self.cursor.eat(&[","]);
            }
            return Ok(elements.into());
        }
        if let Some(text) = self.cursor.take_if(|token| token.kind == Kind::Text) {
            return Ok(text.text.as_str().into());
        }
        if let Some(flag) = self
            .cursor
            .take_if(|word| word.is_any_keyword(&["true", "false"]))
        {
            return Ok(flag.is_keyword("true").into());
        }
        let sign: i8 = if self.cursor.eat(&["-"]) { -1 } else { 1 };
        let float = |value: f64| Scalar::spell_non_finite(value).map_or(value.into(), Value::from);
        Ok(match self.number("a value")? {
            Scalar::Int(whole) => serde_json::to_value(whole * i128::from(sign))
                .unwrap_or(float(whole as f64 * f64::from(sign))),
            Scalar::Nanos(nanos) => {
                let nanos = nanos * i64::from(sign);
                json!({"secs": nanos.div_euclid(NANOS_PER_SECOND), "nsecs": nanos.rem_euclid(NANOS_PER_SECOND)})
            }
            Scalar::Float(value) => float(value * f64::from(sign)),
            _ => Value::Null,
        })
    }

    fn number(&mut self, what: &str) -> Parsed<Scalar> {
        if let Some(word) = self
            .cursor
            .take_if(|word| word.is_any_keyword(&["nan", "inf", "infinity"]))
        {
            return Ok(Scalar::Float(if word.is_keyword("nan") {
                f64::NAN
            } else {
                f64::INFINITY
            }));
        }
        let token = self
            .cursor
            .take_if(|token| token.kind == Kind::Number)
            .ok_or_else(|| self.cursor.expected(what))?;
        super::parser::number(&token.text, token.span)
    }
}
