//! Telling a new message from another link's copy of one already sent.
//!
//! Messages often repeat byte for byte and any link may run ahead, so copies are
//! matched by count: the link that shows a message first puts it on every other
//! link's list of debts, and a copy pays one off.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use super::taps::TapId;

/// A link may lag by at least this many distinct messages.
const GENERATION: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(length: u32, bytes: &[u8]) -> Self {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self(KEYS.hash_one((length, bytes)))
    }
}

#[derive(Default)]
pub struct Copies {
    ledgers: Vec<Ledger>,
    /// What a latching publisher would replay.
    latest: Option<Fingerprint>,
}

struct Ledger {
    link: TapId,
    /// The older generation is dropped whole when the newer one fills.
    debts: [HashMap<Fingerprint, u32>; 2],
    expected_replay: Option<Fingerprint>,
}

impl Copies {
    pub fn links(&self) -> impl Iterator<Item = TapId> {
        self.ledgers.iter().map(|ledger| ledger.link)
    }

    pub fn add_link(&mut self, link: TapId, is_latching: bool) {
        let expected_replay = self.latest.filter(|_| is_latching);
        self.ledgers.push(Ledger {
            link,
            debts: Default::default(),
            expected_replay,
        });
    }

    pub fn remove_link(&mut self, link: TapId) {
        self.ledgers.retain(|ledger| ledger.link != link);
    }

    /// What an idle link still owes was dropped from its queue, and will never come.
    pub fn forgive(&mut self, link: TapId) {
        for ledger in self.ledgers.iter_mut().filter(|ledger| ledger.link == link) {
            ledger.debts = Default::default();
        }
    }

    pub fn expect_no_replay(&mut self, link: TapId) {
        for ledger in self.ledgers.iter_mut().filter(|ledger| ledger.link == link) {
            ledger.expected_replay = None;
        }
    }

    /// Whether a latched value that was asked for is the first message seen.
    pub fn is_first(&mut self, latched: Fingerprint) -> bool {
        let is_first = self.latest.is_none();
        self.latest.get_or_insert(latched);
        is_first
    }

    /// Whether `link` is the first to show this occurrence of the message.
    pub fn is_new(&mut self, link: TapId, message: Fingerprint) -> bool {
        if self
            .ledgers
            .iter_mut()
            .any(|ledger| ledger.link == link && ledger.settle(message))
        {
            return false;
        }
        for ledger in self.ledgers.iter_mut().filter(|ledger| ledger.link != link) {
            ledger.charge(message);
        }
        self.latest = Some(message);
        true
    }
}

impl Ledger {
    fn charge(&mut self, message: Fingerprint) {
        if self.debts[1].len() == GENERATION {
            self.debts.swap(0, 1);
            self.debts[1].clear();
        }
        let count = self.debts[1].entry(message).or_default();
        *count = count.saturating_add(1);
    }

    fn settle(&mut self, message: Fingerprint) -> bool {
        if self.expected_replay.take() == Some(message) {
            return true;
        }
        self.debts.iter_mut().any(|debts| {
            match debts.get_mut(&message) {
                None => return false,
                Some(1) => drop(debts.remove(&message)),
                Some(count) => *count -= 1,
            }
            true
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(value: u8) -> Fingerprint {
        Fingerprint::of(1, &[value])
    }

    #[test]
    fn each_message_is_new_once_however_links_interleave_and_drop() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut published: Vec<u8> = (0..60).map(|_| random.u8(..3)).collect();
            let thinned = published
                .iter()
                .copied()
                .filter(|_| random.bool())
                .collect();
            let mut queues = [published.clone(), published.clone(), thinned].map(Vec::into_iter);
            let mut copies = Copies::default();
            (0..3).for_each(|link| copies.add_link(TapId(link), false));
            let mut sent = Vec::new();
            while queues.iter().any(|queue| queue.len() > 0) {
                let link = random.usize(..3);
                let next = queues[link].next();
                sent.extend(next.filter(|&value| copies.is_new(TapId(link), message(value))));
            }
            sent.sort_unstable();
            published.sort_unstable();
            assert_eq!(sent, published, "seed {seed}");
        }
    }

    #[test]
    fn a_latched_replay_is_not_new_but_the_same_value_published_again_is() {
        let (first, second) = (TapId(0), TapId(1));
        let mut copies = Copies::default();
        copies.add_link(first, true);
        assert!(copies.is_new(first, message(1)));
        copies.add_link(second, true);
        let shown = [second, second, first].map(|link| copies.is_new(link, message(1)));
        assert_eq!(shown, [false, true, false]);
    }

    #[test]
    fn a_payload_for_one_subscriber_alone_is_new() {
        let mut copies = Copies::default();
        (0..2).for_each(|link| copies.add_link(TapId(link), false));
        assert!(copies.is_new(TapId(0), message(1)) && copies.is_new(TapId(1), message(2)));
    }
}
