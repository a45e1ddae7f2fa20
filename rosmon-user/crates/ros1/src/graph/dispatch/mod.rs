//! Hands each input to the parts that it concerns, and passes their news on to each other.

mod calls;
mod joinable;
mod links;
mod segments;

use std::sync::Arc;
use std::time::Duration;

use rosmon_common::first_bytes::FirstBytes;
use rosmon_event::{
    Calm, Demand, DemandChange, EventKind, Glob, Name, Observation, Observer, Scope, Time,
    Visibility,
};
use rosmon_net::Segment;
use rosmon_protocol::{Decoder, Joinable};

use super::attach::{Joining, Overflow};
use super::calls::master::MasterCalls;
use super::calls::node::NodeCalls;
use super::capture::Capture;
use super::connections::Connections;
use super::connections::entry::{Entry, Purpose};
use super::datagrams::Datagrams;
use super::emitter::Emitter;
use super::gate;
use super::link_events::{LinkChange, LinkEvents};
use super::link_id::LinkId;
use super::liveness::Liveness;
use super::master::Master;
use super::other_graphs::OtherGraphs;
use super::params::Params;
use super::registry::{Registry, RegistryChange};
use super::requests::{Answer, MasterReport, Request};
use super::services::Services;
use super::surveys::Surveys;
use super::topics::Topics;

/// How often the parts drop their stale state.
const SWEEP_PERIOD: Duration = Duration::from_millis(250);
/// No timeout is this long, so the rest of a longer pause, as in a file, is stepped over.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub struct Graph<'o> {
    emitter: Emitter<'o>,
    connections: Connections,
    master: Master,
    registry: Registry,
    params: Params,
    master_calls: MasterCalls,
    node_calls: NodeCalls,
    liveness: Liveness,
    other_graphs: OtherGraphs,
    topics: Topics,
    link_events: LinkEvents,
    datagrams: Datagrams,
    services: Services,
    surveys: Surveys,
    joining: Joining,
    overflow: Overflow,
    /// `None` when live.
    capture: Option<Capture>,
    next_sweep: Time,
}

impl<'o> Graph<'o> {
    /// For a live host. Its first input is an `Answer::Master`. `own_name` is the name under which
    /// rosmon itself asks a publisher for a definition.
    pub fn new(
        demand: Demand,
        own_name: Name,
        start: Time,
        mut observer: impl Observer + 'o,
    ) -> Self {
        observer.observe(Observation::Attaching);
        Self::with(
            Emitter::new(demand, Visibility::ALL, start, observer),
            own_name,
        )
    }

    /// For a packet capture. Its time starts with its first packet.
    pub fn offline(mut demand: Demand, observer: impl Observer + 'o) -> Self {
        // Any link's end may be the only sign that a node has died.
        (demand.events).push((EventKind::Disconnect, Some(Glob::new("*").into())));
        let mut emitter = Emitter::new(demand, Visibility::PACKETS, Time::default(), observer);
        emitter.is_ready = true;
        Self {
            capture: Some(Capture::default()),
            ..Self::with(emitter, Name::new(""))
        }
    }

    fn with(mut emitter: Emitter<'o>, own_name: Name) -> Self {
        gate::follow_demand(&mut emitter);
        Self {
            services: Services::new(&mut emitter),
            params: Params::new(emitter.demand.clone(), &mut emitter),
            topics: Topics::new(own_name.clone(), &mut emitter),
            master: Master::new(emitter.visibility),
            master_calls: MasterCalls::new(own_name),
            connections: Connections::default(),
            registry: Registry::default(),
            node_calls: NodeCalls::default(),
            liveness: Liveness::default(),
            other_graphs: OtherGraphs::default(),
            link_events: LinkEvents::default(),
            datagrams: Datagrams::default(),
            surveys: Surveys::default(),
            joining: Joining::default(),
            overflow: Overflow::default(),
            capture: None,
            next_sweep: emitter.now,
            emitter,
        }
    }
}

