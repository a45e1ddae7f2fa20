//! Taking up links whose handshakes were not seen, from what their nodes say of them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{EventKind, GapId, Name, NameSet, Observation, Scope, Time};
use rosmon_msg::Definition;
use rosmon_net::Flow;

use super::link::{self, Link};
use super::survey_doubts::SurveyDoubts;
use super::taps::{Purpose, Tap, TapId};
use super::{
    DefinitionNeed, Graph, Request, Survey, SurveyPlan, SurveyedPublication, SurveyedTopic,
};
use crate::api::Role;
use crate::tcpros::Framer;

/// After the first survey, busy links get this long to show a boundary before `ready`.
const SETTLING: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(1)];

/// One survey runs at a time.
#[derive(Default)]
pub struct Surveys {
    wanted: BTreeSet<Name>,
    /// Topics whose messages do not fit the definition that was found for them.
    doubted: NameSet<Name>,
    /// Topics whose links fell silent just as they were taken up.
    quiet: NameSet<Name>,
    is_full_wanted: bool,
    running: Option<Running>,
    pub doubts: SurveyDoubts,
    /// When the attach's survey was merged.
    settling_since: Option<Time>,
    /// From when the filter has copied the links that the last one found.
    in_effect_from: Time,
    pub has_joined_link: bool,
}

struct Running {
    since: Time,
    topics: BTreeSet<Name>,
    quiet: NameSet<Name>,
    is_full: bool,
    preludes: Vec<GapId>,
}

impl Surveys {
    pub fn want(&mut self, topics: impl IntoIterator<Item = Name>) {
        self.wanted.extend(topics);
    }

    pub fn want_all(&mut self) {
        self.is_full_wanted = true;
    }

    pub fn is_idle(&self, now: Time) -> bool {
        now >= self.in_effect_from
            && self.running.is_none()
            && !self.is_wanted()
            && !self.doubts.awaits_values()
    }

    pub fn has_ended_since(&self, time: Time) -> bool {
        self.in_effect_from >= time
    }

    fn is_wanted(&self) -> bool {
        self.is_full_wanted || !self.wanted.is_empty()
    }

    pub fn ask_for_value(&mut self, topic: Name) {
        self.quiet.insert(topic.clone());
        // Its publisher may be one that the master does not list.
        self.is_full_wanted = true;
        self.wanted.insert(topic);
    }

    /// Until then, a property could end as `ok` without a value that was latched before the attach.
    fn seeks_values(&self) -> bool {
        self.doubts.awaits_values()
            || !self.quiet.is_empty()
            || self.running.as_ref().is_some_and(|it| !it.quiet.is_empty())
    }

    pub fn doubt_definition(&mut self, topic: &Name) {
        self.doubted.insert(topic.clone());
        self.wanted.insert(topic.clone());
    }
}

