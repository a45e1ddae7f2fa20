//! From ordered samples to `send`, `receive`, `call` and `reply` events.

use std::time::Duration;

use rosmon_event::{CLOCK_TOPIC, Event, EventKind, GapId, Key, Origin, Scope, Time, Value};
use rosmon_msg::Decoding;

use super::Graph;
use crate::graph::assemblies::Sample;
use crate::graph::backlog::{Destination, Item};
use crate::graph::blind_spots::Watched;
use crate::graph::calls::{fast_dds_id, lift_header};
use crate::graph::changes::Changes;
use crate::graph::coverage::Past;
use crate::graph::doubts::{Doubt, Subject};
use crate::graph::emitter::text;
use crate::graph::links::Route;
use crate::graph::probes::Sight;
use crate::graph::requests::{Request, WriterMode};
use crate::graph::streams::Traits;
use crate::rtps::names::Channel;
use crate::rtps::{Guid, Number};

/// A longer wait in the backlog must not pass for a silence.
const QUIET_AFTER: Duration = Duration::from_millis(20);

/// Which writers are watched.
impl Graph<'_> {
    pub(super) fn follow_demand(&mut self, writer: Guid) -> Option<()> {
        let vendor = self.participants.all.get(&writer.prefix)?.vendor;
        self.watches
            .follow_demand(self.endpoints.get(writer)?, vendor, &self.emitter);
        match self.watches.get(writer) {
            Some(_) => _ = self.update_writer(writer),
            None => self.stop_watching(writer),
        }
        self.set_mode(writer);
        Some(())
    }

    pub(super) fn stop_watching(&mut self, writer: Guid) {
        self.streams.remove(writer, &mut self.emitter);
        self.reach
            .follow(writer, Vec::new(), &mut self.doubts, &mut self.emitter);
        self.watches.remove(writer);
        self.blind_spots
            .remove(writer, &mut self.doubts, &mut self.emitter);
        self.coverage
            .remove(writer, &mut self.doubts, &mut self.emitter);
    }

    pub(super) fn set_mode(&mut self, writer: Guid) {
        let mode = match self.watches.get(writer) {
            _ if self.feeds.contains(writer) && !self.latches.contains(writer) => WriterMode::Full,
            Some(watch) => watch.mode(),
            None if (self.endpoints.get(writer)).is_some_and(|it| {
                Changes::are_wanted_of(it, &self.participants, &self.emitter)
            }) =>
            {
                WriterMode::Prefix(0)
            }
            None => WriterMode::Skip,
        };
        if self.endpoints.get(writer).is_some() {
            self.emitter.request(Request::SetMode(writer, mode));
        }
        let decoding = self.watches.get(writer).and_then(|it| it.decoding.as_ref());
        if matches!(decoding, Some(Decoding::Reader(reader)) if reader.needs_bulk()) {
            self.emitter.request(Request::ExpectBulk);
        }
        self.update_sieve(writer);
        let is_defined = self.watches.get(writer).and_then(|it| it.is_defined);
        (self.endpoints).set_defined(writer, is_defined, &self.participants, &mut self.emitter);
    }

    /// Only a plain topic's samples can wait, since those of any other writer make further events.
    pub(super) fn update_sieve(&mut self, writer: Guid) -> Option<()> {
        let endpoint = self.endpoints.get(writer)?;
        let is_plain = (!self.feeds.contains(writer) || self.latches.contains(writer))
            && !Changes::are_wanted_of(endpoint, &self.participants, &self.emitter);
        let watch = self.watches.get_mut(writer)?;
        let decoding =
            (watch.decoding.as_ref()).filter(|_| is_plain && watch.kind == EventKind::Send);
        let sieve = decoding.and_then(|it| it.sieve(&watch.subject, self.emitter.calm.as_deref()));
        if sieve.as_ref() != watch.sieve.as_deref() {
            watch.sieve = sieve.map(Box::new);
            (self.emitter).request(Request::SetSieve(writer, watch.sieve.clone()));
        }
        Some(())
    }

    /// After a change in a watched writer's links or node.
    fn update_writer(&mut self, writer: Guid) -> Option<()> {
        let endpoint = self.watches.get(writer).and(self.endpoints.get(writer))?;
        // The probe shows each sample in its order, whatever becomes of the packets.
        let is_probed = self.probes.sight(writer.prefix) == Some(&Sight::Live);
        let visible = (endpoint.live_links()).filter(|it| it.route == Route::Udp && !is_probed);
        let is_local = |prefix| {
            self.participants
                .all
                .get(&prefix)
                .is_some_and(|it| it.is_local)
        };
        let mut remote = Vec::from_iter(visible.clone().map(|it| it.reader.prefix));
        let is_topic = matches!(endpoint.channel, Channel::Topic(_));
        if !is_topic || !is_local(writer.prefix) || remote.iter().copied().any(is_local) {
            remote.clear();
        }
        self.reach
            .follow(writer, remote, &mut self.doubts, &mut self.emitter);
        let readers =
            Vec::from_iter(visible.filter_map(|it| Some(&self.endpoints.get(it.reader)?.data)));
        let traits = Traits {
            is_older: endpoint.origin == Origin::Initial,
            is_durable: endpoint.data.qos.durability > 0,
            has_reader: !readers.is_empty() || is_probed,
            is_repaired: readers.iter().any(|it| it.qos.is_reliable),
            is_filtered: !readers.is_empty() && readers.iter().all(|it| it.has_filter),
            is_clock: (self.watches.get(writer))
                .is_some_and(|it| it.subject.as_str() == CLOCK_TOPIC),
        };
        self.streams.set_traits(writer, traits, self.emitter.now);
        let mut ends = [writer]
            .into_iter()
            .chain(endpoint.links.iter().map(|it| it.reader));
        let process = ends.find_map(|it| self.participants.all.get(&it.prefix)?.pid());
        if self
            .watches
            .seek_definition(writer, process, &mut self.emitter)
        {
            self.set_mode(writer);
        }
        self.update_coverage(writer)
    }

    /// During the attach, some of its links may have yet to be found.
    pub(super) fn update_coverage(&mut self, writer: Guid) -> Option<()> {
        let watched = (self.endpoints.get(writer)?, self.watches.get(writer)?);
        let past = Past {
            is_older: watched.0.origin == Origin::Initial || self.newcomers.is_some(),
            has_sent: self.streams.has_sent(writer),
        };
        if self.attach.is_some() {
            return None;
        }
        let (doubts, emitter) = (&mut self.doubts, &mut self.emitter);
        let sight = self.probes.sight(writer.prefix);
        (self.coverage).update(watched, (past, sight), &self.endpoints, doubts, emitter);
        match (self.probes.get(writer.prefix)).filter(|_| watched.0.is_probed(sight)) {
            Some(probing) => {
                let ((writer, watch), is_older) = (watched, past.is_older);
                let watched = Watched {
                    writer,
                    watch,
                    probing,
                    is_older,
                };
                self.blind_spots.update(watched, doubts, emitter);
            }
            None => self.blind_spots.remove(writer, doubts, emitter),
        }
        Some(())
    }
}

