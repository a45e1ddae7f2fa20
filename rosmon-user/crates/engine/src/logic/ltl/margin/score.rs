//! By how much a formula holds, and a queue that knows that of a whole stretch of steps.

use std::collections::VecDeque;
use std::ops::Neg;

use rosmon_event::Time;

/// Of one operator. Past it, a property has no margin.
pub const MAX_STEPS: usize = 1 << 16;

/// It is negative if the formula fails. What is true or false outright is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub value: f64,
    /// Of the step whose comparison gave it.
    pub time: Time,
}

impl Score {
    pub const BEST: Self = Self {
        value: f64::INFINITY,
        time: Time::MIN,
    };
    pub const WORST: Self = Self {
        value: f64::NEG_INFINITY,
        time: Time::MIN,
    };

    #[inline]
    pub fn and(self, other: Self) -> Self {
        if other.value < self.value {
            other
        } else {
            self
        }
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        if other.value > self.value {
            other
        } else {
            self
        }
    }

    #[inline]
    pub fn join(self, other: Self, is_and: bool) -> Self {
        if is_and {
            self.and(other)
        } else {
            self.or(other)
        }
    }

    #[inline]
    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { -self } else { self }
    }
}

impl Neg for Score {
    type Output = Self;

    fn neg(self) -> Self {
        let value = -self.value;
        Self { value, ..self }
    }
}

/// Some steps in a row, as `a U b` sees them if `AHEAD`, and otherwise as `a S b` does.
#[derive(Clone, Copy)]
pub struct Stretch<const AHEAD: bool> {
    /// That `a` holds at all of them.
    pub held: Score,
    /// That the formula is met within them.
    pub met: Score,
}

impl<const AHEAD: bool> Stretch<AHEAD> {
    pub const EMPTY: Self = Self {
        held: Score::BEST,
        met: Score::WORST,
    };

    #[inline]
    pub fn then(self, later: Self) -> Self {
        Self {
            held: self.held.and(later.held),
            met: match AHEAD {
                true => self.met.or(self.held.and(later.met)),
                false => self.met.and(later.held).or(later.met),
            },
        }
    }
}

/// A queue made of two stacks, so that each step costs a constant time on average.
#[derive(Clone)]
pub struct Steps<const AHEAD: bool> {
    all: VecDeque<(Time, Stretch<AHEAD>)>,
    /// For each of the first steps, it and those after it that are here too. The oldest is on top.
    older: Vec<Stretch<AHEAD>>,
    newer: Stretch<AHEAD>,
}

impl<const AHEAD: bool> Default for Steps<AHEAD> {
    fn default() -> Self {
        Self {
            all: VecDeque::new(),
            older: Vec::new(),
            newer: Stretch::EMPTY,
        }
    }
}

impl<const AHEAD: bool> Steps<AHEAD> {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn first_time(&self) -> Option<Time> {
        Some(self.all.front()?.0)
    }

    pub fn ends_with(&self, step: Stretch<AHEAD>) -> bool {
        let values = |it: Stretch<AHEAD>| (it.held.value, it.met.value);
        self.all
            .back()
            .is_some_and(|(_, last)| values(*last) == values(step))
    }

    #[inline]
    pub fn push(&mut self, time: Time, step: Stretch<AHEAD>) {
        self.all.push_back((time, step));
        self.newer = self.newer.then(step);
    }

    #[inline]
    pub fn pop_if(&mut self, is_due: impl Fn(Time) -> bool) -> Option<(Time, Stretch<AHEAD>)> {
        self.first_time().filter(|it| is_due(*it))?;
        if self.older.is_empty() {
            let mut later = Stretch::EMPTY;
            self.older.extend(self.all.iter().rev().map(|(_, step)| {
                later = step.then(later);
                later
            }));
            self.newer = Stretch::EMPTY;
        }
        self.older.pop();
        self.all.pop_front()
    }

    #[inline]
    pub fn whole(&self) -> Stretch<AHEAD> {
        self.older
            .last()
            .map_or(self.newer, |it| it.then(self.newer))
    }
}
