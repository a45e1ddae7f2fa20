//! What an event tells beyond its node and topic, and who was behind it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;

/// A key that only some types of event have. docs/events.md says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Key {
    Publisher,
    Transport,
    Subscribed,
    Monitor,
    Server,
    Client,
    Persistent,
    Success,
    Duration,
    Error,
    Method,
    Target,
    Uri,
    Forged,
    TakesName,
    TakesFrom,
    Caller,
    Sender,
    Datatype,
    Bytes,
    Hidden,
    Defined,
    Qos,
    Rival,
    Mismatch,
    Enforced,
}

pub type Details<'a> = &'a [(Key, Value<'a>)];

impl Key {
    const NAMED: [(Self, &'static str); 26] = [
        (Self::Publisher, "publisher"),
        (Self::Transport, "transport"),
        (Self::Subscribed, "subscribed"),
        (Self::Monitor, "monitor"),
        (Self::Server, "server"),
        (Self::Client, "client"),
        (Self::Persistent, "persistent"),
        (Self::Success, "success"),
        (Self::Duration, "duration"),
        (Self::Error, "error"),
        (Self::Method, "method"),
        (Self::Target, "target"),
        (Self::Uri, "uri"),
        (Self::Forged, "forged"),
        (Self::TakesName, "takes_name"),
        (Self::TakesFrom, "takes_from"),
        (Self::Caller, "caller"),
        (Self::Sender, "sender"),
        (Self::Datatype, "datatype"),
        (Self::Bytes, "bytes"),
        (Self::Hidden, "hidden"),
        (Self::Defined, "defined"),
        (Self::Qos, "qos"),
        (Self::Rival, "rival"),
        (Self::Mismatch, "mismatch"),
        (Self::Enforced, "enforced"),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMED.into_iter().map(|(key, _)| key)
    }

    pub fn as_str(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|key| key.as_str() == name)
    }
}

impl From<Key> for &str {
    fn from(key: Key) -> Self {
        key.as_str()
    }
}

/// Who caused an event: the caller, or the owner of the link's end. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    /// An IP address.
    pub peer: Option<String>,
    /// `None` on another host.
    pub process: Option<Process>,
}

/// A process on this host. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: Option<u32>,
    pub exe: Option<String>,
    /// What an interpreter runs; absent for any other program.
    pub script: Option<String>,
    pub user: Option<String>,
}

impl Actor {
    /// Of an input that has no addresses and processes.
    pub fn unknown() -> Self {
        Self {
            peer: None,
            process: Some(Process::default()),
        }
    }
}

/// How whatever can't be told is written.
pub const UNKNOWN: &str = "unknown";

pub fn or_unknown(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or(UNKNOWN)
}

/// As in `pid 4711, /usr/bin/python3 talker.py, user robot, from 127.0.0.1`.
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.process {
            Some(Process {
                pid: Some(pid),
                exe,
                script,
                user,
            }) => {
                write!(
                    f,
                    "pid {pid}, {}",
                    exe.as_deref().unwrap_or("executable unknown")
                )?;
                script
                    .iter()
                    .try_for_each(|script| write!(f, " {script}"))?;
                write!(f, ", user {}, ", or_unknown(user))?;
            }
            Some(_) => f.write_str("process unknown, ")?,
            None => {}
        }
        write!(f, "from {}", or_unknown(&self.peer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_its_own_name() {
        for (key, name) in Key::NAMED {
            assert_eq!((key.as_str(), Key::named(name)), (name, Some(key)));
        }
    }
}
