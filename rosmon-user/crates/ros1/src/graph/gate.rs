//! Shows the gate each link, and turns its refusals into events.

use std::sync::Arc;

use rosmon_event::{Actor, EventKind, Key, Origin, Scope, Subject, Usage, Value};
use rosmon_net::Flow;

use super::connections::Connections;
use super::connections::ends::LinkEnds;
use super::connections::entry::{Entry, Purpose};
use super::emitter::{Emitter, Provenance, text};
use super::link_events::LinkEvents;
use super::registry::Registry;
use super::requests::{GateNews, OpenLink, Request};
use super::services::link::Stage;
use super::topics::Topics;
use crate::api::Role;

fn is_wanted(emitter: &Emitter<'_>) -> bool {
    emitter.demand.wants(EventKind::Refuse)
}

/// After each change of demand.
pub fn follow_demand(emitter: &mut Emitter<'_>) {
    if is_wanted(emitter) {
        emitter.request(Request::Judge(Vec::new()));
    }
}

fn of_topic(ends: &LinkEnds, flow: Option<Flow>, registry: &Registry) -> OpenLink {
    let server = registry.actor(&ends.publisher).cloned();
    OpenLink {
        subject: Subject::Topic,
        name: ends.topic.clone(),
        flow: flow.filter(|it| !it.is_of_datagrams()),
        client: (ends.subscriber.clone(), ends.actor.clone()),
        server: (ends.publisher.clone(), server.unwrap_or_default()),
        is_relisted: false,
    }
}

fn of_service(entry: &Entry) -> Option<OpenLink> {
    let Purpose::Service(link) = &entry.purpose else {
        return None;
    };
    let Stage::Open(session) = &link.stage else {
        return None;
    };
    Some(OpenLink {
        subject: Subject::Service,
        name: session.signature.service.clone(),
        flow: Some(entry.flow),
        client: (session.client.clone(), entry.caller.actor.clone()),
        server: (session.signature.server.clone(), Arc::<Actor>::default()),
        is_relisted: false,
    })
}

/// `flow` is `None` for a link whose packets can't be seen.
pub fn show_topic_link(
    ends: &LinkEnds,
    flow: Option<Flow>,
    registry: &Registry,
    emitter: &mut Emitter<'_>,
) {
    if is_wanted(emitter) {
        emitter.request(Request::Judge(vec![of_topic(ends, flow, registry)]));
    }
}

pub fn show_service_link(entry: &Entry, emitter: &mut Emitter<'_>) {
    if is_wanted(emitter) {
        emitter.request(Request::Judge(of_service(entry).into_iter().collect()));
    }
}

pub fn take_news(
    news: GateNews,
    connections: &Connections,
    link_events: &LinkEvents,
    registry: &Registry,
    topics: &mut Topics,
    emitter: &mut Emitter<'_>,
) {
    match news {
        GateNews::Refused(refusal) => {
            let role = match refusal.usage {
                Usage::Publish => Some(Role::Publisher),
                Usage::Subscribe => Some(Role::Subscriber),
                Usage::Call => None,
            };
            if let Some(role) = role.filter(|_| refusal.is_enforced) {
                (topics.coverage).note_barred(&refusal.name, (role, refusal.node.clone()), emitter);
            }
            let details = [
                (Key::Method, text(refusal.usage.as_str())),
                (Key::Target, text(refusal.name.as_str())),
                (Key::Error, text(&refusal.reason)),
                (Key::Enforced, Value::Bool(refusal.is_enforced)),
            ];
            let provenance = Provenance::new(Origin::Seen, &refusal.actor);
            emitter.emit_with(EventKind::Refuse, &refusal.node, None, provenance, &details);
        }
        GateNews::Lapsed(reason) => emitter.report_missed(Scope::Kind(EventKind::Refuse), reason),
        GateNews::Relist => {
            let seen = connections.iter().filter_map(|(_, entry)| {
                let ends = entry.ends.as_deref();
                ends.map(|it| of_topic(it, Some(entry.flow), registry))
                    .or_else(|| of_service(entry))
            });
            let hidden = link_events.hidden().map(|it| of_topic(it, None, registry));
            let all = seen.chain(hidden).map(|it| OpenLink {
                is_relisted: true,
                ..it
            });
            emitter.request(Request::Judge(all.collect()));
        }
    }
}
