//! What a report file says about a finished run.

use rosmon_engine::PropertySummary;
use rosmon_event::Time;
use serde::Serialize;

use super::keys::Scores;
use super::{CaptureStats, Episodes};

pub struct RunReport<'a> {
    /// The command's arguments, to say what was checked.
    pub command: &'a str,
    pub properties: &'a [PropertySummary],
    /// One for each property.
    pub formulas: &'a [String],
    pub episodes: &'a Episodes,
    pub stats: CaptureStats,
    /// The first and the last instant that were observed.
    pub span: Option<(Time, Time)>,
    /// A blind guard counts too.
    pub is_strict: bool,
}

/// A property's row on a page.
#[derive(Serialize)]
pub struct PropertyJson<'a> {
    name: &'a str,
    formula: &'a str,
    severity: &'a str,
    status: &'a str,
    steps: u64,
    violations: u64,
    episodes: u64,
    blind_spells: u64,
    finished: bool,
    finished_instances: usize,
    /// Why it is blind or unchecked, or else why it last was blind.
    reason: Option<&'a str>,
    never_triggered: bool,
    #[serde(flatten)]
    scores: Scores<'a>,
}

impl<'a> PropertyJson<'a> {
    pub fn new(summary: &'a PropertySummary, formula: &'a str) -> Self {
        Self {
            name: &summary.name,
            formula,
            severity: summary.severity.as_str(),
            status: summary.status.as_str(),
            steps: summary.steps,
            violations: summary.violations,
            episodes: summary.episodes,
            blind_spells: summary.blind_spells,
            finished: summary.is_finished,
            finished_instances: summary.finished_instances,
            reason: summary.reason().or(summary.blind_reason.as_deref()),
            never_triggered: summary.was_never_triggered(),
            scores: Scores(summary),
        }
    }
}
