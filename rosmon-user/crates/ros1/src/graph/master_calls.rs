//! What each call to the master changes, and the event that tells of it.

use std::sync::Arc;

use rosmon_event::Caller;
use rosmon_event::{Actor, Event, EventKind, Key, Name, Observation, Origin, Scope, Value};
use rosmon_net::{Flow, Segment};

use super::calls::{CallChannel, Heard, Question};
use super::outlet::{Grounds, present, text};
use super::registry::{Consequence, MAX_REGISTRATIONS, Reach};
use super::suspicions::{Misdeed, Suspicion};
use super::taps::{Purpose, TapId};
use super::{Graph, Owner, Request};
use crate::api::{Change, MasterCall, Role, uris};
use crate::xmlrpc::{Call, Reply};

pub const NO_PROCESSES: &str = "a capture does not show which process made a call";

const UNKNOWN_CALLER: &str = "the process that made a call to the master can't be told";
pub const UNVERIFIED_URI: &str =
    "another host has called the master for a URI that is not known to be its own";
const BY_PROXY: &str = "master_sync or a tunnel has called the master for a node on another host";
pub const BY_MULTIMASTER: &str =
    "multimaster_fkie shares this graph, so other hosts may call its nodes and take their topics";

pub struct OwnedCall {
    pub call: MasterCall,
    /// Of the URI that it registers, or of the live node for which it unregisters.
    pub owner: Owner,
    /// That URI.
    judged_api: Option<String>,
    is_new: bool,
    /// Of a call that a proxy has passed on.
    pub first_caller: Option<Caller>,
}

impl Question for OwnedCall {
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
        self.call.change != Change::Nothing
    }
}

/// A `master_call` event, which may have to wait for evidence.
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

pub fn outcome(success: Option<bool>) -> Value<'static> {
    success.map_or(Value::Unknown("the reply was not seen"), Value::Bool)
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

