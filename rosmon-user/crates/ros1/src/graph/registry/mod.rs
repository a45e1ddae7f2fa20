//! What the master holds, and the node events by which that changes.

pub mod departures;
mod exited;
mod forgetting;
mod history;
mod merge;
mod processes;
mod queries;
mod reach;
pub mod recent;
mod release;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::Pid;
use rosmon_event::{Actor, Departure, EventKind, Key, Name, NameMap, NameSet, Origin, Time};

use self::departures::{Leaving, PendingDeparture};
use self::exited::Exited;
use self::history::{Directory, History, Subscriber};
use self::processes::Processes;
use super::emitter::{Emitter, Provenance, present, text};
use super::requests::{Owner, Request};
use crate::api::{Change, MasterCall, Role};

pub const MAX_REGISTRATIONS: usize = 250_000;
/// A subscriber may still be connecting for this long after it has unsubscribed.
const CONNECTING: Duration = Duration::from_secs(2);

type Registration = (Role, Name);

struct Node {
    api: String,
    actor: Arc<Actor>,
    state: NodeState,
    registrations: BTreeSet<Registration>,
    /// It registered with a master that has since ended.
    is_orphan: bool,
    /// It was seen to register for itself.
    has_called: bool,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NodeState {
    /// Its `register` has been given.
    Genuine(Option<Pid>),
    Forged,
    /// The master keeps its registrations until someone cleans up.
    Dead,
}

/// From the least evidence to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The master lists it, and it may have been dead all along.
    OnlyListed,
    /// It has shown life, but its API has accepted no connection from this host.
    Unreached,
    Reached,
}

/// What the rest of the graph must act on.
pub enum RegistryChange {
    /// The topic's live publishers or subscribers have changed.
    Topic(Name),
    Unsubscribed {
        node: Name,
        topic: Name,
    },
    /// The service has a new server, or none.
    Service(Name),
    /// The name has a new owner.
    Superseded(Name),
}

impl RegistryChange {
    fn of((role, key): &Registration) -> Self {
        match role {
            Role::Service => Self::Service(key.clone()),
            Role::Publisher | Role::Subscriber => Self::Topic(key.clone()),
        }
    }
}

#[derive(Default)]
pub struct Registry {
    nodes: BTreeMap<Name, Node>,
    holders: NameMap<Registration, BTreeSet<Name>>,
    registration_count: usize,
    waits: Vec<PendingDeparture>,
    recently_unsubscribed: VecDeque<(Time, Name, Name)>,
    changes: VecDeque<RegistryChange>,
    /// The nodes on other hosts that have appeared since this was last emptied.
    pub remote_arrivals: Vec<Name>,
    pub history: History,
    pub directory: Directory,
    pub processes: Processes,
    exited: Exited,
    /// While calls may be missing, a process that ends may have unregistered unseen.
    held_exits: Option<NameSet<Pid>>,
}

impl Registry {
    #[inline]
    pub fn next_change(&mut self) -> Option<RegistryChange> {
        self.changes.pop_front()
    }

    /// Takes a call that the master accepted.
    pub fn apply(
        &mut self,
        call: &MasterCall,
        owner: Owner,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let node = &call.node;
        match &call.change {
            Change::Register {
                role,
                key,
                api,
                type_name,
            } => {
                self.admit(node, api, owner, provenance, emitter);
                self.add(
                    node,
                    (*role, key.clone()),
                    type_name.as_deref(),
                    provenance,
                    emitter,
                );
            }
            Change::Unregister { role, key } => {
                self.remove(node, &(*role, key.clone()), provenance, emitter);
            }
            Change::TakeName { api } => {
                if self
                    .nodes
                    .get(node)
                    .is_some_and(|known| known.api != *api && !known.api.is_empty())
                {
                    self.evict(node, provenance.origin, emitter);
                }
            }
            Change::UnsubscribeParam | Change::Param(_) | Change::Nothing => {}
        }
    }

    /// Adds a registration whose call was not seen. Its node's URI is then unknown.
    pub fn presume(
        &mut self,
        name: &Name,
        registration: Registration,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let api = self.api_if_live(name).unwrap_or_default().to_owned();
        self.admit(name, &api, Owner::Genuine(None), provenance, emitter);
        self.add(name, registration, None, provenance, emitter);
    }

    /// A new master knows none of the nodes, yet their links go on. Says how many live.
    pub fn orphan_all(&mut self) -> usize {
        let live = self
            .nodes
            .values_mut()
            .filter(|node| matches!(node.state, NodeState::Genuine(_)));
        live.map(|node| node.is_orphan = true).count()
    }

