//! A message's wanted fields, read from its JSON text.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde_json::value::RawValue;

use super::line::{Members, Text};
use crate::event::{Column, FieldId, FieldPath, Message, PathStep, TooLong, Value};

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

struct Wanted<'a> {
    id: FieldId,
    path: &'a [PathStep],
    /// Holds what `Message::field` lends out.
    single: OnceCell<Result<Field<'a>, String>>,
}

pub struct JsonMessage<'a> {
    json: &'a str,
    fields: Vec<Wanted<'a>>,
}

impl<'a> JsonMessage<'a> {
    /// `json` is a valid JSON object.
    pub fn new(json: &'a str, wanted: &'a [(FieldId, FieldPath)]) -> Self {
        let fields = wanted.iter().map(|(id, path)| Wanted {
            id: *id,
            path: &path.0,
            single: OnceCell::new(),
        });
        Self {
            json,
            fields: fields.collect(),
        }
    }

    fn wanted(&self, field: FieldId) -> Option<&Wanted<'a>> {
        self.fields.iter().find(|wanted| wanted.id == field)
    }
}

impl Message for JsonMessage<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        self.wanted(field)
            .map_or(Value::Unknown(NOT_ASKED_FOR), |wanted| {
                value_of(wanted.single.get_or_init(|| read(self.json, wanted.path)))
            })
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        match self.wanted(field) {
            // A column that is too long says so itself.
            Some(wanted) => read_all(self.json, wanted.path, 0, column).unwrap_or_default(),
            None => column.fail(NOT_ASKED_FOR),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend_from_slice(self.json.as_bytes());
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
