//! One line's text to what it says. Messages stay text until a field is wanted.

use std::borrow::Cow;
use std::fmt;

use rosmon_event::{EventKind, Subject, Time, TimeError};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::outline::{Json, MAX_DEPTH};

/// The topic of a line that has neither `node_event` nor `message`.
pub const TRACE_TOPIC: &str = "/trace";

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("the line is longer than {0} MiB")]
    TooLong(usize),
    #[error("the line is not UTF-8 text; the input must be JSON Lines, saved as UTF-8")]
    NotUtf8,
    #[error("{problem} at column {column}; each line must be one whole JSON object")]
    NotAnObject { problem: String, column: usize },
    #[error("the lines end in a lone carriage return; save the file with line feeds")]
    CarriageReturns,
    #[error(
        "this is a JSON array, but each line must be one whole JSON object; `jq -c '.[]'` makes them"
    )]
    Array,
    #[error("objects and arrays are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("`time` can't be read: {0}")]
    Time(#[from] TimeError),
    #[error("`{0}`, which holds the time, can't be read: {1}")]
    OtherTime(String, TimeError),
    #[error("`coverage` can't be read: {0}")]
    Coverage(String),
    #[error("`node_event` can't be read: {0}")]
    NodeEvent(String),
    #[error("`{0}` is not a type of event; the types are {types}", types = EventKind::ALL.map(EventKind::as_str).join(", "))]
    UnknownKind(String),
    #[error("a `{}` event needs a `{}`", .0.as_str(), .1.as_str())]
    NoSubject(EventKind, Subject),
    #[error("`message` holds an object for each topic, as in {{\"/estop\":{{\"data\":true}}}}")]
    Message,
}

pub struct Line<'a> {
    pub time: Option<Time>,
    pub node_event: Option<Json<'a>>,
    /// An object with an object for each topic.
    pub messages: Option<Json<'a>>,
    /// An array of notes.
    pub coverage: Option<Json<'a>>,
    /// It has neither `node_event` nor `message`, and so is itself a message.
    pub is_trace: bool,
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in order, their values still text.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Members<'a> {
    /// Of a repeated key, the last counts.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let member = self.0.iter().rfind(|(name, _)| name == key);
        member.map(|(_, value)| *value)
    }

    /// A `time` or a `duration`, in nanoseconds.
    pub fn as_nanos(&self) -> Option<i64> {
        let part = |key| self.field(key)?.parse::<i64>().ok();
        // In ROS 2, a type with more fields than these is no time.
        let whole = part("secs").filter(|_| self.0.len() == 2 || self.get("secs").is_some())?;
        whole
            .checked_mul(1_000_000_000)?
            .checked_add(part("nsecs")?)
    }

    /// A `unique_identifier_msgs/UUID`, as text.
    pub fn as_uuid(&self) -> Option<String> {
        let bytes = self.get("uuid").filter(|_| self.0.len() == 1)?;
        serde_json::from_str(bytes).ok().map(rosmon_msg::uuid_text)
    }

    /// The halves of a time answer to the names of both ROS 1 and ROS 2.
    pub fn field(&self, name: &str) -> Option<&'a str> {
        self.get(name).or_else(|| {
            let mut pairs = [["secs", "sec"], ["nsecs", "nanosec"]].into_iter();
            pairs
                .find(|pair| pair.contains(&name))?
                .into_iter()
                .find_map(|it| self.get(it))
        })
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

impl<'a> Line<'a> {
    #[inline]
    pub fn read(json: Json<'a>) -> Result<Self, LineError> {
        let (mut stamp, mut node_event, mut messages) = (None, None, None);
        let mut coverage = None;
        for (key, value) in json.members() {
            if key.is("time") {
                stamp = Some(value);
            } else if key.is("node_event") {
                node_event = Some(value);
            } else if key.is("message") {
                messages = Some(value);
            } else if key.is("coverage") {
                coverage = Some(value);
            }
        }
        let is_given = |value: &Json<'_>| value.bytes() != b"null";
        let is_trace = node_event.is_none() && messages.is_none();
        let messages = messages.filter(is_given);
        if messages.is_some_and(|it| !it.is_object() || it.members().any(|(_, it)| !it.is_object()))
        {
            return Err(LineError::Message);
        }
        Ok(Self {
            time: stamp
                .filter(is_given)
                .map(|it| time(it.text()))
                .transpose()?,
            node_event: node_event.filter(is_given),
            messages,
            // In a trace, it is a field like any other.
            coverage: coverage.filter(|it| !is_trace && is_given(it)),
            is_trace,
        })
    }
}

impl LineError {
    /// Why this text has no outline.
    pub fn of_syntax(text: &str) -> Self {
        match serde_json::from_str::<Members<'_>>(text) {
            Ok(_) => Self::TooDeep,
            Err(_) if text.starts_with('[') => Self::Array,
            Err(_) if text.contains("}\r{") => Self::CarriageReturns,
            Err(error) => Self::NotAnObject {
                problem: without_position(&error),
                column: error.column(),
            },
        }
    }
}

/// serde_json counts lines and columns within the text that it was given.
pub fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map(|(problem, _)| problem);
    problem.unwrap_or(&message).to_owned()
}

#[inline]
pub fn time(json: &str) -> Result<Time, TimeError> {
    match json.as_bytes().first() {
        Some(b'{') => {}
        Some(b'"') => return json.trim_matches('"').parse(),
        _ => return json.parse(),
    }
    let stamp = serde_json::from_str::<Members<'_>>(json).ok();
    let nanos = stamp.and_then(|stamp| stamp.as_nanos());
    nanos.map(Time::from_nanos).ok_or(TimeError::NotANumber)
}

/// Python's `json` writes `NaN` and `Infinity` bare, which JSON does not allow.
pub fn quote_non_finite(text: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
        } else if byte == b'"' {
            in_string = true;
        } else if at >= copied
            && let Some(word) = ["NaN", "Infinity", "-Infinity"]
                .into_iter()
                .find(|word| text.as_bytes()[at..].starts_with(word.as_bytes()))
        {
            quoted.extend([&text[copied..at], "\"", word, "\""]);
            copied = at + word.len();
        }
    }
    if quoted.is_empty() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(quoted + &text[copied..])
}
