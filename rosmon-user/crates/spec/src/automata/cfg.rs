//! `S -> lock S unlock S | epsilon`

use std::collections::BTreeMap;

use super::symbols::{ARROW, BAR, Reading, Symbols, is_epsilon};
use crate::cursor::{Cursor, Parsed};
use crate::lexer::{Kind, Token};
use crate::{CfgItem, Language, Nonterminal, SpecError};

pub const FORM: &str = "write productions as in `S -> lock T unlock S | epsilon, T -> use T | use`";

/// The name that a production at the start of `tokens` is for.
fn head(tokens: &[Token]) -> Option<&Token> {
    match tokens {
        [name, arrow, ..] if name.kind == Kind::Word && ARROW.contains(&arrow.text.as_str()) => {
            Some(name)
        }
        _ => None,
    }
}

pub fn parse(mut cursor: Cursor<'_>, symbols: &mut Symbols<'_, '_>) -> Parsed<Reading> {
    let (mut indices, mut grammar) = (BTreeMap::new(), Vec::new());
    for name in cursor.rest.windows(2).filter_map(head) {
        if symbols.is_declared(name) || is_epsilon(name) {
            let error = SpecError::new(name.span, format!("`{}` already has a meaning", name.text));
            symbols.complain(error.help("give the left side of a production a name of its own"));
        }
        indices.entry(name.text.as_str()).or_insert_with(|| {
            grammar.push(Nonterminal {
                name: name.text.clone(),
                alternatives: Vec::new(),
            });
            grammar.len() - 1
        });
    }
    loop {
        let name = cursor.word("a production")?;
        let Some(&index) = indices
            .get(name.text.as_str())
            .filter(|_| cursor.eat(ARROW))
        else {
            return Err(cursor.expected("`->`"));
        };
        loop {
            grammar[index]
                .alternatives
                .push(alternative(&mut cursor, &indices, symbols)?);
            if !cursor.eat(BAR) {
                break;
            }
        }
        // A production's own arrow shows where it begins, so the comma may be left out.
        cursor.eat(&[",", ";"]);
        if cursor.rest.is_empty() {
            return Ok(Reading {
                language: Language::Cfg(grammar),
                parenthesised: None,
                state_names: Vec::new(),
            });
        }
    }
}

fn alternative(
    cursor: &mut Cursor<'_>,
    nonterminals: &BTreeMap<&str, usize>,
    symbols: &mut Symbols<'_, '_>,
) -> Parsed<Vec<CfgItem>> {
    let mut items = Vec::new();
    loop {
        let word = cursor.word("an event, a nonterminal or `epsilon`")?;
        match nonterminals.get(word.text.as_str()) {
            Some(&index) => items.push(CfgItem::Nonterminal(index)),
            None if is_epsilon(word) && !symbols.is_declared(word) => {}
            None => items.extend(symbols.index(word).map(CfgItem::Symbol)),
        }
        if cursor
            .rest
            .first()
            .is_none_or(|next| next.kind != Kind::Word)
            || head(cursor.rest).is_some()
        {
            return Ok(items);
        }
    }
}
