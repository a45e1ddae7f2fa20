//! A place in an entry's tokens, for the small grammars.

use super::lexer::{Kind, Token};
use super::{Span, SpecError};

pub type Parsed<T> = Result<T, SpecError>;

pub struct Cursor<'a> {
    pub rest: &'a [Token],
    /// Of the token taken last.
    pub last: Span,
    /// What such an entry looks like: the help of every syntax error.
    form: &'static str,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token], after: Span, form: &'static str) -> Self {
        Self {
            rest: tokens,
            last: after,
            form,
        }
    }

    pub fn take_if(&mut self, fits: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        let (token, rest) = self.rest.split_first().filter(|(token, _)| fits(token))?;
        (self.rest, self.last) = (rest, token.span);
        Some(token)
    }

    /// Takes a symbol that has one of these spellings.
    pub fn eat(&mut self, spellings: &[&str]) -> bool {
        let is_symbol = |token: &Token| matches!(token.kind, Kind::Symbol | Kind::Stray);
        self.take_if(|token| is_symbol(token) && spellings.contains(&token.text.as_str()))
            .is_some()
    }

    pub fn require(&mut self, spellings: &[&str]) -> Parsed<()> {
        if self.eat(spellings) {
            return Ok(());
        }
        Err(self.expected(&format!("`{}`", spellings[0])))
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a Token> {
        self.take_if(|token| token.kind == Kind::Word)
            .ok_or_else(|| self.expected(what))
    }

    pub fn expected(&self, what: &str) -> SpecError {
        match self.rest.first() {
            Some(token) if token.kind == Kind::UnclosedText => token.unexpected(what),
            Some(token) => token.unexpected(what).help(self.form),
            None => {
                SpecError::new(self.last, format!("expected {what} after this")).help(self.form)
            }
        }
    }

    pub fn end(&self, what_else: &str) -> Parsed<()> {
        match self.rest {
            [] => Ok(()),
            _ => Err(self.expected(what_else)),
        }
    }
}
