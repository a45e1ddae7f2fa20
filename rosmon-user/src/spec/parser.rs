//! An entry's tokens to an expression, by precedence climbing.

use super::lexer::{Kind, Token, join, span_of};
use super::syntax::{Binding, Expr, Infix, Prefix, Reference, Shape, Word};
use super::{Arithmetic, Connective, PastOperator, Relation, Scalar, Span, SpecError};
use crate::event::PathStep;

const MAX_NESTING: usize = 100;
const MAX_TOKENS: usize = 2000;

pub const RESERVED: [&str; 9] = [
    "not", "and", "or", "xor", "implies", "true", "false", "none", "default",
];

type Parsed<T> = Result<T, SpecError>;

/// Parses all of `tokens`, which follow what stands at `after`. `is_variable`
/// tells the subtraction `a-b` from the one name `car-control`.
pub fn expression(
    tokens: &[Token],
    after: Span,
    is_variable: &dyn Fn(&str) -> bool,
) -> Parsed<Expr> {
    if tokens.len() > MAX_TOKENS {
        let message = format!("an expression is at most {MAX_TOKENS} words and symbols long");
        return Err(SpecError::new(after, message).help("split it into several properties"));
    }
    let mut parser = Parser {
        rest: tokens,
        last: after,
        nesting: 0,
        is_variable,
    };
    let expr = parser.above(Binding::Always)?;
    match parser.rest.first() {
        Some(token) => Err(not_an_operator(token)),
        None => Ok(expr),
    }
}

struct Parser<'a> {
    rest: &'a [Token],
    /// Of the token taken last.
    last: Span,
    nesting: usize,
    is_variable: &'a dyn Fn(&str) -> bool,
}

