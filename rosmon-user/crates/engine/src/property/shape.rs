//! What the shape of a `[]` formula says about the steps that come before a topic has begun.

use rosmon_spec::{Connective, Formula, Property, Rule};

use crate::expression::Test;

/// The tests that appear only as whole conjuncts of a `[]` formula with no other temporal operator.
pub fn lone_conjuncts(property: &Property, tests: &[Test]) -> Vec<usize> {
    let Rule::Always(formula) = &property.rule else {
        return Vec::new();
    };
    let mut lone: Vec<_> = (0..tests.len()).collect();
    let mut parts = vec![(formula, true)];
    while let Some((part, is_conjunct)) = parts.pop() {
        match part {
            Formula::Compare(source) if !is_conjunct => {
                lone.retain(|&it| tests[it].source != *source)
            }
            Formula::Compare(_) | Formula::Constant(_) | Formula::Occurs(_) => {}
            Formula::Not(operand) => parts.push((
                operand,
                is_conjunct && matches!(**operand, Formula::Compare(_)),
            )),
            Formula::Connect(connective, left, right) => {
                let are_conjuncts = is_conjunct && *connective == Connective::And;
                parts.extend([(&**left, are_conjuncts), (&**right, are_conjuncts)]);
            }
            _ => return Vec::new(),
        }
    }
    lone
}

/// For `[] premise => ...`, each test of the premise with the result that makes the premise false.
/// Empty if the premise names an event, or if there are no such results.
pub fn false_premise(property: &Property, tests: &[Test]) -> Vec<(usize, bool)> {
    let Rule::Always(Formula::Connect(Connective::Implies, premise, _)) = &property.rule else {
        return Vec::new();
    };
    let (mut results, mut parts) = (Vec::new(), vec![(&**premise, false)]);
    while let Some((part, wanted)) = parts.pop() {
        match part {
            Formula::Compare(source) => match tests.iter().position(|it| it.source == *source) {
                Some(index) if !results.contains(&(index, !wanted)) => {
                    results.push((index, wanted))
                }
                _ => return Vec::new(),
            },
            Formula::Not(operand) => parts.push((operand, !wanted)),
            Formula::Past(_, _, operand) | Formula::Lasted(_, operand) => {
                parts.push((operand, wanted))
            }
            Formula::Connect(Connective::And | Connective::Or, left, right)
            | Formula::Since(_, left, right) => {
                parts.extend([(&**left, wanted), (&**right, wanted)])
            }
            _ => return Vec::new(),
        }
    }
    results
}
