//! One UDPROS link, beside its entry in the table of connections.

use rosmon_event::Name;
use rosmon_net::{Chunk, Flow, Route};

use super::polling::Polling;
use crate::graph::connections::Connections;
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::topics::feeds::Feeds;
use crate::udpros::{Piece, Reassembler};

pub struct DatagramLink {
    pub id: LinkId,
    /// As in that entry, from the subscriber to the publisher.
    pub flow: Flow,
    pub publisher: End,
    pub subscriber: End,
    pub topic: Name,
    pub is_watched: bool,
    /// `None` on a link joined late, until its first datagram.
    pub connection: Option<u32>,
    /// As its first datagram showed it.
    pub route: Option<Route>,
    pub reassembler: Reassembler,
    pub awaits_fragments: bool,
    pub polling: Polling,
    /// The last poll showed messages that never came.
    pub lacks_last_messages: bool,
}

impl DatagramLink {
    pub fn is_inside_message(&self) -> bool {
        self.awaits_fragments || self.reassembler.is_inside_message()
    }
}

/// UDP has no FIN, so a link lasts until one of its nodes leaves the topic.
pub struct End {
    pub node: Name,
    was_listed: bool,
    pub has_left: bool,
}

impl End {
    pub fn new(node: &Name) -> Self {
        Self {
            node: node.clone(),
            was_listed: false,
            has_left: false,
        }
    }

    pub fn note(&mut self, is_listed: bool) {
        self.has_left |= self.was_listed && !is_listed;
        self.was_listed = is_listed;
    }
}

/// Passes a piece of the link's stream on, as TCP would have carried it.
pub fn deliver(
    id: LinkId,
    piece: Piece<'_>,
    connections: &mut Connections,
    feeds: &mut Feeds,
    emitter: &mut Emitter<'_>,
) {
    let Some(link) = connections.link_mut(id) else {
        return;
    };
    let chunk = match piece {
        Piece::Data(bytes) => Chunk::Data { bytes, trimmed: 0 },
        Piece::Loss { cause, rest } => {
            link.state.open_gap(&cause.to_string(), emitter);
            if rest == 0 {
                return;
            }
            Chunk::Lost(rest)
        }
    };
    link.push(chunk, &mut feeds[link.feed], emitter);
}
