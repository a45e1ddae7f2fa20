//! The step of an event that happened at an unknown time before the attach.
//!
//! Under `[]` it starts no obligation, since that may have been met long ago. It is a violation
//! only if the present state is one, or if the event was one whenever it came.

use rosmon_event::Time;

use super::circuit::{Circuit, Operator};
use super::past::Moment;
use super::program::Program;
use super::progress::Step;
use super::remainder::Conclusion;
use super::state::State;
use crate::logic::{Backdated, Letter, Verdict};
use crate::truth::{Cause, Truth};

const UNKNOWN: Truth = Truth::unknown(Cause::BeforeAttach);

/// Returns whether it started an instance.
pub fn step(
    state: &mut State,
    program: &Program,
    time: Time,
    (letter, backdated): (Letter<'_>, Backdated<'_>),
    verdicts: &mut Vec<Verdict>,
) -> bool {
    let moment = match letter.events.contains(&Truth::TRUE) {
        true => Moment::Before(time, Cause::BeforeAttach),
        false => Moment::At(time),
    };
    let at = || moment;
    if !program.repeats {
        state.advance(program, time, at, letter, None, verdicts);
        return true;
    }
    let (circuit, is_in_order) = (&program.circuit, backdated.later_steps.is_none());
    let truths_of = |letter| {
        let mut truths = vec![Truth::FALSE; circuit.gates.len()];
        (state.past.clone()).take(circuit, moment, letter, &mut truths);
        truths
    };
    let finding = |truths: &[Truth]| {
        program.with_workspace(|workspace, _| {
            workspace.rewriter.begin(Step::Seen(truths, time), None).1
        })
    };
    let none = vec![Truth::FALSE; letter.events.len()];
    let perhaps: Vec<_> = letter.events.iter().map(|it| it.and(UNKNOWN)).collect();
    let [without_event, perhaps_now] = [&none, &perhaps].map(|events| Letter { events, ..letter });
    let then = Letter {
        tests: backdated.tests,
        ..letter
    };
    let truths_then = match is_in_order {
        true => truths_of(then),
        false => truths_with_unknown_past(circuit, then),
    };
    let (now, then) = (
        finding(&truths_of(letter)).conclusion,
        finding(&truths_then),
    );
    let is_judged = match now {
        Conclusion::Holds => true,
        Conclusion::Open => false,
        // What is unknown of the event itself, such as a key or a field, makes the property blind.
        Conclusion::Lost if then.may_fail.is_some_and(|it| it != Cause::BeforeAttach) => true,
        Conclusion::Fails { .. } | Conclusion::Lost => {
            let state_alone = finding(&truths_of(without_event)).conclusion;
            !matches!(state_alone, Conclusion::Holds | Conclusion::Open)
                || matches!(then.conclusion, Conclusion::Fails { .. })
        }
    };
    // It may have come before an open instance began, and so neither meets nor breaks that for certain.
    let for_open = (!is_in_order).then(|| truths_of(perhaps_now));
    if !is_judged {
        state.starts = Truth::FALSE;
    }
    state.advance(program, time, at, letter, for_open.as_deref(), verdicts);
    is_judged
}

fn truths_with_unknown_past(circuit: &Circuit, letter: Letter<'_>) -> Vec<Truth> {
    let mut truths: Vec<Truth> = Vec::new();
    for (index, gate) in circuit.gates.iter().enumerate() {
        truths.push(match circuit.operator(index) {
            None => gate.stateless_truth(letter, &truths),
            Some((_, Operator::Previous(_), _)) => UNKNOWN,
            Some((_, Operator::Since { held, start }, bounds)) => {
                let at_once = truths[start].and(bounds.lower.is_zero().into());
                at_once.or(truths[held].and(UNKNOWN))
            }
        });
    }
    truths
}
