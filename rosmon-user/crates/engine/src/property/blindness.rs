//! What an unknown verdict or a gap means: when a property is reported as blind, and when the
//! run can no longer end as `ok`.

use rosmon_event::{Event, Gap, GapId, Scope, Time};
use serde::{Deserialize, Serialize};

use super::comparisons::Comparisons;
use super::spells::BlindSpells;
use super::warm_up::WarmUp;
use crate::first_values::Failure;
use crate::index_limits::IndexLimits;
use crate::notice::{News, Notices};
use crate::reasons;
use crate::shared::Shared;
use crate::truth::Cause;

/// What had an unknown verdict.
#[derive(Clone, Copy)]
pub enum Unjudged<'a> {
    Event(&'a Event<'a>),
    Deadline,
    /// A step that the clock caused. It only marks when the unknown began.
    ClockStep,
}

enum Consequence {
    /// Nothing that the rule asks about went unchecked.
    Harmless,
    /// It belongs to the start of the run, and the summary says that judging began after it.
    Excused,
    RulesOutOk,
}

pub struct Blindness {
    property: String,
    pub spells: BlindSpells,
    pub start: Start,
}

/// How the start of the run has gone.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Start {
    /// From the first step.
    warm_up: WarmUp,
    /// From the attach to a graph that was running already.
    after_attach: Option<WarmUp>,
    /// Why the last verdict was unknown, while the warm-up keeps that from being reported.
    unreported: Option<(Cause, String)>,
    has_reported_gap: bool,
    /// It has judged a step, or taken a message out of order. A gap is then no wait for first values.
    is_under_way: bool,
    /// The steps that have been held back for a first value, and not yet released.
    held_steps: usize,
    /// The time of the last step that was excused.
    pub judged_after: Option<Time>,
}

/// Enough for 3 s at 5 kHz. The warm-up holds no more, and so they take a few megabytes at most.
const MAX_HELD_STEPS: usize = 16_384;

impl Start {
    /// For a property that took its first step before a checkpoint that has no `Start`.
    pub fn over() -> Self {
        Self {
            warm_up: WarmUp::Over,
            ..Self::default()
        }
    }

    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        (self.unreported.iter()).all(|(cause, _)| index_limits.has(*cause))
            && self.held_steps <= MAX_HELD_STEPS
    }

    /// Whether a step at `now` may be held back until a first value comes.
    #[inline]
    pub fn can_hold_step(&self, now: Time) -> bool {
        now < self.warm_up.end() && self.held_steps < MAX_HELD_STEPS
    }

    pub fn count_held_step(&mut self) {
        self.held_steps += 1;
    }

    /// When `Blindness::end_warm_up` has something to do.
    pub fn deadline(&self) -> Time {
        match self.unreported.is_some() || self.held_steps > 0 {
            true => self.warm_up.end(),
            false => Time::MAX,
        }
    }

    pub fn note_first_step(&mut self, shared: &Shared) {
        self.warm_up = WarmUp::begin(shared.now, shared.is_attaching);
    }

    pub fn join_late(&mut self, shared: &Shared) {
        self.after_attach = Some(WarmUp::begin(shared.now, shared.is_attaching));
    }

    /// Whether what first shows itself at `now` may well have been there before the attach.
    pub fn is_soon_after_late_join(&self, now: Time) -> bool {
        self.after_attach.is_some_and(|it| now < it.end())
    }

    pub fn end_attach(&mut self, now: Time) {
        self.periods().for_each(|it| it.end_attach(now));
    }

    fn periods(&mut self) -> impl Iterator<Item = &mut WarmUp> {
        self.after_attach.iter_mut().chain([&mut self.warm_up])
    }
}

impl Blindness {
    pub fn new(property: &str) -> Self {
        Self {
            property: property.to_owned(),
            spells: BlindSpells::default(),
            start: Start::default(),
        }
    }

