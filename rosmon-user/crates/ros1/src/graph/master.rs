//! Finding the master, outliving it, and catching up when calls to it were missed.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use rosmon_event::Pid;
use rosmon_event::{Event, EventKind, GapId, Name, NameSet, Observation, Scope, Time};
use rosmon_net::Flow;

use super::offline::Offline;
use super::outlet::Outlet;
use super::registry::Touched;
use super::{
    Graph, Incarnation, MasterReport, MasterState, NamedMaster, Request, Snapshot, SnapshotPlan,
};
use crate::api::{DEFAULT_MASTER_PORT, Endpoint, MASTER, MasterCall, Role};

/// How often a master is asked while calls to it can't tell all: it is on another host, or gone.
const POLL_PERIOD: Duration = Duration::from_secs(2);

/// Linux hands out the ports from here up, as to rostest, which asks for any that is free.
const FIRST_RANDOM_PORT: u16 = 32_768;
const MAX_ROUTES: usize = 8;

/// How likely a local master is to be the robot's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PortRank {
    Random,
    Chosen,
    Default,
}

impl PortRank {
    fn of(port: u16) -> Self {
        match port {
            DEFAULT_MASTER_PORT => Self::Default,
            FIRST_RANDOM_PORT.. => Self::Random,
            _ => Self::Chosen,
        }
    }
}

#[derive(Default)]
pub struct Master {
    pub local_addresses: Vec<IpAddr>,
    /// Other hosts' masters may know its nodes.
    pub has_peers: bool,
    /// `None` until the first report, and while a master may turn up on any local port.
    endpoint: Option<Endpoint>,
    /// Where the attach looked for it in vain.
    absent_from: Option<Endpoint>,
    /// Nodes were running before the attach.
    is_attach_late: bool,
    remote_addresses: Vec<IpAddr>,
    /// The local port of `endpoint` leads to another host.
    is_forwarded: bool,
    /// Where it leads, as far as that is known.
    routes: Vec<SocketAddr>,
    was_named: bool,
    has_reported: bool,
    /// The packets come from a file, which may be of any host.
    is_offline: bool,
    was_found: bool,
    /// `None` until a snapshot has told it.
    incarnation: Option<Incarnation>,
    pid: Option<Pid>,
    has_ended: bool,
    next_poll: Time,
    /// The APIs at which the next poll takes a second look.
    doubted: NameSet<String>,
    /// While a snapshot is being taken.
    touched: Option<Touched>,
    is_polling: bool,
    /// More was missed since that snapshot was asked for.
    is_behind: bool,
    /// Open until a snapshot has made up for missed calls.
    missed_calls: Option<GapId>,
    unreachable: Option<GapId>,
    /// Open while it is on another host.
    remote_calls: Option<GapId>,
    /// Open from leaving another master until this one's snapshot, with whether that was a loss.
    switch: Option<(GapId, bool)>,
    /// The snapshot being taken is of a master that was left.
    is_snapshot_stale: bool,
}

impl Master {
    pub fn go_offline(&mut self) {
        self.is_offline = true;
    }

    pub fn is_settled(&self) -> bool {
        self.has_reported
    }

    /// A snapshot is being taken.
    pub fn is_asked(&self) -> bool {
        self.touched.is_some()
    }

    pub fn was_found(&self) -> bool {
        self.was_found
    }

    pub fn is_remote(&self) -> bool {
        self.is_forwarded || !self.has_local_port()
    }

    pub fn has_local_port(&self) -> bool {
        self.remote_addresses.is_empty()
    }

    /// A snapshot has told on which host it runs.
    pub fn is_placed(&self) -> bool {
        self.incarnation.is_some()
    }

    /// Whether a call to its local port may show again on its way onward.
    pub fn may_be_proxied(&self) -> bool {
        self.is_forwarded || !self.is_placed()
    }

    /// One of rosmon's own calls to the local port has left this host for `server`.
    pub fn note_route(&mut self, server: SocketAddr) {
        if self.has_local_port() && !self.routes.contains(&server) {
            self.routes.insert(0, server);
            self.routes.truncate(MAX_ROUTES);
        }
    }

