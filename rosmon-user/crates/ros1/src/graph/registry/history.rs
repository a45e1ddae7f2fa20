//! Who has subscribed to what, and which node listens where, also after they have left.

use rosmon_event::Pid;
use rosmon_event::{Name, NameMap, NameSet};

use crate::api::Endpoint;

/// At least this many subscriptions that have ended are remembered.
const GENERATION: usize = 16_384;

#[derive(Clone, PartialEq, Eq)]
pub struct Subscriber {
    pub api: String,
    /// The process that subscribed.
    pub pid: Option<Pid>,
    /// The process that listens at `api`.
    pub owner: Option<Pid>,
}

/// A subscriber connects some time after its call, and roscpp redials whenever a link breaks.
#[derive(Default)]
pub struct History {
    current: NameMap<(Name, Name), Subscriber>,
    /// The older generation is dropped whole when the newer one fills.
    ended: [NameMap<(Name, Name), Subscriber>; 2],
}

impl History {
    pub fn begin(&mut self, node: &Name, topic: &Name, subscriber: Subscriber) {
        self.current
            .insert((node.clone(), topic.clone()), subscriber);
    }

    pub fn end(&mut self, node: &Name, topic: &Name) {
        let Some((key, subscriber)) = self.current.remove_entry(&(node.clone(), topic.clone()))
        else {
            return;
        };
        if self.ended[1].len() == GENERATION {
            self.ended.swap(0, 1);
            self.ended[1].clear();
        }
        self.ended[1].insert(key, subscriber);
    }

    /// Drops the ended subscriptions of which no process is left, but for those of `spared` nodes.
    pub fn forget(&mut self, gone: &NameSet<Pid>, spared: &NameSet<Name>) {
        let is_gone = |pid| gone.contains(&pid);
        for table in &mut self.ended {
            table.retain(|(node, _), it| {
                !(it.owner.is_some_and(is_gone) && it.pid.is_none_or(is_gone))
                    || spared.contains(node)
            });
        }
    }

    pub fn subscribers(
        &self,
        node: &Name,
        topic: &Name,
    ) -> impl Iterator<Item = &Subscriber> + Clone + use<'_> {
        let key = (node.clone(), topic.clone());
        let tables = [&self.current, &self.ended[1], &self.ended[0]];
        tables.map(|table| table.get(&key)).into_iter().flatten()
    }
}

pub struct Listing {
    pub node: Name,
    pub api: String,
    pub owner: Option<Pid>,
}

/// Nodes by the port of their API. It holds at most three names for each port.
#[derive(Default)]
pub struct Directory {
    /// By whether the node is on this host, too.
    genuine: NameMap<(u16, bool), Listing>,
    /// A node is called before the master has answered its first registration.
    expected: NameMap<u16, Name>,
}

impl Directory {
    pub fn expect(&mut self, node: &Name, api: &str) {
        self.expected
            .extend(Endpoint::parse(api).map(|api| (api.port, node.clone())));
    }

    pub fn list(&mut self, node: &Name, api: &str, owner: Option<Pid>, is_local: bool) {
        if let Some(at) = Endpoint::parse(api) {
            let (node, api) = (node.clone(), api.to_owned());
            self.genuine
                .insert((at.port, is_local), Listing { node, api, owner });
        }
    }

    pub fn forget(&mut self, gone: &NameSet<Pid>) {
        let is_gone = |it: &Listing| it.owner.is_some_and(|pid| gone.contains(&pid));
        for ((port, _), listing) in self.genuine.extract_if(|_, it| is_gone(it)) {
            if self.expected.get(&port) == Some(&listing.node) {
                self.expected.remove(&port);
            }
        }
    }

    /// The node that was last genuine there.
    pub fn genuine(&self, port: u16, is_local: bool) -> Option<&Listing> {
        self.genuine.get(&(port, is_local))
    }

    /// The node on another host that was last genuine at this URI's port.
    pub fn at(&self, api: &str) -> Option<&Listing> {
        self.genuine(Endpoint::parse(api)?.port, false)
    }

    pub fn release(&mut self, port: u16, is_live: impl Fn(&Listing) -> bool) {
        self.expected.remove(&port);
        for key in [(port, true), (port, false)] {
            if self.genuine.get(&key).is_some_and(|it| !is_live(it)) {
                self.genuine.remove(&key);
            }
        }
    }

    pub fn expected(&self, port: u16) -> Option<&Name> {
        self.expected.get(&port)
    }
}
