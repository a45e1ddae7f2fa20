//! From a monitor's rulings to counts, episodes and notices.

use rosmon_event::{Event, Time};
use rosmon_spec::Severity;
use serde::{Deserialize, Serialize};

use super::{RunningProperty, Shared};
use crate::belief::Cause;
use crate::episode::Outcome;
use crate::instances::InstanceId;
use crate::logic::{Letter, Ruling, Standing};
use crate::notice::{News, Notices, PropertySummary, Status};
use crate::reasons;
use crate::variables::Moment;

/// A checkpoint leaves out the counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    #[serde(skip)]
    steps: u64,
    #[serde(skip)]
    violations: u64,
    #[serde(skip)]
    episodes: u64,
    #[serde(skip)]
    pub worst: Option<Severity>,
    /// Of the verdicts after which an instance takes no more steps, and so stays violated.
    pub worst_final: Option<Severity>,
    has_stepped: bool,
    /// Times that there was no room for a new instance, modulo `SWEEP_PERIOD`.
    refusals: u16,
}

/// With the table full, idle instances are looked for at every so many refusals.
const SWEEP_PERIOD: u16 = 10_000;

impl RunningProperty {
    /// `was` is how the instance stood before the step.
    pub(super) fn judge_step(
        &mut self,
        id: InstanceId,
        time: Time,
        event: Option<&Event<'_>>,
        was: Standing,
        shared: &mut Shared,
    ) {
        if !self.instances.gives_verdicts(id) {
            return self.rulings.clear();
        }
        self.tally.steps += 1;
        if !std::mem::replace(&mut self.tally.has_stepped, true) {
            self.coverage.state.warm_up.begin(time);
        }
        self.coverage.state.start_up.first_step.get_or_insert(time);
        if !self
            .rulings
            .iter()
            .any(|ruling| matches!(ruling, Ruling::Unknown(_)))
        {
            self.coverage.state.warm_up.judged();
            self.coverage.state.start_up.is_under_way = true;
            self.sight.judged(time);
            self.report_sight(time, &mut shared.notices);
        }
        let instance = &mut self.instances[id];
        if self.rulings.is_empty() && instance.episodes.is_open() {
            let outcome = match (was, instance.monitor.standing()) {
                (_, Standing::Pending) => Outcome::StillOpen,
                (Standing::Pending, _) => Outcome::Fulfilled,
                _ => Outcome::Held,
            };
            instance.episodes.passed(
                time,
                Letter {
                    events: &self.events,
                    tests: &self.results,
                    event: None,
                },
                outcome,
            );
        }
        let has_rulings = !self.rulings.is_empty();
        if has_rulings {
            self.take_rulings(id, time, event, true, shared);
        }
        if self.can_finish {
            self.report_if_finished(id, time, has_rulings, shared);
        }
    }

    /// So many instances are known to take the present step with no ruling and no change.
    pub(super) fn count_uneventful_steps(&mut self, steps: u64, shared: &mut Shared) {
        if steps > 0 {
            self.tally.steps += steps;
            self.tally.has_stepped = true;
            self.coverage.state.warm_up.judged();
            self.coverage.state.start_up.is_under_way = true;
            self.sight.judged(shared.now);
            self.report_sight(shared.now, &mut shared.notices);
        }
    }

    pub(super) fn judge_expiry(&mut self, id: InstanceId, time: Time, shared: &mut Shared) {
        if !self.instances.gives_verdicts(id) {
            return self.rulings.clear();
        }
        let has_rulings = !self.rulings.is_empty();
        self.take_rulings(id, time, None, false, shared);
        self.report_if_finished(id, time, has_rulings, shared);
    }

    fn take_rulings(
        &mut self,
        id: InstanceId,
        now: Time,
        event: Option<&Event<'_>>,
        is_step: bool,
        shared: &mut Shared,
    ) {
        for index in 0..self.rulings.len() {
            match self.rulings[index] {
                Ruling::Reached {
                    occasion,
                    time,
                    count,
                    by_nan,
                } => {
                    self.tally.violations = self.tally.violations.saturating_add(count);
                    let moment = event.map_or(Moment::Clock, Moment::Event);
                    shared.variables.set_keys(&self.keys.told, moment);
                    let severity = self.options.severity(&shared.variables);
                    self.tally.worst = self.tally.worst.max(Some(severity));
                    if self.instances[id].monitor.standing() == Standing::Finished {
                        self.tally.worst_final = self.tally.worst_final.max(Some(severity));
                    }
                    let events = if is_step { &self.events[..] } else { &[] };
                    let tests = if self.watches_state {
                        &self.results[..]
                    } else {
                        &[]
                    };
                    let episodes = &mut self.instances[id].episodes;
                    self.tally.episodes += u64::from(episodes.violated(
                        time,
                        count,
                        Letter {
                            events,
                            tests,
                            event: None,
                        },
                    ));
                    if episodes.is_news(occasion, severity) {
                        let alert = self.alert(
                            id,
                            (occasion, severity),
                            time,
                            event,
                            by_nan,
                            &shared.variables,
                        );
                        shared.notices.push(time, News::Violation(alert.into()));
                    }
                }
                Ruling::Unknown(cause) => {
                    self.instances[id].episodes.interrupt(now);
                    self.hang(now, cause, shared);
                    let is_watching = shared.is_live && !shared.is_attaching;
                    if event.is_none() && cause == Cause::Gap && is_watching {
                        // A limit ran out in a gap. If the gap hid nothing, the rule was broken.
                        self.end_warm_up(shared);
                        self.sight.spoil_by_present_doubt();
                    } else if event.is_some() || !is_step {
                        // Any other step of the clock only marks when the unknown began.
                        self.note_unjudged(cause, event, now, shared);
                    }
                }
            }
        }
        self.rulings.clear();
    }

