//! Hands each input to the parts that it concerns.

mod delivery;
mod discovery;
mod joinable;
mod packets;
mod probed;
mod review;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::probe::Record;
use rosmon_event::{
    Calm, Demand, DemandChange, GapId, NameMap, Observation, Observer, Pid, Scope, Time,
};
use rosmon_net::Segment;
use rosmon_protocol::{Decoder, Joinable};

use super::attach::{OlderProcesses, Overflow, Wait};
use super::backlog::Backlog;
use super::blind_spots::BlindSpots;
use super::calls::Calls;
use super::changes::Changes;
use super::clock::Clock;
use super::conflicts::Conflicts;
use super::coverage::Coverage;
use super::domains::Domains;
use super::doubts::Doubts;
use super::emitter::Emitter;
use super::endpoints::Endpoints;
use super::feeds::Feeds;
use super::latches::Latches;
use super::nodes::Nodes;
use super::own::OwnParticipant;
use super::params::Params;
use super::participants::{Participant, Participants};
use super::probes::Probes;
use super::reach::Reach;
use super::requests::{Answer, HostReport, Recalled, Request, Settings};
use super::streams::Streams;
use super::unknown_writers::UnknownWriters;
use super::watches::{Watch, Watches};
use crate::rtps::Guid;
use crate::rtps::ip::Datagrams;

/// No timeout is this long, so the rest of a longer pause, as in a file, is stepped over.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Graph<'o> {
    emitter: Emitter<'o>,
    settings: Settings,
    /// Otherwise the packets come from a file, which may be of any host.
    is_live: bool,
    datagrams: Datagrams,
    domains: Domains,
    participants: Participants,
    endpoints: Endpoints,
    nodes: Nodes,
    feeds: Feeds,
    /// `None` until a domain is known, and wherever nothing may be sent.
    own: Option<OwnParticipant>,
    watches: Watches,
    streams: Streams,
    unknown_writers: UnknownWriters,
    backlog: Backlog,
    /// Open while a sample is given out of order.
    late_gap: Option<GapId>,
    calls: Calls,
    latches: Latches,
    params: Params,
    changes: Changes,
    conflicts: Conflicts,
    clock: Clock,
    coverage: Coverage,
    probes: Probes,
    blind_spots: BlindSpots,
    /// What was found in a process's memory waits here until its participant has been identified.
    recalled: Vec<(Pid, Vec<Recalled>)>,
    reach: Reach,
    doubts: Doubts,
    older_processes: OlderProcesses,
    overflow: Overflow,
    /// The open gaps for what the host reports as unreadable, by their reasons.
    unreadable: NameMap<String, GapId>,
    /// `None` once it is ready.
    attach: Option<Wait>,
    /// Of the properties that wait to start.
    newcomers: Option<(Demand, Wait)>,
    holds_newcomers: bool,
    has_begun: bool,
    has_found_graph: bool,
    has_listed_peers: bool,
    local_addresses: Vec<Ipv4Addr>,
    /// When they were last listed, and the participant that waits for that.
    addresses_listed: Time,
    unplaced: Vec<Participant>,
    next_sweep: Time,
    /// Kept, so that a receipt allocates nothing.
    receivers: Vec<Guid>,
}

impl<'o> Graph<'o> {
    /// For a live host. Its first input is an `Answer::Host`.
    pub fn new(
        demand: Demand,
        settings: Settings,
        start: Time,
        observer: impl Observer + 'o,
    ) -> Self {
        let mut graph = Self::offline(demand, settings, observer);
        (graph.is_live, graph.has_begun, graph.emitter.now) = (true, true, start);
        graph.attach = Some(Wait::for_attach(start));
        graph.streams.is_attaching = true;
        graph.emitter.observe(Observation::Attaching);
        graph
    }

    /// For a packet capture. Its time starts with its first packet.
    pub fn offline(demand: Demand, settings: Settings, observer: impl Observer + 'o) -> Self {
        let (mut params, mut domains) = (Params::default(), Domains::default());
        params.follow_demand(&demand);
        (domains.watched, domains.was_named) = (settings.domain, settings.domain.is_some());
        Self {
            emitter: Emitter::new(demand, Time::default(), observer),
            settings,
            is_live: false,
            datagrams: Datagrams::default(),
            domains,
            participants: Participants::default(),
            endpoints: Endpoints::default(),
            nodes: Nodes::default(),
            feeds: Feeds::default(),
            own: None,
            watches: Watches::default(),
            streams: Streams::default(),
            unknown_writers: UnknownWriters::default(),
            backlog: Backlog::default(),
            late_gap: None,
            calls: Calls::default(),
            latches: Latches::default(),
            params,
            changes: Changes::default(),
            conflicts: Conflicts::default(),
            clock: Clock::default(),
            coverage: Coverage::default(),
            probes: Probes::default(),
            blind_spots: BlindSpots::default(),
            recalled: Vec::new(),
            reach: Reach::default(),
            doubts: Doubts::default(),
            older_processes: OlderProcesses::default(),
            overflow: Overflow::default(),
            unreadable: NameMap::default(),
            attach: None,
            newcomers: None,
            holds_newcomers: false,
            has_begun: false,
            has_found_graph: false,
            has_listed_peers: false,
            local_addresses: Vec::new(),
            addresses_listed: Time::MIN,
            unplaced: Vec::new(),
            next_sweep: Time::MIN,
            receivers: Vec::new(),
        }
    }

