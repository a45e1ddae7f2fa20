//! Where `$id` gets its value, and whether it has one where it is read.

use super::Resolver;
use super::formula::parts;
use crate::{
    Binding, Bound, Comparison, Condition, EventPattern, Formula, Handler, Property, Relation,
    Root, Scalar, Span, SpecError, Split, Term,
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
    let channel = term.find_part(channel_of)?;
    let reads_another = term.has_part(&|part| {
        matches!(part, Term::Field(field) if field.root.channels().iter().any(|it| *it != channel))
    });
    (term.can_be_sampled() && !reads_another).then(|| EventPattern {
        bindings: vec![Binding {
            parameter: name.to_string(),
            to: Bound::Value(term.clone()),
        }],
        ..channel.pattern()
    })
}

/// Those that events bind, and those that split the property.
pub type Parameters = (Vec<String>, Vec<Split>);

impl Resolver<'_> {
    /// The parameters of a property made of these formulas, in the order of first mention.
    pub fn parameters(&mut self, formulas: &[&Formula], span: Span) -> Option<Parameters> {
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
        let splits = self.splits(formulas, &names, span)?;
        for part in every_part() {
            if let Formula::Compare(comparison) = part {
                let term = Condition::Compare(comparison.clone()).into();
                self.require_among(&term, &names, &splits, span)?;
                if let Some(name) = term.find_part(|part| relative_name(part, &graph_names)) {
                    let error =
                        SpecError::new(span, format!("no node or topic is called \"{name}\""));
                    return self.fail(error.help(format!("write the whole name: \"/{name}\"")));
                }
            }
        }
        Some((names, splits))
    }

    /// Refuses a handler that prints a parameter that the property lacks.
    pub fn require_printable(&mut self, handler: &Handler, property: &Property, span: Span) {
        // Past the file's limit, a shared handler may be too large to walk for each property.
        if self.spend_on_file(0, span).is_none() {
            return;
        }
        for term in handler.terms() {
            self.require_bound(term, property, span);
        }
    }

    pub fn require_bound(&mut self, term: &Term, property: &Property, span: Span) -> Option<()> {
        self.require_among(term, &property.parameters, &property.splits, span)
    }

    fn require_among(
        &mut self,
        term: &Term,
        bound: &[String],
        splits: &[Split],
        span: Span,
    ) -> Option<()> {
        let unsplit = |part: &Term| match part {
            Term::Parameter(name) if !splits.iter().any(|it| *it.parameter == **name) => {
                Some(name.clone())
            }
            _ => None,
        };
        let unbound =
            term.find_part(|part| unsplit(part).filter(|it| !bound.contains(&it.to_string())));
        let remembered = term.find_part(|part| match part {
            Term::History(_) => part.find_part(unsplit),
            Term::Variable(variable) if !variable.is_plain() => part.find_part(unsplit),
            _ => None,
        });
        if let Some(name) = remembered.filter(|_| unbound.is_none()) {
            let message = format!("what reads `${name}` has no history of its own");
            return self.fail(SpecError::new(span, message).help(
                "the instances of an event's parameter share their variables; \
                 only a namespace or an element's key may stand in a history",
            ));
        }
        let Some(name) = unbound else {
            return Some(());
        };
        let message = format!("nothing in this property gives `${name}` a value");
        self.fail(SpecError::new(span, message).help(format!(
            "use it in an event, as in `${name}.send`, equate it with a field of one topic, \
             as in `goal.id == ${name}`, or pick an element by it, as in `status[name == ${name}]`"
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
