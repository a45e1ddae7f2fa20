//! A message's wanted fields, read from its JSON text.

use std::borrow::Cow;
use std::cell::OnceCell;

use rosmon_event::{Column, FieldId, FieldPath, Message, PathStep, TooLong, Value, float32};
use serde_json::value::RawValue;

use super::line::{Members, Text};
use super::outline::Json;

/// How many of an object's fields a complaint lists.
const MAX_LISTED_FIELDS: usize = 12;
const NOT_ASKED_FOR: &str = "the field was not asked for";

enum Field<'a> {
    Plain(Value<'static>),
    Text(Cow<'a, str>),
}

impl Field<'_> {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => Value::Text(text.as_bytes()),
        }
    }
}

type Read<'a> = Result<Field<'a>, String>;

pub struct JsonMessage<'a> {
    json: Json<'a>,
    wanted: &'a [(FieldId, FieldPath)],
    /// For each wanted field, what `Message::field` lends out if the text itself won't do.
    kept: OnceCell<Box<[OnceCell<Read<'a>>]>>,
}

impl<'a> JsonMessage<'a> {
    /// `json` is a valid JSON object.
    pub fn new(json: &'a str, wanted: &'a [(FieldId, FieldPath)]) -> Self {
        Self::outlined(Json::opaque(json), wanted)
    }

    pub(super) fn outlined(json: Json<'a>, wanted: &'a [(FieldId, FieldPath)]) -> Self {
        let kept = OnceCell::new();
        Self { json, wanted, kept }
    }

    fn position(&self, field: FieldId) -> Option<usize> {
        match self.wanted.get(field.0) {
            // As when a scenario has one topic.
            Some((id, _)) if *id == field => Some(field.0),
            _ => self.wanted.iter().position(|(id, _)| *id == field),
        }
    }

    /// Follows the path as far as the outline goes, and gives what is left of it.
    #[inline(always)]
    fn follow_outline(&self, position: usize) -> (Json<'a>, &'a [PathStep]) {
        let (mut json, mut path) = (self.json, &self.wanted[position].1.0[..]);
        while let [PathStep::Field(name), rest @ ..] = path
            && let Some(inner) = json.get(name)
        {
            (json, path) = (inner, rest);
        }
        (json, path)
    }

    /// Each wanted field, with its text if the outline leads all the way there.
    pub(super) fn outlined_fields(&self) -> impl Iterator<Item = (FieldId, Option<Json<'a>>)> {
        self.wanted
            .iter()
            .enumerate()
            .map(|(position, (field, _))| {
                let (json, rest) = self.follow_outline(position);
                (*field, rest.is_empty().then_some(json))
            })
    }

    #[inline(never)]
    fn read_and_keep(&self, position: usize, json: &'a str, path: &[PathStep]) -> Value<'_> {
        let kept = self
            .kept
            .get_or_init(|| self.wanted.iter().map(|_| OnceCell::new()).collect());
        value_of(kept[position].get_or_init(|| read(json, path)))
    }
}

impl Message for JsonMessage<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        let Some(position) = self.position(field) else {
            return Value::Unknown(NOT_ASKED_FOR);
        };
        let (json, path) = self.follow_outline(position);
        match json.bytes() {
            [b't', ..] if path.is_empty() => Value::Bool(true),
            [b'f', ..] if path.is_empty() => Value::Bool(false),
            [b'-' | b'0'..=b'9', ..]
                if path.is_empty()
                    && let Some(number) = number(json.text()) =>
            {
                number
            }
            _ => self.read_and_keep(position, json.text(), path),
        }
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        match self.position(field).map(|it| self.follow_outline(it)) {
            // A column that is too long says so itself.
            Some((json, path)) => read_all(json.text(), path, 0, column).unwrap_or_default(),
            None => column.fail(NOT_ASKED_FOR),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend_from_slice(self.json.bytes());
        Ok(())
    }
}

fn value_of<'a>(read: &'a Result<Field<'_>, String>) -> Value<'a> {
    read.as_ref()
        .map_or_else(|why| Value::Unknown(why), Field::value)
}

