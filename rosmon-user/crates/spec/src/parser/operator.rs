//! Which tokens are operators, and the time bounds that may follow them.

use super::{Parsed, Parser, reference};
use crate::lexer::{Kind, Token};
use crate::syntax::{Binding, Infix, Prefix};
use crate::{
    Arithmetic, Bounds, Connective, FutureOperator, PastOperator, Relation, SpecError,
    UntilOperator,
};

const BOUNDS: &str = "bounds are inclusive, and written as in `[0,100ms]` or `[2s,inf]`; the units are ns, us, ms, s, min and h";

impl Parser<'_> {
    pub(super) fn prefix(&mut self) -> Parsed<Option<Prefix>> {
        let found = match self.rest.first() {
            Some(token) if token.kind == Kind::Word && token.text == "o" && self.o_is_next() => {
                Some(Prefix::Future(FutureOperator::Next, Bounds::default()))
            }
            token => token.and_then(prefix),
        };
        let Some(mut operator) = found else {
            return Ok(None);
        };
        self.take(1);
        if let Prefix::Past(_, bounds) | Prefix::Future(_, bounds) = &mut operator {
            *bounds = self.bounds()?;
        }
        Ok(Some(operator))
    }

    /// Where `o` could be either, a name of the user's wins.
    fn o_is_next(&self) -> bool {
        let after = self.rest.get(1..).unwrap_or_default();
        let Some(next) = after.first() else {
            return false;
        };
        if next.is("[") {
            let mut inside = after
                .iter()
                .skip(1)
                .take_while(|it| !it.is("]") && !it.is("("));
            return inside.any(|token| token.is(","));
        }
        let starts_operand = next.is("(")
            || prefix(next).is_some()
            || reference::starts_at(next)
            || matches!(next.kind, Kind::Number | Kind::Text)
            || next.is_any_keyword(&["true", "false"]);
        let continues = infix(after).is_some() || next.is_any_keyword(&["for", "expires"]);
        starts_operand && !(continues && (self.scopes > 0 || self.names.is_taken("o")))
    }

    /// Takes the next operator if it binds tighter than `floor`.
    pub(super) fn infix(&mut self, floor: Binding) -> Parsed<Option<Infix>> {
        let Some(mut operator) = infix(self.rest).filter(|it| it.binding() > floor) else {
            return Ok(None);
        };
        self.take(1 + usize::from(operator == Infix::NotIn));
        if let Infix::Since(bounds) | Infix::Until(_, bounds) = &mut operator {
            *bounds = self.bounds()?;
        }
        Ok(Some(operator))
    }

    fn bounds(&mut self) -> Parsed<Bounds> {
        if !self.eat("[") {
            return Ok(Bounds::default());
        }
        let opening = self.last;
        let lower = self.duration()?;
        if !self.eat(",") {
            return Err(self.expected("`,`").help(BOUNDS));
        }
        let upper = match self.rest.first() {
            Some(token) if token.is_keyword("inf") || token.text == "∞" => {
                self.take(1);
                None
            }
            _ => Some(self.duration()?),
        };
        if !self.eat("]") {
            return Err(self.expected("`]`").help(BOUNDS));
        }
        if upper.is_some_and(|upper| upper < lower) {
            let error = SpecError::new(opening.to(self.last), "no time lies within these bounds");
            return Err(error.help("put the smaller one first; a bare number is seconds"));
        }
        Ok(Bounds { lower, upper })
    }
}

fn prefix(token: &Token) -> Option<Prefix> {
    if token.is_keyword("not") {
        return Some(Prefix::Not);
    }
    let unbounded = Bounds::default();
    let operator = match token.text.as_str() {
        "!" => Prefix::Not,
        "[]" => Prefix::Future(FutureOperator::Always, unbounded),
        "<>" => Prefix::Future(FutureOperator::Eventually, unbounded),
        "(*)" => Prefix::Past(PastOperator::Previous, unbounded),
        "<*>" => Prefix::Past(PastOperator::Once, unbounded),
        "[*]" => Prefix::Past(PastOperator::SoFar, unbounded),
        "-" => Prefix::Sign(Arithmetic::Subtract),
        "+" => Prefix::Sign(Arithmetic::Add),
        _ => return None,
    };
    (token.kind == Kind::Symbol).then_some(operator)
}

