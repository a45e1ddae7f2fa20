//! A watched link: its messages to `send` and `receive` events.

use std::sync::Arc;
use std::time::Duration;

use rosmon_common::cursor::MIN_TRIMMED;
use rosmon_common::sieve::Sieve;
use rosmon_event::{Actor, GapId, Name, Origin, Scope, Time};
use rosmon_msg::Decoding;
use rosmon_msg::Definition;
use rosmon_net::{Chunk, Flow};

use super::copies::message::{Fingerprint, SeenMessage};
use super::feed::{Feed, HeldMessage, Receiver};
use super::feeds::{FeedId, Feeds};
use super::trimming::{MIN_PREFIX, Trimming};
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::registry::departures::Activity;
use crate::graph::requests::Request;
use crate::tcpros::{Framed, Framer, Framing, FramingError};

/// How long bytes may wait for a boundary before the link counts as blind.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(1);
/// A backlog follows an acknowledgement within this.
const BACKLOG_DELAY: Duration = Duration::from_millis(1);

pub struct Link {
    pub feed: FeedId,
    framer: Framer,
    decoding: Decoding,
    was_joined_late: bool,
    /// What the kernel was last told.
    sieve: Option<Box<Sieve>>,
    pub state: LinkState,
}

pub struct LinkState {
    id: LinkId,
    /// From the publisher to the subscriber.
    pub flow: Flow,
    pub publisher: Name,
    pub topic: Name,
    pub subscriber: Name,
    receiver: Receiver,
    /// False once the subscriber has left, though messages may still arrive.
    pub is_received: bool,
    /// Its definition came from elsewhere than its own handshake, and no message has fitted it yet.
    pub is_unproved: bool,
    trimming: Trimming,
    gap: Option<GapId>,
    /// The cause of a gap that waits until an overflow's own gap has closed.
    deferred_gap: Option<String>,
    unplaced_since: Option<Time>,
    /// Their fingerprints depend on which fields are wanted.
    has_large_messages: bool,
    last_packet: Time,
    /// No backlog went before its present message.
    is_prompt: bool,
    is_stalled: bool,
}

impl Link {
    pub fn new(
        (id, flow): (LinkId, Flow),
        (feed_id, feed): (FeedId, &Feed),
        (subscriber, receiver): (Name, Arc<Actor>),
        decoding: Decoding,
        framer: Framer,
        emitter: &mut Emitter<'_>,
    ) -> Self {
        let mut trimming = Trimming::new(decoding.prefix());
        if framer.is_searching() && decoding.definition().is_none() {
            trimming.copy_whole_for_now();
        }
        emitter.requests.extend(
            trimming
                .take_change()
                .map(|mode| Request::SetMode(flow, mode)),
        );
        let state = LinkState {
            id,
            flow,
            publisher: feed.node.clone(),
            topic: feed.topic.clone(),
            subscriber: subscriber.clone(),
            receiver: Receiver {
                node: subscriber,
                actor: receiver,
            },
            is_received: true,
            is_unproved: framer.is_searching(),
            trimming,
            gap: None,
            deferred_gap: None,
            unplaced_since: None,
            has_large_messages: false,
            last_packet: emitter.now,
            is_prompt: true,
            is_stalled: false,
        };
        let mut link = Self {
            sieve: None,
            feed: feed_id,
            was_joined_late: framer.is_searching(),
            framer,
            decoding,
            state,
        };
        link.update_sieve(emitter);
        link
    }

    pub fn update_sieve(&mut self, emitter: &mut Emitter<'_>) {
        let sieve = (self.decoding).sieve(&self.state.topic, emitter.calm.as_deref());
        if sieve.as_ref() != self.sieve.as_deref() {
            self.sieve = sieve.map(Box::new);
            emitter.request(Request::SetSieve(self.state.flow, self.sieve.clone()));
        }
    }

