//! One connection to a service, and how far it has been understood.

use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::Name;
use rosmon_net::{Segment, Side};

use super::gaps::ServiceGaps;
use super::handshake::ServiceHandshake;
use super::session::Session;
use crate::graph::emitter::Emitter;
use crate::graph::requests::Request;
use crate::srv::is_like_response;

pub struct ServiceLink {
    pub stage: Stage,
    /// Open while calls on this connection may go by unseen.
    pub gaps: ServiceGaps,
}

pub enum Stage {
    Handshake(ServiceHandshake),
    Open(Session),
    Unidentified(Unidentified),
    /// Kept only until it closes, and its gaps with it.
    Unreadable,
}

/// A connection to a server's port that is no topic's link, and whose headers were not seen. All of
/// a node's services share that port, and only the handshake tells which one is called, and by whom.
pub struct Unidentified {
    pub server: Name,
    pub services: Arc<[Name]>,
}

impl Unidentified {
    /// Why calls go unseen, once a segment shows that they do. An idle connection hides nothing.
    pub fn judge(
        &self,
        from: Side,
        segment: &Segment<'_>,
        emitter: &mut Emitter<'_>,
    ) -> Option<String> {
        if segment.length() == 0 {
            return None;
        }
        if from == Side::Server && !is_like_response(segment.payload) {
            // A topic's messages after all, or the end of a reply from before the attach.
            emitter.request(Request::SetMode(segment.flow, Mode::SKIP));
            return None;
        }
        Some(self.cause())
    }

    pub fn cause(&self) -> String {
        format!(
            "a connection to {} is older than rosmon's watch, so which of its services is called \
             there can't be told (restart the client)",
            self.server
        )
    }
}

impl ServiceLink {
    pub fn at(stage: Stage) -> Box<Self> {
        let gaps = ServiceGaps::default();
        Box::new(Self { stage, gaps })
    }

    pub fn session(&mut self) -> Option<&mut Session> {
        match &mut self.stage {
            Stage::Open(session) => Some(session),
            _ => None,
        }
    }

    /// It may yet turn out to be a topic's link.
    pub fn is_unidentified(&self) -> bool {
        matches!(self.stage, Stage::Unidentified(_))
    }

    /// Its server's further services are now wanted, and it may carry those too.
    pub fn add_candidates(&mut self, services: &[Name], emitter: &mut Emitter<'_>) {
        match &mut self.stage {
            Stage::Unidentified(link) => link.services = [&link.services, services].concat().into(),
            Stage::Unreadable => {
                let cause = "a connection to its server can't be read (restart the client)";
                self.gaps.add(services, cause, emitter);
            }
            Stage::Handshake(_) | Stage::Open(_) => {}
        }
    }

    pub fn buffered(&self) -> usize {
        match &self.stage {
            Stage::Handshake(handshake) => handshake.buffered(),
            Stage::Open(session) => session.buffered(),
            Stage::Unidentified(_) | Stage::Unreadable => 0,
        }
    }

    pub fn give_up(&mut self, cause: &str, emitter: &mut Emitter<'_>) {
        let services = match std::mem::replace(&mut self.stage, Stage::Unreadable) {
            Stage::Handshake(handshake) => handshake.service().into_iter().collect(),
            Stage::Open(session) => vec![session.signature.service.clone()],
            Stage::Unidentified(link) => link.services.to_vec(),
            Stage::Unreadable => return,
        };
        self.gaps.open(&services, cause, emitter);
    }
}
