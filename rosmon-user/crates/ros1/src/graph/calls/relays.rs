//! A proxy on this host, such as socat or docker-proxy, makes each call to the master show twice.
//! The master's answer counts, and so does the process that made the call first.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_net::Flow;

use super::tracked::OwnedCall;
use crate::graph::connections::Connections;
use crate::graph::connections::entry::Purpose;
use crate::graph::link_id::LinkId;
use crate::graph::master::Master;
use crate::graph::other_graphs::OtherGraphs;

const MAX_PENDING: usize = 64;
/// A proxy passes a call on within this.
const RELAY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Relays {
    /// The connections whose latest call a proxy may be about to pass on.
    pending: VecDeque<Flow>,
    /// When one last had to be forgotten.
    overflowed: Option<Time>,
}

impl Relays {
    pub fn expect(&mut self, flow: Flow, now: Time) {
        self.forget(flow);
        if self.pending.len() == MAX_PENDING {
            self.pending.pop_front();
            self.overflowed = Some(now);
        }
        self.pending.push_back(flow);
    }

    /// Whether a caller may be a proxy whose first call has been forgotten.
    pub fn may_have_forgotten(&self, now: Time) -> bool {
        (self.overflowed).is_some_and(|it| now.since(it) < RELAY_TIMEOUT)
    }

    pub fn forget(&mut self, flow: Flow) {
        self.pending.retain(|it| *it != flow);
    }

    /// The call has been answered. Says whether a proxy sent it to another host before that host was
    /// known as the master's. It was then not joined to the first call, whose answer counts instead.
    pub fn is_duplicate(
        &mut self,
        flow: Flow,
        asked: &OwnedCall,
        connections: &Connections,
        master: &Master,
    ) -> bool {
        self.forget(flow);
        let firsts = (self.pending.iter()).filter(|first| master.is_at(first.destination));
        let mut calls = (firsts.filter_map(|first| connections.find(first)))
            .flat_map(|(first, _)| connections[first].latest_master_request());
        asked.first_caller.is_none()
            && master.is_local(flow.source.ip())
            && !master.is_local(flow.destination.ip())
            && calls.any(|(_, first)| first.call == asked.call)
    }

    /// Lets a request that repeats one to a local port take that one's place.
    pub fn join(
        &mut self,
        id: LinkId,
        connections: &mut Connections,
        master: &Master,
        other_graphs: &mut OtherGraphs,
    ) -> Option<()> {
        let second = connections[id].flow;
        if self.pending.is_empty() || !master.is_local(second.source.ip()) {
            return None;
        }
        let leaves_host = !master.is_local(second.destination.ip());
        let request = |id: LinkId| connections[id].latest_master_request();
        let is_repeated = |first: &[(usize, OwnedCall)], second: &[(usize, OwnedCall)]| {
            !first.is_empty()
                && first.len() == second.len()
                && (first.iter().zip(second)).all(|(a, b)| a.0 == b.0 && a.1.call == b.1.call)
        };
        let first = (self.pending.iter())
            .filter(|first| leaves_host || first.destination.port() != second.destination.port())
            .filter_map(|first| Some(connections.find(first)?.0))
            .find(|&first| is_repeated(request(first), request(id)))?;
        let caller = connections[first].caller.clone();
        self.forget(connections[first].flow);
        let mut calls = Vec::new();
        for id in [first, id] {
            if let Purpose::MasterCalls(channel) = &mut connections[id].purpose {
                channel.swap_latest_request(&mut calls);
            }
            for (_, asked) in &mut calls {
                other_graphs.forget_caller(&caller, &asked.call.node);
                asked.first_caller.get_or_insert_with(|| caller.clone());
            }
        }
        Some(())
    }
}
