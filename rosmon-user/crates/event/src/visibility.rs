//! What a source can show. Whatever it can't, and a rule needs, is a gap.

use super::{Actor, Demand, EventKind, Scope};

/// Why a source without processes is a gap for an exception that names one.
const NO_PROCESSES: &str =
    "a bag has no programs or addresses, so an exception that names one can't be applied";

/// Every source shows `send`s. This says what it shows besides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visibility {
    /// Which node sent each message.
    pub senders: bool,
    /// Links as they open and close, and what each subscriber receives.
    pub links: bool,
    /// Calls to the master, to nodes and to services, and so registrations and parameters.
    pub calls: bool,
    /// The process behind an event, and when a process ends.
    pub processes: bool,
}

impl Visibility {
    /// A live host's.
    pub const ALL: Self = Self {
        senders: true,
        links: true,
        calls: true,
        processes: true,
    };
    /// A packet capture's.
    pub const PACKETS: Self = Self {
        processes: false,
        ..Self::ALL
    };
    /// A recorder's, which subscribes to topics.
    pub const MESSAGES: Self = Self {
        senders: true,
        links: false,
        calls: false,
        processes: false,
    };

    pub fn shows(self, kind: EventKind) -> bool {
        match kind {
            EventKind::Send => true,
            EventKind::Receive | EventKind::Connect | EventKind::Disconnect => self.links,
            _ => self.calls,
        }
    }

    /// The gaps that last as long as the source does. `reason` explains a missing kind of event.
    pub fn gaps(self, demand: &Demand, reason: &str) -> Vec<(Scope, String)> {
        // A demand for sends need not be one for receives.
        let is_wanted = |kind: EventKind| {
            demand.events.iter().any(|(own, _)| *own == kind)
                || demand.globs_with_message(kind).next().is_some()
        };
        let hidden = EventKind::ALL
            .into_iter()
            .filter(|&kind| !self.shows(kind) && is_wanted(kind))
            .map(|kind| (Scope::Kind(kind), reason.to_owned()));
        hidden.chain(self.actor_gap(demand)).collect()
    }

    /// The one of those gaps that stands for missing addresses and processes.
    pub fn actor_gap(self, demand: &Demand) -> Option<(Scope, String)> {
        (demand.reads_actors && !self.processes).then(|| (Scope::Actors, NO_PROCESSES.to_owned()))
    }

    /// What events must carry during that gap. A rule would read a missing actor as empty text.
    pub fn unknown_actor(self, demand: &Demand) -> Option<Actor> {
        (demand.reads_actors && !self.processes).then(Actor::unknown)
    }
}
