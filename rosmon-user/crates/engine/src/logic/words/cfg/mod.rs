//! Recognises the prefixes of any context-free language, one symbol at a time.

mod floors;
mod grammar;
mod pushdown;
mod saved;
mod stacks;

use floors::Floors;
use pushdown::{Goal, GoalId, START};
use rosmon_spec::{Nonterminal, Occasion};
pub use saved::SavedStacks;
use stacks::{Builder, MAX_HEIGHT, NodeCounter, Stacks};

use super::budget::{Budget, COMPILE_WORK, Exhausted};
use super::recogniser::{Arrival, Recogniser};
use super::saved::SavedState;

/// How many histories are followed exactly, before only the tops of their stacks are kept.
const EXACT_HISTORIES: usize = 32;
/// How many goals a description names.
const DESCRIBED: usize = 8;

/// What the word so far leaves to be read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Parse {
    stacks: Stacks,
    /// If the stacks go on down unseen, the goal that they grew from.
    floor: Option<GoalId>,
}

pub struct Parser {
    goals: Vec<Goal>,
    floors: Floors,
    node_counter: NodeCounter,
    start: Parse,
    /// For each goal, the parse after each symbol that it can read, whatever lies under it.
    resumptions: Vec<Vec<(usize, Parse)>>,
    anywhere: Vec<Parse>,
}

impl Parser {
    pub fn new(grammar: &[Nonterminal], symbols: &[&str]) -> Result<Self, String> {
        if grammar.is_empty() {
            return Err("a cfg needs a production".to_owned());
        }
        Self::compile(grammar, symbols).map_err(|Exhausted| {
            format!("this cfg needs more than {COMPILE_WORK} operations to compile; split it into several properties")
        })
    }

    fn compile(grammar: &[Nonterminal], symbols: &[&str]) -> Result<Self, Exhausted> {
        let mut budget = Budget::new(COMPILE_WORK);
        let goals = pushdown::compile(grammar, symbols, &mut budget)?;
        let floors = Floors::new(&goals, &mut budget)?;
        let node_counter = NodeCounter::default();
        let mut builder = Builder::new(&goals, &node_counter, &mut budget);
        let start = Parse {
            stacks: builder.stack(&[START])?,
            floor: None,
        };
        let mut resumptions = vec![Vec::new(); goals.len()];
        for (id, goal) in goals
            .iter()
            .enumerate()
            .filter(|(id, _)| floors.is_ever_stacked(*id))
        {
            let (alone, floor) = (
                builder.stack(&[id])?,
                (!floors.is_always_lowest(id)).then_some(id),
            );
            for alike in goal.moves.chunk_by(|left, right| left.0 == right.0) {
                let symbol = alike[0].0;
                let read = builder.read(&alone, symbol)?;
                resumptions[id].extend(read.map(|stacks| (symbol, Parse { stacks, floor })));
            }
        }
        let mut anywhere: Vec<_> = resumptions
            .iter()
            .flatten()
            .map(|(_, parse)| parse.clone())
            .collect();
        anywhere.push(start.clone());
        anywhere.sort_unstable();
        anywhere.dedup();
        Ok(Self {
            goals,
            floors,
            node_counter,
            start,
            resumptions,
            anywhere,
        })
    }

    fn resumption(&self, goal: GoalId, symbol: usize) -> Option<&Parse> {
        let known = &self.resumptions[goal];
        let position = known.binary_search_by_key(&symbol, |(own, _)| *own).ok()?;
        Some(&known[position].1)
    }

    /// Whether, going down from `floor`, something other than a reader of `symbol` may come first.
    fn may_refuse(
        &self,
        floor: GoalId,
        symbol: usize,
        budget: &mut Budget,
    ) -> Result<bool, Exhausted> {
        let reads = |goal| self.resumption(goal, symbol).is_some();
        let vanishes = |goal: GoalId| self.goals[goal].is_nullable;
        let met = self
            .floors
            .under(floor, budget, |goal| vanishes(goal) && !reads(goal))?;
        Ok(met
            .into_iter()
            .any(|it| it.is_none_or(|goal| !reads(goal) && !vanishes(goal))))
    }

