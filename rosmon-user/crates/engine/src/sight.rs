//! Whether a property can see, and what the user has been told about that.

use std::time::Duration;

use rosmon_event::{Gap, GapId, Time};
use serde::{Deserialize, Serialize};

use super::belief::Cause;
use super::checkpoint::Extent;

/// A cause that keeps coming back is one spell until it has stayed away this long.
const RELAPSE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
struct Doubt {
    cause: Cause,
    reason: String,
    /// The spell in which it was last told.
    spell: u64,
    relapsed: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sight {
    gaps: Vec<(GapId, String)>,
    latest_gap: String,
    /// Every cause that a verdict has hung on.
    doubts: Vec<Doubt>,
    /// The one that the last step's verdict hung on.
    current: Option<usize>,
    /// Why the run can no longer end as `ok`.
    spoiled: Option<String>,
    /// While the user takes it for blind, the earliest time to say otherwise.
    told_blind_until: Option<Time>,
    pub spells: u64,
    /// The reason told last.
    pub latest_reason: Option<String>,
}

impl Sight {
    /// With its count started over: only a blindness that still bears on the status is a spell.
    pub fn carried_over(&self) -> Self {
        let mut sight = self.clone();
        let is_told_blind = self.told_blind_until.is_some();
        for doubt in &mut sight.doubts {
            doubt.spell = u64::from(is_told_blind && doubt.spell == self.spells);
        }
        sight.spells = u64::from(is_told_blind || self.spoiled.is_some());
        sight.latest_reason.take_if(|_| !is_told_blind);
        sight
    }

    /// As `carried_over` leaves it.
    pub fn is_sound(&self, extent: Extent) -> bool {
        self.spells <= 1
            && self.current.is_none_or(|it| it < self.doubts.len())
            && self.doubts.iter().all(|it| extent.has(it.cause))
    }

    pub fn is_in_gap(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn has_gap(&self, id: GapId) -> bool {
        self.gaps.iter().any(|(open, _)| *open == id)
    }

    pub fn is_told_blind(&self) -> bool {
        self.told_blind_until.is_some()
    }

    pub fn latest_gap(&self) -> &str {
        &self.latest_gap
    }

    fn tell_blind(&mut self, until: Time) {
        self.spells += u64::from(self.told_blind_until.is_none());
        self.told_blind_until = self.told_blind_until.max(Some(until));
    }

    /// Returns whether its reason is news.
    pub fn open_gap(&mut self, time: Time, gap: &Gap) -> bool {
        self.latest_gap.clone_from(&gap.reason);
        if gap.is_quiet {
            return false;
        }
        let is_news = self.gaps.iter().all(|(_, reason)| *reason != gap.reason);
        self.gaps.push((gap.id, gap.reason.clone()));
        self.latest_reason = Some(gap.reason.clone());
        self.tell_blind(time);
        is_news
    }

    /// `steps_on` is false for a property whose last verdict was final.
    pub fn close_gap(&mut self, time: Time, id: GapId, missed: bool, steps_on: bool) {
        let Some(position) = self.gaps.iter().position(|(open, _)| *open == id) else {
            return;
        };
        let (_, reason) = self.gaps.remove(position);
        if missed {
            self.spoiled.get_or_insert(reason);
        }
        self.current
            .take_if(|doubt| steps_on && self.doubts[*doubt].cause == Cause::Gap);
        self.tell_blind(time);
    }

    /// Whether `hung` needs this cause's reason.
    pub fn needs_reason(&self, cause: Cause) -> bool {
        let told = |doubt: &Doubt| doubt.cause == cause && doubt.spell == self.spells;
        self.told_blind_until.is_none() || !self.doubts.iter().any(told)
    }

    /// A verdict hung on `cause`. Returns the reason if it is news.
    pub fn hung(&mut self, time: Time, cause: Cause, reason: Option<String>) -> Option<String> {
        self.tell_blind(time);
        let known = self.doubts.iter().position(|doubt| doubt.cause == cause);
        let index = known.unwrap_or_else(|| {
            self.doubts.push(Doubt {
                cause,
                reason: String::new(),
                spell: self.spells,
                relapsed: false,
            });
            self.doubts.len() - 1
        });
        self.current = Some(index);
        let told_by_its_gap = cause == Cause::Gap && self.is_in_gap();
        let doubt = &mut self.doubts[index];
        doubt.relapsed |= doubt.spell != self.spells && cause != Cause::Gap;
        // It is bound to come back while the load lasts.
        doubt.relapsed |= cause == Cause::OverBudget;
        doubt.spell = self.spells;
        if doubt.relapsed {
            self.told_blind_until = Some(time + RELAPSE_WINDOW);
        }
        let reason = reason?;
        doubt.reason.clone_from(&reason);
        if matches!(
            cause,
            Cause::Untold(_)
                | Cause::Unreadable(_)
                | Cause::IllTyped(_)
                | Cause::TooMuchState
                | Cause::OverBudget
        ) {
            self.spoiled.get_or_insert_with(|| reason.clone());
        }
        (!told_by_its_gap).then(|| self.latest_reason.insert(reason).clone())
    }

    /// The one that the last verdict hung on rules out `ok` for good.
    pub fn spoil_by_present_doubt(&mut self) {
        if let Some(doubt) = self.current {
            self.spoiled
                .get_or_insert_with(|| self.doubts[doubt].reason.clone());
        }
    }

    pub fn judged(&mut self, time: Time) {
        if self.current.take().is_some() {
            self.tell_blind(time);
        }
    }

    /// When to say that it sees again, unless something happens first.
    pub fn end(&self) -> Option<Time> {
        self.told_blind_until
            .filter(|_| self.current.is_none() && !self.is_in_gap())
    }

    /// The clock has jumped.
    pub fn rewind(&mut self, now: Time) {
        self.told_blind_until = self.told_blind_until.map(|_| now);
    }

    pub fn tell_sighted(&mut self) {
        self.told_blind_until = None;
    }

    /// Why a run that ended now would not be `ok`.
    pub fn why_not_ok(&self) -> Option<&str> {
        let gap = self.gaps.first().map(|(_, reason)| reason);
        let doubt = self.current.map(|doubt| &self.doubts[doubt].reason);
        gap.or(doubt).or(self.spoiled.as_ref()).map(String::as_str)
    }
}
