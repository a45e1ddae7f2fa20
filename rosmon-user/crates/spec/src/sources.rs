//! The Source section: the nodes, topics, services and parameters that a scenario speaks of.

use std::collections::BTreeMap;

use rosmon_event::{Glob, Housekeeping, Name, NameKind, NameSet, Subject, TopicSet};

use super::lexer::{Kind, Token, join};
use super::outline::Entry;
use super::split::example_of;
use super::{Need, Span, SpecError};

const MAX_NAMES: usize = 1000;

#[derive(Default)]
pub struct Sources {
    pub nodes: Declared,
    pub topics: Declared,
    pub services: Declared,
    pub params: Declared,
}

#[derive(Default)]
pub struct Declared {
    /// By the name that the scenario calls them.
    patterns: BTreeMap<String, Glob>,
    by_whole_name: BTreeMap<String, Glob>,
    optional: NameSet<Glob>,
    /// Those that have a `$` parameter in them, with its name.
    namespaced: Vec<(Glob, String)>,
}

impl Declared {
    /// By its short name, or written out as it was declared.
    pub fn get(&self, name: &str) -> Option<&Glob> {
        let whole = || self.by_whole_name.get(&Glob::new(name).to_string());
        self.patterns.get(name).or_else(whole)
    }

    /// One name that it stands for.
    pub fn example(&self, name: &str) -> Option<String> {
        let glob = self.get(name)?;
        let text = glob.to_string().replace(['*', '?'], "1");
        Some(match self.namespaced.iter().find(|(own, _)| own == glob) {
            Some((_, it)) => text.replace(&format!("${it}"), &example_of(it)),
            None => text,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.patterns.keys().map(String::as_str)
    }

    /// Reads `pattern` or `pattern as alias`, with `optional` after either part.
    fn declare(&mut self, item: &[Token]) -> Result<(), SpecError> {
        let (named, is_alias_optional) = strip_optional(item);
        let (pattern, alias) = match named {
            [pattern @ .., keyword, alias] if keyword.is_keyword("as") => (pattern, Some(alias)),
            pattern => (pattern, None),
        };
        let (pattern, is_optional) = strip_optional(pattern);
        let (text, span) = read_pattern(pattern, join(item).1)?;
        let namespace = namespace_of(pattern)?;
        let last_part = text.rsplit('/').next().unwrap_or_default();
        let name = match alias {
            Some(alias) if alias.kind == Kind::Word => alias.text.as_str(),
            Some(alias) => return Err(alias.unexpected("an alias").help("use a plain word")),
            // Nothing can spell such a name, but a topic counts without being named.
            None if last_part.contains(['*', '?']) => &text,
            None if namespace.is_some() && last_part.contains('$') => &text,
            None => last_part,
        };
        let glob = Glob::new(&text);
        if let Some(other) = self.patterns.get(name).filter(|other| **other != glob) {
            let message = format!("`{name}` already stands for {other}");
            return Err(SpecError::new(span, message)
                .help(format!("give this one an alias: `{text} as {name}2`")));
        }
        if self.patterns.len() == MAX_NAMES {
            let message = format!("a scenario lists at most {MAX_NAMES} names of each kind");
            return Err(SpecError::new(span, message).help("use a glob, such as `/camera/*`"));
        }
        self.optional
            .extend((is_optional || is_alias_optional).then(|| glob.clone()));
        if !self.by_whole_name.contains_key(&glob.to_string()) {
            self.namespaced
                .extend(namespace.map(|it| (glob.clone(), it.to_owned())));
        }
        self.by_whole_name.insert(glob.to_string(), glob.clone());
        self.patterns.insert(name.to_owned(), glob);
        Ok(())
    }
}

/// The word is not reserved: alone, in a path or after `as`, it is a name.
fn strip_optional(tokens: &[Token]) -> (&[Token], bool) {
    match tokens {
        [.., before, last]
            if last.is_keyword("optional")
                && !before.touches(last)
                && (!before.is_keyword("as") || tokens.len() == 2) =>
        {
            (&tokens[..tokens.len() - 1], true)
        }
        _ => (tokens, false),
    }
}

/// The name of the `$` parameter in a pattern, if it has one.
fn namespace_of(pattern: &[Token]) -> Result<Option<&str>, SpecError> {
    let Some(sign) = pattern.iter().position(|it| it.is("$")) else {
        return Ok(None);
    };
    let has_fixed_start = !pattern[..sign].iter().any(|it| it.is("*") || it.is("?"));
    match &pattern[sign + 1..] {
        [name, rest @ ..]
            if has_fixed_start
                && name.kind == Kind::Word
                && rest.first().is_none_or(|it| it.is("/"))
                && !rest.iter().any(|it| it.is("$")) =>
        {
            Ok(Some(&name.text))
        }
        _ => Err(SpecError::new(join(pattern).1, "this name can't have a parameter there").help(
            "it may have one, which ends a part and comes before any `*`, as in `/$robot/cmd_vel`",
        )),
    }
}

fn read_pattern(tokens: &[Token], item: Span) -> Result<(String, Span), SpecError> {
    const FORM: &str = "list names as in `cmd_vel, /base/odom as odom, /talker_* as talker`";
    let is_part = |token: &Token| {
        matches!(token.kind, Kind::Word | Kind::Number)
            || ["/", "*", "?", "-", "$"]
                .iter()
                .any(|symbol| token.is(symbol))
    };
    let is_quoted = matches!(tokens, [only] if only.kind == Kind::Text);
    if let Some(token) = tokens.iter().find(|token| !is_quoted && !is_part(token)) {
        return Err(token.unexpected("a name").help(FORM));
    }
    if let Some(pair) = tokens.windows(2).find(|pair| !pair[0].touches(&pair[1])) {
        return Err(pair[1]
            .unexpected("`,`, `as NAME` or `optional`")
            .help(FORM));
    }
    let (text, span) = join(tokens);
    if text.is_empty() || text.ends_with('/') || text.contains("//") {
        return Err(SpecError::new(item, "this name has an empty part").help(FORM));
    }
    Ok((text, span))
}

impl Sources {
    pub fn read(entries: &[Entry<'_>], errors: &mut Vec<SpecError>) -> Self {
        let mut sources = Self::default();
        for entry in entries {
            let declared = match entry.label.to_ascii_lowercase().as_str() {
                "topic" | "topics" => &mut sources.topics,
                "node" | "nodes" => &mut sources.nodes,
                "service" | "services" => &mut sources.services,
                "param" | "params" => &mut sources.params,
                label => {
                    let message = format!("`Source:` has no entry `{}`", entry.label);
                    let otherwise = "it lists `topic:`, `node:`, `service:` and `param:`; is a heading missing above?";
                    let error = SpecError::new(entry.span, message);
                    errors.push(error.suggest(
                        label,
                        ["topic", "node", "service", "param"],
                        otherwise,
                    ));
                    continue;
                }
            };
            if !entry.is_empty() {
                let lines = entry.body.chunk_by(|_, next| !next.starts_line);
                let items = lines.flat_map(|line| line.split(|token| token.is(",")));
                let items = items.filter(|item| !item.is_empty());
                errors.extend(items.filter_map(|item| declared.declare(item).err()));
            }
        }
        sources
    }

    pub fn of(&self, subject: Subject) -> &Declared {
        match subject {
            Subject::Topic => &self.topics,
            Subject::Service => &self.services,
            Subject::Param => &self.params,
        }
    }

    pub fn lists(&self) -> [&Declared; 4] {
        [&self.nodes, &self.topics, &self.services, &self.params]
    }

    fn of_kind(&self, kind: NameKind) -> &Declared {
        self.lists()[kind as usize]
    }

    /// Each name that has a `$` parameter in it, with that parameter.
    pub fn namespaced(&self) -> Vec<(NameKind, &Glob, &str)> {
        let of_kind = |kind| {
            let all = self.of_kind(kind).namespaced.iter();
            all.map(move |(glob, parameter)| (kind, glob, parameter.as_str()))
        };
        NameKind::ALL.into_iter().flat_map(of_kind).collect()
    }

    pub fn has_namespace(&self, parameter: &str) -> bool {
        let mut all = self.lists().into_iter().flat_map(|it| &it.namespaced);
        all.any(|(_, own)| own == parameter)
    }

    pub fn is_optional(&self, need: &Need) -> bool {
        self.of_kind(need.kind).optional.contains(&need.name)
    }

    /// The entry that lists this very name.
    pub fn declared_as(&self, whole: &Name) -> Option<Need> {
        NameKind::ALL.into_iter().find_map(|kind| {
            let name = self
                .of_kind(kind)
                .by_whole_name
                .get(whole.as_str())?
                .clone();
            Some(Need { kind, name })
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.lists().iter().any(|list| list.get(name).is_some())
    }

    /// What the name is listed as, other than a node.
    pub fn subject_of(&self, name: &str) -> Option<Subject> {
        let subjects = [Subject::Topic, Subject::Service, Subject::Param];
        subjects
            .into_iter()
            .find(|&it| self.of(it).get(name).is_some())
    }

    /// What `node.publish`, `node.call` and their kin count on.
    pub fn implied(&self, subject: Subject) -> Vec<TopicSet> {
        let listed = &self.of(subject).patterns;
        if !listed.is_empty() {
            return listed.values().cloned().map(TopicSet::from).collect();
        }
        let except = match subject {
            // Every node uses these, so `node.publish` would otherwise never be quiet.
            Subject::Topic => Housekeeping::topics(Housekeeping::any_node_uses)
                .map(Name::new)
                .collect(),
            Subject::Service | Subject::Param => Vec::new(),
        };
        vec![TopicSet {
            matching: Glob::new("*"),
            except,
        }]
    }
}
