//! Whether a step would leave a monitor just as it is, whenever it came.

use super::circuit::{Gate, Operator};
use super::program::Program;
use super::residual::Stage;
use super::state::State;
use super::tree::{Node, NodeId, Tree};
use crate::logic::{ANY_TRUTH, Letter};
use crate::truth::Truth;

pub fn is_unmoved_by(state: &State, program: &Program, letter: Letter<'_>) -> bool {
    if state.is_finished() {
        return true;
    }
    let is_at_rest = !program.circuit.wakes
        && state.unsure.is_none()
        && state.marks.reset.is_none()
        && state.starts == program.repeats.into();
    let (truths, tree) = (&mut program.scratch.borrow_mut().truths[..], &program.tree);
    if !is_at_rest || !keeps_its_past(state, program, letter, truths) {
        return false;
    }
    let starts_nothing = !program.repeats
        || !program.handling.validates && holds_at_once(tree.root.positive, tree, truths);
    starts_nothing
        && state.cohorts.0.iter().all(|cohort| {
            let mut owed = cohort.remainder.positive.obligations();
            owed.all(|it| it.stage == Stage::Open) && cohort.remainder.is_untouched_by(truths, tree)
        })
}

/// For a rule that only looks back: whether such a step holds, whatever the rule remembers.
pub fn holds_whatever_the_past(program: &Program, letter: Letter<'_>) -> bool {
    let Some(verdict) = program.plain_verdict_gate() else {
        return false;
    };
    let truths = &mut program.scratch.borrow_mut().truths[..];
    for (index, gate) in program.circuit.gates.iter().enumerate() {
        truths[index] = match *gate {
            Gate::Register(_) | Gate::Window(_) => ANY_TRUTH,
            gate => gate.stateless_truth(letter, truths),
        };
    }
    truths[verdict] == Truth::TRUE
}

/// If so, it leaves every gate's truth in `truths`.
fn keeps_its_past(
    state: &State,
    program: &Program,
    letter: Letter<'_>,
    truths: &mut [Truth],
) -> bool {
    let circuit = &program.circuit;
    for (index, gate) in circuit.gates.iter().enumerate() {
        let held = match circuit.operator(index) {
            None => Truth::TRUE,
            Some((position, Operator::Since { held, start }, _))
                if truths[start] == Truth::FALSE
                    && state.marks.operators[position].are_kept_by(truths[held]) =>
            {
                truths[held]
            }
            Some(_) => return false,
        };
        truths[index] = match *gate {
            Gate::Register(register) => match state.past.registers[register] {
                before if before == Truth::FALSE || held == Truth::TRUE => before,
                _ => return false,
            },
            Gate::Window(window) if state.past.windows[window].end().is_none() => Truth::FALSE,
            Gate::Window(_) if held == Truth::TRUE => ANY_TRUTH,
            Gate::Window(_) => return false,
            gate => gate.stateless_truth(letter, truths),
        };
    }
    true
}

fn holds_at_once(node: NodeId, tree: &Tree, truths: &[Truth]) -> bool {
    let holds = |operand| holds_at_once(operand, tree, truths);
    match tree.nodes[node] {
        Node::Now(gate, wanted) => truths[gate] == wanted.into(),
        Node::And(left, right) => holds(left) && holds(right),
        Node::Or(left, right) => holds(left) || holds(right),
        Node::Temporal(_) => false,
    }
}
