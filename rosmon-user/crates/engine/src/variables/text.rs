//! Functions on strings. `None` means that the types do not fit.

use rosmon_event::Value;
use rosmon_spec::Substring;

use super::arithmetic::{number, text};

pub fn has<'a>(place: Substring, whole: Value<'_>, sought: Value<'_>) -> Option<Value<'a>> {
    let (whole, sought) = text(whole).zip(text(sought))?;
    Some(Value::Bool(match place {
        Substring::Anywhere => memchr::memmem::find(whole, sought).is_some(),
        Substring::AtStart => whole.starts_with(sought),
        Substring::AtEnd => whole.ends_with(sought),
    }))
}

/// NaN unless the whole string, but for blanks around it, is a number.
pub fn spelled_number(value: Value<'_>) -> Option<Value<'_>> {
    let Value::Text(bytes) = value else {
        return number(value).map(|_| value);
    };
    let spelling = str::from_utf8(bytes).unwrap_or_default().trim();
    let float = |_| Value::Float(spelling.parse().unwrap_or(f64::NAN));
    Some(spelling.parse().map_or_else(float, Value::Int))
}
