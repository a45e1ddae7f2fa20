//! Where the graph's events, gaps and requests leave it.

use std::collections::VecDeque;
use std::sync::Arc;

use rosmon_event::{
    Actor, Details, Event, EventKind, Gap, GapId, GapIds, Issuer, Key, Name, Observation, Observer,
    Origin, Scope, Time, Value,
};

use super::Request;

/// How an event is known, and who was behind it.
#[derive(Clone, Copy)]
pub struct Grounds<'a> {
    pub origin: Origin,
    pub actor: &'a Arc<Actor>,
}

impl<'a> Grounds<'a> {
    pub fn new(origin: Origin, actor: &'a Arc<Actor>) -> Self {
        Self { origin, actor }
    }
}

pub fn text(text: &str) -> Value<'_> {
    Value::Text(text.as_bytes())
}

/// The details that have a value.
pub fn present<'a>(
    details: impl IntoIterator<Item = (Key, Option<Value<'a>>)>,
) -> Vec<(Key, Value<'a>)> {
    details
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

pub struct Outlet<'o> {
    pub now: Time,
    /// Until then the attach is under way, and a message may go by unclaimed.
    pub is_ready: bool,
    /// Another is under way, for properties that start later.
    pub is_joining: bool,
    /// What is told now is for them alone.
    pub is_greeting: bool,
    /// The ring has overflowed, and one gap stands for all that follows from that.
    pub is_overflowing: bool,
    pub requests: VecDeque<Request>,
    observer: &'o mut dyn Observer,
    gap_ids: GapIds,
}

impl<'o> Outlet<'o> {
    pub fn new(now: Time, observer: &'o mut dyn Observer) -> Self {
        Self {
            now,
            is_ready: false,
            is_joining: false,
            is_greeting: false,
            is_overflowing: false,
            requests: VecDeque::new(),
            observer,
            gap_ids: GapIds::new(Issuer::Source),
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        if self.is_greeting {
            self.observer
                .observe(Observation::ForNewcomers(&observation));
        } else {
            self.observer.observe(observation);
        }
    }

    pub fn is_attaching(&self) -> bool {
        !self.is_ready || self.is_joining
    }

    pub fn announce(
        &mut self,
        kind: EventKind,
        node: &Name,
        topic: Option<&Name>,
        grounds: Grounds<'_>,
    ) {
        self.announce_with(kind, node, topic, grounds, &[]);
    }

    pub fn announce_with(
        &mut self,
        kind: EventKind,
        node: &Name,
        topic: Option<&Name>,
        grounds: Grounds<'_>,
        details: Details<'_>,
    ) {
        self.observe(Observation::Event(Event {
            origin: grounds.origin,
            actor: Some(grounds.actor),
            details,
            ..Event::new(self.now, kind, node, topic)
        }));
    }

    pub fn open_gap(&mut self, scope: Scope, reason: String) -> GapId {
        self.open(scope, reason, false)
    }

    pub fn open_quiet_gap(&mut self, scope: Scope, reason: String) -> GapId {
        self.open(scope, reason, true)
    }

    fn open(&mut self, scope: Scope, reason: String, is_quiet: bool) -> GapId {
        let gap = Gap {
            id: self.gap_ids.issue(),
            scope,
            reason,
            is_quiet,
        };
        self.observe(Observation::GapOpened(self.now, &gap));
        gap.id
    }

    pub fn close_gap(&mut self, id: GapId, missed: bool) {
        self.observe(Observation::GapClosed {
            time: self.now,
            id,
            missed,
        });
    }

    /// A gap that is over as soon as it is known.
    pub fn report_missed(&mut self, scope: Scope, reason: String) {
        let id = self.open_gap(scope, reason);
        self.close_gap(id, true);
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push_back(request);
    }
}
