//! Asking nodes for their lists of links.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_event::{Name, NameMap, NameSet};
use rosmon_ros1::api::{BusRow, Endpoint, Role};
use rosmon_ros1::graph::Contact;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::rpc::{self, Budget};

const MAX_PARALLEL_CALLS: usize = 128;
/// However many nodes hang, a survey ends.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(8);

pub type BusInfo = NameMap<Name, Result<Vec<BusRow>>>;

pub async fn ask_all(nodes: Vec<&Contact>, budget: &Budget) -> BusInfo {
    let apis: NameMap<_, _> = nodes
        .into_iter()
        .map(|contact| (contact.node.clone(), contact.api.clone()))
        .collect();
    let (mut calls, permits) = (JoinSet::new(), Arc::new(Semaphore::new(MAX_PARALLEL_CALLS)));
    for (node, api) in apis {
        let (permits, budget) = (permits.clone(), budget.clone());
        calls.spawn(async move {
            let rows = async {
                let permit = timeout(QUEUE_TIMEOUT, permits.acquire()).await.ok();
                let _permit = permit.context("too many others hang for it to be asked")?;
                ask(&api, &budget).await
            };
            (node, rows.await)
        });
    }
    calls.join_all().await.into_iter().collect()
}

async fn ask(api: &str, budget: &Budget) -> Result<Vec<BusRow>> {
    let api = Endpoint::parse(api).context("its URI has no host and port")?;
    let rows = rpc::bus_info(&api, budget).await?;
    let rows = rows.as_array().into_iter().flatten();
    Ok(rows.filter_map(BusRow::parse).collect())
}

pub fn rows_of<'a>(bus: &'a BusInfo, node: &Name) -> impl Iterator<Item = &'a BusRow> + use<'a> {
    bus.get(node).into_iter().flatten().flatten()
}

/// The publisher's port and the subscriber's, of each link for which either end gives them.
pub fn listed_ports(bus: &BusInfo) -> NameSet<(u16, u16)> {
    let rows = bus.values().flatten().flatten();
    let ports = |row: &BusRow| match (row.role, row.ports?) {
        (Role::Publisher, ports) => Some(ports),
        (_, (own, peer)) => Some((peer, own)),
    };
    rows.filter_map(ports).collect()
}

pub fn api_port(node: &Contact) -> Option<u16> {
    Endpoint::parse(&node.api).map(|api| api.port)
}
