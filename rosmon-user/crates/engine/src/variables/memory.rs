//! What a slot keeps of its samples, and what can be said from that.

use std::time::Duration;

use rosmon_event::{Time, Value};
use rosmon_spec::{Measure, Scalar};
use serde::{Deserialize, Serialize};

use super::average::Average;
use super::frames::FrameTree;
use super::held::Held;
use super::integral::Integral;
use super::latest::{KeptColumn, Latest, Previous};
use super::reading::{Reading, Sample, Threshold};
use super::sliding::Sliding;
use super::statistics::Windowed;
use super::timers::{Age, Interval};
use super::window::Count;
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

/// A checkpoint depends on the order of the variants, so new ones come last.
#[derive(Clone, Serialize, Deserialize)]
pub enum Memory {
    Latest(Latest),
    Column(KeptColumn),
    Previous(Previous),
    Interval(Interval),
    Age(Age),
    Count(Count),
    Average(Average),
    Windowed(Box<Windowed>),
    Integral(Box<Integral>),
    Held(Held),
    Tree(FrameTree),
}

impl Memory {
    pub fn latest(default: Option<Scalar>, expires: Option<Duration>) -> Self {
        Self::Latest(Latest::new(default, expires))
    }

    pub fn column() -> Self {
        Self::Column(KeptColumn::default())
    }

    pub fn history(measure: &Measure) -> Self {
        match *measure {
            Measure::Previous(_) => Self::Previous(Previous::default()),
            Measure::Interval(_) => Self::Interval(Interval::default()),
            Measure::Age(_) => Self::Age(Age::default()),
            Measure::Count(_, length) => Self::Count(Count::new(length, false)),
            Measure::Rate(_, length) => Self::Count(Count::new(length, true)),
            Measure::Average(_, length) => Self::Average(Average(Sliding::new(length))),
            Measure::Over(statistic, _, length) => {
                Self::Windowed(Windowed::new(statistic, length).into())
            }
            Measure::Integral(_, length) => Self::Integral(Integral::new(length).into()),
            Measure::Held(..) => Self::Held(Held::default()),
        }
    }

    /// Gives one from a checkpoint the settings of the `compiled` one. False if it can't be its state at `now`.
    pub fn fit(&mut self, compiled: &Self, now: Time, index_limits: IndexLimits) -> bool {
        match (self, compiled) {
            (Self::Latest(latest), Self::Latest(compiled)) => latest.fit(compiled, index_limits),
            (Self::Column(kept), Self::Column(_)) => kept.is_sound(index_limits),
            (Self::Previous(previous), Self::Previous(_)) => previous.is_sound(index_limits),
            (Self::Interval(interval), Self::Interval(_)) => interval.is_sound(index_limits),
            (Self::Age(age), Self::Age(_)) => age.is_sound(now, index_limits),
            (Self::Count(count), Self::Count(compiled)) => count.fit(compiled, index_limits),
            (Self::Average(average), Self::Average(compiled)) => {
                average.0.fit(&compiled.0, index_limits)
            }
            (Self::Windowed(own), Self::Windowed(compiled)) => own.fit(compiled, index_limits),
            (Self::Integral(own), Self::Integral(compiled)) => {
                own.ended.fit(&compiled.ended, index_limits)
            }
            (Self::Held(held), Self::Held(_)) => held.is_sound(index_limits),
            (Self::Tree(tree), Self::Tree(_)) => tree.fit(index_limits),
            _ => false,
        }
    }

    /// Whether its reading changes with no event.
    pub fn is_clock_driven(&self) -> bool {
        match self {
            Self::Latest(latest) => latest.can_expire(),
            Self::Age(_) => true,
            _ => self.is_window(),
        }
    }

    /// Whether samples leave it as time passes.
    pub fn is_window(&self) -> bool {
        matches!(
            self,
            Self::Count(_) | Self::Average(_) | Self::Windowed(_) | Self::Integral(_)
        )
    }

    /// Of the arrays that it holds.
    pub fn elements(&self) -> usize {
        match self {
            Self::Column(kept) => kept.column.elements(),
            _ => 0,
        }
    }

    pub fn reads_time(&self) -> bool {
        self.is_clock_driven() || matches!(self, Self::Interval(_))
    }

