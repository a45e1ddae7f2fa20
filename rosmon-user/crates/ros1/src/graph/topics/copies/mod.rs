//! Merging a publisher's links into one sequence, in which each message comes once.
//!
//! Any link may run ahead, and messages often repeat byte for byte. So the link that shows a
//! message first makes every other link expect a copy of it.
//!
//! Only a link that has shown the latest message can show the next. What any other link shows,
//! and does not expect, may be older or newer. It is held until the links meet at some message.

mod expected;
mod holds;
pub mod message;
mod placing;
mod position;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::Time;

use self::expected::ExpectedCopies;
use self::message::{Fingerprint, Placement, SeenMessage, Start};
use self::position::{Held, LinkPosition, Place, Replay};
use crate::graph::link_id::LinkId;

/// How long a link's messages wait for the other links to meet them.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// A link that is joined beside others may first show this many of their messages.
const REMEMBERED: usize = 32;
/// A link with no backlog is not this far behind, unless its publisher's threads are starved.
const USUAL_LAG: Duration = Duration::from_millis(250);
/// A publisher writes a message to all its links within this.
const SAME_WRITE: Duration = Duration::from_millis(5);
/// Most links have shown their copy by then.
const STALE: Duration = Duration::from_millis(100);
/// No link without a backlog is this far behind.
const LONGEST_LAG: Duration = Duration::from_secs(2);

/// `T` is what is kept of a message while it is held.
pub struct Copies<T> {
    positions: Vec<LinkPosition<T>>,
    /// What a latching publisher would replay.
    latest: Option<Fingerprint>,
    /// Fingerprints have come to cover other bytes since then.
    is_latest_outdated: bool,
    /// Each with when it was first shown.
    recent: VecDeque<(Fingerprint, Time)>,
    /// When the latest was asked of the publisher, if no link has shown a message since.
    asked: Option<Time>,
    /// The next message may not follow directly on the last one that was given.
    is_broken: bool,
    /// When the sequence last grew.
    advanced: Time,
    /// The same message has been published twice in a row.
    repeats: bool,
    /// When a message that may have been new was last taken for a copy.
    last_doubtful_copy: Time,
    /// When a link last showed another message than was expected of it.
    disagreed: Time,
    released: VecDeque<(Placement, T)>,
}

impl<T> Default for Copies<T> {
    fn default() -> Self {
        Self {
            positions: Vec::new(),
            latest: None,
            is_latest_outdated: false,
            recent: VecDeque::new(),
            asked: None,
            is_broken: false,
            advanced: Time::MIN,
            repeats: false,
            last_doubtful_copy: Time::MIN,
            disagreed: Time::MIN,
            released: VecDeque::new(),
        }
    }
}

