//! Why a formula came out as it did: follows, from the top down, the parts that decided it.

mod future;
mod past;

use rosmon_spec::Connective;

pub use self::future::Endings;
use super::Program;
use super::circuit::{Circuit, Gate, GateId};
use super::marks::Marks;
use super::names::Names;
use super::tree::{Node, NodeId};
use crate::belief::Belief;
use crate::explanation::Story;
use crate::logic::Alphabet;

/// What an explanation needs of a compiled rule.
pub struct Glossary {
    names: Names,
    /// For each gate, whether a past operator is part of it.
    looks_back: Vec<bool>,
    /// For each comparison, whether its memories say more than its text does.
    is_timed: Vec<bool>,
}

impl Glossary {
    pub fn new(circuit: &Circuit, nodes: &[Node], alphabet: &Alphabet) -> Self {
        let mut looks_back = Vec::new();
        for gate in &circuit.gates {
            looks_back.push(match *gate {
                Gate::Constant(_) | Gate::Event(_) | Gate::Test(_) => false,
                Gate::Not(operand) => looks_back[operand],
                Gate::Connect(_, left, right) => looks_back[left] || looks_back[right],
                Gate::Register(_) | Gate::Window(_) => true,
            });
        }
        Self {
            names: Names::new(circuit, nodes, alphabet, true),
            looks_back,
            is_timed: alphabet
                .tests
                .iter()
                .map(|it| it.is_clock_driven())
                .collect(),
        }
    }
}

/// A subformula that is true, or one that is false.
#[derive(Clone, Copy, PartialEq)]
struct Fact<'a>(&'a str, bool);

impl Fact<'_> {
    fn occurrence(self) -> String {
        match self {
            Self(name, true) => name.to_owned(),
            Self(name, false) => format!("not {name}"),
        }
    }

    fn absence(self) -> String {
        match self {
            Self(name, true) => format!("no {name}"),
            Self(name, false) => format!("{name} throughout"),
        }
    }
}

pub struct Teller<'a> {
    pub(super) program: &'a Program,
    pub marks: &'a Marks,
    /// Of the gates, at the latest step.
    pub truths: &'a [Belief],
    pub story: &'a mut Story,
}

impl<'a> Teller<'a> {
    fn fact(&self, gate: GateId, truth: bool) -> Fact<'a> {
        let Program {
            circuit, glossary, ..
        } = self.program;
        match circuit.gates[gate] {
            Gate::Not(operand) if !circuit.labels.contains_key(&gate) => self.fact(operand, !truth),
            _ => Fact(&glossary.names.gates[gate], truth),
        }
    }

    fn fact_of_node(&self, node: NodeId, truth: bool) -> Fact<'a> {
        match self.program.tree.nodes[node] {
            Node::Now(gate, sign) => self.fact(gate, sign == truth),
            _ => Fact(&self.program.glossary.names.nodes[node], truth),
        }
    }

    /// Also where it is NaN, which violates either way.
    fn is(&self, gate: GateId, truth: bool) -> bool {
        self.truths[gate] == truth.into() || self.truths[gate] == Belief::NAN
    }

    /// `is_named` means that the story names a formula that this is part of.
    fn gate(&mut self, gate: GateId, truth: bool, mut is_named: bool) {
        let Program {
            circuit, glossary, ..
        } = self.program;
        if !self.is(gate, truth) {
            return;
        }
        let is_worth_naming = match circuit.gates[gate] {
            _ if circuit.labels.contains_key(&gate) => !glossary.looks_back[gate],
            Gate::Event(_) => true,
            Gate::Test(test) => truth && !glossary.is_timed[test],
            _ => false,
        };
        if is_worth_naming && !std::mem::replace(&mut is_named, true) {
            let event = self.fact(gate, truth).occurrence();
            match circuit.gates[gate] {
                Gate::Event(_) if !truth => self.story.missing(event),
                _ => self.story.present(&event),
            }
        }
        match circuit.gates[gate] {
            Gate::Constant(_) | Gate::Event(_) => {}
            Gate::Test(test) => self.story.tests.push(test),
            Gate::Not(operand) => self.gate(operand, !truth, is_named),
            Gate::Connect(connective, left, right) => {
                let truths = match connective {
                    Connective::And | Connective::Or => [truth, truth],
                    Connective::Implies => [!truth, truth],
                    Connective::Iff | Connective::Xor => [left, right].map(|it| self.is(it, true)),
                };
                self.gate(left, truths[0], is_named);
                self.gate(right, truths[1], is_named);
            }
            Gate::Register(_) | Gate::Window(_) => self.past(gate, truth),
        }
    }
}
