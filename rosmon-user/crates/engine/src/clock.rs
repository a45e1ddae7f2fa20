//! The time by which properties are judged: the source's own, or ROS's from /clock.

use std::time::Duration;

use rosmon_event::{
    CLOCK_TOPIC, Demand, Event, EventKind, FieldId, FieldPath, Glob, Name, PathStep, Scope, Time,
    Value, WantedField,
};
use serde::{Deserialize, Serialize};

/// A step back of no more than this comes from a second source or a late copy, and is passed over.
const JITTER: Duration = Duration::from_millis(100);
/// /clock has stopped once it has stood for three of its periods, within these bounds.
const STALL_TIMEOUT: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];
/// A gap outlasts its last lost packet by more than this.
const FRESH: Duration = Duration::from_millis(500);
/// On a live graph, a longer step that is also a hundred times the last is another bag's time.
const LONGEST_STEP: Duration = Duration::from_secs(5);
/// So is a longer step from zero, which in ROS means that the time is not known yet.
const LONGEST_FIRST_STEP: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum ClockChoice {
    /// /clock while the graph has `/use_sim_time` set.
    #[default]
    AsTheGraph,
    Wall,
    Ros,
}

/// How the time has moved.
#[derive(Clone, Copy)]
pub enum TimeChange {
    To(Time),
    /// To a time that has nothing to do with the last, so timed state starts over.
    Jump(Time),
}

/// Why simulated time stands still.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    NeverHeard,
    Stopped,
}

impl Stall {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NeverHeard => {
                "time is simulated, but no message was seen on /clock; \
                 start the simulator, unset /use_sim_time or give --clock wall"
            }
            Self::Stopped => "time is simulated, and /clock has stopped",
        }
    }
}

pub struct Clock {
    choice: ClockChoice,
    topic: Name,
    /// `None` where no property depends on time, and /clock is not watched.
    field: Option<FieldId>,
    is_simulated: bool,
    simulated: Option<Time>,
    /// How far Unix time is ahead of the source's.
    offset: i64,
    has_jumped: bool,
    pub is_live: bool,
    pub progress: ClockProgress,
}

/// How /clock has been running.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ClockProgress {
    /// The publisher that is followed.
    node: Option<Name>,
    /// When it last moved, or was first waited for, by the source's time.
    moved_at: Option<Time>,
    /// Between its last two moves, by the source's time and by its own.
    period: Duration,
    step: Duration,
    /// Its latest messages may have been lost, so what is stamped since then is stamped too early.
    is_stale: bool,
}

