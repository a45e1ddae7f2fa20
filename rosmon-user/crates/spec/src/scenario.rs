//! A checked scenario: every name is resolved and every definition written out.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{EventKind, Glob, NameKind, TopicSet};
use serde::{Deserialize, Serialize};

use super::{Comparison, Outgoing, Protection, Span, Split, Term, Words};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub properties: Vec<Property>,
    pub examples: Vec<Example>,
    /// The names under `Const:`.
    pub constants: Vec<String>,
    pub gate: Vec<Protection>,
}

impl From<Vec<Property>> for Scenario {
    fn from(properties: Vec<Property>) -> Self {
        Self {
            properties,
            ..Self::default()
        }
    }
}

/// A short trace from the `Test:` section, with the verdicts that it must give.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub name: String,
    pub span: Span,
    /// As `rosmon replay` reads it.
    pub json_lines: String,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// An index into the scenario's properties.
    pub property: usize,
    /// `ok`, `violated`, `pending`, `blind` or `unchecked`.
    pub status: &'static str,
    pub violations: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: String,
    /// The formula as it was written, on one line.
    pub text: String,
    /// The same, with every grouping made explicit.
    pub parenthesised: String,
    pub span: Span,
    /// Unless one of `severity_cases` holds.
    pub severity: Severity,
    /// A violation has the first of these whose condition holds in its step.
    pub severity_cases: Vec<(Severity, Term)>,
    /// An event whose node, subject, target, caller, exe, script or peer matches one is no step.
    pub exceptions: Vec<Glob>,
    pub rule: Rule,
    /// At most one for each occasion.
    pub handlers: Vec<Handler>,
    /// Their names, without the `$`. It runs once for each combination of values.
    pub parameters: Vec<String>,
    /// What an ltl rule calls its parts. Of two for one formula, the later is the better.
    pub labels: Vec<Arc<Label>>,
    pub needs: Needs,
    /// It runs only as its instances, which `Property::instance` makes.
    pub splits: Vec<Split>,
    /// The premise that `grace:` has put before the rule.
    pub grace: Option<Arc<Comparison>>,
    /// Its time bounds that are a large number without a unit, as they were written.
    pub bare_bounds: Vec<String>,
}

/// A name from `Event:` or `Var:`, or a node event as it was written.
#[derive(Debug, PartialEq)]
pub struct Label {
    pub name: Arc<str>,
    pub formula: Formula,
}

impl Property {
    pub fn handler(&self, occasion: Occasion) -> Option<&Handler> {
        self.handlers
            .iter()
            .find(|handler| handler.occasion == occasion)
    }

    /// The left side of each `=>` that the rule demands outright.
    pub fn premises(&self) -> Vec<&Formula> {
        let (Rule::Always(formula) | Rule::Initially(formula)) = &self.rule else {
            return Vec::new();
        };
        let mut waiting = vec![match formula {
            Formula::Connect(_, _, rule) if self.grace.is_some() => rule,
            _ => formula,
        }];
        let mut premises = Vec::new();
        while let Some(part) = waiting.pop() {
            match part {
                Formula::Connect(Connective::Implies, premise, _) => premises.push(&**premise),
                Formula::Connect(Connective::And, left, right) => waiting.extend([&**right, left]),
                _ => {}
            }
        }
        premises
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Info,
    #[default]
    Warning,
    Critical,
}

/// How a property's steps are judged.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Rule {
    /// `[] f`: at every step.
    Always(Formula),
    /// One final verdict, on the first step.
    Initially(Formula),
    Words(Words),
}

/// Something that is true or false at a step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Formula {
    Constant(bool),
    Occurs(Arc<EventPattern>),
    Compare(Arc<Comparison>),
    Not(Box<Formula>),
    Connect(Connective, Box<Formula>, Box<Formula>),
    Past(PastOperator, Bounds, Box<Formula>),
    Since(Bounds, Box<Formula>, Box<Formula>),
    /// `f for 200ms`: `f` holds, and has at every step since one at least that long ago.
    Lasted(Duration, Box<Formula>),
    /// Never under a past operator or `Lasted`.
    Future(FutureOperator, Bounds, Box<Formula>),
    /// Never under a past operator or `Lasted`.
    Until(UntilOperator, Bounds, Box<Formula>, Box<Formula>),
}

