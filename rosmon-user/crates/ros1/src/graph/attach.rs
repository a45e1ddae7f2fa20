//! The two times after the attach at which the graph is surveyed afresh: when properties start
//! later, and after the ring has overflowed.

use std::time::Duration;

use rosmon_event::{GapId, Scope, Time};

use super::connections::Connections;
use super::emitter::Emitter;
use super::master::Master;
use super::surveys::Surveys;
use super::topics::feeds::Feeds;
use super::topics::link::Link;

/// Long enough for the packets that the filter trimmed by the old demand to have been read.
const SHORTEST_JOIN: Duration = Duration::from_millis(50);
const BOUNDARY_TIMEOUT: Duration = Duration::from_secs(2);
/// What has not answered by then is a gap.
const JOIN_TIMEOUT: Duration = Duration::from_secs(5);

/// Drops that are closer together than this are one overflow.
const SAME_OVERFLOW: Duration = Duration::from_secs(1);
/// A graph that keeps changing is always being surveyed. By then the first survey has ended.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(15);

/// New properties wait while the graph is surveyed for them. The others go on undisturbed.
#[derive(Default)]
pub struct Joining {
    /// `None` unless the graph is being surveyed for them.
    since: Option<Time>,
    has_snapshot: bool,
    is_surveyed: bool,
    /// They also wait for another protocol's graph.
    pub is_held: bool,
}

impl Joining {
    pub fn begin(&mut self, now: Time) {
        (self.since, self.has_snapshot) = (Some(now), false);
    }

    /// A snapshot leads to a survey, unless the master is gone. Its nodes' links go on all the same.
    pub fn ensure_survey(&mut self, master: &Master, surveys: &mut Surveys, emitter: &Emitter<'_>) {
        if let Some(since) = self.since.filter(|_| !master.snapshots.is_running())
            && !std::mem::replace(&mut self.has_snapshot, true)
            && surveys.is_idle(emitter.now)
            && !surveys.has_ended_since(since)
        {
            surveys.queue.want_all(emitter);
        }
    }

    /// Notes when the new properties can start. `is_asking` while answers are awaited.
    pub fn review(
        &mut self,
        is_asking: bool,
        feeds: &Feeds,
        connections: &Connections,
        emitter: &Emitter<'_>,
    ) {
        let Some(waited) = self.since.map(|since| emitter.now.since(since)) else {
            return;
        };
        let is_unplaced = |link: &Link| {
            link.has_unplaced_bytes() && feeds.is_watched_by_newcomers(&link.state.topic)
        };
        if waited < SHORTEST_JOIN
            || (waited < JOIN_TIMEOUT && is_asking)
            || (waited < BOUNDARY_TIMEOUT && connections.links().any(is_unplaced))
        {
            return;
        }
        (self.since, self.is_surveyed) = (None, true);
    }

    pub fn is_surveyed(&self) -> bool {
        self.is_surveyed
    }

    pub fn end(&mut self, emitter: &mut Emitter<'_>) {
        (self.is_surveyed, emitter.is_joining) = (false, false);
    }

    pub fn next_review(&self, now: Time) -> Time {
        self.since.map_or(Time::MAX, |_| now + SHORTEST_JOIN)
    }
}

/// One gap covers an overflow, from where it may have begun until the graph is known again.
#[derive(Default)]
pub struct Overflow {
    gap: Option<GapId>,
    /// No packet is known to have been dropped since.
    last_drop: Time,
}

impl Overflow {
    pub const REASON: &str = "packets were lost: rosmon fell behind and its ring overflowed";

    /// The ring has dropped packets of any connection, between the last input and `until`.
    pub fn begin(&mut self, until: Time, emitter: &mut Emitter<'_>) {
        let open = || emitter.open_gap(Scope::Everything, Self::REASON.to_owned());
        self.gap.get_or_insert_with(open);
        (self.last_drop, emitter.is_overflowing) = (until, true);
    }

    /// Closes the gap once the links whose handshakes were dropped have been looked for, and says so.
    pub fn try_end(
        &mut self,
        is_asking: bool,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let wait = if is_asking {
            RECOVERY_TIMEOUT
        } else {
            SAME_OVERFLOW
        };
        let Some(gap) = self.gap.take_if(|_| emitter.now >= self.last_drop + wait) else {
            return false;
        };
        emitter.is_overflowing = false;
        for link in connections.links_mut() {
            link.state.open_deferred_gap(emitter);
        }
        emitter.close_gap(gap, true);
        true
    }

    /// After that, each answer and each sweep brings another look.
    pub fn next_review(&self, now: Time) -> Time {
        let earliest = self.gap.map(|_| self.last_drop + SAME_OVERFLOW);
        earliest.filter(|it| *it > now).unwrap_or(Time::MAX)
    }
}
