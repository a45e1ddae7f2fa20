//! What a source has reported, apart from events, that is still true.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Gap, GapId, Graphs, MAX_LISTED, Name, NameKind, Observation, Scope};

#[derive(Default)]
pub struct SourceState {
    /// Those that are open.
    pub gaps: BTreeMap<GapId, Gap>,
    pub clock_offset: i64,
    pub simulates_time: bool,
    pub graphs: Graphs,
    pub listed: BTreeSet<(NameKind, Name)>,
    pub is_live: bool,
    pub is_ready: bool,
    pub has_master_ended: bool,
}

impl SourceState {
    /// Returns the gap that the observation closes.
    #[inline]
    pub fn follow(&mut self, observation: Observation<'_>) -> Option<Gap> {
        match observation {
            Observation::GapOpened(_, gap) => drop(self.gaps.insert(gap.id, gap.clone())),
            Observation::GapClosed { id, .. } => return self.gaps.remove(&id),
            Observation::ClockOffset(nanos) => self.clock_offset = nanos,
            Observation::SimulatedTime(is_on) => self.simulates_time = is_on,
            Observation::Graphs(graphs) => self.graphs = graphs,
            Observation::Listed(kind, name) if self.listed.len() < MAX_LISTED => {
                self.listed.insert((kind, name.clone()));
            }
            Observation::MasterEnded(has_ended) => self.has_master_ended = has_ended,
            Observation::Attaching => self.is_live = true,
            Observation::Ready(_) => self.is_ready = true,
            _ => {}
        }
        None
    }
}

/// Whether a gap hides more than one topic or service.
pub fn is_general(gap: &Gap) -> bool {
    matches!(gap.scope, Scope::Everything | Scope::Calls | Scope::Kind(_))
}

/// A gap's reason, less the names with which it begins.
pub fn cause(gap: &Gap) -> &str {
    let is_named = matches!(
        gap.scope,
        Scope::Publisher { .. } | Scope::Subscriber { .. }
    );
    let parts = gap.reason.split_once(": ").filter(|_| is_named);
    parts.map_or(&gap.reason, |(_, cause)| cause)
}
