//! A parameter's value, as `rcl_interfaces` encodes it and as a rule reads it.

use rosmon_event::{Column, FieldId, FieldPath, Message, PathStep, Value, spell_non_finite};
use serde_json::json;

use crate::rtps::Cursor;

#[derive(Clone, Debug, PartialEq)]
pub enum ParamValue {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<ParamValue>),
}

/// `None` for a parameter that is not set.
pub type Setting = Option<ParamValue>;

impl ParamValue {
    /// A `ParameterValue`, which has a field for each type.
    pub fn read(cursor: &mut Cursor<'_>) -> Option<Setting> {
        type Read = fn(&mut Cursor<'_>) -> Option<ParamValue>;
        let byte: Read = |it| Some(Self::Int(it.u8()?.into()));
        let scalars: [Read; 4] = [
            |it| Some(Self::Bool(it.u8()? != 0)),
            |it| it.i64().map(Self::Int),
            |it| it.f64().map(Self::Float),
            |it| it.string().map(Self::Text),
        ];
        let kind = usize::from(cursor.u8()?);
        let mut fields = vec![None];
        for read in scalars {
            fields.push(Some(read(cursor)?));
        }
        for read in [byte].into_iter().chain(scalars) {
            fields.push(Some(Self::List(cursor.sequence(read)?)));
        }
        fields.into_iter().nth(kind)
    }

    fn at(&self, path: &[PathStep]) -> Value<'_> {
        match (self, path) {
            (Self::Bool(flag), []) => Value::Bool(*flag),
            (Self::Int(whole), []) => Value::Int((*whole).into()),
            (Self::Float(float), []) => Value::Float(*float),
            (Self::Text(text), []) => Value::Text(text.as_bytes()),
            (Self::Text(text), [PathStep::Length]) => Value::Int(text.len() as i128),
            (Self::List(all), [PathStep::Length]) => Value::Int(all.len() as i128),
            (Self::List(all), [PathStep::Index(index), rest @ ..]) => {
                let absent = Value::Unknown("the parameter has no such element");
                all.get(*index as usize).map_or(absent, |it| it.at(rest))
            }
            (Self::List(_), []) => {
                Value::Unknown("the parameter is a list: name one element, as in [0]")
            }
            (_, [PathStep::Field(_), ..]) => Value::Unknown("the parameter has no such key"),
            _ => Value::Unknown("the parameter is not a list"),
        }
    }

    fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(flag) => json!(flag),
            Self::Int(whole) => json!(whole),
            Self::Float(float) => spell_non_finite(*float).map_or(json!(float), |it| json!(it)),
            Self::Text(text) => json!(text),
            Self::List(all) => all.iter().map(Self::to_json).collect(),
        }
    }
}

/// `{"value": ...}`
pub struct ParamMessage<'a> {
    pub value: &'a ParamValue,
    pub wanted: &'a [(FieldId, FieldPath)],
}

impl ParamMessage<'_> {
    fn path(&self, field: FieldId) -> Option<&[PathStep]> {
        let (_, path) = self.wanted.iter().find(|(id, _)| *id == field)?;
        path.0.get(1..)
    }
}

impl Message for ParamMessage<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        let unasked = Value::Unknown("the field was not asked for");
        self.path(field).map_or(unasked, |path| self.value.at(path))
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        match (self.value, self.path(field)) {
            (ParamValue::List(all), Some([PathStep::Each, rest @ ..])) => {
                // A column that is too long says so itself.
                if column.begin_array(0, all.len()).is_ok() {
                    all.iter().for_each(|it| column.push(1, it.at(rest)));
                }
            }
            _ => column.push(0, self.field(field)),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend(json!({ "value": self.value.to_json() }).to_string().bytes());
        Ok(())
    }
}

/// A sample of /parameter_events.
pub struct ParamEvent {
    pub node: String,
    pub declared: Vec<(String, Setting)>,
    pub changed: Vec<(String, Setting)>,
    pub deleted: Vec<(String, Setting)>,
}

impl ParamEvent {
    pub fn parse(sample: &[u8]) -> Option<Self> {
        let mut cursor = Cursor::of_sample(sample)?;
        let node = cursor.words().and(cursor.string())?;
        let mut list = || cursor.sequence(|it| Some((it.string()?, ParamValue::read(it)?)));
        Some(Self {
            node,
            declared: list()?,
            changed: list()?,
            deleted: list()?,
        })
    }
}
