//! Naming the publishers and subscribers of watched topics that have no visible link.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rosmon_event::{GapId, Name, NameSet, Scope, Time};

use super::feeds::Feeds;
use super::outlet::Outlet;
use super::registry::Registry;
use super::{Graph, Hidden, SurveyedPublication};
use crate::api::Role;

/// Nodes take a moment to connect, and rarely leave at the same instant.
const GRACE: Duration = Duration::from_secs(1);

/// A node that gives no answer is asked again, ever more rarely.
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// A topic with more unlinked nodes than this is looked over only now and then, or each
/// further name would cost as much as all before it.
const CROWD: usize = 64;
const REST_FOR_EACH: Duration = Duration::from_micros(50);

/// A publisher that dies is known dead this soon after its links close.
const DYING: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Coverage {
    changed: NameSet<Name>,
    /// By topic.
    unlinked: BTreeMap<Name, Unlinked>,
    /// Publishers that have just lost their last link, by topic, and when to stop trusting their silence.
    severed: VecDeque<(Time, Name, Name)>,
}

#[derive(Default)]
struct Unlinked {
    spells: BTreeMap<(Role, Name), Spell>,
    /// When to find out why, unless the links have come by then.
    due: Option<Time>,
    rests_until: Time,
}

/// A stretch in which one node has no link.
struct Spell {
    since: Time,
    reported: Option<(GapId, Cause)>,
    /// Open well before it is reported, or a watchdog would blame the publisher meanwhile.
    quiet_gap: Option<GapId>,
    /// A link was there all along, and has only now been found.
    was_overlooked: bool,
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

impl Spell {
    fn report(
        &mut self,
        cause: Cause,
        (role, node): &(Role, Name),
        topic: &Name,
        outlet: &mut Outlet<'_>,
    ) {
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
            .replace((outlet.open_gap(scope, reason), cause))
        {
            outlet.close_gap(gap, earlier.hides_deliveries());
        }
    }

