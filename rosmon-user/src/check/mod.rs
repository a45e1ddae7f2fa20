//! What can be told of a scenario without a robot. The analysis gives values;
//! `text` and `json` write them.

mod examples;
pub mod json;
mod playback;
pub mod text;

pub use examples::{Mismatch, TestResult};

use std::slice;

use crate::engine::{Engine, TooLarge};
use crate::spec::Scenario;

/// All that there is to say of one scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    pub tests: Vec<TestResult>,
}

pub fn review(scenario: &Scenario) -> Result<Review, TooLarge> {
    Engine::new(slice::from_ref(scenario))?;
    let tests = scenario.examples.iter();
    let tests = tests.map(|example| examples::run(scenario, example));
    Ok(Review {
        tests: tests.collect::<Result<_, _>>()?,
    })
}
