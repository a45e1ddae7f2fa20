//! Noticing the death of a node whose process can't be watched, as on another host.

mod remote_nodes;

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{EventKind, Name, NameMap, NameSet, Origin, Scope, Time};

use self::remote_nodes::RemoteNodes;
use super::connections::Ends;
use super::registry::Reach;
use super::{Graph, Request};
use crate::api::Role;

/// By then a node that closed its link in good order has told the master, or has reconnected.
const UNREGISTERS_WITHIN: Duration = Duration::from_secs(3);
/// master_sync learns of another graph's changes within a few seconds.
const SYNCED_WITHIN: Duration = Duration::from_secs(15);
const MAX_DOUBTS: usize = 4096;

/// How often each such node's API is tried, since it may have no link that would close.
const CHECK_PERIOD: Duration = Duration::from_secs(5);
/// Two checks in a row have then gone unanswered.
const SILENT_AFTER: Duration = Duration::from_secs(8);
const CHECKS_A_SWEEP: usize = 16;

#[derive(Default)]
pub struct Doubts {
    /// Nodes that may have crashed, each with the time at which to decide, and its URI.
    open: NameMap<Name, (Time, String, Doubt)>,
    unchecked: VecDeque<Name>,
    next_round: Time,
    /// Reported as silent, and not heard from since.
    silent: NameSet<Name>,
    remote_nodes: RemoteNodes,
}

enum Doubt {
    /// This link has closed, and the node's API has never been reached.
    Unlinked(Ends),
    /// Its API has closed, but it may have unregistered at a master of its own.
    Synced,
    /// Its API neither accepts nor refuses.
    Silent,
}

