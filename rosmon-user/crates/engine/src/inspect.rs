//! A property taken by itself, for `rosmon check` to study.

use std::sync::Arc;

use rosmon_spec::{Comparison, EventPattern, Property};

use crate::clock::ClockChoice;
use crate::engine::Engine;
use crate::expression::Test;
use crate::logic::{self, Alphabet, Monitor};
use crate::property::RunningProperty;
use crate::variables::Variables;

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
        let mut variables = Variables::default();
        variables.parameters.begin_property(self.property);
        let tests = self
            .comparisons
            .iter()
            .map(|it| Test::compile(it, &mut variables));
        let alphabet = Alphabet {
            events: self.events.clone(),
            tests: tests.collect(),
        };
        let monitor = self.monitor.duplicate();
        let mut running =
            RunningProperty::assemble(self.property, monitor, alphabet, &mut variables);
        running.compile_handlers(self.property, &mut variables);
        Engine::assemble(
            (vec![running], Vec::new()),
            variables,
            ClockChoice::default(),
        )
    }
}
