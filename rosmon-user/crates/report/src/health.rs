//! Records about the run itself: its files, its handlers and changes to its scenarios.

use std::net::SocketAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Store {
    Recording,
    Evidence,
}

impl Store {
    pub const ALL: [Self; 2] = [Self::Recording, Self::Evidence];

    pub fn as_str(self) -> &'static str {
        ["recording", "evidence"][self as usize]
    }
}

/// A store can't be written, for this `fault`, or can again.
#[derive(Clone, Debug)]
pub struct Storage {
    pub store: Store,
    pub fault: Option<String>,
}

/// Handlers' actions that did not do their work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LostHandlers {
    /// They were never started.
    pub dropped: u64,
    /// They could not be started, ended with an error, were killed or reached nobody.
    pub failed: u64,
}

impl std::ops::AddAssign for LostHandlers {
    fn add_assign(&mut self, more: Self) {
        self.dropped += more.dropped;
        self.failed += more.failed;
    }
}

/// What someone did to a scenario through the API.
#[derive(Clone, Debug)]
pub struct ApiChange {
    pub scenario: String,
    /// `started`, `stopped`, `saved` or `removed`; or `renamed`, and then `named` for its new name.
    pub action: &'static str,
    pub peer: SocketAddr,
}
