//! ltl beside evaluators that are written straight from docs/dev/semantics.md.

mod driver;
pub mod formula;
mod from_events;
mod lassos;
mod naive;
mod random_cases;
mod worked_examples;
