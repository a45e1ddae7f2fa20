//! Which messages leave a comparison's truth as it is.

use std::cmp::Ordering;
use std::ops::Bound::{Excluded, Included, Unbounded};

use rosmon_event::{Band, FieldId, Value};
use rosmon_spec::{Function, Relation, Term};

use super::{FAULTY, Test};
use crate::slot::Slot;
use crate::truth::Truth;
use crate::variables::{Memory, Node, Source, Variables, compare, holds, mirrored, number};

pub enum Steadiness {
    /// Each message does.
    Steady(Truth),
    /// Those do in which the field is within the band.
    Within(Truth, FieldId, Band),
    /// Only those do that feed none of its variables.
    Unsure,
    /// It may come out otherwise at any step.
    Fickle,
}

/// One side of a comparison.
#[derive(Clone, Copy)]
enum Quantity {
    Field(FieldId),
    Magnitude(FieldId),
    /// A message can only set it back to zero.
    Age,
    /// A message can only raise it.
    Count,
}

fn quantity(node: &Node, variables: &Variables) -> Option<Quantity> {
    match node {
        Node::Call(Function::Abs, arguments) => match quantity(arguments.first()?, variables)? {
            Quantity::Field(field) => Some(Quantity::Magnitude(field)),
            _ => None,
        },
        Node::Slot(slot) => match (&variables.get(*slot).memory, &variables.get(*slot).source) {
            (Memory::Latest(_), Source::Field(field)) => Some(Quantity::Field(*field)),
            (Memory::Latest(_), Source::Term { node, .. }) => quantity(node, variables)
                .filter(|it| matches!(it, Quantity::Field(_) | Quantity::Magnitude(_))),
            (Memory::Age(_), Source::Events(_)) => Some(Quantity::Age),
            (Memory::Count(_), Source::Events(_)) => Some(Quantity::Count),
            _ => None,
        },
        _ => None,
    }
}

/// The value of a side that no message changes.
fn limit<'a>(node: &'a Node, variables: &'a Variables) -> Option<Value<'a>> {
    let is_fixed = node.is_steady(&|slot| variables.get(slot).is_of_params());
    is_fixed.then(|| variables.context(FAULTY).value(node).ok())?
}

/// The widest in which `relation` comes out as it does for this `order`.
fn band_around(order: Ordering, relation: Relation, level: f64) -> Band {
    let agrees = |other| holds(relation, other) == holds(relation, order);
    let end = |side: Ordering| match (order == side.reverse(), agrees(Ordering::Equal)) {
        (true, false) => Excluded(level),
        _ if order == side || agrees(side) => Unbounded,
        _ => Included(level),
    };
    Band {
        low: end(Ordering::Less),
        high: end(Ordering::Greater),
    }
}

/// The values with a magnitude in the band, or those of them that have the sign of `value`.
fn with_sign(Band { low, high }: Band, value: f64) -> Band {
    let [least, most] = [high, low].map(|it| it.map(|level| -level));
    match low {
        Unbounded | Included(..=0.0) | Excluded(..0.0) => Band { low: least, high },
        _ if value > 0.0 => Band { low, high },
        _ => Band {
            low: least,
            high: most,
        },
    }
}

impl Test {
    pub fn steadiness(&self, variables: &Variables) -> Steadiness {
        self.by_its_shape(variables).unwrap_or_else(|| {
            match self.has_part(&|it| matches!(it, Term::Now | Term::Event(_))) {
                true => Steadiness::Fickle,
                false => Steadiness::Unsure,
            }
        })
    }

    fn by_its_shape(&self, variables: &Variables) -> Option<Steadiness> {
        let (side, relation, limit) = match &self.node {
            Node::Compare(relation, sides) => match limit(&sides[1], variables) {
                Some(limit) => (&sides[0], *relation, limit),
                None => (&sides[1], mirrored(*relation), limit(&sides[0], variables)?),
            },
            flag => (flag, Relation::Equal, Value::Bool(true)),
        };
        let quantity = quantity(side, variables)?;
        let value_of = |node| variables.context(FAULTY).value(node).ok();
        let value = value_of(side)?;
        let truth = compare(value, relation, limit).filter(|it| it.plain().is_some())?;
        let order = || {
            let orders = [
                (Relation::Less, Ordering::Less),
                (Relation::Greater, Ordering::Greater),
            ];
            let is_so = |(it, _): &(Relation, _)| compare(value, *it, limit) == Some(Truth::TRUE);
            orders
                .into_iter()
                .find(is_so)
                .map_or(Ordering::Equal, |it| it.1)
        };
        let band = match (value, limit) {
            (Value::Bool(flag), _) => band_around(Ordering::Equal, Relation::Equal, flag.into()),
            (_, Value::Bool(_)) => band_around(Ordering::Equal, Relation::Equal, number(value)?),
            _ => band_around(order(), relation, number(limit)?),
        };
        match quantity {
            Quantity::Field(field) => Some(Steadiness::Within(truth, field, band)),
            Quantity::Magnitude(field) => {
                let slot = signed_slot(side, variables)?;
                let sign = number(variables.read(slot).exact().ok()?)?;
                Some(Steadiness::Within(truth, field, with_sign(band, sign)))
            }
            Quantity::Age => (band.low == Unbounded).then_some(Steadiness::Steady(truth)),
            Quantity::Count => (band.high == Unbounded).then_some(Steadiness::Steady(truth)),
        }
    }
}

/// The variable that holds the field itself, beneath a magnitude.
fn signed_slot(node: &Node, variables: &Variables) -> Option<Slot> {
    match node {
        Node::Call(_, arguments) => signed_slot(arguments.first()?, variables),
        Node::Slot(slot) => match &variables.get(*slot).source {
            Source::Term { node, .. } => signed_slot(node, variables),
            _ => Some(*slot),
        },
        _ => None,
    }
}
