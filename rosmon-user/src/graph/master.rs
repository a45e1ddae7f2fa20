//! Finding the master, following its calls, and catching up when some were missed.

use std::net::{IpAddr, SocketAddr};

use super::calls::{Heard, OwnedCall};
use super::outlet::Outlet;
use super::registry::{Consequence, MAX_REGISTRATIONS, Touched};
use super::taps::Purpose;
use super::{Graph, MasterReport, MasterState, Owner, Request, Snapshot};
use crate::event::{GapId, Name, Observation, Scope};
use crate::net::Flow;
use crate::ros::api::{Change, DEFAULT_MASTER_PORT, Endpoint, MasterCall, Role};

#[derive(Default)]
pub struct Master {
    pub local_addresses: Vec<IpAddr>,
    /// `None` until the first report, and while a master may turn up on any local port.
    endpoint: Option<Endpoint>,
    remote_addresses: Vec<IpAddr>,
    has_reported: bool,
    was_found: bool,
    /// While a snapshot is being taken.
    touched: Option<Touched>,
    /// More was missed since that snapshot was asked for.
    is_behind: bool,
    /// Open until a snapshot has made up for missed calls.
    missed_calls: Option<GapId>,
    unreachable: Option<GapId>,
}

impl Master {
    pub fn is_settled(&self) -> bool {
        self.has_reported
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

    fn is_at(&self, server: SocketAddr) -> bool {
        self.has_port(server)
            && match &self.remote_addresses[..] {
                [] => self.is_local(server.ip()),
                remote => remote.contains(&server.ip()),
            }
    }

    pub fn is_local(&self, address: IpAddr) -> bool {
        address.is_loopback() || self.local_addresses.contains(&address)
    }

    fn ask_for_snapshot(&mut self, outlet: &mut Outlet<'_>) {
        self.is_behind = self.touched.is_some();
        if let Some(endpoint) = self.endpoint.clone().filter(|_| !self.is_behind) {
            self.touched = Some(Touched::default());
            outlet.request(Request::Snapshot(endpoint));
        }
    }

    pub fn finish(&self, outlet: &mut Outlet<'_>) {
        if !self.was_found && self.unreachable.is_none() {
            outlet.open_gap(Scope::Everything, "no ROS master was found".to_owned());
        }
    }
}

impl Graph<'_> {
    pub(super) fn hear(&mut self, flow: Flow, heard: Heard) {
        match heard {
            Heard::Asked(MasterCall {
                node,
                change: Change::Register { api, .. },
            }) => match self.registry.known_owner(&node, &api) {
                Some(owner) => self.note_owner(flow, &api, owner),
                None => self.outlet.request(Request::Ownership {
                    flow,
                    api,
                    time: self.outlet.now,
                }),
            },
            Heard::Accepted(accepted) if self.master.is_at(flow.destination) => {
                if !self.master.was_found {
                    self.adopt_master(flow.destination);
                }
                self.apply(&accepted);
            }
            Heard::Unreadable(cause) => self.call_unreadable(flow, &cause),
            Heard::Asked(_) | Heard::Accepted(_) => {}
        }
    }

    pub(super) fn note_owner(&mut self, flow: Flow, api: &str, owner: Owner) {
        if let Some((id, _)) = self.taps.find(&flow)
            && let Purpose::Calls(channel) = &mut self.taps[id].purpose
        {
            channel.note_owner(api, owner);
        }
    }

