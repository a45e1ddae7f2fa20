//! Where one link stands in its feed's sequence: what it owes, and what it holds.

use std::collections::VecDeque;

use rosmon_event::Time;

use super::debts::Debts;
use super::{Fingerprint, Sighting};
use crate::graph::taps::TapId;

const MAX_HELD_MESSAGES: usize = 1024;
const MAX_HELD_BYTES: usize = 32 << 20;

pub struct Ledger<T> {
    /// `None` once it has closed, while its messages are still held.
    pub link: Option<TapId>,
    pub debts: Debts,
    pub place: Place,
    pub followed_since: Time,
    /// It carries bytes in which no message has been found yet.
    pub is_searching: bool,
    /// Since when, as the only link, it has shown a backlog of other messages than it owes.
    pub astray_since: Option<Time>,
    /// Until its first message: whether that may be a latched one.
    pub replay: Option<Replay>,
    /// What it shows before it meets the others was published before they were followed.
    pub has_older_messages: bool,
    /// It began beside other links, so only the bytes of its messages tell where it stands.
    pub may_be_misaligned: bool,
    /// It has shown a prompt message since it last began to hold, or else ever.
    pub was_prompt: bool,
    pub last_shown: Time,
    /// When it last passed over messages that it owed, though it had no backlog.
    pub last_skip: Time,
    /// Its subscriber takes no more for now.
    pub is_stalled: bool,
    /// At the last look.
    pub is_backlogged: bool,
    pub held: VecDeque<Held<T>>,
    pub held_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// It began with a handshake, and has met no other link.
    Opened,
    /// It was joined in mid-stream, and has met no other link.
    Joined,
    /// It has a backlog so long that it is not expected to meet the others soon.
    FarBehind,
    Behind,
    /// It has shown the latest message.
    Leading,
}

pub struct Replay {
    pub of: Option<Fingerprint>,
    /// The replayed message would have another fingerprint by now.
    pub is_of_any: bool,
    /// The publisher's header says that it latches.
    pub is_certain: bool,
    pub until: Time,
}

pub struct Held<T> {
    pub sighting: Sighting,
    /// Another link's copy of it has been released.
    pub is_counted: bool,
    pub message: T,
}

impl<T> Ledger<T> {
    /// Whether it would show a new message soon.
    pub fn is_flowing(&self) -> bool {
        self.link.is_some() && !self.is_stalled
    }

    pub fn lead(&mut self) {
        (self.place, self.has_older_messages) = (Place::Leading, false);
        self.astray_since = None;
    }

    pub fn charge(&mut self, message: Fingerprint, now: Time) {
        self.debts.add(message, now);
        if self.place == Place::Leading {
            self.place = Place::Behind;
        }
    }

    pub fn charge_unordered(&mut self, message: Fingerprint) {
        match self.position_of(message) {
            Some(position) => self.held[position].is_counted = true,
            None => self.debts.add_unordered(message),
        }
    }

    /// What it has owed for so long was dropped from its queue, and will never come.
    pub fn forgive_before(&mut self, time: Time) {
        if self.place == Place::Behind {
            self.debts.forgive_before(time);
            if self.debts.is_empty() {
                self.debts.forgive_unordered();
                self.lead();
            }
        }
    }

    pub fn hold(&mut self, held: Held<T>) {
        self.was_prompt = held.sighting.is_prompt || (self.was_prompt && !self.held.is_empty());
        self.held_bytes += held.sighting.bytes;
        self.held.push_back(held);
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD_MESSAGES
            || (self.held.len() > 1 && self.held_bytes > MAX_HELD_BYTES)
    }

    pub fn position_of(&self, message: Fingerprint) -> Option<usize> {
        (self.held.iter()).position(|it| it.sighting.fingerprint == message && !it.is_counted)
    }

    pub fn take_held(&mut self) -> VecDeque<Held<T>> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }
}
