//! The text of fsm, ere and cfg properties.

mod cfg;
mod ere;
mod fsm;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::cursor::{Cursor, Parsed};
use super::lexer::Token;
use super::outline::Entry;
use super::resolve::Resolver;
use super::{Language, SpecError, Symbol, Words};

const MAX_TOKENS: usize = 20_000;
const MAX_SYMBOLS: usize = 64;
const ARROW: &[&str] = &["->", "=>", "→"];
const BAR: &[&str] = &["|", "||"];

pub struct Automaton {
    pub words: Words,
    pub parenthesised: String,
    /// What an fsm's handlers may be called, and the states that each is for.
    pub state_names: Vec<(String, Vec<usize>)>,
}

type Grammar = fn(Cursor<'_>, &mut Symbols<'_, '_>) -> Parsed<Reading>;

/// What one logic's parser gives.
struct Reading {
    language: Language,
    /// Only where the text leaves a grouping implicit.
    parenthesised: Option<String>,
    state_names: Vec<(String, Vec<usize>)>,
}

/// The named events that a property has mentioned so far.
struct Symbols<'a, 'r> {
    resolver: &'a mut Resolver<'r>,
    /// By their place in the file.
    mentioned: BTreeMap<usize, Symbol>,
    is_faulty: bool,
}

/// `text` is the entry's body, on one line.
pub fn read(
    logic: &str,
    entry: &Entry<'_>,
    text: String,
    resolver: &mut Resolver<'_>,
) -> Option<Automaton> {
    if entry.body.len() > MAX_TOKENS {
        let message = format!("an {logic} property is at most {MAX_TOKENS} words and symbols long");
        return resolver.fail(SpecError::new(entry.span, message).help("split it into several"));
    }
    let (parse, form): (Grammar, _) = match logic {
        "fsm" => (fsm::parse, fsm::FORM),
        "ere" => (ere::parse, ere::FORM),
        _ => (cfg::parse, cfg::FORM),
    };
    let mut symbols = Symbols {
        resolver,
        mentioned: BTreeMap::new(),
        is_faulty: false,
    };
    let mut pass = || match parse(Cursor::new(entry.body, entry.span, form), &mut symbols) {
        Ok(reading) => (!symbols.is_faulty).then_some(reading),
        Err(error) => symbols.resolver.fail(error),
    };
    // A symbol's index is final only once all of them have been met.
    let reading = pass().and_then(|_| pass())?;
    let symbols: Vec<_> = symbols.mentioned.into_values().collect();
    if symbols.is_empty() {
        let error = SpecError::new(
            entry.span,
            "this property mentions no event, so nothing steps it",
        );
        return resolver.fail(error.help(form));
    }
    Some(Automaton {
        words: Words {
            symbols,
            language: reading.language,
        },
        parenthesised: reading.parenthesised.unwrap_or(text),
        state_names: reading.state_names,
    })
}

impl Symbols<'_, '_> {
    /// Notes a mistake after which the rest can still be read.
    fn complain(&mut self, error: SpecError) {
        self.is_faulty = true;
        self.resolver.errors.push(error);
    }

    fn is_declared(&self, name: &Token) -> bool {
        self.resolver.defines(&name.text)
    }

    /// `None` after a mistake.
    fn index(&mut self, name: &Token) -> Option<usize> {
        let known = self
            .mentioned
            .values()
            .position(|symbol| symbol.name == name.text);
        known.or_else(|| {
            let symbol = if self.mentioned.len() < MAX_SYMBOLS {
                self.resolver.named_event(&name.text, name.span)
            } else if self.is_faulty {
                None
            } else {
                let message = format!("such a property mentions at most {MAX_SYMBOLS} events");
                self.resolver
                    .fail(SpecError::new(name.span, message).help("split it into several"))
            };
            self.is_faulty |= symbol.is_none();
            let (place, holds) = symbol?;
            self.mentioned.insert(
                place,
                Symbol {
                    name: name.text.clone(),
                    holds,
                },
            );
            Some(self.mentioned.range(..place).count())
        })
    }
}

fn is_epsilon(word: &Token) -> bool {
    word.is_any_keyword(&["epsilon", "ε"])
}
