//! What an explanation needs to know of a compiled rule.

use super::circuit::{Circuit, Gate};
use super::names::Names;
use super::tree::Node;
use crate::logic::Alphabet;

pub struct Descriptions {
    pub names: Names,
    /// For each gate, whether a past operator is part of it.
    pub looks_back: Vec<bool>,
    /// For each comparison, whether its memories say more than its text does.
    pub is_timed: Vec<bool>,
}

impl Descriptions {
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
