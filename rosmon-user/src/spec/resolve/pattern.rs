//! Node events such as `car.publish(cmd_vel)`, and the parameters that they bind.

use super::Resolver;
use crate::event::{EventKind, TopicSet};
use crate::spec::sources::exactly;
use crate::spec::syntax::{Reference, Step, Word};
use crate::spec::{Binding, Bound, EventPattern, Span, SpecError};

/// The event that a path of one word names.
pub fn event_kind(reference: &Reference) -> Option<EventKind> {
    let [Step::Field(word)] = reference.path.as_slice() else {
        return None;
    };
    let mut kinds = EventKind::ALL.into_iter();
    kinds.find(|kind| kind.as_str().eq_ignore_ascii_case(word))
}

fn binding(parameter: &str, to: Bound) -> Binding {
    let parameter = parameter.to_owned();
    Binding { parameter, to }
}

fn stands_for_topic(parameter: &str) -> bool {
    parameter == "t" || parameter.starts_with("topic")
}

impl Resolver<'_> {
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
        let (is_node, is_topic) = match head.parameter() {
            Some(parameter) => (!stands_for_topic(parameter), stands_for_topic(parameter)),
            None => (node.is_some(), self.sources.topics.get(name).is_some()),
        };
        let topic = match (is_node, is_topic, argument) {
            (false, false, _) => return Err(self.undeclared(head)),
            (true, _, None) if !kind.has_topic() => None,
            _ if !kind.has_topic() => {
                let help = format!("write `NODE.{verb}`");
                return error(format!("`{verb}` involves no topic"), &help);
            }
            (true, _, Some(topic)) if head.parameter().is_some() && topic.text == *name => {
                let help = format!("write `{name}.{verb}($t)`");
                return error(format!("`{name}` cannot be a node and its topic"), &help);
            }
            (true, _, Some(topic)) => Some(topic),
            (true, false, None) => None,
            (false, true, None) => Some(head),
            (false, true, Some(_)) => {
                let help = format!("write `NODE.{verb}({name})`");
                return error(format!("`{name}` is itself a topic"), &help);
            }
            (true, true, None) => {
                let help = "give one of them an alias with `as`";
                return error(format!("`{name}` is both a node and a topic"), help);
            }
        };
        let by_node = head.parameter().filter(|_| is_node);
        let by_node = by_node.map(|parameter| binding(parameter, Bound::Node));
        let by_topic = topic.and_then(Word::parameter);
        let by_topic = by_topic.map(|parameter| binding(parameter, Bound::Topic));
        Ok(EventPattern {
            kind,
            node,
            topics: if kind.has_topic() {
                self.topics(topic)?
            } else {
                Vec::new()
            },
            bindings: by_node.into_iter().chain(by_topic).collect(),
        })
    }

    fn topics(&self, topic: Option<&Word>) -> Result<Vec<TopicSet>, SpecError> {
        let Some(named) = topic.filter(|topic| topic.parameter().is_none()) else {
            return Ok(self.sources.implied_topics());
        };
        match self.sources.topics.get(&named.text) {
            Some(topic) => Ok(vec![exactly(topic)]),
            None => Err(self.undeclared(named)),
        }
    }
}
