//! What the graph holds now, kept up to date from events alone. It forgets what
//! has left and refuses entries past a limit, so it may run for ever.
#![forbid(unsafe_code)]

pub mod dot;
mod links;
mod meter;
mod survey;
pub mod table;
mod view;

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use rosmon_event::{
    Actor, Demand, Event, EventKind, Gap, GapId, Key, Name, Observation, Observer, Origin, Scope,
    Time, Value,
};
pub use survey::cause;
pub use view::{View, rate_text};

use self::links::Links;
use self::meter::Meter;

/// Of each kind: nodes, publications, subscriptions, services, links and open gaps.
const MAX_ENTRIES: usize = 100_000;
/// The wire's names are cut at 1,024 bytes, and may then gain a slash and a mark.
const MAX_TEXT_BYTES: usize = 1040;
const MAX_MISSES: usize = 8;

/// A node and one of its topics or services.
type Holding = (Name, Name);

pub struct Inventory {
    window: Duration,
    now: Time,
    /// When counting last started for every topic.
    counted_since: Option<Time>,
    nodes: BTreeMap<Name, Option<Actor>>,
    publications: BTreeMap<Holding, Publication>,
    subscriptions: BTreeMap<Holding, ()>,
    services: BTreeMap<Holding, ()>,
    /// By service.
    servers: BTreeMap<Name, Name>,
    links: Links,
    gaps: BTreeMap<GapId, Gap>,
    /// The latest closed gaps that hid more than one topic, with their ends.
    misses: VecDeque<(Time, String)>,
    omitted: u64,
    /// A recording may have only sends, which then tell who publishes what.
    has_registrations: bool,
}

struct Publication {
    datatype: Option<String>,
    meter: Meter,
}

impl Publication {
    fn new(counted_since: Time) -> Self {
        Self {
            datatype: None,
            meter: Meter::new(counted_since),
        }
    }
}

impl Inventory {
    /// Rates cover the last one to two `window`s.
    pub fn new(window: Duration) -> Self {
        Self {
            window,
            now: Time::default(),
            counted_since: None,
            nodes: BTreeMap::new(),
            publications: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
            services: BTreeMap::new(),
            servers: BTreeMap::new(),
            links: Links::default(),
            gaps: BTreeMap::new(),
            misses: VecDeque::new(),
            omitted: 0,
            has_registrations: false,
        }
    }

    /// Every topic's sends, but no field of any.
    pub fn demand() -> Demand {
        use EventKind::*;
        Demand::of_kinds([
            Register,
            Unregister,
            Publish,
            Unpublish,
            Subscribe,
            Unsubscribe,
            Send,
            Connect,
            Disconnect,
            Advertise,
            Unadvertise,
        ])
    }

    fn take(&mut self, event: &Event<'_>) {
        // A recording need not say who sent a message.
        static UNNAMED: LazyLock<Name> = LazyLock::new(|| Name::new("(unnamed)"));
        let node = event.node.unwrap_or(&UNNAMED);
        let names = [event.node, event.topic].into_iter().flatten();
        let fits = names.map(|name| name.as_str().len()).max() <= Some(MAX_TEXT_BYTES);
        let is_kept = fits
            && match (event.kind, event.topic) {
                (_, Some(subject)) => self.take_holding(event, (node.clone(), subject.clone())),
                (EventKind::Register, None) => self.register(node, event.actor),
                (EventKind::Unregister, None) => {
                    self.unregister(node);
                    true
                }
                _ => true,
            };
        self.omitted += u64::from(!is_kept);
    }

    /// False if there is no room for it.
    fn take_holding(&mut self, event: &Event<'_>, holding: Holding) -> bool {
        let (node, subject) = &holding;
        match event.kind {
            EventKind::Publish => {
                let blank = Publication::new(self.now);
                let Some(publication) = admit(&mut self.publications, holding, blank) else {
                    return false;
                };
                self.has_registrations |= event.origin != Origin::Recap;
                publication.datatype = text(event, Key::Datatype).or(publication.datatype.take());
            }
            EventKind::Unpublish => {
                self.publications.remove(&holding);
                self.links.forget_hidden_from(node, subject);
            }
            EventKind::Subscribe => return admit(&mut self.subscriptions, holding, ()).is_some(),
            EventKind::Unsubscribe => {
                self.subscriptions.remove(&holding);
                self.links.forget_hidden_to(node, subject);
            }
            EventKind::Send if event.origin == Origin::Seen && !event.superseded => {
                let bytes = match event.detail(Key::Bytes) {
                    Some(Value::Int(bytes)) => u64::try_from(bytes).ok(),
                    _ => None,
                };
                if !self.has_registrations {
                    let blank = Publication::new(self.counted_since.unwrap_or(self.now));
                    if admit(&mut self.publications, holding.clone(), blank).is_none() {
                        return false;
                    }
                }
                if let Some(publication) = self.publications.get_mut(&holding) {
                    publication.meter.count(self.now, bytes, self.window);
                }
            }
            EventKind::Connect => return self.connect(event, holding),
            EventKind::Disconnect => {
                if let Some(publisher) = link_publisher(event) {
                    self.links.close(publisher, holding);
                }
            }
            EventKind::Advertise => {
                if admit(&mut self.services, holding.clone(), ()).is_none() {
                    return false;
                }
                // The master keeps one server for each service.
                let earlier = self.servers.insert(subject.clone(), node.clone());
                if let Some(earlier) = earlier.filter(|earlier| earlier != node) {
                    self.services.remove(&(earlier, subject.clone()));
                }
            }
            EventKind::Unadvertise if self.services.remove(&holding).is_some() => {
                self.servers.remove(subject);
            }
            _ => {}
        }
        true
    }

