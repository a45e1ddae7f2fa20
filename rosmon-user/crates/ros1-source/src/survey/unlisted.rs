//! Finding the nodes that the master does not list, as after its restart. Their links go on.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use futures_util::future::join_all;
use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::processes;
use rosmon_capture::resolver::resolve;
use rosmon_event::Pid;
use rosmon_event::{Name, NameSet};
use rosmon_net::Flow;
use rosmon_ros1::api::{DEFAULT_MASTER_PORT, Endpoint, Role};
use rosmon_ros1::graph::{Contact, SurveyPlan, Unplaced, UnplacedKind};
use tokio::task::spawn_blocking;

use super::local_sockets::LocalSockets;
use super::nodes::{self, BusInfo};
use super::program;
use crate::node_process;
use crate::rpc::{self, Budget};

/// In one survey, of each kind.
const MAX_UNLISTED: usize = 1024;

/// A process that seems to be a node of the watched graph, but holds no listed node's API.
struct Candidate {
    pid: Pid,
    ports: Vec<u16>,
    /// The port of its API, if that can be told without trying its other ports.
    api_port: Option<u16>,
}

#[derive(Default)]
pub struct Unlisted {
    /// Their names are placeholders.
    pub nodes: Vec<Contact>,
    pub unplaced: Vec<Unplaced>,
}

/// Adds their lists of links to `bus`.
pub async fn find(
    (plan, master): (&SurveyPlan, &Endpoint),
    host: &LocalSockets,
    bus: &mut BusInfo,
    budget: &Budget,
) -> Unlisted {
    let mut candidates = candidates(plan, master, host).await;
    let contact = |it: &Candidate| Some(placeholder(&local_api(host, it.api_port?)?, Some(it.pid)));
    let mut found: Vec<_> = candidates.iter().filter_map(contact).collect();
    bus.extend(nodes::ask_all(found.iter().collect(), budget).await);
    let answered = found.iter().filter(|it| bus[&it.node].is_ok());
    let questions: Vec<_> = answered
        .map(|node| if_foreign(node.clone(), master))
        .collect();
    for foreign in join_all(questions).await.into_iter().flatten() {
        bus.remove(&foreign.node);
        found.retain(|it| it.node != foreign.node);
        candidates.retain(|it| Some(it.pid) != foreign.pid);
    }
    let named = named_by_subscribers(plan, &mut found, bus, host).await;
    bus.extend(nodes::ask_all(named.iter().collect(), budget).await);
    found.extend(named);
    let is_silent = |it: &&Candidate| !found.iter().any(|node| node.pid == Some(it.pid));
    let listed = nodes::listed_ports(bus);
    let unplaced = candidates.iter().filter(is_silent).map(|it| {
        let own = host.sockets.established();
        let own = own.filter(|flow| it.ports.contains(&flow.source.port()));
        let unlisted =
            own.filter(|it| !listed.contains(&(it.source.port(), it.destination.port())));
        Unplaced {
            kind: UnplacedKind::AnyTopic,
            flows: unlisted.collect(),
            reason: format!(
                "process {} seems to be a node that the master does not know, and has connections \
                 that may be links; which of its ports to ask can't be told (restart it)",
                it.pid.0
            ),
        }
    });
    Unlisted {
        unplaced: unplaced.collect(),
        nodes: found,
    }
}

fn placeholder(api: &Endpoint, pid: Option<Pid>) -> Contact {
    Contact {
        node: Name::new(&format!("(the node at {api})")),
        api: format!("http://{api}/"),
        pid,
    }
}

fn local_api(host: &LocalSockets, port: u16) -> Option<Endpoint> {
    let address = host.sockets.listening_address(port)?;
    Some(rpc::local_endpoint(address))
}

async fn is_here(api: &Endpoint) -> bool {
    let addresses = resolve(&api.host).await;
    locality_of(&addresses) != Locality::Elsewhere
}

