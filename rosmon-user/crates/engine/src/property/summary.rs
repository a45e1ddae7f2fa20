//! A property's status, from its violations, its blindness and what it lacks.

use rosmon_event::Time;
use rosmon_spec::Severity;

use super::coverage::Shortfall;
use super::stepper::Stepper;
use crate::logic::MonitorStatus;
use crate::notice::{PropertySummary, Status};

pub fn summarise(
    stepper: &Stepper,
    is_finished: bool,
    shortfall: Option<Shortfall>,
    now: Time,
) -> PropertySummary {
    let Stepper {
        instances,
        blindness,
        reporter,
        ..
    } = stepper;
    let (counts, usual) = (&reporter.counts, reporter.usual_severity);
    let scores = stepper.scores.as_deref();
    let why_not_ok = blindness.why_not_ok();
    let has_absence = shortfall.as_ref().is_some_and(|it| it.is_absence);
    let is_pending = instances.judged().any(|it| it.is_pending());
    // A mere `info` must not hide that a graver violation could have passed unseen.
    let is_in_doubt = why_not_ok.is_some() || shortfall.is_some();
    let is_outweighed =
        |worst: &Severity| *worst == Severity::Info && usual > *worst && is_in_doubt;
    let worst = counts.worst.filter(|worst| !is_outweighed(worst));
    let verdict = match why_not_ok {
        _ if worst.is_some() => Status::Violated,
        Some(_) => Status::Blind,
        None if counts.worst.is_some() => Status::Violated,
        None if is_pending => Status::Pending,
        None => Status::Ok,
    };
    let is_unchecked = has_absence || shortfall.is_some() && why_not_ok.is_none();
    let status = match is_unchecked && worst.is_none() {
        true => Status::Unchecked,
        false => verdict,
    };
    let finished = (instances.judged()).filter(|it| it.monitor.status() == MonitorStatus::Finished);
    PropertySummary {
        name: reporter.name.clone(),
        severity: worst.unwrap_or(usual),
        status,
        verdict,
        unchecked_reason: shortfall.map(|it| it.reason()),
        has_absence,
        has_obligation: is_pending,
        is_finished,
        finished_instances: match stepper.comparisons.has_parameters() {
            true => finished.count(),
            false => 0,
        },
        judged_after: (blindness.start.judged_after)
            .filter(|_| matches!(status, Status::Ok | Status::Pending)),
        is_built_in: false,
        margin: scores.and_then(|it| it.margin(now, is_finished, counts.worst.is_some())),
        triggers: scores.and_then(|it| it.triggers()),
        steps: counts.steps,
        violations: counts.violations,
        episodes: counts.episodes,
        open_episodes: (instances.ids())
            .filter(|&id| instances[id].episodes.is_open())
            .count(),
        blind_spells: blindness.spells.count,
        is_blind: blindness.spells.is_reported_blind(),
        blind_reason: why_not_ok
            .or(blindness.spells.latest_reason.as_deref())
            .map(str::to_owned),
    }
}
