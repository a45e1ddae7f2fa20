//! A feed is one publisher's traffic on one watched topic, over all its links. It gives `send` and
//! `receive` events once their order is known.

use std::sync::Arc;

use rosmon_event::{
    Actor, Event, EventKind, GapId, Key, Name, Observation, Origin, Scope, Time, Value,
};
use rosmon_msg::Decoding;

use super::copies::Copies;
use super::copies::message::Placement;
use crate::graph::emitter::{Emitter, Provenance};

pub struct Feed {
    pub node: Name,
    pub topic: Name,
    pub actor: Arc<Actor>,
    pub copies: Copies<HeldMessage>,
    /// Open while the order of its messages is in doubt.
    pub order_gap: Option<GapId>,
    /// Open while it has links, if the master did not list it when they were found.
    pub registration_gaps: Vec<GapId>,
    pub superseded_until: Option<Time>,
    /// Properties that are about to start want its value.
    pub keeps_latest: bool,
    /// When that message came, its length, and what was copied of it.
    pub latest: Option<(Time, u32, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Receiver {
    pub node: Name,
    pub actor: Arc<Actor>,
}

/// A message that waits for its place in the feed's order.
pub struct HeldMessage {
    pub length: u32,
    pub known: Vec<u8>,
    pub receiver: Option<Receiver>,
}

impl Feed {
    pub fn deliver(
        &mut self,
        placement: Placement,
        (length, known): (u32, &[u8]),
        receiver: Option<&Receiver>,
        decoding: &Decoding,
        emitter: &mut Emitter<'_>,
    ) {
        if !matches!(placement, Placement::Known | Placement::Next) {
            self.doubt_order(emitter);
        }
        if placement == Placement::MaybeKnown {
            self.trust_order(emitter);
        }
        if matches!(placement, Placement::Next | Placement::AfterBreak) {
            self.trust_order(emitter);
            if self.keeps_latest {
                self.latest = Some((emitter.now, length, known.to_vec()));
            }
        }
        if placement.is_new() {
            self.send(length, known, decoding, Origin::Seen, emitter);
        }
        if let Some(Receiver { node, actor }) = receiver {
            let provenance = Provenance::new(Origin::Seen, actor);
            emitter.emit(EventKind::Receive, node, Some(&self.topic), provenance);
        }
    }

    /// Any of the feed's links has the `decoding` for all.
    pub fn deliver_released(&mut self, decoding: &Decoding, emitter: &mut Emitter<'_>) {
        while let Some((placement, held)) = self.copies.next_released() {
            let message = (held.length, &held.known[..]);
            self.deliver(
                placement,
                message,
                held.receiver.as_ref(),
                decoding,
                emitter,
            );
        }
    }

    /// Opens a gap while held messages could pass for a silence, and closes it when they no longer can.
    pub fn review_order(&mut self, emitter: &mut Emitter<'_>) {
        if self.copies.is_stuck(emitter.now) {
            self.doubt_order(emitter);
        } else {
            self.trust_order(emitter);
        }
    }

    /// Each message is still checked, but no verdict relies on what came before it.
    fn doubt_order(&mut self, emitter: &mut Emitter<'_>) {
        if self.order_gap.is_none() {
            let (node, topic) = (self.node.clone(), self.topic.clone());
            let reason = format!("{topic} from {node}: its links differ, so the order is unknown");
            self.order_gap = Some(emitter.open_quiet_gap(Scope::Publisher { node, topic }, reason));
        }
    }

    fn trust_order(&mut self, emitter: &mut Emitter<'_>) {
        if let Some(gap) = self.order_gap.take() {
            emitter.close_gap(gap, false);
        }
    }

    /// It may have registered with an earlier master, or have left this one and be sending its
    /// backlog. So its sends prove nothing about its registration.
    pub fn doubt_registration(&mut self, emitter: &mut Emitter<'_>) {
        if self.registration_gaps.is_empty() {
            self.registration_gaps = self.open_registration_gaps(emitter).into();
        }
    }

    /// Newcomers learn of the open gaps only after the feed's latest message.
    pub fn recap_registration_doubt(&self, emitter: &mut Emitter<'_>) {
        if !self.registration_gaps.is_empty() {
            for gap in self.open_registration_gaps(emitter) {
                emitter.close_gap(gap, true);
            }
        }
    }

    fn open_registration_gaps(&self, emitter: &mut Emitter<'_>) -> [GapId; 2] {
        let Self { node, topic, .. } = self;
        let reason = format!(
            "the master does not list {node} for {topic}, so whether it has registered can't be told"
        );
        let open = |kind| emitter.open_gap(Scope::Kind(kind), reason.clone());
        [EventKind::Register, EventKind::Publish].map(open)
    }

    pub fn send(
        &self,
        length: u32,
        known: &[u8],
        decoding: &Decoding,
        origin: Origin,
        emitter: &mut Emitter<'_>,
    ) {
        decoding.with_message(length, known, |message| {
            emitter.observe(Observation::Event(Event {
                origin,
                superseded: self
                    .superseded_until
                    .is_some_and(|until| emitter.now < until),
                message: Some(message),
                details: &[(Key::Bytes, Value::Int(length.into()))],
                actor: Some(&self.actor),
                ..Event::new(emitter.now, EventKind::Send, &self.node, Some(&self.topic))
            }));
        });
    }
}
