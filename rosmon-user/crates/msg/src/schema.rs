//! Message types with their names resolved: what a definition's text means.

use std::collections::HashMap;
use std::sync::Arc;

use md5::{Digest, Md5};
use rosmon_event::Value;

use super::encoding::Encoding;
use super::error::{DefinitionError, MAX_DEPTH, MAX_TEXT_BYTES, MAX_TYPES};
use super::layout::Layout;
use super::scalar::Scalar;
use super::syntax::{self, Arity, FieldLine};

/// Types share their parts, so a traversal without a body to bound it, such as
/// a derived `Debug`, can take exponential time.
pub struct Struct {
    pub name: String,
    pub encoding: Encoding,
    /// Empty in ROS 2.
    pub md5: String,
    /// What `md5` is the digest of.
    pub hashed_text: String,
    pub fields: Vec<Field>,
    pub constants: Vec<Constant>,
    pub layout: Arc<Layout>,
    depth: usize,
}

pub struct Field {
    pub name: String,
    pub element: Element,
    pub arity: Arity,
    /// The layout of one element.
    pub layout: Arc<Layout>,
}

#[derive(Clone)]
pub enum Element {
    Scalar(Scalar),
    String,
    WideString,
    Struct(Arc<Struct>),
}

pub struct Constant {
    pub name: String,
    /// `None` for a string.
    pub scalar: Option<Scalar>,
    pub text: String,
}

impl Struct {
    pub fn new(
        encoding: Encoding,
        name: String,
        fields: Vec<Field>,
        constants: Vec<Constant>,
    ) -> Result<Self, DefinitionError> {
        // In CDR, a type without fields still takes a byte.
        let mut layout = Layout::fixed((encoding == Encoding::Cdr && fields.is_empty()).into());
        let mut depth = 1;
        for field in &fields {
            layout.append(&field.layout, field.arity);
            if let Element::Struct(inner) = &field.element {
                depth = depth.max(inner.depth + 1);
            }
        }
        // A resolver's own count misses a deep type that was first reached by a short way.
        if depth > MAX_DEPTH {
            return Err(DefinitionError::TooDeep);
        }
        if layout.min_size > u32::MAX.into() {
            return Err(DefinitionError::TooLarge(name));
        }
        Ok(Self {
            name,
            encoding,
            md5: String::new(),
            hashed_text: String::new(),
            fields,
            constants,
            layout: Arc::new(layout),
            depth,
        })
    }

    /// Whether it is laid out as ROS 2's `Time` and `Duration` are.
    pub fn is_stamp(&self) -> bool {
        self.has_only(&[
            ("sec", Scalar::Int32, Arity::One),
            ("nanosec", Scalar::Uint32, Arity::One),
        ])
    }

    /// Whether it is laid out as `unique_identifier_msgs/UUID` is.
    pub fn is_uuid(&self) -> bool {
        self.has_only(&[("uuid", Scalar::Uint8, Arity::Fixed(16))])
    }

    fn has_only(&self, numbers: &[(&str, Scalar, Arity)]) -> bool {
        let own = self.fields.iter().map(|field| match field.element {
            Element::Scalar(scalar) => Some((field.name.as_str(), scalar, field.arity)),
            _ => None,
        });
        own.eq(numbers.iter().copied().map(Some))
    }

    /// Adds paths until there are `most`. An array's first element stands for the others.
    pub fn list_fields(&self, prefix: &str, most: usize, paths: &mut Vec<String>) {
        for field in &self.fields {
            if paths.len() >= most {
                return;
            }
            let path = format!("{prefix}{}", field.name);
            let step = if field.arity == Arity::One {
                "."
            } else {
                "[0]."
            };
            let inner_prefix = format!("{path}{step}");
            paths.push(path);
            if let Element::Struct(inner) = &field.element {
                inner.list_fields(&inner_prefix, most, paths);
            }
        }
    }
}

impl Constant {
    pub fn value(&self) -> Value<'_> {
        match self.scalar {
            None => Value::Text(self.text.as_bytes()),
            Some(scalar) => scalar
                .parse(&self.text)
                .unwrap_or(Value::Unknown("the constant's value is not of its type")),
        }
    }
}

