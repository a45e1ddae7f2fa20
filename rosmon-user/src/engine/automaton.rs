//! A past-time formula as a symbolic automaton: its state is one register for
//! each temporal operator, and a transition is one pass over a list of gates.

use std::sync::Arc;

use super::belief::{Belief, Cause, Verdict};
use super::expression::Test;
use super::variables::Variables;
use crate::spec::{Connective, EventPattern, Formula, PastOperator, Rule};

/// What an automaton reads at each step.
#[derive(Default)]
pub struct Alphabet {
    pub events: Vec<Arc<EventPattern>>,
    pub tests: Vec<Test>,
}

/// One step's input, indexed as the `Alphabet` is.
#[derive(Clone, Copy)]
pub struct Letter<'a> {
    pub events: &'a [Belief],
    pub tests: &'a [Belief],
}

/// Operands are the indices of earlier gates.
#[derive(Clone, Copy)]
enum Gate {
    Constant(bool),
    Event(usize),
    Test(usize),
    Register(usize),
    Not(usize),
    Connect(Connective, usize, usize),
}

struct Register {
    value: Belief,
    initial: Belief,
    /// The gate whose output it holds in the next step.
    input: usize,
}

pub struct Automaton {
    gates: Vec<Gate>,
    /// The gate that gives the verdict.
    root: usize,
    outputs: Vec<Belief>,
    registers: Vec<Register>,
    /// For a rule with one final verdict, the register that says it was given.
    finished: Option<usize>,
    resets: bool,
}

impl Automaton {
    pub fn compile(rule: &Rule, resets: bool, variables: &mut Variables) -> (Self, Alphabet) {
        let mut compiler = Compiler {
            variables,
            alphabet: Alphabet::default(),
            gates: Vec::new(),
            registers: Vec::new(),
        };
        let (root, finished) = match rule {
            Rule::Always(formula) => (compiler.formula(formula), None),
            Rule::Initially(formula) => {
                let holds = compiler.formula(formula);
                let always = compiler.gate(Gate::Constant(true));
                let finished = compiler.previous(always);
                let root = compiler.gate(Gate::Connect(Connective::Or, finished, holds));
                (root, Some(compiler.registers.len() - 1))
            }
        };
        let automaton = Self {
            outputs: vec![Belief::FALSE; compiler.gates.len()],
            gates: compiler.gates,
            root,
            registers: compiler.registers,
            finished,
            resets,
        };
        (automaton, compiler.alphabet)
    }

    pub fn is_finished(&self) -> bool {
        self.finished
            .is_some_and(|register| self.registers[register].value == Belief::TRUE)
    }

    fn evaluate(&mut self, letter: Letter<'_>) -> Verdict {
        for (index, gate) in self.gates.iter().enumerate() {
            self.outputs[index] = match *gate {
                Gate::Constant(truth) => truth.into(),
                Gate::Event(event) => letter.events[event],
                Gate::Test(test) => letter.tests[test],
                Gate::Register(register) => self.registers[register].value,
                Gate::Not(operand) => !self.outputs[operand],
                Gate::Connect(connective, left, right) => {
                    self.outputs[left].connect(connective, self.outputs[right])
                }
            };
        }
        self.outputs[self.root].verdict()
    }

    /// What a register holds after the step just evaluated.
    fn next(&self, register: usize, verdict: Verdict) -> Belief {
        let Register { initial, input, .. } = self.registers[register];
        match verdict {
            Verdict::Violated { .. } if self.resets => initial,
            Verdict::Unknown(cause) if self.resets => self.outputs[input].either(initial, cause),
            _ => self.outputs[input],
        }
    }

    pub fn step(&mut self, letter: Letter<'_>) -> Verdict {
        let verdict = self.evaluate(letter);
        for register in 0..self.registers.len() {
            self.registers[register].value = self.next(register, verdict);
        }
        verdict
    }

    /// Takes a step that is not judged, and so resets nothing.
    pub fn recall(&mut self, letter: Letter<'_>) {
        self.evaluate(letter);
        for register in &mut self.registers {
            register.value = self.outputs[register.input];
        }
    }

    /// Widens the state to all that any run of the `hidden` steps leads to.
    /// Registers only ever widen, so this ends.
    pub fn allow_for(&mut self, hidden: &[Vec<Belief>], tests: &[Belief], cause: Cause) {
        let mut widened = !self.registers.is_empty();
        while std::mem::take(&mut widened) {
            for events in hidden {
                let verdict = self.evaluate(Letter { events, tests });
                for register in 0..self.registers.len() {
                    // A final verdict is about the first step since the attach.
                    if cause == Cause::BeforeAttach && self.finished == Some(register) {
                        continue;
                    }
                    let before = self.registers[register].value;
                    let after = before.either(self.next(register, verdict), cause);
                    self.registers[register].value = after;
                    widened |= after != before;
                }
            }
        }
    }
}

struct Compiler<'a> {
    variables: &'a mut Variables,
    alphabet: Alphabet,
    gates: Vec<Gate>,
    registers: Vec<Register>,
}

impl Compiler<'_> {
    fn gate(&mut self, gate: Gate) -> usize {
        self.gates.push(gate);
        self.gates.len() - 1
    }

    fn register(&mut self, initial: Belief, input: usize) -> usize {
        self.registers.push(Register {
            value: initial,
            initial,
            input,
        });
        self.gate(Gate::Register(self.registers.len() - 1))
    }

    fn previous(&mut self, operand: usize) -> usize {
        self.register(Belief::FALSE, operand)
    }

    /// `start or (held and its own previous output)`.
    fn since(&mut self, held: usize, start: usize) -> usize {
        let output = self.gates.len() + 2;
        let before = self.previous(output);
        let kept = self.gate(Gate::Connect(Connective::And, held, before));
        self.gate(Gate::Connect(Connective::Or, start, kept))
    }

    /// `operand`, joined by `connective` to its own previous output.
    fn accumulate(&mut self, connective: Connective, initial: Belief, operand: usize) -> usize {
        let output = self.gates.len() + 1;
        let before = self.register(initial, output);
        self.gate(Gate::Connect(connective, before, operand))
    }

    /// Returns the gate that gives its truth.
    fn formula(&mut self, formula: &Formula) -> usize {
        let gate = match formula {
            Formula::Constant(truth) => Gate::Constant(*truth),
            Formula::Occurs(pattern) => {
                let events = &mut self.alphabet.events;
                let known = events.iter().position(|event| event == pattern);
                Gate::Event(known.unwrap_or_else(|| {
                    events.push(Arc::clone(pattern));
                    events.len() - 1
                }))
            }
            Formula::Compare(comparison) => {
                let test = Test::compile(comparison, self.variables);
                self.alphabet.tests.push(test);
                Gate::Test(self.alphabet.tests.len() - 1)
            }
            Formula::Not(operand) => Gate::Not(self.formula(operand)),
            Formula::Connect(connective, left, right) => {
                Gate::Connect(*connective, self.formula(left), self.formula(right))
            }
            Formula::Past(operator, operand) => {
                let operand = self.formula(operand);
                return match operator {
                    PastOperator::Previous => self.previous(operand),
                    PastOperator::Once => self.accumulate(Connective::Or, Belief::FALSE, operand),
                    PastOperator::SoFar => self.accumulate(Connective::And, Belief::TRUE, operand),
                };
            }
            Formula::Since(held, start) => {
                let (held, start) = (self.formula(held), self.formula(start));
                return self.since(held, start);
            }
        };
        self.gate(gate)
    }
}
