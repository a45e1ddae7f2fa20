//! A feed's messages to `send` and `receive` events, once their order is known.

use std::sync::Arc;

use rosmon_event::{Actor, Event, EventKind, GapId, Key, Name, Observation, Origin, Scope, Value};
use rosmon_msg::Decoding;

use super::copies::Novelty;
use super::feeds::Feed;
use super::outlet::{Grounds, Outlet};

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
        novelty: Novelty,
        (length, known): (u32, &[u8]),
        receiver: Option<&Receiver>,
        decoding: &Decoding,
        outlet: &mut Outlet<'_>,
    ) {
        if !matches!(novelty, Novelty::Known | Novelty::Next) {
            self.doubt_order(outlet);
        }
        if novelty == Novelty::MaybeKnown {
            self.trust_order(outlet);
        }
        if matches!(novelty, Novelty::Next | Novelty::AfterBreak) {
            self.trust_order(outlet);
            if self.keeps_latest {
                self.latest = Some((outlet.now, length, known.to_vec()));
            }
        }
        if novelty.is_new() {
            self.send(length, known, decoding, Origin::Seen, outlet);
        }
        if let Some(Receiver { node, actor }) = receiver {
            let grounds = Grounds::new(Origin::Seen, actor);
            outlet.announce(EventKind::Receive, node, Some(&self.topic), grounds);
        }
    }

    /// Any of the feed's links has the `decoding` for all.
    pub fn deliver_released(&mut self, decoding: &Decoding, outlet: &mut Outlet<'_>) {
        while let Some((novelty, held)) = self.copies.next_released() {
            let message = (held.length, &held.known[..]);
            self.deliver(novelty, message, held.receiver.as_ref(), decoding, outlet);
        }
    }

    /// A silence is no proof while messages are held, and no message's place is in doubt once none is.
    pub fn review_order(&mut self, outlet: &mut Outlet<'_>) {
        if self.copies.is_stuck(outlet.now) {
            self.doubt_order(outlet);
        } else {
            self.trust_order(outlet);
        }
    }

    /// Each message is still checked, but no verdict relies on what came before it.
    fn doubt_order(&mut self, outlet: &mut Outlet<'_>) {
        if self.order_gap.is_none() {
            let (node, topic) = (self.node.clone(), self.topic.clone());
            let reason = format!("{topic} from {node}: its links differ, so the order is unknown");
            self.order_gap = Some(outlet.open_quiet_gap(Scope::Publisher { node, topic }, reason));
        }
    }

    fn trust_order(&mut self, outlet: &mut Outlet<'_>) {
        if let Some(gap) = self.order_gap.take() {
            outlet.close_gap(gap, false);
        }
    }

    /// It may have registered with an earlier master, or have left this one and be sending its
    /// backlog. So its sends prove nothing about its registration.
    pub fn doubt_registration(&mut self, outlet: &mut Outlet<'_>) {
        if self.registration_gaps.is_empty() {
            self.registration_gaps = self.open_registration_gaps(outlet).into();
        }
    }

    /// Newcomers learn of the open gaps only after the feed's latest message.
    pub fn recap_registration_doubt(&self, outlet: &mut Outlet<'_>) {
        if !self.registration_gaps.is_empty() {
            for gap in self.open_registration_gaps(outlet) {
                outlet.close_gap(gap, true);
            }
        }
    }

    fn open_registration_gaps(&self, outlet: &mut Outlet<'_>) -> [GapId; 2] {
        let Self { node, topic, .. } = self;
        let reason = format!(
            "the master does not list {node} for {topic}, so whether it has registered can't be told"
        );
        let open = |kind| outlet.open_gap(Scope::Kind(kind), reason.clone());
        [EventKind::Register, EventKind::Publish].map(open)
    }

    pub fn send(
        &self,
        length: u32,
        known: &[u8],
        decoding: &Decoding,
        origin: Origin,
        outlet: &mut Outlet<'_>,
    ) {
        decoding.with_message(length, known, |message| {
            outlet.observe(Observation::Event(Event {
                origin,
                superseded: self
                    .superseded_until
                    .is_some_and(|until| outlet.now < until),
                message: Some(message),
                details: &[(Key::Bytes, Value::Int(length.into()))],
                actor: Some(&self.actor),
                ..Event::new(outlet.now, EventKind::Send, &self.node, Some(&self.topic))
            }));
        });
    }
}
