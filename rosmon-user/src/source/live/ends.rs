//! The processes at the two ends of a connection, and the masters that they were started for.

use std::ffi::OsStr;

use procfs::process::Process;

use super::Live;
use super::hosts::{Hosts, Locality};
use crate::event::Time;
use crate::graph::{LocalEnd, NamedMaster, Pid};
use crate::net::Flow;
use crate::ros::api::Endpoint;

/// The client's and the server's.
pub fn examine(live: &mut Live, flow: Flow, time: Time, client: Option<Pid>) -> [LocalEnd; 2] {
    let at = live.clock.monotonic(time);
    let servers = (live.ownership).listener_holders(flow.destination.port(), at, &live.kernel);
    [client.into_iter().collect(), servers].map(|pids: Vec<Pid>| LocalEnd {
        master: pids.first().and_then(|&it| master_of(it, &mut live.hosts)),
        pids,
    })
}

/// As client libraries choose it: by the remapping `__master`, else by the environment.
fn master_of(pid: Pid, hosts: &mut Hosts) -> Option<NamedMaster> {
    let process = Process::new(pid.0.cast_signed()).ok()?;
    let words = process.cmdline().ok()?;
    let master = match words.iter().find_map(|it| it.strip_prefix("__master:=")) {
        Some(uri) => Endpoint::parse(uri)?,
        None => {
            let variables = process.environ().ok()?;
            Endpoint::parse(variables.get(OsStr::new("ROS_MASTER_URI"))?.to_str()?)?
        }
    };
    Some(NamedMaster {
        port: master.port,
        is_here: hosts.locality(&master.host) != Locality::Elsewhere,
    })
}