impl ClockProgress {
    fn is_overdue(&self, time: Time) -> bool {
        let [shortest, longest] = STALL_TIMEOUT;
        let timeout = self.period.saturating_mul(3).clamp(shortest, longest);
        self.moved_at.is_some_and(|it| time.since(it) > timeout)
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedClock {
    is_simulated: bool,
    simulated: Option<Time>,
    offset: i64,
    has_jumped: bool,
}

impl Clock {
    /// Adds /clock to the demand if it may be needed.
    pub fn new(choice: ClockChoice, is_time_read: bool, demand: &mut Demand) -> Self {
        let is_needed =
            choice == ClockChoice::Ros || (choice == ClockChoice::AsTheGraph && is_time_read);
        let field = is_needed.then(|| {
            demand.fields.push(WantedField {
                kind: EventKind::Send,
                topic: Glob::new(CLOCK_TOPIC),
                path: FieldPath(vec![PathStep::Field("clock".to_owned())]),
                needs_latched_value: false,
            });
            FieldId(demand.fields.len() - 1)
        });
        let is_simulated = choice == ClockChoice::Ros;
        Self {
            choice,
            topic: Name::new(CLOCK_TOPIC),
            field,
            is_simulated,
            simulated: None,
            offset: 0,
            has_jumped: false,
            is_live: false,
            progress: ClockProgress::default(),
        }
    }

    pub fn save(&self) -> SavedClock {
        SavedClock {
            is_simulated: self.is_simulated,
            simulated: self.simulated,
            offset: self.offset,
            has_jumped: self.has_jumped,
        }
    }

    pub fn resume(&mut self, saved: SavedClock) {
        self.graph_simulates(saved.is_simulated);
        (self.simulated, self.offset) = (saved.simulated, saved.offset);
        // They differ where only a handler read the time, and it no longer does.
        self.has_jumped = saved.has_jumped || self.is_simulated != saved.is_simulated;
    }

    pub fn graph_simulates(&mut self, is_simulated: bool) {
        if self.choice == ClockChoice::AsTheGraph
            && self.field.is_some()
            && self.is_simulated != is_simulated
        {
            (self.is_simulated, self.simulated, self.has_jumped) = (is_simulated, None, true);
            self.progress = ClockProgress::default();
        }
    }

    pub fn set_offset(&mut self, nanos: i64) {
        self.has_jumped |= !self.is_simulated && self.offset != nanos;
        self.offset = nanos;
    }

    /// Whether /clock is watched.
    pub fn is_needed(&self) -> bool {
        self.field.is_some()
    }

    pub fn is_moved_by(&self, event: &Event<'_>) -> bool {
        self.is_simulated && event.topic == Some(&self.topic)
    }

    pub fn is_simulated(&self) -> bool {
        self.is_simulated
    }

    /// Whether its next reading is just the source's time.
    pub fn is_the_sources(&self) -> bool {
        !self.is_simulated && !self.has_jumped && self.offset == 0
    }

    /// Simulated time is in use, but no message has come on /clock.
    pub fn is_missing(&self) -> bool {
        self.is_simulated && self.simulated.is_none()
    }

    /// Why time has stood still for too long, when the source has come to `time`.
    pub fn stall(&self, time: Time) -> Option<Stall> {
        (self.is_simulated && self.progress.is_overdue(time)).then_some(match self.simulated {
            None => Stall::NeverHeard,
            Some(_) => Stall::Stopped,
        })
    }

    /// Messages on /clock may have been lost until about `time`.
    pub fn note_loss(&mut self, time: Time) {
        self.progress.is_stale |= self
            .progress
            .moved_at
            .is_some_and(|it| time.since(it) > FRESH);
    }

    /// Whether a gap in this scope hides the time itself.
    pub fn is_hidden_by(&self, scope: &Scope) -> bool {
        self.is_simulated
            && matches!(scope, Scope::Publisher { topic, .. } | Scope::Topic(topic) if *topic == self.topic)
    }

    /// For something that the source stamped `time`.
    #[inline]
    pub fn read(&mut self, time: Time, event: Option<&Event<'_>>) -> TimeChange {
        let time = if self.is_simulated {
            self.listen(time, event);
            self.simulated.unwrap_or_default()
        } else {
            Time::from_nanos(time.as_nanos().saturating_add(self.offset))
        };
        if std::mem::take(&mut self.has_jumped) {
            TimeChange::Jump(time)
        } else {
            TimeChange::To(time)
        }
    }

    #[inline(never)]
    fn listen(&mut self, time: Time, event: Option<&Event<'_>>) {
        let moved_at = *self.progress.moved_at.get_or_insert(time);
        let Some((received, node)) = event.and_then(|it| Some((self.time_in(it)?, it.node))) else {
            return;
        };
        let is_second_source =
            node != self.progress.node.as_ref() && !self.progress.is_overdue(time);
        let mut step = Duration::ZERO;
        match self.simulated {
            None => self.has_jumped = true,
            Some(_) if is_second_source && self.progress.node.is_some() => return,
            Some(before) if received <= before && before.since(received) <= JITTER => return,
            Some(before) => {
                step = received.since(before);
                let is_leap = before == Time::default() && step > LONGEST_FIRST_STEP
                    || self.is_live
                        && step > LONGEST_STEP.max(self.progress.step.saturating_mul(100));
                self.has_jumped |= received < before || is_leap || self.progress.is_stale;
            }
        }
        self.simulated = Some(received);
        self.progress = ClockProgress {
            node: node.cloned(),
            moved_at: Some(time),
            period: time.since(moved_at),
            step,
            is_stale: false,
        };
    }

    fn time_in(&self, event: &Event<'_>) -> Option<Time> {
        let is_tick = event.kind == EventKind::Send && event.topic == Some(&self.topic);
        match event.message.filter(|_| is_tick)?.field(self.field?) {
            Value::Nanos(nanos) => Some(Time::from_nanos(nanos)),
            Value::Int(seconds) => seconds.to_string().parse().ok(),
            Value::Float(seconds) => seconds.to_string().parse().ok(),
            Value::Float32(seconds) => f64::from(seconds).to_string().parse().ok(),
            _ => None,
        }
    }
}
