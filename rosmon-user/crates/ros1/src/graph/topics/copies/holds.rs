//! Holding a link's messages until the links meet, and releasing them in order.

use std::collections::VecDeque;

use rosmon_event::Time;

use super::message::{Placement, SeenMessage};
use super::position::{Held, LinkPosition, Place};
use super::{Copies, LONGEST_HOLD, STALE, USUAL_LAG};
use crate::graph::link_id::LinkId;

impl<T> Copies<T> {
    /// The held messages that have found their place, in order.
    pub fn next_released(&mut self) -> Option<(Placement, T)> {
        self.released.pop_front()
    }

    pub fn is_holding(&self) -> bool {
        self.positions.iter().any(|it| !it.held.is_empty())
    }

    /// Whether new messages may be passing while the sequence stands still.
    pub fn is_stuck(&self, now: Time) -> bool {
        let can_advance = |it: &LinkPosition<T>| {
            it.place != Place::Opened && it.expected.is_empty() && !it.is_stalled
        };
        let is_overdue = |first: &Held<T>| {
            now.since(first.seen.time.max(self.advanced)) >= USUAL_LAG
                || !self.positions.iter().any(can_advance)
        };
        let prompt = self.positions.iter().filter(|it| it.was_prompt);
        let is_unread = self
            .positions
            .iter()
            .any(|it| it.is_searching && it.link.is_some());
        prompt.filter_map(|it| it.held.front()).any(is_overdue)
            || (self.positions.iter().filter_map(|it| it.held.back()))
                .any(|it| self.may_be_echo(it.seen.fingerprint, now))
            || self.may_take_new_for_copy(now)
            || (is_unread && self.leaders().next().is_none())
    }

    /// Whether a new message may be taken for a copy that is long overdue, with no other link to show it.
    fn may_take_new_for_copy(&self, now: Time) -> bool {
        let is_stale =
            |it: &LinkPosition<T>| it.expected.oldest().is_some_and(|it| now.since(it) > STALE);
        self.repeats
            && self.leaders().all(|it| it.is_stalled)
            && self.positions.iter().any(is_stale)
    }

    pub fn note_window(&mut self, link: LinkId, is_stalled: bool, now: Time) {
        if let Some(index) = self.index_of(link) {
            let position = &mut self.positions[index];
            position.is_stalled = is_stalled;
            position.is_backlogged |= is_stalled;
            position.was_overtaken |= is_stalled && !position.expected.is_empty();
        }
        for index in 0..self.positions.len() {
            if self.waits_in_vain(index) {
                self.end_hold(index, now);
            }
        }
        self.drop_closed();
    }

    /// Whether the link holds fresh messages for links that have all stalled. They would else be
    /// judged beside what other topics say much later.
    pub(super) fn waits_in_vain(&self, index: usize) -> bool {
        let mut others = (self.positions.iter().enumerate()).filter(|(it, _)| *it != index);
        let own = &self.positions[index];
        let may_lag = !own.expected.is_empty() && own.last_shown.since(self.advanced) < USUAL_LAG;
        own.was_prompt
            && !may_lag
            && !own.held.is_empty()
            && self.positions.iter().any(|it| it.is_stalled)
            && !others.any(|(_, it)| it.is_flowing())
    }

    /// Ends the holds that will have lasted too long by `time`.
    pub fn end_holds(&mut self, time: Time, now: Time) {
        let is_overdue = |held: &Held<T>| time.since(held.seen.time) >= LONGEST_HOLD;
        for index in 0..self.positions.len() {
            if self.positions[index].held.front().is_some_and(is_overdue) {
                self.end_hold(index, now);
            }
        }
        self.drop_closed();
    }

    /// Judges these messages of these links, and all that their release sets free.
    pub(super) fn sort_out(&mut self, mut unsorted: VecDeque<(usize, Held<T>)>, now: Time) {
        while let Some((index, held)) = unsorted.pop_front() {
            let placement = match held.is_counted {
                true => Some(Placement::Known),
                false => self.judge(index, held.seen),
            };
            self.file(index, held, placement, &mut unsorted, now);
        }
    }

    pub(super) fn file(
        &mut self,
        index: usize,
        held: Held<T>,
        placement: Option<Placement>,
        unsorted: &mut VecDeque<(usize, Held<T>)>,
        now: Time,
    ) {
        match placement {
            None => self.positions[index].hold(held),
            Some(placement @ (Placement::Next | Placement::AfterBreak)) => {
                self.advance_through_holds(index, held, placement, unsorted, now);
            }
            Some(placement) => self.released.push_back((placement, held.message)),
        }
    }