    /// Forgets a graph that is no longer watched. Its nodes have not left, so no rule judges this.
    pub fn clear(&mut self, emitter: &mut Emitter<'_>) {
        self.cancel_all_waits(emitter);
        let old = std::mem::take(self);
        self.changes
            .extend(old.holders.keys().map(RegistryChange::of));
        for (name, node) in &old.nodes {
            let provenance = Provenance::new(Origin::Recap, &node.actor);
            departures::emit(name, Departure::Shutdown, provenance, emitter);
        }
    }

    pub fn process_exited(&mut self, pid: Pid, now: Time) {
        self.exited.note(pid, now);
        match &mut self.held_exits {
            Some(held) => _ = held.insert(pid),
            None => self.mark_process_dead(pid, now),
        }
    }

    /// Until a snapshot has told which nodes are still registered.
    pub fn hold_exits(&mut self) {
        self.held_exits.get_or_insert_default();
    }

    pub fn release_exits(&mut self, now: Time) {
        for pid in self.held_exits.take().into_iter().flatten() {
            self.mark_process_dead(pid, now);
        }
    }

    fn is_exit_held(&self, node: &Name) -> bool {
        let pid = self.pid_if_live(node).flatten();
        (pid.zip(self.held_exits.as_ref())).is_some_and(|(pid, held)| held.contains(&pid))
    }

