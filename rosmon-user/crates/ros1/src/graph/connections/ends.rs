//! Who is at the two ends of a link.

use std::sync::Arc;

use rosmon_event::{Actor, Name, Time, Transport};

#[derive(Clone)]
pub struct LinkEnds {
    pub publisher: Name,
    pub topic: Name,
    pub subscriber: Name,
    pub transport: Transport,
    /// Of the subscriber.
    pub actor: Arc<Actor>,
    /// Since when it has been excused as another rosmon's handshake.
    pub monitor_since: Option<Time>,
}

impl LinkEnds {
    pub fn names(&self) -> (&Name, &Name, &Name) {
        (&self.publisher, &self.topic, &self.subscriber)
    }
}
