//! `idle [ arm -> armed  default idle ]  armed [ fire -> idle ]`

use std::collections::{BTreeMap, BTreeSet};

use super::symbols::{ARROW, Reading, Symbols};
use crate::cursor::{Cursor, Parsed};
use crate::lexer::{Kind, Token};
use crate::{FsmState, Language, SpecError};

pub const FORM: &str =
    "write states as in `idle [ arm -> armed  default idle ]  armed [ fire -> idle ]`";

/// Each state's index, by its name.
struct States<'a>(BTreeMap<&'a str, usize>);

impl States<'_> {
    fn index(&self, name: &Token, symbols: &mut Symbols<'_, '_>) -> Option<usize> {
        let found = self.0.get(name.text.as_str()).copied();
        if found.is_none() {
            let error = SpecError::new(name.span, format!("there is no state `{}`", name.text));
            let otherwise = format!("add it, as in `{} [ ]`", name.text);
            symbols.complain(error.suggest(&name.text, self.0.keys().copied(), &otherwise));
        }
        found
    }
}

pub fn parse(mut cursor: Cursor<'_>, symbols: &mut Symbols<'_, '_>) -> Parsed<Reading> {
    let mut known = States(BTreeMap::new());
    let heads = cursor
        .rest
        .windows(2)
        .filter(|pair| pair[1].is("[") || pair[1].is("[]"));
    for (index, name) in heads.map(|pair| &pair[0]).enumerate() {
        let problem = if known.0.insert(&name.text, index).is_some() {
            "is a state twice"
        } else if name.is_any_keyword(&["fail", "violation"]) {
            "is the name of a handler"
        } else {
            continue;
        };
        let error = SpecError::new(name.span, format!("`{}` {problem}", name.text));
        symbols.complain(error.help("give this state another name"));
    }
    let (mut states, mut state_names) = (Vec::new(), Vec::new());
    while states.is_empty() || !cursor.rest.is_empty() {
        let name = cursor.word("a state")?;
        if name.is_keyword("alias")
            && !states.is_empty()
            && let Some(alias) = cursor.take_if(|it| it.kind == Kind::Word)
        {
            state_names.push((alias.text.clone(), aliased(&mut cursor, &known, symbols)?));
        } else {
            state_names.push((name.text.clone(), vec![states.len()]));
            states.push(state(name, &mut cursor, &known, symbols)?);
        }
        cursor.eat(&[",", ";"]);
    }
    Ok(Reading {
        language: Language::Fsm(states),
        parenthesised: None,
        state_names,
    })
}

fn state(
    name: &Token,
    cursor: &mut Cursor<'_>,
    known: &States<'_>,
    symbols: &mut Symbols<'_, '_>,
) -> Parsed<FsmState> {
    let mut state = FsmState {
        name: name.text.clone(),
        edges: Vec::new(),
        default: None,
    };
    if cursor.eat(&["[]"]) {
        return Ok(state);
    }
    cursor.require(&["["])?;
    let mut labels = BTreeSet::new();
    while !cursor.eat(&["]"]) {
        let label = cursor.word("an event, `default` or `]`")?;
        let is_default = label.is_keyword("default");
        if !cursor.eat(ARROW) && !is_default {
            return Err(cursor.expected("`->`"));
        }
        let target = known.index(cursor.word("a state")?, symbols);
        let text = if is_default { "default" } else { &label.text };
        if is_default {
            state.default = target;
        } else {
            state.edges.extend(symbols.index(label).zip(target));
        }
        if !labels.insert(text) {
            let error = SpecError::new(
                label.span,
                format!("`{}` has two edges for `{text}`", name.text),
            );
            symbols.complain(error.help("keep one of them"));
        }
        cursor.eat(&[",", ";"]);
    }
    Ok(state)
}

/// The rest of `alias busy = armed, firing`.
fn aliased(
    cursor: &mut Cursor<'_>,
    known: &States<'_>,
    symbols: &mut Symbols<'_, '_>,
) -> Parsed<Vec<usize>> {
    cursor.require(&["="])?;
    let mut members = Vec::new();
    loop {
        members.extend(known.index(cursor.word("a state")?, symbols));
        if !cursor.eat(&[","]) {
            return Ok(members);
        }
    }
}
