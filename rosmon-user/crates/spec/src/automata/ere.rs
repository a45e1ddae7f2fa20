//! `open (read | write)* close`

use super::symbols::{BAR, Reading, Symbols, is_epsilon};
use crate::cursor::{Cursor, Parsed};
use crate::lexer::Kind;
use crate::{Ere, Language, SpecError};

pub const FORM: &str =
    "write it as in `open (read | write)* close`; there are also `+ ? ^3 ~ & epsilon empty`";
const MAX_NESTING: usize = 100;
const MAX_REPEATS: u32 = 10_000;

pub fn parse(cursor: Cursor<'_>, symbols: &mut Symbols<'_, '_>) -> Parsed<Reading> {
    let mut parser = Parser { cursor, symbols };
    let ere = parser.either(0)?;
    parser.cursor.end("an event or an operator")?;
    let names: Vec<_> = symbols
        .mentioned
        .values()
        .map(|symbol| symbol.name.as_str())
        .collect();
    Ok(Reading {
        parenthesised: Some(show(&ere, &names)),
        language: Language::Ere(ere),
        state_names: Vec::new(),
    })
}

struct Parser<'a, 's, 'r> {
    cursor: Cursor<'a>,
    symbols: &'a mut Symbols<'s, 'r>,
}

impl Parser<'_, '_, '_> {
    /// Operands for as long as `goes_on` says that another follows.
    fn list(
        &mut self,
        depth: usize,
        operand: fn(&mut Self, usize) -> Parsed<Ere>,
        goes_on: fn(&mut Cursor<'_>) -> bool,
        join: fn(Vec<Ere>) -> Ere,
    ) -> Parsed<Ere> {
        let mut operands = vec![operand(self, depth)?];
        while goes_on(&mut self.cursor) {
            operands.push(operand(self, depth)?);
        }
        Ok(if operands.len() == 1 {
            operands.remove(0)
        } else {
            join(operands)
        })
    }

    fn either(&mut self, depth: usize) -> Parsed<Ere> {
        self.list(depth, Self::both, |cursor| cursor.eat(BAR), Ere::Either)
    }

    fn both(&mut self, depth: usize) -> Parsed<Ere> {
        self.list(
            depth,
            Self::sequence,
            |cursor| cursor.eat(&["&", "&&"]),
            Ere::Both,
        )
    }

    fn sequence(&mut self, depth: usize) -> Parsed<Ere> {
        let goes_on = |cursor: &mut Cursor<'_>| {
            cursor
                .rest
                .first()
                .is_some_and(|next| next.kind == Kind::Word || next.is("(") || next.is("~"))
        };
        self.list(depth, Self::factor, goes_on, Ere::Sequence)
    }

    fn deeper(&self, depth: usize) -> Parsed<usize> {
        if depth < MAX_NESTING {
            return Ok(depth + 1);
        }
        let message = format!("an ere nests at most {MAX_NESTING} levels deep");
        Err(SpecError::new(self.cursor.last, message)
            .help("write it as a `cfg`, with names for its parts"))
    }

    fn factor(&mut self, depth: usize) -> Parsed<Ere> {
        if self.cursor.eat(&["~"]) {
            return Ok(Ere::Complement(self.factor(self.deeper(depth)?)?.into()));
        }
        let operand = self.operand(depth)?;
        let repeated = if self.cursor.eat(&["*"]) {
            Ere::Star(operand.into())
        } else if self.cursor.eat(&["+"]) {
            Ere::Plus(operand.into())
        } else if self.cursor.eat(&["?"]) {
            Ere::Either(vec![operand, Ere::Epsilon])
        } else if self.cursor.eat(&["^"]) {
            let fits = |text: &str| text.parse().ok().filter(|count| *count <= MAX_REPEATS);
            let count = self
                .cursor
                .take_if(|it| it.kind == Kind::Number && fits(&it.text).is_some());
            let count = count.and_then(|count| fits(&count.text));
            Ere::Repeat(
                operand.into(),
                count.ok_or_else(|| {
                    self.cursor
                        .expected(&format!("a count up to {MAX_REPEATS}"))
                })?,
            )
        } else {
            operand
        };
        Ok(repeated)
    }

    fn operand(&mut self, depth: usize) -> Parsed<Ere> {
        if self.cursor.eat(&["("]) {
            let inner = self.either(self.deeper(depth)?)?;
            return self.cursor.require(&[")"]).map(|()| inner);
        }
        Ok(match self.cursor.word("an event or `(`")? {
            word if self.symbols.is_declared(word)
                || !is_epsilon(word) && !word.is_keyword("empty") =>
            {
                self.symbols.index(word).map_or(Ere::Empty, Ere::Symbol)
            }
            word if is_epsilon(word) => Ere::Epsilon,
            _ => Ere::Empty,
        })
    }
}

fn show(ere: &Ere, names: &[&str]) -> String {
    let part = |ere: &Ere| match ere {
        Ere::Empty | Ere::Epsilon | Ere::Symbol(_) => show(ere, names),
        _ => format!("({})", show(ere, names)),
    };
    let joined =
        |parts: &[Ere], separator| parts.iter().map(part).collect::<Vec<_>>().join(separator);
    match ere {
        Ere::Empty => "empty".to_owned(),
        Ere::Epsilon => "epsilon".to_owned(),
        Ere::Symbol(symbol) => names[*symbol].to_owned(),
        Ere::Sequence(parts) => joined(parts, " "),
        Ere::Either(parts) => joined(parts, " | "),
        Ere::Both(parts) => joined(parts, " & "),
        Ere::Complement(operand) => format!("~{}", part(operand)),
        Ere::Star(operand) => format!("{}*", part(operand)),
        Ere::Plus(operand) => format!("{}+", part(operand)),
        Ere::Repeat(operand, count) => format!("{}^{count}", part(operand)),
    }
}