    /// A verdict hangs on `cause`.
    pub(super) fn hang(&mut self, time: Time, cause: Cause, shared: &mut Shared) {
        if self.is_excused(time, cause, shared) {
            return;
        }
        let explain = || {
            reasons::explain(
                cause,
                &self.tests,
                &shared.variables,
                self.sight.latest_gap(),
            )
        };
        let reason = self.sight.needs_reason(cause).then(explain);
        if let Some(reason) = self.sight.hung(time, cause, reason) {
            self.report_blind(time, reason, &mut shared.notices);
        }
    }

    pub(super) fn run_out_of_room(&mut self, shared: &mut Shared) {
        if self.tally.refusals == 0 {
            for id in self.instances.ids().collect::<Vec<_>>() {
                if !self.stepped.contains(&id) {
                    self.instances.drop_if_idle(id, shared.now);
                }
            }
        }
        self.tally.refusals = self.tally.refusals.wrapping_add(1) % SWEEP_PERIOD;
        self.hang(shared.now, Cause::TooMuchState, shared);
    }

    pub(super) fn close_episode(&mut self, id: InstanceId, end: Time, notices: &mut Notices) {
        let (property, violations) = (self.name.clone(), self.instances[id].episodes.close());
        notices.push(
            end,
            News::Recovered {
                property,
                violations,
                binding: self.binding(id),
            },
        );
    }

    pub(super) fn report_blind(&self, time: Time, reason: String, notices: &mut Notices) {
        let properties = vec![self.name.clone()];
        notices.push(time, News::Blind { properties, reason });
    }

    /// Says that it sees again, if that is due by `now`.
    pub(super) fn report_sight(&mut self, now: Time, notices: &mut Notices) {
        if let Some(end) = self.sight.end().filter(|end| *end <= now) {
            self.report_sighted(end, notices);
        }
    }

    fn report_sighted(&mut self, time: Time, notices: &mut Notices) {
        self.sight.tell_sighted();
        let properties = vec![self.name.clone()];
        notices.push(time, News::Sighted { properties });
    }

    /// The input has ended.
    pub fn finish(&mut self, shared: &mut Shared) -> PropertySummary {
        self.wake(false, shared);
        self.end_warm_up(shared);
        self.hang_doubtful_obligations(shared);
        if self.sight.end().is_some() {
            self.report_sighted(shared.now, &mut shared.notices);
        }
        self.summary(shared)
    }

    pub fn summary(&self, shared: &Shared) -> PropertySummary {
        let why_not_ok = (self.sight.why_not_ok()).or(self.coverage.state.warm_up.reason());
        let shortfall = self.shortfall(shared);
        let has_absence = shortfall.as_ref().is_some_and(|it| it.is_absence);
        let mut judged = self
            .instances
            .ids()
            .filter(|&id| self.instances.gives_verdicts(id));
        let is_pending =
            judged.any(|id| self.instances[id].monitor.standing() == Standing::Pending);
        // A mere `info` must not hide that a graver violation could have passed unseen.
        let usual = self.options.usual_severity;
        let is_in_doubt = why_not_ok.is_some() || shortfall.is_some();
        let is_outweighed =
            |worst: &Severity| *worst == Severity::Info && usual > *worst && is_in_doubt;
        let worst = self.tally.worst.filter(|worst| !is_outweighed(worst));
        let verdict = match why_not_ok {
            _ if worst.is_some() => Status::Violated,
            Some(_) => Status::Blind,
            None if self.tally.worst.is_some() => Status::Violated,
            None if is_pending => Status::Pending,
            None => Status::Ok,
        };
        let is_unchecked = has_absence || shortfall.is_some() && why_not_ok.is_none();
        PropertySummary {
            name: self.name.clone(),
            severity: worst.unwrap_or(usual),
            status: match is_unchecked && worst.is_none() {
                true => Status::Unchecked,
                false => verdict,
            },
            verdict,
            unchecked_reason: shortfall.map(|it| it.reason()),
            has_absence,
            has_obligation: is_pending,
            is_finished: self.is_finished(),
            finished_instances: self.finished_instances(),
            is_built_in: false,
            steps: self.tally.steps,
            violations: self.tally.violations,
            episodes: self.tally.episodes,
            open_episodes: (self.instances.ids())
                .filter(|&id| self.instances[id].episodes.is_open())
                .count(),
            blind_spells: self.sight.spells,
            is_blind: self.sight.is_told_blind(),
            blind_reason: why_not_ok
                .or(self.sight.latest_reason.as_deref())
                .map(str::to_owned),
        }
    }
}
