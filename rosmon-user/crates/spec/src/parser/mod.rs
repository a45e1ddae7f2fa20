//! An entry's tokens to an expression, by precedence climbing.
//!
//! Few words are reserved. `S`, `in` or `for` is an operator only after an
//! operand, and `any` only before `x in`, so each can be a name as well.

mod argument;
mod literal;
mod operator;
mod pattern;
mod reference;

pub use literal::{bare_bounds, number};
use operator::not_an_operator;
pub use pattern::pattern;

use std::time::Duration;

use super::lexer::{Kind, Token};
use super::spelling::Operand;
use super::syntax::{Binding, Declaration, Expr, Infix, Prefix, Quantified, Shape, Walk, Word};
use super::{Bounds, Connective, FutureOperator, Scalar, Span, SpecError};

const MAX_NESTING: usize = 100;
const MAX_TOKENS: usize = 2000;

pub const RESERVED: [&str; 9] = [
    "not", "and", "or", "xor", "implies", "true", "false", "none", "default",
];

type Parsed<T> = Result<T, SpecError>;

/// What the grammar needs to know of the names defined so far.
pub trait Names {
    /// Tells the subtraction `a-b` from the one name `car-control`.
    fn is_variable(&self, name: &str) -> bool;
    /// Tells a name `o` from the operator.
    fn is_taken(&self, name: &str) -> bool;
    /// One may stand for a duration.
    fn constant(&self, name: &str) -> Option<&Scalar>;
}

/// Parses all of `tokens`, which follow what stands at `after`.
pub fn expression(tokens: &[Token], after: Span, names: &dyn Names) -> Parsed<Expr> {
    let mut parser = Parser::new(tokens, after, names)?;
    let expr = parser.above(Binding::Always)?;
    parser.finish(expr)
}

/// The same, or a list.
pub fn constant(tokens: &[Token], after: Span, names: &dyn Names) -> Parsed<Expr> {
    let mut parser = Parser::new(tokens, after, names)?;
    let expr = parser.item()?;
    parser.finish(expr)
}

/// One duration, and nothing else.
pub fn duration(tokens: &[Token], after: Span, names: &dyn Names) -> Parsed<Duration> {
    let mut parser = Parser::new(tokens, after, names)?;
    let duration = parser.duration()?;
    parser.finish(duration)
}

/// An expression, with `default` and `expires` allowed at the end.
pub fn declaration(tokens: &[Token], after: Span, names: &dyn Names) -> Parsed<Declaration> {
    let mut parser = Parser::new(tokens, after, names)?;
    let value = parser.above(Binding::Always)?;
    let (mut default, mut expires) = (None, None);
    loop {
        if default.is_none() && parser.eat_keyword("default") {
            default = Some(parser.above(Binding::Always)?);
        } else if expires.is_none() && parser.eat_keyword("expires") {
            expires = Some(parser.duration()?);
        } else {
            return parser.finish(Declaration {
                value,
                default,
                expires,
            });
        }
    }
}

/// Whether `tokens` begin as `any r in` or `all i, r in` do.
pub fn opens_quantifier(tokens: &[Token]) -> bool {
    opens_walk(tokens, &["any", "all"])
}

/// Whether `tokens` begin with one of the `keywords`, and go on as `r in` or `i, r in`.
fn opens_walk(tokens: &[Token], keywords: &[&str]) -> bool {
    let names_element = |tokens: &[Token]| match tokens {
        [name, keyword, ..] => name.kind == Kind::Word && keyword.is_keyword("in"),
        _ => false,
    };
    match tokens {
        [keyword, rest @ ..] if keyword.is_any_keyword(keywords) => match rest {
            [index, comma, rest @ ..] if comma.is(",") => {
                index.kind == Kind::Word && names_element(rest)
            }
            // In `any not in [1, 2]`, `any` is a name.
            _ => names_element(rest) && !rest[0].is_keyword("not"),
        },
        _ => false,
    }
}