impl<'a> Parser<'a> {
    fn take(&mut self, count: usize) -> &'a [Token] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        self.last = taken.last().map_or(self.last, |token| token.span);
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.rest.first().is_some_and(|token| token.is(symbol));
        self.take(usize::from(found));
        found
    }

    fn expected(&self, what: &str) -> SpecError {
        match self.rest.first() {
            Some(token) => token.unexpected(what),
            None => SpecError::new(self.last, format!("expected {what} after this")),
        }
    }

    /// An expression of the operators that bind tighter than `floor`.
    fn above(&mut self, floor: Binding) -> Parsed<Expr> {
        if self.nesting > MAX_NESTING {
            let message = format!("an expression nests at most {MAX_NESTING} levels deep");
            return Err(SpecError::new(self.last, message).help("name its parts under `Event:`"));
        }
        self.nesting += 1;
        let mut left = self.operand()?;
        let mut compared = false;
        while let Some(operator) = self.rest.first().and_then(infix)
            && operator.binding() > floor
        {
            self.take(1);
            let compares = operator.binding() == Binding::Compare;
            if compares && compared {
                return Err(SpecError::new(self.last, "comparisons do not chain")
                    .help("write `a < b and b < c`"));
            }
            compared = compares;
            let right = self.above(operator.right_operand_above())?;
            left = Expr {
                span: left.span.to(right.span),
                shape: Shape::Infix(operator, Box::new(left), Box::new(right)),
            };
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        const OPERAND: &str = "a name, a value or `(`";
        let Some(token) = self.rest.first() else {
            return Err(self.expected(OPERAND).help("complete the expression"));
        };
        if let Some(error) = unsupported_operand(token, self.rest.get(1)) {
            return Err(error);
        }
        let shape = if let Some(operator) = prefix(token) {
            self.take(1);
            let operand = self.above(operator.binding())?;
            Shape::Prefix(operator, Box::new(operand))
        } else if self.eat("(") {
            let inner = self.above(Binding::Always)?;
            self.close_parenthesis(token)?;
            inner.shape
        } else if let Some(value) = self.literal()? {
            Shape::Literal(value)
        } else if token.is("/") || token.kind == Kind::Word && !token.is_any_keyword(&RESERVED) {
            Shape::Reference(self.reference()?)
        } else {
            return Err(token
                .unexpected(OPERAND)
                .help("remove it, or add the operand"));
        };
        Ok(Expr {
            span: token.span.to(self.last),
            shape,
        })
    }

    fn close_parenthesis(&mut self, opening: &Token) -> Parsed<()> {
        if self.eat(")") {
            return Ok(());
        }
        Err(match self.rest.first() {
            Some(token) => not_an_operator(token),
            None => SpecError::new(opening.span, "this `(` is never closed").help("add a `)`"),
        })
    }

    fn literal(&mut self) -> Parsed<Option<Scalar>> {
        let value = match self.rest {
            [token, ..] if token.kind == Kind::Text => Scalar::Text(token.text.clone().into()),
            [token, ..] if token.is_keyword("true") => Scalar::Bool(true),
            [token, ..] if token.is_keyword("false") => Scalar::Bool(false),
            [token, ..] if token.kind == Kind::Number => number(&token.text, token.span)?,
            [point, digits, ..] if point.is(".") && digits.kind == Kind::Number => {
                let (text, span) = join(self.take(2));
                return number(&text, span).map(Some);
            }
            _ => return Ok(None),
        };
        self.take(1);
        Ok(Some(value))
    }

    /// A name, with the slashes and hyphens that are not arithmetic.
    fn name(&mut self) -> Parsed<Word> {
        let is_part = |token: &Token| {
            matches!(token.kind, Kind::Word | Kind::Number) || token.is("/") || token.is("-")
        };
        let length = match self.rest.first() {
            Some(first) if first.is("$") => return Err(parameter(first)),
            Some(first) if is_part(first) && (self.is_variable)(&first.text) => 1,
            Some(first) if is_part(first) => {
                let pairs = self.rest.windows(2);
                let joined = |pair: &&[Token]| pair[0].touches(&pair[1]) && is_part(&pair[1]);
                1 + pairs.take_while(joined).count()
            }
            _ => return Err(self.expected("a name").help("name a topic from `Source:`")),
        };
        let (text, span) = join(self.take(length));
        Ok(Word { text, span })
    }

    fn reference(&mut self) -> Parsed<Reference> {
        let head = self.name()?;
        let mut path = Vec::new();
        loop {
            if self.eat(".") {
                path.push(self.field()?);
            } else if self.rest.first().is_some_and(|token| token.is("[")) {
                path.push(self.index()?);
            } else {
                break;
            }
        }
        let mut argument = None;
        if let [opening, ..] = self.rest
            && opening.is("(")
        {
            if path.is_empty() {
                let what = format!("functions such as `{}(...)` are", head.text);
                return Err(SpecError::unsupported(head.span, &what)
                    .help("use comparisons and `+ - * / %`: `abs(v) < 2` is `v < 2 and v > -2`"));
            }
            self.take(1);
            if !self.eat(")") {
                argument = Some(self.name()?);
                self.close_parenthesis(opening)?;
            }
        }
        Ok(Reference {
            head,
            path,
            argument,
        })
    }

    fn field(&mut self) -> Parsed<PathStep> {
        match self.rest.first() {
            Some(token) if token.kind == Kind::Word => {
                self.take(1);
                Ok(PathStep::Field(token.text.clone()))
            }
            _ => Err(self
                .expected("a field or an event")
                .help("write `topic.field`, `topic.array[0]` or `node.publish`")),
        }
    }

    fn index(&mut self) -> Parsed<PathStep> {
        if let [_, digits, closing, ..] = self.rest
            && digits.kind == Kind::Number
            && closing.is("]")
            && let Ok(index) = digits.text.parse()
        {
            self.take(3);
            return Ok(PathStep::Index(index));
        }
        let what = "an index that is not a whole number from 0 is";
        Err(SpecError::unsupported(span_of(self.take(2)), what).help("write it as in `ranges[0]`"))
    }
}

fn number(text: &str, span: Span) -> Parsed<Scalar> {
    if let Ok(whole) = text.parse() {
        return Ok(Scalar::Int(whole));
    }
    if let Ok(float) = text.parse() {
        return Ok(Scalar::Float(float));
    }
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Err(if ["ns", "us", "ms", "s", "min", "h"].contains(&unit) {
        SpecError::unsupported(span, "durations with a unit are")
            .help("write a number of seconds, such as `0.3`")
    } else {
        SpecError::new(span, format!("`{text}` is not a number"))
            .help("write it in decimal and without a unit, as in `16`, `0.5` or `1e-3`")
    })
}

