//! One `at` of a trace, to a line of JSON.

use rosmon_event::{Departure, EventKind, Subject, Time, UNKNOWN};
use serde_json::{Value, json};

use crate::cursor::{Cursor, Parsed};
use crate::lexer::{Kind, Token, join};
use crate::sources::{Declared, Sources};
use crate::{EventKey, Scalar, Span, SpecError};

/// The node of a step that names none, such as `at 0 reset.call`.
const SOME_NODE: &str = "/someone";

pub struct Step<'a> {
    pub cursor: Cursor<'a>,
    pub sources: &'a Sources,
}

/// A name from Source, or any that starts with a slash. A glob stands for one of its names.
fn global_name(declared: &Declared, (name, span): &(String, Span), what: &str) -> Parsed<String> {
    match declared.example(name) {
        Some(example) => Ok(example),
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

impl<'a> Step<'a> {
    pub fn line(mut self, now: &mut Time) -> Parsed<String> {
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
        let mut line = json!({"message": {}});
        if self.cursor.rest.first().is_some_and(|next| !next.is(";")) {
            self.happening(&mut line)?;
        }
        self.cursor.eat(&[";"]);
        self.cursor.end("the next `at`")?;
        // Written by hand, since a float would round the time.
        Ok(format!("{{\"time\":{now},{}\n", &line.to_string()[1..]))
    }

    fn happening(&mut self, line: &mut Value) -> Parsed<()> {
        let head = name(&mut self.cursor, "a topic or a node")?;
        if self.is_at_assignment(&head.0) {
            let param = global_name(&self.sources.params, &head, "param")?;
            line["node_event"] = json!({"node": SOME_NODE, "type": "set_param", "param": param});
            self.assign(&mut line["message"][&param]["value"], 0)?;
            return self.keys(&mut line["node_event"], false);
        }
        if !self.cursor.eat(&["."]) {
            let topic = global_name(&self.sources.topics, &head, "topic")?;
            line["message"][&topic] = self.fields(0)?;
            return Ok(());
        }
        let word = self.cursor.word("an event")?;
        let kind = EventKind::named(&word.text).ok_or_else(|| {
            let error = SpecError::new(word.span, format!("there is no event `{}`", word.text));
            error.suggest(
                &word.text,
                EventKind::ALL.map(EventKind::as_str),
                "a blank, not a `.`, stands between a topic and its fields",
            )
        })?;
        let is_head_subject = kind
            .subject()
            .is_some_and(|it| self.sources.of(it).get(&head.0).is_some())
            && self.sources.nodes.get(&head.0).is_none()
            && !head.0.starts_with('/');
        let node = match is_head_subject {
            true => SOME_NODE.to_owned(),
            false => global_name(&self.sources.nodes, &head, "node")?,
        };
        line["node_event"] = json!({"node": node, "type": kind.as_str()});
        if let Some(subject) = kind.subject() {
            let name = self.subject(subject, is_head_subject.then_some(head))?;
            line["node_event"][subject.as_str()] = name.as_str().into();
            if kind.has_message() {
                line["message"][&name] = self.fields_until(Self::is_at_keys, 0)?;
            }
        }
        self.keys(&mut line["node_event"], !kind.has_message())
    }

    /// `limit = 1`, `limits[0] = 1` or `gains.p = 1`, after its first name.
    fn is_at_assignment(&self, head: &str) -> bool {
        let is_param = self.sources.params.get(head).is_some();
        match self.cursor.rest {
            [next, ..] if next.is("=") || next.is("==") => true,
            [dot, word, rest @ ..] if dot.is(".") => {
                let goes_on = rest
                    .first()
                    .is_some_and(|it| ["=", ".", "["].iter().any(|s| it.is(s)));
                is_param && (goes_on || EventKind::named(&word.text).is_none())
            }
            [next, ..] => is_param && next.is("["),
            [] => false,
        }
    }

    /// It stands in parentheses, unless it is the `head` or the only one listed.
    fn subject(&mut self, subject: Subject, head: Option<(String, Span)>) -> Parsed<String> {
        let (declared, noun) = (self.sources.of(subject), subject.as_str());
        let has_parentheses = self.cursor.rest.first().is_some_and(|next| next.is("("));
        let mut names = declared.names();
        let given = match (head, names.next(), names.next()) {
            (Some(head), ..) => {
                if self.cursor.eat(&["("]) {
                    self.cursor.require(&[")"])?;
                }
                head
            }
            (None, Some(only), None) if !has_parentheses => (only.to_owned(), self.cursor.last),
            _ => {
                self.cursor.require(&["("])?;
                let given = name(&mut self.cursor, &format!("a {noun}"))?;
                self.cursor.require(&[")"]).map(|()| given)?
            }
        };
        global_name(declared, &given, noun)
    }

    fn is_at_keys(&self) -> bool {
        self.is_at_with() || self.is_at_event_key()
    }

    fn is_at_event_key(&self) -> bool {
        matches!(self.cursor.rest, [event, dot, key, ..]
            if event.is_keyword("event") && dot.is(".") && EventKey::named(&key.text).is_some())
    }

    /// At the `with` of `with success = false`, which no field of that name can be.
    fn is_at_with(&self) -> bool {
        matches!(self.cursor.rest, [with, key, ..] if with.is_keyword("with") && key.kind == Kind::Word)
    }

    fn key_name(&mut self) -> Option<&'a Token> {
        if self.is_at_event_key() {
            self.cursor.rest = &self.cursor.rest[2..];
        }
        self.cursor.take_if(|word| word.kind == Kind::Word)
    }

    /// `with method = "shutdown", pid = 7`, or `event.pid = 7`
    fn keys(&mut self, event: &mut Value, may_omit_with: bool) -> Parsed<()> {
        if self.is_at_with() {
            self.cursor.word("`with`")?;
        } else if !may_omit_with && !self.is_at_event_key() {
            return Ok(());
        }
        while let Some(word) = self.key_name() {
            let settable = || EventKey::all().filter(|key| !key.is_identity());
            let key = settable()
                .find(|key| word.is_keyword(key.as_str()))
                .ok_or_else(|| {
                    let error = SpecError::new(
                        word.span,
                        format!("`{}` is no key that a step can set", word.text),
                    );
                    let otherwise = "only a send, a call, a reply and a set_param have fields";
                    error.suggest(&word.text, settable().map(EventKey::as_str), otherwise)
                })?;
            self.cursor.require(&["=", "=="])?;
            let value = self.value(0)?;
            event[key.as_str()] = fitted(key, value).map_err(|sort| {
                SpecError::new(self.cursor.last, format!("`{}` takes {sort}", key.as_str()))
                    .help("a key that can't be told is \"unknown\"")
            })?;
            self.cursor.eat(&[","]);
        }
        Ok(())
    }
}

/// The value as JSON Lines has it. The error is what the key takes instead.
fn fitted(key: EventKey, value: Value) -> Result<Value, &'static str> {
    let is_whole = value.as_u64().is_some_and(|it| u32::try_from(it).is_ok());
    let (fits, sort) = match (key, key.blank()) {
        (EventKey::Reason, _) => (
            Departure::ALL.iter().any(|it| value == it.as_str()),
            "\"shutdown\", \"crashed\" or \"replaced\"",
        ),
        (EventKey::Pid, _) if value == UNKNOWN => return Ok(Value::Null),
        (EventKey::Detail(_), _) if value == UNKNOWN => return Ok(value),
        (_, Scalar::Bool(_)) => (value.is_boolean(), "`true` or `false`"),
        (_, Scalar::Text(_)) => (value.is_string(), "a string"),
        (_, Scalar::Nanos(_)) => (
            value.is_number() || value.get("secs").is_some(),
            "a duration",
        ),
        _ => (is_whole, "a whole number from 0"),
    };
    fits.then_some(value).ok_or(sort)
}

/// A name with its slashes and hyphens.
pub fn name(cursor: &mut Cursor<'_>, what: &str) -> Parsed<(String, Span)> {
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
