//! Telling the links and service calls of a graph with another master from the watched one's.
//!
//! A connection is ignored only if one end belongs to another master, and neither is a node of
//! the watched graph. So no claim to be elsewhere hides a connection to a watched node.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rosmon_event::{Caller, Pid};
use rosmon_event::{Name, NameMap, NameSet, Time};
use rosmon_net::Flow;

use super::connections::Connections;
use super::connections::entry::{Entry, Purpose};
use super::emitter::Emitter;
use super::master::Master;
use super::registry::Registry;
use super::requests::{LocalEnd, Request};
use crate::api::{Endpoint, MasterCall};
use crate::xmlrpc::Reply;

/// One end calls its master just before each connection, so this only covers slow nodes.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const MAX_CALLERS: usize = 16_384;
const MAX_NOTICES: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Member {
    Process(Pid),
    /// Where the process is not known, as on another host.
    Node(IpAddr, Name),
    /// In a capture, which shows no processes: where such a node takes connections.
    Port(u16),
}

impl Member {
    fn of(caller: &Caller, node: &Name) -> Option<Self> {
        let by_name = || {
            Some(Self::Node(
                caller.actor.peer.as_ref()?.parse().ok()?,
                node.clone(),
            ))
        };
        caller.pid().map(Self::Process).or_else(by_name)
    }
}

#[derive(Default)]
pub struct OtherGraphs {
    /// When each last called another master.
    callers: NameMap<Member, Time>,
    /// Of the handshakes under way whose client is not a watched node's process.
    ends: NameMap<Flow, [LocalEnd; 2]>,
    masters_told: NameSet<u16>,
}

#[derive(PartialEq, Eq)]
enum Membership {
    Watched,
    Other,
    Unknown,
}

impl OtherGraphs {
    /// Notes who calls another master. A call in a connection's first packet is read before its
    /// caller is known, so this comes again then.
    pub fn note_callers(&mut self, entry: &Entry, master: &Master, now: Time) {
        if master.endpoint().is_some() && !master.is_at(entry.flow.destination) {
            let calls = entry.latest_master_request().iter().map(|(_, it)| &it.call);
            let calls = calls.filter(|call| call.is_only_for_masters());
            for member in calls.filter_map(|call| Member::of(&entry.caller, &call.node)) {
                self.note(member, now);
            }
        }
    }

    fn note(&mut self, member: Member, now: Time) {
        if self.callers.len() < MAX_CALLERS || self.callers.contains_key(&member) {
            self.callers.insert(member, now);
        }
    }

    pub fn forget_caller(&mut self, caller: &Caller, node: &Name) {
        if !self.callers.is_empty() {
            Member::of(caller, node).and_then(|it| self.callers.remove(&it));
        }
    }

    pub fn forget_callers(&mut self) {
        self.callers.clear();
    }

    pub fn note_ends(&mut self, flow: Flow, ends: [LocalEnd; 2]) {
        self.ends.insert(flow, ends);
    }

    /// A master other than the watched one has accepted a registration.
    pub fn note_master(
        &mut self,
        flow: Flow,
        call: &MasterCall,
        registry: &mut Registry,
        master: &mut Master,
        emitter: &mut Emitter<'_>,
    ) {
        let server = flow.destination;
        if let Some(api) = call.registered_api() {
            registry.yield_port(api);
        }
        let told = &mut self.masters_told;
        let is_sure = master.is_placed() || !emitter.visibility.processes;
        if is_sure && told.len() < MAX_NOTICES && told.insert(server.port()) {
            emitter.request(Request::Notice(format!(
                "another ROS master runs at {server}: its graph is ignored, unless --master names it"
            )));
        }
        if master.is_local(flow.source.ip()) {
            master.look_again(emitter);
        }
    }

