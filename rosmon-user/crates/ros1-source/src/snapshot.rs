//! Finding the master, and asking it who is there.

mod forwarding;
mod liveness;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use rosmon_capture::hosts::{self, Locality};
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_capture::resolver::resolve;
use rosmon_event::Name;
use rosmon_ros1::api::{DEFAULT_MASTER_PORT, Endpoint, Role, USE_SIM_TIME, is_true, wire_name};
use rosmon_ros1::graph::{
    Life, ListedNode, MasterIdentity, MasterReport, MasterState, Snapshot, SnapshotPlan,
};
use rosmon_ros1::xmlrpc::Value;
use tokio::task::spawn_blocking;

use self::forwarding::Destination;
pub use self::liveness::is_listening;
use super::rpc;
use crate::node_process;

const RUN_ID: &str = "/run_id";

/// Prefers a local listener on 11311, then a running rosmaster's port. With neither, it is 11311.
pub fn locate_master(sockets: &Sockets, holders: &ListenerHolders) -> Endpoint {
    let of_rosmaster = holders
        .iter()
        .filter(|(_, pids)| pids.iter().any(|&pid| node_process::is_rosmaster(pid)));
    let address = sockets
        .listening_address(DEFAULT_MASTER_PORT)
        .or_else(|| sockets.listening_address(of_rosmaster.map(|(&port, _)| port).min()?))
        .unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_MASTER_PORT).into());
    rpc::local_endpoint(address)
}

/// `own_name` must be unique, since the graph recognises rosmon's own calls by it.
pub async fn take(
    mut plan: SnapshotPlan,
    params: &[Name],
    was_named: bool,
    own_name: &Name,
) -> MasterReport {
    let addresses = resolve(&plan.endpoint.host).await;
    let is_local = hosts::locality_of(&addresses) != Locality::Elsewhere;
    let answer = ask(&mut plan, is_local, params, own_name).await;
    let endpoint = plan.endpoint;
    let state = match answer {
        Ok(snapshot) => MasterState::Running(snapshot),
        // At boot, even loopback may still be down.
        Err(error) if rpc::was_refused(&error) || (is_local && nothing_listens(endpoint.port)) => {
            MasterState::Absent
        }
        Err(error) => MasterState::Unreachable(format!("{error:#}")),
    };
    MasterReport {
        endpoint,
        remote_addresses: if is_local { Vec::new() } else { addresses },
        was_named,
        state,
    }
}

fn nothing_listens(port: u16) -> bool {
    Sockets::read().is_ok_and(|sockets| sockets.listening_address(port).is_none())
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

/// Changes the plan's endpoint where that is forwarded to another port of this host.
async fn ask(
    plan: &mut SnapshotPlan,
    has_local_port: bool,
    params: &[Name],
    own_name: &Name,
) -> Result<Snapshot> {
    let pid = rpc::call_optional(&plan.endpoint, "getPid").await?;
    let pid = pid.and_then(|pid| pid.as_int());
    let mut forwarded_to = None;
    if has_local_port {
        match forwarding::follow(&plan.endpoint, pid, plan.was_forwarded, own_name).await {
            Destination::Here(endpoint) => plan.endpoint = endpoint,
            Destination::OtherHost(addresses) => forwarded_to = Some(addresses),
        }
    }
    let (master, known_apis) = (&plan.endpoint, &plan.known_apis);
    let master_is_local = has_local_port && forwarded_to.is_none();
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
    let types = rpc::call_optional(master, "getTopicTypes").await?;
    let keys = params
        .iter()
        .map(Name::as_str)
        .chain([USE_SIM_TIME, RUN_ID]);
    let mut values = rpc::call_each(master, "getParam", &keys.collect::<Vec<_>>()).await?;
    let (run_id, flag) = (values.pop().flatten(), values.pop().flatten());
    // Only a full snapshot lists the parameters, and it goes on if the master refuses that.
    let param_names = match known_apis.is_empty() {
        true => rpc::call(master, "getParamNames").await.ok(),
        false => None,
    };
    let param_names = param_names.iter().filter_map(Value::as_array).flatten();
    let identity = MasterIdentity {
        pid,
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
                life: Life::Unknown,
                registrations,
            })
        });
    let topic_types = (types.iter().flat_map(rows))
        .filter_map(|(topic, name)| Some((wire_name(topic), name.as_str()?.to_owned())));
    let (mut nodes, unknown): (Vec<_>, Vec<_>) =
        listed.partition(|node| known_apis.contains(&node.api));
    let mut holders = ListenerHolders::default();
    if master_is_local || !unknown.is_empty() {
        holders =
            spawn_blocking(|| Sockets::read().map(|sockets| sockets.listener_holders())).await??;
    }
    nodes.extend(liveness::examine(unknown, &holders, master_is_local).await);
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Snapshot {
        nodes,
        identity,
        forwarded_to,
        pid: holders
            .get(&master.port)
            .filter(|_| master_is_local)
            .and_then(|pids| pids.first().copied()),
        params: params.iter().cloned().zip(values).collect(),
        param_names: param_names
            .filter_map(Value::as_str)
            .map(wire_name)
            .collect(),
        topic_types: topic_types.collect(),
        simulates_time: flag.as_ref().is_some_and(is_true),
    })
}