    pub fn differs_from(&self, other: NamedMaster) -> bool {
        let is_routed = !other.is_here && self.routes.iter().any(|it| it.port() == other.port);
        let differs =
            |own: &Endpoint| (own.port, self.has_local_port()) != (other.port, other.is_here);
        !is_routed && self.endpoint.as_ref().is_some_and(differs)
    }

    /// Whether a registration from this address may have gone unseen.
    pub fn may_have_missed(&self, caller: IpAddr) -> bool {
        !self.was_found
            || self.is_offline
            || self.missed_calls.or(self.unreachable).is_some()
            || self.switch.is_some()
            || !(self.is_placed() || self.routes.is_empty())
            || ((self.is_remote() || self.has_peers || !self.is_placed()) && !self.is_local(caller))
    }

    pub fn uri(&self) -> Option<String> {
        self.endpoint
            .as_ref()
            .map(|endpoint| format!("http://{endpoint}/"))
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    /// The master that the graph's nodes were told, though it may not run.
    pub fn expected_endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref().or(self.absent_from.as_ref())
    }

    /// Only an attach that found no master learns this from the links.
    pub fn note_late_attach(&mut self, outlet: &mut Outlet<'_>) {
        if self.absent_from.is_some() && !std::mem::replace(&mut self.is_attach_late, true) {
            outlet.observe(Observation::JoinedLate(outlet.now));
        }
    }

    pub fn has_found_graph(&self) -> bool {
        self.was_found || self.is_attach_late
    }

    /// Whether calls to `server` are worth reading. The list of local addresses
    /// is brought up to date before `is_at` is asked about their replies.
    pub fn may_be_at(&self, server: SocketAddr, outlet: &mut Outlet<'_>) -> bool {
        let has_port = self.has_port(server) || self.routes.contains(&server);
        if (has_port || server.port() == DEFAULT_MASTER_PORT) && !self.is_at(server) {
            outlet.request(Request::LocalAddresses);
        }
        has_port
    }

    fn has_port(&self, server: SocketAddr) -> bool {
        self.endpoint
            .as_ref()
            .is_none_or(|endpoint| endpoint.port == server.port())
    }

    pub fn is_at(&self, server: SocketAddr) -> bool {
        let is_its_host = match &self.remote_addresses[..] {
            [] => self.is_offline || self.is_local(server.ip()),
            remote => remote.contains(&server.ip()),
        };
        (self.has_port(server) && is_its_host) || self.routes.contains(&server)
    }

    /// Whether it runs on the other host that has this address.
    pub fn is_elsewhere_at(&self, address: IpAddr) -> bool {
        self.remote_addresses.contains(&address) || self.routes.iter().any(|it| it.ip() == address)
    }

    pub fn is_local(&self, address: IpAddr) -> bool {
        address.is_loopback() || self.local_addresses.contains(&address)
    }

    /// Whether `server`, which has answered a call, is the master. `is_proof` is
    /// for an answer that only a master gives.
    pub fn is_answering(
        &mut self,
        server: SocketAddr,
        is_proof: bool,
        outlet: &mut Outlet<'_>,
    ) -> bool {
        let is_expected = self.endpoint.is_some() || server.port() == DEFAULT_MASTER_PORT;
        if self.routes.contains(&server) {
            // The snapshot that showed this route is under way.
            self.was_found = true;
        } else if !self.was_found && (is_proof || is_expected) {
            self.adopt(server, outlet);
        }
        self.was_found
    }

    /// Whether the master at `server` is likelier than this one to be the robot's.
    pub fn prefers(&self, server: SocketAddr) -> bool {
        let is_here = self.is_offline || self.is_local(server.ip());
        let is_better = |own: &Endpoint| {
            let (rank, own_rank) = (PortRank::of(server.port()), PortRank::of(own.port));
            own.port != server.port() && (rank > own_rank || (rank == own_rank && self.has_ended))
        };
        !self.was_named && is_here && self.endpoint.as_ref().is_some_and(is_better)
    }

