//! Connections that do not open with one whole header from a subscriber.

use std::time::Duration;

use foldhash::HashMap;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::opening::Opening;
use rosmon_event::{EventKind, Scope, Time};
use rosmon_net::{Flow, Segment};

use super::Graph;
use super::taps::{Purpose, Tap, TapId};

const MAX_UNDECIDED: usize = 16_384;
/// By then a publisher has answered a subscriber that only sends a publisher's fields.
const ANSWER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Openings {
    /// Of a capture. On a live graph, the filter holds them.
    undecided: HashMap<Flow, FirstBytes>,
    was_last_unrecognised: bool,
}

impl Graph<'_> {
    /// Whether the last segment may continue bytes that the filter has withheld.
    pub fn take_lack_of_first_bytes(&mut self) -> bool {
        std::mem::take(&mut self.openings.was_last_unrecognised)
    }

    /// Takes that segment again, with them.
    pub fn segment_after(&mut self, time: Time, earlier: &FirstBytes, segment: &Segment<'_>) {
        self.advance(time);
        self.take_joined(earlier, segment);
    }

    fn take_joined(&mut self, earlier: &FirstBytes, segment: &Segment<'_>) {
        let mut payload: Vec<u8> = earlier.bytes().collect();
        payload.extend_from_slice(segment.payload);
        self.take_segment(&Segment {
            sequence: earlier.sequence,
            payload: &payload,
            ..*segment
        });
        self.openings.was_last_unrecognised = false;
    }

    /// A segment of no known connection, which does not open one by itself.
    pub(super) fn take_unrecognised(&mut self, segment: &Segment<'_>) {
        if segment.payload.is_empty() {
            return;
        }
        if self.offline.is_none() {
            self.openings.was_last_unrecognised = true;
            return;
        }
        let undecided = &mut self.openings.undecided;
        let piece = FirstBytes::of_payload(segment.sequence, segment.payload);
        let held = undecided.get(&segment.flow).copied();
        if held.is_some_and(|held| held.includes(&piece)) {
            return;
        }
        let earlier = held.filter(|held| held.is_continued_at(segment.sequence));
        let all = earlier.map_or(piece, |earlier| earlier.followed_by(&piece));
        undecided.remove(&segment.flow);
        match (all.opening(), earlier) {
            (None, _) => {
                if undecided.len() == MAX_UNDECIDED {
                    undecided.clear();
                }
                undecided.insert(segment.flow, all);
            }
            (Some(Opening::Other), _) | (_, None) => {}
            (_, Some(earlier)) => self.take_joined(&earlier, segment),
        }
    }

    /// Where a subscriber's header went by unrecognised, its publisher's was taken for one.
    /// The nodes are then asked about that link.
    pub(super) fn review_reversed_handshakes(&mut self) {
        let overdue = self.outlet.now - ANSWER_PATIENCE;
        let reversed = |(id, tap): (TapId, &Tap)| match &tap.purpose {
            Purpose::Handshake(it) => Some((id, it.reversed(tap.last_active <= overdue)?)),
            _ => None,
        };
        for (id, (publisher, topic)) in self.taps.iter().filter_map(reversed).collect::<Vec<_>>() {
            if !self.registry.is_live_publisher(&publisher, &topic) {
                continue;
            }
            self.skip(id);
            if self.outlet.is_ready {
                let reason =
                    format!("a subscriber's header to {publisher} on {topic} was not seen");
                let is_watched = self.types.demand(&topic).is_some();
                let messages = is_watched.then(|| Scope::Publisher {
                    node: publisher,
                    topic: topic.clone(),
                });
                let link =
                    (self.wants_connections(&topic)).then_some(Scope::Kind(EventKind::Connect));
                for scope in messages.into_iter().chain(link) {
                    self.outlet.report_missed(scope, reason.clone());
                }
            }
            self.surveys.want([topic]);
        }
    }
}
