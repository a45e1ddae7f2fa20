//! Patterns over names.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wildmatch::WildMatch;

use super::Name;

/// `*` matches any run of characters, slashes included, and `?` any one.
#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    text: Name,
    pattern: WildMatch,
}

impl Eq for Glob {}

impl Hash for Glob {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Glob {
    /// Adds the leading slash where it is missing, unless a `*` can match it.
    pub fn new(text: &str) -> Self {
        let name = Name::new(text);
        let pattern = if text.starts_with('*') {
            text
        } else {
            name.as_str()
        };
        Self {
            pattern: WildMatch::new(pattern),
            text: name,
        }
    }

    pub fn matches(&self, name: &Name) -> bool {
        self.pattern.matches(name.as_str())
    }

    /// The text from which `new` makes the same glob.
    pub fn pattern(&self) -> String {
        self.pattern.to_string()
    }

    pub fn matches_everything(&self) -> bool {
        self.text.as_str() == "/*"
    }

    /// The one name that it matches, if it has no wildcard.
    pub fn literal(&self) -> Option<&Name> {
        (!self.text.as_str().contains(['*', '?'])).then_some(&self.text)
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern.fmt(f)
    }
}

impl Serialize for Glob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // `*/scan` matches `/scan`, and `/*/scan` does not.
        let is_rooted = self.pattern.pattern_chars().first() == Some(&'/');
        (&self.text, is_rooted).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, is_rooted) = <(String, bool)>::deserialize(deserializer)?;
        Ok(Self::new(
            text.strip_prefix('/')
                .filter(|_| !is_rooted)
                .unwrap_or(&text),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_at_any_depth() {
        for (glob, name, expected) in [
            ("*", "/a/b/c", true),
            ("*/cmd_vel", "/cmd_vel", true),
            ("talker_*", "/talker_12", true),
            ("talker_*", "/ns/talker_12", false),
            ("cmd_vel", "/cmd_vel2", false),
        ] {
            assert_eq!(
                Glob::new(glob).matches(&Name::new(name)),
                expected,
                "{glob} on {name}"
            );
        }
    }
}