impl Graph<'_> {
    /// The requests that followed a survey were served at `time`, which on a busy host may be
    /// well ahead of the input. Until then, the silence of the links that it found means nothing.
    pub(super) fn survey_took_effect(&mut self, time: Time) {
        self.surveys.in_effect_from = time;
        if let Some(since) = self.surveys.settling_since.as_mut() {
            *since = time;
        }
        // Meanwhile a link may have carried a message, or closed, unseen.
        let was_late = time.since(self.outlet.now) > SETTLING[0];
        if std::mem::take(&mut self.surveys.has_joined_link) && was_late {
            for link in self.taps.links() {
                self.feeds[link.feed].copies.doubt_asked_value();
            }
            self.survey_all();
        }
    }

    /// Starts the next survey or ends the attach, and says when to look again.
    pub(super) fn review_surveys(&mut self) -> Time {
        let doubts = self.review_survey_doubts();
        if self.surveys.running.is_none() && self.surveys.is_wanted() {
            self.start_survey();
        }
        doubts.min(self.review_attach())
    }

    fn review_attach(&mut self) -> Time {
        let is_surveying = self.surveys.running.is_some() && self.surveys.settling_since.is_none();
        if self.outlet.is_ready || !self.master.is_settled() || is_surveying {
            return Time::MAX;
        }
        let (now, [shortest, longest]) = (self.outlet.now, SETTLING);
        let waited = now.since(*self.surveys.settling_since.get_or_insert(now));
        if waited < shortest
            || self.surveys.seeks_values()
            || (waited < longest && self.taps.links().any(Link::has_unplaced_bytes))
            || (waited < longest && self.services.is_attaching())
        {
            return now + shortest;
        }
        self.outlet.is_ready = true;
        self.outlet.observe(Observation::Ready(now));
        Time::MAX
    }

    /// Looks for the links whose handshakes may have gone unseen.
    pub(super) fn survey_all(&mut self) {
        let mut kinds = [
            EventKind::Send,
            EventKind::Receive,
            EventKind::Connect,
            EventKind::Disconnect,
        ]
        .into_iter();
        self.surveys.is_full_wanted |= kinds.any(|kind| self.demand.wants(kind));
    }

    fn start_survey(&mut self) {
        let mut wanted = std::mem::take(&mut self.surveys.wanted);
        let doubted = std::mem::take(&mut self.surveys.doubted);
        let quiet = std::mem::take(&mut self.surveys.quiet);
        let is_full = std::mem::take(&mut self.surveys.is_full_wanted);
        if is_full {
            let is_wanted =
                |topic: &&Name| self.types.demand(topic).is_some() || self.wants_connections(topic);
            wanted.extend(self.registry.topics().filter(is_wanted).cloned());
        }
        let plan = |topic: &Name| {
            let publishers = self.registry.contacts(Role::Publisher, topic);
            let confirmed = publishers.iter().filter_map(|it| {
                Some((
                    it.node.clone(),
                    self.types.confirmed(&it.api, topic)?.clone(),
                ))
            });
            let blank = SurveyedTopic::new(topic, &self.demand);
            SurveyedTopic {
                type_name: self.types.type_of(topic).cloned(),
                definition: (blank.definition.as_ref()).map(|_| match doubted.contains(topic) {
                    true => DefinitionNeed::Refuted,
                    false => self.types.need(topic),
                }),
                has_gone_quiet: quiet.contains(topic),
                confirmed: confirmed.collect(),
                publishers,
                subscribers: self.registry.contacts(Role::Subscriber, topic),
                ..blank
            }
        };
        let links = self.taps.links().map(|link| &link.state);
        let links = links.filter(|link| {
            !self
                .joining
                .as_ref()
                .is_some_and(|it| it.reads(&link.topic))
        });
        let is_in_question = |topic| doubted.contains(topic) || quiet.contains(topic);
        let known = links.filter(|link| !link.is_unproved || !is_in_question(&link.topic));
        let followed = self.taps.iter().filter_map(|(_, tap)| {
            let of_link = tap.link().map(|it| (&it.state.topic, &it.state.subscriber));
            let (topic, subscriber) =
                of_link.or(tap.ends.as_ref().map(|it| (&it.topic, &it.subscriber)))?;
            Some((tap.flow.reversed(), (topic.clone(), subscriber.clone())))
        });
        self.outlet.request(Request::Survey(SurveyPlan {
            topics: wanted.iter().map(plan).collect(),
            known: known.map(|link| link.flow).collect(),
            followed: followed.collect(),
            nodes: self.registry.live_nodes(),
            is_full,
            master: self.master.expected_endpoint().cloned(),
            demand: self.demand.clone(),
        }));
        let preludes = self.open_preludes(&wanted);
        self.surveys.running = Some(Running {
            preludes,
            since: self.outlet.now,
            topics: wanted,
            quiet,
            is_full,
        });
    }

    /// A new link may start an obligation while the older one that meets it has yet to be found.
    fn open_preludes(&mut self, topics: &BTreeSet<Name>) -> Vec<GapId> {
        if self.outlet.is_ready || self.surveys.settling_since.is_some() {
            return Vec::new();
        }
        let watched = self.types.watched(topics.iter());
        let published = watched.filter(|it| self.registry.live_publishers(it).next().is_some());
        let open = |topic: Name| {
            let reason = format!("the links of {topic} had yet to be found");
            self.outlet.open_quiet_gap(Scope::Prelude(topic), reason)
        };
        published.map(open).collect()
    }

    pub(super) fn merge_survey(&mut self, survey: Survey) {
        let Some(Running {
            since,
            topics,
            quiet,
            is_full,
            preludes,
        }) = self.surveys.running.take()
        else {
            return;
        };
        (preludes.into_iter()).for_each(|gap| self.outlet.close_gap(gap, false));
        let has_links = survey.publications.iter().any(|it| !it.links.is_empty());
        if has_links && !self.outlet.is_ready {
            self.master.note_late_attach(&mut self.outlet);
        }
        if let Some(sockets) = &survey.sockets {
            self.close_vanished_links(sockets, since);
        }
        for publication in &survey.publications {
            if publication.is_gone && self.registry.pid_if_live(&publication.node) == Some(None) {
                // With no process to watch, as on another host, this is the only sign of its end.
                self.note_gone(&publication.node);
            } else if publication.is_unlisted
                || (self.registry).is_live_publisher(&publication.node, &publication.topic)
            {
                self.close_dropped_links(publication, since);
                let is_news = self.adopt_links(publication)
                    || quiet.contains(&publication.topic)
                    || (self.joining.as_ref()).is_some_and(|it| it.reads(&publication.topic));
                self.take_assurance(publication, is_news);
                self.take_definition(publication);
            }
        }
        self.take_unplaced(&survey, is_full);
        self.follow_consequences();
        self.update_spells();
        for topic in &topics {
            let found: Vec<_> = survey
                .publications
                .iter()
                .filter(|p| p.topic == *topic && !(p.is_gone && self.master.is_remote()))
                .collect();
            self.coverage
                .explain(topic, &found, &self.registry, &mut self.outlet);
        }
        self.surveys.settling_since.get_or_insert(self.outlet.now);
    }

    fn note_gone(&mut self, node: &Name) {
        if !self.master.is_remote() {
            self.note_api_refused(node);
        } else if let Some(api) = self.registry.api_if_live(node) {
            self.master.ask_about(api);
        }
    }

    /// A link whose last packets were lost would else cover its topic for ever.
    fn close_vanished_links(&mut self, sockets: &NameSet<Flow>, since: Time) {
        let has_vanished = |tap: &Tap| {
            let mut ends = [tap.flow, tap.flow.reversed()].into_iter();
            (tap.link().is_some() || tap.ends.is_some())
                && !tap.flow.is_of_datagrams()
                && tap.last_active < since
                && ends
                    .clone()
                    .any(|end| self.master.is_local(end.source.ip()))
                && !ends.any(|end| sockets.contains(&end))
        };
        let vanished = self.taps.iter().filter(|(_, tap)| has_vanished(tap));
        for id in vanished.map(|(id, _)| id).collect::<Vec<_>>() {
            self.close(id);
        }
    }

    /// Whether a watched link was new.
    fn adopt_links(&mut self, publication: &SurveyedPublication) -> bool {
        let SurveyedPublication {
            node,
            topic,
            definition,
            ..
        } = publication;
        let is_watched = self.types.demand(topic).is_some();
        let is_defined = is_watched.then_some(definition.is_ok());
        let mut has_adopted = false;
        for found in &publication.links {
            let Ok(flow) = found.flow else {
                self.connect_surveyed(None, (node, topic), found, None);
                continue;
            };
            let tap = self.taps.find(&flow).map(|(id, _)| &self.taps[id]);
            // Its header is still to come, and will be seen.
            if found.is_unaccepted && tap.is_some_and(Tap::awaits_answer) {
                continue;
            }
            let Some(id) = self.take_over(self.usual_flow(flow, node, topic), is_watched) else {
                continue;
            };
            if self.taps[id].ends.is_none() {
                self.connect_surveyed(Some(id), (node, topic), found, is_defined);
            }
            if !is_watched {
                self.skip(id);
                self.join_datagrams(id, found);
                continue;
            }
            let decoding = self
                .types
                .decoding(topic, definition.clone(), &mut self.outlet);
            let ends = (node, topic, found.subscriber.clone());
            self.start_link(id, ends, decoding, Framer::in_mid_stream(), None);
            self.join_datagrams(id, found);
            if !self.outlet.is_attaching() {
                self.coverage.overlooked(topic, node, &found.subscriber);
            }
            has_adopted = true;
        }
        if has_adopted
            && !self.registry.is_live_publisher(node, topic)
            && let Some(feed) = self.feeds.find(node, topic)
        {
            self.feeds[feed].doubt_registration(&mut self.outlet);
        }
        if has_adopted && publication.is_unlisted && !self.outlet.is_attaching() {
            let reason = format!("{topic} from {node} was found late: the master does not list it");
            let (node, topic) = (node.clone(), topic.clone());
            (self.outlet).report_missed(Scope::Publisher { node, topic }, reason);
        }
        has_adopted
    }

    fn take_definition(&mut self, publication: &SurveyedPublication) {
        let (node, topic, definition) = (
            &publication.node,
            &publication.topic,
            &publication.definition,
        );
        let (Ok(definition), Some(feed)) = (definition, self.feeds.find(node, topic)) else {
            return;
        };
        self.share_definition(node, topic, definition);
        // The value of a publisher that was seen to leave would pass for a send after that.
        let has_left = self.feeds[feed].registration_gaps.is_empty()
            && !self.registry.is_live_publisher(node, topic);
        if let Some(latched) = publication.latched.as_ref().filter(|_| !has_left) {
            let decoding = self
                .types
                .decoding(topic, Ok(definition.clone()), &mut self.outlet);
            link::take_latched(latched, &decoding, &mut self.feeds[feed], &mut self.outlet);
        }
    }

    /// A fresh tap for a link that a survey found, unless it is followed well enough already.
    fn take_over(&mut self, flow: Flow, is_watched: bool) -> Option<TapId> {
        let mut fresh = Tap::joined(flow.reversed(), Purpose::Skipped, self.outlet.now);
        if let Some((id, _)) = self.taps.find(&flow) {
            let tap = &mut self.taps[id];
            match &tap.purpose {
                // Its publisher's header was taken for a subscriber's.
                Purpose::Handshake(_) | Purpose::Skipped if tap.flow == flow => {}
                // Its publisher's header was lost, or it was taken for something else.
                Purpose::Handshake(_) if is_watched => {}
                Purpose::Skipped if is_watched && !tap.caller.is_rosmon => {}
                Purpose::Service(link) if link.is_suspect() => {}
                _ => return None,
            }
            fresh.ends = tap.ends.take();
            self.close(id);
        }
        self.insert(fresh)
    }

    /// Gives a publisher's definition to those of its links that were joined without a proven one.
    pub(super) fn share_definition(
        &mut self,
        node: &Name,
        topic: &Name,
        definition: &Arc<Definition>,
    ) {
        for id in self.feeds.links_of(node, Some(topic)) {
            if let Some(link) = self.taps[id]
                .link_mut()
                .filter(|link| link.would_gain_by(definition))
            {
                let decoding = self
                    .types
                    .decoding(topic, Ok(definition.clone()), &mut self.outlet);
                link.redefine(decoding, &mut self.outlet);
            }
        }
    }
}
