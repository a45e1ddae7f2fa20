//! Noticing the death of a node whose process can't be watched, as on another host.

use std::time::Duration;

use super::connections::Ends;
use super::registry::Reach;
use super::{Graph, Request};
use crate::event::{EventKind, Name, NameMap, Origin, Scope, Time};
use crate::ros::api::Role;

/// By then a node that closed its link in good order has told the master, or has reconnected.
const UNREGISTERS_WITHIN: Duration = Duration::from_secs(3);
/// master_sync learns of another graph's changes within a few seconds.
const SYNCED_WITHIN: Duration = Duration::from_secs(15);
const MAX_DOUBTS: usize = 4096;

/// Nodes that may have crashed, with the time at which to decide.
#[derive(Default)]
pub struct Doubts(NameMap<Name, (Time, String, Doubt)>);

enum Doubt {
    /// This link has closed, and the node's API has never been reached.
    Unlinked(Ends),
    /// Its API has closed, but it may have unregistered at a master of its own.
    Synced,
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
            self.outlet.requests.extend(api.map(Request::Vigil));
            if self.registry.reach(node) != Some(Reach::Reached) {
                self.doubt(node, UNREGISTERS_WITHIN, Doubt::Unlinked(ends.clone()));
            }
        }
    }

    pub(super) fn note_api(&mut self, api: &str, is_listening: bool) {
        for node in self.registry.unwatched_at(api) {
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
        let (doubts, due) = (&mut self.doubts.0, self.outlet.now + patience);
        match doubts.get(node) {
            Some((_, known, Doubt::Synced)) if known == api => {}
            None if doubts.len() == MAX_DOUBTS => self.report_doubt(node),
            _ => _ = doubts.insert(node.clone(), (due, api.to_owned(), doubt)),
        }
    }

    /// Decides those that are due by `time`. At the run's end, none can wait any longer.
    pub(super) fn review_doubts(&mut self, time: Time) {
        let due = self.doubts.0.extract_if(|_, (due, ..)| *due <= time);
        for (node, (due, api, doubt)) in due.collect::<Vec<_>>() {
            if self.registry.api_if_live(&node) != Some(&api) || !self.registry.holds_any(&node) {
                continue;
            }
            match doubt {
                Doubt::Synced if due <= self.outlet.now => {
                    self.registry.mark_dead(&node, Origin::Seen, due);
                    self.follow_consequences();
                }
                Doubt::Unlinked(ends) if !self.lacks_link(&node, &ends) => {}
                Doubt::Synced | Doubt::Unlinked(_) => self.report_doubt(&node),
            }
        }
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

    fn report_doubt(&mut self, node: &Name) {
        let reason = format!(
            "{node} has closed a link and is still registered, but whether it has crashed \
             can't be told from this host"
        );
        self.outlet
            .report_missed(Scope::Kind(EventKind::Unregister), reason);
    }
}
