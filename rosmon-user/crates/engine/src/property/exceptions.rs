//! Which events a property passes over.

use rosmon_event::{Event, Glob, Key, Name, Value};
use rosmon_spec::{EventKey, Property};

/// Beside its node and its subject, what an event is excepted by.
const EXCEPTING_KEYS: [EventKey; 5] = [
    EventKey::Detail(Key::Target),
    EventKey::Detail(Key::Caller),
    EventKey::Exe,
    EventKey::Script,
    EventKey::Peer,
];

/// Where programs lie, and nodes hardly do.
const PROGRAM_FOLDERS: [&str; 7] = [
    "/usr/", "/opt/", "/home/", "/root/", "/bin/", "/sbin/", "/lib/",
];

/// Whether it is meant for a program or an address, by having what a ROS name does not.
fn names_actor(glob: &Glob) -> bool {
    let pattern = glob.pattern();
    pattern.contains(['.', ':', '-', ' ']) || PROGRAM_FOLDERS.iter().any(|it| pattern.contains(it))
}

pub struct Exceptions {
    globs: Vec<Glob>,
    pub names_actors: bool,
}

impl Exceptions {
    pub fn of(property: &Property) -> Self {
        Self {
            globs: property.exceptions.clone(),
            names_actors: property.exceptions.iter().any(names_actor),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    #[inline]
    pub fn covers(&self, event: &Event<'_>) -> bool {
        !self.is_empty() && self.matches(event)
    }

    fn matches(&self, event: &Event<'_>) -> bool {
        let is_listed = |name: &Name| self.globs.iter().any(|glob| glob.matches(name));
        let has_listed = |key: &EventKey| match key.read(event) {
            Some(Value::Text(text @ [_, ..])) => {
                is_listed(&Name::new(&String::from_utf8_lossy(text)))
            }
            _ => false,
        };
        event.node.into_iter().chain(event.topic).any(is_listed)
            || EXCEPTING_KEYS.iter().any(has_listed)
    }
}
