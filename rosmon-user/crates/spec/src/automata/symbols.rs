//! What the parsers of fsm, ere and cfg have in common.

use std::collections::BTreeMap;

use crate::lexer::Token;
use crate::resolve::Resolver;
use crate::{Language, SpecError, Symbol};

const MAX_SYMBOLS: usize = 64;
pub const ARROW: &[&str] = &["->", "=>", "→"];
pub const BAR: &[&str] = &["|", "||"];

/// What one logic's parser gives.
pub struct Reading {
    pub language: Language,
    /// Only where the text leaves a grouping implicit.
    pub parenthesised: Option<String>,
    pub state_names: Vec<(String, Vec<usize>)>,
}

/// The named events that a property has mentioned so far.
pub struct Symbols<'a, 'r> {
    pub resolver: &'a mut Resolver<'r>,
    /// By their place in the file.
    pub mentioned: BTreeMap<usize, Symbol>,
    pub is_faulty: bool,
}

impl Symbols<'_, '_> {
    /// Notes a mistake after which the rest can still be read.
    pub fn complain(&mut self, error: SpecError) {
        self.is_faulty = true;
        self.resolver.errors.push(error);
    }

    pub fn is_declared(&self, name: &Token) -> bool {
        self.resolver.defines(&name.text)
    }

    /// `None` after a mistake.
    pub fn index(&mut self, name: &Token) -> Option<usize> {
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

pub fn is_epsilon(word: &Token) -> bool {
    word.is_any_keyword(&["epsilon", "ε"])
}
