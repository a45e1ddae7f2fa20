//! A watched link: its messages to `send` and `receive` events.

use std::sync::Arc;
use std::time::Duration;

use rosmon_common::cursor::MIN_TRIMMED;

use super::Request;
use super::copies::Fingerprint;
use super::feeds::{Feed, FeedId};
use super::outlet::{Grounds, Outlet};
use super::taps::TapId;
use super::trimming::{MIN_PREFIX, Trimming};
use super::types::Decoding;
use crate::event::{
    Actor, Event, EventKind, GapId, Key, Name, Observation, Origin, Scope, Time, Value,
};
use crate::net::{Chunk, Flow};
use crate::ros::msg::Definition;
use crate::ros::tcpros::{Framed, Framer, Framing, Trouble};

/// How long bytes may wait for a boundary before the link counts as blind.
const SEARCH_PATIENCE: Duration = Duration::from_secs(1);

pub struct Link {
    pub feed: FeedId,
    framer: Framer,
    decoding: Decoding,
    was_joined_late: bool,
    pub state: LinkState,
}

pub struct LinkState {
    id: TapId,
    /// From the publisher to the subscriber.
    pub flow: Flow,
    pub publisher: Name,
    pub topic: Name,
    pub subscriber: Name,
    receiver: Arc<Actor>,
    /// False once the subscriber has left, though messages may still arrive.
    pub is_received: bool,
    /// Its definition came from elsewhere than its own handshake, and no message has fitted it yet.
    pub is_unproved: bool,
    trimming: Trimming,
    gap: Option<GapId>,
    unplaced_since: Option<Time>,
}

impl Link {
    pub fn new(
        (id, flow): (TapId, Flow),
        (feed_id, feed): (FeedId, &Feed),
        (subscriber, receiver): (Name, Arc<Actor>),
        decoding: Decoding,
        framer: Framer,
        outlet: &mut Outlet<'_>,
    ) -> Self {
        let mut trimming = Trimming::new(decoding.prefix());
        if framer.is_searching() && decoding.definition().is_none() {
            trimming.copy_whole_for_now();
        }
        outlet.requests.extend(
            trimming
                .take_change()
                .map(|mode| Request::SetMode(flow, mode)),
        );
        let state = LinkState {
            id,
            flow,
            publisher: feed.node.clone(),
            topic: feed.topic.clone(),
            subscriber,
            receiver,
            is_received: true,
            is_unproved: framer.is_searching(),
            trimming,
            gap: None,
            unplaced_since: None,
        };
        Self {
            feed: feed_id,
            was_joined_late: framer.is_searching(),
            framer,
            decoding,
            state,
        }
    }

    pub fn push(&mut self, chunk: Chunk<'_>, feed: &mut Feed, outlet: &mut Outlet<'_>) {
        let Self {
            framer,
            decoding,
            state,
            ..
        } = self;

        let framing = Framing {
            definition: decoding.definition(),
            wanted: state.trimming.wanted(),
        };
        let mut emit = |framed: Framed<'_>| match framed {
            Framed::Message { length, known } => {
                state.message(length, known, decoding, feed, outlet)
            }
            Framed::Trouble(trouble) => state.trouble(trouble, outlet),
        };
        match chunk {
            Chunk::Data { bytes, trimmed } => framer.push(bytes, trimmed, framing, &mut emit),
            Chunk::Lost(count) => framer.lose(count, &mut emit),
            Chunk::Conflict => framer.lose_place(Trouble::Conflict, &mut emit),
            Chunk::End => return,
        }
        if framer.is_searching() {
            state.unplaced_since.get_or_insert(outlet.now);
        } else {
            state.regain_sight(outlet);
        }
    }

    /// Tells the kernel of a new mode. `copied_until` is the stream's next sequence
    /// number, if the filter has just copied a segment whole.
    pub fn steer(&mut self, copied_until: Option<u32>, outlet: &mut Outlet<'_>) {
        let state = &mut self.state;
        if let Some((sequence, distance)) = copied_until.zip(self.framer.distance_to_next()) {
            state
                .trimming
                .point_out(sequence.wrapping_add(distance as u32));
        }
        outlet.requests.extend(
            state
                .trimming
                .take_change()
                .map(|mode| Request::SetMode(state.flow, mode)),
        );
    }

    pub fn would_gain_by(&self, offered: &Definition) -> bool {
        match self.decoding.definition() {
            Some(own) => self.state.is_unproved && own.md5() != offered.md5(),
            None => self.was_joined_late,
        }
    }

    pub fn redefine(&mut self, decoding: Decoding, outlet: &mut Outlet<'_>) {
        self.state.trimming = Trimming::new(decoding.prefix());
        self.state.trimming.copy_whole_for_now();
        self.decoding = decoding;
        self.steer(None, outlet);
    }

    pub fn decoding(&self) -> &Decoding {
        &self.decoding
    }

    /// For other fields of the same definition.
    pub fn reread(&mut self, decoding: Decoding, outlet: &mut Outlet<'_>) {
        if decoding.prefix() == self.decoding.prefix() {
            self.decoding = decoding;
        } else {
            self.redefine(decoding, outlet);
        }
    }

    pub fn is_inside_message(&self) -> bool {
        self.framer.is_inside_message()
    }

    pub fn buffered(&self) -> usize {
        self.framer.buffered()
    }

    pub fn has_unplaced_bytes(&self) -> bool {
        self.state.unplaced_since.is_some()
    }

    /// Whether the link has only now been found blind.
    pub fn report_unplaced(&mut self, now: Time, outlet: &mut Outlet<'_>) -> bool {
        let state = &mut self.state;
        let is_overdue = state.gap.is_none()
            && state
                .unplaced_since
                .is_some_and(|since| now.since(since) >= SEARCH_PATIENCE);
        if is_overdue {
            let cause = match self.decoding.definition() {
                Some(definition) => format!("its bytes are no {} messages", definition.type_name()),
                None => "without a definition, no message boundary can be found".to_owned(),
            };
            state.lose_sight(&cause, outlet);
        }
        is_overdue
    }

    pub fn close(mut self, feed: &mut Feed, outlet: &mut Outlet<'_>) {
        self.report_unplaced(Time::MAX, outlet);
        self.state.regain_sight(outlet);
        feed.copies.remove_link(self.state.id);
    }
}

