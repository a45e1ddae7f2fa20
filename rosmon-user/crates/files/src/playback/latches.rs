//! Tells a latched topic's new messages from its old ones, and from a recorder's copies.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use rosmon_event::{Name, NameMap, Origin};

/// What each publisher of one topic has latched, through all the files.
#[derive(Default)]
pub struct Latches(NameMap<Option<Name>, Latch>);

#[derive(Default)]
struct Latch {
    /// A hash of the last message.
    value: Option<u64>,
    /// Its publisher has been seen to send one value twice.
    repeats: bool,
}

fn hash(message: &[u8]) -> Option<u64> {
    Some(FixedState::default().hash_one(message))
}

impl Latches {
    /// Whether some named publisher has latched it. `rosbag record --repeat-latched`
    /// writes such copies with no connection header.
    pub fn holds(&self, message: &[u8]) -> bool {
        let value = hash(message);
        (self.0.iter()).any(|(node, latch)| node.is_some() && latch.value == value)
    }

    /// `None` for a copy that kept its header.
    pub fn take(
        &mut self,
        node: Option<&Name>,
        opens_a_file: bool,
        message: &[u8],
    ) -> Option<Origin> {
        let (latch, value) = (self.0.entry(node.cloned()).or_default(), hash(message));
        let before = std::mem::replace(&mut latch.value, value);
        if opens_a_file && before == value && !latch.repeats {
            return None;
        }
        latch.repeats |= before == value;
        let is_old = opens_a_file && before.is_none();
        Some(if is_old {
            Origin::Initial
        } else {
            Origin::Seen
        })
    }
}
