//! Whether the peer of a link is the subscriber that it calls itself.

use std::net::IpAddr;

use rosmon_event::{Caller, Name};
use rosmon_net::Flow;

use crate::graph::connections::ends::LinkEnds;
use crate::graph::connections::entry::Entry;
use crate::graph::emitter::Emitter;
use crate::graph::master::Master;
use crate::graph::registry::Registry;
use crate::graph::requests::{Owner, Request, SurveyedLink, SurveyedPublication};

/// Asks whether the peer owns the API of a node of that name, while it waits for the publisher.
pub fn ask_about(
    entry: &Entry,
    subscriber: &Name,
    topic: &Name,
    registry: &Registry,
    emitter: &mut Emitter<'_>,
) {
    let (flow, time, pid) = (entry.flow, emitter.now, entry.caller.pid());
    let known = registry.history.subscribers(subscriber, topic);
    if emitter.wants_connections(topic) && !known.clone().any(|it| pid.is_some() && it.pid == pid) {
        let apis = known.map(|it| it.api.clone());
        (emitter.requests).extend(apis.map(|api| Request::Ownership { flow, api, time }));
    }
}

/// Of a link whose handshake was seen. `owners` are the answers to `ask_about`.
pub fn is_subscribed(
    entry: &Entry,
    LinkEnds {
        subscriber, topic, ..
    }: &LinkEnds,
    owners: &[(String, Owner)],
    registry: &Registry,
    master: &Master,
    emitter: &Emitter<'_>,
) -> Option<bool> {
    // Anyone can give a subscriber's name, so only the process tells.
    if !emitter.visibility.processes {
        return None;
    }
    let (holder, peer) = (entry.caller.pid(), entry.flow.source.ip());
    let mut may_be_it = false;
    for it in registry.history.subscribers(subscriber, topic) {
        let owner = owners.iter().rfind(|(api, _)| *api == it.api);
        match owner.map(|(_, owner)| *owner) {
            _ if it.pid.is_some() && it.pid == holder => return Some(true),
            None | Some(Owner::Genuine(_)) => return Some(true),
            Some(Owner::Forged) => {}
            // The subscriber is a process on this host, and the peer is on another.
            Some(Owner::Unverified | Owner::Pending(_)) if it.pid.is_some() => {}
            Some(Owner::Unverified | Owner::Pending(_)) if is_at(subscriber, peer, registry) => {
                return Some(true);
            }
            Some(_) => may_be_it = true,
        }
    }
    let is_sure = emitter.is_ready && !master.may_have_missed(peer);
    (is_sure && !may_be_it).then_some(false)
}

/// The same of a link that a survey found.
pub fn was_subscribed(
    publication: &SurveyedPublication,
    link: &SurveyedLink,
    registry: &Registry,
    master: &Master,
) -> Option<bool> {
    let (topic, subscriber) = (&publication.topic, &link.subscriber);
    if let Some(stranger) = stranger(topic, link, registry, master) {
        // An earlier master may have known both ends.
        let is_listed = registry.is_live_publisher(&publication.node, topic);
        // The node may well have subscribed, and left the link open when it unsubscribed.
        let is_that_node = registry.pid_if_live(subscriber) == Some(stranger.pid());
        return (is_listed && !is_that_node).then_some(false);
    }
    // Anyone can give the name of a subscriber on another host.
    let may_borrow_name = |(holder, flow): (&Caller, Flow)| match holder.pid() {
        Some(pid) => {
            (registry.history.subscribers(subscriber, topic)).all(|it| it.pid != Some(pid))
        }
        None => {
            let peer = flow.destination.ip();
            !master.is_local(peer) && !is_at(subscriber, peer, registry)
        }
    };
    let is_doubtful = (link.holder.as_ref().zip(link.flow.ok())).is_some_and(may_borrow_name);
    (!is_doubtful).then_some(true)
}

/// The holder of a surveyed link, if it is no subscriber. A publisher may list a link that has
/// closed, so only a peer that is still there is proof.
pub fn stranger<'a>(
    topic: &Name,
    link: &'a SurveyedLink,
    registry: &Registry,
    master: &Master,
) -> Option<&'a Caller> {
    let mut subscribers = registry.history.subscribers(&link.subscriber, topic);
    let is_remote = |flow: Flow| {
        let peer = flow.destination.ip();
        !master.is_local(peer) && !master.may_have_missed(peer)
    };
    link.holder.as_ref().filter(|holder| match holder.pid() {
        Some(pid) => subscribers.all(|it| it.pid.is_some_and(|own| own != pid)),
        None => {
            subscribers.next().is_none() && !link.is_half_closed && link.flow.is_ok_and(is_remote)
        }
    })
}

/// Whether the node has registered from this address or, before the attach, with it.
fn is_at(node: &Name, address: IpAddr, registry: &Registry) -> bool {
    let peer = registry.actor(node).and_then(|it| it.peer.as_ref());
    peer.is_some_and(|peer| peer.parse() == Ok(address))
}
