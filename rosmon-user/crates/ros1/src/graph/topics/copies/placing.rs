//! Whether a message is a copy, the next one, or must be held.

use rosmon_event::Time;

use super::message::{Fingerprint, Placement, SeenMessage};
use super::position::{LinkPosition, Place, Replay};
use super::{Copies, LONGEST_HOLD, LONGEST_LAG, STALE, USUAL_LAG};

impl<T> Copies<T> {
    /// `None` if the message must be held. One that advances the sequence has yet to be entered.
    pub(super) fn judge(&mut self, index: usize, seen: SeenMessage) -> Option<Placement> {
        let is_alone = self.positions.len() == 1;
        let (position, message) = (&mut self.positions[index], seen.fingerprint);
        let replay = position.replay.take().filter(|it| seen.time <= it.until);
        let is_replay = |it: &Replay| it.is_of_any || it.of == Some(message);
        let was_replayed = replay.as_ref().is_some_and(is_replay);
        let is_unsure = was_replayed && replay.as_ref().is_some_and(|it| !it.is_certain);
        // A replay follows the handshake at once, and a stream that repeats itself goes on.
        let is_late = seen.time.since(position.followed_since) > USUAL_LAG && seen.is_prompt;
        if is_unsure && is_alone && (is_late || self.repeats) {
            return Some(Placement::AfterBreak);
        }
        if was_replayed {
            // A stalled link may hide a later message with the same bytes, which is then the one replayed.
            let may_be_new = is_unsure || self.positions.iter().any(|it| it.is_stalled);
            return Some(self.enter_copy(index, may_be_new));
        }
        if let Some(may_be_new) = self.take_expected(index, seen) {
            return Some(self.enter_copy(index, may_be_new));
        }
        let position = &mut self.positions[index];
        if seen.is_prompt && seen.time.since(self.disagreed) > LONGEST_LAG {
            position.expected.drop_unordered();
        }
        if position.place != Place::Leading {
            self.disagreed = self.disagreed.max(seen.time);
        }
        if position.expected.take_unordered_copy(message) {
            self.is_broken |= position.place == Place::Leading;
            return Some(Placement::Known);
        }
        let (place, expects_nothing) = (position.place, position.expected.is_empty());
        let may_lead = match place {
            Place::Joined
                if self.recent.iter().any(|(own, _)| *own == message)
                    && self.leaders().next().is_some() =>
            {
                return Some(Placement::Known);
            }
            Place::Leading if self.may_be_skipped(index, seen) => {
                return Some(Placement::MaybeKnown);
            }
            Place::Leading if self.may_be_copy(index, seen) => return None,
            Place::Leading if self.is_broken || self.may_be_echo(message, seen.time) => {
                return Some(Placement::AfterBreak);
            }
            Place::Leading => return Some(Placement::Next),
            Place::FarBehind if !seen.is_prompt && self.leaders().next().is_some() => {
                return Some(self.enter_older(index, message));
            }
            // An older link may have yet to show what was published before this one opened.
            Place::Opened => index == 0 || (replay.is_some() && self.latest.is_none()),
            Place::Joined | Place::FarBehind | Place::Behind => true,
        };
        if !may_lead || !expects_nothing || self.leaders().next().is_some() {
            return None;
        }
        self.take_as_reference(index);
        if place == Place::Opened {
            (self.positions.iter_mut()).for_each(|it| it.has_older_messages = false);
        }
        // The value that was asked for may have overtaken a message that was under way.
        let may_be_older = |asked| !seen.is_prompt || seen.time < asked + USUAL_LAG;
        Some(
            match self.is_broken || self.asked.is_some_and(may_be_older) {
                true => Placement::AfterBreak,
                false => Placement::Next,
            },
        )
    }

    /// `Some` if it is a copy that was expected of the link, with whether it may be a new one all the same.
    fn take_expected(&mut self, index: usize, seen: SeenMessage) -> Option<bool> {
        let position = &mut self.positions[index];
        let is_stale = |shown: Time| seen.is_prompt && seen.time.since(shown) > USUAL_LAG;
        // A link that is ahead may repeat an old message that it was never going to show.
        let is_ahead =
            !position.held.is_empty() && position.expected.newest().is_some_and(is_stale);
        let is_in_order = position.expected.starts_with(seen.fingerprint);
        let oldest = position.expected.oldest()?;
        position.may_be_misaligned |= is_stale(oldest) && self.repeats;
        if is_ahead || !position.expected.take_copy(seen.fingerprint) {
            return None;
        }
        if !seen.is_prompt {
            return Some(false);
        }
        if !is_in_order {
            (position.last_skip, self.disagreed) = (seen.time, seen.time);
        }
        let may_be_new = is_stale(oldest) || (position.may_be_misaligned && self.repeats);
        // It may have opened just too late for the message that was expected of it.
        let may_have_missed = position.place == Place::Opened
            && oldest.since(position.followed_since) < USUAL_LAG
            && seen.time.since(oldest) > STALE / 2;
        if may_be_new || may_have_missed {
            self.last_doubtful_copy = seen.time;
        }
        Some(may_be_new)
    }

