//! Asking nodes about links whose handshakes were not seen.

mod activity;
mod definition;
mod local_sockets;
mod nodes;
mod portless;
mod probe;
mod program;
mod tcp_links;
mod udp_links;
mod unlisted;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::join_all;
use rosmon_capture::processes::Sockets;
use rosmon_event::NAMELESS;
use rosmon_event::{Name, NameSet};
use rosmon_net::Flow;
use rosmon_ros1::api::Role;
use rosmon_ros1::graph::{
    Contact, Survey, SurveyPlan, SurveyedLink, SurveyedNode, SurveyedPublication, SurveyedTopic,
    Unplaced, UnplacedKind,
};
use tokio::task::JoinSet;

use self::definition::{DefinitionQuery, Learned, Searches};
use self::local_sockets::LocalSockets;
use self::nodes::BusInfo;
use self::portless::LinkPlacer;
use self::unlisted::Unlisted;
use crate::options::Settings;
use crate::rpc::{self, Budget};

pub async fn run(mut plan: SurveyPlan, settings: Arc<Settings>) -> Survey {
    let budget = Budget::default();
    // Subscribers are asked too, in case a publisher hangs or gives no ports.
    let of_topics = (plan.topics.iter()).flat_map(|it| it.publishers.iter().chain(&it.subscribers));
    let local = plan.nodes.iter().map(|it| &it.contact);
    let local = local.filter(|it| plan.is_full && it.pid.is_some());
    let mut bus = nodes::ask_all(of_topics.chain(local).collect(), &budget).await;
    let host = LocalSockets::read().await;
    let mut found = Unlisted::default();
    if let (Some(host), Some(master), true) = (&host, &plan.master, plan.is_full) {
        found = unlisted::find((&plan, master), host, &mut bus, &budget).await;
        add_unlisted_publishers(&mut plan, &found.nodes, &bus);
    }
    let mut unplaced = found.unplaced;
    if let Some(host) = &host {
        unplaced.extend(fill_in_ports(&plan, &found.nodes, host, &mut bus, &budget).await);
    }
    let flows = tcp_links::by_ports(host.iter().flat_map(|it| it.sockets.connections()));
    let nameless: NameSet<_> = found.nodes.into_iter().map(|it| it.node).collect();
    let (mut tasks, searches) = (JoinSet::new(), Arc::<Searches>::default());
    for topic in plan.topics.into_iter().map(Arc::new) {
        for publisher in &topic.publishers {
            let mut links = tcp_links::of(publisher, &topic, &bus, &flows);
            links.extend(udp_links::of(publisher, &topic, &bus).await);
            let is_unknown =
                |link: &&SurveyedLink| link.flow.is_ok_and(|it| !is_among(it, &plan.known));
            let query = links.iter().find(is_unknown).and_then(|link| {
                let subscriber = topic
                    .subscribers
                    .iter()
                    .find(|it| it.node == link.subscriber);
                Some(DefinitionQuery {
                    topic: topic.clone(),
                    publisher: publisher.clone(),
                    needs_name: nameless.contains(&publisher.node),
                    link: link.flow.ok()?,
                    subscriber: subscriber.and_then(|it| it.pid),
                    searches: searches.clone(),
                    sockets: host.as_ref().map(|it| it.sockets.clone()),
                    settings: settings.clone(),
                    budget: budget.clone(),
                })
            });
            let error = (bus.get(&publisher.node)).and_then(|rows| rows.as_ref().err());
            let publication = SurveyedPublication {
                node: publisher.node.clone(),
                topic: topic.topic.clone(),
                is_unlisted: topic.unlisted.contains(&publisher.node),
                is_gone: links.is_empty() && error.is_some_and(rpc::was_refused),
                failure: error.map(|error| format!("{error:#}")),
                links,
                definition: Err("it was not looked for".to_owned()),
                latched: None,
                assurance: Default::default(),
            };
            tasks.spawn(complete(publication, query));
        }
    }
    let (mut publications, unnamed): (Vec<_>, Vec<_>) = tasks.join_all().await.into_iter().unzip();
    unplaced.extend(unnamed.into_iter().flatten());
    for publication in publications
        .iter_mut()
        .filter(|it| nameless.contains(&it.node))
    {
        publication.node = Name::new(NAMELESS);
    }
    publications.sort_by(|a, b| (&a.topic, &a.node).cmp(&(&b.topic, &b.node)));
    let mut survey = Survey {
        publications,
        unplaced,
        sockets: None,
    };
    if let Some(host) = LocalSockets::read().await {
        drop_closed(&mut survey, &host.sockets);
    }
    survey
}

