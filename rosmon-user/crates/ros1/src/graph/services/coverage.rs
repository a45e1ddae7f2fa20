//! Naming the calls that can't be seen: those between other hosts, and those on
//! connections whose handshakes went by before the attach.

use std::collections::BTreeMap;
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::{EventKind, GapId, Name, NameSet, Scope};
use rosmon_net::{Segment, Side};

use super::{ServiceLink, ServicePlan, ServiceRequest, Services, Stage, Unexplained};
use crate::api::Role;
use crate::graph::outlet::Outlet;
use crate::graph::taps::{Purpose, Tap};
use crate::graph::{Contact, Graph, Request};
use crate::srv::is_like_response;

/// Gaps that open and close together.
#[derive(Default)]
pub struct Blindness(Vec<GapId>);

#[derive(Default)]
pub struct Coverage {
    /// The wanted services whose servers are on this host.
    here: BTreeMap<Name, Contact>,
    /// Those whose server is on another host, or may be.
    elsewhere: BTreeMap<Name, GapId>,

    has_noted_remote_master: bool,
    is_survey_wanted: bool,
    /// Newly wanted, so a connection that was of no interest may be theirs.
    fresh: NameSet<Name>,
    /// The services of the survey that is running.
    surveying: Option<Vec<Name>>,
}

/// A connection to a server's port that is no topic's link. All of a node's services
/// share that port, and only the handshake tells which one is called, and by whom.
pub struct Suspect {
    server: Name,
    pub services: Arc<[Name]>,
}

impl Blindness {
    /// With no service named, it may be any.
    pub fn open(&mut self, services: &[Name], cause: &str, outlet: &mut Outlet<'_>) {
        if !self.0.is_empty() {
            return;
        }
        for service in services {
            let reason = format!("calls to {service} may go unseen: {cause}");
            (self.0).push(outlet.open_gap(Scope::Service(service.clone()), reason));
        }
        if services.is_empty() {
            for kind in [EventKind::Call, EventKind::Reply] {
                let reason = format!("calls to any service may go unseen: {cause}");
                self.0.push(outlet.open_gap(Scope::Kind(kind), reason));
            }
        }
    }

    pub fn close(&mut self, outlet: &mut Outlet<'_>) {
        self.0.drain(..).for_each(|gap| outlet.close_gap(gap, true));
    }
}

fn report_missed(services: &[Name], cause: &str, outlet: &mut Outlet<'_>) {
    let mut blindness = Blindness::default();
    blindness.open(services, cause, outlet);
    blindness.close(outlet);
}

impl Suspect {
    /// Why calls go unseen, once a segment shows that they do. An idle connection hides nothing.
    pub fn judge(
        &self,
        from: Side,
        segment: &Segment<'_>,
        outlet: &mut Outlet<'_>,
    ) -> Option<String> {
        if segment.length() == 0 {
            return None;
        }
        if from == Side::Server && !is_like_response(segment.payload) {
            // A topic's messages after all, or the end of a reply from before the attach.
            outlet.request(Request::SetMode(segment.flow, Mode::SKIP));
            return None;
        }
        Some(self.cause())
    }

    fn cause(&self) -> String {
        format!(
            "a connection to {} is older than rosmon's watch, so which of its services is called \
             there can't be told (restart the client)",
            self.server
        )
    }
}

/// Whether it is known what the connection carries.
fn is_explained(tap: &Tap) -> bool {
    match &tap.purpose {
        Purpose::Skipped => tap.ends.is_some(),
        Purpose::Service(link) => matches!(link.stage, Stage::Greeting(_) | Stage::Open(_)),
        _ => true,
    }
}

impl ServiceLink {
    fn suspect_too(&mut self, services: &[Name], outlet: &mut Outlet<'_>) {
        match &mut self.stage {
            Stage::Suspect(suspect) => {
                suspect.services = [&suspect.services, services].concat().into()
            }
            Stage::Unreadable => {
                let mut more = Blindness::default();
                more.open(
                    services,
                    "a connection to its server can't be read (restart the client)",
                    outlet,
                );
                self.blindness.0.append(&mut more.0);
            }
            Stage::Greeting(_) | Stage::Open(_) => {}
        }
    }

    /// It may yet turn out to be a topic's link.
    pub fn is_suspect(&self) -> bool {
        matches!(self.stage, Stage::Suspect(_))
    }
}

impl Services {
    /// Holds back `ready`, for a second at most.
    pub fn is_attaching(&self) -> bool {
        self.coverage.surveying.is_some() || !self.coverage.fresh.is_empty()
    }

    /// Handshakes may have gone by unseen.
    pub fn want_survey(&mut self) {
        self.coverage.is_survey_wanted = true;
    }

    /// `None` where a pattern has a wildcard.
    pub(super) fn literals(&self) -> impl Iterator<Item = Option<Name>> {
        let globs = (self.demand.globs(EventKind::Call)).chain(self.demand.globs(EventKind::Reply));
        globs.map(|glob| glob.literal().cloned())
    }
}

