//! Who is who: calls and frames to events.
//!
//! The graph does no I/O and reads no clock. Packets, ticks and facts come in
//! as one ordered stream, and what it needs done goes out as `Request`s.

mod calls;
mod completion;
mod connections;
mod copies;
mod coverage;
mod datagrams;
mod decoder;
mod dialogue;
mod feeds;
mod handshake;
mod joining;
mod link;
mod linking;
mod liveness;
mod master;
mod master_calls;
mod node_calls;
mod offline;
mod openings;
mod other_graphs;
mod outlet;
mod overflow;
mod params;
mod pending_owners;
mod publisher_lists;
mod registry;
mod relays;
mod sending;
mod services;
mod survey;
mod survey_dialogue;
mod survey_doubts;
mod suspicions;
mod switching;
mod taps;
mod traffic;
mod trimming;
mod types;

use std::sync::Arc;
use std::time::Duration;

pub use dialogue::*;
use rosmon_event::{Caller, Demand, Name, Observation, Observer, Scope, Time};
use rosmon_net::{Flow, Segment};
pub use services::*;
pub use survey_dialogue::*;

use self::connections::HiddenLinks;
use self::coverage::Coverage;
use self::datagrams::Datagrams;
use self::feeds::Feeds;
use self::joining::Joining;
use self::liveness::Doubts;
use self::master::Master;
use self::node_calls::UnsettledCall;
use self::offline::Offline;
use self::openings::Openings;
use self::other_graphs::OtherGraphs;
use self::outlet::Outlet;
use self::overflow::Overflow;
use self::params::Params;
use self::registry::Registry;
use self::relays::Relays;
use self::survey::Surveys;
use self::suspicions::Suspicions;
use self::switching::LeftTopics;
use self::taps::{Purpose, Taps};
use self::types::Types;

/// How often connections are looked over for stale state.
const SWEEP_PERIOD: Duration = Duration::from_millis(250);

/// Nothing waits this long, so the rest of a longer pause, as in a file, is stepped over.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub struct Graph<'o> {
    outlet: Outlet<'o>,
    /// The name under which rosmon itself asks a publisher for a definition.
    own_name: Name,
    master: Master,
    registry: Registry,
    types: Types,
    taps: Taps,
    openings: Openings,
    feeds: Feeds,
    coverage: Coverage,
    surveys: Surveys,
    services: Services,
    params: Params,
    demand: Arc<Demand>,
    suspicions: Suspicions,
    doubts: Doubts,
    other_graphs: OtherGraphs,
    relays: Relays,
    left_topics: LeftTopics,
    unsettled_calls: Vec<UnsettledCall>,
    hidden_links: HiddenLinks,
    datagrams: Datagrams,
    /// `None` when live.
    offline: Option<Offline>,
    joining: Option<Joining>,
    overflow: Option<Overflow>,
    next_sweep: Time,
    /// Nothing is due before this.
    next_review: Time,
}

impl<'o> Graph<'o> {
    /// Its first input is a `Fact::Master`.
    pub fn new(
        demand: Demand,
        own_name: Name,
        start: Time,
        observer: &'o mut dyn Observer,
    ) -> Self {
        observer.observe(Observation::Attaching);
        Self::assemble(demand, own_name, start, observer)
    }

    fn assemble(
        demand: Demand,
        own_name: Name,
        start: Time,
        observer: &'o mut dyn Observer,
    ) -> Self {
        let mut outlet = Outlet::new(start, observer);
        let demand = Arc::new(demand);
        Self {
            services: Services::new(demand.clone(), &mut outlet),
            params: Params::new(demand.clone(), &mut outlet),
            types: Types::new(demand.clone(), &mut outlet),
            demand,
            suspicions: Suspicions::default(),
            doubts: Doubts::default(),
            other_graphs: OtherGraphs::default(),
            relays: Relays::default(),
            left_topics: LeftTopics::default(),
            unsettled_calls: Vec::new(),
            hidden_links: HiddenLinks::default(),
            datagrams: Datagrams::default(),
            offline: None,
            joining: None,
            overflow: None,
            outlet,
            own_name,
            master: Master::default(),
            registry: Registry::default(),
            taps: Taps::default(),
            openings: Openings::default(),
            feeds: Feeds::default(),
            coverage: Coverage::default(),
            surveys: Surveys::default(),
            next_sweep: start,
            next_review: start,
        }
    }

    fn timed_segment(&mut self, time: Time, segment: &Segment<'_>) {
        self.advance(time);
        self.take_segment(segment);
    }

