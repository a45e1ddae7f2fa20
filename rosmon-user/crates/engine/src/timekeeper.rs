//! Moves the properties on in time, and tells them when the clock stalls or jumps.
//!
//! Some checks are periodic. They go by the source's own time, which runs even if /clock does not.

use std::time::Duration;

use rosmon_event::{Event, Time};
use serde::{Deserialize, Serialize};

use crate::clock::{Clock, Stall, TimeChange};
use crate::properties::Properties;
use crate::property::RunningProperty;
use crate::shared::{ClockFault, Shared};
use crate::slot::Slot;

const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// A shortfall is reported once two reviews in a row have found it.
const COVERAGE_PERIOD: Duration = Duration::from_millis(1500);
/// How long a stream that starts after the attach may take from its topic's appearing to its first message.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
/// Jumps of the clock are one blind spell until they have stayed away this long.
const JUMP_WINDOW: Duration = Duration::from_secs(5);

pub struct Timekeeper {
    pub clock: Clock,
    pub has_started: bool,
    pub review: Review,
}

/// The state of the periodic checks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Review {
    /// The latest time of the source.
    pub reached: Time,
    next: Time,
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

impl Review {
    pub fn is_sound(&self, slots: usize) -> bool {
        self.startups.iter().all(|(slot, _)| slot.index() < slots)
    }
}

fn end_jumps(property: &mut RunningProperty, shared: &mut Shared) {
    property.end_clock_fault(ClockFault::Jumps, true, shared);
}

/// Silences are measured from now.
pub fn start_silences(properties: &mut Properties, shared: &mut Shared) {
    shared.variables.start(shared.now);
    properties.for_each(shared, &mut RunningProperty::restart_timer);
}

impl Timekeeper {
    pub fn new(clock: Clock) -> Self {
        let review = Review {
            reached: Time::MIN,
            next: Time::MAX,
            next_coverage: Time::MAX,
            startups: Vec::new(),
            is_stalled: false,
            was_simulated: false,
            jumped_to: None,
            jumps_end: None,
        };
        Self {
            clock,
            has_started: false,
            review,
        }
    }

    /// Takes up the time of another engine. A stall is found again at the next review.
    pub fn inherit(&mut self, other: &Self) {
        self.clock.resume(other.clock.save());
        (self.clock.is_live, self.clock.progress) =
            (other.clock.is_live, other.clock.progress.clone());
        self.has_started = other.has_started;
        self.review = Review {
            startups: Vec::new(),
            is_stalled: false,
            ..other.review.clone()
        };
    }

    /// By the source's time.
    pub fn next_review(&self) -> Time {
        self.review.next
    }

    /// Moves time on to where the source has come.
    #[inline]
    pub fn advance(
        &mut self,
        time: Time,
        event: Option<&Event<'_>>,
        properties: &mut Properties,
        shared: &mut Shared,
    ) {
        self.review.reached = time;
        let is_plain = self.has_started && !shared.lacks_time;
        let change = self.clock.read(time, event);
        if properties.are_polled()
            && is_plain
            && let (TimeChange::To(now), Some(event)) = (&change, event)
        {
            properties.poll_before(event, *now, shared);
        }
        match change {
            TimeChange::To(now) if is_plain && now <= properties.next_deadline() => {
                shared.set_time(now)
            }
            change => self.follow(change, properties, shared),
        }
        if time >= self.review.next {
            self.run_review(properties, shared);
        }
    }

