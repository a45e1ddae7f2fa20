//! Where one link stands in its feed's sequence: which copies it has yet to show, and what it holds.

use std::collections::VecDeque;

use rosmon_event::Time;

use super::expected::ExpectedCopies;
use super::message::{Fingerprint, SeenMessage};
use crate::graph::link_id::LinkId;

const MAX_HELD_MESSAGES: usize = 1024;
const MAX_HELD_BYTES: usize = 32 << 20;

pub struct LinkPosition<T> {
    /// `None` once it has closed, while its messages are still held.
    pub link: Option<LinkId>,
    pub expected: ExpectedCopies,
    pub place: Place,
    pub followed_since: Time,
    /// It carries bytes in which no message has been found yet.
    pub is_searching: bool,
    /// Since when, as the only link, it has shown a backlog of other messages than it is expected to.
    pub diverged_since: Option<Time>,
    /// Until its first message: whether that may be a latched one.
    pub replay: Option<Replay>,
    /// What it shows before it meets the others was published before they were followed.
    pub has_older_messages: bool,
    /// It began beside other links, so only the bytes of its messages tell where it stands.
    pub may_be_misaligned: bool,
    /// It has shown a prompt message since it last began to hold, or else ever.
    pub was_prompt: bool,
    pub last_shown: Time,
    /// When it last passed over messages that were expected of it, though it had no backlog.
    pub last_skip: Time,
    /// Its subscriber takes no more for now.
    pub is_stalled: bool,
    /// Other links went on while it stalled, and it has yet to work off that backlog.
    pub was_overtaken: bool,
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
    pub seen: SeenMessage,
    /// Another link's copy of it has been released.
    pub is_counted: bool,
    pub message: T,
}

impl<T> LinkPosition<T> {
    /// Whether it would show a new message soon.
    pub fn is_flowing(&self) -> bool {
        self.link.is_some() && !self.is_stalled
    }

    pub fn lead(&mut self) {
        (self.place, self.has_older_messages) = (Place::Leading, false);
        self.diverged_since = None;
    }

    pub fn expect(&mut self, message: Fingerprint, now: Time) {
        self.expected.add(message, now);
        self.was_overtaken |= self.is_stalled;
        if self.place == Place::Leading {
            self.place = Place::Behind;
        }
    }

    pub fn expect_unordered(&mut self, message: Fingerprint) {
        match self.position_of(message) {
            Some(position) => self.held[position].is_counted = true,
            None => self.expected.add_unordered(message),
        }
    }

    /// What has been expected of it for so long was dropped from its queue, and will never come.
    pub fn drop_before(&mut self, time: Time) {
        if self.place == Place::Behind {
            self.expected.drop_before(time);
            if self.expected.is_empty() {
                self.expected.drop_unordered();
                self.lead();
            }
        }
    }

    pub fn hold(&mut self, held: Held<T>) {
        self.was_prompt = held.seen.is_prompt || (self.was_prompt && !self.held.is_empty());
        self.held_bytes += held.seen.bytes;
        self.held.push_back(held);
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD_MESSAGES
            || (self.held.len() > 1 && self.held_bytes > MAX_HELD_BYTES)
    }

    pub fn position_of(&self, message: Fingerprint) -> Option<usize> {
        (self.held.iter()).position(|it| it.seen.fingerprint == message && !it.is_counted)
    }

    pub fn take_held(&mut self) -> VecDeque<Held<T>> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }
}
