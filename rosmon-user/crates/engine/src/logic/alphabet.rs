//! The events and comparisons that a rule mentions.

use std::sync::Arc;

use rosmon_spec::{Comparison, EventPattern};

use crate::expression::Test;
use crate::variables::Variables;

/// What a monitor reads at each step.
#[derive(Default)]
pub struct Alphabet {
    pub events: Vec<Arc<EventPattern>>,
    pub tests: Vec<Test>,
}

impl Alphabet {
    /// The pattern's index in a letter's `events`.
    pub fn event(&mut self, pattern: &Arc<EventPattern>) -> usize {
        self.events
            .iter()
            .position(|known| known == pattern)
            .unwrap_or_else(|| {
                self.events.push(Arc::clone(pattern));
                self.events.len() - 1
            })
    }

    /// The comparison's index in a letter's `tests`.
    pub fn test(&mut self, comparison: &Arc<Comparison>, variables: &mut Variables) -> usize {
        self.tests
            .iter()
            .position(|known| known.source == *comparison)
            .unwrap_or_else(|| {
                self.tests.push(Test::compile(comparison, variables));
                self.tests.len() - 1
            })
    }
}
