//! LinkPlacer links from the sockets, for a publisher that lists no ports: rosjava, rosnodejs and
//! goroslib give none, and rosrust gives no list. The outcome is the list that roscpp would give.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::HashMap;
use rosmon_capture::resolver::resolve;
use rosmon_event::NAMELESS;
use rosmon_event::Pid;
use rosmon_event::{Name, NameSet};
use rosmon_net::Flow;
use rosmon_ros1::api::{BusRow, Endpoint, Role, wire_name};
use rosmon_ros1::graph::{Contact, SurveyPlan, SurveyedNode, Unplaced, UnplacedKind};
use tokio::time::timeout;

use super::local_sockets::LocalSockets;
use super::nodes::{self, BusInfo};
use crate::rpc::{self, Budget};

const TCPROS: &str = "TCPROS";
/// For all of one publisher's topics.
const PORTS_TIMEOUT: Duration = Duration::from_secs(1);

/// A topic and a subscriber.
type Link = (Name, Name);

pub struct LinkPlacer<'a> {
    pub plan: &'a SurveyPlan,
    pub host: &'a LocalSockets,
    pub bus: &'a BusInfo,
    /// By any node, as `nodes::listed_ports` gives them.
    pub listed: &'a NameSet<(u16, u16)>,
    pub budget: &'a Budget,
}

#[derive(Default)]
pub struct Placed {
    /// In place of the publisher's own, if it told where it takes subscribers.
    pub rows: Option<Vec<BusRow>>,
    pub unplaced: Option<Unplaced>,
}

/// What is known of one publisher's connections.
struct Matching<'a> {
    subscribers: Vec<&'a SurveyedNode>,
    own_rows: Vec<&'a BusRow>,
    /// By topic. Empty if the publisher did not tell.
    ports: BTreeMap<Name, u16>,
    has_services: bool,
    /// The links that are accounted for.
    covered: BTreeSet<Link>,
    rows: Vec<BusRow>,
}

pub fn lacks_ports(publisher: &Contact, bus: &BusInfo) -> bool {
    match bus.get(&publisher.node) {
        Some(Ok(rows)) => rows.iter().any(is_portless),
        Some(Err(error)) => !rpc::was_refused(error),
        None => false,
    }
}

fn is_portless(row: &BusRow) -> bool {
    row.role == Role::Publisher && row.transport == TCPROS && row.ports.is_none()
}

fn ports_of(flow: &Flow) -> (u16, u16) {
    (flow.source.port(), flow.destination.port())
}

