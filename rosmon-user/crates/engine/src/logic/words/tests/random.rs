//! Small random rules, with no regard for sense.

use fastrand::Rng;
use rosmon_spec::{CfgItem, Ere, FsmState, Handler, Language, Nonterminal, Occasion};

use super::handler;

pub type Generator = fn(&mut Rng, usize) -> Language;

pub fn fsm(rng: &mut Rng, symbols: usize) -> Language {
    let count = rng.usize(1..5);
    let state = |index| {
        let edge = |symbol| (rng.u8(..4) > 0).then(|| (symbol, rng.usize(..count)));
        FsmState {
            name: format!("s{index}"),
            edges: (0..symbols).filter_map(edge).collect(),
            default: (rng.u8(..3) == 0).then(|| rng.usize(..count)),
        }
    };
    Language::Fsm((0..count).map(state).collect())
}

pub fn ere(rng: &mut Rng, symbols: usize) -> Language {
    Language::Ere(expression(rng, symbols, 4))
}

fn expression(rng: &mut Rng, symbols: usize, depth: u8) -> Ere {
    let kind = rng.u8(if depth == 0 { 0..6 } else { 4..17 });
    let times = rng.u32(..3);
    let symbol = rng.usize(..symbols);
    let mut part = || expression(rng, symbols, depth - 1);
    match kind {
        0 if times == 0 => Ere::Empty,
        0 => Ere::Epsilon,
        1..6 => Ere::Symbol(symbol),
        6..9 => Ere::Sequence(vec![part(), part()]),
        9 | 10 => Ere::Either(vec![part(), part()]),
        11 => Ere::Both(vec![part(), part()]),
        12 => Ere::Complement(Box::new(part())),
        13 | 14 => Ere::Star(Box::new(part())),
        15 => Ere::Plus(Box::new(part())),
        _ => Ere::Repeat(Box::new(part()), times),
    }
}

/// Often ambiguous, left-recursive, cyclic or nullable, and with useless nonterminals.
pub fn cfg(rng: &mut Rng, symbols: usize) -> Language {
    let count = rng.usize(1..5);
    let item = |rng: &mut Rng| match rng.bool() {
        true => CfgItem::Symbol(rng.usize(..symbols)),
        false => CfgItem::Nonterminal(rng.usize(..count)),
    };
    let alternative = |rng: &mut Rng| (0..rng.u8(..5)).map(|_| item(rng)).collect();
    let nonterminal = |index| Nonterminal {
        name: format!("N{index}"),
        alternatives: (0..rng.u8(1..5)).map(|_| alternative(rng)).collect(),
    };
    Language::Cfg((0..count).map(nonterminal).collect())
}

pub fn handlers(rng: &mut Rng) -> Vec<Handler> {
    let occasions = [Occasion::Fail, Occasion::Match]
        .into_iter()
        .chain((0..4).map(Occasion::State));
    let mut handlers: Vec<_> = occasions.map(|it| handler(it, rng.bool())).collect();
    handlers.retain(|_| rng.u8(..4) > 0);
    handlers
}

/// The symbols of one step, in order: mostly one, sometimes none or several.
pub fn step(rng: &mut Rng, symbols: usize) -> Vec<usize> {
    match rng.u8(..4) {
        0 => (0..symbols).filter(|_| rng.bool()).collect(),
        _ => vec![rng.usize(..symbols)],
    }
}
