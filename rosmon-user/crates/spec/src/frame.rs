//! Which terms name a tf frame. tf2 drops a leading slash from such a name, and so do comparisons.

use super::resolve::parts;
use super::{Bound, Formula, Measure, Rule, Step, Term};

pub fn frame_name(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"/").unwrap_or(text)
}

impl Term {
    /// Whether its value is that of a field called `frame_id` or `child_frame_id`.
    pub fn is_frame(&self) -> bool {
        match self {
            Self::Field(field) => {
                matches!(field.steps.last(), Some(Step::Name(name)) if name == "frame_id" || name == "child_frame_id")
            }
            Self::Variable(variable) => variable.term.is_frame(),
            Self::History(history) => {
                matches!(&history.measure, Measure::Previous(term) | Measure::Held(term, _) if term.is_frame())
            }
            _ => false,
        }
    }
}

impl Rule {
    /// The formula, or the condition of each symbol.
    pub fn roots(&self) -> Vec<&Formula> {
        match self {
            Self::Always(formula) | Self::Initially(formula) => vec![formula],
            Self::Words(words) => words.symbols.iter().map(|symbol| &symbol.holds).collect(),
        }
    }

    /// The `$` parameters that some event binds to a frame.
    pub fn frame_parameters(&self) -> Vec<String> {
        let bindings = self
            .roots()
            .into_iter()
            .flat_map(parts)
            .flat_map(|part| match part {
                Formula::Occurs(pattern) => &pattern.bindings[..],
                _ => &[],
            });
        bindings
            .filter(|it| matches!(&it.to, Bound::Value(term) if term.is_frame()))
            .map(|it| it.parameter.clone())
            .collect()
    }
}
