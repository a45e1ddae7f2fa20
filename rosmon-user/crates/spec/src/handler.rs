//! The actions of a handler.

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token, span_of, tokenize};
use super::outline::{Entry, starts_action};
use super::resolve::{Meaning, Resolver};
use super::{Handler, Piece, Span, SpecError, outgoing};

const ACTIONS: &str = "the actions are `print \"text {var}\"`, `System.out.println(\"text\")`, `RESET`, `publish \"/topic\" pkg/Type {field: value}`, `call \"/service\" pkg/Type {}`, `cut` and, for any other work, `exec [\"program\", \"argument\"]`";
const MAX_DECIMALS: u8 = 17;
const EXEC: &str = "no shell is used, so write it as in `exec [\"logger\", \"-t\", \"rosmon\"]`";

/// Adds the entry's actions to `handler`.
pub fn read(entry: &Entry<'_>, handler: &mut Handler, resolver: &mut Resolver<'_>) {
    if entry.is_empty() {
        return;
    }
    for action in actions(entry.body) {
        match action {
            [] => {}
            [cut] if cut.is_keyword("cut") => handler.cuts = true,
            _ if outgoing::starts_outgoing(action) => match outgoing::read(action, resolver) {
                Ok(message) => handler.messages.push(message),
                Err(error) => resolver.errors.push(error),
            },
            [reset] if reset.is_any_keyword(&["reset", "__reset"]) => handler.reset = true,
            [print, argument @ ..]
                if print.is_keyword("print")
                    && let Some(text) = string_argument(argument) =>
            {
                handler.lines.push(template(text, resolver));
            }
            _ if let Some(text) = println_argument(action) => {
                let plain = Piece::Text(text.text.as_str().into());
                handler.lines.push(vec![plain]);
            }
            [exec, list @ ..] if exec.is_keyword("exec") => {
                match command(Cursor::new(list, exec.span, EXEC)) {
                    Ok(command) => handler.commands.push(command),
                    Err(error) => resolver.errors.push(error),
                }
            }
            _ => resolver.errors.push(not_an_action(action)),
        }
    }
}

/// An action ends at a `;`, and before a line that starts another, but not within a message's braces.
fn actions(body: &[Token]) -> Vec<&[Token]> {
    let (mut actions, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, token) in body.iter().enumerate() {
        let is_cut = token.starts_line && token.is_keyword("cut");
        if token.is(";")
            || depth == 0 && (is_cut || token.starts_line && starts_action(&body[at..]))
        {
            actions.push(&body[start..at]);
            (start, depth) = (at + usize::from(token.is(";")), 0);
        }
        depth = (depth + usize::from(token.is("{"))).saturating_sub(token.is("}").into());
    }
    actions.push(&body[start..]);
    actions
}

/// Counts copies of a handler, read since the file had `parts_before`, against the file's limit.
pub fn spend_on_copies(
    handler: &Handler,
    copies: usize,
    parts_before: usize,
    span: Span,
    resolver: &mut Resolver<'_>,
) -> Option<()> {
    const BYTES_PER_PART: usize = 64;
    let sent = handler.messages.iter().flat_map(|it| it.content.values());
    let pieces: usize = handler.lines.iter().chain(sent).map(Vec::len).sum();
    let arguments: usize = handler
        .commands
        .iter()
        .flatten()
        .map(|it| 1 + it.len() / BYTES_PER_PART)
        .sum();
    let parts =
        1 + handler.messages.len() + pieces + arguments + resolver.file_parts() - parts_before;
    resolver.spend_on_file(parts.saturating_mul(copies), span)
}

fn command(mut cursor: Cursor<'_>) -> Parsed<Vec<String>> {
    cursor.require(&["["])?;
    let mut words = Vec::new();
    while words.is_empty()
        || cursor.eat(&[","]) && !cursor.rest.first().is_some_and(|next| next.is("]"))
    {
        let word = cursor.take_if(|token| token.kind == Kind::Text);
        words.push(
            word.ok_or_else(|| cursor.expected("a string"))?
                .text
                .clone(),
        );
    }
    cursor.require(&["]"])?;
    cursor.end("`;`").map(|()| words)
}

fn not_an_action(action: &[Token]) -> SpecError {
    match action.iter().find(|token| token.kind == Kind::UnclosedText) {
        Some(unclosed) => unclosed.unexpected("a string"),
        None => SpecError::new(span_of(action), "this is not an action; no Java is run")
            .help(format!("{ACTIONS}, separated by `;`")),
    }
}

fn string_argument(tokens: &[Token]) -> Option<&Token> {
    let text = match tokens {
        [text] => text,
        [opening, text, closing] if opening.is("(") && closing.is(")") => text,
        _ => return None,
    };
    (text.kind == Kind::Text).then_some(text)
}

fn println_argument(action: &[Token]) -> Option<&Token> {
    let (callee, argument) = action.split_at_checked(5)?;
    let mut parts = callee.iter().zip(["system", ".", "out", ".", "println"]);
    let is_println = parts.all(|(token, part)| token.is_keyword(part) || token.is(part));
    string_argument(argument).filter(|_| is_println)
}

/// Splits a string at each `{var}`. A doubled brace stands for itself.
pub fn template(string: &Token, resolver: &mut Resolver<'_>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut rest = string.text.as_str();
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        if brace == "}" || after.starts_with('{') {
            pieces.push(Piece::Text(rest[..=at].into()));
            rest = after.strip_prefix(brace).unwrap_or(after);
        } else if let Some((inside, after)) = after.split_once('}') {
            pieces.push(Piece::Text(rest[..at].into()));
            pieces.extend(placeholder(inside, string, resolver));
            rest = after;
        } else {
            let error = SpecError::new(string.span, "a `{` in this string is never closed");
            let help = "write `{name}` for a variable's value and `{{` for a brace";
            resolver.errors.push(error.help(help));
            break;
        }
    }
    pieces.push(Piece::Text(rest.into()));
    pieces
}

fn placeholder(inside: &str, string: &Token, resolver: &mut Resolver<'_>) -> Option<Piece> {
    let (inside, decimals) = match inside.rsplit_once(':') {
        Some((value, format)) if format.trim_start().starts_with('.') => {
            let digits = format.trim()[1..].trim_end_matches('f');
            let Some(decimals) = digits.parse().ok().filter(|it| *it <= MAX_DECIMALS) else {
                let error = SpecError::new(string.span, format!("`{format}` is no number format"));
                let help = format!("give 0 to {MAX_DECIMALS} decimals, as in `{{speed:.2}}`");
                return resolver.fail(error.help(help));
            };
            (value, Some(decimals))
        }
        _ => (inside, None),
    };
    let earlier_errors = resolver.errors.len();
    let expr = resolver.parse(&tokenize(inside), string.span);
    let meaning = expr.and_then(|expr| resolver.meaning(&expr));
    // Escapes shift the offsets inside a string, so point at all of it.
    for error in &mut resolver.errors[earlier_errors..] {
        error.span = string.span;
    }
    match meaning? {
        Meaning::Value(term) => Some(Piece::Value(term, decimals)),
        Meaning::Condition(_) => resolver.fail(
            SpecError::new(string.span, format!("`{inside}` has no value to print"))
                .help("name a variable between the braces"),
        ),
    }
}
