//! What the master holds, and the node events by which that changes.

mod departures;
mod exited;
mod history;
mod merge;
mod processes;
mod queries;
mod reach;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub use departures::Activity;
pub use merge::Touched;
pub use reach::Reach;
use rosmon_event::Pid;
use rosmon_event::{Actor, Departure, EventKind, Key, Name, NameMap, NameSet, Origin, Time};

use self::departures::{Leaving, Wait};
use self::exited::Exited;
use self::history::{Directory, History, Subscriber};
use self::processes::Processes;
use super::master_calls::OwnedCall;
use super::outlet::{Grounds, Outlet, present, text};
use super::{Owner, Request};
use crate::api::{Change, Role};

pub const MAX_REGISTRATIONS: usize = 250_000;
/// A subscriber may still be connecting for this long after it has unsubscribed.
const CONNECTING: Duration = Duration::from_secs(2);

type Registration = (Role, Name);

struct Node {
    api: String,
    actor: Arc<Actor>,
    standing: Standing,
    registrations: BTreeSet<Registration>,
    /// It registered with a master that has since ended.
    is_orphan: bool,
    /// It was seen to register for itself.
    has_called: bool,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Its `register` has been given.
    Genuine(Option<Pid>),
    Forged,
    /// The master keeps its registrations until someone cleans up.
    Dead,
}

