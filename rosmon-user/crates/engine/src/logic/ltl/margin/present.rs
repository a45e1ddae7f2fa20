//! The scores of the subformulas that look no further than the present step.
//!
//! Negations are pushed down to the comparisons, so that whatever is unknown can count as the best
//! that it could be. A subformula without numbers takes its truth from the monitor's circuit.

use foldhash::HashMap;
use rosmon_event::Time;
use rosmon_spec::{Bounds, Connective};

use super::score::{MAX_STEPS, Score, Steps, Stretch};
use crate::expression::Test;
use crate::logic::ltl::circuit::{Circuit, Gate, GateId, Operator};
use crate::truth::Truth;

pub type ItemId = usize;

/// Operands are earlier items.
#[derive(Clone)]
enum Item {
    /// That the gate has this truth, by the distance of this test if it has one.
    Leaf(GateId, bool, Option<usize>),
    Join {
        is_and: bool,
        operands: [ItemId; 2],
    },
    Previous(Box<Previous>),
    Since(Box<Since>),
}

#[derive(Clone)]
struct Previous {
    operand: ItemId,
    bounds: Bounds,
    is_negated: bool,
    last: Option<(Time, Score)>,
}

#[derive(Clone)]
struct Since {
    operands: [ItemId; 2],
    bounds: Bounds,
    is_negated: bool,
    /// Too young for the bounds, and within them.
    near: Steps<false>,
    far: Steps<false>,
    /// In place of `far`, where no step is ever too old.
    for_ever: Stretch<false>,
}

impl Previous {
    fn take(&mut self, operand: Score, now: Time) -> Score {
        let is_within = |(time, _): &(Time, Score)| {
            let age = now.since(*time);
            self.bounds.lower <= age && self.bounds.upper.is_none_or(|it| age <= it)
        };
        let last = self.last.replace((now, operand)).filter(is_within);
        last.map_or(Score::WORST.negated_if(self.is_negated), |(_, score)| score)
    }
}

impl Since {
    fn take(&mut self, operands: [Score; 2], now: Time) -> Score {
        let [held, met] = operands.map(|it| it.negated_if(self.is_negated));
        let (step, Bounds { lower, upper }) = (Stretch { held, met }, self.bounds);
        // A repeat adds nothing if the step before it never leaves.
        if upper.is_some() || !self.near.ends_with(step) {
            self.near.push(now, step);
        }
        let ripe_by = now - lower;
        while let Some((time, ripe)) = self.near.pop_if(|it| it <= ripe_by) {
            match upper {
                Some(_) => self.far.push(time, ripe),
                None => self.for_ever = self.for_ever.then(ripe),
            }
        }
        let met = upper.map_or(self.for_ever.met, |upper| {
            let oldest = now - upper;
            while self.far.pop_if(|it| it < oldest).is_some() {}
            self.far.whole().met
        });
        met.and(self.near.whole().held).negated_if(self.is_negated)
    }
}

/// What a step has left behind.
#[derive(Clone, Copy)]
pub struct Letters<'a> {
    /// Of the circuit's gates.
    pub truths: &'a [Truth],
    pub tests: &'a [Test],
}

impl Letters<'_> {
    #[inline]
    fn score(&self, gate: GateId, wanted: bool, test: Option<usize>) -> f64 {
        let distance = || {
            let distance = test.map(|it| self.tests[it].distance());
            distance.filter(|it| !it.is_nan()).unwrap_or(f64::INFINITY)
        };
        match self.truths[gate].plain() {
            Some(truth) if truth == wanted => distance(),
            Some(_) => -distance(),
            None if self.truths[gate] == Truth::NAN => f64::NEG_INFINITY,
            None => f64::INFINITY,
        }
    }
}

#[derive(Clone, Default)]
pub struct Present {
    items: Vec<Item>,
    pub scores: Vec<Score>,
    pub has_overflowed: bool,
}

impl Present {
    /// Without `letters`, it is a step that may have passed unseen.
    #[inline]
    pub fn take(&mut self, letters: Option<Letters<'_>>, time: Time) {
        let scores = &mut self.scores;
        for (index, item) in self.items.iter_mut().enumerate() {
            scores[index] = match item {
                Item::Leaf(gate, wanted, test) => Score {
                    value: letters.map_or(f64::INFINITY, |it| it.score(*gate, *wanted, *test)),
                    time,
                },
                Item::Join { is_and, operands } => {
                    scores[operands[0]].join(scores[operands[1]], *is_and)
                }
                Item::Previous(previous) => previous.take(scores[previous.operand], time),
                Item::Since(since) => {
                    self.has_overflowed |= since.near.len() + since.far.len() > MAX_STEPS;
                    since.take(since.operands.map(|it| scores[it]), time)
                }
            };
        }
    }

