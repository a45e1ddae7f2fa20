//! Catching up with the master by its snapshots: at the attach, after missed calls, and across its restarts.

use rosmon_event::{Event, EventKind, Name, NameSet, Observation, Scope, Time};

use super::Master;
use crate::api::{MASTER, NodeCall, Role};
use crate::graph::emitter::Emitter;
use crate::graph::params::Params;
use crate::graph::registry::Registry;
use crate::graph::requests::{MasterReport, MasterState, Request, Snapshot};
use crate::graph::surveys::queue::SurveyQueue;
use crate::graph::topics::types::Types;

impl Master {
    /// Blinds the properties on node events until a snapshot has been merged.
    pub fn lose_calls(
        &mut self,
        reason: String,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        if self.snapshots.missed_calls.is_none() {
            self.snapshots.missed_calls = Some(emitter.open_gap(Scope::Calls, reason));
            registry.hold_exits();
        }
        self.ask_for_snapshot(emitter);
        emitter.review_soon();
    }

    /// Polls a master whose calls can't tell all, and says when to look again.
    pub fn review(&mut self, registry: &Registry, emitter: &mut Emitter<'_>) -> Time {
        if !(self.is_remote() || self.has_ended) || self.snapshots.is_running() {
            return Time::MAX;
        }
        if emitter.now < self.snapshots.next_poll {
            return self.snapshots.next_poll;
        }
        let known = &registry.apis() - &std::mem::take(&mut self.snapshots.doubted);
        self.ask(Some(known), emitter);
        Time::MAX
    }

    /// A remote master's `publisherUpdate` may name a publisher that will be gone by the next poll.
    pub fn note_update(&mut self, call: &NodeCall, registry: &Registry, emitter: &mut Emitter<'_>) {
        if let Some((topic, listed)) = call.target.as_ref().zip(call.publishers.as_ref())
            && self.is_remote()
            && emitter.watches(topic)
        {
            let publishers = registry.live_publishers(topic);
            let known: NameSet<_> = publishers
                .filter_map(|it| registry.api_if_live(it))
                .collect();
            if listed.iter().any(|api| !known.contains(api.as_str())) {
                self.snapshots.poll_soon();
                emitter.review_soon();
            }
        }
    }

    /// A master has answered a call.
    pub fn notice_restart(&mut self, registry: &mut Registry, emitter: &mut Emitter<'_>) {
        if self.has_ended {
            self.report_restart(registry, emitter);
            self.ask_for_snapshot(emitter);
        }
    }

    fn report_restart(&mut self, registry: &mut Registry, emitter: &mut Emitter<'_>) {
        self.set_ended(false, emitter);
        self.identity = None;
        let orphans = registry.orphan_all();
        emitter.request(Request::Notice(format!(
            "the ROS master has restarted; nodes that it does not know, whose links are still watched: {orphans}"
        )));
        let master = Name::new(MASTER);
        let event = Event::new(emitter.now, EventKind::MasterRestart, &master, None);
        emitter.observe(Observation::Event(event));
    }

    /// An attach that found no master has found links. One on /clock stands in for `/use_sim_time`.
    pub fn note_late_attach(&mut self, has_clock_link: bool, emitter: &mut Emitter<'_>) {
        if self.absent_from.is_some() && !std::mem::replace(&mut self.has_left_nodes, true) {
            emitter.observe(Observation::SimulatedTime(has_clock_link));
            emitter.observe(Observation::JoinedLate(emitter.now));
        }
    }

