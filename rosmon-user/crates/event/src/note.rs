//! The `coverage` notes in JSON Lines: what the events beside them leave out.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::{Demand, EventKind, Glob, Graphs, StoredScope, Time};

/// The `type` of a line that holds notes and no event.
pub const OWN_LINE_TYPE: &str = "coverage";

/// All but the first stand for the observation of the same name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note<'a> {
    /// It opens the output of one run.
    Printed(Printed),
    GapOpened {
        time: NoteTime,
        id: u64,
        scope: StoredScope<'a>,
        reason: Cow<'a, str>,
        quiet: bool,
    },
    GapClosed {
        time: NoteTime,
        id: u64,
        missed: bool,
    },
    JoinedLate(NoteTime),
    Attaching {},
    Ready(NoteTime),
    SimulatedTime(bool),
    Graphs(Graphs),
    ClockOffset(i64),
}

/// What `rosmon events` was asked to print.
#[derive(Serialize, Deserialize)]
pub struct Printed {
    pub types: Vec<EventKind>,
    /// The globs of the topics whose traffic is printed.
    pub topics: Vec<String>,
    /// The globs of the parameters whose values are printed.
    pub params: Vec<String>,
}

impl Printed {
    pub fn of(demand: &Demand) -> Self {
        let is_printed = |kind: &EventKind| demand.events.iter().any(|(own, _)| own == kind);
        let mut topics: Vec<_> = demand.globs(EventKind::Send).map(Glob::pattern).collect();
        topics.sort();
        topics.dedup();
        let params = demand.globs_with_message(EventKind::SetParam);
        Self {
            types: EventKind::ALL.into_iter().filter(is_printed).collect(),
            topics,
            params: params.map(Glob::pattern).collect(),
        }
    }
}

/// In seconds, digit for digit, as a line's own `time` is.
#[derive(Clone, Copy)]
pub struct NoteTime(pub Time);

impl Serialize for NoteTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digits = RawValue::from_string(self.0.to_string()).map_err(ser::Error::custom)?;
        digits.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for NoteTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = <&RawValue>::deserialize(deserializer)?;
        digits.get().parse().map(Self).map_err(de::Error::custom)
    }
}
