//! `unpublish` and `unregister` wait for the links concerned to drain, because a
//! node that exits cleanly goes on sending its backlog.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{
    Actor, Departure, Event, EventKind, GapId, Name, NameSet, Observation, Origin, Scope, Time,
};

use super::Registry;
use crate::graph::outlet::{Grounds, Outlet};

const IDLE: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A slow subscriber's window closes again within this.
const WINDOW_CYCLE: Duration = Duration::from_secs(2);

/// Ordered from the quietest to the busiest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Closed,
    IdleSince(Time),
    Backlogged,
    /// Its subscriber holds the publisher back.
    Throttled,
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
    /// When a subscriber last held the node's messages back.
    throttled: Time,
    /// Open once the backlog has outlasted the usual wait.
    gap: Option<GapId>,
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
            throttled: Time::MIN,
            gap: None,
            may_have_unseen_links: false,
        }
    }

    /// For a backlogged link, only when to look again.
    fn due(&mut self, activity: Activity, now: Time) -> Time {
        if activity == Activity::Throttled {
            self.throttled = now;
        }
        let due = match activity {
            Activity::Closed if !self.may_have_unseen_links => self.since,
            Activity::Closed => self.since + IDLE,
            Activity::IdleSince(last) => last.max(self.since) + IDLE,
            Activity::Backlogged | Activity::Throttled => now + IDLE,
        };
        due.min((self.since + LONGEST_WAIT).max(self.throttled + WINDOW_CYCLE))
    }

    /// A node that never stops sending to a slow subscriber looks the same as a long backlog.
    fn doubt_if_long(&mut self, outlet: &mut Outlet<'_>) {
        if self.gap.is_none() && outlet.now >= self.since + LONGEST_WAIT {
            let kind = match self.leaving {
                Leaving::Topic(_) => EventKind::Unpublish,
                Leaving::Graph(_) => EventKind::Unregister,
            };
            let reason = format!(
                "{} has unregistered, but a slow subscriber still takes its messages, which may be old or new",
                self.node
            );
            self.gap = Some(outlet.open_gap(Scope::Kind(kind), reason));
        }
    }

    fn close_gap(&self, outlet: &mut Outlet<'_>) {
        self.gap.inspect(|&gap| outlet.close_gap(gap, true));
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
        let is_over = |wait: &mut Wait| {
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
        (self.waits.iter_mut()).for_each(|wait| wait.doubt_if_long(outlet));
        next
    }

    pub fn release_all(&mut self, outlet: &mut Outlet<'_>) {
        self.release(|_| true, outlet);
    }

    pub(super) fn release_waits_of(&mut self, node: &Name, outlet: &mut Outlet<'_>) {
        self.release(|wait| wait.node == *node, outlet);
    }

    /// Whether there was such a wait.
    pub(super) fn cancel_wait(
        &mut self,
        node: &Name,
        leaving: &Leaving,
        outlet: &mut Outlet<'_>,
    ) -> bool {
        let found = self
            .waits
            .iter()
            .position(|w| w.node == *node && w.leaving == *leaving);
        let wait = found.map(|position| self.waits.remove(position));
        wait.inspect(|it| it.close_gap(outlet)).is_some()
    }

    pub(super) fn cancel_all_waits(&mut self, outlet: &mut Outlet<'_>) {
        self.waits.drain(..).for_each(|it| it.close_gap(outlet));
    }

    /// The publications whose `unpublish` has yet to be given.
    pub(super) fn draining(&self) -> impl Iterator<Item = (&Name, &Name, &Arc<Actor>)> {
        self.waits.iter().filter_map(|wait| match &wait.leaving {
            Leaving::Topic(topic) => Some((&wait.node, topic, &wait.actor)),
            Leaving::Graph(_) => None,
        })
    }

    fn release(&mut self, mut is_over: impl FnMut(&mut Wait) -> bool, outlet: &mut Outlet<'_>) {
        for wait in self.waits.extract_if(.., |wait| is_over(wait)) {
            wait.close_gap(outlet);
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
