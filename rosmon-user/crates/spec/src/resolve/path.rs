//! Names and the paths that follow them: fields, indices and filters.

use std::sync::Arc;

use rosmon_event::EventKind;

use super::scope::Local;
use super::{Meaning, Resolver};
use crate::error::nearest;
use crate::parser::Names;
use crate::syntax::{self, Expr, Reference, Word};
use crate::{
    Field, Formula, History, Measure, Root, Scalar, Span, SpecError, Step, Term, TransformPart,
    Variable,
};

impl Resolver<'_> {
    pub(super) fn reference(&mut self, reference: &Reference, span: Span) -> Option<Meaning> {
        let Reference { head, path, .. } = reference;
        let name = head.text.as_str();
        let is_now = name.eq_ignore_ascii_case("now") && !self.is_taken(name);
        let base = if let Some(local) = self.scopes.local(name) {
            match local {
                Local::Element(element) => field(Root::Element(element), Vec::new(), name),
                Local::Index(element) => Term::Position(element),
            }
        } else if is_now {
            Term::Now
        } else if head.parameter().is_none()
            && let Some(element) = self.scopes.filtered(self.is_taken(name))
        {
            field(Root::Element(element), vec![Step::Name(name.into())], name)
        } else if name.eq_ignore_ascii_case("event") && !self.is_taken(name) && !path.is_empty() {
            return self.event_key(reference, span).map(Meaning::Value);
        } else if let Some(kind) = self.event_kind(reference).filter(|_| !self.is_own(head)) {
            let pattern = self.event(kind, reference, span)?;
            return Some(Meaning::Condition(Formula::Occurs(pattern.into())));
        } else if !path.is_empty() {
            return self.field(reference, span).map(Meaning::Value);
        } else if let Some(parameter) = head.parameter() {
            Term::Parameter(parameter.into())
        } else {
            return self.definition(head);
        };
        self.follow(base, reference, 0, span).map(Meaning::Value)
    }

    /// Whether only `Var:` or `Event:` has this name. With a path, `Source:` comes first.
    fn is_own(&self, name: &Word) -> bool {
        self.labels.contains(name.text.as_str()) && !self.sources.has(&name.text)
    }

    pub(super) fn is_undefined(&self, name: &Word) -> bool {
        let text = name.text.as_str();
        !self.labels.contains(text)
            && self.scopes.local(text).is_none()
            && !self.scopes.is_in_filter()
    }

    /// A path from a name in `Source:` or a variable, even if it ends in `send` or `register`.
    pub(super) fn field(&mut self, reference: &Reference, span: Span) -> Option<Term> {
        let Reference { head, path, .. } = reference;
        let name = &head.text;
        let is_indexed = matches!(path.first(), Some(syntax::Step::Select(_)));
        if self.is_own(head) || is_indexed && self.is_variable(name) {
            let meaning = self.definition(head)?;
            let base = self.require_term(meaning, head.span)?;
            self.spend(path.len(), span)?;
            return self.follow(base, reference, 0, span);
        }
        match self.start_of(reference, span) {
            Ok((message, taken)) => self.follow(message, reference, taken, span),
            Err(error) => self.fail(error),
        }
    }

    /// Continues from `base`, which is what the reference means up to the first `taken` steps of its path.
    fn follow(
        &mut self,
        base: Term,
        reference: &Reference,
        taken: usize,
        span: Span,
    ) -> Option<Term> {
        if reference.argument.is_some() {
            return self.fail(no_event(reference, span));
        }
        if reference.path.is_empty() {
            return Some(base);
        }
        let further = self.each(&reference.path[taken..], Self::step)?;
        self.extend(&base, further, &reference.to_string(), span)
    }

    /// The field of this name in a message.
    pub(super) fn member(&mut self, whole: &Term, name: &str, span: Span) -> Option<Term> {
        self.spend(1, span)?;
        let text = format!("{}.{name}", name_of(whole));
        self.extend(whole, vec![Step::Name(name.to_owned())], &text, span)
    }

    /// What further steps lead to from `base`. `name` is how that is written.
    fn extend(&mut self, base: &Term, further: Vec<Step>, name: &str, span: Span) -> Option<Term> {
        let (start, expires) = match base {
            Term::Variable(variable) if variable.default.is_none() => {
                (variable.term.unnamed(), variable.expires)
            }
            _ => (base, None),
        };
        let term = match start {
            Term::Field(start) => {
                let steps = self.copy_steps(&start.steps, further, span)?;
                if matches!(start.root, Root::Transform(_)) && !TransformPart::is_reachable(&steps)
                {
                    let error = SpecError::new(span, format!("`{name}` is no part of a transform"));
                    return self.fail(error.help(
                        "it has `translation` with x, y and z, `rotation` with x, y, z and w, and `age`",
                    ));
                }
                field(start.root.clone(), steps, name)
            }
            // A part of an earlier message is that part as it was then.
            Term::History(history)
                if let Measure::Previous(whole) | Measure::Held(whole, _) = &history.measure =>
            {
                let inner = name_of(whole) + name.strip_prefix(&name_of(base)).unwrap_or_default();
                let part = self.extend(whole, further, &inner, span)?;
                self.require_sampled(&part, span)?;
                let measure = match &history.measure {
                    Measure::Held(_, trigger) => Measure::Held(part, trigger.clone()),
                    _ => Measure::Previous(part),
                };
                let text = name.to_owned();
                Term::History(Arc::new(History { text, measure }))
            }
            _ => {
                let message = format!("`{}` has no fields or elements", name_of(base));
                return self.fail(SpecError::new(span, message).help(
                    "a path continues from a topic, an element, or a variable that is a field \
                     without a default",
                ));
            }
        };
        if expires.is_none() {
            return Some(term);
        }
        self.require_sampled(&term, span)?;
        Some(Term::Variable(Arc::new(Variable {
            name: name.to_owned(),
            term,
            default: None,
            expires,
        })))
    }

    /// Each use of a long path copies it, so the copies count against the file's limit.
    fn copy_steps(&mut self, start: &[Step], further: Vec<Step>, span: Span) -> Option<Vec<Step>> {
        const BYTES_PER_PART: usize = 64;
        let parts = start.iter().map(|step| match step {
            Step::Name(name) => 1 + name.len() / BYTES_PER_PART,
            _ => 1,
        });
        self.spend_on_file(parts.sum(), span)?;
        Some(start.iter().cloned().chain(further).collect())
    }

    fn step(&mut self, step: &syntax::Step) -> Option<Step> {
        let selector = match step {
            syntax::Step::Field(name) => return Some(Step::Name(name.clone())),
            syntax::Step::Select(selector) if selector.is_condition() => {
                return self.filter(selector);
            }
            syntax::Step::Select(selector) => selector,
        };
        let index = match selector.constant() {
            Some(Scalar::Int(index)) if u32::try_from(index).is_ok() => Scalar::Int(index).into(),
            Some(_) => {
                let error = SpecError::new(selector.span, "an index is a whole number from 0");
                return self.fail(error.help(
                    "the last element is `a[len(a) - 1]`; one is found by name with \
                     `a[name == \"x\"]` or `a[index(names, \"x\")]`",
                ));
            }
            None => self.number(selector)?,
        };
        Some(Step::Index(index))
    }

    pub(super) fn array(&mut self, expr: &Expr) -> Option<Arc<Field>> {
        let help = match &self.meaning(expr)? {
            Meaning::Value(term)
                if let Some(field) = term.as_field()
                    && !matches!(field.root, Root::Transform(_)) =>
            {
                return Some(field.clone());
            }
            Meaning::Value(Term::Variable(variable)) if !variable.is_plain() => {
                "put `default` or `expires` on the result, as in `min(scan.ranges) expires 1s`"
            }
            _ => "name a field, as in `scan.ranges`; a list is written `x in [1, 2]`",
        };
        self.fail(SpecError::new(expr.span, "an array is needed here").help(help))
    }

    /// `FULL` in `battery.status == FULL`: a constant of the message that has the field.
    pub(super) fn constant_beside(&mut self, known: &Term, name: &Word) -> Option<Term> {
        let text = name.text.as_str();
        let is_slip = || nearest(text, self.labels.iter().copied()).is_some_and(looks_constant);
        if !looks_constant(text) || self.sources.has(text) || is_slip() {
            return None;
        }
        let beside = match known {
            Term::Variable(variable) => variable.term.as_field(),
            _ => known.as_field(),
        }?;
        if matches!(&beside.root, Root::Message(channel) if channel.kind == EventKind::SetParam)
            || matches!(beside.root, Root::Transform(_))
        {
            return None;
        }
        let last_name = beside
            .steps
            .iter()
            .rposition(|step| matches!(step, Step::Name(_)))?;
        let steps = self.copy_steps(
            &beside.steps[..last_name],
            vec![Step::Name(text.into())],
            name.span,
        )?;
        Some(field(beside.root.clone(), steps, text))
    }
}

