//! The JSON that events and alerts have in common.

use rosmon_engine::PropertySummary;
use rosmon_event::{Actor, Name, Subject, Time, UNKNOWN, Value, or_unknown};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// Written digit for digit: a float would lose the nanoseconds.
pub struct Seconds(pub Time);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digits = RawValue::from_string(self.0.to_string()).map_err(S::Error::custom)?;
        digits.serialize(serializer)
    }
}

pub struct Shown<'a>(pub Value<'a>);

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(flag) => serializer.serialize_bool(flag),
            Value::Int(whole) => serializer.serialize_i128(whole),
            Value::Float(float) => match rosmon_event::spell_non_finite(float) {
                Some(spelling) => serializer.serialize_str(spelling),
                None => serializer.serialize_f64(float),
            },
            Value::Float32(float) => Shown(Value::Float(float.into())).serialize(serializer),
            Value::Nanos(nanos) => Seconds(Time::from_nanos(nanos)).serialize(serializer),
            Value::Text(text) => serializer.serialize_str(&String::from_utf8_lossy(text)),
            Value::Unknown(_) => serializer.serialize_str(UNKNOWN),
        }
    }
}

/// How close a property came, and how often it was put to the test. Each only where it has one.
pub struct Scores<'a>(pub &'a PropertySummary);

impl Serialize for Scores<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(margin) = self.0.margin {
            map.serialize_entry("margin", &Shown(Value::Float(margin.value)))?;
        }
        if let Some(time) = self.0.margin.and_then(|it| it.time) {
            map.serialize_entry("margin_time", &Seconds(time))?;
        }
        if let Some(triggers) = self.0.triggers {
            map.serialize_entry("triggers", &triggers)?;
        }
        map.end()
    }
}

/// What an event is about, and who was behind it.
pub struct SubjectAndActor<'a> {
    pub subject: Option<(Subject, &'a Name)>,
    pub actor: Option<&'a Actor>,
}

impl Serialize for SubjectAndActor<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some((subject, name)) = self.subject {
            map.serialize_entry(subject.as_str(), name.as_str())?;
        }
        if let Some(actor) = self.actor {
            map.serialize_entry("peer", or_unknown(&actor.peer))?;
        }
        if let Some(process) = self.actor.and_then(|actor| actor.process.as_ref()) {
            map.serialize_entry("pid", &process.pid)?;
            map.serialize_entry("exe", or_unknown(&process.exe))?;
            if let Some(script) = &process.script {
                map.serialize_entry("script", script)?;
            }
            map.serialize_entry("user", or_unknown(&process.user))?;
        }
        map.end()
    }
}