    /// Comes before a TCP packet of either direction, with how the connection stood until then.
    pub fn note_packet(&mut self, was_backlogged: bool, now: Time) {
        let pause = now.since(std::mem::replace(&mut self.state.last_packet, now));
        if !self.framer.is_inside_message() {
            self.state.is_prompt = !was_backlogged && pause >= BACKLOG_DELAY;
        }
    }

    /// Comes after a TCP packet of either direction.
    pub fn note_window(&mut self, is_stalled: bool, feeds: &mut Feeds, emitter: &mut Emitter<'_>) {
        if std::mem::replace(&mut self.state.is_stalled, is_stalled) != is_stalled {
            let feed = &mut feeds[self.feed];
            feed.copies
                .note_window(self.state.id, is_stalled, emitter.now);
            feed.deliver_released(&self.decoding, emitter);
            feed.review_order(emitter);
        }
    }

    pub fn push(&mut self, chunk: Chunk<'_>, feed: &mut Feed, emitter: &mut Emitter<'_>) {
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
                state.message(length, known, decoding, feed, emitter)
            }
            Framed::FramingError(trouble) => state.trouble(trouble, emitter),
        };
        match chunk {
            Chunk::Data { bytes, trimmed } => framer.push(bytes, trimmed, framing, &mut emit),
            Chunk::Lost(count) => framer.lose(count, &mut emit),
            Chunk::Conflict => framer.lose_place(FramingError::Conflict, &mut emit),
            Chunk::End => return,
        }
        if framer.is_searching() {
            state.unplaced_since.get_or_insert(emitter.now);
        } else {
            state.close_gap(emitter);
        }
        // Messages may be going by unread, well before the link is reported as blind.
        if feed.copies.note_search(state.id, framer.is_searching()) {
            feed.review_order(emitter);
        }
    }

    /// Tells the kernel of a new mode. `copied_until` is the stream's next sequence
    /// number, if the filter has just copied a segment whole.
    pub fn update_mode(&mut self, copied_until: Option<u32>, emitter: &mut Emitter<'_>) {
        let state = &mut self.state;
        if let Some((sequence, distance)) = copied_until.zip(self.framer.distance_to_next()) {
            state
                .trimming
                .set_boundary(sequence.wrapping_add(distance as u32));
        }
        emitter.requests.extend(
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

    pub fn redefine(&mut self, decoding: Decoding, emitter: &mut Emitter<'_>) {
        self.state.trimming = Trimming::new(decoding.prefix());
        self.state.trimming.copy_whole_for_now();
        self.decoding = decoding;
        self.update_mode(None, emitter);
        self.update_sieve(emitter);
    }

    pub fn decoding(&self) -> &Decoding {
        &self.decoding
    }

    /// For other fields of the same definition.
    pub fn reread(&mut self, decoding: Decoding, feed: &mut Feed, emitter: &mut Emitter<'_>) {
        if decoding.prefix() == self.decoding.prefix() {
            self.decoding = decoding;
        } else {
            if self.state.has_large_messages {
                feed.copies.expect_other_fingerprints(self.state.id);
            }
            self.redefine(decoding, emitter);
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
    pub fn report_unplaced(&mut self, now: Time, emitter: &mut Emitter<'_>) -> bool {
        let state = &mut self.state;
        let is_overdue = state.gap.is_none()
            && state.deferred_gap.is_none()
            && state
                .unplaced_since
                .is_some_and(|since| now.since(since) >= SEARCH_TIMEOUT);
        if is_overdue {
            let cause = match self.decoding.definition() {
                Some(definition) => format!("its bytes are no {} messages", definition.type_name()),
                None => "without a definition, no message boundary can be found".to_owned(),
            };
            state.open_gap(&cause, emitter);
        }
        is_overdue
    }

    /// Gives the feed's messages that will have been held too long by `time`.
    pub fn review_copies(
        &self,
        activity: Activity,
        time: Time,
        feed: &mut Feed,
        emitter: &mut Emitter<'_>,
    ) {
        let idle_since = match activity {
            Activity::IdleSince(since) => Some(since),
            Activity::Closed | Activity::Backlogged | Activity::Throttled => None,
        };
        (feed.copies).note_activity(self.state.id, idle_since, emitter.now);
        feed.copies.end_holds(time, emitter.now);
        feed.deliver_released(&self.decoding, emitter);
        feed.review_order(emitter);
    }

    pub fn close(mut self, feed: &mut Feed, emitter: &mut Emitter<'_>) {
        self.report_unplaced(Time::MAX, emitter);
        self.state.close_gap(emitter);
        if feed.copies.may_end_early(self.state.id, emitter.now) {
            let cause = "it closed while a repeated message could not be told from a copy";
            self.state.open_gap(cause, emitter);
            self.state.close_gap(emitter);
        }
        feed.copies.remove_link(self.state.id, emitter.now);
        feed.deliver_released(&self.decoding, emitter);
        feed.review_order(emitter);
        if feed.copies.links().next().is_none() {
            (feed.registration_gaps.drain(..)).for_each(|gap| emitter.close_gap(gap, true));
        }
    }
}

impl LinkState {
    pub fn open_gap(&mut self, cause: &str, emitter: &mut Emitter<'_>) {
        if self.gap.is_none() && emitter.is_overflowing {
            self.deferred_gap.get_or_insert_with(|| cause.to_owned());
        } else if self.gap.is_none() {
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
            self.gap = Some(emitter.open_gap(scope, reason));
        }
    }

    pub fn open_deferred_gap(&mut self, emitter: &mut Emitter<'_>) {
        if let Some(cause) = self.deferred_gap.take() {
            self.open_gap(&cause, emitter);
        }
    }

    pub fn close_gap(&mut self, emitter: &mut Emitter<'_>) {
        (self.unplaced_since, self.deferred_gap) = (None, None);
        if let Some(gap) = self.gap.take() {
            emitter.close_gap(gap, true);
        }
    }

    fn trouble(&mut self, trouble: FramingError, emitter: &mut Emitter<'_>) {
        if trouble == FramingError::Mistrimmed && self.unplaced_since.is_none() {
            self.trimming.note_mistrim();
        }
        self.trimming.copy_whole_for_now();
        // What goes by while a link is being joined belongs to the time before the attach.
        if emitter.is_ready || !self.is_unproved {
            self.open_gap(&trouble.to_string(), emitter);
        }
    }

    fn message(
        &mut self,
        length: u32,
        known: &[u8],
        decoding: &Decoding,
        feed: &mut Feed,
        emitter: &mut Emitter<'_>,
    ) {
        self.close_gap(emitter);
        self.is_unproved = false;
        self.has_large_messages |= length >= MIN_TRIMMED;
        self.trimming.saw_message(length);
        let extent = decoding.extent(known);
        if let Err(needed) = extent
            && needed <= length as usize
        {
            self.trimming.widen(needed);
        }
        let seen = SeenMessage {
            fingerprint: fingerprint(length, known, extent, decoding),
            time: emitter.now,
            is_prompt: self.is_prompt,
            bytes: known.len(),
        };
        let receiver = self.is_received.then_some(&self.receiver);
        let placement = feed.copies.take(self.id, seen, || HeldMessage {
            length,
            known: known.to_vec(),
            receiver: receiver.cloned(),
        });
        feed.deliver_released(decoding, emitter);
        match placement {
            Some(placement) => {
                feed.deliver(placement, (length, known), receiver, decoding, emitter)
            }
            None => feed.review_order(emitter),
        }
    }
}

/// Takes the value that a publisher has latched since before the attach.
pub fn take_latched(body: &[u8], decoding: &Decoding, feed: &mut Feed, emitter: &mut Emitter<'_>) {
    let length = body.len() as u32;
    if feed.keeps_latest {
        feed.latest
            .get_or_insert_with(|| (Time::MIN, length, body.to_vec()));
    }
    let latched = fingerprint(length, body, decoding.extent(body), decoding);
    if feed.copies.is_first(latched, emitter.now) {
        feed.send(length, body, decoding, Origin::Initial, emitter);
    }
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
