//! When a span of the rules' time has passed, by the wall clock or by /clock.

use std::ops::Range;

use crate::case::{MS, Micros};
use crate::rules::overlap;
use crate::world::{Message, NEVER};

pub enum Clock {
    Wall,
    Simulated(Vec<Tick>),
}

pub struct Tick {
    published: Micros,
    /// When its last copy had gone by.
    passed: Micros,
    /// How much simulated time had run by then. A jump back counts as none.
    run: Micros,
    is_jump: bool,
}

impl Clock {
    pub fn simulated(messages: &[Message]) -> Self {
        let (mut run, mut told) = (0, Micros::MAX);
        let tick = |message: &Message| {
            let now = Micros::from(message.n) * MS;
            let step = now - std::mem::replace(&mut told, now);
            run += step.max(0);
            Tick {
                published: message.published,
                passed: message.copies.last().copied().unwrap_or(NEVER),
                run,
                is_jump: step < 0,
            }
        };
        Self::Simulated(messages.iter().map(tick).collect())
    }

    /// As it does at the first tick that is heard, and at each jump. `prev` is forgotten then.
    pub fn starts_afresh_in(&self, span: &Range<Micros>, ready: Micros) -> bool {
        let Self::Simulated(ticks) = self else {
            return false;
        };
        let first_heard = ticks
            .iter()
            .find(|it| it.published > ready && it.passed < NEVER);
        let may_be_first = first_heard.is_some_and(|it| it.passed >= span.start);
        let mut jumps = ticks.iter().filter(|it| it.is_jump);
        may_be_first || jumps.any(|it| overlap(span, &(it.published..it.passed + 1)))
    }

    /// By no choice of times has more than `span` passed since `start` before this.
    pub fn earliest_after(&self, start: Micros, span: Micros) -> Micros {
        let Self::Simulated(ticks) = self else {
            return start + span;
        };
        let from = ticks.iter().rfind(|it| it.passed < start);
        let end = from.map_or(0, |it| it.run) + span;
        let past = ticks.iter().find(|it| it.run > end);
        past.map_or(NEVER, |it| it.published)
    }

    /// By every choice of times it has by this. Time starts afresh at a jump.
    pub fn latest_after(&self, start: Micros, span: Micros) -> Micros {
        let Self::Simulated(ticks) = self else {
            return start + span;
        };
        let mut from = None;
        for tick in ticks.iter().filter(|it| it.published > start) {
            if tick.is_jump {
                from = None;
            }
            if tick.passed < NEVER && tick.run > *from.get_or_insert(tick.run) + span {
                return tick.passed;
            }
        }
        NEVER
    }
}
