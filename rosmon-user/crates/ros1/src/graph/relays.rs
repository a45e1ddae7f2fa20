//! A proxy on this host, such as socat or docker-proxy, makes each call to the master show twice.
//! The master's answer counts, and so does the process that made the call first.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_net::Flow;

use super::Graph;
use super::master_calls::OwnedCall;
use super::taps::{Purpose, TapId};

const MAX_PENDING: usize = 64;
/// A proxy passes a call on within this.
const RELAY_TIMEOUT: Duration = Duration::from_secs(5);

/// The connections whose latest call a proxy may be about to pass on.
#[derive(Default)]
pub struct Relays {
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
}

impl Graph<'_> {
    fn latest_request_of(&self, id: TapId) -> &[(usize, OwnedCall)] {
        match &self.taps[id].purpose {
            Purpose::MasterCalls(channel) => channel.latest_request(),
            _ => &[],
        }
    }

    /// Whether a proxy sent this to another host before that host was known as the master's, and
    /// so was not joined to the first call. Then the answer to that first call counts instead.
    pub(super) fn is_relayed_unjoined(&self, flow: Flow, asked: &OwnedCall) -> bool {
        let firsts =
            (self.relays.pending.iter()).filter(|first| self.master.is_at(first.destination));
        let mut calls = (firsts.filter_map(|first| Some(self.taps.find(first)?.0)))
            .flat_map(|first| self.latest_request_of(first));
        asked.first_caller.is_none()
            && self.master.is_local(flow.source.ip())
            && !self.master.is_local(flow.destination.ip())
            && calls.any(|(_, first)| first.call == asked.call)
    }

    /// Lets a request that repeats one to a local port take that one's place.
    pub(super) fn join_relayed_calls(&mut self, id: TapId) -> Option<()> {
        let second = self.taps[id].flow;
        if self.relays.pending.is_empty() || !self.master.is_local(second.source.ip()) {
            return None;
        }
        let leaves_host = !self.master.is_local(second.destination.ip());
        let request = |id: TapId| self.latest_request_of(id);
        let is_repeated = |first: &[(usize, OwnedCall)], second: &[(usize, OwnedCall)]| {
            !first.is_empty()
                && first.len() == second.len()
                && (first.iter().zip(second)).all(|(a, b)| a.0 == b.0 && a.1.call == b.1.call)
        };
        let first = (self.relays.pending.iter())
            .filter(|first| leaves_host || first.destination.port() != second.destination.port())
            .filter_map(|first| Some(self.taps.find(first)?.0))
            .find(|&first| is_repeated(request(first), request(id)))?;
        let (flow, caller) = (self.taps[first].flow, self.taps[first].caller.clone());
        self.relays.forget(flow);
        let mut calls = Vec::new();
        for tap in [first, id] {
            if let Purpose::MasterCalls(channel) = &mut self.taps[tap].purpose {
                channel.swap_latest_request(&mut calls);
            }
            for (_, asked) in &mut calls {
                self.other_graphs.forget_caller(&caller, &asked.call.node);
                asked.first_caller.get_or_insert_with(|| caller.clone());
            }
        }
        Some(())
    }
}
