//! Which events step a property, and which of those a gap may hide.

use std::sync::Arc;

use rosmon_event::{Event, EventKind, Glob, Name, NameSet, Scope, Subject, TopicSet};
use rosmon_spec::{Bound, EventPattern};

use crate::truth::{Cause, Truth};

/// One class of events that step the property.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Trigger {
    kind: EventKind,
    node: Option<Glob>,
    topics: Option<TopicSet>,
}

pub struct Triggers {
    patterns: Vec<Arc<EventPattern>>,
    triggers: Vec<Trigger>,
    /// The topics of which the property reads fields.
    read_topics: Vec<TopicSet>,
}

fn triggers_of(pattern: &EventPattern) -> impl Iterator<Item = Trigger> {
    let topics = pattern.topics.iter().cloned().map(Some);
    let topicless = pattern.topics.is_empty().then_some(None);
    topics.chain(topicless).map(|topics| Trigger {
        kind: pattern.kind,
        node: pattern.node.clone(),
        topics,
    })
}

impl Trigger {
    /// Whether each of its events is surely one of the pattern's.
    fn is_among(&self, pattern: &EventPattern) -> bool {
        let covers = |wider: &TopicSet, own: &TopicSet| {
            own.matching
                .literal()
                .map_or(wider == own, |name| wider.contains(name))
        };
        self.kind == pattern.kind
            && (pattern.node.is_none() || pattern.node == self.node)
            && self
                .topics
                .as_ref()
                .is_none_or(|own| pattern.topics.iter().any(|wider| covers(wider, own)))
    }
}

impl Triggers {
    /// `feeding` are the events that update the variables that the property reads.
    pub fn new(patterns: Vec<Arc<EventPattern>>, feeding: &[Arc<EventPattern>]) -> Self {
        let (mut triggers, mut known) = (Vec::new(), NameSet::default());
        for trigger in feeding
            .iter()
            .chain(&patterns)
            .flat_map(|pattern| triggers_of(pattern))
        {
            if known.insert(trigger.clone()) {
                triggers.push(trigger);
            }
        }
        Self {
            patterns,
            triggers,
            read_topics: Vec::new(),
        }
    }

    pub fn note_fields_of(&mut self, patterns: &[Arc<EventPattern>]) {
        let sends = patterns.iter().filter(|it| it.kind == EventKind::Send);
        (self.read_topics).extend(sends.flat_map(|it| it.topics.iter().cloned()));
    }

    /// The events that step it.
    pub fn wanted(&self) -> impl Iterator<Item = (EventKind, Option<TopicSet>)> {
        self.triggers.iter().map(|it| (it.kind, it.topics.clone()))
    }

    /// The topics whose messages step it.
    pub fn traffic(&self) -> impl Iterator<Item = &TopicSet> {
        let traffic = self.triggers.iter().filter(|it| it.kind.is_traffic());
        traffic.filter_map(|it| it.topics.as_ref())
    }

    /// What the first parameter that is bound to an event's subject stands for.
    pub fn bound_subject(&self) -> Option<Subject> {
        let binds =
            |pattern: &&Arc<EventPattern>| pattern.bindings.iter().any(|it| it.to == Bound::Topic);
        self.patterns.iter().find(binds)?.kind.subject()
    }

    /// Whether it tells one node's `send` from another's.
    pub fn names_senders(&self) -> bool {
        let binds = |it: &Arc<EventPattern>| {
            it.kind.may_lack_sender() && it.bindings.iter().any(|it| it.to == Bound::Node)
        };
        let names = |it: &Trigger| it.kind.may_lack_sender() && it.node.is_some();
        self.patterns.iter().any(binds) || self.triggers.iter().any(names)
    }

    pub fn named_events(&self) -> usize {
        self.patterns.len()
    }

    /// Whether only one class of events steps it.
    pub fn is_single(&self) -> bool {
        self.triggers.len() == 1
    }

    /// Whether each such event is also a named one that binds a parameter.
    pub fn binds_whenever(&self, pattern: &EventPattern) -> bool {
        let binding = self
            .patterns
            .iter()
            .filter(|named| !named.bindings.is_empty());
        triggers_of(pattern).all(|trigger| binding.clone().any(|named| trigger.is_among(named)))
    }

    /// The truth of each named event, if `event` steps the property.
    pub fn step_for(&self, event: &Event<'_>) -> Option<Vec<Truth>> {
        let node = event.node.filter(|_| !event.superseded);
        let by = |glob: &Option<Glob>| {
            glob.as_ref()
                .is_none_or(|glob| node.is_some_and(|node| glob.matches(node)))
        };
        let on = |sets: &[TopicSet]| {
            sets.is_empty() || event.topic.is_some_and(|topic| any_contains(sets, topic))
        };
        let is_trigger =
            |it: &Trigger| it.kind == event.kind && by(&it.node) && on(it.topics.as_slice());
        let occurs =
            |it: &Arc<EventPattern>| it.kind == event.kind && by(&it.node) && on(&it.topics);
        let truths = || self.patterns.iter().map(|it| occurs(it).into()).collect();
        self.triggers.iter().any(is_trigger).then(truths)
    }

