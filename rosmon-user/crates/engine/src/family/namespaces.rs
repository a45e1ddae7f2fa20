//! Which namespaces an observation speaks of.

use rosmon_event::{Demand, Event, EventKind, Glob, Name, NameKind, Observation, Scope};
use rosmon_spec::{Need, Split, namespace_in};

/// A name that the rule uses.
struct Pattern {
    kind: NameKind,
    /// What comes before the namespace, and what may follow it.
    start: String,
    rest: Glob,
    /// With `*` for the namespace.
    wide: Glob,
}

#[derive(Default)]
pub struct Namespaces(Vec<Pattern>);

impl Pattern {
    fn value_in<'a>(&self, kind: NameKind, name: &'a Name) -> Option<&'a str> {
        let value = namespace_in(name, &self.start).filter(|_| kind == self.kind)?;
        let rest = &name.as_str()[self.start.len() + value.len()..];
        let fits = match self.rest.literal() {
            Some(literal) => literal.as_str().trim_end_matches('/') == rest,
            None => !rest.is_empty() && self.rest.matches(&Name::new(rest)),
        };
        fits.then_some(value)
    }
}

/// Whether such an event shows that its subject is there. A viewer subscribes to robots that are not.
fn shows_presence(kind: EventKind) -> bool {
    use EventKind::{Advertise, Call, Publish, Reply, Send, SetParam};
    matches!(kind, Publish | Send | Advertise | Call | Reply | SetParam)
}

impl Namespaces {
    pub fn of(split: &Split, used: &[Need]) -> Self {
        let written = format!("${}", split.parameter);
        let pattern = |Need { kind, name }: &Need| {
            let text = name.pattern();
            let (start, rest) = text.split_once(&written)?;
            Some(Pattern {
                kind: *kind,
                start: start.to_owned(),
                rest: Glob::new(rest),
                wide: split.fill(name, "*"),
            })
        };
        Self(used.iter().filter_map(pattern).collect())
    }

    fn value_in<'a>(&self, kind: NameKind, name: &'a Name) -> Option<&'a str> {
        self.0.iter().find_map(|it| it.value_in(kind, name))
    }

    /// Each with whether the event is reason enough for a new member.
    pub fn named_by<'a>(
        &self,
        event: &Event<'a>,
        demand: &Demand,
    ) -> impl Iterator<Item = (&'a str, bool)> + use<'a> {
        let subject = event.kind.subject().zip(event.topic);
        let by_subject = subject.and_then(|(subject, name)| self.value_in(subject.into(), name));
        let by_subject =
            by_subject.map(|it| (it, shows_presence(event.kind) || demand.wants(event.kind)));
        let by_node = event
            .node
            .and_then(|name| self.value_in(NameKind::Node, name));
        by_subject.into_iter().chain(by_node.map(|it| (it, true)))
    }

    /// The namespace that is shown to be there by what is no event, such as a publisher that can't be seen.
    pub fn announced_by<'a>(&self, observation: Observation<'a>) -> Option<&'a str> {
        match observation {
            Observation::Listed(kind, name) if kind != NameKind::Topic => self.value_in(kind, name),
            Observation::GapOpened(_, gap) if !gap.is_quiet => match &gap.scope {
                Scope::Publisher { topic, .. } | Scope::Fields(topic) => {
                    self.value_in(NameKind::Topic, topic)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether the glob stands for one of the rule's names in every namespace.
    pub fn is_all_of_one(&self, glob: &Glob) -> bool {
        self.0.iter().any(|it| it.wide == *glob)
    }
}
