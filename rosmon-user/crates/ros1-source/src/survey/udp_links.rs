//! LinkPlacer the UDPROS links that nodes list.

use std::net::{IpAddr, SocketAddr};

use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::resolver::resolve;
use rosmon_event::Caller;
use rosmon_event::Name;
use rosmon_net::Flow;
use rosmon_ros1::api::{BusRow, Endpoint, Role, wire_name};
use rosmon_ros1::graph::{Contact, Hidden, SurveyedLink, SurveyedTopic};
use rosmon_ros1::udpros::PROTOCOL;

use super::nodes::BusInfo;
use crate::rpc;

pub async fn of(publisher: &Contact, topic: &SurveyedTopic, bus: &BusInfo) -> Vec<SurveyedLink> {
    let rows = |node: &Name, role| -> Vec<&BusRow> {
        let rows = bus.get(node).into_iter().flatten().flatten();
        let rows = rows.filter(|row| {
            row.role == role && row.topic == topic.topic && row.transport == PROTOCOL
        });
        rows.filter(|row| role == Role::Publisher || row.peer == publisher.api)
            .collect()
    };
    let link = |subscriber: Name, flow: Result<Flow, Hidden>, is_vouched: bool| SurveyedLink {
        subscriber,
        flow,
        holder: (flow.is_ok() && !is_vouched).then(Caller::default),
        // A publisher lists a link until it has sent to the closed port.
        is_half_closed: !is_vouched,
        is_unaccepted: false,
    };
    // Only the publisher knows whether it still sends.
    if !bus.get(&publisher.node).is_some_and(Result::is_ok) {
        let linked = topic
            .subscribers
            .iter()
            .filter(|it| !rows(&it.node, Role::Subscriber).is_empty());
        let is_gone = |answer: &anyhow::Result<_>| answer.as_ref().is_err_and(rpc::was_refused);
        let linked = linked.filter(|_| !bus.get(&publisher.node).is_some_and(is_gone));
        return linked
            .map(|it| link(it.node.clone(), Err(Hidden::Udp), true))
            .collect();
    }
    let mut links = Vec::new();
    for row in rows(&publisher.node, Role::Publisher) {
        let subscriber = wire_name(&row.peer);
        let port = row.inbox.as_ref().map(|inbox| inbox.port);
        let is_it = |own: &&BusRow| own.inbox.as_ref().map(|inbox| inbox.port) == port;
        let is_vouched = rows(&subscriber, Role::Subscriber).iter().any(is_it);
        links.push(link(subscriber, place(publisher, row).await, is_vouched));
    }
    links
}

async fn place(publisher: &Contact, row: &BusRow) -> Result<Flow, Hidden> {
    let (api, inbox) = Endpoint::parse(&publisher.api)
        .zip(row.inbox.as_ref())
        .ok_or(Hidden::Udp)?;
    let (from, to) = (address_of(&api.host).await?, address_of(&inbox.host).await?);
    match (locality_of(&[from]), locality_of(&[to])) {
        (Locality::Elsewhere, Locality::Elsewhere | Locality::Loopback) => {
            Err(Hidden::UdpBetweenOtherHosts)
        }
        _ => Ok(Flow::of_datagrams(from, SocketAddr::new(to, inbox.port))),
    }
}

async fn address_of(host: &str) -> Result<IpAddr, Hidden> {
    let addresses = resolve(host).await;
    addresses
        .into_iter()
        .find(IpAddr::is_ipv4)
        .ok_or(Hidden::Udp)
}
