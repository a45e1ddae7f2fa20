//! Most calls to a node on another host never pass this one, so rules that name it are blind.

use rosmon_event::{EventKind, GapId, Name, NameMap, Scope};

use crate::graph::emitter::Emitter;
use crate::graph::registry::Registry;

#[derive(Default)]
pub struct RemoteNodes(NameMap<Name, GapId>);

impl RemoteNodes {
    /// `of_all` looks at every node, and not only at the new ones.
    pub fn cover(&mut self, of_all: bool, registry: &mut Registry, emitter: &mut Emitter<'_>) {
        let mut nodes = std::mem::take(&mut registry.remote_arrivals);
        if !emitter.visibility.processes || !emitter.demand.wants(EventKind::NodeCall) {
            return;
        }
        let is_remote = |node: &Name| {
            registry.pid_if_live(node).is_some()
                && (registry.actor(node)).is_some_and(|it| it.process.is_none())
        };
        let gaps = &mut self.0;
        if of_all {
            nodes.extend(registry.unwatched().map(|(node, _)| node.clone()));
            for (_, gap) in gaps.extract_if(|node, _| !is_remote(node)) {
                emitter.close_gap(gap, true);
            }
        }
        for node in nodes.into_iter().filter(is_remote) {
            gaps.entry(node.clone()).or_insert_with(|| {
                let reason =
                    format!("{node} is on another host, so only this host's calls to it are seen");
                emitter.open_gap(Scope::Callee(node), reason)
            });
        }
    }
}
