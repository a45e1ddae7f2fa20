//! The events that a witness may be made of.

use std::rc::Rc;

use rosmon_engine::Compiled;
use rosmon_event::{EventKind, Name, Time};
use rosmon_spec::{Bound, EventKey, EventPattern, Scalar};

use super::content::{Content, quoted};
use super::names::{VARIANTS, example, some_node};
use crate::parts::{Terms, push_new};

const MAX_ACTIONS: usize = 256;

/// Who does what, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub kind: EventKind,
    /// `None` for a message that stands alone.
    pub node: Option<Name>,
    pub topic: Option<Name>,
}

/// One line of a trace, but for its time.
#[derive(Clone, Debug, PartialEq)]
pub enum Stimulus {
    Event(Action, Rc<Content>),
    /// Only moves the clock.
    Silence,
}

impl Stimulus {
    pub fn line(&self, time: Time) -> String {
        let Self::Event(Action { kind, node, topic }, content) = self else {
            return format!(r#"{{"time":{time},"message":{{}}}}"#);
        };
        let topic = topic.as_ref().map(|topic| quoted(topic.as_str()));
        let mut line = format!(r#"{{"time":{time}"#);
        if let Some(node) = node {
            let subject = kind.subject().zip(topic.as_ref());
            let subject = subject.map_or(String::new(), |(it, name)| {
                format!(r#","{}":{name}"#, it.as_str())
            });
            line += &format!(
                r#","node_event":{{"node":{},"type":"{}"{subject}{}}}"#,
                quoted(node.as_str()),
                kind.as_str(),
                content.keys_to_json()
            );
        }
        if let Some(topic) = topic.filter(|_| kind.has_message()) {
            line += &format!(r#","message":{{{topic}:{}}}"#, content.to_json(time));
        }
        line + "}"
    }

    pub fn action(&self) -> Option<&Action> {
        match self {
            Self::Event(action, _) => Some(action),
            Self::Silence => None,
        }
    }

    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::Event(_, content) if !content.is_empty() => Some(content),
            _ => None,
        }
    }
}

impl Action {
    pub fn matches(&self, pattern: &EventPattern) -> bool {
        let needs_node = pattern
            .bindings
            .iter()
            .any(|binding| binding.to == Bound::Node);
        self.kind == pattern.kind
            && match (&pattern.node, &self.node) {
                (Some(glob), Some(node)) => glob.matches(node),
                (glob, node) => glob.is_none() && (node.is_some() || !needs_node),
            }
            && self
                .topic
                .as_ref()
                .is_none_or(|topic| pattern.topics.iter().any(|set| set.contains(topic)))
    }
}

/// One action for each way in which the property can be stepped.
pub fn actions(compiled: &Compiled<'_>, terms: &Terms) -> Vec<Action> {
    let mut patterns = compiled.events.clone();
    patterns.extend(terms.feeding());
    let binds = |to: Bound| {
        patterns
            .iter()
            .flat_map(|it| &it.bindings)
            .any(|binding| binding.to == to)
    };
    let keys: Vec<_> = terms.event_keys().collect();
    let reads_node = keys.contains(&EventKey::Node);
    let reads_topic = keys.iter().any(|key| matches!(key, EventKey::Subject(_)));
    let (binds_node, binds_topic) = (
        binds(Bound::Node) || reads_node,
        binds(Bound::Topic) || reads_topic,
    );
    let variants = |is_bound| 0..if is_bound { VARIANTS } else { 1 };
    let (mut nodes, mut topics) = (vec![None], Vec::new());
    nodes.extend(variants(binds_node).map(|variant| Some(some_node(variant))));
    // The rule may single out a name, as in `event.node == "/teleop"`.
    for constant in terms.constants() {
        if matches!(constant, Scalar::Text(text) if text.starts_with(b"/")) {
            let name = Some(Name::new(&constant.to_string()));
            for (names, _) in [(&mut nodes, binds_node), (&mut topics, binds_topic)]
                .into_iter()
                .filter(|it| it.1)
            {
                push_new(names, name.clone());
            }
        }
    }
    for pattern in &patterns {
        for (glob, variant) in pattern
            .node
            .iter()
            .flat_map(|glob| variants(binds_node).map(move |it| (glob, it)))
        {
            push_new(&mut nodes, Some(example(glob, variant)));
        }
        for (set, variant) in pattern
            .topics
            .iter()
            .flat_map(|set| variants(binds_topic).map(move |it| (set, it)))
        {
            push_new(&mut topics, Some(example(&set.matching, variant)));
        }
    }
    let (mut actions, mut effects) = (Vec::new(), Vec::new());
    for pattern in &patterns {
        let is_on = |topic: &&Option<Name>| {
            topic
                .as_ref()
                .is_some_and(|topic| pattern.topics.iter().any(|set| set.contains(topic)))
        };
        let own_topics: Vec<_> = if pattern.kind.has_topic() {
            topics.iter().filter(is_on).collect()
        } else {
            vec![&None]
        };
        let nodes = nodes
            .iter()
            .filter(|node| node.is_some() || pattern.kind == EventKind::Send && keys.is_empty());
        let all = nodes.flat_map(|node| {
            own_topics.iter().map(|&topic| Action {
                kind: pattern.kind,
                node: node.clone(),
                topic: topic.clone(),
            })
        });
        for action in all
            .filter(|action| action.matches(pattern))
            .take(MAX_ACTIONS / patterns.len().min(16))
        {
            let truths: Vec<_> = patterns.iter().map(|it| action.matches(it)).collect();
            let effect = (
                truths,
                action.node.clone().filter(|_| binds_node),
                action.topic.clone().filter(|_| binds_topic),
            );
            if !effects.contains(&effect) {
                effects.push(effect);
                actions.push(action);
            }
        }
        if actions.len() >= MAX_ACTIONS {
            break;
        }
    }
    actions
}
