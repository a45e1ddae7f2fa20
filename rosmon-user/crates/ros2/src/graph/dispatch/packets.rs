//! From a datagram to the part that reads each of its submessages.

use rosmon_event::Origin;

use super::Graph;
use crate::graph::assemblies::{Sample, Whole};
use crate::graph::backlog::{Destination, Item};
use crate::graph::coverage::BYPASSED;
use crate::graph::params::Params;
use crate::graph::participants::Participant;
use crate::rtps::ip::Datagram;
use crate::rtps::names::Channel;
use crate::rtps::{Body, Content, Data, EntityId, Guid, GuidPrefix, Message, Submessage};

impl Graph<'_> {
    pub(super) fn take_datagram(&mut self, datagram: &Datagram<'_>) {
        let Some(mut message) = Message::parse(&datagram.known, datagram.length) else {
            return;
        };
        let (source, address) = (message.source, datagram.destination);
        if self.is_live && source == self.settings.own_prefix {
            return;
        }
        if let Some(participant) = self.participants.all.get_mut(&source) {
            participant.heard = self.emitter.now;
            if std::mem::take(&mut participant.has_lapsed) {
                self.endpoints.set_lapsed(source, false);
            }
            participant.may_have_left &= self.overflow.is_open();
        }
        let is_for_own = self.own.as_ref().is_some_and(|own| {
            own.port == address.port()
                && (address.ip().is_loopback() || self.local_addresses.contains(address.ip()))
        });
        while let Some(submessage) = message.next() {
            let Submessage {
                writer,
                reader,
                body,
            } = submessage;
            if writer.prefix != reader.prefix
                && self.participants.overhear(writer.prefix, reader.prefix)
            {
                self.endpoints.reveal(writer.prefix, reader.prefix);
            }
            match body {
                Body::Secure => self.note_secure(writer.prefix),
                Body::AckNack(acknowledged) => {
                    if let Some(own) = self.own.as_mut().filter(|it| it.prefix == writer.prefix) {
                        own.note_acknack(writer.entity, reader, acknowledged.base);
                        self.review_shortly();
                    }
                }
                Body::Data(data) if writer.entity == EntityId::PARTICIPANTS_WRITER => {
                    let sender = (writer.prefix == source).then_some(*datagram.source.ip());
                    self.take_participant_data((writer.prefix, sender), message.vendor, &data);
                }
                _ => {
                    if self.feeds.contains(writer) {
                        self.take_fed(submessage, is_for_own);
                    }
                    if writer.entity.is_users() && !is_for_own {
                        self.note_change(writer, &body);
                        self.take_users(writer, Some(Destination { reader, address }), body);
                    }
                }
            }
            self.settle();
        }
    }

    #[inline]
    fn note_change(&mut self, writer: Guid, body: &Body<'_>) {
        if let Body::Data(data) = body
            && data.content == Content::Value
            && let Some(client) = self.endpoints.get(writer)
        {
            let request = (client, data.number);
            (self.changes).note_request(
                request,
                &self.endpoints,
                &self.participants,
                &mut self.emitter,
            );
        }
    }

    /// From a writer that rosmon reads for itself.
    fn take_fed(&mut self, Submessage { writer, body, .. }: Submessage<'_>, is_for_own: bool) {
        let endpoint = self.endpoints.get(writer);
        // Another reader may have matched earlier or later, and be owed other samples.
        let is_same_for_all = endpoint.is_none_or(|it| it.channel == Channel::Nodes);
        if !is_for_own && !is_same_for_all {
            return;
        }
        let is_of_params = endpoint.is_some_and(Params::is_events_writer);
        match body {
            Body::Data(data) => _ = self.take_fed_data(writer, &data),
            Body::Heartbeat {
                first,
                last,
                wants_reply,
            } => {
                let is_owed = wants_reply && is_for_own;
                let is_lost = self.feeds.note_heartbeat(writer, (first, last), is_owed);
                if is_lost && is_of_params {
                    self.params
                        .lose_events("a node's parameter events were lost", &mut self.emitter);
                }
            }
            Body::Gap { start, further } => self.feeds.note_gap(writer, start, further),
            _ => {}
        }
        self.review_shortly();
    }

    pub(super) fn take_fed_data(&mut self, writer: Guid, data: &Data<'_>) -> Option<()> {
        let now = self.emitter.now;
        if self.latches.contains(writer) {
            let sample = self
                .feeds
                .take(writer, data, &self.watches.get(writer), now)?;
            return (data.content == Content::Value).then(|| self.latches.take(writer, &sample));
        }
        let sample = self.feeds.take(writer, data, &Whole, now)?;
        let Some(endpoint) = self.endpoints.get(writer) else {
            return self.take_endpoint_data(writer, data, &sample);
        };
        let from = (writer, &*self.participants.all.get(&writer.prefix)?.actor);
        if endpoint.channel == Channel::Nodes {
            self.take_node_list(writer.prefix, sample.number, &sample.known);
        } else if self.params.is_asking(writer) {
            self.params
                .take_reply(from, sample, self.own.as_ref()?, &mut self.emitter);
        } else {
            self.params.take_event(from, &sample, &mut self.emitter);
        }
        Some(())
    }

    /// What the probe has shown has no destination.
    #[inline]
    pub(super) fn take_users(&mut self, writer: Guid, to: Option<Destination>, body: Body<'_>) {
        let watch = self.watches.get(writer);
        if watch.is_none() {
            if self.endpoints.get(writer).is_some() {
                return;
            }
            let is_dropped = self.unknown_writers.contains(writer);
            if is_dropped || !self.may_be_announced_soon(writer.prefix) {
                if let Body::Data(data) = body {
                    if !is_dropped {
                        self.drop_unknown(writer, to.map_or(0, |it| it.address.port()));
                    }
                    self.unknown_writers.note_sample(writer, data.number);
                }
                return;
            }
        }
        let emitter = &mut self.emitter;
        let next = match body {
            Body::Data(data) => self.streams.take((writer, to), &data, &watch, emitter),
            _ if watch.is_none() => None,
            Body::Heartbeat { first, last, .. } => {
                self.streams.note_heartbeat(writer, (first, last), emitter);
                None
            }
            Body::Gap { start, further } => {
                self.streams.note_gap(writer, start, further, emitter);
                None
            }
            _ => Some(Item::Missed(writer, "a datagram of it was malformed")),
        };
        self.reach
            .note_packet(writer, &mut self.doubts, &mut self.emitter);
        if let Some(may_have_bypassed) = self.coverage.note_packet(writer) {
            let is_first = matches!(
                body,
                Body::Data(Data { number: 1, .. }) | Body::Heartbeat { last: 0, .. }
            );
            if may_have_bypassed && !is_first {
                self.deliver(Item::Missed(writer, BYPASSED));
            }
            self.update_coverage(writer);
        }
        next.into_iter().for_each(|it| self.deliver(it));
    }

    /// Whether a sample of an unknown writer is worth keeping until its announcement comes.
    fn may_be_announced_soon(&self, prefix: GuidPrefix) -> bool {
        let is_answering = |it: &Participant| it.was_known || it.origin == Origin::Seen;
        self.attach.is_none() && self.participants.all.get(&prefix).is_some_and(is_answering)
    }

    pub(super) fn drop_unknown(&mut self, writer: Guid, port: u16) {
        let is_foreign = !self.participants.all.contains_key(&writer.prefix)
            && (self.domains.is_foreign(writer.prefix, port)
                || (self.is_live && self.domains.watched.is_none()));
        self.unknown_writers
            .add(writer, is_foreign, self.attach.is_none(), &mut self.emitter);
    }

    /// A list of nodes that came before its writer's announcement.
    pub(super) fn take_early_node_list(&mut self, writer: Guid) {
        if let Some(Sample { number, known, .. }) = self.backlog.latest_of(writer) {
            let list = known.to_vec();
            self.take_node_list(writer.prefix, *number, &list);
        }
    }
}
