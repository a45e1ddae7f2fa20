//! A property taken by itself, for `rosmon check` to study.

use std::hash::Hasher;
use std::sync::Arc;

use rosmon_spec::{Comparison, EventPattern, Property};

use super::belief::Belief;
use super::expression::Test;
use super::logic::{self, Alphabet, Monitor};
use super::property::{RunningProperty, Shared};
use super::variables::Variables;
use super::{ClockChoice, Engine};

/// A property's monitor in its first state, and what that reads, in a letter's order.
pub struct Compiled<'a> {
    pub property: &'a Property,
    pub monitor: Box<dyn Monitor>,
    pub events: Vec<Arc<EventPattern>>,
    pub comparisons: Vec<Arc<Comparison>>,
}

impl<'a> Compiled<'a> {
    /// An error says which limit it is past.
    pub fn new(property: &'a Property) -> Result<Self, String> {
        let (monitor, alphabet) = logic::compile(property, &mut Variables::default())?;
        let comparisons = alphabet.tests.iter().map(|test| Arc::clone(&test.source));
        Ok(Self {
            property,
            monitor,
            comparisons: comparisons.collect(),
            events: alphabet.events,
        })
    }

    /// A new engine for this property alone, without the cost of compiling its rule again.
    pub fn engine(&self) -> Engine {
        let mut shared = Shared::default();
        shared.variables.begin_property(self.property);
        let tests = self
            .comparisons
            .iter()
            .map(|it| Test::compile(it, &mut shared.variables));
        let alphabet = Alphabet {
            events: self.events.clone(),
            tests: tests.collect(),
        };
        let monitor = self.monitor.duplicate();
        let mut running =
            RunningProperty::assemble(self.property, monitor, alphabet, &mut shared.variables);
        running.compile_handlers(self.property, &mut shared.variables);
        Engine::assemble(vec![running], shared, ClockChoice::default())
    }
}

impl Engine {
    /// Of every monitor, with times taken relative to the present. Variables are left out.
    pub fn hash_monitors(&self, hasher: &mut dyn Hasher) {
        for property in &self.properties {
            property.hash_monitors(self.shared.now, hasher);
        }
    }

    /// How each comparison came out when it was last run.
    pub fn comparison_results(&self) -> impl Iterator<Item = Belief> {
        self.properties
            .iter()
            .flat_map(RunningProperty::results)
            .copied()
    }
}
