//! Expressions to formulas and terms: names get their meaning, and conditions
//! are told from values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::lexer::Token;
use super::sources::{Sources, exactly};
use super::syntax::{Expr, Infix, Prefix, Reference, Shape, Word};
use super::{
    Comparison, Connective, EventPattern, Formula, Relation, Scalar, Span, SpecError, Term,
    Variable, parser,
};
use crate::event::{EventKind, FieldPath, PathStep};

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
}

/// Its methods return `None` once they have put the reason in `errors`.
pub struct Resolver<'a> {
    pub errors: &'a mut Vec<SpecError>,
    text: &'a str,
    sources: Sources,
    /// Every name that the file defines, further down too.
    labels: BTreeSet<&'a str>,
    definitions: BTreeMap<String, Definition>,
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
        self.entry_parts = 0;
        let is_variable = |name: &str| {
            let meaning = self.definitions.get(name).map(|found| &found.meaning);
            matches!(meaning, Some(None | Some(Meaning::Value(_))))
        };
        parser::expression(tokens, after, &is_variable).map_or_else(|error| self.fail(error), Some)
    }

    /// Names the meaning of the entry parsed last.
    pub fn define(&mut self, name: &str, span: Span, meaning: Option<Meaning>) {
        let problem = if self.definitions.contains_key(name) {
            "is defined twice"
        } else if parser::RESERVED.contains(&name.to_ascii_lowercase().as_str()) {
            "is a word of the language"
        } else {
            let parts = self.entry_parts;
            let definition = Definition { meaning, parts };
            self.definitions.insert(name.to_owned(), definition);
            return;
        };
        let error = SpecError::new(span, format!("`{name}` {problem}"));
        self.errors.push(error.help("give this one another name"));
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

    pub fn condition(&mut self, expr: &Expr) -> Option<Formula> {
        let meaning = self.meaning(expr)?;
        self.require_condition(meaning, expr.span)
    }

    fn require_condition(&mut self, meaning: Meaning, span: Span) -> Option<Formula> {
        match meaning {
            Meaning::Condition(formula) => Some(formula),
            Meaning::Value(Term::Constant(value)) if let Scalar::Bool(value) = *value => {
                Some(Formula::Constant(value))
            }
            Meaning::Value(flag @ Term::Variable(_)) => {
                Some(self.comparison(Relation::Equal, flag, constant(Scalar::Bool(true)), span))
            }
            Meaning::Value(_) => self.fail(
                SpecError::new(span, "expected a condition, found a value")
                    .help("compare it with something, as in `speed > 16`"),
            ),
        }
    }

    fn number(&mut self, expr: &Expr) -> Option<Arc<Term>> {
        match self.meaning(expr)? {
            Meaning::Value(term) if !matches!(sort(&term), Some(Sort::Text | Sort::Bool)) => {
                Some(Arc::new(term))
            }
            _ => self.fail(
                SpecError::new(expr.span, "arithmetic needs a number here")
                    .help("conditions are joined by `and` and `or`; strings are only compared"),
            ),
        }
    }

    pub fn meaning(&mut self, expr: &Expr) -> Option<Meaning> {
        self.spend(1, expr.span)?;
        match &expr.shape {
            Shape::Literal(value) => Some(Meaning::Value(constant(value.clone()))),
            Shape::Reference(reference) => self.reference(reference, expr.span),
            Shape::Prefix(operator, operand) => self.prefix(*operator, operand, expr.span),
            Shape::Infix(operator, left, right) => self.infix(*operator, left, right),
        }
    }

    fn prefix(&mut self, operator: Prefix, operand: &Expr, span: Span) -> Option<Meaning> {
        let formula = match operator {
            Prefix::Not => Formula::Not(self.condition(operand)?.into()),
            Prefix::Past(operator) => Formula::Past(
                operator,
                Default::default(),
                self.condition(operand)?.into(),
            ),
            Prefix::Sign(sign) => {
                let zero = Arc::new(constant(Scalar::Int(0)));
                let signed = Term::Calculate(sign, zero, self.number(operand)?);
                return Some(Meaning::Value(signed));
            }
            Prefix::Always => {
                self.condition(operand);
                let error = SpecError::unsupported(span, "`[]` inside a formula is");
                return self.fail(error.help(
                    "`[]` reaches as far right as it can: put one first, with parentheses \
                     around what it covers, or write a property for each",
                ));
            }
        };
        Some(Meaning::Condition(formula))
    }

    /// Resolves both operands before giving up, so that each reports its mistakes.
    fn infix(&mut self, operator: Infix, left: &Expr, right: &Expr) -> Option<Meaning> {
        let formula = match operator {
            Infix::Calculate(operator) => {
                let (left, right) = self.number(left).zip(self.number(right))?;
                return Some(Meaning::Value(Term::Calculate(operator, left, right)));
            }
            Infix::Compare(relation) => self.compare(relation, left, right)?,
            Infix::Connect(connective) => {
                let (left, right) = self.condition(left).zip(self.condition(right))?;
                Formula::Connect(connective, left.into(), right.into())
            }
            Infix::Since => {
                let (held, start) = self.condition(left).zip(self.condition(right))?;
                Formula::Since(Default::default(), held.into(), start.into())
            }
        };
        Some(Meaning::Condition(formula))
    }

    fn compare(&mut self, relation: Relation, left: &Expr, right: &Expr) -> Option<Formula> {
        let span = left.span.to(right.span);
        let (first, second) = match self.meaning(left).zip(self.meaning(right))? {
            (Meaning::Value(left), Meaning::Value(right)) => {
                if sort(&left).zip(sort(&right)).is_some_and(|(a, b)| a != b) {
                    let error = SpecError::new(span, "these are values of different types");
                    return self.fail(error.help("a number is written without quotes"));
                }
                return Some(self.comparison(relation, left, right, span));
            }
            meanings => meanings,
        };
        let connective = match relation {
            Relation::Equal => Connective::Iff,
            Relation::NotEqual => Connective::Xor,
            _ => {
                let error = SpecError::new(span, "a condition is neither larger nor smaller");
                return self.fail(error.help("compare a variable, as in `speed > 16`"));
            }
        };
        let first = self.require_condition(first, left.span)?;
        let second = self.require_condition(second, right.span)?;
        Some(Formula::Connect(connective, first.into(), second.into()))
    }

    fn comparison(&self, relation: Relation, left: Term, right: Term, span: Span) -> Formula {
        Formula::Compare(Arc::new(Comparison {
            text: span.excerpt(self.text),
            relation,
            left,
            right,
        }))
    }

    fn reference(&mut self, reference: &Reference, span: Span) -> Option<Meaning> {
        let head = &reference.head;
        match reference.path.as_slice() {
            [] => self.definition(head),
            [PathStep::Field(word)] if let Some(kind) = event_kind(word) => {
                let pattern = self.event(kind, reference, span)?;
                Some(Meaning::Condition(Formula::Occurs(Arc::new(pattern))))
            }
            _ => {
                let variable = self.field(reference, span)?;
                Some(Meaning::Value(Term::Variable(Arc::new(variable))))
            }
        }
    }

    fn definition(&mut self, name: &Word) -> Option<Meaning> {
        let Word { text, span } = name;
        if let Some(parts) = self.definitions.get(text).map(|found| found.parts) {
            self.definitions.get(text)?.meaning.as_ref()?;
            self.spend(parts.saturating_sub(1), *span)?;
            return self.definitions.get(text)?.meaning.clone();
        }
        let error = |problem: &str| SpecError::new(*span, format!("`{text}` {problem}"));
        let error = if self.labels.contains(text.as_str()) {
            error("is used before it is defined")
                .help("a definition may use variables, and the events above it")
        } else if self.sources.topics.get(text).is_some() {
            error("is a topic").help(format!("write `{text}.send`, or name one of its fields"))
        } else if self.sources.nodes.get(text).is_some() {
            error("is a node").help(format!("name one of its events, as in `{text}.publish`"))
        } else if text == "now" {
            SpecError::unsupported(*span, "`now` is").help("compare fields with each other")
        } else {
            let otherwise = "define it under `Var:` or `Event:`; a string needs quotes";
            error("is not defined").suggest(text, self.labels.iter().copied(), otherwise)
        };
        self.fail(error)
    }

    fn undeclared(&self, name: &Word) -> SpecError {
        let Word { text, span } = name;
        if self.labels.contains(text.as_str()) {
            return SpecError::new(*span, format!("`{text}` is not a node or a topic"))
                .help("give the whole path from the topic, as in `scan.ranges[0]`");
        }
        let names = self
            .sources
            .nodes
            .names()
            .chain(self.sources.topics.names());
        let otherwise = format!(
            "list it there after `topic:` or `node:`; a glob needs an alias: `/{text}_* as {text}`"
        );
        SpecError::new(*span, format!("`{text}` is not declared in `Source:`"))
            .suggest(text, names, &otherwise)
    }

    /// A topic's field, named as it was written.
    pub fn field(&mut self, reference: &Reference, span: Span) -> Option<Variable> {
        let head = &reference.head.text;
        let path = FieldPath(reference.path.clone());
        let no_event = || {
            let kinds = EventKind::ALL.map(EventKind::as_str);
            let typed = path.to_string();
            SpecError::new(span, format!("`{head}` has no event `{typed}`")).suggest(
                &typed,
                kinds,
                &format!(
                    "the events are {}; only a topic has fields",
                    kinds.join(", ")
                ),
            )
        };
        let error = match self.sources.topics.get(head) {
            Some(_) if reference.argument.is_some() => no_event(),
            Some(_) if matches!(path.0.first(), Some(PathStep::Index(_))) => {
                SpecError::new(span, format!("`{head}` is a topic, not an array"))
                    .help(format!("name the field first, as in `{head}.data[0]`"))
            }
            Some(topic) => {
                return Some(Variable {
                    name: format!("{head}.{path}"),
                    topic: topic.clone(),
                    path,
                    default: None,
                });
            }
            None if self.sources.nodes.get(head).is_some() => no_event(),
            None => self.undeclared(&reference.head),
        };
        self.fail(error)
    }

    fn event(&mut self, kind: EventKind, event: &Reference, span: Span) -> Option<EventPattern> {
        let head = &event.head.text;
        let node = self.sources.nodes.get(head).cloned();
        let error = |message: String, help: &str| Err(SpecError::new(span, message).help(help));
        let topics = match (&node, self.sources.topics.get(head), &event.argument) {
            (None, None, _) => Err(self.undeclared(&event.head)),
            (Some(_), _, None) if !kind.has_topic() => Ok(Vec::new()),
            _ if !kind.has_topic() => error(
                format!("`{}` involves no topic", kind.as_str()),
                &format!("write `NODE.{}`", kind.as_str()),
            ),
            (Some(_), _, Some(topic)) => match self.sources.topics.get(&topic.text) {
                Some(topic) => Ok(vec![exactly(topic)]),
                None => Err(self.undeclared(topic)),
            },
            (Some(_), None, None) => Ok(self.sources.implied_topics()),
            (None, Some(topic), None) => Ok(vec![exactly(topic)]),
            (None, Some(_), Some(_)) => error(
                format!("`{head}` is itself a topic"),
                &format!("write `NODE.{}({head})`", kind.as_str()),
            ),
            (Some(_), Some(_), None) => error(
                format!("`{head}` is both a node and a topic"),
                "give one of them an alias with `as`",
            ),
        };
        let topics = topics.map_or_else(|error| self.fail(error), Some)?;
        self.spend_on_file(topics.len(), span)?;
        Some(EventPattern {
            kind,
            node,
            topics,
            bindings: Vec::new(),
        })
    }
}

fn event_kind(word: &str) -> Option<EventKind> {
    let mut kinds = EventKind::ALL.into_iter();
    kinds.find(|kind| kind.as_str().eq_ignore_ascii_case(word))
}

fn constant(value: Scalar) -> Term {
    Term::Constant(Arc::new(value))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Bool,
    Number,
    Text,
}

/// `None` for a field, whose type only its messages tell.
fn sort(term: &Term) -> Option<Sort> {
    match term {
        Term::Variable(_) => None,
        Term::Calculate(..) => Some(Sort::Number),
        Term::Constant(value) => Some(match **value {
            Scalar::Bool(_) => Sort::Bool,
            Scalar::Text(_) => Sort::Text,
            _ => Sort::Number,
        }),
    }
}
