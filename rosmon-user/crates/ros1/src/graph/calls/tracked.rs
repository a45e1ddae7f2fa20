//! What is kept of a call to the master, or to a node, until its reply.

use rosmon_event::{Caller, Name};

use super::channel::{CallChannel, TrackedCall};
use crate::api::{Change, MasterCall, NodeCall};
use crate::graph::requests::Owner;
use crate::udpros::Offer;
use crate::xmlrpc::Call;

pub struct OwnedCall {
    pub call: MasterCall,
    /// Of the URI that it registers, or of the live node for which it unregisters.
    pub owner: Owner,
    /// That URI.
    pub judged_api: Option<String>,
    /// Its owner has yet to be asked for.
    pub is_new: bool,
    /// Of a call that a proxy has passed on.
    pub first_caller: Option<Caller>,
}

impl OwnedCall {
    pub fn changes_state(&self) -> bool {
        self.call.change != Change::Nothing
    }
}

impl TrackedCall for OwnedCall {
    fn parse(call: Call) -> Option<Self> {
        Some(Self {
            call: MasterCall::parse(call)?,
            owner: Owner::Genuine(None),
            judged_api: None,
            is_new: true,
            first_caller: None,
        })
    }

    fn needs_reply(&self) -> bool {
        self.changes_state()
    }
}

impl CallChannel<OwnedCall> {
    pub fn note_owner(&mut self, api: &str, owner: Owner) {
        for asked in self.unanswered_calls() {
            if asked.judged_api.as_deref() == Some(api) {
                asked.owner = owner;
            }
        }
    }
}

pub struct NodeRequest {
    /// Taken at once, because a node that is told to shut down may never answer.
    pub call: Option<NodeCall>,
    /// Of a UDPROS link. It is taken at once too, and its port stays for the reply.
    pub offer: Option<Offer>,
    pub offered_port: Option<u16>,
}

impl TrackedCall for NodeRequest {
    fn parse(call: Call) -> Option<Self> {
        let offer = Offer::parse(&call);
        Some(Self {
            call: Some(NodeCall::parse(&call)),
            offered_port: offer.as_ref().map(|it| it.port),
            offer,
        })
    }

    fn needs_reply(&self) -> bool {
        self.offered_port.is_some()
    }
}

pub struct NodeChannel {
    pub calls: CallChannel<NodeRequest>,
    pub node: Name,
    /// False where another program may have the port of a node that has gone.
    pub is_surely_node: bool,
}
