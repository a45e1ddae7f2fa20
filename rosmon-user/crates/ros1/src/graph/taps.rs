//! The table of the connections being followed.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use rosmon_common::opening::{self, Opening};
use rosmon_event::Caller;
use rosmon_event::{Name, Time};
use rosmon_net::{Connection, Flow, Segment, Side};
use slab::Slab;

use super::ServiceLink;
use super::calls::CallChannel;
use super::connections::Ends;
use super::handshake::Handshake;
use super::link::Link;
use super::master_calls::OwnedCall;
use super::node_calls::NodeChannel;
use super::registry::Activity;

/// The kernel's table of modes has room for both directions of this many.
pub const MAX_TAPS: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TapId(pub usize);

/// One connection.
pub struct Tap {
    /// From the client to the server.
    pub flow: Flow,
    /// The first segment's sequence and acknowledgement numbers, which NAT leaves alone.
    pub opening: Option<(u32, u32)>,
    pub connection: Connection,
    pub last_active: Time,
    /// Known from the second packet on.
    pub caller: Caller,
    pub purpose: Purpose,
    /// Of a link whose `connect` has been given, and its `disconnect` not yet.
    pub ends: Option<Box<Ends>>,
}

pub enum Purpose {
    MasterCalls(Box<CallChannel<OwnedCall>>),
    NodeCalls(Box<NodeChannel>),
    Handshake(Box<Handshake>),
    Link(Box<Link>),
    Service(Box<ServiceLink>),
    /// Kept only to take its modes out of the kernel when it closes.
    Skipped,
}

#[derive(Default)]
pub struct Taps {
    taps: Slab<Tap>,
    by_flow: HashMap<Flow, (TapId, Side)>,
    by_opening: HashMap<(u32, u32), TapId>,
    /// Among these are all that await the master's reply.
    asking: BTreeSet<usize>,
}

impl Taps {
    pub fn find(&self, flow: &Flow) -> Option<(TapId, Side)> {
        self.by_flow.get(flow).copied()
    }

    /// Whether the same connection has been seen under other addresses.
    pub fn has_opening(&self, opening: (u32, u32)) -> bool {
        self.by_opening.contains_key(&opening)
    }

    pub fn is_full(&self) -> bool {
        self.taps.len() >= MAX_TAPS
    }

    pub fn insert(&mut self, tap: Tap) -> TapId {
        let (flow, opening) = (tap.flow, tap.opening);
        let id = TapId(self.taps.insert(tap));
        self.by_flow.insert(flow, (id, Side::Client));
        self.by_flow.insert(flow.reversed(), (id, Side::Server));
        self.by_opening.extend(opening.map(|opening| (opening, id)));
        id
    }

    pub fn remove(&mut self, id: TapId) -> Tap {
        let tap = self.taps.remove(id.0);
        self.asking.remove(&id.0);
        self.by_flow.remove(&tap.flow);
        self.by_flow.remove(&tap.flow.reversed());
        tap.opening
            .and_then(|opening| self.by_opening.remove(&opening));
        tap
    }

    pub fn note_asking(&mut self, id: TapId) {
        self.asking.insert(id.0);
    }

    /// Takes out a call that the master has yet to answer, without a look at every connection.
    pub fn withdraw_call(
        &mut self,
        is_it: impl Fn(&OwnedCall) -> bool,
    ) -> Option<(OwnedCall, Caller)> {
        let mut found = None;
        self.asking.retain(|&index| {
            let tap = &mut self.taps[index];
            let Purpose::MasterCalls(channel) = &mut tap.purpose else {
                return false;
            };
            if found.is_none() {
                found = channel.withdraw(&is_it).map(|it| (it, tap.caller.clone()));
            }
            channel.unanswered_calls().next().is_some()
        });
        found
    }

    pub fn iter(&self) -> impl Iterator<Item = (TapId, &Tap)> {
        self.taps.iter().map(|(index, tap)| (TapId(index), tap))
    }

    /// The subscribers whose handshake is under way.
    pub fn greeting(&self) -> impl Iterator<Item = Name> {
        self.taps.iter().filter_map(|(_, tap)| match &tap.purpose {
            Purpose::Handshake(handshake) => handshake.subscriber(),
            _ => None,
        })
    }

    pub fn links_mut(&mut self) -> impl Iterator<Item = &mut Link> {
        self.taps.iter_mut().filter_map(|(_, tap)| tap.link_mut())
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.taps.iter().filter_map(|(_, tap)| tap.link())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Tap> {
        self.taps.iter_mut().map(|(_, tap)| tap)
    }

    pub fn set_adrift(&mut self) {
        self.taps
            .iter_mut()
            .for_each(|(_, tap)| tap.connection.set_adrift());
    }

    /// Of the busiest of these links.
    pub fn activity(&self, links: impl Iterator<Item = TapId>) -> Activity {
        links
            .map(|id| self[id].activity())
            .max()
            .unwrap_or(Activity::Closed)
    }
}

impl Tap {
    /// For a connection whose opening was not seen.
    pub fn joined(flow: Flow, purpose: Purpose, now: Time) -> Self {
        Self {
            flow,
            opening: None,
            connection: Connection::default(),
            last_active: now,
            caller: Caller::default(),
            purpose,
            ends: None,
        }
    }

    /// Whether the client's segment opens a new connection on the ports of a handshake that
    /// vanished unanswered. In a flood the filter forgets such a one, and so passes no SYN.
    pub fn is_supplanted_by(&self, segment: &Segment<'_>) -> bool {
        self.awaits_answer()
            && (self.opening.zip(segment.acknowledged)).is_some_and(|((_, own), new)| own != new)
            && !matches!(opening::recognise(&segment.payload), Opening::Other)
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(&self.purpose, Purpose::Handshake(it) if it.is_unanswered())
    }

    pub fn link(&self) -> Option<&Link> {
        match &self.purpose {
            Purpose::Link(link) => Some(link),
            _ => None,
        }
    }

    pub fn link_mut(&mut self) -> Option<&mut Link> {
        match &mut self.purpose {
            Purpose::Link(link) => Some(link),
            _ => None,
        }
    }

    pub fn activity(&self) -> Activity {
        if self.connection.is_throttled() {
            Activity::Throttled
        } else if self.connection.is_backlogged()
            || self.link().is_some_and(Link::is_inside_message)
        {
            Activity::Backlogged
        } else {
            Activity::IdleSince(self.last_active)
        }
    }

    pub fn buffered(&self) -> usize {
        self.connection.buffered()
            + match &self.purpose {
                Purpose::MasterCalls(channel) => channel.buffered(),
                Purpose::NodeCalls(channel) => channel.calls.buffered(),
                Purpose::Handshake(handshake) => handshake.buffered(),
                Purpose::Link(link) => link.buffered(),
                Purpose::Service(link) => link.buffered(),
                Purpose::Skipped => 0,
            }
    }
}

impl Index<TapId> for Taps {
    type Output = Tap;

    fn index(&self, id: TapId) -> &Tap {
        &self.taps[id.0]
    }
}

impl IndexMut<TapId> for Taps {
    fn index_mut(&mut self, id: TapId) -> &mut Tap {
        &mut self.taps[id.0]
    }
}
