//! Noticing the death of a node whose process can't be watched, as on another host.

mod remote_nodes;

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{EventKind, Name, NameMap, NameSet, Origin, Scope, Time};

use self::remote_nodes::RemoteNodes;
use super::connections::Connections;
use super::connections::ends::LinkEnds;
use super::emitter::Emitter;
use super::master::Master;
use super::registry::{Reach, Registry};
use super::requests::Request;
use crate::api::{Endpoint, Role};

/// By then a node that closed its link in good order has told the master, or has reconnected.
const UNREGISTER_TIMEOUT: Duration = Duration::from_secs(3);
/// master_sync learns of another graph's changes within a few seconds.
const SYNC_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_DOUBTS: usize = 4096;

/// How often each such node's API is tried, since it may have no link that would close.
const CHECK_PERIOD: Duration = Duration::from_secs(5);
/// Two checks in a row have then gone unanswered.
const SILENT_AFTER: Duration = Duration::from_secs(8);
const CHECKS_A_SWEEP: usize = 16;

#[derive(Default)]
pub struct Liveness {
    /// Nodes that may have crashed, each with the time at which to decide, and its URI.
    open: NameMap<Name, (Time, String, Doubt)>,
    unchecked: VecDeque<Name>,
    next_round: Time,
    /// Reported as silent, and not events from since.
    silent: NameSet<Name>,
    remote_nodes: RemoteNodes,
}

enum Doubt {
    /// This link has closed, and the node's API has never been reached.
    Unlinked(LinkEnds),
    /// Its API has closed, but it may have unregistered at a master of its own.
    Synced,
    /// Its API neither accepts nor refuses.
    Silent,
}

impl Liveness {
    /// A closed link is the first sign of a death.
    pub fn note_closed_link(
        &mut self,
        ends: &LinkEnds,
        registry: &mut Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        for (node, role) in [
            (&ends.publisher, Role::Publisher),
            (&ends.subscriber, Role::Subscriber),
        ] {
            // Under a remote master, its unregistrations would not have been seen.
            if registry.pid_if_live(node) != Some(None)
                || !registry.holds_any(node)
                || master.is_remote()
            {
                continue;
            }
            // A subscriber learns where to connect from the publisher's API.
            let reach = match role {
                Role::Publisher => Reach::Reached,
                _ => Reach::Unreached,
            };
            registry.note_reach(node, reach);
            let api = registry.api_if_live(node).map(str::to_owned);
            emitter.requests.extend(api.map(Request::WatchApi));
            if registry.reach(node) != Some(Reach::Reached) {
                self.doubt(
                    node,
                    UNREGISTER_TIMEOUT,
                    Doubt::Unlinked(ends.clone()),
                    registry,
                    emitter,
                );
            }
        }
    }

    pub fn note_api(
        &mut self,
        api: &str,
        is_listening: bool,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let is_loopback = Endpoint::parse(api).is_some_and(|it| it.is_loopback());
        for node in registry.unwatched_at(api) {
            self.silent.remove(&node);
            if let Some((.., Doubt::Silent)) = self.open.get(&node) {
                self.open.remove(&node);
            }
            match is_listening {
                // What accepts there is a process of this host, and says nothing of another's node.
                true if is_loopback && !registry.is_local(&node) => {}
                true => registry.note_reach(&node, Reach::Reached),
                false => self.note_api_refused(&node, registry, emitter),
            }
        }
    }

    /// A survey has found that nothing listens at the node's API.
    pub fn note_gone(
        &mut self,
        node: &Name,
        registry: &mut Registry,
        master: &mut Master,
        emitter: &mut Emitter<'_>,
    ) {
        if !master.is_remote() {
            self.note_api_refused(node, registry, emitter);
        } else if let Some(api) = registry.api_if_live(node) {
            master.snapshots.ask_about(api);
        }
    }

    /// A refusal is a crash only where the API once accepted: a firewall refuses too, and so
    /// does this host, at the loopback URI of another's node.
    fn note_api_refused(
        &mut self,
        node: &Name,
        registry: &mut Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let origin = match registry.reach(node) {
            Some(Reach::Reached) if registry.may_be_synced(node) => {
                return self.doubt(node, SYNC_TIMEOUT, Doubt::Synced, registry, emitter);
            }
            Some(Reach::Reached) => Origin::Seen,
            Some(Reach::OnlyListed) => Origin::Initial,
            Some(Reach::Unreached) | None => return,
        };
        registry.mark_dead(node, origin, emitter.now);
    }

    fn doubt(
        &mut self,
        node: &Name,
        timeout: Duration,
        doubt: Doubt,
        registry: &Registry,
        emitter: &mut Emitter<'_>,
    ) {
        let api = registry.api_if_live(node).unwrap_or_default();
        let (doubts, due) = (&mut self.open, emitter.now + timeout);
        match doubts.get(node) {
            Some((_, known, Doubt::Synced)) if known == api => {}
            Some((_, known, _)) if known == api && matches!(doubt, Doubt::Silent) => {}
            None if doubts.len() == MAX_DOUBTS => {
                let reason = format!("more than {MAX_DOUBTS} nodes may have crashed at once");
                emitter.report_missed(Scope::Kind(EventKind::Unregister), reason);
            }
            _ => _ = doubts.insert(node.clone(), (due, api.to_owned(), doubt)),
        }
    }

