//! A handshake whose definition is not whole waits for the .msg files, as rosjava's must: it
//! sends its own type's text without those of the types in it.

use std::sync::Arc;

use rosmon_msg::Definition;
use rosmon_net::Flow;

use super::taps::{Purpose, TapId};
use super::{Graph, Request};
use crate::api::wire_name;

impl Graph<'_> {
    /// The publisher's header has come. A connection that is over can't wait.
    pub(super) fn finish_handshake(&mut self, id: TapId, is_over: bool) {
        match self.request_to_complete(id).filter(|_| !is_over) {
            Some(request) => self.outlet.request(request),
            None => self.open_link(id),
        }
    }

    pub(super) fn take_completion(&mut self, flow: Flow, found: Option<Arc<Definition>>) {
        found.into_iter().for_each(|it| self.types.learn_md5(it));
        if let Some((id, _)) = self.taps.find(&flow) {
            self.open_link(id);
        }
    }

    fn open_link(&mut self, id: TapId) {
        if let Purpose::Handshake(handshake) = &mut self.taps[id].purpose {
            let handshake = std::mem::take(&mut **handshake);
            self.conclude_handshake(id, handshake);
        }
    }

    fn request_to_complete(&self, id: TapId) -> Option<Request> {
        let tap = &self.taps[id];
        let Purpose::Handshake(handshake) = &tap.purpose else {
            return None;
        };
        let question = handshake.request.as_ref()?.as_ref().ok()?;
        let answer = handshake.answer.as_ref()?.as_ref().ok()?;
        let demand = self.types.demand(&wire_name(&question.get("topic")?))?;
        let is_lacking = demand.needs_definition()
            && !self.types.knows_md5(&answer.get("md5sum")?)
            && answer.definition().is_err();
        let sketch = is_lacking.then(|| answer.sketch())??;
        let node = answer.get("callerid").map(|name| wire_name(&name));
        Some(Request::Complete {
            flow: tap.flow,
            sketch,
            publisher: node.and_then(|node| self.registry.pid_if_live(&node)?),
        })
    }
}
