//! Naming the publishers and subscribers of watched topics that have no visible link.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rosmon_event::{GapId, Name, NameMap, NameSet, Scope, Time};

use super::feeds::Feeds;
use crate::api::Role;
use crate::graph::connections::Connections;
use crate::graph::emitter::Emitter;
use crate::graph::registry::Registry;
use crate::graph::requests::{Hidden, SurveyedPublication};
use crate::graph::surveys::queue::SurveyQueue;

/// Nodes take a moment to connect, and rarely leave at the same instant.
const GRACE: Duration = Duration::from_secs(1);

/// A node that gives no answer is asked again, ever more rarely.
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// A topic with more unlinked nodes than this is looked over only now and then, or each
/// further name would cost as much as all before it.
const MANY_UNLINKED: usize = 64;
const PAUSE_FOR_EACH: Duration = Duration::from_micros(50);

/// A publisher that dies is known dead this soon after its links close.
const EXIT_DELAY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Coverage {
    changed: NameSet<Name>,
    /// By topic.
    unlinked: BTreeMap<Name, Unlinked>,
    /// Publishers that have just lost their last link, by topic, and when to stop trusting their silence.
    just_unlinked: VecDeque<(Time, Name, Name)>,
    /// Whom the gate has just kept from a topic, and when. The span may begin a little later.
    just_barred: NameMap<(Name, (Role, Name)), Time>,
}

#[derive(Default)]
struct Unlinked {
    spans: BTreeMap<(Role, Name), UnlinkedSpan>,
    /// When to find out why, unless the links have come by then.
    due: Option<Time>,
    next_update: Time,
}

/// A stretch in which one node has no link.
struct UnlinkedSpan {
    since: Time,
    reported: Option<(GapId, Cause)>,
    /// Open well before it is reported, or a watchdog would blame the publisher meanwhile.
    quiet_gap: Option<GapId>,
    /// A link was there all along, and has only now been found.
    was_overlooked: bool,
    /// The gate keeps the node out, so it is right that it has no link.
    is_barred: bool,
}

#[derive(Clone, PartialEq, Eq)]
enum Cause {
    NoSubscriber,
    NotConnected,
    Hidden(Hidden),
    NoAnswer(String),
}

impl Cause {
    fn describe(&self, role: Role, node: &Name, topic: &Name) -> String {
        let cause = match self {
            Self::NoSubscriber => "it has no subscriber, so nothing reaches the wire",
            Self::NotConnected if role == Role::Publisher => "no subscriber has connected to it",
            Self::NotConnected => "it has not connected to every publisher",
            Self::Hidden(Hidden::InsideProcess) => "its link lies inside one process",
            Self::Hidden(Hidden::BetweenOtherHosts | Hidden::UdpBetweenOtherHosts) => {
                "its link runs between other hosts"
            }
            Self::Hidden(Hidden::Udp) => "its UDPROS link is older than rosmon and can't be placed",
            Self::Hidden(Hidden::NoPorts) => {
                "its link is older than rosmon and its ports are unknown"
            }
            Self::NoAnswer(why) => &format!("the publisher did not list its links: {why}"),
        };
        let side = if role == Role::Publisher {
            "from"
        } else {
            "to"
        };
        format!("{topic} {side} {node} can't be seen: {cause}")
    }

    fn hides_deliveries(&self) -> bool {
        matches!(self, Self::Hidden(_) | Self::NoAnswer(_))
    }
}

impl UnlinkedSpan {
    fn report(
        &mut self,
        cause: Cause,
        (role, node): &(Role, Name),
        topic: &Name,
        emitter: &mut Emitter<'_>,
    ) {
        if self.is_barred && !cause.hides_deliveries() {
            return self.excuse(emitter);
        }
        if self
            .reported
            .as_ref()
            .is_some_and(|(_, reported)| *reported == cause)
        {
            return;
        }
        let reason = cause.describe(*role, node, topic);
        let (node, topic) = (node.clone(), topic.clone());
        let scope = match role {
            Role::Publisher => Scope::Publisher { node, topic },
            _ => Scope::Subscriber { node, topic },
        };
        if let Some((gap, earlier)) = self
            .reported
            .replace((emitter.open_gap(scope, reason), cause))
        {
            emitter.close_gap(gap, earlier.hides_deliveries());
        }
    }

    /// Closes the gaps that stand only for the lack of a link.
    fn excuse(&mut self, emitter: &mut Emitter<'_>) {
        let reported = (self.reported).take_if(|(_, cause)| !cause.hides_deliveries());
        for gap in [self.quiet_gap.take(), reported.map(|it| it.0)] {
            gap.inspect(|&it| emitter.close_gap(it, false));
        }
    }