    /// `is_new` is false for an event of a snapshot, which happened at some earlier time.
    pub fn take(&mut self, sample: Sample<'_>, now: Time, is_new: bool) {
        match (self, sample) {
            (Self::Latest(latest), _) => latest.take(sample, now),
            (Self::Column(kept), _) => kept.take(),
            (Self::Held(held), _) => held.take(sample),
            (Self::Tree(_), _) => {}
            // Its term has not begun to have values, so there is nothing to remember.
            (_, Err(Some(Cause::WarmingUp(_) | Cause::NoValueYet(_)))) => {}
            (Self::Previous(previous), _) => previous.take(sample),
            _ if !is_new => {}
            (Self::Interval(interval), _) => interval.take(sample, now),
            (Self::Age(age), _) => age.take(sample, now),
            (Self::Count(count), _) => count.take(sample, now),
            (Self::Average(average), _) => average.take(sample, now),
            (Self::Windowed(windowed), _) => windowed.take(sample, now),
            (Self::Integral(integral), _) => integral.take(sample, now),
        }
    }

    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Reading<'_> {
        let exact = match self {
            Self::Latest(latest) => latest.read(slot, now, is_in_gap),
            Self::Column(kept) => kept
                .get(slot)
                .map(|column| column.get(std::iter::empty()).unwrap_or(Value::Unknown(""))),
            Self::Previous(previous) => previous.read(slot),
            Self::Interval(interval) => interval.read(slot),
            Self::Age(age) => return age.read(now, is_in_gap),
            Self::Count(count) => return count.read(slot, now, is_in_gap),
            Self::Average(average) => average.read(slot, now, is_in_gap),
            Self::Windowed(windowed) => return windowed.read(slot, now, is_in_gap),
            Self::Integral(integral) => integral.read(slot, now, is_in_gap),
            Self::Held(held) => held.read(slot),
            Self::Tree(_) => Ok(Value::Unknown("")),
        };
        exact.map_or_else(Reading::Missing, Reading::Exact)
    }

    pub fn start(&mut self, now: Time) {
        match self {
            Self::Latest(_)
            | Self::Column(_)
            | Self::Previous(_)
            | Self::Held(_)
            | Self::Tree(_) => {}
            Self::Interval(interval) => *interval = Interval::default(),
            Self::Age(age) if age.is_timeless() => {}
            Self::Age(age) => age.start(now),
            Self::Count(count) => count.start(now),
            Self::Average(average) => average.0.start(now),
            Self::Windowed(windowed) => windowed.samples.start(now),
            Self::Integral(integral) => integral.start(now),
        }
    }

    /// Nothing is known of what came before `now`.
    pub fn start_unseen(&mut self, now: Time) {
        self.start(Time::MIN);
        self.forget();
        self.end_gap(now);
    }

    pub fn rewind(&mut self, now: Time) {
        match self {
            Self::Latest(latest) => latest.rewind(now),
            Self::Previous(previous) => *previous = Previous::default(),
            Self::Held(held) => *held = Held::default(),
            Self::Tree(tree) => tree.rewind(now),
            _ => self.start(now),
        }
    }

    pub fn slide(&mut self, now: Time) {
        match self {
            Self::Count(count) => count.slide(now),
            Self::Average(average) => average.0.slide(now),
            Self::Windowed(windowed) => windowed.samples.slide(now),
            Self::Integral(integral) => integral.ended.slide(now),
            _ => {}
        }
    }

    /// The value is gone, as if there had never been one. Its history stays.
    pub fn unset(&mut self) {
        match self {
            Self::Latest(latest) => latest.unset(),
            Self::Column(kept) => kept.unset(),
            _ => {}
        }
    }

    /// An event may have passed unseen.
    pub fn forget(&mut self) {
        match self {
            Self::Latest(latest) => latest.forget(),
            Self::Column(kept) => kept.forget(),
            Self::Previous(previous) => previous.forget(),
            Self::Interval(interval) => interval.forget(),
            Self::Held(held) => held.lose(Cause::Gap),
            Self::Tree(tree) => tree.doubt(Cause::Gap),
            Self::Age(_)
            | Self::Count(_)
            | Self::Average(_)
            | Self::Windowed(_)
            | Self::Integral(_) => {}
        }
    }

    pub fn end_gap(&mut self, now: Time) {
        match self {
            Self::Latest(latest) => latest.end_gap(now),
            Self::Column(_) | Self::Previous(_) | Self::Interval(_) | Self::Held(_) => {}
            _ => self.take(Err(Some(Cause::Gap)), now, true),
        }
    }

    /// The first time after `now` at which, with no event, its reading may
    /// cross the threshold or, without one, change at all.
    pub fn next_change(&self, now: Time, threshold: Option<&Threshold<'_>>) -> Option<Time> {
        let change = match self {
            Self::Latest(latest) => latest.expiry(),
            Self::Column(_)
            | Self::Previous(_)
            | Self::Interval(_)
            | Self::Held(_)
            | Self::Tree(_) => None,
            Self::Age(age) => age.next_change(now, threshold),
            Self::Count(count) => count.next_change(now, threshold),
            Self::Average(average) => average.next_change(now, threshold),
            Self::Windowed(windowed) => windowed.next_change(now, threshold),
            Self::Integral(integral) => integral.next_change(now, threshold),
        };
        change.filter(|&change| change > now)
    }

    /// Whether a time limit is reached at `now`, and passed an instant later.
    pub fn is_at_limit(&self, now: Time, threshold: Option<&Threshold<'_>>) -> bool {
        match self {
            Self::Latest(latest) => latest.expiry() == Some(now + Duration::from_nanos(1)),
            Self::Age(age) => threshold.is_some_and(|threshold| age.is_at_limit(now, threshold)),
            _ => false,
        }
    }
}