fn read<'a>(json: &'a str, path: &[PathStep]) -> Result<Field<'a>, String> {
    let found = path.iter().try_fold(json, descend)?;
    if path.last() != Some(&PathStep::Length) {
        return leaf(found);
    }
    let length = match serde_json::from_str(found) {
        Ok(Text(text)) => text.len(),
        Err(_) => elements(found)?.len(),
    };
    Ok(Field::Plain(Value::Int(length as i128)))
}

fn read_all(
    json: &str,
    path: &[PathStep],
    depth: usize,
    column: &mut Column,
) -> Result<(), TooLong> {
    let Some(each) = path.iter().position(|step| *step == PathStep::Each) else {
        column.push(depth, value_of(&read(json, path)));
        return Ok(());
    };
    match path[..each]
        .iter()
        .try_fold(json, descend)
        .and_then(elements)
    {
        Ok(elements) => {
            column.begin_array(depth, elements.len())?;
            for element in elements {
                read_all(element.get(), &path[each + 1..], depth + 1, column)?;
            }
        }
        Err(why) => column.push(depth, Value::Unknown(&why)),
    }
    Ok(())
}

fn elements(json: &str) -> Result<Vec<&RawValue>, String> {
    serde_json::from_str(json).map_err(|_| match serde_json::from_str(json) {
        Ok(members) => format!("it is not an array, but has the fields {}", list(&members)),
        Err(_) => "it is not an array".to_owned(),
    })
}

fn descend<'a>(json: &'a str, step: &PathStep) -> Result<&'a str, String> {
    match step {
        PathStep::Length => Ok(json),
        PathStep::Each => Err("it is an array, not one value".to_owned()),
        PathStep::Field(name) => {
            let members: Members<'a> = serde_json::from_str(json)
                .map_err(|_| format!("`{name}` is sought in a value that has no fields"))?;
            let absent = || format!("there is no field `{name}` among {}", list(&members));
            members.field(name).ok_or_else(absent)
        }
        PathStep::Index(index) => {
            let elements: Vec<&RawValue> = serde_json::from_str(json)
                .map_err(|_| format!("[{index}] is sought in a value that is not an array"))?;
            let element = elements.get(*index as usize).map(|element| element.get());
            element.ok_or_else(|| {
                format!(
                    "[{index}] is past the end of an array of {}",
                    elements.len()
                )
            })
        }
    }
}

fn list(members: &Members<'_>) -> String {
    let mut names: Vec<&str> = members.0.iter().map(|(name, _)| &**name).collect();
    if names.len() > MAX_LISTED_FIELDS {
        names.splice(MAX_LISTED_FIELDS.., ["..."]);
    }
    format!("{{{}}}", names.join(", "))
}

pub(super) fn number(json: &str) -> Option<Value<'static>> {
    let whole = json.parse().map(Value::Int);
    let float = |_| json.parse().map(|it| float32::from_json(it, json));
    whole.or_else(float).ok()
}

fn leaf(json: &str) -> Result<Field<'_>, String> {
    let value = match json {
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        "null" => return Err("it is null".to_owned()),
        "\"NaN\"" => Value::Float(f64::NAN),
        "\"Infinity\"" => Value::Float(f64::INFINITY),
        "\"-Infinity\"" => Value::Float(f64::NEG_INFINITY),
        _ if json.starts_with('"') => {
            let Text(text) = serde_json::from_str(json).map_err(|_| "its string is not Unicode")?;
            return Ok(Field::Text(text));
        }
        _ if json.starts_with('{') => {
            let members: Members<'_> = serde_json::from_str(json).map_err(|it| it.to_string())?;
            if let Some(text) = members.as_uuid() {
                return Ok(Field::Text(text.into()));
            }
            let nested = || format!("it is a message: name one of {}", list(&members));
            Value::Nanos(members.as_nanos().ok_or_else(nested)?)
        }
        _ if let Some(number) = number(json) => number,
        _ => return Err("it is an array: name one element, as in [0]".to_owned()),
    };
    Ok(Field::Plain(value))
}