impl Graph<'_> {
    /// Passes on what the parts have queued, until nothing is left that can go.
    #[inline]
    pub(super) fn settle(&mut self) {
        loop {
            if let Some(item) = self.streams.next_item() {
                self.deliver(item);
            } else if let Some(writer) = self.endpoints.next_changed() {
                self.update_writer(writer);
            } else if self.backlog.is_empty() || !self.drain_backlog(self.emitter.now) {
                return;
            }
        }
    }

    #[inline]
    pub(super) fn deliver(&mut self, item: Item<'_>) {
        if self.backlog.is_empty() && self.awaited_writer(&item).is_none() {
            return self.emit_item(item);
        }
        self.backlog.push(item, self.emitter.now);
        let reason = "samples wait for discovery data".to_owned();
        let doubt = Doubt::quiet(QUIET_AFTER, Scope::Time, reason);
        self.doubts
            .set(Subject::Backlog, Some(doubt), &mut self.emitter);
    }

    /// The item's writer, if its topic, node or definition has yet to be learnt.
    #[inline]
    fn awaited_writer(&self, item: &Item<'_>) -> Option<Guid> {
        let &Item::Sample(writer, ..) = item else {
            return None;
        };
        let is_awaited = match (self.endpoints.get(writer), self.watches.get(writer)) {
            (Some(endpoint), Some(watch)) => {
                !watch.is_overdue && (endpoint.node.is_none() || watch.decoding.is_none())
            }
            (Some(_), None) => false,
            (None, _) => self.streams.contains(writer),
        };
        is_awaited.then_some(writer)
    }

    /// Gives what is no longer awaited, or is overdue by `time`. Says whether there was any.
    pub(super) fn drain_backlog(&mut self, time: Time) -> bool {
        let mut has_given = false;
        while let Some((first, deadline)) = self.backlog.first() {
            match self.awaited_writer(first) {
                Some(_) if time < deadline => {
                    self.emitter.review_at(deadline);
                    return has_given;
                }
                Some(writer) => self.stop_waiting_for(writer),
                None => {}
            }
            self.backlog
                .pop()
                .into_iter()
                .for_each(|it| self.emit_item(it));
            has_given = true;
        }
        self.doubts.set(Subject::Backlog, None, &mut self.emitter);
        has_given
    }

    fn stop_waiting_for(&mut self, writer: Guid) {
        if let Some(watch) = self.watches.get_mut(writer) {
            watch.is_overdue = true;
            self.register_endpoint(writer, true);
        } else {
            self.streams.remove(writer, &mut self.emitter);
            self.unknown_writers
                .add(writer, false, true, &mut self.emitter);
        }
    }

    #[inline]
    fn emit_item(&mut self, item: Item<'_>) {
        match item {
            Item::Sample(writer, sample, origin) => {
                if self.newcomers.is_some() {
                    self.latches.take(writer, &sample);
                }
                self.emit_sample(writer, sample, origin);
            }
            Item::Receipt(writer, number, to) => _ = self.emit_receipts(writer, number, to),
            Item::Missed(writer, cause) => _ = self.report_missed(writer, cause),
            Item::Break(writer) => {
                let gap = self.open_gap(writer, "some samples reached no subscriber", true);
                gap.inspect(|&it| self.emitter.close_gap(it, false));
            }
            Item::LateStart(writer) => {
                self.late_gap = self.open_gap(writer, "a sample came after later ones", false)
            }
            Item::LateEnd => {
                _ = self
                    .late_gap
                    .take()
                    .inspect(|&it| self.emitter.close_gap(it, true))
            }
            Item::GapEnd(gap) => self.emitter.close_gap(gap, false),
            Item::EndpointGone(endpoint) => self.remove_endpoint(endpoint),
            Item::NodeGone(participant, node) => _ = self.remove_node(participant, &node),
            Item::ParticipantGone(participant, reason) => {
                _ = self.remove_participant(participant, reason)
            }
        }
    }

    /// An overflow's one gap stands for all that follows from it.
    fn open_gap(&mut self, writer: Guid, cause: &str, is_quiet: bool) -> Option<GapId> {
        let (watch, node) = (
            self.watches.get(writer)?,
            self.endpoints.get(writer)?.node.as_ref(),
        );
        let reason = format!("{}: {cause}", watch.describe(node));
        (!self.overflow.is_open())
            .then(|| self.emitter.open_gap(watch.scope(node), reason, is_quiet))
    }

    pub(super) fn report_missed(&mut self, writer: Guid, cause: &str) -> Option<()> {
        let gap = self.open_gap(writer, cause, false)?;
        self.emitter.close_gap(gap, true);
        Some(())
    }

    pub(super) fn emit_sample(
        &mut self,
        writer: Guid,
        mut sample: Sample<'_>,
        origin: Origin,
    ) -> Option<()> {
        let watch = self.watches.get_mut(writer)?;
        if watch.has_call_header && lift_header(&mut sample).is_none() {
            return self.report_missed(writer, "a call could not be read");
        }
        if sample.is_short {
            watch.widen(&sample.known);
            self.set_mode(writer);
        }
        let (watch, node) = (
            self.watches.get(writer)?,
            self.endpoints.get(writer)?.node.as_ref()?,
        );
        let (now, participant) = (self.emitter.now, self.participants.all.get(&writer.prefix)?);
        let answered;
        let details: &[_] = match watch.kind {
            EventKind::Send => {
                let bytes = (Key::Bytes, Value::Int(sample.length.into()));
                // A ROS process's stand-in is some node whose name is not known.
                match participant.data.is_ros && participant.stand_in.as_ref() == Some(node) {
                    true => &[bytes, (Key::Sender, text(rosmon_event::UNKNOWN))],
                    false => &[bytes],
                }
            }
            EventKind::Call => {
                let id = sample.related.filter(|_| watch.has_call_header);
                self.calls.note_call(
                    id.unwrap_or_else(|| fast_dds_id(writer, &sample)),
                    node,
                    now,
                );
                let mut servers = self.endpoints.get(writer)?.links.iter();
                let server = servers.find_map(|it| self.endpoints.get(it.reader)?.node.as_ref());
                let server = server.map_or(Value::Unknown("its server is not known"), |it| {
                    text(it.as_str())
                });
                &[(Key::Server, server), (Key::Persistent, Value::Bool(true))]
            }
            _ if (sample.related.zip(self.own.as_ref()))
                .is_some_and(|(id, own)| own.has_made(id)) =>
            {
                return None;
            }
            _ => {
                answered = sample.related.and_then(|id| self.calls.answer(id));
                let unseen = Value::Unknown("its call was not seen");
                let duration =
                    |since: &Time| Value::Nanos(now.as_nanos().saturating_sub(since.as_nanos()));
                &[
                    (
                        Key::Client,
                        answered
                            .as_ref()
                            .map_or(unseen, |(it, _)| text(it.as_str())),
                    ),
                    (Key::Persistent, Value::Bool(true)),
                    (Key::Success, Value::Bool(true)),
                    (
                        Key::Duration,
                        answered.as_ref().map_or(unseen, |(_, it)| duration(it)),
                    ),
                ]
            }
        };
        watch.demand.as_ref()?;
        let event = self.emitter.event(
            watch.kind,
            (node, &participant.actor),
            Some(&watch.subject),
            origin,
        );
        let undefined;
        let decoding = match &watch.decoding {
            Some(decoding) if !watch.refutes_definition(&sample) => decoding,
            found => {
                let reason = match found {
                    Some(_) => "the message does not match its definition (see --msg-path)",
                    None => "its definition had yet to be found",
                };
                undefined = Decoding::Undefined(reason.to_owned());
                &undefined
            }
        };
        decoding.with_message(sample.length, &sample.known, |message| {
            let message = Some(message);
            self.emitter.emit(Event {
                message,
                details,
                ..event
            });
        });
        Some(())
    }

    fn emit_receipts(&mut self, writer: Guid, number: Number, to: Destination) -> Option<()> {
        let topic = &self
            .watches
            .get(writer)
            .filter(|it| it.kind == EventKind::Send)?
            .subject;
        self.receivers.clear();
        self.endpoints.receive(
            (writer, number),
            to,
            &self.participants,
            &mut self.receivers,
        );
        for &reader in &self.receivers {
            let actor = &self.participants.all.get(&reader.prefix)?.actor;
            match &self.endpoints.get(reader)?.node {
                Some(node) => (self.emitter).emit(self.emitter.event(
                    EventKind::Receive,
                    (node, actor),
                    Some(topic),
                    Origin::Seen,
                )),
                None if self.attach.is_some() => {}
                None => {
                    let reason =
                        format!("a subscriber of {topic} got a message before its node was known");
                    self.emitter
                        .report_missed(Scope::Kind(EventKind::Receive), reason);
                }
            }
        }
        Some(())
    }
}
