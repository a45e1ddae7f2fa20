//! Calls to a node's API.

use rosmon_event::Name;

use super::{bounded, uris, wire_name};
use crate::xmlrpc::Call;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeCall {
    pub caller: Name,
    pub method: String,
    /// The topic or parameter that it names.
    pub target: Option<Name>,
    /// The API URIs in a `publisherUpdate`.
    pub publishers: Option<Vec<String>>,
}

impl NodeCall {
    /// roscpp obeys a call whatever its first argument is, so this can't fail.
    pub fn parse(call: &Call) -> Self {
        let name = |position: usize| Some(wire_name(call.params.get(position)?.as_str()?));
        let has_target = matches!(
            call.method.as_str(),
            "requestTopic" | "publisherUpdate" | "paramUpdate"
        );
        Self {
            caller: name(0).unwrap_or_else(|| Name::new("")),
            method: bounded(&call.method).to_owned(),
            target: name(1).filter(|_| has_target),
            publishers: (call.params.get(2))
                .filter(|_| call.method == "publisherUpdate")
                .and_then(uris),
        }
    }

    pub fn is_shutdown(&self) -> bool {
        self.method == "shutdown"
    }

    /// Whether it is a kind of call that the master makes.
    pub fn is_an_order(&self) -> bool {
        self.is_shutdown() || matches!(self.method.as_str(), "publisherUpdate" | "paramUpdate")
    }
}