    /// Enters the next message. A link that holds it too is ahead, and what follows it there is `unsorted`.
    fn advance_through_holds(
        &mut self,
        index: usize,
        next: Held<T>,
        placement: Placement,
        unsorted: &mut VecDeque<(usize, Held<T>)>,
        now: Time,
    ) {
        let message = next.seen.fingerprint;
        self.release_older(index);
        let (mut copies, mut ahead) = (Vec::new(), Vec::new());
        for other in (0..self.positions.len()).filter(|other| *other != index) {
            let position = &mut self.positions[other];
            let Some(at) = position.position_of(message) else {
                position.expect(message, now);
                continue;
            };
            // It has skipped the leader's earlier messages, so what it holds may be later than those.
            position.has_older_messages &= position.expected.is_empty();
            let mut later = position.held.split_off(at).into_iter();
            copies.extend(later.next().map(|copy| (Placement::Known, copy.message)));
            ahead.push((other, later));
            self.release_older(other);
            self.positions[other].expected.drop_before(Time::MAX);
            self.positions[other].lead();
        }
        // Where messages repeat, the link that has shown the most has skipped the fewest, and goes first.
        ahead.sort_by_key(|(_, later)| later.len());
        for (other, later) in ahead {
            later.rev().for_each(|it| unsorted.push_front((other, it)));
        }
        self.positions[index].lead();
        self.note_latest(message, now);
        self.released.push_back((placement, next.message));
        self.released.extend(copies);
    }

    /// The link has met the others at a message that follows all that it holds.
    pub(super) fn release_older(&mut self, index: usize) {
        if self.positions[index].held_bytes == 0 && self.positions[index].held.is_empty() {
            return;
        }
        for held in self.positions[index].take_held() {
            let placement = match held.is_counted {
                true => Placement::Known,
                false => self.enter_older(index, held.seen.fingerprint),
            };
            self.released.push_back((placement, held.message));
        }
    }

    /// The link carries other messages than the leading ones, which may yet show them.
    fn release_unordered(&mut self, index: usize) {
        for held in self.positions[index].take_held() {
            let mut placement = Placement::Known;
            if !held.is_counted {
                placement = Placement::OutOfOrder;
                let others = (self.positions.iter_mut().enumerate()).filter(|(it, _)| *it != index);
                others.for_each(|(_, it)| it.expect_unordered(held.seen.fingerprint));
            }
            self.released.push_back((placement, held.message));
        }
    }

    /// The link has not met the others, so only a backlog can tell which is ahead.
    pub(super) fn end_hold(&mut self, index: usize, now: Time) {
        let position = &self.positions[index];
        let may_be_behind = position.has_older_messages || !position.expected.is_empty();
        let is_ahead = |it: &LinkPosition<T>| {
            it.was_prompt && (position.has_older_messages || !it.is_backlogged)
        };
        if may_be_behind && !position.was_prompt && self.leaders().any(is_ahead) {
            self.release_older(index);
            self.positions[index].place = Place::FarBehind;
            return;
        }
        if !self.positions[index].expected.is_empty() && self.leaders().any(|it| !it.is_backlogged)
        {
            return self.release_unordered(index);
        }
        let is_repeat = |it: &Held<T>| self.may_be_given(index, it.seen.fingerprint);
        if self.has_witness(index) && position.held.iter().all(is_repeat) {
            return self.release_older(index);
        }
        self.take_as_reference(index);
        let position = &mut self.positions[index];
        position.expected.lose_order();
        let (has_older_messages, held) = (position.has_older_messages, position.take_held());
        position.lead();
        for (_, other) in (self.positions.iter_mut().enumerate()).filter(|(it, _)| *it != index) {
            other.has_older_messages = has_older_messages;
        }
        let mut unsorted: VecDeque<_> = held.into_iter().map(|held| (index, held)).collect();
        while let Some((_, held)) = unsorted.pop_front_if(|(_, held)| held.is_counted) {
            self.released.push_back((Placement::Known, held.message));
        }
        let is_new = |it: SeenMessage| it.is_prompt && it.time.since(self.advanced) > STALE;
        let may_be_older = may_be_behind && unsorted.front().is_some_and(|it| !is_new(it.1.seen));
        let start = self.released.len();
        if let Some((_, first)) = unsorted.pop_front() {
            self.file(
                index,
                first,
                Some(Placement::AfterBreak),
                &mut unsorted,
                now,
            );
        }
        self.sort_out(unsorted, now);
        // The link leads from now on, but what it held may be older than what others have shown.
        if may_be_older {
            let new = (self.released.range_mut(start..)).filter(|it| it.0.is_new());
            new.for_each(|it| it.0 = Placement::OutOfOrder);
            self.is_broken = true;
        }
    }
}
