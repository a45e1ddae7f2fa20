//! Lists, and what only a function can be given.

use super::{Parsed, Parser, opens_walk};
use crate::lexer::Token;
use crate::syntax::{Binding, Expr, Generator, Shape};

impl Parser<'_> {
    /// Those between commas, up to `closing`.
    pub(super) fn items(
        &mut self,
        opening: &Token,
        closing: &str,
        read: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.at(closing) {
            items.push(read(self)?);
            if !self.eat(",") {
                break;
            }
        }
        self.close(opening, closing)?;
        Ok(items)
    }

    /// An expression, or a list of items.
    pub(super) fn item(&mut self) -> Parsed<Expr> {
        let Some(opening) = self.rest.first().filter(|it| it.is("[")) else {
            return self.above(Binding::Always);
        };
        self.take(1);
        self.descend()?;
        let items = self.items(opening, "]", Self::item)?;
        self.nesting -= 1;
        Ok(Expr::new(opening.span.to(self.last), Shape::List(items)))
    }

    pub(super) fn argument(&mut self) -> Parsed<Expr> {
        // The element's name is used before it is given.
        let scopes = usize::from(self.is_at_generator());
        self.scopes += scopes;
        let value = self.item()?;
        let start = value.span;
        let shape = if self.eat_keyword("over") {
            Shape::Over(Box::new([value, self.above(Binding::Always)?]))
        } else if opens_walk(self.rest, &["for"]) {
            self.take(1);
            let walk = self.walk()?;
            let condition = self.eat_keyword("if").then(|| self.above(Binding::Always));
            Shape::Generator(Box::new(Generator {
                value,
                walk,
                condition: condition.transpose()?,
            }))
        } else {
            self.scopes -= scopes;
            return Ok(value);
        };
        self.scopes -= scopes;
        Ok(Expr::new(start.to(self.last), shape))
    }

    /// Whether the argument that begins here has a `for x in` of its own.
    fn is_at_generator(&self) -> bool {
        let mut depth = 0_usize;
        for (position, token) in self.rest.iter().enumerate() {
            let closes = token.is(")") || token.is("]");
            match depth {
                0 if opens_walk(&self.rest[position..], &["for"]) => return true,
                0 if closes || token.is(",") => break,
                _ if closes => depth -= 1,
                _ => depth += usize::from(token.is("(") || token.is("[")),
            }
        }
        false
    }
}
