//! What the master holds, and the node events by which that changes.

mod departures;
mod merge;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub use departures::Activity;
pub use merge::Touched;

use self::departures::{Leaving, Wait};
use super::calls::OwnedCall;
use super::outlet::Outlet;
use super::{Contact, Owner, Pid, Request};
use crate::event::{Actor, Departure, EventKind, Name, NameMap, Origin, Process, Time};
use crate::ros::api::{Change, Role};

pub const MAX_REGISTRATIONS: usize = 250_000;
/// A subscriber may still be connecting for this long after it has unsubscribed.
const CONNECTING: Duration = Duration::from_secs(2);

type Registration = (Role, Name);

struct Node {
    api: String,
    actor: Arc<Actor>,
    standing: Standing,
    registrations: BTreeSet<Registration>,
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
}

impl Registry {
    pub fn is_full(&self) -> bool {
        self.registration_count >= MAX_REGISTRATIONS
    }

    /// Each topic that has a publisher.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.holders
            .keys()
            .filter(|(role, _)| *role == Role::Publisher)
            .map(|(_, topic)| topic)
    }

    pub fn holds(&self, node: &Name, role: Role, key: &Name) -> bool {
        self.nodes
            .get(node)
            .is_some_and(|node| node.registrations.contains(&(role, key.clone())))
    }

    pub fn is_live_publisher(&self, node: &Name, topic: &Name) -> bool {
        self.holds(node, Role::Publisher, topic) && self.pid_if_live(node).is_some()
    }

    pub fn live_publishers(&self, topic: &Name) -> impl Iterator<Item = &Name> {
        self.live(Role::Publisher, topic)
    }

    pub fn live(&self, role: Role, topic: &Name) -> impl Iterator<Item = &Name> + use<'_> {
        let holders = self
            .holders
            .get(&(role, topic.clone()))
            .into_iter()
            .flatten();
        holders.filter(|node| self.pid_if_live(node).is_some())
    }

    pub fn contacts(&self, role: Role, topic: &Name) -> Vec<Contact> {
        let contact = |node: &Name| {
            let (api, pid) = (self.nodes.get(node)?.api.clone(), self.pid_if_live(node)?);
            Some(Contact {
                node: node.clone(),
                api,
                pid,
            })
        };
        self.live(role, topic).filter_map(contact).collect()
    }

    /// `Some` for a live, genuine node, though its process may be unknown.
    pub fn pid_if_live(&self, node: &Name) -> Option<Option<Pid>> {
        match self.nodes.get(node)?.standing {
            Standing::Genuine(pid) => Some(pid),
            Standing::Forged | Standing::Dead => None,
        }
    }

    /// The process behind a node.
    pub fn actor(&self, node: &Name) -> Option<&Arc<Actor>> {
        self.nodes.get(node).map(|node| &node.actor)
    }

    pub fn describe(&mut self, _: Pid, _: Process) {}

    /// Spares the look-up of a caller whose node is known to be genuine.
    pub fn known_owner(&self, node: &Name, api: &str) -> Option<Owner> {
        self.nodes.get(node).filter(|known| known.api == api)?;
        self.pid_if_live(node).map(Owner::Genuine)
    }

    pub fn has_just_unsubscribed(&self, node: &Name, topic: &Name) -> bool {
        !self.holds(node, Role::Subscriber, topic)
            && self
                .recently_unsubscribed
                .iter()
                .any(|(_, n, t)| n == node && t == topic)
    }

    /// Takes a call that the master accepted.
    pub fn apply(&mut self, accepted: &OwnedCall, outlet: &mut Outlet<'_>) {
        let node = &accepted.call.node;
        match &accepted.call.change {
            Change::Register { role, key, api, .. } => {
                self.admit(node, api, accepted.owner, Origin::Seen, outlet);
                self.add(node, (*role, key.clone()), Origin::Seen, outlet);
            }
            Change::Unregister { role, key } => {
                self.remove(node, &(*role, key.clone()), Origin::Seen, outlet);
            }
            Change::SimulateTime(_) => {}
            Change::TakeName { api } => {
                if self.nodes.get(node).is_some_and(|known| known.api != *api) {
                    self.evict(node, Origin::Seen, outlet);
                }
            }
        }
    }

    pub fn process_exited(&mut self, pid: Pid, now: Time) {
        let of_process = self
            .nodes
            .iter()
            .filter(|(_, n)| n.standing == Standing::Genuine(Some(pid)));
        for name in of_process.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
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
                origin,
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
        origin: Origin,
        outlet: &mut Outlet<'_>,
    ) {
        if self.nodes.get(name).is_some_and(|known| {
            known.api != api || (known.standing == Standing::Dead && owner != Owner::Forged)
        }) {
            self.evict(name, origin, outlet);
        }
        let node = self.nodes.entry(name.clone()).or_insert_with(|| Node {
            api: api.to_owned(),
            actor: Arc::default(),
            standing: Standing::Forged,
            registrations: BTreeSet::new(),
        });
        match (node.standing, owner) {
            (Standing::Forged, Owner::Genuine(pid)) => {
                node.standing = Standing::Genuine(pid);
                let topics = node.registrations.iter().map(|(_, topic)| topic.clone());
                self.consequences.extend(topics.map(Consequence::Topic));
                outlet.announce(EventKind::Register, name, None, origin);
                outlet.requests.extend(pid.map(Request::WatchProcess));
            }
            (Standing::Genuine(_), _) => {
                self.cancel_wait(name, &Leaving::Graph(Departure::Shutdown));
            }
            _ => {}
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
            departures::announce(name, Departure::Replaced, origin, outlet);
        }
    }

    fn add(
        &mut self,
        name: &Name,
        registration: Registration,
        origin: Origin,
        outlet: &mut Outlet<'_>,
    ) {
        let Some(node) = self.nodes.get_mut(name) else {
            return;
        };
        if !node.registrations.insert(registration.clone()) {
            return;
        }
        self.registration_count += 1;
        let holders = self.holders.entry(registration.clone()).or_default();
        let (role, key) = &registration;
        if *role == Role::Service {
            // The master keeps one provider. The earlier one has not left for that.
            for earlier in std::mem::replace(holders, BTreeSet::from([name.clone()])) {
                self.nodes
                    .get_mut(&earlier)
                    .map(|node| node.registrations.remove(&registration));
                self.registration_count -= 1;
            }
            self.consequences.push(Consequence::Service(key.clone()));
            return;
        }
        holders.insert(name.clone());
        self.consequences.push(Consequence::Topic(key.clone()));
        if *role == Role::Subscriber {
            outlet.announce(EventKind::Subscribe, name, Some(key), origin);
        } else if !self.cancel_wait(name, &Leaving::Topic(key.clone())) {
            outlet.announce(EventKind::Publish, name, Some(key), origin);
        }
    }

    fn remove(
        &mut self,
        name: &Name,
        registration: &Registration,
        origin: Origin,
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
                let mut wait = Wait::new(name, Leaving::Topic(topic.clone()), origin, outlet.now);
                wait.may_have_unseen_links = standing != Standing::Dead
                    && self.live(Role::Subscriber, topic).next().is_some();
                self.waits.push(wait);
            }
            (Role::Subscriber, topic) => {
                outlet.announce(EventKind::Unsubscribe, name, Some(topic), origin);
            }
            (Role::Service, _) => {}
        }
        if is_empty && matches!(standing, Standing::Genuine(_)) {
            self.waits.push(Wait::new(
                name,
                Leaving::Graph(Departure::Shutdown),
                origin,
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
