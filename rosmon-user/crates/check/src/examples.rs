//! Runs the traces of a `Test:` section.

use rosmon_engine::{News, Notice, PropertySummary, Status, TooLarge};
use rosmon_event::Time;
use rosmon_spec::{Example, Expectation, Scenario};

use super::playback::play;

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    pub name: String,
    pub mismatches: Vec<Mismatch>,
    pub bad_lines: Vec<String>,
}

/// An expectation that was not met.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    pub expected: Expectation,
    pub got: PropertySummary,
    /// The time and text of the property's first alert.
    pub first_alert: Option<(Time, String)>,
}

impl TestResult {
    pub fn has_passed(&self) -> bool {
        self.mismatches.is_empty() && self.bad_lines.is_empty()
    }
}

pub fn run(scenario: &Scenario, example: &Example) -> Result<TestResult, TooLarge> {
    let playback = play(scenario, &example.json_lines)?;
    let mismatches = example.expectations.iter().filter_map(|expected| {
        let got = playback.summaries.get(expected.property)?;
        // A trace is an excerpt, which need not bring up all that the rule names.
        let is_met = [got.status, got.verdict]
            .map(Status::as_str)
            .contains(&expected.status)
            && expected
                .violations
                .is_none_or(|count| count == got.violations);
        (!is_met).then(|| Mismatch {
            expected: expected.clone(),
            got: got.clone(),
            first_alert: first_alert(&playback.notices, &got.name),
        })
    });
    Ok(TestResult {
        name: example.name.clone(),
        mismatches: mismatches.collect(),
        bad_lines: playback.bad_lines,
    })
}

fn first_alert(notices: &[Notice], property: &str) -> Option<(Time, String)> {
    notices.iter().find_map(|notice| match &notice.news {
        News::Violation(alert) if alert.property == property => {
            Some((notice.time, alert.message.clone()))
        }
        _ => None,
    })
}
