//! A message, whatever its encoding.

use super::{Column, FieldId, Value};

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
    /// The encoding of its bytes as MCAP names it, such as `ros1`.
    pub encoding: &'a str,
    pub type_name: &'a str,
    /// Differs between two layouts of one type name.
    pub type_hash: &'a str,
    pub definition: &'a str,
    /// The language of `definition` as MCAP names it, such as `ros1msg`.
    pub definition_format: &'a str,
    pub length: u32,
    /// Its start, or all of it.
    pub known: &'a [u8],
}
