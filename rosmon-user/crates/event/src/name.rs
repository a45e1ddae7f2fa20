//! Node and topic names.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Stands for a peer that gave no name.
pub const NAMELESS: &str = "/(unnamed)";

/// A map whose keys hold names.
pub type NameMap<K, V> = foldhash::HashMap<K, V>;
pub type NameSet<K> = foldhash::HashSet<K>;

/// A global name, with its leading slash. Its text is hashed once, so cloning,
/// comparing and looking it up cost the hot path no string work.
#[derive(Clone, Eq, PartialOrd, Ord)]
pub struct Name {
    text: Arc<str>,
    hash: u64,
}

impl Name {
    /// Adds the leading slash where it is missing.
    pub fn new(text: &str) -> Self {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let text: Arc<str> = if text.starts_with('/') {
            text.into()
        } else {
            format!("/{text}").into()
        };
        let hash = KEYS.hash_one(&text);
        Self { text, hash }
    }

    /// Keyed at random, so that strangers can't choose names that collide.
    pub fn hash_code(&self) -> u64 {
        self.hash
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (Arc::ptr_eq(&self.text, &other.text) || self.text == other.text)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text, f)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}
