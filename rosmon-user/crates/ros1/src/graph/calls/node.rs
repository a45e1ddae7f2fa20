//! Calls to the nodes' own APIs.

use rosmon_event::{Caller, Event, EventKind, Key, Name, Observation, Scope, Value};
use rosmon_net::{Flow, Segment};

use super::channel::CallChannel;
use super::conflicts::CallReports;
use super::report::NO_PROCESSES;
use super::tracked::NodeChannel;
use crate::api::{MASTER, MAX_NODE_REPLY_BYTES, NodeCall};
use crate::graph::connections::Connections;
use crate::graph::connections::entry::{Entry, Purpose};
use crate::graph::emitter::{Emitter, present, text};
use crate::graph::link_id::LinkId;
use crate::graph::master::{BY_MULTIMASTER, Master};
use crate::graph::registry::Registry;
use crate::graph::requests::{Owner, Request};
use crate::udpros::Offer;

/// The calls whose events wait for their callers, which will be known before the next packet.
#[derive(Default)]
pub struct NodeCalls(Vec<UnreportedCall>);

struct UnreportedCall {
    flow: Flow,
    caller: Caller,
    /// Of the master's URI, if that is on this host.
    owner: Owner,
    node: Name,
    call: NodeCall,
}

/// What a connection that opens with a POST to anything but the master is for.
pub fn purpose_of_call(
    first: &Segment<'_>,
    registry: &Registry,
    master: &Master,
    emitter: &mut Emitter<'_>,
) -> Purpose {
    let Flow {
        source,
        destination,
    } = first.flow;
    let node = registry.node_at(destination.port(), master.is_own_host(destination.ip()));
    let Some((node, is_surely_node)) = node else {
        // It may be for another master, or for a proxy in front of this one.
        let is_xml = |bytes: &[u8]| bytes.eq_ignore_ascii_case(b"text/xml");
        return match first.payload.windows(8).take(1024).any(is_xml) {
            true => Purpose::MasterCalls(Box::default()),
            false => Purpose::Skipped,
        };
    };
    if !master.is_local(source.ip()) {
        emitter.request(Request::LocalAddresses);
    }
    Purpose::NodeCalls(Box::new(NodeChannel {
        calls: CallChannel::with_replies_up_to(MAX_NODE_REPLY_BYTES),
        node,
        is_surely_node,
    }))
}

pub fn note_unreadable(
    id: LinkId,
    cause: &str,
    connections: &mut Connections,
    emitter: &mut Emitter<'_>,
) {
    let entry = &connections[id];
    match &entry.purpose {
        Purpose::NodeCalls(channel) if channel.is_surely_node => {
            let (node, caller) = (&channel.node, entry.flow.source.ip());
            let reason = format!("a call to {node} from {caller} could not be read: {cause}");
            emitter.report_missed(Scope::Kind(EventKind::NodeCall), reason);
        }
        Purpose::NodeCalls(_) => connections.skip(id, emitter),
        _ => {}
    }
}

impl NodeCalls {
    /// Takes the connection's new calls, and returns the UDPROS offers among them.
    pub fn take_request(
        &mut self,
        entry: &mut Entry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) -> Vec<Offer> {
        let Purpose::NodeCalls(channel) = &mut entry.purpose else {
            return Vec::new();
        };
        let (mut offers, mut claims_to_be_master) = (Vec::new(), false);
        for request in channel.calls.unanswered_calls() {
            offers.extend(request.offer.take());
            if let Some(call) = request.call.take() {
                claims_to_be_master |= call.caller.as_str() == MASTER;
                self.0.push(UnreportedCall {
                    flow: entry.flow,
                    caller: entry.caller.clone(),
                    owner: Owner::Forged,
                    node: channel.node.clone(),
                    call,
                });
            }
        }
        if let Some(api) = master
            .uri()
            .filter(|_| claims_to_be_master && master.has_local_port())
        {
            let (flow, time) = (entry.flow, emitter.now);
            emitter.request(Request::Ownership { flow, api, time });
        }
        offers
    }

    pub fn note_caller(&mut self, flow: Flow, caller: &Caller) {
        for call in self.0.iter_mut().filter(|it| it.flow == flow) {
            call.caller = caller.clone();
        }
    }

    pub fn note_owner(&mut self, flow: Flow, owner: Owner) {
        for call in self.0.iter_mut().filter(|it| it.flow == flow) {
            call.owner = owner;
        }
    }

    #[inline]
    pub fn has_unreported(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn unreported(&self) -> impl Iterator<Item = &NodeCall> {
        self.0.iter().map(|it| &it.call)
    }

    /// Gives a `node_call` for each.
    pub fn report(
        &mut self,
        reports: &mut CallReports,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let shows_processes = emitter.visibility.processes;
        for unreported in self.0.drain(..) {
            let UnreportedCall {
                flow,
                caller,
                node,
                call,
                ..
            } = &unreported;
            if caller.is_rosmon && !call.is_an_order() {
                continue;
            }
            let sender = unreported.sender(master, shows_processes);
            let is_synced = sender != "master" && unreported.may_be_synced(registry, master);
            if sender == "unsure" && call.is_an_order() && !is_synced && shows_processes {
                let (method, source) = (&call.method, flow.source.ip());
                let reason =
                    format!("whether the master made a {method} call from {source} can't be told");
                emitter.report_missed(Scope::Kind(EventKind::NodeCall), reason);
            }
            if call.is_shutdown() && matches!(sender, "master" | "unsure") {
                reports.note_shutdown(flow.destination.port(), emitter);
            }
            let sender = match sender {
                _ if !shows_processes => Value::Unknown(NO_PROCESSES),
                _ if is_synced => Value::Unknown(BY_MULTIMASTER),
                sender => text(sender),
            };
            let details = [
                (Key::Method, Some(text(&call.method))),
                (Key::Caller, Some(text(call.caller.as_str()))),
                (
                    Key::Target,
                    call.target.as_ref().map(|it| text(it.as_str())),
                ),
                (Key::Sender, Some(sender)),
            ];
            emitter.observe(Observation::Event(Event {
                details: &present(details),
                actor: Some(&caller.actor),
                ..Event::new(emitter.now, EventKind::NodeCall, node, None)
            }));
        }
    }
}

impl UnreportedCall {
    /// master_sync tells other hosts' subscribers of this graph's publishers, as their masters
    /// and their master_sync tell this host's.
    fn may_be_synced(&self, registry: &Registry, master: &Master) -> bool {
        let (flow, processes) = (self.flow, &registry.processes);
        self.call.method == "publisherUpdate"
            && self.call.caller.as_str() == MASTER
            && match master.is_local(flow.source.ip()) {
                true => {
                    processes.is_syncing(self.caller.pid())
                        && !master.is_local(flow.destination.ip())
                }
                false => processes.is_multimaster(),
            }
    }

    fn sender(&self, master: &Master, shows_processes: bool) -> &'static str {
        let source = self.flow.source.ip();
        let is_local = master.is_local(source);
        let other = if is_local { "local" } else { "remote" };
        match self.owner {
            _ if self.call.caller.as_str() != MASTER => other,
            _ if !shows_processes => "unsure",
            // It holds the master's port, or that of the tunnel which leads there.
            Owner::Genuine(_) if is_local => "master",
            _ if !is_local && master.is_elsewhere_at(source) => "master",
            // Until a snapshot has told, its port may be forwarded.
            _ if master.was_found() && !master.is_placed() => "unsure",
            Owner::Unknown if is_local => "unsure",
            // Among these is another address of a remote master's host.
            _ if !is_local && master.is_remote() => "unsure",
            _ => other,
        }
    }
}
