//! Telling the links and service calls of a graph with another master from the watched one's.
//!
//! A connection is ignored only if one end belongs to another master, and neither is a node of
//! the watched graph. So no claim to be elsewhere hides a connection to a watched node.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rosmon_event::{Caller, Pid};
use rosmon_event::{Name, NameMap, NameSet, Time};
use rosmon_net::Flow;

use super::taps::{Purpose, TapId};
use super::{Graph, LocalEnd, Request};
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
    pub fn note_caller(&mut self, caller: &Caller, node: &Name, now: Time) {
        if let Some(member) = Member::of(caller, node) {
            self.note(member, now);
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
}

impl Graph<'_> {
    /// A master other than the watched one has accepted a registration.
    pub(super) fn note_other_master(&mut self, server: SocketAddr, call: &MasterCall) {
        if let Some(api) = call.registered_api() {
            self.registry.yield_port(api);
        }
        let told = &mut self.other_graphs.masters_told;
        let is_sure = self.master.is_placed() || self.offline.is_some();
        if is_sure && told.len() < MAX_NOTICES && told.insert(server.port()) {
            self.outlet.request(Request::Notice(format!(
                "another ROS master runs at {server}: its graph is ignored, unless --master names it"
            )));
        }
    }

    /// In a capture, each connection's port comes from a reply of its master or its publisher.
    pub(super) fn note_other_ports(
        &mut self,
        server: SocketAddr,
        call: &MasterCall,
        reply: Option<&Reply>,
    ) -> Option<()> {
        self.offline.as_ref()?;
        let (others, value) = (&mut self.other_graphs, &reply?.value);
        let port = match call.method.as_str() {
            "requestTopic" if others.callers.contains_key(&Member::Port(server.port())) => {
                value.as_array()?.get(2)?.as_int()?.try_into().ok()?
            }
            "lookupService" => Endpoint::parse(value.as_str()?)?.port,
            _ => Endpoint::parse(call.registered_api()?)?.port,
        };
        others.note(Member::Port(port), self.outlet.now);
        Some(())
    }

    /// Once a connection's client is known.
    pub(super) fn question_ends(&mut self, id: TapId) {
        let tap = &self.taps[id];
        let client = tap.caller.pid();
        if matches!(tap.purpose, Purpose::Handshake(_) | Purpose::Service(_))
            && self.offline.is_none()
            && !client.is_some_and(|pid| self.registry.processes.has(pid))
        {
            let (flow, time) = (tap.flow, self.outlet.now);
            self.outlet.request(Request::Ends { flow, time, client });
        }
    }

    /// `client` and `server` are the names that the headers give.
    pub(super) fn is_of_other_graph(&mut self, id: TapId, client: &Name, server: &Name) -> bool {
        let flow = self.taps[id].flow;
        let port = Member::Port(flow.destination.port());
        let client_there = || Member::Node(flow.source.ip(), client.clone());
        let callers = &self.other_graphs.callers;
        if callers.contains_key(&port) && callers.contains_key(&client_there()) {
            return true;
        }
        let ends = self.other_graphs.ends.remove(&flow);
        let Some(ends) = ends.or_else(|| self.offline.as_ref().map(|_| Default::default())) else {
            return false;
        };
        let both = [
            self.membership(&ends[0], flow.source.ip(), client),
            self.membership(&ends[1], flow.destination.ip(), server),
        ];
        both.contains(&Membership::Other) && !both.contains(&Membership::Watched)
    }

    fn membership(&self, end: &LocalEnd, address: IpAddr, name: &Name) -> Membership {
        let has_called = |member| self.other_graphs.callers.contains_key(&member);
        let is_here = self.offline.is_none() && self.master.is_local(address);
        let pids = || end.pids.iter().copied().filter(|_| is_here);
        let is_other = if pids().next().is_some() {
            let is_unwatched_local = self.registry.pid_if_live(name) == Some(None)
                && (self.registry.actor(name)).is_some_and(|it| it.process.is_some());
            if is_unwatched_local || pids().any(|pid| self.registry.processes.has(pid)) {
                return Membership::Watched;
            }
            pids().any(|pid| has_called(Member::Process(pid)))
                || end.master.is_some_and(|it| self.master.differs_from(it))
        } else {
            let has_called = has_called(Member::Node(address, name.clone()));
            // Of two nodes with one name on this host, only the process tells which it is.
            let may_be_watched = match self.registry.pid_if_live(name) {
                None => false,
                Some(Some(_)) => is_here,
                Some(None) => !has_called || is_here || self.offline.is_some(),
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

    pub(super) fn sweep_other_graphs(&mut self) {
        let (others, stale) = (&mut self.other_graphs, self.outlet.now - REMEMBERED_FOR);
        // A capture has no environments to fall back on.
        (others.callers).retain(|_, called| *called > stale || self.offline.is_some());
        others.ends.retain(|flow, _| self.taps.find(flow).is_some());
    }
}