    /// A span in which no message reached anyone has hidden nothing, unless it was all of a publisher's life.
    fn end(
        mut self,
        who: &(Role, Name),
        topic: &Name,
        was_never_seen: bool,
        emitter: &mut Emitter<'_>,
    ) {
        if self.reported.is_none() && self.was_overlooked {
            self.report(Cause::Hidden(Hidden::NoPorts), who, topic, emitter);
        } else if self.reported.is_none() && was_never_seen {
            self.report(Cause::NoSubscriber, who, topic, emitter);
        }
        if let Some(gap) = self.quiet_gap {
            emitter.close_gap(gap, false);
        }
        if let Some((gap, cause)) = self.reported {
            emitter.close_gap(
                gap,
                was_never_seen || self.was_overlooked || cause.hides_deliveries(),
            );
        }
    }
}

impl Coverage {
    pub fn reconsider(&mut self, topic: &Name) {
        self.changed.insert(topic.clone());
    }

    pub fn drop_unwatched(&mut self, emitter: &mut Emitter<'_>) {
        let demand = emitter.demand.clone();
        for (topic, unlinked) in self
            .unlinked
            .extract_if(.., |topic, _| demand.for_topic(topic).is_none())
        {
            for (who, span) in unlinked.spans {
                span.end(&who, &topic, false, emitter);
            }
        }
    }

    pub fn note_overlooked(&mut self, topic: &Name, publisher: &Name, subscriber: &Name) {
        for who in [
            (Role::Publisher, publisher.clone()),
            (Role::Subscriber, subscriber.clone()),
        ] {
            if let Some(span) = self
                .unlinked
                .get_mut(topic)
                .and_then(|u| u.spans.get_mut(&who))
            {
                span.was_overlooked = true;
            }
        }
    }

    /// The gate has refused or cut a link of this node.
    pub fn note_barred(&mut self, topic: &Name, who: (Role, Name), emitter: &mut Emitter<'_>) {
        if let Some(span) = (self.unlinked.get_mut(topic)).and_then(|it| it.spans.get_mut(&who)) {
            span.is_barred = true;
            span.excuse(emitter);
        } else if emitter.watches(topic) {
            self.just_barred.insert((topic.clone(), who), emitter.now);
        }
    }

    /// Starts and ends spans, and says when the next one needs a cause.
    pub fn review(
        &mut self,
        feeds: &mut Feeds,
        connections: &Connections,
        registry: &Registry,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) -> Time {
        self.update(feeds, connections, registry, emitter);
        let now = emitter.now;
        self.just_barred.retain(|_, at| now < *at + GRACE);
        let due = (self.unlinked.iter_mut())
            .filter_map(|(topic, it)| it.due.take_if(|due| *due <= now).map(|_| topic.clone()));
        for topic in due.collect::<Vec<_>>() {
            if registry.live(Role::Subscriber, &topic).next().is_some() {
                surveys.want(topic);
            } else {
                self.explain(&topic, &[], registry, emitter);
            }
        }
        let next_gap = self.open_quiet_gaps(emitter);
        (self.unlinked.values().filter_map(|it| it.due)).fold(next_gap, Time::min)
    }

    /// Starts and ends the spans of the topics that have changed.
    pub fn update(
        &mut self,
        feeds: &mut Feeds,
        connections: &Connections,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let now = emitter.now;
        let is_paused = |topic: &Name| {
            let unlinked = self.unlinked.get(topic);
            unlinked.is_some_and(|it| it.spans.len() > MANY_UNLINKED && now < it.next_update)
        };
        let changed = self.changed.extract_if(|topic| !is_paused(topic));
        let changed: Vec<_> = changed.filter(|topic| emitter.watches(topic)).collect();
        for topic in &changed {
            let lacking = lacking_links(topic, feeds, connections, registry);
            let mut unlinked = self.unlinked.remove(topic).unwrap_or_default();
            for (who, span) in unlinked
                .spans
                .extract_if(.., |who, _| !lacking.contains(who))
            {
                span.end(&who, topic, was_never_seen(&who, topic, feeds), emitter);
            }
            for who in lacking {
                unlinked.spans.entry(who).or_insert_with_key(|who| {
                    if who.0 == Role::Publisher && !was_never_seen(who, topic, feeds) {
                        (self.just_unlinked).push_back((
                            now + EXIT_DELAY,
                            topic.clone(),
                            who.1.clone(),
                        ));
                    }
                    UnlinkedSpan {
                        since: now,
                        reported: None,
                        quiet_gap: None,
                        was_overlooked: false,
                        is_barred: (self.just_barred.remove(&(topic.clone(), who.clone())))
                            .is_some(),
                    }
                });
            }
            if !unlinked.spans.is_empty() {
                unlinked.next_update = now + PAUSE_FOR_EACH * unlinked.spans.len() as u32;
                bring_forward(&mut unlinked.due, now + GRACE);
                self.unlinked.insert(topic.clone(), unlinked);
            }
        }
        if !changed.is_empty() {
            feeds.retain_live(|node, topic| registry.is_live_publisher(node, topic));
        }
    }

