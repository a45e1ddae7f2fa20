//! Gives each `unpublish` and `unregister` when its wait is over.

use std::sync::Arc;

use rosmon_event::{Actor, EventKind, Name, NameSet, Time};

use super::Registry;
use super::departures::{self, Activity, Leaving, PendingDeparture};
use crate::graph::emitter::{Emitter, Provenance};

impl Registry {
    /// Gives the departures whose wait is over, and says when the next may be.
    /// `activity` tells of a node's links on one topic, or on all.
    pub fn release_due(
        &mut self,
        activity: impl Fn(&Name, Option<&Name>) -> Activity,
        emitter: &mut Emitter<'_>,
    ) -> Time {
        let (now, mut next) = (emitter.now, Time::MAX);
        let mut still_unpublishing = NameSet::default();
        let is_over = |wait: &mut PendingDeparture| {
            let topic = match &wait.leaving {
                Leaving::Topic(topic) => Some(topic),
                Leaving::Graph(_) if still_unpublishing.contains(&wait.node) => return false,
                Leaving::Graph(_) => None,
            };
            let due = wait.due(activity(&wait.node, topic), now);
            if due > now {
                next = next.min(due);
                still_unpublishing.insert(wait.node.clone());
            }
            due <= now
        };
        self.release(is_over, emitter);
        (self.waits.iter_mut()).for_each(|wait| wait.doubt_if_long(emitter));
        next
    }

    pub fn release_all(&mut self, emitter: &mut Emitter<'_>) {
        self.release(|_| true, emitter);
    }

    pub(super) fn release_waits_of(&mut self, node: &Name, emitter: &mut Emitter<'_>) {
        self.release(|wait| wait.node == *node, emitter);
    }

    /// Whether there was such a wait.
    pub(super) fn cancel_wait(
        &mut self,
        node: &Name,
        leaving: &Leaving,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let found = self
            .waits
            .iter()
            .position(|w| w.node == *node && w.leaving == *leaving);
        let wait = found.map(|position| self.waits.remove(position));
        wait.inspect(|it| it.close_gap(emitter)).is_some()
    }

    pub(super) fn cancel_all_waits(&mut self, emitter: &mut Emitter<'_>) {
        self.waits.drain(..).for_each(|it| it.close_gap(emitter));
    }

    /// The publications whose `unpublish` has yet to be given.
    pub(super) fn draining(&self) -> impl Iterator<Item = (&Name, &Name, &Arc<Actor>)> {
        self.waits.iter().filter_map(|wait| match &wait.leaving {
            Leaving::Topic(topic) => Some((&wait.node, topic, &wait.actor)),
            Leaving::Graph(_) => None,
        })
    }

    fn release(
        &mut self,
        mut is_over: impl FnMut(&mut PendingDeparture) -> bool,
        emitter: &mut Emitter<'_>,
    ) {
        for wait in self.waits.extract_if(.., |wait| is_over(wait)) {
            wait.close_gap(emitter);
            let provenance = Provenance::new(wait.origin, &wait.actor);
            match &wait.leaving {
                Leaving::Topic(topic) => {
                    emitter.emit(EventKind::Unpublish, &wait.node, Some(topic), provenance);
                }
                Leaving::Graph(reason) => {
                    if self
                        .nodes
                        .get(&wait.node)
                        .is_some_and(|n| n.registrations.is_empty())
                    {
                        self.nodes.remove(&wait.node);
                    }
                    departures::emit(&wait.node, *reason, provenance, emitter);
                }
            }
        }
    }
}
