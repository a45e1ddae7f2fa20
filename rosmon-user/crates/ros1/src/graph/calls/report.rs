//! The `master_call` event.

use std::sync::Arc;

use rosmon_event::{Actor, Event, EventKind, Key, Name, Observation, Value};
use rosmon_net::Flow;

use crate::api::MasterCall;
use crate::graph::emitter::{Emitter, outcome, present, text};

pub const NO_PROCESSES: &str = "a capture does not show which process made a call";
pub const UNVERIFIED_URI: &str =
    "another host has called the master for a URI that is not known to be its own";

/// It may have to wait for evidence.
pub struct CallReport {
    pub call: MasterCall,
    pub actor: Arc<Actor>,
    /// `None` if the caller did not wait for the reply.
    pub success: Option<bool>,
    pub is_forged: bool,
    pub takes_name: bool,
    pub takes_from: Option<Name>,
    /// The keys that can't be told, each with the cause.
    pub doubts: Vec<(Key, &'static str)>,
    /// The connection and the URI of an `Owner::Pending`.
    pub pending_owner: Option<(Flow, String)>,
}

impl CallReport {
    pub fn emit(&self, emitter: &mut Emitter<'_>) {
        let call = &self.call;
        for (_, cause) in &self.doubts {
            emitter.explain_doubt(cause);
        }
        let may_be_forged = call.registered_api().is_some() || call.is_unregistration();
        let forged = match may_be_forged && !emitter.visibility.processes {
            true => Value::Unknown(NO_PROCESSES),
            false => Value::Bool(self.is_forged),
        };
        let details = [
            (Key::Method, Some(text(&call.method))),
            (
                Key::Target,
                call.target.as_ref().map(|it| text(it.as_str())),
            ),
            (Key::Uri, call.uri.as_deref().map(text)),
            (Key::Success, Some(outcome(self.success))),
            (Key::Forged, Some(forged)),
            (Key::TakesName, Some(Value::Bool(self.takes_name))),
            (
                Key::TakesFrom,
                self.takes_from.as_ref().map(|it| text(it.as_str())),
            ),
        ];
        let details = details.map(|(key, value)| {
            let doubt = self.doubts.iter().find(|(doubted, _)| *doubted == key);
            (key, doubt.map(|(_, cause)| Value::Unknown(cause)).or(value))
        });
        emitter.observe(Observation::Event(Event {
            details: &present(details),
            actor: Some(&self.actor),
            ..Event::new(emitter.now, EventKind::MasterCall, &call.node, None)
        }));
    }
}