/// What the rest of the graph must act on.
pub enum Consequence {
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

impl Consequence {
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
    waits: Vec<Wait>,
    recently_unsubscribed: VecDeque<(Time, Name, Name)>,
    pub consequences: Vec<Consequence>,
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
    /// Takes a call that the master accepted.
    pub fn apply(&mut self, accepted: &OwnedCall, grounds: Grounds<'_>, outlet: &mut Outlet<'_>) {
        let node = &accepted.call.node;
        match &accepted.call.change {
            Change::Register {
                role,
                key,
                api,
                type_name,
            } => {
                self.admit(node, api, accepted.owner, grounds, outlet);
                self.add(
                    node,
                    (*role, key.clone()),
                    type_name.as_deref(),
                    grounds,
                    outlet,
                );
            }
            Change::Unregister { role, key } => {
                self.remove(node, &(*role, key.clone()), grounds, outlet);
            }
            Change::TakeName { api } => {
                if self
                    .nodes
                    .get(node)
                    .is_some_and(|known| known.api != *api && !known.api.is_empty())
                {
                    self.evict(node, grounds.origin, outlet);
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
        grounds: Grounds<'_>,
        outlet: &mut Outlet<'_>,
    ) {
        let api = self.api_if_live(name).unwrap_or_default().to_owned();
        self.admit(name, &api, Owner::Genuine(None), grounds, outlet);
        self.add(name, registration, None, grounds, outlet);
    }

    /// A new master knows none of the nodes, yet their links go on. Says how many live.
    pub fn orphan_all(&mut self) -> usize {
        let live = self
            .nodes
            .values_mut()
            .filter(|node| matches!(node.standing, Standing::Genuine(_)));
        live.map(|node| node.is_orphan = true).count()
    }

    /// Forgets a graph that is no longer watched. Its nodes have not left, so no rule judges this.
    pub fn clear(&mut self, outlet: &mut Outlet<'_>) {
        self.cancel_all_waits(outlet);
        let old = std::mem::take(self);
        self.consequences
            .extend(old.holders.keys().map(Consequence::of));
        for (name, node) in &old.nodes {
            let grounds = Grounds::new(Origin::Recap, &node.actor);
            departures::announce(name, Departure::Shutdown, grounds, outlet);
        }
    }

    pub fn process_exited(&mut self, pid: Pid, now: Time) {
        self.exited.note(pid, now);
        match &mut self.held_exits {
            Some(held) => _ = held.insert(pid),
            None => self.bury(pid, now),
        }
    }

    /// Until a snapshot has told which nodes are still registered.
    pub fn hold_exits(&mut self) {
        self.held_exits.get_or_insert_default();
    }

    pub fn release_exits(&mut self, now: Time) {
        for pid in self.held_exits.take().into_iter().flatten() {
            self.bury(pid, now);
        }
    }

    fn is_exit_held(&self, node: &Name) -> bool {
        let pid = self.pid_if_live(node).flatten();
        (pid.zip(self.held_exits.as_ref())).is_some_and(|(pid, held)| held.contains(&pid))
    }

    fn bury(&mut self, pid: Pid, now: Time) {
        let dead =
            (self.nodes.iter()).filter(|(_, it)| it.standing == Standing::Genuine(Some(pid)));
        for name in dead.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.mark_dead(&name, Origin::Seen, now);
        }
    }

    pub fn mark_dead(&mut self, name: &Name, origin: Origin, now: Time) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        node.standing = Standing::Dead;
        let topics = node.registrations.iter().map(Consequence::of);
        self.consequences.extend(topics);
        // With none left, it unregistered in good order and waits already.
        if !node.registrations.is_empty() {
            self.waits.push(Wait::new(
                name,
                Leaving::Graph(Departure::Crashed),
                Grounds::new(origin, &node.actor),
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
        grounds: Grounds<'_>,
        outlet: &mut Outlet<'_>,
    ) {
        if let Some(presumed) = self
            .nodes
            .get_mut(name)
            .filter(|known| known.api.is_empty() && known.standing == Standing::Genuine(None))
        {
            presumed.api = api.to_owned();
            self.directory.list(name, api, None, false);
        }
        if self.nodes.get(name).is_some_and(|known| {
            known.api != api || (known.standing == Standing::Dead && owner != Owner::Forged)
        }) {
            self.evict(name, grounds.origin, outlet);
        }
        let node = self.nodes.entry(name.clone()).or_insert_with(|| Node {
            api: api.to_owned(),
            actor: grounds.actor.clone(),
            is_orphan: false,
            has_called: false,
            reach: Reach::OnlyListed,
            standing: Standing::Forged,
            registrations: BTreeSet::new(),
        });
        let pid = match owner {
            Owner::Genuine(pid) => pid,
            _ => None,
        };
        if node.standing == Standing::Forged && owner != Owner::Forged {
            node.standing = Standing::Genuine(pid);
            node.actor = match owner {
                Owner::Proxy => Arc::default(),
                _ => grounds.actor.clone(),
            };
            self.consequences
                .extend(node.registrations.iter().map(Consequence::of));
            let is_local = pid.is_some() || node.actor.process.is_some();
            if is_local {
                node.reach = Reach::Reached;
            } else {
                self.remote_arrivals.push(name.clone());
            }
            self.directory.list(name, api, pid, is_local);
            outlet.announce(EventKind::Register, name, None, grounds);
            if let Some(pid) = pid {
                self.exited.note_reuse(pid);
                self.processes.add(pid);
                outlet.request(Request::WatchProcess(pid));
            }
        }
        if grounds.origin == Origin::Seen && owner != Owner::Forged {
            node.has_called |= owner != Owner::Proxy;
            if node.reach == Reach::OnlyListed {
                node.reach = Reach::Unreached;
                outlet.request(Request::Liveness(api.to_owned()));
            }
        }
        if matches!(node.standing, Standing::Genuine(_)) {
            self.cancel_wait(name, &Leaving::Graph(Departure::Shutdown), outlet);
        }
    }

    /// The master silently drops all that the name's earlier owner had registered.
    fn evict(&mut self, name: &Name, origin: Origin, outlet: &mut Outlet<'_>) {
        self.release_waits_of(name, outlet);
        self.consequences
            .push(Consequence::Superseded(name.clone()));
        let Some(node) = self.nodes.remove(name) else {
            return;
        };
        for registration in &node.registrations {
            self.unlist(name, registration, outlet.now);
        }
        if matches!(node.standing, Standing::Genuine(_)) {
            departures::announce(
                name,
                Departure::Replaced,
                Grounds::new(origin, &node.actor),
                outlet,
            );
        }
    }

    fn add(
        &mut self,
        name: &Name,
        registration: Registration,
        type_name: Option<&str>,
        grounds: Grounds<'_>,
        outlet: &mut Outlet<'_>,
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
            pid: Pid::of(grounds.actor),
            owner: match node.standing {
                Standing::Genuine(pid) => pid,
                Standing::Forged | Standing::Dead => None,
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
                outlet.announce(EventKind::Unadvertise, &earlier, Some(key), grounds);
            }
            self.consequences.push(Consequence::Service(key.clone()));
            return outlet.announce(EventKind::Advertise, name, Some(key), grounds);
        }
        holders.insert(name.clone());
        self.consequences.push(Consequence::Topic(key.clone()));
        if *role == Role::Subscriber {
            self.history.begin(name, key, subscriber);
            outlet.announce(EventKind::Subscribe, name, Some(key), grounds);
        } else if !self.cancel_wait(name, &Leaving::Topic(key.clone()), outlet) {
            let details = present([(Key::Datatype, type_name.map(text))]);
            outlet.announce_with(EventKind::Publish, name, Some(key), grounds, &details);
        }
    }

    fn remove(
        &mut self,
        name: &Name,
        registration: &Registration,
        grounds: Grounds<'_>,
        outlet: &mut Outlet<'_>,
    ) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        if !node.registrations.remove(registration) {
            return;
        }
        let (standing, is_empty) = (node.standing, node.registrations.is_empty());
        self.unlist(name, registration, outlet.now);
        match registration {
            (Role::Publisher, topic) => {
                let mut wait = Wait::new(name, Leaving::Topic(topic.clone()), grounds, outlet.now);
                wait.may_have_unseen_links = standing != Standing::Dead
                    && self.live(Role::Subscriber, topic).next().is_some();
                self.waits.push(wait);
            }
            (Role::Subscriber, topic) => {
                outlet.announce(EventKind::Unsubscribe, name, Some(topic), grounds);
            }
            (Role::Service, service) => {
                outlet.announce(EventKind::Unadvertise, name, Some(service), grounds)
            }
        }
        if is_empty && matches!(standing, Standing::Genuine(_)) {
            self.waits.push(Wait::new(
                name,
                Leaving::Graph(Departure::Shutdown),
                grounds,
                outlet.now,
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
        self.consequences.push(Consequence::of(registration));
        if role == Role::Subscriber {
            self.history.end(name, &topic);
            let recent = &mut self.recently_unsubscribed;
            recent.drain(..recent.partition_point(|(time, ..)| now.since(*time) > CONNECTING));
            recent.push_back((now, name.clone(), topic.clone()));
            self.consequences.push(Consequence::Unsubscribed {
                node: name.clone(),
                topic,
            });
        }
    }
}
