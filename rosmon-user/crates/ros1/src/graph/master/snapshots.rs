//! When the master is asked for a snapshot, and the gaps that stay open until it has given one.

use std::time::Duration;

use rosmon_event::{GapId, NameSet, Time};

use crate::api::{Endpoint, MasterCall};
use crate::graph::emitter::Emitter;
use crate::graph::registry::recent::RecentChanges;
use crate::graph::requests::{Request, SnapshotPlan};

/// How often a master is asked while calls to it can't tell all: it is on another host, or gone.
const POLL_PERIOD: Duration = Duration::from_secs(2);
/// Between two polls, however many publishers come.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Snapshots {
    has_report: bool,
    pub(super) next_poll: Time,
    last_report: Time,
    /// The running one may be too old for what is to be learnt.
    is_poll_wanted: bool,
    /// The APIs at which the next poll takes a second look.
    pub(super) doubted: NameSet<String>,
    /// `Some` while a snapshot is being taken.
    changes: Option<RecentChanges>,
    /// The latest one was a poll.
    pub(super) is_poll: bool,
    /// More was missed since it was asked for.
    pub(super) is_outdated: bool,
    /// It is of a master that rosmon has left since.
    pub(super) is_of_other_master: bool,
    /// Open until a snapshot has made up for missed calls.
    pub(super) missed_calls: Option<GapId>,
    pub(super) unreachable: Option<GapId>,
}

impl Snapshots {
    /// The master has been asked once, whatever came of it.
    pub fn has_report(&self) -> bool {
        self.has_report
    }

    pub fn is_running(&self) -> bool {
        self.changes.is_some()
    }

    pub fn note_call(&mut self, call: &MasterCall) {
        if let Some(changes) = &mut self.changes {
            changes.note(call);
        }
    }

    /// Only a master on another host knows whether a node that has gone unregistered first.
    pub fn ask_about(&mut self, api: &str) {
        self.doubted.insert(api.to_owned());
        self.next_poll = Time::default();
    }

    pub(super) fn poll_soon(&mut self) {
        self.is_poll_wanted = self.is_running();
        self.next_poll = self.next_poll.min(self.last_report + SHORTEST_PAUSE);
    }

    /// A poll lists the nodes that are `known`, and need no second look.
    pub(super) fn start(
        &mut self,
        endpoint: Endpoint,
        known: Option<NameSet<String>>,
        was_forwarded: bool,
        emitter: &mut Emitter<'_>,
    ) {
        // Without this host's processes there is only a file, and nobody to ask.
        if emitter.visibility.processes {
            (self.changes, self.is_poll) = (Some(RecentChanges::default()), known.is_some());
            emitter.request(Request::Snapshot(SnapshotPlan {
                endpoint,
                known_apis: known.unwrap_or_default(),
                was_forwarded,
            }));
        }
    }

    /// Returns what calls have changed since the snapshot was asked for.
    pub(super) fn end(&mut self, now: Time) -> RecentChanges {
        (self.has_report, self.last_report, self.next_poll) = (true, now, now + POLL_PERIOD);
        if std::mem::take(&mut self.is_poll_wanted) {
            self.next_poll = now + SHORTEST_PAUSE;
        }
        self.changes.take().unwrap_or_default()
    }
}
