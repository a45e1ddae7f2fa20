//! What the graph tells the gate, and hears from it.

use std::sync::Arc;

use rosmon_event::{Actor, Name, Subject, Usage};
use rosmon_net::Flow;

/// A link that is open: to a topic's publisher, or to a service's server.
#[derive(Clone, Debug)]
pub struct OpenLink {
    pub subject: Subject,
    pub name: Name,
    /// From the client to the server. `None` unless it is TCP through this host.
    pub flow: Option<Flow>,
    pub client: (Name, Arc<Actor>),
    /// The actor is that of the node which has this name at the master.
    pub server: (Name, Arc<Actor>),
    /// The gate may have been told of it before.
    pub is_relisted: bool,
}

#[derive(Debug)]
pub struct Refusal {
    pub node: Name,
    pub actor: Arc<Actor>,
    pub usage: Usage,
    pub name: Name,
    /// A sentence that goes on from the node's name.
    pub reason: String,
    /// The link was closed, or never opened.
    pub is_enforced: bool,
}

#[derive(Debug)]
pub enum GateNews {
    Refused(Refusal),
    /// Each open link is to be judged again.
    Relist,
    /// A link may have passed unjudged, for this reason.
    Lapsed(String),
}
