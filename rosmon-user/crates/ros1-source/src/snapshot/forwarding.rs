//! Whether a local port is the master's own, or is forwarded to it by a proxy, a tunnel or NAT.

use std::net::SocketAddr;

use procfs::process::Process;
use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_capture::resolver::resolve;
use rosmon_event::Name;
use rosmon_event::Pid;
use rosmon_ros1::api::Endpoint;
use tokio::task::spawn_blocking;

use crate::rpc;

pub enum Destination {
    /// The master listens on this host, at this port or another.
    Here(Endpoint),
    /// With the addresses that the master gives for itself, if they are of use here.
    OtherHost(Vec<SocketAddr>),
}

/// `pid` is the master's own word for its process. One that gives none counts as being here.
pub async fn follow(
    port: &Endpoint,
    pid: Option<i64>,
    was_forwarded: bool,
    own_name: &Name,
) -> Destination {
    let pid = pid.and_then(|pid| u32::try_from(pid).ok());
    let Some(pid) = pid.filter(|&pid| pid != 0).map(Pid) else {
        return Destination::Here(port.clone());
    };
    let number = port.port;
    let look = move || {
        let sockets = Sockets::read().ok()?;
        // A poll must not search every process again.
        (!sockets.holds_listener(pid, number)).then(|| match was_forwarded {
            true => (ListenerHolders::default(), sockets),
            false => (sockets.listener_holders(), sockets),
        })
    };
    let Ok(Some((holders, sockets))) = spawn_blocking(look).await else {
        return Destination::Here(port.clone());
    };
    let is_held_at = |port| {
        let mut holders = holders.get(&port).into_iter().flatten();
        holders.any(|&holder| innermost_id(holder) == Some(pid))
    };
    if is_held_at(number) || holders.get(&number).is_some_and(Vec::is_empty) {
        return Destination::Here(port.clone());
    }
    // The graph sees where this call goes on the wire, and knows it by its caller id.
    let uri = rpc::call_as(own_name.as_str(), port, "getUri").await;
    let Some(own) = uri.ok().and_then(|uri| Endpoint::parse(uri.as_str()?)) else {
        return Destination::OtherHost(Vec::new());
    };
    if let Some(address) = sockets.listening_address(own.port)
        && is_held_at(own.port)
    {
        return Destination::Here(rpc::local_endpoint(address));
    }
    let mut addresses = resolve(&own.host).await;
    addresses.retain(|&address| locality_of(&[address]) == Locality::Elsewhere);
    Destination::OtherHost(addresses.iter().map(|&it| (it, own.port).into()).collect())
}

/// As a process in a container knows itself.
fn innermost_id(pid: Pid) -> Option<Pid> {
    let status = Process::new(pid.0.cast_signed()).ok()?.status().ok()?;
    let inner = status.nstgid.and_then(|ids| ids.last().copied());
    Some(inner.map_or(pid, |id| Pid(id.cast_unsigned())))
}