    /// It has ended, and was no test's, whose nodes end with it.
    pub fn has_left_orphans(&self) -> bool {
        self.has_ended && !self.is_of_a_test()
    }

    fn is_of_a_test(&self) -> bool {
        (self.endpoint.as_ref()).is_some_and(|it| PortRank::of(it.port) == PortRank::Random)
    }

    /// Says what has happened.
    pub fn leave_for(&mut self, server: SocketAddr, outlet: &mut Outlet<'_>) -> String {
        let port = self.endpoint.as_ref().map_or(0, |it| it.port);
        let reason = format!("rosmon has left the master on port {port} for the one at {server}");
        let gap = outlet.open_gap(Scope::Everything, reason.clone());
        // A robot on the chosen port would go unchecked from now on.
        let earlier = self.switch.replace((gap, !self.is_of_a_test()));
        earlier
            .into_iter()
            .for_each(|(gap, missed)| outlet.close_gap(gap, missed));
        (self.has_ended, self.incarnation, self.pid) = (false, None, None);
        self.adopt(server, outlet);
        if self.is_offline {
            self.end_switch(outlet);
        }
        reason
    }

    /// Whether there was one.
    fn end_switch(&mut self, outlet: &mut Outlet<'_>) -> bool {
        let switch = self.switch.take();
        switch
            .inspect(|&(gap, missed)| outlet.close_gap(gap, missed))
            .is_some()
    }

    /// A local node has called some master, to which NAT may have led it from the local port.
    pub fn look_again(&mut self, outlet: &mut Outlet<'_>) {
        if !self.was_found && !self.is_asked() && self.has_local_port() {
            let usual = Endpoint {
                host: Ipv4Addr::LOCALHOST.to_string(),
                port: DEFAULT_MASTER_PORT,
            };
            self.ask_at(self.endpoint.clone().unwrap_or(usual), None, outlet);
        }
    }

    pub fn adopt(&mut self, server: SocketAddr, outlet: &mut Outlet<'_>) {
        (self.was_found, self.is_snapshot_stale) = (true, self.is_asked());
        self.routes.clear();
        let endpoint = Endpoint {
            host: server.ip().to_string(),
            port: server.port(),
        };
        outlet.request(Request::Notice(format!(
            "found the ROS master at {endpoint}"
        )));
        self.endpoint = Some(endpoint);
        // It may have run unnoticed since before the attach.
        self.ask_for_snapshot(outlet);
    }

    pub fn note_touched(&mut self, call: &MasterCall) {
        if let Some(touched) = &mut self.touched {
            touched.note(call);
        }
    }

    /// Only a master on another host knows whether a node that has gone unregistered first.
    pub fn ask_about(&mut self, api: &str) {
        self.doubted.insert(api.to_owned());
        self.next_poll = Time::default();
    }

    pub fn process_exited(&mut self, pid: Pid, outlet: &mut Outlet<'_>) {
        if self.pid == Some(pid) {
            self.note_end(outlet);
        }
    }

    fn note_end(&mut self, outlet: &mut Outlet<'_>) {
        self.pid = None;
        if self.was_found && !std::mem::replace(&mut self.has_ended, true) {
            let notice = "the ROS master has ended: its nodes' links are still watched";
            outlet.request(Request::Notice(notice.to_owned()));
        }
    }

    pub fn ask_for_snapshot(&mut self, outlet: &mut Outlet<'_>) {
        self.is_behind = self.touched.is_some();
        if !self.is_behind {
            self.ask(None, outlet);
        }
    }

    /// A poll lists the nodes that need no second look.
    fn ask(&mut self, known: Option<NameSet<String>>, outlet: &mut Outlet<'_>) {
        if let Some(endpoint) = self.endpoint.clone() {
            self.ask_at(endpoint, known, outlet);
        }
    }

