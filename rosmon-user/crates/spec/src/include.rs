//! A scenario's own text and the files that it includes, as one text with one range of spans.

use std::ops::Range;
use std::sync::Arc;

use super::error::Elsewhere;
use super::lexer::{Kind, Token, tokenize};
use super::{MAX_FILE_BYTES, Span, SpecError, Surroundings};

const MAX_FILES: usize = 64;

pub struct File {
    /// As `Surroundings::read` gave it.
    pub name: String,
    range: Range<usize>,
    /// Without those of its `include`s.
    pub tokens: Vec<Token>,
    /// Where it includes a file for the first time, with that file's index.
    pub included: Vec<(Span, usize)>,
    /// The `include` in the scenario's own text that leads to it.
    entrance: Option<Span>,
}

/// The scenario's own is the first.
#[derive(Default)]
pub struct Files {
    pub text: String,
    pub all: Vec<File>,
}

impl Files {
    pub fn read(text: &str, surroundings: &Surroundings<'_>, errors: &mut Vec<SpecError>) -> Self {
        let mut files = Self::default();
        files.add(surroundings.name.to_owned(), text, None);
        files.follow_includes(&mut vec![0], surroundings, errors);
        files
    }

    fn add(&mut self, name: String, text: &str, entrance: Option<Span>) {
        self.text.extend(entrance.map(|_| '\n'));
        let (start, mut tokens) = (self.text.len(), tokenize(text));
        for Token { span, .. } in &mut tokens {
            (span.start, span.end) = (start + span.start, start + span.end);
        }
        self.text.push_str(text);
        self.all.push(File {
            name,
            range: start..self.text.len(),
            tokens,
            included: Vec::new(),
            entrance,
        });
    }

    /// Of the last file. `open` are those that lead to it, and itself.
    fn follow_includes(
        &mut self,
        open: &mut Vec<usize>,
        surroundings: &Surroundings<'_>,
        errors: &mut Vec<SpecError>,
    ) {
        let index = self.all.len() - 1;
        for (written, span) in take_includes(&mut self.all[index].tokens) {
            let (name, text) = match self.open(&written, open, surroundings) {
                Ok(Some(file)) => file,
                Ok(None) => continue,
                Err(why) => {
                    let message = format!("\"{written}\" can't be included: {why}");
                    return errors.push(SpecError::new(span, message));
                }
            };
            let (inner, entrance) = (self.all.len(), self.all[index].entrance.or(Some(span)));
            self.all[index].included.push((span, inner));
            self.add(name, &text, entrance);
            open.push(inner);
            self.follow_includes(open, surroundings, errors);
            open.pop();
        }
    }

    /// Its name and its text. `None` if it has been included already.
    fn open(
        &self,
        written: &str,
        open: &[usize],
        surroundings: &Surroundings<'_>,
    ) -> Result<Option<(String, String)>, String> {
        let from = open.last().map_or("", |&it| &self.all[it].name);
        let (name, text) = (surroundings.read)(from, written)?;
        match self.all.iter().position(|it| it.name == name) {
            Some(known) if open.contains(&known) => Err("it would include itself".to_owned()),
            Some(_) => Ok(None),
            None if self.all.len() > MAX_FILES => {
                Err(format!("a scenario includes at most {MAX_FILES} files"))
            }
            None if self.text.len() + text.len() > MAX_FILE_BYTES => Err(format!(
                "a scenario is at most {MAX_FILE_BYTES} bytes, with all that it includes"
            )),
            None => Ok(Some((name, text))),
        }
    }

    fn at(&self, span: Span) -> Option<&File> {
        self.all.iter().rfind(|it| it.range.start <= span.start)
    }

    /// Where the scenario's own text has it, or includes it.
    pub fn own_span(&self, span: Span) -> Span {
        self.at(span).and_then(|it| it.entrance).unwrap_or(span)
    }

    /// Makes each point into the scenario's own text and, if it is in an included file, there too.
    pub fn locate(&self, errors: &mut [SpecError]) {
        let texts = self
            .all
            .iter()
            .map(|it| Arc::from(&self.text[it.range.clone()]));
        let texts: Vec<Arc<str>> = texts.collect();
        for error in errors {
            let index = (self.all.iter()).rposition(|it| it.range.start <= error.span.start);
            let Some((file, text)) = index.map(|it| (&self.all[it], &texts[it])) else {
                continue;
            };
            let [start, end] = [error.span.start, error.span.end]
                .map(|it| it.clamp(file.range.start, file.range.end) - file.range.start);
            error.span = file.entrance.unwrap_or(Span { start, end });
            error.elsewhere = file.entrance.map(|_| {
                Box::new(Elsewhere {
                    name: file.name.clone(),
                    text: Arc::clone(text),
                    span: Span { start, end },
                })
            });
        }
    }
}

/// Removes each `include "FILE"` that begins a line, and gives the names as they are written.
fn take_includes(tokens: &mut Vec<Token>) -> Vec<(String, Span)> {
    let (mut includes, mut rest) = (Vec::new(), std::mem::take(tokens).into_iter().peekable());
    while let Some(token) = rest.next() {
        let is_include = token.starts_line && token.is_keyword("include");
        match rest.next_if(|next| is_include && next.kind == Kind::Text) {
            Some(name) => includes.push((name.text, token.span.to(name.span))),
            None => tokens.push(token),
        }
    }
    includes
}
