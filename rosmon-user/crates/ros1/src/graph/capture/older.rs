//! Only its handshake says what a link carries, so one that is older than the capture may carry anything.

use rosmon_event::{EventKind, GapId, NameSet, Scope};
use rosmon_net::{Flow, Segment};

use crate::graph::connections::Connections;
use crate::graph::emitter::Emitter;

const MAX_REMEMBERED: usize = 1 << 18;
/// Nodes let the kernel choose their ports.
const FIRST_NODE_PORT: u16 = 1024;

#[derive(Default)]
pub struct OlderConnections {
    /// The connections whose SYN-ACK was captured, or that were taken up, from the client to the server.
    explained: NameSet<Flow>,
    /// Those that carry data and may be ROS links, but opened before the capture.
    doubted: NameSet<Flow>,
    gaps: Vec<GapId>,
}

impl OlderConnections {
    pub fn note_segment(
        &mut self,
        segment: &Segment<'_>,
        connections: &Connections,
        emitter: &mut Emitter<'_>,
    ) {
        let flows = [segment.flow, segment.flow.reversed()];
        if self.explained.len() >= MAX_REMEMBERED {
            self.explained.clear();
        }
        if segment.syn {
            self.explained.insert(segment.flow.reversed());
        }
        if segment.fin || segment.rst {
            if flows.iter().any(|flow| self.doubted.remove(flow)) && self.doubted.is_empty() {
                self.gaps
                    .drain(..)
                    .for_each(|gap| emitter.close_gap(gap, true));
            }
        } else if segment.length() > 0 && !flows.iter().any(|flow| self.explained.contains(flow)) {
            if connections.find(&segment.flow).is_some() {
                self.explained.insert(segment.flow);
            } else if may_be_link(segment) {
                self.doubt(segment.flow, "is older than the capture", emitter);
            }
        }
    }

    pub fn doubt(&mut self, flow: Flow, fault: &str, emitter: &mut Emitter<'_>) {
        if self.doubted.len() < MAX_REMEMBERED
            && !self.doubted.contains(&flow.reversed())
            && self.doubted.insert(flow)
            && self.gaps.is_empty()
        {
            use EventKind::{Call, Receive, Reply, Send};
            let (source, destination) = (flow.source, flow.destination);
            let reason = format!(
                "the connection between {source} and {destination} {fault}, so it may carry any topic or service"
            );
            let open = |kind| emitter.open_gap(Scope::Kind(kind), reason.clone());
            self.gaps = [Send, Receive, Call, Reply].map(open).into();
        }
    }
}

fn may_be_link(segment: &Segment<'_>) -> bool {
    let lowest_port = segment
        .flow
        .source
        .port()
        .min(segment.flow.destination.port());
    let is_http =
        ([&b"HTTP/1."[..], b"GET /", b"<?xml"].iter()).any(|it| segment.payload.starts_with(it));
    // A keep-alive probe has one byte at most.
    lowest_port >= FIRST_NODE_PORT && !is_http && segment.length() > 1
}
