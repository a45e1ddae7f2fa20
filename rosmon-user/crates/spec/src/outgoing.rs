//! A handler's `publish` and `call`.

use std::fmt;
use std::sync::Arc;

use rosmon_event::{Content, Name, Subject, Usage};

use super::cursor::{Cursor, Parsed};
use super::handler::template;
use super::lexer::{Kind, Token, join};
use super::resolve::Resolver;
use super::{Piece, Scalar, Span, SpecError};

const FORM: &str = "write it as in `publish \"/estop\" std_msgs/Bool {data: true} latched` or `call \"/base/stop\" std_srvs/Trigger {}`";
const MAX_NESTING: usize = 32;
/// As in ROS 2.
const MAX_NAME_BYTES: usize = 247;

/// A topic that handlers publish, or a service that they call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub usage: Usage,
    pub name: Name,
    /// As in `std_msgs/Bool`, also where it was written with ROS 2's middle part.
    pub type_name: String,
    pub is_latched: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    pub target: Arc<Target>,
    /// A lone `Piece::Value` is that value. Any other pieces make a text.
    pub content: Content<Vec<Piece>>,
}

impl Target {
    pub fn action(&self) -> &'static str {
        self.usage.as_str()
    }

    pub fn subject(&self) -> Subject {
        self.usage.subject()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action(), self.name)
    }
}

/// Neither word is reserved.
pub fn starts_outgoing(tokens: &[Token]) -> bool {
    matches!(tokens, [word, name, ..] if word.is_any_keyword(&["publish", "call"])
        && matches!(name.kind, Kind::Text | Kind::UnclosedText))
}

/// A name that both ROS 1 and ROS 2 take.
pub fn plain_name(text: &str, span: Span) -> Parsed<Name> {
    let name = Name::new(text);
    let is_part = |part: &str| {
        part.starts_with(|it: char| !it.is_ascii_digit())
            && (part.chars()).all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    if text.len() <= MAX_NAME_BYTES && name.as_str()[1..].split('/').all(is_part) {
        return Ok(name);
    }
    let error = SpecError::new(span, "this is not the name of one topic or service");
    Err(error.help("write the whole name, as in `/base/stop`, with no wildcard or parameter"))
}

/// `tokens` start as `starts_outgoing` wants.
pub fn read(tokens: &[Token], resolver: &mut Resolver<'_>) -> Parsed<Outgoing> {
    let mut cursor = Cursor::new(&tokens[1..], tokens[0].span, FORM);
    let usage = match tokens[0].is_keyword("call") {
        true => Usage::Call,
        false => Usage::Publish,
    };
    let name = cursor.take_if(|it| it.kind == Kind::Text);
    let name = name.ok_or_else(|| cursor.expected("a name in quotes"))?;
    let (name, type_name) = (plain_name(&name.text, name.span)?, type_name(&mut cursor)?);
    let latched = |cursor: &mut Cursor<'_>| {
        usage == Usage::Publish && cursor.take_if(|it| it.is_keyword("latched")).is_some()
    };
    let mut is_latched = latched(&mut cursor);
    cursor.require(&["{"])?;
    let content = fields(&mut cursor, 0, resolver)?;
    is_latched |= latched(&mut cursor);
    cursor.end("`;`")?;
    let target = Arc::new(Target {
        usage,
        name,
        type_name,
        is_latched,
    });
    Ok(Outgoing { target, content })
}

fn type_name(cursor: &mut Cursor<'_>) -> Parsed<String> {
    let package = cursor.word("a type")?;
    cursor.require(&["/"])?;
    let mut name = cursor.word("the type's own name")?;
    if name.is_any_keyword(&["msg", "srv"]) && cursor.eat(&["/"]) {
        name = cursor.word("the type's own name")?;
    }
    Ok(format!("{}/{}", package.text, name.text))
}

type Fields = Vec<(String, Content<Vec<Piece>>)>;

