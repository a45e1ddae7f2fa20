//! Fields, and the entries under `Var:`.

use std::sync::Arc;

use super::{Meaning, Resolver};
use crate::event::{EventKind, FieldPath, PathStep};
use crate::spec::outline::Entry;
use crate::spec::syntax::{Declaration, Expr, Prefix, Reference, Shape, Step};
use crate::spec::{self, Arithmetic, Scalar, Span, SpecError, Term, Variable, parser};

impl Resolver<'_> {
    /// An entry under `Var:`.
    pub fn variable(&mut self, entry: &Entry<'_>) -> Option<Meaning> {
        self.entry_parts = 0;
        let Declaration {
            value,
            default,
            expires,
        } = parser::declaration(entry.body, entry.span, self)
            .map_or_else(|error| self.fail(error), Some)?;
        if expires.is_some() {
            return self.fail(SpecError::unsupported(entry.span, "`expires` is").help("remove it"));
        }
        let default = default.and_then(|expr| self.default_value(expr));
        match &value.shape {
            // Here a path is a field even if it ends in `send` or `register`.
            Shape::Reference(reference) if !reference.path.is_empty() => {
                let term = Term::Field(Arc::new(self.field(reference, value.span)?));
                let variable = Variable {
                    name: entry.label.clone(),
                    term,
                    default,
                    expires: None,
                };
                Some(Meaning::Value(Term::Variable(Arc::new(variable))))
            }
            _ if default.is_some() => self.fail(
                SpecError::new(value.span, "only a field takes a default")
                    .help("give the field a variable of its own, with the default"),
            ),
            _ => self.meaning(&value),
        }
    }

    fn default_value(&mut self, expr: Expr) -> Option<Scalar> {
        let literal = match expr.shape {
            Shape::Literal(value) => Some(value),
            Shape::Prefix(Prefix::Sign(Arithmetic::Subtract), operand) => match operand.shape {
                Shape::Literal(Scalar::Int(value)) => Some(Scalar::Int(-value)),
                Shape::Literal(Scalar::Float(value)) => Some(Scalar::Float(-value)),
                _ => None,
            },
            _ => None,
        };
        literal.or_else(|| {
            let error = SpecError::new(expr.span, "a default is a plain value");
            self.fail(error.help("write a number, a string in quotes, `true` or `false`"))
        })
    }

    /// A topic's field, named as it was written.
    pub fn field(&mut self, reference: &Reference, span: Span) -> Option<spec::Field> {
        let head = &reference.head.text;
        let steps = reference.path.iter().map(|step| match step {
            Step::Field(name) => Some(PathStep::Field(name.clone())),
            Step::Select(Expr {
                shape: Shape::Literal(Scalar::Int(index)),
                ..
            }) => u32::try_from(*index).ok().map(PathStep::Index),
            Step::Select(index) => self.fail(
                SpecError::unsupported(index.span, "such an index is").help("write a whole number"),
            ),
        });
        let path = FieldPath(steps.collect::<Option<_>>()?);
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
                let step = |step: &PathStep| match step {
                    PathStep::Field(name) => spec::Step::Name(name.clone()),
                    PathStep::Index(index) => {
                        spec::Step::Index(Scalar::Int((*index).into()).into())
                    }
                };
                return Some(spec::Field {
                    text: format!("{head}.{path}"),
                    root: spec::Root::Topic(topic.clone()),
                    steps: path.0.iter().map(step).collect(),
                });
            }
            None if self.sources.nodes.get(head).is_some() => no_event(),
            None => self.undeclared(&reference.head),
        };
        self.fail(error)
    }
}
