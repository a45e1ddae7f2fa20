//! Which master is the watched one, and where it runs.

mod merge;
mod polled_topics;
pub mod snapshots;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use rosmon_event::{Actor, GapId, Name, NameSet, Observation, Pid, Scope, Visibility};

use self::polled_topics::PolledTopics;
use self::snapshots::Snapshots;
use super::emitter::Emitter;
use super::registry::Registry;
use super::requests::{MasterIdentity, NamedMaster, Request};
use crate::api::{DEFAULT_MASTER_PORT, Endpoint};

pub const BY_MULTIMASTER: &str =
    "multimaster_fkie shares this graph, so other hosts may call its nodes and take their topics";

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
    pub snapshots: Snapshots,
    /// The packets come from a file, which may be of any host.
    is_of_any_host: bool,
    /// Other hosts' masters may know its nodes.
    has_peers: bool,
    /// `None` until the first report, and while a master may turn up on any local port.
    endpoint: Option<Endpoint>,
    /// Where the attach looked for it in vain.
    absent_from: Option<Endpoint>,
    /// Nodes were running then all the same.
    has_left_nodes: bool,
    remote_addresses: Vec<IpAddr>,
    /// The local port of `endpoint` leads to another host.
    is_forwarded: bool,
    /// Where it leads, as far as that is known.
    routes: Vec<SocketAddr>,
    was_named: bool,
    was_found: bool,
    /// `None` until a snapshot has told it.
    identity: Option<MasterIdentity>,
    pid: Option<Pid>,
    has_ended: bool,
    /// Open while it is on another host.
    remote_calls: Option<GapId>,
    polled_topics: PolledTopics,
    /// Open from leaving another master until this one's snapshot, with whether that was a loss.
    switch: Option<(GapId, bool)>,
}

impl Master {
    pub fn new(visibility: Visibility) -> Self {
        Self {
            is_of_any_host: !visibility.processes,
            ..Self::default()
        }
    }

    pub fn was_found(&self) -> bool {
        self.was_found
    }

    pub fn has_found_graph(&self) -> bool {
        self.was_found || self.has_left_nodes
    }

    pub fn is_unreachable(&self) -> bool {
        self.snapshots.unreachable.is_some()
    }

    pub fn is_remote(&self) -> bool {
        self.is_forwarded || !self.has_local_port()
    }

    pub fn has_local_port(&self) -> bool {
        self.remote_addresses.is_empty()
    }

