//! What a rule is made of.

use std::sync::Arc;
use std::time::Duration;

use rosmon_engine::Compiled;
use rosmon_spec::{
    Bound, Bounds, EventKey, EventPattern, Field, Formula, History, Occurrences, Rule, Scalar, Term,
};

pub fn operands(formula: &Formula) -> Vec<&Formula> {
    match formula {
        Formula::Constant(_) | Formula::Occurs(_) | Formula::Compare(_) => Vec::new(),
        Formula::Not(only)
        | Formula::Past(_, _, only)
        | Formula::Lasted(_, only)
        | Formula::Future(_, _, only) => vec![only],
        Formula::Connect(_, left, right)
        | Formula::Since(_, left, right)
        | Formula::Until(_, _, left, right) => vec![left, right],
    }
}

/// Each comes before its own operands.
pub fn subformulas(rule: &Rule) -> Vec<&Formula> {
    let (mut all, mut next) = (rule.roots(), 0);
    while let Some(&formula) = all.get(next) {
        all.extend(operands(formula));
        next += 1;
    }
    all
}

/// The times that its outermost operator names. Empty if that is untimed.
pub fn limits(formula: &Formula) -> Vec<Duration> {
    match formula {
        Formula::Lasted(span, _) => vec![*span],
        Formula::Past(_, bounds, _)
        | Formula::Since(bounds, ..)
        | Formula::Future(_, bounds, _)
        | Formula::Until(_, bounds, ..)
            if *bounds != Bounds::default() =>
        {
            [bounds.lower].into_iter().chain(bounds.upper).collect()
        }
        _ => Vec::new(),
    }
}

pub fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Every term in a property's comparisons and bindings.
pub struct Terms(pub Vec<Term>);

impl Terms {
    pub fn of(compiled: &Compiled<'_>) -> Self {
        let compared = compiled
            .comparisons
            .iter()
            .flat_map(|it| [&it.left, &it.right]);
        let bound = bound_terms(compiled).map(|(_, term)| term);
        Self(compared.chain(bound).flat_map(Term::parts).collect())
    }

    pub fn fields(&self) -> impl Iterator<Item = &Arc<Field>> {
        self.0.iter().filter_map(|term| match term {
            Term::Field(field) => Some(field),
            _ => None,
        })
    }

    pub fn histories(&self) -> impl Iterator<Item = &Arc<History>> {
        self.0.iter().filter_map(|term| match term {
            Term::History(history) => Some(history),
            _ => None,
        })
    }

    pub fn expiries(&self) -> impl Iterator<Item = Duration> {
        self.0.iter().filter_map(|term| match term {
            Term::Variable(variable) => variable.expires,
            _ => None,
        })
    }

    pub fn constants(&self) -> impl Iterator<Item = &Scalar> {
        self.0.iter().filter_map(|term| match term {
            Term::Constant(value) => Some(&**value),
            _ => None,
        })
    }

    pub fn event_keys(&self) -> impl Iterator<Item = EventKey> {
        self.0.iter().filter_map(|term| match term {
            Term::Event(key) => Some(*key),
            _ => None,
        })
    }

    pub fn reads_now(&self) -> bool {
        self.0.contains(&Term::Now)
    }

    pub fn reads_age_of_transform(&self) -> bool {
        self.fields().any(|it| it.is_age_of_transform())
    }

    /// The events that update them.
    pub fn feeding(&self) -> Vec<Arc<EventPattern>> {
        let mut feeding = Vec::new();
        for channel in self.fields().flat_map(|field| field.root.channels()) {
            channel.feeding().for_each(|it| push_new(&mut feeding, it));
        }
        for history in self.histories() {
            if let Some(Occurrences::Events(pattern)) = history.measure.occurrences() {
                push_new(&mut feeding, Arc::clone(pattern));
            }
        }
        feeding
    }
}

/// Each parameter that a message gives its value, with where it is found.
pub fn bound_terms<'a>(compiled: &'a Compiled<'_>) -> impl Iterator<Item = (&'a str, &'a Term)> {
    let bindings = compiled.events.iter().flat_map(|event| &event.bindings);
    bindings.filter_map(|binding| match &binding.to {
        Bound::Value(term) => Some((binding.parameter.as_str(), term)),
        Bound::Node | Bound::Topic => None,
    })
}
