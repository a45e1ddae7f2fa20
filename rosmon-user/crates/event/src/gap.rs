//! Spans of time in which something could not be seen.

use serde::{Deserialize, Serialize};

use super::{EventKind, Glob, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GapId(pub u64);

/// Whoever opens gaps. Several may share a stream of observations, so each has its own range of ids.
#[derive(Clone, Copy, Debug, Default)]
pub enum Issuer {
    /// A protocol's decoder, or the reader of a bag or of JSON Lines.
    #[default]
    Source,
    /// The recorder, for what it leaves out of a recording.
    Recorder,
    /// The playback of a recording, for parts that are missing.
    Playback,
    /// The same, for what the recorded run did not watch.
    Unrecorded,
    /// The replay of a packet capture, for what only its user knows.
    PacketFile,
    Console,
    /// The engine, for a clock that stalls or jumps.
    Clock,
    /// A recording's checkpoint, for a graph that is too large to store whole.
    Checkpoint,
    /// The decoder of ROS 2, which may run beside that of ROS 1.
    Ros2,
}

/// The one source of new gap ids. They are the same in each run, and small enough for any JSON reader.
#[derive(Debug, Default)]
pub struct GapIds {
    last: u64,
}

impl GapIds {
    pub fn new(issuer: Issuer) -> Self {
        let last = (issuer as u64) << 48;
        Self { last }
    }

    /// Greater than each earlier one.
    pub fn issue(&mut self) -> GapId {
        self.last += 1;
        GapId(self.last)
    }
}

#[derive(Clone, Debug)]
pub struct Gap {
    pub id: GapId,
    pub scope: Scope,
    /// A sentence for the user. It may quote the wire.
    pub reason: String,
    /// Too short so far to be reported. A silence during it does not count, but a property goes
    /// blind only if a verdict depends on it. If it lasts, a gap that is not quiet follows.
    pub is_quiet: bool,
}

/// Which events a gap may hide.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
    Everything,
    /// Every event that is learned from calls to the master.
    Calls,
    /// Every event of one kind.
    Kind(EventKind),
    /// The calls and replies of one service.
    Service(Name),
    /// Any node's `send` on a topic.
    Topic(Name),
    /// The same before the topic's first message, when there is no value to forget.
    Prelude(Name),
    /// The messages that are asked for by this very pattern, which the recording does not cover.
    Unrecorded(Glob),
    /// Not a topic's or a service's messages, but which node sent each.
    Sender(Name),
    /// One publisher's `send` on a topic, and any node's `receive` on it.
    Publisher {
        node: Name,
        topic: Name,
    },
    /// One subscriber's `receive` on a topic.
    Subscriber {
        node: Name,
        topic: Name,
    },
    /// Not the events, but when they happened. Only what depends on time is touched.
    Time,
    /// Not the messages, but which program sent each, from which address.
    Actors,
    /// Not a topic's messages, but what their fields hold, as in a value latched before the attach.
    Fields(Name),
    /// The calls to one node's API, for the rules that name that node.
    Callee(Name),
}
