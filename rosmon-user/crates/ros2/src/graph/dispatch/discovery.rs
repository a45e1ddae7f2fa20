//! What participants, endpoints and nodes set off as they come and go.

use std::net::Ipv4Addr;
use std::time::Duration;

use rosmon_event::{Caller, Departure, EventKind, Name, Origin, Pid, Scope};
use rosmon_protocol::Joinable;

use super::Graph;
use crate::graph::assemblies::Sample;
use crate::graph::backlog::Item;
use crate::graph::coverage::BYPASSED;
use crate::graph::domains;
use crate::graph::doubts::{Doubt, Subject};
use crate::graph::endpoints::{Endpoint, MAX_ENDPOINTS, MAX_LINKS};
use crate::graph::own::{NODES_READER, announcers, port_at};
use crate::graph::participants::{MAX_PARTICIPANTS, Participant};
use crate::graph::requests::Request;
use crate::rtps::announcements::{self, EndpointData, ParticipantData};
use crate::rtps::names::Channel;
use crate::rtps::{Content, Data, EntityId, Guid, GuidPrefix, Number, Vendor};

/// This host's addresses are listed no more often, however many strangers announce themselves.
const ADDRESSES_AGE: Duration = Duration::from_millis(100);
/// In one process.
const MAX_NODES: usize = 4096;

/// Participants.
impl Graph<'_> {
    /// The address is the sender's, if `writer` sent the datagram itself.
    pub(super) fn take_participant_data(
        &mut self,
        (writer, address): (GuidPrefix, Option<Ipv4Addr>),
        vendor: Vendor,
        data: &Data<'_>,
    ) -> Option<()> {
        if data.content == Content::End {
            let leaver = announcements::leaver(data).map_or(writer, |it| it.prefix);
            return self.leave(leaver, Some(Departure::Shutdown));
        }
        let now = self.emitter.now;
        let announced = ParticipantData::parse(data.bytes).filter(|_| data.offset == 0)?;
        if let Some(known) = self.participants.all.get_mut(&announced.prefix) {
            known.heard = now;
            return Some(());
        }
        // A discovery server passes on what others have announced.
        let stated = announced.discovery.unicast().map(|it| *it.ip());
        let address = (address.filter(|_| announced.prefix == writer))
            .or(stated.min_by_key(Ipv4Addr::is_loopback))?;
        if (self.is_live && announced.prefix == self.settings.own_prefix)
            || self.participants.has_left(announced.prefix)
        {
            return None;
        }
        let participant = Participant::new(announced, vendor, address, now);
        if self.is_live && !self.is_local(address) && self.addresses_listed + ADDRESSES_AGE <= now {
            self.addresses_listed = now;
            self.unplaced.push(participant);
            self.emitter.request(Request::LocalAddresses);
        } else {
            self.admit(participant);
        }
        Some(())
    }

    fn is_local(&self, address: Ipv4Addr) -> bool {
        self.is_live && (address.is_loopback() || self.local_addresses.contains(&address))
    }

    /// A neighbour's announcements, which any host on its network hears, choose no domain.
    fn is_watched(&mut self, participant: &Participant) -> bool {
        let Some(domain) =
            domains::of_participant(&participant.data).filter(|_| !self.domains.is_off)
        else {
            return false;
        };
        let is_here = participant.is_local || !self.is_live;
        match self.domains.watched {
            None if is_here => self.watch_domain(domain),
            Some(watched) if watched != domain && is_here && participant.data.is_ros => {
                self.domains.note_rival(domain, &mut self.emitter);
            }
            _ => {}
        }
        self.domains.watched == Some(domain)
    }

    pub(super) fn admit(&mut self, mut participant: Participant) {
        let prefix = participant.data.prefix;
        participant.is_local = self.is_local(participant.address);
        if !self.is_watched(&participant) {
            self.domains.note_stranger(prefix, self.emitter.now);
            return self.unknown_writers.note_foreign(prefix);
        }
        if self.participants.all.len() >= MAX_PARTICIPANTS {
            return self.refuse(format!("more than {MAX_PARTICIPANTS} DDS participants"));
        }
        if self.attach.is_some() {
            participant.origin = Origin::Initial;
        }
        for (writer, reader) in announcers(prefix, participant.data.builtin_endpoints) {
            self.feeds.add(writer, reader, None);
        }
        if let Some((own, contact)) = self.own.as_mut().zip(participant.contact()) {
            own.add_peer(contact);
        }
        if participant.is_local {
            let locators = [&participant.data.discovery, &participant.data.data];
            self.emitter.request(Request::Identify {
                participant: prefix,
                address: participant.address,
                ports: locators
                    .iter()
                    .flat_map(|it| it.unicast())
                    .map(|it| it.port())
                    .collect(),
            });
        }
        self.has_found_graph |= participant.data.is_ros && (participant.is_local || !self.is_live);
        self.participants.all.insert(prefix, participant);
        self.hide_if_secure(prefix);
        self.emitter.review_soon();
    }

    /// What is left out can't be made up for.
    fn refuse(&mut self, what: String) {
        let doubt = Doubt::certain(
            Scope::Everything,
            format!("the ROS 2 graph is too large, with {what}"),
        );
        self.doubts
            .set(Subject::Limit, Some(doubt), &mut self.emitter);
    }

    pub(super) fn identify(&mut self, prefix: GuidPrefix, caller: Caller) {
        if let Some(participant) = self.participants.all.get_mut(&prefix) {
            self.emitter
                .requests
                .extend(caller.pid().map(Request::WatchProcess));
            participant.actor = caller.actor;
            (self.older_processes).note_found(participant, &mut self.doubts, &mut self.emitter);
            self.start_probing(prefix);
        }
    }

    pub(super) fn note_secure(&mut self, prefix: GuidPrefix) {
        if let Some(participant) = self
            .participants
            .all
            .get_mut(&prefix)
            .filter(|it| !it.data.is_secure)
        {
            participant.data.is_secure = true;
            self.hide_if_secure(prefix);
            self.emitter.review_soon();
        }
    }

    pub(super) fn note_exit(&mut self, pid: Pid) {
        self.older_processes
            .note_exit(pid, &mut self.doubts, &mut self.emitter);
        let own = self
            .participants
            .all
            .values()
            .filter(|it| it.pid() == Some(pid));
        for (prefix, is_sure) in Vec::from_iter(own.map(|it| (it.data.prefix, !it.may_have_left))) {
            self.leave(prefix, is_sure.then_some(Departure::Crashed));
        }
    }

    /// Its last samples are given first.
    pub(super) fn leave(&mut self, prefix: GuidPrefix, reason: Option<Departure>) -> Option<()> {
        let participant = self
            .participants
            .all
            .get_mut(&prefix)
            .filter(|it| !it.is_leaving)?;
        participant.is_leaving = true;
        self.own.iter_mut().for_each(|own| own.remove_peer(prefix));
        for writer in Vec::from_iter(self.endpoints.of_participant(prefix).map(|it| it.data.guid)) {
            self.streams.flush(writer, self.emitter.now);
        }
        self.settle();
        self.deliver(Item::ParticipantGone(prefix, reason));
        Some(())
    }

    pub(super) fn remove_participant(
        &mut self,
        prefix: GuidPrefix,
        reason: Option<Departure>,
    ) -> Option<()> {
        for endpoint in Vec::from_iter(self.endpoints.of_participant(prefix).map(|it| it.data.guid))
        {
            self.remove_endpoint(endpoint);
        }
        self.feeds.remove_participant(prefix);
        self.probes.remove(prefix);
        self.emitter
            .request(Request::Forget(prefix.with(EntityId::ANY)));
        self.doubts
            .end(Subject::Participant(prefix), &mut self.emitter);
        let participant = self
            .participants
            .remove(prefix, reason == Some(Departure::Shutdown))?;
        for node in participant.nodes.iter().chain(&participant.stand_in) {
            self.nodes
                .unregister(node, &participant.actor, reason, &mut self.emitter);
            self.params.forget_node(node);
        }
        if let Some(node) = participant.nodes.first().filter(|_| reason.is_none()) {
            let reason = format!("{node} has gone, and whether it has crashed can't be told");
            self.emitter
                .report_missed(Scope::Kind(EventKind::Unregister), reason);
            self.recap();
        }
        self.emitter.review_soon();
        Some(())
    }
}

