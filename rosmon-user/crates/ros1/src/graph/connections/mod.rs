//! The table of the connections being followed.

pub mod ends;
pub mod entry;
mod lifecycle;

use std::collections::{BTreeSet, VecDeque};
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use rosmon_event::{Caller, EventKind, Name, Scope};
use rosmon_net::{Flow, Side};
use slab::Slab;

use self::entry::{Entry, Purpose};
use super::calls::tracked::OwnedCall;
use super::emitter::Emitter;
use super::link_id::LinkId;
use super::registry::departures::Activity;
use super::requests::Request;
use super::topics::link::Link;

/// The kernel's table of modes has room for both directions of this many.
const MAX_CONNECTIONS: usize = 16_384;

#[derive(Default)]
pub struct Connections {
    entries: Slab<(LinkId, Entry)>,
    last_serial: u64,
    by_flow: HashMap<Flow, (LinkId, Side)>,
    by_opening: HashMap<(u32, u32), LinkId>,
    /// Among these are all that await the master's reply.
    asking: BTreeSet<LinkId>,
    /// Their readers have yet to be told.
    closed: VecDeque<(LinkId, Box<Entry>)>,
    /// A connection has found no room, and that has yet to be reported.
    has_refused: bool,
}

impl Connections {
    pub fn find(&self, flow: &Flow) -> Option<(LinkId, Side)> {
        self.by_flow.get(flow).copied()
    }

    /// `None` once it has closed.
    pub fn get(&self, id: LinkId) -> Option<&Entry> {
        let (own, entry) = self.entries.get(id.slot)?;
        (*own == id).then_some(entry)
    }

    pub fn get_mut(&mut self, id: LinkId) -> Option<&mut Entry> {
        let (own, entry) = self.entries.get_mut(id.slot)?;
        (*own == id).then_some(entry)
    }

    pub fn link(&self, id: LinkId) -> Option<&Link> {
        self.get(id)?.link()
    }

    pub fn link_mut(&mut self, id: LinkId) -> Option<&mut Link> {
        self.get_mut(id)?.link_mut()
    }

    pub fn insert(&mut self, entry: Entry, emitter: &mut Emitter<'_>) -> Option<LinkId> {
        if self.entries.len() >= MAX_CONNECTIONS {
            self.make_room(emitter);
        }
        if self.entries.len() >= MAX_CONNECTIONS {
            emitter.request(Request::Forget(entry.flow));
            self.has_refused = true;
            return None;
        }
        self.last_serial += 1;
        let id = LinkId {
            slot: self.entries.vacant_key(),
            serial: self.last_serial,
        };
        self.by_flow.insert(entry.flow, (id, Side::Client));
        (self.by_flow).insert(entry.flow.reversed(), (id, Side::Server));
        self.by_opening.extend(entry.opening.map(|it| (it, id)));
        self.entries.insert((id, entry));
        Some(id)
    }

    /// Closes the stalest connections that are not watched links.
    fn make_room(&mut self, emitter: &mut Emitter<'_>) {
        let spare = self.iter().filter(|(_, entry)| entry.link().is_none());
        let spare = spare.map(|(id, entry)| (entry.ends.is_some(), entry.last_active, id));
        let mut spare: Vec<_> = spare.collect();
        spare.sort_unstable();
        let mut has_lost_link = false;
        for (.., id) in spare.into_iter().take(MAX_CONNECTIONS / 8) {
            has_lost_link |= self[id].ends.take().is_some();
            self.close(id, emitter);
        }
        if has_lost_link {
            let reason = format!("more than {MAX_CONNECTIONS} links are open");
            emitter.report_missed(Scope::Kind(EventKind::Disconnect), reason);
        }
    }

