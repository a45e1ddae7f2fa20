//! The builtin types of a fixed size.

use rosmon_event::Value;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int8,
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Int64,
    Uint64,
    Float32,
    Float64,
    Time,
    Duration,
    /// ROS 2's `{sec, nanosec}`, which is a struct that may be read whole.
    Stamp,
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "bool" => Self::Bool,
            "int8" | "byte" => Self::Int8,
            "uint8" | "char" => Self::Uint8,
            "int16" => Self::Int16,
            "uint16" => Self::Uint16,
            "int32" => Self::Int32,
            "uint32" => Self::Uint32,
            "int64" => Self::Int64,
            "uint64" => Self::Uint64,
            "float32" => Self::Float32,
            "float64" => Self::Float64,
            "time" => Self::Time,
            "duration" => Self::Duration,
            _ => return None,
        })
    }

    pub fn size(self) -> u8 {
        match self {
            Self::Bool | Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Int64
            | Self::Uint64
            | Self::Float64
            | Self::Time
            | Self::Duration
            | Self::Stamp => 8,
        }
    }

    /// The type of `secs`, for the types that have it.
    pub fn half(self) -> Option<Self> {
        match self {
            Self::Time => Some(Self::Uint32),
            Self::Duration | Self::Stamp => Some(Self::Int32),
            _ => None,
        }
    }

    /// The value that `bytes` start with; `None` if they are too few.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<Value<'static>> {
        macro_rules! number {
            ($type:ty, $offset:literal) => {
                <$type>::from_le_bytes(*bytes.get($offset..)?.first_chunk()?).into()
            };
        }
        let nanos = |secs: i64, nsecs: i64| Value::Nanos(secs * NANOS_PER_SECOND + nsecs);
        Some(match self {
            Self::Bool => Value::Bool(*bytes.first()? != 0),
            Self::Int8 => Value::Int(number!(i8, 0)),
            Self::Uint8 => Value::Int(number!(u8, 0)),
            Self::Int16 => Value::Int(number!(i16, 0)),
            Self::Uint16 => Value::Int(number!(u16, 0)),
            Self::Int32 => Value::Int(number!(i32, 0)),
            Self::Uint32 => Value::Int(number!(u32, 0)),
            Self::Int64 => Value::Int(number!(i64, 0)),
            Self::Uint64 => Value::Int(number!(u64, 0)),
            Self::Float32 => Value::Float32(f32::from_le_bytes(*bytes.first_chunk()?)),
            Self::Float64 => Value::Float(number!(f64, 0)),
            Self::Time => nanos(number!(u32, 0), number!(u32, 4)),
            Self::Duration => nanos(number!(i32, 0), number!(i32, 4)),
            Self::Stamp => nanos(number!(i32, 0), number!(u32, 4)),
        })
    }

    /// The value of a constant. genmsg reads them as Python does.
    pub fn parse(self, text: &str) -> Option<Value<'static>> {
        let digits = text.replace('_', "");
        match (self, text) {
            (Self::Time | Self::Duration | Self::Stamp, _) => None,
            (Self::Bool, "True") => Some(Value::Bool(true)),
            (Self::Bool, "False") => Some(Value::Bool(false)),
            (Self::Bool, _) => Some(Value::Bool(digits.parse::<f64>().ok()? != 0.0)),
            (Self::Float32 | Self::Float64, _) => digits.parse().ok().map(Value::Float),
            _ => digits.parse().ok().map(Value::Int),
        }
    }
}
