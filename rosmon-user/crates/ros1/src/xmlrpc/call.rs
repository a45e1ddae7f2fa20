//! Calls and responses, single or batched by `system.multicall`.

use super::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub method: String,
    pub params: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    Value(Value),
    /// The `faultString`.
    Fault(String),
}

/// ROS's `[code, text, value]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub code: i64,
    pub value: Value,
}

impl Call {
    pub fn is_multicall(&self) -> bool {
        self.method == "system.multicall"
    }

    /// A multicall's inner calls, or else the call itself. A malformed entry
    /// keeps its position, as a call with an empty method. A multicall inside
    /// a multicall stays one call.
    pub fn flatten(&self) -> Vec<Self> {
        if !self.is_multicall() {
            return vec![self.clone()];
        }
        let entries = self.params.first().and_then(Value::as_array);
        let entries = entries.unwrap_or_default().iter();
        entries
            .map(|entry| Self::from_entry(entry).unwrap_or_default())
            .collect()
    }

    fn from_entry(entry: &Value) -> Option<Self> {
        Some(Self {
            method: entry.member("methodName")?.as_str()?.to_owned(),
            params: entry.member("params")?.as_array()?.to_vec(),
        })
    }
}

impl Response {
    /// The replies in the order of `Call::flatten`; `None` for a fault or any
    /// other shape. A multicall that failed as a whole gives one `None`.
    pub fn flatten(&self, multicall: bool) -> Vec<Option<Reply>> {
        match self {
            Self::Value(value) if !multicall => vec![Reply::from_value(value)],
            Self::Value(Value::Array(results)) => results
                .iter()
                .map(|result| match result.as_array()? {
                    [value] => Reply::from_value(value),
                    _ => None,
                })
                .collect(),
            Self::Value(_) | Self::Fault(_) => vec![None],
        }
    }
}

impl Reply {
    fn from_value(value: &Value) -> Option<Self> {
        match value.as_array()? {
            [Value::Int(code), _, value] => Some(Self {
                code: *code,
                value: value.clone(),
            }),
            _ => None,
        }
    }
}