    /// The clock has jumped.
    pub fn forget_times(&mut self) {
        for item in &mut self.items {
            match item {
                Item::Previous(it) if it.bounds != Bounds::default() => it.last = None,
                Item::Since(it) if it.bounds != Bounds::default() => {
                    (it.near, it.far, it.for_ever) =
                        (Steps::default(), Steps::default(), Stretch::EMPTY);
                }
                _ => {}
            }
        }
    }
}

pub struct Builder<'a> {
    pub present: Present,
    circuit: &'a Circuit,
    /// For each gate, whether an inequality bears on it.
    pub is_graded: Vec<bool>,
    known: HashMap<(GateId, bool), ItemId>,
}

impl<'a> Builder<'a> {
    pub fn new(circuit: &'a Circuit, tests: &[Test]) -> Self {
        let mut is_graded: Vec<bool> = Vec::new();
        for (index, gate) in circuit.gates.iter().enumerate() {
            is_graded.push(match (*gate, circuit.operator(index)) {
                (Gate::Test(test), _) => tests[test].is_graded,
                (Gate::Not(only), _) | (_, Some((_, Operator::Previous(only), _))) => {
                    is_graded[only]
                }
                (Gate::Connect(_, left, right), _)
                | (
                    _,
                    Some((
                        _,
                        Operator::Since {
                            held: left,
                            start: right,
                        },
                        _,
                    )),
                ) => is_graded[left] || is_graded[right],
                _ => false,
            });
        }
        Self {
            present: Present::default(),
            circuit,
            is_graded,
            known: HashMap::default(),
        }
    }

    fn push(&mut self, item: Item) -> ItemId {
        self.present.items.push(item);
        self.present.scores.push(Score::BEST);
        self.present.items.len() - 1
    }

    fn join(&mut self, is_and: bool, operands: [(GateId, bool); 2]) -> Item {
        let operands = operands.map(|(gate, wanted)| self.add(gate, wanted));
        Item::Join { is_and, operands }
    }

    /// The item for the gate's having this truth.
    pub fn add(&mut self, gate: GateId, wanted: bool) -> ItemId {
        if let Some(known) = self.known.get(&(gate, wanted)) {
            return *known;
        }
        let item = match (self.circuit.gates[gate], self.circuit.operator(gate)) {
            _ if !self.is_graded[gate] => Item::Leaf(gate, wanted, None),
            (Gate::Test(test), _) => Item::Leaf(gate, wanted, Some(test)),
            (Gate::Not(operand), _) => return self.add(operand, !wanted),
            (Gate::Connect(connective, left, right), _) => match connective {
                Connective::And => self.join(wanted, [(left, wanted), (right, wanted)]),
                Connective::Or => self.join(!wanted, [(left, wanted), (right, wanted)]),
                Connective::Implies => self.join(!wanted, [(left, !wanted), (right, wanted)]),
                Connective::Iff | Connective::Xor => {
                    let are_alike = wanted == (connective == Connective::Iff);
                    let operands = [true, false].map(|truth| {
                        let both = self.join(true, [(left, truth), (right, truth == are_alike)]);
                        self.push(both)
                    });
                    Item::Join {
                        is_and: false,
                        operands,
                    }
                }
            },
            (_, Some((_, Operator::Previous(operand), bounds))) => {
                Item::Previous(Box::new(Previous {
                    operand: self.add(operand, wanted),
                    bounds,
                    is_negated: !wanted,
                    last: None,
                }))
            }
            (_, Some((_, Operator::Since { held, start }, bounds))) => {
                Item::Since(Box::new(Since {
                    operands: [held, start].map(|it| self.add(it, wanted)),
                    bounds,
                    is_negated: !wanted,
                    near: Steps::default(),
                    far: Steps::default(),
                    for_ever: Stretch::EMPTY,
                }))
            }
            (_, None) => Item::Leaf(gate, wanted, None),
        };
        let id = self.push(item);
        self.known.insert((gate, wanted), id);
        id
    }
}
