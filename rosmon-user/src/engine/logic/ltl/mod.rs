//! A past-time formula as a symbolic automaton: its state is one register for
//! each temporal operator, and a transition is one pass over a list of gates.

use std::hash::Hasher;

use super::{Alphabet, Letter, Monitor, Ruling, Standing};
use crate::engine::belief::{Belief, Cause, Verdict};
use crate::engine::variables::Variables;
use crate::event::Time;
use crate::spec::{Connective, Formula, Occasion, PastOperator, Property, Rule};

pub fn compile(
    property: &Property,
    alphabet: &mut Alphabet,
    variables: &mut Variables,
) -> Result<Box<dyn Monitor>, String> {
    let resets = property
        .handler(Occasion::Violation)
        .is_some_and(|it| it.reset);
    Ok(Box::new(Automaton::compile(
        &property.rule,
        resets,
        alphabet,
        variables,
    )))
}

impl Monitor for Automaton {
    fn step(&mut self, time: Time, letter: Letter<'_>, rulings: &mut Vec<Ruling>) {
        match Automaton::step(self, letter) {
            Verdict::Holds => {}
            Verdict::Violated { by_nan } => rulings.push(Ruling::Reached {
                occasion: Occasion::Violation,
                time,
                count: 1,
                by_nan,
            }),
            Verdict::Unknown(cause) => rulings.push(Ruling::Unknown(cause)),
        }
    }
    fn recall(&mut self, _: Time, letter: Letter<'_>) {
        Automaton::recall(self, letter)
    }
    fn deadline(&self) -> Option<Time> {
        None
    }
    fn expire(&mut self, _: Time, _: &mut Vec<Ruling>) {}
    fn next_clock_step(&self) -> Option<Time> {
        None
    }
    fn is_timed(&self) -> bool {
        false
    }
    fn allow_for(&mut self, _: Time, hidden: &[Vec<Belief>], tests: &[Belief], cause: Cause) {
        Automaton::allow_for(self, hidden, tests, cause)
    }
    fn rewind(&mut self) {}
    fn standing(&self) -> Standing {
        if self.is_finished() {
            Standing::Finished
        } else if self.registers.iter().all(|it| it.value == it.initial) {
            Standing::Fresh
        } else {
            Standing::Running
        }
    }
    fn duplicate(&self) -> Box<dyn Monitor> {
        Box::new(self.clone())
    }
    fn hash_state(&self, _: Time, hasher: &mut dyn Hasher) {
        hasher.write(self.describe_state().as_bytes())
    }
    fn describe_state(&self) -> String {
        self.registers
            .iter()
            .map(|it| if it.value == Belief::TRUE { '1' } else { '0' })
            .collect()
    }
    fn memory_bound(&self) -> String {
        format!("{} registers", self.registers.len())
    }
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

#[derive(Clone)]
struct Register {
    value: Belief,
    initial: Belief,
    /// The gate whose output it holds in the next step.
    input: usize,
}

#[derive(Clone)]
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
    pub fn compile(
        rule: &Rule,
        resets: bool,
        alphabet: &mut Alphabet,
        variables: &mut Variables,
    ) -> Self {
        let mut compiler = Compiler {
            variables,
            alphabet,
            gates: Vec::new(),
            registers: Vec::new(),
        };
        let (root, finished) = match rule {
            Rule::Always(formula) => (compiler.formula(formula), None),
            Rule::Words(_) => unreachable!(),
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
        automaton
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
    alphabet: &'a mut Alphabet,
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
            Formula::Occurs(pattern) => Gate::Event(self.alphabet.event(pattern)),
            Formula::Compare(comparison) => {
                Gate::Test(self.alphabet.test(comparison, self.variables))
            }
            Formula::Lasted(..) | Formula::Future(..) | Formula::Until(..) => unreachable!(),
            Formula::Not(operand) => Gate::Not(self.formula(operand)),
            Formula::Connect(connective, left, right) => {
                Gate::Connect(*connective, self.formula(left), self.formula(right))
            }
            Formula::Past(operator, _, operand) => {
                let operand = self.formula(operand);
                return match operator {
                    PastOperator::Previous => self.previous(operand),
                    PastOperator::Once => self.accumulate(Connective::Or, Belief::FALSE, operand),
                    PastOperator::SoFar => self.accumulate(Connective::And, Belief::TRUE, operand),
                };
            }
            Formula::Since(_, held, start) => {
                let (held, start) = (self.formula(held), self.formula(start));
                return self.since(held, start);
            }
        };
        self.gate(gate)
    }
}
