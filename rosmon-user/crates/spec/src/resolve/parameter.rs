//! Where `$id` gets its value, and whether it has one where it is read.

use std::cell::RefCell;

use super::Resolver;
use super::formula::parts;
use crate::{
    Binding, Bound, Comparison, Condition, EventPattern, Formula, Handler, Piece, Relation, Root,
    Scalar, Span, SpecError, Term,
};

/// `term == $id` as an event: a message that gives the term that value. It is
/// `None`, and so a plain comparison, unless the term reads exactly one channel.
pub fn bound_by(left: &Term, right: &Term) -> Option<EventPattern> {
    let ((Term::Parameter(name), term) | (term, Term::Parameter(name))) = (left, right) else {
        return None;
    };
    let channel_of = |part: &Term| match part {
        Term::Field(field) if let Root::Message(channel) = &field.root => Some(channel.clone()),
        _ => None,
    };
    let channel = find(term, channel_of)?;
    let reads_another = term.has_part(&|part| channel_of(part).is_some_and(|it| it != channel));
    (term.can_be_sampled() && !reads_another).then(|| EventPattern {
        bindings: vec![Binding {
            parameter: name.to_string(),
            to: Bound::Value(term.clone()),
        }],
        ..channel.pattern()
    })
}

impl Resolver<'_> {
    /// The parameters of a property made of these formulas, in the order of first mention.
    pub fn parameters(&mut self, formulas: &[&Formula], span: Span) -> Option<Vec<String>> {
        let every_part = || formulas.iter().flat_map(|formula| parts(formula));
        let (mut names, mut graph_names) = (Vec::new(), Vec::new());
        for part in every_part() {
            let Formula::Occurs(pattern) = part else {
                continue;
            };
            for Binding { parameter, to } in &pattern.bindings {
                if !names.contains(parameter) {
                    names.push(parameter.clone());
                }
                if matches!(to, Bound::Node | Bound::Topic) {
                    graph_names.push(parameter.as_str());
                }
            }
        }
        for part in every_part() {
            if let Formula::Compare(comparison) = part {
                let term = Condition::Compare(comparison.clone()).into();
                self.require_bound(&term, &names, span)?;
                if let Some(name) = find(&term, |part| relative_name(part, &graph_names)) {
                    let error =
                        SpecError::new(span, format!("no node or topic is called \"{name}\""));
                    return self.fail(error.help(format!("write the whole name: \"/{name}\"")));
                }
            }
        }
        Some(names)
    }

    /// Refuses a handler that prints a parameter other than these.
    pub fn require_printable(&mut self, handler: &Handler, parameters: &[String], span: Span) {
        // Past the file's limit, a shared handler may be too large to walk for each property.
        if self.spend_on_file(0, span).is_none() {
            return;
        }
        for piece in handler.lines.iter().flatten() {
            if let Piece::Value(term) = piece {
                self.require_bound(term, parameters, span);
            }
        }
    }

    pub fn require_bound(&mut self, term: &Term, parameters: &[String], span: Span) -> Option<()> {
        let unbound = find(term, |part| match part {
            Term::Parameter(name) if !parameters.iter().any(|it| **it == **name) => {
                Some(name.clone())
            }
            _ => None,
        });
        let Some(name) = unbound else {
            return Some(());
        };
        let message = format!("nothing in this property gives `${name}` a value");
        self.fail(SpecError::new(span, message).help(format!(
            "use it in an event, as in `${name}.send`, or equate it with a field of one topic, \
             as in `goal.id == ${name}`"
        )))
    }
}

/// A string without a leading slash that `part` equates with one of these parameters.
fn relative_name(part: &Term, parameters: &[&str]) -> Option<String> {
    let Term::Condition(condition) = part else {
        return None;
    };
    let sides: Vec<&Term> = match &**condition {
        Condition::Compare(comparison) => match &**comparison {
            Comparison {
                relation: Relation::Equal | Relation::NotEqual,
                left,
                right,
                ..
            } => vec![left, right],
            _ => return None,
        },
        Condition::InList(sought, list) => [sought].into_iter().chain(list).collect(),
        _ => return None,
    };
    let is_listed =
        |side: &&Term| matches!(side, Term::Parameter(name) if parameters.contains(&&**name));
    sides.iter().copied().find(is_listed)?;
    sides.iter().find_map(|side| match side {
        Term::Constant(value) if let Scalar::Text(text) = &**value => {
            (!text.starts_with(b"/")).then(|| value.to_string())
        }
        _ => None,
    })
}

fn find<T>(term: &Term, pick: impl Fn(&Term) -> Option<T>) -> Option<T> {
    let found = RefCell::new(None);
    term.has_part(&|part| pick(part).map(|it| found.replace(Some(it))).is_some());
    found.into_inner()
}
