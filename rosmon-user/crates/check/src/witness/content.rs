//! What the messages of a witness hold, and their JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use rosmon_event::printable;
use rosmon_event::{EventKind, Name, Time};
use rosmon_spec::{EventKey, Scalar};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Name(String),
    Index(usize),
    /// Comes first: the message that such an event on this subject carries.
    Channel(EventKind, Name),
    /// Stands alone: the event's key of this name.
    OfEvent(&'static str),
}

/// A channel, and then the path within its message.
pub type Place = Vec<Key>;

pub type Leaves = BTreeMap<Place, Leaf>;

#[derive(Clone, Debug, PartialEq)]
pub enum Leaf {
    Value(Scalar),
    /// A time, so many seconds from when the message is sent.
    FromNow(f64),
    /// An array with at least so many elements.
    Length(usize),
}

/// The leaves of one message in the order of their places, and the keys of its event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content(Vec<(Place, Leaf)>, Vec<(EventKey, Scalar)>);

/// A JSON string with nothing left in it that a terminal's escaping would spoil.
pub fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    if printable(&json) == json {
        return json;
    }
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(plain @ b' '..=b'~') => char::from(plain).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

impl Content {
    pub fn on(kind: EventKind, subject: Option<&Name>, leaves: &Leaves) -> Self {
        let mut content = Self::default();
        for (place, leaf) in leaves {
            match (place.first(), leaf) {
                (Some(Key::Channel(its_kind, name)), _)
                    if (*its_kind, Some(name)) == (kind, subject) =>
                {
                    content.0.push((place.clone(), leaf.clone()))
                }
                (Some(Key::OfEvent(name)), Leaf::Value(value)) => {
                    let key = EventKey::named(name).filter(|&key| can_have(kind, key, value));
                    content.1.extend(key.map(|key| (key, value.clone())));
                }
                _ => {}
            }
        }
        content
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty() && self.1.is_empty()
    }

    /// Members of `node_event`, each after a comma.
    pub fn keys_to_json(&self) -> String {
        let mut json = String::new();
        for (key, value) in &self.1 {
            let _ = write!(json, r#","{}":"#, key.as_str());
            write_value(&Place::new(), value, &mut json);
        }
        json
    }

    /// For each leaf, the least lengths of the arrays that lead to it.
    fn extents(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        self.0.iter().map(|(place, leaf)| {
            let own = if let Leaf::Length(length) = leaf {
                *length
            } else {
                0
            };
            let outer = place.iter().map(|key| {
                if let Key::Index(index) = key {
                    index + 1
                } else {
                    0
                }
            });
            outer.chain([own]).filter(|length| *length > 0)
        })
    }

    pub fn longest_array(&self) -> usize {
        self.extents().flatten().max().unwrap_or_default()
    }

    /// About how many values its JSON has.
    pub fn size(&self) -> usize {
        let padded = self
            .extents()
            .map(|lengths| lengths.fold(1, usize::saturating_mul));
        self.0
            .len()
            .saturating_add(padded.max().unwrap_or_default())
    }

    /// The same with one number or flag made NaN, for each of them.
    pub fn with_nan(&self) -> impl Iterator<Item = Self> {
        let can_be_nan = |&index: &usize| matches!(&self.0[index].1, Leaf::Value(value) if !matches!(value, Scalar::Text(_)));
        (0..self.0.len()).filter(can_be_nan).map(|index| {
            let mut spoiled = self.clone();
            spoiled.0[index].1 = Leaf::Value(Scalar::Float(f64::NAN));
            spoiled
        })
    }

    pub fn to_json(&self, now: Time) -> String {
        let mut json = String::new();
        write_tree(&self.0, 1, now, &mut json);
        json
    }
}

/// Whether a real event of this kind could say so. Its node, type and subject are the action's to say.
fn can_have(kind: EventKind, key: EventKey, value: &Scalar) -> bool {
    let is_possible = match (key, key.blank(), value) {
        _ if let Some(choices) = key.choices() => choices.contains(&value.to_string().as_str()),
        (EventKey::Detail(_), Scalar::Text(_), Scalar::Text(text)) => !text.is_empty(),
        (_, Scalar::Int(_), Scalar::Int(whole)) => u32::try_from(*whole).is_ok(),
        (_, Scalar::Nanos(_), _) => value
            .as_number()
            .is_some_and(|it| it.is_finite() && it >= 0.0),
        (_, blank, _) => std::mem::discriminant(&blank) == std::mem::discriminant(value),
    };
    is_possible && key.is_of(kind) && !key.is_identity()
}

/// `leaves` share the first `depth` keys of their places.
fn write_tree(leaves: &[(Place, Leaf)], depth: usize, now: Time, json: &mut String) {
    let (own, below) = leaves.split_at(
        leaves
            .iter()
            .take_while(|(place, _)| place.len() <= depth)
            .count(),
    );
    let least_length = match own.first() {
        Some((place, Leaf::Value(value))) if below.is_empty() => {
            return write_value(place, value, json);
        }
        Some((_, Leaf::FromNow(seconds))) => {
            return write_time(now.as_nanos().saturating_add(nanos(*seconds)), json);
        }
        Some((_, Leaf::Length(length))) => Some(*length),
        _ => None,
    };
    let (mut members, mut elements) = (Vec::new(), Vec::new());
    for group in below.chunk_by(|(one, _), (other, _)| one[depth] == other[depth]) {
        let mut child = String::new();
        write_tree(group, depth + 1, now, &mut child);
        match &group[0].0[depth] {
            Key::Name(name) => members.push(format!("{}:{child}", quoted(name))),
            Key::Index(index) => {
                // An element that nothing reads only has to look like its neighbours.
                let filler = if child.starts_with(['{', '[']) {
                    child.clone()
                } else if child.starts_with('"') {
                    quoted("")
                } else {
                    "0".to_owned()
                };
                elements.resize(*index, filler);
                elements.push(child);
            }
            Key::Channel(..) | Key::OfEvent(_) => {}
        }
    }
    if elements.is_empty() && least_length.is_none() {
        let _ = write!(json, "{{{}}}", members.join(","));
    } else {
        let filler = elements.last().cloned().unwrap_or_else(|| "0".to_owned());
        elements.resize(elements.len().max(least_length.unwrap_or(0)), filler);
        let _ = write!(json, "[{}]", elements.join(","));
    }
}

fn write_value(place: &Place, value: &Scalar, json: &mut String) {
    let is_stamp = matches!(place.last(), Some(Key::Name(name)) if name == "stamp");
    match (value, value.as_number()) {
        (Scalar::Text(_), _) => *json += &quoted(&value.to_string()),
        (_, Some(float)) if !float.is_finite() => *json += &quoted(&value.to_string()),
        (_, Some(seconds)) if is_stamp => write_time(nanos(seconds), json),
        _ => *json += &value.to_string(),
    }
}

fn nanos(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}

fn write_time(nanos: i64, json: &mut String) {
    let (secs, nsecs) = (
        nanos.div_euclid(1_000_000_000),
        nanos.rem_euclid(1_000_000_000),
    );
    let _ = write!(json, r#"{{"secs":{secs},"nsecs":{nsecs}}}"#);
}