    /// The link has met the others.
    fn enter_copy(&mut self, index: usize, may_be_new: bool) -> Placement {
        self.release_older(index);
        let position = &mut self.positions[index];
        (position.has_older_messages, position.diverged_since) = (false, None);
        position.place = match position.expected.is_empty() {
            true => Place::Leading,
            false => Place::Behind,
        };
        match may_be_new && !self.has_witness(index) {
            true => Placement::MaybeKnown,
            false => Placement::Known,
        }
    }

    /// Where messages repeat, a link may have met the others at the wrong one, and would then
    /// give a run of them again. So what it repeats waits for a link whose place is certain.
    fn may_be_copy(&self, index: usize, seen: SeenMessage) -> bool {
        let is_reference = |it: &LinkPosition<T>| {
            it.is_flowing() && !it.may_be_misaligned && it.expected.is_empty()
        };
        let lag = if seen.is_prompt {
            USUAL_LAG
        } else {
            LONGEST_LAG
        };
        let lately = (self.recent.iter()).filter(|(_, time)| seen.time.since(*time) < lag);
        let is_same = |(own, _): &(Fingerprint, Time)| *own == seen.fingerprint;
        // Among messages that are all the same, the link that shows the most is right.
        let is_repeat = || lately.clone().any(is_same) && !lately.clone().all(is_same);
        let own = &self.positions[index];
        // What follows a held message can't overtake it.
        own.may_be_misaligned
            && (!own.held.is_empty() || is_repeat())
            && self.positions.iter().any(is_reference)
    }

    /// After the links have disagreed, one may show again what another has given.
    pub(super) fn may_be_echo(&self, message: Fingerprint, now: Time) -> bool {
        now.since(self.disagreed) < LONGEST_HOLD
            && self.positions.len() > 1
            && self.recent.iter().any(|(it, _)| *it == message)
    }

    /// Whether another link would show a new message all the same.
    pub(super) fn has_witness(&self, index: usize) -> bool {
        let mut others = (self.positions.iter().enumerate()).filter(|(it, _)| *it != index);
        others.any(|(_, it)| it.is_flowing() && it.replay.is_none() && it.expected.is_empty())
    }

    /// A link that has seemed to catch up, by a skip or with a backlog, may instead have been further behind.
    fn may_be_skipped(&self, index: usize, seen: SeenMessage) -> bool {
        let own = &self.positions[index];
        let is_recent = |time: Time| seen.time.since(time) < USUAL_LAG;
        let mut same = self.recent.iter().filter(|(it, _)| *it == seen.fingerprint);
        same.any(|(_, time)| own.was_overtaken || (is_recent(own.last_skip) && is_recent(*time)))
    }

    /// The sequence goes on as this link shows it.
    pub(super) fn take_as_reference(&mut self, index: usize) {
        if self.positions[index].may_be_misaligned {
            for (other, position) in self.positions.iter_mut().enumerate() {
                position.may_be_misaligned = other != index;
            }
        }
    }

    /// Whether the link may have met the others too early, so that it shows this message again.
    pub(super) fn may_be_given(&self, index: usize, message: Fingerprint) -> bool {
        self.positions[index].may_be_misaligned && self.recent.iter().any(|(it, _)| *it == message)
    }

    /// For a message that the leading links have passed without showing it.
    pub(super) fn enter_older(&mut self, index: usize, message: Fingerprint) -> Placement {
        if self.positions[index].has_older_messages {
            return Placement::Known;
        }
        if self.may_be_given(index, message) {
            return Placement::MaybeKnown;
        }
        for (other, position) in self.positions.iter_mut().enumerate() {
            if other != index && position.place != Place::Leading {
                position.expect_unordered(message);
            }
        }
        Placement::OutOfOrder
    }
}
