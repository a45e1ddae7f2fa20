//! Whether a capture shows every publisher of a watched topic.
//!
//! One whose packets took another interface leaves no trace but this: the master lists it to each
//! subscriber, in its reply to `registerSubscriber` and in `publisherUpdate`.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{GapId, Name, NameSet, Scope, Time};

use crate::api::{Change, MasterCall, NodeCall, Role, uris};
use crate::graph::emitter::Emitter;
use crate::xmlrpc::Reply;

/// By then a listed publisher has registered or served a link, if the capture shows it at all.
const GRACE: Duration = Duration::from_millis(100);
/// Of topics, and of one topic's publishers.
const MAX_KEPT: usize = 1 << 16;

#[derive(Default)]
pub struct PublisherLists {
    topics: BTreeMap<Name, Publishers>,
    /// The topics whose lists are to be compared, and from when.
    changed: BTreeMap<Name, Time>,
}

#[derive(Default)]
struct Publishers {
    /// The API URIs in the master's latest list.
    listed: Option<Vec<String>>,
    registered: NameSet<String>,
    /// Known only from their links, which do not tell their URIs.
    older: usize,
    has_link: bool,
    gap: Option<GapId>,
}

impl PublisherLists {
    /// `None` for a topic that is not watched.
    fn change(&mut self, topic: &Name, emitter: &Emitter<'_>) -> Option<&mut Publishers> {
        let has_room = self.topics.len() < MAX_KEPT || self.topics.contains_key(topic);
        (has_room && emitter.watches(topic)).then(|| {
            (self.changed.entry(topic.clone())).or_insert(emitter.now + GRACE);
            self.topics.entry(topic.clone()).or_default()
        })
    }

    pub fn note_reply(&mut self, call: &MasterCall, reply: &Reply, emitter: &Emitter<'_>) {
        if let Change::Register {
            role: Role::Subscriber,
            key,
            ..
        } = &call.change
            && let Some(apis) = uris(&reply.value)
        {
            self.note_list(key, apis, emitter);
        }
    }

    pub fn note_update(&mut self, call: &NodeCall, emitter: &Emitter<'_>) {
        if let Some((topic, apis)) = call.target.as_ref().zip(call.publishers.clone()) {
            self.note_list(topic, apis, emitter);
        }
    }

    fn note_list(&mut self, topic: &Name, apis: Vec<String>, emitter: &Emitter<'_>) {
        // Each list has its own grace.
        self.changed.remove(topic);
        if let Some(publishers) = self.change(topic, emitter) {
            publishers.listed = Some(apis);
        }
    }

    pub fn note_registration(&mut self, topic: &Name, api: &str, emitter: &Emitter<'_>) {
        if let Some(publishers) = self
            .change(topic, emitter)
            .filter(|it| it.registered.len() < MAX_KEPT)
        {
            publishers.registered.insert(api.to_owned());
        }
    }

    /// `is_first_sign` if the capture has shown nothing else of the link's publisher.
    pub fn note_link(&mut self, topic: &Name, is_first_sign: bool, emitter: &Emitter<'_>) {
        if let Some(publishers) = self.change(topic, emitter) {
            publishers.older += usize::from(is_first_sign);
            publishers.has_link = true;
        }
    }

    /// Opens and closes the gaps of the topics that are due by `time`.
    pub fn review(&mut self, time: Time, emitter: &mut Emitter<'_>) {
        for (topic, _) in self.changed.extract_if(.., |_, due| *due <= time) {
            let Some(publishers) = self.topics.get_mut(&topic) else {
                continue;
            };
            let listed = publishers.listed.iter().flatten();
            let unknown = listed.filter(|api| !publishers.registered.contains(*api));
            if unknown.count() <= publishers.older {
                (publishers.gap.take()).inspect(|&gap| emitter.close_gap(gap, true));
            } else if publishers.gap.is_none() {
                let reason = format!(
                    "the master lists a publisher of {topic} that the capture does not show; capture with -i any"
                );
                publishers.gap = Some(emitter.open_gap(Scope::Topic(topic), reason));
            }
        }
    }

    pub fn finish(&self, emitter: &mut Emitter<'_>) {
        for (topic, publishers) in &self.topics {
            if publishers.has_link && publishers.listed.is_none() {
                let reason = format!(
                    "the capture lacks the master's list of the publishers of {topic}, so there may be \
                     others; capture with -i any before the nodes start"
                );
                emitter.report_missed(Scope::Topic(topic.clone()), reason);
            }
        }
    }
}