impl Graph<'_> {
    /// What a connection that opens with a POST to anything but the master is for.
    pub(super) fn open_other_calls(&mut self, first: &Segment<'_>) -> Purpose {
        let is_xml = |bytes: &[u8]| bytes.eq_ignore_ascii_case(b"text/xml");
        match self.open_node_channel(first.flow) {
            // It may be for another master, or for a proxy in front of this one.
            Purpose::Skipped if first.payload.windows(8).take(1024).any(is_xml) => {
                Purpose::MasterCalls(Box::default())
            }
            purpose => purpose,
        }
    }

    pub(super) fn hear_master(&mut self, id: TapId, heard: Heard<OwnedCall>) {
        let (flow, caller) = (self.taps[id].flow, self.taps[id].caller.clone());
        let server = flow.destination;
        match heard {
            Heard::Asked => self.hear_request(id),
            Heard::Answered(asked, reply) => {
                self.relays.forget(flow);
                if self.is_relayed_unjoined(flow, &asked) {
                    return;
                }
                // Any program's XML-RPC may be heard.
                let is_accepted = reply.as_ref().is_some_and(|it| it.code == 1);
                let is_proof = asked.needs_reply() && is_accepted;
                if is_proof && self.master.prefers(server) {
                    self.follow_master(server);
                }
                if !self.master.is_at(server) {
                    self.hear_other_answer(id, &asked.call, is_proof);
                    self.note_other_ports(server, &asked.call, reply.as_ref());
                } else if self.master.is_answering(server, is_proof, &mut self.outlet) {
                    self.notice_restart();
                    if let Change::Register {
                        role: Role::Subscriber,
                        key,
                        ..
                    } = &asked.call.change
                        && let Some(apis) = reply.as_ref().and_then(|it| uris(&it.value))
                    {
                        self.note_publishers(key, apis);
                    }
                    let success = self.succeeded(&asked, reply.as_ref());
                    self.conclude_call(asked, Some(success), &caller);
                }
            }
            Heard::Unreadable(cause) => self.call_unreadable(flow, &cause),
        }
    }

    fn hear_request(&mut self, id: TapId) {
        let flow = self.taps[id].flow;
        let server = flow.destination;
        let is_inbound = self.master.is_local(server.ip());
        if let Purpose::MasterCalls(channel) = &self.taps[id].purpose
            && let [(_, asked)] = channel.latest_request()
            && asked.call.node == self.own_name
            && !is_inbound
            && self.master.is_local(flow.source.ip())
        {
            self.master.note_route(server);
        }
        let is_to_master = self.master.is_at(server);
        if is_to_master {
            self.join_relayed_calls(id);
        }
        if is_inbound && (!is_to_master || self.master.may_be_proxied()) {
            self.relays.expect(flow, self.outlet.now);
        }
        // A local port may turn out to lead to the master, or to be the next one's.
        if is_to_master || is_inbound || !self.master.is_placed() {
            self.question_callers(id, is_to_master);
        }
        self.hear_first_calls(id);
    }

    /// Notes who calls another master. A call in a connection's first packet is heard before
    /// its caller is known, and again then.
    pub(super) fn hear_first_calls(&mut self, id: TapId) {
        let tap = &self.taps[id];
        if let Purpose::MasterCalls(channel) = &tap.purpose
            && self.master.endpoint().is_some()
            && !self.master.is_at(tap.flow.destination)
        {
            let calls = channel.latest_request().iter().map(|(_, it)| &it.call);
            for call in calls.filter(|call| call.is_only_for_masters()) {
                (self.other_graphs).note_caller(&tap.caller, &call.node, self.outlet.now);
            }
        }
    }

    fn hear_other_answer(&mut self, id: TapId, call: &MasterCall, is_proof: bool) {
        let flow = self.taps[id].flow;
        if is_proof {
            self.note_other_master(flow.destination, call);
            if self.master.is_local(flow.source.ip()) {
                self.master.look_again(&mut self.outlet);
            }
        }
    }

    pub(super) fn close_master_channel(
        &mut self,
        flow: Flow,
        caller: &Caller,
        channel: CallChannel<OwnedCall>,
    ) {
        self.relays.forget(flow);
        let (lost, harmless): (Vec<_>, Vec<_>) =
            channel.into_unanswered().partition(OwnedCall::needs_reply);
        if !lost.is_empty() {
            self.call_unreadable(flow, "its connection closed before the reply");
        }
        if self.master.was_found() && self.master.is_at(flow.destination) {
            for asked in lost.into_iter().chain(harmless) {
                self.conclude_call(asked, None, caller);
            }
        }
    }

    /// A node that outlived its master unregisters in vain, but in good order.
    fn succeeded(&self, asked: &OwnedCall, reply: Option<&Reply>) -> bool {
        let MasterCall { node, change, .. } = &asked.call;
        // Only the next poll would tell that a master on another host is a new one.
        let is_unknown_there = self.master.is_remote()
            && matches!(change, Change::Unregister { role, key } if self.registry.holds(node, *role, key));
        let may_be_orphans = asked.judged_api.is_some()
            && asked.owner != Owner::Forged
            && (self.registry.is_orphan(node) || is_unknown_there);
        reply.is_some_and(|reply| {
            asked.call.took_effect(reply) || (may_be_orphans && reply.code == 1)
        })
    }

    fn question_callers(&mut self, id: TapId, is_to_master: bool) {
        if is_to_master {
            self.taps.note_asking(id);
        }
        let tap = &mut self.taps[id];
        let Purpose::MasterCalls(channel) = &mut tap.purpose else {
            return;
        };
        let mut asked_about = None;
        let is_syncing = self.registry.processes.is_syncing(tap.caller.pid());
        for asked in channel.unanswered_calls() {
            let is_new = std::mem::take(&mut asked.is_new);
            if let Some(api) = asked.call.registered_api()
                && is_to_master
                && (is_new || asked.first_caller.is_some())
            {
                self.registry.directory.expect(&asked.call.node, api);
            }
            if !is_new {
                continue;
            }
            let MasterCall { node, uri, .. } = &asked.call;
            let live_api = self.registry.api_if_live(node);
            let api = match asked.call.registered_api() {
                Some(api) => Some(api),
                None if asked.call.is_unregistration() => {
                    live_api.filter(|api| uri.as_deref().is_none_or(|uri| uri == *api))
                }
                None => None,
            };
            asked.judged_api = api.map(str::to_owned);
            let Some(api) = &asked.judged_api else {
                continue;
            };
            if let Some(pid) = self
                .registry
                .pid_at(node, api)
                .filter(|&pid| tap.caller.pid() == Some(pid))
            {
                asked.owner = Owner::Genuine(Some(pid));
            } else if asked_about.replace(api.clone()).as_ref() != Some(api) {
                let (flow, api, time) = (tap.flow, api.clone(), self.outlet.now);
                self.outlet.request(match is_syncing {
                    true => Request::ProxyOwnership { flow, api, time },
                    false => Request::Ownership { flow, api, time },
                });
            }
        }
    }

    /// A link can open before the master's reply to one of its ends is on the
    /// wire. The link proves that the call was accepted, and its event must come first.
    pub(super) fn settle_registration(&mut self, node: &Name, role: Role, topic: &Name) {
        if self.registry.holds(node, role, topic) {
            return;
        }
        let is_it = |asked: &OwnedCall| {
            asked.call.node == *node
                && matches!(&asked.call.change, Change::Register { role: own, key, .. } if *own == role && key == topic)
        };
        if let Some((asked, caller)) = self.taps.withdraw_call(is_it) {
            self.conclude_call(asked, Some(true), &caller);
        }
    }

    fn conclude_call(&mut self, mut asked: OwnedCall, success: Option<bool>, caller: &Caller) {
        // A URI alone may fit a node on another host by chance, but not with the name as well.
        if let (Owner::Unverified | Owner::Pending(_), Some(api)) = (asked.owner, &asked.judged_api)
            && self.registry.pid_at(&asked.call.node, api).is_some()
        {
            asked.owner = Owner::Forged;
        }
        if asked.owner == Owner::Forged
            && asked.first_caller.is_none()
            && self.relays.may_have_forgotten(self.outlet.now)
        {
            asked.owner = Owner::Unknown;
        }
        let (call, caller) = (&asked.call, asked.first_caller.as_ref().unwrap_or(caller));
        if caller.is_rosmon && call.only_reads() {
            return;
        }
        let grounds = Grounds::new(Origin::Seen, &caller.actor);
        if call.reads_param() || matches!(call.change, Change::Param(_)) {
            self.master.note_touched(call);
            return self
                .params
                .take_call(call, success, grounds, &mut self.outlet);
        }
        let took_effect = success == Some(true);
        let suspicion = self.suspect(&asked).filter(|_| took_effect);
        if took_effect && asked.needs_reply() {
            self.apply(&asked, grounds);
        }
        if self.demand.wants(EventKind::MasterCall) {
            let is_unowned = asked.owner == Owner::Forged && asked.call.registered_api().is_some();
            let doubt = match asked.owner {
                Owner::Unknown => Some(UNKNOWN_CALLER),
                Owner::Proxy => Some(BY_PROXY),
                Owner::Unverified => Some(UNVERIFIED_URI),
                Owner::Genuine(_) | Owner::Forged | Owner::Pending(_) => None,
            };
            let pending_owner = match asked.owner {
                Owner::Pending(flow) if took_effect => Some(flow).zip(asked.judged_api),
                _ => None,
            };
            let report = CallReport {
                actor: caller.actor.clone(),
                call: asked.call,
                doubts: Vec::from_iter(doubt.filter(|_| took_effect).map(|it| (Key::Forged, it))),
                success,
                is_forged: took_effect && is_unowned,
                takes_name: false,
                takes_from: None,
                pending_owner,
            };
            match suspicion {
                Some(suspicion) => self.investigate(suspicion, report),
                None => self.report_call(report),
            }
        }
    }

    /// What the call does to another node, if that node turns out to be alive.
    fn suspect(&self, asked: &OwnedCall) -> Option<Suspicion> {
        let MasterCall { node, change, .. } = &asked.call;
        let against = |victim: &Name, misdeed| {
            let api = self
                .registry
                .api_if_live(victim)
                .filter(|_| !self.registry.is_orphan(victim))?
                .to_owned();
            let is_local = self.registry.pid_if_live(victim)?.is_some();
            Some(Suspicion {
                misdeed,
                api,
                is_local,
                was_reached: self.registry.reach(victim) != Some(Reach::Unreached),
            })
        };
        if asked.call.is_unregistration() {
            return against(node, Misdeed::Unregisters).filter(|_| asked.owner == Owner::Forged);
        }
        let api = asked.call.registered_api()?;
        let of_name = against(node, Misdeed::TakesName).filter(|earlier| {
            earlier.api != api && !earlier.api.is_empty() && self.registry.holds_any(node)
        });
        of_name.or_else(|| match change {
            Change::Register {
                role: Role::Service,
                key,
                ..
            } => {
                let earlier = self
                    .registry
                    .live(Role::Service, key)
                    .find(|it| *it != node)?;
                against(earlier, Misdeed::TakesService(earlier.clone()))
            }
            _ => None,
        })
    }

    pub(super) fn report_call(&mut self, report: CallReport) {
        let Some(report) = self.suspicions.pending.hold(report, self.outlet.now) else {
            return;
        };
        let call = &report.call;
        for (_, cause) in &report.doubts {
            self.explain_doubt(cause);
        }
        let may_be_forged = call.registered_api().is_some() || call.is_unregistration();
        let forged = match self.offline {
            Some(_) if may_be_forged => Value::Unknown(NO_PROCESSES),
            _ => Value::Bool(report.is_forged),
        };
        let details = [
            (Key::Method, Some(text(&call.method))),
            (
                Key::Target,
                call.target.as_ref().map(|it| text(it.as_str())),
            ),
            (Key::Uri, call.uri.as_deref().map(text)),
            (Key::Success, Some(outcome(report.success))),
            (Key::Forged, Some(forged)),
            (Key::TakesName, Some(Value::Bool(report.takes_name))),
            (
                Key::TakesFrom,
                report.takes_from.as_ref().map(|it| text(it.as_str())),
            ),
        ];
        let details = details.map(|(key, value)| {
            let doubt = report.doubts.iter().find(|(doubted, _)| *doubted == key);
            (key, doubt.map(|(_, cause)| Value::Unknown(cause)).or(value))
        });
        self.outlet.observe(Observation::Event(Event {
            details: &present(details),
            actor: Some(&report.actor),
            ..Event::new(self.outlet.now, EventKind::MasterCall, &call.node, None)
        }));
    }

    fn apply(&mut self, accepted: &OwnedCall, grounds: Grounds<'_>) {
        let MasterCall { node, change, .. } = &accepted.call;
        if self.registry.is_full() && matches!(change, Change::Register { .. }) {
            let reason = format!("the graph has more than {MAX_REGISTRATIONS} registrations");
            return self.outlet.report_missed(Scope::Calls, reason);
        }
        self.master.note_touched(&accepted.call);
        match (change, &mut self.offline) {
            (Change::Register { role, key, api, .. }, Some(offline)) => {
                if *role == Role::Publisher && self.types.demand(key).is_some() {
                    (offline.publishers).note_registration(key, api, self.outlet.now);
                }
                _ = offline.note_registration(node, *role, key)
            }
            (Change::Unregister { role, key }, Some(_)) => {
                self.presume_registration(node, *role, key, grounds.actor)
            }
            _ => {}
        }
        self.registry.apply(accepted, grounds, &mut self.outlet);
        if let Change::Register {
            role: Role::Publisher | Role::Subscriber,
            key,
            type_name,
            ..
        } = change
        {
            let pid = self.registry.pid_if_live(node).flatten();
            self.types.topic_heard(
                key,
                type_name.as_deref().map(|name| (name, pid)),
                &mut self.outlet,
            );
        }
        self.follow_consequences();
    }

    pub(super) fn follow_consequences(&mut self) {
        self.master.has_peers = self.registry.processes.is_multimaster();
        if self.master.has_peers {
            self.explain_doubt(BY_MULTIMASTER);
        }
        for consequence in std::mem::take(&mut self.registry.consequences) {
            match consequence {
                Consequence::Service(service) => self.service_changed(&service),
                Consequence::Topic(topic) => {
                    self.coverage.reconsider(&topic);
                    self.note_topic_returned(&topic);
                    self.end_hidden_links(&topic);
                    self.end_datagram_links(&topic);
                }
                Consequence::Superseded(node) => self.feeds.supersede(&node, self.outlet.now),
                Consequence::Unsubscribed { node, topic } => {
                    for link in self.taps.links_mut().map(|link| &mut link.state) {
                        link.is_received &= link.subscriber != node || link.topic != topic;
                    }
                }
            }
        }
        self.review_soon();
    }
}