    pub(super) fn call_unreadable(&mut self, flow: Flow, cause: &str) {
        let server = flow.destination;
        if self.master.endpoint.is_none()
            && server.port() == DEFAULT_MASTER_PORT
            && self.master.is_at(server)
        {
            self.adopt_master(server);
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

    /// A link can open before the master's reply to its publisher is on the
    /// wire. The link proves that the call was accepted, and `publish` must come first.
    pub(super) fn settle_registrations(&mut self, publisher: &Name, topic: &Name) {
        if self.registry.holds(publisher, Role::Publisher, topic) {
            return;
        }
        let waiting = self
            .taps
            .channels_mut()
            .flat_map(|channel| channel.unanswered_calls());
        let found = waiting.filter(|asked| asked.call.node == *publisher).find(|asked| {
            matches!(&asked.call.change, Change::Register { role: Role::Publisher, key, .. } if key == topic)
        });
        if let Some(accepted) = found.map(|asked| asked.clone()) {
            self.apply(&accepted);
        }
    }

    fn adopt_master(&mut self, server: SocketAddr) {
        self.master.was_found = true;
        let endpoint = Endpoint {
            host: server.ip().to_string(),
            port: server.port(),
        };
        self.outlet.request(Request::Notice(format!(
            "found the ROS master at {endpoint}"
        )));
        // It may have run unnoticed since before the attach.
        if self.master.endpoint.replace(endpoint).is_none() {
            self.master.ask_for_snapshot(&mut self.outlet);
        }
    }

    fn apply(&mut self, accepted: &OwnedCall) {
        let MasterCall { node, change } = &accepted.call;
        if let Change::SimulateTime(is_simulated) = change {
            return self
                .outlet
                .observe(Observation::SimulatedTime(*is_simulated));
        }
        if self.registry.is_full() && matches!(change, Change::Register { .. }) {
            let reason = format!("the graph has more than {MAX_REGISTRATIONS} registrations");
            return self.outlet.report_missed(Scope::Calls, reason);
        }
        if let Some(touched) = &mut self.master.touched {
            touched.note(&accepted.call);
        }
        self.registry.apply(accepted, &mut self.outlet);
        if let Change::Register {
            role: Role::Publisher | Role::Subscriber,
            key,
            type_name,
            ..
        } = change
        {
            let pid = self.registry.pid_if_live(node).flatten();
            self.types.topic_heard(
                key,
                type_name.as_deref().map(|name| (name, pid)),
                &mut self.outlet,
            );
        }
        self.follow_consequences();
    }

    pub(super) fn follow_consequences(&mut self) {
        for consequence in std::mem::take(&mut self.registry.consequences) {
            match consequence {
                Consequence::Service(service) => self.service_changed(&service),
                Consequence::Topic(topic) => self.coverage.reconsider(&topic),
                Consequence::Superseded(node) => self.feeds.supersede(&node, self.outlet.now),
                Consequence::Unsubscribed { node, topic } => {
                    for link in self.taps.links_mut().map(|link| &mut link.state) {
                        link.is_received &= link.subscriber != node || link.topic != topic;
                    }
                }
            }
        }
        self.review_soon();
    }

    pub(super) fn merge_master(&mut self, report: MasterReport) {
        let is_first = !std::mem::replace(&mut self.master.has_reported, true);
        let touched = self.master.touched.take().unwrap_or_default();
        let endpoint = report.endpoint;
        if let MasterState::Running(snapshot) = &report.state {
            self.outlet
                .observe(Observation::SimulatedTime(snapshot.simulates_time));
        }
        if is_first && !matches!(report.state, MasterState::Absent { .. }) {
            self.outlet
                .observe(Observation::JoinedLate(self.outlet.now));
        }
        if self.master.remote_addresses.is_empty() && !report.remote_addresses.is_empty() {
            let reason = format!(
                "the master at {endpoint} is on another host, so only this host's calls are seen"
            );
            self.outlet.open_gap(Scope::Calls, reason);
            self.master.remote_addresses = report.remote_addresses;
        }
        if !matches!(report.state, MasterState::Absent { was_named: false }) {
            self.master.endpoint = Some(endpoint.clone());
        }
        match report.state {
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
            MasterState::Absent { .. } => {}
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
        }
    }

    fn merge_snapshot(&mut self, snapshot: Snapshot, touched: &Touched) {
        self.master.was_found = true;
        self.registry
            .merge(snapshot.nodes, touched, &mut self.outlet);
        for (topic, type_name) in &snapshot.topic_types {
            let publisher = self.registry.contacts(Role::Publisher, topic).pop();
            let publisher = publisher.map(|publisher| (type_name.as_str(), publisher.pid));
            self.types.topic_heard(topic, publisher, &mut self.outlet);
        }
        self.surveys
            .want(self.types.watched(self.registry.topics()));
        self.follow_consequences();
    }
}
