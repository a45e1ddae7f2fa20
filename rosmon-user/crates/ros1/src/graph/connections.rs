//! `connect` and `disconnect`: links opening and closing, watched or not.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Actor, Event, EventKind, Key, Name, NameMap, Observation, Origin, Time, Value};
use rosmon_event::{Caller, Pid};
use rosmon_net::Flow;

use super::outlet::{present, text};
use super::taps::{Purpose, TapId};
use super::{Graph, Hidden, Owner, Request, SurveyedLink};
use crate::api::Role;

/// Another rosmon's handshake is over well within this.
const BRIEF: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Ends {
    pub publisher: Name,
    pub topic: Name,
    pub subscriber: Name,
    pub transport: &'static str,
    /// Of the subscriber.
    pub actor: Arc<Actor>,
    /// Since when it has been excused as another rosmon's handshake.
    pub monitor_since: Option<Time>,
}

pub struct Standing {
    pub origin: Origin,
    /// `None` if its subscription may have gone unseen.
    pub is_subscribed: Option<bool>,

    pub hidden: Option<Hidden>,
    /// `None` on an unwatched topic.
    pub is_defined: Option<bool>,
}

/// By topic. They end when one of their ends leaves it.
pub type HiddenLinks = NameMap<Name, Vec<Ends>>;

pub fn transport_of(flow: Result<Flow, Hidden>) -> &'static str {
    match flow {
        Err(Hidden::InsideProcess) => "intraprocess",
        Err(Hidden::Udp | Hidden::UdpBetweenOtherHosts) => "udpros",
        Ok(flow) if flow.is_of_datagrams() => "udpros",
        _ => "tcpros",
    }
}

impl Hidden {
    fn as_str(self) -> &'static str {
        match self {
            Self::InsideProcess => "inside one process",
            Self::BetweenOtherHosts | Self::UdpBetweenOtherHosts => "between two other hosts",
            Self::Udp | Self::NoPorts => "its ports are unknown",
        }
    }
}

