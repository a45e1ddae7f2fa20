//! A parameter's value, as a tree of names and as an event's message.

use rosmon_event::{self, Column, FieldId, FieldPath, Message, Name, PathStep, TooLong};
use serde_json::json;

use crate::api::wire_name;
use crate::xmlrpc::Value;

/// A name has fewer parts than this; it bounds the depth of a kept value.
const MAX_PARTS: usize = 128;

/// The rest of `name`, if it is `namespace` or lies in it.
pub fn below<'a>(namespace: &Name, name: &'a Name) -> Option<&'a str> {
    let rest = name
        .as_str()
        .strip_prefix(namespace.as_str().trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

pub fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    parts(path).try_fold(value, Value::member)
}

/// Sets or deletes a part as the master does, which makes a namespace of whatever is in the way.
pub fn put(mut tree: &mut Value, path: &str, new: Option<&Value>) {
    let mut parts = parts(path).take(MAX_PARTS).peekable();
    while let Some(part) = parts.next() {
        if !matches!(tree, Value::Struct(_)) {
            *tree = Value::Struct(Vec::new());
        }
        let Value::Struct(members) = tree else {
            return;
        };
        if parts.peek().is_none() {
            members.retain(|(name, _)| name != part);
            return members.extend(new.map(|new| (part.to_owned(), new.clone())));
        }
        let position = members
            .iter()
            .rposition(|(name, _)| name == part)
            .unwrap_or_else(|| {
                members.push((part.to_owned(), Value::Other));
                members.len() - 1
            });
        tree = &mut members[position].1;
    }
}

/// Each value under `name` that is no namespace.
pub fn leaves(name: &str, value: Option<&Value>, visit: &mut impl FnMut(Name, &Value)) {
    match value {
        Some(Value::Struct(members)) => {
            for (part, member) in members {
                let inner = wire_name(&format!("{}/{part}", name.trim_end_matches('/')));
                leaves(inner.as_str(), Some(member), visit);
            }
        }
        Some(leaf) => visit(Name::new(name), leaf),
        None => {}
    }
}

/// Reads as `{"value": ...}`.
pub struct ParamMessage<'a> {
    pub value: &'a Value,
    pub wanted: &'a [(FieldId, FieldPath)],
}

impl ParamMessage<'_> {
    fn path(&self, field: FieldId) -> Result<&[PathStep], &'static str> {
        let found = self.wanted.iter().find(|(id, _)| *id == field);
        let inner = found.and_then(|(_, path)| path.0.get(1..));
        inner.ok_or("the field was not asked for")
    }
}

impl Message for ParamMessage<'_> {
    fn field(&self, field: FieldId) -> rosmon_event::Value<'_> {
        let found = self.path(field).and_then(|path| read(self.value, path));
        found.unwrap_or_else(rosmon_event::Value::Unknown)
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        match self.path(field) {
            // A column that is too long says so itself.
            Ok(path) => read_all(self.value, path, 0, column).unwrap_or_default(),
            Err(why) => column.fail(why),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend(json!({ "value": to_json(self.value) }).to_string().bytes());
        Ok(())
    }
}

fn descend<'a>(value: &'a Value, step: &PathStep) -> Result<&'a Value, &'static str> {
    match step {
        PathStep::Length => Ok(value),
        PathStep::Each => Err("the parameter is a list, not one value"),
        PathStep::Field(name) => value.member(name).ok_or("the parameter has no such key"),
        PathStep::Index(index) => {
            let element = value.as_array().and_then(|all| all.get(*index as usize));
            element.ok_or("the parameter has no such element")
        }
    }
}

fn read<'a>(value: &'a Value, path: &[PathStep]) -> Result<rosmon_event::Value<'a>, &'static str> {
    let wants_length = path.last() == Some(&PathStep::Length);
    Ok(match path.iter().try_fold(value, descend)? {
        Value::Text(text) if wants_length => rosmon_event::Value::Int(text.len() as i128),
        Value::Array(all) if wants_length => rosmon_event::Value::Int(all.len() as i128),
        _ if wants_length => return Err("the parameter is neither a list nor a string"),
        Value::Int(whole) => rosmon_event::Value::Int((*whole).into()),
        Value::Bool(flag) => rosmon_event::Value::Bool(*flag),
        Value::Double(float) => rosmon_event::Value::Float(*float),
        Value::Text(text) => rosmon_event::Value::Text(text.as_bytes()),
        Value::Array(_) => return Err("the parameter is a list: name one element, as in [0]"),
        Value::Struct(_) => return Err("the parameter is a dictionary: name one of its keys"),
        _ => return Err("the parameter is not a number, a string or a flag"),
    })
}

fn read_all(
    value: &Value,
    path: &[PathStep],
    depth: usize,
    column: &mut Column,
) -> Result<(), TooLong> {
    let Some(each) = path.iter().position(|step| *step == PathStep::Each) else {
        column.push(
            depth,
            read(value, path).unwrap_or_else(rosmon_event::Value::Unknown),
        );
        return Ok(());
    };
    let list = path[..each].iter().try_fold(value, descend);
    match list.and_then(|list| list.as_array().ok_or("the parameter is not a list")) {
        Ok(elements) => {
            column.begin_array(depth, elements.len())?;
            for element in elements {
                read_all(element, &path[each + 1..], depth + 1, column)?;
            }
        }
        Err(why) => column.push(depth, rosmon_event::Value::Unknown(why)),
    }
    Ok(())
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Int(whole) => json!(whole),
        Value::Bool(flag) => json!(flag),
        Value::Double(float) => {
            rosmon_event::spell_non_finite(*float).map_or(json!(float), |it| json!(it))
        }
        Value::Text(text) => json!(text),
        Value::Array(all) => all.iter().map(to_json).collect(),
        Value::Struct(members) => members
            .iter()
            .map(|(name, it)| (name.clone(), to_json(it)))
            .collect(),
        _ => serde_json::Value::Null,
    }
}
