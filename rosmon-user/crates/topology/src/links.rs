//! The open links, found from either end.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Event, Key, Name, Origin};

use super::limits::{entry_within_limit, first_name, text_detail};

/// One end, the topic, and the other end.
pub type Ends = (Name, Name, Name);

#[derive(Default)]
pub struct Links<L> {
    by_publisher: BTreeMap<Ends, Link<L>>,
    by_subscriber: BTreeSet<Ends>,
}

#[derive(Default)]
struct Link<L> {
    /// A node that takes another's name connects before the earlier one has disconnected.
    connections: u32,
    /// Its packets can't be seen, so no event will say that it has closed.
    is_hidden: bool,
    data: L,
}

/// Of a `connect` or a `disconnect`.
pub fn link_publisher(event: &Event<'_>) -> Option<Name> {
    text_detail(event, Key::Publisher).map(|name| Name::new(&name))
}

fn reversed((one, topic, other): Ends) -> Ends {
    (other, topic, one)
}

impl<L: Default> Links<L> {
    /// `ends` starts with the publisher. `None` if there is no room for it.
    pub(super) fn open(&mut self, ends: Ends, event: &Event<'_>) -> Option<&mut L> {
        let link = entry_within_limit(&mut self.by_publisher, ends.clone())?;
        link.connections = match event.origin {
            Origin::Seen => link.connections.saturating_add(1),
            Origin::Initial | Origin::Recap => link.connections.max(1),
        };
        link.is_hidden = text_detail(event, Key::Hidden).is_some();
        self.by_subscriber.insert(reversed(ends));
        Some(&mut link.data)
    }

    pub(super) fn close(&mut self, ends: Ends) {
        match self.by_publisher.get_mut(&ends) {
            Some(link) if link.connections > 1 => link.connections -= 1,
            _ => self.remove(ends),
        }
    }

    /// A publication's links, by subscriber.
    pub fn of<'a>(
        &'a self,
        publisher: &Name,
        topic: &Name,
    ) -> impl Iterator<Item = (&'a Name, &'a L)> {
        let onwards = self
            .by_publisher
            .range((publisher.clone(), topic.clone(), first_name())..);
        onwards.map_while(move |((from, on, to), link)| {
            (from == publisher && on == topic).then_some((to, &link.data))
        })
    }

    /// Each with its publisher, topic and subscriber.
    pub fn iter(&self) -> impl Iterator<Item = (&Ends, &L)> {
        self.by_publisher.iter().map(|(ends, it)| (ends, &it.data))
    }

    pub fn has(&self, publisher: &Name, topic: &Name, subscriber: &Name) -> bool {
        self.by_publisher
            .contains_key(&(publisher.clone(), topic.clone(), subscriber.clone()))
    }

    pub(super) fn remove_hidden_from(&mut self, publisher: &Name, topic: &Name) {
        let ends = self
            .of(publisher, topic)
            .map(|(to, _)| (publisher.clone(), topic.clone(), to.clone()));
        self.remove_hidden(ends.collect());
    }

    pub(super) fn remove_hidden_to(&mut self, subscriber: &Name, topic: &Name) {
        let onwards = self
            .by_subscriber
            .range((subscriber.clone(), topic.clone(), first_name())..);
        let own = onwards.take_while(|(to, on, _)| to == subscriber && on == topic);
        self.remove_hidden(own.cloned().map(reversed).collect());
    }

    fn remove_hidden(&mut self, among: Vec<Ends>) {
        for ends in among {
            if self.by_publisher[&ends].is_hidden {
                self.remove(ends);
            }
        }
    }

    fn remove(&mut self, ends: Ends) {
        self.by_publisher.remove(&ends);
        self.by_subscriber.remove(&reversed(ends));
    }
}
