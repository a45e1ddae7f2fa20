//! Values for a property's parameters, and the keys by which instances are found.

use rosmon_event::{Value, float32};
use rosmon_spec::Scalar;

/// More parameters than this would make a table of every combination explode.
pub const MAX_PARAMETERS: usize = 4;

/// A set of parameters, one bit for each.
pub type Mask = u8;

/// Values for some of the parameters. Its buffers are reused from event to event.
#[derive(Clone, Default)]
pub struct Binding {
    pub mask: Mask,
    /// Each a tag and then the value's bytes, so that equal values are equal bytes.
    values: [Vec<u8>; MAX_PARAMETERS],
}

const TEXT: u8 = 0;
const INT: u8 = 1;
const FLOAT: u8 = 2;
const NANOS: u8 = 3;
const BOOL: u8 = 4;

fn members(mask: Mask) -> impl Iterator<Item = usize> {
    (0..MAX_PARAMETERS).filter(move |parameter| mask & 1 << parameter != 0)
}

fn encode(value: Value<'_>, into: &mut Vec<u8>) {
    let mut write = |tag, bytes: &[u8]| {
        into.push(tag);
        into.extend_from_slice(bytes);
    };
    match value {
        Value::Int(whole) => write(INT, &whole.to_le_bytes()),
        // JSON does not tell 7 from 7.0.
        Value::Float(float) if (float as i128) as f64 == float => {
            write(INT, &(float as i128).to_le_bytes())
        }
        Value::Float(float) => write(FLOAT, &float.to_le_bytes()),
        Value::Float32(float) => encode(Value::Float(float32::decimal(float)), into),
        Value::Nanos(nanos) => write(NANOS, &nanos.to_le_bytes()),
        Value::Bool(flag) => write(BOOL, &[flag.into()]),
        Value::Text(text) => write(TEXT, text),
        _ => write(TEXT, &[]),
    }
}

impl Binding {
    pub fn clear(&mut self) {
        self.mask = 0;
    }

    /// False if the parameter has another value already.
    pub fn bind(&mut self, parameter: usize, value: Value<'_>) -> bool {
        let bytes = &mut self.values[parameter];
        if self.mask & 1 << parameter == 0 {
            bytes.clear();
        }
        let earlier = bytes.len();
        encode(value, bytes);
        self.mask |= 1 << parameter;
        earlier == 0
            || bytes[..earlier] == bytes[earlier..] && {
                bytes.truncate(earlier);
                true
            }
    }

    pub fn value(&self, parameter: usize) -> Option<Scalar> {
        let (&tag, bytes) = self.values[parameter]
            .split_first()
            .filter(|_| self.mask & 1 << parameter != 0)?;
        Some(match tag {
            INT => Scalar::Int(i128::from_le_bytes(*bytes.first_chunk()?)),
            FLOAT => Scalar::Float(f64::from_le_bytes(*bytes.first_chunk()?)),
            NANOS => Scalar::Nanos(i64::from_le_bytes(*bytes.first_chunk()?)),
            BOOL => Scalar::Bool(bytes == [1]),
            _ => Scalar::Text(bytes.to_vec()),
        })
    }

    pub fn size(&self) -> usize {
        members(self.mask)
            .map(|parameter| self.values[parameter].len())
            .sum()
    }

    pub fn is_part_of(&self, other: &Self) -> bool {
        self.mask & !other.mask == 0
            && members(self.mask).all(|it| self.values[it] == other.values[it])
    }

    /// The two agree on the parameters that they share.
    pub fn joined(&self, other: &Self) -> Self {
        let mut joined = Self {
            mask: self.mask | other.mask,
            ..Self::default()
        };
        for parameter in members(joined.mask) {
            let from = if self.mask & 1 << parameter != 0 {
                self
            } else {
                other
            };
            joined.values[parameter].clone_from(&from.values[parameter]);
        }
        joined
    }

    /// Names the instances that bind just `theirs`, and agree with this on `shared`.
    pub fn write_key(&self, theirs: Mask, shared: Mask, key: &mut Vec<u8>) {
        key.clear();
        key.extend([theirs, shared]);
        for bytes in members(shared).map(|parameter| &self.values[parameter]) {
            key.extend(bytes.len().to_le_bytes());
            key.extend_from_slice(bytes);
        }
    }
}
