//! Service connections: their frames to `call` and `reply` events.

mod codecs;
mod coverage;
mod gaps;
mod handshake;
pub mod link;
mod session;

use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_common::opening::{self, Opening};
use rosmon_event::{Actor, Demand, EventKind, Name};
use rosmon_net::{Segment, Side};

use self::codecs::{Codec, Codecs};
use self::coverage::{ServiceCoverage, named_services};
use self::gaps::ServiceGaps;
use self::handshake::{HandshakeOutcome, ServiceHandshake};
use self::link::{ServiceLink, Stage};
use self::session::Session;
use super::connections::Connections;
use super::connections::entry::{Entry, Purpose};
use super::emitter::Emitter;
use super::gate;
use super::link_id::LinkId;
use super::master::Master;
use super::other_graphs::OtherGraphs;
use super::registry::Registry;
use super::requests::{FileSearch, Request, ServiceAnswer, ServiceRequest, Signature};
use super::topics::handshake::Handshake;

pub struct Services {
    pub coverage: ServiceCoverage,
    codecs: Codecs,
    demand: Arc<Demand>,
    /// Before its last change.
    earlier_demand: Arc<Demand>,
    has_noted_remote_master: bool,
}

/// What remains to be done after a segment.
pub enum Progress {
    Done,
    /// More of the headers has come.
    Handshake,
    /// The segment opens a connection that was only slow to say what it is for. Its entry has been closed.
    Reopened,
}

fn wants(demand: &Demand, service: &Name) -> bool {
    let mut kinds = [EventKind::Call, EventKind::Reply].into_iter();
    kinds.any(|kind| demand.of(kind, service).is_some())
}

fn tell_kernel(emitter: &mut Emitter<'_>) {
    let named = named_services(&emitter.demand).collect();
    emitter.request(Request::Service(ServiceRequest::WantOnly(named)));
}

fn sessions(connections: &mut Connections) -> impl Iterator<Item = &mut Session> {
    connections
        .iter_mut()
        .filter_map(|(_, entry)| match &mut entry.purpose {
            Purpose::Service(link) => link.session(),
            _ => None,
        })
}

impl Services {
    pub fn new(emitter: &mut Emitter<'_>) -> Self {
        tell_kernel(emitter);
        Self {
            coverage: ServiceCoverage::default(),
            codecs: Codecs::default(),
            demand: emitter.demand.clone(),
            earlier_demand: Arc::default(),
            has_noted_remote_master: false,
        }
    }

    /// What a connection that opens with a service client's header is for.
    pub fn purpose_of_client(&self) -> Purpose {
        match self.demand.wants(EventKind::Call) || self.demand.wants(EventKind::Reply) {
            true => Purpose::Service(ServiceLink::at(Stage::Handshake(
                ServiceHandshake::default(),
            ))),
            false => Purpose::Skipped,
        }
    }

    pub fn follow_handshake(
        &self,
        id: LinkId,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        other_graphs: &mut OtherGraphs,
        emitter: &mut Emitter<'_>,
    ) {
        let entry = &mut connections[id];
        let (flow, is_over) = (entry.flow, entry.tcp.is_over());
        let Purpose::Service(link) = &mut entry.purpose else {
            return;
        };
        let Stage::Handshake(handshake) = &link.stage else {
            return;
        };
        let is_unwanted = (handshake.service()).is_some_and(|name| !wants(&self.demand, &name));
        match handshake.outcome() {
            Some(HandshakeOutcome::Accepted(signature))
                if other_graphs.owns(
                    flow,
                    [&handshake.client(), &signature.server],
                    registry,
                    master,
                    emitter,
                ) =>
            {
                return connections.skip(id, emitter);
            }
            _ if is_unwanted => connections.skip(id, emitter),
            None => {}
            Some(HandshakeOutcome::Refused) => connections.skip(id, emitter),
            Some(HandshakeOutcome::Unreadable(cause)) => {
                link.give_up(&cause, emitter);
                emitter.set_modes(flow, Mode::SKIP);
            }
            // The session starts before the next packet, when the caller is known too.
            Some(HandshakeOutcome::Accepted(signature)) => {
                let server = registry.pid_if_live(&signature.server).flatten();
                let search = (self.codecs.needs_search(&signature, &self.demand))
                    .then_some(FileSearch { server });
                return emitter.request(Request::Service(ServiceRequest::Start {
                    flow,
                    signature,
                    search,
                }));
            }
        }
        if is_over {
            connections.close(id, emitter);
        }
    }

    pub fn take_answer(
        &mut self,
        answer: ServiceAnswer,
        connections: &mut Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        match answer {
            ServiceAnswer::Started {
                flow,
                signature,
                searched,
            } => {
                let codec = self
                    .codecs
                    .take(&signature, searched, &self.demand, emitter);
                let server = master.actor_at(&signature.server, flow.destination.ip(), registry);
                if let Some((id, _)) = connections.find(&flow) {
                    start_session(id, signature, codec, server, connections, emitter);
                }
            }
            ServiceAnswer::FoundLate(signature, found) => {
                let codec = self
                    .codecs
                    .take_late(&signature, found, &self.demand, emitter);
                for session in sessions(connections).filter(|it| it.signature == signature) {
                    session.codec = codec.clone();
                }
            }
            ServiceAnswer::Located { service, is_here } => {
                self.coverage
                    .locate(&service, is_here, registry, master, emitter);
            }
            ServiceAnswer::Surveyed(found) => {
                self.coverage.merge_survey(found, connections, emitter)
            }
        }
    }

