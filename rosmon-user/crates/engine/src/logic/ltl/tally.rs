//! The verdicts of one instant, gathered so that a `RESET` acts after all of them.

use rosmon_event::Time;
use rosmon_spec::{Occasion, Property};

use super::remainder::{Conclusion, Finding};
use crate::logic::Verdict;
use crate::truth::Cause;

/// What a property's handlers ask of its monitor.
#[derive(Clone, Copy)]
pub struct Handling {
    pub validates: bool,
    violation_resets: bool,
    validation_resets: bool,
}

impl Handling {
    pub fn of(property: &Property) -> Self {
        let resets = |occasion| property.handler(occasion).is_some_and(|it| it.reset);
        Self {
            validates: property.handler(Occasion::Validation).is_some(),
            violation_resets: resets(Occasion::Violation),
            validation_resets: resets(Occasion::Validation),
        }
    }

    pub fn resets(self) -> bool {
        self.violation_resets || self.validation_resets
    }
}

#[derive(Default)]
pub struct Tally {
    violations: u64,
    violations_by_nan: u64,
    validations: u64,
    may_fail: Option<Cause>,
    may_hold: Option<Cause>,
}

impl Tally {
    /// `count` gives the number of instances, and is called only if they have ended.
    pub fn add(&mut self, finding: Finding, count: impl FnOnce() -> u64) {
        self.may_fail = self.may_fail.max(finding.may_fail);
        self.may_hold = self.may_hold.max(finding.may_hold);
        let total = match finding.conclusion {
            Conclusion::Fails { by_nan: false } => &mut self.violations,
            Conclusion::Fails { by_nan: true } => &mut self.violations_by_nan,
            Conclusion::Holds => &mut self.validations,
            Conclusion::Lost | Conclusion::Open => return,
        };
        *total = total.saturating_add(count());
    }

    /// For a step that may not have come.
    pub fn suspect(&mut self, finding: Finding, cause: Cause) {
        let may_fail = matches!(finding.conclusion, Conclusion::Fails { .. }).then_some(cause);
        let may_hold = (finding.conclusion == Conclusion::Holds).then_some(cause);
        self.may_fail = self.may_fail.max(finding.may_fail).max(may_fail);
        self.may_hold = self.may_hold.max(finding.may_hold).max(may_hold);
    }

    pub fn rule(&self, handling: Handling, time: Time, verdicts: &mut Vec<Verdict>) {
        let mut rule = |occasion, count, by_nan| {
            if count > 0 {
                verdicts.push(Verdict::Reached {
                    occasion,
                    time,
                    count,
                    by_nan,
                });
            }
        };
        rule(Occasion::Violation, self.violations, false);
        rule(Occasion::Violation, self.violations_by_nan, true);
        if handling.validates {
            rule(Occasion::Validation, self.validations, false);
        }
        if let Some(cause) = self
            .may_fail
            .max(self.may_hold.filter(|_| handling.validates))
        {
            verdicts.push(Verdict::Unknown(cause));
        }
    }

    pub fn resets(&self, handling: Handling) -> bool {
        handling.violation_resets && (self.violations > 0 || self.violations_by_nan > 0)
            || handling.validation_resets && self.validations > 0
    }

    /// Why a `RESET` may have acted, where that is not certain.
    pub fn may_reset(&self, handling: Handling) -> Option<Cause> {
        let may_fail = self.may_fail.filter(|_| handling.violation_resets);
        may_fail.max(self.may_hold.filter(|_| handling.validation_resets))
    }
}
