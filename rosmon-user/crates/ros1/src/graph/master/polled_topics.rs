//! What the polls of a remote master can't show: another host's publisher that comes and goes between two of them.
//!
//! The master tells a topic's subscribers of each new publisher, so a subscriber on this host makes up for that.

use std::collections::BTreeSet;

use rosmon_event::{Name, Scope};

use crate::api::Role;
use crate::graph::emitter::Emitter;
use crate::graph::registry::Registry;
use crate::graph::requests::Request;

/// The watched topics that have had subscribers on other hosts alone.
#[derive(Default)]
pub struct PolledTopics(BTreeSet<Name>);

impl PolledTopics {
    /// After each snapshot of a remote master.
    pub fn review(&mut self, registry: &Registry, emitter: &mut Emitter<'_>) {
        self.0.retain(|topic| emitter.watches(topic));
        for topic in registry.names_of(Role::Subscriber) {
            let mut subscribers = registry.live(Role::Subscriber, topic).peekable();
            if emitter.watches(topic)
                && subscribers.peek().is_some()
                && !subscribers.any(|node| registry.is_local(node))
                && self.0.insert(topic.clone())
            {
                let notice = format!("{}. Its rules will end blind", reason(topic));
                emitter.request(Request::Notice(notice));
            }
        }
    }

    /// The gaps come last, since an open one would stop the watchdogs on what is seen.
    pub fn finish(&self, emitter: &mut Emitter<'_>) {
        for topic in &self.0 {
            emitter.report_missed(Scope::Topic(topic.clone()), reason(topic));
        }
    }
}

fn reason(topic: &Name) -> String {
    format!(
        "a brief publisher of {topic} on another host would go unseen, because the master and \
         the subscribers are elsewhere too; subscribe to it from this host"
    )
}