    /// Whether the report has made up for all that was missed.
    pub fn merge(
        &mut self,
        report: MasterReport,
        registry: &mut Registry,
        params: &mut Params,
        types: &mut Types,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let is_first = !self.snapshots.has_report();
        let changes = self.snapshots.end(emitter.now);
        if std::mem::take(&mut self.snapshots.is_of_other_master) {
            self.ask_for_snapshot(emitter);
            return false;
        }
        if let MasterState::Running(snapshot) = &report.state {
            emitter.observe(Observation::SimulatedTime(snapshot.simulates_time));
        }
        if is_first && !matches!(report.state, MasterState::Absent) {
            emitter.observe(Observation::JoinedLate(emitter.now));
        }
        self.place(&report, emitter);
        let (endpoint, is_poll) = (report.endpoint, self.snapshots.is_poll);
        match report.state {
            // Nothing that a poll could tell is missed for good.
            MasterState::Unreachable(_) if is_poll && !self.snapshots.is_outdated => return false,
            MasterState::Unreachable(cause) => {
                let reason = format!("the master at {endpoint} can't be asked: {cause}");
                let open = || emitter.open_gap(Scope::Everything, reason);
                self.snapshots.unreachable.get_or_insert_with(open);
                self.ask_for_snapshot(emitter);
                return false;
            }
            MasterState::Absent if is_first => {
                // Links outlive their master.
                self.absent_from = Some(endpoint);
                surveys.want_all(emitter);
            }
            // A call that was answered since then is the later news.
            MasterState::Absent if self.snapshots.is_outdated => {}
            MasterState::Absent => self.note_end(emitter),
            MasterState::Running(mut snapshot) => {
                if self.identify(&mut snapshot, registry, emitter) {
                    registry.merge(snapshot.nodes, &snapshot.topic_types, &changes, emitter);
                    params.list(&snapshot.param_names, emitter);
                    params.merge(snapshot.params, &changes, emitter);
                    note_types(&snapshot.topic_types, is_poll, registry, types, emitter);
                    self.note_peers(registry, emitter);
                    if self.is_remote() {
                        self.polled_topics.review(registry, emitter);
                    }
                    if !is_poll {
                        surveys.want_all(emitter);
                    }
                }
            }
        }
        if self.snapshots.is_outdated {
            self.ask_for_snapshot(emitter);
            return false;
        }
        registry.release_exits(emitter.now);
        true
    }

    /// After a report that has made up for all. Says whether any gap was open.
    pub fn end_gaps(&mut self, emitter: &mut Emitter<'_>) -> bool {
        let has_switched = self.end_switch(emitter);
        let gaps = [
            self.snapshots.missed_calls.take(),
            self.snapshots.unreachable.take(),
        ];
        (gaps.into_iter().flatten()).for_each(|gap| emitter.close_gap(gap, true));
        has_switched || gaps.iter().any(Option::is_some)
    }

    /// Takes what a report says of where the master is.
    fn place(&mut self, report: &MasterReport, emitter: &mut Emitter<'_>) {
        self.was_named = report.was_named;
        if report.was_named || !matches!(report.state, MasterState::Absent) {
            self.endpoint = Some(report.endpoint.clone());
        }
        if self.has_local_port() {
            self.remote_addresses.clone_from(&report.remote_addresses);
        }
        if let MasterState::Running(snapshot) = &report.state {
            self.is_forwarded = snapshot.forwarded_to.is_some();
            match &snapshot.forwarded_to {
                Some(own) => own.iter().for_each(|&it| self.note_route(it)),
                None => self.routes.clear(),
            }
        }
        if !self.is_remote() {
            (self.remote_calls.take().into_iter()).for_each(|gap| emitter.close_gap(gap, true));
        } else if self.remote_calls.is_none() {
            let how = if self.is_forwarded {
                ", to which that port is forwarded"
            } else {
                ""
            };
            let reason = format!(
                "the master at {} is on another host{how}, so only this host's calls are seen",
                report.endpoint
            );
            emitter.request(Request::Notice(format!(
                "{reason}. Links and calls that touch this host are checked; those between \
                 other hosts are not, so run rosmon there too"
            )));
            self.remote_calls = Some(emitter.open_gap(Scope::Calls, reason));
        }
    }

    /// Notes which run of the master gave the snapshot, and says whether that still runs.
    fn identify(
        &mut self,
        snapshot: &mut Snapshot,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let is_same = self
            .identity
            .as_ref()
            .map(|it| it.may_be(&snapshot.identity));
        if self.has_ended && is_same == Some(true) {
            // It was taken before that master's end was known.
            self.set_ended(!self.is_remote(), emitter);
            return false;
        }
        if self.has_ended || is_same == Some(false) {
            self.report_restart(registry, emitter);
        }
        (self.was_found, self.identity) = (true, Some(std::mem::take(&mut snapshot.identity)));
        if let Some(pid) = snapshot
            .pid
            .filter(|&pid| self.pid.replace(pid) != Some(pid))
        {
            emitter.request(Request::WatchProcess(pid));
        }
        true
    }
}

fn note_types(
    listed: &[(Name, String)],
    is_poll: bool,
    registry: &Registry,
    types: &mut Types,
    emitter: &mut Emitter<'_>,
) {
    for (topic, type_name) in listed {
        let is_known = is_poll && types.type_of(topic).is_some();
        let publisher = registry.contacts(Role::Publisher, topic).pop();
        let publisher = publisher.map(|it| (type_name.as_str(), it.pid));
        types.note_topic(topic, publisher.filter(|_| !is_known), emitter);
    }
}
