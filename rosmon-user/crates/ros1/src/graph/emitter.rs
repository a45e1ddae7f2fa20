//! Where the graph's events, gaps and requests leave it.

use std::collections::VecDeque;
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::{
    Actor, Calm, Demand, Details, Event, EventKind, Gap, GapId, GapIds, Issuer, Key, Name,
    Observation, Observer, Origin, Scope, Time, Value, Visibility,
};
use rosmon_net::Flow;

use super::requests::Request;

/// How an event is known, and who was behind it.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    pub origin: Origin,
    pub actor: &'a Arc<Actor>,
}

impl<'a> Provenance<'a> {
    pub fn new(origin: Origin, actor: &'a Arc<Actor>) -> Self {
        Self { origin, actor }
    }
}

pub fn text(text: &str) -> Value<'_> {
    Value::Text(text.as_bytes())
}

/// Whether a call succeeded.
pub fn outcome(success: Option<bool>) -> Value<'static> {
    success.map_or(Value::Unknown("the reply was not seen"), Value::Bool)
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

pub struct Emitter<'o> {
    pub now: Time,
    /// Nothing is due before this.
    pub next_review: Time,
    /// What the observer wants.
    pub demand: Arc<Demand>,
    /// Which of those messages can wait.
    pub calm: Option<Arc<Calm>>,
    /// What the packets' source can show.
    pub visibility: Visibility,
    /// Until then the attach is under way, and a message may go by unclaimed.
    pub is_ready: bool,
    /// Another is under way, for properties that start later.
    pub is_joining: bool,
    /// What is emitted now goes to those properties alone.
    pub is_for_newcomers: bool,
    /// The ring has overflowed, and one gap stands for all that follows from that.
    pub is_overflowing: bool,
    pub requests: VecDeque<Request>,
    observer: Box<dyn Observer + 'o>,
    gap_ids: GapIds,
    explained: Vec<&'static str>,
}

impl<'o> Emitter<'o> {
    pub fn new(
        demand: Demand,
        visibility: Visibility,
        now: Time,
        observer: impl Observer + 'o,
    ) -> Self {
        Self {
            now,
            next_review: now,
            demand: Arc::new(demand),
            calm: None,
            visibility,
            explained: Vec::new(),
            is_ready: false,
            is_joining: false,
            is_for_newcomers: false,
            is_overflowing: false,
            requests: VecDeque::new(),
            observer: Box::new(observer),
            gap_ids: GapIds::new(Issuer::Source),
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        if self.is_for_newcomers {
            self.observer
                .observe(Observation::ForNewcomers(&observation));
        } else {
            self.observer.observe(observation);
        }
    }

    /// Whether the topic's messages are wanted.
    pub fn watches(&self, topic: &Name) -> bool {
        self.demand.for_topic(topic).is_some()
    }

    pub fn wants_connections(&self, topic: &Name) -> bool {
        let mut kinds = [EventKind::Connect, EventKind::Disconnect].into_iter();
        kinds.any(|kind| self.demand.of(kind, topic).is_some())
    }

    pub fn review_soon(&mut self) {
        self.next_review = self.now;
    }

    pub fn is_attaching(&self) -> bool {
        !self.is_ready || self.is_joining
    }

    pub fn emit(
        &mut self,
        kind: EventKind,
        node: &Name,
        topic: Option<&Name>,
        provenance: Provenance<'_>,
    ) {
        self.emit_with(kind, node, topic, provenance, &[]);
    }

    pub fn emit_with(
        &mut self,
        kind: EventKind,
        node: &Name,
        topic: Option<&Name>,
        provenance: Provenance<'_>,
        details: Details<'_>,
    ) {
        self.observe(Observation::Event(Event {
            origin: provenance.origin,
            actor: Some(provenance.actor),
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

    /// For both directions.
    pub fn set_modes(&mut self, flow: Flow, mode: Mode) {
        self.request(Request::SetMode(flow, mode));
        self.request(Request::SetMode(flow.reversed(), mode));
    }

    /// Says once why a kind of call can't be judged.
    pub fn explain_doubt(&mut self, cause: &'static str) {
        if !self.explained.contains(&cause) {
            self.explained.push(cause);
            let notice = format!("{cause}: the guards are blind to forgeries that look the same");
            self.request(Request::Notice(notice));
        }
    }
}
