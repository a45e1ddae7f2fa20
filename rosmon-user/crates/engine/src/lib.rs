//! Scenarios to automata: events in, verdicts out.
//!
//! For each event, the `Engine` first has its `Timekeeper` pass the deadlines before it. Its
//! `Properties` then look up the event's `Route`, update the `Variables` on it, and step each
//! `RunningProperty` on it. That runs its comparisons, hands the results to the `Monitor` of each
//! instance concerned, and turns the monitor's verdicts into `Notice`s. A property that runs for
//! each namespace or element is a `Family` of further engines instead.
#![forbid(unsafe_code)]

mod attribution;
mod binding;
mod budget;
mod calm;
mod checkpoint;
mod clock;
mod engine;
mod episode;
mod explanation;
mod expression;
mod family;
mod first_values;
mod gauges;
mod handlers;
mod index_limits;
mod inspect;
mod instances;
mod logic;
mod notice;
mod properties;
mod property;
mod reasons;
mod routes;
mod seen_names;
mod shared;
mod slot;
#[cfg(test)]
mod tests;
mod timekeeper;
mod triggers;
mod truth;
mod variables;

pub use checkpoint::Unrestorable;
pub use clock::ClockChoice;
pub use engine::{Engine, TooLarge, fits};
pub use explanation::{AlertCause, Explanation};
pub use family::MAX_MEMBERS;
pub use gauges::{Gauge, Gauges, MAX_GAUGES};
pub use inspect::Compiled;
pub use instances::{MAX_INSTANCES, limit_instance_memory};
pub use logic::{Letter, Monitor, MonitorStatus, Verdict};
pub use notice::{
    Actions, Alert, Cut, Margin, Misfit, News, Notice, Offender, PropertySummary, Status,
};
pub use truth::Truth;
pub use variables::MAX_SAMPLES;
