//! The regular expression of `matches`.

use regex::bytes::{Regex, RegexBuilder};
use serde::{Serialize, Serializer};

const MAX_BYTES: usize = 1000;
/// Compiled. A search takes at most this times the length of the text.
const MAX_SIZE: usize = 64 << 10;

/// Over bytes, since a string from the wire need not be UTF-8.
#[derive(Clone, Debug)]
pub struct TextPattern(Regex);

impl TextPattern {
    /// The error says what is wrong with it.
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is longer than the limit of {MAX_BYTES} bytes"));
        }
        let mut builder = RegexBuilder::new(text);
        builder
            .unicode(false)
            .size_limit(MAX_SIZE)
            .dfa_size_limit(4 * MAX_SIZE);
        builder.build().map(Self).map_err(|error| {
            // The lines before the last quote the pattern.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default();
            cause.trim_start_matches("error: ").to_owned()
        })
    }

    pub fn is_found_in(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Serialize for TextPattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}
