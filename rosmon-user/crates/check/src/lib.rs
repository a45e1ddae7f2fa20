//! What can be told of a scenario without a robot. `review` and `automaton`
//! give values; `text`, `json` and `drawing` write them.
#![forbid(unsafe_code)]

mod automaton;
mod budget;
mod conflicts;
pub mod drawing;
mod examples;
pub mod json;
mod labels;
mod letters;
mod outline;
mod parts;
mod playback;
mod proof;
pub mod text;
mod timing;
mod warnings;
mod watchdogs;
mod witness;

use std::slice;

pub use automaton::{Automaton, automaton};
use budget::Budget;
pub use examples::{Mismatch, TestResult};
use parts::Terms;
use proof::Proof;
use rosmon_engine::{Compiled, Engine, TooLarge};
use rosmon_spec::{Property, Scenario};
pub use warnings::Warning;
pub use witness::Witness;

/// All that there is to say of one scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    pub properties: Vec<PropertyReview>,
    pub tests: Vec<TestResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PropertyReview {
    pub name: String,
    pub text: String,
    pub parenthesised: String,
    pub steps: Vec<String>,
    pub memory: Vec<String>,
    pub violation: Violation,
    pub warnings: Vec<Warning>,
}

/// Whether a property can be violated.
#[derive(Clone, Debug, PartialEq)]
pub enum Violation {
    Shown(Witness),
    /// This is proved.
    Impossible,
    /// This proves nothing.
    NotFound {
        within: usize,
    },
}

impl Violation {
    /// More searching would add nothing.
    fn is_settled(&self) -> bool {
        match self {
            Self::Shown(witness) => witness.is_shortest && !witness.needs_nan,
            Self::Impossible => true,
            Self::NotFound { .. } => false,
        }
    }
}

/// Reviews the properties that are `wanted`, and runs every test.
pub fn review(scenario: &Scenario, wanted: impl Fn(&Property) -> bool) -> Result<Review, TooLarge> {
    Engine::new(slice::from_ref(scenario))?;
    let chosen: Vec<_> = scenario.properties.iter().filter(|it| wanted(it)).collect();
    let review_among = |property, count| review_property(property, Budget::among(count));
    let reviews = chosen
        .iter()
        .map(|property| review_among(property, chosen.len()));
    let mut properties: Vec<_> = reviews.collect::<Result<_, _>>()?;
    // Most are settled at once, so the few that are not get a second round to themselves.
    let unsettled = properties
        .iter()
        .filter(|it| !it.violation.is_settled())
        .count();
    if Budget::among(2 * unsettled) > Budget::among(chosen.len()) {
        for (review, property) in properties.iter_mut().zip(&chosen) {
            if !review.violation.is_settled() {
                *review = review_among(property, unsettled)?;
            }
        }
    }
    let tests = scenario
        .examples
        .iter()
        .map(|example| examples::run(scenario, example));
    Ok(Review {
        properties,
        tests: tests.collect::<Result<_, _>>()?,
    })
}

fn compile(property: &Property) -> Result<Compiled<'_>, TooLarge> {
    Compiled::new(property).map_err(|reason| TooLarge {
        scenario: 0,
        property: property.name.clone(),
        span: property.span,
        reason,
    })
}

fn review_property(property: &Property, mut budget: Budget) -> Result<PropertyReview, TooLarge> {
    let (example, written) = (property.example(), property.as_written());
    let compiled = &compile(&example)?;
    let terms = Terms::of(compiled);
    let steps = match property.splits.is_empty() {
        true => outline::steps(compiled, &terms),
        false => compile(&written).map(|it| outline::steps(&it, &Terms::of(&it)))?,
    };
    let proved = match proof::prove(compiled, budget.split_off(4)) {
        _ if steps.is_empty() => Some(Warning::NeverStepped),
        Some(Proof::NeverViolated { can_be_pending }) => {
            Some(Warning::NeverViolated { can_be_pending })
        }
        Some(Proof::AlwaysViolated { by_step }) => Some(Warning::AlwaysViolated { by_step }),
        None => None,
    };
    let violation = match proved {
        Some(Warning::NeverStepped | Warning::NeverViolated { .. }) => Violation::Impossible,
        _ => witness::find(compiled, &terms, budget)
            .map_or_else(|within| Violation::NotFound { within }, Violation::Shown),
    };
    Ok(PropertyReview {
        name: property.name.clone(),
        text: property.text.clone(),
        parenthesised: property.parenthesised.clone(),
        steps,
        memory: outline::memory(compiled, &terms, &property.splits),
        violation,
        warnings: proved
            .into_iter()
            .chain(warnings::from_shape(&example))
            .chain(warnings::absent_keys(compiled, &terms))
            .chain(watchdogs::over_globs(&example.rule))
            .chain(warnings::growing_cost(&example.rule))
            .chain(warnings::braces_in_arguments(property))
            .chain(timing::of_bounds(property))
            .chain(timing::of_durations(compiled, &terms))
            .collect(),
    })
}
