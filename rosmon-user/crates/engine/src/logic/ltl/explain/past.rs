//! Explains a gate of the circuit. For a past operator, that is what last held, or what never happened.

use std::time::Duration;

use rosmon_spec::{Bounds, Connective};

use super::super::circuit::{Gate, GateId, Operator};
use super::super::marks::{Horizon, Marks, OperatorMarks};
use super::super::program::Program;
use super::super::tree::{Node, NodeId};
use crate::explanation::{Explanation, ExplanationBuilder, Mark, length};
use crate::truth::Truth;

fn contains(bounds: Bounds, age: Duration) -> bool {
    bounds.lower <= age && bounds.upper.is_none_or(|upper| age <= upper)
}

/// The span that the bounds look back on.
fn reach(bounds: Bounds) -> String {
    match (bounds.lower, bounds.upper) {
        (Duration::ZERO, None) => "before".to_owned(),
        (Duration::ZERO, Some(upper)) => format!("in the last {}", length(upper)),
        (lower, None) => format!("{} or more before", length(lower)),
        (lower, Some(upper)) => format!("{} to {} before", length(lower), length(upper)),
    }
}

/// A subformula that is true, or one that is false.
#[derive(Clone, Copy, PartialEq)]
pub struct Fact<'a>(&'a str, bool);

impl Fact<'_> {
    pub fn occurrence(self) -> String {
        match self {
            Self(name, true) => name.to_owned(),
            Self(name, false) => format!("not {name}"),
        }
    }

    /// The same as `absence`, for a time to follow.
    pub fn absence_up_to(self) -> String {
        match self {
            Self(name, true) => format!("no {name} by "),
            Self(name, false) => format!("still {name} at "),
        }
    }

    pub fn absence(self) -> String {
        match self {
            Self(name, true) => format!("no {name}"),
            Self(name, false) => format!("{name} throughout"),
        }
    }
}

pub struct PastExplainer<'a> {
    pub program: &'a Program,
    pub marks: &'a Marks,
    /// Of the gates, at the latest step.
    pub truths: &'a [Truth],
    pub builder: &'a mut ExplanationBuilder,
}

