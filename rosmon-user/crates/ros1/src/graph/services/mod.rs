//! Service connections: their frames to `call` and `reply` events.

mod codecs;
mod coverage;
mod dialogue;
mod greeting;
mod joining;
mod session;

use std::sync::Arc;

pub use dialogue::*;
use rosmon_common::flow::Mode;
use rosmon_common::opening::{self, Opening};
use rosmon_event::{Demand, EventKind, Name};
use rosmon_net::{Flow, Segment, Side};

use self::codecs::{Codec, Codecs};
use self::coverage::{Blindness, Coverage, Suspect};
use self::greeting::{Greeted, Greeting};
use self::session::Session;
use super::handshake::Handshake;
use super::outlet::Outlet;
use super::taps::{Purpose, TapId};
use super::{Graph, Request};

pub(super) struct Services {
    demand: Arc<Demand>,
    codecs: Codecs,
    coverage: Coverage,
}

pub(super) struct ServiceLink {
    stage: Stage,
    /// Open while calls on this connection may go by unseen.
    blindness: Blindness,
}

enum Stage {
    Greeting(Greeting),
    Open(Session),
    /// It may be a service's, but its headers were not seen.
    Suspect(Suspect),
    /// Kept only until it closes, and its blindness with it.
    Unreadable,
}

impl Services {
    pub fn new(demand: Arc<Demand>, outlet: &mut Outlet<'_>) -> Self {
        let services = Self {
            demand,
            codecs: Codecs::default(),
            coverage: Coverage::default(),
        };
        services.tell_kernel(outlet);
        services
    }

    fn tell_kernel(&self, outlet: &mut Outlet<'_>) {
        let named = self.literals().collect();
        outlet.request(Request::Service(ServiceRequest::WantOnly(named)));
    }

    fn wants_any(&self) -> bool {
        self.demand.wants(EventKind::Call) || self.demand.wants(EventKind::Reply)
    }

    fn wants(&self, service: &Name) -> bool {
        let mut kinds = [EventKind::Call, EventKind::Reply].into_iter();
        kinds.any(|kind| self.demand.of(kind, service).is_some())
    }
}

impl ServiceLink {
    fn at(stage: Stage) -> Purpose {
        let blindness = Blindness::default();
        Purpose::Service(Box::new(Self { stage, blindness }))
    }

    pub fn buffered(&self) -> usize {
        match &self.stage {
            Stage::Greeting(greeting) => greeting.buffered(),
            Stage::Open(session) => session.buffered(),
            Stage::Suspect(_) | Stage::Unreadable => 0,
        }
    }

    /// Gives the connection up.
    pub fn lose_sight(&mut self, cause: &str, outlet: &mut Outlet<'_>) {
        let stage = std::mem::replace(&mut self.stage, Stage::Unreadable);
        let services = match &stage {
            Stage::Greeting(greeting) => greeting.service().into_iter().collect(),
            Stage::Open(session) => vec![session.signature.service.clone()],
            Stage::Suspect(suspect) => suspect.services.to_vec(),
            Stage::Unreadable => return,
        };
        self.blindness.open(&services, cause, outlet);
    }
}

