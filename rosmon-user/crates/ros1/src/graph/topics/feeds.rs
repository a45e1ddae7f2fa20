//! The feeds of all publishers.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Demand, Name, NameMap, Time};
use slab::Slab;

use super::copies::Copies;
use super::feed::Feed;
use crate::graph::link_id::LinkId;

/// How long a node's sends are set apart from those of the node that took its name.
const SUPERSEDED_FOR: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeedId(usize);

#[derive(Default)]
pub struct Feeds {
    feeds: Slab<Feed>,
    /// By node, then topic: those of each name's present owner.
    current: NameMap<Name, NameMap<Name, FeedId>>,
    /// Of the properties that are about to start.
    newcomers: Option<Demand>,
}

fn wants_value(demand: Option<&Demand>, topic: &Name) -> bool {
    demand
        .and_then(|it| it.for_topic(topic))
        .is_some_and(|it| it.latched_value)
}

impl Feeds {
    pub fn open(&mut self, node: &Name, topic: &Name) -> FeedId {
        let of_node = self.current.entry(node.clone()).or_default();
        *of_node.entry(topic.clone()).or_insert_with(|| {
            let (node, topic, copies) = (node.clone(), topic.clone(), Copies::default());
            let keeps_latest = wants_value(self.newcomers.as_ref(), &topic);
            FeedId(self.feeds.insert(Feed {
                node,
                topic,
                actor: Arc::default(),
                copies,
                order_gap: None,
                registration_gaps: Vec::new(),
                superseded_until: None,
                keeps_latest,
                latest: None,
            }))
        })
    }

    /// A feed stands from a publication's first link until both it and its links have ended.
    pub fn find(&self, node: &Name, topic: &Name) -> Option<FeedId> {
        self.current.get(node)?.get(topic).copied()
    }

    /// Of each feed whose value these newcomers want, later feeds included.
    pub fn keep_latest(&mut self, newcomers: Option<Demand>) {
        for (_, feed) in &mut self.feeds {
            (feed.keeps_latest, feed.latest) = (wants_value(newcomers.as_ref(), &feed.topic), None);
        }
        self.newcomers = newcomers;
    }

    pub fn is_watched_by_newcomers(&self, topic: &Name) -> bool {
        (self.newcomers.as_ref()).is_some_and(|it| it.for_topic(topic).is_some())
    }

    /// Its definition and its latched value are then sought, even on links that are known.
    pub fn is_read_by_newcomers(&self, topic: &Name) -> bool {
        let demand = self.newcomers.as_ref().and_then(|it| it.for_topic(topic));
        demand.is_some_and(|it| it.needs_definition())
    }

    /// On one topic, or on all.
    pub fn links_of(&self, node: &Name, topic: Option<&Name>) -> impl Iterator<Item = LinkId> {
        let feeds = self.current.get(node).into_iter().flatten();
        let wanted = feeds.filter(move |(name, _)| topic.is_none_or(|topic| topic == *name));
        wanted.flat_map(|(_, &id)| self[id].copies.links())
    }

    pub fn supersede(&mut self, node: &Name, now: Time) {
        for id in self
            .current
            .remove(node)
            .into_iter()
            .flat_map(NameMap::into_values)
        {
            self[id].superseded_until = Some(now + SUPERSEDED_FOR);
        }
    }

    /// Drops the feeds that have no link and no live publisher.
    pub fn retain_live(&mut self, mut is_published: impl FnMut(&Name, &Name) -> bool) {
        self.feeds.retain(|_, feed| {
            let is_current = feed.superseded_until.is_none();
            let stays = feed.copies.links().next().is_some()
                || (is_current && is_published(&feed.node, &feed.topic));
            if let Some(of_node) = self
                .current
                .get_mut(&feed.node)
                .filter(|_| is_current && !stays)
            {
                of_node.remove(&feed.topic);
            }
            stays
        });
        self.current.retain(|_, of_node| !of_node.is_empty());
    }
}

impl Index<FeedId> for Feeds {
    type Output = Feed;

    fn index(&self, id: FeedId) -> &Feed {
        &self.feeds[id.0]
    }
}

impl IndexMut<FeedId> for Feeds {
    fn index_mut(&mut self, id: FeedId) -> &mut Feed {
        &mut self.feeds[id.0]
    }
}