    /// A snapshot has told on which host it runs.
    pub fn is_placed(&self) -> bool {
        self.identity.is_some()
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

    pub fn note_peers(&mut self, registry: &Registry, emitter: &mut Emitter<'_>) {
        self.has_peers = registry.processes.is_multimaster();
        if self.has_peers {
            emitter.explain_doubt(BY_MULTIMASTER);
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
            || self.is_of_any_host
            || self
                .snapshots
                .missed_calls
                .or(self.snapshots.unreachable)
                .is_some()
            || self.switch.is_some()
            || !(self.is_placed() || self.routes.is_empty())
            || ((self.is_remote() || self.has_peers || !self.is_placed()) && !self.is_local(caller))
    }

    pub fn uri(&self) -> Option<String> {
        self.endpoint.as_ref().map(|it| format!("http://{it}/"))
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    /// The master that the graph's nodes were told, though it may not run.
    pub fn expected_endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref().or(self.absent_from.as_ref())
    }

    /// Whether calls to `server` are worth reading. The list of local addresses
    /// is brought up to date before `is_at` is asked about their replies.
    pub fn may_be_at(&self, server: SocketAddr, emitter: &mut Emitter<'_>) -> bool {
        let has_port = self.has_port(server) || self.routes.contains(&server);
        if (has_port || server.port() == DEFAULT_MASTER_PORT) && !self.is_at(server) {
            emitter.request(Request::LocalAddresses);
        }
        has_port
    }

    fn has_port(&self, server: SocketAddr) -> bool {
        self.endpoint
            .as_ref()
            .is_none_or(|it| it.port == server.port())
    }

    pub fn is_at(&self, server: SocketAddr) -> bool {
        let is_its_host = match &self.remote_addresses[..] {
            [] => self.is_of_any_host || self.is_local(server.ip()),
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

    /// Whether the processes at this address can be seen.
    pub fn is_own_host(&self, address: IpAddr) -> bool {
        !self.is_of_any_host && self.is_local(address)
    }

    /// A node's process is named only where its address bears the name out.
    pub fn actor_at(&self, node: &Name, address: IpAddr, registry: &Registry) -> Arc<Actor> {
        let registered = registry
            .actor(node)
            .filter(|_| registry.pid_if_live(node).is_some());
        let process = registered.and_then(|actor| actor.process.clone());
        Arc::new(Actor {
            peer: Some(address.to_string()),
            process: self
                .is_own_host(address)
                .then(|| process.unwrap_or_default()),
        })
    }

    /// Whether `server`, which has answered a call, is the master. `is_proof` is
    /// for an answer that only a master gives.
    pub fn is_answering(
        &mut self,
        server: SocketAddr,
        is_proof: bool,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let is_expected = self.endpoint.is_some() || server.port() == DEFAULT_MASTER_PORT;
        if self.routes.contains(&server) {
            // The snapshot that showed this route is under way.
            self.was_found = true;
        } else if !self.was_found && (is_proof || is_expected) {
            self.adopt(server, emitter);
        }
        self.was_found
    }

    /// The same of a server whose call could not be read. Only its port can tell.
    pub fn claims(&mut self, server: SocketAddr, emitter: &mut Emitter<'_>) -> bool {
        if self.endpoint.is_none() && server.port() == DEFAULT_MASTER_PORT && self.is_at(server) {
            self.adopt(server, emitter);
        }
        self.endpoint.is_some() && self.is_at(server)
    }

    /// Whether the master at `server` is likelier than this one to be the robot's.
    pub fn prefers(&self, server: SocketAddr) -> bool {
        let is_here = self.is_of_any_host || self.is_local(server.ip());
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

    /// Returns the reason that it has told the user.
    pub fn leave_for(&mut self, server: SocketAddr, emitter: &mut Emitter<'_>) -> String {
        let port = self.endpoint.as_ref().map_or(0, |it| it.port);
        let reason = format!("rosmon has left the master on port {port} for the one at {server}");
        let gap = emitter.open_gap(Scope::Everything, reason.clone());
        self.end_switch(emitter);
        // A robot on the chosen port would go unchecked from now on.
        self.switch = Some((gap, !self.is_of_a_test()));
        self.set_ended(false, emitter);
        (self.identity, self.pid) = (None, None);
        self.adopt(server, emitter);
        if self.is_of_any_host {
            self.end_switch(emitter);
        }
        emitter.request(Request::Notice(reason.clone()));
        reason
    }

    /// Whether there was one.
    fn end_switch(&mut self, emitter: &mut Emitter<'_>) -> bool {
        let switch = self.switch.take();
        switch
            .inspect(|&(gap, missed)| emitter.close_gap(gap, missed))
            .is_some()
    }

    /// A local node has called some master, to which NAT may have led it from the local port.
    pub fn look_again(&mut self, emitter: &mut Emitter<'_>) {
        if !self.was_found && !self.snapshots.is_running() && self.has_local_port() {
            let endpoint = self.endpoint.clone().unwrap_or(Endpoint {
                host: Ipv4Addr::LOCALHOST.to_string(),
                port: DEFAULT_MASTER_PORT,
            });
            self.snapshots
                .start(endpoint, None, self.is_forwarded, emitter);
        }
    }

    pub fn adopt(&mut self, server: SocketAddr, emitter: &mut Emitter<'_>) {
        self.was_found = true;
        self.snapshots.is_of_other_master = self.snapshots.is_running();
        self.routes.clear();
        let endpoint = Endpoint {
            host: server.ip().to_string(),
            port: server.port(),
        };
        emitter.request(Request::Notice(format!(
            "found the ROS master at {endpoint}"
        )));
        self.endpoint = Some(endpoint);
        // It may have run unnoticed since before the attach.
        self.ask_for_snapshot(emitter);
    }

    pub fn process_exited(&mut self, pid: Pid, emitter: &mut Emitter<'_>) {
        if self.pid == Some(pid) {
            self.note_end(emitter);
        }
    }

    fn set_ended(&mut self, has_ended: bool, emitter: &mut Emitter<'_>) {
        if std::mem::replace(&mut self.has_ended, has_ended) != has_ended {
            emitter.observe(Observation::MasterEnded(has_ended));
        }
    }

    fn note_end(&mut self, emitter: &mut Emitter<'_>) {
        self.pid = None;
        if self.was_found && !self.has_ended {
            self.set_ended(true, emitter);
            let notice = "the ROS master has ended: its nodes' links are still watched";
            emitter.request(Request::Notice(notice.to_owned()));
        }
    }

    pub fn ask_for_snapshot(&mut self, emitter: &mut Emitter<'_>) {
        self.snapshots.is_outdated = self.snapshots.is_running();
        if !self.snapshots.is_outdated {
            self.ask(None, emitter);
        }
    }

    fn ask(&mut self, known: Option<NameSet<String>>, emitter: &mut Emitter<'_>) {
        if let Some(endpoint) = self.endpoint.clone() {
            self.snapshots
                .start(endpoint, known, self.is_forwarded, emitter);
        }
    }

    /// At the end of a live run.
    pub fn finish(&self, emitter: &mut Emitter<'_>) {
        self.polled_topics.finish(emitter);
        if !self.was_found && self.snapshots.unreachable.is_none() {
            emitter.open_gap(Scope::Everything, "no ROS graph was found".to_owned());
        }
    }
}