impl LinkState {
    pub fn lose_sight(&mut self, cause: &str, outlet: &mut Outlet<'_>) {
        if self.gap.is_none() {
            let Self {
                topic,
                publisher,
                subscriber,
                ..
            } = &self;
            let reason = format!("{topic} from {publisher} to {subscriber}: {cause}");
            let scope = Scope::Publisher {
                node: publisher.clone(),
                topic: topic.clone(),
            };
            self.gap = Some(outlet.open_gap(scope, reason));
        }
    }

    fn regain_sight(&mut self, outlet: &mut Outlet<'_>) {
        self.unplaced_since = None;
        if let Some(gap) = self.gap.take() {
            outlet.close_gap(gap, true);
        }
    }

    fn trouble(&mut self, trouble: Trouble, outlet: &mut Outlet<'_>) {
        if trouble == Trouble::Mistrimmed && self.unplaced_since.is_none() {
            self.trimming.note_mistrim();
        }
        self.trimming.copy_whole_for_now();
        // What goes by while a link is being joined belongs to the time before the attach.
        if outlet.is_ready || !self.is_unproved {
            self.lose_sight(&trouble.to_string(), outlet);
        }
    }

    fn message(
        &mut self,
        length: u32,
        known: &[u8],
        decoding: &Decoding,
        feed: &mut Feed,
        outlet: &mut Outlet<'_>,
    ) {
        self.regain_sight(outlet);
        self.is_unproved = false;
        self.trimming.saw_message(length);
        let extent = decoding.extent(known);
        if let Err(needed) = extent
            && needed <= length as usize
        {
            self.trimming.widen(needed);
        }
        if feed
            .copies
            .is_new(self.id, fingerprint(length, known, extent, decoding))
        {
            if feed.keeps_latest {
                feed.latest = Some((length, known.to_vec()));
            }
            send(feed, length, known, decoding, Origin::Seen, outlet);
        }
        if self.is_received {
            outlet.announce(
                EventKind::Receive,
                &self.subscriber,
                Some(&self.topic),
                Grounds::new(Origin::Seen, &self.receiver),
            );
        }
    }
}

/// Takes the value that a publisher has latched since before the attach.
pub fn take_latched(body: &[u8], decoding: &Decoding, feed: &mut Feed, outlet: &mut Outlet<'_>) {
    let length = body.len() as u32;
    if feed.keeps_latest {
        feed.latest.get_or_insert_with(|| (length, body.to_vec()));
    }
    if feed
        .copies
        .is_first(fingerprint(length, body, decoding.extent(body), decoding))
    {
        send(feed, length, body, decoding, Origin::Initial, outlet);
    }
}

pub fn send(
    feed: &Feed,
    length: u32,
    known: &[u8],
    decoding: &Decoding,
    origin: Origin,
    outlet: &mut Outlet<'_>,
) {
    decoding.with_message(length, known, |message| {
        outlet.observe(Observation::Event(Event {
            origin,
            superseded: feed
                .superseded_until
                .is_some_and(|until| outlet.now < until),
            message: Some(message),
            details: &[(Key::Bytes, Value::Int(length.into()))],
            actor: Some(&feed.actor),
            ..Event::new(outlet.now, EventKind::Send, &feed.node, Some(&feed.topic))
        }));
    });
}

/// Covers every wanted field, but no byte that one link might show and another
/// not. It leaves out a Header's `seq`, which rospy changes on a latched replay.
fn fingerprint(
    length: u32,
    known: &[u8],
    extent: Result<usize, usize>,
    decoding: &Decoding,
) -> Fingerprint {
    let shared = extent.unwrap_or(0).max(MIN_PREFIX as usize);
    let end = if length < MIN_TRIMMED {
        known.len()
    } else {
        shared.min(known.len())
    };
    let has_sequence = decoding
        .definition()
        .is_some_and(|definition| definition.has_header());
    Fingerprint::of(
        length,
        &known[if has_sequence { end.min(4) } else { 0 }..end],
    )
}