    /// Says when the next is due.
    fn open_quiet_gaps(&mut self, emitter: &mut Emitter<'_>) -> Time {
        while let Some((_, topic, node)) = self
            .just_unlinked
            .pop_front_if(|(due, ..)| *due <= emitter.now)
        {
            let span = self
                .unlinked
                .get_mut(&topic)
                .and_then(|u| u.spans.get_mut(&(Role::Publisher, node.clone())));
            if let Some(span) = span.filter(|it| it.quiet_gap.is_none() && !it.is_barred) {
                let reason = Cause::NoSubscriber.describe(Role::Publisher, &node, &topic);
                span.quiet_gap =
                    Some(emitter.open_quiet_gap(Scope::Publisher { node, topic }, reason));
            }
        }
        self.just_unlinked
            .front()
            .map_or(Time::MAX, |(due, ..)| *due)
    }

    /// Reports each span on the topic with the cause that a survey found.
    pub fn explain(
        &mut self,
        topic: &Name,
        found: &[&SurveyedPublication],
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(unlinked) = self.unlinked.get_mut(topic) else {
            return;
        };
        for (who @ (role, node), span) in &mut unlinked.spans {
            let own = found
                .iter()
                .filter(|p| *role == Role::Subscriber || p.node == *node);
            let links = own.clone().flat_map(|publication| &publication.links);
            let mut links =
                links.filter(|link| *role == Role::Publisher || link.subscriber == *node);
            let cause = if let Some(hidden) = links.find_map(|link| link.flow.err()) {
                Cause::Hidden(hidden)
            } else if registry.live(Role::Subscriber, topic).next().is_none() {
                Cause::NoSubscriber
            } else if let Some(why) = own
                .clone()
                .find_map(|publication| publication.failure.clone())
            {
                Cause::NoAnswer(why)
            } else {
                Cause::NotConnected
            };
            let is_certain = matches!(cause, Cause::Hidden(_))
                || (cause == Cause::NoSubscriber && emitter.is_attaching());
            if is_certain || emitter.now >= span.since + GRACE {
                if matches!(cause, Cause::NoAnswer(_)) {
                    let again = emitter.now + emitter.now.since(span.since).min(LONGEST_RETRY);
                    bring_forward(&mut unlinked.due, again);
                }
                span.report(cause, who, topic, emitter);
            } else {
                bring_forward(&mut unlinked.due, span.since + GRACE);
            }
        }
    }

    /// A publisher that was never seen is named, however short the run.
    pub fn finish(&mut self, registry: &Registry, feeds: &Feeds, emitter: &mut Emitter<'_>) {
        for (topic, unlinked) in &mut self.unlinked {
            let has_subscriber = registry.live(Role::Subscriber, topic).next().is_some();
            let cause = if has_subscriber {
                Cause::NotConnected
            } else {
                Cause::NoSubscriber
            };
            for (who, span) in &mut unlinked.spans {
                if span.reported.is_none() && was_never_seen(who, topic, feeds) {
                    span.report(cause.clone(), who, topic, emitter);
                }
            }
        }
    }
}

fn bring_forward(due: &mut Option<Time>, to: Time) {
    *due = Some(due.map_or(to, |due| due.min(to)));
}

fn was_never_seen((role, node): &(Role, Name), topic: &Name, feeds: &Feeds) -> bool {
    *role == Role::Publisher && feeds.find(node, topic).is_none()
}

fn lacking_links(
    topic: &Name,
    feeds: &Feeds,
    connections: &Connections,
    registry: &Registry,
) -> NameSet<(Role, Name)> {
    let has_link = |from: &Name, to: Option<&Name>| {
        connections.has_link(feeds.links_of(from, Some(topic)), to)
    };
    let (linked, unlinked): (Vec<_>, Vec<_>) = registry
        .live_publishers(topic)
        .partition(|node| has_link(node, None));
    // An unlinked publisher's own span covers every subscriber.
    let subscribers = (registry.live(Role::Subscriber, topic))
        .filter(|node| !linked.iter().all(|from| has_link(from, Some(node))));
    (unlinked
        .into_iter()
        .map(|node| (Role::Publisher, node.clone())))
    .chain(subscribers.map(|node| (Role::Subscriber, node.clone())))
    .collect()
}