fn name_of(term: &Term) -> String {
    match term {
        Term::Field(field) => field.text.clone(),
        Term::Variable(variable) => variable.name.clone(),
        Term::History(history) => history.text.clone(),
        Term::Constant(value) => value.to_string(),
        Term::Parameter(name) => format!("${name}"),
        Term::Now => "now".to_owned(),
        _ => "this".to_owned(),
    }
}

/// Whether it is spelled as ROS's constants are.
pub fn looks_constant(name: &str) -> bool {
    let is_part = |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
    name.len() > 1 && name.chars().all(is_part) && name != "NOW"
}

pub fn field(root: Root, steps: Vec<Step>, text: &str) -> Term {
    let text = text.to_owned();
    Term::Field(Arc::new(Field { text, root, steps }))
}

pub fn no_event(reference: &Reference, span: Span) -> SpecError {
    let kinds = EventKind::ALL.map(EventKind::as_str);
    let typed = match reference.path.first() {
        Some(syntax::Step::Field(name)) => name.as_str(),
        _ => "[...]",
    };
    let otherwise = format!("the events are {}; a node has no fields", kinds.join(", "));
    SpecError::new(
        span,
        format!("`{}` has no event `{typed}`", reference.head.text),
    )
    .suggest(
        typed,
        kinds.into_iter().filter(|kind| *kind != typed),
        &otherwise,
    )
}
