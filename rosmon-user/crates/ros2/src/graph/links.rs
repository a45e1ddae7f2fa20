//! A writer and a reader that match: what carries their samples, and their `connect` events.

use rosmon_event::{Actor, Event, EventKind, Key, Name, Origin, Transport, Value};

use super::emitter::{Emitter, text};
use super::numbers::NumberSet;
use super::participants::{Participant, Participants};
use crate::rtps::announcements::{Locators, Qos};
use crate::rtps::{Guid, Vendor};
use crate::transports;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Udp,
    SharedMemory,
    OtherTransport,
    BetweenOtherHosts,
    InsideProcess,
}

pub struct Link {
    pub reader: Guid,
    pub route: Route,
    /// The reader's participant has been silent for so long that the writer drops it.
    pub has_lapsed: bool,
    /// Its `connect` has been given.
    pub is_announced: bool,
    pub received: NumberSet,
}

/// A link's end: its participant, and where it receives.
pub type End<'a> = (&'a Participant, &'a Locators);

impl Route {
    pub fn between((from, own): End<'_>, (to, locators): End<'_>, all: &Participants) -> Self {
        let (one, other) = (from.data.prefix, to.data.prefix);
        // Fast DDS starts each prefix with 4 bytes for the host, and 4 for the process.
        let are_fast_dds = from.vendor == Vendor::FAST_DDS && to.vendor == Vendor::FAST_DDS;
        let is_same_host = match are_fast_dds {
            true => one.0[..4] == other.0[..4],
            false => from.vendor == to.vendor && from.address == to.address,
        };
        if one == other
            || (are_fast_dds && one.0[..8] == other.0[..8])
            || (from.vendor == to.vendor && from.pid().is_some() && from.pid() == to.pid())
        {
            Self::InsideProcess
        } else if is_same_host && own.has_shared_memory && locators.has_shared_memory {
            Self::SharedMemory
        } else if locators.udp.is_empty() || (own.has_other && locators.has_other) {
            Self::OtherTransport
        } else if from.is_local || to.is_local || all.are_overheard(one, other) {
            Self::Udp
        } else {
            Self::BetweenOtherHosts
        }
    }

    fn transport(self) -> Transport {
        match self {
            Self::Udp | Self::BetweenOtherHosts => transports::UDP,
            Self::SharedMemory => transports::SHARED_MEMORY,
            Self::InsideProcess => transports::INTRAPROCESS,
            Self::OtherTransport => transports::OTHER,
        }
    }

    /// Where its samples go unseen, and what to do about it.
    pub fn hiding_place(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::Udp => return None,
            Self::SharedMemory => (
                "in shared memory",
                "start its nodes with FASTDDS_BUILTIN_TRANSPORTS=UDPv4, and without ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST",
            ),
            Self::OtherTransport => (
                "on a transport other than UDP over IPv4",
                "set its nodes' DDS to UDPv4",
            ),
            Self::BetweenOtherHosts => ("between two other hosts", "run rosmon on one of them"),
            Self::InsideProcess => ("inside one process", "subscribe to it from another process"),
        })
    }
}

/// What a link's events say.
pub struct LinkNews<'a> {
    pub publisher: &'a Name,
    pub topic: &'a Name,
    pub subscriber: (&'a Name, &'a Actor),
    pub route: Route,
    /// The subscriber's, by which the link works.
    pub qos: &'a Qos,
    pub is_probed: bool,
    pub is_defined: Option<bool>,
}

impl LinkNews<'_> {
    pub fn emit(&self, kind: EventKind, origin: Origin, emitter: &mut Emitter<'_>) {
        let mut kinds = [EventKind::Connect, EventKind::Disconnect].into_iter();
        if !kinds.any(|kind| emitter.demand.of(kind, self.topic).is_some()) {
            return;
        }
        let qos = self.qos.to_string();
        let mut details = vec![
            (Key::Publisher, text(self.publisher.as_str())),
            (Key::Transport, text(self.route.transport().name())),
        ];
        if kind == EventKind::Connect {
            // A reader can't receive without having announced itself.
            details.extend([
                (Key::Subscribed, Value::Bool(true)),
                (Key::Monitor, Value::Bool(false)),
                (Key::Qos, text(&qos)),
            ]);
            let hiding_place = self.route.hiding_place().filter(|_| !self.is_probed);
            details.extend(hiding_place.map(|(place, _)| (Key::Hidden, text(place))));
            details.extend(self.is_defined.map(|it| (Key::Defined, Value::Bool(it))));
        }
        emitter.emit(Event {
            details: &details,
            ..emitter.event(kind, self.subscriber, Some(self.topic), origin)
        });
    }
}
