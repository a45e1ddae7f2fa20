//! Both directions of a TCP connection, as seen from beside it.

use super::stream::Stream;
use super::{Chunk, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
}

#[derive(Default)]
pub struct Connection {
    client: Stream,
    server: Stream,
    last_ack: Option<Acknowledgement>,
    reset: bool,
}

/// The client's last word on what the server has sent.
#[derive(Clone, Copy)]
struct Acknowledgement {
    acknowledged: u32,
    window: u16,
    widest_window: u16,
}

impl Connection {
    /// For a connection on which the client's `first` segment starts the conversation.
    pub fn opened_by(first: &Segment<'_>) -> Self {
        Self {
            client: Stream::starting_at(first.sequence),
            server: first
                .acknowledged
                .map(Stream::starting_at)
                .unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn push(
        &mut self,
        from: Side,
        segment: &Segment<'_>,
        mut deliver: impl FnMut(Side, Chunk<'_>),
    ) {
        let (own, other, to) = match from {
            Side::Client => (&mut self.client, &mut self.server, Side::Server),
            Side::Server => (&mut self.server, &mut self.client, Side::Client),
        };
        if segment.rst {
            // A reset that answers an acknowledgement takes its number from it.
            let answers = from == Side::Server
                && self
                    .last_ack
                    .is_some_and(|last_ack| last_ack.acknowledged == segment.sequence);
            self.reset |= answers || own.accepts_reset(segment.sequence);
            return;
        }
        if let Some(acknowledged) = segment.acknowledged {
            other.acknowledge(acknowledged, &mut |chunk| deliver(to, chunk));
            let stale =
                |last: Acknowledgement| (acknowledged.wrapping_sub(last.acknowledged) as i32) < 0;
            if from == Side::Client && !self.last_ack.is_some_and(stale) {
                let widest = self.last_ack.map_or(0, |last| last.widest_window);
                let (window, widest_window) = (segment.window, widest.max(segment.window));
                self.last_ack = Some(Acknowledgement {
                    acknowledged,
                    window,
                    widest_window,
                });
            }
        }
        own.push(segment, &mut |chunk| deliver(from, chunk));
    }

    /// Packets were dropped, on this connection or another.
    pub fn allow_for_loss(&mut self) {
        self.client.allow_for_loss();
        self.server.allow_for_loss();
        self.last_ack = None;
    }

    /// Whether the server can send no more. A client's FIN alone does not stop it.
    pub fn is_over(&self) -> bool {
        self.reset || self.server.has_ended()
    }

    pub fn server_sequence(&self) -> Option<u32> {
        self.server.next_sequence()
    }

    pub fn client_has_ended(&self) -> bool {
        self.client.has_ended()
    }

    /// Whether the server may have data that it can't send yet.
    pub fn is_backlogged(&self) -> bool {
        let is_behind = |last_ack: Acknowledgement| {
            (self.server.distance_to(last_ack.acknowledged)).is_some_and(|it| it < 0)
        };
        self.server.buffered() > 0 || self.is_throttled() || self.last_ack.is_some_and(is_behind)
    }

    /// Whether the client reads too slowly. A sender already waits when the window is smaller
    /// than a segment, well before it is zero.
    pub fn is_throttled(&self) -> bool {
        (self.last_ack).is_some_and(|last_ack| last_ack.window <= last_ack.widest_window / 4)
    }

    /// Whether the client has all but stopped reading.
    pub fn is_stalled(&self) -> bool {
        (self.last_ack).is_some_and(|last_ack| last_ack.window <= last_ack.widest_window / 16)
    }

    pub fn buffered(&self) -> usize {
        self.client.buffered() + self.server.buffered()
    }
}

#[cfg(test)]
mod tests;
