//! A message's wanted fields, read from its JSON text.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::line::{Members, Text};
use crate::event::{FieldId, FieldPath, Message, PathStep, Value};

/// How many of an object's fields a complaint lists.
const MAX_LISTED_FIELDS: usize = 12;

enum Field<'a> {
    Plain(Value<'static>),
    Text(Cow<'a, str>),
}

pub struct JsonMessage<'a> {
    json: &'a str,
    fields: Vec<(FieldId, Result<Field<'a>, String>)>,
}

impl<'a> JsonMessage<'a> {
    /// `json` is a valid JSON object.
    pub fn new(json: &'a str, wanted: &[(FieldId, FieldPath)]) -> Self {
        let read = |path: &FieldPath| path.0.iter().try_fold(json, descend).and_then(leaf);
        let fields = wanted.iter().map(|(id, path)| (*id, read(path))).collect();
        Self { json, fields }
    }
}

impl Message for JsonMessage<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        match self.fields.iter().find(|(id, _)| *id == field) {
            Some((_, Ok(Field::Plain(value)))) => *value,
            Some((_, Ok(Field::Text(text)))) => Value::Text(text.as_bytes()),
            Some((_, Err(why))) => Value::Unknown(why),
            None => Value::Unknown("the field was not asked for"),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend_from_slice(self.json.as_bytes());
        Ok(())
    }
}

fn descend<'a>(json: &'a str, step: &PathStep) -> Result<&'a str, String> {
    match step {
        PathStep::Field(name) => {
            let members: Members<'a> = serde_json::from_str(json)
                .map_err(|_| format!("`{name}` is sought in a value that has no fields"))?;
            let absent = || format!("there is no field `{name}` among {}", list(&members));
            members.get(name).ok_or_else(absent)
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
            let nested = || format!("it is a message: name one of {}", list(&members));
            Value::Nanos(members.as_nanos().ok_or_else(nested)?)
        }
        _ if let Ok(whole) = json.parse() => Value::Int(whole),
        _ if let Ok(float) = json.parse() => Value::Float(float),
        _ => return Err("it is an array: name one element, as in [0]".to_owned()),
    };
    Ok(Field::Plain(value))
}
