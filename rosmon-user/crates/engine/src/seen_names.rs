//! Which of the names that properties use have appeared, and what may have been meant by the others.

use rosmon_event::{Event, EventKind, Name, NameKind, NameMap, NameSet, Origin};
use rosmon_spec::Need;

/// How many real names are remembered, to suggest one.
const MAX_NAMES: usize = 8192;
const MAX_SUGGESTED_BYTES: usize = 200;

#[derive(Default)]
pub struct SeenNames {
    /// Each with the nearest real name so far, and how far off that is.
    missing: NameMap<Need, Option<(usize, Name)>>,
    /// In the order of their coming. They are kept only while something is missing.
    names: Vec<(NameKind, Name)>,
    known: NameSet<(NameKind, Name)>,
    /// So many of `names` have been compared as suggestions.
    compared: usize,
    /// An event or a name has come.
    pub has_input: bool,
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

/// How far a real name is from what was typed, if it is near enough to suggest. A forgotten
/// namespace is as common as a slip of the finger.
pub fn distance(typed: &str, real: &str) -> Option<usize> {
    let between = |typed: &str, real: &str| {
        let tolerance = typed.len().div_ceil(3);
        let is_comparable = typed.len().abs_diff(real.len()) <= tolerance
            && typed.len().max(real.len()) <= MAX_SUGGESTED_BYTES;
        let distance = || strsim::osa_distance(&typed.to_lowercase(), &real.to_lowercase());
        is_comparable.then(distance).filter(|it| *it <= tolerance)
    };
    let in_another_namespace = between(last_part(typed), last_part(real)).map(|it| it + 2);
    let whole = between(typed.trim_start_matches('/'), real.trim_start_matches('/'));
    whole.into_iter().chain(in_another_namespace).min()
}

impl SeenNames {
    pub fn of<'a>(needs: impl Iterator<Item = &'a Need>) -> Self {
        Self {
            missing: needs.map(|need| (need.clone(), None)).collect(),
            ..Self::default()
        }
    }

    #[inline]
    pub fn note_event(&mut self, event: &Event<'_>) {
        self.has_input = true;
        if !self.missing.is_empty() {
            self.note_names_of(event);
        }
    }

    #[inline(never)]
    fn note_names_of(&mut self, event: &Event<'_>) {
        // This one only says that a parameter is not set.
        if (event.origin, event.kind) == (Origin::Recap, EventKind::DeleteParam) {
            return;
        }
        if let Some(node) = event.node {
            self.note(NameKind::Node, node);
        }
        if let Some((subject, name)) = event.kind.subject().zip(event.topic) {
            self.note(subject.into(), name);
        }
    }

    pub fn note(&mut self, kind: NameKind, name: &Name) {
        self.has_input = true;
        let key = (kind, name.clone());
        if self.missing.is_empty() || self.known.contains(&key) {
            return;
        }
        self.missing
            .retain(|need, _| need.kind != kind || !need.name.matches(name));
        if self.missing.is_empty() || self.names.len() == MAX_NAMES {
            self.suggest();
            (self.names, self.known, self.compared) = Default::default();
        }
        if !self.missing.is_empty() {
            self.known.insert(key.clone());
            self.names.push(key);
        }
    }

    /// It appeared before a checkpoint.
    pub fn mark_seen(&mut self, need: &Need) {
        self.missing.remove(need);
    }

    pub fn names(&self) -> &[(NameKind, Name)] {
        &self.names
    }

    pub fn has(&self, need: &Need) -> bool {
        !self.missing.contains_key(need)
    }

    /// Brings the suggestions up to date.
    pub fn suggest(&mut self) {
        let news = &self.names[self.compared..];
        for (need, nearest) in self.missing.iter_mut().filter(|_| !news.is_empty()) {
            let typed = need.name.to_string();
            let alike = news.iter().filter(|(kind, _)| *kind == need.kind);
            let near = alike
                .filter_map(|(_, name)| Some((distance(&typed, name.as_str())?, name.clone())));
            *nearest = near.chain(nearest.take()).min();
        }
        self.compared = self.names.len();
    }

    pub fn nearest(&self, need: &Need) -> Option<&Name> {
        Some(&self.missing.get(need)?.as_ref()?.1)
    }
}