impl LinkPlacer<'_> {
    pub async fn place(&self, publisher: &Contact) -> Placed {
        let Some(api) = Endpoint::parse(&publisher.api) else {
            return Placed::default();
        };
        let listing = self
            .plan
            .nodes
            .iter()
            .find(|it| it.contact.node == publisher.node);
        let own_rows: Vec<_> = nodes::rows_of(self.bus, &publisher.node).collect();
        let outgoing = own_rows.iter().filter(|row| row.role == Role::Publisher);
        let registered = listing.into_iter().flat_map(|it| it.keys(Role::Publisher));
        let topics: BTreeSet<_> = outgoing.map(|row| &row.topic).chain(registered).collect();
        let mut flows = self.unlisted_connections(publisher, &api).await;
        let mut ports = BTreeMap::new();
        if !flows.is_empty() {
            let asking = timeout(PORTS_TIMEOUT, self.ask_ports(&api, &topics)).await;
            ports = asking.ok().flatten().unwrap_or_default();
        }
        if !ports.is_empty() {
            flows.retain(|flow| ports.values().any(|&port| port == flow.source.port()));
        }
        let is_subscriber =
            |it: &&SurveyedNode| it.keys(Role::Subscriber).any(|it| topics.contains(it));
        let mut matching = Matching {
            subscribers: self.plan.nodes.iter().filter(is_subscriber).collect(),
            has_services: listing.is_none_or(|it| it.keys(Role::Service).next().is_some()),
            own_rows,
            ports,
            covered: BTreeSet::new(),
            rows: Vec::new(),
        };
        matching.take_listed(publisher, self.bus);
        for (topic, ports) in self.links_to_unlisted(publisher) {
            matching.add((topic, Name::new(NAMELESS)), Some(ports));
        }
        let (followed, flows): (Vec<_>, _) =
            (flows.into_iter()).partition(|flow| self.plan.followed.contains_key(flow));
        for flow in followed {
            matching.add(self.plan.followed[&flow].clone(), Some(ports_of(&flow)));
        }
        let mut clients = BTreeMap::<_, Vec<Flow>>::new();
        for flow in flows {
            let holders = self.host.connection_holders().await;
            let client = (flow.source.port(), client_of(flow, holders));
            if !matching.place_by_address(flow, &client.1) {
                clients.entry(client).or_default().push(flow);
            }
        }
        let mut left = Vec::new();
        for ((port, client), flows) in clients {
            left.extend(matching.place_by_client(port, &client, &topics, flows));
        }
        matching.place_stranger(&mut left);
        let has_told = self.bus.get(&publisher.node).is_some_and(Result::is_ok)
            || !matching.ports.is_empty()
            || listing.is_none();
        let node = &publisher.node;
        Placed {
            rows: has_told.then(|| matching.finish(publisher)),
            unplaced: Some(Unplaced {
                kind: listing.map_or(UnplacedKind::AnyTopic, |_| UnplacedKind::AnySubscriber),
                flows: left,
                reason: format!(
                    "{node} lists no ports, and has a connection that is older than rosmon \
                     and that no subscription accounts for"
                ),
            }),
        }
    }

    /// As subscribers that the master does not know list them, with the publisher's port first.
    fn links_to_unlisted(&self, publisher: &Contact) -> Vec<(Name, (u16, u16))> {
        let listed: NameSet<_> = self.plan.nodes.iter().map(|it| &it.contact.node).collect();
        let unlisted = self.bus.keys().filter(|node| !listed.contains(node));
        let rows = unlisted.flat_map(|node| nodes::rows_of(self.bus, node));
        let link = |row: &BusRow| {
            row.ports
                .map(|(own, peer)| (row.topic.clone(), (peer, own)))
        };
        rows.filter(|row| row.peer == publisher.api)
            .filter_map(link)
            .collect()
    }

    /// Those that may be its links, each as a flow out of the publisher.
    async fn unlisted_connections(&self, publisher: &Contact, api: &Endpoint) -> Vec<Flow> {
        let listeners = self.host.listener_holders().await;
        let own = self.host.sockets.established();
        let mut flows: Vec<_> = match publisher.pid {
            Some(pid) => {
                let is_its = |port| listeners.get(&port).is_some_and(|it| it.contains(&pid));
                own.filter(|flow| is_its(flow.source.port())).collect()
            }
            None => {
                let addresses = resolve(&api.host).await;
                let outgoing = own.filter(|flow| !listeners.contains_key(&flow.source.port()));
                let theirs = outgoing.map(Flow::reversed);
                theirs
                    .filter(|flow| addresses.contains(&flow.source.ip()))
                    .collect()
            }
        };
        let apis = self
            .plan
            .nodes
            .iter()
            .filter_map(|it| nodes::api_port(&it.contact));
        let apis: NameSet<_> = apis
            .chain([api.port])
            .chain(self.plan.master.iter().map(|it| it.port))
            .collect();
        flows.retain(|flow| {
            rpc::ensure_node_port(flow.source.port()).is_ok()
                && !apis.contains(&flow.source.port())
                && !self.listed.contains(&ports_of(flow))
        });
        flows
    }

    /// For TCPROS, `requestTopic` only names a port. Nothing comes of it until someone connects.
    async fn ask_ports(
        &self,
        api: &Endpoint,
        topics: &BTreeSet<&Name>,
    ) -> Option<BTreeMap<Name, u16>> {
        let mut ports = BTreeMap::new();
        for &topic in topics {
            let port = rpc::tcpros_port(api, topic.as_str(), self.budget).await;
            ports.insert(topic.clone(), port.ok()?);
        }
        Some(ports)
    }
}

/// Who holds a connection's other end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Client {
    Here(Vec<u32>),
    /// Such nodes are not told apart, since a host may have several addresses.
    Elsewhere,
}

fn client_of(flow: Flow, holders: &HashMap<Flow, Vec<Pid>>) -> Client {
    let pids = holders.get(&flow.reversed());
    pids.map_or(Client::Elsewhere, |pids| {
        Client::Here(pids.iter().map(|it| it.0).collect())
    })
}

impl Client {
    fn may_be(&self, node: &Contact) -> bool {
        match (self, node.pid) {
            (Self::Here(pids), Some(pid)) => pids.contains(&pid.0),
            (Self::Elsewhere, None) => true,
            _ => false,
        }
    }
}