    /// A spell in which no message reached anyone is forgiven, unless it was all of a publisher's life.
    fn end(
        mut self,
        who: &(Role, Name),
        topic: &Name,
        was_never_seen: bool,
        outlet: &mut Outlet<'_>,
    ) {
        if self.reported.is_none() && self.was_overlooked {
            self.report(Cause::Hidden(Hidden::NoPorts), who, topic, outlet);
        } else if self.reported.is_none() && was_never_seen {
            self.report(Cause::NoSubscriber, who, topic, outlet);
        }
        if let Some(gap) = self.quiet_gap {
            outlet.close_gap(gap, false);
        }
        if let Some((gap, cause)) = self.reported {
            outlet.close_gap(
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

    pub fn keep_only(&mut self, is_watched: impl Fn(&Name) -> bool, outlet: &mut Outlet<'_>) {
        for (topic, unlinked) in self.unlinked.extract_if(.., |topic, _| !is_watched(topic)) {
            for (who, spell) in unlinked.spells {
                spell.end(&who, &topic, false, outlet);
            }
        }
    }

    pub fn overlooked(&mut self, topic: &Name, publisher: &Name, subscriber: &Name) {
        for who in [
            (Role::Publisher, publisher.clone()),
            (Role::Subscriber, subscriber.clone()),
        ] {
            if let Some(spell) = self
                .unlinked
                .get_mut(topic)
                .and_then(|u| u.spells.get_mut(&who))
            {
                spell.was_overlooked = true;
            }
        }
    }

    /// Says when the next is due.
    fn open_quiet_gaps(&mut self, outlet: &mut Outlet<'_>) -> Time {
        while let Some((_, topic, node)) = self.severed.pop_front_if(|(due, ..)| *due <= outlet.now)
        {
            let spell = self
                .unlinked
                .get_mut(&topic)
                .and_then(|u| u.spells.get_mut(&(Role::Publisher, node.clone())));
            if let Some(spell) = spell.filter(|spell| spell.quiet_gap.is_none()) {
                let reason = Cause::NoSubscriber.describe(Role::Publisher, &node, &topic);
                spell.quiet_gap =
                    Some(outlet.open_quiet_gap(Scope::Publisher { node, topic }, reason));
            }
        }
        self.severed.front().map_or(Time::MAX, |(due, ..)| *due)
    }

    /// Reports each spell on the topic with the cause that a survey found.
    pub fn explain(
        &mut self,
        topic: &Name,
        found: &[&SurveyedPublication],
        registry: &Registry,
        outlet: &mut Outlet<'_>,
    ) {
        let Some(unlinked) = self.unlinked.get_mut(topic) else {
            return;
        };
        for (who @ (role, node), spell) in &mut unlinked.spells {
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
                || (cause == Cause::NoSubscriber && outlet.is_attaching());
            if is_certain || outlet.now >= spell.since + GRACE {
                if matches!(cause, Cause::NoAnswer(_)) {
                    let again = outlet.now + outlet.now.since(spell.since).min(LONGEST_RETRY);
                    bring_forward(&mut unlinked.due, again);
                }
                spell.report(cause, who, topic, outlet);
            } else {
                bring_forward(&mut unlinked.due, spell.since + GRACE);
            }
        }
    }

    /// A publisher that was never seen is named, however short the run.
    pub fn finish(&mut self, registry: &Registry, feeds: &Feeds, outlet: &mut Outlet<'_>) {
        for (topic, unlinked) in &mut self.unlinked {
            let has_subscriber = registry.live(Role::Subscriber, topic).next().is_some();
            let cause = if has_subscriber {
                Cause::NotConnected
            } else {
                Cause::NoSubscriber
            };
            for (who, spell) in &mut unlinked.spells {
                if spell.reported.is_none() && was_never_seen(who, topic, feeds) {
                    spell.report(cause.clone(), who, topic, outlet);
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

impl Graph<'_> {
    /// Starts and ends spells, and says when the next one needs a cause.
    pub(super) fn review_coverage(&mut self) -> Time {
        self.update_spells();
        let now = self.outlet.now;
        let unlinked = self.coverage.unlinked.iter_mut();
        let due = unlinked
            .filter_map(|(topic, u)| u.due.take_if(|due| *due <= now).map(|_| topic.clone()));
        for topic in due.collect::<Vec<_>>() {
            if self
                .registry
                .live(Role::Subscriber, &topic)
                .next()
                .is_some()
            {
                self.surveys.want([topic]);
            } else {
                self.coverage
                    .explain(&topic, &[], &self.registry, &mut self.outlet);
            }
        }
        let next_severed = self.coverage.open_quiet_gaps(&mut self.outlet);
        self.coverage
            .unlinked
            .values()
            .filter_map(|u| u.due)
            .fold(next_severed, Time::min)
    }

    pub(super) fn update_spells(&mut self) {
        let Coverage {
            changed, unlinked, ..
        } = &mut self.coverage;
        let rests = |topic: &Name| {
            let unlinked = unlinked.get(topic);
            unlinked.is_some_and(|it| it.spells.len() > CROWD && self.outlet.now < it.rests_until)
        };
        let changed: Vec<_> = changed.extract_if(|topic| !rests(topic)).collect();
        let changed: Vec<_> = self.types.watched(changed.iter()).collect();
        for topic in &changed {
            let lacking = self.lacking_links(topic);
            let mut unlinked = self.coverage.unlinked.remove(topic).unwrap_or_default();
            for (who, spell) in unlinked
                .spells
                .extract_if(.., |who, _| !lacking.contains(who))
            {
                spell.end(
                    &who,
                    topic,
                    was_never_seen(&who, topic, &self.feeds),
                    &mut self.outlet,
                );
            }
            for who in lacking {
                let now = self.outlet.now;
                unlinked.spells.entry(who).or_insert_with_key(|who| {
                    if who.0 == Role::Publisher && !was_never_seen(who, topic, &self.feeds) {
                        self.coverage.severed.push_back((
                            now + DYING,
                            topic.clone(),
                            who.1.clone(),
                        ));
                    }
                    Spell {
                        since: now,
                        reported: None,
                        quiet_gap: None,
                        was_overlooked: false,
                    }
                });
            }
            if !unlinked.spells.is_empty() {
                unlinked.rests_until =
                    self.outlet.now + REST_FOR_EACH * unlinked.spells.len() as u32;
                bring_forward(&mut unlinked.due, self.outlet.now + GRACE);
                self.coverage.unlinked.insert(topic.clone(), unlinked);
            }
        }
        if !changed.is_empty() {
            self.feeds
                .retain_live(|node, topic| self.registry.is_live_publisher(node, topic));
        }
    }

    fn lacking_links(&self, topic: &Name) -> NameSet<(Role, Name)> {
        let (linked, unlinked): (Vec<_>, Vec<_>) = self
            .registry
            .live_publishers(topic)
            .partition(|node| self.has_link(node, topic, None));
        // An unlinked publisher's own spell covers every subscriber.
        let subscribers = self.registry.live(Role::Subscriber, topic);
        let subscribers = subscribers.filter(|node| {
            !linked
                .iter()
                .all(|from| self.has_link(from, topic, Some(node)))
        });
        let publishers = unlinked
            .into_iter()
            .map(|node| (Role::Publisher, node.clone()));
        publishers
            .chain(subscribers.map(|node| (Role::Subscriber, node.clone())))
            .collect()
    }
}