fn prefix(token: &Token) -> Option<Prefix> {
    if token.is_keyword("not") {
        return Some(Prefix::Not);
    }
    let operator = match token.text.as_str() {
        "[]" => Prefix::Always,
        "!" => Prefix::Not,
        "(*)" => Prefix::Past(PastOperator::Previous),
        "<*>" => Prefix::Past(PastOperator::Once),
        "[*]" => Prefix::Past(PastOperator::SoFar),
        "-" => Prefix::Sign(Arithmetic::Subtract),
        "+" => Prefix::Sign(Arithmetic::Add),
        _ => return None,
    };
    (token.kind == Kind::Symbol).then_some(operator)
}

fn infix(token: &Token) -> Option<Infix> {
    if !matches!(token.kind, Kind::Word | Kind::Symbol) {
        return None;
    }
    Some(match token.text.to_ascii_lowercase().as_str() {
        "<=>" | "<->" => Infix::Connect(Connective::Iff),
        "=>" | "->" | "implies" => Infix::Connect(Connective::Implies),
        "or" | "||" => Infix::Connect(Connective::Or),
        "xor" => Infix::Connect(Connective::Xor),
        "and" | "&&" => Infix::Connect(Connective::And),
        "s" if token.text == "S" => Infix::Since,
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

fn future(token: &Token) -> SpecError {
    let what = format!("future operators such as `{}` are", token.text);
    SpecError::unsupported(token.span, &what)
        .help("state the rule by looking back, with `(*)`, `<*>`, `[*]` or `S`")
}

fn parameter(token: &Token) -> SpecError {
    SpecError::unsupported(token.span, "parameters such as `$n` are")
        .help("name a node or topic from `Source:`; a glob there stands for several")
}

/// The error for a construct of the wider language that starts at `token`.
fn unsupported_operand(token: &Token, next: Option<&Token>) -> Option<SpecError> {
    let operand_follows = next.is_some_and(|next| {
        let starts_one = next.kind == Kind::Word || next.is("(") || next.is("<>");
        infix(next).is_none() && (starts_one || prefix(next).is_some())
    });
    let is_next_operator = token.kind == Kind::Word && token.text == "o" && operand_follows;
    if token.is("<>") || is_next_operator {
        Some(future(token))
    } else if token.is("$") {
        Some(parameter(token))
    } else if token.is("[") && next.is_some_and(|next| next.kind == Kind::Number) {
        Some(
            SpecError::unsupported(token.span, "time bounds are")
                .help("without a bound, the operator covers the whole run"),
        )
    } else if token.is_any_keyword(&["any", "all"]) && operand_follows {
        Some(
            SpecError::unsupported(token.span, "quantifiers over arrays are")
                .help("name single elements, as in `ranges[0]`"),
        )
    } else {
        None
    }
}

/// The error for a token that follows a complete expression.
fn not_an_operator(token: &Token) -> SpecError {
    if token.kind == Kind::Word && ["U", "W", "R"].contains(&token.text.as_str()) {
        return future(token);
    }
    if token.is_any_keyword(&["for", "expires", "in"]) {
        return SpecError::unsupported(token.span, &format!("`{}` is", token.text))
            .help("use comparisons joined by `and` and `or`");
    }
    let help = match token.text.to_ascii_lowercase().as_str() {
        _ if token.kind == Kind::UnclosedText => return token.unexpected("an operator"),
        "s" | "since" => "the operator since is a capital `S`".to_owned(),
        "&" => "write `and` or `&&`".to_owned(),
        "|" => "write `or` or `||`".to_owned(),
        "<>" | "≠" => "write `!=`".to_owned(),
        "≤" => "write `<=`".to_owned(),
        "≥" => "write `>=`".to_owned(),
        ")" => "remove it, or add its `(`".to_owned(),
        "," => "a decimal point is `.`; conditions are joined by `and`".to_owned(),
        "default" => "only a field under `Var:` takes a default".to_owned(),
        _ if token.starts_line && token.kind == Kind::Word => {
            format!("if `{}` begins a new entry, its `:` is missing", token.text)
        }
        _ => "join conditions with `and`, `or`, `=>` or `S`".to_owned(),
    };
    token.unexpected("an operator").help(help)
}