/// What follows a `{`.
fn fields(
    cursor: &mut Cursor<'_>,
    depth: usize,
    resolver: &mut Resolver<'_>,
) -> Parsed<Content<Vec<Piece>>> {
    let mut fields = Fields::new();
    while !cursor.eat(&["}"]) {
        assign(&mut fields, cursor, depth, resolver)?;
        if !cursor.rest.first().is_some_and(|it| it.is("}")) {
            cursor.require(&[","])?;
        }
    }
    Ok(Content::Fields(fields))
}

/// `linear: {x: 0}`, or `linear.x: 0`.
fn assign(
    fields: &mut Fields,
    cursor: &mut Cursor<'_>,
    depth: usize,
    resolver: &mut Resolver<'_>,
) -> Parsed<()> {
    let name = cursor.word("a field or `}`")?;
    limit(depth, fields.len(), name.span)?;
    let known = fields.iter().position(|(own, _)| *own == name.text);
    let twice = || SpecError::new(name.span, format!("`{}` is given twice", name.text));
    if !cursor.eat(&["."]) {
        cursor.require(&[":", "="])?;
        let value = value(cursor, depth + 1, resolver)?;
        fields.push((name.text.clone(), value));
        return known.map_or(Ok(()), |_| Err(twice()));
    }
    let at = known.unwrap_or_else(|| {
        fields.push((name.text.clone(), Content::Fields(Vec::new())));
        fields.len() - 1
    });
    match &mut fields[at].1 {
        Content::Fields(inner) => assign(inner, cursor, depth + 1, resolver),
        _ => Err(twice()),
    }
}

fn limit(depth: usize, fields: usize, span: Span) -> Parsed<()> {
    const MAX_FIELDS: usize = 1000;
    if depth <= MAX_NESTING && fields < MAX_FIELDS {
        return Ok(());
    }
    let message =
        format!("a message nests at most {MAX_NESTING} deep, with {MAX_FIELDS} fields at a level");
    Err(SpecError::new(span, message).help("fields that are left out are zero"))
}

fn value(
    cursor: &mut Cursor<'_>,
    depth: usize,
    resolver: &mut Resolver<'_>,
) -> Parsed<Content<Vec<Piece>>> {
    limit(depth, 0, cursor.last)?;
    if cursor.eat(&["{"]) {
        return fields(cursor, depth, resolver);
    }
    if cursor.eat(&["[]"]) {
        return Ok(Content::Elements(Vec::new()));
    }
    if !cursor.eat(&["["]) {
        return expression(cursor, resolver).map(Content::Value);
    }
    let mut elements = Vec::new();
    while !cursor.eat(&["]"]) {
        elements.push(value(cursor, depth + 1, resolver)?);
        if !cursor.rest.first().is_some_and(|it| it.is("]")) {
            cursor.require(&[","])?;
        }
    }
    Ok(Content::Elements(elements))
}

/// One that has a mistake is left as a blank, so that the other fields report theirs.
fn expression(cursor: &mut Cursor<'_>, resolver: &mut Resolver<'_>) -> Parsed<Vec<Piece>> {
    let mut depth = 0_usize;
    let ends = |token: &Token| {
        let is_end = depth == 0 && [",", "]"].iter().any(|it| token.is(it)) || token.is("}");
        depth += usize::from(token.is("(") || token.is("["));
        depth = depth.saturating_sub(usize::from(token.is(")") || token.is("]")));
        is_end
    };
    let length = cursor
        .rest
        .iter()
        .position(ends)
        .unwrap_or(cursor.rest.len());
    let (tokens, rest) = cursor.rest.split_at(length);
    if tokens.is_empty() {
        return Err(cursor.expected("a value"));
    }
    let after = std::mem::replace(&mut cursor.last, join(tokens).1);
    cursor.rest = rest;
    if let [string] = tokens
        && string.kind == Kind::Text
    {
        return Ok(template(string, resolver));
    }
    let term = (resolver.parse(tokens, after)).and_then(|it| resolver.term(&it));
    let term = term.unwrap_or_else(|| Scalar::Bool(false).into());
    Ok(vec![Piece::Value(term, None)])
}
