//! Steps and obligations that hung on an unknown. Once the start-up is over, one is enough to rule out `ok`.

use std::time::Duration;

use rosmon_event::{Event, Scope, Time};
use serde::{Deserialize, Serialize};

use super::{RunningProperty, Shared};
use crate::belief::Cause;
use crate::reasons;

/// Topics begin in any order, so this long a property may wait for what it reads.
const START_UP: Duration = Duration::from_secs(30);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StartUp {
    /// To a graph that was running already.
    pub attached: Option<Time>,
    pub first_step: Option<Time>,
    /// It has judged a step, or taken a message out of order. A gap is then no wait for first values.
    pub is_under_way: bool,
}

impl StartUp {
    /// The clock has jumped, and windows fill afresh.
    pub fn rewind(&mut self, now: Time) {
        self.attached = self.attached.map(|_| now);
        self.first_step = self.first_step.map(|_| now);
    }

    fn excuses(&self, cause: Cause, now: Time, is_live: bool) -> bool {
        let began = match cause {
            Cause::BeforeAttach => self.attached,
            // A bag begins with a gap, while its recorder connects.
            Cause::Gap if is_live && self.is_under_way => None,
            _ => self.first_step,
        };
        cause.is_warm_up() || began.is_some_and(|it| now <= it + START_UP)
    }
}

impl RunningProperty {
    /// The verdict on an event or a deadline has just hung on `cause`.
    pub(super) fn note_unjudged(
        &mut self,
        cause: Cause,
        event: Option<&Event<'_>>,
        now: Time,
        shared: &mut Shared,
    ) {
        let own = event
            .and_then(|it| it.topic)
            .filter(|_| !shared.is_attaching);
        let hides_it =
            |scope: &Scope| matches!(scope, Scope::Publisher { topic, .. } if Some(topic) == own);
        self.coverage.state.start_up.is_under_way |= shared.gaps.values().any(hides_it);
        let is_attach = shared.is_attaching && cause == Cause::Gap;
        if !is_attach
            && !self
                .coverage
                .state
                .start_up
                .excuses(cause, now, shared.is_live)
        {
            self.end_warm_up(shared);
            self.sight.spoil_by_present_doubt();
        }
    }

    /// The input has ended, so `pending` would be the last word on such an obligation.
    pub(super) fn hang_doubtful_obligations(&mut self, shared: &mut Shared) {
        let judged = (self.instances.ids()).filter(|&id| self.instances.gives_verdicts(id));
        let doubts = judged.filter_map(|id| self.instances[id].monitor.doubt_of_obligation());
        let Some(cause) = doubts.max().filter(|_| self.sight.why_not_ok().is_none()) else {
            return;
        };
        let why = reasons::explain(
            cause,
            &self.tests,
            &shared.variables,
            self.sight.latest_gap(),
        );
        let reason = format!("an open obligation rests on a step that could not be judged: {why}");
        if let Some(reason) = self.sight.hung(shared.now, cause, Some(reason)) {
            self.report_blind(shared.now, reason, &mut shared.notices);
        }
    }
}
