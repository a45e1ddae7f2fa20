//! Where a path from a name in `Source:` starts: in a topic's message, a service's or a parameter.

use rosmon_event::{EventKind, Glob};

use super::Resolver;
use super::path::{field, no_event};
use crate::syntax::{self, Reference};
use crate::{Channel, Root, Span, SpecError, Step, Term};

fn message(kind: EventKind, subject: &Glob, steps: Vec<Step>, text: &str) -> Term {
    let subject = subject.clone();
    field(Root::Message(Channel { kind, subject }), steps, text)
}

impl Resolver<'_> {
    /// The whole value of the parameter that has this name.
    pub(super) fn param_value(&self, name: &str) -> Option<Term> {
        let steps = vec![Step::Name("value".to_owned())];
        Some(message(
            EventKind::SetParam,
            self.sources.params.get(name)?,
            steps,
            name,
        ))
    }

    /// The message that the reference leads into, and how many steps of its path that takes.
    pub(super) fn start_of(
        &self,
        reference: &Reference,
        span: Span,
    ) -> Result<(Term, usize), SpecError> {
        let Reference { head, path, .. } = reference;
        let name = &head.text;
        let first = match path.first() {
            Some(syntax::Step::Field(word)) => Some(word.to_ascii_lowercase()),
            _ => None,
        };
        let side = match first.as_deref() {
            Some("request") => Some(EventKind::Call),
            Some("response") => Some(EventKind::Reply),
            _ => None,
        };
        let service = self.sources.services.get(name);
        if let Some((side, service)) = side.zip(service) {
            return Ok((message(side, service, Vec::new(), name), 1));
        }
        Err(match (self.sources.topics.get(name), self.param_value(name)) {
            (Some(_), Some(_)) => SpecError::new(span, format!("`{name}` is both a topic and a param"))
                .help("give one of them an alias with `as`"),
            (None, Some(value)) => return Ok((value, 0)),
            (Some(topic), None) if first.is_some() => {
                return Ok((message(EventKind::Send, topic, Vec::new(), name), 0));
            }
            (Some(_), None) => SpecError::new(span, format!("`{name}` is a topic, not an array"))
                .help(format!("name the field first, as in `{name}.data[0]`")),
            _ if service.is_some() => no_event(reference, span).help(format!(
                "write `{name}.call`, `{name}.reply`, `{name}.request.FIELD` or `{name}.response.FIELD`"
            )),
            _ if head.parameter().is_some() || self.sources.has(name) => no_event(reference, span),
            _ => self.undeclared(head),
        })
    }
}
