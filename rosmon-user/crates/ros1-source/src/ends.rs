//! The processes at the two ends of a connection, and the masters that they were started for.

use rosmon_capture::hosts::{Hosts, Locality};
use rosmon_event::Pid;
use rosmon_event::Time;
use rosmon_net::Flow;
use rosmon_ros1::graph::{LocalEnd, NamedMaster};

use super::Live;
use crate::node_process;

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
    let master = node_process::master_of(pid)?;
    Some(NamedMaster {
        port: master.port,
        is_here: hosts.locality(&master.host) != Locality::Elsewhere,
    })
}