impl<'a> PastExplainer<'a> {
    fn fact(&self, gate: GateId, truth: bool) -> Fact<'a> {
        let Program {
            circuit,
            descriptions,
            ..
        } = self.program;
        match circuit.gates[gate] {
            Gate::Not(operand) if !circuit.labels.contains_key(&gate) => self.fact(operand, !truth),
            _ => Fact(&descriptions.names.gates[gate], truth),
        }
    }

    pub fn fact_of_node(&self, node: NodeId, truth: bool) -> Fact<'a> {
        match self.program.tree.nodes[node] {
            Node::Now(gate, sign) => self.fact(gate, sign == truth),
            _ => Fact(&self.program.descriptions.names.nodes[node], truth),
        }
    }

    /// Also where it is NaN, which violates either way.
    pub fn is(&self, gate: GateId, truth: bool) -> bool {
        self.truths[gate] == truth.into() || self.truths[gate] == Truth::NAN
    }

    /// `is_named` means that the explanation names a formula that this is part of.
    pub fn gate(&mut self, gate: GateId, truth: bool, mut is_named: bool) {
        let Program {
            circuit,
            descriptions,
            ..
        } = self.program;
        if !self.is(gate, truth) {
            return;
        }
        let is_worth_naming = match circuit.gates[gate] {
            _ if circuit.labels.contains_key(&gate) => !descriptions.looks_back[gate],
            Gate::Event(_) => true,
            Gate::Test(test) => truth && !descriptions.is_timed[test],
            _ => false,
        };
        if is_worth_naming && !std::mem::replace(&mut is_named, true) {
            let event = self.fact(gate, truth).occurrence();
            match circuit.gates[gate] {
                Gate::Event(_) if !truth => self.builder.missing(event),
                _ => self.builder.present(&event),
            }
        }
        match circuit.gates[gate] {
            Gate::Constant(_) | Gate::Event(_) => {}
            Gate::Test(test) => self.builder.tests.push(test),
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

    fn age(&self, mark: &Mark) -> Duration {
        self.builder.now.time.since(mark.time)
    }

    fn remark(&mut self, text: String) {
        self.builder.remark(Explanation::of(text));
    }

    fn past(&mut self, gate: GateId, truth: bool) {
        let Some((index, operator, bounds)) = self.program.circuit.operator(gate) else {
            return;
        };
        let marks = &self.marks.operators[index];
        match operator {
            Operator::Previous(operand) => self.previous(operand, bounds, marks, truth),
            Operator::Since { held, start } if truth => {
                self.since_holds(held, start, bounds, marks)
            }
            Operator::Since { held, start } => self.since_fails(held, start, bounds, marks),
        }
    }

    fn previous(&mut self, operand: GateId, bounds: Bounds, marks: &OperatorMarks, truth: bool) {
        let Some(before) = marks.first.get() else {
            return self.never(self.fact(operand, true), "at the step before");
        };
        let when = Explanation::of("one step before at ").time(before.time);
        if contains(bounds, self.age(before)) {
            self.builder
                .earlier_as(&self.fact(operand, truth).occurrence(), before, when);
        } else {
            self.builder.earlier("step", before);
            self.remark(format!("no step {}", reach(bounds)));
        }
    }

    fn since_holds(&mut self, held: GateId, start: GateId, bounds: Bounds, marks: &OperatorMarks) {
        let event = self.fact(start, true).occurrence();
        if held == start
            && let Some(first) = marks.first.get()
        {
            let when = Explanation::of("since ").time(first.time);
            return self.builder.earlier_as(&event, first, when);
        }
        let mut starts = [&marks.last, &marks.first]
            .into_iter()
            .filter_map(Mark::get);
        // Of many starts, the one that the window holds may lie between those two.
        let Some(mark) = starts.find(|it| contains(bounds, self.age(it))) else {
            return self.remark(format!("{event} {}", reach(bounds)));
        };
        self.builder.earlier(&event, mark);
        if self.program.circuit.gates[held] != Gate::Constant(true) {
            self.builder
                .absent(self.fact(held, false).absence(), mark.time);
        }
    }

    fn since_fails(&mut self, held: GateId, start: GateId, bounds: Bounds, marks: &OperatorMarks) {
        let is_once = self.program.circuit.gates[held] == Gate::Constant(true);
        let fact = self.fact(start, true);
        match (marks.broke.get(), marks.first.get(), marks.last.get()) {
            _ if held == start && self.is(held, false) => self.gate(held, false, false),
            (_, Some(first), _) if held == start => {
                let when = Explanation::of("only since ").time(first.time);
                self.builder.earlier_as(&fact.occurrence(), first, when);
            }
            (Some(broke), ..) => {
                self.builder
                    .earlier(&self.fact(held, false).occurrence(), broke);
                self.builder.absent(fact.absence(), broke.time);
            }
            (.., Some(last)) => {
                self.builder.last(&fact.occurrence(), last);
                let counting = if is_once || self.age(last) > bounds.lower {
                    ""
                } else {
                    " that counts"
                };
                self.remark(format!("{}{counting} {}", fact.absence(), reach(bounds)));
            }
            _ => self.never(fact, &reach(bounds)),
        }
    }

    fn never(&mut self, fact: Fact<'_>, reach: &str) {
        let absence = fact.absence();
        match self.marks.horizon {
            Horizon::Start if !self.builder.has_forgotten => {
                self.remark(format!("{absence} {reach}"))
            }
            Horizon::Reset(time) if !self.builder.has_forgotten => {
                let remark = Explanation::of(format!("{absence} since the RESET at ")).time(time);
                self.builder.remark(remark);
            }
            _ => self.remark(format!("{absence} that still counts")),
        }
    }
}