    fn register(&mut self, node: &Name, actor: Option<&Actor>) -> bool {
        let Some(known) = admit(&mut self.nodes, node.clone(), None) else {
            return false;
        };
        *known = actor.cloned().or(known.take());
        true
    }

    fn unregister(&mut self, node: &Name) {
        self.nodes.remove(node);
        for topic in remove_held(&mut self.publications, node) {
            self.links.forget_hidden_from(node, &topic);
        }
        for topic in remove_held(&mut self.subscriptions, node) {
            self.links.forget_hidden_to(node, &topic);
        }
        for service in remove_held(&mut self.services, node) {
            self.servers.remove(&service);
        }
    }

    fn connect(&mut self, event: &Event<'_>, (subscriber, topic): Holding) -> bool {
        let Some(publisher) = link_publisher(event) else {
            return true;
        };
        // Until now its silence meant nothing.
        if !self.links.shows(&publisher, &topic) {
            self.restart_meter(&publisher, &topic);
        }
        self.links.open(publisher, (subscriber, topic), event)
    }

    fn restart_meter(&mut self, node: &Name, topic: &Name) {
        if let Some(publication) = self.publications.get_mut(&(node.clone(), topic.clone())) {
            publication.meter = Meter::new(self.now);
        }
    }

    fn restart_meters(&mut self) {
        self.counted_since = Some(self.now);
        for publication in self.publications.values_mut() {
            publication.meter = Meter::new(self.now);
        }
    }

    fn close_gap(&mut self, id: GapId, missed: bool) {
        let Some(gap) = self.gaps.remove(&id) else {
            return;
        };
        match &gap.scope {
            Scope::Publisher { node, topic } => self.restart_meter(node, topic),
            Scope::Everything => self.restart_meters(),
            _ => {}
        }
        if missed && is_general(&gap) {
            self.misses.push_front((self.now, gap.reason));
            self.misses.truncate(MAX_MISSES);
        }
    }

    fn advance(&mut self, time: Time) {
        self.now = time;
        self.counted_since.get_or_insert(time);
    }
}

impl Observer for Inventory {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) => {
                self.advance(event.time);
                self.take(&event);
            }
            Observation::Tick(time) => self.advance(time),
            Observation::Ready(time) => {
                self.advance(time);
                self.restart_meters();
            }
            Observation::GapOpened(time, gap) => {
                self.now = time;
                self.omitted += u64::from(admit(&mut self.gaps, gap.id, gap.clone()).is_none());
            }
            Observation::GapClosed { time, id, missed } => {
                self.now = time;
                self.close_gap(id, missed);
            }
            _ => {}
        }
    }
}

/// Whether it hides more than one topic or service.
fn is_general(gap: &Gap) -> bool {
    matches!(gap.scope, Scope::Everything | Scope::Calls | Scope::Kind(_))
}

/// The entry, made from `blank` if it is new and there is room.
fn admit<K: Ord, V>(table: &mut BTreeMap<K, V>, key: K, blank: V) -> Option<&mut V> {
    (table.len() < MAX_ENTRIES || table.contains_key(&key))
        .then(|| table.entry(key).or_insert(blank))
}

/// Sorts before every other name.
fn first_name() -> Name {
    Name::new("/")
}

/// Removes a node's entries, and returns what they were about.
fn remove_held<V>(table: &mut BTreeMap<Holding, V>, node: &Name) -> Vec<Name> {
    let onwards = table.range((node.clone(), first_name())..);
    let held =
        onwards.map_while(|((holder, subject), _)| (holder == node).then(|| subject.clone()));
    let held: Vec<_> = held.collect();
    for subject in &held {
        table.remove(&(node.clone(), subject.clone()));
    }
    held
}

/// A detail that is text, cut to the limit.
pub fn text(event: &Event<'_>, key: Key) -> Option<String> {
    match event.detail(key)? {
        Value::Text(bytes) if bytes != rosmon_event::UNKNOWN.as_bytes() => {
            Some(String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_TEXT_BYTES)]).into_owned())
        }
        _ => None,
    }
}

/// Of a `connect` or a `disconnect`.
pub fn link_publisher(event: &Event<'_>) -> Option<Name> {
    text(event, Key::Publisher).map(|name| Name::new(&name))
}
