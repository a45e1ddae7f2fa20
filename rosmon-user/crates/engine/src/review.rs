//! What is looked at now and then by the source's own time, which runs even if /clock does not.

use std::time::Duration;

use rosmon_event::{Event, EventKind, Time};
use serde::{Deserialize, Serialize};

use super::Engine;
use super::clock::Stall;
use super::property::RunningProperty;
use super::variables::Slot;

const PERIOD: Duration = Duration::from_millis(500);
/// A shortfall is told once two looks in a row have found it.
const COVERAGE_PERIOD: Duration = Duration::from_millis(1500);
/// How long a stream that starts after the attach may take from its topic's appearing to its first message.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
/// Jumps of the clock are one blind spell until they have stayed away this long.
const JUMP_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
pub struct Review {
    /// The latest time that the source has told.
    pub reached: Time,
    pub next: Time,
    next_coverage: Time,
    /// For each awaited stream whose topic has appeared, when its silence begins to count.
    startups: Vec<(Slot, Time)>,
    /// Properties have been told that the clock stands still.
    is_stalled: bool,
    /// Before the latest jump.
    pub was_simulated: bool,
    /// Where simulated time last jumped to, after it had run.
    jumped_to: Option<Time>,
    /// While jumps blind a property, when they are taken to have ended.
    jumps_end: Option<Time>,
}

impl Default for Review {
    fn default() -> Self {
        Self {
            reached: Time::MIN,
            next: Time::MAX,
            next_coverage: Time::MAX,
            startups: Vec::new(),
            is_stalled: false,
            was_simulated: false,
            jumped_to: None,
            jumps_end: None,
        }
    }
}

impl Engine {
    /// Until the attach shows a publisher, each stream is taken to be still starting.
    pub(super) fn await_streams(&mut self) {
        let silences = self.properties.iter().flat_map(RunningProperty::silences);
        self.shared.variables.await_streams(silences);
    }

    /// A stream that had a publisher at the attach is under way, so its silence counts at once.
    pub(super) fn note_publisher(&mut self, event: &Event<'_>) {
        if let (EventKind::Publish, Some(topic)) = (event.kind, event.topic) {
            let variables = &mut self.shared.variables;
            variables.stop_awaiting(|_, held| held.subjects().any(|it| it.name.matches(topic)));
        }
    }

    pub(super) fn start_reviews(&mut self) {
        self.review.next = self.review.reached + PERIOD;
        self.review.next_coverage = self.review.reached + COVERAGE_PERIOD;
    }

    #[inline(never)]
    pub(super) fn review(&mut self) {
        let time = self.review.reached;
        if self.review.jumps_end.take_if(|end| *end <= time).is_some() {
            self.for_each_property(RunningProperty::end_jumps);
        }
        if self.shared.is_live && !self.shared.is_attaching {
            self.note_stall(self.clock.stall(time));
            self.review_startups(time);
        }
        if time >= self.review.next_coverage {
            self.review.next_coverage = time + COVERAGE_PERIOD;
            self.shared.presence.suggest();
            self.for_each_property(RunningProperty::review_coverage);
        }
        self.review.next = match self.shared.is_live {
            true => time + PERIOD,
            false => self.review.jumps_end.unwrap_or(Time::MAX),
        };
    }

    fn review_startups(&mut self, time: Time) {
        let (variables, startups) = (&mut self.shared.variables, &mut self.review.startups);
        startups.retain(|(slot, _)| variables.is_awaited(*slot));
        let presence = &self.shared.presence;
        let has_ended = variables.stop_awaiting(|slot, held| {
            match startups.iter().find(|(own, _)| *own == slot) {
                Some((_, end)) => return *end <= time,
                None if held.subjects().all(|need| presence.has(&need)) => {
                    startups.push((slot, time + STARTUP_TIMEOUT));
                }
                None => {}
            }
            false
        });
        if has_ended {
            self.for_each_property(RunningProperty::judge_afresh);
        }
    }

    pub(super) fn note_stall(&mut self, stall: Option<Stall>) {
        if let Some(stall) = stall.filter(|_| !self.review.is_stalled) {
            (self.review.is_stalled, self.shared.lacks_time) = (true, true);
            self.for_each_property(|property, shared| property.note_stall(stall, shared));
        }
    }

    /// The clock has just been read.
    pub(super) fn check_time_runs(&mut self) {
        let is_stalled = self.review.is_stalled && self.clock.stall(self.review.reached).is_some();
        self.shared.lacks_time = is_stalled || self.clock.is_missing();
        if !is_stalled && std::mem::take(&mut self.review.is_stalled) {
            let missed = !self.clock.is_simulated();
            self.for_each_property(|property, shared| property.end_stall(missed, shared));
        }
    }

    /// Starts timed state over. Whatever that drops can no longer be vouched for.
    pub(super) fn jump(&mut self, now: Time) {
        let (was, is) = (self.review.was_simulated, self.clock.is_simulated());
        // A step of the wall clock comes with a gap. The first /clock message cuts no silence short.
        let is_beginning = is && self.shared.lacks_time && !self.review.is_stalled;
        let is_loss = (was || is) && !self.shared.is_attaching;
        let earlier = self.review.jumped_to.take().filter(|_| !is_beginning);
        self.review.jumped_to = (is_loss && was && is && !is_beginning).then_some(now);
        let properties = self.properties.iter();
        let losing: Vec<_> = properties
            .map(|it| is_loss && it.is_timing(earlier, &self.shared))
            .collect();
        self.shared.now = now;
        self.shared.variables.rewind(now);
        for (property, _) in self.properties.iter_mut().zip(losing).filter(|it| it.1) {
            property.note_jump(&mut self.shared);
            let end = self.review.reached + JUMP_WINDOW;
            (self.review.jumps_end, self.review.next) = (Some(end), self.review.next.min(end));
        }
        self.for_each_property(RunningProperty::rewind);
    }
}

impl Review {
    pub fn is_sound(&self, slots: usize) -> bool {
        self.startups.iter().all(|(slot, _)| slot.index() < slots)
    }
}
