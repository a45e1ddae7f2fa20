//! One writer's samples, each once and by their sequence numbers.

use std::collections::BTreeMap;

use rosmon_event::Time;

use crate::graph::numbers::NumberSet;
use crate::rtps::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Next,
    /// An earlier one has yet to come.
    Early,
    Given,
    Held,
    /// It is older than the first that was given since the writer last had no reader.
    BeforeRun,
    /// A later one has been given in its place.
    Late,
}

pub struct Order<T> {
    /// `None` until the writer has shown where it stands.
    next: Option<Number>,
    /// The highest that is known to exist.
    last_known: Number,
    last_given: Number,
    run_start: Option<Number>,
    /// The writer has said that it won't send those up to here.
    abandoned: Number,
    given: NumberSet,
    held: BTreeMap<Number, T>,
    /// When the wait for `next` began, or a fragment of it came.
    waiting_since: Time,
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        Self {
            next: None,
            last_known: 0,
            last_given: 0,
            run_start: None,
            abandoned: 0,
            given: NumberSet::default(),
            held: BTreeMap::new(),
            waiting_since: Time::default(),
        }
    }
}

impl<T> Order<T> {
    pub fn place(&self, number: Number) -> Place {
        if number > self.last_given {
            match self.next {
                Some(_) if self.held.contains_key(&number) => Place::Held,
                Some(next) if number > next => Place::Early,
                _ => Place::Next,
            }
        } else if self.given.contains(number) {
            Place::Given
        } else if self.run_start.is_none_or(|start| number < start) {
            Place::BeforeRun
        } else {
            Place::Late
        }
    }

    /// Whether samples have gone by unseen between the last that was given and this one.
    pub fn jumps_to(&self, number: Number) -> bool {
        self.has_given() && number > self.last_given + 1
    }

    pub fn first_missing(&self) -> Number {
        self.given.next_missing(1)
    }

    pub fn has_given(&self) -> bool {
        self.last_given > 0
    }

    /// Since when a sample that is known to exist has been awaited.
    pub fn stalled_since(&self) -> Option<Time> {
        (self.next? <= self.last_known).then_some(self.waiting_since)
    }

    pub fn is_abandoned(&self) -> bool {
        self.next.is_some_and(|next| next <= self.abandoned)
    }

    pub fn held_count(&self) -> usize {
        self.held.len()
    }

    /// Leaves out those up to here, unless the writer has shown where it stands.
    pub fn pass(&mut self, number: Number) {
        if self.next.is_none() {
            self.last_given = self.last_given.max(number);
        }
    }

    /// The writer has got this far.
    pub fn note_last(&mut self, last: Number, now: Time) {
        if self.stalled_since().is_none() {
            self.waiting_since = now;
        }
        // What it published before it was followed is no hole.
        self.next.get_or_insert(last.max(self.last_given) + 1);
        self.last_known = self.last_known.max(last);
    }

    pub fn note_fragment(&mut self, number: Number, is_first: bool, now: Time) {
        if is_first && self.place(number) == Place::Next {
            self.next = Some(number);
        }
        self.note_last(number, now);
        if self.next == Some(number) {
            self.waiting_since = now;
        }
    }

    pub fn abandon(&mut self, first: Number, last: Number) {
        if self
            .next
            .is_some_and(|next| first <= next.max(self.abandoned + 1))
        {
            self.abandoned = self.abandoned.max(last);
        }
    }

    pub fn give(&mut self, number: Number, now: Time) {
        self.given.insert(number..=number);
        if number > self.last_given {
            // It had been given up, so the writer is not as far as was claimed.
            if self.run_start.is_some() && self.next > Some(number) && self.held.is_empty() {
                (self.last_known, self.abandoned) = (number, 0);
            }
            self.run_start.get_or_insert(number);
            (self.last_given, self.next, self.waiting_since) = (number, Some(number + 1), now);
        }
    }

    pub fn hold(&mut self, number: Number, sample: T, now: Time) {
        self.note_last(number, now);
        self.held.insert(number, sample);
    }

    pub fn release(&mut self, now: Time) -> Option<(Number, T)> {
        let first = self
            .held
            .first_entry()
            .filter(|it| Some(*it.key()) == self.next)?;
        let (number, sample) = first.remove_entry();
        self.give(number, now);
        Some((number, sample))
    }

    /// Gives up the first hole.
    pub fn skip(&mut self, now: Time) {
        let first_held = self.held.keys().next().copied();
        (self.next, self.waiting_since) = (first_held.or(Some(self.last_known + 1)), now);
    }

    /// What is published from here to the next sample that is seen may reach nobody. Nothing is held.
    pub fn restart(&mut self) {
        (self.next, self.run_start, self.last_known, self.abandoned) = (None, None, 0, 0);
    }
}
