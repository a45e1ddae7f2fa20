//! What the entries so far add up to, from which a file can start in mid-run.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_engine::Engine;
use rosmon_event::{
    Departure, EventKind, Gap, GapId, Key, MAX_LISTED, Name, NameKind, Origin, Time,
};

use super::entry::{Detail, Entry, KeptEvent, Mark};
use super::teller::Teller;

#[derive(Default)]
pub struct Checkpoint {
    /// The engine's variables and property state.
    pub state: Option<Vec<u8>>,
    /// What an attach at that moment would have told.
    pub attach: Vec<Entry>,
}

#[derive(Default)]
pub struct Situation {
    /// Its notices are dropped: it is only here to be saved.
    engine: Option<(Engine, Teller)>,
    /// `None` before the first entry that has one.
    time: Option<Time>,
    is_live: bool,
    is_ready: bool,
    simulates_time: bool,
    clock_offset: i64,
    gaps: BTreeMap<GapId, Gap>,
    listed: BTreeSet<(NameKind, Name)>,
    nodes: BTreeMap<Name, NodeFacts>,
    params: BTreeMap<Name, KeptEvent>,
    /// By subscriber, topic and publisher.
    links: BTreeMap<(Name, Name, String), KeptEvent>,
}

/// Each as the event that made it so.
#[derive(Default)]
struct NodeFacts {
    register: Option<KeptEvent>,
    held: BTreeMap<(EventKind, Name), KeptEvent>,
    /// The master keeps a dead node's registrations until someone cleans up.
    crash: Option<KeptEvent>,
}

impl Situation {
    pub fn new(engine: Option<Engine>) -> Self {
        let engine = engine.map(|engine| {
            let teller = Teller::new(engine.demand().clone());
            (engine, teller)
        });
        Self {
            engine,
            ..Self::default()
        }
    }

    pub fn take(&mut self, entry: &Entry) {
        if let Some((engine, teller)) = &mut self.engine {
            teller.tell(entry, engine);
            engine.take_notices();
        }
        self.time = self.time.max(entry.time());
        match entry {
            Entry::Event(event) if event.origin != Origin::Recap => self.take_event(event),
            Entry::GapOpened(_, gap) => drop(self.gaps.insert(gap.id, gap.clone())),
            Entry::Mark(Mark::GapClosed { id, .. }) => drop(self.gaps.remove(id)),
            Entry::Mark(Mark::Attaching) => self.is_live = true,
            Entry::Mark(Mark::Ready(_)) => self.is_ready = true,
            Entry::Mark(Mark::SimulatedTime(is_on)) => self.simulates_time = *is_on,
            Entry::Mark(Mark::ClockOffset(nanos)) => self.clock_offset = *nanos,
            Entry::Listed(kind, name) if self.listed.len() < MAX_LISTED => {
                self.listed.insert((*kind, name.clone()));
            }
            Entry::Event(_)
            | Entry::Listed(..)
            | Entry::Mark(Mark::Tick(_) | Mark::JoinedLate(_)) => {}
        }
    }

    fn take_event(&mut self, event: &KeptEvent) {
        let Some(node) = &event.node else {
            return;
        };
        let link = |topic: &Name| {
            let publisher = event.details.iter().find_map(|detail| match detail {
                (Key::Publisher, Detail::Text(name)) => Some(name.clone()),
                _ => None,
            });
            (node.clone(), topic.clone(), publisher.unwrap_or_default())
        };
        match (event.kind, &event.topic) {
            (EventKind::Register, _) => {
                let facts = self.nodes.entry(node.clone()).or_default();
                if facts.crash.take().is_some() {
                    facts.held.clear();
                }
                facts.register = Some(event.clone());
            }
            (EventKind::Unregister, _) => match self.nodes.get_mut(node) {
                Some(facts)
                    if event.reason == Some(Departure::Crashed) && !facts.held.is_empty() =>
                {
                    facts.crash = Some(event.clone())
                }
                _ => drop(self.nodes.remove(node)),
            },
            (EventKind::Publish | EventKind::Subscribe | EventKind::Advertise, Some(key)) => {
                let facts = self.nodes.entry(node.clone()).or_default();
                facts.held.insert((event.kind, key.clone()), event.clone());
            }
            (EventKind::Unpublish, Some(key)) => self.release(node, EventKind::Publish, key),
            (EventKind::Unsubscribe, Some(key)) => self.release(node, EventKind::Subscribe, key),
            (EventKind::Unadvertise, Some(key)) => self.release(node, EventKind::Advertise, key),
            (EventKind::Connect, Some(topic)) => {
                drop(self.links.insert(link(topic), event.clone()))
            }
            (EventKind::Disconnect, Some(topic)) => drop(self.links.remove(&link(topic))),
            (EventKind::SetParam, Some(name)) if event.content.is_some() => {
                drop(self.params.insert(name.clone(), event.clone()))
            }
            (EventKind::DeleteParam, Some(name)) => drop(self.params.remove(name)),
            _ => {}
        }
    }

    fn release(&mut self, node: &Name, kind: EventKind, key: &Name) {
        if let Some(facts) = self.nodes.get_mut(node) {
            facts.held.remove(&(kind, key.clone()));
            if facts.held.is_empty() && (facts.register.is_none() || facts.crash.is_some()) {
                self.nodes.remove(node);
            }
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        if self.time.is_none() && !self.is_live {
            return Checkpoint::default();
        }
        let mut attach = Vec::new();
        if self.is_live {
            let marks = [
                Mark::Attaching,
                Mark::ClockOffset(self.clock_offset),
                Mark::SimulatedTime(self.simulates_time),
            ];
            attach.extend(marks.map(Entry::Mark));
        }
        if let Some(time) = self.time {
            let held = |wanted| {
                let held = self.nodes.values().flat_map(|facts| facts.held.values());
                held.filter(move |event| event.kind == wanted)
            };
            let events = (self.nodes.values().flat_map(|facts| &facts.register))
                .chain(
                    [
                        EventKind::Publish,
                        EventKind::Subscribe,
                        EventKind::Advertise,
                    ]
                    .into_iter()
                    .flat_map(held),
                )
                .chain(self.nodes.values().flat_map(|facts| &facts.crash))
                .chain(self.params.values())
                .chain(self.links.values());
            attach.push(Entry::Mark(Mark::JoinedLate(time)));
            attach.extend(
                self.listed
                    .iter()
                    .map(|(kind, name)| Entry::Listed(*kind, name.clone())),
            );
            attach.extend(events.map(|event| {
                Entry::Event(Box::new(KeptEvent {
                    time,
                    origin: Origin::Initial,
                    ..event.clone()
                }))
            }));
            attach.extend(
                self.gaps
                    .values()
                    .map(|gap| Entry::GapOpened(time, gap.clone())),
            );
            attach.extend(self.is_ready.then_some(Entry::Mark(Mark::Ready(time))));
        }
        let state = self.engine.as_ref().map(|(engine, _)| engine.checkpoint());
        Checkpoint { state, attach }
    }
}
