//! The spells in which a property is blind, and which of their reasons have been reported.

use std::time::Duration;

use rosmon_event::{Gap, GapId, Time};
use serde::{Deserialize, Serialize};

use crate::index_limits::IndexLimits;
use crate::truth::Cause;

/// A cause that keeps coming back is one spell until it has stayed away this long.
const RELAPSE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
struct KnownCause {
    cause: Cause,
    reason: String,
    /// The spell in which it was last reported.
    spell: u64,
    relapsed: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BlindSpells {
    gaps: Vec<(GapId, String)>,
    latest_gap: String,
    /// Every cause that a verdict has been unknown for.
    causes: Vec<KnownCause>,
    /// The one that the last step's verdict was unknown for.
    current: Option<usize>,
    /// Why the run can no longer end as `ok`.
    not_ok_because: Option<String>,
    /// While the user takes it for blind, the earliest time to say otherwise.
    reported_until: Option<Time>,
    pub count: u64,
    /// The reason reported last.
    pub latest_reason: Option<String>,
}

impl BlindSpells {
    /// With its count started over: only a blindness that still bears on the status is a spell.
    pub fn carried_over(&self) -> Self {
        let mut spells = self.clone();
        let is_reported_blind = self.reported_until.is_some();
        for known in &mut spells.causes {
            known.spell = u64::from(is_reported_blind && known.spell == self.count);
        }
        spells.count = u64::from(is_reported_blind || self.not_ok_because.is_some());
        spells.latest_reason.take_if(|_| !is_reported_blind);
        spells
    }

    /// As `carried_over` leaves it.
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        self.count <= 1
            && self.current.is_none_or(|it| it < self.causes.len())
            && self.causes.iter().all(|it| index_limits.has(it.cause))
    }

    pub fn is_in_gap(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn has_gap(&self, id: GapId) -> bool {
        self.gaps.iter().any(|(open, _)| *open == id)
    }

    pub fn is_reported_blind(&self) -> bool {
        self.reported_until.is_some()
    }

    pub fn latest_gap(&self) -> &str {
        &self.latest_gap
    }

    fn extend_spell(&mut self, until: Time) {
        self.count += u64::from(self.reported_until.is_none());
        self.reported_until = self.reported_until.max(Some(until));
    }

    /// Returns whether its reason is to be reported.
    pub fn open_gap(&mut self, time: Time, gap: &Gap) -> bool {
        self.latest_gap.clone_from(&gap.reason);
        if gap.is_quiet {
            return false;
        }
        let is_news = self.gaps.iter().all(|(_, reason)| *reason != gap.reason);
        self.gaps.push((gap.id, gap.reason.clone()));
        self.latest_reason = Some(gap.reason.clone());
        self.extend_spell(time);
        is_news
    }

    /// `steps_on` is false for a property whose last verdict was final.
    pub fn close_gap(&mut self, time: Time, id: GapId, missed: bool, steps_on: bool) {
        let Some(position) = self.gaps.iter().position(|(open, _)| *open == id) else {
            return;
        };
        let (_, reason) = self.gaps.remove(position);
        if missed {
            self.not_ok_because.get_or_insert(reason);
        }
        self.current
            .take_if(|known| steps_on && self.causes[*known].cause == Cause::Gap);
        self.extend_spell(time);
    }

    /// Whether `note_unknown` needs this cause's reason.
    pub fn needs_reason(&self, cause: Cause) -> bool {
        let is_reported = |known: &KnownCause| known.cause == cause && known.spell == self.count;
        self.reported_until.is_none() || !self.causes.iter().any(is_reported)
    }

    /// A verdict was unknown for `cause`. Returns the reason if it is to be reported.
    pub fn note_unknown(
        &mut self,
        time: Time,
        cause: Cause,
        reason: Option<String>,
    ) -> Option<String> {
        self.extend_spell(time);
        let position = self.causes.iter().position(|known| known.cause == cause);
        let index = position.unwrap_or_else(|| {
            self.causes.push(KnownCause {
                cause,
                reason: String::new(),
                spell: self.count,
                relapsed: false,
            });
            self.causes.len() - 1
        });
        self.current = Some(index);
        let is_reported_by_gap = cause == Cause::Gap && self.is_in_gap();
        let known = &mut self.causes[index];
        known.relapsed |= known.spell != self.count && cause != Cause::Gap;
        // It is bound to come back while the load lasts.
        known.relapsed |= cause == Cause::OverBudget;
        known.spell = self.count;
        if known.relapsed {
            self.reported_until = Some(time + RELAPSE_WINDOW);
        }
        let reason = reason?;
        known.reason.clone_from(&reason);
        (!is_reported_by_gap).then(|| self.latest_reason.insert(reason).clone())
    }

    /// The cause of the last unknown verdict rules out `ok` for good.
    pub fn rule_out_ok(&mut self) {
        if let Some(known) = self.current {
            self.not_ok_because
                .get_or_insert_with(|| self.causes[known].reason.clone());
        }
    }

    pub fn note_judged(&mut self, time: Time) {
        if self.current.take().is_some() {
            self.extend_spell(time);
        }
    }

    /// The last verdict was not unknown.
    pub fn is_judging(&self) -> bool {
        self.current.is_none()
    }

    /// When to say that it sees again, unless something happens first.
    pub fn end(&self) -> Option<Time> {
        self.reported_until
            .filter(|_| self.current.is_none() && !self.is_in_gap())
    }

    /// The clock has jumped.
    pub fn rewind(&mut self, now: Time) {
        self.reported_until = self.reported_until.map(|_| now);
    }

    pub fn end_spell(&mut self) {
        self.reported_until = None;
    }

    /// Why a run that ended now would not be `ok`.
    pub fn why_not_ok(&self) -> Option<&str> {
        let gap = self.gaps.first().map(|(_, reason)| reason);
        let known = self.current.map(|known| &self.causes[known].reason);
        gap.or(known)
            .or(self.not_ok_because.as_ref())
            .map(String::as_str)
    }
}
