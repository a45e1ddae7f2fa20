//! Memories of the last sample or two.

use std::mem;
use std::time::Duration;

use rosmon_event::{Column, Time, Value};
use rosmon_spec::Scalar;
use serde::{Deserialize, Serialize};

use super::reading::Sample;
use crate::index_limits::IndexLimits;
use crate::slot::Slot;
use crate::truth::Cause;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum State {
    #[default]
    Empty,
    Known,
    Missing(Cause),
}

impl State {
    fn is_sound(self, index_limits: IndexLimits) -> bool {
        !matches!(self, Self::Missing(cause) if !index_limits.has(cause))
    }
}

/// A sample that outlives its event.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    state: State,
    /// Stale unless it is known; kept so that a string's buffer is reused.
    value: Scalar,
}

impl Default for Kept {
    fn default() -> Self {
        Self {
            state: State::Empty,
            value: Scalar::Bool(false),
        }
    }
}

impl Kept {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        self.state.is_sound(index_limits)
    }

    pub fn is_empty(&self) -> bool {
        self.state == State::Empty
    }

    pub fn take(&mut self, sample: Sample<'_>) {
        self.state = match sample.or_else(|cause| cause.map_or(Ok(Value::Float(f64::NAN)), Err)) {
            Ok(value) => self
                .value
                .set(value)
                .map_or(State::Empty, |()| State::Known),
            Err(cause) => State::Missing(cause),
        };
    }

    pub fn get(&self, if_empty: Cause) -> Result<Value<'_>, Cause> {
        match self.state {
            State::Empty => Err(if_empty),
            State::Known => Ok(self.value.as_value()),
            State::Missing(cause) => Err(cause),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Latest {
    kept: Kept,
    #[serde(skip)]
    default: Option<Scalar>,
    #[serde(skip)]
    expires: Option<Duration>,
    /// The latest time at which it may have been updated.
    updated: Option<Time>,
}

impl Latest {
    pub fn new(default: Option<Scalar>, expires: Option<Duration>) -> Self {
        Self {
            kept: Kept::default(),
            default,
            expires,
            updated: None,
        }
    }

    pub fn fit(&mut self, compiled: &Self, index_limits: IndexLimits) -> bool {
        (self.default, self.expires) = (compiled.default.clone(), compiled.expires);
        self.kept.state.is_sound(index_limits)
    }

    pub fn take(&mut self, sample: Sample<'_>, now: Time) {
        let has_not_begun = matches!(
            sample,
            Err(Some(Cause::WarmingUp(_) | Cause::NoValueYet(_)))
        );
        if !(has_not_begun && self.default.is_some()) {
            self.kept.take(sample);
            self.updated = Some(now);
        }
    }

    /// False, with nothing changed, if the value is unknown.
    #[inline]
    pub fn set(&mut self, value: Value<'_>, now: Time) -> bool {
        let is_known = self.kept.value.set(value).is_ok();
        if is_known {
            (self.kept.state, self.updated) = (State::Known, Some(now));
        }
        is_known
    }

    /// Its value, if that is known and can't expire.
    #[inline]
    pub fn lasting(&self) -> Option<&Scalar> {
        (matches!(self.kept.state, State::Known) && self.expires.is_none())
            .then_some(&self.kept.value)
    }

    #[inline]
    pub fn read(&self, slot: Slot, now: Time, is_in_gap: bool) -> Result<Value<'_>, Cause> {
        let default = |otherwise| self.default.as_ref().map(Scalar::as_value).ok_or(otherwise);
        match self.kept.state {
            State::Empty => default(Cause::NoValueYet(slot)),
            _ if !is_in_gap && self.expiry().is_some_and(|expiry| expiry <= now) => {
                default(Cause::Expired(slot))
            }
            _ => self.kept.get(Cause::NoValueYet(slot)),
        }
    }

    pub fn is_set(&self) -> bool {
        self.kept.state != State::Empty
    }

    pub fn has_default(&self) -> bool {
        self.default.is_some()
    }

    pub fn can_expire(&self) -> bool {
        self.expires.is_some()
    }

    /// The first instant at which it is too old.
    pub fn expiry(&self) -> Option<Time> {
        Some(self.updated? + self.expires? + Duration::from_nanos(1))
    }

    pub fn forget(&mut self) {
        self.kept.state = State::Missing(Cause::Gap);
    }

    pub fn unset(&mut self) {
        (self.kept.state, self.updated) = (State::Empty, None);
    }

    /// Until it has a value or is released, not even its default is known to hold.
    pub fn withhold(&mut self, slot: Slot) {
        self.kept.state = State::Missing(Cause::WarmingUp(slot));
    }

    /// Returns whether it was still withheld.
    pub fn release(&mut self, slot: Slot) -> bool {
        let is_withheld = self.kept.state == State::Missing(Cause::WarmingUp(slot));
        if is_withheld {
            self.unset();
        }
        is_withheld
    }

    pub fn end_gap(&mut self, now: Time) {
        self.updated = Some(now);
    }

    pub fn rewind(&mut self, now: Time) {
        self.updated = self.updated.map(|_| now);
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Previous {
    latest: Kept,
    before: Kept,
}

impl Previous {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        self.latest.state.is_sound(index_limits) && self.before.state.is_sound(index_limits)
    }

    pub fn take(&mut self, sample: Sample<'_>) {
        mem::swap(&mut self.latest, &mut self.before);
        self.latest.take(sample);
    }

    pub fn read(&self, slot: Slot) -> Result<Value<'_>, Cause> {
        match (self.before.state, self.latest.state) {
            // A wrong field is to be reported at once.
            (State::Empty, State::Missing(cause)) => Err(cause),
            _ => self.before.get(Cause::WarmingUp(slot)),
        }
    }

    pub fn forget(&mut self) {
        self.latest.state = State::Missing(Cause::Gap);
        self.before.state = State::Missing(Cause::Gap);
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeptColumn {
    pub column: Column,
    state: State,
}

impl KeptColumn {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        self.state.is_sound(index_limits) && self.column.is_sound()
    }

    /// The column has been filled.
    pub fn take(&mut self) {
        self.state = State::Known;
    }

    pub fn unset(&mut self) {
        self.state = State::Empty;
    }

    pub fn get(&self, slot: Slot) -> Result<&Column, Cause> {
        match self.state {
            State::Empty => Err(Cause::NoValueYet(slot)),
            State::Known => Ok(&self.column),
            State::Missing(cause) => Err(cause),
        }
    }

    pub fn forget(&mut self) {
        self.state = State::Missing(Cause::Gap);
    }
}
