//! The local processes that are, or were, nodes of the watched graph.

use rosmon_event::Pid;
use rosmon_event::{Name, NameSet};

use crate::api::Role;

#[derive(Default)]
pub struct Processes {
    all: NameSet<Pid>,
    /// Those of multimaster_fkie's master_sync, which registers the nodes of other hosts' graphs.
    syncing: NameSet<Pid>,
    /// Those of its master_discovery, which offers this graph to other hosts' master_sync.
    discovering: NameSet<Pid>,
}

impl Processes {
    pub fn add(&mut self, pid: Pid) {
        self.all.insert(pid);
    }

    /// Either node may have any name, so each is known by what it offers from its start.
    pub fn note_offer(&mut self, pid: Pid, (role, key): &(Role, Name), type_name: Option<&str>) {
        if *role == Role::Service && key.as_str().ends_with("/get_sync_info") {
            self.syncing.insert(pid);
        } else if *role == Role::Publisher
            && type_name.is_some_and(|it| it.ends_with("/MasterState"))
        {
            self.discovering.insert(pid);
        }
    }

    pub fn forget(&mut self, gone: &NameSet<Pid>) {
        for set in [&mut self.all, &mut self.syncing, &mut self.discovering] {
            set.retain(|pid| !gone.contains(pid));
        }
    }

    pub fn has(&self, pid: Pid) -> bool {
        self.all.contains(&pid)
    }

    pub fn is_syncing(&self, pid: Option<Pid>) -> bool {
        pid.is_some_and(|pid| self.syncing.contains(&pid))
    }

    pub fn any_syncs(&self) -> bool {
        !self.syncing.is_empty()
    }

    /// Other hosts' masters may then know this graph's nodes.
    pub fn is_multimaster(&self) -> bool {
        self.any_syncs() || !self.discovering.is_empty()
    }
}
