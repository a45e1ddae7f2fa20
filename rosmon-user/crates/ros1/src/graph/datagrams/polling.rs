//! When to ask a publisher about a UDPROS link, and what its answer means.
//!
//! Nothing on the wire shows that a publisher has dropped a link, that its last message was lost,
//! or that exactly as many were lost as there are message ids.

use std::time::Duration;

use rosmon_event::Time;

use crate::udpros::IDS;

/// Between two polls of a silent link.
const INTERVAL: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(2)];
/// A poll that has had no answer by then is given up.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// The usual pause is the longest of this many, or of twice as many.
const PAUSES: u32 = 32;

pub struct Polling {
    /// The publisher is on another host, so the network may lose its messages before the tap.
    is_remote: bool,
    last_datagram: Time,
    /// The longest pause of the last full batch, and of the present one.
    longest_pauses: [Duration; 2],
    pauses_in_batch: u32,
    last_poll: Time,
    /// The link's count of messages when the unanswered poll was made.
    polled_at_count: Option<u32>,
    /// By how much the publisher's count is rightly ahead of the link's. It includes messages from
    /// before the link was joined, and those that the publisher's queue dropped.
    offset: Option<u32>,
}

impl Polling {
    pub fn new(is_remote: bool, is_from_start: bool, now: Time) -> Self {
        Self {
            is_remote,
            last_datagram: now,
            longest_pauses: Default::default(),
            pauses_in_batch: 0,
            last_poll: now,
            polled_at_count: None,
            offset: is_from_start.then_some(0),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// `is_of_new_message` is false for the later blocks of a message.
    pub fn note_datagram(&mut self, is_of_new_message: bool, now: Time) {
        let pause = now.since(std::mem::replace(&mut self.last_datagram, now));
        if is_of_new_message {
            if self.pauses_in_batch == PAUSES {
                self.longest_pauses = [self.longest_pauses[1], Duration::ZERO];
                self.pauses_in_batch = 0;
            }
            self.longest_pauses[1] = self.longest_pauses[1].max(pause);
            self.pauses_in_batch += 1;
        }
    }

    /// A time limit that the topic keeps is longer than its pauses, so the first poll comes just
    /// after the usual pause. Each later one comes when the silence has grown by a quarter.
    pub fn next_poll(&self) -> Time {
        let [shortest, longest] = INTERVAL;
        if self.polled_at_count.is_some() {
            return self.last_poll + ANSWER_TIMEOUT;
        }
        if self.is_remote && self.offset.is_none() {
            return self.last_poll + shortest;
        }
        let silence = self.last_poll.since(self.last_datagram);
        let usual = self.longest_pauses[0].max(self.longest_pauses[1]);
        let overdue = self.last_datagram + (usual + (usual / 8).max(shortest)).min(longest);
        let next = match self.last_poll < overdue {
            true => overdue,
            false => self.last_poll + (silence / 4).clamp(shortest, longest),
        };
        match self.is_remote {
            true => next.min(self.last_poll + longest),
            false => next,
        }
    }

    pub fn note_poll(&mut self, count: u32, now: Time) {
        (self.last_poll, self.polled_at_count) = (now, Some(count));
    }

    /// Whether a datagram has come since the last poll.
    pub fn has_resumed(&self) -> bool {
        self.last_datagram > self.last_poll
    }

    /// Takes the publisher's count of the link's messages, if it gave one, and says whether some
    /// are missing from the link's own `count`.
    pub fn take_answer(&mut self, sent: Option<u32>, count: u32) -> bool {
        let Some(count_at_poll) = self.polled_at_count.take() else {
            return false;
        };
        let Some(sent) = sent else {
            self.offset.get_or_insert(0);
            return false;
        };
        let Some(offset) = self.offset else {
            self.offset = Some(sent.wrapping_sub(count_at_poll));
            return false;
        };
        let missing = sent.wrapping_sub(count).wrapping_sub(offset) as i32;
        if missing > 0 || !self.has_resumed() {
            self.offset = Some(sent.wrapping_sub(count));
        }
        // On a link that flows, the ids would have shown a loss of less than a full round.
        match self.has_resumed() {
            true => missing > IDS as i32 / 2,
            false => missing > 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: u64) -> Time {
        Time::default() + Duration::from_millis(millis)
    }

    /// A link that has carried ten messages in its first second.
    fn steady(is_remote: bool) -> Polling {
        let mut polling = Polling::new(is_remote, true, at(0));
        (1..=10).for_each(|it| polling.note_datagram(true, at(100 * it)));
        polling
    }

    #[test]
    fn a_steady_local_link_is_polled_only_once_a_message_is_overdue() {
        let mut polling = steady(false);
        let mut polls = Vec::new();
        while polling.next_poll() < at(60_000) {
            polls.push(polling.next_poll());
            polling.note_poll(10, polling.next_poll());
            polling.take_answer(None, 10);
        }
        assert_eq!(polls[..2], [at(1120), at(1150)]);
        assert!(polls.len() < 50, "{}", polls.len());
    }

    #[test]
    fn a_lost_last_message_is_found_once() {
        let mut polling = steady(true);
        for (time, sent, is_missing) in [(1120, 10, false), (1150, 11, true), (1200, 11, false)] {
            polling.note_poll(10, at(time));
            assert_eq!(polling.take_answer(Some(sent), 10), is_missing, "{time}");
        }
    }

    #[test]
    fn a_flowing_link_misses_a_full_round_of_ids_but_not_what_a_queue_dropped() {
        for (dropped, is_missing) in [(0, false), (3, false), (IDS, true)] {
            let mut polling = steady(true);
            polling.note_poll(10, at(1050));
            polling.note_datagram(true, at(1051));
            assert_eq!(polling.take_answer(Some(11 + dropped), 11), is_missing);
            polling.note_poll(11, at(1200));
            assert!(!polling.take_answer(Some(11 + dropped), 11));
        }
    }

    #[test]
    fn a_joined_link_is_not_blamed_for_what_came_before() {
        let mut polling = Polling::new(true, false, at(0));
        for (sent, is_missing) in [(5000, false), (5000, false), (5001, true)] {
            polling.note_poll(0, polling.next_poll());
            assert_eq!(polling.take_answer(Some(sent), 0), is_missing);
        }
    }
}
