//! The kernel filter's maps, around the very functions by which it decides.

use std::collections::HashMap;

use rosmon_common::cursor::Cursor;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::flow::Mode;
use rosmon_common::opening::{self, Opening};
use rosmon_net::{Flow, Segment};
use rosmon_ros1::graph::Request;

#[derive(Default)]
pub struct Filter {
    modes: HashMap<Flow, Mode>,
    claims: HashMap<Flow, Mode>,
    cursors: HashMap<Flow, Cursor>,
    undecided: HashMap<Flow, FirstBytes>,
    /// By the segment that followed them.
    withheld: HashMap<(Flow, u32), FirstBytes>,
    /// The empty name stands for every other topic.
    topics: HashMap<Vec<u8>, Mode>,
}

impl Filter {
    pub fn obey(&mut self, request: &Request) {
        match request {
            Request::SetMode(flow, mode) => {
                let earlier = self.modes.insert(*flow, *mode);
                if earlier == Some(Mode::FULL) {
                    self.cursors.remove(flow);
                }
            }
            Request::Forget(flow) => {
                self.modes.remove(flow);
                self.modes.remove(&flow.reversed());
            }
            Request::SetTopicMode(topic, mode) => {
                let name = topic.as_ref().map_or("", |name| name.as_str());
                self.topics.insert(name.into(), *mode);
            }
            _ => {}
        }
    }

    /// As much of the segment as is copied to the ring.
    pub fn pass<'a>(&mut self, segment: Segment<'a>) -> Option<Segment<'a>> {
        let (payload, cut) = segment.payload.split_at(self.decide(&segment)? as usize);
        Some(Segment {
            payload,
            trimmed: cut.len() as u32,
            ..segment
        })
    }

    fn decide(&mut self, segment: &Segment<'_>) -> Option<u32> {
        let (flow, payload) = (segment.flow, &segment.payload);
        let closing = segment.fin.then_some(0);
        let mode = match (self.modes.get(&flow), self.claims.get(&flow)) {
            (Some(mode), _) if mode.is_skip() => return closing,
            (None, Some(mode)) if mode.is_skip() => {
                let cursor = self.cursors.get_mut(&flow)?;
                let keep;
                (keep, *cursor) = cursor.keep_handshake(segment.sequence, payload);
                return (keep > 0).then_some(keep).or(closing);
            }
            (Some(mode), _) | (None, Some(mode)) => mode,
            (None, None) => return self.claim(segment),
        };
        if mode.is_full() || payload.is_empty() {
            return Some(payload.len() as u32);
        }
        let cursor = (self.cursors.entry(flow))
            .or_insert_with(|| Cursor::joining(mode, segment.sequence, payload));
        let keep;
        (keep, *cursor) = cursor.keep_prefixes(mode, segment.sequence, payload);
        Some(keep)
    }

    pub fn withheld(&self, segment: &Segment<'_>) -> Option<FirstBytes> {
        let key = (segment.flow, segment.sequence);
        self.withheld.get(&key).copied()
    }

    fn recognise(&mut self, segment: &Segment<'_>) -> Option<Opening> {
        let opening = opening::recognise(&segment.payload);
        if opening != Opening::Other || segment.payload.is_empty() {
            return Some(opening);
        }
        let held = self.undecided.get(&segment.flow).copied();
        let earlier = held.filter(|held| held.is_continued_at(segment.sequence));
        let piece = FirstBytes::of_payload(segment.sequence, segment.payload);
        let all = match earlier {
            Some(earlier) => earlier.followed_by(&piece),
            None if held.is_some_and(|held| held.includes(&piece)) => return None,
            None => piece,
        };
        let Some(opening) = all.opening() else {
            self.undecided.insert(segment.flow, all);
            return None;
        };
        self.withheld
            .insert((segment.flow, segment.sequence), earlier?);
        Some(opening)
    }

    fn claim(&mut self, segment: &Segment<'_>) -> Option<u32> {
        let back = segment.flow.reversed();
        let mode = match self.recognise(segment)? {
            Opening::Call => Mode::FULL,
            Opening::Subscription {
                topic_at,
                topic_length,
            } => {
                self.cursors
                    .insert(back, Cursor::at_handshake(segment.acknowledged?));
                let topic = segment.payload[topic_at as usize..].get(..topic_length as usize);
                let topic = topic.filter(|name| name.starts_with(b"/"));
                let known = |name| self.topics.get(name).or(self.topics.get(&b""[..]));
                topic.and_then(known).copied().unwrap_or(Mode::FOLLOW)
            }
            _ => return None,
        };
        self.claims
            .extend([(segment.flow, Mode::FULL), (back, mode)]);
        Some(segment.payload.len() as u32)
    }
}