impl Decoder for Graph<'_> {
    type Request = Request;
    type Answer = Answer;

    fn segment(
        &mut self,
        time: Time,
        segment: &Segment<'_>,
        withheld: impl FnOnce() -> Option<FirstBytes>,
    ) {
        self.advance(time);
        if !self.route_segment(segment)
            && let Some(earlier) = withheld()
        {
            self.route_segment_after(&earlier, segment);
        }
    }

    fn datagram(&mut self, time: Time, packet: &[u8]) {
        self.advance(time);
        let Self {
            emitter,
            connections,
            topics,
            master,
            ..
        } = self;
        let older =
            (self.datagrams).take_packet(packet, connections, &mut topics.feeds, master, emitter);
        if let Some((flow, capture)) = older.zip(self.capture.as_mut()) {
            let fault = "is a UDPROS link that is older than the capture";
            capture.older.doubt(flow, fault, emitter);
        }
        self.settle();
    }

    fn unfiltered_packet(&mut self, time: Time, packet: &[u8], wire_length: usize) {
        if let Some(capture) = &mut self.capture {
            capture.begin(time, &mut self.emitter);
        }
        match Segment::parse(packet, wire_length) {
            Some(segment) => self.route_captured_segment(time, &segment),
            None => self.datagram(time, packet),
        }
    }

    fn answer(&mut self, time: Time, answer: Answer) {
        if !answer.is_immediate() {
            self.advance(time);
            self.emitter.review_soon();
        }
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        match answer {
            Answer::LocalAddresses(addresses) => master.local_addresses = addresses,
            Answer::Ownership { flow, api, owner } => self.route_owner(flow, api, owner),
            Answer::Caller { flow, caller } => self.route_caller(flow, caller),
            Answer::Ends(flow, ends) => self.other_graphs.note_ends(flow, ends),
            Answer::Completed { flow, found } => {
                found.into_iter().for_each(|it| topics.types.learn_md5(it));
                if let Some((id, _)) = connections.find(&flow) {
                    self.finish_handshake(id);
                }
            }
            Answer::UnforeseenInbox(port) => self.datagrams.offers.note_unforeseen(port),
            Answer::Now(now) => self.surveys.took_effect(now, topics, connections, emitter),
            Answer::Master(report) => self.merge_master_report(report),
            Answer::Liveness { api, is_alive } => {
                self.liveness.note_api(&api, is_alive, registry, emitter);
                (self.master_calls.reports).note_liveness(&api, is_alive, emitter);
            }
            Answer::LinkStatus(id, status) => {
                let queue = &mut self.surveys.queue;
                (self.datagrams).take_status(id, status, connections, queue, emitter);
            }
            Answer::Service(answer) => {
                (self.services).take_answer(answer, connections, registry, master, emitter);
            }
            Answer::Gate(news) => gate::take_news(
                news,
                connections,
                &self.link_events,
                registry,
                topics,
                emitter,
            ),
            Answer::Exited(pid) => {
                master.process_exited(pid, emitter);
                registry.process_exited(pid, emitter.now);
            }
            Answer::Definition { topic, definition } => {
                topics.types.learn_from_files(&topic, definition, emitter);
            }
            Answer::Survey(survey) => {
                self.merge_survey(&survey);
                self.emitter.request(Request::Now);
            }
        }
        self.settle();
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

    /// The kernel only counts its drops, so this must come before any input that may follow one.
    fn packets_lost(&mut self, until: Time) {
        let emitter = &mut self.emitter;
        self.overflow.begin(until, emitter);
        self.connections.allow_for_loss();
        self.services.coverage.want_survey();
        self.surveys.queue.want_all(emitter);
        (self.master).lose_calls(Overflow::REASON.to_owned(), &mut self.registry, emitter);
    }

    fn packets_missing(&mut self, reason: String) {
        self.emitter.report_missed(Scope::Everything, reason);
    }

    fn clock_stepped(&mut self, offset: i64) {
        self.emitter.observe(Observation::ClockOffset(offset));
        let reason = "the clock was stepped, or the machine was suspended";
        (self.emitter).report_missed(Scope::Everything, reason.to_owned());
    }

    fn set_demand(&mut self, DemandChange { demand, newcomers }: DemandChange) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            services,
            ..
        } = self;
        (emitter.demand, emitter.is_joining) = (Arc::new(demand), newcomers.is_some());
        emitter.review_soon();
        self.params.set_demand(emitter.demand.clone(), emitter);
        services.follow_demand(connections, emitter);
        gate::follow_demand(emitter);
        for id in topics.follow_demand(connections, emitter) {
            (self.datagrams).stop_watching(id, connections, registry, master, emitter);
        }
        if let Some(newcomers) = newcomers {
            topics.prepare_for(newcomers, registry);
            // Its answer comes behind every packet that the filter judged by the earlier demand.
            master.ask_for_snapshot(emitter);
            self.joining.begin(emitter.now);
            services.cover_new(registry, master, emitter);
        }
        self.settle();
    }

    fn set_calm(&mut self, calm: Option<Arc<Calm>>) {
        self.emitter.calm = calm;
        (self.connections.links_mut()).for_each(|link| link.update_sieve(&mut self.emitter));
    }

    fn finish(mut self) {
        self.report_node_calls();
        let (emitter, connections, topics) =
            (&mut self.emitter, &mut self.connections, &mut self.topics);
        let (registry, master) = (&mut self.registry, &self.master);
        self.master_calls.reports.finish(emitter);
        (self.liveness).review(Time::MAX, connections, registry, master, emitter);
        topics.review_copies(Time::MAX, connections, emitter);
        registry.release_all(emitter);
        topics.finish(connections, registry, emitter);
        self.services.coverage.finish(emitter);
        match &mut self.capture {
            Some(capture) => capture.finish(registry, master, emitter),
            None => master.finish(emitter),
        }
        if !emitter.is_ready {
            let reason = "rosmon was stopped before it had attached".to_owned();
            emitter.open_gap(Scope::Everything, reason);
        }
    }
}

