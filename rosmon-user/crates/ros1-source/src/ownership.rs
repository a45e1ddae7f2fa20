//! Whether a caller owns an API URI: whether it holds the socket that listens there.

mod proc_snapshot;
mod remote;

use std::net::IpAddr;

use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::kernel::{Kernel, Owners, STAMP_TOLERANCE, Traced};
use rosmon_capture::processes::{self, ListenerHolders};
use rosmon_capture::resolver::{CachedResolver, PendingLookup};
use rosmon_common::owners::{Listener, Opener};
use rosmon_common::portrait::Portrait;
use rosmon_event::Pid;
use rosmon_net::Flow;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::Owner;

use self::proc_snapshot::ProcSnapshot;
use self::remote::RemoteCall;

pub struct Call<'a> {
    pub flow: Flow,
    pub api: &'a str,
    /// Monotonic nanoseconds.
    pub at: u64,
}

pub enum Verdict {
    Now(Owner),
    AfterLookup(PendingLookup, RemoteCall),
}

#[derive(Default)]
pub struct Ownership {
    /// Those at the attach. The tracer knows only the listeners that were opened later.
    pub older_listeners: ListenerHolders,
    snapshot: Option<ProcSnapshot>,
}

/// What listened on a local port at the time of a call.
enum PortState<'a> {
    Traced(Listener),
    Earlier(&'a [Pid]),
    Vacant,
    /// A later listener's record has displaced its own, or there is no tracer.
    Unknown,
}

/// What is known of a caller without a search of /proc.
#[derive(Default)]
struct CallerRecord<'a> {
    traced: Option<Opener>,
    pid: Option<Pid>,
    /// Those that held its connection at the attach.
    earlier: &'a [Pid],
    owners: Option<&'a Owners>,
}

impl<'a> CallerRecord<'a> {
    fn of(call: &Call<'_>, kernel: &'a Kernel) -> Self {
        let Some(owners) = &kernel.owners else {
            return Self::default();
        };
        match owners.caller(call.flow, call.at) {
            Traced::By(opener) => Self {
                traced: Some(opener),
                pid: owners.pid(&opener),
                ..Self::default()
            },
            Traced::Never => Self {
                earlier: kernel.older_connections.holders(call.flow),
                owners: Some(owners),
                ..Self::default()
            },
            Traced::Displaced => Self::default(),
        }
    }

    fn is_local(&self) -> bool {
        self.traced.is_some() || !self.earlier.is_empty()
    }

    /// The verdict, if the records alone show that the caller holds the listener.
    fn owns(&self, port_state: &PortState<'_>) -> Option<Owner> {
        match port_state {
            // A script may call the master, and so connect, long before it becomes a node.
            PortState::Traced(listener) if let Some(owners) = self.owners => owners
                .pid(&listener.opener)
                .filter(|opener| self.earlier.contains(opener))
                .map(|opener| Owner::Genuine(Some(opener))),
            PortState::Traced(listener) => {
                let caller = self.traced?.kernel_pid;
                let is_holder =
                    caller == listener.opener.kernel_pid || u64::from(caller) == listener.closer;
                is_holder.then_some(Owner::Genuine(self.pid))
            }
            PortState::Earlier(holders) => {
                let is_caller = |pid: &&Pid| self.pid == Some(**pid) || self.earlier.contains(pid);
                holders
                    .iter()
                    .find(is_caller)
                    .map(|&pid| Owner::Genuine(Some(pid)))
            }
            PortState::Vacant | PortState::Unknown => None,
        }
    }
}

impl Ownership {
    /// Who listened on a local port at `at`, in monotonic nanoseconds.
    pub fn listener_holders(&self, port: u16, at: u64, kernel: &Kernel) -> Vec<Pid> {
        PortState::of(port, at, kernel, &self.older_listeners).holders(kernel)
    }

    pub fn judge(
        &mut self,
        call: &Call<'_>,
        kernel: &Kernel,
        resolver: &CachedResolver,
    ) -> Verdict {
        let Some(api) = Endpoint::parse(call.api) else {
            // No node can be reached at it.
            return Verdict::Now(Owner::Forged);
        };
        // Also for a genuine local node, so that its host is known by the time another names it.
        let addresses = resolver.addresses(&api.host);
        let port_state = PortState::of(api.port, call.at, kernel, &self.older_listeners);
        let record = CallerRecord::of(call, kernel);
        if let Some(owner) = record
            .owns(&port_state)
            .filter(|it| *it != Owner::Genuine(None))
        {
            return Verdict::Now(owner);
        }
        let peer = call.flow.source.ip();
        if record.is_local() || locality_of(&[peer]) != Locality::Elsewhere {
            let (caller, api) = ((call.flow, &record), (api.port, addresses.ok()));
            return Verdict::Now(match ProcSnapshot::since(call.at, &mut self.snapshot) {
                Some(sockets) => judge_local_caller(caller, api, &port_state, sockets, kernel),
                None => Owner::Unknown,
            });
        }
        let remote = RemoteCall::new(peer, &api, matches!(port_state, PortState::Vacant));
        match addresses {
            Ok(addresses) => Verdict::Now(remote.judge(&addresses)),
            Err(lookup) => Verdict::AfterLookup(lookup, remote),
        }
    }
}

