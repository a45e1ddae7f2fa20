//! `unpublish` and `unregister` wait for the links concerned to drain, because a
//! node that exits cleanly goes on sending its backlog.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{
    Actor, Departure, Event, EventKind, GapId, Name, Observation, Origin, Scope, Time,
};

use crate::graph::emitter::{Emitter, Provenance};

const IDLE: Duration = Duration::from_millis(200);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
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

pub struct PendingDeparture {
    pub node: Name,
    pub leaving: Leaving,
    pub origin: Origin,
    pub actor: Arc<Actor>,
    since: Time,
    /// When a subscriber last held the node's messages back.
    throttled: Time,
    /// Open once the backlog has outlasted the usual wait.
    gap: Option<GapId>,
    /// An unwatched topic's links are not followed, and count as idle from the call on.
    pub may_have_unseen_links: bool,
}

impl PendingDeparture {
    pub fn new(node: &Name, leaving: Leaving, provenance: Provenance<'_>, since: Time) -> Self {
        Self {
            node: node.clone(),
            leaving,
            origin: provenance.origin,
            actor: provenance.actor.clone(),
            since,
            throttled: Time::MIN,
            gap: None,
            may_have_unseen_links: false,
        }
    }

    /// For a backlogged link, only when to look again.
    pub fn due(&mut self, activity: Activity, now: Time) -> Time {
        if activity == Activity::Throttled {
            self.throttled = now;
        }
        let due = match activity {
            Activity::Closed if !self.may_have_unseen_links => self.since,
            Activity::Closed => self.since + IDLE,
            Activity::IdleSince(last) => last.max(self.since) + IDLE,
            Activity::Backlogged | Activity::Throttled => now + IDLE,
        };
        due.min((self.since + DRAIN_TIMEOUT).max(self.throttled + WINDOW_CYCLE))
    }

    /// A node that never stops sending to a slow subscriber looks the same as a long backlog.
    pub fn doubt_if_long(&mut self, emitter: &mut Emitter<'_>) {
        if self.gap.is_none() && emitter.now >= self.since + DRAIN_TIMEOUT {
            let kind = match self.leaving {
                Leaving::Topic(_) => EventKind::Unpublish,
                Leaving::Graph(_) => EventKind::Unregister,
            };
            let reason = format!(
                "{} has unregistered, but a slow subscriber still takes its messages, which may be old or new",
                self.node
            );
            self.gap = Some(emitter.open_gap(Scope::Kind(kind), reason));
        }
    }

    pub fn close_gap(&self, emitter: &mut Emitter<'_>) {
        self.gap.inspect(|&gap| emitter.close_gap(gap, true));
    }
}

pub fn emit(node: &Name, reason: Departure, provenance: Provenance<'_>, emitter: &mut Emitter<'_>) {
    let event = Event::new(emitter.now, EventKind::Unregister, node, None);
    emitter.observe(Observation::Event(Event {
        origin: provenance.origin,
        actor: Some(provenance.actor),
        reason: Some(reason),
        ..event
    }));
}
