//! From a topology to a view: which links should be there, and what each shows.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Gap, Name, NameMap, Scope};

use super::limits::MAX_ENTRIES;
use super::registrations::Role;
use super::source_state::{cause, is_general};
use super::topology::{Link, Publication, Topology};
use super::view::{self, SEEN, View};

const NO_SUBSCRIBER: &str = "no subscriber";
const NO_PUBLISHER: &str = "no publisher";
const NOT_CONNECTED: &str = "not connected";
const NO_DEFINITION: &str = "no definition";
const NOT_RECORDED: &str = "not recorded";

/// The open gaps, by node and topic.
#[derive(Default)]
struct Gaps<'a> {
    from: NameMap<(&'a Name, &'a Name), &'a Gap>,
    to: NameMap<(&'a Name, &'a Name), &'a Gap>,
    everything: Option<&'a Gap>,
}

impl<'a> Gaps<'a> {
    fn new(open: impl Iterator<Item = &'a Gap>) -> Self {
        let mut gaps = Self::default();
        for gap in open {
            match &gap.scope {
                Scope::Publisher { node, topic } => gaps.from.extend([((node, topic), gap)]),
                Scope::Subscriber { node, topic } => gaps.to.extend([((node, topic), gap)]),
                Scope::Everything => gaps.everything = Some(gap),
                _ => {}
            }
        }
        gaps
    }

    fn hiding(&self, publisher: &'a Name, topic: &'a Name) -> Option<&'a Gap> {
        let own = self.from.get(&(publisher, topic)).copied();
        own.or(self.everything)
    }
}

#[derive(Default)]
struct Members<'a> {
    publishers: Vec<(&'a Name, &'a Publication)>,
    subscribers: Vec<&'a Name>,
    links: Vec<(&'a Name, &'a Name, &'a Link)>,
}

