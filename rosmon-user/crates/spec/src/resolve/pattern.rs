//! Node events such as `car.publish(cmd_vel)`, and the parameters that they bind.

use rosmon_event::{EventKind, Subject, TopicSet};

use super::Resolver;
use crate::syntax::{Reference, Step, Word};
use crate::{Binding, Bound, EventPattern, Span, SpecError};

/// The event that a path of one word spells.
fn spelled_kind(reference: &Reference) -> Option<EventKind> {
    match reference.path.as_slice() {
        [Step::Field(word)] => EventKind::named(word),
        _ => None,
    }
}

/// Whether `topic.WORD` is this event, and not the field of that name.
fn shadows_field(kind: EventKind) -> bool {
    let is_of_link = matches!(kind, EventKind::Connect | EventKind::Disconnect);
    matches!(kind, EventKind::Register | EventKind::Unregister)
        || kind.subject() == Some(Subject::Topic) && !is_of_link
}

fn binding(parameter: &str, to: Bound) -> Binding {
    let parameter = parameter.to_owned();
    Binding { parameter, to }
}

/// What `$name` is before `.kind`. `None` is a node.
fn stands_for(parameter: &str, kind: EventKind) -> Option<Subject> {
    let is_named_for = |subject: &Subject| {
        parameter == &subject.as_str()[..1] || parameter.starts_with(subject.as_str())
    };
    [Subject::Topic]
        .into_iter()
        .chain(kind.subject())
        .find(is_named_for)
}

impl Resolver<'_> {
    /// The event that the reference names, unless it is a field of a topic or a parameter.
    pub(super) fn event_kind(&self, reference: &Reference) -> Option<EventKind> {
        let (kind, name) = (spelled_kind(reference)?, &reference.head.text);
        let is_field = match (self.sources.subject_of(name), kind.subject()) {
            _ if reference.has_parentheses => false,
            (_, Some(own @ (Subject::Service | Subject::Param)))
                if self.sources.of(own).get(name).is_some() =>
            {
                false
            }
            (Some(Subject::Topic), _) => !shadows_field(kind),
            (Some(Subject::Param), _) => self.sources.nodes.get(name).is_none(),
            _ => false,
        };
        (!is_field).then_some(kind)
    }

    /// Whether, under `Var:`, the reference leads into a topic's message or a parameter's value.
    pub(super) fn has_fields(&self, reference: &Reference) -> bool {
        let kind = spelled_kind(reference).filter(|_| reference.has_parentheses);
        let subject = self.sources.subject_of(&reference.head.text);
        matches!(subject, Some(Subject::Topic | Subject::Param)) && kind.is_none_or(shadows_field)
    }

    pub(super) fn event(
        &mut self,
        kind: EventKind,
        event: &Reference,
        span: Span,
    ) -> Option<EventPattern> {
        let pattern = self.pattern(kind, event, span);
        let pattern = pattern.map_or_else(|error| self.fail(error), Some)?;
        self.spend_on_file(pattern.topics.len(), span)?;
        Some(pattern)
    }

    fn pattern(
        &self,
        kind: EventKind,
        event: &Reference,
        span: Span,
    ) -> Result<EventPattern, SpecError> {
        let Reference { head, argument, .. } = event;
        let (name, verb) = (&head.text, kind.as_str());
        let error = |message: String, help: &str| Err(SpecError::new(span, message).help(help));
        let node = self.sources.nodes.get(name).cloned();
        let subject = kind.subject();
        let (is_node, listed_as) = match head.parameter().map(|it| stands_for(it, kind)) {
            Some(stood_for) => (stood_for.is_none(), stood_for),
            None => {
                let own = subject.filter(|&it| self.sources.of(it).get(name).is_some());
                (
                    node.is_some(),
                    own.or_else(|| self.sources.subject_of(name)),
                )
            }
        };
        let noun = subject.or(listed_as).map_or("", Subject::as_str);
        let topic = match (is_node, listed_as == subject, argument) {
            (false, ..) if listed_as.is_none() => return Err(self.undeclared(head)),
            (true, _, None) if subject.is_none() => None,
            _ if subject.is_none() => {
                let noun = listed_as.unwrap_or(Subject::Topic).as_str();
                return error(
                    format!("`{verb}` involves no {noun}"),
                    &format!("write `NODE.{verb}`"),
                );
            }
            (true, _, Some(topic)) if head.parameter().is_some() && topic.text == *name => {
                let help = format!("write `{name}.{verb}(${})`", &noun[..1]);
                return error(format!("`{name}` cannot be a node and its {noun}"), &help);
            }
            (true, _, Some(topic)) => Some(topic),
            (true, false, None) => None,
            (false, false, _) => {
                let help = format!("write `NODE.{verb}`, or name a {noun}");
                return error(format!("`{name}` is not a node or a {noun}"), &help);
            }
            (false, true, None) => Some(head),
            (false, true, Some(_)) => {
                let help = format!("write `NODE.{verb}({name})`");
                return error(format!("`{name}` is itself a {noun}"), &help);
            }
            (true, true, None) => {
                let help = "give one of them an alias with `as`";
                return error(format!("`{name}` is both a node and a {noun}"), help);
            }
        };
        let by_node = head.parameter().filter(|_| is_node);
        let by_node = by_node.map(|parameter| binding(parameter, Bound::Node));
        let by_topic = topic.and_then(Word::parameter);
        let by_topic = by_topic.map(|parameter| binding(parameter, Bound::Topic));
        Ok(EventPattern {
            kind,
            node,
            topics: subject.map_or(Ok(Vec::new()), |it| self.subjects(it, topic))?,
            bindings: by_node.into_iter().chain(by_topic).collect(),
        })
    }

    fn subjects(&self, subject: Subject, given: Option<&Word>) -> Result<Vec<TopicSet>, SpecError> {
        let Some(named @ Word { text, span }) = given.filter(|it| it.parameter().is_none()) else {
            return Ok(self.sources.implied(subject));
        };
        let noun = subject.as_str();
        match self.sources.of(subject).get(text) {
            Some(glob) => Ok(vec![glob.clone().into()]),
            None if self.sources.has(text) => {
                Err(SpecError::new(*span, format!("`{text}` is not a {noun}"))
                    .help(format!("name one that is listed after `{noun}:`")))
            }
            None => Err(self.undeclared(named)),
        }
    }
}