impl<T> Copies<T> {
    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.positions.iter().filter_map(|position| position.link)
    }

    pub fn add_link(&mut self, link: LinkId, start: Start, now: Time) {
        let is_alone = self.positions.is_empty();
        let (place, is_latching) = match start {
            Start::Handshake { is_latching } if is_alone => (Place::Leading, is_latching),
            Start::Handshake { is_latching } => (Place::Opened, is_latching),
            Start::MidStream => (Place::Joined, Some(false)),
        };
        let until = match is_latching {
            Some(false) => None,
            Some(true) => Some(Time::MAX),
            None => Some(now + LONGEST_LAG),
        };
        let (of, is_of_any) = (self.latest, self.is_latest_outdated && !is_alone);
        self.positions.push(LinkPosition {
            link: Some(link),
            expected: ExpectedCopies::default(),
            place,
            followed_since: now,
            is_searching: false,
            diverged_since: None,
            replay: until.map(|until| Replay {
                of,
                is_of_any,
                is_certain: is_latching.is_some(),
                until,
            }),
            has_older_messages: place == Place::Joined,
            may_be_misaligned: place != Place::Leading,
            last_shown: now,
            last_skip: Time::MIN,
            is_stalled: false,
            was_overtaken: false,
            was_prompt: false,
            is_backlogged: false,
            held: VecDeque::new(),
            held_bytes: 0,
        });
    }

    /// Whether another link may have shown a new message that was taken for a copy, and that this
    /// one has yet to show.
    pub fn may_end_early(&self, link: LinkId, now: Time) -> bool {
        let Some(own) = self.index_of(link).map(|index| &self.positions[index]) else {
            return false;
        };
        let is_recent = now.since(self.last_doubtful_copy) < USUAL_LAG;
        match own.place {
            Place::Leading => {
                (self.repeats || is_recent) && self.last_doubtful_copy > own.last_shown + SAME_WRITE
            }
            _ => is_recent && !own.may_be_misaligned,
        }
    }

    pub fn remove_link(&mut self, link: LinkId, now: Time) {
        let Some(index) = self.index_of(link) else {
            return;
        };
        self.positions[index].link = None;
        self.drop_closed();
        // Another may now have to lead.
        for index in 0..self.positions.len() {
            let held = self.positions[index].take_held();
            self.sort_out(held.into_iter().map(|it| (index, it)).collect(), now);
        }
        let is_last = self.links().next().is_none();
        self.end_holds(if is_last { Time::MAX } else { now }, now);
    }

    /// Whether a latched value that was asked for is the first message seen.
    pub fn is_first(&mut self, latched: Fingerprint, now: Time) -> bool {
        let is_first = self.latest.is_none();
        if is_first {
            (self.latest, self.asked) = (Some(latched), Some(now));
            let replays = self
                .positions
                .iter_mut()
                .filter_map(|it| it.replay.as_mut());
            replays.for_each(|it| it.of = Some(latched));
        }
        // Another value has overtaken the links.
        self.is_broken |= self.latest != Some(latched);
        is_first
    }

    /// A message may have gone by between a value that was asked for and the next one seen.
    pub fn doubt_asked_value(&mut self) {
        self.is_broken |= self.asked.is_some();
    }

    /// `None` if the message has been kept, to be released now or later. Whatever this call
    /// has released comes before the message.
    pub fn take(
        &mut self,
        link: LinkId,
        seen: SeenMessage,
        keep: impl FnOnce() -> T,
    ) -> Option<Placement> {
        let index = self.index_of(link)?;
        let position = &mut self.positions[index];
        position.was_prompt |= seen.is_prompt;
        position.was_overtaken &= !seen.is_prompt || !position.expected.is_empty();
        let previous = std::mem::replace(&mut position.last_shown, seen.time);
        // After a pause, a link of which no copy is expected has shown just what the others have.
        if position.place == Place::Leading && seen.is_prompt {
            position.may_be_misaligned &= seen.time.since(self.advanced.max(previous)) < USUAL_LAG;
        }
        if seen.is_prompt {
            // What is published this long after the link was joined is no backlog from before.
            if position.place == Place::Joined
                && position.held.is_empty()
                && !self.is_latest_outdated
                && seen.time.since(position.followed_since) >= LONGEST_HOLD
            {
                position.has_older_messages = false;
            }
            self.drop_stale(index, seen.time);
        }
        let placement = self.judge(index, seen);
        // A lone link has no other to meet, and a message is best judged in its own time.
        let is_lone = matches!(&self.positions[..], [it] if !it.has_older_messages);
        let mut takes_lead = is_lone && seen.is_prompt;
        if is_lone && !takes_lead && placement.is_none() && !self.is_holding() {
            let since = *self.positions[index]
                .diverged_since
                .get_or_insert(seen.time);
            takes_lead = seen.time.since(since) >= LONGEST_HOLD;
            if !takes_lead {
                return Some(Placement::OutOfOrder);
            }
        }
        let advances = matches!(placement, Some(Placement::Next | Placement::AfterBreak));
        if advances && !self.is_holding() {
            self.advance(index, seen.fingerprint, seen.time);
        } else if advances || placement.is_none() {
            let held = Held {
                seen,
                is_counted: false,
                message: keep(),
            };
            let mut unsorted = VecDeque::new();
            self.file(index, held, placement, &mut unsorted, seen.time);
            self.sort_out(unsorted, seen.time);
            let position = &self.positions[index];
            if position.is_full()
                || self.waits_in_vain(index)
                || (takes_lead && !position.held.is_empty())
            {
                self.end_hold(index, seen.time);
            }
            self.drop_closed();
            return None;
        }
        placement
    }

    /// `idle_since` is `None` for a link with a backlog.
    pub fn note_activity(&mut self, link: LinkId, idle_since: Option<Time>, now: Time) {
        for position in self.positions.iter_mut().filter(|it| it.link == Some(link)) {
            position.is_backlogged = idle_since.is_none();
            if position.held.is_empty() && idle_since.is_some_and(|it| now.since(it) >= LONGEST_LAG)
            {
                position.drop_before(now - LONGEST_LAG);
            }
        }
    }

    /// Returns whether that is news.
    pub fn note_search(&mut self, link: LinkId, is_searching: bool) -> bool {
        let mut own = self.positions.iter_mut().filter(|it| it.link == Some(link));
        own.any(|it| std::mem::replace(&mut it.is_searching, is_searching) != is_searching)
    }

    /// The link's expected copies will have other fingerprints.
    pub fn expect_other_fingerprints(&mut self, link: LinkId) {
        self.is_latest_outdated = true;
        for position in self.positions.iter_mut().filter(|it| it.link == Some(link)) {
            position.has_older_messages |= !position.expected.is_empty();
        }
    }

    fn index_of(&self, link: LinkId) -> Option<usize> {
        self.positions.iter().position(|it| it.link == Some(link))
    }

    fn drop_closed(&mut self) {
        (self.positions).retain(|it| it.link.is_some() || !it.held.is_empty());
    }

    fn leaders(&self) -> impl Iterator<Item = &LinkPosition<T>> {
        self.positions
            .iter()
            .filter(|it| it.place == Place::Leading)
    }

    /// A new message with the same bytes would be taken for an overdue copy, which matters only
    /// where no other link is there to show that message.
    fn drop_stale(&mut self, index: usize, now: Time) {
        if self.repeats && !self.positions[index].expected.is_empty() {
            let is_led = self.leaders().next().is_some();
            self.positions[index].drop_before(now - if is_led { LONGEST_LAG } else { USUAL_LAG });
        }
    }

    /// Enters the next message, which no link holds.
    fn advance(&mut self, index: usize, message: Fingerprint, now: Time) {
        for (other, position) in self.positions.iter_mut().enumerate() {
            if other == index {
                position.lead();
            } else {
                position.expect(message, now);
            }
        }
        self.note_latest(message, now);
    }

    fn note_latest(&mut self, message: Fingerprint, now: Time) {
        if self.recent.len() == REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back((message, now));
        self.repeats |= self.latest.replace(message) == Some(message);
        (self.advanced, self.asked, self.is_broken) = (now, None, false);
        self.is_latest_outdated = false;
    }
}