impl Graph<'_> {
    /// What a connection that opens with a service client's header is for.
    pub(super) fn open_service(&mut self) -> Purpose {
        match self.services.wants_any() {
            true => ServiceLink::at(Stage::Greeting(Greeting::default())),
            false => Purpose::Skipped,
        }
    }

    /// For a connection that was taken for a subscriber's until its header was whole.
    pub(super) fn open_service_after(&mut self, id: TapId, handshake: &Handshake) {
        let mut greeting = Greeting::default();
        handshake.replay(|from, chunk| greeting.push(from, chunk));
        self.taps[id].purpose = ServiceLink::at(Stage::Greeting(greeting));
        self.follow_greeting(id);
    }

    /// Pushes the segment through the tap's connection, and closes the tap when that is over.
    pub(super) fn take_service_segment(&mut self, id: TapId, from: Side, segment: &Segment<'_>) {
        let tap = &mut self.taps[id];
        let (flow, Purpose::Service(link)) = (tap.flow, &mut tap.purpose) else {
            return;
        };
        let outlet = &mut self.outlet;
        match &mut link.stage {
            Stage::Greeting(greeting) => {
                (tap.connection).push(from, segment, |from, chunk| greeting.push(from, chunk));
                return self.follow_greeting(id);
            }
            Stage::Open(session) => {
                tap.connection.push(from, segment, |from, chunk| {
                    session.push(from, chunk, &tap.caller.actor, &mut link.blindness, outlet)
                });
                session.steer(flow, outlet);
            }
            // It was only slow to say what it is for.
            Stage::Suspect(_)
                if from == Side::Client
                    && opening::recognise(&segment.payload) != Opening::Other =>
            {
                self.close(id);
                self.set_modes(flow, Mode::FULL);
                return self.take_segment(segment);
            }
            Stage::Suspect(suspect) => {
                if let Some(cause) = suspect.judge(from, segment, outlet) {
                    link.lose_sight(&cause, outlet);
                    self.set_modes(flow, Mode::SKIP);
                }
                return self.close_if_ended(id, from, segment);
            }
            Stage::Unreadable => return self.close_if_ended(id, from, segment),
        }
        if tap.connection.is_over() {
            self.close(id);
        }
    }

    fn close_if_ended(&mut self, id: TapId, from: Side, segment: &Segment<'_>) {
        if segment.rst || (segment.fin && from == Side::Server) {
            self.close(id);
        }
    }

    fn service_link(&mut self, id: TapId) -> Option<&mut ServiceLink> {
        match &mut self.taps[id].purpose {
            Purpose::Service(link) => Some(link),
            _ => None,
        }
    }

    fn follow_greeting(&mut self, id: TapId) {
        let tap = &mut self.taps[id];
        let (flow, is_over) = (tap.flow, tap.connection.is_over());
        let Purpose::Service(link) = &mut tap.purpose else {
            return;
        };
        let Stage::Greeting(greeting) = &link.stage else {
            return;
        };
        let is_unwanted = (greeting.service()).is_some_and(|name| !self.services.wants(&name));
        let outcome = greeting.outcome();
        if let Some(Greeted::Accepted(signature)) = &outcome {
            let client = greeting.client();
            if self.is_of_other_graph(id, &client, &signature.server) {
                return self.skip(id);
            }
        }
        match outcome {
            _ if is_unwanted => self.skip(id),
            None => {}
            Some(Greeted::Refused) => self.skip(id),
            Some(Greeted::Unreadable(cause)) => {
                if let Purpose::Service(link) = &mut self.taps[id].purpose {
                    link.lose_sight(&cause, &mut self.outlet);
                }
                self.set_modes(flow, Mode::SKIP);
            }
            // The session starts before the next packet, when the caller is known too.
            Some(Greeted::Accepted(signature)) => {
                let server = self.registry.pid_if_live(&signature.server).flatten();
                let Services { codecs, demand, .. } = &self.services;
                let needs_search = codecs.needs_search(&signature, demand);
                return self.outlet.request(Request::Service(ServiceRequest::Start {
                    flow,
                    signature,
                    search: needs_search.then_some(FileSearch { server }),
                }));
            }
        }
        if is_over {
            self.close(id);
        }
    }

    fn start_session(&mut self, flow: Flow, signature: Arc<Signature>, codec: Arc<Codec>) {
        let server = self.actor_at(&signature.server, flow.destination.ip());
        let Some((id, _)) = self.taps.find(&flow) else {
            return;
        };
        let tap = &mut self.taps[id];
        let Purpose::Service(link) = &mut tap.purpose else {
            return;
        };
        let Stage::Greeting(greeting) = &link.stage else {
            return;
        };
        let (client, is_persistent) = (greeting.client(), greeting.is_persistent());
        let mut session = Session::new(signature, codec, client, server, is_persistent);
        for (from, chunk) in greeting.following() {
            let client = &tap.caller.actor;
            session.push(from, chunk, client, &mut link.blindness, &mut self.outlet);
        }
        link.stage = Stage::Open(session);
        match tap.connection.is_over() {
            true => self.close(id),
            // The filter's own claim runs out.
            false => self.set_modes(flow, Mode::FULL),
        }
    }

    pub(super) fn close_service(&mut self, mut link: ServiceLink) {
        link.blindness.close(&mut self.outlet);
    }

    pub(super) fn take_service_fact(&mut self, fact: ServiceFact) {
        let Services { codecs, demand, .. } = &mut self.services;
        match fact {
            ServiceFact::Started {
                flow,
                signature,
                searched,
            } => {
                let codec = codecs.take(&signature, searched, demand, &mut self.outlet);
                self.start_session(flow, signature, codec);
            }
            ServiceFact::FoundLate(signature, found) => {
                let codec = codecs.take_late(&signature, found, demand, &mut self.outlet);
                for id in self.taps.iter().map(|(id, _)| id).collect::<Vec<_>>() {
                    if let Some(Stage::Open(session)) =
                        self.service_link(id).map(|it| &mut it.stage)
                        && session.signature == signature
                    {
                        session.codec = codec.clone();
                    }
                }
            }
            ServiceFact::Located { service, is_here } => self.cover_service(&service, is_here),
            ServiceFact::Surveyed(found) => self.merge_service_survey(found),
        }
    }
}