    fn mark_process_dead(&mut self, pid: Pid, now: Time) {
        let dead = (self.nodes.iter()).filter(|(_, it)| it.state == NodeState::Genuine(Some(pid)));
        for name in dead.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.mark_dead(&name, Origin::Seen, now);
        }
    }

    pub fn mark_dead(&mut self, name: &Name, origin: Origin, now: Time) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        node.state = NodeState::Dead;
        let topics = node.registrations.iter().map(RegistryChange::of);
        self.changes.extend(topics);
        // With none left, it unregistered in good order and waits already.
        if !node.registrations.is_empty() {
            self.waits.push(PendingDeparture::new(
                name,
                Leaving::Graph(Departure::Crashed),
                Provenance::new(origin, &node.actor),
                now,
            ));
        }
    }

    /// Makes way for a registration by this name and URI.
    fn admit(
        &mut self,
        name: &Name,
        api: &str,
        owner: Owner,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        if let Some(presumed) = self
            .nodes
            .get_mut(name)
            .filter(|known| known.api.is_empty() && known.state == NodeState::Genuine(None))
        {
            presumed.api = api.to_owned();
            self.directory.list(name, api, None, false);
        }
        if self.nodes.get(name).is_some_and(|known| {
            known.api != api || (known.state == NodeState::Dead && owner != Owner::Forged)
        }) {
            self.evict(name, provenance.origin, emitter);
        }
        let node = self.nodes.entry(name.clone()).or_insert_with(|| Node {
            api: api.to_owned(),
            actor: provenance.actor.clone(),
            is_orphan: false,
            has_called: false,
            reach: Reach::OnlyListed,
            state: NodeState::Forged,
            registrations: BTreeSet::new(),
        });
        let pid = match owner {
            Owner::Genuine(pid) => pid,
            _ => None,
        };
        if node.state == NodeState::Forged && owner != Owner::Forged {
            node.state = NodeState::Genuine(pid);
            node.actor = match owner {
                Owner::Proxy => Arc::default(),
                _ => provenance.actor.clone(),
            };
            self.changes
                .extend(node.registrations.iter().map(RegistryChange::of));
            let is_local = pid.is_some() || node.actor.process.is_some();
            if is_local {
                node.reach = Reach::Reached;
            } else {
                self.remote_arrivals.push(name.clone());
            }
            self.directory.list(name, api, pid, is_local);
            emitter.emit(EventKind::Register, name, None, provenance);
            if let Some(pid) = pid {
                self.exited.note_reuse(pid);
                self.processes.add(pid);
                emitter.request(Request::WatchProcess(pid));
            }
        }
        if provenance.origin == Origin::Seen && owner != Owner::Forged {
            node.has_called |= owner != Owner::Proxy;
            if node.reach == Reach::OnlyListed {
                node.reach = Reach::Unreached;
                emitter.request(Request::Liveness(api.to_owned()));
            }
        }
        if matches!(node.state, NodeState::Genuine(_)) {
            self.cancel_wait(name, &Leaving::Graph(Departure::Shutdown), emitter);
        }
    }

    /// The master silently drops all that the name's earlier owner had registered.
    fn evict(&mut self, name: &Name, origin: Origin, emitter: &mut Emitter<'_>) {
        self.release_waits_of(name, emitter);
        self.changes
            .push_back(RegistryChange::Superseded(name.clone()));
        let Some(node) = self.nodes.remove(name) else {
            return;
        };
        for registration in &node.registrations {
            self.unlist(name, registration, emitter.now);
        }
        if matches!(node.state, NodeState::Genuine(_)) {
            departures::emit(
                name,
                Departure::Replaced,
                Provenance::new(origin, &node.actor),
                emitter,
            );
        }
    }

    fn add(
        &mut self,
        name: &Name,
        registration: Registration,
        type_name: Option<&str>,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        if !node.registrations.insert(registration.clone()) {
            return;
        }
        self.registration_count += 1;
        let subscriber = Subscriber {
            api: node.api.clone(),
            pid: Pid::of(provenance.actor),
            owner: match node.state {
                NodeState::Genuine(pid) => pid,
                NodeState::Forged | NodeState::Dead => None,
            },
        };
        if let Some(pid) = subscriber.owner.filter(|&pid| subscriber.pid == Some(pid)) {
            self.processes.note_offer(pid, &registration, type_name);
        }
        let holders = self.holders.entry(registration.clone()).or_default();
        let (role, key) = &registration;
        if *role == Role::Service {
            // The master keeps one provider. The earlier one has not left for that.
            for earlier in std::mem::replace(holders, BTreeSet::from([name.clone()])) {
                self.nodes
                    .get_mut(&earlier)
                    .map(|node| node.registrations.remove(&registration));
                self.registration_count -= 1;
                emitter.emit(EventKind::Unadvertise, &earlier, Some(key), provenance);
            }
            self.changes.push_back(RegistryChange::Service(key.clone()));
            return emitter.emit(EventKind::Advertise, name, Some(key), provenance);
        }
        holders.insert(name.clone());
        self.changes.push_back(RegistryChange::Topic(key.clone()));
        if *role == Role::Subscriber {
            self.history.begin(name, key, subscriber);
            emitter.emit(EventKind::Subscribe, name, Some(key), provenance);
        } else if !self.cancel_wait(name, &Leaving::Topic(key.clone()), emitter) {
            let details = present([(Key::Datatype, type_name.map(text))]);
            emitter.emit_with(EventKind::Publish, name, Some(key), provenance, &details);
        }
    }

    fn remove(
        &mut self,
        name: &Name,
        registration: &Registration,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        if !node.registrations.remove(registration) {
            return;
        }
        let (state, is_empty) = (node.state, node.registrations.is_empty());
        self.unlist(name, registration, emitter.now);
        match registration {
            (Role::Publisher, topic) => {
                let mut wait = PendingDeparture::new(
                    name,
                    Leaving::Topic(topic.clone()),
                    provenance,
                    emitter.now,
                );
                wait.may_have_unseen_links =
                    state != NodeState::Dead && self.live(Role::Subscriber, topic).next().is_some();
                self.waits.push(wait);
            }
            (Role::Subscriber, topic) => {
                emitter.emit(EventKind::Unsubscribe, name, Some(topic), provenance);
            }
            (Role::Service, service) => {
                emitter.emit(EventKind::Unadvertise, name, Some(service), provenance)
            }
        }
        if is_empty && matches!(state, NodeState::Genuine(_)) {
            self.waits.push(PendingDeparture::new(
                name,
                Leaving::Graph(Departure::Shutdown),
                provenance,
                emitter.now,
            ));
        } else if is_empty {
            self.nodes.remove(name);
        }
    }

    fn unlist(&mut self, name: &Name, registration: &Registration, now: Time) {
        self.registration_count -= 1;
        if let Some(holders) = self.holders.get_mut(registration) {
            holders.remove(name);
            if holders.is_empty() {
                self.holders.remove(registration);
            }
        }
        let (role, topic) = registration.clone();
        self.changes.push_back(RegistryChange::of(registration));
        if role == Role::Subscriber {
            self.history.end(name, &topic);
            let recent = &mut self.recently_unsubscribed;
            recent.drain(..recent.partition_point(|(time, ..)| now.since(*time) > CONNECTING));
            recent.push_back((now, name.clone(), topic.clone()));
            self.changes.push_back(RegistryChange::Unsubscribed {
                node: name.clone(),
                topic,
            });
        }
    }
}
