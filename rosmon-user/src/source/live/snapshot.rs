//! Finding the master, and asking it who is there.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use super::hosts::{self, Locality};
use super::processes::{self, ListenerHolders, Sockets};
use super::rpc;
use crate::event::{Actor, Name, NameSet, Process};
use crate::graph::{Incarnation, ListedNode, MasterReport, MasterState, Snapshot, SnapshotPlan};
use crate::ros::api::{DEFAULT_MASTER_PORT, Endpoint, Role, USE_SIM_TIME, is_true, wire_name};
use crate::ros::xmlrpc::Value;

/// A node on another host that takes longer than this to refuse counts as alive.
const LIVENESS_PATIENCE: Duration = Duration::from_millis(500);

/// Each takes a descriptor.
const MAX_LIVENESS_CHECKS: usize = 256;

const RUN_ID: &str = "/run_id";

/// The local listener on 11311, else a running rosmaster's, else where one would be.
pub fn locate_master(sockets: &Sockets, holders: &ListenerHolders) -> Endpoint {
    let of_rosmaster = holders
        .iter()
        .filter(|(_, pids)| pids.iter().any(|&pid| processes::is_rosmaster(pid)));
    let address = sockets
        .listening_address(DEFAULT_MASTER_PORT)
        .or_else(|| sockets.listening_address(of_rosmaster.map(|(&port, _)| port).min()?))
        .unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_MASTER_PORT).into());
    let host: IpAddr = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        specific => specific,
    };
    Endpoint {
        host: host.to_string(),
        port: address.port(),
    }
}

pub async fn take(plan: SnapshotPlan, params: &[Name], was_named: bool) -> MasterReport {
    let SnapshotPlan {
        endpoint,
        known_apis,
    } = plan;
    let addresses = resolve(&endpoint.host).await;
    let is_local = hosts::locality_of(&addresses) != Locality::Elsewhere;
    let state = match ask(&endpoint, is_local, params, &known_apis).await {
        Ok(snapshot) => MasterState::Running(snapshot),
        // At boot, even loopback may still be down.
        Err(error) if rpc::was_refused(&error) || (is_local && nothing_listens(endpoint.port)) => {
            MasterState::Absent { was_named }
        }
        Err(error) => MasterState::Unreachable(format!("{error:#}")),
    };
    MasterReport {
        endpoint,
        remote_addresses: if is_local { Vec::new() } else { addresses },
        state,
    }
}

fn nothing_listens(port: u16) -> bool {
    Sockets::read().is_ok_and(|sockets| sockets.listening_address(port).is_none())
}

/// As patient as a call, or a later call could find a node gone that was here taken to be alive.
async fn resolve(host: &str) -> Vec<IpAddr> {
    timeout(rpc::PATIENCE, rpc::resolve(host))
        .await
        .unwrap_or_default()
}

fn rows(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|row| match row.as_array()? {
            [key, value] => Some((key.as_str()?, value)),
            _ => None,
        })
}

async fn ask(
    master: &Endpoint,
    master_is_local: bool,
    params: &[Name],
    known_apis: &NameSet<String>,
) -> Result<Snapshot> {
    let state = rpc::call(master, "getSystemState").await?;
    let tables = state
        .as_array()
        .context("its getSystemState is not a list")?;
    let mut registered = BTreeMap::<&str, Vec<(Role, Name)>>::new();
    for (role, table) in [Role::Publisher, Role::Subscriber, Role::Service]
        .into_iter()
        .zip(tables)
    {
        for (key, nodes) in rows(table) {
            for node in nodes
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
            {
                registered
                    .entry(node)
                    .or_default()
                    .push((role, wire_name(key)));
            }
        }
    }
    let names: Vec<&str> = registered.keys().copied().collect();
    let apis = rpc::call_each(master, "lookupNode", &names).await?;
    let types = rpc::call(master, "getTopicTypes").await?;
    let keys = params
        .iter()
        .map(Name::as_str)
        .chain([USE_SIM_TIME, RUN_ID]);
    let mut values = rpc::call_each(master, "getParam", &keys.collect::<Vec<_>>()).await?;
    let (run_id, flag) = (values.pop().flatten(), values.pop().flatten());
    let incarnation = Incarnation {
        pid: rpc::call(master, "getPid")
            .await
            .ok()
            .and_then(|pid| pid.as_int()),
        // Loading a dump changes it too, and a local master's end is seen without it.
        run_id: run_id
            .filter(|_| !master_is_local)
            .and_then(|id| Some(id.as_str()?.to_owned())),
    };
    let listed = registered
        .into_iter()
        .zip(apis)
        .filter_map(|((name, registrations), api)| {
            let api = api?.as_str()?.to_owned();
            Some(ListedNode {
                name: wire_name(name),
                api,
                pid: None,
                actor: Arc::default(),
                is_dead: false,
                registrations,
            })
        });
    let topic_types = rows(&types)
        .filter_map(|(topic, name)| Some((wire_name(topic), name.as_str()?.to_owned())));
    let (mut nodes, unknown): (Vec<_>, Vec<_>) =
        listed.partition(|node| known_apis.contains(&node.api));
    let mut holders = ListenerHolders::default();
    if master_is_local || !unknown.is_empty() {
        holders =
            spawn_blocking(|| Sockets::read().map(|sockets| sockets.listener_holders())).await??;
    }
    nodes.extend(with_processes(unknown, &holders, master_is_local).await);
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Snapshot {
        nodes,
        incarnation,
        pid: holders
            .get(&master.port)
            .filter(|_| master_is_local)
            .and_then(|pids| pids.first().copied()),
        params: params.iter().cloned().zip(values).collect(),
        topic_types: topic_types.collect(),
        simulates_time: flag.as_ref().is_some_and(is_true),
    })
}

/// `None` if it neither accepts nor refuses in time.
pub async fn is_listening(api: &Endpoint) -> Option<bool> {
    knock(api.port, rpc::PATIENCE, rpc::connect(api)).await
}

async fn is_refused_at(addresses: &[IpAddr], port: u16) -> bool {
    let connection = rpc::connect_to_any(addresses, port);
    knock(port, LIVENESS_PATIENCE, connection).await == Some(false)
}

async fn knock(
    port: u16,
    patience: Duration,
    connection: impl Future<Output = io::Result<TcpStream>>,
) -> Option<bool> {
    static TURNS: Semaphore = Semaphore::const_new(MAX_LIVENESS_CHECKS);
    rpc::ensure_node_port(port).ok()?;
    let _turn = timeout(rpc::PATIENCE, TURNS.acquire()).await.ok()?;
    match timeout(patience, connection).await.ok()? {
        Ok(_) => Some(true),
        Err(error) => (error.kind() == ErrorKind::ConnectionRefused).then_some(false),
    }
}

/// Finds each local node's process, and which nodes have died.
async fn with_processes(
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
                return ListedNode {
                    is_dead: true,
                    ..node
                };
            };
            let addresses = resolve(&api.host).await;
            let locality = hosts::locality_of(&addresses);
            match locality {
                // Beside a master on another host, loopback may mean any host.
                Locality::Loopback if !master_is_local => node.pid = holder.flatten(),
                Locality::Here | Locality::Loopback => {
                    (node.pid, node.is_dead) = (holder.flatten(), holder.is_none());
                }
                Locality::Elsewhere => node.is_dead = is_refused_at(&addresses, api.port).await,
            }
            node.actor = Arc::new(Actor {
                peer: addresses.first().map(IpAddr::to_string),
                process: (locality != Locality::Elsewhere).then(Process::default),
            });
            node
        });
    }
    checks.join_all().await
}
