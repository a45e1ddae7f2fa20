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
use super::residual::{Obligation, Residual, Turn};
use super::state::State;
use super::tree::Node;
use super::window::Window;
use crate::belief::Belief;

/// A longer list in a description is cut.
const MOST_LISTED: usize = 6;

/// Nanoseconds from `now`, or `None` for never.
fn relative(time: Time, now: Time) -> Option<i64> {
    (time < Time::MAX).then(|| time.as_nanos().saturating_sub(now.as_nanos()))
}

/// Does the tidying that a monitor leaves to its next step.
fn brought_up_to(state: &State, program: &Program, now: Time) -> State {
    let mut state = state.clone();
    state.past.forget_before(now);
    program.at_bench(|bench, _| {
        while let Some(due) = state
            .cohorts
            .next_turn(&program.tree)
            .filter(|due| due.1 == Turn::Opens && due.0 <= now)
        {
            state.cohorts.turn(due, bench);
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
    let ways = |residual: &Residual, own: Time| {
        let timed = |it: &Obligation| {
            (
                it.node,
                it.stage,
                it.start(own).map(|start| relative(start, now)),
            )
        };
        let way = |(belief, owed): (Belief, &[Obligation])| {
            (belief.answers(), owed.iter().map(timed).collect::<Vec<_>>())
        };
        residual.ways().map(way).collect::<Vec<_>>()
    };
    let mut instances = Vec::new();
    for Cohort { remainder, members } in &state.cohorts.0 {
        instances.extend(members.iter().map(|member| {
            let denial = remainder
                .denial
                .as_ref()
                .map(|denial| ways(denial, member.own));
            (
                ways(&remainder.claim, member.own),
                denial,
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

fn qualified(text: String, belief: Belief) -> String {
    match belief {
        Belief::TRUE => text,
        Belief::NAN => format!("NaN: {text}"),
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
                let belief = state.past.registers[register];
                (belief != Belief::FALSE).then(|| qualified(name.clone(), belief))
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
    let instance = |claim: &Residual, own: Time| {
        let ways = claim.ways().map(|(belief, owed)| match owed {
            [] => qualified("nothing".to_owned(), belief),
            _ => qualified(listed(owed.iter().map(|it| owes(it, own)), " and "), belief),
        });
        format!("owes {}", listed(ways, " or "))
    };
    let cohorts = state.cohorts.0.iter();
    let mut instances: Vec<_> = cohorts
        .flat_map(|it| {
            it.members
                .iter()
                .take(MOST_LISTED + 1)
                .map(|member| instance(&it.remainder.claim, member.own))
        })
        .collect();
    instances.sort_unstable();
    instances.dedup();
    match listed(remembered.chain(instances), "; ") {
        nothing if nothing.is_empty() => "idle".to_owned(),
        description => description,
    }
}
