//! Merging a publisher's links into one sequence, in which each message comes once.
//!
//! Any link may run ahead, and messages often repeat byte for byte. So the link that shows a
//! message first puts it on every other link's list of debts, and a copy pays one off.
//!
//! Only a link that has shown the latest message can show the next. What any other link shows,
//! and does not owe, may be older or newer. It is held until the links meet at some message.

mod debts;
mod ledger;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::quality::RandomState;
use rosmon_event::Time;

use self::debts::Debts;
use self::ledger::{Held, Ledger, Place, Replay};
use super::taps::TapId;

/// How long a link's messages wait for the other links to meet them.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// A link that is joined beside others may first show this many of their messages.
const REMEMBERED: usize = 32;
/// A link with no backlog is not this far behind, unless its publisher's threads are starved.
const USUAL_LAG: Duration = Duration::from_millis(250);
/// A publisher writes a message to all its links within this.
const SAME_WRITE: Duration = Duration::from_millis(5);
/// Most links have paid a debt by then.
const STALE: Duration = Duration::from_millis(100);
/// No link without a backlog is this far behind.
const LONGEST_LAG: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(length: u32, bytes: &[u8]) -> Self {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self(KEYS.hash_one((length, bytes)))
    }
}

/// How a link came to be followed.
#[derive(Clone, Copy)]
pub enum Start {
    /// `is_latching` is `None` where the publisher does not say.
    Handshake {
        is_latching: Option<bool>,
    },
    MidStream,
}

/// A message, as one link shows it.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub fingerprint: Fingerprint,
    pub time: Time,
    /// Nothing was queued before it on its link, so it has only just been published.
    pub is_prompt: bool,
    /// What it takes to hold it.
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// It has been counted already, or it was published before the links were followed.
    Known,
    /// It is a latched replay, or a new message with the same bytes.
    MaybeKnown,
    Next,
    /// It is new, but may not follow directly on the latest.
    AfterBreak,
    /// It is new, but may be older than the latest.
    OutOfOrder,
}

impl Novelty {
    pub fn is_new(self) -> bool {
        !matches!(self, Self::Known | Self::MaybeKnown)
    }
}

/// `T` is what is kept of a message while it is held.
pub struct Copies<T> {
    ledgers: Vec<Ledger<T>>,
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
    released: VecDeque<(Novelty, T)>,
}

impl<T> Default for Copies<T> {
    fn default() -> Self {
        Self {
            ledgers: Vec::new(),
            latest: None,
            is_latest_outdated: false,
            recent: VecDeque::new(),
            asked: None,
            is_broken: false,
            advanced: Time::MIN,
            repeats: false,
            released: VecDeque::new(),
        }
    }
}

impl<T> Copies<T> {
    pub fn links(&self) -> impl Iterator<Item = TapId> {
        self.ledgers.iter().filter_map(|ledger| ledger.link)
    }

    pub fn add_link(&mut self, link: TapId, start: Start, now: Time) {
        let is_alone = self.ledgers.is_empty();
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
        self.ledgers.push(Ledger {
            link: Some(link),
            debts: Debts::default(),
            place,
            followed_since: now,
            is_searching: false,
            astray_since: None,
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
            was_prompt: false,
            is_backlogged: false,
            held: VecDeque::new(),
            held_bytes: 0,
        });
    }

    /// Whether another link may have shown a new message that was taken for a copy, and that this
    /// one has yet to show.
    pub fn may_end_early(&self, link: TapId) -> bool {
        let Some(own) = self.index_of(link).map(|index| &self.ledgers[index]) else {
            return false;
        };
        let is_later =
            |it: &Ledger<T>| it.may_be_misaligned && it.last_shown > own.last_shown + SAME_WRITE;
        self.repeats && own.place == Place::Leading && self.ledgers.iter().any(is_later)
    }

