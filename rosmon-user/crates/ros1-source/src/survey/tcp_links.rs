//! LinkPlacer the TCPROS links that nodes list with their ports.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rosmon_event::Caller;
use rosmon_event::{Name, NameSet};
use rosmon_net::Flow;
use rosmon_ros1::api::{Role, wire_name};
use rosmon_ros1::graph::{Contact, Hidden, SurveyedLink, SurveyedTopic};
use rosmon_ros1::udpros;

use super::nodes::BusInfo;

/// This host's connections, by the publisher's port and the subscriber's.
pub type FlowsByPorts = HashMap<(u16, u16), Flow>;

pub fn by_ports(connections: impl Iterator<Item = Flow>) -> FlowsByPorts {
    let ends = connections.flat_map(|flow| [flow, flow.reversed()]);
    ends.map(|flow| ((flow.source.port(), flow.destination.port()), flow))
        .collect()
}

pub fn of(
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
