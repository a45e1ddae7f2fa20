//! What a property's handlers say, run and send.

use std::sync::Arc;

use rosmon_event::{Content, Value};
use rosmon_spec::{Handler, Language, Occasion, Piece, Property, Rule, Scalar, Target, Words};

use crate::expression::Expression;
use crate::notice::Actions;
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
    messages: Vec<(Arc<Target>, Content<Vec<Part>>)>,
    cuts: bool,
}

#[derive(Default)]
pub struct Handlers {
    formula: String,
    /// The names of an fsm's states.
    states: Vec<String>,
    responses: Vec<Response>,
}

fn compile(pieces: &[Piece], variables: &mut Variables) -> Vec<Part> {
    let part = |piece: &Piece| match piece {
        Piece::Text(text) => Part::Text(Arc::clone(text)),
        Piece::Value(term, decimals) => {
            Part::Value(Expression::compile(term, variables), *decimals)
        }
    };
    pieces.iter().map(part).collect()
}

fn value_of(expression: &Expression, variables: &Variables) -> Option<Scalar> {
    let value: Value<'_> = expression.evaluate(variables).ok()?;
    Scalar::from_value(value).ok()
}

fn text_of(parts: &[Part], variables: &Variables) -> String {
    let fill = |part: &Part| match part {
        Part::Text(text) => text.to_string(),
        Part::Value(expression, decimals) => match value_of(expression, variables) {
            Some(value) => match decimals.zip(number(value.as_value()).filter(|it| it.is_finite()))
            {
                Some((decimals, number)) => format!("{number:.0$}", decimals.into()),
                None => value.to_string(),
            },
            None => "unknown".to_owned(),
        },
    };
    parts.iter().map(fill).collect()
}

impl Response {
    fn compile(handler: &Handler, variables: &mut Variables) -> Self {
        let mut parts = Vec::new();
        for line in &handler.lines {
            if !parts.is_empty() {
                parts.push(Part::Text("\n".into()));
            }
            parts.extend(compile(line, variables));
        }
        let messages = handler.messages.iter().map(|it| {
            let content = it.content.map(|pieces| compile(pieces, variables));
            (Arc::clone(&it.target), content)
        });
        Self {
            occasion: handler.occasion,
            parts,
            commands: handler.commands.clone(),
            messages: messages.collect(),
            cuts: handler.cuts,
        }
    }

    /// A robot must not act on a made-up value, so an unknown one keeps its message back.
    fn actions(&self, variables: &Variables) -> Actions {
        let mut fill = |parts: &Vec<Part>| match &parts[..] {
            [Part::Value(expression, _)] => value_of(expression, variables)
                .ok_or_else(|| "the value of one of its fields is unknown".to_owned()),
            parts => Ok(Scalar::Text(text_of(parts, variables).into())),
        };
        let messages = self.messages.iter();
        Actions {
            commands: self.commands.clone(),
            messages: Vec::from_iter(
                messages.map(|(to, it)| (Arc::clone(to), it.try_map(&mut fill))),
            ),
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
        let formula = &self.formula;
        match (self.response(occasion), occasion) {
            (Some(response), _) if !response.parts.is_empty() => {
                text_of(&response.parts, variables)
            }
            (_, Occasion::Violation) => format!("violated: {formula}"),
            (_, Occasion::Validation) => format!("holds: {formula}"),
            (_, Occasion::Match) => format!("matched: {formula}"),
            (_, Occasion::Fail) => format!("failed: {formula}"),
            (_, Occasion::State(state)) => format!("entered the state {}", self.states[state]),
            (_, Occasion::Recovered) => format!("holds again: {formula}"),
            (_, Occasion::Blind) => format!("can't be checked: {formula}"),
        }
    }

    /// The handler's name, unless the occasion is a plain violation.
    pub fn verdict(&self, occasion: Occasion) -> Option<String> {
        let name = match occasion {
            Occasion::Violation | Occasion::Recovered | Occasion::Blind => return None,
            Occasion::Validation => "validation",
            Occasion::Match => "match",
            Occasion::Fail => "fail",
            Occasion::State(state) => &self.states[state],
        };
        Some(name.to_owned())
    }

    /// `None` if there is no such handler.
    pub fn actions(&self, occasion: Occasion, variables: &Variables) -> Option<Actions> {
        Some(self.response(occasion)?.actions(variables))
    }

    pub fn cuts(&self, occasion: Occasion) -> bool {
        self.response(occasion).is_some_and(|it| it.cuts)
    }
}
