//! Whether the caller of a registration owns the API URI that it names.
//! What can't be told counts as genuine.

use rosmon_common::owners::Listener;

use super::hosts::{Hosts, Locality, locality_of};
use super::kernel::Kernel;
use super::processes::{ListenerHolders, Sockets};
use crate::graph::{Owner, Pid};
use crate::net::Flow;
use crate::ros::api::Endpoint;

/// How far a packet's stamp and the tracer's may disagree, in nanoseconds.
const SLACK: u64 = 50_000;

pub struct Call<'a> {
    pub flow: Flow,
    pub api: &'a str,
    /// Monotonic nanoseconds.
    pub at: u64,
}

#[derive(Default)]
pub struct Ownership {
    /// As at the attach: the tracer knows only the listeners opened since.
    pub earlier_listeners: ListenerHolders,
}

/// What was behind a local port at the time of a call.
enum Behind<'a> {
    Traced(Listener),
    Earlier(&'a [Pid]),
    Nothing,
    /// Its record has made way for a later listener's, or none is kept.
    Unknown,
}

impl Ownership {
    pub fn judge(&self, call: &Call<'_>, kernel: &Kernel, hosts: &mut Hosts) -> Owner {
        let Some(api) = Endpoint::parse(call.api) else {
            // No node can be reached at it.
            return Owner::Forged;
        };
        let behind = self.behind(api.port, call, kernel);
        if locality_of(&[call.flow.source.ip()]) != Locality::Elsewhere {
            return judge_local_caller(call.flow, &api, &behind, kernel, hosts);
        }
        // Another host may have several addresses, but none of them is ours.
        match (hosts.locality(&api.host), behind) {
            (Locality::Here, _) | (Locality::Loopback, Behind::Traced(_) | Behind::Earlier(_)) => {
                Owner::Forged
            }
            _ => Owner::Genuine(None),
        }
    }

    fn behind(&self, port: u16, call: &Call<'_>, kernel: &Kernel) -> Behind<'_> {
        let record = kernel.owners.as_ref().map(|owners| owners.listener(port));
        match (record, self.earlier_listeners.get(&port)) {
            (Some(Some(record)), _) if record.opened > call.at + SLACK => Behind::Unknown,
            (Some(Some(record)), _) if record.closed != 0 && record.closed + SLACK < call.at => {
                Behind::Nothing
            }
            (Some(Some(record)), _) => Behind::Traced(record),
            (_, Some(holders)) => Behind::Earlier(holders),
            (Some(None), None) => Behind::Nothing,
            (None, None) => Behind::Unknown,
        }
    }
}

fn judge_local_caller(
    flow: Flow,
    api: &Endpoint,
    behind: &Behind<'_>,
    kernel: &Kernel,
    hosts: &mut Hosts,
) -> Owner {
    let traced = kernel
        .owners
        .as_ref()
        .and_then(|owners| owners.caller(flow));
    let ours = |pid| {
        kernel
            .owners
            .as_ref()
            .filter(|owners| owners.shares_our_pids)
            .map(|_| Pid(pid))
    };
    let caller = traced.and_then(ours);
    let is_traced_owner = matches!(behind, Behind::Traced(record)
        if traced.is_some_and(|pid| pid == record.opener || pid == record.closer));
    if is_traced_owner && caller.is_some() {
        return Owner::Genuine(caller);
    }
    // What is left is rare, and worth a look at /proc: a fork, a forgery, a socket older than the tracer.
    let Ok(sockets) = Sockets::read() else {
        return Owner::Genuine(None);
    };
    let callers = caller.map_or_else(|| sockets.connection_holders(flow), |pid| vec![pid]);
    let holder = callers.iter().copied().find(|&pid| {
        matches!(behind, Behind::Earlier(holders) if holders.contains(&pid))
            || sockets.holds_listener(pid, api.port)
    });
    if holder.is_some() || is_traced_owner {
        return Owner::Genuine(holder);
    }
    let is_forged = match behind {
        Behind::Traced(_) => traced.is_some() || !callers.is_empty(),
        Behind::Earlier(_) => !callers.is_empty(),
        Behind::Nothing => {
            let is_vacant = sockets.listening_address(api.port).is_none();
            !callers.is_empty() || (is_vacant && hosts.locality(&api.host) != Locality::Elsewhere)
        }
        Behind::Unknown => kernel.owners.is_none() && !callers.is_empty(),
    };
    if is_forged {
        Owner::Forged
    } else {
        Owner::Genuine(None)
    }
}
