//! Asking nodes about links whose handshakes were not seen.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use foldhash::HashMap;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use super::errands::Settings;
use super::processes::Sockets;
use super::rpc::Budget;
use super::{blocking, msg_files, probe, rpc, udp_links};
use crate::event::{Name, NameMap, NameSet};
use crate::graph::{
    Caller, Contact, DefinitionNeed, Hidden, Survey, SurveyPlan, SurveyedLink, SurveyedPublication,
    SurveyedTopic,
};
use crate::net::Flow;
use crate::ros::api::{BusRow, Endpoint, Role, wire_name};
use crate::ros::msg::Definition;
use crate::ros::udpros;

const MAX_PARALLEL_CALLS: usize = 128;
/// However many nodes hang, a survey ends.
const TURN_PATIENCE: Duration = Duration::from_secs(8);

pub type BusInfo = NameMap<Name, Result<Vec<BusRow>>>;
/// This host's connections, by the publisher's port and the subscriber's.
type FlowsByPorts = HashMap<(u16, u16), Flow>;

/// For one type among one process's files, which all its topics of that type share.
type Search = OnceCell<Result<Arc<Definition>, String>>;

pub async fn run(plan: SurveyPlan, settings: Arc<Settings>) -> Survey {
    let budget = Budget::default();
    let bus = ask_nodes(&plan, &budget).await;
    let sockets = read_sockets().await.as_ref().map(connections);
    let ends = sockets
        .iter()
        .flatten()
        .flat_map(|&flow| [flow, flow.reversed()]);
    let flows: FlowsByPorts = ends
        .map(|flow| ((flow.source.port(), flow.destination.port()), flow))
        .collect();
    let (mut tasks, mut searches) = (JoinSet::new(), HashMap::<_, Arc<Search>>::default());
    for topic in plan.topics.into_iter().map(Arc::new) {
        for publisher in topic.publishers.clone() {
            let mut links = links_of(&publisher, &topic, &bus, &flows);
            links.extend(udp_links::of(&publisher, &topic, &bus).await);
            let error = bus
                .get(&publisher.node)
                .and_then(|rows| rows.as_ref().err());
            let is_gone = links.is_empty() && error.is_some_and(rpc::was_refused);
            let failure = error.map(|error| format!("{error:#}"));
            let mut visible = links.iter().filter_map(|link| link.flow.ok());
            let unknown_link = visible.find(|flow| !is_among(*flow, &plan.known));
            let search = searches
                .entry((topic.type_name.clone(), publisher.pid))
                .or_default()
                .clone();
            let (topic, settings, budget) = (topic.clone(), settings.clone(), budget.clone());
            tasks.spawn(async move {
                let (definition, latched) = match unknown_link.zip(topic.definition.as_ref()) {
                    Some((flow, need)) => {
                        let port = flow.source;
                        define(&topic, need, &publisher, port, &search, settings, &budget).await
                    }
                    None => (Err("it was not looked for".to_owned()), None),
                };
                let (node, topic) = (publisher.node, topic.topic.clone());
                SurveyedPublication {
                    node,
                    topic,
                    links,
                    failure,
                    is_gone,
                    definition,
                    latched,
                }
            });
        }
    }
    let mut publications = tasks.join_all().await;
    publications.sort_by(|a, b| (&a.topic, &a.node).cmp(&(&b.topic, &b.node)));
    // A link that closed meanwhile would never show its end.
    let table = read_sockets().await;
    let sockets = table.as_ref().map(connections);
    let half_closed: NameSet<_> = table.iter().flat_map(Sockets::hung_up_on).collect();
    let is_open = |flow: &Flow| {
        flow.is_of_datagrams()
            || sockets
                .as_ref()
                .is_none_or(|open| open.contains(flow) || open.contains(&flow.reversed()))
    };
    for publication in &mut publications {
        publication
            .links
            .retain(|link| link.flow.as_ref().ok().is_none_or(is_open));
        for link in &mut publication.links {
            link.is_half_closed |= link.flow.is_ok_and(|flow| half_closed.contains(&flow));
        }
    }
    Survey {
        publications,
        sockets,
    }
}

/// The hosts of a UDPROS link may be known by other addresses than their names give.
fn is_among(flow: Flow, known: &NameSet<Flow>) -> bool {
    let is_same_link =
        |it: &Flow| it.is_of_datagrams() && it.destination.port() == flow.destination.port();
    known.contains(&flow) || (flow.is_of_datagrams() && known.iter().any(is_same_link))
}

async fn read_sockets() -> Option<Sockets> {
    spawn_blocking(Sockets::read).await.ok()?.ok()
}

fn connections(sockets: &Sockets) -> NameSet<Flow> {
    sockets.connections().collect()
}

/// Subscribers are asked too, in case a publisher hangs or gives no ports.
async fn ask_nodes(plan: &SurveyPlan, budget: &Budget) -> BusInfo {
    let contacts = plan
        .topics
        .iter()
        .flat_map(|topic| topic.publishers.iter().chain(&topic.subscribers));
    let apis: NameMap<_, _> = contacts
        .map(|contact| (contact.node.clone(), contact.api.clone()))
        .collect();
    let (mut calls, turns) = (JoinSet::new(), Arc::new(Semaphore::new(MAX_PARALLEL_CALLS)));
    for (node, api) in apis {
        let (turns, budget) = (turns.clone(), budget.clone());
        calls.spawn(async move {
            let rows = async {
                let turn = timeout(TURN_PATIENCE, turns.acquire()).await.ok();
                let _turn = turn.context("too many others hang for it to be asked")?;
                ask_node(&api, &budget).await
            };
            (node, rows.await)
        });
    }
    calls.join_all().await.into_iter().collect()
}

