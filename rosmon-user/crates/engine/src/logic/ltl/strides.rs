//! A rule that only looks back, over 64 steps at once. Each gate is then a word, with a bit for each step.

use rosmon_spec::Connective;

use super::circuit::{Circuit, Gate, Operator};
use super::past::Past;
use super::program::Program;
use super::state::State;
use crate::logic::Stride;
use crate::truth::Truth;

/// What the last stride that was foreseen comes to.
#[derive(Default)]
pub struct Foresight {
    pub gates: Vec<u64>,
    /// With how many steps it has taken.
    past: Option<(Past, usize)>,
}

fn every(truth: bool) -> u64 {
    u64::from(truth).wrapping_neg()
}

/// `held S start` is the carry of an addition: `start` makes one, and `held` passes one on.
fn since(held: u64, start: u64, before: bool) -> u64 {
    let [either, start] = [held | start, start].map(u128::from);
    (((either + start + u128::from(before)) ^ either ^ start) >> 1) as u64
}

/// `None` if something in the memory is in doubt, which may then be left half moved.
fn run(past: &mut Past, circuit: &Circuit, stride: Stride<'_>, gates: &mut Vec<u64>) -> Option<()> {
    gates.clear();
    let last = stride.times.len() - 1;
    for gate in &circuit.gates {
        let word = match *gate {
            Gate::Constant(truth) => every(truth),
            Gate::Event(event) => every(stride.events[event].plain()?),
            Gate::Test(test) => stride.tests[test],
            Gate::Not(operand) => !gates[operand],
            Gate::Connect(connective, left, right) => match (connective, gates[left], gates[right])
            {
                (Connective::And, left, right) => left & right,
                (Connective::Or, left, right) => left | right,
                (Connective::Implies, left, right) => !left | right,
                (Connective::Iff, left, right) => !(left ^ right),
                (Connective::Xor, left, right) => left ^ right,
            },
            Gate::Register(register) => {
                let before = past.registers[register].plain()?;
                let (word, kept) = match circuit.registers[register] {
                    Operator::Previous(operand) => {
                        (gates[operand] << 1 | u64::from(before), gates[operand])
                    }
                    Operator::Since { held, start } => {
                        let word = since(gates[held], gates[start], before);
                        (word, word)
                    }
                };
                past.registers[register] = Truth::from(kept >> last & 1 == 1);
                word
            }
            Gate::Window(window) => {
                let timed = &circuit.windows[window];
                let Operator::Since { held, start } = timed.operator else {
                    return None;
                };
                past.windows[window].take_stride(
                    stride.times,
                    timed.bounds,
                    gates[held],
                    gates[start],
                )?
            }
        };
        gates.push(word);
    }
    Some(())
}

pub fn foresee(state: &State, program: &Program, stride: Stride<'_>) -> Option<u64> {
    let verdict = program
        .plain_verdict_gate()
        .filter(|_| state.past.is_small())?;
    let foresight = &mut program.scratch.borrow_mut().foresight;
    let (past, steps) = foresight
        .past
        .get_or_insert_with(|| (Past::new(&program.circuit), 0));
    past.copy_memory(&state.past);
    *steps = stride.times.len();
    run(past, &program.circuit, stride, &mut foresight.gates)?;
    Some(!foresight.gates[verdict] & stride.all())
}

pub fn take(state: &mut State, program: &Program, stride: Stride<'_>) {
    let Foresight { gates, past } = &mut program.scratch.borrow_mut().foresight;
    match past {
        Some((past, steps)) if *steps == stride.times.len() => state.past.copy_memory(past),
        _ => _ = run(&mut state.past, &program.circuit, stride, gates),
    }
    state.marks.take_stride(&program.circuit, gates, stride);
    state.now = stride.times[stride.times.len() - 1];
}
