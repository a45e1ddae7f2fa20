//! Which of the nodes that the master lists are alive, and in which process.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::hosts::{self, Locality};
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_capture::resolver::resolve;
use rosmon_event::{Actor, NameMap, NameSet, Process};
use rosmon_ros1::api::{BusRow, Endpoint, Role, wire_name};
use rosmon_ros1::graph::{Life, ListedNode};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use crate::rpc;

/// A node that takes longer than this to answer must not hold up the attach.
const NODE_TIMEOUT: Duration = Duration::from_millis(500);

/// Each takes a descriptor.
const MAX_CHECKS: usize = 256;

/// `None` if it neither accepts nor refuses in time.
pub async fn is_listening(api: &Endpoint) -> Option<bool> {
    try_connect(api.port, rpc::CALL_TIMEOUT, rpc::connect(api)).await
}

async fn try_connect(
    port: u16,
    limit: Duration,
    connection: impl Future<Output = io::Result<TcpStream>>,
) -> Option<bool> {
    static PERMITS: Semaphore = Semaphore::const_new(MAX_CHECKS);
    rpc::ensure_node_port(port).ok()?;
    let _permit = timeout(rpc::CALL_TIMEOUT, PERMITS.acquire()).await.ok()?;
    match timeout(limit, connection).await.ok()? {
        Ok(_) => Some(true),
        Err(error) => (error.kind() == ErrorKind::ConnectionRefused).then_some(false),
    }
}

pub async fn examine(
    nodes: Vec<ListedNode>,
    holders: &ListenerHolders,
    master_is_local: bool,
) -> Vec<ListedNode> {
    let mut checks = JoinSet::new();
    for mut node in nodes {
        let api = Endpoint::parse(&node.api);
        let holder = api
            .as_ref()
            .and_then(|api| holders.get(&api.port))
            .map(|pids| pids.first().copied());
        checks.spawn(async move {
            let Some(api) = api else {
                node.life = Life::Dead;
                return node;
            };
            let addresses = resolve(&api.host).await;
            let locality = hosts::locality_of(&addresses);
            node.life = match (locality, holder) {
                (Locality::Elsewhere, _) => {
                    let connection = rpc::connect_to_any(&addresses, api.port);
                    match try_connect(api.port, NODE_TIMEOUT, connection).await {
                        Some(true) => Life::Alive,
                        Some(false) => Life::Dead,
                        None => Life::Unknown,
                    }
                }
                (_, Some(pid)) => {
                    node.pid = pid;
                    Life::Alive
                }
                // Beside a master on another host, loopback may mean any host.
                (Locality::Loopback, None) if !master_is_local => Life::Unreachable,
                (_, None) => Life::Dead,
            };
            let is_here = locality != Locality::Elsewhere && node.life != Life::Unreachable;
            node.actor = Arc::new(Actor {
                peer: addresses.first().map(IpAddr::to_string),
                process: is_here.then(Process::default),
            });
            node
        });
    }
    let mut nodes = checks.join_all().await;
    find_linked_subscribers(&mut nodes).await;
    nodes
}

/// A subscriber on another host works with a loopback URI, or behind a firewall, where its API
/// refuses as a dead node's does. Its open link to a publisher on this host tells the two apart.
async fn find_linked_subscribers(nodes: &mut [ListedNode]) -> Option<()> {
    let dead = nodes.iter().filter(|node| node.life == Life::Dead);
    let topics: NameSet<_> = (dead.flat_map(|node| &node.registrations))
        .filter_map(|(role, topic)| (*role == Role::Subscriber).then_some(topic))
        .collect();
    if topics.is_empty() {
        return None;
    }
    let sockets = spawn_blocking(Sockets::read).await.ok()?.ok()?;
    let (own, closed) = (
        hosts::local_addresses(),
        NameSet::from_iter(sockets.hung_up_on()),
    );
    let peers: NameMap<_, _> = (sockets.connections())
        .filter(|flow| !closed.contains(flow))
        .map(|flow| {
            (
                (flow.source.port(), flow.destination.port()),
                flow.destination.ip(),
            )
        })
        .filter(|(_, peer)| !peer.is_loopback() && !own.contains(peer))
        .collect();
    if peers.is_empty() {
        return None;
    }
    let publishers = nodes.iter().filter(|node| {
        let mut registrations = node.registrations.iter();
        node.pid.is_some()
            && registrations.any(|(role, topic)| *role == Role::Publisher && topics.contains(topic))
    });
    let (mut calls, budget) = (JoinSet::new(), rpc::Budget::default());
    for api in publishers
        .take(MAX_CHECKS)
        .filter_map(|it| Endpoint::parse(&it.api))
    {
        let budget = budget.clone();
        calls.spawn(async move { timeout(NODE_TIMEOUT, rpc::bus_info(&api, &budget)).await });
    }
    let answers = calls.join_all().await;
    let rows = answers.iter().flatten().flatten();
    let rows = rows.filter_map(|rows| rows.as_array()).flatten();
    let linked: NameMap<_, _> = (rows.filter_map(BusRow::parse))
        .filter(|row| row.role == Role::Publisher)
        .filter_map(|row| Some((wire_name(&row.peer), peers.get(&row.ports?)?)))
        .collect();
    for node in nodes.iter_mut().filter(|node| node.life == Life::Dead) {
        if let Some(peer) = linked.get(&node.name) {
            node.life = Life::Unreachable;
            node.actor = Arc::new(Actor {
                peer: Some(peer.to_string()),
                process: None,
            });
        }
    }
    Some(())
}
