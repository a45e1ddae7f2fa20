//! A rule's subformulas, as they are shown.

use rosmon_event::Time;
use rosmon_spec::{Bounds, Connective};

use super::circuit::{Circuit, Gate, GateId, Operator};
use super::tree::{Node, NodeId, Temporal};
use crate::logic::Alphabet;

/// Longer names of subformulas are cut.
const LONGEST_NAME: usize = 60;

pub struct Names {
    pub gates: Vec<String>,
    pub nodes: Vec<String>,
}

pub fn seconds(nanos: i64) -> String {
    let number = Time::from_nanos(nanos).to_string();
    format!("{}s", number.strip_suffix(".0").unwrap_or(&number))
}

pub fn spell_bounds(bounds: Bounds) -> String {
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

fn enclosed(text: &str) -> String {
    if text.contains([' ', '<', '>', '=']) {
        format!("({text})")
    } else {
        text.to_owned()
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
    /// `is_labelled` is for the rule's own names in place of what they stand for.
    pub fn new(circuit: &Circuit, nodes: &[Node], alphabet: &Alphabet, is_labelled: bool) -> Self {
        let mut names = Self {
            gates: Vec::new(),
            nodes: Vec::new(),
        };
        for (id, gate) in circuit.gates.iter().enumerate() {
            let name = match *gate {
                _ if let Some(label) = circuit.labels.get(&id).filter(|_| is_labelled) => {
                    enclosed(label)
                }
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
                Gate::Test(test) if is_labelled => enclosed(&alphabet.tests[test].source.text),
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

    pub fn future(&self, temporal: Temporal, bounds: &str) -> String {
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
