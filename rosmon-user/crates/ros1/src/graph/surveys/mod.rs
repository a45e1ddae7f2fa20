//! Asking the nodes about links whose handshakes were not seen. The attach ends when that is done.

mod doubts;
pub mod queue;

use std::collections::BTreeSet;
use std::time::Duration;

use rosmon_event::{GapId, Name, NameSet, Observation, Scope, Time};

use self::doubts::SurveyDoubts;
use self::queue::SurveyQueue;
use super::connections::Connections;
use super::emitter::Emitter;
use super::master::Master;
use super::registry::Registry;
use super::requests::{DefinitionNeed, Request, SurveyPlan, SurveyedTopic};
use super::topics::Topics;
use super::topics::link::Link;
use crate::api::Role;

/// After the first survey, busy links get this long to show a boundary before `ready`.
const SETTLING: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(1)];

/// One survey runs at a time.
#[derive(Default)]
pub struct Surveys {
    pub queue: SurveyQueue,
    pub doubts: SurveyDoubts,
    running: Option<Running>,
    /// When the attach's survey was merged.
    settling_since: Option<Time>,
    /// From when the filter has copied the links that the last one found.
    in_effect_from: Time,
    /// Open from the attach's first survey until then.
    preludes: Vec<GapId>,
}

pub struct Running {
    pub since: Time,
    pub topics: BTreeSet<Name>,
    pub quiet: NameSet<Name>,
    pub is_full: bool,
}

impl Surveys {
    pub fn is_idle(&self, now: Time) -> bool {
        now >= self.in_effect_from
            && self.running.is_none()
            && self.queue.is_empty()
            && !self.doubts.awaits_values()
    }

    pub fn has_ended_since(&self, time: Time) -> bool {
        self.in_effect_from >= time
    }

    /// Starts the next survey, and says when to look again.
    pub fn review(
        &mut self,
        topics: &Topics,
        connections: &Connections,
        registry: &Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) -> Time {
        let next = (self.doubts).review(&mut self.queue, &topics.feeds, connections, emitter);
        if self.running.is_some() || self.queue.is_empty() {
            return next;
        }
        let mut wanted = std::mem::take(&mut self.queue);
        if wanted.is_full {
            let is_wanted =
                |topic: &&Name| emitter.watches(topic) || emitter.wants_connections(topic);
            wanted
                .topics
                .extend(registry.topics().filter(is_wanted).cloned());
        }
        let plan = plan(&wanted, topics, connections, registry, master, emitter);
        emitter.request(Request::Survey(plan));
        if !emitter.is_ready && self.settling_since.is_none() {
            self.preludes = open_preludes(&wanted.topics, registry, emitter);
        }
        self.running = Some(Running {
            since: emitter.now,
            topics: wanted.topics,
            quiet: wanted.quiet,
            is_full: wanted.is_full,
        });
        next
    }

    /// Its answer has come.
    pub fn take_running(&mut self) -> Option<Running> {
        self.running.take()
    }

    pub fn note_merged(&mut self, now: Time) {
        self.settling_since.get_or_insert(now);
    }

    /// The requests that followed a survey were served at `time`, which on a busy host may be
    /// well ahead of the input. Until then, the silence of the links that it found means nothing.
    pub fn took_effect(
        &mut self,
        time: Time,
        topics: &mut Topics,
        connections: &Connections,
        emitter: &Emitter<'_>,
    ) {
        self.in_effect_from = time;
        self.settling_since = self.settling_since.map(|_| time);
        // Meanwhile a link may have carried a message, or closed, unseen.
        let was_late = time.since(emitter.now) > SETTLING[0];
        if std::mem::take(&mut topics.has_joined_link) && was_late {
            for link in connections.links() {
                topics.feeds[link.feed].copies.doubt_asked_value();
            }
            self.queue.want_all(emitter);
        }
    }

    /// Gives `Ready` once the older links are known, and says when to look again.
    /// `is_seeking_calls` while older service connections are looked for.
    pub fn review_attach(
        &mut self,
        is_seeking_calls: bool,
        connections: &Connections,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) -> Time {
        let is_surveying = self.running.is_some() && self.settling_since.is_none();
        if emitter.is_ready || !master.snapshots.has_report() || is_surveying {
            return Time::MAX;
        }
        let (now, [shortest, longest]) = (emitter.now, SETTLING);
        if now >= self.in_effect_from {
            (self.preludes.drain(..)).for_each(|gap| emitter.close_gap(gap, false));
        }
        let waited = now.since(*self.settling_since.get_or_insert(now));
        let is_unsettled = || is_seeking_calls || connections.links().any(Link::has_unplaced_bytes);
        if waited < shortest || self.seeks_values() || (waited < longest && is_unsettled()) {
            return now + shortest;
        }
        emitter.is_ready = true;
        emitter.observe(Observation::Ready(now));
        Time::MAX
    }

    /// Until then, a property could end as `ok` without a value that was latched before the attach.
    fn seeks_values(&self) -> bool {
        self.doubts.awaits_values()
            || !self.queue.quiet.is_empty()
            || self.running.as_ref().is_some_and(|it| !it.quiet.is_empty())
    }
}

fn plan(
    wanted: &SurveyQueue,
    topics: &Topics,
    connections: &Connections,
    registry: &Registry,
    master: &Master,
    emitter: &Emitter<'_>,
) -> SurveyPlan {
    let (types, SurveyQueue { doubted, quiet, .. }) = (&topics.types, wanted);
    let plan_topic = |topic: &Name| {
        let publishers = registry.contacts(Role::Publisher, topic);
        let confirmed = (publishers.iter())
            .filter_map(|it| Some((it.node.clone(), types.confirmed(&it.api, topic)?.clone())));
        let blank = SurveyedTopic::new(topic, &emitter.demand);
        SurveyedTopic {
            type_name: types.type_of(topic).cloned(),
            definition: (blank.definition.as_ref()).map(|_| match doubted.contains(topic) {
                true => DefinitionNeed::Refuted,
                false => types.need(topic),
            }),
            has_gone_quiet: quiet.contains(topic),
            confirmed: confirmed.collect(),
            publishers,
            subscribers: registry.contacts(Role::Subscriber, topic),
            ..blank
        }
    };
    let known = connections.links().map(|link| &link.state).filter(|link| {
        let is_in_question = doubted.contains(&link.topic) || quiet.contains(&link.topic);
        !(topics.feeds.is_read_by_newcomers(&link.topic) || (link.is_unproved && is_in_question))
    });
    let followed = connections.iter().filter_map(|(_, entry)| {
        let (_, topic, subscriber) = entry.link_names()?;
        Some((entry.flow.reversed(), (topic.clone(), subscriber.clone())))
    });
    SurveyPlan {
        topics: wanted.topics.iter().map(plan_topic).collect(),
        known: known.map(|link| link.flow).collect(),
        followed: followed.collect(),
        nodes: registry.live_nodes(),
        is_full: wanted.is_full,
        master: master.expected_endpoint().cloned(),
        demand: emitter.demand.clone(),
    }
}

/// A new link may start an obligation while the older one that meets it has yet to be found.
fn open_preludes(
    topics: &BTreeSet<Name>,
    registry: &Registry,
    emitter: &mut Emitter<'_>,
) -> Vec<GapId> {
    let mut gaps = Vec::new();
    for topic in topics {
        if emitter.watches(topic) && registry.live_publishers(topic).next().is_some() {
            let reason = format!("the links of {topic} had yet to be found");
            gaps.push(emitter.open_quiet_gap(Scope::Prelude(topic.clone()), reason));
        }
    }
    gaps
}
