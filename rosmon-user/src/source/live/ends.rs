//! The processes at the two ends of a connection, and the masters that they were started for.

use super::hosts::{Hosts, Locality};
use super::{Live, processes};
use crate::event::Time;
use crate::graph::{LocalEnd, NamedMaster, Pid};
use crate::net::Flow;

/// The client's and the server's.
pub fn examine(live: &mut Live, flow: Flow, time: Time, client: Option<Pid>) -> [LocalEnd; 2] {
    let at = live.clock.monotonic(time);
    let servers = (live.ownership).listener_holders(flow.destination.port(), at, &live.kernel);
    [client.into_iter().collect(), servers].map(|pids: Vec<Pid>| LocalEnd {
        master: pids.first().and_then(|&it| master_of(it, &mut live.hosts)),
        pids,
    })
}

fn master_of(pid: Pid, hosts: &mut Hosts) -> Option<NamedMaster> {
    let master = processes::master_of(pid)?;
    Some(NamedMaster {
        port: master.port,
        is_here: hosts.locality(&master.host) != Locality::Elsewhere,
    })
}
