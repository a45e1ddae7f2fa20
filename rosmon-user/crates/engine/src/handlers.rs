//! What a property's handlers say and run.

use std::sync::Arc;

use rosmon_spec::{Handler, Language, Occasion, Piece, Property, Rule, Scalar, Words};

use crate::expression::Expression;
use crate::variables::{Variables, number};

enum Part {
    Text(Arc<str>),
    /// With so many decimals, if its format says.
    Value(Expression, Option<u8>),
}

struct Response {
    occasion: Occasion,
    /// With a line for each `print`.
    parts: Vec<Part>,
    commands: Vec<Vec<String>>,
}

#[derive(Default)]
pub struct Handlers {
    formula: String,
    /// The names of an fsm's states.
    states: Vec<String>,
    responses: Vec<Response>,
}

impl Response {
    fn compile(handler: &Handler, variables: &mut Variables) -> Self {
        let mut parts = Vec::new();
        for line in &handler.lines {
            if !parts.is_empty() {
                parts.push(Part::Text("\n".into()));
            }
            parts.extend(line.iter().map(|piece| match piece {
                Piece::Text(text) => Part::Text(Arc::clone(text)),
                Piece::Value(term, decimals) => {
                    Part::Value(Expression::compile(term, variables), *decimals)
                }
            }));
        }
        Self {
            occasion: handler.occasion,
            parts,
            commands: handler.commands.clone(),
        }
    }
}

impl Handlers {
    pub fn compile(property: &Property, variables: &mut Variables) -> Self {
        let states = match &property.rule {
            Rule::Words(Words {
                language: Language::Fsm(states),
                ..
            }) => &states[..],
            _ => &[],
        };
        let handlers = property.handlers.iter();
        Self {
            formula: property.text.clone(),
            states: states.iter().map(|state| state.name.clone()).collect(),
            responses: handlers
                .map(|handler| Response::compile(handler, variables))
                .collect(),
        }
    }

    fn response(&self, occasion: Occasion) -> Option<&Response> {
        self.responses.iter().find(|it| it.occasion == occasion)
    }

    /// A property that prints nothing is described by its formula.
    pub fn message(&self, occasion: Occasion, variables: &Variables) -> String {
        let fill = |part: &Part| match part {
            Part::Text(text) => text.to_string(),
            Part::Value(expression, decimals) => {
                match expression.evaluate(variables).map(Scalar::from_value) {
                    Ok(Ok(value)) => {
                        match decimals.zip(number(value.as_value()).filter(|it| it.is_finite())) {
                            Some((decimals, number)) => format!("{number:.0$}", decimals.into()),
                            None => value.to_string(),
                        }
                    }
                    _ => "unknown".to_owned(),
                }
            }
        };
        let formula = &self.formula;
        match (self.response(occasion), occasion) {
            (Some(response), _) if !response.parts.is_empty() => {
                response.parts.iter().map(fill).collect()
            }
            (_, Occasion::Violation) => format!("violated: {formula}"),
            (_, Occasion::Validation) => format!("holds: {formula}"),
            (_, Occasion::Match) => format!("matched: {formula}"),
            (_, Occasion::Fail) => format!("failed: {formula}"),
            (_, Occasion::State(state)) => format!("entered the state {}", self.states[state]),
        }
    }

    /// The handler's name, unless the occasion is a plain violation.
    pub fn verdict(&self, occasion: Occasion) -> Option<String> {
        let name = match occasion {
            Occasion::Violation => return None,
            Occasion::Validation => "validation",
            Occasion::Match => "match",
            Occasion::Fail => "fail",
            Occasion::State(state) => &self.states[state],
        };
        Some(name.to_owned())
    }

    pub fn commands(&self, occasion: Occasion) -> Vec<Vec<String>> {
        self.response(occasion)
            .map_or_else(Vec::new, |it| it.commands.clone())
    }
}