    /// Takes it out of the table at once. Its reader learns of that through `next_closed`.
    pub fn close(&mut self, id: LinkId, emitter: &mut Emitter<'_>) {
        if self.get(id).is_none() {
            return;
        }
        let (_, entry) = self.entries.remove(id.slot);
        self.asking.remove(&id);
        self.by_flow.remove(&entry.flow);
        self.by_flow.remove(&entry.flow.reversed());
        entry.opening.and_then(|it| self.by_opening.remove(&it));
        emitter.request(Request::Forget(entry.flow));
        self.closed.push_back((id, Box::new(entry)));
    }

    #[inline]
    pub fn next_closed(&mut self) -> Option<(LinkId, Box<Entry>)> {
        self.closed.pop_front()
    }

    /// Why calls may have gone unread, if a connection has just found no room.
    #[inline]
    pub fn take_refusal(&mut self) -> Option<String> {
        let reason = || format!("more than {MAX_CONNECTIONS} links are watched");
        std::mem::take(&mut self.has_refused).then(reason)
    }

    pub fn note_asking(&mut self, id: LinkId) {
        self.asking.insert(id);
    }

    /// Takes out a call that the master has yet to answer, without a look at every connection.
    pub fn withdraw_call(
        &mut self,
        is_it: impl Fn(&OwnedCall) -> bool,
    ) -> Option<(OwnedCall, Caller)> {
        let mut found = None;
        self.asking.retain(|id| {
            let (_, entry) = &mut self.entries[id.slot];
            let Purpose::MasterCalls(channel) = &mut entry.purpose else {
                return false;
            };
            if found.is_none() {
                found = channel
                    .withdraw(&is_it)
                    .map(|it| (it, entry.caller.clone()));
            }
            channel.unanswered_calls().next().is_some()
        });
        found
    }

    pub fn iter(&self) -> impl Iterator<Item = (LinkId, &Entry)> {
        self.entries.iter().map(|(_, (id, entry))| (*id, entry))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (LinkId, &mut Entry)> {
        self.entries.iter_mut().map(|(_, (id, entry))| (*id, entry))
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.iter().filter_map(|(_, entry)| entry.link())
    }

    pub fn links_mut(&mut self) -> impl Iterator<Item = &mut Link> {
        self.iter_mut().filter_map(|(_, entry)| entry.link_mut())
    }

    /// The subscribers whose handshake is under way.
    pub fn connecting_subscribers(&self) -> impl Iterator<Item = Name> {
        self.iter().filter_map(|(_, entry)| match &entry.purpose {
            Purpose::Handshake(handshake) => handshake.subscriber(),
            _ => None,
        })
    }

    /// Whether one of these links is watched, and leads to that subscriber or, with none, to any.
    pub fn has_link(&self, among: impl Iterator<Item = LinkId>, to: Option<&Name>) -> bool {
        let mut links = among.filter_map(|id| self.link(id));
        links.any(|link| to.is_none_or(|subscriber| *subscriber == link.state.subscriber))
    }

    /// Of the busiest of these links.
    pub fn activity(&self, links: impl Iterator<Item = LinkId>) -> Activity {
        let activities = links.filter_map(|id| self.get(id)).map(Entry::activity);
        activities.max().unwrap_or(Activity::Closed)
    }

    pub fn stop_receiving(&mut self, subscriber: &Name, topic: &Name) {
        for link in self.links_mut().map(|link| &mut link.state) {
            link.is_received &= link.subscriber != *subscriber || link.topic != *topic;
        }
    }

    /// Packets of any of them may have been dropped.
    pub fn allow_for_loss(&mut self) {
        self.iter_mut()
            .for_each(|(_, entry)| entry.tcp.allow_for_loss());
    }
}

impl Index<LinkId> for Connections {
    type Output = Entry;

    fn index(&self, id: LinkId) -> &Entry {
        self.get(id).expect("the connection is open")
    }
}

impl IndexMut<LinkId> for Connections {
    fn index_mut(&mut self, id: LinkId) -> &mut Entry {
        self.get_mut(id).expect("the connection is open")
    }
}
