//! The open links, found from either end.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Event, Key, Name, Origin, Value};

use super::{Holding, admit, first_name, text};

/// One end, the topic, and the other end.
type Ends = (Name, Name, Name);

#[derive(Default)]
pub struct Links {
    by_publisher: BTreeMap<Ends, Link>,
    by_subscriber: BTreeSet<Ends>,
}

#[derive(Default)]
pub struct Link {
    /// A node that takes another's name connects before the earlier one has hung up.
    connections: u32,
    pub transport: Option<String>,
    /// Why its messages can't be seen.
    pub hidden: Option<String>,
    /// `None` if its topic was not watched.
    pub is_defined: Option<bool>,
}

impl Link {
    fn is_shown(&self) -> bool {
        self.hidden.is_none() && self.is_defined.is_some()
    }
}

impl Links {
    /// False if there is no room for it.
    pub fn open(
        &mut self,
        publisher: Name,
        (subscriber, topic): Holding,
        event: &Event<'_>,
    ) -> bool {
        if event.detail(Key::Monitor) == Some(Value::Bool(true)) {
            return true;
        }
        let ends = (publisher.clone(), topic.clone(), subscriber.clone());
        let Some(link) = admit(&mut self.by_publisher, ends, Link::default()) else {
            return false;
        };
        *link = Link {
            connections: match event.origin {
                Origin::Seen => link.connections.saturating_add(1),
                Origin::Initial | Origin::Recap => link.connections.max(1),
            },
            transport: text(event, Key::Transport),
            hidden: text(event, Key::Hidden),
            is_defined: event
                .detail(Key::Defined)
                .map(|defined| defined == Value::Bool(true)),
        };
        self.by_subscriber.insert((subscriber, topic, publisher));
        true
    }

    pub fn close(&mut self, publisher: Name, (subscriber, topic): Holding) {
        let ends = (publisher, topic, subscriber);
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
    ) -> impl Iterator<Item = (&'a Name, &'a Link)> {
        let onwards = self
            .by_publisher
            .range((publisher.clone(), topic.clone(), first_name())..);
        onwards.map_while(move |((from, on, to), link)| {
            (from == publisher && on == topic).then_some((to, link))
        })
    }

    /// Each with its publisher, topic and subscriber.
    pub fn iter(&self) -> impl Iterator<Item = (&Ends, &Link)> {
        self.by_publisher.iter()
    }

    pub fn has(&self, publisher: &Name, topic: &Name, subscriber: &Name) -> bool {
        self.by_publisher
            .contains_key(&(publisher.clone(), topic.clone(), subscriber.clone()))
    }

    /// Whether some link shows this publication's messages.
    pub fn shows(&self, publisher: &Name, topic: &Name) -> bool {
        self.of(publisher, topic).any(|(_, link)| link.is_shown())
    }

    /// Nobody sees a hidden link close, so it goes with its publication...
    pub fn forget_hidden_from(&mut self, publisher: &Name, topic: &Name) {
        let ends = self
            .of(publisher, topic)
            .map(|(to, _)| (publisher.clone(), topic.clone(), to.clone()));
        self.forget_hidden(ends.collect());
    }

    /// ...or with its subscription.
    pub fn forget_hidden_to(&mut self, subscriber: &Name, topic: &Name) {
        let onwards = self
            .by_subscriber
            .range((subscriber.clone(), topic.clone(), first_name())..);
        let ends = onwards.map_while(|(to, on, from)| {
            (to == subscriber && on == topic).then(|| (from.clone(), on.clone(), to.clone()))
        });
        self.forget_hidden(ends.collect());
    }

    fn forget_hidden(&mut self, among: Vec<Ends>) {
        for ends in among {
            if self.by_publisher[&ends].hidden.is_some() {
                self.remove(ends);
            }
        }
    }

    fn remove(&mut self, ends: Ends) {
        self.by_publisher.remove(&ends);
        let (publisher, topic, subscriber) = ends;
        self.by_subscriber.remove(&(subscriber, topic, publisher));
    }
}
