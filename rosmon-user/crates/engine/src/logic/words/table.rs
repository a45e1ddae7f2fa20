//! A finite automaton as one look-up a symbol: what fsm and ere compile to.

use rosmon_spec::{FsmState, Occasion};

use super::budget::{Budget, COMPILE_WORK, Exhausted};
use super::cfg::SavedStacks;
use super::minimise::Automaton;
use super::recogniser::{Arrival, Recogniser};
use super::saved::SavedState;

pub const MAX_STATES: usize = 10_000;
/// An ere's state is named for the shortest word that leads to it, if that is no longer.
const LONGEST_NAME: usize = 4;

struct State {
    name: String,
    entry: Option<Occasion>,
    is_incomplete: bool,
    /// By symbol. `None` is a fail.
    next: Vec<Option<usize>>,
}

/// It starts in the first state.
pub struct Table(Vec<State>);

impl Table {
    pub fn of_fsm(states: &[FsmState], symbols: usize) -> Result<Self, String> {
        if !(1..=MAX_STATES).contains(&states.len()) || states.len() * symbols > COMPILE_WORK {
            return Err(format!(
                "an fsm has 1 to {MAX_STATES} states, and at most {COMPILE_WORK} pairs of a state and an event"
            ));
        }
        let compile = |(index, state): (usize, &FsmState)| {
            let mut next = vec![state.default; symbols];
            for &(symbol, target) in &state.edges {
                next[symbol] = Some(target);
            }
            State {
                name: state.name.clone(),
                entry: Some(Occasion::State(index)),
                is_incomplete: false,
                next,
            }
        };
        Ok(Self(states.iter().enumerate().map(compile).collect()))
    }

    /// Numbers the states breadth first, and turns edges to the dead one into fails.
    pub fn of_minimal(automaton: &Automaton, symbols: &[&str]) -> Self {
        // Being minimal, it has at most one state from which nothing matches.
        let is_dead = |state: usize| {
            !automaton.accepts[state] && automaton.next[state].iter().all(|&it| it == state)
        };
        let mut numbers = vec![None; automaton.next.len()];
        numbers[automaton.start] = Some(0);
        let mut found = vec![(automaton.start, Some(Vec::new()))];
        let mut states = Vec::new();
        while let Some((state, word)) = found.get(states.len()).cloned() {
            let follow = |(&target, &symbol): (&usize, _)| {
                if is_dead(target) {
                    return None;
                }
                Some(*numbers[target].get_or_insert_with(|| {
                    let short = word.as_ref().filter(|word| word.len() < LONGEST_NAME);
                    found.push((target, short.map(|word| [&word[..], &[symbol]].concat())));
                    found.len() - 1
                }))
            };
            states.push(State {
                next: automaton.next[state]
                    .iter()
                    .zip(symbols)
                    .map(follow)
                    .collect(),
                name: match word.as_deref() {
                    Some([]) => "start".to_owned(),
                    Some(word) => format!("after {}", word.join(" ")),
                    None => format!("state {}", states.len()),
                },
                entry: automaton.accepts[state].then_some(Occasion::Match),
                is_incomplete: !automaton.accepts[state],
            });
        }
        Self(states)
    }
}

impl Recogniser for Table {
    type State = usize;

    fn start(&self) -> usize {
        0
    }

    fn read(
        &self,
        state: &usize,
        symbol: usize,
        _: &mut Budget,
        mut arrive: impl FnMut(Arrival<usize>),
    ) -> Result<(), Exhausted> {
        arrive(match self.0[*state].next[symbol] {
            Some(next) => Arrival::At(next, self.0[next].entry),
            None => Arrival::Fail,
        });
        Ok(())
    }

    fn is_exact(&self, _: &usize) -> bool {
        true
    }

    fn is_incomplete(&self, state: &usize) -> bool {
        self.0[*state].is_incomplete
    }

    fn anywhere(&self) -> Vec<usize> {
        (0..self.0.len()).collect()
    }

    fn most_states(&self) -> usize {
        self.0.len()
    }

    fn save(&self, state: &usize, _: &mut SavedStacks) -> SavedState {
        SavedState {
            index: *state,
            floor: None,
        }
    }

    fn restorer(&self, _: SavedStacks) -> Option<impl Fn(SavedState) -> Option<usize>> {
        Some(|saved: SavedState| (saved.index < self.0.len()).then_some(saved.index))
    }

    fn describe(&self, state: &usize) -> String {
        self.0[*state].name.clone()
    }

    fn memory_bound(&self) -> String {
        match self.0.len() {
            1 => "1 state".to_owned(),
            states => format!("{states} states"),
        }
    }
}
