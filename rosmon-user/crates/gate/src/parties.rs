//! Which process is at each end of a link. The name in a header is only its sender's word.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::hosts::local_addresses;
use rosmon_capture::identity::Identities;
use rosmon_capture::kernel::{OlderConnections, Owners};
use rosmon_capture::processes::{ListenerHolders, Sockets, had_started};
use rosmon_event::{Actor, Name, Pid};
use rosmon_net::Flow;
use rustix::time::{ClockId, clock_gettime};

use crate::policy::Party;

pub struct Parties {
    identities: Identities,
    owners: Option<Owners>,
    /// The tracer knows only the listeners that were opened after it was loaded.
    older_listeners: ListenerHolders,
    started: u64,
}

/// In nanoseconds, as the kernel's programs have it.
pub fn monotonic_now() -> u64 {
    Duration::try_from(clock_gettime(ClockId::Monotonic))
        .unwrap_or_default()
        .as_nanos() as u64
}

impl Parties {
    pub fn new(owners: Option<Owners>) -> Self {
        Self {
            identities: Identities::default(),
            older_listeners: Sockets::read()
                .map(|it| it.listener_holders())
                .unwrap_or_default(),
            started: monotonic_now(),
            owners,
        }
    }

    /// Of the flow's source.
    pub fn client(&mut self, flow: Flow) -> Arc<Actor> {
        let older = OlderConnections::default();
        self.identities
            .caller_by(flow, monotonic_now(), self.owners.as_ref(), &older)
            .actor
    }

    /// Of its destination.
    pub fn server(&mut self, flow: Flow) -> Arc<Actor> {
        let (address, port) = (flow.destination.ip(), flow.destination.port());
        match self
            .listener(port)
            .filter(|_| self.identities.is_local(address))
        {
            Some(pid) => {
                self.identities
                    .holder(address, Some(pid), monotonic_now())
                    .actor
            }
            None => self.client(flow.reversed()),
        }
    }

    fn listener(&self, port: u16) -> Option<Pid> {
        let owners = self.owners.as_ref()?;
        let (pid, since) = match owners.listener(port) {
            Some(listener) if listener.closed != 0 => return None,
            Some(listener) => (owners.pid(&listener.opener)?, listener.opener.at),
            None => (*self.older_listeners.get(&port)?.first()?, self.started),
        };
        had_started(pid, since).then_some(pid)
    }

    /// For a link with an end on this host.
    pub fn has_closed(link: Flow) -> bool {
        Sockets::read().is_ok_and(|it| {
            !it.established()
                .any(|it| it == link || it == link.reversed())
        })
    }

    pub fn party(node: Name, actor: Arc<Actor>) -> Party {
        let address = actor.peer.as_ref().and_then(|it| it.parse::<IpAddr>().ok());
        let addresses = match actor.process.is_some() {
            true => address.into_iter().chain(local_addresses()).collect(),
            false => address.into_iter().collect(),
        };
        Party {
            node,
            actor,
            addresses,
        }
    }
}
