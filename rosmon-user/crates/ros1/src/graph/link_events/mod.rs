//! `connect` and `disconnect`: links opening and closing, watched or not.

pub mod subscribers;

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{Event, EventKind, Key, Name, NameMap, Observation, Origin, Pid, Value};
use rosmon_net::Flow;

use super::connections::Connections;
use super::connections::ends::LinkEnds;
use super::connections::entry::{Entry, Purpose};
use super::emitter::{Emitter, present, text};
use super::master::Master;
use super::registry::Registry;
use super::requests::{Hidden, SurveyedLink, SurveyedPublication};
use crate::api::Role;
use crate::transports;

/// Another rosmon's handshake is over well within this.
const MONITOR_TIMEOUT: Duration = Duration::from_secs(5);

/// What a `connect` says besides its ends.
pub struct LinkDetails {
    pub origin: Origin,
    /// `None` if its subscription may have gone unseen.
    pub is_subscribed: Option<bool>,
    pub hidden: Option<Hidden>,
    /// `None` on an unwatched topic.
    pub is_defined: Option<bool>,
}

pub enum LinkChange {
    /// With its flow, if its packets can be seen.
    Opened(LinkEnds, Option<Flow>),
    Closed(LinkEnds),
}

#[derive(Default)]
pub struct LinkEvents {
    /// The links whose packets can't be seen, by topic. Each ends when one of its ends leaves that.
    hidden: NameMap<Name, Vec<LinkEnds>>,
    changes: VecDeque<LinkChange>,
}

impl LinkEvents {
    #[inline]
    pub fn next_change(&mut self) -> Option<LinkChange> {
        self.changes.pop_front()
    }

    pub fn connect(
        &mut self,
        entry: &mut Entry,
        ends: LinkEnds,
        details: &LinkDetails,
        emitter: &mut Emitter<'_>,
    ) {
        if emitter.wants_connections(&ends.topic) {
            emit_connect(&ends, details, emitter);
            self.changes
                .push_back(LinkChange::Opened(ends.clone(), Some(entry.flow)));
            entry.ends = Some(Box::new(ends));
        }
    }

    /// For a link that a survey found. It has an `entry` if its packets can be seen.
    pub fn connect_surveyed(
        &mut self,
        entry: Option<&mut Entry>,
        publication: &SurveyedPublication,
        link: &SurveyedLink,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let topic = &publication.topic;
        let stranger = subscribers::stranger(topic, link, registry, master);
        if (link.is_half_closed && stranger.is_none())
            || entry.as_ref().is_some_and(|it| it.ends.is_some())
        {
            return;
        }
        let actor = (stranger.map(|it| &it.actor)).or(registry.actor(&link.subscriber));
        let ends = LinkEnds {
            publisher: publication.node.clone(),
            topic: topic.clone(),
            subscriber: link.subscriber.clone(),
            transport: link.transport(),
            actor: actor.cloned().unwrap_or_default(),
            monitor_since: stranger.filter(|it| it.is_rosmon).map(|_| emitter.now),
        };
        let is_watched = entry.is_some() && emitter.watches(topic);
        let details = LinkDetails {
            origin: Origin::Initial,
            is_subscribed: subscribers::was_subscribed(publication, link, registry, master),
            hidden: link.flow.err(),
            is_defined: is_watched.then_some(publication.definition.is_ok()),
        };
        if let Some(entry) = entry {
            return self.connect(entry, ends, &details, emitter);
        }
        let mut known = self.hidden.get(topic).into_iter().flatten();
        if !known.any(|it| it.names() == ends.names())
            && emitter.wants_connections(topic)
            && registry.holds(&ends.subscriber, Role::Subscriber, topic)
        {
            emit_connect(&ends, &details, emitter);
            self.changes
                .push_back(LinkChange::Opened(ends.clone(), None));
            self.hidden.entry(topic.clone()).or_default().push(ends);
        }
    }

    pub fn disconnect(&mut self, ends: LinkEnds, emitter: &mut Emitter<'_>) {
        let details = [
            (Key::Publisher, text(ends.publisher.as_str())),
            (Key::Transport, text(ends.transport.name())),
        ];
        emit(
            EventKind::Disconnect,
            Origin::Seen,
            &ends,
            &details,
            emitter,
        );
        self.changes.push_back(LinkChange::Closed(ends));
    }

    /// An unwatched link is over when either end hangs up. A watched one may yet show its backlog.
    pub fn note_hang_up(&mut self, entry: &mut Entry, emitter: &mut Emitter<'_>) {
        let is_over = matches!(entry.purpose, Purpose::Skipped) || entry.tcp.client_has_ended();
        if let Some(ends) = entry.ends.take_if(|_| is_over) {
            self.disconnect(*ends, emitter);
        }
    }

