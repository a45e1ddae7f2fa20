//! A property's first moments, in which a verdict that waits for a topic's first message is no news.

use std::time::Duration;

use rosmon_event::Time;
use serde::{Deserialize, Serialize};

use super::{RunningProperty, Shared};
use crate::belief::Cause;
use crate::checkpoint::Extent;
use crate::reasons;

/// From the first step. A recorder may take 2 s to connect, and many topics come once a second.
const LENGTH: Duration = Duration::from_secs(3);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WarmUp {
    /// `None` before the first step.
    end: Option<Time>,
    /// What the last step's verdict hung on, and why, while that has not been told.
    untold: Option<(Cause, String)>,
    pub has_told_gap: bool,
}

impl WarmUp {
    pub fn begin(&mut self, time: Time) {
        self.end = Some(time + LENGTH);
    }

    /// A step has been judged.
    #[inline]
    pub fn judged(&mut self) {
        self.untold = None;
    }

    /// Why a run that ended now would not be `ok`.
    pub fn reason(&self) -> Option<&str> {
        self.untold.as_ref().map(|(_, reason)| reason.as_str())
    }

    /// When the reason is to be told, unless a step is judged first.
    pub fn deadline(&self) -> Time {
        self.untold.as_ref().and(self.end).unwrap_or(Time::MAX)
    }

    /// The clock has jumped to `now`.
    pub fn rewind(&mut self, now: Time) {
        self.end = self.end.map(|end| end.min(now + LENGTH));
    }

    pub fn is_sound(&self, extent: Extent) -> bool {
        self.untold.iter().all(|(cause, _)| extent.has(*cause))
    }
}

impl RunningProperty {
    /// Whether a verdict that hangs on `cause` goes untold for now.
    pub(super) fn is_excused(&mut self, time: Time, cause: Cause, shared: &Shared) -> bool {
        let warm_up = &mut self.coverage.state.warm_up;
        let is_of_start = match cause {
            Cause::NoValueYet(_) | Cause::BeforeAttach => true,
            // There have been only quiet gaps, such as the time before a topic's first message.
            Cause::Gap => !warm_up.has_told_gap && !self.sight.is_in_gap(),
            _ => false,
        };
        if !is_of_start || warm_up.end.is_none_or(|end| end <= time) {
            warm_up.untold = None;
            return false;
        }
        if warm_up.untold.as_ref().is_none_or(|(own, _)| *own != cause) {
            let latest_gap = self.sight.latest_gap();
            let reason = reasons::explain(cause, &self.tests, &shared.variables, latest_gap);
            warm_up.untold = Some((cause, reason));
        }
        true
    }

    /// Tells what the verdict still hangs on, if anything.
    pub(super) fn end_warm_up(&mut self, shared: &mut Shared) {
        if let Some((cause, reason)) = self.coverage.state.warm_up.untold.take()
            && let Some(reason) = self.sight.hung(shared.now, cause, Some(reason))
        {
            self.report_blind(shared.now, reason, &mut shared.notices);
        }
    }
}
