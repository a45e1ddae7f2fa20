//! What is known of the API of a node whose process can't be watched.

use rosmon_event::Name;

use super::{NodeState, Reach, Registry};

impl Registry {
    pub fn reach(&self, node: &Name) -> Option<Reach> {
        self.pid_if_live(node)?;
        Some(self.nodes.get(node)?.reach)
    }

    pub fn note_reach(&mut self, node: &Name, reach: Reach) {
        if let Some(node) = self.nodes.get_mut(node) {
            node.reach = node.reach.max(reach);
        }
    }

    pub fn may_be_synced(&self, node: &Name) -> bool {
        self.processes.any_syncs() && self.nodes.get(node).is_some_and(|it| !it.has_called)
    }

    /// The registered nodes whose process is not known.
    pub fn unwatched(&self) -> impl Iterator<Item = (&Name, Reach)> {
        let nodes = self.nodes.iter().filter(|(_, node)| {
            node.state == NodeState::Genuine(None) && !node.registrations.is_empty()
        });
        nodes.map(|(name, node)| (name, node.reach))
    }

    pub fn unwatched_at(&self, api: &str) -> Vec<Name> {
        let listed = self.directory.at(api).map(|it| &it.node);
        let is_there = |name: &&Name| {
            (self.nodes.get(*name))
                .is_some_and(|node| node.state == NodeState::Genuine(None) && node.api == api)
        };
        match listed.filter(is_there) {
            Some(name) => vec![name.clone()],
            None => self.nodes.keys().filter(is_there).cloned().collect(),
        }
    }
}
