//! Where the graph's events, gaps and requests leave it.

use std::collections::VecDeque;
use std::sync::Arc;

use rosmon_event::{
    Actor, Calm, Demand, Event, EventKind, Gap, GapId, GapIds, Issuer, Name, NameSet, Observation,
    Observer, Origin, Scope, Time, Value,
};

use super::requests::Request;

/// Further ones are left out, since strangers can cause them.
const MAX_NOTICES: usize = 256;

pub fn text(text: &str) -> Value<'_> {
    Value::Text(text.as_bytes())
}

pub struct Emitter<'o> {
    pub now: Time,
    /// Nothing is due before this.
    pub next_review: Time,
    pub demand: Arc<Demand>,
    /// Which of the wanted messages can wait.
    pub calm: Option<Arc<Calm>>,
    /// What is emitted now goes only to the properties that are about to start.
    pub is_for_newcomers: bool,
    pub requests: VecDeque<Request>,
    observer: Box<dyn Observer + 'o>,
    gap_ids: GapIds,
    notices: NameSet<String>,
}

impl<'o> Emitter<'o> {
    pub fn new(demand: Demand, now: Time, observer: impl Observer + 'o) -> Self {
        Self {
            now,
            next_review: Time::MAX,
            demand: Arc::new(demand),
            calm: None,
            is_for_newcomers: false,
            requests: VecDeque::new(),
            observer: Box::new(observer),
            gap_ids: GapIds::new(Issuer::Ros2),
            notices: NameSet::default(),
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        match self.is_for_newcomers {
            true => (self.observer).observe(Observation::ForNewcomers(&observation)),
            false => self.observer.observe(observation),
        }
    }

    /// An event of this moment, to be completed and emitted.
    pub fn event<'a>(
        &self,
        kind: EventKind,
        (node, actor): (&'a Name, &'a Actor),
        subject: Option<&'a Name>,
        origin: Origin,
    ) -> Event<'a> {
        Event {
            origin,
            actor: Some(actor),
            ..Event::new(self.now, kind, node, subject)
        }
    }

    pub fn emit(&mut self, event: Event<'_>) {
        self.observe(Observation::Event(event));
    }

    pub fn review_at(&mut self, time: Time) {
        self.next_review = self.next_review.min(time.max(self.now));
    }

    pub fn review_soon(&mut self) {
        self.next_review = self.now;
    }

    pub fn open_gap(&mut self, scope: Scope, reason: String, is_quiet: bool) -> GapId {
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
        let time = self.now;
        self.observe(Observation::GapClosed { time, id, missed });
    }

    /// A gap that is over as soon as it is known.
    pub fn report_missed(&mut self, scope: Scope, reason: String) {
        let id = self.open_gap(scope, reason, false);
        self.close_gap(id, true);
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push_back(request);
    }

    /// Says each thing once, and tells whether it is new.
    pub fn notify(&mut self, notice: String) -> bool {
        let is_new = !self.notices.contains(&notice);
        if is_new && self.notices.len() < MAX_NOTICES {
            self.notices.insert(notice.clone());
            self.request(Request::Notice(notice));
        }
        is_new
    }
}
