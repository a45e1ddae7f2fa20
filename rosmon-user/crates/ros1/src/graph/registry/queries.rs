//! What the rest of the graph asks of the registry.

use std::sync::Arc;

use rosmon_event::Pid;
use rosmon_event::{Actor, Name, NameSet};

use super::history::Listing;
use super::{MAX_REGISTRATIONS, NodeState, Registry};
use crate::api::{Endpoint, Role};
use crate::graph::requests::{Contact, SurveyedNode};

impl Registry {
    pub fn is_full(&self) -> bool {
        self.registration_count >= MAX_REGISTRATIONS
    }

    /// Each topic that has a publisher.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.names_of(Role::Publisher)
    }

    pub fn services(&self) -> impl Iterator<Item = &Name> {
        self.names_of(Role::Service)
    }

    /// Each topic or service for which some node has this role.
    pub fn names_of(&self, role: Role) -> impl Iterator<Item = &Name> {
        let keys = self.holders.keys();
        keys.filter_map(move |(its_role, name)| (*its_role == role).then_some(name))
    }

    /// Whether the node runs on this host.
    pub fn is_local(&self, node: &Name) -> bool {
        self.pid_if_live(node).flatten().is_some()
            || self.actor(node).is_some_and(|it| it.process.is_some())
    }

    pub fn holds(&self, node: &Name, role: Role, key: &Name) -> bool {
        self.nodes
            .get(node)
            .is_some_and(|node| node.registrations.contains(&(role, key.clone())))
    }

    pub fn is_live_publisher(&self, node: &Name, topic: &Name) -> bool {
        self.holds(node, Role::Publisher, topic) && self.pid_if_live(node).is_some()
    }

    pub fn is_live_subscriber(&self, node: &Name, topic: &Name) -> bool {
        self.holds(node, Role::Subscriber, topic) && self.pid_if_live(node).is_some()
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

    pub fn live_nodes(&self) -> Vec<SurveyedNode> {
        let live = self.nodes.iter().filter_map(|(name, node)| {
            let contact = Contact {
                node: name.clone(),
                api: node.api.clone(),
                pid: self.pid_if_live(name)?,
            };
            Some(SurveyedNode {
                contact,
                registrations: node.registrations.iter().cloned().collect(),
            })
        });
        live.collect()
    }

    /// `Some` for a live, genuine node, though its process may be unknown.
    pub fn pid_if_live(&self, node: &Name) -> Option<Option<Pid>> {
        match self.nodes.get(node)?.state {
            NodeState::Genuine(pid) => Some(pid),
            NodeState::Forged | NodeState::Dead => None,
        }
    }

    /// The process behind a node.
    pub fn actor(&self, node: &Name) -> Option<&Arc<Actor>> {
        self.nodes.get(node).map(|node| &node.actor)
    }

    pub fn api_if_live(&self, node: &Name) -> Option<&str> {
        self.pid_if_live(node)?;
        Some(&self.nodes.get(node)?.api)
    }

    /// The process of the live node that has this name and URI.
    pub fn pid_at(&self, node: &Name, api: &str) -> Option<Pid> {
        self.pid_if_live(node)?
            .filter(|_| self.api_if_live(node) == Some(api))
    }

    pub fn holds_any(&self, node: &Name) -> bool {
        self.nodes
            .get(node)
            .is_some_and(|node| !node.registrations.is_empty())
    }

    pub fn is_orphan(&self, node: &Name) -> bool {
        self.nodes.get(node).is_some_and(|node| node.is_orphan)
    }

    pub fn apis(&self) -> NameSet<String> {
        self.nodes.values().map(|node| node.api.clone()).collect()
    }

    /// The node whose API is at this port, and whether it is sure to be there now.
    pub fn node_at(&self, port: u16, is_local: bool) -> Option<(Name, bool)> {
        let last = self.directory.genuine(port, is_local);
        match last {
            Some(it) if self.api_if_live(&it.node) == Some(&it.api) => {
                Some((it.node.clone(), true))
            }
            _ => {
                let likely = self.directory.expected(port).or(last.map(|it| &it.node));
                Some((likely?.clone(), false))
            }
        }
    }

    /// Another graph's node has this URI, so a node that has left no longer has its port.
    pub fn yield_port(&mut self, api: &str) {
        if let Some(api) = Endpoint::parse(api) {
            let is_live = |it: &Listing| {
                (self.nodes.get(&it.node))
                    .is_some_and(|node| node.api == it.api && node.state != NodeState::Dead)
            };
            self.directory.release(api.port, is_live);
        }
    }

    pub fn has_just_unsubscribed(&self, node: &Name, topic: &Name) -> bool {
        !self.holds(node, Role::Subscriber, topic)
            && self
                .recently_unsubscribed
                .iter()
                .any(|(_, n, t)| n == node && t == topic)
    }
}
