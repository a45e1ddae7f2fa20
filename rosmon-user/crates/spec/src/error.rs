//! Mistakes in a scenario, and how they are shown.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in the scenario's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self {
            start: self.start,
            end: last.end,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SpecError {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// If it is in an included file. `span` is then that of the `include`.
    pub(super) elsewhere: Option<Box<Elsewhere>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elsewhere {
    pub name: String,
    pub text: Arc<str>,
    pub span: Span,
}

fn line_of(span: Span, text: &str) -> usize {
    let before = text.bytes().take(span.start);
    1 + before.filter(|byte| *byte == b'\n').count()
}

impl SpecError {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: None,
            elsewhere: None,
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the choice nearest to what was typed, or else `otherwise`.
    pub(super) fn suggest<'a>(
        self,
        typed: &str,
        choices: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> Self {
        match nearest(typed, choices) {
            Some(choice) => self.help(format!("did you mean `{choice}`?")),
            None => self.help(otherwise),
        }
    }

    /// Counted from 1.
    pub fn line(&self, text: &str) -> usize {
        line_of(self.span, text)
    }

    /// The message, after its place if that is in an included file.
    pub fn headline(&self) -> String {
        match self.elsewhere.as_deref() {
            Some(Elsewhere { name, text, span }) => {
                format!("in {name}, line {}: {}", line_of(*span, text), self.message)
            }
            None => self.message.clone(),
        }
    }

    /// The message with its line, column and a quotation of `text`.
    pub fn render(&self, path: &str, text: &str) -> String {
        let (path, text, span) = match self.elsewhere.as_deref() {
            Some(it) => (it.name.as_str(), &*it.text, it.span),
            None => (path, text, self.span),
        };
        // An editor shows no column for the byte-order mark.
        let visible = text.strip_prefix('\u{feff}').unwrap_or(text);
        let shift = |offset: usize| offset.saturating_sub(text.len() - visible.len());
        let place = AnnotationKind::Primary.span(shift(span.start)..shift(span.end));
        let report = Level::ERROR
            .primary_title(&self.message)
            .element(Snippet::source(visible).path(path).annotation(place))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[report])
    }
}

pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // These bounds keep a huge file of mistakes quick.
    const MAX_CHOICES: usize = 200;
    const MAX_NAME_BYTES: usize = 64;
    if typed.len() > MAX_NAME_BYTES {
        return None;
    }
    let typed = typed.to_lowercase();
    let tolerance = typed.chars().count().div_ceil(3);
    choices
        .into_iter()
        .take(MAX_CHOICES)
        .filter(|choice| choice.len() <= MAX_NAME_BYTES)
        .map(|choice| (strsim::osa_distance(&typed, &choice.to_lowercase()), choice))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, choice)| choice)
}
