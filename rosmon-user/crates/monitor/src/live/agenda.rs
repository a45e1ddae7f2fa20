//! What the loop learns of its consumer, which the decoder holds.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Calm, Observation, Observer, Time};
use rosmon_report::CaptureStats;

use crate::Consumer;

/// A consumer gets no more ticks for its patience than this allows.
const LEAST_PATIENCE: Duration = Duration::from_millis(1);

pub struct Agenda {
    pub ends_at: Cell<Time>,
    pub next_tick: Cell<Time>,
    /// For the consumer's next tick.
    pub stats: Cell<CaptureStats>,
    /// Each tick is to review which messages are calm, and to leave any change in `calm`.
    pub wants_calm: Cell<bool>,
    pub calm: Cell<Option<Arc<Calm>>>,
}

impl Default for Agenda {
    fn default() -> Self {
        Self {
            ends_at: Cell::new(Time::MAX),
            next_tick: Cell::new(Time::MAX),
            stats: Cell::default(),
            wants_calm: Cell::default(),
            calm: Cell::default(),
        }
    }
}

/// Passes observations on, and keeps the agenda by them.
pub struct Secretary<'a, C> {
    pub consumer: &'a mut C,
    pub duration: Option<Duration>,
    pub agenda: &'a Agenda,
}

impl<C: Consumer> Secretary<'_, C> {
    #[inline(never)]
    fn tick(&mut self, time: Time) {
        let (consumer, agenda) = (&mut *self.consumer, self.agenda);
        consumer.note_losses(agenda.stats.get());
        consumer.observe(Observation::Tick(time));
        if consumer.output_closed() {
            agenda.ends_at.set(time);
        }
        let mut patience = consumer.patience();
        if agenda.wants_calm.get() {
            let review = consumer.review_calm();
            let earlier = agenda.calm.take().filter(|_| review.holds_for.is_some());
            agenda.calm.set(review.change.or(earlier));
            patience = patience.min(review.holds_for.unwrap_or(Duration::MAX));
        }
        agenda.next_tick.set(time + patience.max(LEAST_PATIENCE));
    }
}

impl<C: Consumer> Observer for Secretary<'_, C> {
    #[inline]
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Tick(time) => return self.tick(time),
            Observation::Ready(time) if let Some(duration) = self.duration => {
                self.agenda.ends_at.set(time + duration);
            }
            _ => {}
        }
        self.consumer.observe(observation);
    }
}