    fn take_host_report(&mut self, report: HostReport) {
        let now = self.emitter.now;
        (self.local_addresses, self.addresses_listed) = (report.local_addresses, now);
        self.domains.is_off = report.has_several_domains;
        (self.domains.lesser, self.domains.strange_processes) =
            (report.lesser_domains, report.strangers);
        self.has_found_graph |= report.processes.iter().any(|it| it.is_ros);
        let is_late = !report.processes.is_empty();
        if is_late {
            self.emitter.observe(Observation::JoinedLate(now));
        }
        for pid in report.processes.iter().filter_map(|it| it.pid) {
            self.emitter.request(Request::WatchProcess(pid));
        }
        let can_probe = self.settings.has_probes && self.probes.work();
        self.older_processes =
            OlderProcesses::new(report.processes, self.settings.is_passive, can_probe);
        (self.emitter.requests).extend(self.older_processes.to_recall().map(Request::Probe));
        report
            .unreadable
            .into_iter()
            .for_each(|it| self.note_unreadable(it));
        self.attach = Some(
            match is_late && (!self.settings.is_passive || self.older_processes.is_awaited()) {
                true => Wait::for_attach(now),
                false => Wait::none(now),
            },
        );
        if let Some(domain) = self
            .domains
            .watched
            .or(report.domain)
            .filter(|_| !self.domains.is_off)
        {
            self.watch_domain(domain);
        }
    }

    fn note_unreadable(&mut self, reason: String) {
        self.has_found_graph = true;
        let gap = (self.emitter).open_gap(Scope::Everything, reason.clone(), false);
        self.unreadable.insert(reason, gap);
    }

    fn note_readable(&mut self, reason: &str) {
        if let Some(gap) = self.unreadable.remove(reason) {
            self.emitter.close_gap(gap, true);
            self.recap();
        }
    }

    fn watch_domain(&mut self, domain: u32) {
        self.domains.watched = Some(domain);
        if self.is_live && !self.settings.is_passive {
            self.emitter.request(Request::OpenSocket);
        }
    }

    fn join(&mut self, port: u16) -> Option<()> {
        let domain = self.domains.watched?;
        self.emitter.notify(format!(
            "joining DDS domain {domain} as a participant that asks for discovery data; it is no node (--passive forbids this)"
        ));
        let mut own = OwnParticipant::join(
            self.settings.own_prefix,
            port,
            domain,
            self.older_processes.ports(),
        );
        self.participants
            .all
            .values()
            .filter_map(|it| it.contact())
            .for_each(|it| own.add_peer(it));
        self.own = Some(own);
        Some(())
    }

    /// What a user can do about discovery data that has not come.
    fn advice(&self) -> &'static str {
        match (self.is_live, &self.own) {
            (false, _) => "capture with -i any before the nodes start",
            (true, None) => "leave out --passive, or start rosmon before the robot",
            (true, Some(_)) => {
                "it has not answered rosmon, so check the firewall, or start rosmon before nodes that use a discovery server"
            }
        }
    }

    /// Does what falls due up to `time`, each thing at its own moment.
    #[inline]
    fn advance(&mut self, time: Time) {
        let idle_after = self.emitter.now + LONGEST_WAIT;
        while self.emitter.next_review <= time && self.emitter.now < Time::MAX {
            let due = self.emitter.next_review;
            self.emitter.now = self
                .emitter
                .now
                .max(if due > idle_after { time } else { due });
            self.review();
        }
        self.emitter.now = self.emitter.now.max(time);
    }
}

