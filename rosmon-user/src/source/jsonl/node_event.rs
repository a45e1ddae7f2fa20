//! A line's `node_event`.

use std::borrow::Cow;

use serde::Deserialize;

use super::line::{LineError, Members, Text, time, without_position};
use crate::event::{Actor, Departure, EventKind, Key, Origin, Process, UNKNOWN, Value};
use crate::spec::EventKey;

pub struct NodeEvent<'a> {
    pub node: Cow<'a, str>,
    pub kind: EventKind,
    pub topic: Option<Cow<'a, str>>,
    pub origin: Origin,
    pub reason: Option<Departure>,
    pub superseded: bool,
    pub message: Option<&'a str>,
    pub actor: Option<Actor>,
    details: Vec<(Key, Detail<'a>)>,
}

enum Detail<'a> {
    Plain(Value<'static>),
    Text(Cow<'a, str>),
}

fn member<'a, T: Deserialize<'a>>(
    members: &Members<'a>,
    key: &str,
) -> Result<Option<T>, LineError> {
    let value = members.get(key).map_or(Ok(None), serde_json::from_str);
    value.map_err(|error| {
        LineError::NodeEvent(format!("`{key}` has an {}", without_position(&error)))
    })
}

fn text<'a>(members: &Members<'a>, key: &str) -> Result<Option<Cow<'a, str>>, LineError> {
    Ok(member(members, key)?.map(|Text(text)| text))
}

impl<'a> NodeEvent<'a> {
    /// Takes the event's own message out of `messages`.
    pub fn parse(
        json: &'a str,
        messages: &mut Vec<(Cow<'a, str>, &'a str)>,
    ) -> Result<Self, LineError> {
        let members: Members<'a> = serde_json::from_str(json).map_err(|error| {
            LineError::NodeEvent(without_position(&error) + " with `node` and `type`")
        })?;
        let required = |key| {
            text(&members, key)?
                .ok_or_else(|| LineError::NodeEvent(format!("missing field `{key}`")))
        };
        let (node, spelling) = (required("node")?, required("type")?);
        let kind = EventKind::named(&spelling)
            .ok_or_else(|| LineError::UnknownKind(spelling.into_owned()))?;
        // A `receive` may quote its message too; that is not a second send.
        let may_quote = kind.has_message() || kind.is_traffic();
        let topic = kind.subject().map(|subject| {
            match (text(&members, subject.as_str())?, messages.as_slice()) {
                (Some(topic), _) => Ok(topic),
                (None, [(only, _)]) if may_quote => Ok(only.clone()),
                (None, _) => Err(LineError::NoSubject(kind, subject)),
            }
        });
        let topic = topic.transpose()?;
        let own = topic.as_ref().filter(|_| may_quote).and_then(|topic| {
            let mut topics = messages.iter().map(|(it, _)| it.trim_start_matches('/'));
            let position = topics.position(|it| it == topic.trim_start_matches('/'))?;
            Some(messages.remove(position).1)
        });
        let reason = text(&members, "reason")?;
        let details = members.0.iter().filter_map(|(key, json)| {
            let key = Key::named(key)?;
            Some((key, detail(key, json)?))
        });
        Ok(Self {
            node,
            kind,
            topic,
            origin: match member(&members, "initial")? {
                Some(true) => Origin::Initial,
                _ => Origin::Seen,
            },
            reason: Departure::ALL
                .into_iter()
                .find(|it| Some(it.as_str()) == reason.as_deref()),
            superseded: kind == EventKind::Send && member(&members, "superseded")? == Some(true),
            message: own.filter(|_| kind.has_message()),
            actor: actor(&members)?,
            details: details.collect(),
        })
    }

    pub fn details(&self) -> Vec<(Key, Value<'_>)> {
        let details = self.details.iter().map(|(key, detail)| match detail {
            Detail::Plain(value) => (*key, *value),
            Detail::Text(text) => (*key, Value::Text(text.as_bytes())),
        });
        details.collect()
    }
}

/// `None` for what no detail can be, such as `null`.
fn detail(key: Key, json: &str) -> Option<Detail<'_>> {
    Some(Detail::Plain(match json {
        "true" | "false" => Value::Bool(json == "true"),
        _ if let Ok(Text(text)) = serde_json::from_str(json) => match &*text {
            UNKNOWN if !EventKey::Detail(key).is_quotation() => Value::Unknown(UNKNOWN),
            _ => return Some(Detail::Text(text)),
        },
        _ if key == Key::Duration => Value::Nanos(time(json).ok()?.as_nanos()),
        _ => Value::Int(json.parse().ok()?),
    }))
}

fn actor(members: &Members<'_>) -> Result<Option<Actor>, LineError> {
    let known = |key| -> Result<_, LineError> {
        Ok(text(members, key)?
            .filter(|it| it != UNKNOWN)
            .map(Cow::into_owned))
    };
    let has = |key: &&str| members.get(key).is_some();
    let process = ["pid", "exe", "script", "user"].iter().any(has).then(|| {
        Ok::<_, LineError>(Process {
            pid: member(members, "pid")?,
            exe: known("exe")?,
            script: known("script")?,
            user: known("user")?,
        })
    });
    let (process, peer) = (process.transpose()?, known("peer")?);
    Ok((process.is_some() || has(&"peer")).then_some(Actor { peer, process }))
}
