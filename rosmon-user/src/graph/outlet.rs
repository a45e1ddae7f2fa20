//! Where the graph's events, gaps and requests leave it.

use std::collections::VecDeque;

use super::Request;
use crate::event::{
    Event, EventKind, Gap, GapId, Name, Observation, Observer, Origin, Scope, Time,
};

pub struct Outlet<'o> {
    pub now: Time,
    /// Until then the attach is under way, and a message may go by unclaimed.
    pub is_ready: bool,
    pub requests: VecDeque<Request>,
    observer: &'o mut dyn Observer,
    gaps_opened: u64,
}

impl<'o> Outlet<'o> {
    pub fn new(now: Time, observer: &'o mut dyn Observer) -> Self {
        Self {
            now,
            is_ready: false,
            requests: VecDeque::new(),
            observer,
            gaps_opened: 0,
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        self.observer.observe(observation);
    }

    pub fn announce(&mut self, kind: EventKind, node: &Name, topic: Option<&Name>, origin: Origin) {
        self.observe(Observation::Event(Event {
            origin,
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
        self.gaps_opened += 1;
        let gap = Gap {
            id: GapId(self.gaps_opened),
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
