//! The values that calls and responses carry.

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    Bool(bool),
    Double(f64),
    /// Bytes that were not UTF-8 are replaced.
    Text(String),
    Array(Vec<Value>),
    Struct(Vec<(String, Value)>),
    Binary(Vec<u8>),
    /// nil, a date, or a number that can't be read.
    Other,
}

impl Value {
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        match self {
            Self::Array(elements) => Some(elements),
            _ => None,
        }
    }

    /// Of members that share a name the last counts, as it does for the master.
    pub fn member(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Struct(members) => members.iter().rfind(|(key, _)| key == name),
            _ => None,
        }
        .map(|(_, value)| value)
    }
}
