//! The lines of a `.msg` file, or of one part of a `.srv` or `.action` file.

use std::num::NonZeroU32;

use super::description::{Base, Container, Description, Literal, Member, Primitive};
use super::name::{TypeName, is_identifier};
use crate::error::{DefinitionError, LineFault, excerpt};

/// The text between the lines of `---`.
pub fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive(['\n', '\r']) {
        if line.trim_start_matches('\u{feff}').trim() == "---" {
            parts.push(&text[start..end]);
            start = end + line.len();
        }
        end += line.len();
    }
    parts.push(&text[start..]);
    parts
}

pub fn parse(owner: &TypeName, text: &str) -> Result<Description, DefinitionError> {
    let mut description = Description::default();
    let lines = text.trim_start_matches('\u{feff}').lines();
    for (index, line) in lines.flat_map(|line| line.split('\r')).enumerate() {
        // To rosidl, a `#` starts a comment even between quotes.
        let code = line.split_once('#').map_or(line, |(code, _)| code).trim();
        if !code.is_empty() {
            declare(owner, code, &mut description).map_err(|fault| DefinitionError::BadLine {
                type_name: owner.to_string(),
                line: index + 1,
                text: excerpt(line),
                fault,
            })?;
        }
    }
    Ok(description)
}

fn declare(owner: &TypeName, code: &str, description: &mut Description) -> Result<(), LineFault> {
    let (spelling, rest) =
        (code.split_once(char::is_whitespace)).ok_or(LineFault::NotADeclaration)?;
    let rest = rest.trim_start();
    let name_end = rest.find(|it: char| it == '=' || it.is_whitespace());
    let (name, rest) = rest.split_at(name_end.unwrap_or(rest.len()));
    if !is_identifier(name) {
        return Err(LineFault::FieldName);
    }
    let (base, container) = field_type(owner, spelling)?;
    // Anything else after the name is a default value, which the wire does not depend on.
    let Some(value) = rest.trim_start().strip_prefix('=').map(str::trim) else {
        let name = name.to_owned();
        description.members.push(Member {
            name,
            base,
            container,
        });
        return Ok(());
    };
    description.constants.push(match (base, container) {
        (Base::Number(primitive), Container::None) => Literal::number(name, primitive, value),
        (Base::String(_) | Base::WideString(_), Container::None) => Literal {
            name: name.to_owned(),
            primitive: None,
            value: unquoted(value),
        },
        _ => return Err(LineFault::ConstantType),
    });
    Ok(())
}

fn field_type(owner: &TypeName, spelling: &str) -> Result<(Base, Container), LineFault> {
    let size = |text: &str| text.parse().ok().map(NonZeroU32::get);
    // Of no text, or of `<=5`.
    let bound = |text: &str| match text {
        "" => Some(None),
        _ => size(text.strip_prefix("<=")?).map(Some),
    };
    let (element, container) = match spelling.split_once('[') {
        None => (spelling, Container::None),
        Some((element, suffix)) => {
            let container = suffix.strip_suffix(']').and_then(|inside| {
                (bound(inside).map(Container::Sequence)).or(size(inside).map(Container::Array))
            });
            (element, container.ok_or(LineFault::Ros2ArraySuffix)?)
        }
    };
    let base = if let Some(primitive) = Primitive::of_msg(element) {
        Base::Number(primitive)
    } else if let Some(bound) = element.strip_prefix("string").and_then(bound) {
        Base::String(bound)
    } else if let Some(bound) = element.strip_prefix("wstring").and_then(bound) {
        Base::WideString(bound)
    } else if matches!(element, "time" | "duration") {
        return Err(LineFault::Ros1Type);
    } else {
        Base::Nested(owner.beside(element).map_err(|_| LineFault::TypeName)?)
    };
    Ok((base, container))
}

fn unquoted(value: &str) -> String {
    let inside = |quote: char| {
        let text = value.strip_prefix(quote)?.strip_suffix(quote)?;
        Some(text.replace(&format!("\\{quote}"), &quote.to_string()))
    };
    (inside('"').or_else(|| inside('\''))).unwrap_or_else(|| value.to_owned())
}
