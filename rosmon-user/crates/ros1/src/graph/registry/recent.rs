//! What calls have changed since a snapshot was asked for. There the calls count, since the
//! snapshot may be older.

use rosmon_event::{Name, NameMap, NameSet};

use crate::api::{Change, MasterCall, Role};

#[derive(Default)]
pub struct RecentChanges {
    nodes: NameMap<Name, NameSet<(Role, Name)>>,
    params: NameSet<Name>,
}

impl RecentChanges {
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

    pub fn has_node(&self, node: &Name) -> bool {
        self.nodes.contains_key(node)
    }

    pub fn covers(&self, node: &Name, registration: &(Role, Name)) -> bool {
        self.nodes
            .get(node)
            .is_some_and(|recent| recent.contains(registration))
    }
}