impl Decoder for Graph<'_> {
    type Request = Request;
    type Answer = Answer;

    fn segment(&mut self, _: Time, _: &Segment<'_>, _: impl FnOnce() -> Option<FirstBytes>) {}

    fn datagram(&mut self, time: Time, packet: &[u8]) {
        self.advance(time);
        match self.datagrams.push(time, packet) {
            Some(datagram) => self.take_datagram(&datagram),
            None => self.emitter.review_at(self.datagrams.next_deadline(time)),
        }
    }

    fn unfiltered_packet(&mut self, time: Time, packet: &[u8], _: usize) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.emitter.now = time;
            self.emitter.observe(Observation::JoinedLate(time));
        }
        self.datagram(time, packet);
    }

    fn probed(&mut self, time: Time, record: &Record, bytes: &[u8]) {
        self.advance(time);
        self.take_record(record, bytes);
    }

    fn answer(&mut self, time: Time, answer: Answer) {
        // The others come at once, and their time may be older than the packet that led to them.
        if matches!(
            answer,
            Answer::Host(_)
                | Answer::Unreadable(_)
                | Answer::Readable(_)
                | Answer::Exited(_)
                | Answer::Definition { .. }
                | Answer::Probed(..)
                | Answer::ProbesLost(_)
                | Answer::Recalled(..)
        ) {
            self.advance(time);
        }
        match answer {
            Answer::Host(report) => self.take_host_report(report),
            Answer::Unreadable(reason) => self.note_unreadable(reason),
            Answer::Readable(reason) => self.note_readable(&reason),
            Answer::LocalAddresses(addresses) => {
                self.local_addresses = addresses;
                std::mem::take(&mut self.unplaced)
                    .into_iter()
                    .for_each(|it| self.admit(it));
            }
            Answer::Identified {
                participant,
                caller,
            } => self.identify(participant, caller),
            Answer::Exited(pid) => self.note_exit(pid),
            Answer::Definition { type_id, found } => {
                for writer in self.watches.learn(&type_id, &found) {
                    self.set_mode(writer);
                    let is_needed = self
                        .watches
                        .get(writer)
                        .is_some_and(Watch::needs_definition);
                    if let Some(why) = found.as_ref().err().filter(|_| is_needed) {
                        self.emitter.notify(why.clone());
                    }
                }
            }
            Answer::Probed(pid, answer) => self.take_probe_answer(pid, &answer),
            Answer::ProbesLost(why) => self.fail_probes(None, &why),
            Answer::Recalled(pid, samples) => self.take_recalled(pid, samples),
            Answer::Socket(Ok(port)) => _ = self.join(port),
            Answer::Socket(Err(why)) => {
                _ = self
                    .emitter
                    .notify(format!("can't ask for ROS 2's discovery data: {why}"))
            }
        }
        self.settle();
        self.emitter.review_soon();
    }

    fn tick(&mut self, time: Time) {
        self.advance(time);
        self.emitter.observe(Observation::Tick(self.emitter.now));
    }

    fn next_deadline(&self) -> Time {
        self.emitter.next_review
    }

    #[inline]
    fn next_request(&mut self) -> Option<Request> {
        self.emitter.requests.pop_front()
    }

    fn packets_lost(&mut self, until: Time) {
        self.overflow.begin(until, &mut self.emitter);
        self.streams.restart_all(self.emitter.now);
        self.participants
            .all
            .values_mut()
            .for_each(|it| it.may_have_left = true);
        if self.own.is_none() {
            self.feeds.doubt_all();
        }
        self.settle();
        self.emitter.review_soon();
    }

    fn packets_missing(&mut self, reason: String) {
        self.emitter.report_missed(Scope::Everything, reason);
    }

    fn clock_stepped(&mut self, offset: i64) {
        self.emitter.observe(Observation::ClockOffset(offset));
        let reason = "the clock was stepped, or the machine was suspended";
        self.emitter
            .report_missed(Scope::Everything, reason.to_owned());
    }

    fn set_demand(&mut self, DemandChange { demand, newcomers }: DemandChange) {
        self.params.follow_demand(&demand);
        self.emitter.demand = Arc::new(demand);
        let wait = match self.participants.all.is_empty() {
            true => Wait::none(self.emitter.now),
            false => Wait::for_newcomers(self.emitter.now),
        };
        if let Some(newcomers) = newcomers {
            self.latches.forget_tries();
            self.newcomers = Some((newcomers, wait));
        }
        for writer in self.endpoints.writers() {
            self.follow_demand(writer);
        }
        self.settle();
        self.emitter.review_soon();
    }

    fn set_calm(&mut self, calm: Option<Arc<Calm>>) {
        self.emitter.calm = calm;
        for writer in Vec::from_iter(self.watches.writers().map(|(writer, _)| writer)) {
            self.update_sieve(writer);
        }
    }

    fn is_waiting(&self) -> bool {
        !self.backlog.is_empty()
    }

    fn finish(mut self) {
        for datagram in self.datagrams.take_overdue(Time::MAX) {
            self.take_datagram(&datagram);
        }
        self.streams.finish(self.emitter.now);
        self.settle();
        self.drain_backlog(Time::MAX);
        self.review_doubts();
        for writer in self.coverage.take_matched(Time::MAX) {
            self.update_coverage(writer);
        }
        self.doubts.finish(&mut self.emitter);
        self.domains.finish(&mut self.emitter);
        if self.attach.is_some() {
            let reason = "rosmon was stopped before it had attached".to_owned();
            self.emitter.open_gap(Scope::Everything, reason, false);
        }
    }
}
