//! What ROS 2 lets a graph have, though it is a mistake: nodes of one name, servers of one service,
//! and ends of one topic that do not match. Each is told once it has lasted, by a repeat of its event.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{Event, EventKind, Key, Name, Origin, Time};

use super::emitter::{Emitter, text};
use super::endpoints::{Endpoint, Endpoints};
use super::participants::{Participant, Participants};
use crate::rtps::GuidPrefix;
use crate::rtps::names::Channel;

/// A node may start while the one that it replaces is shutting down.
const GRACE: Duration = Duration::from_secs(2);
/// Past this, further ones wait until some have ended.
const MAX_CONFLICTS: usize = 4096;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Party {
    participant: GuidPrefix,
    node: Name,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Matter {
    Name,
    Service(Name),
    /// A topic, and what does not match.
    Link(Name, &'static str),
}

/// Its event is the first party's: the newer node, or the subscriber.
type Conflict = (Matter, [Party; 2]);

#[derive(Default)]
pub struct Conflicts {
    /// Each with when it was found, until it has been told.
    all: BTreeMap<Conflict, Option<Time>>,
    /// The graph has changed since it was last searched.
    pub is_stale: bool,
}

fn party(endpoint: &Endpoint) -> Option<Party> {
    let node = endpoint.node.clone().filter(|_| endpoint.is_registered)?;
    Some(Party {
        participant: endpoint.data.guid.prefix,
        node,
    })
}

/// Each one that is not the eldest or in its process, with the eldest. A launch file's `name` goes to
/// all nodes of a process, so those are no rivals.
fn rivals(
    mut parties: Vec<Party>,
    participants: &Participants,
) -> impl Iterator<Item = [Party; 2]> {
    let of = |it: &Party| participants.all.get(&it.participant);
    parties.sort_by_key(|it| of(it).map(|it| (it.found, it.pid())));
    let eldest = parties.first().cloned();
    parties.into_iter().filter_map(move |other| {
        let eldest = eldest.clone()?;
        let is_apart = of(&other)?.pid().is_none() || of(&other)?.pid() != of(&eldest)?.pid();
        (is_apart && other.participant != eldest.participant).then_some([other, eldest])
    })
}

fn twins(participants: &Participants) -> impl Iterator<Item = Conflict> {
    let mut by_name = BTreeMap::<&Name, Vec<Party>>::new();
    for (&participant, own) in &participants.all {
        for node in &own.nodes {
            by_name.entry(node).or_default().push(Party {
                participant,
                node: node.clone(),
            });
        }
    }
    (by_name
        .into_values()
        .flat_map(|it| rivals(it, participants)))
    .map(|it| (Matter::Name, it))
}

/// `members` are those of one DDS topic.
fn on_topic(members: &[&Endpoint], participants: &Participants) -> Vec<Conflict> {
    let (writers, readers): (Vec<&Endpoint>, Vec<_>) = members.iter().partition(|it| it.is_writer);
    match writers.first().map(|it| &it.channel) {
        Some(Channel::Replies(service)) if writers.len() > 1 => {
            let servers = rivals(
                writers.into_iter().filter_map(party).collect(),
                participants,
            );
            // Twins have the same services, and are told of as twins.
            let servers = servers.filter(|[one, other]| one.node != other.node);
            servers
                .map(|it| (Matter::Service(service.clone()), it))
                .collect()
        }
        Some(Channel::Topic(topic)) if writers.iter().any(|it| it.links.len() < readers.len()) => {
            let (mut unmatched, mut matched) = (BTreeMap::new(), BTreeSet::new());
            for (writer, reader) in writers
                .iter()
                .flat_map(|one| readers.iter().map(move |it| (one, it)))
            {
                let (offer, request) = (&writer.data, &reader.data);
                let Some(ends) = party(reader).zip(party(writer)).map(<[Party; 2]>::from) else {
                    continue;
                };
                let mismatch = (offer.dds_type != request.dds_type).then_some("type");
                match mismatch.or(offer.qos.shortfall(&request.qos)) {
                    _ if !offer.qos.shares_partition(&request.qos) => {}
                    Some(what) if unmatched.len() < MAX_CONFLICTS => {
                        _ = unmatched.insert(ends, what)
                    }
                    Some(_) => {}
                    None => _ = matched.insert(ends),
                }
            }
            // A node may subscribe twice, so as to suit any publisher.
            unmatched.retain(|ends, _| !matched.contains(ends));
            Vec::from_iter(
                unmatched
                    .into_iter()
                    .map(|(ends, what)| (Matter::Link(topic.clone(), what), ends)),
            )
        }
        _ => Vec::new(),
    }
}

/// A node that has crashed on another host stays listed until its lease runs out.
fn has_lasted(participant: &Participant, since: Time, now: Time) -> bool {
    !participant.is_leaving
        && match participant.pid() {
            Some(_) => since <= now,
            None => since <= participant.heard,
        }
}

impl Conflicts {
    /// At the end of an attach, all that there is has lasted, and each participant has just answered.
    pub fn review(
        &mut self,
        is_attach: bool,
        participants: &Participants,
        endpoints: &Endpoints,
        emitter: &mut Emitter<'_>,
    ) {
        let now = emitter.now;
        if std::mem::take(&mut self.is_stale) {
            let found = endpoints
                .by_topic()
                .flat_map(|it| on_topic(&it, participants));
            let mut earlier = std::mem::take(&mut self.all);
            for conflict in twins(participants).chain(found).take(MAX_CONFLICTS) {
                let since = earlier.remove(&conflict).unwrap_or(Some(now));
                self.all.entry(conflict).or_insert(since);
            }
        }
        for ((matter, [own, other]), since) in &mut self.all {
            let both = [own, other].map(|it| participants.all.get(&it.participant));
            let (Some(found), [Some(first), Some(second)]) = (*since, both) else {
                continue;
            };
            if !is_attach
                && ![first, second]
                    .iter()
                    .all(|it| has_lasted(it, found + GRACE, now))
            {
                continue;
            }
            *since = None;
            let (process, node) = (second.describe(), text(other.node.as_str()));
            let (kind, subject, details): (_, _, &[_]) = match matter {
                Matter::Name => (EventKind::Register, None, &[(Key::Rival, text(&process))]),
                Matter::Service(service) => {
                    (EventKind::Advertise, Some(service), &[(Key::Rival, node)])
                }
                Matter::Link(topic, what) => (
                    EventKind::Subscribe,
                    Some(topic),
                    &[(Key::Publisher, node), (Key::Mismatch, text(what))],
                ),
            };
            let event = emitter.event(kind, (&own.node, &first.actor), subject, Origin::Seen);
            emitter.emit(Event { details, ..event });
        }
    }
}