impl Graph<'_> {
    /// Passes on the news that the parts have queued, until there is none.
    #[inline]
    fn settle(&mut self) {
        loop {
            if let Some((id, entry)) = self.connections.next_closed() {
                self.route_closed(id, *entry);
            } else if let Some(change) = self.link_events.next_change() {
                self.route_link_change(&change);
            } else if let Some(change) = self.registry.next_change() {
                self.route_registry_change(change);
            } else if let Some(reason) = self.connections.take_refusal() {
                (self.master).lose_calls(reason, &mut self.registry, &mut self.emitter);
            } else {
                return;
            }
        }
    }

    fn route_closed(&mut self, id: LinkId, entry: Entry) {
        (self.datagrams).forget(id, entry.flow, &mut self.emitter);
        match entry.purpose {
            Purpose::Link(link) => self.topics.close(*link, &mut self.emitter),
            Purpose::Service(mut link) => link.gaps.close(&mut self.emitter),
            Purpose::MasterCalls(channel) => {
                self.end_master_channel(entry.flow, &entry.caller, *channel);
            }
            Purpose::NodeCalls(_) | Purpose::Handshake(_) | Purpose::Skipped => {}
        }
        if let Some(ends) = entry.ends {
            self.link_events.disconnect(*ends, &mut self.emitter);
        }
    }

    fn route_link_change(&mut self, change: &LinkChange) {
        let Self {
            emitter,
            master,
            registry,
            ..
        } = self;
        match (&mut self.capture, change) {
            (Some(capture), _) => capture.note_link_change(change, emitter.now),
            (None, LinkChange::Closed(ends)) => {
                (self.liveness).note_closed_link(ends, registry, master, emitter);
            }
            (None, LinkChange::Opened(ends, flow)) => {
                gate::show_topic_link(ends, *flow, registry, emitter)
            }
        }
    }

    fn route_registry_change(&mut self, change: RegistryChange) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        master.note_peers(registry, emitter);
        emitter.review_soon();
        match change {
            RegistryChange::Service(service) => {
                (self.services).note_server_change(&service, registry, master, emitter);
            }
            RegistryChange::Topic(topic) => {
                topics.note_topic_change(&topic, registry, emitter);
                self.link_events.end_hidden(&topic, registry, emitter);
                (self.datagrams).end_abandoned(&topic, connections, registry, emitter);
            }
            RegistryChange::Superseded(node) => topics.feeds.supersede(&node, emitter.now),
            RegistryChange::Unsubscribed { node, topic } => {
                connections.stop_receiving(&node, &topic)
            }
        }
    }

    fn merge_master_report(&mut self, report: MasterReport) {
        let Self {
            emitter,
            master,
            registry,
            params,
            topics,
            surveys,
            ..
        } = self;
        let (types, queue) = (&mut topics.types, &mut surveys.queue);
        let is_complete = master.merge(report, registry, params, types, queue, emitter);
        self.settle();
        if is_complete && self.master.end_gaps(&mut self.emitter) {
            self.recap_state();
        }
    }

    /// Tells again what the master holds, so that properties know it after a gap.
    fn recap_state(&mut self) {
        self.registry.recap(&mut self.emitter);
        self.params.recap(&mut self.emitter);
    }

    /// Does what falls due up to `time`, each thing at its own moment.
    fn advance(&mut self, time: Time) {
        if self.node_calls.has_unreported() {
            self.report_node_calls();
        }
        let idle_after = self.emitter.now + LONGEST_WAIT;
        while self.emitter.next_review <= time && self.emitter.now < Time::MAX {
            let due = self.emitter.next_review;
            let due = if due > idle_after { time } else { due };
            self.emitter.now = self.emitter.now.max(due);
            if self.emitter.now >= self.next_sweep {
                self.sweep();
            }
            self.emitter.next_review = self.review().min(self.review_attach()).min(self.next_sweep);
        }
        self.emitter.now = self.emitter.now.max(time);
    }

    fn sweep(&mut self) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        let (now, queue) = (emitter.now, &mut self.surveys.queue);
        self.next_sweep = now + SWEEP_PERIOD;
        self.link_events.sweep(connections, emitter);
        topics.sweep(connections, registry, queue, emitter);
        (self.datagrams).sweep(connections, &mut topics.feeds, queue, emitter);
        self.other_graphs.sweep(connections, emitter);
        self.liveness
            .review(now, connections, registry, master, emitter);
        if let Some(capture) = &mut self.capture {
            capture.review(now, registry, emitter);
        }
        registry.forget_exited(now, || connections.connecting_subscribers().collect());
        self.settle();
        self.shed_input();
    }

    /// Says when a part next has something to do.
    fn review(&mut self) -> Time {
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        let queue = &mut self.surveys.queue;
        let activity = |node: &Name, topic: Option<&Name>| {
            connections.activity(topics.feeds.links_of(node, topic))
        };
        let next = [
            registry.release_due(activity, emitter),
            (topics.coverage).review(&mut topics.feeds, connections, registry, queue, emitter),
            self.datagrams.poll(registry, queue, emitter),
            master.review(registry, emitter),
            self.master_calls.reports.review(emitter),
        ];
        self.services.review(connections, registry, master, emitter);
        let surveys = (self.surveys).review(topics, connections, registry, master, emitter);
        next.into_iter().fold(surveys, Time::min)
    }

    /// Ends the attach, the newcomers' attach or the recovery from an overflow, once all answers are in.
    fn review_attach(&mut self) -> Time {
        let Self {
            emitter,
            connections,
            master,
            surveys,
            services,
            ..
        } = self;
        let is_seeking_calls = services.coverage.is_surveying();
        let attach = surveys.review_attach(is_seeking_calls, connections, master, emitter);
        self.joining.ensure_survey(master, surveys, emitter);
        let is_asking =
            master.snapshots.is_running() || !surveys.is_idle(emitter.now) || is_seeking_calls;
        (self.joining).review(is_asking, &self.topics.feeds, connections, emitter);
        if self.joining.is_surveyed() && !self.joining.is_held {
            self.attach_newcomers();
        }
        if (self.overflow).try_end(is_asking, &mut self.connections, &mut self.emitter) {
            self.recap_state();
        }
        let now = self.emitter.now;
        attach
            .min(self.joining.next_review(now))
            .min(self.overflow.next_review(now))
    }
}
