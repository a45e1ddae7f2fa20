//! Takes XML-RPC calls, and the answers about their callers, to the parts that they concern.

use std::net::SocketAddr;

use rosmon_event::{Caller, Name};
use rosmon_net::Flow;

use super::Graph;
use crate::api::{Change, Role};
use crate::graph::calls::channel::{CallChannel, CallEvent};
use crate::graph::calls::master::{FinishedCall, note_unreadable, succeeded};
use crate::graph::calls::node;
use crate::graph::calls::tracked::{NodeRequest, OwnedCall};
use crate::graph::connections::entry::Purpose;
use crate::graph::link_id::LinkId;
use crate::graph::requests::Owner;
use crate::xmlrpc::Reply;

impl Graph<'_> {
    pub(super) fn route_master_call(&mut self, id: LinkId, event: CallEvent<OwnedCall>) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            other_graphs,
            ..
        } = self;
        let Some(entry) = connections.get(id) else {
            return;
        };
        let (flow, caller) = (entry.flow, entry.caller.clone());
        match event {
            CallEvent::Asked => {
                (self.master_calls).take_request(
                    id,
                    connections,
                    registry,
                    master,
                    other_graphs,
                    emitter,
                );
            }
            CallEvent::Answered(asked, reply) => {
                if !self
                    .master_calls
                    .relays
                    .is_duplicate(flow, &asked, connections, master)
                {
                    self.route_master_reply(flow, asked, reply.as_ref(), caller);
                }
            }
            CallEvent::Unreadable(cause) => {
                note_unreadable(flow, &cause, connections, registry, master, emitter);
            }
        }
    }

    fn route_master_reply(
        &mut self,
        flow: Flow,
        asked: OwnedCall,
        reply: Option<&Reply>,
        caller: Caller,
    ) {
        // Any program's XML-RPC may be read, but only a master accepts a registration.
        let is_proof = asked.changes_state() && reply.is_some_and(|it| it.code == 1);
        if is_proof && self.master.prefers(flow.destination) {
            self.switch_master(flow.destination);
        }
        let Self {
            emitter,
            master,
            registry,
            ..
        } = self;
        if !master.is_at(flow.destination) {
            if is_proof {
                (self.other_graphs).note_master(flow, &asked.call, registry, master, emitter);
            }
            (self.other_graphs).note_ports(flow.destination, &asked.call, reply, emitter);
        } else if master.is_answering(flow.destination, is_proof, emitter) {
            master.notice_restart(registry, emitter);
            if let Some((capture, reply)) = self.capture.as_mut().zip(reply) {
                capture.publishers.note_reply(&asked.call, reply, emitter);
            }
            let success = Some(succeeded(&asked, reply, registry, master));
            self.finish_master_call(FinishedCall {
                asked,
                success,
                caller,
            });
        }
    }

    pub(super) fn end_master_channel(
        &mut self,
        flow: Flow,
        caller: &Caller,
        channel: CallChannel<OwnedCall>,
    ) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            ..
        } = self;
        self.master_calls.relays.forget(flow);
        let (lost, harmless): (Vec<_>, Vec<_>) = channel
            .into_unanswered()
            .partition(OwnedCall::changes_state);
        if !lost.is_empty() {
            let cause = "its connection closed before the reply";
            note_unreadable(flow, cause, connections, registry, master, emitter);
        }
        if master.was_found() && master.is_at(flow.destination) {
            for asked in lost.into_iter().chain(harmless) {
                let (success, caller) = (None, caller.clone());
                self.finish_master_call(FinishedCall {
                    asked,
                    success,
                    caller,
                });
            }
        }
    }

    /// A link can open before the master's reply to one of its ends is on the wire. The link proves
    /// that the call was accepted, and the call's event must come first.
    pub(super) fn confirm_registration(&mut self, node: &Name, role: Role, topic: &Name) {
        let is_it = |asked: &OwnedCall| {
            asked.call.node == *node
                && matches!(&asked.call.change, Change::Register { role: own, key, .. } if *own == role && key == topic)
        };
        if !self.registry.holds(node, role, topic)
            && let Some((asked, caller)) = self.connections.withdraw_call(is_it)
        {
            let success = Some(true);
            self.finish_master_call(FinishedCall {
                asked,
                success,
                caller,
            });
        }
    }

    fn finish_master_call(&mut self, call: FinishedCall) {
        let Self {
            emitter,
            master,
            registry,
            params,
            topics,
            ..
        } = self;
        if let Some(capture) = self.capture.as_mut().filter(|_| call.success == Some(true)) {
            capture.note_call(&call.asked.call, &call.origin().actor, registry, emitter);
        }
        (self.master_calls).finish(call, registry, master, params, &mut topics.types, emitter);
        self.settle();
    }

    /// Follows another local master, where the user has named none.
    fn switch_master(&mut self, server: SocketAddr) {
        let Self {
            emitter,
            connections,
            master,
            ..
        } = self;
        // Its connections were skipped if anything on them could not be read.
        connections.close_skipped_to(server.port(), emitter);
        self.other_graphs.forget_callers();
        if master.has_left_orphans() {
            return master.adopt(server, emitter);
        }
        let reason = master.leave_for(server, emitter);
        self.topics.leave_graph(&reason, &self.registry, emitter);
        connections.close_links(emitter);
        self.settle();
        self.link_events.forget_hidden();
        self.master_calls.reports.finish(&mut self.emitter);
        self.liveness.forget_doubts();
        self.params.forget_values();
        self.registry.clear(&mut self.emitter);
        self.settle();
    }

    pub(super) fn route_node_call(&mut self, id: LinkId, event: CallEvent<NodeRequest>) {
        let Self {
            emitter,
            connections,
            master,
            ..
        } = self;
        let Some(entry) = connections.get_mut(id) else {
            return;
        };
        let flow = entry.flow;
        match event {
            CallEvent::Asked => {
                for offer in self.node_calls.take_request(entry, master, emitter) {
                    self.question_subscriber(id, &offer.subscriber(), &offer.topic());
                    (self.datagrams).take_offer(
                        flow,
                        offer,
                        &mut self.surveys.queue,
                        &mut self.emitter,
                    );
                }
            }
            CallEvent::Answered(asked, reply) => {
                if let Some(port) = asked.offered_port {
                    let caller = entry.caller.clone();
                    self.open_datagram_link(flow, caller, port, reply.as_ref());
                    self.datagrams.release_port(port, &mut self.emitter);
                }
            }
            CallEvent::Unreadable(cause) => node::note_unreadable(id, &cause, connections, emitter),
        }
    }

    /// Their callers have been identified by now.
    pub(super) fn report_node_calls(&mut self) {
        let Self {
            emitter,
            master,
            registry,
            ..
        } = self;
        for call in self.node_calls.unreported() {
            match &mut self.capture {
                Some(capture) => capture.publishers.note_update(call, emitter),
                None => master.note_update(call, registry, emitter),
            }
        }
        (self.node_calls).report(&mut self.master_calls.reports, registry, master, emitter);
    }

    pub(super) fn route_caller(&mut self, flow: Flow, caller: Caller) {
        self.node_calls.note_caller(flow, &caller);
        if let Some((id, _)) = self.connections.find(&flow) {
            let entry = &mut self.connections[id];
            entry.caller = caller;
            (self.other_graphs).ask_about_ends(entry, &self.registry, &mut self.emitter);
            (self.other_graphs).note_callers(entry, &self.master, self.emitter.now);
        }
    }

    pub(super) fn route_owner(&mut self, flow: Flow, api: String, owner: Owner) {
        (self.master_calls.reports).note_late_owner(flow, &api, owner, &mut self.emitter);
        self.node_calls.note_owner(flow, owner);
        let id = self.connections.find(&flow);
        match id.map(|(id, _)| &mut self.connections[id].purpose) {
            Some(Purpose::MasterCalls(channel)) => channel.note_owner(&api, owner),
            Some(Purpose::NodeCalls(_)) => self.datagrams.offers.note_owner(flow, &api, owner),
            Some(Purpose::Handshake(handshake)) => handshake.owners.push((api, owner)),
            _ => {}
        }
    }
}
