//! Which sets of obligations no continuation can meet, worked out at load for
//! an untimed formula, so that its one verdict comes at the earliest step.
//!
//! The sets are the states of a Büchi automaton. One can be met if it reaches a
//! cycle that puts off no until for ever.

use foldhash::{HashMap, HashSet};

use super::circuit::{Circuit, Gate, GateId};
use super::progress::{Outcome, Progress, ResidualPool, Step};
use super::residual::{Obligation, Stage};
use super::tree::{Node, NodeId, Tree};
use crate::truth::{Cause, Truth};

const MAX_STATES: usize = 4096;
/// Comparisons of disjuncts, and evaluations of gates.
const MAX_WORK: usize = 30_000_000;

pub struct Table {
    hopeless: HashSet<Box<[Obligation]>>,
    pub states: usize,
}

struct Edge {
    from: usize,
    postponed: Vec<NodeId>,
}

struct Search<'a> {
    circuit: &'a Circuit,
    progress: Progress<'a>,
    states: Vec<Box<[Obligation]>>,
    numbers: HashMap<Box<[Obligation]>, usize>,
    /// For each state, the edges into it.
    arrivals: Vec<Vec<Edge>>,
    possible: HashMap<Vec<NodeId>, bool>,
}

impl Table {
    pub fn build(tree: &Tree, circuit: &Circuit) -> Result<Self, String> {
        let pool = &mut ResidualPool::default();
        let mut search = Search {
            circuit,
            progress: Progress {
                tree,
                step: Step::Any,
                pool,
                work_left: MAX_WORK,
                has_lost_track: false,
            },
            states: Vec::new(),
            numbers: HashMap::default(),
            arrivals: Vec::new(),
            possible: HashMap::default(),
        };
        let is_live = search.explore().and_then(|()| search.find_live()).ok_or_else(|| {
            format!(
                "its automaton is too large (at most {MAX_STATES} states, and {MAX_WORK} operations to build it); split it into several properties"
            )
        })?;
        let states = search.states.len();
        let hopeless = search
            .states
            .into_iter()
            .zip(is_live)
            .filter(|(_, is_live)| !is_live);
        Ok(Self {
            hopeless: hopeless.map(|(state, _)| state).collect(),
            states,
        })
    }

    pub fn is_unsatisfiable(&self, owed: &[Obligation]) -> bool {
        self.hopeless.contains(owed)
    }
}

/// In each method, `None` means that a limit was reached.
impl Search<'_> {
    fn spend(&mut self, work: usize) -> Option<()> {
        self.progress.spend(work).then_some(())
    }

    fn explore(&mut self) -> Option<()> {
        let root = self.progress.tree.root;
        for side in [root.positive, root.negative] {
            let outcome = self.progress.begin(side);
            self.follow(None, outcome)?;
        }
        let mut from = 0;
        while let Some(state) = self.states.get(from) {
            let outcome = self.progress.resume_all(state);
            self.follow(Some(from), outcome)?;
            from += 1;
        }
        Some(())
    }

    fn follow(&mut self, from: Option<usize>, outcome: Outcome) -> Option<()> {
        let successors = self.progress.residual(outcome);
        for (_, disjunct) in successors.disjuncts() {
            self.spend(32 + disjunct.len())?;
            let at = |stage| disjunct.iter().filter(move |it| it.stage == stage);
            if !self.is_possible(at(Stage::Condition).map(|it| it.node).collect())? {
                continue;
            }
            let to = self.number(at(Stage::Open).copied().collect())?;
            let postponed = at(Stage::Postponed).map(|it| it.node).collect();
            self.arrivals[to].extend(from.map(|from| Edge { from, postponed }));
        }
        self.spend(1)
    }

    fn number(&mut self, state: Box<[Obligation]>) -> Option<usize> {
        let number = *self.numbers.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.arrivals.push(Vec::new());
            self.states.len() - 1
        });
        (number < MAX_STATES).then_some(number)
    }

    /// Drops states until each that is left can, for every until, get to an edge that does not put it off.
    fn find_live(&mut self) -> Option<Vec<bool>> {
        let edges = self.arrivals.iter().flatten();
        let work = self.states.len() + edges.clone().count();
        let mut untils: HashSet<_> = edges
            .flat_map(|edge| &edge.postponed)
            .copied()
            .map(Some)
            .collect();
        // Even with no until, a state needs a way on.
        untils.insert(None);
        let (mut is_live, mut has_shrunk) = (vec![true; self.states.len()], true);
        while std::mem::take(&mut has_shrunk) {
            for &until in &untils {
                self.spend(work)?;
                let live_arrivals = self
                    .arrivals
                    .iter()
                    .zip(&is_live)
                    .filter(|(_, is_live)| **is_live);
                let mut found: Vec<_> = live_arrivals
                    .flat_map(|(edges, _)| edges)
                    .filter(|edge| until.is_none_or(|until| !edge.postponed.contains(&until)))
                    .map(|edge| edge.from)
                    .collect();
                let mut gets_there = vec![false; is_live.len()];
                while let Some(state) = found.pop() {
                    if is_live[state] && !std::mem::replace(&mut gets_there[state], true) {
                        found.extend(self.arrivals[state].iter().map(|edge| edge.from));
                    }
                }
                has_shrunk |= gets_there != is_live;
                is_live = gets_there;
            }
        }
        Some(is_live)
    }

    /// Whether one step can satisfy all these `Now` nodes.
    fn is_possible(&mut self, conditions: Vec<NodeId>) -> Option<bool> {
        if let Some(&known) = self.possible.get(&conditions) {
            return Some(known);
        }
        let wanted: Vec<_> = conditions
            .iter()
            .filter_map(|&node| match self.progress.tree.nodes[node] {
                Node::Now(gate, truth) => Some((gate, truth)),
                _ => None,
            })
            .collect();
        let is_possible = self.satisfy(&wanted)?;
        self.possible.insert(conditions, is_possible);
        Some(is_possible)
    }

    /// Backtracks over events, comparisons and past operators, all taken as independent.
    fn satisfy(&mut self, wanted: &[(GateId, bool)]) -> Option<bool> {
        let gates = &self.circuit.gates;
        let free = Truth::unknown(Cause::Gap);
        let (mut truths, mut chosen) = (vec![free; gates.len()], Vec::new());
        loop {
            self.spend(gates.len())?;
            for (index, gate) in gates.iter().enumerate() {
                truths[index] = match *gate {
                    Gate::Constant(truth) => truth.into(),
                    Gate::Not(operand) => !truths[operand],
                    Gate::Connect(connective, left, right) => {
                        truths[left].connect(connective, truths[right])
                    }
                    _ => truths[index],
                };
            }
            if wanted
                .iter()
                .any(|&(gate, truth)| truths[gate] == Truth::from(!truth))
            {
                while let Some(tried) = chosen.pop_if(|gate| truths[*gate] == Truth::FALSE) {
                    truths[tried] = free;
                }
                let Some(&latest) = chosen.last() else {
                    return Some(false);
                };
                truths[latest] = Truth::FALSE;
            } else if let Some(&(mut gate, _)) =
                wanted.iter().find(|(gate, _)| truths[*gate] == free)
            {
                loop {
                    gate = match gates[gate] {
                        Gate::Connect(_, left, _) if truths[left] == free => left,
                        Gate::Connect(_, _, operand) | Gate::Not(operand) => operand,
                        _ => break,
                    };
                }
                truths[gate] = Truth::TRUE;
                chosen.push(gate);
            } else {
                return Some(true);
            }
        }
    }
}
