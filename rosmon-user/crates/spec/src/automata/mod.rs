//! The text of fsm, ere and cfg properties.

mod cfg;
mod ere;
mod fsm;
mod symbols;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::symbols::{Reading, Symbols};
use super::cursor::{Cursor, Parsed};
use super::outline::Entry;
use super::resolve::Resolver;
use super::{SpecError, Words};

const MAX_TOKENS: usize = 20_000;
pub struct Automaton {
    pub words: Words,
    pub parenthesised: String,
    /// What an fsm's handlers may be called, and the states that each is for.
    pub state_names: Vec<(String, Vec<usize>)>,
}

type Grammar = fn(Cursor<'_>, &mut Symbols<'_, '_>) -> Parsed<Reading>;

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