impl Topology {
    pub fn view(&self) -> View<'_> {
        let mut members = BTreeMap::<&Name, Members<'_>>::new();
        for (node, topic, publication) in self.graph.registrations(Role::Publisher).iter() {
            let publishers = &mut members.entry(topic).or_default().publishers;
            publishers.extend(publication.as_deref().map(|it| (node, it)));
        }
        for (node, topic, _) in self.graph.registrations(Role::Subscriber).iter() {
            members.entry(topic).or_default().subscribers.push(node);
        }
        for ((publisher, topic, subscriber), link) in self.graph.links().iter() {
            let links = &mut members.entry(topic).or_default().links;
            links.push((publisher, subscriber, link));
        }
        let gaps = Gaps::new(self.source.gaps.values());
        let (mut pairs_left, mut omitted) = (MAX_ENTRIES, self.graph.omitted());
        let topics = members.iter().map(|(name, members)| {
            let mut topic = self.topic(name, members, &gaps);
            let pairs = members.publishers.len() * members.subscribers.len();
            match pairs_left.checked_sub(pairs) {
                Some(left) => {
                    pairs_left = left;
                    topic.links.extend(self.missing_links(name, members, &gaps));
                }
                None => omitted += pairs.saturating_sub(members.links.len()) as u64,
            }
            topic.links.sort_by_key(|it| (it.publisher, it.subscriber));
            topic
        });
        let servers = self.graph.registrations(Role::Server).iter();
        let mut services = Vec::from_iter(servers.map(|(server, name, _)| view::Service {
            name: name.as_str(),
            server: server.as_str(),
        }));
        services.sort_by_key(|it| it.name);
        View {
            seconds: self
                .counted_since
                .map_or(0.0, |since| self.now.since(since).as_secs_f64()),
            nodes: self.node_views(),
            topics: topics.collect(),
            services,
            blind: self.general_gaps(),
            omitted,
            lacks_logging: false,
        }
    }

    /// A forger holds registrations under a name that never registered.
    fn node_views(&self) -> Vec<view::Node<'_>> {
        let registrations = Role::ALL
            .into_iter()
            .flat_map(|it| self.graph.registrations(it).iter());
        let names: BTreeSet<_> = registrations
            .map(|(node, ..)| node)
            .chain(self.graph.nodes().keys())
            .collect();
        let views = names.into_iter().map(|name| {
            let actor = self.graph.nodes().get(name).and_then(Option::as_ref);
            let process = actor.and_then(|actor| actor.process.as_ref());
            let host = actor.and_then(|actor| actor.peer.as_deref());
            view::Node {
                name: name.as_str(),
                host,
                local: (process.is_some() || host.is_some()).then_some(process.is_some()),
                pid: process.and_then(|it| it.pid),
                exe: process.and_then(|it| it.exe.as_deref()),
                script: process.and_then(|it| it.script.as_deref()),
                user: process.and_then(|it| it.user.as_deref()),
            }
        });
        views.collect()
    }

    fn general_gaps(&self) -> Vec<&str> {
        let open = self
            .source
            .gaps
            .values()
            .filter(|gap| is_general(gap) && !gap.is_quiet);
        let recent = (self.recent_gaps.iter())
            .filter(|(end, _)| self.now.since(*end) <= self.window)
            .map(|(_, reason)| reason.as_str());
        let reasons: BTreeSet<_> = open.map(|gap| gap.reason.as_str()).chain(recent).collect();
        reasons.into_iter().collect()
    }

    fn topic<'a>(
        &'a self,
        name: &'a Name,
        members: &Members<'a>,
        gaps: &Gaps<'a>,
    ) -> view::Topic<'a> {
        let publishers = members.publishers.iter().map(|&(node, publication)| {
            let reading = Some(publication.meter.read(self.now, self.window)).filter(|reading| {
                // A recording may have sends and no links.
                let has_link = self.has_visible_link(node, name) || reading.messages > 0;
                has_link && gaps.hiding(node, name).is_none()
            });
            view::Publisher {
                node: node.as_str(),
                datatype: publication.datatype.as_deref(),
                messages: reading.map(|it| it.messages),
                rate: reading.and_then(|it| it.rate),
                bandwidth: reading.and_then(|it| it.bandwidth),
            }
        });
        let publishers: Vec<_> = publishers.collect();
        let total = |part: fn(&view::Publisher<'_>) -> Option<f64>| {
            let sum: Option<f64> = publishers.iter().map(part).sum();
            sum.filter(|_| !publishers.is_empty())
        };
        let links = members.links.iter().map(|&(publisher, subscriber, link)| {
            let gap = gaps.hiding(publisher, name).filter(|gap| !gap.is_quiet);
            view::Link {
                publisher: Some(publisher.as_str()),
                subscriber: Some(subscriber.as_str()),
                transport: link.transport.as_deref(),
                qos: link.qos.as_deref(),
                coverage: match (&link.hidden, link.is_defined, gap) {
                    (Some(why), ..) => why,
                    (None, None, _) => NOT_RECORDED,
                    (None, Some(false), _) => NO_DEFINITION,
                    (None, Some(true), gap) => gap.map_or(SEEN, cause),
                },
            }
        });
        view::Topic {
            name: name.as_str(),
            datatype: publishers.iter().find_map(|it| it.datatype),
            rate: total(|it| it.rate),
            bandwidth: total(|it| it.bandwidth),
            subscribers: members.subscribers.iter().map(|it| it.as_str()).collect(),
            links: links.collect(),
            publishers,
        }
    }

    /// A row for each publisher and subscriber that lacks a link to the other side.
    fn missing_links<'a>(
        &'a self,
        topic: &'a Name,
        members: &Members<'a>,
        gaps: &Gaps<'a>,
    ) -> Vec<view::Link<'a>> {
        let row =
            |publisher: Option<&'a Name>, subscriber: Option<&'a Name>, coverage| view::Link {
                publisher: publisher.map(Name::as_str),
                subscriber: subscriber.map(Name::as_str),
                transport: None,
                qos: None,
                coverage,
            };
        let mut rows = Vec::new();
        if members.publishers.is_empty() {
            let subscribers = members.subscribers.iter();
            rows.extend(subscribers.map(|node| row(None, Some(node), NO_PUBLISHER)));
        }
        for &(publisher, publication) in &members.publishers {
            if members.subscribers.is_empty()
                && self.graph.links().of(publisher, topic).next().is_none()
            {
                let why = if self.has_registrations {
                    NO_SUBSCRIBER
                } else {
                    NOT_RECORDED
                };
                rows.push(row(Some(publisher), None, why));
            }
            for &subscriber in &members.subscribers {
                if !self.graph.links().has(publisher, topic, subscriber) {
                    let gap = gaps.hiding(publisher, topic).filter(|gap| !gap.is_quiet);
                    let gap = gap.or_else(|| gaps.to.get(&(subscriber, topic)).copied());
                    let mismatch = publication.mismatches.get(subscriber).map(String::as_str);
                    let why = mismatch.or(gap.map(cause)).unwrap_or(NOT_CONNECTED);
                    rows.push(row(Some(publisher), Some(subscriber), why));
                }
            }
        }
        rows
    }
}
