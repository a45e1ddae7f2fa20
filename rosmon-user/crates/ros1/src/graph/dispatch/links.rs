//! Takes each new link to the parts that follow it, whether a handshake or a survey has shown it.

use rosmon_event::{CLOCK_TOPIC, Caller, NAMELESS, Name, Origin};
use rosmon_net::Flow;

use super::Graph;
use crate::api::Role;
use crate::graph::connections::ends::LinkEnds;
use crate::graph::connections::entry::{Entry, Purpose};
use crate::graph::link_events::{LinkDetails, subscribers};
use crate::graph::link_id::LinkId;
use crate::graph::requests::{Survey, SurveyedPublication};
use crate::graph::services;
use crate::graph::topics::handshake::Handshake;
use crate::udpros::Acceptance;
use crate::xmlrpc::Reply;

impl Graph<'_> {
    /// More of a TCPROS handshake has come.
    pub(super) fn follow_handshake(&mut self, id: LinkId, is_over: bool) {
        let Self {
            emitter,
            connections,
            registry,
            topics,
            ..
        } = self;
        let entry = &mut connections[id];
        let Purpose::Handshake(handshake) = &mut entry.purpose else {
            return;
        };
        if handshake.answer.is_some() {
            // A connection that is over can't wait for the rest of its definition.
            match topics.request_to_complete(entry.flow, handshake, registry) {
                Some(request) if !is_over => emitter.request(request),
                _ => self.finish_handshake(id),
            }
        } else if let Some((subscriber, topic)) = handshake.take_question() {
            // A capture may lack the registration, and the rest of the publisher's header.
            if let Some(type_name) = handshake.asked_type().filter(|_| self.capture.is_some()) {
                (topics.types).note_topic(&topic, Some((&type_name, None)), emitter);
            }
            self.question_subscriber(id, &subscriber, &topic);
        }
    }

    pub(super) fn question_subscriber(&mut self, id: LinkId, subscriber: &Name, topic: &Name) {
        self.confirm_registration(subscriber, Role::Subscriber, topic);
        if let Some(entry) = self.connections.get(id) {
            subscribers::ask_about(entry, subscriber, topic, &self.registry, &mut self.emitter);
        }
    }

    pub(super) fn finish_handshake(&mut self, id: LinkId) {
        if let Purpose::Handshake(handshake) = &mut self.connections[id].purpose {
            let handshake = std::mem::take(&mut **handshake);
            self.open_link(id, handshake);
        }
    }

    pub(super) fn follow_service_handshake(&mut self, id: LinkId) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            other_graphs,
            ..
        } = self;
        (self.services).follow_handshake(id, connections, registry, master, other_graphs, emitter);
    }

    fn open_link(&mut self, id: LinkId, handshake: Handshake) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        if handshake.is_of_service() {
            services::take_over(&mut connections[id], &handshake);
            return self.follow_service_handshake(id);
        }
        let (entry, topic) = (&connections[id], handshake.topic());
        let subscriber = handshake
            .subscriber()
            .unwrap_or_else(|| Name::new(NAMELESS));
        if let (Some(capture), None, false) = (&mut self.capture, &topic, handshake.is_refused()) {
            let fault = "has a handshake that the capture cut short";
            capture.older.doubt(entry.flow, fault, emitter);
        }
        let is_ignored = handshake.is_refused() || topics.is_own_probe(entry, &subscriber, master);
        let Some(topic) = topic.filter(|_| !is_ignored) else {
            return connections.skip(id, emitter);
        };
        let guess = || topics.likely_publisher(&topic, &subscriber, connections, registry);
        let publisher = handshake.publisher().unwrap_or_else(guess);
        self.confirm_registration(&publisher, Role::Publisher, &topic);
        let ends = self.connections[id].link_ends(publisher, topic, subscriber, self.emitter.now);
        self.start_link(id, ends, handshake);
    }

    fn start_link(&mut self, id: LinkId, ends: LinkEnds, handshake: Handshake) {
        let Self {
            emitter,
            connections,
            master,
            registry,
            ..
        } = self;
        let (entry, names) = (&connections[id], [&ends.subscriber, &ends.publisher]);
        if self
            .other_graphs
            .owns(entry.flow, names, registry, master, emitter)
        {
            return connections.skip(id, emitter);
        }
        let is_watched = !entry.caller.is_rosmon && emitter.watches(&ends.topic);
        let owners = &handshake.owners;
        let mut details = LinkDetails {
            origin: Origin::Seen,
            is_subscribed: subscribers::is_subscribed(
                entry, &ends, owners, registry, master, emitter,
            ),
            hidden: None,
            is_defined: None,
        };
        if let Some(capture) = &mut self.capture {
            capture.note_link(&ends, entry.flow.destination, registry, master, emitter);
            self.settle();
        }
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            ..
        } = self;
        let read = || topics.read_handshake(handshake, &ends, connections, registry, emitter);
        let link = is_watched.then(read);
        details.is_defined = link.as_ref().map(|it| it.definition.is_ok());
        (self.link_events).connect(&mut connections[id], ends, &details, emitter);
        match link {
            Some(link) => topics.start(id, link, connections, registry, master, emitter),
            None => connections.skip(id, emitter),
        }
    }

    /// `call` has carried the offer of this port, and now its reply.
    pub(super) fn open_datagram_link(
        &mut self,
        call: Flow,
        caller: Caller,
        port: u16,
        reply: Option<&Reply>,
    ) -> Option<()> {
        let offer = self.datagrams.offers.take(call, port)?;
        let acceptance = Acceptance::parse(reply?)?;
        // A subscriber opens a port for each link, so an earlier link there is over.
        if let Some((earlier, _)) = self.connections.find(&offer.flow()) {
            self.connections.close(earlier, &mut self.emitter);
            self.settle();
        }
        let entry = Entry {
            caller,
            ..Entry::joined(offer.flow(), Purpose::Skipped, self.emitter.now)
        };
        let id = self.connections.insert(entry, &mut self.emitter)?;
        let (handshake, early) = offer.into_handshake(acceptance.header);
        self.open_link(id, handshake);
        let Self {
            emitter,
            connections,
            master,
            registry,
            datagrams,
            ..
        } = self;
        datagrams.follow(
            id,
            Some(acceptance.connection),
            connections,
            registry,
            master,
            emitter,
        );
        datagrams.take_early(
            id,
            &early,
            connections,
            &mut self.topics.feeds,
            master,
            emitter,
        );
        Some(())
    }

    pub(super) fn merge_survey(&mut self, survey: &Survey) {
        let Self {
            emitter,
            connections,
            master,
            ..
        } = self;
        let Some(running) = self.surveys.take_running() else {
            return;
        };
        let mut linked = survey.publications.iter().filter(|it| !it.links.is_empty());
        if !emitter.is_ready && linked.clone().next().is_some() {
            master.note_late_attach(linked.any(|it| it.topic.as_str() == CLOCK_TOPIC), emitter);
        }
        if let Some(sockets) = &survey.sockets {
            connections.close_vanished(sockets, running.since, |it| master.is_local(it), emitter);
        }
        for found in &survey.publications {
            let Self {
                emitter,
                connections,
                master,
                registry,
                ..
            } = self;
            if found.is_gone && registry.pid_if_live(&found.node) == Some(None) {
                // With no process to watch, as on another host, this is the only sign of its end.
                self.liveness
                    .note_gone(&found.node, registry, master, emitter);
            } else if found.is_unlisted || registry.is_live_publisher(&found.node, &found.topic) {
                (self.datagrams).close_dropped(found, running.since, connections, emitter);
                self.settle();
                self.merge_publication(found, running.quiet.contains(&found.topic));
            }
        }
        self.settle();
        let Self {
            emitter,
            connections,
            master,
            registry,
            topics,
            surveys,
            ..
        } = self;
        (surveys.doubts).take_unplaced(survey, running.is_full, connections, emitter);
        topics.explain_unlinked(
            &running.topics,
            survey,
            connections,
            registry,
            master,
            emitter,
        );
        surveys.note_merged(emitter.now);
    }

    fn merge_publication(&mut self, found: &SurveyedPublication, has_gone_quiet: bool) {
        let mut has_adopted = false;
        for link in &found.links {
            let Self {
                emitter,
                connections,
                datagrams,
                ..
            } = self;
            let flow = link.flow.ok().map(|flow| datagrams.usual_flow(flow, found));
            let is_watched = emitter.watches(&found.topic);
            let id = flow.and_then(|it| connections.take_over(it, link, is_watched, emitter));
            self.settle();
            let Self {
                emitter,
                connections,
                master,
                registry,
                topics,
                link_events,
                ..
            } = self;
            let Some(id) = id else {
                if flow.is_none() {
                    link_events.connect_surveyed(None, found, link, registry, master, emitter);
                }
                continue;
            };
            let entry = Some(&mut connections[id]);
            link_events.connect_surveyed(entry, found, link, registry, master, emitter);
            match is_watched {
                true => topics.adopt(id, (found, link), connections, registry, master, emitter),
                false => connections.skip(id, emitter),
            }
            (self.datagrams).join(id, link, connections, registry, master, emitter);
            has_adopted |= is_watched;
        }
        let Self {
            emitter,
            connections,
            registry,
            topics,
            ..
        } = self;
        if has_adopted {
            topics.note_adopted(found, registry, emitter);
        }
        if has_adopted || has_gone_quiet || topics.feeds.is_read_by_newcomers(&found.topic) {
            self.surveys.doubts.take_assurance(found, emitter);
        }
        topics.take_definition(found, connections, registry, emitter);
    }
}
