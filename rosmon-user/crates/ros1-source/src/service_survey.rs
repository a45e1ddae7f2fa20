//! Finding the connections to service servers whose handshakes were not seen.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_capture::processes::Sockets;
use rosmon_event::{Name, NameSet};
use rosmon_net::Flow;
use rosmon_ros1::api::{BusRow, Endpoint};
use rosmon_ros1::graph::{Contact, ServicePlan, Unexplained};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use crate::rpc::{self, Budget};

/// A node that hangs must not hold up the attach. All its connections are then watched.
const NODE_TIMEOUT: Duration = Duration::from_millis(500);

pub async fn run(plan: ServicePlan) -> Result<Vec<Unexplained>> {
    let names: Vec<_> = plan
        .services
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let uris = rpc::call_each(&plan.master, "lookupService", &names).await;
    let uris = uris.context("the master can't be asked")?;
    let mut by_port = BTreeMap::<u16, (Contact, Vec<Name>, Vec<Flow>)>::new();
    for ((service, server), uri) in plan.services.into_iter().zip(uris) {
        if let Some(uri) = uri.and_then(|uri| Endpoint::parse(uri.as_str()?)) {
            let entry = by_port.entry(uri.port);
            let (_, services, _) = entry.or_insert((server, Vec::new(), Vec::new()));
            services.push(service);
        }
    }
    for flow in incoming().await?.difference(&plan.known) {
        if let Some((_, _, flows)) = by_port.get_mut(&flow.destination.port()) {
            flows.push(*flow);
        }
    }
    let (mut calls, budget) = (JoinSet::new(), Budget::default());
    for (server, services, mut flows) in by_port.into_values() {
        if flows.is_empty() {
            continue;
        }
        let budget = budget.clone();
        calls.spawn(async move {
            let links = timeout(NODE_TIMEOUT, ports_of_links(&server.api, &budget)).await;
            let links = links.ok().flatten().unwrap_or_default();
            flows.retain(|flow| !links.contains(&(flow.destination.port(), flow.source.port())));
            Unexplained {
                server: server.node,
                services,
                flows,
            }
        });
    }
    let mut found = calls.join_all().await;
    // A connection that closed meanwhile would never show its end.
    let still_open = incoming().await?;
    for unexplained in &mut found {
        unexplained.flows.retain(|flow| still_open.contains(flow));
    }
    Ok(found)
}

/// This host's connections, each as a flow into it.
async fn incoming() -> Result<NameSet<Flow>> {
    let sockets = spawn_blocking(Sockets::read).await?;
    let sockets = sockets.context("this host's sockets can't be read")?;
    Ok(sockets.connections().map(Flow::reversed).collect())
}

/// The node's own port and its peer's, for each link of a topic.
async fn ports_of_links(api: &str, budget: &Budget) -> Option<NameSet<(u16, u16)>> {
    let rows = rpc::bus_info(&Endpoint::parse(api)?, budget).await.ok()?;
    let rows = rows.as_array()?.iter().filter_map(BusRow::parse);
    Some(rows.filter_map(|row| row.ports).collect())
}
