//! A graph with what `rosmon graph` and the console show of it: processes, rates and coverage.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

use rosmon_event::{
    Actor, Demand, Departure, Event, EventKind, Gap, Key, NAMELESS, Name, Observation, Observer,
    Origin, Scope, Time, Value,
};

use super::graph::{Change, Graph};
use super::limits::{has_overlong_name, text_detail};
use super::links::link_publisher;
use super::meter::Meter;
use super::registrations::Role;
use super::source_state::{SourceState, is_general};

const MAX_RECENT_GAPS: usize = 8;
/// How long a crashed node is still named.
const DEAD_TIME: Duration = Duration::from_secs(15);
const MAX_DEAD: usize = 256;
/// Of one publication. Further ones show as not connected.
const MAX_MISMATCHES: usize = 64;

pub struct Topology {
    pub(super) window: Duration,
    pub(super) now: Time,
    /// When counting last started for every topic.
    pub(super) counted_since: Option<Time>,
    /// Of the registrations, only publications have data.
    pub(super) graph: Graph<Option<Actor>, Option<Box<Publication>>, Link>,
    pub(super) source: SourceState,
    /// The latest closed gaps that hid more than one topic: when each ended, and its reason.
    pub(super) recent_gaps: VecDeque<(Time, String)>,
    /// Without registrations, as in a bag, sends show who publishes what.
    pub(super) has_registrations: bool,
    /// The latest first.
    crashes: VecDeque<(Time, Name)>,
}

pub struct Publication {
    pub datatype: Option<String>,
    pub meter: Meter,
    /// The subscribers that it can never reach, each with why.
    pub mismatches: BTreeMap<Name, String>,
}

impl Publication {
    fn new(counted_since: Time) -> Box<Self> {
        Box::new(Self {
            datatype: None,
            meter: Meter::new(counted_since),
            mismatches: BTreeMap::new(),
        })
    }
}

#[derive(Default)]
pub struct Link {
    pub transport: Option<String>,
    pub qos: Option<String>,
    /// Why its messages can't be seen.
    pub hidden: Option<String>,
    /// `None` if its topic was not watched.
    pub is_defined: Option<bool>,
}

impl Topology {
    /// Rates cover the last one to two `window`s.
    pub fn new(window: Duration) -> Self {
        Self {
            window,
            now: Time::default(),
            counted_since: None,
            graph: Graph::default(),
            source: SourceState::default(),
            recent_gaps: VecDeque::new(),
            has_registrations: false,
            crashes: VecDeque::new(),
        }
    }

    /// The nodes that have crashed lately, and have not come back.
    pub fn dead(&self) -> impl Iterator<Item = &Name> {
        let recent =
            (self.crashes.iter()).take_while(|(time, _)| self.now.since(*time) < DEAD_TIME);
        (recent.map(|(_, node)| node)).filter(|it| !self.graph.nodes().contains_key(*it))
    }