/// Endpoints and nodes.
impl Graph<'_> {
    pub(super) fn take_endpoint_data(
        &mut self,
        announcer: Guid,
        data: &Data<'_>,
        sample: &Sample<'_>,
    ) -> Option<()> {
        let participant = self.participants.all.get_mut(&announcer.prefix)?;
        if data.content == Content::End {
            let guid = announcements::leaver(data).filter(|it| it.prefix == announcer.prefix)?;
            participant.note_removal(guid.entity);
            self.streams.flush(guid, self.emitter.now);
            self.settle();
            self.deliver(Item::EndpointGone(guid));
            return Some(());
        }
        let is_writer = announcer.entity.secure() == EntityId::PUBLICATIONS_WRITER.secure();
        let Some(announced) = EndpointData::parse(&sample.known, is_writer) else {
            let notice = format!(
                "{} has announced an endpoint that can't be read",
                participant.describe()
            );
            self.emitter.notify(notice);
            return None;
        };
        let guid = announced.guid;
        if participant.is_leaving
            || guid.prefix != announcer.prefix
            || participant.removed.contains(&guid.entity)
            || self.endpoints.get(guid).is_some()
        {
            return None;
        }
        if self.endpoints.is_full() {
            self.refuse(format!(
                "more than {MAX_ENDPOINTS} endpoints or {MAX_LINKS} links"
            ));
            return None;
        }
        let endpoint = Endpoint::new(announced, is_writer, participant);
        let is_list_writer =
            is_writer && endpoint.channel == Channel::Nodes && participant.data.is_ros;
        if is_list_writer {
            participant.list_writer = Some(guid);
            self.feeds.add(
                guid,
                NODES_READER,
                port_at(&endpoint.data.locators, participant.address),
            );
        }
        self.has_found_graph |=
            endpoint.channel.name().is_some() && (participant.is_local || !self.is_live);
        self.endpoints.add(endpoint, &self.participants);
        self.register_endpoint(guid, false);
        if is_list_writer {
            self.take_early_node_list(guid);
        }
        if is_writer {
            self.follow_demand(guid);
            let unknown = self.unknown_writers.resolve(guid)?;
            self.streams.pass(guid, unknown.last);
            if unknown.is_missed {
                self.deliver(Item::Missed(
                    guid,
                    "its first samples came before its announcement",
                ));
            }
        }
        Some(())
    }

    /// Gives the endpoint its node, if that is known or `is_overdue`.
    pub(super) fn register_endpoint(&mut self, guid: Guid, is_overdue: bool) -> Option<()> {
        let endpoint = self
            .endpoints
            .get(guid)
            .filter(|it| it.node.is_none() && it.channel.name().is_some())?;
        let participant = self.participants.all.get_mut(&guid.prefix)?;
        let node = match (participant.owners.get(&guid.entity), &participant.nodes[..]) {
            (Some(owner), _) => owner.clone(),
            (None, _) if participant.data.is_ros && !is_overdue => return None,
            (None, [only]) => only.clone(),
            (None, _) => {
                let name = participant.stand_in_name();
                if participant.stand_in.replace(name.clone()).is_none() {
                    self.nodes.register(
                        &name,
                        &participant.actor,
                        endpoint.origin,
                        &mut self.emitter,
                    );
                }
                name
            }
        };
        self.conflicts.is_stale = true;
        self.endpoints.register(
            (guid, node),
            &self.participants,
            &mut self.nodes,
            &mut self.emitter,
        );
        Some(())
    }

    pub(super) fn remove_endpoint(&mut self, guid: Guid) {
        self.conflicts.is_stale = true;
        if self.coverage.may_have_bypassed(guid) {
            self.report_missed(guid, BYPASSED);
        }
        self.endpoints
            .unregister(guid, &self.participants, &mut self.nodes, &mut self.emitter);
        if self.endpoints.remove(guid).is_some_and(|it| it.is_writer) {
            self.stop_watching(guid);
            self.feeds.remove(guid);
            self.latches.forget(guid);
            self.changes.forget(guid);
            self.emitter.request(Request::Forget(guid));
        }
    }

    /// Each list replaces the last.
    pub(super) fn take_node_list(
        &mut self,
        prefix: GuidPrefix,
        number: Number,
        sample: &[u8],
    ) -> Option<()> {
        let participant = self.participants.all.get_mut(&prefix);
        let participant = participant.filter(|it| it.list_number < number && !it.is_leaving)?;
        let Some(listed) =
            announcements::parse_nodes(sample, prefix).filter(|it| it.len() <= MAX_NODES)
        else {
            let reason = format!(
                "the list of nodes from {} can't be read",
                participant.describe()
            );
            if self.emitter.notify(reason.clone()) {
                self.emitter.report_missed(Scope::Calls, reason);
            }
            return None;
        };
        (participant.list_number, self.conflicts.is_stale) = (number, true);
        let (come, gone) = participant.replace_nodes(listed);
        for node in come {
            self.nodes.register(
                &node,
                &participant.actor,
                participant.origin,
                &mut self.emitter,
            );
        }
        let unowned = self
            .endpoints
            .of_participant(prefix)
            .filter(|it| it.node.is_none());
        for guid in Vec::from_iter(unowned.map(|it| it.data.guid)) {
            self.register_endpoint(guid, false);
        }
        for node in gone {
            self.deliver(Item::NodeGone(prefix, node));
        }
        Some(())
    }

    pub(super) fn remove_node(&mut self, prefix: GuidPrefix, node: &Name) -> Option<()> {
        let participant = self.participants.all.get(&prefix)?;
        let is_left = |it: &&Endpoint| {
            it.node.as_ref() == Some(node) && !participant.owners.contains_key(&it.data.guid.entity)
        };
        for guid in Vec::from_iter(
            self.endpoints
                .of_participant(prefix)
                .filter(is_left)
                .map(|it| it.data.guid),
        ) {
            self.endpoints
                .unregister(guid, &self.participants, &mut self.nodes, &mut self.emitter);
        }
        self.nodes.unregister(
            node,
            &participant.actor,
            Some(Departure::Shutdown),
            &mut self.emitter,
        );
        self.params.forget_node(node);
        Some(())
    }
}