/// How far in time an operator reaches. Both ends are inclusive, and the default is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Bounds {
    pub lower: Duration,
    pub upper: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum FutureOperator {
    Next,
    Eventually,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum UntilOperator {
    Until,
    WeakUntil,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Connective {
    And,
    Or,
    Xor,
    Implies,
    Iff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PastOperator {
    Previous,
    Once,
    SoFar,
}

/// A node event, such as `car.publish(cmd_vel)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EventPattern {
    pub kind: EventKind,
    /// `None` is any node.
    pub node: Option<Glob>,
    /// Or services, or parameters. Empty for the kinds that have no subject.
    pub topics: Vec<TopicSet>,
    /// It occurs only for the instance whose parameters have these values.
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Binding {
    /// Without the `$`.
    pub parameter: String,
    pub to: Bound,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Bound {
    Node,
    Topic,
    /// `goal.id == $id` is a message on that term's channel, with this binding.
    Value(Term),
}

/// The verdicts that a handler can be for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, PartialOrd, Ord)]
pub enum Occasion {
    #[default]
    Violation,
    Validation,
    Match,
    Fail,
    /// Entry to the fsm state with this index.
    State(usize),
    /// The property's last open episode has ended.
    Recovered,
    Blind,
}

impl Occasion {
    /// The others are about the property as a whole, and change nothing in it.
    pub fn is_verdict(self) -> bool {
        !matches!(self, Self::Recovered | Self::Blind)
    }
}

/// What a verdict sets off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handler {
    pub occasion: Occasion,
    /// One entry for each `exec`: a program and its arguments.
    pub commands: Vec<Vec<String>>,
    /// One entry for each `print`.
    pub lines: Vec<Vec<Piece>>,
    /// One entry for each `publish` and `call`.
    pub messages: Vec<Outgoing>,
    pub reset: bool,
    pub cuts: bool,
}

impl Handler {
    /// Those that it prints or sends.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let sent = self.messages.iter().flat_map(|it| it.content.values());
        let pieces = self.lines.iter().chain(sent).flatten();
        pieces.filter_map(Piece::term)
    }

    /// The first of its actions that reaches outside rosmon.
    pub fn outward_action(&self) -> Option<&'static str> {
        let exec = (!self.commands.is_empty()).then_some("exec");
        let message = self.messages.first().map(|it| it.target.action());
        exec.or(message).or(self.cuts.then_some("cut"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Arc<str>),
    /// With so many decimals, if the format says.
    Value(Term, Option<u8>),
}

impl Piece {
    pub fn term(&self) -> Option<&Term> {
        match self {
            Self::Text(_) => None,
            Self::Value(term, _) => Some(term),
        }
    }
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

/// A name from `Source:`. A glob needs one match.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Need {
    pub kind: NameKind,
    pub name: Glob,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// Those that must appear.
    pub required: Vec<Need>,
    /// Those that the rule uses, and that `Source:` calls `optional`.
    pub optional: Vec<Need>,
    /// Upper limits on a count or a rate. A window that is still filling has kept them so far.
    pub caps: Vec<Arc<Comparison>>,
}

impl EventPattern {
    pub(super) fn named_node(&self) -> Option<Need> {
        let (kind, name) = (NameKind::Node, self.node.clone()?);
        Some(Need { kind, name })
    }

    pub fn subjects(&self) -> impl Iterator<Item = Need> {
        let kind = self.kind.subject().map(NameKind::from);
        self.topics.iter().filter_map(move |set| {
            let (kind, name) = (kind?, set.matching.clone());
            Some(Need { kind, name })
        })
    }
}
