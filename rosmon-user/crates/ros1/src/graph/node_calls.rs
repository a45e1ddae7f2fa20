//! Calls to the nodes' own APIs.

use std::sync::Arc;

use rosmon_event::Caller;
use rosmon_event::{Event, EventKind, Key, Name, Observation, Scope, Value};
use rosmon_net::Flow;

use super::calls::{CallChannel, Heard, Question};
use super::master_calls::{BY_MULTIMASTER, NO_PROCESSES};
use super::outlet::{present, text};
use super::taps::{Purpose, TapId};
use super::{Graph, Owner, Request};
use crate::api::{MASTER, MAX_NODE_REPLY_BYTES, NodeCall};
use crate::udpros::Offer;
use crate::xmlrpc::Call;

pub struct NodeQuestion {
    /// Taken as soon as it is heard: a node that is told to shut down may never answer.
    call: Option<NodeCall>,
    /// Of a UDPROS link. It is taken as soon, and its port stays for the reply.
    offer: Option<Offer>,
    offered_port: Option<u16>,
}

impl Question for NodeQuestion {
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
    pub calls: CallChannel<NodeQuestion>,
    node: Name,
    /// False where another program may have the port of a node that has gone.
    is_surely_node: bool,
}

/// A call whose caller will be known before the next packet.
pub struct UnsettledCall {
    pub flow: Flow,
    pub caller: Caller,
    /// Of the master's URI, if that is on this host.
    pub owner: Owner,
    node: Name,
    call: NodeCall,
}

impl Graph<'_> {
    /// `Skipped` unless a node of the watched graph is at its port.
    pub(super) fn open_node_channel(&mut self, flow: Flow) -> Purpose {
        let is_local = self.offline.is_none() && self.master.is_local(flow.destination.ip());
        let Some((node, is_surely_node)) = self.registry.node_at(flow.destination.port(), is_local)
        else {
            return Purpose::Skipped;
        };
        if !self.master.is_local(flow.source.ip()) {
            self.outlet.request(Request::LocalAddresses);
        }
        let calls = CallChannel::with_replies_up_to(MAX_NODE_REPLY_BYTES);
        Purpose::NodeCalls(Box::new(NodeChannel {
            calls,
            node,
            is_surely_node,
        }))
    }

    pub(super) fn hear_node(&mut self, id: TapId, heard: Heard<NodeQuestion>) {
        let tap = &mut self.taps[id];
        let Purpose::NodeCalls(channel) = &mut tap.purpose else {
            return;
        };
        match heard {
            Heard::Asked => {
                let offers: Vec<_> = channel
                    .calls
                    .unanswered_calls()
                    .filter_map(|it| it.offer.take())
                    .collect();
                let calls = channel
                    .calls
                    .unanswered_calls()
                    .filter_map(|it| it.call.take());
                let mut claims_to_be_master = false;
                for call in calls {
                    claims_to_be_master |= call.caller.as_str() == MASTER;
                    self.unsettled_calls.push(UnsettledCall {
                        flow: tap.flow,
                        caller: tap.caller.clone(),
                        owner: Owner::Forged,
                        node: channel.node.clone(),
                        call,
                    });
                }
                let is_in_doubt = claims_to_be_master && self.master.has_local_port();
                if let Some(api) = self.master.uri().filter(|_| is_in_doubt) {
                    let (flow, time) = (tap.flow, self.outlet.now);
                    self.outlet.request(Request::Ownership { flow, api, time });
                }
                offers
                    .into_iter()
                    .for_each(|offer| self.hear_offer(id, offer));
            }
            Heard::Unreadable(cause) if channel.is_surely_node => {
                let (node, caller) = (&channel.node, tap.flow.source.ip());
                let reason = format!("a call to {node} from {caller} could not be read: {cause}");
                self.outlet
                    .report_missed(Scope::Kind(EventKind::NodeCall), reason);
            }
            Heard::Unreadable(_) => self.skip(id),
            Heard::Answered(asked, reply) => {
                if let Some(port) = asked.offered_port {
                    self.settle_offer(id, port, reply.as_ref());
                }
            }
        }
    }

    pub(super) fn settle_node_calls(&mut self) {
        for unsettled in std::mem::take(&mut self.unsettled_calls) {
            let UnsettledCall {
                flow,
                caller,
                node,
                call,
                ..
            } = &unsettled;
            if caller.is_rosmon && !call.is_an_order() {
                continue;
            }
            if let Some((topic, apis)) = call.target.as_ref().zip(call.publishers.clone()) {
                self.note_publishers(topic, apis);
            }
            let sender = self.sender(&unsettled);
            let is_synced = sender != "master" && self.may_be_synced(&unsettled);
            if sender == "unsure" && call.is_an_order() && !is_synced && self.offline.is_none() {
                let (method, source) = (&call.method, flow.source.ip());
                let reason =
                    format!("whether the master made a {method} call from {source} can't be told");
                self.outlet
                    .report_missed(Scope::Kind(EventKind::NodeCall), reason);
            }
            let details = [
                (Key::Method, Some(text(&call.method))),
                (Key::Caller, Some(text(call.caller.as_str()))),
                (
                    Key::Target,
                    call.target.as_ref().map(|it| text(it.as_str())),
                ),
                (
                    Key::Sender,
                    Some(match self.offline {
                        Some(_) => Value::Unknown(NO_PROCESSES),
                        None if is_synced => Value::Unknown(BY_MULTIMASTER),
                        None => text(sender),
                    }),
                ),
            ];
            if call.is_shutdown() && matches!(sender, "master" | "unsure") {
                self.note_dismissal(flow.destination.port());
            }
            self.outlet.observe(Observation::Event(Event {
                details: &present(details),
                actor: Some(Arc::as_ref(&caller.actor)),
                ..Event::new(self.outlet.now, EventKind::NodeCall, node, None)
            }));
        }
    }

    /// master_sync tells other hosts' subscribers of this graph's publishers, as their masters
    /// and their master_sync tell this host's.
    fn may_be_synced(&self, unsettled: &UnsettledCall) -> bool {
        let (flow, processes) = (unsettled.flow, &self.registry.processes);
        unsettled.call.method == "publisherUpdate"
            && unsettled.call.caller.as_str() == MASTER
            && match self.master.is_local(flow.source.ip()) {
                true => {
                    processes.is_syncing(unsettled.caller.pid())
                        && !self.master.is_local(flow.destination.ip())
                }
                false => processes.is_multimaster(),
            }
    }

    fn sender(&self, unsettled: &UnsettledCall) -> &'static str {
        let source = unsettled.flow.source.ip();
        let is_local = self.master.is_local(source);
        let other = if is_local { "local" } else { "remote" };
        match unsettled.owner {
            _ if unsettled.call.caller.as_str() != MASTER => other,
            _ if self.offline.is_some() => "unsure",
            // It holds the master's port, or that of the tunnel which leads there.
            Owner::Genuine(_) if is_local => "master",
            _ if !is_local && self.master.is_elsewhere_at(source) => "master",
            // Until a snapshot has told, its port may be forwarded.
            _ if self.master.was_found() && !self.master.is_placed() => "unsure",
            Owner::Unknown if is_local => "unsure",
            // Among these is another address of a remote master's host.
            _ if !is_local && self.master.is_remote() => "unsure",
            _ => other,
        }
    }
}
