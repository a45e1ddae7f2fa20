//! The events, gaps and values that every source gives and every consumer takes.
#![forbid(unsafe_code)]

mod caller;
mod calm;
mod column;
mod content;
mod demand;
mod detail;
pub mod float32;
mod gap;
mod glob;
mod graphs;
mod housekeeping;
mod kind;
mod message;
mod name;
mod note;
mod printable;
mod rows;
mod stored_scope;
mod time;
mod transport;
mod value;
mod visibility;

pub use caller::{Caller, Pid};
pub use calm::{Band, Calm};
pub use column::{Column, MAX_ELEMENTS, PastTheEnd, TooLong};
pub use content::Content;
pub use demand::{
    Demand, DemandChange, FieldId, FieldPath, PathStep, TopicDemand, TopicSet, WantedField,
};
pub use detail::{Actor, Details, Key, Process, UNKNOWN, or_unknown};
pub use gap::{Gap, GapId, GapIds, Issuer, Scope};
pub use glob::Glob;
pub use graphs::Graphs;
pub use housekeeping::{CLOCK_TOPIC, Housekeeping, LOG_TOPIC};
pub use kind::{EventKind, NameKind, Subject, Usage};
pub use message::{Encoded, Message};
pub use name::{NAMELESS, Name, NameMap, NameSet};
pub use note::{Note, NoteTime, OWN_LINE_TYPE, Printed};
pub use printable::printable;
pub use rows::{Backoff, Cell, MAX_ROWS, Rows, Table};
pub use stored_scope::StoredScope;
pub use time::{Time, TimeError};
pub use transport::Transport;
pub use value::{Value, is_absent_field, spell_non_finite};
pub use visibility::Visibility;

/// How many `Observation::Listed` names are kept for properties and files that start later.
pub const MAX_LISTED: usize = 100_000;

/// One input to the engine. Times never decrease along a stream of them.
#[derive(Clone, Copy)]
pub enum Observation<'a> {
    Event(Event<'a>),
    /// Everything up to this time has been observed.
    Tick(Time),
    /// The graph ran before the attach, so earlier messages are unknown. Comes
    /// first, if at all, and blinds nothing until a verdict hangs on it.
    JoinedLate(Time),
    /// From now on, events in the gap's scope may pass unseen.
    GapOpened(Time, &'a Gap),
    GapClosed {
        time: Time,
        id: GapId,
        /// The gap hid something that could reach a node, so the run can no
        /// longer end as `ok` for the properties that it touched.
        missed: bool,
    },
    /// The name exists, though no event may ever tell of it, as for a parameter that nobody touches.
    Listed(NameKind, &'a Name),
    /// Live only: comes first. Until `Ready`, messages may go by unclaimed.
    Attaching,
    /// Live only: whether the graph now takes its time from /clock.
    SimulatedTime(bool),
    /// Which graphs have been found, if not just the default.
    Graphs(Graphs),
    /// Live only: whether the ROS 1 master has ended. That hides nothing, so no verdict hangs on it.
    MasterEnded(bool),
    /// Live only: attached, and the snapshot merged.
    Ready(Time),
    /// Live only: the wall clock was stepped. Times go on steadily; from here
    /// on, Unix time is ahead of them by this many nanoseconds.
    ClockOffset(i64),
    /// Live only: for the newcomers of the last `DemandChange` alone. These observations run from
    /// `Attaching` to `Ready`, and say all that an attach would.
    ForNewcomers(&'a Observation<'a>),
}

/// Whatever consumes a source: the checker, or the printer of `rosmon events`.
pub trait Observer {
    fn observe(&mut self, observation: Observation<'_>);

    /// Takes as many of the first rows as it can in bulk, with just the effect that observing them
    /// would have, and says how many. It stops before any that would bring news.
    fn skim(&mut self, _rows: Rows<'_>) -> usize {
        0
    }

    /// The source is about to read its input, which may block.
    fn await_input(&mut self) {}
}

impl<O: Observer + ?Sized> Observer for &mut O {
    #[inline]
    fn observe(&mut self, observation: Observation<'_>) {
        (**self).observe(observation);
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        (**self).skim(rows)
    }

    fn await_input(&mut self) {
        (**self).await_input();
    }
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub time: Time,
    pub kind: EventKind,
    /// Absent for a message that stands alone in a file.
    pub node: Option<&'a Name>,
    /// A topic, a service or a parameter, for the kinds that have a subject.
    pub topic: Option<&'a Name>,
    pub origin: Origin,
    /// Why, for `unregister`.
    pub reason: Option<Departure>,
    /// A `send` by the name's earlier owner, whose links are still draining. It
    /// counts for the topic and its variables, but not for the node.
    pub superseded: bool,
    /// For the kinds that have one, where it is wanted.
    pub message: Option<&'a dyn Message>,
    pub details: Details<'a>,
    /// Absent where the input knows nothing of addresses and processes.
    pub actor: Option<&'a Actor>,
}

impl<'a> Event<'a> {
    pub fn new(time: Time, kind: EventKind, node: &'a Name, topic: Option<&'a Name>) -> Self {
        Self {
            time,
            kind,
            node: Some(node),
            topic,
            origin: Origin::Seen,
            reason: None,
            superseded: false,
            message: None,
            details: &[],
            actor: None,
        }
    }

    /// A message with the key `sender` may be another node's than the one that it names.
    pub fn has_sure_sender(&self) -> bool {
        self.node.is_some() && (!self.kind.may_lack_sender() || self.detail(Key::Sender).is_none())
    }

    pub fn detail(&self, key: Key) -> Option<Value<'a>> {
        self.details
            .iter()
            .find(|(own, _)| *own == key)
            .map(|(_, value)| *value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Seen as it happened.
    Seen,
    /// Learned from a snapshot: `"initial": true`.
    Initial,
    /// A repeat of an earlier event, sent after a gap because it is still true.
    /// It restores a property's state, but is not counted, checked or printed.
    Recap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    Shutdown,
    /// It exited without unregistering.
    Crashed,
    Replaced,
}

impl Departure {
    pub const ALL: [Self; 3] = [Self::Shutdown, Self::Crashed, Self::Replaced];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shutdown => "shutdown",
            Self::Crashed => "crashed",
            Self::Replaced => "replaced",
        }
    }
}
