//! The state of a run after the entries so far, from which a file can start in mid-run.

use std::collections::BTreeMap;

use rosmon_engine::Engine;
use rosmon_event::{
    Departure, EventKind, Gap, GapIds, Graphs, Issuer, Name, Observation, Origin, Scope, Time,
};
use rosmon_topology::{Change, Graph, Role, SourceState};

use super::emitter::Emitter;
use super::entry::{Entry, Marker, OwnedEvent};

#[derive(Default)]
pub struct Checkpoint {
    /// The engine's variables and property state.
    pub state: Option<Vec<u8>>,
    /// The entries that an attach at that moment would have given.
    pub attach: Vec<Entry>,
}

#[derive(Default)]
pub struct RunState {
    /// Its notices are dropped: it is only here to be saved.
    engine: Option<(Engine, Emitter)>,
    /// `None` before the first entry that has one.
    time: Option<Time>,
    source: SourceState,
    graph: Graph<Announcement, Announcement, Announcement>,
    /// The master keeps a dead node's registrations until someone cleans up.
    crashed: BTreeMap<Name, CrashedNode>,
    params: BTreeMap<Name, OwnedEvent>,
}

/// The event that made an entry of the graph.
type Announcement = Option<OwnedEvent>;

struct CrashedNode {
    register: Announcement,
    registrations: BTreeMap<(Role, Name), Announcement>,
    crash: OwnedEvent,
}

impl RunState {
    pub fn new(engine: Option<Engine>) -> Self {
        let engine = engine.map(|engine| {
            let emitter = Emitter::new(engine.demand().clone());
            (engine, emitter)
        });
        Self {
            engine,
            ..Self::default()
        }
    }

    pub fn take(&mut self, entry: &Entry) {
        if let Some((engine, emitter)) = &mut self.engine {
            emitter.emit(entry, engine);
            engine.take_notices();
        }
        self.time = self.time.max(entry.time());
        match entry {
            Entry::Event(event) if event.origin == Origin::Recap || event.kind.is_traffic() => {}
            Entry::Event(event) => self.take_event(event),
            Entry::GapOpened(time, gap) => {
                _ = self.source.follow(Observation::GapOpened(*time, gap))
            }
            Entry::Listed(kind, name) => _ = self.source.follow(Observation::Listed(*kind, name)),
            Entry::Marker(marker) => _ = self.source.follow(marker.observation()),
        }
    }

    fn take_event(&mut self, event: &OwnedEvent) {
        let Some(node) = &event.node else { return };
        match (event.kind, &event.topic) {
            (EventKind::Register | EventKind::Unregister, _) => drop(self.crashed.remove(node)),
            (kind, Some(subject))
                if let Some((role, crashed)) =
                    Role::ended_by(kind).zip(self.crashed.get_mut(node)) =>
            {
                crashed.registrations.remove(&(role, subject.clone()));
                if crashed.registrations.is_empty() {
                    self.crashed.remove(node);
                }
            }
            (EventKind::SetParam, Some(name)) if event.content.is_some() => {
                drop(self.params.insert(name.clone(), event.clone()))
            }
            (EventKind::DeleteParam, Some(name)) => drop(self.params.remove(name)),
            _ => {}
        }
        match self
            .graph
            .apply(&event.without_message(&event.detail_values()))
        {
            Some(Change::Node(data) | Change::Registration(data) | Change::Link(data)) => {
                *data = Some(event.clone());
            }
            Some(Change::NodeLeft {
                node: register,
                registrations,
            }) if event.reason == Some(Departure::Crashed) && !registrations.is_empty() => {
                let crashed = CrashedNode {
                    register: register.flatten(),
                    registrations,
                    crash: event.clone(),
                };
                self.crashed.insert(node.clone(), crashed);
            }
            Some(Change::NodeLeft { .. }) | None => {}
        }
    }

    pub fn forget_crashed(&mut self) {
        self.crashed.clear();
    }

    /// The events that rebuild the graph, in the order in which an attach gives them.
    fn graph_events(&self) -> impl Iterator<Item = &OwnedEvent> {
        let crashed = || self.crashed.values();
        let nodes = self
            .graph
            .nodes()
            .values()
            .chain(crashed().map(|it| &it.register));
        let registrations = Role::ALL.into_iter().flat_map(move |role| {
            let stale = crashed().flat_map(|it| &it.registrations);
            let stale = stale.filter_map(move |((own, _), event)| (*own == role).then_some(event));
            let current = self.graph.registrations(role).iter();
            stale.chain(current.map(|(.., event)| event))
        });
        (nodes.chain(registrations).flatten())
            .chain(crashed().map(|it| &it.crash))
            .chain(self.params.values())
            .chain(self.graph.links().iter().flat_map(|(_, event)| event))
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let source = &self.source;
        if self.time.is_none() && !source.is_live {
            return Checkpoint::default();
        }
        let mut attach = Vec::new();
        if source.is_live {
            let markers = [
                Marker::Attaching,
                Marker::ClockOffset(source.clock_offset),
                Marker::SimulatedTime(source.simulates_time),
            ];
            attach.extend(markers.map(Entry::Marker));
        }
        if source.graphs != Graphs::default() {
            attach.push(Entry::Marker(Marker::Graphs(source.graphs)));
        }
        if let Some(time) = self.time {
            attach.push(Entry::Marker(Marker::JoinedLate(time)));
            let listed = source.listed.iter();
            attach.extend(listed.map(|(kind, name)| Entry::Listed(*kind, name.clone())));
            attach.extend(self.graph_events().map(|event| {
                Entry::Event(Box::new(OwnedEvent {
                    time,
                    origin: Origin::Initial,
                    ..event.clone()
                }))
            }));
            let incomplete = (self.graph.omitted() > 0).then(|| Gap {
                id: GapIds::new(Issuer::Checkpoint).issue(),
                scope: Scope::Calls,
                reason: "the graph was too large to be stored whole at the file's start".to_owned(),
                is_quiet: false,
            });
            let gaps = source.gaps.values().cloned().chain(incomplete);
            attach.extend(gaps.map(|gap| Entry::GapOpened(time, gap)));
            attach.extend(
                source
                    .is_ready
                    .then_some(Entry::Marker(Marker::Ready(time))),
            );
        }
        let state = self.engine.as_ref().map(|(engine, _)| engine.checkpoint());
        Checkpoint { state, attach }
    }
}