    fn fact(&mut self, time: Time, fact: Fact) {
        match fact {
            // These answer for the last packet, and belong to its moment.
            Fact::LocalAddresses(addresses) => return self.master.local_addresses = addresses,
            Fact::Ownership { flow, api, owner } => return self.note_owner(flow, api, owner),
            Fact::Caller { flow, caller } => return self.note_caller(flow, caller),
            Fact::Ends(flow, ends) => return self.other_graphs.note_ends(flow, ends),
            Fact::Completed { flow, found } => return self.take_completion(flow, found),
            Fact::UnforeseenInbox(port) => return self.datagrams.offers.note_unforeseen(port),
            Fact::Now(now) => return self.survey_took_effect(now),
            _ => self.advance(time),
        }
        match fact {
            Fact::Master(report) => self.merge_master(report),
            Fact::LocalAddresses(_)
            | Fact::Ownership { .. }
            | Fact::Caller { .. }
            | Fact::Ends(..)
            | Fact::Now(_)
            | Fact::Completed { .. }
            | Fact::UnforeseenInbox(_) => {}
            Fact::Liveness { api, is_alive } => self.note_liveness(&api, is_alive),
            Fact::LinkStatus(flow, status) => _ = self.take_link_status(flow, status),
            Fact::Service(fact) => self.take_service_fact(fact),
            Fact::Exited(pid) => {
                self.master.process_exited(pid, &mut self.outlet);
                self.registry.process_exited(pid, self.outlet.now);
                self.follow_consequences();
            }
            Fact::Definition { topic, definition } => {
                self.types
                    .learn_from_files(&topic, definition, &mut self.outlet)
            }
            Fact::Survey(survey) => {
                self.merge_survey(survey);
                self.outlet.request(Request::Now);
            }
        }
        self.review_soon();
    }

    fn note_caller(&mut self, flow: Flow, caller: Caller) {
        for call in self.unsettled_calls.iter_mut().filter(|it| it.flow == flow) {
            call.caller = caller.clone();
        }
        if let Some((id, _)) = self.taps.find(&flow) {
            self.taps[id].caller = caller;
            self.question_ends(id);
            self.hear_first_calls(id);
        }
    }

    fn note_owner(&mut self, flow: Flow, api: String, owner: Owner) {
        self.note_late_owner(flow, &api, owner);
        for call in self.unsettled_calls.iter_mut().filter(|it| it.flow == flow) {
            call.owner = owner;
        }
        match self
            .taps
            .find(&flow)
            .map(|(id, _)| &mut self.taps[id].purpose)
        {
            Some(Purpose::MasterCalls(channel)) => channel.note_owner(&api, owner),
            Some(Purpose::NodeCalls(_)) => self.datagrams.offers.note_owner(flow, &api, owner),
            Some(Purpose::Handshake(handshake)) => handshake.owners.push((api, owner)),
            _ => {}
        }
    }

    /// Gives what was still waiting, and names what stayed unseen.
    fn end_input(mut self) {
        self.settle_node_calls();
        self.finish_suspicions();
        self.review_doubts(Time::MAX);
        self.review_copies(Time::MAX);
        self.registry.release_all(&mut self.outlet);
        for link in self.taps.links_mut() {
            link.report_unplaced(Time::MAX, &mut self.outlet);
        }
        self.coverage
            .finish(&self.registry, &self.feeds, &mut self.outlet);
        self.finish_services();
        self.review_partings(Time::MAX);
        if let Some(offline) = &mut self.offline {
            offline.publishers.finish(&mut self.outlet);
        }
        self.master.finish(self.offline.as_ref(), &mut self.outlet);
        if !self.outlet.is_ready {
            let reason = "rosmon was stopped before it had attached".to_owned();
            self.outlet.open_gap(Scope::Everything, reason);
        }
    }

    /// Does what falls due up to `time`, each thing at its own moment.
    fn advance(&mut self, time: Time) {
        if !self.unsettled_calls.is_empty() {
            self.settle_node_calls();
        }
        let idle_after = self.outlet.now + LONGEST_WAIT;
        while self.next_review <= time && self.outlet.now < Time::MAX {
            if self.next_review > idle_after {
                self.next_review = time;
            }
            self.outlet.now = self.outlet.now.max(self.next_review);
            self.review();
        }
        self.outlet.now = self.outlet.now.max(time);
    }

    fn review_soon(&mut self) {
        self.next_review = self.outlet.now;
    }

    fn review(&mut self) {
        if self.outlet.now >= self.next_sweep {
            self.sweep();
            self.review_reversed_handshakes();
            self.sweep_datagrams();
            self.sweep_other_graphs();
            self.review_doubts(self.outlet.now);
            self.review_partings(self.outlet.now);
            if let Some(offline) = &mut self.offline {
                offline.publishers.review(self.outlet.now, &mut self.outlet);
            }
            self.registry
                .forget_exited(self.outlet.now, || self.taps.greeting().collect());
            self.next_sweep = self.outlet.now + SWEEP_PERIOD;
        }
        let (feeds, taps) = (&self.feeds, &self.taps);
        let departures = self.registry.release_due(
            |node, topic| taps.activity(feeds.links_of(node, topic)),
            &mut self.outlet,
        );
        let coverage = self.review_coverage().min(self.poll_publishers());
        let calls = self.review_master().min(self.review_suspicions());
        self.review_services();
        let surveys = self.review_surveys().min(calls).min(self.review_joining());
        self.next_review = self.next_sweep.min(departures).min(coverage).min(surveys);
        self.next_review = self.next_review.min(self.review_overflow());
    }
}
