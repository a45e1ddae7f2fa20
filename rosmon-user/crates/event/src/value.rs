//! What a message holds, whatever its encoding.

use super::{Column, FieldId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    /// Wide enough for both `int64` and `uint64`.
    Int(i128),
    Float(f64),
    /// A number is compared with it at its precision.
    Float32(f32),
    /// A `time` or a `duration`, in nanoseconds.
    Nanos(i64),
    /// Not always UTF-8.
    Text(&'a [u8]),
    /// The field could not be read, and why.
    Unknown(&'a str),
}

/// Whether the reason of a `Value::Unknown` is that the message has no such part. Any other is a failure to read it.
pub fn is_absent_field(why: &str) -> bool {
    ["no field `", "no constant `", "no such key"]
        .iter()
        .any(|words| why.contains(words))
}

/// A message whose fields are read in place, on demand.
pub trait Message {
    /// One of the fields that the `Demand` lists for this message's topic.
    fn field(&self, field: FieldId) -> Value<'_>;

    /// Fills an empty column with such a field, whose path may have `PathStep::Each`.
    fn read_column(&self, field: FieldId, column: &mut Column) {
        column.push(0, self.field(field));
    }

    /// Appends the whole message as a JSON object. On an error, which says why
    /// it can't be shown, `out` is left as it was.
    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String>;

    /// Up to `most` of its type's fields, as a scenario writes them. `None` without a definition.
    fn field_paths(&self, _most: usize) -> Option<Vec<String>> {
        None
    }

    /// `None` for a message that was never on the wire, or whose type is unknown.
    fn encoded(&self) -> Option<Encoded<'_>> {
        None
    }
}

/// A message as it was on the wire.
pub struct Encoded<'a> {
    pub type_name: &'a str,
    pub md5: &'a str,
    pub definition: &'a str,
    pub length: u32,
    /// Its start, or all of it.
    pub known: &'a [u8],
}

/// How a float that JSON has no number for is written.
pub fn spell_non_finite(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("Infinity"),
        f64::NEG_INFINITY => Some("-Infinity"),
        _ => value.is_nan().then_some("NaN"),
    }
}
