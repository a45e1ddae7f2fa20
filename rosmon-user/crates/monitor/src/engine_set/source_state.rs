//! What the source has said that still holds, and that is no event.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Gap, GapId, MAX_LISTED, Name, NameKind, Observation};

#[derive(Default)]
pub struct SourceState {
    pub gaps: BTreeMap<GapId, Gap>,
    pub clock_offset: i64,
    pub simulates_time: bool,
    pub listed: BTreeSet<(NameKind, Name)>,
}

impl SourceState {
    pub fn follow(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::GapOpened(_, gap) => drop(self.gaps.insert(gap.id, gap.clone())),
            Observation::GapClosed { id, .. } => drop(self.gaps.remove(&id)),
            Observation::ClockOffset(nanos) => self.clock_offset = nanos,
            Observation::SimulatedTime(is_on) => self.simulates_time = is_on,
            Observation::Listed(kind, name) if self.listed.len() < MAX_LISTED => {
                self.listed.insert((kind, name.clone()));
            }
            _ => {}
        }
    }
}