/// A node may serve a topic for which the master does not list it.
fn add_unlisted_publishers(plan: &mut SurveyPlan, unlisted: &[Contact], bus: &BusInfo) {
    let planned = std::mem::take(&mut plan.topics).into_iter();
    let mut topics: BTreeMap<_, _> = planned.map(|it| (it.topic.clone(), it)).collect();
    let mut asked_for = HashMap::<&str, Vec<&Name>>::default();
    for row in bus
        .values()
        .flatten()
        .flatten()
        .filter(|row| row.role == Role::Subscriber)
    {
        asked_for.entry(&row.peer).or_default().push(&row.topic);
    }
    for node in plan.nodes.iter().map(|it| &it.contact).chain(unlisted) {
        let rows = nodes::rows_of(bus, &node.node).filter(|row| row.role == Role::Publisher);
        let served: BTreeSet<_> = (rows.map(|row| &row.topic))
            .chain(asked_for.get(&*node.api).into_iter().flatten().copied())
            .collect();
        for name in served.into_iter().filter(|it| plan.wants(it)) {
            let topic = topics.entry(name.clone()).or_insert_with(|| {
                let subscribes =
                    |it: &&SurveyedNode| it.keys(Role::Subscriber).any(|it| it == name);
                let subscribers = plan.nodes.iter().filter(subscribes);
                SurveyedTopic {
                    subscribers: subscribers.map(|it| it.contact.clone()).collect(),
                    ..SurveyedTopic::new(name, &plan.demand)
                }
            });
            if !topic.publishers.iter().any(|it| it.node == node.node) {
                topic.publishers.push(node.clone());
                topic.unlisted.insert(node.node.clone());
            }
        }
    }
    plan.topics = topics.into_values().collect();
}

/// Rewrites the lists that lack them, and returns the connections that are left over.
async fn fill_in_ports(
    plan: &SurveyPlan,
    unlisted: &[Contact],
    host: &LocalSockets,
    bus: &mut BusInfo,
    budget: &Budget,
) -> Vec<Unplaced> {
    let silent = unlisted
        .iter()
        .filter(|it| bus.get(&it.node).is_some_and(Result::is_err));
    let publishers = plan
        .topics
        .iter()
        .flat_map(|it| &it.publishers)
        .chain(silent);
    let lacking = publishers.filter(|it| portless::lacks_ports(it, bus));
    let lacking: BTreeMap<_, _> = lacking.map(|it| (&it.node, it)).collect();
    if lacking.is_empty() {
        return Vec::new();
    }
    let listed = &nodes::listed_ports(bus);
    let placer = LinkPlacer {
        plan,
        host,
        bus,
        listed,
        budget,
    };
    let placed: Vec<_> = lacking.values().map(|it| placer.place(it)).collect();
    let placed = join_all(placed).await;
    let mut unplaced = Vec::new();
    for (node, placed) in lacking.into_keys().zip(placed) {
        bus.extend(placed.rows.map(|rows| (node.clone(), Ok(rows))));
        unplaced.extend(placed.unplaced);
    }
    unplaced
}

/// A message with no sender would be blamed on the wrong node, so a nameless publisher's links stay unread.
async fn complete(
    mut publication: SurveyedPublication,
    query: Option<DefinitionQuery>,
) -> (SurveyedPublication, Option<Unplaced>) {
    let Some((query, need)) =
        (query.as_ref()).and_then(|it| Some((it, it.topic.definition.as_ref()?)))
    else {
        return (publication, None);
    };
    let Learned {
        name,
        definition,
        latched,
        assurance,
    } = query.run(need).await;
    let mut unplaced = None;
    match name {
        _ if !query.needs_name => {}
        Some(name) => publication.node = name,
        None => {
            let (topic, api) = (&publication.topic, &query.publisher.api);
            let links = publication.links.drain(..);
            let cause = match query.settings.passive {
                true => "--passive forbids asking for its name",
                false => "it did not tell its name",
            };
            unplaced = Some(Unplaced {
                kind: UnplacedKind::Topic(topic.clone()),
                flows: links.filter_map(|link| link.flow.ok()).collect(),
                reason: format!(
                    "{topic} from {api} can't be read: the master does not know that node, and {cause}"
                ),
            });
        }
    }
    (
        publication.definition,
        publication.latched,
        publication.assurance,
    ) = (definition, latched, assurance);
    (publication, unplaced)
}

/// A link that closed meanwhile would never show its end.
fn drop_closed(survey: &mut Survey, sockets: &Sockets) {
    let open: NameSet<_> = sockets.connections().collect();
    let half_closed: NameSet<_> = sockets.hung_up_on().collect();
    let is_open = |flow: &Flow| {
        flow.is_of_datagrams() || open.contains(flow) || open.contains(&flow.reversed())
    };
    for publication in &mut survey.publications {
        (publication.links).retain(|link| link.flow.as_ref().ok().is_none_or(is_open));
        for link in &mut publication.links {
            link.is_half_closed |= link.flow.is_ok_and(|flow| half_closed.contains(&flow));
        }
    }
    for unplaced in &mut survey.unplaced {
        (unplaced.flows).retain(|flow| is_open(flow) && !half_closed.contains(flow));
    }
    survey.sockets = Some(open);
}

/// The hosts of a UDPROS link may be known by other addresses than their names give.
fn is_among(flow: Flow, known: &NameSet<Flow>) -> bool {
    let is_same_link =
        |it: &Flow| it.is_of_datagrams() && it.destination.port() == flow.destination.port();
    known.contains(&flow) || (flow.is_of_datagrams() && known.iter().any(is_same_link))
}
