//! The time by which properties are judged: the source's own, or ROS's from /clock.

use serde::{Deserialize, Serialize};

use crate::event::{
    Demand, Event, EventKind, FieldId, FieldPath, Glob, Name, PathStep, Scope, Time, Value,
    WantedField,
};

const TOPIC: &str = "/clock";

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
pub enum Motion {
    To(Time),
    /// To a time that has nothing to do with the last, so timed state starts over.
    Jump(Time),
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
                topic: Glob::new(TOPIC),
                path: FieldPath(vec![PathStep::Field("clock".to_owned())]),
                needs_latched_value: false,
            });
            FieldId(demand.fields.len() - 1)
        });
        let is_simulated = choice == ClockChoice::Ros;
        Self {
            choice,
            topic: Name::new(TOPIC),
            field,
            is_simulated,
            simulated: None,
            offset: 0,
            has_jumped: false,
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
        }
    }

    pub fn set_offset(&mut self, nanos: i64) {
        self.offset = nanos;
        self.has_jumped |= !self.is_simulated;
    }

    pub fn is_ros(&self) -> bool {
        self.is_simulated
    }

    /// Simulated time is in use, yet has never been told.
    pub fn is_missing(&self) -> bool {
        self.is_simulated && self.simulated.is_none()
    }

    /// Whether a gap in this scope hides the time itself.
    pub fn is_hidden_by(&self, scope: &Scope) -> bool {
        self.is_simulated
            && matches!(scope, Scope::Publisher { topic, .. } | Scope::Topic(topic) if *topic == self.topic)
    }

    /// For something that the source stamped `time`.
    #[inline]
    pub fn read(&mut self, time: Time, event: Option<&Event<'_>>) -> Motion {
        let time = if self.is_simulated {
            if let Some(told) = event.and_then(|event| self.told_by(event)) {
                self.has_jumped |= self
                    .simulated
                    .replace(told)
                    .is_none_or(|before| told < before);
            }
            self.simulated.unwrap_or_default()
        } else {
            Time::from_nanos(time.as_nanos().saturating_add(self.offset))
        };
        if std::mem::take(&mut self.has_jumped) {
            Motion::Jump(time)
        } else {
            Motion::To(time)
        }
    }

    #[inline(never)]
    fn told_by(&self, event: &Event<'_>) -> Option<Time> {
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