    pub fn note_window(&mut self, link: TapId, is_stalled: bool, now: Time) {
        if let Some(index) = self.index_of(link) {
            self.ledgers[index].is_stalled = is_stalled;
            self.ledgers[index].is_backlogged |= is_stalled;
        }
        for index in 0..self.ledgers.len() {
            if self.waits_in_vain(index) {
                self.end_hold(index, now);
            }
        }
        self.drop_closed();
    }

    /// Whether the link holds fresh messages for links that have all stalled. They would else be
    /// judged beside what other topics say much later.
    fn waits_in_vain(&self, index: usize) -> bool {
        let mut others = (self.ledgers.iter().enumerate()).filter(|(it, _)| *it != index);
        let own = &self.ledgers[index];
        own.was_prompt
            && !own.held.is_empty()
            && self.ledgers.iter().any(|it| it.is_stalled)
            && !others.any(|(_, it)| it.is_flowing())
    }

    pub fn remove_link(&mut self, link: TapId, now: Time) {
        let Some(index) = self.index_of(link) else {
            return;
        };
        self.ledgers[index].link = None;
        self.drop_closed();
        // Another may now have to lead.
        for index in 0..self.ledgers.len() {
            let held = self.ledgers[index].take_held();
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
            let replays = self.ledgers.iter_mut().filter_map(|it| it.replay.as_mut());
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
        link: TapId,
        sighting: Sighting,
        keep: impl FnOnce() -> T,
    ) -> Option<Novelty> {
        let index = self.index_of(link)?;
        let ledger = &mut self.ledgers[index];
        ledger.was_prompt |= sighting.is_prompt;
        let previous = std::mem::replace(&mut ledger.last_shown, sighting.time);
        // After a pause, a link that owes nothing has shown just what the others have.
        if ledger.place == Place::Leading && sighting.is_prompt {
            ledger.may_be_misaligned &=
                sighting.time.since(self.advanced.max(previous)) < USUAL_LAG;
        }
        if sighting.is_prompt {
            // What is published this long after the link was joined is no backlog from before.
            if ledger.place == Place::Joined
                && ledger.held.is_empty()
                && !self.is_latest_outdated
                && sighting.time.since(ledger.followed_since) >= LONGEST_HOLD
            {
                ledger.has_older_messages = false;
            }
            self.forgive_dropped(index, sighting.time);
        }
        let novelty = self.judge(index, sighting);
        // A lone link has no other to meet, and a message is best judged in its own time.
        let is_lone = matches!(&self.ledgers[..], [it] if !it.has_older_messages);
        let mut takes_lead = is_lone && sighting.is_prompt;
        if is_lone && !takes_lead && novelty.is_none() && !self.is_holding() {
            let since = *self.ledgers[index]
                .astray_since
                .get_or_insert(sighting.time);
            takes_lead = sighting.time.since(since) >= LONGEST_HOLD;
            if !takes_lead {
                return Some(Novelty::OutOfOrder);
            }
        }
        let advances = matches!(novelty, Some(Novelty::Next | Novelty::AfterBreak));
        if advances && !self.is_holding() {
            self.advance(index, sighting.fingerprint, sighting.time);
        } else if advances || novelty.is_none() {
            let held = Held {
                sighting,
                is_counted: false,
                message: keep(),
            };
            let mut unsorted = VecDeque::new();
            self.file(index, held, novelty, &mut unsorted, sighting.time);
            self.sort_out(unsorted, sighting.time);
            let ledger = &self.ledgers[index];
            if ledger.is_full()
                || self.waits_in_vain(index)
                || (takes_lead && !ledger.held.is_empty())
            {
                self.end_hold(index, sighting.time);
            }
            self.drop_closed();
            return None;
        }
        novelty
    }

    /// The held messages that have found their place, in order.
    pub fn next_released(&mut self) -> Option<(Novelty, T)> {
        self.released.pop_front()
    }

    pub fn is_holding(&self) -> bool {
        self.ledgers.iter().any(|it| !it.held.is_empty())
    }

    /// Whether new messages may be passing while the sequence stands still.
    pub fn is_stuck(&self, now: Time) -> bool {
        let can_advance =
            |it: &Ledger<T>| it.place != Place::Opened && it.debts.is_empty() && !it.is_stalled;
        let is_overdue = |first: &Held<T>| {
            now.since(first.sighting.time.max(self.advanced)) >= USUAL_LAG
                || !self.ledgers.iter().any(can_advance)
        };
        let prompt = self.ledgers.iter().filter(|it| it.was_prompt);
        let is_unread = self
            .ledgers
            .iter()
            .any(|it| it.is_searching && it.link.is_some());
        prompt.filter_map(|it| it.held.front()).any(is_overdue)
            || self.may_swallow(now)
            || (is_unread && self.leaders().next().is_none())
    }

    /// Whether a stale debt may take a new message for a copy, with no other link to show it.
    fn may_swallow(&self, now: Time) -> bool {
        let is_stale = |it: &Ledger<T>| it.debts.oldest().is_some_and(|it| now.since(it) > STALE);
        self.repeats && self.leaders().all(|it| it.is_stalled) && self.ledgers.iter().any(is_stale)
    }

    /// Ends the holds that will have lasted too long by `time`.
    pub fn end_holds(&mut self, time: Time, now: Time) {
        let is_overdue = |held: &Held<T>| time.since(held.sighting.time) >= LONGEST_HOLD;
        for index in 0..self.ledgers.len() {
            if self.ledgers[index].held.front().is_some_and(is_overdue) {
                self.end_hold(index, now);
            }
        }
        self.drop_closed();
    }

    /// `idle_since` is `None` for a link with a backlog.
    pub fn note_activity(&mut self, link: TapId, idle_since: Option<Time>, now: Time) {
        for ledger in self.ledgers.iter_mut().filter(|it| it.link == Some(link)) {
            ledger.is_backlogged = idle_since.is_none();
            if ledger.held.is_empty() && idle_since.is_some_and(|it| now.since(it) >= LONGEST_LAG) {
                ledger.forgive_before(now - LONGEST_LAG);
            }
        }
    }

    /// Returns whether that is news.
    pub fn note_search(&mut self, link: TapId, is_searching: bool) -> bool {
        let mut own = self.ledgers.iter_mut().filter(|it| it.link == Some(link));
        own.any(|it| std::mem::replace(&mut it.is_searching, is_searching) != is_searching)
    }

    /// The link's copies of what it owes will have other fingerprints.
    pub fn expect_other_fingerprints(&mut self, link: TapId) {
        self.is_latest_outdated = true;
        for ledger in self.ledgers.iter_mut().filter(|it| it.link == Some(link)) {
            ledger.has_older_messages |= !ledger.debts.is_empty();
        }
    }

    fn index_of(&self, link: TapId) -> Option<usize> {
        self.ledgers.iter().position(|it| it.link == Some(link))
    }

    fn drop_closed(&mut self) {
        (self.ledgers).retain(|it| it.link.is_some() || !it.held.is_empty());
    }

    fn leaders(&self) -> impl Iterator<Item = &Ledger<T>> {
        self.ledgers.iter().filter(|it| it.place == Place::Leading)
    }

    /// A stale debt would swallow a new message that is the same, which matters only
    /// where no other link is there to show that message.
    fn forgive_dropped(&mut self, index: usize, now: Time) {
        if self.repeats && !self.ledgers[index].debts.is_empty() {
            let is_led = self.leaders().next().is_some();
            self.ledgers[index].forgive_before(now - if is_led { LONGEST_LAG } else { USUAL_LAG });
        }
    }

    /// `None` if the message must be held. One that advances the sequence has yet to be entered.
    fn judge(&mut self, index: usize, sighting: Sighting) -> Option<Novelty> {
        let is_alone = self.ledgers.len() == 1;
        let (ledger, message) = (&mut self.ledgers[index], sighting.fingerprint);
        let replay = ledger.replay.take().filter(|it| sighting.time <= it.until);
        let is_replay = |it: &Replay| it.is_of_any || it.of == Some(message);
        let was_replayed = replay.as_ref().is_some_and(is_replay);
        let is_unsure = was_replayed && replay.as_ref().is_some_and(|it| !it.is_certain);
        // A replay follows the handshake at once, and a stream that repeats itself goes on.
        let is_late = sighting.time.since(ledger.followed_since) > USUAL_LAG && sighting.is_prompt;
        if is_unsure && is_alone && (is_late || self.repeats) {
            return Some(Novelty::AfterBreak);
        }
        // A link that is ahead may repeat an old message that it was never going to show.
        let is_stale = |shown: Time| sighting.time.since(shown) > USUAL_LAG;
        let is_ahead = sighting.is_prompt
            && !ledger.held.is_empty()
            && ledger.debts.newest().is_some_and(is_stale);
        let is_in_order = ledger.debts.starts_with(message);
        if was_replayed || (!is_ahead && ledger.debts.pay(message)) {
            if !was_replayed && !is_in_order && sighting.is_prompt {
                ledger.last_skip = sighting.time;
            }
            self.release_older(index);
            let ledger = &mut self.ledgers[index];
            (ledger.has_older_messages, ledger.astray_since) = (false, None);
            ledger.place = match ledger.debts.is_empty() {
                true => Place::Leading,
                false => Place::Behind,
            };
            // Another link would show a new message all the same.
            let mut others = (self.ledgers.iter().enumerate()).filter(|(it, _)| *it != index);
            return Some(match is_unsure && !others.any(|(_, it)| it.is_flowing()) {
                true => Novelty::MaybeKnown,
                false => Novelty::Known,
            });
        }
        if ledger.debts.pay_unordered(message) {
            self.is_broken |= ledger.place == Place::Leading;
            return Some(Novelty::Known);
        }
        let (place, owes_nothing) = (ledger.place, ledger.debts.is_empty());
        let may_lead = match place {
            Place::Joined
                if self.recent.iter().any(|(own, _)| *own == message)
                    && self.leaders().next().is_some() =>
            {
                return Some(Novelty::Known);
            }
            Place::Leading if self.may_be_skipped(index, sighting) => {
                self.is_broken = true;
                return Some(Novelty::OutOfOrder);
            }
            Place::Leading if self.may_be_copy(index, sighting) => return None,
            Place::Leading if self.is_broken => return Some(Novelty::AfterBreak),
            Place::Leading => return Some(Novelty::Next),
            Place::FarBehind if !sighting.is_prompt && self.leaders().next().is_some() => {
                return Some(self.enter_older(index, message));
            }
            // An older link may have yet to show what was published before this one opened.
            Place::Opened => index == 0 || (replay.is_some() && self.latest.is_none()),
            Place::Joined | Place::FarBehind | Place::Behind => true,
        };
        if !may_lead || !owes_nothing || self.leaders().next().is_some() {
            return None;
        }
        self.take_as_reference(index);
        if place == Place::Opened {
            (self.ledgers.iter_mut()).for_each(|it| it.has_older_messages = false);
        }
        // The value that was asked for may have overtaken a message that was under way.
        let may_be_older = |asked| !sighting.is_prompt || sighting.time < asked + USUAL_LAG;
        Some(
            match self.is_broken || self.asked.is_some_and(may_be_older) {
                true => Novelty::AfterBreak,
                false => Novelty::Next,
            },
        )
    }

    /// Where messages repeat, a link may have met the others at the wrong one, and would then
    /// give a run of them again. So what it repeats waits for a link whose place is certain.
    fn may_be_copy(&self, index: usize, sighting: Sighting) -> bool {
        let is_reference = |it: &Ledger<T>| it.is_flowing() && !it.may_be_misaligned;
        let lag = if sighting.is_prompt {
            USUAL_LAG
        } else {
            LONGEST_LAG
        };
        let lately = (self.recent.iter()).filter(|(_, time)| sighting.time.since(*time) < lag);
        let is_same = |(own, _): &(Fingerprint, Time)| *own == sighting.fingerprint;
        // Among messages that are all the same, the link that shows the most is right.
        self.ledgers[index].may_be_misaligned
            && lately.clone().any(is_same)
            && !lately.clone().all(is_same)
            && self.ledgers.iter().any(is_reference)
    }

    /// A link that has just seemed to skip messages may instead have been further behind.
    fn may_be_skipped(&self, index: usize, sighting: Sighting) -> bool {
        let is_recent = |time: Time| sighting.time.since(time) < USUAL_LAG;
        is_recent(self.ledgers[index].last_skip)
            && (self.recent.iter())
                .any(|(own, time)| *own == sighting.fingerprint && is_recent(*time))
    }

    /// The sequence goes on as this link shows it.
    fn take_as_reference(&mut self, index: usize) {
        if self.ledgers[index].may_be_misaligned {
            for (other, ledger) in self.ledgers.iter_mut().enumerate() {
                ledger.may_be_misaligned = other != index;
            }
        }
    }

    /// Enters the next message, which no link holds.
    fn advance(&mut self, index: usize, message: Fingerprint, now: Time) {
        for (other, ledger) in self.ledgers.iter_mut().enumerate() {
            if other == index {
                ledger.lead();
            } else {
                ledger.charge(message, now);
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

    /// Judges these messages of these links, and all that their release sets free.
    fn sort_out(&mut self, mut unsorted: VecDeque<(usize, Held<T>)>, now: Time) {
        while let Some((index, held)) = unsorted.pop_front() {
            let novelty = match held.is_counted {
                true => Some(Novelty::Known),
                false => self.judge(index, held.sighting),
            };
            self.file(index, held, novelty, &mut unsorted, now);
        }
    }

    fn file(
        &mut self,
        index: usize,
        held: Held<T>,
        novelty: Option<Novelty>,
        unsorted: &mut VecDeque<(usize, Held<T>)>,
        now: Time,
    ) {
        match novelty {
            None => self.ledgers[index].hold(held),
            Some(novelty @ (Novelty::Next | Novelty::AfterBreak)) => {
                self.advance_through_holds(index, held, novelty, unsorted, now);
            }
            Some(novelty) => self.released.push_back((novelty, held.message)),
        }
    }

    /// Enters the next message. A link that holds it too is ahead, and what follows it there is `unsorted`.
    fn advance_through_holds(
        &mut self,
        index: usize,
        next: Held<T>,
        novelty: Novelty,
        unsorted: &mut VecDeque<(usize, Held<T>)>,
        now: Time,
    ) {
        let message = next.sighting.fingerprint;
        self.release_older(index);
        let (mut copies, mut ahead) = (Vec::new(), Vec::new());
        for other in (0..self.ledgers.len()).filter(|other| *other != index) {
            let ledger = &mut self.ledgers[other];
            let Some(position) = ledger.position_of(message) else {
                ledger.charge(message, now);
                continue;
            };
            // It has skipped the leader's earlier messages, so what it holds may be later than those.
            ledger.has_older_messages &= ledger.debts.is_empty();
            let mut later = ledger.held.split_off(position).into_iter();
            copies.extend(later.next().map(|copy| (Novelty::Known, copy.message)));
            ahead.push((other, later));
            self.release_older(other);
            self.ledgers[other].debts.forgive_before(Time::MAX);
            self.ledgers[other].lead();
        }
        // Where messages repeat, the link that has shown the most has skipped the fewest, and goes first.
        ahead.sort_by_key(|(_, later)| later.len());
        for (other, later) in ahead {
            later.rev().for_each(|it| unsorted.push_front((other, it)));
        }
        self.ledgers[index].lead();
        self.note_latest(message, now);
        self.released.push_back((novelty, next.message));
        self.released.extend(copies);
    }

    /// The link has met the others at a message that follows all that it holds.
    fn release_older(&mut self, index: usize) {
        if self.ledgers[index].held_bytes == 0 && self.ledgers[index].held.is_empty() {
            return;
        }
        for held in self.ledgers[index].take_held() {
            let novelty = match held.is_counted {
                true => Novelty::Known,
                false => self.enter_older(index, held.sighting.fingerprint),
            };
            self.released.push_back((novelty, held.message));
        }
    }

    /// For a message that the leading links have passed without showing it.
    fn enter_older(&mut self, index: usize, message: Fingerprint) -> Novelty {
        if self.ledgers[index].has_older_messages {
            return Novelty::Known;
        }
        for (other, ledger) in self.ledgers.iter_mut().enumerate() {
            if other != index && ledger.place != Place::Leading {
                ledger.charge_unordered(message);
            }
        }
        Novelty::OutOfOrder
    }

    /// The link carries other messages than the leading ones, which may yet show them.
    fn release_unordered(&mut self, index: usize) {
        for held in self.ledgers[index].take_held() {
            let mut novelty = Novelty::Known;
            if !held.is_counted {
                novelty = Novelty::OutOfOrder;
                let others = (self.ledgers.iter_mut().enumerate()).filter(|(it, _)| *it != index);
                others.for_each(|(_, it)| it.charge_unordered(held.sighting.fingerprint));
            }
            self.released.push_back((novelty, held.message));
        }
    }

    /// The link has not met the others, so only a backlog can tell which is ahead.
    fn end_hold(&mut self, index: usize, now: Time) {
        let ledger = &self.ledgers[index];
        let may_be_behind = ledger.has_older_messages || !ledger.debts.is_empty();
        let is_ahead =
            |it: &Ledger<T>| it.was_prompt && (ledger.has_older_messages || !it.is_backlogged);
        if may_be_behind && !ledger.was_prompt && self.leaders().any(is_ahead) {
            self.release_older(index);
            self.ledgers[index].place = Place::FarBehind;
            return;
        }
        if !self.ledgers[index].debts.is_empty() && self.leaders().any(|it| !it.is_backlogged) {
            return self.release_unordered(index);
        }
        self.take_as_reference(index);
        let ledger = &mut self.ledgers[index];
        ledger.debts.lose_order();
        let (has_older_messages, held) = (ledger.has_older_messages, ledger.take_held());
        ledger.lead();
        for (_, other) in (self.ledgers.iter_mut().enumerate()).filter(|(it, _)| *it != index) {
            other.has_older_messages = has_older_messages;
        }
        let mut unsorted: VecDeque<_> = held.into_iter().map(|held| (index, held)).collect();
        while let Some((_, held)) = unsorted.pop_front_if(|(_, held)| held.is_counted) {
            self.released.push_back((Novelty::Known, held.message));
        }
        let is_new = |it: Sighting| it.is_prompt && it.time.since(self.advanced) > STALE;
        let may_be_older =
            may_be_behind && unsorted.front().is_some_and(|it| !is_new(it.1.sighting));
        let start = self.released.len();
        if let Some((_, first)) = unsorted.pop_front() {
            self.file(index, first, Some(Novelty::AfterBreak), &mut unsorted, now);
        }
        self.sort_out(unsorted, now);
        // The link leads from now on, but what it held may be older than what others have shown.
        if may_be_older {
            let new = (self.released.range_mut(start..)).filter(|it| it.0.is_new());
            new.for_each(|it| it.0 = Novelty::OutOfOrder);
            self.is_broken = true;
        }
    }
}