impl Graph<'_> {
    /// `self.registry.contacts(Role::Service, service)` may have changed.
    pub(in crate::graph) fn service_changed(&mut self, service: &Name) {
        if !self.services.wants(service) {
            return;
        }
        self.services.codecs.forget(service);
        self.services.coverage.is_survey_wanted |= !self.outlet.is_ready;
        if self.is_new_service(service) {
            self.services.coverage.fresh.insert(service.clone());
        }
        match self.registry.contacts(Role::Service, service).pop() {
            Some(Contact { api, pid: None, .. }) => {
                let service = service.clone();
                (self.outlet).request(Request::Service(ServiceRequest::Locate { service, api }));
            }
            _ => self.cover_service(service, true),
        }
    }

    /// For properties that have just begun to join.
    pub(in crate::graph) fn cover_new_services(&mut self) {
        let new = self
            .registry
            .services()
            .filter(|it| self.is_new_service(it));
        for service in new.cloned().collect::<Vec<_>>() {
            self.service_changed(&service);
        }
        self.services.coverage.has_noted_remote_master = false;
    }

    fn is_new_service(&self, service: &Name) -> bool {
        self.joining
            .as_ref()
            .is_some_and(|it| it.is_first_to_want(service))
    }

    /// `is_here` is about its server, if it has one.
    pub(super) fn cover_service(&mut self, service: &Name, is_here: bool) {
        // A wildcard has one gap for all.
        let is_named = self
            .services
            .literals()
            .flatten()
            .any(|name| name == *service);
        let coverage = &mut self.services.coverage;
        coverage.here.remove(service);
        let reason = match self.registry.contacts(Role::Service, service).pop() {
            Some(server) if is_here => {
                coverage.here.insert(service.clone(), server);
                None
            }
            Some(Contact { node, .. }) => Some(format!(
                "the services of {node} are on another host, so only this host's calls to them are seen"
            )),
            None => (self.master.is_remote() && is_named).then(|| {
                format!("{service} may be served on another host, of which the master tells this one nothing")
            }),
        };
        match reason {
            Some(reason) => {
                let gap = || (self.outlet).open_gap(Scope::Service(service.clone()), reason);
                coverage
                    .elsewhere
                    .entry(service.clone())
                    .or_insert_with(gap);
            }
            None if let Some(gap) = coverage.elsewhere.remove(service) => {
                self.outlet.close_gap(gap, true)
            }
            None => {}
        }
    }

    pub(in crate::graph) fn services_lost_packets(&mut self) {
        self.services.want_survey();
    }

    pub(in crate::graph) fn review_services(&mut self) {
        if self.master.is_remote()
            && !std::mem::replace(&mut self.services.coverage.has_noted_remote_master, true)
        {
            self.doubt_unlisted_services();
        }
        let coverage = &mut self.services.coverage;
        let is_of_all = coverage.is_survey_wanted;
        if coverage.surveying.is_some() || (!is_of_all && coverage.fresh.is_empty()) {
            return;
        }
        let (fresh, mut services) = (std::mem::take(&mut coverage.fresh), coverage.here.clone());
        services.retain(|service, _| is_of_all || fresh.contains(service));
        coverage.is_survey_wanted = false;
        if !services.is_empty()
            && let Some(master) = self.master.endpoint().cloned()
        {
            coverage.surveying = Some(services.keys().cloned().collect());
            let known = self
                .taps
                .iter()
                .filter(|(_, tap)| fresh.is_empty() || is_explained(tap));
            let plan = ServicePlan {
                master,
                services: services.into_iter().collect(),
                known: known.map(|(_, tap)| tap.flow).collect(),
            };
            (self.outlet).request(Request::Service(ServiceRequest::Survey(plan)));
        }
    }

    /// With the master on another host, a third one may advertise a service unseen.
    fn doubt_unlisted_services(&mut self) {
        let literals: Vec<_> = self.services.literals().collect();
        if literals.contains(&None) {
            let cause = "the master is on another host, so services may come and go there; \
                         only this host's calls to them are seen";
            Blindness::default().open(&[], cause, &mut self.outlet);
        }
        for service in literals.iter().flatten() {
            self.service_changed(service);
        }
    }

    pub(super) fn merge_service_survey(&mut self, found: Result<Vec<Unexplained>, String>) {
        let surveyed = self.services.coverage.surveying.take().unwrap_or_default();
        let found = found.unwrap_or_else(|why| {
            let cause =
                format!("connections that are older than rosmon's watch can't be listed: {why}");
            report_missed(&surveyed, &cause, &mut self.outlet);
            Vec::new()
        });
        for unexplained in found {
            let services: Arc<[Name]> = unexplained.services.into();
            for flow in unexplained.flows {
                if let Some((id, _)) = self.taps.find(&flow) {
                    let tap = &mut self.taps[id];
                    match &mut tap.purpose {
                        Purpose::Skipped if self.outlet.is_joining && tap.ends.is_none() => {
                            self.close(id)
                        }
                        Purpose::Service(link) if self.outlet.is_joining => {
                            link.suspect_too(&services, &mut self.outlet);
                            continue;
                        }
                        _ => continue,
                    }
                }
                let (server, services) = (unexplained.server.clone(), services.clone());
                let suspect = Suspect { server, services };
                // It has gone unwatched for a while.
                if !self.outlet.is_attaching() {
                    report_missed(&suspect.services, &suspect.cause(), &mut self.outlet);
                }
                let tap = Tap::joined(
                    flow,
                    ServiceLink::at(Stage::Suspect(suspect)),
                    self.outlet.now,
                );
                if self.insert(tap).is_some() {
                    self.set_modes(flow, Mode::FULL);
                }
            }
        }
    }

    pub(in crate::graph) fn finish_services(&mut self) {
        if let Some(services) = self.services.coverage.surveying.take() {
            let cause = "rosmon was stopped before it had looked for older connections";
            report_missed(&services, cause, &mut self.outlet);
        }
    }
}
