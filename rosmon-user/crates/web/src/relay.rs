//! From the monitor's events and records to the hub's lines.

use std::sync::Arc;

use rosmon_engine::News;
use rosmon_event::{
    Demand, Event, EventKind, Glob, Key, Message, Name, NameMap, Origin, Time, Value,
};
use rosmon_report::{self, Format, Record, write_event};
use serde_json::Value as Json;

use super::hub::{Hub, Labels};

/// A message that nobody asked for by name is shown only if that costs little.
const SMALL_MESSAGE: usize = 4 << 10;
const MAX_MESSAGE: usize = 1 << 20;
const MAX_TOPICS: usize = 4096;
const MAX_FIELDS: usize = 200;
const MAX_FIELD_BYTES: usize = 200;

pub const VERDICT_TYPES: [&str; 19] = [
    "ready",
    "violation",
    "recovered",
    "blind",
    "sighted",
    "unchecked",
    "checked",
    "finished",
    "reload",
    "storage",
    "handlers",
    "change",
    "reaction",
    "target",
    "loop",
    "muted",
    "unmuted",
    "released",
    "summary",
];

pub fn relay_record(record: Record<'_>, hub: &Hub) {
    let mut labels = Labels::default();
    (labels.kind, labels.properties) = match record {
        Record::Ready(_) => ("ready", Vec::new()),
        Record::Reload(..) => ("reload", Vec::new()),
        Record::Storage(..) => ("storage", Vec::new()),
        Record::LostHandlers(..) => ("handlers", Vec::new()),
        Record::Change(..) => ("change", Vec::new()),
        Record::Act(_, act) => (act.kind(), act.property().cloned().into_iter().collect()),
        Record::Dropped(_) => ("dropped", Vec::new()),
        Record::Summary(..) => ("summary", Vec::new()),
        Record::Notice(notice) => match &notice.news {
            News::Violation(alert) => {
                labels.node = alert.node.clone();
                labels.subject = alert.subject.clone().map(|(_, name)| name);
                ("violation", vec![alert.property.clone()])
            }
            News::Recovered { property, .. } => ("recovered", vec![property.clone()]),
            News::Blind { properties, .. } => ("blind", properties.clone()),
            News::Sighted { properties } => ("sighted", properties.clone()),
            News::Unchecked { properties, .. } => ("unchecked", properties.clone()),
            News::Finished { property, .. } => ("finished", vec![property.clone()]),
            News::Checked { properties } => ("checked", properties.clone()),
        },
    };
    let mut line = Vec::new();
    if rosmon_report::Json.write(record, &mut line).is_ok() {
        hub.push(labels, &line);
    }
}

#[derive(Default)]
pub struct Relay {
    pub hub: Arc<Hub>,
    /// Topics whose messages were asked for.
    pub whole: Vec<Glob>,
    /// The paths in each topic's messages, for the editor to offer.
    pub fields: NameMap<Name, Vec<String>>,
    /// For each topic, the largest message that is shown; `None` where its traffic is not.
    size_limits: NameMap<Name, Option<usize>>,
    message: Vec<u8>,
    line: Vec<u8>,
}

impl Relay {
    pub fn demand_changed(&mut self) {
        self.size_limits.clear();
    }

    /// `checked` is what the scenarios want, and `time` the one to show.
    pub fn take(&mut self, event: &Event<'_>, time: Time, checked: &Demand) {
        let size_limit = match (event.kind, event.topic) {
            _ if event.origin == Origin::Recap => None,
            (EventKind::Send | EventKind::Receive, Some(topic)) => {
                self.size_limit(topic, event, checked)
            }
            (EventKind::Publish | EventKind::Connect, Some(topic)) => {
                // Its type may be another now, or known at last.
                self.size_limits.remove(topic);
                Some(0)
            }
            _ => Some(SMALL_MESSAGE),
        };
        let Some(size_limit) = size_limit else { return };
        self.message.clear();
        let is_large =
            matches!(event.detail(Key::Bytes), Some(Value::Int(it)) if it > size_limit as i128);
        if let Some(message) = event.message.filter(|_| !is_large)
            && (message.write_json(&mut self.message).is_err()
                || self.message.len() > 8 * size_limit)
        {
            self.message.clear();
        }
        self.line.clear();
        if write_event(time, event, &self.message, &mut self.line).is_ok() {
            let labels = Labels {
                kind: event.kind.as_str(),
                node: event.node.cloned(),
                subject: event.topic.cloned(),
                properties: Vec::new(),
            };
            self.hub.push(labels, &self.line);
        }
    }

    fn size_limit(&mut self, topic: &Name, event: &Event<'_>, checked: &Demand) -> Option<usize> {
        if let Some(known) = self.size_limits.get(topic) {
            return *known;
        }
        let size_limit = match self.whole.iter().any(|glob| glob.matches(topic)) {
            true => Some(MAX_MESSAGE),
            false => checked.for_topic(topic).map(|_| SMALL_MESSAGE),
        };
        if self.size_limits.len() == MAX_TOPICS {
            self.size_limits.clear();
        }
        if let Some(message) = event.message {
            self.size_limits.insert(topic.clone(), size_limit);
            if self.fields.len() < MAX_TOPICS || self.fields.contains_key(topic) {
                self.fields.insert(topic.clone(), paths_in(message));
            }
        }
        size_limit
    }
}

fn paths_in(message: &dyn Message) -> Vec<String> {
    let mut paths = message.field_paths(MAX_FIELDS).unwrap_or_else(|| {
        let (mut json, mut paths) = (Vec::new(), Vec::new());
        if message.write_json(&mut json).is_ok() && json.len() <= MAX_MESSAGE {
            list_keys(
                &serde_json::from_slice(&json).unwrap_or_default(),
                "",
                &mut paths,
            );
        }
        paths
    });
    paths.retain(|path| path.len() <= MAX_FIELD_BYTES);
    paths
}

fn list_keys(json: &Json, prefix: &str, paths: &mut Vec<String>) {
    for (key, value) in json.as_object().into_iter().flatten() {
        if paths.len() < MAX_FIELDS && prefix.len() < MAX_FIELD_BYTES {
            paths.push(format!("{prefix}{key}"));
            match value.get(0) {
                Some(element) => list_keys(element, &format!("{prefix}{key}[0]."), paths),
                None => list_keys(value, &format!("{prefix}{key}."), paths),
            }
        }
    }
}
