//! Most calls to a node on another host never pass this one, so rules that name it are blind.

use rosmon_event::{EventKind, GapId, Name, NameMap, Scope};

use crate::graph::Graph;

#[derive(Default)]
pub struct RemoteNodes(NameMap<Name, GapId>);

impl Graph<'_> {
    /// `of_all` looks at every node, and not only at the new ones.
    pub(super) fn cover_remote_nodes(&mut self, of_all: bool) {
        let mut nodes = std::mem::take(&mut self.registry.remote_arrivals);
        if self.offline.is_some() || !self.demand.wants(EventKind::NodeCall) {
            return;
        }
        let is_remote = |node: &Name| {
            self.registry.pid_if_live(node).is_some()
                && (self.registry.actor(node)).is_some_and(|it| it.process.is_none())
        };
        let gaps = &mut self.doubts.remote_nodes.0;
        if of_all {
            nodes.extend(self.registry.unwatched().map(|(node, _)| node.clone()));
            for (_, gap) in gaps.extract_if(|node, _| !is_remote(node)) {
                self.outlet.close_gap(gap, true);
            }
        }
        for node in nodes.into_iter().filter(is_remote) {
            gaps.entry(node.clone()).or_insert_with(|| {
                let reason =
                    format!("{node} is on another host, so only this host's calls to it are seen");
                self.outlet.open_gap(Scope::Callee(node), reason)
            });
        }
    }
}
