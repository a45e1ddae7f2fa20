//! Holds the first bytes of a connection until they tell what it is for, as the live filter does.

use foldhash::HashMap;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::opening::Opening;
use rosmon_net::{Flow, Segment};

const MAX_UNDECIDED: usize = 16_384;

#[derive(Default)]
pub struct Openings(HashMap<Flow, FirstBytes>);

impl Openings {
    /// Takes a segment that opens no connection by itself. Returns the bytes before it, if together they do.
    pub fn take(&mut self, segment: &Segment<'_>) -> Option<FirstBytes> {
        let piece = FirstBytes::of_payload(segment.sequence, segment.payload);
        let held = self.0.get(&segment.flow).copied();
        if held.is_some_and(|held| held.includes(&piece)) {
            return None;
        }
        let earlier = held.filter(|held| held.is_continued_at(segment.sequence));
        let all = earlier.map_or(piece, |earlier| earlier.followed_by(&piece));
        self.0.remove(&segment.flow);
        let Some(opening) = all.opening() else {
            if self.0.len() == MAX_UNDECIDED {
                self.0.clear();
            }
            self.0.insert(segment.flow, all);
            return None;
        };
        earlier.filter(|_| opening != Opening::Other)
    }
}
