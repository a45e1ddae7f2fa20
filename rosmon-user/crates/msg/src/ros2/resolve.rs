//! Builds a type from its descriptions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::description::{Base, Container, Description, Member};
use super::hash::type_hash;
use super::library::{InterfaceText, Library};
use super::name::TypeName;
use crate::definition::Definition;
use crate::encoding::Encoding;
use crate::error::{DefinitionError, MAX_DEPTH, MAX_TEXT_BYTES, MAX_TYPES};
use crate::layout::Layout;
use crate::schema::{Constant, Element, Field, Struct};
use crate::syntax::{Arity, section_start};

struct Resolver<'a> {
    library: Library,
    load: &'a mut dyn FnMut(&TypeName) -> Option<InterfaceText>,
    /// `None` while the type's own fields are being resolved.
    seen: HashMap<TypeName, Option<Arc<Struct>>>,
    /// Each after the types in it.
    described: Vec<(TypeName, Description)>,
}

/// `load` gives the file of each type that `library` lacks.
pub fn resolve(
    name: &TypeName,
    library: Library,
    load: &mut dyn FnMut(&TypeName) -> Option<InterfaceText>,
) -> Result<Definition, DefinitionError> {
    let mut resolver = Resolver {
        library,
        load,
        seen: HashMap::new(),
        described: Vec::new(),
    };
    let root = resolver.named(name, 1)?;
    resolver.described.reverse();
    let mut text = String::new();
    for (own, description) in &resolver.described {
        if own != name {
            text += &section_start(&own.short());
        }
        text += &description.to_string();
        // Names are longer here than where they were read.
        if text.len() > MAX_TEXT_BYTES {
            return Err(DefinitionError::TooLong);
        }
    }
    Ok(Definition::new(
        root,
        &type_hash(&resolver.described),
        &text,
    ))
}

impl Resolver<'_> {
    fn named(&mut self, name: &TypeName, level: usize) -> Result<Arc<Struct>, DefinitionError> {
        if let Some(seen) = self.seen.get(name) {
            let recursive = || DefinitionError::Recursive(name.to_string());
            return seen.clone().ok_or_else(recursive);
        }
        if level > MAX_DEPTH {
            return Err(DefinitionError::TooDeep);
        }
        if self.seen.len() == MAX_TYPES {
            return Err(DefinitionError::TooManyTypes);
        }
        let description = self.library.describe(name, self.load)?;
        let mut names = HashSet::new();
        if let Some(repeated) = (description.members.iter()).find(|it| !names.insert(&it.name)) {
            return Err(DefinitionError::RepeatedField {
                type_name: name.to_string(),
                field: repeated.name.clone(),
            });
        }
        self.seen.insert(name.clone(), None);
        let fields = description.members.iter().map(|it| self.field(it, level));
        let fields = fields.collect::<Result<_, _>>()?;
        let constants = description.constants.iter().map(|it| Constant {
            name: it.name.clone(),
            scalar: it.primitive.map(|primitive| primitive.scalar),
            text: it.value.clone(),
        });
        let built = Struct::new(Encoding::Cdr, name.to_string(), fields, constants.collect())?;
        let built = Arc::new(built);
        self.seen.insert(name.clone(), Some(Arc::clone(&built)));
        self.described.push((name.clone(), description));
        Ok(built)
    }

    /// A bound limits what may be sent, and changes nothing on the wire.
    fn field(&mut self, member: &Member, level: usize) -> Result<Field, DefinitionError> {
        let (element, layout) = match &member.base {
            Base::Number(primitive) => (
                Element::Scalar(primitive.scalar),
                Arc::new(Layout::aligned(primitive.scalar.size())),
            ),
            Base::String(_) => (Element::String, Arc::new(Layout::string(Encoding::Cdr))),
            Base::WideString(_) => (Element::WideString, Arc::new(Layout::wide_string())),
            Base::Nested(name) => {
                let inner = self.named(name, level + 1)?;
                let layout = Arc::clone(&inner.layout);
                (Element::Struct(inner), layout)
            }
        };
        Ok(Field {
            name: member.name.clone(),
            element,
            arity: match member.container {
                Container::None => Arity::One,
                Container::Array(length) => Arity::Fixed(length),
                Container::Sequence(_) => Arity::Variable,
            },
            layout,
        })
    }
}
