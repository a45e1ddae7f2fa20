//! `event.method` and its kin.

use rosmon_event::UNKNOWN;

use super::Resolver;
use crate::syntax::{Reference, Step};
use crate::{EventKey, Scalar, Span, SpecError, Term};

impl Resolver<'_> {
    pub(super) fn event_key(&mut self, reference: &Reference, span: Span) -> Option<Term> {
        let typed = match reference.path.as_slice() {
            [Step::Field(word)] if !reference.has_parentheses => word.as_str(),
            _ => "",
        };
        EventKey::named(typed).map(Term::Event).or_else(|| {
            let keys: Vec<_> = EventKey::all().map(EventKey::as_str).collect();
            let otherwise = format!("the keys are {}", keys.join(", "));
            let error = SpecError::new(span, format!("`{reference}` is not a key of an event"));
            self.fail(error.suggest(typed, keys, &otherwise))
        })
    }

    /// Refuses to equate a key with a string that it never is, since that would quietly disable a rule.
    pub(super) fn require_possible(&mut self, one: &Term, other: &Term, span: Span) -> Option<()> {
        let ((Term::Event(key), Term::Constant(value)) | (Term::Constant(value), Term::Event(key))) =
            (one, other)
        else {
            return Some(());
        };
        let Scalar::Text(_) = **value else {
            return Some(());
        };
        let text = value.to_string();
        let error = SpecError::new(span, format!("`{key}` is never \"{text}\""));
        self.fail(match key.choices() {
            _ if text.is_empty() => return Some(()),
            Some(choices) if !choices.contains(&text.as_str()) => {
                let otherwise = format!("it is one of {}", choices.join(", "));
                error.suggest(&text, choices, &otherwise)
            }
            _ if text == UNKNOWN && !key.is_quotation() => {
                error.help("a key that can't be told equals nothing: it makes the property blind")
            }
            _ if key.is_name() && !text.starts_with('/') => {
                error.help(format!("write the whole name: \"/{text}\""))
            }
            _ => return Some(()),
        })
    }
}
