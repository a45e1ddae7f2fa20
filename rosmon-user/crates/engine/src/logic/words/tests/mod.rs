mod against_definitions;
mod definitions;
mod examples;
pub mod random;

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use rosmon_event::{EventKind, Time};
use rosmon_spec::{EventPattern, Formula, Occasion, Symbol};

use super::*;
use crate::logic::{Letter, Verdict};
use crate::truth::{Cause, Truth};

/// A monitor over the symbols `a`, `b`, ..., each an event of its own.
struct Run {
    monitor: Box<dyn Monitor>,
    symbols: usize,
}

fn handler(occasion: Occasion, reset: bool) -> Handler {
    Handler {
        occasion,
        reset,
        ..Handler::default()
    }
}

impl Run {
    fn new(language: &Language, symbols: usize, handlers: &[Handler]) -> Result<Self, String> {
        let symbol = |(name, kind): (char, EventKind)| Symbol {
            name: name.to_string(),
            holds: Formula::Occurs(Arc::new(EventPattern {
                kind,
                node: None,
                topics: Vec::new(),
                bindings: Vec::new(),
            })),
        };
        let words = Words {
            symbols: ('a'..)
                .zip(EventKind::ALL)
                .take(symbols)
                .map(symbol)
                .collect(),
            language: language.clone(),
        };
        let monitor = compile(
            &words,
            handlers,
            &mut Alphabet::default(),
            &mut Variables::default(),
        )?;
        Ok(Self { monitor, symbols })
    }

    fn duplicate(&self) -> Self {
        Self {
            monitor: self.monitor.duplicate(),
            symbols: self.symbols,
        }
    }

    fn step(&mut self, events: &[Truth]) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        self.monitor.step(
            Time::default(),
            Letter {
                events,
                tests: &[],
                event: None,
            },
            &mut verdicts,
        );
        verdicts
    }

    /// The step that holds these symbols for certain.
    fn events(&self, present: &[usize]) -> Vec<Truth> {
        (0..self.symbols)
            .map(|it| present.contains(&it).into())
            .collect()
    }

    /// Each of these symbols may have come any number of times.
    fn miss(&mut self, symbols: &[usize], cause: Cause) {
        let hidden: Vec<_> = symbols.iter().map(|&it| self.events(&[it])).collect();
        self.monitor.allow_for(Time::default(), &hidden, &[], cause);
    }

    fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.monitor.hash_state(Time::default(), &mut hasher);
        hasher.finish()
    }
}
