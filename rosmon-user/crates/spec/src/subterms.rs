//! What a term is made of.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Condition, EventKey, Field, Occurrences, Root, Step, Term};

impl Term {
    /// Whether some event updates it, and it has one value for all instances
    /// and all elements of the quantifiers around it.
    pub fn can_be_sampled(&self) -> bool {
        self.can_be_sampled_by_one_instance()
            && !self.has_part(&|part| matches!(part, Self::Parameter(_)))
    }

    /// The same, if its parameters turn out to be those of a `Split`.
    pub fn can_be_sampled_by_one_instance(&self) -> bool {
        let is_fed = |part: &Self| match part {
            Self::History(history) => history.measure.occurrences() != Some(&Occurrences::Start),
            _ => matches!(part, Self::Field(_)),
        };
        self.has_part(&is_fed)
            && !self.has_part(&|part| matches!(part, Self::Event(_)))
            && self.is_closed()
    }

    /// The first result that `pick` gives for it or for a term within it.
    pub fn find_part<T>(&self, pick: impl Fn(&Self) -> Option<T>) -> Option<T> {
        let found = RefCell::new(None);
        self.has_part(&|part| pick(part).map(|it| found.replace(Some(it))).is_some());
        found.into_inner()
    }

    /// Itself, and every term within it.
    pub fn parts(&self) -> Vec<Self> {
        let found = RefCell::new(Vec::new());
        self.has_part(&|part| {
            found.borrow_mut().push(part.clone());
            false
        });
        found.into_inner()
    }

    /// Adds the keys that it reads, and that `keys` lacks.
    pub fn collect_event_keys(&self, keys: &mut Vec<EventKey>) {
        match self {
            Self::Event(key) if !keys.contains(key) => keys.push(*key),
            _ => self.for_each_operand(&mut |operand, _| operand.collect_event_keys(keys)),
        }
    }

    /// Whether it names no element of a quantifier or filter outside it.
    pub fn is_closed(&self) -> bool {
        self.is_closed_within(&mut Vec::new())
    }

    fn is_closed_within<'a>(&'a self, bound: &mut Vec<&'a str>) -> bool {
        let mut is_closed = !matches!(self, Self::Position(name) if !bound.contains(&&**name));
        if let Some(Root::Element(name)) = self.own_field().map(|field| &field.root) {
            is_closed &= bound.contains(&&**name);
        }
        self.for_each_operand(&mut |operand, element| {
            let outside = bound.len();
            bound.extend(element);
            is_closed = is_closed && operand.is_closed_within(bound);
            bound.truncate(outside);
        });
        is_closed
    }

    /// Whether `test` holds of it or of a term within it. An array that it
    /// ranges over is shown to `test` as a `Field`.
    pub fn has_part(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let field = self.own_field().map(|field| Self::Field(Arc::clone(field)));
        let mut is_found = test(self) || field.is_some_and(|field| test(&field));
        self.for_each_operand(&mut |operand, _| is_found = is_found || operand.has_part(test));
        is_found
    }

    fn own_field(&self) -> Option<&Arc<Field>> {
        match self {
            Self::Field(field) | Self::Extreme(_, field) | Self::IndexOf(field, _) => Some(field),
            Self::Aggregate(aggregate) => Some(&aggregate.array),
            Self::Condition(condition) => match &**condition {
                Condition::InArray(_, array) | Condition::Quantify { array, .. } => Some(array),
                _ => None,
            },
            _ => None,
        }
    }

    /// Each comes with the name of the element that is bound in it, if one is.
    fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Self, Option<&'a str>)) {
        for step in self.own_field().iter().flat_map(|field| &field.steps) {
            match step {
                Step::Name(_) => {}
                Step::Index(index) => visit(index, None),
                Step::Filter { element, condition } => visit(condition, Some(element)),
            }
        }
        let operands: Vec<&Self> = match self {
            Self::Variable(variable) => vec![&variable.term],
            Self::Calculate(_, left, right) => vec![left, right],
            Self::Aggregate(aggregate) => {
                let operands = [&aggregate.value].into_iter().chain(&aggregate.condition);
                return operands.for_each(|it| visit(it, Some(&aggregate.element)));
            }
            Self::Call(_, arguments) | Self::Apply(_, arguments) => arguments.iter().collect(),
            Self::IndexOf(_, sought) => vec![sought],
            Self::History(history) => history.measure.sampled().collect(),
            Self::Condition(condition) => match &**condition {
                Condition::Compare(comparison) => vec![&comparison.left, &comparison.right],
                Condition::Not(operand) | Condition::InArray(operand, _) => vec![operand],
                Condition::Connect(_, left, right) => vec![left, right],
                Condition::InList(sought, list) => [sought].into_iter().chain(list).collect(),
                Condition::Quantify { element, body, .. } => return visit(body, Some(element)),
            },
            Self::Constant(_) | Self::Parameter(_) | Self::Now | Self::Position(_) => Vec::new(),
            Self::Event(_) | Self::Field(_) | Self::Extreme(..) => Vec::new(),
        };
        for operand in operands {
            visit(operand, None);
        }
    }
}
