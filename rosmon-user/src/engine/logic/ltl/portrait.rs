//! A monitor's state as a hash and in words, with every time relative to now.
//!
//! Counts of merged instances are left out. They change how much a verdict
//! weighs and never when it comes, and without them an untimed rule has finitely many states.

use std::hash::{Hash, Hasher};

use super::Program;
use super::circuit::{Circuit, Gate, GateId, Operator};
use super::cohorts::Cohort;
use super::remainder::Turn;
use super::residual::{Obligation, Residual};
use super::state::State;
use super::tree::{Node, NodeId, Temporal};
use super::window::Window;
use crate::engine::belief::Belief;
use crate::engine::logic::Alphabet;
use crate::event::Time;
use crate::spec::{Bounds, Connective};

/// Longer names of subformulas are cut.
const LONGEST_NAME: usize = 60;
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

/// The subformulas, as they are shown.
pub struct Names {
    gates: Vec<String>,
    nodes: Vec<String>,
}

fn seconds(nanos: i64) -> String {
    let number = Time::from_nanos(nanos).to_string();
    format!("{}s", number.strip_suffix(".0").unwrap_or(&number))
}

fn spell_bounds(bounds: Bounds) -> String {
    let spell = |span| seconds((Time::default() + span).as_nanos());
    match bounds.upper {
        _ if bounds == Bounds::default() => String::new(),
        Some(upper) => format!("[{},{}]", spell(bounds.lower), spell(upper)),
        None => format!("[{},inf]", spell(bounds.lower)),
    }
}

fn shortened(name: String) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name,
    }
}

fn negated(name: &str) -> String {
    match name {
        "true" => "false".to_owned(),
        "false" => "true".to_owned(),
        _ => name
            .strip_prefix('!')
            .map_or_else(|| format!("!{name}"), str::to_owned),
    }
}

impl Names {
    pub fn new(circuit: &Circuit, nodes: &[Node], alphabet: &Alphabet) -> Self {
        let mut names = Self {
            gates: Vec::new(),
            nodes: Vec::new(),
        };
        for gate in &circuit.gates {
            let name = match *gate {
                Gate::Constant(truth) => truth.to_string(),
                Gate::Event(event) => {
                    let pattern = &alphabet.events[event];
                    let node = pattern.node.as_ref().map(ToString::to_string);
                    let topic = || Some(pattern.topics.first()?.matching.to_string());
                    let subject = node.or_else(topic).unwrap_or_else(|| "*".to_owned());
                    format!(
                        "{}.{}",
                        subject.trim_start_matches('/'),
                        pattern.kind.as_str()
                    )
                }
                Gate::Test(test) => format!("({})", alphabet.tests[test].source.text),
                Gate::Not(operand) => negated(&names.gates[operand]),
                Gate::Connect(connective, left, right) => {
                    let word = match connective {
                        Connective::And => "and",
                        Connective::Or => "or",
                        Connective::Xor => "xor",
                        Connective::Implies => "=>",
                        Connective::Iff => "<=>",
                    };
                    format!("({} {word} {})", names.gates[left], names.gates[right])
                }
                Gate::Register(register) => {
                    names.past(circuit.registers[register], Bounds::default())
                }
                Gate::Window(window) => names.past(
                    circuit.windows[window].operator,
                    circuit.windows[window].bounds,
                ),
            };
            names.gates.push(shortened(name));
        }
        for node in nodes {
            let name = match *node {
                Node::Now(gate, true) => names.gates[gate].clone(),
                Node::Now(gate, false) => negated(&names.gates[gate]),
                Node::And(left, right) => {
                    format!("({} and {})", names.nodes[left], names.nodes[right])
                }
                Node::Or(left, right) => {
                    format!("({} or {})", names.nodes[left], names.nodes[right])
                }
                Node::Temporal(temporal) => names.future(temporal, &spell_bounds(temporal.bounds)),
            };
            names.nodes.push(shortened(name));
        }
        names
    }

    fn past(&self, operator: Operator, bounds: Bounds) -> String {
        let (name, spelt) = (|gate: GateId| &self.gates[gate], spell_bounds(bounds));
        match operator {
            Operator::Previous(operand) => format!("(*){spelt} {}", name(operand)),
            Operator::Since { held, start } if name(held) == "true" => {
                format!("<*>{spelt} {}", name(start))
            }
            Operator::Since { held, start } if held == start && bounds.upper.is_none() => {
                format!(
                    "({} for {})",
                    name(held),
                    seconds((Time::default() + bounds.lower).as_nanos())
                )
            }
            Operator::Since { held, start } => format!("({} S{spelt} {})", name(held), name(start)),
        }
    }

    fn future(&self, temporal: Temporal, bounds: &str) -> String {
        let name = |node: NodeId| self.nodes[node].as_str();
        let right = name(temporal.right);
        match (temporal.left.map(name), temporal.is_weak) {
            (None, false) => format!("o{bounds} {right}"),
            (None, true) => format!("!o{bounds} {}", negated(right)),
            (Some("true"), false) => format!("<>{bounds} {right}"),
            (Some("false"), true) => format!("([]{bounds} {right})"),
            (Some(left), false) => format!("({left} U{bounds} {right})"),
            (Some(left), true) => format!("({left} R{bounds} {right})"),
        }
    }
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
