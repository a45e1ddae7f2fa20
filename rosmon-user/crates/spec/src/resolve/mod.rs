//! Expressions to formulas and terms: names get their meaning, and conditions
//! are told from values.

mod channel;
mod constant;
mod event_key;
mod formula;
mod function;
mod geometry;
mod history;
mod parameter;
mod path;
mod pattern;
mod scope;
mod sort;
mod split;
mod value;
mod variable;

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::PI;
use std::rc::Rc;
use std::sync::Arc;

pub use formula::parts;
pub use function::{FUNCTIONS, TESTS};
use scope::Scopes;

use super::lexer::{Token, excerpt};
use super::parser::{self, Names};
use super::sources::{Declared, Sources};
use super::syntax::{Expr, Shape, Word};
use super::{Comparison, Formula, Label, Scalar, Span, SpecError, Term};

/// Both count operators and operands with every name written out, since a few
/// definitions that each use the last one twice make a huge formula.
const MAX_ENTRY_PARTS: usize = 1000;
const MAX_FILE_PARTS: usize = 200_000;

#[derive(Clone)]
pub enum Meaning {
    Condition(Formula),
    Value(Term),
}

struct Definition {
    /// `None` if it has a mistake, which its uses do not repeat.
    meaning: Option<Meaning>,
    parts: usize,
    /// Its place among the definitions.
    order: usize,
    named_parts: Vec<Arc<Label>>,
    bare_bounds: BTreeSet<String>,
}

