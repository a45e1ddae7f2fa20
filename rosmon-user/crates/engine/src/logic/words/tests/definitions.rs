//! The three logics as they are defined, judged from the whole word at every symbol.

use std::collections::HashMap;

use rosmon_spec::{CfgItem, Ere, FsmState, Handler, Language, Nonterminal, Occasion};

/// No random ere is large enough to need a longer continuation than this.
const LONGEST_CONTINUATION: usize = 9;

/// A set of positions in a word, one bit each.
type Positions = u64;

fn each(positions: Positions) -> impl Iterator<Item = usize> {
    (0..64 - positions.leading_zeros() as usize).filter(move |it| positions >> it & 1 == 1)
}

/// Where the pieces of `word` end that start at `from` and match.
fn ends(ere: &Ere, word: &[usize], from: usize) -> Positions {
    let then =
        |starts, part: &Ere| each(starts).fold(0, |all, start| all | ends(part, word, start));
    let any_end = (1 << (word.len() + 1)) - (1 << from);
    let repeated = |starts: Positions, part| {
        (from..=word.len()).fold(starts, |all, start| all | then(all & 1 << start, part))
    };
    match ere {
        Ere::Empty => 0,
        Ere::Epsilon => 1 << from,
        Ere::Symbol(symbol) => u64::from(word.get(from) == Some(symbol)) << (from + 1),
        Ere::Sequence(parts) => parts.iter().fold(1 << from, then),
        Ere::Either(parts) => parts.iter().fold(0, |all, it| all | ends(it, word, from)),
        Ere::Both(parts) => parts
            .iter()
            .fold(any_end, |all, it| all & ends(it, word, from)),
        Ere::Complement(part) => any_end & !ends(part, word, from),
        Ere::Star(part) => repeated(1 << from, part),
        Ere::Plus(part) => repeated(ends(part, word, from), part),
        Ere::Repeat(part, times) => (0..*times).fold(1 << from, |starts, _| then(starts, part)),
    }
}

fn ere_verdict(ere: &Ere, word: &[usize], symbols: usize) -> Option<Occasion> {
    if ends(ere, word, 0) >> word.len() & 1 == 1 {
        return Some(Occasion::Match);
    }
    let can_match = |number: usize| {
        let digits =
            (0..LONGEST_CONTINUATION as u32).map(|place| number / symbols.pow(place) % symbols);
        let longer: Vec<_> = word.iter().copied().chain(digits).collect();
        ends(ere, &longer, 0) >> word.len() != 0
    };
    let mut continuations = 0..symbols.pow(LONGEST_CONTINUATION as u32);
    (!continuations.any(can_match)).then_some(Occasion::Fail)
}

/// Whether the start symbol derives `word`, or with `goes_on`, some word that begins with it.
fn derives(grammar: &[Nonterminal], word: &[usize], goes_on: bool) -> bool {
    // For each nonterminal and start, where its derivations end. Past the word, any symbol stays put.
    let mut spans = vec![vec![0 as Positions; word.len() + 1]; grammar.len()];
    loop {
        let known = spans.clone();
        let item_ends = |item: &CfgItem, from: usize| match (item, word.get(from)) {
            (CfgItem::Nonterminal(index), _) => known[*index][from],
            (CfgItem::Symbol(symbol), Some(next)) => u64::from(symbol == next) << (from + 1),
            (CfgItem::Symbol(_), None) => u64::from(goes_on) << from,
        };
        let then = |starts, item| each(starts).fold(0, |all, start| all | item_ends(item, start));
        for (nonterminal, spans) in grammar.iter().zip(&mut spans) {
            for (from, ends) in spans.iter_mut().enumerate() {
                for items in &nonterminal.alternatives {
                    *ends |= items.iter().fold(1 << from, then);
                }
            }
        }
        if spans == known {
            return spans[0][0] >> word.len() & 1 == 1;
        }
    }
}

fn fsm_verdict(states: &[FsmState], word: &[usize]) -> Occasion {
    let follow = |state: usize, symbol: &usize| {
        let edge = states[state].edges.iter().find(|(own, _)| own == symbol);
        edge.map(|(_, target)| *target).or(states[state].default)
    };
    word.iter()
        .try_fold(0, follow)
        .map_or(Occasion::Fail, Occasion::State)
}

pub struct Definition<'a> {
    language: &'a Language,
    symbols: usize,
    handlers: &'a [Handler],
    /// Since the last `RESET`.
    word: Vec<usize>,
    pub has_ended: bool,
    judged: HashMap<Vec<usize>, Option<Occasion>>,
}

impl<'a> Definition<'a> {
    pub fn new(language: &'a Language, symbols: usize, handlers: &'a [Handler]) -> Self {
        Self {
            language,
            symbols,
            handlers,
            word: Vec::new(),
            has_ended: false,
            judged: HashMap::new(),
        }
    }

    pub fn restart(&mut self) {
        self.word.clear();
        self.has_ended = false;
    }

    /// The violation that this symbol causes.
    pub fn read(&mut self, symbol: usize) -> Option<Occasion> {
        if self.has_ended {
            return None;
        }
        self.word.push(symbol);
        let word = &self.word;
        let judge = || match self.language {
            Language::Fsm(states) => Some(fsm_verdict(states, word)),
            Language::Ere(ere) => ere_verdict(ere, word, self.symbols),
            Language::Cfg(grammar) if derives(grammar, word, false) => Some(Occasion::Match),
            Language::Cfg(grammar) => (!derives(grammar, word, true)).then_some(Occasion::Fail),
        };
        let occasion = (*self.judged.entry(word.clone()).or_insert_with(judge))?;
        let handler = self.handlers.iter().find(|it| it.occasion == occasion);
        if handler.is_some_and(|it| it.reset) {
            self.word.clear();
        } else {
            self.has_ended = occasion == Occasion::Fail;
        }
        (handler.is_some() || occasion == Occasion::Fail).then_some(occasion)
    }
}
