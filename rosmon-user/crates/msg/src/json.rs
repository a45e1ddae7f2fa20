//! Writes a whole message as JSON.

use rosmon_event::{Value, float32};
use serde::Serialize;

use super::encoding::Encoding;
use super::scalar::Scalar;
use super::schema::{Element, Field, Struct};
use super::syntax::Arity;
use super::text::wide_text;
use super::walk::{Stop, Walk};

const MAX_JSON_BYTES: usize = 256 << 20;
/// Empty structs take no bytes on the wire, so the JSON of a small message is
/// limited in proportion to it: this much, and so much more for each byte.
const JSON_BYTES_FOR_ANY_BODY: usize = 64 << 10;
const JSON_BYTES_PER_BODY_BYTE: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("only {known} of the message's {len} bytes were copied")]
    Partial { known: usize, len: u32 },
    #[error("the message does not match its definition")]
    Mismatch,
    #[error("{}", .0.cause())]
    Stopped(Stop),
    #[error("as JSON, the message is longer than its limit of {0} bytes")]
    TooLong(usize),
    #[error("the message can't be written as JSON: {0}")]
    Serialize(#[from] serde_json::Error),
}

impl From<Stop> for JsonError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Encapsulation(_) => Self::Stopped(stop),
            // The body is whole.
            Stop::Short { .. } | Stop::Overrun | Stop::BudgetSpent => Self::Mismatch,
        }
    }
}

/// Appends to `out`, which an error leaves as it was.
pub fn write(root: &Struct, len: u32, known: &[u8], out: &mut Vec<u8>) -> Result<(), JsonError> {
    match root.encoding {
        Encoding::Ros1 => write_as::<false>(root, len, known, out),
        Encoding::Cdr => write_as::<true>(root, len, known, out),
    }
}

fn write_as<const CDR: bool>(
    root: &Struct,
    len: u32,
    known: &[u8],
    out: &mut Vec<u8>,
) -> Result<(), JsonError> {
    if known.len() < len as usize {
        let known = known.len();
        return Err(JsonError::Partial { known, len });
    }
    let limit = (len as usize)
        .saturating_mul(JSON_BYTES_PER_BODY_BYTE)
        .saturating_add(JSON_BYTES_FOR_ANY_BODY)
        .min(MAX_JSON_BYTES);
    let mut writer = Writer {
        walk: Walk::<CDR>::start(&root.layout, len, known)?,
        start: out.len(),
        limit,
        out,
    };
    let outcome = writer.message(root);
    if outcome.is_err() {
        writer.out.truncate(writer.start);
    }
    outcome
}

struct Writer<'a, const CDR: bool> {
    walk: Walk<'a, CDR>,
    out: &'a mut Vec<u8>,
    start: usize,
    limit: usize,
}

impl<const CDR: bool> Writer<'_, CDR> {
    /// Bytes after the last field are passed over, as roscpp and rospy do.
    fn message(&mut self, root: &Struct) -> Result<(), JsonError> {
        self.object(root)?;
        self.check_room(0)
    }

    fn check_room(&self, bytes: usize) -> Result<(), JsonError> {
        if (self.out.len() - self.start).saturating_add(bytes) > self.limit {
            return Err(JsonError::TooLong(self.limit));
        }
        Ok(())
    }

    fn object(&mut self, owner: &Struct) -> Result<(), JsonError> {
        if CDR && owner.fields.is_empty() {
            self.walk.pass(&owner.layout)?;
        }
        self.out.push(b'{');
        for (position, field) in owner.fields.iter().enumerate() {
            if position > 0 {
                self.out.push(b',');
            }
            self.out.push(b'"');
            self.out.extend_from_slice(field.name.as_bytes());
            self.out.extend_from_slice(b"\":");
            match field.arity {
                Arity::One => self.element(&field.element)?,
                Arity::Fixed(length) => self.array(field, length)?,
                Arity::Variable => {
                    let length = self.walk.count(field.layout.min_size)?;
                    self.array(field, length)?;
                }
            }
        }
        self.out.push(b'}');
        Ok(())
    }

    fn array(&mut self, field: &Field, length: u32) -> Result<(), JsonError> {
        // Each element takes at least a digit and a comma.
        self.check_room((length as usize).saturating_mul(2))?;
        self.out.push(b'[');
        if let Element::Scalar(Scalar::Uint8) = field.element {
            // Images and point clouds: most of the bytes that are ever printed.
            for block in self.walk.take(length.into())?.chunks(4096) {
                self.check_room(0)?;
                append_bytes(block, self.out);
            }
        } else {
            for _ in 0..length {
                self.element(&field.element)?;
                self.out.push(b',');
            }
        }
        if length > 0 {
            self.out.pop();
        }
        self.out.push(b']');
        Ok(())
    }

    fn element(&mut self, element: &Element) -> Result<(), JsonError> {
        self.check_room(0)?;
        match element {
            Element::Struct(inner) => self.object(inner),
            Element::String => {
                let bytes = self.walk.string()?;
                self.string(bytes)
            }
            Element::WideString => {
                let text = wide_text(self.walk.wide_string()?, self.walk.is_big_endian());
                self.string(text.as_bytes())
            }
            Element::Scalar(scalar) => self.scalar(*scalar),
        }
    }

    fn string(&mut self, bytes: &[u8]) -> Result<(), JsonError> {
        let escaped_size = |byte: &u8| match byte {
            ..b' ' => "\\u0000".len(),
            b'"' | b'\\' => "\\\\".len(),
            _ => 1,
        };
        self.check_room(bytes.len())?;
        let text = String::from_utf8_lossy(bytes);
        self.check_room(text.as_bytes().iter().map(escaped_size).sum())?;
        self.put(&text)
    }

    fn scalar(&mut self, scalar: Scalar) -> Result<(), JsonError> {
        if let Some(half) = scalar.half() {
            self.out.extend_from_slice(b"{\"secs\":");
            self.scalar(half)?;
            self.out.extend_from_slice(b",\"nsecs\":");
            self.scalar(half)?;
            self.out.push(b'}');
            return Ok(());
        }
        match self.walk.scalar(scalar)? {
            Value::Bool(value) => self.put(&value),
            Value::Int(value) => self.put(&value),
            Value::Float(value) => self.float(value, false),
            Value::Float32(value) => self.float(value.into(), true),
            _ => Err(JsonError::Mismatch),
        }
    }

    fn float(&mut self, value: f64, is_float32: bool) -> Result<(), JsonError> {
        match value {
            f64::INFINITY => self.put(&"Infinity"),
            f64::NEG_INFINITY => self.put(&"-Infinity"),
            _ if value.is_nan() => self.put(&"NaN"),
            _ => {
                let start = self.out.len();
                self.put(&value)?;
                float32::mark_json(value, is_float32, self.out, start);
                Ok(())
            }
        }
    }

    fn put(&mut self, value: &impl Serialize) -> Result<(), JsonError> {
        Ok(serde_json::to_writer(&mut *self.out, value)?)
    }
}

/// Appends each byte as a number and a comma, without a branch on its value.
fn append_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        let padded = [
            b'0' + byte / 100,
            b'0' + byte / 10 % 10,
            b'0' + byte % 10,
            b',',
        ];
        let zeros = usize::from(byte < 100) + usize::from(byte < 10);
        out.extend_from_slice(&(u32::from_le_bytes(padded) >> (8 * zeros)).to_le_bytes());
        out.truncate(out.len() - zeros);
    }
}
