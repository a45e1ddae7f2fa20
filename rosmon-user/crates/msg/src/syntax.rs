//! The text of a definition: its sections, and the declarations in each.
//!
//! Whatever genmsg accepts is read as genmsg reads it, because the MD5 depends
//! on that. Tabs and byte order marks, which it refuses, are accepted too.

use std::collections::{HashMap, HashSet};

use super::error::{DefinitionError, LineFault, MAX_NAME_BYTES, excerpt};
use super::scalar::Scalar;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Fixed(u32),
    Variable,
}

#[derive(Default)]
pub struct Declarations<'a> {
    pub constants: Vec<ConstantLine<'a>>,
    pub fields: Vec<FieldLine<'a>>,
}

pub struct ConstantLine<'a> {
    pub type_name: &'a str,
    pub name: &'a str,
    pub value: &'a str,
}

pub struct FieldLine<'a> {
    /// The type with its array suffix, as written.
    pub spelling: &'a str,
    pub type_name: &'a str,
    pub arity: Arity,
    pub name: &'a str,
}

/// Splits the text in a connection header into that of each type, by name.
pub fn sections<'a>(
    root: &'a str,
    text: &'a str,
) -> Result<HashMap<&'a str, &'a str>, DefinitionError> {
    let mut sections = HashMap::new();
    let mut open = Some((root, 0));
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let line_start = end;
        end += line.len();
        let line = line.trim();
        if is_divider(line) {
            if let Some((name, start)) = open.take() {
                sections.entry(name).or_insert(&text[start..line_start]);
            }
        } else if open.is_none() && !line.is_empty() {
            let name = line
                .strip_prefix("MSG:")
                .ok_or_else(|| DefinitionError::UnnamedSection(excerpt(line)))?;
            open = Some((name.trim(), end));
        }
    }
    if let Some((name, start)) = open {
        sections.entry(name).or_insert(&text[start..]);
    }
    Ok(sections)
}

/// Whether it ends a section.
pub fn is_divider(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("===") && line.bytes().all(|byte| byte == b'=')
}

/// What comes between one section and the text of the next.
pub fn section_start(type_name: &str) -> String {
    format!("\n{}\nMSG: {type_name}\n", "=".repeat(80))
}

/// Without the spaces that all its lines start with.
pub fn unindented(text: &str) -> String {
    let lines = || text.split_inclusive('\n');
    let indentation = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let filled = lines().filter(|line| !line.trim().is_empty());
    let shared = filled.map(indentation).min().unwrap_or(0);
    let lines = lines().map(|line| &line[indentation(line).min(shared)..]);
    lines.collect()
}

/// Reads the text of one `.msg` file.
pub fn declarations<'a>(
    type_name: &str,
    text: &'a str,
) -> Result<Declarations<'a>, DefinitionError> {
    let mut declarations = Declarations::default();
    let mut field_names = HashSet::new();
    let lines = text.trim_start_matches(BYTE_ORDER_MARK).lines();
    // Python ends a line of a file at a lone carriage return too.
    for (index, line) in lines.flat_map(|line| line.split('\r')).enumerate() {
        let bad_line = |fault| DefinitionError::BadLine {
            type_name: type_name.to_owned(),
            line: index + 1,
            text: excerpt(line),
            fault,
        };
        let code = line.split_once('#').map_or(line, |(code, _)| code).trim();
        if code.contains('=') {
            let constant = constant(line, code).map_err(bad_line)?;
            declarations.constants.push(constant);
        } else if !code.is_empty() {
            let field = field(code).map_err(bad_line)?;
            if !field_names.insert(field.name) {
                return Err(bad_line(LineFault::DuplicateField));
            }
            declarations.fields.push(field);
        }
    }
    Ok(declarations)
}

/// `code` is `line` without its comment.
fn constant<'a>(line: &'a str, code: &'a str) -> Result<ConstantLine<'a>, LineFault> {
    let (left, mut value) = code.split_once('=').ok_or(LineFault::NotADeclaration)?;
    let (type_name, mut name) = left
        .trim_end()
        .split_once(char::is_whitespace)
        .ok_or(LineFault::NotADeclaration)?;
    if type_name == "string" {
        // A string constant has no comment. genmsg starts its name after the
        // line's first space, even when that space is indentation.
        let (left, rest) = line.split_once('=').ok_or(LineFault::NotADeclaration)?;
        name = left
            .trim_end()
            .split_once(' ')
            .map_or(name, |(_, name)| name);
        value = rest;
    } else if Scalar::named(type_name).is_none_or(|scalar| scalar.half().is_some()) {
        return Err(LineFault::ConstantType);
    } else if value.is_empty() || value.contains('=') {
        return Err(LineFault::NotADeclaration);
    }
    Ok(ConstantLine {
        type_name,
        name: name.trim(),
        value: value.trim(),
    })
}

fn field(code: &str) -> Result<FieldLine<'_>, LineFault> {
    let mut words = code.split_whitespace();
    let (Some(spelling), Some(name), None) = (words.next(), words.next(), words.next()) else {
        return Err(LineFault::NotADeclaration);
    };
    let (type_name, arity) = match spelling.split_once('[') {
        None => (spelling, Arity::One),
        Some((type_name, "]")) => (type_name, Arity::Variable),
        Some((type_name, suffix)) => {
            let length = suffix.strip_suffix(']').and_then(|text| text.parse().ok());
            let length = length.ok_or(LineFault::ArraySuffix)?;
            (type_name, Arity::Fixed(length))
        }
    };
    if !is_identifier(type_name) && !is_full_type_name(type_name) {
        return Err(LineFault::TypeName);
    }
    if !is_identifier(name) {
        return Err(LineFault::FieldName);
    }
    Ok(FieldLine {
        spelling,
        type_name,
        arity,
        name,
    })
}

/// Nothing in an identifier needs escaping, in a file name or in JSON.
fn is_identifier(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub fn is_full_type_name(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text
            .split_once('/')
            .is_some_and(|(package, name)| is_identifier(package) && is_identifier(name))
}
