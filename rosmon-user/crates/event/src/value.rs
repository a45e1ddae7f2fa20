//! The value of one field, whatever the encoding of its message.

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

/// How a float that JSON has no number for is written.
pub fn spell_non_finite(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("Infinity"),
        f64::NEG_INFINITY => Some("-Infinity"),
        _ => value.is_nan().then_some("NaN"),
    }
}
