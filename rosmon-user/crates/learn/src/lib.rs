//! Watches a healthy run, and writes the scenario that it keeps to.
#![forbid(unsafe_code)]

mod bounds;
mod draft;
mod fields;
mod learner;
mod names;
mod observer;
mod ranges;
mod rate_history;
mod rates;
mod rules;
mod transforms;

pub use learner::Learner;
pub use rules::Learned;