    fn arrive_at(
        &self,
        parse: Parse,
        budget: &mut Budget,
        arrive: &mut impl FnMut(Arrival<Parse>),
    ) -> Result<(), Exhausted> {
        let mut may_match = parse.stacks.is_nullable();
        if let Some(floor) = parse.floor.filter(|_| may_match) {
            let vanishes = |goal: GoalId| self.goals[goal].is_nullable;
            let met = self.floors.under(floor, budget, vanishes)?;
            may_match = met.contains(&None);
            if may_match && !met.into_iter().flatten().all(vanishes) {
                arrive(Arrival::At(parse.clone(), None));
            }
        }
        arrive(Arrival::At(parse, may_match.then_some(Occasion::Match)));
        Ok(())
    }
}

impl Recogniser for Parser {
    type State = Parse;

    fn start(&self) -> Parse {
        self.start.clone()
    }

    fn read(
        &self,
        parse: &Parse,
        symbol: usize,
        budget: &mut Budget,
        mut arrive: impl FnMut(Arrival<Parse>),
    ) -> Result<(), Exhausted> {
        let read =
            Builder::new(&self.goals, &self.node_counter, budget).read(&parse.stacks, symbol)?;
        let mut may_fail = read.is_none();
        if let Some(stacks) = read {
            self.arrive_at(
                Parse {
                    stacks,
                    floor: parse.floor,
                },
                budget,
                &mut arrive,
            )?;
        }
        if let Some(floor) = parse.floor.filter(|_| parse.stacks.is_nullable()) {
            let met = self
                .floors
                .under(floor, budget, |goal| self.goals[goal].is_nullable)?;
            for resumed in met
                .into_iter()
                .filter_map(|goal| self.resumption(goal?, symbol))
            {
                self.arrive_at(resumed.clone(), budget, &mut arrive)?;
            }
            may_fail = may_fail && self.may_refuse(floor, symbol, budget)?;
        }
        if may_fail {
            arrive(Arrival::Fail);
        }
        Ok(())
    }

    fn is_exact(&self, parse: &Parse) -> bool {
        parse.floor.is_none()
    }

    fn is_incomplete(&self, parse: &Parse) -> bool {
        !parse.stacks.is_nullable()
    }

    fn anywhere(&self) -> Vec<Parse> {
        self.anywhere.clone()
    }

    fn most_states(&self) -> usize {
        self.anywhere.len() + EXACT_HISTORIES
    }

    fn save(&self, parse: &Parse, stacks: &mut SavedStacks) -> SavedState {
        SavedState {
            index: stacks.add(&parse.stacks),
            floor: parse.floor,
        }
    }

    fn restorer(&self, stacks: SavedStacks) -> Option<impl Fn(SavedState) -> Option<Parse>> {
        let nodes = stacks.restored(&self.goals, &self.node_counter)?;
        Some(move |SavedState { index, floor }| {
            let stacks = nodes.get(index)?.clone();
            floor
                .is_none_or(|goal| goal < self.goals.len())
                .then_some(Parse { stacks, floor })
        })
    }

    fn describe(&self, parse: &Parse) -> String {
        let (mut words, mut stacks, mut forks) = (vec!["expects"], &parse.stacks, false);
        while let Some((top, under)) = stacks.first().filter(|_| words.len() <= DESCRIBED) {
            words.push(&self.goals[*top].name);
            forks |= stacks.forks();
            stacks = under;
        }
        if stacks.first().is_some() || parse.floor.is_some() {
            words.push("...");
        } else if words.len() == 1 {
            words.push("nothing");
        }
        if forks {
            words.push("(among others)");
        }
        words.join(" ")
    }

    fn memory_bound(&self) -> String {
        format!("a stack that grows with nesting, up to {MAX_HEIGHT} entries")
    }
}
