//! Signs that a rule's times are not what its author meant.

use std::sync::Arc;

use rosmon_engine::Compiled;
use rosmon_spec::{
    Comparison, Condition, Formula, Function, FutureOperator, Property, Relation, Rule, Term,
};

use super::parts::{self, Terms, push_new};
use super::warnings::Warning;

/// Whether some part of it is under no future operator.
fn speaks_of_one_step(formula: &Formula) -> bool {
    match formula {
        Formula::Constant(_) | Formula::Future(..) | Formula::Until(..) => false,
        Formula::Not(_) | Formula::Connect(..) => {
            parts::operands(formula).into_iter().any(speaks_of_one_step)
        }
        _ => true,
    }
}

pub fn of_bounds(property: &Property) -> Vec<Warning> {
    let bare = property.bare_bounds.iter().cloned();
    let mut warnings: Vec<_> = bare.map(Warning::BareBound).collect();
    if matches!(&property.rule, Rule::Initially(formula) if speaks_of_one_step(formula)) {
        warnings.push(Warning::NoAlways);
    }
    let may_be_empty = |formula: &Formula| match formula {
        Formula::Future(FutureOperator::Always, bounds, _) => {
            !bounds.lower.is_zero() && bounds.upper.is_some()
        }
        _ => false,
    };
    let mut formulas = parts::subformulas(&property.rule).into_iter();
    warnings.extend(formulas.any(may_be_empty).then_some(Warning::EmptyWindow));
    warnings
}

pub fn of_durations(compiled: &Compiled<'_>, terms: &Terms) -> Vec<Warning> {
    let (mut comparisons, mut warnings) = (compiled.comparisons.clone(), Vec::new());
    for term in &terms.0 {
        match term {
            Term::Condition(it) if let Condition::Compare(inner) = &**it => {
                comparisons.push(Arc::clone(inner))
            }
            Term::Call(Function::Extreme(_), arguments) if let [left, right] = &**arguments => {
                let pair = Comparison {
                    text: String::new(),
                    relation: Relation::Less,
                    left: left.clone(),
                    right: right.clone(),
                };
                if (pair.field_beside_duration()).is_some_and(|it| !it.may_count_seconds()) {
                    push_new(&mut warnings, Warning::ExtremeOfDuration);
                }
            }
            _ => {}
        }
    }
    for comparison in comparisons {
        if let Some(field) = (comparison.field_beside_duration()).filter(|it| it.is_never_a_time())
        {
            let (comparison, field) = (comparison.text.clone(), field.text.clone());
            push_new(&mut warnings, Warning::NoTime { comparison, field });
        }
    }
    warnings
}