    /// In a capture, each connection's port comes from a reply of its master or its publisher.
    pub fn note_ports(
        &mut self,
        server: SocketAddr,
        call: &MasterCall,
        reply: Option<&Reply>,
        emitter: &Emitter<'_>,
    ) -> Option<()> {
        let value = &reply.filter(|_| !emitter.visibility.processes)?.value;
        let port = match call.method.as_str() {
            "requestTopic" if self.callers.contains_key(&Member::Port(server.port())) => {
                value.as_array()?.get(2)?.as_int()?.try_into().ok()?
            }
            "lookupService" => Endpoint::parse(value.as_str()?)?.port,
            _ => Endpoint::parse(call.registered_api()?)?.port,
        };
        self.note(Member::Port(port), emitter.now);
        Some(())
    }

    /// Once a connection's client is known.
    pub fn ask_about_ends(&self, entry: &Entry, registry: &Registry, emitter: &mut Emitter<'_>) {
        let client = entry.caller.pid();
        if matches!(entry.purpose, Purpose::Handshake(_) | Purpose::Service(_))
            && emitter.visibility.processes
            && !client.is_some_and(|pid| registry.processes.has(pid))
        {
            let (flow, time) = (entry.flow, emitter.now);
            emitter.request(Request::Ends { flow, time, client });
        }
    }

    /// Whether the connection is of another graph. `client` and `server` are the names that its headers give.
    pub fn owns(
        &mut self,
        flow: Flow,
        [client, server]: [&Name; 2],
        registry: &Registry,
        master: &Master,
        emitter: &Emitter<'_>,
    ) -> bool {
        let port = Member::Port(flow.destination.port());
        let client_there = || Member::Node(flow.source.ip(), client.clone());
        let callers = &self.callers;
        if callers.contains_key(&port) && callers.contains_key(&client_there()) {
            return true;
        }
        let ends = self.ends.remove(&flow);
        let Some(ends) = ends.or_else(|| (!emitter.visibility.processes).then(Default::default))
        else {
            return false;
        };
        let both = [
            self.membership(
                &ends[0],
                flow.source.ip(),
                client,
                registry,
                master,
                emitter,
            ),
            self.membership(
                &ends[1],
                flow.destination.ip(),
                server,
                registry,
                master,
                emitter,
            ),
        ];
        both.contains(&Membership::Other) && !both.contains(&Membership::Watched)
    }

    fn membership(
        &self,
        end: &LocalEnd,
        address: IpAddr,
        name: &Name,
        registry: &Registry,
        master: &Master,
        emitter: &Emitter<'_>,
    ) -> Membership {
        let has_called = |member| self.callers.contains_key(&member);
        let is_here = master.is_own_host(address);
        let pids = || end.pids.iter().copied().filter(|_| is_here);
        let is_other = if pids().next().is_some() {
            let is_unwatched_local = registry.pid_if_live(name) == Some(None)
                && (registry.actor(name)).is_some_and(|it| it.process.is_some());
            if is_unwatched_local || pids().any(|pid| registry.processes.has(pid)) {
                return Membership::Watched;
            }
            pids().any(|pid| has_called(Member::Process(pid)))
                || end.master.is_some_and(|it| master.differs_from(it))
        } else {
            let has_called = has_called(Member::Node(address, name.clone()));
            // Of two nodes with one name on this host, only the process tells which it is.
            let may_be_watched = match registry.pid_if_live(name) {
                None => false,
                Some(Some(_)) => is_here,
                Some(None) => !has_called || is_here || !emitter.visibility.processes,
            };
            if may_be_watched {
                return Membership::Watched;
            }
            has_called
        };
        match is_other {
            true => Membership::Other,
            false => Membership::Unknown,
        }
    }

    pub fn sweep(&mut self, connections: &Connections, emitter: &Emitter<'_>) {
        let stale = emitter.now - REMEMBERED_FOR;
        // A capture has no environments to fall back on.
        self.callers
            .retain(|_, called| *called > stale || !emitter.visibility.processes);
        self.ends.retain(|flow, _| connections.find(flow).is_some());
    }
}