    /// Their graph is no longer watched.
    pub fn forget_doubts(&mut self) {
        self.open.clear();
        self.unchecked.clear();
    }

    /// Decides those that are due by `time`. At the run's end, none can wait any longer.
    pub fn review(
        &mut self,
        time: Time,
        connections: &Connections,
        registry: &mut Registry,
        master: &Master,
        emitter: &mut Emitter<'_>,
    ) {
        let is_new_round = self.unchecked.is_empty() && time >= self.next_round;
        if is_new_round {
            self.next_round = emitter.now + CHECK_PERIOD;
        }
        self.remote_nodes.cover(is_new_round, registry, emitter);
        let mut reasons = Vec::new();
        let due = self.open.extract_if(|_, (due, ..)| *due <= time);
        for (node, (due, api, doubt)) in due.collect::<Vec<_>>() {
            if registry.api_if_live(&node) != Some(&api) || !registry.holds_any(&node) {
                continue;
            }
            match doubt {
                Doubt::Synced if due <= emitter.now => {
                    registry.mark_dead(&node, Origin::Seen, due);
                }
                Doubt::Synced => reasons.push((node, "has closed its API")),
                Doubt::Unlinked(ends) if lacks_link(&node, &ends, connections, registry) => {
                    reasons.push((node, "has closed a link"))
                }
                Doubt::Silent if due <= emitter.now => {
                    self.silent.insert(node.clone());
                    reasons.push((node, "does not answer"));
                }
                Doubt::Unlinked(_) | Doubt::Silent => {}
            }
        }
        if emitter.visibility.processes
            && !master.is_remote()
            && emitter.demand.wants(EventKind::Unregister)
        {
            match time == Time::MAX {
                true => reasons
                    .extend(unseen_node(connections, registry).map(|it| (it, "can't be called"))),
                false => self.check_apis(is_new_round, registry, emitter),
            }
        }
        report_doubts(&reasons, registry, emitter);
    }

    fn check_apis(&mut self, is_new_round: bool, registry: &Registry, emitter: &mut Emitter<'_>) {
        if is_new_round {
            let nodes = registry.unwatched();
            // At a loopback URI, whatever came to accept would be some process of this host.
            let nodes = nodes.filter(|(_, reach)| *reach != Reach::Unreached);
            self.unchecked = nodes.map(|(node, _)| node.clone()).collect();
            (self.silent).retain(|node| registry.holds_any(node));
        }
        for _ in 0..CHECKS_A_SWEEP {
            if let Some(node) = self.unchecked.pop_front()
                && let Some(api) = registry.api_if_live(&node)
            {
                emitter.request(Request::Liveness(api.to_owned()));
                if !self.silent.contains(&node) {
                    self.doubt(&node, SILENT_AFTER, Doubt::Silent, registry, emitter);
                }
            }
        }
    }
}

/// One whose crash nothing would have shown.
fn unseen_node(connections: &Connections, registry: &Registry) -> Option<Name> {
    let ends = connections
        .iter()
        .filter_map(|(_, entry)| entry.ends.as_deref());
    let linked: NameSet<_> = ends
        .flat_map(|it| [&it.publisher, &it.subscriber])
        .collect();
    let mut nodes = registry.unwatched();
    let found = nodes.find(|(node, reach)| *reach != Reach::Reached && !linked.contains(node));
    found.map(|(node, _)| node.clone())
}

/// Both ends still want the link, and only the node's death would explain why there is none.
fn lacks_link(
    node: &Name,
    ends: &LinkEnds,
    connections: &Connections,
    registry: &Registry,
) -> bool {
    let is_same = |it: &LinkEnds| {
        (&it.publisher, &it.topic, &it.subscriber)
            == (&ends.publisher, &ends.topic, &ends.subscriber)
    };
    registry.reach(node) != Some(Reach::Reached)
        && registry.is_live_publisher(&ends.publisher, &ends.topic)
        && registry.holds(&ends.subscriber, Role::Subscriber, &ends.topic)
        && !(connections.iter()).any(|(_, entry)| entry.ends.as_deref().is_some_and(is_same))
}

fn report_doubts(reasons: &[(Name, &str)], registry: &Registry, emitter: &mut Emitter<'_>) {
    for (node, sign) in reasons {
        let reason = format!(
            "{node} {sign} and is still registered, so whether it has crashed can't be told \
                 from this host"
        );
        emitter.report_missed(Scope::Kind(EventKind::Unregister), reason);
    }
    if !reasons.is_empty() {
        registry.recap(emitter);
    }
}
