//! Which elements of an array have decided a condition, for an alert to name.

use rosmon_event::Value;
use rosmon_spec::{Quantifier, Relation, Scalar, Statistic};

use super::arithmetic::compare;
use super::evaluate::Context;
use super::memory::Memory;
use super::node::{Array, ArrayCell, Node};
use super::variable::Source;
use crate::truth::Truth;

const MAX_NAMED: usize = 16;

/// Each a path with its indices, such as `ranges[17]`, and its value.
pub type Elements = Vec<(String, Option<Scalar>)>;

/// Whether an element is the one that an extreme was taken from.
fn is_same(element: Value<'_>, extreme: Value<'_>) -> bool {
    let is_nan = compare(element, Relation::Equal, element) == Some(Truth::NAN);
    is_nan || compare(element, Relation::Equal, extreme) == Some(Truth::TRUE)
}

impl<'a> Context<'a> {
    pub fn name_deciding_elements(&mut self, node: &'a Node, named: &mut Elements) {
        self.name_within(node, false, named);
    }

    /// `is_in_loop` means that the registers stand at a deciding element.
    fn name_within(&mut self, node: &'a Node, is_in_loop: bool, named: &mut Elements) {
        let (operands, is_in_loop): (Vec<&Node>, _) = match node {
            Node::Slot(slot) | Node::Matched(slot) => {
                let variable = &self.variables[slot.index()];
                if let (Source::Term { node, .. }, Memory::Latest(_)) =
                    (&variable.source, &variable.memory)
                {
                    // It has registers of its own.
                    let outside = self.positions;
                    self.name_within(node, false, named);
                    self.positions = outside;
                }
                return;
            }
            Node::Element(_, cell) if is_in_loop && self.value(node).is_ok() => {
                return self.name(cell, named);
            }
            Node::Quantify(quantifier, array, body) => {
                let decisive = Truth::from(*quantifier == Quantifier::Any);
                let mut seek = |truth| self.seek(array, |it| it.truth(body) == truth);
                let is_found = seek(decisive) || seek(Truth::NAN);
                (Vec::from_iter(is_found.then_some(&**body)), true)
            }
            Node::Extreme(_, array, cell) if let Ok(extreme) = self.value(node) => {
                if self.seek(array, |it| {
                    it.cell(cell).is_ok_and(|own| is_same(own, extreme))
                }) {
                    self.name(cell, named);
                }
                return;
            }
            Node::Aggregate(all)
                if let (Statistic::Extreme(_), Ok(extreme)) = (all.statistic, self.value(node)) =>
            {
                let is_it = |it: &mut Self| matches!(it.contribution(all), Ok(Some(own)) if is_same(own, extreme));
                (
                    Vec::from_iter(self.seek(&all.array, is_it).then_some(&all.value)),
                    true,
                )
            }
            Node::Calculate(_, both) | Node::Compare(_, both) | Node::Connect(_, both) => {
                (both.iter().collect(), is_in_loop)
            }
            Node::Call(_, arguments) | Node::Apply(_, arguments) => {
                (arguments.iter().collect(), is_in_loop)
            }
            Node::Not(only) | Node::Frame(only) | Node::InList(only, _) => (vec![only], is_in_loop),
            _ => return,
        };
        for operand in operands {
            self.name_within(operand, is_in_loop, named);
        }
    }

    /// Leaves the array's register at the first element that is sought, if there is one.
    fn seek(&mut self, array: &'a Array, mut is_sought: impl FnMut(&mut Self) -> bool) -> bool {
        let length = self.open(array).ok().flatten().unwrap_or_default();
        (0..length).any(|position| self.visit(array, position).is_ok() && is_sought(self))
    }

    fn name(&mut self, cell: &ArrayCell, named: &mut Elements) {
        let variable = &self.variables[cell.slot.index()];
        let indices = cell.registers.iter().map(|it| self.positions[it.0]);
        let path = indices.fold(variable.name.clone(), |path, index| {
            path.replacen('*', &index.to_string(), 1)
        });
        let path = if variable.is_length {
            format!("len({path})")
        } else {
            path
        };
        if named.len() < MAX_NAMED && named.iter().all(|(known, _)| *known != path) {
            named.push((
                path,
                self.cell(cell)
                    .ok()
                    .and_then(|it| Scalar::from_value(it).ok()),
            ));
        }
    }
}
