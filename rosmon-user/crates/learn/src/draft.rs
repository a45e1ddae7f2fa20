//! A scenario in the making. It keeps within the language's limits, and lets
//! text from the wire in only as a quoted name or as a comment.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rosmon_event::printable;

use super::names::{QuotedName, word};

/// Of properties, of topics and of nodes.
const MAX_ENTRIES: usize = 1000;
/// With the notes, this stays under a file's 1 MiB and its 200,000 operands.
const MAX_RULE_BYTES: usize = 700_000;
const MAX_NOTE_BYTES: usize = 200_000;
const MAX_COMMENT_BYTES: usize = 600;
const LINE_WIDTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listed {
    Topic,
    Node,
}

/// One property, with the entries that only it needs.
#[derive(Default)]
pub struct Rule<'a> {
    /// Each with its alias.
    sources: BTreeMap<(Listed, QuotedName<'a>), String>,
    /// Its names belong to every healthy run. Any other is `optional`, being learned and so no typo.
    pub needs_sources: bool,
    pub variables: Vec<String>,
    pub events: Vec<String>,
    pub comment: String,
    pub lines: Vec<String>,
}

#[derive(Default)]
pub struct Draft<'a> {
    /// In lower case. The graph's own names are among them, since a scenario may use those too.
    taken: BTreeSet<String>,
    /// The next number to try after each word.
    repeats: BTreeMap<String, usize>,
    aliases: BTreeMap<(Listed, QuotedName<'a>), String>,
    listed: BTreeSet<(Listed, QuotedName<'a>)>,
    required: BTreeSet<(Listed, QuotedName<'a>)>,
    variables: String,
    events: String,
    properties: String,
    /// Written before the next rule that fits.
    heading: Option<String>,
    notes: String,
    bytes: usize,
    rules: usize,
    pub rules_left_out: usize,
    notes_left_out: usize,
}

/// A `#` line, whatever the text holds.
pub fn comment(indent: &str, text: &str) -> String {
    let text = printable(text);
    let end = text.floor_char_boundary(MAX_COMMENT_BYTES);
    let cut = if end < text.len() { "..." } else { "" };
    format!("{indent}# {}{cut}", &text[..end])
        .trim_end()
        .to_owned()
        + "\n"
}

/// The items, with a line break wherever a line would grow too long.
pub fn wrapped(start: &str, items: &[String], separator: &str) -> String {
    let (mut text, mut column) = (start.to_owned(), start.len());
    for (index, item) in items.iter().enumerate() {
        let gap = match index {
            0 => "",
            _ if column + item.len() > LINE_WIDTH - 8 => {
                column = 4;
                &format!("{}\n        ", separator.trim_end())
            }
            _ => separator,
        };
        text.extend([gap, item]);
        column += separator.len() + item.len();
    }
    text
}

impl<'a> Draft<'a> {
    pub fn new(graph_names: impl Iterator<Item = &'a str>) -> Self {
        let taken = graph_names.map(|name| name.trim_start_matches('/').to_lowercase());
        Self {
            taken: taken.collect(),
            ..Self::default()
        }
    }

    /// A word that nothing else is called. The suffix keeps it from being a keyword.
    pub fn fresh(&mut self, text: &str, suffix: &str) -> String {
        let stem = format!("{}_{suffix}", word(text));
        let repeats = self.repeats.entry(stem.to_lowercase()).or_default();
        loop {
            *repeats += 1;
            let name = match *repeats {
                1 => stem.clone(),
                number => format!("{stem}{number}"),
            };
            if self.taken.insert(name.to_lowercase()) {
                return name;
            }
        }
    }

    /// What the rule may call a node or a topic.
    pub fn alias(&mut self, rule: &mut Rule<'a>, kind: Listed, name: QuotedName<'a>) -> String {
        let alias = self.aliases.get(&(kind, name)).cloned().unwrap_or_else(|| {
            let text = if name.as_str() == "*" {
                "any"
            } else {
                name.as_str()
            };
            self.fresh(
                text,
                if kind == Listed::Node {
                    "node"
                } else {
                    "topic"
                },
            )
        });
        self.aliases.insert((kind, name), alias.clone());
        rule.sources.insert((kind, name), alias.clone());
        alias
    }

    pub fn heading(&mut self, lines: &[&str]) {
        self.heading = Some(lines.iter().map(|line| comment("    ", line)).collect());
    }

    /// Leaves it out, and counts that, if it would pass a limit.
    pub fn add(&mut self, rule: Rule<'a>) {
        let new: Vec<_> = (rule.sources.iter())
            .filter(|(source, _)| !self.listed.contains(source))
            .collect();
        let has_room = [Listed::Topic, Listed::Node].iter().all(|kind| {
            let all = self
                .listed
                .iter()
                .chain(new.iter().map(|(source, _)| *source));
            all.filter(|(own, _)| own == kind).count() <= MAX_ENTRIES
        });
        let indented = |lines: &[String]| lines.iter().map(|it| format!("    {it}\n")).collect();
        let (variables, events): (String, String) =
            (indented(&rule.variables), indented(&rule.events));
        let property = comment("    ", &rule.comment) + &indented(&rule.lines);
        let source_bytes = new
            .iter()
            .map(|((_, name), alias)| name.as_str().len() + alias.len() + 30);
        let bytes = source_bytes.sum::<usize>() + variables.len() + events.len() + property.len();
        if !has_room || self.rules == MAX_ENTRIES || self.bytes + bytes > MAX_RULE_BYTES {
            self.rules_left_out += 1;
            return;
        }
        self.listed.extend(rule.sources.keys());
        self.required
            .extend(rule.sources.keys().filter(|_| rule.needs_sources));
        (self.rules, self.bytes) = (self.rules + 1, self.bytes + bytes);
        self.variables += &variables;
        self.events += &events;
        if let Some(heading) = self.heading.take() {
            self.properties.extend(["\n", &heading]);
        }
        self.properties.extend(["\n", &property]);
    }

    /// Says, at the file's end, what got no rule.
    pub fn note(&mut self, text: &str) {
        if self.notes.len() < MAX_NOTE_BYTES {
            self.notes += &comment("", &format!("  {text}"));
        } else {
            self.notes_left_out += 1;
        }
    }

    /// It has no rule, and so would be no scenario.
    pub fn is_empty(&self) -> bool {
        self.rules == 0
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let lines = self.notes.lines();
        lines.map(|line| line.trim_start_matches(['#', ' ']).to_owned())
    }

    pub fn finish(self, preface: &[String]) -> String {
        let mut text: String = preface.iter().map(|line| comment("", line)).collect();
        text += "\nSource:\n";
        for source @ (kind, name) in &self.listed {
            let label = if *kind == Listed::Node {
                "node"
            } else {
                "topic"
            };
            let alias = &self.aliases[source];
            let optional = [" optional", ""][usize::from(self.required.contains(source))];
            let _ = writeln!(text, "    {label}: \"{name}\" as {alias}{optional}");
        }
        for (section, entries) in [
            ("\nVar:\n", &self.variables),
            ("\nEvent:\n", &self.events),
            ("\nProperty:", &self.properties),
            ("\n# What got no rule, and why:\n", &self.notes),
        ] {
            if !entries.is_empty() {
                text.extend([section, entries]);
            }
        }
        if self.notes_left_out > 0 {
            text += &comment("", &format!("  and {} more", self.notes_left_out));
        }
        text
    }
}