impl Graph<'_> {
    pub(super) fn wants_connections(&self, topic: &Name) -> bool {
        [EventKind::Connect, EventKind::Disconnect]
            .into_iter()
            .any(|kind| self.demand.of(kind, topic).is_some())
    }

    /// Asks whether the peer is the node that it calls itself, while it waits for the publisher.
    pub(super) fn question_subscriber(&mut self, id: TapId, subscriber: &Name, topic: &Name) {
        self.settle_registration(subscriber, Role::Subscriber, topic);
        let (flow, time) = (self.taps[id].flow, self.outlet.now);
        let owners = self.registry.history.subscribers(subscriber, topic);
        let pid = self.taps[id].caller.pid();
        if self.wants_connections(topic) && !owners.clone().any(|it| pid.is_some() && it.pid == pid)
        {
            let apis = owners.map(|it| it.api.clone());
            self.outlet
                .requests
                .extend(apis.map(|api| Request::Ownership { flow, api, time }));
        }
    }

    /// `owners` are the answers to `question_subscriber`.
    pub(super) fn is_subscribed(
        &self,
        id: TapId,
        subscriber: &Name,
        topic: &Name,
        owners: &[(String, Owner)],
    ) -> Option<bool> {
        // Anyone can give a subscriber's name, and a capture does not show who did.
        if self.offline.is_some() {
            return None;
        }
        let tap = &self.taps[id];
        let (holder, peer) = (tap.caller.pid(), tap.flow.source.ip());
        let mut may_be_it = false;
        for it in self.registry.history.subscribers(subscriber, topic) {
            match owners
                .iter()
                .rfind(|(api, _)| *api == it.api)
                .map(|it| it.1)
            {
                _ if it.pid.is_some() && it.pid == holder => return Some(true),
                None | Some(Owner::Genuine(_)) => return Some(true),
                Some(Owner::Forged) => {}
                // The subscriber is a process on this host, and the peer is on another.
                Some(Owner::Unverified | Owner::Pending(_)) if it.pid.is_some() => {}
                Some(Owner::Unverified | Owner::Pending(_)) if self.is_at(subscriber, peer) => {
                    return Some(true);
                }
                Some(_) => may_be_it = true,
            }
        }
        let is_sure = self.outlet.is_ready && !self.master.may_have_missed(peer);
        (is_sure && !may_be_it).then_some(false)
    }

    /// Whether the node has registered from this address or, before the attach, with it.
    fn is_at(&self, node: &Name, address: IpAddr) -> bool {
        let peer = self.registry.actor(node).and_then(|it| it.peer.as_ref());
        peer.is_some_and(|peer| peer.parse() == Ok(address))
    }

    pub(super) fn connect(&mut self, id: TapId, ends: Ends, standing: &Standing) {
        if self.wants_connections(&ends.topic) {
            self.offline
                .iter_mut()
                .for_each(|it| it.note_meeting(&ends));
            self.announce_connection(&ends, standing);
            self.taps[id].ends = Some(Box::new(ends));
        }
    }

    /// A link that a survey found. `id` is its tap, if it can be seen.
    pub(super) fn connect_surveyed(
        &mut self,
        id: Option<TapId>,
        (publisher, topic): (&Name, &Name),
        link: &SurveyedLink,
        is_defined: Option<bool>,
    ) {
        let stranger = link
            .holder
            .as_ref()
            .filter(|holder| self.is_stranger(holder, topic, link));
        if link.is_half_closed && stranger.is_none() {
            return;
        }
        let actor = stranger
            .map(|it| &it.actor)
            .or(self.registry.actor(&link.subscriber));
        let hidden = link.flow.err();
        let ends = Ends {
            publisher: publisher.clone(),
            topic: topic.clone(),
            subscriber: link.subscriber.clone(),
            transport: transport_of(link.flow),
            actor: actor.cloned().unwrap_or_default(),
            monitor_since: stranger.filter(|it| it.is_rosmon).map(|_| self.outlet.now),
        };
        // The node that it names may well have subscribed, and left the link open when it unsubscribed.
        let is_that_node =
            |holder: &Caller| self.registry.pid_if_live(&link.subscriber) == Some(holder.pid());
        // An earlier master may have known both ends.
        let is_listed = self.registry.is_live_publisher(publisher, topic);
        // Anyone can give the name of a subscriber on another host.
        let may_borrow_name = |(holder, flow): (&Caller, Flow)| match holder.pid() {
            Some(pid) => (self.registry.history.subscribers(&link.subscriber, topic))
                .all(|it| it.pid != Some(pid)),
            None => {
                let peer = flow.destination.ip();
                !self.master.is_local(peer) && !self.is_at(&link.subscriber, peer)
            }
        };
        let is_sure = match stranger {
            Some(stranger) => is_listed && !is_that_node(stranger),
            None => !(link.holder.as_ref().zip(link.flow.ok())).is_some_and(may_borrow_name),
        };
        let standing = Standing {
            origin: Origin::Initial,
            is_subscribed: is_sure.then_some(stranger.is_none()),
            hidden,
            is_defined,
        };
        if let Some(id) = id {
            return self.connect(id, ends, &standing);
        }
        let mut known = self.hidden_links.get(topic).into_iter().flatten();
        let is_known =
            known.any(|it| it.publisher == ends.publisher && it.subscriber == ends.subscriber);
        if !is_known
            && self.wants_connections(topic)
            && self
                .registry
                .holds(&ends.subscriber, Role::Subscriber, topic)
        {
            self.announce_connection(&ends, &standing);
            self.hidden_links
                .entry(topic.clone())
                .or_default()
                .push(ends);
        }
    }

    /// A publisher may list a link that has closed, so only a peer that is still there is proof.
    fn is_stranger(&self, holder: &Caller, topic: &Name, link: &SurveyedLink) -> bool {
        let mut subscribers = self.registry.history.subscribers(&link.subscriber, topic);
        let is_remote = |flow: Flow| {
            let peer = flow.destination.ip();
            !self.master.is_local(peer) && !self.master.may_have_missed(peer)
        };
        match holder.pid() {
            Some(pid) => subscribers.all(|it| it.pid.is_some_and(|own| own != pid)),
            None => {
                subscribers.next().is_none()
                    && !link.is_half_closed
                    && link.flow.is_ok_and(is_remote)
            }
        }
    }

    /// Gives `connect` again, with no excuse, for a monitor's link that has stayed open.
    pub(super) fn end_excuses(&mut self) {
        let stale = self.outlet.now - BRIEF;
        let is_stale = |ends: &Ends| ends.monitor_since.is_some_and(|since| since <= stale);
        let overdue = self
            .taps
            .iter()
            .filter(|(_, tap)| tap.ends.as_deref().is_some_and(is_stale));
        for id in overdue.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(ends) = self.taps[id].ends.take() {
                let standing = Standing {
                    origin: Origin::Seen,
                    is_subscribed: Some(false),
                    hidden: None,
                    is_defined: None,
                };
                self.connect(
                    id,
                    Ends {
                        monitor_since: None,
                        ..*ends
                    },
                    &standing,
                );
            }
        }
    }

    /// Gives `connect` again for each open link.
    pub(super) fn recap_connections(&mut self) {
        let seen = self.taps.iter().filter_map(|(_, tap)| {
            let is_defined = tap
                .link()
                .map(|link| link.decoding().definition().is_some());
            Some((tap.ends.as_deref()?.clone(), None, is_defined))
        });
        let hidden = self.hidden_links.values().flatten().map(|ends| {
            let hidden = match ends.transport {
                "intraprocess" => Hidden::InsideProcess,
                _ => Hidden::NoPorts,
            };
            (ends.clone(), Some(hidden), None)
        });
        for (ends, hidden, is_defined) in seen.chain(hidden).collect::<Vec<_>>() {
            let (holder, history) = (Pid::of(&ends.actor), &self.registry.history);
            let is_vouched = (history.subscribers(&ends.subscriber, &ends.topic))
                .any(|it| it.pid.zip(holder).is_none_or(|(own, holder)| own == holder));
            let standing = Standing {
                origin: Origin::Recap,
                is_subscribed: is_vouched.then_some(true),
                hidden,
                is_defined,
            };
            self.announce_connection(&ends, &standing);
        }
    }

    pub(super) fn end_hidden_links(&mut self, topic: &Name) {
        let Some(links) = self.hidden_links.remove(topic) else {
            return;
        };
        let (open, closed): (Vec<_>, Vec<_>) = links.into_iter().partition(|ends| {
            self.registry.is_live_publisher(&ends.publisher, topic)
                && self
                    .registry
                    .live(Role::Subscriber, topic)
                    .any(|it| *it == ends.subscriber)
        });
        closed
            .iter()
            .for_each(|ends| self.announce_disconnection(ends));
        if !open.is_empty() {
            self.hidden_links.insert(topic.clone(), open);
        }
    }

    /// An unwatched link is over when either end hangs up. A watched one may yet show its backlog.
    pub(super) fn note_hang_up(&mut self, id: TapId) {
        let tap = &mut self.taps[id];
        let is_over = matches!(tap.purpose, Purpose::Skipped) || tap.connection.client_has_ended();
        if let Some(ends) = tap.ends.take_if(|_| is_over) {
            self.announce_disconnection(&ends);
        }
    }

    pub(super) fn announce_disconnection(&mut self, ends: &Ends) {
        let details = [
            (Key::Publisher, text(ends.publisher.as_str())),
            (Key::Transport, text(ends.transport)),
        ];
        self.announce_link(EventKind::Disconnect, Origin::Seen, ends, &details);
        if let Some(offline) = &mut self.offline {
            return offline.note_parting(ends, self.outlet.now);
        }
        self.doubt_lives(ends);
    }

    fn announce_connection(&mut self, ends: &Ends, standing: &Standing) {
        let unseen = Value::Unknown(match self.offline {
            Some(_) => "a capture does not show which process opened a link",
            None => "its subscription may have gone unseen",
        });
        let details = present([
            (Key::Publisher, Some(text(ends.publisher.as_str()))),
            (Key::Transport, Some(text(ends.transport))),
            (
                Key::Subscribed,
                Some(standing.is_subscribed.map_or(unseen, Value::Bool)),
            ),
            (
                Key::Monitor,
                Some(Value::Bool(ends.monitor_since.is_some())),
            ),
            (Key::Hidden, standing.hidden.map(|it| text(it.as_str()))),
            (Key::Defined, standing.is_defined.map(Value::Bool)),
        ]);
        self.announce_link(EventKind::Connect, standing.origin, ends, &details);
    }

    fn announce_link(
        &mut self,
        kind: EventKind,
        origin: Origin,
        ends: &Ends,
        details: &[(Key, Value<'_>)],
    ) {
        self.outlet.observe(Observation::Event(Event {
            origin,
            details,
            actor: Some(&ends.actor),
            ..Event::new(self.outlet.now, kind, &ends.subscriber, Some(&ends.topic))
        }));
    }
}
