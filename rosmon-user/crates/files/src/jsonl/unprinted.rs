//! What a consumer wants of lines that `rosmon events` printed for another purpose.

use rosmon_event::NAMELESS;
use rosmon_event::{Demand, EventKind, Glob, Name, Printed, Scope};

pub struct Unprinted {
    types: Vec<EventKind>,
    topics: Vec<Glob>,
    params: Vec<Glob>,
}

impl Unprinted {
    pub fn new(printed: Printed) -> Self {
        let globs = |texts: Vec<String>| texts.iter().map(|it| Glob::new(it)).collect();
        Self {
            types: printed.types,
            topics: globs(printed.topics),
            params: globs(printed.params),
        }
    }

    /// The gaps that last from the first line to the last, with their reasons.
    pub fn throughout(&self, wanted: &Demand) -> Vec<(Scope, String)> {
        let mut gaps = Vec::new();
        for kind in EventKind::ALL {
            let events = || wanted.events.iter().filter(move |(own, _)| *own == kind);
            let subjects = events().filter_map(|(_, set)| Some(&set.as_ref()?.matching));
            let mut globs = subjects.chain(wanted.globs_with_message(kind)).peekable();
            let is_wanted = globs.peek().is_some() || events().next().is_some();
            if kind.is_traffic() {
                let lacking = globs.filter(|glob| !covers(&self.topics, glob));
                gaps.extend(lacking.map(|glob| (traffic_scope(kind, glob), of_topic(glob))));
            }
            // Without `--topic`, the topics' own gaps say why there is no traffic.
            let is_explained = kind.is_traffic() && self.topics.is_empty();
            if is_wanted && !is_explained && !self.types.contains(&kind) {
                let what = format!("events of the type {}", kind.as_str());
                gaps.push((Scope::Kind(kind), reason(&what, "--type")));
            }
        }
        for glob in wanted.globs_with_message(EventKind::SetParam) {
            if !covers(&self.params, glob) {
                let what = format!("the value of {glob}");
                gaps.push((Scope::Kind(EventKind::SetParam), reason(&what, "--param")));
            }
        }
        gaps
    }

    /// The gap of an advertised topic that only a wildcard asks for.
    pub fn of_publisher(
        &self,
        (node, topic): (&Name, &Name),
        wanted: &Demand,
    ) -> Option<(Scope, String)> {
        let is_named = (wanted.globs(EventKind::Send)).any(|glob| glob.literal() == Some(topic));
        let is_printed = self.topics.iter().any(|glob| glob.matches(topic));
        (!is_named && !is_printed && wanted.for_topic(topic).is_some()).then(|| {
            let reason = of_topic(topic);
            let (node, topic) = (node.clone(), topic.clone());
            (Scope::Publisher { node, topic }, reason)
        })
    }
}

fn of_topic(topic: &impl std::fmt::Display) -> String {
    reason(&format!("the messages of {topic}"), "--topic")
}

fn reason(what: &str, flag: &str) -> String {
    format!("the `rosmon events` that printed the input left out {what} (see its {flag})")
}

fn traffic_scope(kind: EventKind, glob: &Glob) -> Scope {
    match (kind, glob.literal().cloned()) {
        (EventKind::Send, Some(topic)) => Scope::Topic(topic),
        (EventKind::Send, None) => Scope::Unrecorded(glob.clone()),
        // A gap of any one publisher hides every `receive` on its topic.
        (_, Some(topic)) => Scope::Publisher {
            node: Name::new(NAMELESS),
            topic,
        },
        (_, None) => Scope::Kind(kind),
    }
}

/// Whether one of `printed` surely matches every name that `wanted` does.
fn covers(printed: &[Glob], wanted: &Glob) -> bool {
    let pattern = wanted.pattern();
    printed.iter().any(|glob| match wanted.literal() {
        Some(name) => glob.matches(name),
        None if glob == wanted || ["*", "/*"].contains(&&*glob.pattern()) => true,
        // Each wildcard of the narrower one must fall within a `*` of the wider one.
        None => {
            pattern.starts_with('/')
                && !glob.pattern().contains('?')
                && glob.matches(&Name::new(&pattern))
        }
    })
}
