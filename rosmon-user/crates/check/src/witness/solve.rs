//! Works back from the truth or value that is wanted of a term to the fields that give it.
//! Each method says whether it found such fields.

use std::sync::Arc;

use rosmon_spec::{
    Arithmetic, Comparison, Condition, Connective, Field, Formula, Function, Measure, Occurrences,
    Quantifier, Relation, Scalar, Statistic, Term,
};

use super::content::{Leaf, Place};
use super::draft::{Draft, FALSE, ZERO, as_index, element_of, neutral};
use super::near::{self, Orders, is_in_order, tidy};
use crate::conflicts::allowed_orders;
use crate::parts::{self, push_new};

const EQUAL: Orders = [false, true, false];
/// Of the values near a limit, for one side of one comparison.
const MAX_TRIES: usize = 3;
/// Of an array's positions, for one that meets a condition.
const MAX_SCANNED: usize = 512;

/// The ways for a connective to come out as `truth`. `None` leaves an operand free.
fn ways(connective: Connective, truth: bool) -> Vec<[Option<bool>; 2]> {
    let (yes, no) = (Some(true), Some(false));
    match (connective, truth) {
        (Connective::And, true) => vec![[yes, yes]],
        (Connective::And, false) => vec![[no, None], [None, no]],
        (Connective::Or, true) => vec![[yes, None], [None, yes]],
        (Connective::Or, false) => vec![[no, no]],
        (Connective::Implies, true) => vec![[no, None], [None, yes]],
        (Connective::Implies, false) => vec![[yes, no]],
        (Connective::Iff, true) | (Connective::Xor, false) => vec![[yes, yes], [no, no]],
        (Connective::Iff, false) | (Connective::Xor, true) => vec![[yes, no], [no, yes]],
    }
}

