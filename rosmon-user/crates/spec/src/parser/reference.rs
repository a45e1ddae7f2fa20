//! Names, with the path or the arguments that follow them.

use super::{Parsed, Parser, RESERVED};
use crate::lexer::{Kind, Token, join};
use crate::syntax::{Binding, Expr, Reference, Shape, Step, Word};

/// Keeps a long `r-r-r-...` from being joined anew at each `r`.
const MAX_NAME_PARTS: usize = 64;

pub fn starts_at(token: &Token) -> bool {
    token.is("/") || token.is("$") || token.kind == Kind::Word && !token.is_any_keyword(&RESERVED)
}

impl Parser<'_> {
    pub(super) fn reference_or_call(&mut self) -> Parsed<Shape> {
        let head = self.name()?;
        let path = self.path()?;
        let (mut argument, has_parentheses) = (None, self.at("("));
        if let [opening, ..] = self.rest
            && self.eat("(")
        {
            if path.is_empty() {
                let start = head.span;
                let call = Shape::Call(head, self.items(opening, ")", Self::argument)?);
                let (span, mut names) = (start.to(self.last), Vec::new());
                while self.eat(".") {
                    names.push(self.field_name()?);
                }
                return Ok(match names.is_empty() {
                    true => call,
                    false => Shape::Member(Box::new(Expr::new(span, call)), names),
                });
            }
            if !self.eat(")") {
                argument = Some(self.name()?);
                self.close(opening, ")")?;
            }
        }
        Ok(Shape::Reference(Box::new(Reference {
            head,
            path,
            argument,
            has_parentheses,
        })))
    }

    /// A name, with the slashes and hyphens that are not arithmetic.
    fn name(&mut self) -> Parsed<Word> {
        let is_part = |token: &Token| {
            matches!(token.kind, Kind::Word | Kind::Number) || token.is("/") || token.is("-")
        };
        let length = match self.rest {
            [sign, name, ..] if sign.is("$") && name.kind == Kind::Word => 2,
            [sign, ..] if sign.is("$") => {
                self.take(1);
                let help = "a parameter is written as in `$n`";
                return Err(self.expected("a name").help(help));
            }
            [first, ..] if is_part(first) && self.names.is_variable(&first.text) => 1,
            [first, ..] if is_part(first) => {
                let pairs = self.rest.windows(2).take(MAX_NAME_PARTS);
                let joined = |pair: &&[Token]| pair[0].touches(&pair[1]) && is_part(&pair[1]);
                let length = 1 + pairs.take_while(joined).count();
                // `r-1` under a quantifier, `now-stamp` and `pi/2`.
                let may_be_value = first.kind == Kind::Word && self.scopes > 0
                    || first.is_any_keyword(&["now", "pi", "uptime"]);
                let is_arithmetic = may_be_value
                    && (length > MAX_NAME_PARTS
                        || !self.names.is_taken(&join(&self.rest[..length]).0));
                if is_arithmetic { 1 } else { length }
            }
            _ => return Err(self.expected("a name").help("name a topic from `Source:`")),
        };
        let (text, span) = join(self.take(length));
        Ok(Word { text, span })
    }

    fn field_name(&mut self) -> Parsed<String> {
        if self.rest.first().is_none_or(|next| next.kind != Kind::Word) {
            let help = "write `topic.field`, `topic.array[0]` or `node.publish`";
            return Err(self.expected("a field or an event").help(help));
        }
        Ok(self.word().text)
    }

    fn path(&mut self) -> Parsed<Vec<Step>> {
        let mut path = Vec::new();
        while let Some(token) = self.rest.first() {
            if self.eat(".") {
                path.push(Step::Field(self.field_name()?));
            } else if self.eat("[") {
                self.scopes += 1;
                path.push(Step::Select(self.above(Binding::Always)?));
                self.scopes -= 1;
                self.close(token, "]")?;
            } else {
                break;
            }
        }
        Ok(path)
    }
}
