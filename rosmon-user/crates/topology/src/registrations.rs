//! The publications, the subscriptions or the services of a graph, found by node or by subject.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{EventKind, Name};

use super::limits::{entry_within_limit, first_name};

/// What a node is registered as, for a topic or a service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Publisher,
    Subscriber,
    Server,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Publisher, Self::Subscriber, Self::Server];

    pub fn begun_by(kind: EventKind) -> Option<Self> {
        match kind {
            EventKind::Publish => Some(Self::Publisher),
            EventKind::Subscribe => Some(Self::Subscriber),
            EventKind::Advertise => Some(Self::Server),
            _ => None,
        }
    }

    pub fn ended_by(kind: EventKind) -> Option<Self> {
        match kind {
            EventKind::Unpublish => Some(Self::Publisher),
            EventKind::Unsubscribe => Some(Self::Subscriber),
            EventKind::Unadvertise => Some(Self::Server),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Registration<R> {
    /// An event announced it. Otherwise it was inferred from traffic.
    pub is_announced: bool,
    pub data: R,
}

#[derive(Default)]
pub struct Registrations<R> {
    by_node: BTreeMap<(Name, Name), Registration<R>>,
    by_subject: BTreeSet<(Name, Name)>,
}

impl<R: Default> Registrations<R> {
    /// Adds it if it is new. `None` if there is no room for it.
    pub(super) fn entry(&mut self, node: &Name, subject: &Name) -> Option<&mut Registration<R>> {
        let entry = entry_within_limit(&mut self.by_node, (node.clone(), subject.clone()))?;
        self.by_subject.insert((subject.clone(), node.clone()));
        Some(entry)
    }

    pub(super) fn get_mut(&mut self, node: &Name, subject: &Name) -> Option<&mut Registration<R>> {
        self.by_node.get_mut(&(node.clone(), subject.clone()))
    }

    pub(super) fn remove(&mut self, node: &Name, subject: &Name) -> Option<R> {
        self.by_subject.remove(&(subject.clone(), node.clone()));
        let removed = self.by_node.remove(&(node.clone(), subject.clone()));
        removed.map(|it| it.data)
    }

    pub(super) fn data_mut(&mut self) -> impl Iterator<Item = &mut R> {
        self.by_node.values_mut().map(|it| &mut it.data)
    }

    pub(super) fn subjects_of(&self, node: &Name) -> Vec<Name> {
        let onwards = self.by_node.range((node.clone(), first_name())..);
        let own = onwards.take_while(|((own, _), _)| own == node);
        own.map(|((_, subject), _)| subject.clone()).collect()
    }

    pub fn nodes_on(&self, subject: &Name) -> impl Iterator<Item = &Name> {
        let onwards = self.by_subject.range((subject.clone(), first_name())..);
        onwards.map_while(move |(own, node)| (own == subject).then_some(node))
    }

    /// Each node with a subject, sorted in that order.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name, &R)> {
        (self.by_node.iter()).map(|((node, subject), it)| (node, subject, &it.data))
    }
}