impl Graph<'_> {
    /// A closed link is the first sign of a death.
    pub(super) fn doubt_lives(&mut self, ends: &Ends) {
        for (node, role) in [
            (&ends.publisher, Role::Publisher),
            (&ends.subscriber, Role::Subscriber),
        ] {
            // Under a remote master, its unregistrations would not have been seen.
            if self.registry.pid_if_live(node) != Some(None)
                || !self.registry.holds_any(node)
                || self.master.is_remote()
            {
                continue;
            }
            // A subscriber learns where to connect from the publisher's API.
            let reach = match role {
                Role::Publisher => Reach::Reached,
                _ => Reach::Unreached,
            };
            self.registry.note_reach(node, reach);
            let api = self.registry.api_if_live(node).map(str::to_owned);
            self.outlet.requests.extend(api.map(Request::WatchApi));
            if self.registry.reach(node) != Some(Reach::Reached) {
                self.doubt(node, UNREGISTERS_WITHIN, Doubt::Unlinked(ends.clone()));
            }
        }
    }

    pub(super) fn note_api(&mut self, api: &str, is_listening: bool) {
        for node in self.registry.unwatched_at(api) {
            self.doubts.silent.remove(&node);
            if let Some((.., Doubt::Silent)) = self.doubts.open.get(&node) {
                self.doubts.open.remove(&node);
            }
            match is_listening {
                true => self.registry.note_reach(&node, Reach::Reached),
                false => self.note_api_refused(&node),
            }
        }
        self.follow_consequences();
    }

    /// A refusal is a crash only where the API once accepted: a firewall refuses too, and so
    /// does this host, at the loopback URI of another's node.
    pub(super) fn note_api_refused(&mut self, node: &Name) {
        let origin = match self.registry.reach(node) {
            Some(Reach::Reached) if self.registry.may_be_synced(node) => {
                return self.doubt(node, SYNCED_WITHIN, Doubt::Synced);
            }
            Some(Reach::Reached) => Origin::Seen,
            Some(Reach::OnlyListed) => Origin::Initial,
            Some(Reach::Unreached) | None => return,
        };
        self.registry.mark_dead(node, origin, self.outlet.now);
    }

    fn doubt(&mut self, node: &Name, patience: Duration, doubt: Doubt) {
        let api = self.registry.api_if_live(node).unwrap_or_default();
        let (doubts, due) = (&mut self.doubts.open, self.outlet.now + patience);
        match doubts.get(node) {
            Some((_, known, Doubt::Synced)) if known == api => {}
            Some((_, known, _)) if known == api && matches!(doubt, Doubt::Silent) => {}
            None if doubts.len() == MAX_DOUBTS => {
                let reason = format!("more than {MAX_DOUBTS} nodes may have crashed at once");
                (self.outlet).report_missed(Scope::Kind(EventKind::Unregister), reason);
            }
            _ => _ = doubts.insert(node.clone(), (due, api.to_owned(), doubt)),
        }
    }

    /// Their graph is no longer watched.
    pub(super) fn drop_doubts(&mut self) {
        self.doubts.open.clear();
        self.doubts.unchecked.clear();
    }

    /// Decides those that are due by `time`. At the run's end, none can wait any longer.
    pub(super) fn review_doubts(&mut self, time: Time) {
        let is_new_round = self.doubts.unchecked.is_empty() && time >= self.doubts.next_round;
        if is_new_round {
            self.doubts.next_round = self.outlet.now + CHECK_PERIOD;
        }
        self.cover_remote_nodes(is_new_round);
        let mut reasons = Vec::new();
        let due = self.doubts.open.extract_if(|_, (due, ..)| *due <= time);
        for (node, (due, api, doubt)) in due.collect::<Vec<_>>() {
            if self.registry.api_if_live(&node) != Some(&api) || !self.registry.holds_any(&node) {
                continue;
            }
            match doubt {
                Doubt::Synced if due <= self.outlet.now => {
                    self.registry.mark_dead(&node, Origin::Seen, due);
                    self.follow_consequences();
                }
                Doubt::Synced => reasons.push((node, "has closed its API")),
                Doubt::Unlinked(ends) if self.lacks_link(&node, &ends) => {
                    reasons.push((node, "has closed a link"))
                }
                Doubt::Silent if due <= self.outlet.now => {
                    self.doubts.silent.insert(node.clone());
                    reasons.push((node, "does not answer"));
                }
                Doubt::Unlinked(_) | Doubt::Silent => {}
            }
        }
        if self.offline.is_none()
            && !self.master.is_remote()
            && self.demand.wants(EventKind::Unregister)
        {
            match time == Time::MAX {
                true => reasons.extend(self.unseen_node().map(|it| (it, "can't be called"))),
                false => self.check_apis(is_new_round),
            }
        }
        self.report_doubts(&reasons);
    }

    fn check_apis(&mut self, is_new_round: bool) {
        if is_new_round {
            let nodes = self.registry.unwatched();
            // At a loopback URI, whatever came to accept would be some process of this host.
            let nodes = nodes.filter(|(_, reach)| *reach != Reach::Unreached);
            self.doubts.unchecked = nodes.map(|(node, _)| node.clone()).collect();
            (self.doubts.silent).retain(|node| self.registry.holds_any(node));
        }
        for _ in 0..CHECKS_A_SWEEP {
            if let Some(node) = self.doubts.unchecked.pop_front()
                && let Some(api) = self.registry.api_if_live(&node)
            {
                self.outlet.request(Request::Liveness(api.to_owned()));
                if !self.doubts.silent.contains(&node) {
                    self.doubt(&node, SILENT_AFTER, Doubt::Silent);
                }
            }
        }
    }

    /// One whose crash nothing would have shown.
    fn unseen_node(&self) -> Option<Name> {
        let ends = self.taps.iter().filter_map(|(_, tap)| tap.ends.as_deref());
        let linked: NameSet<_> = ends
            .flat_map(|it| [&it.publisher, &it.subscriber])
            .collect();
        let mut nodes = self.registry.unwatched();
        let found = nodes.find(|(node, reach)| *reach != Reach::Reached && !linked.contains(node));
        found.map(|(node, _)| node.clone())
    }

    /// Both ends still want the link, and only the node's death would explain why there is none.
    fn lacks_link(&self, node: &Name, ends: &Ends) -> bool {
        let is_same = |it: &Ends| {
            (&it.publisher, &it.topic, &it.subscriber)
                == (&ends.publisher, &ends.topic, &ends.subscriber)
        };
        self.registry.reach(node) != Some(Reach::Reached)
            && self
                .registry
                .is_live_publisher(&ends.publisher, &ends.topic)
            && (self.registry).holds(&ends.subscriber, Role::Subscriber, &ends.topic)
            && !(self.taps.iter()).any(|(_, tap)| tap.ends.as_deref().is_some_and(is_same))
    }

    fn report_doubts(&mut self, reasons: &[(Name, &str)]) {
        for (node, sign) in reasons {
            let reason = format!(
                "{node} {sign} and is still registered, so whether it has crashed can't be told \
                 from this host"
            );
            self.outlet
                .report_missed(Scope::Kind(EventKind::Unregister), reason);
        }
        if !reasons.is_empty() {
            self.registry.recap(&mut self.outlet);
        }
    }
}
