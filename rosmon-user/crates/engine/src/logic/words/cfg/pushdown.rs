//! A grammar as a pushdown automaton whose every move reads a symbol.
//!
//! The left-corner transform does away with left recursion and cycles. Nothing
//! is pushed for an alternative's end, so tail recursion leaves the stack flat.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rosmon_spec::{CfgItem, Nonterminal};

use super::super::budget::{Budget, Exhausted};
use super::grammar::{Corner, Grammar, reachable};

/// An index into the automaton's goals.
pub type GoalId = usize;

pub const START: GoalId = 0;

/// An entry on a stack: something that the input has still to supply.
pub struct Goal {
    pub name: String,
    pub is_nullable: bool,
    /// A goal that adds no word when it lies just under this one. Dropping it keeps `S -> S S` flat.
    pub absorbs: Option<GoalId>,
    /// In order: a symbol, and the goals that may replace this one on reading it, top first.
    pub moves: Vec<(usize, Vec<GoalId>)>,
}

impl Goal {
    pub fn moves_on(&self, symbol: usize) -> impl Iterator<Item = &[GoalId]> {
        let first = self.moves.partition_point(|(own, _)| *own < symbol);
        let moves = self.moves[first..]
            .iter()
            .take_while(move |(own, _)| *own == symbol);
        moves.map(|(_, goals)| &goals[..])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    Item(CfgItem),
    /// What is left of the nonterminal `whole` once the `opener` that it begins with has been read.
    Rest {
        whole: usize,
        opener: usize,
    },
}

impl Need {
    /// The left-recursive tails that may follow this need's nonterminal, which it includes already.
    fn tails(self) -> Option<Self> {
        match self {
            Self::Item(CfgItem::Symbol(_)) => None,
            Self::Item(CfgItem::Nonterminal(whole)) | Self::Rest { whole, .. } => {
                Some(Self::Rest {
                    whole,
                    opener: whole,
                })
            }
        }
    }
}

type Move = (usize, Vec<Need>);

struct Builder<'a> {
    grammar: &'a Grammar,
    symbols: usize,
    budget: &'a mut Budget,
}

/// The first goal is the start symbol.
pub fn compile(
    nonterminals: &[Nonterminal],
    symbols: &[&str],
    budget: &mut Budget,
) -> Result<Vec<Goal>, Exhausted> {
    let grammar = &Grammar::new(nonterminals, budget)?;
    let mut builder = Builder {
        grammar,
        symbols: symbols.len(),
        budget,
    };
    let mut needs = vec![Need::Item(CfgItem::Nonterminal(0))];
    let mut ids = HashMap::from_iter([(needs[START], START)]);
    let mut goals = Vec::new();
    while let Some(&need) = needs.get(goals.len()) {
        let (is_nullable, moves) = builder.expand(need)?;
        let mut id_of = |need| {
            *ids.entry(need).or_insert_with(|| {
                needs.push(need);
                needs.len() - 1
            })
        };
        let numbered = |(symbol, mut pushed): Move| {
            pushed.dedup_by(|under, over| over.tails() == Some(*under));
            (symbol, pushed.into_iter().map(&mut id_of).collect())
        };
        let moves: BTreeSet<_> = moves.into_iter().map(numbered).collect();
        let name = match need {
            Need::Item(CfgItem::Symbol(symbol)) => symbols[symbol].to_owned(),
            Need::Item(CfgItem::Nonterminal(index)) => nonterminals[index].name.clone(),
            Need::Rest { whole, .. } => format!("(rest of {})", nonterminals[whole].name),
        };
        goals.push(Goal {
            name,
            is_nullable,
            absorbs: None,
            moves: moves.into_iter().collect(),
        });
    }
    for (goal, need) in goals.iter_mut().zip(&needs) {
        goal.absorbs = need.tails().and_then(|tails| ids.get(&tails).copied());
    }
    merge_twins(&mut goals);
    Ok(goals)
}