fn infix(tokens: &[Token]) -> Option<Infix> {
    let (token, rest) = tokens.split_first()?;
    let unbounded = Bounds::default();
    if !matches!(token.kind, Kind::Word | Kind::Symbol) {
        return None;
    }
    Some(match token.text.to_ascii_lowercase().as_str() {
        "<=>" | "<->" => Infix::Connect(Connective::Iff),
        "=>" | "->" | "implies" => Infix::Connect(Connective::Implies),
        "or" | "||" => Infix::Connect(Connective::Or),
        "xor" => Infix::Connect(Connective::Xor),
        "and" | "&&" => Infix::Connect(Connective::And),
        "s" if token.text == "S" => Infix::Since(unbounded),
        "u" if token.text == "U" => Infix::Until(UntilOperator::Until, unbounded),
        "w" if token.text == "W" => Infix::Until(UntilOperator::WeakUntil, unbounded),
        "r" if token.text == "R" => Infix::Until(UntilOperator::Release, unbounded),
        "in" => Infix::In,
        "not" if rest.first()?.is_keyword("in") => Infix::NotIn,
        "==" | "=" => Infix::Compare(Relation::Equal),
        "!=" => Infix::Compare(Relation::NotEqual),
        "<" => Infix::Compare(Relation::Less),
        "<=" => Infix::Compare(Relation::LessOrEqual),
        ">" => Infix::Compare(Relation::Greater),
        ">=" => Infix::Compare(Relation::GreaterOrEqual),
        "+" => Infix::Calculate(Arithmetic::Add),
        "-" => Infix::Calculate(Arithmetic::Subtract),
        "*" => Infix::Calculate(Arithmetic::Multiply),
        "/" => Infix::Calculate(Arithmetic::Divide),
        "%" => Infix::Calculate(Arithmetic::Remainder),
        _ => return None,
    })
}

/// The error for a token that follows a complete expression.
pub fn not_an_operator(token: &Token) -> SpecError {
    let help = match token.text.to_ascii_lowercase().as_str() {
        _ if token.kind == Kind::UnclosedText => return token.unexpected("an operator"),
        "s" | "since" => "the operator since is a capital `S`".to_owned(),
        "u" | "until" => "the operator until is a capital `U`".to_owned(),
        "w" | "unless" => "the operator weak until is a capital `W`".to_owned(),
        "r" | "release" => "the operator release is a capital `R`".to_owned(),
        "within" => {
            "a deadline is written as in `<>[0,100ms] b`, or in plain words after `rule NAME:`"
                .to_owned()
        }
        "^" => "write `xor` for conditions, and `pow(x, 2)` for a power".to_owned(),
        "]" => "remove it, or add its `[`".to_owned(),
        "&" => "write `and` or `&&`".to_owned(),
        "|" => "write `or` or `||`".to_owned(),
        "<>" | "≠" => "write `!=`".to_owned(),
        "≤" => "write `<=`".to_owned(),
        "≥" => "write `>=`".to_owned(),
        ")" => "remove it, or add its `(`".to_owned(),
        "," => "a decimal point is `.`; conditions are joined by `and`".to_owned(),
        word @ ("default" | "expires") => format!("`{word}` follows a value under `Var:`, once"),
        _ if token.starts_line && token.kind == Kind::Word => {
            format!("if `{}` begins a new entry, its `:` is missing", token.text)
        }
        _ => "join conditions with `and`, `or`, `=>` or `S`".to_owned(),
    };
    token.unexpected("an operator").help(help)
}
