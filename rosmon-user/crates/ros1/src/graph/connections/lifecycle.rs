//! When a connection enters the table, and when it leaves other than by its own last packet.

use std::net::IpAddr;

use rosmon_common::flow::Mode;
use rosmon_event::{NameSet, Time};
use rosmon_net::{Connection, Flow, Segment};

use super::Connections;
use super::entry::{Entry, Purpose};
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::requests::{Request, SurveyedLink};

/// What watched links and services together may hold of unfinished messages.
const MAX_BUFFERED_MESSAGES: usize = 1 << 30;
/// The same of calls and handshakes, which anyone can send.
const MAX_BUFFERED_CALLS: usize = 128 << 20;

fn opening_of(first: &Segment<'_>) -> Option<(u32, u32)> {
    Some((first.sequence, first.acknowledged?))
}

impl Connections {
    /// Whether the same connection has been seen under other addresses.
    pub fn has_twin_of(&self, first: &Segment<'_>) -> bool {
        opening_of(first).is_some_and(|it| self.by_opening.contains_key(&it))
    }

    /// For a connection on which the client's `first` segment starts the conversation.
    pub fn open(
        &mut self,
        first: &Segment<'_>,
        purpose: Purpose,
        emitter: &mut Emitter<'_>,
    ) -> Option<LinkId> {
        let (flow, time) = (first.flow, emitter.now);
        match purpose {
            Purpose::Skipped => emitter.set_modes(flow, Mode::SKIP),
            Purpose::MasterCalls(_) | Purpose::NodeCalls(_) => emitter.set_modes(flow, Mode::FULL),
            _ => {}
        }
        if !matches!(purpose, Purpose::Skipped) {
            emitter.request(Request::Identify { flow, time });
        }
        let entry = Entry {
            opening: opening_of(first).filter(|_| !self.has_twin_of(first)),
            tcp: Connection::opened_by(first),
            ..Entry::joined(flow, purpose, time)
        };
        self.insert(entry, emitter)
    }

    /// A fresh entry for a link that a survey found, unless it is followed well enough already.
    /// `flow` is from the publisher to the subscriber.
    pub fn take_over(
        &mut self,
        flow: Flow,
        found: &SurveyedLink,
        is_watched: bool,
        emitter: &mut Emitter<'_>,
    ) -> Option<LinkId> {
        let mut fresh = Entry::joined(flow.reversed(), Purpose::Skipped, emitter.now);
        if let Some((id, _)) = self.find(&flow) {
            let entry = &mut self[id];
            match &entry.purpose {
                // Its header is still to come, and will be seen.
                _ if found.is_unaccepted && entry.awaits_answer() => return None,
                // Its publisher's header was taken for a subscriber's.
                Purpose::Handshake(_) | Purpose::Skipped if entry.flow == flow => {}
                // Its publisher's header was lost, or it was taken for something else.
                Purpose::Handshake(_) if is_watched => {}
                Purpose::Skipped if is_watched && !entry.caller.is_rosmon => {}
                Purpose::Service(link) if link.is_unidentified() => {}
                _ => return None,
            }
            fresh.ends = entry.ends.take();
            self.close(id, emitter);
        }
        self.insert(fresh, emitter)
    }

    /// Leaves its packets in the kernel from now on.
    pub fn skip(&mut self, id: LinkId, emitter: &mut Emitter<'_>) {
        let entry = &mut self[id];
        entry.purpose = Purpose::Skipped;
        emitter.set_modes(entry.flow, Mode::SKIP);
    }

    fn close_where(&mut self, is_it: impl Fn(&Entry) -> bool, emitter: &mut Emitter<'_>) {
        let ids = self
            .iter()
            .filter(|(_, entry)| is_it(entry))
            .map(|(id, _)| id);
        for id in ids.collect::<Vec<_>>() {
            self.close(id, emitter);
        }
    }

    /// Closes the links of this host that were not among its `sockets` at `since`. A link whose last
    /// packets were lost would else cover its topic for ever.
    pub fn close_vanished(
        &mut self,
        sockets: &NameSet<Flow>,
        since: Time,
        is_local: impl Fn(IpAddr) -> bool,
        emitter: &mut Emitter<'_>,
    ) {
        let has_vanished = |entry: &Entry| {
            let ends = [entry.flow, entry.flow.reversed()];
            entry.link_names().is_some()
                && !entry.is_udp()
                && entry.last_active < since
                && ends.iter().any(|end| is_local(end.source.ip()))
                && !ends.iter().any(|end| sockets.contains(end))
        };
        self.close_where(has_vanished, emitter);
    }

    pub fn close_skipped_to(&mut self, port: u16, emitter: &mut Emitter<'_>) {
        let is_it = |entry: &Entry| {
            matches!(entry.purpose, Purpose::Skipped) && entry.flow.destination.port() == port
        };
        self.close_where(is_it, emitter);
    }

    /// For a graph that is no longer watched. Its links go on, so none gives a `disconnect`.
    pub fn close_links(&mut self, emitter: &mut Emitter<'_>) {
        let mut links = Vec::new();
        for (id, entry) in self.iter_mut() {
            if entry.ends.take().is_some() || carries_messages(entry) {
                links.push(id);
            }
        }
        links.into_iter().for_each(|id| self.close(id, emitter));
    }

    /// The fullest connections, without which the rest are within the limits on unfinished input.
    /// Each comes with the cause to report.
    pub fn overfull(&self) -> Vec<(LinkId, String)> {
        let mut overfull = Vec::new();
        for (of_messages, limit) in [(true, MAX_BUFFERED_MESSAGES), (false, MAX_BUFFERED_CALLS)] {
            let among = || {
                self.iter()
                    .filter(|(_, it)| carries_messages(it) == of_messages)
            };
            let mut total: usize = among().map(|(_, it)| it.buffered()).sum();
            if total <= limit {
                continue;
            }
            let mut sizes: Vec<_> = among().map(|(id, it)| (it.buffered(), id)).collect();
            sizes.sort_unstable();
            while total > limit
                && let Some((bytes, id)) = sizes.pop()
            {
                total -= bytes;
                let cause = format!("unfinished input is past the limit of {} MiB", limit >> 20);
                overfull.push((id, cause));
            }
        }
        overfull
    }
}

fn carries_messages(entry: &Entry) -> bool {
    matches!(entry.purpose, Purpose::Link(_) | Purpose::Service(_))
}
