//! Who makes each call to the master, and what the call changes.

use rosmon_event::{Caller, EventKind, Key, Name, Origin, Scope};
use rosmon_net::Flow;

use super::conflicts::{CallReports, Conflict};
use super::relays::Relays;
use super::report::{CallReport, UNVERIFIED_URI};
use super::tracked::OwnedCall;
use crate::api::{Change, MasterCall, Role};
use crate::graph::connections::Connections;
use crate::graph::connections::entry::{Entry, Purpose};
use crate::graph::emitter::{Emitter, Provenance};
use crate::graph::link_id::LinkId;
use crate::graph::master::Master;
use crate::graph::other_graphs::OtherGraphs;
use crate::graph::params::Params;
use crate::graph::registry::{MAX_REGISTRATIONS, Registry};
use crate::graph::requests::{Owner, Request};
use crate::graph::topics::types::Types;
use crate::xmlrpc::Reply;

const UNKNOWN_CALLER: &str = "the process that made a call to the master can't be told";
const BY_PROXY: &str = "master_sync or a tunnel has called the master for a node on another host";

pub struct MasterCalls {
    /// By which rosmon's own calls are known.
    own_name: Name,
    pub relays: Relays,
    pub reports: CallReports,
}

pub struct FinishedCall {
    pub asked: OwnedCall,
    /// `None` if the caller did not wait for the reply.
    pub success: Option<bool>,
    /// Of its connection.
    pub caller: Caller,
}

impl FinishedCall {
    /// Who made it, though a proxy may have passed it on.
    pub fn origin(&self) -> &Caller {
        self.asked.first_caller.as_ref().unwrap_or(&self.caller)
    }
}

impl MasterCalls {
    pub fn new(own_name: Name) -> Self {
        Self {
            own_name,
            relays: Relays::default(),
            reports: CallReports::default(),
        }
    }

    /// A request has been read on this connection, and its caller waits for the reply.
    pub fn take_request(
        &mut self,
        id: LinkId,
        connections: &mut Connections,
        registry: &mut Registry,
        master: &mut Master,
        other_graphs: &mut OtherGraphs,
        emitter: &mut Emitter<'_>,
    ) {
        let flow = connections[id].flow;
        let is_inbound = master.is_local(flow.destination.ip());
        if let [(_, asked)] = connections[id].latest_master_request()
            && asked.call.node == self.own_name
            && !is_inbound
            && master.is_local(flow.source.ip())
        {
            master.note_route(flow.destination);
        }
        let is_to_master = master.is_at(flow.destination);
        if is_to_master {
            self.relays.join(id, connections, master, other_graphs);
            connections.note_asking(id);
        }
        if is_inbound && (!is_to_master || master.may_be_proxied()) {
            self.relays.expect(flow, emitter.now);
        }
        // A local port may turn out to lead to the master, or to be the next one's.
        if is_to_master || is_inbound || !master.is_placed() {
            ask_for_owners(&mut connections[id], is_to_master, registry, emitter);
        }
        other_graphs.note_callers(&connections[id], master, emitter.now);
    }

    /// Applies a call to the watched master, and gives its events.
    pub fn finish(
        &mut self,
        finished: FinishedCall,
        registry: &mut Registry,
        master: &mut Master,
        params: &mut Params,
        types: &mut Types,
        emitter: &mut Emitter<'_>,
    ) {
        let caller = finished.origin().clone();
        let FinishedCall {
            mut asked, success, ..
        } = finished;
        // A URI alone may fit a node on another host by chance, but not with the name as well.
        if let (Owner::Unverified | Owner::Pending(_), Some(api)) = (asked.owner, &asked.judged_api)
            && registry.pid_at(&asked.call.node, api).is_some()
        {
            asked.owner = Owner::Forged;
        }
        let may_be_proxy =
            asked.first_caller.is_none() && self.relays.may_have_forgotten(emitter.now);
        if asked.owner == Owner::Forged && may_be_proxy {
            asked.owner = Owner::Unknown;
        }
        let (call, provenance) = (&asked.call, Provenance::new(Origin::Seen, &caller.actor));
        if caller.is_rosmon && call.only_reads() {
            return;
        }
        if call.reads_param() || matches!(call.change, Change::Param(_)) {
            master.snapshots.note_call(call);
            return params.take_call(call, success, provenance, emitter);
        }
        let took_effect = success == Some(true);
        let conflict = Conflict::of(&asked, registry).filter(|_| took_effect);
        if took_effect && asked.changes_state() {
            apply(&asked, provenance, registry, master, types, emitter);
        }
        if emitter.demand.wants(EventKind::MasterCall) {
            self.reports
                .add(report_of(asked, success, caller), conflict, emitter);
        }
    }
}