    /// The service has a new server, or none.
    pub fn note_server_change(
        &mut self,
        service: &Name,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        if wants(&self.demand, service) {
            self.codecs.forget(service);
            let is_fresh = emitter.is_joining && !wants(&self.earlier_demand, service);
            (self.coverage).note_server_change(service, is_fresh, registry, master, emitter);
        }
    }

    /// After a change of demand, gives each session a reader for the new fields.
    pub fn follow_demand(&mut self, connections: &mut Connections, emitter: &mut Emitter<'_>) {
        self.earlier_demand = std::mem::replace(&mut self.demand, emitter.demand.clone());
        self.codecs.forget_all();
        for session in sessions(connections) {
            session.codec =
                (self.codecs).recompile(&session.signature, &session.codec, &self.demand, emitter);
        }
        tell_kernel(emitter);
    }

    /// For the services that newcomers are the first to want. The filter has skipped their connections.
    pub fn cover_new(&mut self, registry: &Registry, master: &Master, emitter: &mut Emitter<'_>) {
        for service in registry.services() {
            if !wants(&self.earlier_demand, service) {
                self.note_server_change(service, registry, master, emitter);
            }
        }
        self.has_noted_remote_master = false;
    }

    pub fn review(
        &mut self,
        connections: &Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        // With the master on another host, a third one may advertise a service unseen.
        if master.is_remote() && !std::mem::replace(&mut self.has_noted_remote_master, true) {
            let named: Vec<_> = named_services(&self.demand).collect();
            if named.contains(&None) {
                let cause = "the master is on another host, so services may come and go there; \
                             only this host's calls to them are seen";
                ServiceGaps::default().open(&[], cause, emitter);
            }
            for service in named.iter().flatten() {
                self.note_server_change(service, registry, master, emitter);
            }
        }
        self.coverage.review(connections, master, emitter);
    }
}

/// For a connection that was taken for a subscriber's until its header was whole.
pub fn take_over(entry: &mut Entry, read: &Handshake) {
    let mut handshake = ServiceHandshake::default();
    read.replay(|from, chunk| handshake.push(from, chunk));
    entry.purpose = Purpose::Service(ServiceLink::at(Stage::Handshake(handshake)));
}

/// Reads a segment of a service connection, and closes that when it is over.
pub fn take_segment(
    id: LinkId,
    from: Side,
    segment: &Segment<'_>,
    connections: &mut Connections,
    emitter: &mut Emitter<'_>,
) -> Progress {
    let entry = &mut connections[id];
    entry.note_activity(segment, emitter.now);
    let (flow, Purpose::Service(link)) = (entry.flow, &mut entry.purpose) else {
        return Progress::Done;
    };
    let mut is_over = segment.rst || (segment.fin && from == Side::Server);
    match &mut link.stage {
        Stage::Handshake(handshake) => {
            (entry.tcp).push(from, segment, |from, chunk| handshake.push(from, chunk));
            return Progress::Handshake;
        }
        Stage::Open(session) => {
            entry.tcp.push(from, segment, |from, chunk| {
                session.push(from, chunk, &entry.caller.actor, &mut link.gaps, emitter)
            });
            session.update_mode(flow, emitter);
            is_over = entry.tcp.is_over();
        }
        Stage::Unidentified(_)
            if from == Side::Client && opening::recognise(&segment.payload) != Opening::Other =>
        {
            connections.close(id, emitter);
            emitter.set_modes(flow, Mode::FULL);
            return Progress::Reopened;
        }
        Stage::Unidentified(unidentified) => {
            if let Some(cause) = unidentified.judge(from, segment, emitter) {
                link.give_up(&cause, emitter);
                emitter.set_modes(flow, Mode::SKIP);
            }
        }
        Stage::Unreadable => {}
    }
    if is_over {
        connections.close(id, emitter);
    }
    Progress::Done
}

fn start_session(
    id: LinkId,
    signature: Arc<Signature>,
    codec: Arc<Codec>,
    server: Arc<Actor>,
    connections: &mut Connections,
    emitter: &mut Emitter<'_>,
) {
    let entry = &mut connections[id];
    let Purpose::Service(link) = &mut entry.purpose else {
        return;
    };
    let Stage::Handshake(handshake) = &link.stage else {
        return;
    };
    let (client, is_persistent) = (handshake.client(), handshake.is_persistent());
    let mut session = Session::new(signature, codec, client, server, is_persistent);
    for (from, chunk) in handshake.following() {
        session.push(from, chunk, &entry.caller.actor, &mut link.gaps, emitter);
    }
    link.stage = Stage::Open(session);
    gate::show_service_link(entry, emitter);
    match entry.tcp.is_over() {
        true => connections.close(id, emitter),
        // The filter's own claim runs out.
        false => emitter.set_modes(entry.flow, Mode::FULL),
    }
}
