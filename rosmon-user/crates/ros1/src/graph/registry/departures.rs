//! `unpublish` and `unregister` wait for the links concerned to drain, because a
//! node that exits cleanly goes on sending its backlog.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Actor, Departure, Event, EventKind, Name, NameSet, Observation, Origin, Time};

use super::Registry;
use crate::graph::outlet::{Grounds, Outlet};

const IDLE: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Ordered from the quietest to the busiest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Closed,
    IdleSince(Time),
    Backlogged,
}

#[derive(PartialEq, Eq)]
pub enum Leaving {
    Topic(Name),
    Graph(Departure),
}

pub struct Wait {
    node: Name,
    leaving: Leaving,
    origin: Origin,
    actor: Arc<Actor>,
    since: Time,
    /// An unwatched topic's links are not followed, and count as idle from the call on.
    pub may_have_unseen_links: bool,
}

impl Wait {
    pub fn new(node: &Name, leaving: Leaving, grounds: Grounds<'_>, since: Time) -> Self {
        Self {
            node: node.clone(),
            leaving,
            origin: grounds.origin,
            actor: grounds.actor.clone(),
            since,
            may_have_unseen_links: false,
        }
    }

    /// For a backlogged link, only when to look again.
    fn due(&self, activity: Activity, now: Time) -> Time {
        let due = match activity {
            Activity::Closed if !self.may_have_unseen_links => self.since,
            Activity::Closed => self.since + IDLE,
            Activity::IdleSince(last) => last.max(self.since) + IDLE,
            Activity::Backlogged => now + IDLE,
        };
        due.min(self.since + LONGEST_WAIT)
    }
}

pub fn announce(node: &Name, reason: Departure, grounds: Grounds<'_>, outlet: &mut Outlet<'_>) {
    let event = Event::new(outlet.now, EventKind::Unregister, node, None);
    outlet.observe(Observation::Event(Event {
        origin: grounds.origin,
        actor: Some(grounds.actor),
        reason: Some(reason),
        ..event
    }));
}

impl Registry {
    /// Gives the departures whose wait is over, and says when the next may be.
    /// `activity` tells of a node's links on one topic, or on all.
    pub fn release_due(
        &mut self,
        activity: impl Fn(&Name, Option<&Name>) -> Activity,
        outlet: &mut Outlet<'_>,
    ) -> Time {
        let (now, mut next) = (outlet.now, Time::MAX);
        let mut still_unpublishing = NameSet::default();
        let is_over = |wait: &Wait| {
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
        self.release(is_over, outlet);
        next
    }

    pub fn release_all(&mut self, outlet: &mut Outlet<'_>) {
        self.release(|_| true, outlet);
    }

    pub(super) fn release_waits_of(&mut self, node: &Name, outlet: &mut Outlet<'_>) {
        self.release(|wait| wait.node == *node, outlet);
    }

    /// Whether there was such a wait.
    pub(super) fn cancel_wait(&mut self, node: &Name, leaving: &Leaving) -> bool {
        let found = self
            .waits
            .iter()
            .position(|w| w.node == *node && w.leaving == *leaving);
        found.map(|position| self.waits.remove(position)).is_some()
    }

    fn release(&mut self, mut is_over: impl FnMut(&Wait) -> bool, outlet: &mut Outlet<'_>) {
        for wait in self.waits.extract_if(.., |wait| is_over(wait)) {
            let grounds = Grounds::new(wait.origin, &wait.actor);
            match &wait.leaving {
                Leaving::Topic(topic) => {
                    outlet.announce(EventKind::Unpublish, &wait.node, Some(topic), grounds);
                }
                Leaving::Graph(reason) => {
                    if self
                        .nodes
                        .get(&wait.node)
                        .is_some_and(|n| n.registrations.is_empty())
                    {
                        self.nodes.remove(&wait.node);
                    }
                    announce(&wait.node, *reason, grounds, outlet);
                }
            }
        }
    }
}