    /// The one rule for which unknown verdicts rule out `ok`. `is_held` means that the step will
    /// be judged again with the first values, and reported to `note_failure` if it then fails.
    fn consequence(
        &self,
        (cause, unjudged): (Cause, Unjudged<'_>),
        is_held: bool,
        comparisons: &Comparisons,
        shared: &Shared,
    ) -> Consequence {
        use Consequence::{Excused, Harmless, RulesOutOk};
        let (start, now) = (&self.start, shared.now);
        let excused_if = |is_excused| if is_excused { Excused } else { RulesOutOk };
        match (cause, unjudged) {
            (Cause::NoMatch | Cause::WarmingUp(_), _) => Harmless,
            (Cause::UnknownKey(_) | Cause::Unreadable(_) | Cause::IllTyped(_), _) => RulesOutOk,
            (Cause::TooMuchState | Cause::OverBudget, _) => RulesOutOk,
            // Nothing is promised before `ready`.
            (Cause::Gap, _) if shared.is_attaching => Harmless,
            // A limit ran out in a gap. If the gap hid nothing, the rule was broken.
            (Cause::Gap, Unjudged::Deadline | Unjudged::ClockStep) if shared.is_live => RulesOutOk,
            (_, Unjudged::ClockStep) => Harmless,
            (Cause::NoValueYet(_) | Cause::Gap, _)
                if comparisons.awaits_only_conjuncts(&shared.variables) =>
            {
                Harmless
            }
            (Cause::NoValueYet(_), _) => excused_if(is_held),
            (Cause::Expired(_), _) => RulesOutOk,
            (Cause::BeforeAttach, _) => {
                excused_if(now < start.after_attach.unwrap_or(start.warm_up).end())
            }
            // A bag begins with a gap while its recorder connects, and a robot while its nodes do.
            (Cause::Gap, _) => {
                excused_if(now < start.warm_up.end() && !(shared.is_live && start.is_under_way))
            }
        }
    }

    /// A verdict has just come out as unknown.
    pub fn note_unknown(
        &mut self,
        (cause, unjudged): (Cause, Unjudged<'_>),
        is_held: bool,
        comparisons: &Comparisons,
        shared: &mut Shared,
    ) {
        if let Unjudged::Event(event) = unjudged {
            let own = event.topic.filter(|_| !shared.is_attaching);
            let hides_it = |scope: &Scope| matches!(scope, Scope::Publisher { topic, .. } if Some(topic) == own);
            self.start.is_under_way |= shared.gaps.values().any(hides_it);
        }
        let consequence = self.consequence((cause, unjudged), is_held, comparisons, shared);
        if let Consequence::Excused = consequence {
            self.start.judged_after = Some(shared.now);
        }
        let rules_out_ok = matches!(consequence, Consequence::RulesOutOk);
        if !rules_out_ok && self.is_quiet(cause, shared.now) {
            if (self.start.unreported.as_ref()).is_none_or(|(own, _)| *own != cause) {
                self.start.unreported = Some((cause, self.explain(cause, comparisons, shared)));
            }
            return;
        }
        self.start.unreported = None;
        let needs_reason = self.spells.needs_reason(cause);
        let reason = needs_reason.then(|| self.explain(cause, comparisons, shared));
        self.go_blind(cause, reason, shared);
        if rules_out_ok {
            self.spells.rule_out_ok();
        }
    }

    /// A step that was held back has failed with the first values, or they did not come in time.
    pub fn note_failure(&mut self, failure: Failure, shared: &mut Shared) {
        let cause = Cause::NoValueYet(failure.slot);
        self.start.unreported.take_if(|(own, _)| *own == cause);
        let needs_reason = self.spells.needs_reason(cause);
        let reason = needs_reason.then(|| reasons::explain_failure(failure, &shared.variables));
        self.go_blind(cause, reason, shared);
        self.spells.rule_out_ok();
    }

    /// The input has ended, and `pending` would be the last word on an obligation that may not be owed.
    pub fn note_doubtful_obligation(
        &mut self,
        cause: Cause,
        comparisons: &Comparisons,
        shared: &mut Shared,
    ) {
        if self.spells.why_not_ok().is_none() {
            let why = self.explain(cause, comparisons, shared);
            let reason =
                format!("an open obligation rests on a step that could not be judged: {why}");
            self.go_blind(cause, Some(reason), shared);
        }
    }

    /// A step has been taken, and none of its verdicts was unknown.
    #[inline]
    pub fn note_judged(&mut self, shared: &mut Shared) {
        (self.start.unreported, self.start.is_under_way) = (None, true);
        self.spells.note_judged(shared.now);
        self.report_if_sighted(shared);
    }

    /// Reports why the verdict is still unknown, if it is.
    pub fn end_warm_up(&mut self, shared: &mut Shared) {
        self.start.held_steps = 0;
        if let Some((cause, reason)) = self.start.unreported.take() {
            self.go_blind(cause, Some(reason), shared);
        }
    }

    pub fn open_gap(&mut self, gap: &Gap, shared: &mut Shared) {
        self.start.has_reported_gap |= !gap.is_quiet;
        if self.spells.open_gap(shared.now, gap) {
            self.report_blind(gap.reason.clone(), shared);
        }
    }

    /// `steps_on` is false for a property whose last verdict was final.
    pub fn close_gap(&mut self, id: GapId, missed: bool, steps_on: bool, now: Time) {
        self.spells.close_gap(now, id, missed, steps_on);
    }

    /// The clock has jumped from `before` to `now`.
    pub fn rewind(&mut self, before: Time, now: Time) {
        self.spells.rewind(now);
        self.start.periods().for_each(|it| it.rewind(before, now));
    }

    /// The next time at which there may be something to report.
    pub fn deadline(&self) -> Time {
        (self.spells.end().unwrap_or(Time::MAX)).min(self.start.deadline())
    }

    /// Says that it sees again, if that is due.
    #[inline]
    pub fn report_if_sighted(&mut self, shared: &mut Shared) {
        if let Some(end) = self.spells.end().filter(|end| *end <= shared.now) {
            self.report_sighted(end, &mut shared.notices);
        }
    }

    /// The input has ended.
    pub fn finish(&mut self, shared: &mut Shared) {
        if self.spells.end().is_some() {
            self.report_sighted(shared.now, &mut shared.notices);
        }
    }

    /// Whether it can't see at present, reported or not.
    pub fn is_blind(&self) -> bool {
        self.spells.is_reported_blind() || self.start.unreported.is_some()
    }

    /// Whether a step that is judged leaves it as it is.
    pub fn is_at_rest(&self) -> bool {
        !self.is_blind() && self.spells.is_judging() && self.start.is_under_way
    }

    /// Why a run that ended now would not be `ok`.
    pub fn why_not_ok(&self) -> Option<&str> {
        let unreported = self.start.unreported.as_ref();
        (self.spells.why_not_ok()).or(unreported.map(|(_, reason)| reason.as_str()))
    }

    /// Whether a verdict that is unknown for this cause goes unreported for now.
    fn is_quiet(&self, cause: Cause, now: Time) -> bool {
        let is_of_start = match cause {
            Cause::NoValueYet(_) | Cause::BeforeAttach => true,
            // There have been only quiet gaps, such as the time before a topic's first message.
            Cause::Gap => !self.start.has_reported_gap && !self.spells.is_in_gap(),
            _ => false,
        };
        is_of_start && now < self.start.warm_up.end()
    }

    fn explain(&self, cause: Cause, comparisons: &Comparisons, shared: &Shared) -> String {
        let latest_gap = self.spells.latest_gap();
        reasons::explain(cause, &comparisons.tests, &shared.variables, latest_gap)
    }

    fn go_blind(&mut self, cause: Cause, reason: Option<String>, shared: &mut Shared) {
        if let Some(reason) = self.spells.note_unknown(shared.now, cause, reason) {
            self.report_blind(reason, shared);
        }
    }

    fn report_blind(&self, reason: String, shared: &mut Shared) {
        let properties = vec![self.property.clone()];
        (shared.notices).push(shared.now, News::Blind { properties, reason });
    }

    fn report_sighted(&mut self, time: Time, notices: &mut Notices) {
        self.spells.end_spell();
        let properties = vec![self.property.clone()];
        notices.push(time, News::Sighted { properties });
    }
}
