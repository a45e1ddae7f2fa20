//! The `event.KEY`s that a property reads.

use rosmon_event::Event;
use rosmon_spec::{EventKey, Piece, Property, Scalar, Term};

use crate::expression::Test;
use crate::variables::{ParameterSlot, Variables};

pub struct Keys {
    /// By its comparisons, at each step.
    pub tested: Vec<(EventKey, ParameterSlot)>,
    /// By its severity and its handlers, at a verdict.
    pub told: Vec<(EventKey, ParameterSlot)>,
}

fn read_by<'a>(
    terms: impl Iterator<Item = &'a Term>,
    variables: &mut Variables,
) -> Vec<(EventKey, ParameterSlot)> {
    let mut keys = Vec::new();
    terms.for_each(|term| term.collect_event_keys(&mut keys));
    keys.into_iter()
        .map(|key| (key, variables.key_slot(key)))
        .collect()
}

impl Keys {
    pub fn tested_by(tests: &[Test], variables: &mut Variables) -> Self {
        let sides = tests
            .iter()
            .flat_map(|test| [&test.source.left, &test.source.right]);
        Self {
            tested: read_by(sides, variables),
            told: Vec::new(),
        }
    }

    pub fn add_told(&mut self, property: &Property, variables: &mut Variables) {
        let pieces = property
            .handlers
            .iter()
            .flat_map(|it| it.lines.iter().flatten());
        let printed = pieces.filter_map(|piece| match piece {
            Piece::Value(term) => Some(term),
            Piece::Text(_) => None,
        });
        let cases = property
            .severity_cases
            .iter()
            .map(|(_, condition)| condition);
        self.told = read_by(printed.chain(cases), variables);
    }

    /// The tested ones that the event has, for an alert to show. `None` is unknown.
    pub fn shown(
        &self,
        event: Option<&Event<'_>>,
    ) -> impl Iterator<Item = (String, Option<Scalar>)> {
        self.tested.iter().filter_map(move |(key, _)| {
            Some((key.to_string(), Scalar::from_value(key.read(event?)?).ok()))
        })
    }
}
