//! Finding the nodes that the master does not list, as after its restart. Their links go on.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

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

use super::host::Host;
use super::nodes::{self, BusInfo};
use super::program;
use crate::node_process;
use crate::rpc::{self, Budget};

/// In one survey, of each kind.
const MAX_UNLISTED: usize = 1024;

/// A process that seems to be a node of the watched graph, but holds no listed node's API.
struct Suspect {
    pid: Pid,
    ports: Vec<u16>,
    /// Where its API is, if that can be told without a word to any other server.
    api_port: Option<u16>,
}

#[derive(Default)]
pub struct Unlisted {
    /// Each under a name that only stands for it.
    pub nodes: Vec<Contact>,
    pub unplaced: Vec<Unplaced>,
}

/// Adds their lists of links to `bus`.
pub async fn find(
    (plan, master): (&SurveyPlan, &Endpoint),
    host: &Host,
    bus: &mut BusInfo,
    budget: &Budget,
) -> Unlisted {
    let mut suspects = suspects(plan, master, host).await;
    let contact = |it: &Suspect| Some(stand_in(&local_api(host, it.api_port?)?, Some(it.pid)));
    let mut found: Vec<_> = suspects.iter().filter_map(contact).collect();
    bus.extend(nodes::ask_all(found.iter().collect(), budget).await);
    let answered = found.iter().filter(|it| bus[&it.node].is_ok());
    let questions: Vec<_> = answered
        .map(|node| if_foreign(node.clone(), master))
        .collect();
    for foreign in join_all(questions).await.into_iter().flatten() {
        bus.remove(&foreign.node);
        found.retain(|it| it.node != foreign.node);
        suspects.retain(|it| Some(it.pid) != foreign.pid);
    }
    let named = named_by_subscribers(plan, &mut found, bus, host).await;
    bus.extend(nodes::ask_all(named.iter().collect(), budget).await);
    found.extend(named);
    let is_silent = |it: &&Suspect| !found.iter().any(|node| node.pid == Some(it.pid));
    let listed = nodes::listed_ports(bus);
    let unplaced = suspects.iter().filter(is_silent).map(|it| {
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

fn stand_in(api: &Endpoint, pid: Option<Pid>) -> Contact {
    Contact {
        node: Name::new(&format!("(the node at {api})")),
        api: format!("http://{api}/"),
        pid,
    }
}

fn local_api(host: &Host, port: u16) -> Option<Endpoint> {
    let address: IpAddr = match host.sockets.listening_address(port)?.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        specific => specific,
    };
    let host = address.to_string();
    Some(Endpoint { host, port })
}

async fn is_here(api: &Endpoint) -> bool {
    let addresses = resolve(&api.host).await;
    locality_of(&addresses) != Locality::Elsewhere
}

async fn suspects(plan: &SurveyPlan, master: &Endpoint, host: &Host) -> Vec<Suspect> {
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
    let (sockets, paired) = (host.sockets.clone(), paired(&ports, host).await);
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
            Some((
                Suspect {
                    pid,
                    ports,
                    api_port,
                },
                node_process::master_of(pid),
            ))
        };
        let found = ports.into_iter().filter_map(examine).take(MAX_UNLISTED);
        found.collect::<Vec<_>>()
    };
    let mut own = Vec::new();
    for (suspect, named) in spawn_blocking(look).await.unwrap_or_default() {
        let named = named.unwrap_or(Endpoint {
            host: Ipv4Addr::LOCALHOST.to_string(),
            port: DEFAULT_MASTER_PORT,
        });
        own.extend(is_same_master(&named, master).await.then_some(suspect));
    }
    own
}

/// Those that serve another of these processes, where both were told the same master. Nodes of
/// rosnodejs, rosrust and goroslib show no other sign.
async fn paired(ports: &BTreeMap<u32, Vec<u16>>, host: &Host) -> Vec<Pid> {
    let pids = Vec::from_iter(ports.keys().copied());
    let told = move || {
        let with_master = |pid| Some((pid, node_process::master_of(Pid(pid))?));
        BTreeMap::from_iter(pids.into_iter().filter_map(with_master))
    };
    let masters = spawn_blocking(told).await.unwrap_or_default();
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
    host: &Host,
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
                let (contact, api) = (stand_in(&api, pid), uri.clone());
                named.push(Contact { api, ..contact });
            }
        }
    }
    named
}