    /// What is wrong with the whole graph at present.
    pub fn outages(&self) -> impl Iterator<Item = &str> {
        let master = "the ROS master has ended, so no node can join. Open links are still watched";
        let gaps = self.source.gaps.values();
        let total = gaps.filter(|it| it.scope == Scope::Everything && !it.is_quiet);
        (self.source.has_master_ended.then_some(master).into_iter())
            .chain(total.map(|it| it.reason.as_str()))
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

    fn apply(&mut self, event: &Event<'_>) {
        // A recording need not say who sent a message.
        static UNNAMED: LazyLock<Name> = LazyLock::new(|| Name::new(NAMELESS));
        let node = event.node.unwrap_or(&UNNAMED);
        match (event.kind, event.topic) {
            (EventKind::Send, Some(topic)) if !has_overlong_name(event) => {
                return self.count(event, node, topic);
            }
            (EventKind::Connect | EventKind::Disconnect, Some(topic)) => {
                let Some(publisher) = link_publisher(event) else {
                    return;
                };
                // Its messages could not be counted until now.
                if event.kind == EventKind::Connect && !self.has_visible_link(&publisher, topic) {
                    self.restart_meter(&publisher, topic);
                }
            }
            (EventKind::Unregister, _)
                if (event.origin, event.reason) == (Origin::Seen, Some(Departure::Crashed)) =>
            {
                self.crashes.push_front((self.now, node.clone()));
                self.crashes.truncate(MAX_DEAD);
            }
            (EventKind::Subscribe, Some(topic)) => _ = self.note_mismatch(event, node, topic),
            _ => {}
        }
        match self.graph.apply(&Event {
            node: Some(node),
            ..*event
        }) {
            Some(Change::Node(actor)) => *actor = event.actor.cloned().or(actor.take()),
            Some(Change::Registration(data)) if event.kind == EventKind::Publish => {
                self.has_registrations |= event.origin != Origin::Recap;
                let publication = data.get_or_insert_with(|| Publication::new(self.now));
                publication.datatype =
                    text_detail(event, Key::Datatype).or(publication.datatype.take());
            }
            Some(Change::Link(link)) => {
                *link = Link {
                    transport: text_detail(event, Key::Transport),
                    qos: text_detail(event, Key::Qos),
                    hidden: text_detail(event, Key::Hidden),
                    is_defined: event.detail(Key::Defined).map(|it| it == Value::Bool(true)),
                };
            }
            _ => {}
        }
    }

    fn note_mismatch(&mut self, event: &Event<'_>, subscriber: &Name, topic: &Name) -> Option<()> {
        let what = text_detail(event, Key::Mismatch)?;
        let publication = self.graph.publication_mut(&link_publisher(event)?, topic)?;
        let mismatches = &mut publication.as_mut()?.mismatches;
        if mismatches.len() < MAX_MISMATCHES {
            mismatches.insert(subscriber.clone(), format!("{what} does not match"));
        }
        Some(())
    }

    fn count(&mut self, event: &Event<'_>, node: &Name, topic: &Name) {
        if event.origin != Origin::Seen || event.superseded {
            return;
        }
        let bytes = match event.detail(Key::Bytes) {
            Some(Value::Int(bytes)) => u64::try_from(bytes).ok(),
            _ => None,
        };
        let data = match self.graph.publication_mut(node, topic) {
            None if !self.has_registrations => self.graph.infer(Role::Publisher, node, topic),
            known => known,
        };
        if let Some(data) = data {
            let since = self.counted_since.unwrap_or(self.now);
            let publication = data.get_or_insert_with(|| Publication::new(since));
            publication.meter.count(self.now, bytes, self.window);
        }
    }

    pub(super) fn has_visible_link(&self, publisher: &Name, topic: &Name) -> bool {
        let mut links = self.graph.links().of(publisher, topic);
        links.any(|(_, link)| link.hidden.is_none() && link.is_defined.is_some())
    }

    fn restart_meter(&mut self, node: &Name, topic: &Name) {
        if let Some(Some(publication)) = self.graph.publication_mut(node, topic) {
            publication.meter = Meter::new(self.now);
        }
    }

    fn restart_meters(&mut self) {
        self.counted_since = Some(self.now);
        for publication in self.graph.publications_mut().flatten() {
            publication.meter = Meter::new(self.now);
        }
    }

    fn close_gap(&mut self, gap: Gap, missed: bool) {
        match &gap.scope {
            Scope::Publisher { node, topic } => self.restart_meter(node, topic),
            Scope::Everything => self.restart_meters(),
            _ => {}
        }
        if missed && is_general(&gap) {
            self.recent_gaps.push_front((self.now, gap.reason));
            self.recent_gaps.truncate(MAX_RECENT_GAPS);
        }
    }

    fn advance(&mut self, time: Time) {
        self.now = time;
        self.counted_since.get_or_insert(time);
    }
}

impl Observer for Topology {
    fn observe(&mut self, observation: Observation<'_>) {
        let closed = self.source.follow(observation);
        match observation {
            Observation::Event(event) => {
                self.advance(event.time);
                self.apply(&event);
            }
            Observation::Tick(time) => self.advance(time),
            Observation::Ready(time) => {
                self.advance(time);
                self.restart_meters();
            }
            Observation::GapOpened(time, _) => self.now = time,
            Observation::GapClosed { time, missed, .. } => {
                self.now = time;
                closed
                    .into_iter()
                    .for_each(|gap| self.close_gap(gap, missed));
            }
            _ => {}
        }
    }
}
