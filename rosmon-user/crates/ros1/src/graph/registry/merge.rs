//! Bringing the registry into line with a snapshot of the master.

use std::collections::BTreeSet;

use rosmon_event::{EventKind, Name, NameMap, NameSet, Origin};

use super::recent::RecentChanges;
use super::{NodeState, Reach, Registration, Registry};
use crate::api::Role;
use crate::graph::emitter::{Emitter, Provenance};
use crate::graph::requests::{Life, ListedNode, Owner};

impl Registry {
    /// Gives an initial event for each difference: `register`, then `publish`,
    /// then `subscribe`, then the departures.
    pub fn merge(
        &mut self,
        mut listed: Vec<ListedNode>,
        topic_types: &[(Name, String)],
        recent: &RecentChanges,
        emitter: &mut Emitter<'_>,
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
                !is_known(self, node) && recent.has_node(&node.name)
            })
            .map(|node| node.name)
            .collect();
        for node in &listed {
            if !is_known(self, node) {
                self.admit(
                    &node.name,
                    &node.api,
                    Owner::Genuine(node.pid),
                    Provenance::new(origin, &node.actor),
                    emitter,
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
                    if !recent.covers(&node.name, registration) {
                        let actor = self.actor(&node.name).cloned().unwrap_or_default();
                        let type_name = types.get(&registration.1).copied();
                        self.add(
                            &node.name,
                            registration.clone(),
                            type_name,
                            Provenance::new(origin, &actor),
                            emitter,
                        );
                    }
                }
            }
        }
        let gone = self.registrations().filter(|&(name, registration)| {
            let is_live_orphan = self.is_orphan(name) && self.pid_if_live(name).is_some();
            !stands.contains(&(name, registration))
                && !recent.covers(name, registration)
                && !outdated.contains(name)
                && !is_live_orphan
        });
        for (name, registration) in gone
            .map(|(n, r)| (n.clone(), r.clone()))
            .collect::<Vec<_>>()
        {
            let actor = self.actor(&name).cloned().unwrap_or_default();
            self.remove(
                &name,
                &registration,
                Provenance::new(origin, &actor),
                emitter,
            );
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
                        && !recent.has_node(&node.name) =>
                {
                    self.mark_dead(&node.name, origin, emitter.now)
                }
                Life::Dead | Life::Unknown => {}
            }
        }
    }

    /// Tells again all that holds, so that properties remember it after a gap.
    pub fn recap(&self, emitter: &mut Emitter<'_>) {
        let is_genuine = |name: &Name| matches!(self.nodes[name].state, NodeState::Genuine(_));
        let provenance = |name: &Name| Provenance::new(Origin::Recap, &self.nodes[name].actor);
        for name in self.nodes.keys().filter(|name| is_genuine(name)) {
            emitter.emit(EventKind::Register, name, None, provenance(name));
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
                emitter.emit(kind, name, Some(topic), provenance(name));
            }
        }
        for (name, topic, actor) in self.draining() {
            let provenance = Provenance::new(Origin::Recap, actor);
            emitter.emit(EventKind::Publish, name, Some(topic), provenance);
        }
    }

    fn registrations(&self) -> impl Iterator<Item = (&Name, &Registration)> {
        self.nodes
            .iter()
            .flat_map(|(name, node)| node.registrations.iter().map(move |r| (name, r)))
    }
}
