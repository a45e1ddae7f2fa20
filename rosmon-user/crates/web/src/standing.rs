//! A property as the API shows it: its whole run, and how it stands at present.

use std::time::Duration;

use rosmon_engine::{PropertySummary, Status};
use rosmon_monitor::engine_set::Member;
use rosmon_report::{PropertyJson, Seconds, Timeline};
use serde::Serialize;

#[derive(Serialize)]
pub struct Standing<'a> {
    #[serde(flatten)]
    property: PropertyJson<'a>,
    /// `None` for a built-in guard.
    scenario: Option<&'a str>,
    open_episodes: usize,
    /// Why, if it is so at present.
    blind: Option<&'a str>,
    unchecked: Option<&'a str>,
    recovered: Option<Seconds>,
    /// How much longer, in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    muted: Option<f64>,
}

impl<'a> Standing<'a> {
    pub fn new(
        member: &'a Member,
        summary: &'a PropertySummary,
        timeline: Option<&Timeline>,
        muted: Option<Duration>,
    ) -> Self {
        // An earlier violation must not hide that something is missing now.
        let is_unchecked = summary.status == Status::Unchecked || summary.has_absence;
        Self {
            property: PropertyJson::new(summary, &member.property.text),
            scenario: Some(member.scenario.as_str()).filter(|it| !it.is_empty()),
            open_episodes: summary.open_episodes,
            blind: summary.blind_reason.as_deref().filter(|_| summary.is_blind),
            unchecked: summary.unchecked_reason.as_deref().filter(|_| is_unchecked),
            recovered: timeline
                .and_then(|it| it.recovered_at(&summary.name))
                .map(Seconds),
            muted: muted.map(|it| it.as_secs_f64()),
        }
    }
}