    fn ask_at(&mut self, at: Endpoint, known: Option<NameSet<String>>, outlet: &mut Outlet<'_>) {
        if !self.is_offline {
            (self.touched, self.is_polling) = (Some(Touched::default()), known.is_some());
            outlet.request(Request::Snapshot(SnapshotPlan {
                endpoint: at,
                known_apis: known.unwrap_or_default(),
                was_forwarded: self.is_forwarded,
            }));
        }
    }

    /// Takes what a report says of its host.
    fn place(&mut self, report: &MasterReport, outlet: &mut Outlet<'_>) {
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
            (self.remote_calls.take().into_iter()).for_each(|gap| outlet.close_gap(gap, true));
        } else if self.remote_calls.is_none() {
            let reason = format!(
                "the master at {} is on another host{}, so only this host's calls are seen",
                report.endpoint,
                if self.is_forwarded {
                    ", to which that port is forwarded"
                } else {
                    ""
                }
            );
            outlet.request(Request::Notice(format!(
                "{reason}. Links and calls that touch this host are checked; those between \
                 other hosts are not, so run rosmon there too"
            )));
            self.remote_calls = Some(outlet.open_gap(Scope::Calls, reason));
        }
    }

    pub fn finish(&self, offline: Option<&Offline>, outlet: &mut Outlet<'_>) {
        let (scope, reason) = match offline {
            _ if self.was_found || self.unreachable.is_some() => return,
            None => (Scope::Everything, "no ROS master was found"),
            Some(offline) if offline.has_seen_link => {
                (Scope::Calls, "the capture holds no call to a ROS master")
            }
            Some(_) => (
                Scope::Everything,
                "the capture holds no ROS handshake and no call to a master",
            ),
        };
        outlet.open_gap(scope, reason.to_owned());
    }
}

