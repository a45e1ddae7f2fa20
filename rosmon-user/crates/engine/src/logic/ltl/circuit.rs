//! Past-time formulas as a circuit: each temporal operator has one register or
//! window, and a step is one pass over a list of gates.

use std::sync::Arc;

use foldhash::HashMap;
use rosmon_spec::{Bounds, Connective, Formula, Label, PastOperator};

use crate::logic::{Alphabet, Letter};
use crate::truth::Truth;
use crate::variables::Variables;

pub type GateId = usize;

/// Operands are earlier gates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Constant(bool),
    Event(usize),
    Test(usize),
    Not(GateId),
    Connect(Connective, GateId, GateId),
    /// The untimed operator with this index.
    Register(usize),
    /// The timed operator with this index.
    Window(usize),
}

impl Gate {
    /// Its truth in a step, given the `truths` of the gates before it. The truth of a past
    /// operator depends on a memory, so for one this gives false, and the caller must work it out.
    #[inline(always)]
    pub fn stateless_truth(self, letter: Letter<'_>, truths: &[Truth]) -> Truth {
        match self {
            Self::Constant(truth) => truth.into(),
            Self::Event(event) => letter.events[event],
            Self::Test(test) => letter.tests[test],
            Self::Not(operand) => !truths[operand],
            Self::Connect(connective, left, right) => {
                truths[left].connect(connective, truths[right])
            }
            Self::Register(_) | Self::Window(_) => Truth::FALSE,
        }
    }
}

/// Every past operator is written as one of two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Previous(GateId),
    Since { held: GateId, start: GateId },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TimedOperator {
    pub operator: Operator,
    pub bounds: Bounds,
    /// It is a `for`: the clock causes a step when it turns true.
    pub wakes: bool,
}

#[derive(Default)]
pub struct Circuit {
    pub gates: Vec<Gate>,
    pub registers: Vec<Operator>,
    pub windows: Vec<TimedOperator>,
    /// Whether any of them does.
    pub wakes: bool,
    /// What the rule calls a gate.
    pub labels: HashMap<GateId, Arc<str>>,
}

impl Circuit {
    /// Those of the registers, and then those of the windows.
    pub fn operators(&self) -> impl Iterator<Item = Operator> {
        self.registers
            .iter()
            .copied()
            .chain(self.windows.iter().map(|timed| timed.operator))
    }

    /// A past gate's position among the `operators`, and what it is.
    pub fn operator(&self, gate: GateId) -> Option<(usize, Operator, Bounds)> {
        match self.gates[gate] {
            Gate::Register(register) => {
                Some((register, self.registers[register], Bounds::default()))
            }
            Gate::Window(window) => {
                let TimedOperator {
                    operator, bounds, ..
                } = self.windows[window];
                Some((self.registers.len() + window, operator, bounds))
            }
            _ => None,
        }
    }
}

/// Equal parts are shared: they have one memory, and count as one condition.
pub fn intern<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|it| *it == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

pub struct CircuitBuilder<'a> {
    pub circuit: Circuit,
    pub alphabet: &'a mut Alphabet,
    pub variables: &'a mut Variables,
    pub labels: &'a [Arc<Label>],
}

impl CircuitBuilder<'_> {
    pub fn gate(&mut self, gate: Gate) -> GateId {
        intern(&mut self.circuit.gates, gate)
    }

    fn operator(&mut self, operator: Operator, bounds: Bounds, wakes: bool) -> GateId {
        let gate = if bounds == Bounds::default() {
            Gate::Register(intern(&mut self.circuit.registers, operator))
        } else {
            self.circuit.wakes |= wakes;
            Gate::Window(intern(
                &mut self.circuit.windows,
                TimedOperator {
                    operator,
                    bounds,
                    wakes,
                },
            ))
        };
        self.gate(gate)
    }

    fn once(&mut self, bounds: Bounds, start: GateId) -> GateId {
        let held = self.gate(Gate::Constant(true));
        self.operator(Operator::Since { held, start }, bounds, false)
    }

    /// Returns the gate that gives its truth.
    pub fn add_formula(&mut self, formula: &Formula) -> Result<GateId, String> {
        let gate = self.add_parts(formula)?;
        if let Some(label) = self.labels.iter().rfind(|it| it.formula == *formula) {
            self.circuit.labels.insert(gate, Arc::clone(&label.name));
        }
        Ok(gate)
    }

    fn add_parts(&mut self, formula: &Formula) -> Result<GateId, String> {
        let gate = match formula {
            Formula::Constant(truth) => Gate::Constant(*truth),
            Formula::Occurs(pattern) => Gate::Event(self.alphabet.event(pattern)),
            Formula::Compare(comparison) => {
                Gate::Test(self.alphabet.test(comparison, self.variables))
            }
            Formula::Not(operand) => Gate::Not(self.add_formula(operand)?),
            Formula::Connect(connective, left, right) => Gate::Connect(
                *connective,
                self.add_formula(left)?,
                self.add_formula(right)?,
            ),
            Formula::Past(operator, bounds, operand) => {
                let operand = self.add_formula(operand)?;
                match operator {
                    PastOperator::Previous => {
                        return Ok(self.operator(Operator::Previous(operand), *bounds, false));
                    }
                    PastOperator::Once => return Ok(self.once(*bounds, operand)),
                    PastOperator::SoFar => {
                        let fails = self.gate(Gate::Not(operand));
                        Gate::Not(self.once(*bounds, fails))
                    }
                }
            }
            Formula::Since(bounds, held, start) => {
                let (held, start) = (self.add_formula(held)?, self.add_formula(start)?);
                return Ok(self.operator(Operator::Since { held, start }, *bounds, false));
            }
            Formula::Lasted(lower, operand) => {
                let held = self.add_formula(operand)?;
                let bounds = Bounds {
                    lower: *lower,
                    upper: None,
                };
                return Ok(self.operator(Operator::Since { held, start: held }, bounds, true));
            }
            Formula::Future(..) | Formula::Until(..) => {
                return Err("a future operator can't stand under a past one".to_owned());
            }
        };
        Ok(self.gate(gate))
    }
}
