//! Sets of stacks in a checkpoint: a list of nodes, which are as shared there as in memory.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::pushdown::{Goal, GoalId};
use super::stacks::{Fingerprint, MAX_NODES, NodeCounter, Stacks};

#[derive(Serialize, Deserialize)]
struct SavedNode {
    /// A goal, and the earlier node that lies under it.
    tops: Vec<(GoalId, usize)>,
    has_empty_stack: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedStacks {
    nodes: Vec<SavedNode>,
    #[serde(skip)]
    indices: HashMap<Fingerprint, usize>,
}

impl SavedStacks {
    /// Returns its index. A loop, since a stack may be higher than the call stack is deep.
    pub fn add(&mut self, stacks: &Stacks) -> usize {
        let mut path = vec![stacks];
        while let Some(&node) = path.last() {
            let index_of = |it: &Stacks| self.indices.get(&it.fingerprint()).copied();
            if index_of(node).is_some() {
                path.pop();
                continue;
            }
            let tops = node.tops().iter();
            match tops
                .clone()
                .map(|(goal, under)| Some((*goal, index_of(under)?)))
                .collect()
            {
                Some(tops) => {
                    self.indices.insert(node.fingerprint(), self.nodes.len());
                    self.nodes.push(SavedNode {
                        tops,
                        has_empty_stack: node.has_empty_stack(),
                    });
                }
                None => path.extend(tops.map(|(_, under)| under)),
            }
        }
        self.indices[&stacks.fingerprint()]
    }

    /// `None` if they are no stacks of these goals.
    pub(super) fn restored(
        self,
        goals: &[Goal],
        node_counter: &NodeCounter,
    ) -> Option<Vec<Stacks>> {
        let mut nodes: Vec<Stacks> = (self.nodes.len() <= MAX_NODES).then(Vec::new)?;
        for SavedNode {
            tops,
            has_empty_stack,
        } in self.nodes
        {
            let is_in_order = tops.is_sorted_by(|one, next| one.0 < next.0);
            if !is_in_order
                || !tops
                    .last()
                    .map_or(has_empty_stack, |(goal, _)| *goal < goals.len())
            {
                return None;
            }
            let tops = tops
                .into_iter()
                .map(|(goal, under)| Some((goal, nodes.get(under)?.clone())));
            let tops = tops.collect::<Option<_>>()?;
            nodes.push(Stacks::new(tops, has_empty_stack, goals, node_counter).ok()?);
        }
        Some(nodes)
    }
}