struct Parser<'a> {
    rest: &'a [Token],
    /// Of the token taken last.
    last: Span,
    nesting: usize,
    /// The quantifiers and brackets around this place. Each brings names that `names` lacks.
    scopes: usize,
    names: &'a dyn Names,
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Token], after: Span, names: &'a dyn Names) -> Parsed<Self> {
        if tokens.len() > MAX_TOKENS {
            let message = format!("an expression is at most {MAX_TOKENS} words and symbols long");
            return Err(SpecError::new(after, message).help("split it into several properties"));
        }
        Ok(Self {
            rest: tokens,
            last: after,
            nesting: 0,
            scopes: 0,
            names,
        })
    }

    fn finish<T>(self, parsed: T) -> Parsed<T> {
        match self.rest.first() {
            Some(token) => Err(not_an_operator(token)),
            None => Ok(parsed),
        }
    }

    fn take(&mut self, count: usize) -> &'a [Token] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        self.last = taken.last().map_or(self.last, |token| token.span);
        taken
    }

    fn at(&self, symbol: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(symbol))
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.at(symbol);
        self.take(usize::from(found));
        found
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.rest.first().is_some_and(|it| it.is_keyword(keyword));
        self.take(usize::from(found));
        found
    }

    fn expected(&self, what: &str) -> SpecError {
        match self.rest.first() {
            Some(token) => token.unexpected(what),
            None => SpecError::new(self.last, format!("expected {what} after this")),
        }
    }

    fn descend(&mut self) -> Parsed<()> {
        if self.nesting > MAX_NESTING {
            let message = format!("an expression nests at most {MAX_NESTING} levels deep");
            return Err(SpecError::new(self.last, message).help("name its parts under `Event:`"));
        }
        self.nesting += 1;
        Ok(())
    }

    /// An expression of the operators that bind tighter than `floor`.
    fn above(&mut self, floor: Binding) -> Parsed<Expr> {
        self.descend()?;
        let mut left = self.operand()?;
        let mut previous = None;
        loop {
            let start = left.span;
            let shape = if Binding::For > floor
                && !opens_walk(self.rest, &["for"])
                && self.eat_keyword("for")
            {
                self.require_no_chain(previous.replace(Binding::For), Binding::For)?;
                Shape::Lasted(Box::new(left), self.duration()?)
            } else if let Some(operator) = self.infix(floor)? {
                self.require_no_chain(previous.replace(operator.binding()), operator.binding())?;
                let right = self.right_operand(operator)?;
                Shape::Infix(operator, Box::new(left), Box::new(right))
            } else {
                break;
            };
            left = Expr::new(start.to(self.last), shape);
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn require_no_chain(&self, previous: Option<Binding>, next: Binding) -> Parsed<()> {
        let (message, help) = match previous {
            Some(Binding::Compare) if next >= Binding::Compare => {
                ("comparisons do not chain", "write `a < b and b < c`")
            }
            Some(Binding::For) if next >= Binding::For => (
                "`for` takes one plain duration",
                "write it as in `pressed for 200ms`",
            ),
            _ => return Ok(()),
        };
        Err(SpecError::new(self.last, message).help(help))
    }

    fn right_operand(&mut self, operator: Infix) -> Parsed<Expr> {
        match self
            .rest
            .first()
            .filter(|_| matches!(operator, Infix::In | Infix::NotIn))
        {
            Some(empty) if empty.is("[]") => Err(SpecError::new(empty.span, "this list is empty")
                .help("list the values, as in `[1, 2]`")),
            Some(opening) if opening.is("[") => self.item(),
            _ => self.above(operator.right_operand_above()),
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        const OPERAND: &str = "a name, a value or `(`";
        let Some(token) = self.rest.first() else {
            return Err(self.expected(OPERAND).help("complete the expression"));
        };
        let shape = if opens_quantifier(self.rest) {
            Shape::Quantified(self.quantified()?)
        } else if let Some(operator) = self.prefix()? {
            let operand = self.above(operator.binding())?;
            require_clear_reach(operator, &operand)?;
            Shape::Prefix(operator, Box::new(operand))
        } else if self.eat("(") {
            let inner = self.above(Binding::Always)?;
            self.close(token, ")")?;
            inner.shape
        } else if let Some(value) = self.literal()? {
            Shape::Literal(value)
        } else if reference::starts_at(token) {
            self.reference_or_call()?
        } else if token.is("[") {
            return Err(token.unexpected(OPERAND).help(
                "time bounds follow a temporal operator, as in `<>[0,1s] b`, and a list follows `in`",
            ));
        } else {
            return Err(token
                .unexpected(OPERAND)
                .help("remove it, or add the operand"));
        };
        Ok(Expr {
            span: token.span.to(self.last),
            shape,
            in_parentheses: token.is("("),
        })
    }

    fn close(&mut self, opening: &Token, closing: &str) -> Parsed<()> {
        if self.eat(closing) {
            return Ok(());
        }
        let unclosed = format!("this `{}` is never closed", opening.text);
        match self.rest.first() {
            Some(token) if !token.is(")") && !token.is("]") => Err(not_an_operator(token)),
            _ => Err(SpecError::new(opening.span, unclosed).help(format!("add a `{closing}`"))),
        }
    }

    fn word(&mut self) -> Word {
        let (text, span) = super::lexer::join(self.take(1));
        Word { text, span }
    }

    /// What `opens_quantifier` found.
    fn quantified(&mut self) -> Parsed<Box<Quantified>> {
        let all = self.word().text.eq_ignore_ascii_case("all");
        let walk = self.walk()?;
        if !self.eat(":") {
            let help = "write it as in `any r in scan.ranges: r < 0.4`";
            return Err(self.expected("`:`").help(help));
        }
        self.scopes += 1;
        let body = self.above(Binding::Always)?;
        self.scopes -= 1;
        // Any element that fails the premise would satisfy it, which is seldom meant.
        if let Shape::Infix(Infix::Connect(Connective::Implies), ..) = body.shape
            && !all
            && !body.in_parentheses
        {
            return Err(
                SpecError::new(body.span, "it is unclear whether `any` covers this `=>`")
                    .help("add parentheses: `(any x in array: a) => b`"),
            );
        }
        Ok(Box::new(Quantified { all, walk, body }))
    }

    /// What `opens_walk` found after the keyword.
    fn walk(&mut self) -> Parsed<Walk> {
        let first = self.word();
        let (index, element) = match self.eat(",") {
            true => (Some(first), self.word()),
            false => (None, first),
        };
        self.take(1);
        let array = self.above(Binding::Sign)?;
        Ok(Walk {
            index,
            element,
            array,
        })
    }
}

/// Refuses `[] a or [] b`, which other tools read as `([] a) or ([] b)`. In
/// `[] a => [][0,1s] b` the second is plainly the lesser, so that stands.
fn require_clear_reach(operator: Prefix, body: &Expr) -> Parsed<()> {
    let Prefix::Future(FutureOperator::Always, outer) = operator else {
        return Ok(());
    };
    let mut rest = body;
    while let Shape::Infix(infix, left, right) = &rest.shape
        && !rest.in_parentheses
    {
        if let Shape::Prefix(Prefix::Future(FutureOperator::Always, inner), _) = right.shape
            && !right.in_parentheses
            && (inner == Bounds::default() || outer != Bounds::default())
        {
            let left = Operand(left);
            let help = format!(
                "add parentheses: `({operator}{left}) {infix} ({right})` or \
                 `{operator}({left} {infix} {right})`"
            );
            let message = "it is unclear whether the `[]` before this one covers it";
            return Err(SpecError::new(right.span, message).help(help));
        }
        rest = right;
    }
    Ok(())
}
