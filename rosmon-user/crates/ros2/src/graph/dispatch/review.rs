//! What the passing of time sets off, and the ends of the attaches.

use std::time::Duration;

use rosmon_event::{Departure, EventKind, Observation, Origin, Scope, Time};
use rosmon_protocol::Joinable;

use super::Graph;
use crate::graph::doubts::{Doubt, Loss, Subject};
use crate::graph::latches::Latched;
use crate::graph::own::{announcers, port_at};
use crate::graph::participants::Participant;
use crate::graph::requests::Request;
use crate::rtps::Guid;

/// Discovery data comes in bursts, which are answered together.
const BURST: Duration = Duration::from_millis(1);
const SWEEP_PERIOD: Duration = Duration::from_secs(1);
/// A participant that is alive has told all of itself by then.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);

/// What has yet to be learnt of a participant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lack {
    Endpoints,
    Nodes,
}

impl Graph<'_> {
    pub(super) fn review_shortly(&mut self) {
        self.emitter.review_at(self.emitter.now + BURST);
    }

    pub(super) fn review(&mut self) {
        let now = self.emitter.now;
        self.emitter.next_review = Time::MAX;
        for datagram in self.datagrams.take_overdue(now) {
            self.take_datagram(&datagram);
        }
        self.review_recalled();
        if now >= self.next_sweep {
            self.sweep();
        }
        let streams = self.streams.review(&self.watches, &mut self.emitter);
        for writer in self.coverage.take_matched(now) {
            self.update_coverage(writer);
        }
        self.settle();
        let (reach, silent) = self.reach.review(
            &self.participants,
            &self.watches,
            &mut self.doubts,
            &mut self.emitter,
        );
        self.own
            .iter_mut()
            .for_each(|own| silent.iter().for_each(|&it| own.ping(it)));
        let asking = self.ask();
        let doubts = self.review_doubts();
        (self.clock).review(
            &self.watches,
            &self.endpoints,
            &self.participants,
            &mut self.emitter,
        );
        let attach = self.review_attach();
        self.streams.is_attaching = self.attach.is_some();
        let sweep = if self.participants.all.is_empty() {
            Time::MAX
        } else {
            self.next_sweep
        };
        let (datagrams, coverage) = (
            self.datagrams.next_deadline(now),
            self.coverage.next_deadline(),
        );
        let next = [
            streams, reach, asking, doubts, attach, sweep, datagrams, coverage,
        ];
        // Whatever asked for a review in this instant has had it.
        let next = next.into_iter().fold(self.emitter.next_review, Time::min);
        self.emitter.next_review = next.max(now + BURST);
    }

    fn sweep(&mut self) {
        let now = self.emitter.now;
        self.next_sweep = now + SWEEP_PERIOD;
        self.streams.sweep(now);
        self.feeds.sweep(now);
        self.domains.sweep(now);
        if self.attach.is_none() && !self.overflow.is_open() {
            (self.conflicts).review(
                false,
                &self.participants,
                &self.endpoints,
                &mut self.emitter,
            );
        }
        for (prefix, participant) in self
            .participants
            .all
            .iter_mut()
            .filter(|_| !self.overflow.is_open())
        {
            let lease = participant.data.lease;
            if !participant.has_lapsed
                && participant.heard + lease - (lease / 8).min(SWEEP_PERIOD) <= now
            {
                participant.has_lapsed = true;
                self.endpoints.set_lapsed(*prefix, true);
            }
        }
        // A participant of this host would have to hear it too. Otherwise it may just be out of earshot.
        let reason = self.participants.has_local().then_some(Departure::Crashed);
        let has_expired = |it: &&Participant| {
            it.pid().is_none() && it.heard + it.data.lease + SWEEP_PERIOD <= now
        };
        let expired = self
            .participants
            .all
            .values()
            .filter(has_expired)
            .filter(|_| !self.overflow.is_open());
        for (prefix, is_sure) in
            Vec::from_iter(expired.map(|it| (it.data.prefix, !it.may_have_left)))
        {
            self.leave(prefix, reason.filter(|_| is_sure));
        }
    }

    /// Has the own participant ask for what is lacking. Says when it next must.
    fn ask(&mut self) -> Time {
        self.fetch_latched();
        let Some(own) = &mut self.own else {
            return Time::MAX;
        };
        let (feeds, emitter) = (&mut self.feeds, &mut self.emitter);
        let latches = self.latches.review(own, feeds, emitter.now);
        for writer in self
            .params
            .review((&self.endpoints, &self.nodes), own, feeds, emitter)
        {
            self.set_mode(writer);
        }
        let Some(own) = &mut self.own else {
            return Time::MAX;
        };
        let (now, requests) = (self.emitter.now, &mut self.emitter.requests);
        if self.has_found_graph && (own.has_new_peers || !self.has_listed_peers) {
            self.has_listed_peers = true;
            let contacts = own.contacts().chain([own.as_contact()]).collect();
            requests.push_back(Request::Peers(own.domain, contacts));
        }
        let sending = own.review(now, &self.local_addresses, requests);
        latches
            .min(sending)
            .min(self.feeds.review(own, now, requests))
    }

    fn fetch_latched(&mut self) {
        for (writer, watch) in self
            .watches
            .writers()
            .filter(|(_, it)| it.decoding.is_some())
        {
            let (Some(endpoint), Some(participant)) = (
                self.endpoints.get(writer),
                self.participants.all.get(&writer.prefix),
            ) else {
                continue;
            };
            let is_needed = || match &self.newcomers {
                Some((demand, _)) => demand
                    .for_topic(&watch.subject)
                    .is_some_and(|it| it.latched_value),
                None => {
                    (endpoint.origin == Origin::Initial || self.streams.is_outdated(writer))
                        && !self.overflow.is_open()
                        && watch.demand.as_ref().is_some_and(|it| it.latched_value)
                        && !self.streams.has_latest(writer)
                }
            };
            if endpoint.data.qos.durability > 0 && endpoint.node.is_some() && is_needed() {
                let port = port_at(&endpoint.data.locators, participant.address);
                self.latches.start(
                    (endpoint, port),
                    self.own.as_mut(),
                    &mut self.feeds,
                    &mut self.emitter,
                );
            }
        }
    }

    pub(super) fn emit_latched(&mut self) {
        for (writer, latched) in self.latches.take_results() {
            let is_news = self.emitter.is_for_newcomers || !self.streams.has_latest(writer);
            match (latched, self.watches.get(writer).filter(|_| is_news)) {
                (Latched::Value(sample), Some(_)) => {
                    let (number, now) = (sample.number, self.emitter.now);
                    if self.emitter.is_for_newcomers {
                        self.streams.note_latched(writer, number);
                    }
                    if self.emitter.is_for_newcomers
                        || self.streams.accept_latched(writer, number, now)
                    {
                        self.emit_sample(writer, sample, Origin::Initial);
                    }
                }
                (Latched::Unknown(why), Some(watch)) => {
                    let reason = format!(
                        "{} may hold a value from before the attach, and {why}",
                        watch.subject
                    );
                    self.emitter
                        .report_missed(Scope::Fields(watch.subject.clone()), reason);
                }
                _ => {}
            }
        }
    }

    fn lack(&self, participant: &Participant) -> Option<Lack> {
        let is_listed = participant
            .list_writer
            .is_some_and(|it| self.feeds.is_complete(it));
        let is_told = |writer: Guid| {
            let secure = writer.prefix.with(writer.entity.secure());
            self.feeds.is_complete(writer) || self.feeds.is_complete(secure)
        };
        if !announcers(participant.data.prefix, participant.data.builtin_endpoints)
            .all(|(writer, _)| is_told(writer))
        {
            Some(Lack::Endpoints)
        } else {
            (participant.data.is_ros && !is_listed).then_some(Lack::Nodes)
        }
    }

    fn doubt_of(&self, participant: &Participant, lack: Option<Lack>) -> Option<Doubt> {
        let (who, advice) = (|| participant.describe(), self.advice());
        if participant.data.is_secure && !(participant.is_probed && lack.is_none()) {
            let reason = format!(
                "the traffic of {} is secured, so it can't be read; for Fast DDS on this host, start rosmon before it with --probe-secured",
                who()
            );
            return Some(
                match participant.is_probed && participant.origin == Origin::Seen {
                    true => Doubt::after(
                        DISCOVERY_TIMEOUT,
                        Scope::Everything,
                        reason,
                        Loss::IfUnresolved,
                    ),
                    false => Doubt::certain(Scope::Everything, reason),
                },
            );
        }
        // The samples of another host's unknown writers, if they came here, would be seen as such.
        let (scope, what) = match lack? {
            Lack::Endpoints if participant.is_local => (Scope::Everything, "topics"),
            _ if participant.data.is_ros => (Scope::Calls, "nodes"),
            _ => return None,
        };
        let reason = format!("the {what} of {} are not known; {advice}", who());
        let is_older = participant.origin == Origin::Initial;
        let may_hide =
            is_older || (participant.data.data.has_shared_memory && !participant.was_known);
        let grace = if is_older {
            Duration::ZERO
        } else {
            DISCOVERY_TIMEOUT
        };
        Some(Doubt::after(
            grace,
            scope,
            reason,
            if may_hide {
                Loss::IfUnresolved
            } else {
                Loss::Never
            },
        ))
    }

    /// Says when the next is due.
    pub(super) fn review_doubts(&mut self) -> Time {
        let (now, mut has_closed) = (self.emitter.now, false);
        for prefix in Vec::from_iter(self.participants.all.keys().copied()) {
            let participant = &self.participants.all[&prefix];
            let lack = self.lack(participant);
            let doubt = self
                .doubt_of(participant, lack)
                .filter(|_| self.attach.is_none());
            has_closed |= self
                .doubts
                .set(Subject::Participant(prefix), doubt, &mut self.emitter);
            if let Some(participant) = self.participants.all.get_mut(&prefix) {
                participant
                    .note_progress(lack.is_none(), participant.found + DISCOVERY_TIMEOUT <= now);
            }
        }
        if has_closed {
            self.recap();
        }
        if self.has_found_graph {
            let reason = || "the gate judges only the links of ROS 1".to_owned();
            let unjudged = (self.emitter.demand.wants(EventKind::Refuse))
                .then(|| Doubt::certain(Scope::Kind(EventKind::Refuse), reason()));
            self.doubts.set(Subject::Gate, unjudged, &mut self.emitter);
            self.params.review_doubts(
                &self.nodes,
                self.own.is_some(),
                &mut self.doubts,
                &mut self.emitter,
            );
        }
        let unknown =
            self.unknown_writers
                .review(self.advice(), &mut self.doubts, &mut self.emitter);
        unknown.min(self.doubts.review(&mut self.emitter))
    }

    /// Whether answers are awaited that a new property needs.
    pub(super) fn is_fetching(&self) -> bool {
        self.watches.awaits_definitions() || self.latches.is_fetching() || self.params.is_waiting()
    }

    fn is_discovering(&self) -> bool {
        let is_lacking = |it: &Participant| !it.data.is_secure && self.lack(it).is_some();
        !self.backlog.is_empty()
            || self.probes.is_pending()
            || self.participants.all.values().any(is_lacking)
    }

    fn end_attach(&mut self) {
        self.attach = None;
        self.unknown_writers.miss_all(&mut self.emitter);
        self.older_processes
            .doubt_all(self.advice(), &mut self.doubts, &mut self.emitter);
        for writer in Vec::from_iter(self.watches.writers().map(|(writer, _)| writer)) {
            self.update_coverage(writer);
        }
        self.review_doubts();
        (self.conflicts).review(true, &self.participants, &self.endpoints, &mut self.emitter);
        self.emitter.observe(Observation::Ready(self.emitter.now));
    }

    /// Ends the attach, the newcomers' attach or the recovery from an overflow, once all answers are in.
    fn review_attach(&mut self) -> Time {
        let now = self.emitter.now;
        if self.newcomers.is_none() {
            self.emit_latched();
        }
        let attach = self.attach.map_or(Time::MAX, |wait| {
            let is_unheard = self.older_processes.is_awaited() || self.unknown_writers.has_doubts();
            wait.end(is_unheard || self.is_discovering() || self.is_fetching())
        });
        if attach <= now {
            self.end_attach();
        }
        if self.can_attach_newcomers() && !self.holds_newcomers {
            self.attach_newcomers();
        }
        let recovery = self
            .overflow
            .end(self.overflow.is_open() && self.is_discovering());
        if recovery <= now {
            self.overflow.close(&mut self.emitter);
            self.latches.forget_tries();
            self.emitter.review_soon();
            self.recap();
        }
        let newcomers =
            (self.newcomers.as_ref()).map_or(Time::MAX, |(_, wait)| wait.end(self.is_fetching()));
        [attach, recovery, newcomers]
            .into_iter()
            .filter(|it| *it > now)
            .fold(Time::MAX, Time::min)
    }
}