/// Asks who owns each URI that the connection's new calls register or unregister.
fn ask_for_owners(
    entry: &mut Entry,
    is_to_master: bool,
    registry: &mut Registry,
    emitter: &mut Emitter<'_>,
) {
    let Purpose::MasterCalls(channel) = &mut entry.purpose else {
        return;
    };
    let (mut asked_about, caller) = (None, entry.caller.pid());
    let is_syncing = registry.processes.is_syncing(caller);
    for asked in channel.unanswered_calls() {
        let is_new = std::mem::take(&mut asked.is_new);
        if let Some(api) = asked.call.registered_api()
            && is_to_master
            && (is_new || asked.first_caller.is_some())
        {
            registry.directory.expect(&asked.call.node, api);
        }
        if !is_new {
            continue;
        }
        let MasterCall { node, uri, .. } = &asked.call;
        let unregistered = (registry.api_if_live(node)).filter(|api| {
            asked.call.is_unregistration() && uri.as_deref().is_none_or(|uri| uri == *api)
        });
        asked.judged_api = (asked.call.registered_api().or(unregistered)).map(str::to_owned);
        let Some(api) = &asked.judged_api else {
            continue;
        };
        if let Some(pid) = registry
            .pid_at(node, api)
            .filter(|&pid| caller == Some(pid))
        {
            asked.owner = Owner::Genuine(Some(pid));
        } else if asked_about.replace(api.clone()).as_ref() != Some(api) {
            let (flow, api, time) = (entry.flow, api.clone(), emitter.now);
            emitter.request(match is_syncing {
                true => Request::ProxyOwnership { flow, api, time },
                false => Request::Ownership { flow, api, time },
            });
        }
    }
}

/// A node that outlived its master unregisters in vain, but in good order.
pub fn succeeded(
    asked: &OwnedCall,
    reply: Option<&Reply>,
    registry: &Registry,
    master: &Master,
) -> bool {
    let MasterCall { node, change, .. } = &asked.call;
    // Only the next poll would tell that a master on another host is a new one.
    let is_unknown_there = master.is_remote()
        && matches!(change, Change::Unregister { role, key } if registry.holds(node, *role, key));
    let may_be_orphans = asked.judged_api.is_some()
        && asked.owner != Owner::Forged
        && (registry.is_orphan(node) || is_unknown_there);
    reply.is_some_and(|reply| asked.call.took_effect(reply) || (may_be_orphans && reply.code == 1))
}

/// A call on this connection may have taken effect unseen.
pub fn note_unreadable(
    flow: Flow,
    cause: &str,
    connections: &mut Connections,
    registry: &mut Registry,
    master: &mut Master,
    emitter: &mut Emitter<'_>,
) {
    if master.claims(flow.destination, emitter) {
        let caller = flow.source.ip();
        let reason = format!("a call to the master from {caller} could not be read: {cause}");
        master.lose_calls(reason, registry, emitter);
    } else if let Some((id, _)) = connections.find(&flow) {
        // Some other program's HTTP, read only because it might have been a master's.
        connections.skip(id, emitter);
    }
}

fn apply(
    accepted: &OwnedCall,
    provenance: Provenance<'_>,
    registry: &mut Registry,
    master: &mut Master,
    types: &mut Types,
    emitter: &mut Emitter<'_>,
) {
    let call = &accepted.call;
    if registry.is_full() && matches!(call.change, Change::Register { .. }) {
        let reason = format!("the graph has more than {MAX_REGISTRATIONS} registrations");
        return emitter.report_missed(Scope::Calls, reason);
    }
    master.snapshots.note_call(call);
    registry.apply(call, accepted.owner, provenance, emitter);
    if let Change::Register {
        role: Role::Publisher | Role::Subscriber,
        key,
        type_name,
        ..
    } = &call.change
    {
        let pid = registry.pid_if_live(&call.node).flatten();
        types.note_topic(key, type_name.as_deref().map(|name| (name, pid)), emitter);
    }
    emitter.review_soon();
}

fn report_of(asked: OwnedCall, success: Option<bool>, caller: Caller) -> CallReport {
    let took_effect = success == Some(true);
    let doubt = match asked.owner {
        Owner::Unknown => Some(UNKNOWN_CALLER),
        Owner::Proxy => Some(BY_PROXY),
        Owner::Unverified => Some(UNVERIFIED_URI),
        Owner::Genuine(_) | Owner::Forged | Owner::Pending(_) => None,
    };
    CallReport {
        is_forged: took_effect
            && asked.owner == Owner::Forged
            && asked.call.registered_api().is_some(),
        pending_owner: match asked.owner {
            Owner::Pending(flow) if took_effect => Some(flow).zip(asked.judged_api),
            _ => None,
        },
        doubts: Vec::from_iter(doubt.filter(|_| took_effect).map(|it| (Key::Forged, it))),
        actor: caller.actor,
        call: asked.call,
        success,
        takes_name: false,
        takes_from: None,
    }
}
