//! The logics that read a property's steps as a word: fsm, ere and cfg.

use serde::Serialize;

use super::Formula;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Words {
    /// The named events that it mentions, in the order declared. Below, a
    /// symbol is an index into this.
    pub symbols: Vec<Symbol>,
    pub language: Language,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Symbol {
    pub name: String,
    /// Has no temporal operator.
    pub holds: Formula,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Language {
    /// It starts in the first state.
    Fsm(Vec<FsmState>),
    Ere(Ere),
    /// The first nonterminal is the start symbol.
    Cfg(Vec<Nonterminal>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FsmState {
    pub name: String,
    /// A symbol and the state that it leads to; at most one for each symbol.
    pub edges: Vec<(usize, usize)>,
    pub default: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Ere {
    Empty,
    Epsilon,
    Symbol(usize),
    Sequence(Vec<Ere>),
    Either(Vec<Ere>),
    Both(Vec<Ere>),
    Complement(Box<Ere>),
    Star(Box<Ere>),
    Plus(Box<Ere>),
    /// Exactly this many times.
    Repeat(Box<Ere>, u32),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Nonterminal {
    pub name: String,
    /// An empty one is `epsilon`.
    pub alternatives: Vec<Vec<CfgItem>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum CfgItem {
    Symbol(usize),
    Nonterminal(usize),
}
