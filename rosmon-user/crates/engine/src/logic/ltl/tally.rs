//! The verdicts of one instant, gathered so that a `RESET` acts after all of them.

use rosmon_event::Time;
use rosmon_spec::{Occasion, Property};

use super::remainder::{Fate, Finding};
use crate::belief::Cause;
use crate::logic::Ruling;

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
        let total = match finding.fate {
            Fate::Fails { by_nan: false } => &mut self.violations,
            Fate::Fails { by_nan: true } => &mut self.violations_by_nan,
            Fate::Holds => &mut self.validations,
            Fate::Lost | Fate::Open => return,
        };
        *total = total.saturating_add(count());
    }

    /// For a step that may not have come.
    pub fn suspect(&mut self, finding: Finding, cause: Cause) {
        let may_fail = matches!(finding.fate, Fate::Fails { .. }).then_some(cause);
        let may_hold = (finding.fate == Fate::Holds).then_some(cause);
        self.may_fail = self.may_fail.max(finding.may_fail).max(may_fail);
        self.may_hold = self.may_hold.max(finding.may_hold).max(may_hold);
    }

    pub fn rule(&self, handling: Handling, time: Time, rulings: &mut Vec<Ruling>) {
        let mut rule = |occasion, count, by_nan| {
            if count > 0 {
                rulings.push(Ruling::Reached {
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
            rulings.push(Ruling::Unknown(cause));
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
