//! What waits, in its order of arrival, while a sample's node or definition has yet to be learnt.
//!
//! All writers wait together, so that no reply overtakes its call and no node leaves before its last message.

use std::collections::VecDeque;
use std::net::SocketAddrV4;
use std::time::Duration;

use rosmon_event::{Departure, GapId, Name, Origin, Time};

use super::assemblies::Sample;
use crate::rtps::{Guid, GuidPrefix, Number};

/// Discovery data follows a writer's first sample well within this.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 256 << 20;
const OVERHEAD: usize = 256;

/// Where a copy of a sample went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination {
    /// Either half may stand for any.
    pub reader: Guid,
    pub address: SocketAddrV4,
}

/// Each starts with the writer, endpoint or participant that it is about.
pub enum Item<'a> {
    Sample(Guid, Sample<'a>, Origin),
    Receipt(Guid, Number, Destination),
    /// With the cause.
    Missed(Guid, &'static str),
    /// The samples before the next one reached nobody.
    Break(Guid),
    /// These two enclose a sample that comes after later ones.
    LateStart(Guid),
    LateEnd,
    /// Of a quiet gap, after the samples that it waited for.
    GapEnd(GapId),
    EndpointGone(Guid),
    NodeGone(GuidPrefix, Name),
    /// `None` if it can't be told why.
    ParticipantGone(GuidPrefix, Option<Departure>),
}

impl Item<'_> {
    fn cost(&self) -> usize {
        match self {
            Self::Sample(_, sample, _) => OVERHEAD + sample.known.len(),
            _ => OVERHEAD,
        }
    }

    pub fn into_owned(self) -> Item<'static> {
        match self {
            Self::Sample(writer, sample, origin) => {
                Item::Sample(writer, sample.into_owned(), origin)
            }
            Self::Receipt(writer, number, to) => Item::Receipt(writer, number, to),
            Self::Missed(writer, cause) => Item::Missed(writer, cause),
            Self::Break(writer) => Item::Break(writer),
            Self::LateStart(writer) => Item::LateStart(writer),
            Self::LateEnd => Item::LateEnd,
            Self::GapEnd(gap) => Item::GapEnd(gap),
            Self::EndpointGone(endpoint) => Item::EndpointGone(endpoint),
            Self::NodeGone(participant, node) => Item::NodeGone(participant, node),
            Self::ParticipantGone(participant, why) => Item::ParticipantGone(participant, why),
        }
    }
}

#[derive(Default)]
pub struct Backlog {
    items: VecDeque<(Time, Item<'static>)>,
    cost: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn push(&mut self, item: Item<'_>, now: Time) {
        self.cost += item.cost();
        self.items.push_back((now, item.into_owned()));
    }

    /// The first item, and until when it may wait.
    pub fn first(&self) -> Option<(&Item<'static>, Time)> {
        let (since, item) = self.items.front()?;
        let wait = if self.cost > MAX_BYTES {
            Duration::ZERO
        } else {
            TIMEOUT
        };
        Some((item, *since + wait))
    }

    pub fn pop(&mut self) -> Option<Item<'static>> {
        let (_, item) = self.items.pop_front()?;
        self.cost -= item.cost();
        Some(item)
    }

    /// The latest sample of this writer that waits.
    pub fn latest_of(&self, writer: Guid) -> Option<&Sample<'static>> {
        self.items.iter().rev().find_map(|(_, item)| match item {
            Item::Sample(own, sample, _) if *own == writer => Some(sample),
            _ => None,
        })
    }
}