/// Its methods return `None` once they have put the reason in `errors`.
pub struct Resolver<'a> {
    pub errors: &'a mut Vec<SpecError>,
    text: &'a str,
    sources: Sources,
    /// Every name that the file defines, further down too.
    labels: BTreeSet<&'a str>,
    definitions: BTreeMap<String, Definition>,
    /// The constants that are lists. As definitions, they have no meaning.
    lists: BTreeMap<String, Rc<[Expr]>>,
    scopes: Scopes,
    /// Of the present entry.
    bare_bounds: BTreeSet<String>,
    /// Of the present entry, at most one for each of its parts.
    named_parts: Vec<Arc<Label>>,
    entry_parts: usize,
    file_parts: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(
        text: &'a str,
        sources: Sources,
        labels: BTreeSet<&'a str>,
        errors: &'a mut Vec<SpecError>,
    ) -> Self {
        Self {
            errors,
            text,
            sources,
            labels,
            definitions: BTreeMap::new(),
            lists: BTreeMap::new(),
            bare_bounds: BTreeSet::new(),
            scopes: Scopes::default(),
            named_parts: Vec::new(),
            entry_parts: 0,
            file_parts: 0,
        }
    }

    pub fn fail<T>(&mut self, error: SpecError) -> Option<T> {
        self.errors.push(error);
        None
    }

    /// Begins a new entry.
    pub fn parse(&mut self, tokens: &[Token], after: Span) -> Option<Expr> {
        self.begin_entry(tokens);
        parser::expression(tokens, after, self).map_or_else(|error| self.fail(error), Some)
    }

    /// The same for a plain pattern, which gives the formula that it stands for.
    pub fn parse_pattern(&mut self, tokens: &[Token], after: Span) -> Option<Expr> {
        self.begin_entry(tokens);
        parser::pattern(tokens, after, self).map_or_else(|error| self.fail(error), Some)
    }

    fn begin_entry(&mut self, tokens: &[Token]) {
        self.entry_parts = 0;
        self.named_parts.clear();
        self.bare_bounds = parser::bare_bounds(tokens).collect();
    }

    /// Those of the entry parsed last.
    pub fn take_bare_bounds(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.bare_bounds)
    }

    /// Names the meaning of the entry parsed last.
    pub fn define(&mut self, name: &str, span: Span, meaning: Option<Meaning>) {
        let problem = if self.definitions.contains_key(name) {
            "is defined twice"
        } else if parser::RESERVED.contains(&name.to_ascii_lowercase().as_str()) {
            "is a word of the language"
        } else {
            let (parts, order) = (self.entry_parts, self.definitions.len());
            if let Some(Meaning::Condition(formula)) = &meaning {
                self.label(name, formula);
            }
            let definition = Definition {
                meaning,
                parts,
                order,
                named_parts: self.take_labels(),
                bare_bounds: self.take_bare_bounds(),
            };
            self.definitions.insert(name.to_owned(), definition);
            return;
        };
        let error = SpecError::new(span, format!("`{name}` {problem}"));
        self.errors.push(error.help("give this one another name"));
    }

    fn label(&mut self, name: &str, formula: &Formula) {
        self.named_parts.pop_if(|inner| inner.formula == *formula);
        let (name, formula) = (name.into(), formula.clone());
        self.named_parts.push(Arc::new(Label { name, formula }));
    }

    /// Those of the entry parsed last.
    pub fn take_labels(&mut self) -> Vec<Arc<Label>> {
        std::mem::take(&mut self.named_parts)
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn defines(&self, name: &str) -> bool {
        self.labels.contains(name)
    }

    pub fn file_parts(&self) -> usize {
        self.file_parts
    }

    /// Counts parts that belong to no one expression against the file's limit.
    pub fn spend_on_file(&mut self, parts: usize, span: Span) -> Option<()> {
        if self.file_parts > MAX_FILE_PARTS {
            return None;
        }
        self.file_parts += parts;
        self.within(self.file_parts, MAX_FILE_PARTS, "a scenario", span)
    }

    fn within(&mut self, parts: usize, limit: usize, what: &str, span: Span) -> Option<()> {
        if parts <= limit {
            return Some(());
        }
        let message = format!("{what} has at most {limit} parts, with its names written out");
        self.fail(SpecError::new(span, message).help("split it into smaller ones"))
    }

    fn spend(&mut self, parts: usize, span: Span) -> Option<()> {
        if self.entry_parts > MAX_ENTRY_PARTS {
            return None;
        }
        self.entry_parts += parts;
        self.within(self.entry_parts, MAX_ENTRY_PARTS, "an expression", span)?;
        self.spend_on_file(parts, span)
    }

    pub fn meaning(&mut self, expr: &Expr) -> Option<Meaning> {
        self.spend(1, expr.span)?;
        let known = self.named_parts.len();
        let meaning = self.meaning_of_shape(expr)?;
        if let Meaning::Condition(formula @ Formula::Occurs(_)) = &meaning
            && self.named_parts.len() == known
        {
            self.label(&excerpt(expr.span, self.text), formula);
        }
        Some(meaning)
    }

    fn meaning_of_shape(&mut self, expr: &Expr) -> Option<Meaning> {
        match &expr.shape {
            Shape::Literal(value) => Some(Meaning::Value(value.clone().into())),
            Shape::Reference(reference) => self.reference(reference, expr.span),
            Shape::Call(name, arguments) => self.call(name, arguments, expr),
            Shape::Member(whole, names) => {
                let whole = self.term(whole)?;
                let mut names = names.iter();
                let part = names.try_fold(whole, |it, name| self.member(&it, name, expr.span));
                part.map(Meaning::Value)
            }
            Shape::Uptime(length) => {
                let has_passed = Comparison::has_run_for(*length).into();
                Some(Meaning::Condition(Formula::Compare(has_passed)))
            }
            Shape::Over(_) | Shape::Generator(_) => self.fail(
                SpecError::new(expr.span, "this must be all that a function is given").help(
                    "write it as in `max(v over 2s)` or `min(r for r in scan.ranges if finite(r))`",
                ),
            ),
            Shape::Prefix(operator, operand) => self.prefix(*operator, operand),
            Shape::Infix(operator, left, right) => self.infix(expr, *operator, left, right),
            Shape::Lasted(held, span) => self.lasted(held, *span).map(Meaning::Condition),
            Shape::Quantified(quantified) => {
                let flag = self.quantified(quantified)?;
                Some(Meaning::Condition(self.holds(flag, expr.span)))
            }
            Shape::List(_) => self.fail(
                SpecError::new(expr.span, "a list is not a value").help("write `x in [1, 2]`"),
            ),
        }
    }

    /// Reads every item before giving up, so that each reports its mistakes.
    fn each<I, T>(
        &mut self,
        items: &[I],
        mut read: impl FnMut(&mut Self, &I) -> Option<T>,
    ) -> Option<Vec<T>> {
        let results: Vec<_> = items.iter().map(|item| read(self, item)).collect();
        results.into_iter().collect()
    }

    fn definition(&mut self, name: &Word) -> Option<Meaning> {
        let Word { text, span } = name;
        if self.lists.contains_key(text) {
            let error = SpecError::new(*span, format!("`{text}` is a list, not a value"));
            return self.fail(error.help(format!("write `x in {text}` or `inside(x, y, {text})`")));
        }
        if let Some(parts) = self.definitions.get(text).map(|found| found.parts) {
            self.definitions.get(text)?.meaning.as_ref()?;
            self.spend(parts.saturating_sub(1), *span)?;
            let found = self.definitions.get(text)?;
            self.named_parts.extend_from_slice(&found.named_parts);
            self.bare_bounds.extend(found.bare_bounds.iter().cloned());
            return found.meaning.clone();
        }
        if let Some(value) = self.param_value(text) {
            return Some(Meaning::Value(value));
        }
        match text.to_ascii_lowercase().as_str() {
            _ if self.is_taken(text) => {}
            "pi" => return Some(Meaning::Value(Scalar::Float(PI).into())),
            "uptime" => return Some(Meaning::Value(Term::uptime())),
            _ => {}
        }
        let error = |problem: &str| SpecError::new(*span, format!("`{text}` {problem}"));
        let error = if self.labels.contains(text.as_str()) {
            error("is used before it is defined")
                .help("a definition may use variables, and the events above it")
        } else if self.sources.topics.get(text).is_some() {
            error("is a topic").help(format!("write `{text}.send`, or name one of its fields"))
        } else if self.sources.services.get(text).is_some() {
            error("is a service").help(format!("write `{text}.call`, or `{text}.request.FIELD`"))
        } else if self.sources.nodes.get(text).is_some() {
            error("is a node").help(format!("name one of its events, as in `{text}.publish`"))
        } else {
            let otherwise = &match path::looks_constant(text) {
                true => format!("define it under `Var:`; a message's constant is `TOPIC.{text}`"),
                false => "define it under `Var:` or `Event:`; a string needs quotes".to_owned(),
            };
            error("is not defined").suggest(text, self.labels.iter().copied(), otherwise)
        };
        self.fail(error)
    }

    fn undeclared(&self, name: &Word) -> SpecError {
        let Word { text, span } = name;
        if self.labels.contains(text.as_str()) {
            return SpecError::new(*span, format!("`{text}` is not a node or a topic"))
                .help("name one that is listed under `Source:`");
        }
        let names = self.sources.lists().into_iter().flat_map(Declared::names);
        let otherwise = format!(
            "list it there after `topic:`, `node:`, `service:` or `param:`; a glob needs an alias: `/{text}_* as {text}`"
        );
        SpecError::new(*span, format!("`{text}` is not declared in `Source:`"))
            .suggest(text, names, &otherwise)
    }
}

impl Names for Resolver<'_> {
    fn is_variable(&self, name: &str) -> bool {
        let meaning = self.definitions.get(name).map(|found| &found.meaning);
        matches!(meaning, Some(None | Some(Meaning::Value(_))))
            || self.sources.params.get(name).is_some()
    }

    fn is_taken(&self, name: &str) -> bool {
        self.labels.contains(name) || self.sources.has(name)
    }

    fn constant(&self, name: &str) -> Option<&Scalar> {
        match self.definitions.get(name)?.meaning.as_ref()? {
            Meaning::Value(Term::Constant(value)) => Some(value),
            _ => None,
        }
    }
}