impl Matching<'_> {
    fn add(&mut self, link: Link, ports: Option<(u16, u16)>) {
        self.rows.push(BusRow {
            topic: link.0.clone(),
            role: Role::Publisher,
            peer: link.1.as_str().to_owned(),
            id: None,
            transport: TCPROS.to_owned(),
            ports,
            inbox: None,
        });
        self.covered.insert(link);
    }

    /// The links whose ports either end gives.
    fn take_listed(&mut self, publisher: &Contact, bus: &BusInfo) {
        let own = self
            .own_rows
            .iter()
            .filter(|row| row.role == Role::Publisher && !is_portless(row));
        self.covered
            .extend(own.map(|row| (row.topic.clone(), wire_name(&row.peer))));
        for SurveyedNode { contact, .. } in &self.subscribers {
            let rows = nodes::rows_of(bus, &contact.node);
            let rows = rows.filter(|row| row.peer == publisher.api && row.ports.is_some());
            self.covered
                .extend(rows.map(|row| (row.topic.clone(), contact.node.clone())));
        }
    }

    /// The client's subscriptions that have no connection yet.
    fn uncovered(&self, client: &Client, is_among: impl Fn(&Name) -> bool) -> Vec<Link> {
        let mut links = Vec::new();
        for node in self
            .subscribers
            .iter()
            .filter(|it| client.may_be(&it.contact))
        {
            let topics = node.keys(Role::Subscriber).filter(|topic| is_among(topic));
            links.extend(topics.map(|topic| (topic.clone(), node.contact.node.clone())));
        }
        links.retain(|link| !self.covered.contains(link));
        links
    }

    /// rosnodejs names a subscriber by its socket's address and port.
    fn place_by_address(&mut self, flow: Flow, client: &Client) -> bool {
        let address = format!("{}:{}", flow.destination.ip(), flow.destination.port());
        let is_it =
            |row: &&&BusRow| row.peer.strip_prefix("::ffff:").unwrap_or(&row.peer) == address;
        let Some(row) = self.own_rows.iter().find(is_it) else {
            return false;
        };
        let link = self.uncovered(client, |topic| *topic == row.topic).pop();
        let link = link.unwrap_or_else(|| (row.topic.clone(), Name::new(NAMELESS)));
        self.add(link, Some(ports_of(&flow)));
        true
    }

    /// Returns the flows, if they are more than the client has subscriptions for.
    fn place_by_client(
        &mut self,
        port: u16,
        client: &Client,
        topics: &BTreeSet<&Name>,
        flows: Vec<Flow>,
    ) -> Vec<Flow> {
        let is_served = |topic: &Name| {
            topics.contains(topic) && self.ports.get(topic).is_none_or(|&own| own == port)
        };
        let links = self.uncovered(client, is_served);
        // The one connection could else be a service client's.
        let is_sure = |link: &Link| {
            let lists_it = |row: &&BusRow| row.topic == link.0 && wire_name(&row.peer) == link.1;
            !self.ports.is_empty()
                && (self.own_rows.is_empty() || self.own_rows.iter().any(lists_it))
        };
        let ports = match (&links[..], &flows[..]) {
            ([link], [flow]) if is_sure(link) => Some(ports_of(flow)),
            _ => None,
        };
        let is_accounted_for = flows.len() <= links.len();
        for link in links {
            self.add(link, ports);
        }
        if is_accounted_for { Vec::new() } else { flows }
    }

    /// One connection that is left over, and one listed link that no node has subscribed to.
    fn place_stranger(&mut self, left: &mut Vec<Flow>) {
        let listed = self
            .own_rows
            .iter()
            .filter(|row| is_portless(row) && row.peer.starts_with('/'));
        let mut strangers = listed
            .map(|row| (row.topic.clone(), wire_name(&row.peer)))
            .filter(|link| !self.covered.contains(link));
        if let (&[flow], Some(link), None) = (&left[..], strangers.next(), strangers.next())
            && !self.has_services
            && self.ports.get(&link.0) == Some(&flow.source.port())
        {
            self.add(link, Some(ports_of(&flow)));
            left.clear();
        }
    }

    /// rosjava goes on listing a link that has closed, so a row stays only if no socket could bear it out.
    fn finish(mut self, publisher: &Contact) -> Vec<BusRow> {
        let is_elsewhere = |row: &BusRow| {
            let mut subscribers = self.subscribers.iter().map(|it| &it.contact);
            publisher.pid.is_none()
                && subscribers.any(|it| it.pid.is_none() && it.node == wire_name(&row.peer))
        };
        let kept = self
            .own_rows
            .iter()
            .filter(|row| !is_portless(row) || is_elsewhere(row));
        let kept: Vec<_> = kept.map(|&row| row.clone()).collect();
        self.rows.extend(kept);
        self.rows
    }
}
