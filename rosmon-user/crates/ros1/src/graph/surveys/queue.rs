//! What the next survey is to look for.

use std::collections::BTreeSet;

use rosmon_event::{EventKind, Name, NameSet};

use crate::graph::emitter::Emitter;

#[derive(Default)]
pub struct SurveyQueue {
    pub(super) topics: BTreeSet<Name>,
    /// Topics whose messages do not fit the definition that was found for them.
    pub(super) doubted: NameSet<Name>,
    /// Topics whose links fell silent just as they were taken up.
    pub(super) quiet: NameSet<Name>,
    /// Every wanted topic, and the publishers that the master does not list.
    pub(super) is_full: bool,
}

impl SurveyQueue {
    pub fn want(&mut self, topic: Name) {
        self.topics.insert(topic);
    }

    /// For the links whose handshakes may have gone unseen, if any link matters.
    pub fn want_all(&mut self, emitter: &Emitter<'_>) {
        use EventKind::{Connect, Disconnect, Receive, Send};
        let mut kinds = [Send, Receive, Connect, Disconnect].into_iter();
        self.is_full |= kinds.any(|kind| emitter.demand.wants(kind));
    }

    pub fn doubt_definition(&mut self, topic: &Name) {
        self.doubted.insert(topic.clone());
        self.want(topic.clone());
    }

    pub(super) fn ask_for_value(&mut self, topic: Name) {
        self.quiet.insert(topic.clone());
        // Its publisher may be one that the master does not list.
        self.is_full = true;
        self.want(topic);
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_full && self.topics.is_empty()
    }
}
