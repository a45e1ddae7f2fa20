//! Naming the calls that can't be seen: those between other hosts, and those on
//! connections whose handshakes went by before the attach.

use std::collections::BTreeMap;
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::{Demand, EventKind, GapId, Name, NameSet, Scope};

use super::gaps::report_missed;
use super::link::{ServiceLink, Stage, Unidentified};
use crate::api::Role;
use crate::graph::connections::Connections;
use crate::graph::connections::entry::{Entry, Purpose};
use crate::graph::emitter::Emitter;
use crate::graph::master::Master;
use crate::graph::registry::Registry;
use crate::graph::requests::{Contact, Request, ServicePlan, ServiceRequest, Unexplained};

#[derive(Default)]
pub struct ServiceCoverage {
    /// The wanted services whose servers are on this host.
    here: BTreeMap<Name, Contact>,
    /// Those whose server is on another host, or may be.
    elsewhere: BTreeMap<Name, GapId>,
    is_survey_wanted: bool,
    /// Newly wanted, so a connection that was of no interest may be theirs.
    fresh: NameSet<Name>,
    /// The services of the survey that is running.
    surveying: Option<Vec<Name>>,
}

/// The services that the demand names. `None` stands for a pattern with a wildcard.
pub fn named_services(demand: &Demand) -> impl Iterator<Item = Option<Name>> {
    let globs = demand
        .globs(EventKind::Call)
        .chain(demand.globs(EventKind::Reply));
    globs.map(|glob| glob.literal().cloned())
}

/// Whether it is known what the connection carries.
fn is_explained(entry: &Entry) -> bool {
    match &entry.purpose {
        Purpose::Skipped => entry.ends.is_some(),
        Purpose::Service(link) => matches!(link.stage, Stage::Handshake(_) | Stage::Open(_)),
        _ => true,
    }
}

impl ServiceCoverage {
    /// Holds back `ready`, for a second at most.
    pub fn is_surveying(&self) -> bool {
        self.surveying.is_some() || !self.fresh.is_empty()
    }

    /// Handshakes may have gone by unseen.
    pub fn want_survey(&mut self) {
        self.is_survey_wanted = true;
    }

    /// A wanted service has a new server, or none. `is_fresh` if it was not wanted until now.
    pub fn note_server_change(
        &mut self,
        service: &Name,
        is_fresh: bool,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        self.is_survey_wanted |= !emitter.is_ready;
        self.fresh.extend(is_fresh.then(|| service.clone()));
        match registry.contacts(Role::Service, service).pop() {
            Some(Contact { api, pid: None, .. }) => {
                let service = service.clone();
                emitter.request(Request::Service(ServiceRequest::Locate { service, api }));
            }
            _ => self.locate(service, true, registry, master, emitter),
        }
    }

    /// `is_here` is about its server, if it has one.
    pub fn locate(
        &mut self,
        service: &Name,
        is_here: bool,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        // A wildcard has one gap for all.
        let is_named = named_services(&emitter.demand)
            .flatten()
            .any(|name| name == *service);
        self.here.remove(service);
        let reason = match registry.contacts(Role::Service, service).pop() {
            Some(server) if is_here => {
                self.here.insert(service.clone(), server);
                None
            }
            Some(Contact { node, .. }) => Some(format!(
                "the services of {node} are on another host, so only this host's calls to them are seen"
            )),
            None => (master.is_remote() && is_named).then(|| {
                format!("{service} may be served on another host, of which the master tells this one nothing")
            }),
        };
        if let Some(reason) = reason {
            let open = || emitter.open_gap(Scope::Service(service.clone()), reason);
            self.elsewhere.entry(service.clone()).or_insert_with(open);
        } else if let Some(gap) = self.elsewhere.remove(service) {
            emitter.close_gap(gap, true);
        }
    }

    /// Starts a survey of the local servers' connections, if one is wanted.
    pub fn review(
        &mut self,
        connections: &Connections,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        if self.surveying.is_some() || (!self.is_survey_wanted && self.fresh.is_empty()) {
            return;
        }
        let is_of_all = std::mem::take(&mut self.is_survey_wanted);
        let (fresh, mut services) = (std::mem::take(&mut self.fresh), self.here.clone());
        services.retain(|service, _| is_of_all || fresh.contains(service));
        if let Some(master) = master.endpoint().filter(|_| !services.is_empty()) {
            self.surveying = Some(services.keys().cloned().collect());
            let known = connections
                .iter()
                .filter(|(_, it)| fresh.is_empty() || is_explained(it));
            emitter.request(Request::Service(ServiceRequest::Survey(ServicePlan {
                master: master.clone(),
                services: services.into_iter().collect(),
                known: known.map(|(_, entry)| entry.flow).collect(),
            })));
        }
    }

    pub fn merge_survey(
        &mut self,
        found: Result<Vec<Unexplained>, String>,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) {
        let surveyed = self.surveying.take().unwrap_or_default();
        let found = found.unwrap_or_else(|why| {
            let cause =
                format!("connections that are older than rosmon's watch can't be listed: {why}");
            report_missed(&surveyed, &cause, emitter);
            Vec::new()
        });
        for unexplained in found {
            let services: Arc<[Name]> = unexplained.services.into();
            for flow in unexplained.flows {
                if let Some((id, _)) = connections.find(&flow) {
                    let entry = &mut connections[id];
                    match &mut entry.purpose {
                        Purpose::Skipped if emitter.is_joining && entry.ends.is_none() => {
                            connections.close(id, emitter);
                        }
                        Purpose::Service(link) if emitter.is_joining => {
                            link.add_candidates(&services, emitter);
                            continue;
                        }
                        _ => continue,
                    }
                }
                let (server, services) = (unexplained.server.clone(), services.clone());
                let link = Unidentified { server, services };
                // It has gone unwatched for a while.
                if !emitter.is_attaching() {
                    report_missed(&link.services, &link.cause(), emitter);
                }
                let purpose = Purpose::Service(ServiceLink::at(Stage::Unidentified(link)));
                if connections
                    .insert(Entry::joined(flow, purpose, emitter.now), emitter)
                    .is_some()
                {
                    emitter.set_modes(flow, Mode::FULL);
                }
            }
        }
    }

    pub fn finish(&mut self, emitter: &mut Emitter<'_>) {
        if let Some(services) = self.surveying.take() {
            let cause = "rosmon was stopped before it had looked for older connections";
            report_missed(&services, cause, emitter);
        }
    }
}
