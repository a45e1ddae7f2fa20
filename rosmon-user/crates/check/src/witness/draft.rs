//! Messages in the making, one for each topic, and the values that terms have in them.
//!
//! Reading a field that has no value yet gives it one. All this only proposes:
//! the engine judges the result, so an inexact value here costs a witness at worst.

use std::ops::Range;
use std::sync::Arc;

use rosmon_spec::{
    Aggregate, Arithmetic, Condition, Extreme, Field, Function, Measure, Prepared, Quantifier,
    Root, Scalar, Statistic, Step, Term,
};

use super::content::{Key, Leaf, Leaves, Place};
use super::names::example;
use super::near::{self, tidy};
use super::random::Random;
use crate::parts;

pub const MAX_ELEMENTS: usize = 8192;
pub const ZERO: Scalar = Scalar::Int(0);
pub const FALSE: Scalar = Scalar::Bool(false);
const MAX_WORK: usize = 50_000;

/// What all drafts for one property start from.
pub struct DraftContext {
    pub thresholds: Vec<f64>,
    /// The fields that hold a time near `now`.
    pub stamps: Vec<Arc<Field>>,
}

/// What a draft asked of the trace around its messages.
#[derive(Default)]
pub struct Hints {
    pub delays: Vec<f64>,
    /// So many events within a window of so many seconds.
    pub bursts: Vec<(usize, f64)>,
}

pub struct Draft<'a> {
    pub setting: &'a DraftContext,
    pub parameters: &'a [(String, Scalar)],
    pub random: Random,
    pub leaves: Leaves,
    pub hints: &'a mut Hints,
    /// The places in `leaves`, oldest first.
    trail: Vec<Place>,
    /// The elements of the quantifiers and filters around the present term.
    elements: Vec<(Arc<str>, Place)>,
    work_left: usize,
}

impl<'a> Draft<'a> {
    pub fn new(
        setting: &'a DraftContext,
        parameters: &'a [(String, Scalar)],
        random: Random,
        hints: &'a mut Hints,
    ) -> Self {
        Self {
            setting,
            parameters,
            random,
            hints,
            leaves: Leaves::new(),
            trail: Vec::new(),
            elements: Vec::new(),
            work_left: MAX_WORK,
        }
    }

    pub fn work_done(&self) -> usize {
        MAX_WORK - self.work_left
    }

    pub fn has_work_left(&mut self) -> bool {
        self.work_left = self.work_left.saturating_sub(1);
        self.work_left > 0
    }

