//! Finding the master, outliving it, and catching up when calls to it were missed.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::offline::Offline;
use super::outlet::Outlet;
use super::registry::Touched;
use super::{Graph, Incarnation, MasterReport, MasterState, Pid, Request, Snapshot, SnapshotPlan};
use crate::event::{Event, EventKind, GapId, Name, NameSet, Observation, Scope, Time};
use crate::net::Flow;
use crate::ros::api::{DEFAULT_MASTER_PORT, Endpoint, MASTER, MasterCall, Role};

/// How often a master is asked while calls to it can't tell all: it is on another host, or gone.
const POLL_PERIOD: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Master {
    pub local_addresses: Vec<IpAddr>,
    /// `None` until the first report, and while a master may turn up on any local port.
    endpoint: Option<Endpoint>,
    remote_addresses: Vec<IpAddr>,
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
        !self.remote_addresses.is_empty()
    }

    /// Whether a registration from this address may have gone unseen.
    pub fn may_have_missed(&self, caller: IpAddr) -> bool {
        !self.was_found
            || self.is_offline
            || self.missed_calls.or(self.unreachable).is_some()
            || (self.is_remote() && !self.is_local(caller))
    }

    pub fn uri(&self) -> Option<String> {
        self.endpoint
            .as_ref()
            .map(|endpoint| format!("http://{endpoint}/"))
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    /// Whether calls to `server` are worth reading. The list of local addresses
    /// is brought up to date before `is_at` is asked about their replies.
    pub fn may_be_at(&self, server: SocketAddr, outlet: &mut Outlet<'_>) -> bool {
        let has_port = self.has_port(server);
        if has_port && !self.is_at(server) {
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
        self.has_port(server) && (self.is_offline || self.is_its_host(server.ip()))
    }

    pub fn is_its_host(&self, address: IpAddr) -> bool {
        match &self.remote_addresses[..] {
            [] => self.is_local(address),
            remote => remote.contains(&address),
        }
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
        if !self.was_found && (is_proof || is_expected) {
            self.adopt(server, outlet);
        }
        self.was_found
    }

    fn adopt(&mut self, server: SocketAddr, outlet: &mut Outlet<'_>) {
        self.was_found = true;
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
        if let Some(endpoint) = self.endpoint.clone().filter(|_| !self.is_offline) {
            (self.touched, self.is_polling) = (Some(Touched::default()), known.is_some());
            let known_apis = known.unwrap_or_default();
            outlet.request(Request::Snapshot(SnapshotPlan {
                endpoint,
                known_apis,
            }));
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
            // Some other program's HTTP, read only because no master is known yet.
            self.skip(id);
        }
    }

    /// Blinds the properties on node events until a snapshot has been merged.
    pub(super) fn lose_calls(&mut self, reason: String) {
        if self.master.missed_calls.is_none() {
            self.master.missed_calls = Some(self.outlet.open_gap(Scope::Calls, reason));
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
        let endpoint = report.endpoint;
        if let MasterState::Running(snapshot) = &report.state {
            self.outlet
                .observe(Observation::SimulatedTime(snapshot.simulates_time));
        }
        if is_first && !matches!(report.state, MasterState::Absent { .. }) {
            self.outlet
                .observe(Observation::JoinedLate(self.outlet.now));
        }
        if !self.master.is_remote() && !report.remote_addresses.is_empty() {
            let reason = format!(
                "the master at {endpoint} is on another host, so only this host's calls are seen"
            );
            self.outlet.request(Request::Notice(format!(
                "{reason}. Links and calls that touch this host are checked; those between \
                 other hosts are not, so run rosmon there too"
            )));
            self.outlet.open_gap(Scope::Calls, reason);
            self.master.remote_addresses = report.remote_addresses;
        }
        if !matches!(report.state, MasterState::Absent { was_named: false }) {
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
            MasterState::Absent { .. } if is_first => {
                let notice = format!("no ROS master at {endpoint} yet: waiting for one");
                self.outlet.request(Request::Notice(notice));
            }
            // A call that was answered since then is the later news.
            MasterState::Absent { .. } if self.master.is_behind => {}
            MasterState::Absent { .. } => self.master.note_end(&mut self.outlet),
            MasterState::Running(snapshot) => self.merge_snapshot(snapshot, &touched),
        }
        if self.master.is_behind {
            return self.master.ask_for_snapshot(&mut self.outlet);
        }
        let gaps = [
            self.master.missed_calls.take(),
            self.master.unreachable.take(),
        ];
        if gaps.iter().any(Option::is_some) {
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