async fn candidates(plan: &SurveyPlan, master: &Endpoint, host: &LocalSockets) -> Vec<Candidate> {
    let mut ports = BTreeMap::<u32, Vec<u16>>::new();
    for (&port, holders) in host.listener_holders().await {
        if let Some(eldest) = holders.first() {
            ports.entry(eldest.0).or_default().push(port);
        }
    }
    let local = plan.nodes.iter().filter(|it| it.contact.pid.is_some());
    let apis: NameSet<_> = local
        .filter_map(|it| nodes::api_port(&it.contact))
        .collect();
    ports.retain(|_, ports| !ports.iter().any(|port| apis.contains(port)));
    // A node has the kernel choose two ports: for its API, and for its topics and services.
    let lowest = processes::lowest_ephemeral_port();
    ports.retain(|_, ports| {
        ports.retain(|&port| port >= lowest);
        ports.len() > 1
    });
    let mut masters = masters_of(ports.keys().copied().collect()).await;
    let (sockets, paired) = (host.sockets.clone(), paired(&ports, &masters, host).await);
    let look = move || {
        let (listeners, busy) = (sockets.listening_inodes(), sockets.established());
        let busy: NameSet<_> = busy.map(|flow| flow.source.port()).collect();
        let examine = |(pid, ports): (u32, Vec<u16>)| {
            let (pid, has_sign) = (Pid(pid), program::shows_sign_of_ros(Pid(pid)));
            (has_sign || paired.contains(&pid)).then_some(())?;
            let held = processes::inodes_of(pid);
            let age = |port: &u16| held.iter().position(|it| listeners[port].contains(it));
            let api_port = match ports[..] {
                // It may be no node at all, and is left alone.
                _ if !has_sign => None,
                [one, other] if busy.contains(&one) != busy.contains(&other) => {
                    Some(if busy.contains(&one) { other } else { one })
                }
                // rospy opens its API first, and the other libraries last.
                [_, _] if program::is_python(pid) => ports.iter().copied().min_by_key(age),
                [_, _] => ports.iter().copied().max_by_key(age),
                _ => None,
            };
            Some(Candidate {
                pid,
                ports,
                api_port,
            })
        };
        let found = ports.into_iter().filter_map(examine).take(MAX_UNLISTED);
        found.collect::<Vec<_>>()
    };
    let mut own = Vec::new();
    for candidate in spawn_blocking(look).await.unwrap_or_default() {
        let named = masters.remove(&candidate.pid.0).unwrap_or(Endpoint {
            host: Ipv4Addr::LOCALHOST.to_string(),
            port: DEFAULT_MASTER_PORT,
        });
        own.extend(is_same_master(&named, master).await.then_some(candidate));
    }
    own
}

/// The master that each of these processes was started for, if it names one.
async fn masters_of(pids: Vec<u32>) -> BTreeMap<u32, Endpoint> {
    let with_master = |pid| Some((pid, node_process::master_of(Pid(pid))?));
    let read = move || pids.into_iter().filter_map(with_master).collect();
    spawn_blocking(read).await.unwrap_or_default()
}

/// The processes that serve another of them, where both were told the same master. Nodes of
/// rosnodejs, rosrust and goroslib show no other sign.
async fn paired(
    ports: &BTreeMap<u32, Vec<u16>>,
    masters: &BTreeMap<u32, Endpoint>,
    host: &LocalSockets,
) -> Vec<Pid> {
    if masters.len() < 2 {
        return Vec::new();
    }
    let holders = host.connection_holders().await;
    let server_of = |(flow, own): (&Flow, &Vec<Pid>)| {
        let (server, client) = (own.first()?, holders.get(&flow.reversed())?.first()?);
        let is_pair = server != client && masters.get(&server.0)? == masters.get(&client.0)?;
        (is_pair && ports[&server.0].contains(&flow.source.port())).then_some(*server)
    };
    holders.iter().filter_map(server_of).collect()
}

async fn is_same_master(one: &Endpoint, other: &Endpoint) -> bool {
    one.port == other.port && is_here(one).await == is_here(other).await
}

/// A script may have chosen another master than its environment names. Only rospy would tell.
async fn if_foreign(node: Contact, master: &Endpoint) -> Option<Contact> {
    let api = Endpoint::parse(&node.api).filter(|_| node.pid.is_some_and(program::is_python))?;
    let named = Endpoint::parse(rpc::call(&api, "getMasterUri").await.ok()?.as_str()?)?;
    (!is_same_master(&named, master).await).then_some(node)
}

/// The publishers that subscribers name, and that have not been asked. One that has
/// been, in `found`, gets the URI by which its subscribers know it.
async fn named_by_subscribers(
    plan: &SurveyPlan,
    found: &mut [Contact],
    bus: &BusInfo,
    host: &LocalSockets,
) -> Vec<Contact> {
    let listed: NameSet<_> = plan.nodes.iter().map(|it| &it.contact.api).collect();
    let rows = bus.values().flatten().flatten();
    let incoming = rows.filter(|row| row.role == Role::Subscriber && !listed.contains(&row.peer));
    let wanted = incoming.filter(|row| plan.wants(&row.topic) && row.peer.starts_with("http://"));
    let uris: NameSet<_> = wanted.map(|row| &row.peer).collect();
    let mut named = Vec::new();
    for uri in uris.into_iter().take(MAX_UNLISTED) {
        let Some(api) = Endpoint::parse(uri) else {
            continue;
        };
        let (is_here, holders) = (is_here(&api).await, host.listener_holders().await);
        let is_it = |it: &&mut Contact| is_here && nodes::api_port(it) == Some(api.port);
        match (found.iter_mut().find(is_it), holders.get(&api.port)) {
            (Some(asked), _) => asked.api.clone_from(uri),
            (None, None) if is_here => {}
            (None, holders) => {
                let pid = holders
                    .and_then(|it| it.first().copied())
                    .filter(|_| is_here);
                let (contact, api) = (placeholder(&api, pid), uri.clone());
                named.push(Contact { api, ..contact });
            }
        }
    }
    named
}