    /// The first of these times, up to which nothing is due and no clock needs a look.
    pub fn uneventful<'a>(
        &self,
        times: &'a [Time],
        properties: &Properties,
        shared: &Shared,
    ) -> &'a [Time] {
        let is_plain = self.has_started && !shared.lacks_time && self.clock.is_the_sources();
        let end = properties.next_deadline().min(self.review.next);
        &times[..times.partition_point(|it| is_plain && *it < end)]
    }

    pub fn start_reviews(&mut self) {
        self.review.next = self.review.reached + REVIEW_PERIOD;
        self.review.next_coverage = self.review.reached + COVERAGE_PERIOD;
    }

    /// The input has ended.
    pub fn finish(&mut self, properties: &mut Properties, shared: &mut Shared) {
        let never_heard = self.clock.is_missing().then_some(Stall::NeverHeard);
        let stall = never_heard.or(self.clock.stall(self.review.reached));
        self.note_stall(stall, properties, shared);
        properties.for_each(shared, &mut end_jumps);
    }

    #[inline(never)]
    fn follow(&mut self, change: TimeChange, properties: &mut Properties, shared: &mut Shared) {
        match change {
            TimeChange::To(now) | TimeChange::Jump(now) if !self.has_started => {
                (self.has_started, shared.now) = (true, now);
                start_silences(properties, shared);
            }
            TimeChange::To(now) => {
                self.check_time_runs(properties, shared);
                return properties.pass_deadlines_before(now, shared);
            }
            TimeChange::Jump(now) => self.jump(now, properties, shared),
        }
        self.review.was_simulated = self.clock.is_simulated();
        self.check_time_runs(properties, shared);
    }

    #[inline(never)]
    fn run_review(&mut self, properties: &mut Properties, shared: &mut Shared) {
        let time = self.review.reached;
        if self.review.jumps_end.take_if(|end| *end <= time).is_some() {
            properties.for_each(shared, &mut end_jumps);
        }
        if shared.is_live && !shared.is_attaching {
            self.note_stall(self.clock.stall(time), properties, shared);
            if self.end_overdue_startups(shared) {
                properties.for_each(shared, &mut RunningProperty::judge_afresh);
            }
        }
        if time >= self.review.next_coverage {
            self.review.next_coverage = time + COVERAGE_PERIOD;
            shared.seen_names.suggest();
            properties.for_each(shared, &mut RunningProperty::review_coverage);
        }
        self.review.next = match shared.is_live {
            true => time + REVIEW_PERIOD,
            false => self.review.jumps_end.unwrap_or(Time::MAX),
        };
    }

    /// Returns whether the silence of a stream has begun to count.
    fn end_overdue_startups(&mut self, shared: &mut Shared) -> bool {
        let (time, startups) = (self.review.reached, &mut self.review.startups);
        let (variables, seen_names) = (&mut shared.variables, &shared.seen_names);
        startups.retain(|(slot, _)| variables.is_awaited(*slot));
        variables.stop_awaiting(|slot, variable| {
            match startups.iter().find(|(own, _)| *own == slot) {
                Some((_, end)) => return *end <= time,
                None if variable.subjects().all(|need| seen_names.has(&need)) => {
                    startups.push((slot, time + STARTUP_TIMEOUT));
                }
                None => {}
            }
            false
        })
    }

    fn note_stall(
        &mut self,
        stall: Option<Stall>,
        properties: &mut Properties,
        shared: &mut Shared,
    ) {
        if let Some(stall) = stall.filter(|_| !self.review.is_stalled) {
            (self.review.is_stalled, shared.lacks_time) = (true, true);
            properties.for_each(shared, &mut |property, shared| {
                property.note_clock_fault(ClockFault::Stall, stall.reason(), shared)
            });
        }
    }

    /// The clock has just been read.
    fn check_time_runs(&mut self, properties: &mut Properties, shared: &mut Shared) {
        let is_stalled = self.review.is_stalled && self.clock.stall(self.review.reached).is_some();
        shared.lacks_time = is_stalled || self.clock.is_missing();
        if !is_stalled && std::mem::take(&mut self.review.is_stalled) {
            // If the clock was given up, its standstill was no pause.
            let missed = !self.clock.is_simulated();
            properties.for_each(shared, &mut |property, shared| {
                property.end_clock_fault(ClockFault::Stall, missed, shared)
            });
        }
    }

    /// Starts timed state over. A property that loses a deadline or a silence by that goes blind.
    fn jump(&mut self, now: Time, properties: &mut Properties, shared: &mut Shared) {
        let review = &mut self.review;
        let (was, is) = (review.was_simulated, self.clock.is_simulated());
        // A step of the wall clock comes with a gap. The first /clock message cuts no silence short.
        let is_beginning = is && shared.lacks_time && !review.is_stalled;
        let is_loss = (was || is) && !shared.is_attaching;
        let earlier = review.jumped_to.take().filter(|_| !is_beginning);
        review.jumped_to = (is_loss && was && is && !is_beginning).then_some(now);
        let is_losing = |it: &RunningProperty| is_loss && it.is_timing(earlier, &shared.variables);
        let losing: Vec<_> = properties.iter().map(is_losing).collect();
        if losing.contains(&true) {
            let end = review.reached + JUMP_WINDOW;
            (review.jumps_end, review.next) = (Some(end), review.next.min(end));
        }
        let before = std::mem::replace(&mut shared.now, now);
        shared.variables.rewind(now);
        let mut losing = losing.into_iter();
        properties.for_each(shared, &mut |property, shared| {
            if losing.next() == Some(true) {
                let reason = "the clock jumped while a deadline or a silence was being timed";
                property.note_clock_fault(ClockFault::Jumps, reason, shared);
            }
            property.rewind(before, shared);
        });
    }
}
