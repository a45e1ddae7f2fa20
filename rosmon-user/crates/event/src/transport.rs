//! What carries a link's messages. Each protocol names its own transports.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transport(&'static str);

static ALL: OnceLock<Vec<Transport>> = OnceLock::new();

impl Transport {
    /// As rules, JSON and recordings spell it.
    pub const fn named(name: &'static str) -> Self {
        Self(name)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// The program says once which transports its protocols have, so that a misspelt one is refused.
    pub fn declare_all(transports: &[Self]) {
        ALL.get_or_init(|| transports.to_vec());
    }

    /// `None` until they have been declared. Any name may then be one.
    pub fn all() -> Option<&'static [Self]> {
        ALL.get().map(Vec::as_slice)
    }
}
