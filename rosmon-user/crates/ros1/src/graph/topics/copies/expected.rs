//! The messages that other links have shown, and that one link has yet to.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rosmon_event::Time;

use super::message::Fingerprint;

/// A link may lag by this many messages.
const MAX_EXPECTED: usize = 100_000;

#[derive(Default)]
struct Counts(HashMap<Fingerprint, u32>);

impl Counts {
    fn add(&mut self, message: Fingerprint) {
        let count = self.0.entry(message).or_default();
        *count = count.saturating_add(1);
    }

    fn has(&self, message: Fingerprint) -> bool {
        self.0.contains_key(&message)
    }

    fn remove(&mut self, message: Fingerprint) {
        if let Entry::Occupied(mut count) = self.0.entry(message) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}

#[derive(Default)]
pub struct ExpectedCopies {
    /// In the order of publication, each with when it was first shown.
    ordered: VecDeque<(Fingerprint, Time)>,
    counts: Counts,
    /// Those whose place in that order is not known.
    unordered: Counts,
}

impl ExpectedCopies {
    /// Of those whose place is known.
    pub fn is_empty(&self) -> bool {
        self.ordered.is_empty()
    }

    pub fn oldest(&self) -> Option<Time> {
        self.ordered.front().map(|(_, shown)| *shown)
    }

    pub fn starts_with(&self, message: Fingerprint) -> bool {
        self.ordered.front().is_some_and(|(own, _)| *own == message)
    }

    pub fn newest(&self) -> Option<Time> {
        self.ordered.back().map(|(_, shown)| *shown)
    }

    pub fn add(&mut self, message: Fingerprint, now: Time) {
        if self.ordered.len() == MAX_EXPECTED {
            self.pop();
        }
        self.ordered.push_back((message, now));
        self.counts.add(message);
    }

    pub fn add_unordered(&mut self, message: Fingerprint) {
        if self.unordered.0.len() == MAX_EXPECTED {
            self.unordered = Counts::default();
        }
        self.unordered.add(message);
    }

    /// A link keeps the order of publication, so it has dropped all that were expected of it before this.
    pub fn take_copy(&mut self, message: Fingerprint) -> bool {
        let is_expected = self.counts.has(message);
        while is_expected && self.pop() != Some(message) {}
        is_expected
    }

    pub fn take_unordered_copy(&mut self, message: Fingerprint) -> bool {
        let is_expected = self.unordered.has(message);
        if is_expected {
            self.unordered.remove(message);
        }
        is_expected
    }

    pub fn drop_before(&mut self, time: Time) {
        while self.ordered.front().is_some_and(|(_, shown)| *shown < time) {
            self.pop();
        }
    }

    pub fn drop_unordered(&mut self) {
        self.unordered = Counts::default();
    }

    /// They may still come, but no longer say where the link is.
    pub fn lose_order(&mut self) {
        while let Some(message) = self.pop() {
            self.add_unordered(message);
        }
    }

    fn pop(&mut self) -> Option<Fingerprint> {
        let (message, _) = self.ordered.pop_front()?;
        self.counts.remove(message);
        Some(message)
    }
}
