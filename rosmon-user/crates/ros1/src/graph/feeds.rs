//! A feed is one publisher's traffic on one watched topic, over all its links.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Actor, Demand, GapId, Name, NameMap, Time};
use slab::Slab;

use super::copies::Copies;
use super::sending::HeldMessage;
use super::taps::TapId;

/// How long a node's sends are set apart from those of the node that took its name.
const SUPERSEDED_FOR: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeedId(usize);

pub struct Feed {
    pub node: Name,
    pub topic: Name,
    pub actor: Arc<Actor>,
    pub copies: Copies<HeldMessage>,
    /// Open while the order of its messages is in doubt.
    pub order_gap: Option<GapId>,
    /// Open while it has links, if the master did not list it when they were found.
    pub registration_gaps: Vec<GapId>,
    pub superseded_until: Option<Time>,
    /// Properties that are about to start want its value.
    pub keeps_latest: bool,
    /// When that message came, its length, and what was copied of it.
    pub latest: Option<(Time, u32, Vec<u8>)>,
}

#[derive(Default)]
pub struct Feeds {
    feeds: Slab<Feed>,
    /// By node, then topic: those of each name's present owner.
    current: NameMap<Name, NameMap<Name, FeedId>>,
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

    /// On one topic, or on all.
    pub fn links_of(&self, node: &Name, topic: Option<&Name>) -> impl Iterator<Item = TapId> {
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
