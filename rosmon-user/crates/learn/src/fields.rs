//! The numeric fields of a topic's messages, gathered from their JSON in one pass.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rosmon_event::{Message, Time};
use rosmon_spec::Math;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::bounds::Values;

/// A robot may face any way, so its yaw has no range.
pub const TILTS: [Math; 2] = [Math::Roll, Math::Pitch];
const MAX_FIELDS: usize = 256;
const MAX_FIELD_NAME_BYTES: usize = 255;
/// Times, durations, sequence numbers and ids.
const SKIPPED: [&str; 8] = [
    "secs",
    "nsecs",
    "sec",
    "nanosec",
    "seq",
    "stamp",
    "timestamp",
    "uuid",
];
/// Messages of this much JSON or more are sampled, or reading them would overflow the ring...
const LARGE: usize = 256 << 10;
/// ...at so many bytes a second.
const SAMPLED_PER_SECOND: f64 = 16e6;

#[derive(Default)]
pub struct Contents {
    pub root: Field,
    fields: usize,
    pub has_more_fields: bool,
    pub is_sampled: bool,
    /// Why a message could not be read.
    pub problem: Option<String>,
    resumes_at: Option<Time>,
}

/// What stood at one place of the messages. An array's elements share a place.
#[derive(Default)]
pub struct Field {
    pub values: Option<Values>,
    pub members: BTreeMap<String, Field>,
    pub element: Option<Box<Field>>,
    /// So its "NaN", if any, was a word.
    pub had_text: bool,
    /// Of a quaternion: one for each of `TILTS`.
    pub tilts: Option<Box<[Values; 2]>>,
}

impl Contents {
    /// `json` is a buffer.
    pub fn take(&mut self, message: &dyn Message, sender: u64, now: Time, json: &mut Vec<u8>) {
        if self.resumes_at.is_some_and(|time| now < time) {
            self.is_sampled = true;
            return;
        }
        json.clear();
        let read = message.write_json(json).and_then(|()| {
            let walker = Walker {
                field: &mut self.root,
                fields: &mut self.fields,
                has_more_fields: &mut self.has_more_fields,
            };
            let walked = walker.deserialize(&mut serde_json::Deserializer::from_slice(json));
            walked.map_err(|error| error.to_string())
        });
        self.root.end_message(sender);
        self.problem = self.problem.take().or(read.err());
        self.resumes_at = (json.len() >= LARGE)
            .then(|| now + Duration::from_secs_f64(json.len() as f64 / SAMPLED_PER_SECOND));
    }
}

impl Field {
    pub fn is_quaternion(&self) -> bool {
        self.members.keys().eq(["w", "x", "y", "z"])
    }

    fn end_message(&mut self, sender: u64) {
        if self.is_quaternion() {
            let part = |name: &str| self.members[name].values.as_ref().and_then(Values::present);
            let parts = ["x", "y", "z", "w"].map(|it| part(it).unwrap_or(f64::NAN));
            for (values, angle) in self.tilts.get_or_insert_default().iter_mut().zip(TILTS) {
                values.take(angle.apply(&parts), false);
                values.end_message(sender);
            }
        }
        self.values.iter_mut().for_each(|it| it.end_message(sender));
        let inner = self.members.values_mut().chain(self.element.as_deref_mut());
        inner.for_each(|it| it.end_message(sender));
    }
}

struct Walker<'a> {
    field: &'a mut Field,
    fields: &'a mut usize,
    has_more_fields: &'a mut bool,
}

impl Walker<'_> {
    fn number<E>(self, value: f64, is_integer: bool) -> Result<(), E> {
        self.field
            .values
            .get_or_insert_default()
            .take(value, is_integer);
        Ok(())
    }
}

fn is_identifier(name: &str) -> bool {
    name.len() <= MAX_FIELD_NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
}

impl<'de> DeserializeSeed<'de> for Walker<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walker<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.number(value as f64, true)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.number(value as f64, true)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.number(value, false)
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        if matches!(text, "NaN" | "Infinity" | "-Infinity") {
            return self.number(f64::NAN, false);
        }
        self.field.had_text = true;
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let element = self.field.element.get_or_insert_default();
        while let Some(()) = elements.next_element_seed(Walker {
            field: element,
            fields: self.fields,
            has_more_fields: self.has_more_fields,
        })? {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            if !self.field.members.contains_key(&name) {
                let is_wanted = is_identifier(&name) && !SKIPPED.contains(&name.as_str());
                if !is_wanted || *self.fields == MAX_FIELDS {
                    *self.has_more_fields |= is_wanted;
                    members.next_value::<IgnoredAny>()?;
                    continue;
                }
                *self.fields += 1;
            }
            members.next_value_seed(Walker {
                field: self.field.members.entry(name).or_default(),
                fields: self.fields,
                has_more_fields: self.has_more_fields,
            })?;
        }
        Ok(())
    }
}