impl Graph<'_> {
    pub(super) fn call_unreadable(&mut self, flow: Flow, cause: &str) {
        let server = flow.destination;
        if self.master.endpoint.is_none()
            && server.port() == DEFAULT_MASTER_PORT
            && self.master.is_at(server)
        {
            self.master.adopt(server, &mut self.outlet);
        }
        if self.master.endpoint.is_some() && self.master.is_at(server) {
            let caller = flow.source.ip();
            self.lose_calls(format!(
                "a call to the master from {caller} could not be read: {cause}"
            ));
        } else if let Some((id, _)) = self.taps.find(&flow) {
            // Some other program's HTTP, read only because it might have been a master's.
            self.skip(id);
        }
    }

    /// Blinds the properties on node events until a snapshot has been merged.
    pub(super) fn lose_calls(&mut self, reason: String) {
        if self.master.missed_calls.is_none() {
            self.master.missed_calls = Some(self.outlet.open_gap(Scope::Calls, reason));
            self.registry.hold_exits();
        }
        self.master.ask_for_snapshot(&mut self.outlet);
        self.review_soon();
    }

    /// Says when to look again.
    pub(super) fn review_master(&mut self) -> Time {
        let master = &mut self.master;
        if !(master.is_remote() || master.has_ended) || master.touched.is_some() {
            return Time::MAX;
        }
        if self.outlet.now >= master.next_poll {
            let known = &self.registry.apis() - &std::mem::take(&mut master.doubted);
            master.ask(Some(known), &mut self.outlet);
            return Time::MAX;
        }
        master.next_poll
    }

    /// A master has answered a call.
    pub(super) fn notice_restart(&mut self) {
        if self.master.has_ended {
            self.report_restart();
            self.master.ask_for_snapshot(&mut self.outlet);
        }
    }

    fn report_restart(&mut self) {
        (self.master.has_ended, self.master.incarnation) = (false, None);
        let orphans = self.registry.orphan_all();
        self.outlet.request(Request::Notice(format!(
            "the ROS master has restarted; nodes that it does not know, whose links are still watched: {orphans}"
        )));
        let master = Name::new(MASTER);
        let event = Event::new(self.outlet.now, EventKind::MasterRestart, &master, None);
        self.outlet.observe(Observation::Event(event));
    }

    pub(super) fn merge_master(&mut self, report: MasterReport) {
        let is_first = !std::mem::replace(&mut self.master.has_reported, true);
        let touched = self.master.touched.take().unwrap_or_default();
        self.master.next_poll = self.outlet.now + POLL_PERIOD;
        if std::mem::take(&mut self.master.is_snapshot_stale) {
            return self.master.ask_for_snapshot(&mut self.outlet);
        }
        self.master.was_named = report.was_named;
        let endpoint = report.endpoint.clone();
        if let MasterState::Running(snapshot) = &report.state {
            self.outlet
                .observe(Observation::SimulatedTime(snapshot.simulates_time));
        }
        if is_first && !matches!(report.state, MasterState::Absent) {
            self.outlet
                .observe(Observation::JoinedLate(self.outlet.now));
        }
        self.master.place(&report, &mut self.outlet);
        if report.was_named || !matches!(report.state, MasterState::Absent) {
            self.master.endpoint = Some(endpoint.clone());
        }
        match report.state {
            // Nothing that a poll could tell is missed for good.
            MasterState::Unreachable(_) if self.master.is_polling && !self.master.is_behind => {
                return;
            }
            MasterState::Unreachable(cause) => {
                if self.master.unreachable.is_none() {
                    let reason = format!("the master at {endpoint} can't be asked: {cause}");
                    self.master.unreachable = Some(self.outlet.open_gap(Scope::Everything, reason));
                }
                return self.master.ask_for_snapshot(&mut self.outlet);
            }
            MasterState::Absent if is_first => {
                let notice = format!("no ROS master at {endpoint} yet: waiting for one");
                self.outlet.request(Request::Notice(notice));
                // Links outlive their master.
                self.master.absent_from = Some(endpoint);
                self.survey_all();
            }
            // A call that was answered since then is the later news.
            MasterState::Absent if self.master.is_behind => {}
            MasterState::Absent => self.master.note_end(&mut self.outlet),
            MasterState::Running(snapshot) => self.merge_snapshot(snapshot, &touched),
        }
        if self.master.is_behind {
            return self.master.ask_for_snapshot(&mut self.outlet);
        }
        self.registry.release_exits(self.outlet.now);
        self.follow_consequences();
        let gaps = [
            self.master.missed_calls.take(),
            self.master.unreachable.take(),
        ];
        if self.master.end_switch(&mut self.outlet) || gaps.iter().any(Option::is_some) {
            gaps.into_iter()
                .flatten()
                .for_each(|gap| self.outlet.close_gap(gap, true));
            self.registry.recap(&mut self.outlet);
            self.params.recap(&mut self.outlet);
        }
    }

    fn merge_snapshot(&mut self, snapshot: Snapshot, touched: &Touched) {
        let master = &mut self.master;
        let is_same = master
            .incarnation
            .as_ref()
            .map(|known| known.may_be(&snapshot.incarnation));
        if master.has_ended && is_same == Some(true) {
            // It was taken before that master's end was known.
            master.has_ended = !master.is_remote();
            return;
        }
        if master.has_ended || is_same == Some(false) {
            self.report_restart();
        }
        let master = &mut self.master;
        (master.was_found, master.incarnation) = (true, Some(snapshot.incarnation));
        if let Some(pid) = snapshot
            .pid
            .filter(|&pid| master.pid.replace(pid) != Some(pid))
        {
            self.outlet.request(Request::WatchProcess(pid));
        }
        self.registry.merge(
            snapshot.nodes,
            &snapshot.topic_types,
            touched,
            &mut self.outlet,
        );
        self.params.list(&snapshot.param_names, &mut self.outlet);
        self.params
            .merge(snapshot.params, touched, &mut self.outlet);
        for (topic, type_name) in &snapshot.topic_types {
            let is_known = self.master.is_polling && self.types.type_of(topic).is_some();
            let publisher = self.registry.contacts(Role::Publisher, topic).pop();
            let publisher = publisher.map(|publisher| (type_name.as_str(), publisher.pid));
            self.types
                .topic_heard(topic, publisher.filter(|_| !is_known), &mut self.outlet);
        }
        if !self.master.is_polling {
            self.survey_all();
        }
        self.follow_consequences();
    }
}
