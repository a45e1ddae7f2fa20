//! A monitor's state as a hash and in words, with every time relative to now.
//!
//! Counts of merged instances are left out. They change how much a verdict
//! weighs and never when it comes, and without them an untimed rule has finitely many states.

use std::hash::{Hash, Hasher};

use rosmon_event::Time;
use rosmon_spec::Bounds;

use super::circuit::Gate;
use super::cohorts::Cohort;
use super::names::{seconds, spell_bounds};
use super::program::Program;
use super::residual::{Boundary, Obligation, Residual};
use super::state::State;
use super::tree::Node;
use super::window::Window;
use crate::truth::Truth;

/// A longer list in a description is cut.
const MOST_LISTED: usize = 6;

/// Nanoseconds from `now`, or `None` for never.
fn relative(time: Time, now: Time) -> Option<i64> {
    (time < Time::MAX).then(|| time.as_nanos().saturating_sub(now.as_nanos()))
}

/// Does the cleanup that a monitor leaves to its next step.
fn brought_up_to(state: &State, program: &Program, now: Time) -> State {
    let mut state = state.clone();
    state.past.forget_before(now);
    program.with_workspace(|workspace, _| {
        while let Some(due) = state
            .cohorts
            .next_boundary(&program.tree)
            .filter(|due| due.1 == Boundary::Opens && due.0 <= now)
        {
            state.cohorts.cross_boundary(due, workspace);
        }
    });
    state
}

pub fn hash(state: &State, program: &Program, now: Time, mut hasher: &mut dyn Hasher) {
    if state.is_finished() {
        return hasher.write_u8(0);
    }
    let state = brought_up_to(state, program, now);
    let registers: Vec<_> = state.past.registers.iter().map(|it| it.answers()).collect();
    let spans = |window: &Window| -> [Vec<_>; 4] {
        std::array::from_fn(|answer| {
            let spans = window.lists()[answer % window.lists().len()].iter();
            spans
                .map(|span| (relative(span.start, now), relative(span.end, now)))
                .collect()
        })
    };
    let windows: Vec<_> = state.past.windows.iter().map(spans).collect();
    let disjuncts = |residual: &Residual, own: Time| {
        let timed = |it: &Obligation| {
            (
                it.node,
                it.stage,
                it.start(own).map(|start| relative(start, now)),
            )
        };
        let disjunct = |(truth_value, owed): (Truth, &[Obligation])| {
            (
                truth_value.answers(),
                owed.iter().map(timed).collect::<Vec<_>>(),
            )
        };
        residual.disjuncts().map(disjunct).collect::<Vec<_>>()
    };
    let mut instances = Vec::new();
    for Cohort { remainder, members } in &state.cohorts.0 {
        instances.extend(members.iter().map(|member| {
            let negative = remainder
                .negative
                .as_ref()
                .map(|negative| disjuncts(negative, member.own));
            (
                disjuncts(&remainder.positive, member.own),
                negative,
                remainder.doubt.is_some(),
            )
        }));
    }
    instances.sort_unstable();
    instances.dedup();
    let ends = [state.past.next_alarm(), state.unsure.map(|(end, _)| end)]
        .map(|end| end.map(|end| relative(end, now)));
    (state.starts.answers(), registers, windows, instances, ends).hash(&mut hasher);
}

fn listed(mut items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).collect();
    shown.extend(items.next().map(|_| "...".to_owned()));
    shown.join(separator)
}

fn qualified(text: String, truth_value: Truth) -> String {
    match truth_value {
        Truth::TRUE => text,
        Truth::NAN => format!("NaN: {text}"),
        _ => format!("maybe {text}"),
    }
}

/// What holds of the past, and then each open instance with the time that it has left.
pub fn describe(state: &State, program: &Program) -> String {
    if state.is_finished() {
        return "decided".to_owned();
    }
    let (now, names) = (state.now, &program.names);
    let state = brought_up_to(state, program, now);
    let remembered = program
        .circuit
        .gates
        .iter()
        .zip(&names.gates)
        .filter_map(|(gate, name)| match *gate {
            Gate::Register(register) => {
                let truth_value = state.past.registers[register];
                (truth_value != Truth::FALSE).then(|| qualified(name.clone(), truth_value))
            }
            Gate::Window(window) => {
                let spans = state.past.windows[window].lists().last()?.iter();
                let spell = |time| relative(time, now).map_or("inf".to_owned(), seconds);
                let spans = listed(
                    spans.map(|span| format!("[{},{}]", spell(span.start), spell(span.end))),
                    " ",
                );
                (!spans.is_empty()).then(|| format!("{name} during {spans}"))
            }
            _ => None,
        });
    let owes = |it: &Obligation, own: Time| match program.tree.nodes[it.node] {
        Node::Temporal(temporal) => {
            let elapsed = it
                .start(own)
                .map_or(temporal.bounds.lower, |start| now.since(start));
            let left = Bounds {
                lower: temporal.bounds.lower.saturating_sub(elapsed),
                upper: temporal
                    .bounds
                    .upper
                    .map(|upper| upper.saturating_sub(elapsed)),
            };
            names.future(temporal, &spell_bounds(left))
        }
        _ => names.nodes[it.node].clone(),
    };
    let instance = |positive: &Residual, own: Time| {
        let disjuncts = positive.disjuncts().map(|(truth_value, owed)| match owed {
            [] => qualified("nothing".to_owned(), truth_value),
            _ => qualified(
                listed(owed.iter().map(|it| owes(it, own)), " and "),
                truth_value,
            ),
        });
        format!("owes {}", listed(disjuncts, " or "))
    };
    let cohorts = state.cohorts.0.iter();
    let mut instances: Vec<_> = cohorts
        .flat_map(|it| {
            it.members
                .iter()
                .take(MOST_LISTED + 1)
                .map(|member| instance(&it.remainder.positive, member.own))
        })
        .collect();
    instances.sort_unstable();
    instances.dedup();
    match listed(remembered.chain(instances), "; ") {
        nothing if nothing.is_empty() => "idle".to_owned(),
        description => description,
    }
}