/// Builds the type `root`, asking `load` once for the text of each type in it.
pub fn resolve<Text: AsRef<str>>(
    root: &str,
    load: impl FnMut(&str) -> Result<Text, DefinitionError>,
) -> Result<Arc<Struct>, DefinitionError> {
    let mut resolver = Resolver {
        load,
        seen: HashMap::new(),
        text_bytes: 0,
    };
    resolver.named(root, 1)
}

struct Resolver<Load> {
    load: Load,
    /// `None` while the type's own fields are being resolved.
    seen: HashMap<String, Option<Arc<Struct>>>,
    text_bytes: usize,
}

impl<Text: AsRef<str>, Load: FnMut(&str) -> Result<Text, DefinitionError>> Resolver<Load> {
    fn named(&mut self, name: &str, level: usize) -> Result<Arc<Struct>, DefinitionError> {
        if let Some(seen) = self.seen.get(name) {
            let recursive = || DefinitionError::Recursive(name.to_owned());
            return seen.clone().ok_or_else(recursive);
        }
        if level > MAX_DEPTH {
            return Err(DefinitionError::TooDeep);
        }
        if self.seen.len() == MAX_TYPES {
            return Err(DefinitionError::TooManyTypes);
        }
        let text = (self.load)(name)?;
        self.text_bytes += text.as_ref().len();
        if self.text_bytes > MAX_TEXT_BYTES {
            return Err(DefinitionError::TooLong);
        }
        self.seen.insert(name.to_owned(), None);
        let built = Arc::new(self.build(name, text.as_ref(), level)?);
        self.seen.insert(name.to_owned(), Some(Arc::clone(&built)));
        Ok(built)
    }

    fn build(&mut self, name: &str, text: &str, level: usize) -> Result<Struct, DefinitionError> {
        let declarations = syntax::declarations(name, text)?;
        let mut hashed_lines = Vec::new();
        let mut constants = Vec::new();
        for line in &declarations.constants {
            hashed_lines.push(format!("{} {}={}", line.type_name, line.name, line.value));
            constants.push(Constant {
                name: line.name.to_owned(),
                scalar: Scalar::named(line.type_name),
                text: line.value.to_owned(),
            });
        }
        let mut fields = Vec::new();
        for line in &declarations.fields {
            let field = self.field(name, line, level)?;
            let hashed_type = match &field.element {
                Element::Struct(inner) => &inner.md5,
                _ => line.spelling,
            };
            hashed_lines.push(format!("{hashed_type} {}", line.name));
            fields.push(field);
        }
        let hashed_text = hashed_lines.join("\n");
        Ok(Struct {
            md5: md5_of(&hashed_text),
            hashed_text,
            ..Struct::new(Encoding::Ros1, name.to_owned(), fields, constants)?
        })
    }

    fn field(
        &mut self,
        owner: &str,
        line: &FieldLine<'_>,
        level: usize,
    ) -> Result<Field, DefinitionError> {
        let (element, layout) = if let Some(scalar) = Scalar::named(line.type_name) {
            let layout = Layout::fixed(scalar.size().into());
            (Element::Scalar(scalar), Arc::new(layout))
        } else if line.type_name == "string" {
            (Element::String, Arc::new(Layout::string(Encoding::Ros1)))
        } else {
            let inner = self.named(&full_type_name(owner, line), level + 1)?;
            let layout = Arc::clone(&inner.layout);
            (Element::Struct(inner), layout)
        };
        Ok(Field {
            name: line.name.to_owned(),
            element,
            arity: line.arity,
            layout,
        })
    }
}

pub fn md5_of(text: &str) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into()))
}

fn full_type_name(owner: &str, line: &FieldLine<'_>) -> String {
    match owner.split_once('/') {
        // To genmsg, `Header[]` is an array of the enclosing package's type.
        _ if line.spelling == "Header" => "std_msgs/Header".to_owned(),
        Some((package, _)) if !line.type_name.contains('/') => {
            format!("{package}/{}", line.type_name)
        }
        _ => line.type_name.to_owned(),
    }
}
