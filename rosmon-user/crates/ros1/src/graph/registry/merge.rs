//! Bringing the registry into line with a snapshot of the master.

use std::collections::BTreeSet;

use rosmon_event::{EventKind, Name, NameMap, NameSet, Origin};

use super::{Reach, Registration, Registry, Standing};
use crate::api::{Change, MasterCall, Role};
use crate::graph::outlet::{Grounds, Outlet};
use crate::graph::{Life, ListedNode, Owner};

/// What calls have changed since a snapshot was asked for. There the wire is
/// the better witness, for the snapshot may be older.
#[derive(Default)]
pub struct Touched {
    nodes: NameMap<Name, NameSet<Registration>>,
    params: NameSet<Name>,
}

impl Touched {
    pub fn note(&mut self, call: &MasterCall) {
        if call.reads_param() {
            return;
        }
        if let Change::Param(_) = call.change {
            return self.params.extend(call.target.clone());
        }
        let of_node = self.nodes.entry(call.node.clone()).or_default();
        if let Change::Register { role, key, .. } | Change::Unregister { role, key } = &call.change
        {
            of_node.insert((*role, key.clone()));
        }
    }

    pub fn params(&self) -> impl Iterator<Item = &Name> {
        self.params.iter()
    }

    fn covers(&self, node: &Name, registration: &Registration) -> bool {
        self.nodes
            .get(node)
            .is_some_and(|touched| touched.contains(registration))
    }
}

impl Registry {
    /// Gives an initial event for each difference: `register`, then `publish`,
    /// then `subscribe`, then the departures.
    pub fn merge(
        &mut self,
        mut listed: Vec<ListedNode>,
        topic_types: &[(Name, String)],
        touched: &Touched,
        outlet: &mut Outlet<'_>,
    ) {
        let origin = Origin::Initial;
        let is_known = |registry: &Self, node: &ListedNode| {
            registry
                .nodes
                .get(&node.name)
                .is_some_and(|known| known.api == node.api)
        };
        let outdated: NameSet<Name> = listed
            .extract_if(.., |node| {
                !is_known(self, node) && touched.nodes.contains_key(&node.name)
            })
            .map(|node| node.name)
            .collect();
        for node in &listed {
            if !is_known(self, node) {
                self.admit(
                    &node.name,
                    &node.api,
                    Owner::Genuine(node.pid),
                    Grounds::new(origin, &node.actor),
                    outlet,
                );
            }
        }
        let types: NameMap<_, _> = topic_types
            .iter()
            .map(|(topic, name)| (topic, name.as_str()))
            .collect();
        let mut stands = BTreeSet::new();
        for role in [Role::Publisher, Role::Subscriber, Role::Service] {
            for node in &listed {
                for registration in node.registrations.iter().filter(|(r, _)| *r == role) {
                    stands.insert((&node.name, registration));
                    if !touched.covers(&node.name, registration) {
                        let actor = self.actor(&node.name).cloned().unwrap_or_default();
                        let type_name = types.get(&registration.1).copied();
                        self.add(
                            &node.name,
                            registration.clone(),
                            type_name,
                            Grounds::new(origin, &actor),
                            outlet,
                        );
                    }
                }
            }
        }
        let gone = self.registrations().filter(|&(name, registration)| {
            let is_live_orphan = self.is_orphan(name) && self.pid_if_live(name).is_some();
            !stands.contains(&(name, registration))
                && !touched.covers(name, registration)
                && !outdated.contains(name)
                && !is_live_orphan
        });
        for (name, registration) in gone
            .map(|(n, r)| (n.clone(), r.clone()))
            .collect::<Vec<_>>()
        {
            let actor = self.actor(&name).cloned().unwrap_or_default();
            self.remove(&name, &registration, Grounds::new(origin, &actor), outlet);
        }
        for node in &listed {
            match node.life {
                Life::Alive => self.note_reach(&node.name, Reach::Reached),
                Life::Unreachable => self.note_reach(&node.name, Reach::Unreached),
                Life::Dead
                    if self
                        .reach(&node.name)
                        .is_some_and(|it| it != Reach::Unreached)
                        && !self.is_exit_held(&node.name)
                        && !touched.nodes.contains_key(&node.name) =>
                {
                    self.mark_dead(&node.name, origin, outlet.now)
                }
                Life::Dead | Life::Unknown => {}
            }
        }
    }

    /// Tells again all that holds, so that properties remember it after a gap.
    pub fn recap(&self, outlet: &mut Outlet<'_>) {
        let is_genuine = |name: &Name| matches!(self.nodes[name].standing, Standing::Genuine(_));
        let grounds = |name: &Name| Grounds::new(Origin::Recap, &self.nodes[name].actor);
        for name in self.nodes.keys().filter(|name| is_genuine(name)) {
            outlet.announce(EventKind::Register, name, None, grounds(name));
        }
        for (role, kind) in [
            (Role::Publisher, EventKind::Publish),
            (Role::Subscriber, EventKind::Subscribe),
            (Role::Service, EventKind::Advertise),
        ] {
            for (name, (_, topic)) in self
                .registrations()
                .filter(|(n, r)| r.0 == role && is_genuine(n))
            {
                outlet.announce(kind, name, Some(topic), grounds(name));
            }
        }
        for (name, topic, actor) in self.draining() {
            let grounds = Grounds::new(Origin::Recap, actor);
            outlet.announce(EventKind::Publish, name, Some(topic), grounds);
        }
    }

    fn registrations(&self) -> impl Iterator<Item = (&Name, &Registration)> {
        self.nodes
            .iter()
            .flat_map(|(name, node)| node.registrations.iter().map(move |r| (name, r)))
    }
}