    /// The steps that may pass unseen in `scope`. None, if it leaves the
    /// property untouched.
    pub fn steps_hidden_by(&self, scope: &Scope) -> Vec<Vec<Truth>> {
        if let Scope::Fields(topic) = scope
            && any_contains(&self.read_topics, topic)
        {
            return self.steps_hidden_by(&Scope::Topic(topic.clone()));
        }
        let unseen = self.triggers.iter().filter_map(|it| it.within(scope));
        self.steps(unseen, Cause::Gap)
    }

    /// The steps that may have come before the attach, and that no snapshot shows.
    pub fn steps_before_attach(&self) -> Vec<Vec<Truth>> {
        let fleeting = self.triggers.iter().filter(|it| is_fleeting(it.kind));
        let unseen = fleeting.filter_map(|it| it.within(&Scope::Everything));
        self.steps(unseen, Cause::BeforeAttach)
    }

    fn steps<'a>(&self, unseen: impl Iterator<Item = Unseen<'a>>, why: Cause) -> Vec<Vec<Truth>> {
        let truths = |unseen: Unseen<'_>| {
            let patterns = self.patterns.iter();
            patterns.map(|it| unseen.is(it, why)).collect()
        };
        unseen.map(truths).collect()
    }
}

/// Whether it leaves no trace in the graph's registrations and links.
pub fn is_fleeting(kind: EventKind) -> bool {
    use EventKind::{Call, MasterCall, MasterRestart, NodeCall, Refuse, Reply};
    kind.is_traffic()
        || kind.subject() == Some(Subject::Param)
        || matches!(
            kind,
            Call | Reply | MasterCall | NodeCall | MasterRestart | Refuse
        )
}

fn any_contains(sets: &[TopicSet], topic: &Name) -> bool {
    sets.iter().any(|set| set.contains(topic))
}

/// An event of a trigger's class, with its node and topic where they are certain.
struct Unseen<'a> {
    trigger: &'a Trigger,
    node: Option<&'a Name>,
    topic: Option<&'a Name>,
}

impl Trigger {
    fn within<'a>(&'a self, scope: &'a Scope) -> Option<Unseen<'a>> {
        let (node, topic) = match (scope, self.kind) {
            (Scope::Everything, _) => (None, None),
            (Scope::Calls, kind) if kind.is_from_master() => (None, None),
            (Scope::Kind(hidden), kind) if kind == *hidden => (None, None),
            (Scope::Service(service), EventKind::Call | EventKind::Reply) => (None, Some(service)),
            (Scope::Topic(topic) | Scope::Prelude(topic), EventKind::Send) => (None, Some(topic)),
            (Scope::Sender(topic), kind) if kind.may_lack_sender() && self.node.is_some() => {
                (None, Some(topic))
            }
            (Scope::Unrecorded(glob), EventKind::Send | EventKind::Call | EventKind::Reply)
                if self.topics.as_ref()?.matching == *glob =>
            {
                (None, None)
            }
            (Scope::Callee(node), EventKind::NodeCall) if self.node.is_some() => (Some(node), None),
            (Scope::Publisher { topic, .. }, EventKind::Receive) => (None, Some(topic)),
            (Scope::Publisher { node, topic }, EventKind::Send)
            | (Scope::Subscriber { node, topic }, EventKind::Receive) => (Some(node), Some(topic)),
            _ => return None,
        };
        let (glob, set) = (self.node.as_ref(), self.topics.as_ref());
        let by_node = glob.zip(node).is_none_or(|(glob, it)| glob.matches(it));
        let on_topic = set.zip(topic).is_none_or(|(set, it)| set.contains(it));
        (by_node && on_topic).then(|| Unseen {
            trigger: self,
            node: node.or(glob.and_then(Glob::literal)),
            topic: topic.or(set.and_then(|set| set.matching.literal())),
        })
    }
}

impl Unseen<'_> {
    fn is(&self, pattern: &EventPattern, why: Cause) -> Truth {
        let truth_value = |truth: Option<bool>| truth.map_or(Truth::unknown(why), Truth::from);
        Truth::from(pattern.kind == self.trigger.kind)
            .and(truth_value(self.is_by(pattern.node.as_ref())))
            .and(truth_value(self.is_on(&pattern.topics)))
            // It may carry any values.
            .and(truth_value(pattern.bindings.is_empty().then_some(true)))
    }

    /// `None` is "perhaps".
    fn is_by(&self, wanted: Option<&Glob>) -> Option<bool> {
        let Some(wanted) = wanted else {
            return Some(true);
        };
        // A send that counts for its topic may be superseded, and so no node's.
        let may_be_nobodys = self.trigger.kind == EventKind::Send && self.trigger.node.is_none();
        match (self.node, &self.trigger.node) {
            (Some(node), _) if !wanted.matches(node) => Some(false),
            (Some(_), _) => (!may_be_nobodys).then_some(true),
            (None, Some(glob)) if glob == wanted => Some(true),
            (None, Some(glob)) => (!glob.matches(wanted.literal()?)).then_some(false),
            (None, None) => None,
        }
    }

    /// `None` is "perhaps".
    fn is_on(&self, wanted: &[TopicSet]) -> Option<bool> {
        match (self.topic, &self.trigger.topics) {
            (_, None) => Some(true),
            (Some(topic), _) => Some(any_contains(wanted, topic)),
            (None, Some(set)) if wanted.contains(set) => Some(true),
            (None, Some(set)) => {
                let apart = |it: &TopicSet| it.matching.literal().is_some_and(|t| !set.contains(t));
                wanted.iter().all(apart).then_some(false)
            }
        }
    }
}
