//! A line's `node_event`.

use std::borrow::Cow;

use rosmon_event::{Actor, Departure, EventKind, Key, Origin, Process, UNKNOWN, Value};
use rosmon_spec::EventKey;
use serde::Deserialize;

use super::line::{LineError, Text, time, without_position};
use super::outline::Json;

pub struct NodeEvent<'a> {
    pub node: Cow<'a, str>,
    pub kind: EventKind,
    pub topic: Option<Cow<'a, str>>,
    pub origin: Origin,
    pub reason: Option<Departure>,
    pub superseded: bool,
    /// Its position among the line's messages, if one of them is its own.
    pub quoted: Option<usize>,
    pub message: Option<Json<'a>>,
    pub actor: Option<Actor>,
    details: Vec<(Key, Detail<'a>)>,
}

enum Detail<'a> {
    Plain(Value<'static>),
    Text(Cow<'a, str>),
}

fn member<'a, T: Deserialize<'a>>(members: Json<'a>, key: &str) -> Result<Option<T>, LineError> {
    let value = members
        .get(key)
        .map_or(Ok(None), |it| serde_json::from_str(it.text()));
    value.map_err(|error| {
        LineError::NodeEvent(format!("`{key}` has an {}", without_position(&error)))
    })
}

fn text<'a>(members: Json<'a>, key: &str) -> Result<Option<Cow<'a, str>>, LineError> {
    match members.get(key).map(Json::plain_string) {
        None => Ok(None),
        Some(Some(plain)) => Ok(Some(Cow::Borrowed(plain))),
        Some(None) => Ok(member(members, key)?.map(|Text(text)| text)),
    }
}

impl<'a> NodeEvent<'a> {
    pub fn parse(members: Json<'a>, messages: Option<Json<'a>>) -> Result<Self, LineError> {
        if !members.is_object() {
            let expected = "expected an object with `node` and `type`";
            return Err(LineError::NodeEvent(expected.to_owned()));
        }
        let messages = || messages.into_iter().flat_map(Json::members);
        let required = |key| {
            text(members, key)?
                .ok_or_else(|| LineError::NodeEvent(format!("missing field `{key}`")))
        };
        let (node, spelling) = (required("node")?, required("type")?);
        let kind = EventKind::named(&spelling)
            .ok_or_else(|| LineError::UnknownKind(spelling.into_owned()))?;
        // A `receive` may quote its message too; that is not a second send.
        let may_quote = kind.has_message() || kind.is_traffic();
        let topic = kind.subject().map(|subject| {
            match (text(members, subject.as_str())?, messages().next()) {
                (Some(topic), _) => Ok(topic),
                (None, Some((only, _))) if may_quote && messages().count() == 1 => Ok(only.text()),
                (None, _) => Err(LineError::NoSubject(kind, subject)),
            }
        });
        let topic = topic.transpose()?;
        let own = topic.as_ref().filter(|_| may_quote).and_then(|topic| {
            let topic = topic.trim_start_matches('/');
            let mut numbered = messages().enumerate();
            numbered.find(|(_, (key, _))| key.text().trim_start_matches('/') == topic)
        });
        let reason = text(members, "reason")?;
        let details = members.members().filter_map(|(key, json)| {
            let key = Key::named(&key.text())?;
            Some((key, detail(key, json.text())?))
        });
        Ok(Self {
            node,
            kind,
            topic,
            origin: match member(members, "initial")? {
                Some(true) => Origin::Initial,
                _ => Origin::Seen,
            },
            reason: Departure::ALL
                .into_iter()
                .find(|it| Some(it.as_str()) == reason.as_deref()),
            superseded: kind == EventKind::Send && member(members, "superseded")? == Some(true),
            quoted: own.map(|(position, _)| position),
            message: own
                .map(|(_, (_, json))| json)
                .filter(|_| kind.has_message()),
            actor: actor(members)?,
            details: details.collect(),
        })
    }

    /// Whether it has an address or a size on the wire, which rosmon prints and a person leaves out.
    pub fn has_measured_keys(&self) -> bool {
        self.actor.as_ref().is_some_and(|it| it.peer.is_some())
            || self.details.iter().any(|(key, _)| *key == Key::Bytes)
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

fn actor(members: Json<'_>) -> Result<Option<Actor>, LineError> {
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