async fn ask_node(api: &str, budget: &Budget) -> Result<Vec<BusRow>> {
    let api = Endpoint::parse(api).context("its URI has no host and port")?;
    let rows = rpc::bus_info(&api, budget).await?;
    Ok(rows
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(BusRow::parse)
        .collect())
}

fn links_of(
    publisher: &Contact,
    topic: &SurveyedTopic,
    bus: &BusInfo,
    flows: &FlowsByPorts,
) -> Vec<SurveyedLink> {
    let rows = |node: &Name, role| {
        let rows = bus.get(node).into_iter().flatten().flatten();
        rows.filter(move |row| row.role == role && row.topic == topic.topic)
    };
    let outgoing =
        rows(&publisher.node, Role::Publisher).map(|row| (wire_name(&row.peer), row, row.ports));
    let incoming = topic.subscribers.iter().flat_map(|subscriber| {
        let rows = rows(&subscriber.node, Role::Subscriber).filter(|row| row.peer == publisher.api);
        rows.map(|row| {
            (
                subscriber.node.clone(),
                row,
                row.ports.map(|(own, peer)| (peer, own)),
            )
        })
    });
    let is_local = |node: &Name| {
        topic
            .subscribers
            .iter()
            .any(|it| it.node == *node && it.pid.is_some())
    };
    // Both ends list a link, and either may be the one that knows its ports.
    let mut by_subscriber = BTreeMap::<Name, Vec<Result<Flow, Hidden>>>::new();
    let mut vouched = NameSet::default();
    for (subscriber, row, ports) in outgoing.chain(incoming) {
        let flow = match (row.transport.as_str(), ports) {
            ("INTRAPROCESS", _) => Err(Hidden::InsideProcess),
            (udpros::PROTOCOL, _) => continue,
            (_, Some(ports)) => match flows.get(&ports) {
                Some(&flow) => Ok(flow),
                // A row can outlive its socket, which one end at least would have here.
                None if publisher.pid.is_some() || is_local(&subscriber) => continue,
                None => Err(Hidden::BetweenOtherHosts),
            },
            (_, None) if row.role == Role::Subscriber => continue,
            (_, None) => Err(Hidden::NoPorts),
        };
        vouched.extend(flow.ok().filter(|_| row.role == Role::Subscriber));
        let known = by_subscriber.entry(subscriber).or_default();
        known.retain(|earlier| earlier.is_ok() && *earlier != flow);
        if flow.is_ok() || known.is_empty() {
            known.push(flow);
        }
    }
    let vouched = &vouched;
    let has_listed = bus.get(&publisher.node).is_some_and(Result::is_ok);
    let accepted: NameSet<_> = rows(&publisher.node, Role::Publisher)
        .map(|row| wire_name(&row.peer))
        .collect();
    let links = by_subscriber.into_iter().flat_map(|(subscriber, flows)| {
        let is_unaccepted = has_listed && !accepted.contains(&subscriber);
        flows.into_iter().map(move |flow| SurveyedLink {
            subscriber: subscriber.clone(),
            flow,
            holder: flow
                .is_ok_and(|flow| !vouched.contains(&flow))
                .then(Caller::default),
            is_half_closed: false,
            is_unaccepted,
        })
    });
    links.collect()
}

/// A definition by the least intrusive way that works, and a latched value if a handshake gave one.
async fn define(
    topic: &SurveyedTopic,
    need: &DefinitionNeed,
    publisher: &Contact,
    port: SocketAddr,
    search: &Search,
    settings: Arc<Settings>,
    budget: &Budget,
) -> (Result<Arc<Definition>, String>, Option<Vec<u8>>) {
    let at_hand = match (need, topic.type_name.clone()) {
        (DefinitionNeed::Known(known), _) => Ok(known.clone()),
        (DefinitionNeed::Refuted, _) => Err("the one at hand does not fit the messages".to_owned()),
        (DefinitionNeed::Unknown, None) => Err("the master does not know its type".to_owned()),
        (DefinitionNeed::Unknown, Some(type_name)) => {
            let (settings, pid) = (settings.clone(), publisher.pid);
            let find = move || msg_files::find(&type_name, &settings.msg_paths, pid).map(Arc::new);
            search.get_or_init(|| blocking::search(find)).await.clone()
        }
    };
    let wanted = match &at_hand {
        Err(_) if topic.needs_fields => "definition",
        Ok(_) if topic.needs_latched_value => "latched value",
        _ => return (at_hand, None),
    };
    if settings.passive {
        return (
            at_hand.map_err(|cause| format!("{cause}, and --passive forbids asking the publisher")),
            None,
        );
    }
    let (node, name) = (&publisher.node, &topic.topic);
    (settings.notify)(&format!(
        "asking {node} for the {wanted} of {name} in one brief handshake, \
         which counts as a subscriber for an instant (--passive forbids it)"
    ));
    match probe::ask((port, publisher), name, &settings.own_name, budget).await {
        Ok(answer) => (
            super::completion::definition_in(&answer.header, publisher.pid, settings.clone())
                .await
                .map(Arc::new)
                .or_else(|e| at_hand.map_err(|_| e)),
            answer.latched,
        ),
        Err(error) => (
            at_hand.map_err(|cause| format!("{cause}, and asking {node} failed: {error:#}")),
            None,
        ),
    }
}
