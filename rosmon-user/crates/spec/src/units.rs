//! Fields that are compared with a duration. A message does not say what a number's unit is, so its name must.

use super::{Comparison, Field, Function, Measure, Scalar, Statistic, Step, Term};

/// In the standard messages, these are lengths, angles, speeds and the like.
const NEVER_TIMES: [&str; 22] = [
    "x",
    "y",
    "z",
    "w",
    "theta",
    "ranges",
    "range",
    "intensities",
    "position",
    "velocity",
    "effort",
    "speed",
    "voltage",
    "current",
    "percentage",
    "temperature",
    "latitude",
    "longitude",
    "altitude",
    "width",
    "height",
    "level",
];

/// A number whose name has one of these in it may well count seconds.
const WORDS_FOR_TIMES: [&str; 17] = [
    "time",
    "stamp",
    "dur",
    "period",
    "age",
    "delay",
    "latency",
    "interval",
    "sec",
    "dt",
    "eta",
    "elapsed",
    "remaining",
    "deadline",
    "clock",
    "data",
    "value",
];

/// The field that a term has the unit of.
fn measured(term: &Term) -> Option<&Field> {
    match term {
        Term::Field(field) | Term::Extreme(_, field) => Some(field),
        Term::Variable(variable) => measured(&variable.term),
        Term::Call(Function::Abs | Function::Hypot, arguments) => measured(arguments.first()?),
        Term::History(history) => match &history.measure {
            Measure::Integral(..) | Measure::Over(Statistic::Count, ..) => None,
            measure => measured(measure.remembered()?),
        },
        _ => None,
    }
}

impl Comparison {
    /// The field on one side, if the other side is a duration.
    pub fn field_beside_duration(&self) -> Option<&Field> {
        let is_duration =
            |side: &Term| matches!(side, Term::Constant(it) if matches!(**it, Scalar::Nanos(_)));
        match (is_duration(&self.left), is_duration(&self.right)) {
            (true, _) => measured(&self.right),
            (_, true) => measured(&self.left),
            _ => None,
        }
    }
}

impl Field {
    fn last_name(&self) -> String {
        let last = self.steps.iter().rev().find_map(|step| match step {
            Step::Name(name) => Some(name.to_ascii_lowercase()),
            _ => None,
        });
        last.unwrap_or_else(|| "value".to_owned())
    }

    pub fn is_never_a_time(&self) -> bool {
        NEVER_TIMES.contains(&self.last_name().as_str())
    }

    pub fn may_count_seconds(&self) -> bool {
        let name = self.last_name();
        !self.is_never_a_time() && WORDS_FOR_TIMES.iter().any(|word| name.contains(word))
    }
}