/// Uses one of each set of goals that move alike. After a whole word of
/// `S -> S a b | epsilon`, the stack is then the one that it started with.
fn merge_twins(goals: &mut [Goal]) {
    let mut firsts = HashMap::default();
    let first_twin: Vec<GoalId> = (0..)
        .zip(&*goals)
        .map(|(id, goal)| *firsts.entry((goal.is_nullable, &goal.moves)).or_insert(id))
        .collect();
    for goal in goals {
        let pushed = goal.moves.iter_mut().flat_map(|(_, pushed)| pushed);
        for id in pushed.chain(&mut goal.absorbs) {
            *id = first_twin[*id];
        }
    }
}

impl<'a> Builder<'a> {
    /// Whether the need can be met by no symbols, and its moves.
    fn expand(&mut self, need: Need) -> Result<(bool, Vec<Move>), Exhausted> {
        let (whole, opener) = match need {
            Need::Item(item) => return Ok((self.grammar.is_nullable(&item), self.begin(item)?)),
            Need::Rest { whole, opener } => (whole, opener),
        };
        let (is_nullable, corners) = self.ways_on(whole, opener)?;
        let mut moves = Vec::new();
        for corner in corners {
            for (position, item) in corner.rest.iter().enumerate() {
                let under = self.remainder(&corner.rest[position + 1..], whole, corner.parent)?;
                for (symbol, mut pushed) in self.begin(*item)? {
                    self.budget.spend(under.len())?;
                    pushed.extend(&under);
                    moves.push((symbol, pushed));
                }
                if !self.grammar.is_nullable(item) {
                    break;
                }
            }
        }
        Ok((is_nullable, moves))
    }

    fn begin(&mut self, item: CfgItem) -> Result<Vec<Move>, Exhausted> {
        let whole = match item {
            CfgItem::Symbol(symbol) => return Ok(vec![(symbol, Vec::new())]),
            CfgItem::Nonterminal(whole) => whole,
        };
        let mut moves = Vec::new();
        for symbol in 0..self.symbols {
            self.budget
                .spend(1 + self.grammar.corner_count(CfgItem::Symbol(symbol)))?;
            for corner in self.grammar.corners(CfgItem::Symbol(symbol), whole) {
                moves.push((symbol, self.remainder(&corner.rest, whole, corner.parent)?));
            }
        }
        Ok(moves)
    }

    /// The `items` that end an `opener`, then the rest of `whole` unless that can only be empty.
    fn remainder(
        &mut self,
        items: &[CfgItem],
        whole: usize,
        opener: usize,
    ) -> Result<Vec<Need>, Exhausted> {
        self.budget.spend(1 + items.len())?;
        let (_, corners) = self.ways_on(whole, opener)?;
        let rest = (!corners.is_empty()).then_some(Need::Rest { whole, opener });
        Ok(items.iter().copied().map(Need::Item).chain(rest).collect())
    }

    /// After an `opener`: whether `whole` may be complete, and the corners in which the next symbol may lie.
    fn ways_on(
        &mut self,
        whole: usize,
        opener: usize,
    ) -> Result<(bool, Vec<&'a Corner>), Exhausted> {
        let grammar = self.grammar;
        let up = |child| grammar.corners(CfgItem::Nonterminal(child), whole);
        let may_end = |corner: &&Corner| corner.rest.iter().all(|it| grammar.is_nullable(it));
        let complete = reachable(opener, self.budget, |child| {
            up(child).filter(may_end).map(|it| it.parent)
        })?;
        let corners = complete.iter().flat_map(|&child| up(child));
        let corners: Vec<_> = corners.filter(|corner| !corner.rest.is_empty()).collect();
        let looked_at = complete
            .iter()
            .map(|&child| grammar.corner_count(CfgItem::Nonterminal(child)));
        self.budget.spend(looked_at.sum())?;
        Ok((complete.contains(&whole), corners))
    }
}