impl<'a> PortState<'a> {
    fn holders(&self, kernel: &Kernel) -> Vec<Pid> {
        match (self, &kernel.owners) {
            (Self::Traced(listener), Some(owners)) => Vec::from_iter(owners.pid(&listener.opener)),
            (Self::Earlier(holders), _) => holders.to_vec(),
            _ => Vec::new(),
        }
    }

    fn of(port: u16, at: u64, kernel: &Kernel, earlier: &'a ListenerHolders) -> Self {
        let record = kernel.owners.as_ref().map(|owners| owners.listener(port));
        match (record, earlier.get(&port)) {
            (Some(Some(record)), _) if record.opener.at > at + STAMP_TOLERANCE => {
                PortState::Unknown
            }
            (Some(Some(record)), _)
                if record.closed != 0 && record.closed + STAMP_TOLERANCE < at =>
            {
                PortState::Vacant
            }
            (Some(Some(record)), _) => PortState::Traced(record),
            (_, Some(holders)) => PortState::Earlier(holders),
            (Some(None), None) => PortState::Vacant,
            (None, None) => PortState::Unknown,
        }
    }
}

/// A forked child shares the listener, and may have exited by now. It shares the user and the
/// command line too.
fn may_be_fork(record: &CallerRecord<'_>, port_state: &PortState<'_>, kernel: &Kernel) -> bool {
    let Some((owners, caller)) = kernel.owners.as_ref().zip(record.traced) else {
        return false;
    };
    let portrait = owners.portrait(&caller);
    let mut holders = port_state.holders(kernel);
    holders.retain(|&holder| processes::real_uid(holder) == portrait.as_ref().map(|it| it.uid));
    let own = portrait
        .as_ref()
        .and_then(|it| it.arguments.get(..it.arguments_length.into()));
    own.filter(|own| !own.is_empty()).is_some_and(|own| {
        holders.iter().any(|holder| {
            let other = std::fs::read(format!("/proc/{}/cmdline", holder.0)).unwrap_or_default();
            other[..other.len().min(Portrait::ARGUMENTS)] == *own
        })
    })
}

/// A child may use a connection that its parent opened. Once it has exited, that can't be told.
fn may_have_inherited(listener: &Listener, record: &CallerRecord<'_>, kernel: &Kernel) -> bool {
    let opener = (kernel.owners.as_ref()).and_then(|owners| owners.pid(&listener.opener));
    record
        .traced
        .is_none_or(|caller| caller.at < listener.opener.at)
        && opener.is_some_and(|pid| processes::inodes_of(pid).is_empty())
}

/// The tracer's records leave few calls open, such as a fork's or a forger's. /proc decides those.
/// The URI's `addresses` are `None` while its host name is being looked up.
fn judge_local_caller(
    (flow, record): (Flow, &CallerRecord<'_>),
    (port, addresses): (u16, Option<Vec<IpAddr>>),
    port_state: &PortState<'_>,
    sockets: &mut ProcSnapshot,
    kernel: &Kernel,
) -> Owner {
    let callers = match record.pid {
        Some(pid) => vec![pid],
        // A child that was forked since the attach holds an older connection too.
        None => [record.earlier, &sockets.connection_holders(flow)].concat(),
    };
    let holder = callers.iter().copied().find(|&pid| {
        matches!(port_state, PortState::Earlier(holders) if holders.contains(&pid))
            || sockets.holds_listener(pid, port)
    });
    if holder.is_some() || record.owns(port_state).is_some() {
        return Owner::Genuine(holder);
    }
    if may_be_fork(record, port_state, kernel) {
        return Owner::Genuine(None);
    }
    let served: Vec<_> = (callers.iter().flat_map(|&it| sockets.hosts_served_by(it))).collect();
    let is_served = |addresses: &Vec<_>| addresses.iter().any(|it| served.contains(it));
    if !served.is_empty() && addresses.as_ref().is_none_or(is_served) {
        return Owner::Proxy;
    }
    let is_forged = match port_state {
        PortState::Traced(listener) if may_have_inherited(listener, record, kernel) => false,
        PortState::Traced(_) => record.traced.is_some() || !callers.is_empty(),
        PortState::Earlier(_) => !callers.is_empty(),
        PortState::Vacant => {
            let is_here = addresses.is_some_and(|it| locality_of(&it) != Locality::Elsewhere);
            !callers.is_empty() || (is_here && sockets.is_vacant(port))
        }
        PortState::Unknown => kernel.owners.is_none() && !callers.is_empty(),
    };
    if is_forged {
        Owner::Forged
    } else {
        Owner::Unknown
    }
}