impl Draft<'_> {
    /// As far as one step can tell: a temporal operator is looked through, or passed over.
    pub fn solve_formula(&mut self, formula: &Formula, truth: bool) -> bool {
        match formula {
            Formula::Constant(constant) => *constant == truth,
            Formula::Occurs(_) => true,
            Formula::Compare(comparison) => self.solve_comparison(comparison, truth),
            Formula::Not(operand) => self.solve_formula(operand, !truth),
            Formula::Connect(connective, left, right) => {
                self.connect(*connective, [&**left, &**right], truth, Self::solve_formula)
            }
            _ => {
                for operand in parts::operands(formula) {
                    if !self.random.flip() {
                        self.attempt(|draft| draft.solve_formula(operand, truth));
                    }
                }
                true
            }
        }
    }

    fn connect<T>(
        &mut self,
        connective: Connective,
        operands: [&T; 2],
        truth: bool,
        solve_for: fn(&mut Self, &T, bool) -> bool,
    ) -> bool {
        self.random
            .rotated(ways(connective, truth))
            .into_iter()
            .any(|way| {
                // An earlier operand takes values that a later one may need, so try both orders.
                let orders = self.random.rotated(vec![[0, 1], [1, 0]]);
                let tries = if way.contains(&None) { 1 } else { 2 };
                orders.into_iter().take(tries).any(|sides| {
                    self.attempt(|draft| {
                        sides.into_iter().all(|side| {
                            way[side].is_none_or(|truth| solve_for(draft, operands[side], truth))
                        })
                    })
                })
            })
    }

    pub fn solve_comparison(&mut self, comparison: &Comparison, truth: bool) -> bool {
        self.relate(
            &comparison.left,
            &comparison.right,
            allowed_orders(comparison.relation, truth),
        )
    }

    pub fn solve_for(&mut self, condition: &Term, truth: bool) -> bool {
        self.force(condition, &Scalar::Bool(truth))
    }

    fn relate(&mut self, left: &Term, right: &Term, orders: Orders) -> bool {
        let like = near::blank(
            &self
                .sample(left)
                .or_else(|| self.sample(right))
                .unwrap_or(ZERO),
        );
        let reversed = [orders[2], orders[1], orders[0]];
        let mut sides = vec![(left, right, orders), (right, left, reversed)];
        sides.retain(|(moved, ..)| !matches!(moved, Term::Constant(_)));
        let is_forced = self
            .random
            .rotated(sides)
            .into_iter()
            .any(|(moved, fixed, orders)| {
                self.attempt(|draft| {
                    let if_free = if like == ZERO {
                        Scalar::Int(draft.random.below(3) as i128)
                    } else {
                        like.clone()
                    };
                    let Some(limit) = draft.value(fixed, &if_free) else {
                        return false;
                    };
                    let targets = near::candidates(
                        &limit,
                        orders,
                        &draft.setting.thresholds,
                        &mut draft.random,
                    );
                    targets
                        .iter()
                        .take(MAX_TRIES)
                        .any(|target| draft.attempt(|draft| draft.force(moved, target)))
                })
            });
        // Both sides may have their values already. That of a condition is not worked out.
        is_forced
            || ![left, right]
                .iter()
                .any(|side| matches!(side, Term::Condition(_)))
                && self.attempt(|draft| {
                    let values = draft.value(left, &like).zip(draft.value(right, &like));
                    values.is_some_and(|(left, right)| is_in_order(&left, &right, orders))
                })
    }

    /// Makes the term's value `target`.
    pub fn force(&mut self, term: &Term, target: &Scalar) -> bool {
        match (term, target, target.as_number()) {
            _ if !self.has_work_left() => false,
            (Term::Variable(variable), ..) => self.force(&variable.term, target),
            (Term::Condition(condition), Scalar::Bool(truth), _) => {
                self.solve_condition(condition, *truth)
            }
            (Term::Condition(_), ..) => false,
            (Term::History(history), ..) => self.force_history(&history.measure, target),
            (Term::Call(Function::Finite, arguments), Scalar::Bool(is_finite), _) => {
                arguments.iter().all(|it| {
                    let if_free = if *is_finite {
                        ZERO
                    } else {
                        Scalar::Float(f64::INFINITY)
                    };
                    let is_forced = !is_finite && self.attempt(|draft| draft.force(it, &if_free));
                    is_forced
                        || self
                            .value(it, &if_free)
                            .as_ref()
                            .and_then(Scalar::as_number)
                            .is_some_and(|it| it.is_finite() == *is_finite)
                })
            }
            (Term::Call(Function::Has(_), arguments), Scalar::Bool(true), _)
                if let [text, sought] = &**arguments =>
            {
                (self.text(sought)).is_some_and(|it| self.force(text, &Scalar::Text(it)))
            }
            (Term::Apply(prepared, arguments), ..) => {
                self.force_prepared(prepared, arguments, target)
            }
            (Term::Aggregate(aggregate), _, Some(target)) => {
                self.force_aggregate(aggregate, target)
            }
            (Term::Field(field), _, Some(seconds)) if field.is_age_of_transform() => {
                push_new(&mut self.hints.delays, seconds);
                true
            }
            (Term::Calculate(operator, left, right), _, Some(target)) => {
                self.force_operand(*operator, left, right, target)
            }
            (Term::Call(function, arguments), _, Some(target)) => {
                self.force_call(*function, arguments, target)
            }
            (Term::IndexOf(array, sought), ..) => {
                let sought = self.value(sought, &Scalar::Text(Vec::new()));
                let place = self
                    .place(array)
                    .zip(as_index(target))
                    .map(|(place, index)| element_of(&place, index));
                place.zip(sought).is_some_and(|(place, sought)| {
                    self.fill_field(array, place, &sought) == Some(sought)
                })
            }
            (Term::Now, _, Some(seconds)) => {
                push_new(&mut self.hints.delays, seconds);
                true
            }
            _ => self
                .value(term, target)
                .is_some_and(|value| is_in_order(&value, target, EQUAL)),
        }
    }

    fn force_operand(
        &mut self,
        operator: Arithmetic,
        left: &Term,
        right: &Term,
        target: f64,
    ) -> bool {
        let for_left = |right: f64| match operator {
            Arithmetic::Add => target - right,
            Arithmetic::Subtract => target + right,
            Arithmetic::Multiply => target / right,
            Arithmetic::Divide => target * right,
            Arithmetic::Remainder if target.abs() < right.abs() => target,
            Arithmetic::Remainder => f64::NAN,
        };
        let for_right = |left: f64| match operator {
            Arithmetic::Add => target - left,
            Arithmetic::Subtract => left - target,
            Arithmetic::Multiply => target / left,
            Arithmetic::Divide => left / target,
            Arithmetic::Remainder => left - target,
        };
        let mut sides: Vec<(_, _, &dyn Fn(f64) -> f64)> =
            vec![(left, right, &for_left), (right, left, &for_right)];
        // A message can't choose the time, nor what came before it.
        sides.retain(|(moved, ..)| !matches!(moved, Term::Now));
        sides.sort_by_key(|(moved, ..)| matches!(moved, Term::History(_)));
        let is_forced = self
            .random
            .rotated(sides)
            .into_iter()
            .any(|(moved, fixed, solve)| {
                self.attempt(|draft| {
                    let wanted = draft
                        .number(fixed, neutral(operator))
                        .map(solve)
                        .filter(|it| it.is_finite());
                    wanted.is_some_and(|wanted| draft.force(moved, &tidy(wanted)))
                })
            });
        // `v * v`: giving one operand a value has fixed the other.
        is_forced
            || operator == Arithmetic::Multiply
                && left == right
                && target >= 0.0
                && self.force(left, &Scalar::Float(target.sqrt()))
    }

    fn force_call(&mut self, function: Function, arguments: &[Term], target: f64) -> bool {
        let signs = self.random.rotated(vec![1.0, -1.0]);
        match function {
            Function::Abs | Function::Hypot => self
                .random
                .rotated((0..arguments.len()).collect())
                .into_iter()
                .any(|moved| {
                    self.attempt(|draft| {
                        let others = (0..arguments.len()).filter(|&it| it != moved);
                        let rest = others
                            .filter_map(|it| draft.number(&arguments[it], 0))
                            .fold(0.0, f64::hypot);
                        let size = (target * target - rest * rest).sqrt();
                        target >= rest
                            && signs.iter().any(|sign| {
                                draft.attempt(|draft| {
                                    draft.force(&arguments[moved], &tidy(sign * size))
                                })
                            })
                    })
                }),
            Function::Extreme(_) => {
                arguments
                    .iter()
                    .filter(|it| self.attempt(|draft| draft.force(it, &tidy(target))))
                    .count()
                    > 0
            }
            Function::Len => {
                let place = arguments
                    .first()
                    .and_then(Term::as_field)
                    .and_then(|array| self.place(array));
                place
                    .zip(as_index(&tidy(target)))
                    .is_some_and(|(place, length)| {
                        self.length(&place) <= length
                            && *self.fill(place, Leaf::Length(length)) == Leaf::Length(length)
                    })
            }
            Function::Math(math) => self.force_math(math, arguments, target),
            Function::Number => (arguments.iter())
                .all(|it| self.force(it, &Scalar::Text(target.to_string().into()))),
            Function::Finite | Function::Has(_) => false,
        }
    }

    /// What this message can't do is left as a hint for the trace around it.
    fn force_history(&mut self, measure: &Measure, target: &Scalar) -> bool {
        let amount = target.as_number().unwrap_or_default();
        match measure {
            // Beside blank messages, this varies enough.
            Measure::Over(Statistic::Deviation, term, _) => {
                return self.force(term, &tidy(4.0 * amount));
            }
            Measure::Integral(term, window) => {
                return self.force(term, &tidy(amount / window.as_secs_f64()));
            }
            Measure::Previous(term)
            | Measure::Average(term, _)
            | Measure::Over(_, term, _)
            | Measure::Held(term, _) => return self.force(term, target),
            _ if amount < 0.0 => return false,
            Measure::Interval(_) | Measure::Age(_) => push_new(&mut self.hints.delays, amount),
            Measure::Count(_, window) | Measure::Rate(_, window) => {
                let window = window.as_secs_f64();
                let count = if matches!(measure, Measure::Rate(..)) {
                    amount * window
                } else {
                    amount
                };
                push_new(&mut self.hints.bursts, (count.ceil() as usize, window));
            }
        }
        if let Some(Occurrences::Holding(condition)) = measure.occurrences() {
            self.attempt(|draft| draft.solve_for(condition, true));
        }
        true
    }

    fn solve_condition(&mut self, condition: &Condition, truth: bool) -> bool {
        let orders = allowed_orders(Relation::Equal, truth);
        match condition {
            Condition::Compare(comparison) => self.solve_comparison(comparison, truth),
            Condition::Not(operand) => self.solve_for(operand, !truth),
            Condition::Connect(connective, left, right) => {
                self.connect(*connective, [left, right], truth, Self::solve_for)
            }
            Condition::InList(sought, list) if truth => self
                .random
                .rotated(list.iter().collect())
                .into_iter()
                .any(|item| self.relate(sought, item, orders)),
            Condition::InList(sought, list) => (0..list.len()).any(|first| {
                self.attempt(|draft| {
                    list[first..]
                        .iter()
                        .chain(&list[..first])
                        .all(|item| draft.relate(sought, item, orders))
                })
            }),
            Condition::InArray(sought, array) => {
                let sought = self.value(sought, &ZERO);
                !truth || sought.is_some_and(|sought| self.index_of(array, &sought).is_some())
            }
            Condition::Quantify {
                quantifier,
                element,
                array,
                body,
            } => self.solve_elements(
                (*quantifier == Quantifier::Any) == truth,
                element,
                array,
                body,
                truth,
            ),
        }
    }

    fn solve_elements(
        &mut self,
        is_one_enough: bool,
        element: &Arc<str>,
        array: &Field,
        body: &Term,
        truth: bool,
    ) -> bool {
        let Some(place) = self.place(array) else {
            return false;
        };
        let grant = |draft: &mut Self, index| {
            draft.attempt(|draft| {
                draft.within(element, &place, index, |draft| {
                    draft.solve_for(body, truth) && draft.value(body, &FALSE).is_some()
                })
            })
        };
        if !is_one_enough {
            return self.indices(&place).all(|index| grant(self, index));
        }
        self.positions(&place).any(|index| grant(self, index))
    }

    /// A position is mostly compared with constants, so those beside them come before all the others.
    pub fn positions(&self, array: &Place) -> impl Iterator<Item = usize> + use<> {
        let beside = self
            .setting
            .thresholds
            .iter()
            .flat_map(|it| [it - 1.0, *it, it + 1.0]);
        let mut indices: Vec<_> = beside
            .filter_map(|it| as_index(&tidy(it)))
            .chain([self.length(array)])
            .collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().chain(0..MAX_SCANNED)
    }
}