    /// After a change in who publishes the topic or subscribes to it.
    pub fn end_hidden(&mut self, topic: &Name, registry: &Registry, emitter: &mut Emitter<'_>) {
        let Some(links) = self.hidden.remove(topic) else {
            return;
        };
        let (open, closed): (Vec<_>, Vec<_>) = links.into_iter().partition(|ends| {
            registry.is_live_publisher(&ends.publisher, topic)
                && registry.is_live_subscriber(&ends.subscriber, topic)
        });
        closed
            .into_iter()
            .for_each(|it| self.disconnect(it, emitter));
        if !open.is_empty() {
            self.hidden.insert(topic.clone(), open);
        }
    }

    pub fn hidden(&self) -> impl Iterator<Item = &LinkEnds> {
        self.hidden.values().flatten()
    }

    pub fn forget_hidden(&mut self) {
        self.hidden.clear();
    }

    /// Gives `connect` again, with no excuse, for a monitor's link that has stayed open.
    pub fn sweep(&mut self, connections: &mut Connections, emitter: &mut Emitter<'_>) {
        let stale = emitter.now - MONITOR_TIMEOUT;
        for (_, entry) in connections.iter_mut() {
            let is_overdue = |it: &mut Box<LinkEnds>| {
                it.monitor_since.take_if(|since| *since <= stale).is_some()
            };
            if let Some(ends) = entry.ends.take_if(is_overdue) {
                let details = LinkDetails {
                    origin: Origin::Seen,
                    is_subscribed: Some(false),
                    hidden: None,
                    is_defined: None,
                };
                self.connect(entry, *ends, &details, emitter);
            }
        }
    }

    /// Gives `connect` again for each open link.
    pub fn recap(&self, connections: &Connections, registry: &Registry, emitter: &mut Emitter<'_>) {
        let seen = connections.iter().filter_map(|(_, entry)| {
            let is_defined = (entry.link()).map(|link| link.decoding().definition().is_some());
            Some((entry.ends.as_deref()?, None, is_defined))
        });
        let hidden = self.hidden().map(|ends| {
            let hidden = match ends.transport == transports::INTRAPROCESS {
                true => Hidden::InsideProcess,
                false => Hidden::NoPorts,
            };
            (ends, Some(hidden), None)
        });
        for (ends, hidden, is_defined) in seen.chain(hidden) {
            let holder = Pid::of(&ends.actor);
            let is_vouched = (registry.history.subscribers(&ends.subscriber, &ends.topic))
                .any(|it| it.pid.zip(holder).is_none_or(|(own, holder)| own == holder));
            let details = LinkDetails {
                origin: Origin::Recap,
                is_subscribed: is_vouched.then_some(true),
                hidden,
                is_defined,
            };
            emit_connect(ends, &details, emitter);
        }
    }
}

fn describe(hidden: Hidden) -> &'static str {
    match hidden {
        Hidden::InsideProcess => "inside one process",
        Hidden::BetweenOtherHosts | Hidden::UdpBetweenOtherHosts => "between two other hosts",
        Hidden::Udp | Hidden::NoPorts => "its ports are unknown",
    }
}

fn emit_connect(ends: &LinkEnds, link: &LinkDetails, emitter: &mut Emitter<'_>) {
    let unknown = Value::Unknown(match emitter.visibility.processes {
        true => "its subscription may have gone unseen",
        false => "a capture does not show which process opened a link",
    });
    let details = present([
        (Key::Publisher, Some(text(ends.publisher.as_str()))),
        (Key::Transport, Some(text(ends.transport.name()))),
        (
            Key::Subscribed,
            Some(link.is_subscribed.map_or(unknown, Value::Bool)),
        ),
        (
            Key::Monitor,
            Some(Value::Bool(ends.monitor_since.is_some())),
        ),
        (Key::Hidden, link.hidden.map(|it| text(describe(it)))),
        (Key::Defined, link.is_defined.map(Value::Bool)),
    ]);
    emit(EventKind::Connect, link.origin, ends, &details, emitter);
}

fn emit(
    kind: EventKind,
    origin: Origin,
    ends: &LinkEnds,
    details: &[(Key, Value<'_>)],
    emitter: &mut Emitter<'_>,
) {
    emitter.observe(Observation::Event(Event {
        origin,
        details,
        actor: Some(&ends.actor),
        ..Event::new(emitter.now, kind, &ends.subscriber, Some(&ends.topic))
    }));
}
