//! The process at one end of a connection.

use std::sync::Arc;

use super::Actor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pid(pub u32);

impl Pid {
    pub fn of(actor: &Actor) -> Option<Self> {
        actor.process.as_ref()?.pid.map(Self)
    }
}

/// Who holds the client's end of a connection.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub actor: Arc<Actor>,
    /// A local process that runs rosmon's own executable.
    pub is_rosmon: bool,
}

impl Caller {
    pub fn pid(&self) -> Option<Pid> {
        Pid::of(&self.actor)
    }
}