    /// Takes back all that `change` wrote, unless it succeeds.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let before = self.trail.len();
        let has_succeeded = self.has_work_left() && change(self);
        if !has_succeeded {
            for place in self.trail.drain(before..) {
                self.leaves.remove(&place);
            }
        }
        has_succeeded
    }

    /// What the place holds, which is `leaf` unless it was taken.
    pub fn fill(&mut self, place: Place, leaf: Leaf) -> &Leaf {
        self.leaves.entry(place).or_insert_with_key(|place| {
            self.trail.push(place.clone());
            leaf
        })
    }

    /// The same for a field's value. `now` counts as 0.
    pub fn fill_field(
        &mut self,
        field: &Arc<Field>,
        place: Place,
        value: &Scalar,
    ) -> Option<Scalar> {
        let from_now = value
            .as_number()
            .filter(|_| self.setting.stamps.contains(field));
        match self.fill(
            place,
            from_now.map_or_else(|| Leaf::Value(value.clone()), Leaf::FromNow),
        ) {
            Leaf::Value(value) => Some(value.clone()),
            Leaf::FromNow(seconds) => Some(tidy(*seconds)),
            Leaf::Length(_) => None,
        }
    }

    pub fn length(&self, array: &Place) -> usize {
        let last = self
            .leaves
            .range(array.clone()..=element_of(array, usize::MAX))
            .next_back();
        let filled = match last.and_then(|(place, _)| place.get(array.len())) {
            Some(Key::Index(index)) => index + 1,
            _ => 0,
        };
        match self.leaves.get(array) {
            Some(Leaf::Length(length)) => filled.max(*length),
            _ => filled,
        }
    }

    /// The indices that an array has or, if it is untouched, should have.
    pub fn indices(&self, array: &Place) -> Range<usize> {
        let is_untouched = !self.leaves.contains_key(array);
        0..self.length(array).max(is_untouched.into())
    }

    pub fn within<T>(
        &mut self,
        element: &Arc<str>,
        array: &Place,
        index: usize,
        act: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.elements
            .push((Arc::clone(element), element_of(array, index)));
        let result = act(self);
        self.elements.pop();
        result
    }

    fn element(&self, name: &str) -> Option<&Place> {
        self.elements
            .iter()
            .rfind(|(it, _)| **it == *name)
            .map(|(_, place)| place)
    }

    /// Where the field is, once each of its filters has an element to match.
    pub fn place(&mut self, field: &Field) -> Option<Place> {
        let mut place = match &field.root {
            Root::Message(channel) => {
                vec![Key::Channel(channel.kind, example(&channel.subject, 0))]
            }
            Root::Element(name) => self.element(name)?.clone(),
            Root::Transform(frames) => self.link(frames)?,
        };
        for step in &field.steps {
            let key = match step {
                Step::Name(name) => Key::Name(name.clone()),
                Step::Index(index) => Key::Index(as_index(&self.value(index, &ZERO)?)?),
                Step::Filter { element, condition } => {
                    let matches = |draft: &mut Self, index| {
                        draft.attempt(|draft| {
                            draft.within(element, &place, index, |draft| {
                                draft.solve_for(condition, true)
                            })
                        })
                    };
                    Key::Index((0..=self.length(&place)).find(|&index| matches(self, index))?)
                }
            };
            place.push(key);
        }
        Some(place)
    }

    /// The first index at which the array has, or can be given, this value.
    pub fn index_of(&mut self, array: &Arc<Field>, sought: &Scalar) -> Option<usize> {
        let place = self.place(array)?;
        (0..=self.length(&place)).find(|&index| {
            self.fill_field(array, element_of(&place, index), sought)
                .as_ref()
                == Some(sought)
        })
    }

    /// A value of the type that a term surely has.
    pub fn sample(&self, term: &Term) -> Option<Scalar> {
        match term {
            Term::Constant(value) => Some((**value).clone()),
            Term::Parameter(name) => self.parameter(name),
            Term::Event(key) => Some(key.blank()),
            Term::Variable(variable) => variable
                .default
                .clone()
                .or_else(|| self.sample(&variable.term)),
            Term::Condition(_) | Term::Call(Function::Finite | Function::Has(_), _) => Some(FALSE),
            Term::Apply(prepared, _) if let Prepared::Matches(_) = **prepared => Some(FALSE),
            _ => None,
        }
    }

    fn parameter(&self, name: &str) -> Option<Scalar> {
        self.parameters
            .iter()
            .find(|(it, _)| it == name)
            .map(|(_, value)| value.clone())
    }

    pub fn number(&mut self, term: &Term, if_free: i128) -> Option<f64> {
        self.value(term, &Scalar::Int(if_free))?.as_number()
    }

    /// A field that is still free is given `if_free`. A condition's truth is not worked out.
    pub fn value(&mut self, term: &Term, if_free: &Scalar) -> Option<Scalar> {
        if !self.has_work_left() {
            return None;
        }
        match term {
            Term::Constant(value) => Some((**value).clone()),
            Term::Parameter(name) => self.parameter(name),
            Term::Event(key) => match self.fill(
                vec![Key::OfEvent(key.as_str())],
                Leaf::Value(if_free.clone()),
            ) {
                Leaf::Value(value) => Some(value.clone()),
                _ => None,
            },
            Term::Now => Some(ZERO),
            Term::Variable(variable) => self.value(&variable.term, if_free),
            Term::Field(field) if field.is_age_of_transform() => Some(ZERO),
            Term::Field(field) => self
                .place(field)
                .and_then(|place| self.fill_field(field, place, if_free)),
            Term::Position(name) => match self.element(name)?.last()? {
                Key::Index(index) => Some(Scalar::Int(*index as i128)),
                _ => None,
            },
            Term::Calculate(operator, left, right) => {
                let (left, right) = (self.number(left, 0), self.number(right, neutral(*operator)));
                Some(tidy(operator.apply(left?, right?)))
            }
            Term::Call(function, arguments) => self.call(*function, arguments),
            Term::Extreme(extreme, array) => {
                let place = self.place(array)?;
                let elements = self.indices(&place).filter_map(|index| {
                    self.fill_field(array, element_of(&place, index), if_free)?
                        .as_number()
                });
                Some(tidy(extreme_of(*extreme, elements)))
            }
            Term::IndexOf(array, sought) => {
                let sought = self.value(sought, &Scalar::Text(Vec::new()))?;
                Some(Scalar::Int(self.index_of(array, &sought)? as i128))
            }
            Term::History(history) => self.remembered(&history.measure, if_free),
            Term::Condition(condition) => {
                self.complete(condition);
                Some(FALSE)
            }
            Term::Aggregate(aggregate) => self.aggregate(aggregate),
            Term::Apply(prepared, arguments) => Some(match (&**prepared, &**arguments) {
                (Prepared::Depth(polygon), [x, y]) => {
                    let [x, y] = [x, y].map(|it| self.number(it, 0));
                    tidy(polygon.depth([x?, y?]))
                }
                (Prepared::Matches(pattern), [text]) => {
                    Scalar::Bool(pattern.is_found_in(&self.text(text)?))
                }
                _ => return None,
            }),
        }
    }

    fn call(&mut self, function: Function, arguments: &[Term]) -> Option<Scalar> {
        if function == Function::Len {
            let place = self.place(arguments.first()?.as_field()?)?;
            let length = self.length(&place);
            return Some(Scalar::Int(match self.fill(place, Leaf::Length(length)) {
                Leaf::Value(Scalar::Text(text)) => text.len(),
                _ => length,
            } as i128));
        }
        match (function, arguments) {
            (Function::Has(_), [text, sought]) => {
                let (text, sought) = (self.text(text), self.text(sought));
                return Some(Scalar::Bool(text?.starts_with(&sought?)));
            }
            (Function::Number, [text]) => {
                let text = self.value(text, &Scalar::Text("0".into()))?;
                return text.to_string().parse().ok().map(tidy);
            }
            _ => {}
        }
        // The fourth is the w of a quaternion, which must not be all zeros.
        let if_free = |index| (index == 3 && matches!(function, Function::Math(_))).into();
        let numbers: Vec<f64> = (arguments.iter().enumerate())
            .filter_map(|(index, it)| self.number(it, if_free(index)))
            .collect();
        Some(match function {
            Function::Finite => Scalar::Bool(numbers.first()?.is_finite()),
            Function::Extreme(extreme) => tidy(extreme_of(extreme, numbers.into_iter())),
            Function::Math(math) => tidy(math.apply(&numbers)),
            _ => tidy(numbers.into_iter().fold(0.0, f64::hypot)),
        })
    }

    pub fn text(&mut self, term: &Term) -> Option<Vec<u8>> {
        match self.value(term, &Scalar::Text(Vec::new()))? {
            Scalar::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Takes the first element that counts to stand for all.
    fn aggregate(&mut self, aggregate: &Aggregate) -> Option<Scalar> {
        let (place, mut values) = (self.place(&aggregate.array)?, Vec::new());
        let indices = self.indices(&place);
        for index in indices.clone() {
            self.within(&aggregate.element, &place, index, |draft| {
                let counts = aggregate.condition.as_ref().is_none_or(|condition| {
                    let counts = draft.attempt(|draft| draft.solve_for(condition, true));
                    draft.value(condition, &FALSE);
                    counts
                });
                values.extend(draft.value(&aggregate.value, &ZERO).filter(|_| counts));
            });
        }
        self.fill(place, Leaf::Length(indices.end));
        match aggregate.statistic {
            Statistic::Count => Some(Scalar::Int(values.len() as i128)),
            _ => values.into_iter().next(),
        }
    }

    /// Supposes that the message before was a blank one, a second earlier.
    fn remembered(&mut self, measure: &Measure, if_free: &Scalar) -> Option<Scalar> {
        match measure {
            Measure::Previous(_) | Measure::Held(..) => Some(near::blank(if_free)),
            Measure::Average(term, _) | Measure::Over(_, term, _) | Measure::Integral(term, _) => {
                self.value(term, if_free)
            }
            Measure::Interval(_) | Measure::Age(_) | Measure::Count(..) | Measure::Rate(..) => {
                parts::push_new(&mut self.hints.delays, 1.0);
                Some(Scalar::Int(1))
            }
        }
    }

    /// Gives a value to every field that a comparison of the two reads.
    pub fn complete_pair(&mut self, one: &Term, other: &Term) {
        let like = self
            .sample(one)
            .or_else(|| self.sample(other))
            .unwrap_or(ZERO);
        let like = self.value(one, &near::blank(&like)).unwrap_or(like);
        self.value(other, &near::blank(&like));
    }

    fn complete(&mut self, condition: &Condition) {
        match condition {
            Condition::Compare(comparison) => {
                self.complete_pair(&comparison.left, &comparison.right)
            }
            Condition::Not(operand) => drop(self.value(operand, &FALSE)),
            Condition::Connect(_, left, right) => {
                drop([left, right].map(|it| self.value(it, &FALSE)))
            }
            Condition::InList(sought, list) => list
                .iter()
                .for_each(|item| self.complete_pair(sought, item)),
            Condition::InArray(sought, array) => {
                self.value(sought, &ZERO);
                if let Some(place) = self.place(array) {
                    self.fill(place, Leaf::Length(0));
                }
            }
            Condition::Quantify {
                quantifier,
                element,
                array,
                body,
            } => {
                let Some(place) = self.place(array) else {
                    return;
                };
                for index in self.indices(&place) {
                    // An element that nothing was asked of should not decide the matter.
                    self.within(element, &place, index, |draft| {
                        draft
                            .attempt(|draft| draft.solve_for(body, *quantifier == Quantifier::All));
                        draft.value(body, &FALSE)
                    });
                }
                let length = self.indices(&place).end;
                self.fill(place, Leaf::Length(length));
            }
        }
    }
}

pub fn element_of(array: &Place, index: usize) -> Place {
    [array, &[Key::Index(index)][..]].concat()
}

pub fn as_index(value: &Scalar) -> Option<usize> {
    value
        .as_number()
        .filter(|it| (0.0..MAX_ELEMENTS as f64).contains(it) && it.fract() == 0.0)
        .map(|it| it as usize)
}

/// The right operand that changes least.
pub fn neutral(operator: Arithmetic) -> i128 {
    (!matches!(operator, Arithmetic::Add | Arithmetic::Subtract)).into()
}

fn extreme_of(extreme: Extreme, numbers: impl Iterator<Item = f64>) -> f64 {
    match extreme {
        Extreme::Min => numbers.fold(f64::INFINITY, f64::min),
        Extreme::Max => numbers.fold(f64::NEG_INFINITY, f64::max),
    }
}
