//! What all properties share: the time, the variables, the open gaps and the notices.

use rosmon_event::{GapId, GapIds, Issuer, NameMap, Scope, Time};

use crate::notice::Notices;
use crate::seen_names::SeenNames;
use crate::variables::Variables;

#[derive(Default)]
pub struct Shared {
    pub now: Time,
    pub variables: Variables,
    pub notices: Notices,
    /// A live attach is under way, so a silence means nothing yet.
    pub is_attaching: bool,
    pub is_live: bool,
    /// The live graph ran before the attach.
    pub is_attached_late: bool,
    pub has_ended: bool,
    /// Simulated time has not come yet, or has stopped.
    pub lacks_time: bool,
    pub seen_names: SeenNames,
    /// What each open gap hides.
    pub gaps: NameMap<GapId, Scope>,
    /// The reason of the latest gap that hid everything.
    pub total_gap_reason: Option<String>,
}

impl Shared {
    /// Time never goes back this way.
    #[inline]
    pub fn set_time(&mut self, now: Time) {
        self.now = self.now.max(now);
        self.variables.set_time(self.now);
    }
}

/// What blinds the properties that read the time, though it hides no event.
#[derive(Clone, Copy)]
pub enum ClockFault {
    Stall,
    Jumps,
}

impl ClockFault {
    /// Each is open at most once at a time, so it always has the same id.
    pub fn gap_id(self) -> GapId {
        let mut ids = GapIds::new(Issuer::Clock);
        let (stall, jumps) = (ids.issue(), ids.issue());
        match self {
            Self::Stall => stall,
            Self::Jumps => jumps,
        }
    }
}
